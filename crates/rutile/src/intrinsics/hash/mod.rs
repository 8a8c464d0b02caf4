//! Hash.

mod keys;
mod places;

use std::ffi::c_int;

pub(super) use keys::expect_plain_key;
use keys::{delete, expect_absent, fetch, get, has_key, store};

use crate::lower::hash::count;
use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try, require};
use crate::runtime::helper::{self, Helper, helper};
use ir::{Comparison, Val};
use vm::interpreter::Yielder;
use vm::{BasicOp, Core, Ec, Id, RHash, Value, sys};

pub const ROWS: &[Row] = &[
    inline("length", 0, |b, hash, _| Ok(size(b, hash))),
    inline("size", 0, |b, hash, _| Ok(size(b, hash))),
    inline("any?", 0, |b, hash, _| Ok(has_any(b, hash))),
    inline("to_hash", 0, |_, hash, _| Ok(hash)),
    inline("deconstruct_keys", 1, |_, hash, _| Ok(hash)),
    inline("to_h", 0, |b, hash, _| require(b.class_of(hash)? == Core::Hash.class()).map(|()| hash)),
    inline("delete", 1, |b, hash, key| delete(b, hash, key[0])),
    operator("[]=", 2, |b, hash, arguments| store(b, hash, arguments[0], arguments[1])),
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

fn size(b: &mut Builder, hash: Val) -> Val {
    let count = count(b, hash);
    b.tag(count)
}

fn is_empty(b: &mut Builder, hash: Val) -> Val {
    let count = count(b, hash);
    super::is_none(b, count)
}

fn has_any(b: &mut Builder, hash: Val) -> Val {
    let count = count(b, hash);
    let is_none = b.compare_with(count, Comparison::Equal, 0);
    b.boolean(!is_none)
}

/// `Kernel#dup`, for a Hash.
pub fn duplicate(b: &mut Builder, hash: Val) -> Try<Val> {
    let class = Core::Hash.class();
    require(b.class_of(hash)? == class)?;
    require(is_core(b.find_method(class, Id::named("initialize_dup"))?, Core::Kernel, "initialize_dup"))?;
    b.find_c_method(Core::Hash, "initialize_copy")?;
    b.bet_unwatched()?;
    b.try_leaf(DUPLICATE, [hash])
}

const DUPLICATE: Helper<1> = helper!(hash_duplicate / 1, Allocates, ANY);

/// # Safety
/// The frames must be ready for a collection and a NoMemoryError.
unsafe extern "C" fn hash_duplicate(hash: RHash) -> Value {
    // SAFETY: the caller's promise.
    if hash.is_bare() { unsafe { hash.duplicate() }.value() } else { Value::UNDEF }
}

/// # Safety
/// The method's frame must be current, as for the next two.
unsafe extern "C" fn hash_each(hash: Value, original: Nullary) -> Value {
    if Yielder::given(Ec::of_sole_ractor().unwrap_or_else(Ec::current)).plain_arity() < Some(2) {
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
    let state = (Yielder::given(Ec::of_sole_ractor().unwrap_or_else(Ec::current)), visit);
    // SAFETY: the caller's promise.
    unsafe { sys::rb_hash_foreach(hash, step::<F>, &raw const state as usize) };
    hash
}
