//! Calls whose target is found as they run. Each takes its operands off the frame's stack, and returns the result, or
//! `UNDEF` with the callee's frame pushed for native code to run.

pub use vm::interpreter::dispatch::*;

use crate::observe::findings::{self, Cause, SlowCall};
use vm::{Iseq, Value};

pub extern "C" fn is_marked_as_keywords(last: Value) -> Value {
    Value::boolean(last.is_marked_as_keywords())
}

pub extern "C" fn note_slow_call(iseq: Iseq, pc: u16, why: SlowCall) {
    findings::note(Cause::SlowCall(why), iseq, vm::Pc(pc));
}
