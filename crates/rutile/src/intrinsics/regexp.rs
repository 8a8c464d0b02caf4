//! Regexp. Each match tries an automaton first, where `runtime::automata` has one that pays.

use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try};
use crate::runtime::automata::{Wanted, decide};
use crate::runtime::helper::{Helper, helper};
use ir::Val;
use vm::{BasicOp, Value, Variadic, sys};

pub const ROWS: &[Row] = &[
    inline("match?", 1, |b, regexp, string| matches(b, regexp, string[0])),
    shortcut("=~", BasicOp::Match, OperandKind::Any, MATCH),
    framed("===", 1, Framed::Unary(case_match)).given(Blocks::Any),
    framed("match", 1, Framed::Variadic(find_match)).given(Blocks::Any),
];

pub fn matches(b: &mut Builder, regexp: Val, string: Val) -> Try<Val> {
    b.try_leaf(IS_MATCH, [regexp, string]).map(|found| super::as_boolean(b, found))
}

const IS_MATCH: Helper<2> = helper!(is_match / 2, None, ANY);

/// Answers `match?`, or gives `undef` if no automaton can.
extern "C" fn is_match(regexp: Value, string: Value) -> Value {
    decide(regexp, string, Wanted::Answer).map_or(Value::UNDEF, Value::boolean)
}

/// Whether an automaton shows that the match fails, in which case this clears `$~`.
pub fn fails(regexp: Value, string: Value) -> bool {
    let fails = decide(regexp, string, Wanted::Failure) == Some(false);
    if fails {
        vm::clear_last_match();
    }
    fails
}

const MATCH: Helper<2> = helper!(match_regexp / 2, RunsRuby, ANY);

/// # Safety
/// `regexp` must be a Regexp. The match may raise.
pub unsafe extern "C" fn match_regexp(regexp: Value, string: Value) -> Value {
    // SAFETY: the caller's promise.
    if fails(regexp, string) { Value::NIL } else { unsafe { sys::rb_reg_match(regexp, string) } }
}

unsafe extern "C" fn case_match(regexp: Value, string: Value, original: Unary) -> Value {
    if fails(regexp, string) { Value::FALSE } else { original(regexp, string) }
}

unsafe extern "C" fn find_match(count: i32, arguments: *const Value, regexp: Value, original: Variadic) -> Value {
    // SAFETY: the caller's promise.
    unsafe { if fails(regexp, arguments.read()) { Value::NIL } else { original(count, arguments, regexp) } }
}
