//! Array.

use super::Row;
use crate::ir::{Comparison, IntOp, Op, Predicate, Reason, Test, Type, Val};
use crate::lower::builder::Builder;
use crate::lower::{OrGeneral, Try, require};
use crate::runtime::helper;
use crate::vm::Value;
use crate::vm::layout::*;

pub const ROWS: &[Row] = &[
    ("[]", 1, |b, array, index| get(b, array, index[0])),
    ("at", 1, |b, array, index| get(b, array, index[0])),
    ("[]=", 2, |b, array, arguments| set(b, array, arguments[0], arguments[1])),
    ("length", 0, |b, array, _| Ok(size(b, array))),
    ("size", 0, |b, array, _| Ok(size(b, array))),
    ("empty?", 0, |b, array, _| Ok(is_empty(b, array))),
    ("<<", 1, |b, array, item| push(b, array, item[0])),
    ("push", 1, |b, array, item| push(b, array, item[0])),
    ("pop", 0, |b, array, _| bet_writable(b, array, FROZEN).map(|()| b.call(helper::rb_ary_pop, [array]))),
];

fn length(b: &mut Builder, array: Val) -> Val {
    b.emit(Op::ArrayLength(array), Type::WORD)
}

fn size(b: &mut Builder, array: Val) -> Val {
    let length = length(b, array);
    b.tag(length)
}

fn is_empty(b: &mut Builder, array: Val) -> Val {
    let length = length(b, array);
    super::is_none(b, length)
}

fn sample_item(b: &mut Builder, item: Val, array: Val, index: Option<i64>) {
    let seen = b.sample(array).ok().zip(index).and_then(|(array, index)| {
        let items = array.items()?;
        items.get(usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok()?).copied()
    });
    b.set_sample(item, seen);
}

/// For an array that is known to have that many.
pub fn first_items(b: &mut Builder, array: Val, count: usize) -> Vec<Val> {
    let items = b.emit(Op::ArrayItems(array), Type::WORD);
    let load = |index: usize| {
        let item = b.load(items.at(index as i32 * WORD), Type::ANY);
        sample_item(b, item, array, Some(index as i64));
        item
    };
    (0..count).map(load).collect()
}

/// Bets that a fixnum index is within the array, and counts from the end only if it is seen to. Returns its position.
fn position(b: &mut Builder, array: Val, index: Val) -> Try<Val> {
    let (length, mut position) = (length(b, array), b.untag(index));
    if b.sample(index).is_ok_and(|seen| seen.as_fixnum() < Some(0)) {
        let (negative, wrapped) =
            (b.compare_with(position, Comparison::Less, 0), b.int(IntOp::Add, length, position, Type::WORD));
        position = b.select(negative, wrapped, position);
    }
    b.bet(Test::compare(position, Comparison::Below, length), Reason::Range)?;
    Ok(position)
}

fn get(b: &mut Builder, array: Val, index: Val) -> Try<Val> {
    require(b.exact_type(index)? == Type::FIXNUM)?;
    let within = position(b, array, index).map(|position| {
        let items = b.emit(Op::ArrayItems(array), Type::WORD);
        b.load(items.at(0).indexed(position, WORD as u8), Type::ANY)
    });
    let item = within.or_general(|| {
        let index = b.untag(index);
        Ok(b.call(helper::rb_ary_entry, [array, index]))
    })?;
    let seen = b.sample(index).ok().and_then(Value::as_fixnum);
    sample_item(b, item, array, seen);
    Ok(item)
}

fn bet_writable(b: &mut Builder, array: Val, obstacles: u32) -> Try {
    b.bet(!Test::that(Predicate::AnyBitAt(array.at(OBJECT_FLAGS.offset), obstacles)), Reason::ReadOnly)
}

fn set(b: &mut Builder, array: Val, index: Val, item: Val) -> Try<Val> {
    require(b.exact_type(index)? == Type::FIXNUM)?;
    let item = b.boxed(item);
    bet_writable(b, array, FROZEN | ARRAY_SHARED)?;
    let position = position(b, array, index)?;
    let items = b.emit(Op::ArrayItems(array), Type::WORD);
    b.store_in(array, items.at(0).indexed(position, WORD as u8), item);
    Ok(item)
}

fn push(b: &mut Builder, array: Val, item: Val) -> Try<Val> {
    bet_writable(b, array, FROZEN)?;
    b.call(helper::rb_ary_push.that_cannot_raise(), [array, item]);
    Ok(array)
}
