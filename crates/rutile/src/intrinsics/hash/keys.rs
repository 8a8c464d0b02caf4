//! The rows that take a key. It is *plain* if finding it takes no Ruby code, and the helpers give `undef` for any other.
//!
//! Most lookups are of a symbol or a literal that the Hash has as that very object, or lacks. So each helper first
//! glances at the pairs, which needs no frame on the machine's stack, and only then jumps to a longer search.

use super::places::KeyPlace;
use crate::lower::intrinsic::Bounds;
use crate::lower::profile::Answer;
use crate::lower::{Builder, Doubts, Try, require};
use crate::runtime::helper::{Helper, helper};
use ir::{Comparison, Predicate, Reason, Role, Test, Type, Val};
use vm::abi::{FROZEN, HASH_DEFAULT, HASH_DEFAULT_IS_PROC, OBJECT_FLAGS, SYMBOL_FLAG};
use vm::{BasicOp, Core, Eql, HashCode, Id, Lookup, RHash, Value};

/// No Hash holds this. It is a symbol whose name would be zero.
const NOTHING: u64 = SYMBOL_FLAG;

/// Declines for a key that is seen to need Ruby code, which the helpers would only find out again.
pub fn expect_plain_key(b: &mut Builder, hash: Val, key: Val) -> Try {
    let by_identity = b.sample(hash).is_ok_and(|seen| seen.as_hash().is_some_and(RHash::compares_by_identity));
    let is_other = !by_identity && b.sample(key).is_ok_and(|seen| !seen.is_plain_key());
    require(b.type_of(key).may_be(Type::ANY) && !b.has_seen(key, Answer::ComplexKey, is_other))?;
    let kinds = [
        (Core::Symbol, Type::STATIC_SYMBOL.or(Type::OTHER_HEAP)),
        (Core::Integer, Type::FIXNUM),
        (Core::String, Type::STRING),
    ];
    kinds.into_iter().try_for_each(|(class, ty)| {
        require(!b.type_of(key).may_be(ty) || b.find_method(class.class(), Id::named("eql?"))?.is_basic())
    })
}

/// The code of a key that is a constant, once it is known to be plain.
fn known_code(b: &mut Builder, hash: Val, key: Val) -> Try<Option<Val>> {
    expect_plain_key(b, hash, key)?;
    // A code differs from run to run, so it is a pointer constant, which a dump of the IR shows by name.
    Ok(b.as_constant(key).and_then(Value::fixed_code).map(|code| b.pointer(code.bits() as usize, "code")))
}

pub fn get(b: &mut Builder, hash: Val, key: Val) -> Try<Val> {
    let class = b.class_of(hash)?;
    let has_basic_default = match class == Core::Hash.class() {
        true => b.is_intact(BasicOp::Default, Core::Hash),
        false => b.find_method(class, Id::named("default"))?.is_basic(),
    };
    if !has_basic_default {
        return fetch(b, hash, key, None);
    }
    let Some(code) = known_code(b, hash, key)? else { return b.try_leaf(GET, [hash, key]) };
    look_up(b, [hash, key], |b| {
        if !b.removes_allocations() {
            return b.try_leaf(GET_KNOWN, [hash, key, code]);
        }
        let (default, undef) = (b.load(hash.at(HASH_DEFAULT.offset), Type::ANY), b.constant(Value::UNDEF));
        let has_block = Test::that(Predicate::AnyBitAt(hash.at(OBJECT_FLAGS.offset), HASH_DEFAULT_IS_PROC));
        let missing = b.select(has_block, undef, default);
        b.try_leaf(FETCH_KNOWN, [hash, key, code, missing])
    })
}

/// Finds the value of a constant key at its usual place, or else by `search`.
fn look_up(b: &mut Builder, [hash, key]: [Val; 2], search: impl Fn(&mut Builder) -> Try<Val>) -> Try<Val> {
    let Some(place) = KeyPlace::of(b, hash, key).filter(|_| b.may_bet()) else { return search(b) };
    let in_place = |b: &mut Builder, doubts: &Doubts| {
        let address = place.find(b, doubts, 0);
        b.load(address, Type::ANY)
    };
    Ok(b.quickly_or(in_place, |b| search(b).expect("it may bet")))
}

pub fn fetch(b: &mut Builder, hash: Val, key: Val, missing: Option<Val>) -> Try<Val> {
    let missing = missing.unwrap_or_else(|| b.constant(Value::UNDEF));
    let Some(code) = known_code(b, hash, key)? else { return b.try_leaf(FETCH, [hash, key, missing]) };
    let missing = b.boxed(missing);
    look_up(b, [hash, key], |b| b.try_leaf(FETCH_KNOWN, [hash, key, code, missing]))
}

pub fn has_key(b: &mut Builder, hash: Val, key: Val) -> Try<Val> {
    let found = match known_code(b, hash, key)? {
        Some(code) if b.removes_allocations() => {
            let nothing = b.word(NOTHING);
            let found = b.try_leaf(FETCH_KNOWN, [hash, key, code, nothing])?;
            return Ok(b.boolean(!Test::compare(found, Comparison::Equal, nothing)));
        }
        Some(code) => b.try_leaf(HAS_KNOWN, [hash, key, code]),
        None => b.try_leaf(HAS, [hash, key]),
    }?;
    Ok(crate::intrinsics::as_boolean(b, found))
}

/// Starts the loop that gives a missing key to the block of `fetch`, at a site where the inline row has lost its bet.
pub fn expect_absent(b: &mut Builder, hash: Val, key: Val) -> Try<Bounds> {
    let bounds = Bounds::from_zero(b);
    require(!b.may_bet())?;
    let found = match known_code(b, hash, key)? {
        Some(code) => b.call(HAS_KNOWN, [hash, key, code]),
        None => b.call(HAS, [hash, key]),
    };
    let is_absent = b.compare_with(found, Comparison::Equal, Value::FALSE.bits() as i64);
    b.expect(is_absent, Reason::Range).map(|()| bounds)
}

/// A helper that gives up has changed nothing, so the instruction can start again.
pub fn store(b: &mut Builder, hash: Val, key: Val, value: Val) -> Try<Val> {
    let Some(code) = known_code(b, hash, key)? else {
        let helper =
            if b.type_of(key).may_be(Type::STRING) { STORE } else { STORE.that_cannot_raise().in_role(Role::Spares) };
        return b.try_leaf(helper, [hash, key, value]);
    };
    let value = b.boxed(value);
    let search = |b: &mut Builder| b.try_leaf(STORE_KNOWN, [hash, key, value, code]);
    let place = KeyPlace::of(b, hash, key).filter(|_| b.may_bet() && b.can_branch_around_allocation());
    let Some(place) = place else { return search(b) };
    let in_place = |b: &mut Builder, doubts: &Doubts| {
        let address = place.find(b, doubts, FROZEN);
        b.store_in(hash, address, value);
        value
    };
    b.quickly_or(in_place, |b| search(b).expect("it may bet"));
    Ok(value)
}

pub fn delete(b: &mut Builder, hash: Val, key: Val) -> Try<Val> {
    expect_plain_key(b, hash, key).and_then(|()| b.try_leaf(DELETE, [hash, key]))
}

const GET_KNOWN: Helper<3> = helper!(hash_get_known / 3, None, ANY);
const GET: Helper<2> = helper!(hash_get / 2, None, ANY);
const FETCH_KNOWN: Helper<4> = helper!(hash_fetch_known / 4, None, ANY).in_role(Role::LooksUp);
const FETCH: Helper<3> = helper!(hash_fetch / 3, None, ANY);
const HAS_KNOWN: Helper<3> = helper!(hash_has_known / 3, None, ANY);
const HAS: Helper<2> = helper!(hash_has_key / 2, None, ANY);
const STORE_KNOWN: Helper<4> = helper!(hash_store_known / 4, Grows, ANY).in_role(Role::Spares);
const STORE: Helper<3> = helper!(hash_store / 3, Allocates, ANY);
const DELETE: Helper<2> = helper!(hash_delete / 2, Grows, ANY);

#[inline(always)]
fn answer(lookup: Lookup, missing: Value, otherwise: impl FnOnce() -> Value) -> Value {
    match lookup {
        Lookup::Found(value) => value,
        Lookup::Missing => missing,
        Lookup::Unknown => otherwise(),
    }
}

#[inline(always)]
extern "C" fn hash_fetch_known(hash: RHash, key: Value, code: HashCode, missing: Value) -> Value {
    if hash.has_table() {
        return glance_at_table(hash, key, code, missing);
    }
    answer(hash.glance(key, code), missing, || search(hash, key, code, missing))
}

#[inline(never)]
extern "C" fn glance_at_table(hash: RHash, key: Value, code: HashCode, missing: Value) -> Value {
    if !hash.has_scanned_table() {
        return glance_at_bins(hash, key, code, missing);
    }
    answer(hash.glance(key, code), missing, || search(hash, key, code, missing))
}

#[inline(never)]
extern "C" fn glance_at_bins(hash: RHash, key: Value, code: HashCode, missing: Value) -> Value {
    answer(hash.glance(key, code), missing, || search(hash, key, code, missing))
}

#[inline(never)]
extern "C" fn search(hash: RHash, key: Value, code: HashCode, missing: Value) -> Value {
    answer(hash.look_up_by(key, Some(code), Eql::Basic), missing, || Value::UNDEF)
}

#[inline(always)]
extern "C" fn hash_fetch(hash: RHash, key: Value, missing: Value) -> Value {
    match key.word_code() {
        Some(code) => hash_fetch_known(hash, key, code, missing),
        None => search_for_object(hash, key, missing),
    }
}

#[inline(never)]
extern "C" fn search_for_object(hash: RHash, key: Value, missing: Value) -> Value {
    if key.is_dear_key() { Value::UNDEF } else { answer(hash.look_up(key, Eql::Basic), missing, || Value::UNDEF) }
}

extern "C" fn hash_get_known(hash: RHash, key: Value, code: HashCode) -> Value {
    hash_fetch_known(hash, key, code, hash.default_value().unwrap_or(Value::UNDEF))
}

extern "C" fn hash_get(hash: RHash, key: Value) -> Value {
    hash_fetch(hash, key, hash.default_value().unwrap_or(Value::UNDEF))
}

#[inline(always)]
fn presence(fetch: impl FnOnce(Value) -> Value) -> Value {
    // SAFETY: the word passes for a symbol.
    let nothing = unsafe { Value::from_bits(NOTHING) };
    match fetch(nothing) {
        Value::UNDEF => Value::UNDEF,
        found => Value::boolean(found != nothing),
    }
}

extern "C" fn hash_has_known(hash: RHash, key: Value, code: HashCode) -> Value {
    presence(|nothing| hash_fetch_known(hash, key, code, nothing))
}

extern "C" fn hash_has_key(hash: RHash, key: Value) -> Value {
    presence(|nothing| hash_fetch(hash, key, nothing))
}

/// # Safety
/// The frames must be ready for a collection and a NoMemoryError, as for the next two.
unsafe extern "C" fn hash_store_known(hash: RHash, key: Value, value: Value, code: HashCode) -> Value {
    // SAFETY: the caller's promise.
    unsafe { hash.store(key, value, Some(code), Eql::Basic) }.map_or(Value::UNDEF, |()| value)
}

unsafe extern "C" fn hash_store(hash: RHash, key: Value, value: Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe { hash.store(key, value, None, Eql::Basic) }.map_or(Value::UNDEF, |()| value)
}

unsafe extern "C" fn hash_delete(hash: RHash, key: Value) -> Value {
    if hash.is_frozen() {
        return Value::UNDEF;
    }
    let lookup = hash.remove(key, None, Eql::Basic);
    if let Lookup::Found(_) = lookup {
        // SAFETY: the caller's promise.
        unsafe { hash.shrink() };
    }
    answer(lookup, Value::NIL, || Value::UNDEF)
}
