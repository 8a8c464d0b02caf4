//! Hash.

use super::Row;
use crate::lower::builder::Builder;
use crate::lower::profile::Answer;
use crate::lower::{Try, require};
use crate::runtime::helper;
use ir::{Comparison, Reason, Type, Val};
use vm::{BasicOp, Core, Id, Value};

pub const ROWS: &[Row] = &[
    ("length", 0, |b, hash, _| Ok(size(b, hash))),
    ("size", 0, |b, hash, _| Ok(size(b, hash))),
    ("empty?", 0, |b, hash, _| Ok(is_empty(b, hash))),
    ("[]", 1, |b, hash, key| get(b, hash, key[0])),
    ("key?", 1, |b, hash, key| has_key(b, hash, key[0])),
    ("has_key?", 1, |b, hash, key| has_key(b, hash, key[0])),
    ("include?", 1, |b, hash, key| has_key(b, hash, key[0])),
    ("fetch", 1, |b, hash, key| fetch(b, hash, key[0], None)),
    ("fetch", 2, |b, hash, arguments| fetch(b, hash, arguments[0], Some(arguments[1]))),
];

/// Declines for a key that is seen to need Ruby code, which the helpers would only find out again. Gives the hash
/// of a constant key, and zero for any other.
fn expect_plain_key(b: &mut Builder, key: Val) -> Try<Val> {
    let is_other = b.sample(key).is_ok_and(|seen| !seen.is_plain_key());
    require(b.type_of(key).may_be(Type::ANY) && !b.has_seen(key, Answer::ComplexKey, is_other))?;
    let kinds = [
        (Core::Symbol, Type::STATIC_SYMBOL.or(Type::OTHER_HEAP)),
        (Core::Integer, Type::FIXNUM),
        (Core::String, Type::STRING),
    ];
    kinds.into_iter().try_for_each(|(class, ty)| {
        require(!b.type_of(key).may_be(ty) || b.find_method(class.class(), Id::named("eql?"))?.is_basic())
    })?;
    // It differs from run to run.
    let hash = b.as_constant(key).and_then(Value::fixed_hash);
    Ok(b.pointer(hash.unwrap_or(0) as usize, if hash.is_some() { "hash" } else { "unhashed" }))
}

fn get(b: &mut Builder, hash: Val, key: Val) -> Try<Val> {
    require(b.is_intact(BasicOp::Default, Core::Hash))?;
    expect_plain_key(b, key).and_then(|known| b.try_leaf(helper::hash_get, [hash, key, known]))
}

fn has_key(b: &mut Builder, hash: Val, key: Val) -> Try<Val> {
    let found = expect_plain_key(b, key).and_then(|known| b.try_leaf(helper::hash_has_key, [hash, key, known]))?;
    Ok(super::as_boolean(b, found))
}

/// For where `fetch` has lost its bet.
pub fn expect_absent(b: &mut Builder, hash: Val, key: Val) -> Try {
    require(!b.may_bet())?;
    let known = expect_plain_key(b, key)?;
    let found = b.call(helper::hash_has_key, [hash, key, known]);
    let is_absent = b.compare_with(found, Comparison::Equal, Value::FALSE.bits() as i64);
    b.expect(is_absent, Reason::Range)
}

fn fetch(b: &mut Builder, hash: Val, key: Val, missing: Option<Val>) -> Try<Val> {
    let missing = missing.unwrap_or_else(|| b.constant(Value::UNDEF));
    expect_plain_key(b, key).and_then(|known| b.try_leaf(helper::hash_fetch, [hash, key, known, missing]))
}

fn size(b: &mut Builder, hash: Val) -> Val {
    let count = b.call(helper::rb_hash_size_num, [hash]);
    b.tag(count)
}

fn is_empty(b: &mut Builder, hash: Val) -> Val {
    let count = b.call(helper::rb_hash_size_num, [hash]);
    super::is_none(b, count)
}
