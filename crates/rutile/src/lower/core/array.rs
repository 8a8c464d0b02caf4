//! Array.

use super::Row;
use crate::lower::builder::Builder;
use crate::lower::profile::Answer;
use crate::lower::{OrGeneral, Try, require};
use crate::runtime::helper;
use ir::{Address, Area, Comparison, IntOp, Op, Predicate, Reason, Test, Type, Val};
use vm::abi::*;
use vm::{BasicOp, Core, Id, Value};

pub const ROWS: &[Row] = &[
    ("[]", 1, |b, array, index| get(b, array, index[0])),
    ("at", 1, |b, array, index| get(b, array, index[0])),
    ("[]=", 2, |b, array, arguments| set(b, array, arguments[0], arguments[1])),
    ("first", 0, |b, array, _| end(b, array, 0)),
    ("last", 0, |b, array, _| end(b, array, -1)),
    ("length", 0, |b, array, _| Ok(size(b, array))),
    ("size", 0, |b, array, _| Ok(size(b, array))),
    ("empty?", 0, |b, array, _| Ok(is_empty(b, array))),
    ("<<", 1, |b, array, item| push(b, array, item[0])),
    ("push", 1, |b, array, item| push(b, array, item[0])),
    ("to_a", 0, |b, array, _| require(b.class_of(array)? == Core::Array.class()).map(|()| array)),
    ("to_ary", 0, |_, array, _| Ok(array)),
    ("any?", 0, |b, array, _| Ok(b.call(helper::array_has_truthy, [array]))),
    ("include?", 1, |b, array, item| includes(b, array, item[0])),
    ("shift", 0, |b, array, _| shift(b, array)),
    ("pop", 0, |b, array, _| bet_writable(b, array, FROZEN).map(|()| b.call(helper::rb_ary_pop, [array]))),
];

fn length(b: &mut Builder, array: Val) -> Val {
    b.emit(Op::ArrayLength(array), Type::WORD)
}

pub fn size(b: &mut Builder, array: Val) -> Val {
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

fn get(b: &mut Builder, array: Val, index: Val) -> Try<Val> {
    require(b.exact_type(index)? == Type::FIXNUM)?;
    let within = place_of(b, array, index).map(|address| b.load(address, Type::ANY));
    let item = within.or_general(|| {
        let index = b.untag(index);
        Ok(b.call(helper::rb_ary_entry, [array, index]))
    })?;
    let seen = b.sample(index).ok().and_then(Value::as_fixnum);
    sample_item(b, item, array, seen);
    Ok(item)
}

fn end(b: &mut Builder, array: Val, index: i64) -> Try<Val> {
    let index = b.constant(Value::fixnum(index));
    get(b, array, index)
}

fn bet_writable(b: &mut Builder, array: Val, obstacles: u32) -> Try {
    b.bet(
        !Test::that(Predicate::AnyBitAt(array.at(OBJECT_FLAGS.offset).within(Area::Flags), obstacles)),
        Reason::ReadOnly,
    )
}

fn set(b: &mut Builder, array: Val, index: Val, item: Val) -> Try<Val> {
    require(b.exact_type(index)? == Type::FIXNUM)?;
    let item = b.boxed(item);
    bet_writable(b, array, FROZEN | ARRAY_SHARED)?;
    let address = place_of(b, array, index)?;
    b.store_in(array, address, item);
    Ok(item)
}

fn push(b: &mut Builder, array: Val, item: Val) -> Try<Val> {
    bet_writable(b, array, FROZEN)?;
    b.call(helper::rb_ary_push.that_cannot_raise(), [array, item]);
    Ok(array)
}

/// A long array is given a hidden one to share its items with.
fn shift(b: &mut Builder, array: Val) -> Try<Val> {
    bet_writable(b, array, FROZEN)?;
    b.bet_unwatched().map(|()| b.call(helper::rb_ary_shift, [array]))
}

fn includes(b: &mut Builder, array: Val, item: Val) -> Try<Val> {
    let ty = b.exact_type(item)?;
    if ty.is(Type::STRING) {
        require(ty.class() == Some(Core::String.class()) && b.is_intact(BasicOp::Equal, Core::String))?;
    } else {
        require(ty.is(Type::IMMEDIATE.without(Type::FLONUM)))?;
        // An Integer asks anything that is no number.
        for class in [Core::Integer, Core::Symbol, Core::Nil, Core::True, Core::False] {
            let method = b.find_method(class.class(), Id::named("=="))?;
            require(super::is(method, class, "==") || super::is(method, Core::BasicObject, "=="))?;
        }
    }
    b.try_leaf(helper::array_includes, [array, item]).map(|found| super::as_boolean(b, found))
}
