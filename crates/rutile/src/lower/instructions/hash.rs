//! Hashes that the source spells out, and the size of any.

use super::literal::{blank, fill};
use crate::lower::builder::Builder;
use crate::lower::{OrGeneral, Try, need, require};
use crate::observe::stats::Path;
use crate::runtime::helper;
use ir::{IntOp, Op, Predicate, Test, Type, Val, Width};
use vm::abi::*;
use vm::{SmallHash, Value};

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
    let flags = b.append(Op::Load(hash.at(OBJECT_FLAGS.offset), Width::Half), Type::WORD);
    let shifted = b.int_with(IntOp::ShiftRight, flags, HASH_SIZE_SHIFT.into(), Type::WORD);
    let of_pairs = b.int_with(IntOp::And, shifted, HASH_PAIR_COUNT_MASK.into(), Type::WORD);
    let of_table = b.load(hash.at((HASH_TABLE + std::mem::offset_of!(Table, count)) as i32), Type::WORD);
    b.select(Test::that(Predicate::AnyBit(flags, HASH_HAS_TABLE)), of_table, of_pairs)
}
