//! Hashes that the source spells out, and the size of any.

use std::mem::offset_of;

use super::literal::{self, blank, fill};
use crate::lower::builder::Builder;
use crate::lower::{OrGeneral, Try, need, require};
use crate::observe::stats::Path;
use crate::runtime::helper;
use ir::{Address, Comparison, IntOp, Op, Predicate, Reason, Test, Type, Val, Width};
use vm::abi::*;
use vm::{RHash, SmallHash, Value};

pub fn literal(b: &mut Builder, count: usize) -> Try {
    let items: Vec<Val> = (0..count).rev().map(|distance| b.peek(distance)).collect();
    let pairs = items.as_chunks().0;
    let hash = with_constant_keys(b, pairs).or_general(|| with_plain_keys(b, count)).or_general(|| {
        let pairs = b.word(count / 2);
        let hash = b.call(helper::rb_hash_new_with_size, [pairs]);
        let arguments = [b.word(count), b.top_address(count), hash];
        b.call(helper::rb_hash_bulk_insert, arguments);
        Ok(hash)
    })?;
    b.replace(count, hash);
    Ok(())
}

/// A literal whose keys and values are all constants.
pub fn copy(b: &mut Builder, literal: Value) {
    let is_small = |hash: &RHash| b.removes_allocations() && !hash.has_table();
    let pairs = literal.as_hash().filter(is_small).map(RHash::pairs);
    let constants = |(key, value)| [key, value].map(|item| b.constant(item));
    let pairs: Option<Vec<[Val; 2]>> = pairs.map(|pairs| pairs.into_iter().map(constants).collect());
    match pairs.and_then(|pairs| with_constant_keys(b, &pairs).ok()) {
        Some(hash) => b.push(hash),
        None => literal::copy(b, helper::rb_hash_resurrect, literal),
    }
}

/// Writes a small Hash out, with nothing hashed or compared as it runs. It changes nothing that the program can see.
pub fn with_constant_keys(b: &mut Builder, pairs: &[[Val; 2]]) -> Try<Val> {
    let keys: Option<Vec<Value>> = pairs.iter().map(|&[key, _]| b.as_constant(key)).collect();
    let small = need(SmallHash::with_keys(&need(keys)?))?;
    let items: Vec<Val> = pairs.as_flattened().iter().map(|&item| b.boxed(item)).collect();
    b.count(Path::HashLiteral);
    let hash = blank(b, small.blank, Type::HASH);
    let default = b.constant(Value::NIL);
    fill(b, hash.at(HASH_DEFAULT.offset), &[default]);
    if !pairs.is_empty() {
        // The hints differ from run to run, so they are a pointer constant, which a dump of the IR shows by name.
        let hints = b.pointer(usize::from_le_bytes(small.hints), "hints");
        fill(b, hash.at(HASH_HINTS.offset), &[hints]);
        fill(b, hash.at(HASH_PAIRS as i32), &items);
    }
    Ok(hash)
}

/// A block version knows no constant that was pushed before a call.
fn with_plain_keys(b: &mut Builder, count: usize) -> Try<Val> {
    require(b.may_bet() && SmallHash::has_room_for(count / 2))?;
    let arguments = [b.word(count), b.top_address(count)];
    b.try_leaf(helper::hash_of_plain_keys, arguments)
}

/// How many pairs a Hash has, as a word. Every Hash has room for a table, so both places are read.
pub fn count(b: &mut Builder, hash: Val) -> Val {
    let flags = flags(b, hash);
    let shifted = b.int_with(IntOp::ShiftRight, flags, HASH_SIZE_SHIFT.into(), Type::WORD);
    let of_pairs = b.int_with(IntOp::And, shifted, HASH_PAIR_COUNT_MASK.into(), Type::WORD);
    let of_table = b.load(in_table(hash, offset_of!(Table, count)), Type::WORD);
    b.select(Test::that(Predicate::AnyBit(flags, HASH_HAS_TABLE)), of_table, of_pairs)
}

pub fn flags(b: &mut Builder, hash: Val) -> Val {
    b.append(Op::Load(hash.at(OBJECT_FLAGS.offset), Width::Half), Type::WORD)
}

pub fn in_table(hash: Val, offset: usize) -> Address {
    hash.at((HASH_TABLE + offset) as i32)
}

/// Where a small Hash has the key of that pair. The value follows it.
pub fn pair(hash: Val, index: usize) -> Address {
    hash.at((HASH_PAIRS + index * 2 * WORD as usize) as i32)
}

/// Bets that the Hash compares keys by their contents, and has no block to show a missing one to.
pub fn bet_on_usual(b: &mut Builder, hash: Val) -> Try {
    let flags = flags(b, hash);
    b.bet(!Test::that(Predicate::AnyBit(flags, HASH_DEFAULT_IS_PROC)), Reason::Range)?;
    let (kind, usual) =
        (b.load(in_table(hash, offset_of!(Table, kind)), Type::WORD), b.pointer(RHash::usual_kind(), "kind"));
    let kind = b.select(Test::that(Predicate::AnyBit(flags, HASH_HAS_TABLE)), kind, usual);
    b.bet(Test::compare(kind, Comparison::Equal, usual), Reason::Range)
}
