//! String.

use super::Row;
use crate::ir::{Address, Area, Comparison, IntOp, Op, Predicate, Reason, Test, Type, Val, Width};
use crate::lower::builder::Builder;
use crate::lower::{Try, require};
use crate::runtime::helper;
use crate::vm::Core;
use crate::vm::layout::*;

pub const ROWS: &[Row] = &[
    ("==", 1, |b, string, other| equals(b, string, other[0])),
    ("===", 1, |b, string, other| equals(b, string, other[0])),
    ("+", 1, |b, string, other| concatenate(b, string, other[0])),
    ("length", 0, |b, string, _| Ok(b.call(helper::rb_str_length, [string]))),
    ("size", 0, |b, string, _| Ok(b.call(helper::rb_str_length, [string]))),
    ("bytesize", 0, |b, string, _| Ok(byte_size(b, string))),
    ("empty?", 0, |b, string, _| Ok(is_empty(b, string))),
    ("getbyte", 1, |b, string, index| byte(b, string, index[0])),
    ("setbyte", 2, |b, string, arguments| set_byte(b, string, arguments[0], arguments[1])),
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
    require(b.exact_type(other)?.is(Type::STRING))?;
    b.try_leaf(helper::rb_str_opt_plus, [string, other])
}

/// Bets that the string has a byte at this index, counted from the start.
fn byte_address(b: &mut Builder, string: Val, index: Val) -> Try<Address> {
    b.insist(index, Type::FIXNUM)?;
    let (index, length) = (b.untag(index), byte_length(b, string));
    b.bet(Test::compare(index, Comparison::Below, length), Reason::Range)?;
    let field = string.at(STRING_BYTES.offset).within(Area::Storage);
    let (outside, inside) = (b.load(field, Type::WORD), b.address_of(field));
    let is_outside = Predicate::AnyBitAt(string.at(OBJECT_FLAGS.offset).within(Area::Storage), STRING_ON_HEAP);
    Ok(b.select(Test::that(is_outside), outside, inside).at(0).indexed(index, 1).within(Area::Bytes))
}

fn byte(b: &mut Builder, string: Val, index: Val) -> Try<Val> {
    let address = byte_address(b, string, index)?;
    let byte = b.emit(Op::Load(address, Width::Byte), Type::WORD);
    Ok(b.tag(byte))
}

fn set_byte(b: &mut Builder, string: Val, index: Val, byte: Val) -> Try<Val> {
    let flags = string.at(OBJECT_FLAGS.offset);
    b.insist(byte, Type::FIXNUM)?;
    b.bet(!Test::that(Predicate::AnyBitAt(flags.within(Area::Flags), STRING_NOT_WRITABLE)), Reason::ReadOnly)?;
    let (address, word) = (byte_address(b, string, index)?, b.untag(byte));
    b.emit(Op::Store(address, Width::Byte, word), Type::NOTHING);
    // No guard is on these bits.
    let known = b.emit(Op::Load(flags, Width::Half), Type::WORD);
    let unknown = b.int_with(IntOp::And, known, !i64::from(STRING_CODE_RANGE), Type::WORD);
    b.emit(Op::Store(flags, Width::Half, unknown), Type::NOTHING);
    Ok(byte)
}

/// An instance of a subclass is converted.
fn itself(b: &mut Builder, string: Val) -> Try<Val> {
    require(b.class_of(string)? == Core::String.class()).map(|()| string)
}
