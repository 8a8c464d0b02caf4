//! Matching regexps, with an automaton tried first where `automata` has one that pays.

use std::sync::LazyLock;

use super::automata::{Wanted, decide};
use super::leaves;
use vm::{BuiltinType, Core, Id, Method, Value, Variadic, sys};

/// `match?`, or `undef`.
pub extern "C" fn is_match(regexp: Value, string: Value) -> Value {
    decide(regexp, string, Wanted::Answer).map_or(Value::UNDEF, Value::boolean)
}

/// Clears `$~` if so.
fn fails(regexp: Value, string: Value) -> bool {
    let fails = decide(regexp, string, Wanted::Failure) == Some(false);
    if fails {
        sys::rb_backref_set(Value::NIL);
    }
    fails
}

/// # Safety
/// It must be given a Regexp, and may raise.
pub unsafe extern "C" fn match_regexp(regexp: Value, string: Value) -> Value {
    // SAFETY: the caller's promise.
    if fails(regexp, string) { Value::NIL } else { unsafe { sys::rb_reg_match(regexp, string) } }
}

/// # Safety
/// Likewise.
pub unsafe extern "C" fn match_string(string: Value, regexp: Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe { match_regexp(regexp, string) }
}

// The rest stand in for C methods, under their frames. Each needs that method's arguments, and may raise.

pub unsafe extern "C" fn case_match(
    regexp: Value,
    string: Value,
    original: extern "C" fn(Value, Value) -> Value,
) -> Value {
    if fails(regexp, string) { Value::FALSE } else { original(regexp, string) }
}

/// `!~`, which calls `=~`.
pub unsafe extern "C" fn mismatch(
    string: Value,
    regexp: Value,
    original: extern "C" fn(Value, Value) -> Value,
) -> Value {
    static MATCH: LazyLock<Id> = LazyLock::new(|| Id::named("=~"));
    let is_basic = || string.is_plain_string() && Method::recall(Core::String.class(), *MATCH).is_basic();
    if is_basic() && fails(regexp, string) { Value::TRUE } else { original(string, regexp) }
}

pub unsafe extern "C" fn find_match(count: i32, arguments: *const Value, regexp: Value, original: Variadic) -> Value {
    // SAFETY: the caller's promise.
    unsafe { if fails(regexp, arguments.read()) { Value::NIL } else { original(count, arguments, regexp) } }
}

/// Whether `gsub` takes it without running Ruby code. It asks even a String for `to_hash`, before it searches.
fn is_plain_replacement(with: Value) -> bool {
    static NAMES: LazyLock<[Id; 2]> = LazyLock::new(|| ["to_hash", "method_missing"].map(Id::named));
    let [to_hash, missing] = *NAMES;
    with.is(BuiltinType::HASH)
        || (with.is(BuiltinType::STRING)
            && leaves::responds_to(with, to_hash.symbol(), Value::TRUE) == Value::FALSE
            && with.class().is_some_and(|class| Method::recall(class, missing).is_basic()))
}

unsafe fn has_nothing_to_replace(count: i32, arguments: *const Value, string: Value) -> bool {
    // SAFETY: the caller's promise.
    let arguments = unsafe { std::slice::from_raw_parts(arguments, count as usize) };
    arguments[1..].iter().all(|&with| is_plain_replacement(with)) && fails(arguments[0], string)
}

pub unsafe extern "C" fn substitute(count: i32, arguments: *const Value, string: Value, original: Variadic) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        if has_nothing_to_replace(count, arguments, string) {
            sys::rb_str_resurrect(string)
        } else {
            original(count, arguments, string)
        }
    }
}

pub unsafe extern "C" fn substitute_in_place(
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
