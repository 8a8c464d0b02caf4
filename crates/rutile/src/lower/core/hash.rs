//! Hash.

use super::Row;
use crate::ir::{Reason, Test, Type, Val};
use crate::lower::builder::Builder;
use crate::lower::{Try, require};
use crate::runtime::helper;
use crate::vm::{Core, Id, Value};

pub const ROWS: &[Row] = &[
    ("length", 0, |b, hash, _| Ok(size(b, hash))),
    ("size", 0, |b, hash, _| Ok(size(b, hash))),
    ("empty?", 0, |b, hash, _| Ok(is_empty(b, hash))),
    ("key?", 1, |b, hash, key| has_key(b, hash, key[0])),
    ("has_key?", 1, |b, hash, key| has_key(b, hash, key[0])),
    ("include?", 1, |b, hash, key| has_key(b, hash, key[0])),
    ("fetch", 1, |b, hash, key| fetch(b, hash, key[0])),
    ("fetch", 2, |b, hash, arguments| look_up(b, hash, arguments[0], arguments[1])),
];

/// The key's value, or `missing`. A key is compared with others by its own `eql?`, which for a symbol is identity.
fn look_up(b: &mut Builder, hash: Val, key: Val, missing: Val) -> Try<Val> {
    b.insist(key, Type::STATIC_SYMBOL)?;
    let eql = b.find_method(Core::Symbol.class(), Id::named("eql?"))?;
    require(super::is(eql, Core::Kernel, "eql?"))?;
    Ok(b.try_call(helper::rb_hash_lookup2.that_cannot_raise(), [hash, key, missing]))
}

/// The key's value, and the test of whether there is one.
fn search(b: &mut Builder, hash: Val, key: Val) -> Try<(Val, Test)> {
    let missing = b.constant(Value::UNDEF);
    let value = look_up(b, hash, key, missing)?;
    Ok((value, !b.identical(value, missing)))
}

fn has_key(b: &mut Builder, hash: Val, key: Val) -> Try<Val> {
    search(b, hash, key).map(|(_, found)| b.boolean(found))
}

fn fetch(b: &mut Builder, hash: Val, key: Val) -> Try<Val> {
    require(b.may_bet())?;
    let (value, found) = search(b, hash, key)?;
    b.bet(found, Reason::Range).map(|()| value)
}

fn size(b: &mut Builder, hash: Val) -> Val {
    let count = b.call(helper::rb_hash_size_num, [hash]);
    b.tag(count)
}

fn is_empty(b: &mut Builder, hash: Val) -> Val {
    let count = b.call(helper::rb_hash_size_num, [hash]);
    super::is_none(b, count)
}
