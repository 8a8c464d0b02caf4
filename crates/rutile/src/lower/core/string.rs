//! String and Regexp.

use super::Row;
use crate::lower::builder::Builder;
use crate::lower::{OrGeneral, Try, literal, need, require};
use crate::observe::stats::{self, Intrinsic};
use crate::runtime::helper::{self, Helper};
use ir::{Address, Area, Callee, Comparison, Effect, IntOp, Op, Predicate, Reason, Test, Type, Val, Width};
use vm::abi::*;
use vm::{Blank, Core, Id, MethodBody, Value};

pub const ROWS: &[Row] = &[
    ("==", 1, |b, string, other| equals(b, string, other[0])),
    ("===", 1, |b, string, other| equals(b, string, other[0])),
    ("+", 1, |b, string, other| b.bet_unwatched().and_then(|()| concatenate(b, string, other[0]))),
    ("length", 0, |b, string, _| Ok(b.call(helper::rb_str_length, [string]))),
    ("size", 0, |b, string, _| Ok(b.call(helper::rb_str_length, [string]))),
    ("bytesize", 0, |b, string, _| Ok(byte_size(b, string))),
    ("empty?", 0, |b, string, _| Ok(is_empty(b, string))),
    ("[]", 1, |b, string, index| character(b, string, index[0])),
    ("getbyte", 1, |b, string, index| byte(b, string, index[0])),
    ("setbyte", 2, |b, string, arguments| set_byte(b, string, arguments[0], arguments[1])),
    ("<<", 1, |b, string, other| append(b, string, other[0])),
    ("start_with?", 1, |b, string, part| has_part(b, helper::string_starts_with, string, part[0])),
    ("end_with?", 1, |b, string, part| has_part(b, helper::string_ends_with, string, part[0])),
    ("include?", 1, |b, string, part| has_part(b, helper::string_includes, string, part[0])),
    ("match?", 1, |b, string, regexp| is_match(b, regexp[0], string)),
    ("ord", 0, |b, string, _| b.try_leaf(helper::string_ord, [string])),
    ("+@", 0, |b, string, _| make_string(b, "+@", string)),
    ("-@", 0, |b, string, _| deduplicate(b, string)),
    ("b", 0, |b, string, _| make_string(b, "b", string)),
    ("to_s", 0, |b, string, _| itself(b, string)),
    ("to_str", 0, |b, string, _| itself(b, string)),
];

pub const REGEXP_ROWS: &[Row] = &[("match?", 1, |b, regexp, string| is_match(b, regexp, string[0]))];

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
    let only_byte =
        b.as_constant(other).and_then(Value::text).and_then(|text| <[u8; 1]>::try_from(text.as_bytes()).ok());
    let is_fixed = b
        .as_constant(other)
        .is_some_and(|other| other.flags() & FROZEN != 0 && encoding(other) < ASCII_COMPATIBLE_ENCODINGS);
    need(only_byte.filter(|_| is_fixed))
        .and_then(|[byte]| is_character(b, string, byte))
        .or_general(|| Ok(b.call(helper::rb_str_equal, [string, other])))
}

fn encoding(string: Value) -> u32 {
    (string.flags() & STRING_ENCODING) >> STRING_ENCODING_SHIFT
}

/// Some of its flags. Helpers that only read can still find out its code range, but leave no bit that a guard saw wrong.
fn flags(b: &mut Builder, string: Val, mask: u32) -> Val {
    let flags = b.emit(Op::Load(string.at(OBJECT_FLAGS.offset).within(Area::Bytes), Width::Half), Type::WORD);
    b.int_with(IntOp::And, flags, mask.into(), Type::WORD)
}

/// Even an empty string has a first byte to read.
fn is_character(b: &mut Builder, string: Val, ascii: u8) -> Try<Val> {
    let encoding = flags(b, string, STRING_ENCODING);
    let is_compatible =
        b.compare_with(encoding, Comparison::Below, (ASCII_COMPATIBLE_ENCODINGS << STRING_ENCODING_SHIFT).into());
    b.bet(is_compatible, Reason::Range)?;
    let (length, start) = (byte_length(b, string), bytes(b, string));
    let (first, length) =
        (b.emit(Op::Load(start, Width::Byte), Type::WORD), b.int_with(IntOp::ShiftLeft, length, 8, Type::WORD));
    let both = b.int(IntOp::Or, length, first, Type::WORD);
    let same = b.compare_with(both, Comparison::Equal, 1 << 8 | i64::from(ascii));
    Ok(b.boolean(same))
}

/// For a string that is known to be all ASCII, so that its characters are its bytes.
fn character(b: &mut Builder, string: Val, index: Val) -> Try<Val> {
    let (blank, known) = (Blank::character(), STRING_ENCODING | STRING_CODE_RANGE);
    b.insist(index, Type::FIXNUM)?;
    let flags = flags(b, string, known);
    let is_ascii = b.compare_with(flags, Comparison::Equal, (blank.flags & known).into());
    b.bet(is_ascii, Reason::Range)?;
    let address = byte_address(b, string, index)?;
    b.bet_unwatched()?;
    let (byte, one) = (b.emit(Op::Load(address, Width::Byte), Type::WORD), b.word(1));
    let character = literal::blank(b, blank, Type::STRING);
    literal::fill(b, character.at(STRING_LENGTH.offset).within(Area::Length), &[one]);
    literal::fill(b, character.at(STRING_BYTES.offset).within(Area::Bytes), &[byte]);
    Ok(character)
}

/// The VM's quick way gives up on strings of different encodings.
fn concatenate(b: &mut Builder, string: Val, other: Val) -> Try<Val> {
    require(b.exact_type(other)?.is(Type::STRING))?;
    b.try_leaf(helper::rb_str_opt_plus, [string, other])
}

/// The operator `+`, for which the interpreter takes that way without a frame.
pub fn add(b: &mut Builder, string: Val, other: Val) -> Try<Val> {
    itself(b, other)?;
    concatenate(b, string, other).inspect(|_| stats::count_intrinsic(Intrinsic::Row(Core::String, "+", 1)))
}

/// Bets that the string has a byte at this index, counted from the start.
fn byte_address(b: &mut Builder, string: Val, index: Val) -> Try<Address> {
    b.insist(index, Type::FIXNUM)?;
    let (index, length) = (b.untag(index), byte_length(b, string));
    b.bet(Test::compare(index, Comparison::Below, length), Reason::Range)?;
    Ok(bytes(b, string).indexed(index, 1))
}

fn bytes(b: &mut Builder, string: Val) -> Address {
    let field = string.at(STRING_BYTES.offset).within(Area::Storage);
    let (outside, inside) = (b.load(field, Type::WORD), b.address_of(field));
    let is_outside = Predicate::AnyBitAt(string.at(OBJECT_FLAGS.offset).within(Area::Storage), STRING_ON_HEAP);
    b.select(Test::that(is_outside), outside, inside).at(0).within(Area::Bytes)
}

fn byte(b: &mut Builder, string: Val, index: Val) -> Try<Val> {
    let address = byte_address(b, string, index)?;
    let byte = b.emit(Op::Load(address, Width::Byte), Type::WORD);
    Ok(b.tag(byte))
}

/// Like the VM, it keeps what is known of the code range where it can, or each write would cost a later scan.
fn set_byte(b: &mut Builder, string: Val, index: Val, byte: Val) -> Try<Val> {
    let flags = string.at(OBJECT_FLAGS.offset);
    b.insist(byte, Type::FIXNUM)?;
    b.bet(!Test::that(Predicate::AnyBitAt(flags.within(Area::Flags), STRING_NOT_WRITABLE)), Reason::ReadOnly)?;
    let (address, word) = (byte_address(b, string, index)?, b.untag(byte));
    let flags = flags.within(Area::Bytes);
    let known = b.emit(Op::Load(flags, Width::Half), Type::WORD);
    b.bet(!Test::that(Predicate::AnyBit(known, STRING_VALID)), Reason::Range)?;
    b.emit(Op::Store(address, Width::Byte, word), Type::NOTHING);
    // The byte's top bit clears the flag that says that all are ASCII.
    let moved = b.int_with(IntOp::ShiftLeft, word, (STRING_ASCII.ilog2() - 7).into(), Type::WORD);
    let was_ascii = b.int_with(IntOp::And, known, STRING_ASCII.into(), Type::WORD);
    let cleared = b.int(IntOp::And, moved, was_ascii, Type::WORD);
    let known = b.int(IntOp::Xor, known, cleared, Type::WORD);
    b.emit(Op::Store(flags, Width::Half, known), Type::NOTHING);
    Ok(byte)
}

fn append(b: &mut Builder, string: Val, other: Val) -> Try<Val> {
    b.insist(other, Type::STRING)?;
    b.try_leaf(helper::string_can_append, [string, other])?;
    b.call(helper::append_text, [string, other]);
    Ok(string)
}

fn has_part(b: &mut Builder, search: Helper<2>, string: Val, part: Val) -> Try<Val> {
    b.insist(part, Type::STRING)?;
    b.try_leaf(search, [string, part]).map(|found| super::as_boolean(b, found))
}

fn is_match(b: &mut Builder, regexp: Val, string: Val) -> Try<Val> {
    b.try_leaf(helper::is_match, [regexp, string]).map(|found| super::as_boolean(b, found))
}

/// It trims the String first, which raises if that is locked.
fn deduplicate(b: &mut Builder, string: Val) -> Try<Val> {
    let flags = string.at(OBJECT_FLAGS.offset).within(Area::Flags);
    b.bet(!Test::that(Predicate::AnyBitAt(flags, STRING_LOCKED)), Reason::ReadOnly)?;
    make_string(b, "-@", string)
}

/// Calls the method's own C function, which for a plain String does no more than allocate.
fn make_string(b: &mut Builder, name: &'static str, string: Val) -> Try<Val> {
    itself(b, string)?;
    let method = b.find_method(Core::String.class(), Id::named(name))?;
    let MethodBody::C(function) = method.body() else { return need(None) };
    require(super::is(method, Core::String, name) && function.arity == 0)?;
    b.bet_unwatched()?;
    Ok(b.call_function(Callee { name, address: function.address, effect: Effect::Allocates }, &[string], Type::STRING))
}

/// An instance of a subclass is converted.
fn itself(b: &mut Builder, string: Val) -> Try<Val> {
    require(b.class_of(string)? == Core::String.class()).map(|()| string)
}
