//! Thread.

use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try, need};
use crate::runtime::helper;
use ir::Val;
use vm::Value;

pub const ROWS: &[Row] = &[inline("[]", 1, |b, thread, name| local(b, thread, name[0]))];

pub const SINGLETON_ROWS: &[Row] = &[inline("current", 0, |b, _, _| Ok(b.call(helper::rb_thread_current, [])))];

/// Declines unless the name is a constant symbol.
fn local(b: &mut Builder, thread: Val, name: Val) -> Try<Val> {
    let name = b.word(need(b.as_constant(name).and_then(Value::as_id))?.bits());
    Ok(b.call(helper::rb_thread_local_aref, [thread, name]))
}
