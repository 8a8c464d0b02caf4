//! Reads, adds and removes the items of an Array, for instructions and intrinsics alike.

use super::Try;
use super::builder::Builder;
use super::profile::Answer;
use crate::observe::stats::Path;
use crate::runtime::helper;
use ir::{Address, Area, Comparison, IntOp, Op, Reason, Test, Type, Val};
use vm::Value;
use vm::abi::*;

/// The VM never shrinks an Array that has room for no more items than this.
const NEVER_SHRUNK: i64 = 16;

/// The length as a word.
pub fn length(b: &mut Builder, array: Val) -> Val {
    b.emit(Op::ArrayLength(array), Type::WORD)
}

/// The length as a fixnum.
pub fn size(b: &mut Builder, array: Val) -> Val {
    let length = length(b, array);
    b.tag(length)
}

/// Gives `item` the sample that the array's sample has at `index`.
pub fn sample_item(b: &mut Builder, item: Val, array: Val, index: Option<i64>) {
    let seen = b.sample(array).ok().zip(index).and_then(|(array, index)| {
        let items = array.as_array()?;
        items.get(usize::try_from(if index < 0 { index + items.length() as i64 } else { index }).ok()?)
    });
    b.set_sample(item, seen);
}

/// Loads the first `count` items of an array that is known to have that many.
pub fn first_items(b: &mut Builder, array: Val, count: usize) -> Vec<Val> {
    let items = b.emit(Op::ArrayItems(array), Type::WORD);
    let load = |index: usize| {
        let item = b.load(items.at(index as i32 * WORD).within(Area::Item), Type::ANY);
        sample_item(b, item, array, Some(index as i64));
        item
    };
    (0..count).map(load).collect()
}

/// The address of the item at a fixnum index that is within the array.
pub fn item_address(b: &mut Builder, array: Val, index: Val) -> Address {
    const HALF: i32 = WORD / 2;
    b.emit(Op::ArrayItems(array), Type::WORD).at(-HALF).indexed(index, HALF as u8).within(Area::Item)
}

/// Bets that a fixnum index is within the array, and counts from the end only if it is seen to.
pub fn place_of(b: &mut Builder, array: Val, index: Val) -> Try<Address> {
    let (size, mut position) = (size(b, array), index);
    let is_negative = b.sample(index).is_ok_and(|seen| seen.as_fixnum() < Some(0));
    if b.has_seen(index, Answer::NegativeIndex, is_negative) {
        let (negative, doubled) =
            (b.compare_with(index, Comparison::Less, 0), b.int_with(IntOp::Sub, index, 1, Type::WORD));
        let wrapped = b.int(IntOp::Add, size, doubled, Type::FIXNUM);
        position = b.select(negative, wrapped, index);
    }
    b.bet(Test::compare(position, Comparison::Below, size), Reason::Range)?;
    Ok(item_address(b, array, position))
}

/// Adds an item to an array that is not frozen.
pub fn push(b: &mut Builder, array: Val, item: Val) {
    let item = b.boxed(item);
    let grow = |b: &mut Builder| _ = b.call(helper::rb_ary_push.that_cannot_raise(), [array, item]);
    if !b.can_branch_around_allocation() {
        return grow(b);
    }
    let (length, room) = (length(b, array), b.emit(Op::ArrayRoom(array), Type::WORD));
    let in_place = |b: &mut Builder| {
        let items = b.emit(Op::ArrayItems(array), Type::WORD);
        b.store(items.at(0).indexed(length, WORD as u8).within(Area::Item), item);
        b.emit(Op::Lengthen(array, 1), Type::NOTHING);
        b.note_reference(array, item);
    };
    b.count(Path::InlineResize);
    b.either(Test::compare(length, Comparison::Below, room), in_place, grow);
}

/// Removes the last item of an array that is not frozen.
pub fn pop(b: &mut Builder, array: Val) -> Val {
    if !b.can_branch_around_allocation() {
        return b.call(helper::rb_ary_pop, [array]);
    }
    let (length, room) = (length(b, array), b.emit(Op::ArrayRoom(array), Type::WORD));
    let (items, is_empty) = (b.emit(Op::ArrayItems(array), Type::WORD), b.compare_with(length, Comparison::Equal, 0));
    // An empty one may have no buffer, so its header is read instead.
    let last = b.address_of(items.at(-WORD).indexed(length, WORD as u8));
    let (header, nil) = (b.address_of(array.at(0)), b.constant(Value::NIL));
    let place = b.select(is_empty, header, last);
    let word = b.load(place.at(0), Type::ANY);
    let item = b.select(is_empty, nil, word);

    // The VM is left an empty one, and a large one that is under a third full, which it shrinks.
    let (is_large, one) = (b.compare_with(room, Comparison::Greater, NEVER_SHRUNK), b.word(1));
    let (least, thrice) = (b.select(is_large, room, one), b.int_with(IntOp::Mul, length, 3, Type::WORD));
    b.count(Path::InlineResize);
    b.either(
        Test::compare(thrice, Comparison::GreaterOrEqual, least),
        |b| _ = b.emit(Op::Lengthen(array, -1), Type::NOTHING),
        |b| _ = b.call(helper::rb_ary_pop, [array]),
    );
    item
}
