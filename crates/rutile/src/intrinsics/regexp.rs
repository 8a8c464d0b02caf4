//! Regexp. Its other methods reach native code through `runtime::replacements::regexps`.

use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try, require};
use crate::runtime::helper::{Helper, helper};
use crate::runtime::replacements::regexps;
use ir::Val;
use vm::{BasicOp, Value, Variadic, sys};

pub const ROWS: &[Row] = &[
    inline("match?", 1, |b, regexp, string| matches(b, regexp, string[0])),
    framed("match?", 1, Framed::Variadic(matches_argument)),
    shortcut("=~", BasicOp::Match, OperandKind::Any, MATCH),
];

/// Bets that native code answers. A constant is as hot as the site, and so gets its code at once.
pub fn matches(b: &mut Builder, regexp: Val, string: Val) -> Try<Val> {
    require(b.as_constant(regexp).is_none_or(regexps::compile_now))?;
    b.try_leaf(IS_MATCH, [regexp, string]).map(|found| super::as_boolean(b, found))
}

const IS_MATCH: Helper<2> = helper!(is_match / 2, None, ANY);

/// Answers `match?`, or gives `undef` if native code cannot.
extern "C" fn is_match(regexp: Value, string: Value) -> Value {
    regexps::is_match(regexp, string).map_or(Value::UNDEF, Value::boolean)
}

unsafe extern "C" fn matches_argument(count: i32, arguments: *const Value, regexp: Value, original: Variadic) -> Value {
    // SAFETY: these are the method's own arguments.
    unsafe {
        regexps::is_match(regexp, arguments.read()).map_or_else(|| original(count, arguments, regexp), Value::boolean)
    }
}

/// `String#match?`.
///
/// # Safety
/// The arguments must be the method's own, and its frame current.
pub unsafe extern "C" fn is_matched(count: i32, arguments: *const Value, string: Value, original: Variadic) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        regexps::is_match(arguments.read(), string).map_or_else(|| original(count, arguments, string), Value::boolean)
    }
}

const MATCH: Helper<2> = helper!(match_regexp / 2, RunsRuby, ANY);

/// # Safety
/// `regexp` must be a Regexp. The match may raise.
pub unsafe extern "C" fn match_regexp(regexp: Value, string: Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe { sys::rb_reg_match(regexp, string) }
}
