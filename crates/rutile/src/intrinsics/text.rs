//! The methods that make a String from others, or read one as something else. Each is one call of a helper, without a
//! frame. The helper gives up on anything but binary, UTF-8 and US-ASCII, and wherever the method could raise.

use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try, require};
use crate::runtime::helper::{self, Helper, helper};
use ir::{Type, Val};
use vm::abi::*;
use vm::{Bytes, Coding, Core, Draft, LONGEST_EMBEDDED, Value, sys};

pub const STRING_ROWS: &[Row] = &[
    inline("dup", 0, |b, string, _| duplicate(b, string)),
    inline("+@", 0, |b, string, _| unfreeze(b, string)),
    inline("b", 0, |b, string, _| make(b, helper!(binary_copy / 1, Allocates, ANY), [string])),
    // The interpreter performs the operator without a frame, so there a hook has no frame to miss.
    operator("+", 1, |b, string, other| add_without_frame(b, string, other[0])),
    inline("+", 1, |b, string, other| add(b, string, other[0])),
    inline("*", 1, |b, string, count| make(b, helper!(repeat / 2, Allocates, ANY), [string, count[0]])),
    inline("downcase", 0, |b, string, _| make(b, helper!(lower_case / 1, Allocates, ANY), [string])),
    inline("upcase", 0, |b, string, _| make(b, helper!(upper_case / 1, Allocates, ANY), [string])),
    inline("tr", 2, |b, string, sets| make(b, helper!(translate / 3, Allocates, ANY), [string, sets[0], sets[1]])),
    inline("to_sym", 0, |b, string, _| make(b, helper!(intern / 1, Allocates, ANY), [string])).or_named(&["intern"]),
    inline("to_i", 0, |b, string, _| b.try_leaf(helper!(parse_integer / 1, None, ANY), [string])),
    inline("casecmp", 1, |b, string, other| b.try_leaf(helper!(order_in_any_case / 2, None, ANY), [string, other[0]])),
    inline("casecmp?", 1, |b, string, other| ask(b, helper!(equal_in_any_case / 2, None, ANY), [string, other[0]])),
    inline("ascii_only?", 0, |b, string, _| ask(b, helper!(is_ascii_only / 1, None, ANY), [string])),
    inline("valid_encoding?", 0, |b, string, _| ask(b, helper!(is_valid / 1, None, ANY), [string])),
    inline("encoding", 0, |b, string, _| Ok(b.call(helper::rb_obj_encoding, [string]))),
];

pub const ARRAY_ROWS: &[Row] = &[
    inline("join", 0, |b, array, _| make(b, helper!(join_plainly / 1, Allocates, ANY), [array])),
    inline("join", 1, |b, array, separator| make(b, helper!(join_with / 2, Allocates, ANY), [array, separator[0]])),
];

/// Calls a helper that makes an object, or gives up.
pub fn make<const N: usize>(b: &mut Builder, helper: Helper<N>, operands: [Val; N]) -> Try<Val> {
    b.bet_unwatched()?;
    b.try_leaf(helper, operands)
}

/// Calls a helper that says yes or no, or gives up.
fn ask<const N: usize>(b: &mut Builder, helper: Helper<N>, operands: [Val; N]) -> Try<Val> {
    b.try_leaf(helper, operands).map(|answer| super::as_boolean(b, answer))
}

/// The body of a helper that may give up.
#[inline(always)]
pub fn made(string: Value, work: impl FnOnce(Bytes) -> Option<Value>) -> Value {
    string.as_bytes().and_then(work).unwrap_or(Value::UNDEF)
}

#[inline(always)]
fn ascii(string: Value) -> Option<Bytes> {
    string.as_bytes().filter(|bytes| bytes.scanned().is_ascii())
}

fn require_plain(b: &mut Builder, string: Val) -> Try {
    require(b.class_of(string)? == Core::String.class())
}

/// Any other String is copied by `initialize_copy`.
fn duplicate(b: &mut Builder, string: Val) -> Try<Val> {
    require_plain(b, string)?;
    make(b, helper!(copy_if_bare / 1, Allocates, ANY), [string])
}

extern "C" fn copy_if_bare(string: Value) -> Value {
    made(string, |bytes| bytes.is_bare().then(|| bytes.copy()))
}

fn unfreeze(b: &mut Builder, string: Val) -> Try<Val> {
    require_plain(b, string)?;
    b.bet_unwatched()?;
    Ok(b.call(helper!(copy_if_frozen / 1, Allocates, STRING = String), [string]))
}

extern "C" fn copy_if_frozen(string: Value) -> Value {
    if string.flags() & (FROZEN | STRING_CHILLED_LITERAL | STRING_CHILLED_SYMBOL) == 0 {
        return string;
    }
    // SAFETY: it copies any String without calling Ruby.
    string.as_bytes().and_then(Bytes::try_copy).unwrap_or_else(|| unsafe { sys::rb_str_resurrect(string) })
}

extern "C" fn binary_copy(string: Value) -> Value {
    made(string, |bytes| bytes.copy_as(bytes.coding().carried_to(Coding::BINARY), 0))
}

const ADD: Helper<2> = helper!(concatenate / 2, Allocates, ANY);

fn add_without_frame(b: &mut Builder, string: Val, other: Val) -> Try<Val> {
    require_plain(b, other)?;
    b.try_leaf(ADD, [string, other])
}

fn add(b: &mut Builder, string: Val, other: Val) -> Try<Val> {
    b.insist(other, Type::STRING)?;
    make(b, ADD, [string, other])
}

/// Even the operator has a frame for Strings of two encodings.
extern "C" fn concatenate(string: Value, other: Value) -> Value {
    let is_unseen = string.has_encoding_of(other) || !vm::allocations_are_traced();
    let ours = string.as_bytes().filter(|_| is_unseen).and_then(|bytes| bytes.plus(other.as_bytes()?));
    // SAFETY: it gives `undef` rather than raise.
    ours.unwrap_or_else(|| unsafe { sys::rb_str_opt_plus(string, other) })
}

extern "C" fn repeat(string: Value, count: Value) -> Value {
    made(string, |bytes| {
        let count = usize::try_from(count.as_fixnum()?).ok().filter(|&count| count <= 32)?;
        let length = Some(bytes.length() * count).filter(|&length| length <= LONGEST_EMBEDDED)?;
        let mut draft = Draft::new(length, bytes.coding().carried_to(bytes.coding()));
        (0..count).for_each(|_| draft.push_string(bytes));
        Some(draft.finish())
    })
}

/// A copy of a String in ASCII, with each byte changed to another such.
#[inline(always)]
fn mapped(text: Bytes, change: impl Fn(u8) -> u8) -> Value {
    let mut draft = Draft::new(text.length(), text.coding());
    // SAFETY: copying does not call the VM.
    draft.push_each(unsafe { text.as_slice() }.iter().map(|&byte| change(byte)));
    draft.finish()
}

extern "C" fn lower_case(string: Value) -> Value {
    ascii(string).map_or(Value::UNDEF, |text| mapped(text, |byte| byte.to_ascii_lowercase()))
}

extern "C" fn upper_case(string: Value) -> Value {
    ascii(string).map_or(Value::UNDEF, |text| mapped(text, |byte| byte.to_ascii_uppercase()))
}

/// Alone in its set, no character is special.
extern "C" fn translate(string: Value, from: Value, to: Value) -> Value {
    let only = |set| ascii(set).filter(|set| set.length() == 1)?.get(0);
    let translated = only(from)
        .zip(only(to))
        .and_then(|(from, to)| ascii(string).map(|text| mapped(text, |byte| if byte == from { to } else { byte })));
    translated.unwrap_or(Value::UNDEF)
}

extern "C" fn intern(string: Value) -> Value {
    string.as_text().map_or(Value::UNDEF, |text| text.symbol())
}

/// It takes a few digits, if what follows them cannot be part of a number.
extern "C" fn parse_integer(string: Value) -> Value {
    made(string, |bytes| {
        // SAFETY: reading does not call the VM.
        let text = unsafe { bytes.as_slice() };
        let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
        let (digits, rest) = text.split_at(text.iter().take(18).take_while(|byte| byte.is_ascii_digit()).count());
        let goes_on = |next: &u8| digits.is_empty() || matches!(next, b'0'..=b'9' | b'_' | b'd' | b'D');
        let number = digits.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0'));
        (!rest.first().is_some_and(goes_on)).then(|| Value::fixnum(sign * number))
    })
}

fn compare_in_any_case(a: Bytes, b: Bytes) -> std::cmp::Ordering {
    // SAFETY: the comparison does not call the VM.
    let [a, b] = unsafe { [a.as_slice(), b.as_slice()] };
    let same = std::iter::zip(a, b).take_while(|(a, b)| a == b || a.eq_ignore_ascii_case(b)).count();
    let [a, b] = [a, b].map(|text| text.get(same).map(u8::to_ascii_lowercase));
    a.cmp(&b)
}

extern "C" fn order_in_any_case(string: Value, other: Value) -> Value {
    made(string, |a| {
        let b = other.as_bytes().filter(|&b| a.decides_encoding_with(b))?;
        (a.characters()?.are_bytes() && b.characters()?.are_bytes())
            .then(|| Value::fixnum(compare_in_any_case(a, b) as i64))
    })
}

extern "C" fn equal_in_any_case(string: Value, other: Value) -> Value {
    let are_equal = |(a, b): (Bytes, Bytes)| a.length() == b.length() && compare_in_any_case(a, b).is_eq();
    ascii(string).zip(ascii(other)).map(are_equal).map_or(Value::UNDEF, Value::boolean)
}

extern "C" fn is_ascii_only(string: Value) -> Value {
    made(string, |bytes| Some(Value::boolean(bytes.scanned().is_ascii())))
}

extern "C" fn is_valid(string: Value) -> Value {
    made(string, |bytes| Some(Value::boolean(!bytes.scanned().is_broken())))
}

/// Without a separator `join` takes `$,`, and warns.
extern "C" fn join_plainly(array: Value) -> Value {
    join_with(array, Value::NIL)
}

extern "C" fn join_with(array: Value, separator: Value) -> Value {
    let is_settled = separator != Value::NIL || Value::output_separator() == Value::NIL;
    array.as_array().filter(|_| is_settled).and_then(|array| array.joined(separator)).unwrap_or(Value::UNDEF)
}
