//! Hash. A key is *plain* if finding it takes no Ruby code. The lookup helpers give `undef` for any other.

use std::ffi::c_int;
use std::num::NonZeroU64;

use crate::lower::intrinsic::*;
use crate::lower::profile::Answer;
use crate::lower::{Builder, Try, require};
use crate::runtime::helper::{self, Helper, helper};
use ir::{Comparison, Reason, Type, Val};
use vm::interpreter::Yielder;
use vm::{BasicOp, Core, Ec, Id, Lookup, RHash, Value, sys};

pub const ROWS: &[Row] = &[
    inline("length", 0, |b, hash, _| Ok(size(b, hash))),
    inline("size", 0, |b, hash, _| Ok(size(b, hash))),
    inline("empty?", 0, |b, hash, _| Ok(is_empty(b, hash))),
    inline("[]", 1, |b, hash, key| get(b, hash, key[0])),
    inline("key?", 1, |b, hash, key| has_key(b, hash, key[0])),
    inline("has_key?", 1, |b, hash, key| has_key(b, hash, key[0])),
    inline("include?", 1, |b, hash, key| has_key(b, hash, key[0])),
    // A block is only for a missing key, for which this row loses its bet and the loop below takes over.
    inline("fetch", 1, |b, hash, key| fetch(b, hash, key[0], None)).given(Blocks::Any),
    inline("fetch", 2, |b, hash, arguments| fetch(b, hash, arguments[0], Some(arguments[1]))),
    looping("fetch", 1, ABSENT, Sink::Last).given(Blocks::Literal),
    shortcut("[]", BasicOp::Index, OperandKind::Any, helper::rb_hash_aref),
    shortcut("[]=", BasicOp::SetIndex, OperandKind::Any, helper::rb_hash_aset),
    framed("each", 0, Framed::Nullary(hash_each)).given(Blocks::Literal),
    framed("each_pair", 0, Framed::Nullary(hash_each)).given(Blocks::Literal),
    framed("each_key", 0, Framed::Nullary(hash_each_key)).given(Blocks::Literal),
    framed("each_value", 0, Framed::Nullary(hash_each_value)).given(Blocks::Literal),
];

/// This source has one item: a key that the Hash lacks.
const ABSENT: Source = Source::new("Absent", Walk::Once, |b, hash, key| expect_absent(b, hash, key[0]));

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
    // A hash code differs from run to run, so it is a pointer constant, which a dump of the IR shows by name.
    let hash = b.as_constant(key).and_then(Value::fixed_hash);
    Ok(b.pointer(hash.unwrap_or(0) as usize, if hash.is_some() { "hash" } else { "unhashed" }))
}

fn get(b: &mut Builder, hash: Val, key: Val) -> Try<Val> {
    require(b.is_intact(BasicOp::Default, Core::Hash))?;
    expect_plain_key(b, key).and_then(|known| b.try_leaf(GET, [hash, key, known]))
}

fn has_key(b: &mut Builder, hash: Val, key: Val) -> Try<Val> {
    let found = expect_plain_key(b, key).and_then(|known| b.try_leaf(HAS_KEY, [hash, key, known]))?;
    Ok(super::as_boolean(b, found))
}

fn fetch(b: &mut Builder, hash: Val, key: Val, missing: Option<Val>) -> Try<Val> {
    let missing = missing.unwrap_or_else(|| b.constant(Value::UNDEF));
    expect_plain_key(b, key).and_then(|known| b.try_leaf(FETCH, [hash, key, known, missing]))
}

/// Starts the loop that gives a missing key to the block of `fetch`, at a site where the inline row has lost its bet.
fn expect_absent(b: &mut Builder, hash: Val, key: Val) -> Try<Bounds> {
    let bounds = Bounds::from_zero(b);
    require(!b.may_bet())?;
    let known = expect_plain_key(b, key)?;
    let found = b.call(HAS_KEY, [hash, key, known]);
    let is_absent = b.compare_with(found, Comparison::Equal, Value::FALSE.bits() as i64);
    b.expect(is_absent, Reason::Range).map(|()| bounds)
}

fn size(b: &mut Builder, hash: Val) -> Val {
    let count = b.call(helper::rb_hash_size_num, [hash]);
    b.tag(count)
}

fn is_empty(b: &mut Builder, hash: Val) -> Val {
    let count = b.call(helper::rb_hash_size_num, [hash]);
    super::is_none(b, count)
}

const GET: Helper<3> = helper!(hash_get / 3, None, ANY);

extern "C" fn hash_get(hash: RHash, key: Value, known: Option<NonZeroU64>) -> Value {
    match hash.look_up_plainly(key, known.map(NonZeroU64::get)) {
        Lookup::Found(value) => value,
        Lookup::Missing => hash.default_value().unwrap_or(Value::UNDEF),
        Lookup::Unknown => Value::UNDEF,
    }
}

const HAS_KEY: Helper<3> = helper!(hash_has_key / 3, None, ANY);

extern "C" fn hash_has_key(hash: RHash, key: Value, known: Option<NonZeroU64>) -> Value {
    match hash.look_up_plainly(key, known.map(NonZeroU64::get)) {
        Lookup::Unknown => Value::UNDEF,
        lookup => Value::boolean(matches!(lookup, Lookup::Found(_))),
    }
}

const FETCH: Helper<4> = helper!(hash_fetch / 4, None, ANY);

extern "C" fn hash_fetch(hash: RHash, key: Value, known: Option<NonZeroU64>, missing: Value) -> Value {
    match hash.look_up_plainly(key, known.map(NonZeroU64::get)) {
        Lookup::Found(value) => value,
        Lookup::Missing => missing,
        Lookup::Unknown => Value::UNDEF,
    }
}

/// # Safety
/// The method's frame must be current, as for the next two.
unsafe extern "C" fn hash_each(hash: Value, original: Nullary) -> Value {
    if !Yielder::given(Ec::current()).takes_two_plainly() {
        return original(hash);
    }
    // SAFETY: the caller's promise. The block takes at least two arguments.
    unsafe { visit_pairs(hash, |block, pair| block.call_with_two(pair)) }
}

unsafe extern "C" fn hash_each_key(hash: Value, _: Nullary) -> Value {
    // SAFETY: the caller's promise.
    unsafe { visit_pairs(hash, |block, [key, _]| block.call(key)) }
}

unsafe extern "C" fn hash_each_value(hash: Value, _: Nullary) -> Value {
    // SAFETY: the caller's promise.
    unsafe { visit_pairs(hash, |block, [_, value]| block.call(value)) }
}

unsafe fn visit_pairs<F: Fn(Yielder, [Value; 2]) -> Value + Copy>(hash: Value, visit: F) -> Value {
    unsafe extern "C" fn step<F: Fn(Yielder, [Value; 2]) -> Value + Copy>(
        key: Value,
        value: Value,
        state: usize,
    ) -> c_int {
        // SAFETY: it is the pair below.
        let (block, visit) = unsafe { *(state as *const (Yielder, F)) };
        visit(block, [key, value]);
        0
    }
    let state = (Yielder::given(Ec::current()), visit);
    // SAFETY: the caller's promise.
    unsafe { sys::rb_hash_foreach(hash, step::<F>, &raw const state as usize) };
    hash
}
