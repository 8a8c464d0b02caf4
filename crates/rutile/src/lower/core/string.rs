//! String.

use super::Row;
use crate::ir::{Area, Comparison, Op, Predicate, Reason, Test, Type, Val, Width};
use crate::lower::builder::Builder;
use crate::lower::{Try, require};
use crate::runtime::helper;
use crate::vm::layout::*;
use crate::vm::{Core, Value};

pub const ROWS: &[Row] = &[
    ("==", 1, |b, string, other| equals(b, string, other[0])),
    ("===", 1, |b, string, other| equals(b, string, other[0])),
    ("+", 1, |b, string, other| concatenate(b, string, other[0])),
    ("length", 0, |b, string, _| Ok(b.call(helper::rb_str_length, [string]))),
    ("size", 0, |b, string, _| Ok(b.call(helper::rb_str_length, [string]))),
    ("bytesize", 0, |b, string, _| Ok(byte_size(b, string))),
    ("empty?", 0, |b, string, _| Ok(is_empty(b, string))),
    ("getbyte", 1, |b, string, index| byte(b, string, index[0])),
    ("to_s", 0, |b, string, _| itself(b, string)),
    ("to_str", 0, |b, string, _| itself(b, string)),
];

fn byte_length(b: &mut Builder, string: Val) -> Val {
    b.load(string.at(STRING_LENGTH.offset).within(Area::Length), Type::WORD)
}

fn byte_size(b: &mut Builder, string: Val) -> Val {
    let length = byte_length(b, string);
    b.tag(length)
}

fn is_empty(b: &mut Builder, string: Val) -> Val {
    let length = byte_length(b, string);
    super::is_none(b, length)
}

/// Anything but a String is asked whether it has `to_str`.
fn equals(b: &mut Builder, string: Val, other: Val) -> Try<Val> {
    require(b.type_of(other).is(Type::STRING) || b.exact_type(other)?.is(Type::STRING))?;
    Ok(b.call(helper::rb_str_equal, [string, other]))
}

/// The VM's quick way gives up on strings of different encodings.
fn concatenate(b: &mut Builder, string: Val, other: Val) -> Try<Val> {
    require(b.exact_type(other)?.is(Type::STRING) && b.may_bet())?;
    let (sum, gave_up) = (b.try_call(helper::rb_str_opt_plus, [string, other]), b.constant(Value::UNDEF));
    let same = b.identical(sum, gave_up);
    b.bet(!same, Reason::Range).map(|()| sum)
}

fn byte(b: &mut Builder, string: Val, index: Val) -> Try<Val> {
    b.insist(index, Type::FIXNUM)?;
    let (index, length) = (b.untag(index), byte_length(b, string));
    b.bet(Test::compare(index, Comparison::Below, length), Reason::Range)?;
    let field = string.at(STRING_BYTES.offset).within(Area::Storage);
    let (outside, inside) = (b.load(field, Type::WORD), b.address_of(field));
    let bytes = b.select(
        Test::that(Predicate::AnyBitAt(string.at(OBJECT_FLAGS.offset).within(Area::Storage), STRING_ON_HEAP)),
        outside,
        inside,
    );
    let byte = b.emit(Op::Load(bytes.at(0).indexed(index, 1).within(Area::Bytes), Width::Byte), Type::WORD);
    Ok(b.tag(byte))
}

/// An instance of a subclass is converted.
fn itself(b: &mut Builder, string: Val) -> Try<Val> {
    require(b.class_of(string)? == Core::String.class()).map(|()| string)
}
