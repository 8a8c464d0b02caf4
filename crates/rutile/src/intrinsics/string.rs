//! String, but for the methods in `text` and `substrings`.
//! `"text".freeze`, and a literal that is only read, are matters of instructions, in `lower::instructions`.

use super::regexp::{self, match_regexp};
use super::substrings;
use crate::lower::intrinsic::*;
use crate::lower::profile::Answer;
use crate::lower::{Builder, OrGeneral, Try, literal, need, require};
use crate::runtime::helper::{self, Helper, helper};
use ir::{Address, Area, Callee, Comparison, Effect, IntOp, Op, Predicate, Reason, Test, Type, Val, Width};
use vm::abi::*;
use vm::{BasicOp, Blank, Bytes, Coding, Core, Id, MethodBody, Value, Writable, sys};

pub const ROWS: &[Row] = &[
    inline("==", 1, |b, string, other| equals(b, string, other[0])),
    inline("===", 1, |b, string, other| equals(b, string, other[0])),
    inline("eql?", 1, |b, string, other| b.insist(other[0], Type::STRING).and_then(|()| equals(b, string, other[0]))),
    inline("<=>", 1, |b, string, other| b.insist(other[0], Type::STRING).map(|()| b.call(ORDER, [string, other[0]]))),
    inline("length", 0, |b, string, _| Ok(b.call(LENGTH, [string]))),
    inline("size", 0, |b, string, _| Ok(b.call(LENGTH, [string]))),
    inline("bytesize", 0, |b, string, _| Ok(byte_size(b, string))),
    inline("empty?", 0, |b, string, _| Ok(is_empty(b, string))),
    inline("[]", 1, |b, string, index| element(b, string, index[0])).or_named(&["slice"]),
    inline("getbyte", 1, |b, string, index| byte(b, string, index[0])),
    inline("setbyte", 2, |b, string, arguments| set_byte(b, string, arguments[0], arguments[1])),
    inline("<<", 1, |b, string, other| append(b, string, other[0])).or_named(&["concat"]),
    inline("start_with?", 1, |b, string, part| has_at(b, Side::Start, string, part[0])),
    inline("end_with?", 1, |b, string, part| has_at(b, Side::End, string, part[0])),
    inline("include?", 1, |b, string, part| has_part(b, INCLUDES, string, part[0])),
    inline("match?", 1, |b, string, regexp| regexp::matches(b, regexp[0], string)),
    inline("ord", 0, |b, string, _| first_code(b, string)),
    inline("freeze", 0, |b, string, _| frozen_already(b, string)),
    inline("-@", 0, |b, string, _| deduplicate(b, string)),
    inline("to_s", 0, |b, string, _| plain(b, string)),
    inline("to_str", 0, |b, string, _| plain(b, string)),
    shortcut("<<", BasicOp::Append, OperandKind::Of(Type::STRING), helper::rb_str_buf_append),
    shortcut("<<", BasicOp::Append, OperandKind::Any, helper::rb_str_concat),
    shortcut("=~", BasicOp::Match, OperandKind::Exactly(Type::OTHER_HEAP, Core::Regexp), MATCH),
    shortcut("+", BasicOp::Plus, OperandKind::LikeString, helper::rb_str_opt_plus),
    shortcut("succ", BasicOp::Successor, OperandKind::Any, helper::rb_str_succ),
    framed("match?", 1, Framed::Variadic(regexp::is_matched)),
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

const LENGTH: Helper<1> = helper!(string_length / 1, None, FIXNUM);

extern "C" fn string_length(string: Value) -> Value {
    match string.as_bytes().and_then(Bytes::characters) {
        Some(text) => Value::fixnum(text.count_before(text.bytes().length()) as i64),
        // SAFETY: it counts the characters of any String without calling Ruby.
        None => unsafe { sys::rb_str_length(string) },
    }
}

fn equals(b: &mut Builder, string: Val, other: Val) -> Try<Val> {
    if !b.type_of(other).is(Type::STRING) && !b.exact_type(other)?.is(Type::STRING) {
        return differs(b, other);
    }
    need(fixed_character(b, other))
        .and_then(|byte| is_character(b, string, byte))
        .or_general(|| Ok(b.call(EQUALS, [string, other])))
}

/// The one ASCII character that a frozen constant consists of.
fn fixed_character(b: &Builder, string: Val) -> Option<u8> {
    let fixed = b.as_constant(string).filter(|it| it.is_heap() && it.flags() & FROZEN != 0)?;
    let [byte] = fixed.text()?.as_bytes().try_into().ok()?;
    (encoding(fixed) < ASCII_COMPATIBLE_ENCODINGS && byte < 0x80).then_some(byte)
}

/// An operator of Comparable, for two Strings.
pub fn compare(b: &mut Builder, string: Val, comparison: Comparison, other: Val) -> Try<Val> {
    itself(b, string)?;
    b.find_c_method(Core::String, "<=>")?;
    b.insist(other, Type::STRING)?;
    let (rank, other_rank) = match fixed_character(b, other).filter(|_| bet_on_bytes(b, string).is_ok()) {
        Some(byte) => (rank_among_characters(b, string), b.word(2 * i64::from(byte))),
        None => (b.call(ORDER, [string, other]), b.constant(Value::fixnum(0))),
    };
    Ok(b.boolean(Test::compare(rank, comparison, other_rank)))
}

/// Whether a String is from `least` on, and compares with `most` in that way. Both must be constants of one character.
pub fn is_between(b: &mut Builder, string: Val, [least, most]: [Val; 2], with_most: Comparison) -> Try<Val> {
    let is_character =
        |bound| b.as_constant(bound).is_some_and(Value::is_plain_string) && fixed_character(b, bound).is_some();
    require([least, most].into_iter().all(is_character))?;
    itself(b, string).and_then(|_| bet_on_bytes(b, string))?;
    let is_high_enough = compare(b, string, Comparison::GreaterOrEqual, least)?;
    let (is_low_enough, no) = (compare(b, string, with_most, most)?, b.constant(Value::FALSE));
    let is_high_enough = b.truthy(is_high_enough);
    Ok(b.select(is_high_enough, is_low_enough, no))
}

/// Twice the first byte, and one more if others follow. An empty String comes before all.
fn rank_among_characters(b: &mut Builder, string: Val) -> Val {
    let (length, start) = (byte_length(b, string), bytes(b, string));
    let first = b.emit(Op::Load(start, Width::Byte), Type::WORD);
    let (alone, none) = (b.int_with(IntOp::ShiftLeft, first, 1, Type::WORD), b.word(-1));
    let followed = b.int_with(IntOp::Or, alone, 1, Type::WORD);
    let [has_any, has_more] = [0, 1].map(|count| b.compare_with(length, Comparison::Greater, count));
    let rank = b.select(has_more, followed, alone);
    b.select(has_any, rank, none)
}

const ORDER: Helper<2> = helper!(string_order / 2, None, FIXNUM);

/// # Safety
/// Both must be Strings.
unsafe extern "C" fn string_order(string: Value, other: Value) -> Value {
    // SAFETY: the caller's promise.
    Value::fixnum(unsafe { sys::rb_str_cmp(string, other) }.into())
}

/// The VM asks anything but a String whether it has `to_str`.
fn differs(b: &mut Builder, other: Val) -> Try<Val> {
    let class = b.class_of(other)?;
    require(!b.type_of(other).may_be(Type::STRING))?;
    require(matches!(b.find_method(class, Id::named("to_str"))?.body(), MethodBody::Undefined))?;
    for name in ["respond_to?", "respond_to_missing?"] {
        require(is_core(b.find_method(class, Id::named(name))?, Core::Kernel, name))?;
    }
    Ok(b.constant(Value::FALSE))
}

const EQUALS: Helper<2> = helper!(string_equals / 2, None, BOOLEAN);

extern "C" fn string_equals(string: Value, other: Value) -> Value {
    Value::boolean(string == other || string.equals_string(other) == Some(true))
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

/// Bets that each byte of the String that is below 0x80 is a character.
fn bet_on_bytes(b: &mut Builder, string: Val) -> Try {
    let encoding = flags(b, string, STRING_ENCODING);
    let is_compatible =
        b.compare_with(encoding, Comparison::Below, (ASCII_COMPATIBLE_ENCODINGS << STRING_ENCODING_SHIFT).into());
    b.bet(is_compatible, Reason::Range)
}

/// Bets that the String has exactly these flags, among those of the mask.
fn bet_on_flags(b: &mut Builder, string: Val, mask: u32, wanted: u32, reason: Reason) -> Try {
    let flags = flags(b, string, mask);
    let are_wanted = b.compare_with(flags, Comparison::Equal, wanted.into());
    b.bet(are_wanted, reason)
}

/// `ord`, of a character that is one byte.
fn first_code(b: &mut Builder, string: Val) -> Try<Val> {
    bet_on_bytes(b, string)?;
    let (length, start) = (byte_length(b, string), bytes(b, string));
    let has_any = b.compare_with(length, Comparison::Greater, 0);
    b.bet(has_any, Reason::Range)?;
    let first = b.emit(Op::Load(start, Width::Byte), Type::WORD);
    let is_ascii = b.compare_with(first, Comparison::Below, 0x80);
    b.bet(is_ascii, Reason::Range).map(|()| b.tag(first))
}

fn frozen_already(b: &mut Builder, string: Val) -> Try<Val> {
    let flags = string.at(OBJECT_FLAGS.offset).within(Area::Flags);
    b.bet(Test::that(Predicate::AnyBitAt(flags, FROZEN)), Reason::ReadOnly)?;
    let is_chilled = Predicate::AnyBitAt(flags, STRING_CHILLED_LITERAL | STRING_CHILLED_SYMBOL);
    b.bet(!Test::that(is_chilled), Reason::ReadOnly).map(|()| string)
}

/// Even an empty string has a first byte to read.
fn is_character(b: &mut Builder, string: Val, ascii: u8) -> Try<Val> {
    bet_on_bytes(b, string)?;
    let (length, start) = (byte_length(b, string), bytes(b, string));
    let (first, length) =
        (b.emit(Op::Load(start, Width::Byte), Type::WORD), b.int_with(IntOp::ShiftLeft, length, 8, Type::WORD));
    let both = b.int(IntOp::Or, length, first, Type::WORD);
    let same = b.compare_with(both, Comparison::Equal, 1 << 8 | i64::from(ascii));
    Ok(b.boolean(same))
}

/// `string[index]`. A character needs no helper where only those that are bytes have been seen, counted from the start.
fn element(b: &mut Builder, string: Val, index: Val) -> Try<Val> {
    let by_itself = |b: &mut Builder| {
        b.insist(index, Type::FIXNUM)?;
        let coding = b.sample(string).ok().and_then(Value::as_bytes).map(Bytes::coding);
        let seen = b.as_constant(index).or_else(|| b.sample(index).ok());
        let is_odd = coding.is_some_and(|it| it.unscanned() == Coding::UTF_8 && it.is_wider());
        require(!b.has_seen(index, Answer::NegativeIndex, seen.is_some_and(|seen| seen.as_fixnum() < Some(0))))?;
        require(!b.has_seen(string, Answer::WideText, is_odd))?;
        if b.has_seen(string, Answer::Binary, coding.map(Coding::unscanned) == Some(Coding::BINARY)) {
            character(b, string, index, STRING_ENCODING, Coding::BINARY)
        } else {
            character(b, string, index, STRING_ENCODING | STRING_CODE_RANGE, Coding::UTF_8.all_ascii())
        }
    };
    by_itself(b).or_general(|| substrings::index(b, string, index))
}

/// Bets that the `known` flags are those of a coding in which characters are bytes.
fn character(b: &mut Builder, string: Val, index: Val, known: u32, coding: Coding) -> Try<Val> {
    bet_on_flags(b, string, known, coding.bits(), Reason::Range)?;
    let address = byte_address(b, string, index)?;
    b.bet_unwatched()?;
    let (byte, one) = (b.emit(Op::Load(address, Width::Byte), Type::WORD), b.word(1));
    let character = literal::blank(b, Blank::character(coding), Type::STRING);
    literal::fill(b, character.at(STRING_LENGTH.offset).within(Area::Length), &[one]);
    literal::fill(b, character.at(STRING_BYTES.offset).within(Area::Bytes), &[byte]);
    Ok(character)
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

/// Bets that the String is in UTF-8 and can be changed, and that the other is in UTF-8 or known to be ASCII.
fn append(b: &mut Builder, string: Val, other: Val) -> Try<Val> {
    b.insist(other, Type::STRING)?;
    let flags_of_string = string.at(OBJECT_FLAGS.offset).within(Area::Flags);
    b.bet(!Test::that(Predicate::AnyBitAt(flags_of_string, Writable::FORBIDDEN)), Reason::ReadOnly)?;
    bet_on_flags(b, string, STRING_ENCODING, Coding::UTF_8.bits(), Reason::Range)?;
    let is_fixed_text = b.as_constant(other).is_some_and(|it| it.flags() & FROZEN != 0 && it.as_text().is_some());
    if !is_fixed_text {
        let (range, encoding) = (flags(b, other, STRING_CODE_RANGE), flags(b, other, STRING_ENCODING));
        let (is_ascii, utf_8) =
            (b.compare_with(range, Comparison::Equal, STRING_ASCII.into()), b.word(Coding::UTF_8.bits()));
        let encoding = b.select(is_ascii, utf_8, encoding);
        b.bet(Test::compare(encoding, Comparison::Equal, utf_8), Reason::Range)?;
    }
    b.call(APPEND_TEXT, [string, other]);
    Ok(string)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Start,
    End,
}

/// A constant of one or two ASCII characters is compared inline.
fn has_at(b: &mut Builder, side: Side, string: Val, part: Val) -> Try<Val> {
    let fixed = b.as_constant(part).filter(|part| part.flags() & FROZEN != 0).and_then(Value::as_text);
    let short = fixed.filter(|text| text.is_ascii() && matches!(text.bytes().length(), 1 | 2));
    let inline = need(short).and_then(|text| has_bytes_at(b, side, string, &text.bytes().copied()));
    inline.or_general(|| has_part(b, if side == Side::Start { STARTS_WITH } else { ENDS_WITH }, string, part))
}

/// A String that is too short is read at its start, where even an empty one has a byte.
fn has_bytes_at(b: &mut Builder, side: Side, string: Val, wanted: &[u8]) -> Try<Val> {
    bet_on_bytes(b, string)?;
    let (length, start, zero) = (byte_length(b, string), bytes(b, string), b.word(0));
    let is_long_enough = b.compare_with(length, Comparison::Greater, wanted.len() as i64 - 1);
    let mut difference = None;
    for (&byte, index) in wanted.iter().zip(0..) {
        let offset = match side {
            Side::Start => b.word(index as usize),
            Side::End => b.int_with(IntOp::Sub, length, wanted.len() as i64 - index, Type::WORD),
        };
        let offset = if offset == zero { zero } else { b.select(is_long_enough, offset, zero) };
        let found = b.emit(Op::Load(start.indexed(offset, 1), Width::Byte), Type::WORD);
        let own = b.int_with(IntOp::Xor, found, byte.into(), Type::WORD);
        difference = Some(difference.map_or(own, |others| b.int(IntOp::Or, others, own, Type::WORD)));
    }
    let one = b.word(1);
    let difference = b.select(is_long_enough, need(difference)?, one);
    Ok(super::is_none(b, difference))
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
    Ok(b.call_function(Callee::new(name, function.address, Effect::Allocates), &[string], Type::STRING))
}

/// An instance of a subclass gives a copy that is a plain String.
fn plain(b: &mut Builder, string: Val) -> Try<Val> {
    itself(b, string).or_general(|| {
        require(b.class_of(string)?.attached().is_none())?;
        b.bet_unwatched()?;
        Ok(b.call(helper::rb_str_resurrect, [string]))
    })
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
        if !whole.decides_encoding_with(wanted) {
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

const APPEND_TEXT: Helper<2> = helper!(append_text / 2, Grows, NOTHING);

/// # Safety
/// The two must be as `append` bets.
unsafe extern "C" fn append_text(string: Value, other: Value) {
    if string.as_buffer().and_then(|buffer| buffer.try_append(other.as_bytes()?)).is_none() {
        // SAFETY: it raises for no such Strings.
        unsafe { sys::rb_str_buf_append(string, other) };
    }
}

const MATCH: Helper<2> = helper!(match_string / 2, RunsRuby, ANY);

/// # Safety
/// `regexp` must be a Regexp. The match may raise.
unsafe extern "C" fn match_string(string: Value, regexp: Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe { match_regexp(regexp, string) }
}
