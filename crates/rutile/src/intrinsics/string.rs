//! String. `"text".freeze`, and a literal that is only compared, are matters of instructions, in `lower::instructions::literal`.

use std::sync::LazyLock;

use super::kernel;
use super::regexp::{self, fails, match_regexp};
use crate::lower::intrinsic::*;
use crate::lower::{Builder, OrGeneral, Try, literal, need, require};
use crate::runtime::helper::{self, Helper, helper};
use ir::{Address, Area, Callee, Comparison, Effect, IntOp, Op, Predicate, Reason, Test, Type, Val, Width};
use vm::abi::*;
use vm::{BasicOp, Blank, BuiltinType, Bytes, Core, Id, Method, MethodBody, Value, Variadic, sys};

pub const ROWS: &[Row] = &[
    inline("==", 1, |b, string, other| equals(b, string, other[0])),
    inline("===", 1, |b, string, other| equals(b, string, other[0])),
    // The interpreter performs the operator without a frame, so there a hook has no frame to miss.
    operator("+", 1, |b, string, other| itself(b, other[0]).and_then(|_| concatenate(b, string, other[0]))),
    inline("+", 1, |b, string, other| b.bet_unwatched().and_then(|()| concatenate(b, string, other[0]))),
    inline("length", 0, |b, string, _| Ok(b.call(helper::rb_str_length, [string]))),
    inline("size", 0, |b, string, _| Ok(b.call(helper::rb_str_length, [string]))),
    inline("bytesize", 0, |b, string, _| Ok(byte_size(b, string))),
    inline("empty?", 0, |b, string, _| Ok(is_empty(b, string))),
    inline("[]", 1, |b, string, index| character(b, string, index[0])),
    inline("getbyte", 1, |b, string, index| byte(b, string, index[0])),
    inline("setbyte", 2, |b, string, arguments| set_byte(b, string, arguments[0], arguments[1])),
    inline("<<", 1, |b, string, other| append(b, string, other[0])),
    inline("start_with?", 1, |b, string, part| has_part(b, STARTS_WITH, string, part[0])),
    inline("end_with?", 1, |b, string, part| has_part(b, ENDS_WITH, string, part[0])),
    inline("include?", 1, |b, string, part| has_part(b, INCLUDES, string, part[0])),
    inline("match?", 1, |b, string, regexp| regexp::matches(b, regexp[0], string)),
    inline("ord", 0, |b, string, _| b.try_leaf(ORD, [string])),
    inline("+@", 0, |b, string, _| make_string(b, "+@", string)),
    inline("-@", 0, |b, string, _| deduplicate(b, string)),
    inline("b", 0, |b, string, _| make_string(b, "b", string)),
    inline("to_s", 0, |b, string, _| itself(b, string)),
    inline("to_str", 0, |b, string, _| itself(b, string)),
    shortcut("<<", BasicOp::Append, OperandKind::Of(Type::STRING), helper::rb_str_buf_append),
    shortcut("<<", BasicOp::Append, OperandKind::Any, helper::rb_str_concat),
    shortcut("=~", BasicOp::Match, OperandKind::Exactly(Type::OTHER_HEAP, Core::Regexp), MATCH),
    shortcut("+", BasicOp::Plus, OperandKind::LikeString, helper::rb_str_opt_plus),
    shortcut("succ", BasicOp::Successor, OperandKind::Any, helper::rb_str_succ),
    framed("gsub", 1, Framed::Variadic(substitute)).given(Blocks::Literal),
    framed("gsub", 2, Framed::Variadic(substitute)).given(Blocks::Any),
    framed("gsub!", 1, Framed::Variadic(substitute_in_place)).given(Blocks::Literal),
    framed("gsub!", 2, Framed::Variadic(substitute_in_place)).given(Blocks::Any),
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

/// Declines for anything but a String, because the VM asks that whether it has `to_str`.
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

/// Loads some of a String's flags. A helper that only reads can still find out the code range, but
/// it leaves no bit wrong that a guard saw.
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

/// `string[index]`, for a string that is known to be all ASCII, so that its characters are its bytes.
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

/// Like the VM, this keeps what is known of the code range where it can, or each write would cost a later scan.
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
    b.try_leaf(CAN_APPEND, [string, other])?;
    b.call(APPEND_TEXT, [string, other]);
    Ok(string)
}

fn has_part(b: &mut Builder, search: Helper<2>, string: Val, part: Val) -> Try<Val> {
    b.insist(part, Type::STRING)?;
    b.try_leaf(search, [string, part]).map(|found| super::as_boolean(b, found))
}

/// `-@` trims the String first, which raises if that is locked.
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
    require(is_core(method, Core::String, name) && function.arity == 0)?;
    b.bet_unwatched()?;
    Ok(b.call_function(Callee { name, address: function.address, effect: Effect::Allocates }, &[string], Type::STRING))
}

/// Declines for an instance of a subclass, which the VM converts to a String.
fn itself(b: &mut Builder, string: Val) -> Try<Val> {
    require(b.class_of(string)? == Core::String.class()).map(|()| string)
}

/// `find` gives the index at which a character must start for the part to count as found. Like the VM, this scans the
/// two Strings only if their encodings differ.
#[inline(always)]
fn search(string: Value, part: Value, find: impl FnOnce(Bytes, Bytes) -> Option<usize>) -> Value {
    let answer = || {
        let (whole, wanted) = (string.as_bytes()?, part.as_bytes()?);
        if !string.has_encoding_of(part) && wanted.length() != 0 {
            string.as_text().and(part.as_text())?;
        }
        find(whole, wanted).map_or(Some(false), |index| whole.is_boundary(index).then_some(true))
    };
    answer().map_or(Value::UNDEF, Value::boolean)
}

const STARTS_WITH: Helper<2> = helper!(string_starts_with / 2, None, ANY);

extern "C" fn string_starts_with(string: Value, part: Value) -> Value {
    search(string, part, |whole, wanted| whole.starts_with(wanted).then_some(wanted.length()))
}

const ENDS_WITH: Helper<2> = helper!(string_ends_with / 2, None, ANY);

extern "C" fn string_ends_with(string: Value, part: Value) -> Value {
    search(string, part, |whole, wanted| whole.ends_with(wanted).then(|| whole.length() - wanted.length()))
}

const INCLUDES: Helper<2> = helper!(string_includes / 2, None, ANY);

/// The VM never finds a part that is broken.
extern "C" fn string_includes(string: Value, part: Value) -> Value {
    if part.as_text().is_some() { search(string, part, Bytes::find) } else { Value::UNDEF }
}

const ORD: Helper<1> = helper!(string_ord / 1, None, ANY);

extern "C" fn string_ord(string: Value) -> Value {
    let first = string.as_bytes().and_then(|bytes| bytes.get(0)).filter(u8::is_ascii);
    first.map_or(Value::UNDEF, |byte| Value::fixnum(byte.into()))
}

const CAN_APPEND: Helper<2> = helper!(string_can_append / 2, None, ANY);

/// Gives `true` if appending is sure to succeed, and otherwise `undef`.
extern "C" fn string_can_append(string: Value, other: Value) -> Value {
    if string.takes_text() && other.as_text().is_some() { Value::TRUE } else { Value::UNDEF }
}

const APPEND_TEXT: Helper<2> = helper!(append_text / 2, Grows, NOTHING);

/// # Safety
/// `string_can_append` must have allowed it.
unsafe extern "C" fn append_text(string: Value, other: Value) {
    // SAFETY: the caller's promise.
    other.as_text().into_iter().for_each(|text| unsafe { string.append(text) });
}

const MATCH: Helper<2> = helper!(match_string / 2, RunsRuby, ANY);

/// # Safety
/// `regexp` must be a Regexp. The match may raise.
unsafe extern "C" fn match_string(string: Value, regexp: Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe { match_regexp(regexp, string) }
}

/// Whether `gsub` takes this replacement without running Ruby code. `gsub` asks even a String for `to_hash`
/// before it searches.
fn is_plain_replacement(with: Value) -> bool {
    static NAMES: LazyLock<[Id; 2]> = LazyLock::new(|| ["to_hash", "method_missing"].map(Id::named));
    let [to_hash, missing] = *NAMES;
    with.is(BuiltinType::HASH)
        || (with.is(BuiltinType::STRING)
            && kernel::responds_to_any(with, to_hash.symbol(), Value::TRUE) == Value::FALSE
            && with.class().is_some_and(|class| Method::recall(class, missing).is_basic()))
}

unsafe fn has_nothing_to_replace(count: i32, arguments: *const Value, string: Value) -> bool {
    // SAFETY: the caller's promise.
    let arguments = unsafe { std::slice::from_raw_parts(arguments, count as usize) };
    arguments[1..].iter().all(|&with| is_plain_replacement(with)) && fails(arguments[0], string)
}

unsafe extern "C" fn substitute(count: i32, arguments: *const Value, string: Value, original: Variadic) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        if has_nothing_to_replace(count, arguments, string) {
            sys::rb_str_resurrect(string)
        } else {
            original(count, arguments, string)
        }
    }
}

unsafe extern "C" fn substitute_in_place(
    count: i32,
    arguments: *const Value,
    string: Value,
    original: Variadic,
) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        if string.takes_text() && has_nothing_to_replace(count, arguments, string) {
            Value::NIL
        } else {
            original(count, arguments, string)
        }
    }
}
