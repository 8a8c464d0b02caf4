//! Calls whose target is found as they run. Each takes its operands off the frame's stack, and returns the result, or
//! `UNDEF` with the callee's frame pushed for native code to run.

pub use vm::interpreter::dispatch::*;

use super::shortcut;
use crate::observe::findings::{self, Cause, SlowCall};
use vm::{BasicOp, CallData, ControlFrame, Ec, Iseq, Value};

/// # Safety
/// `frame` must be current, with the call's operands on top of its stack.
pub unsafe extern "C" fn start_operator(ec: Ec, frame: ControlFrame, site: CallData, operator: BasicOp) -> Value {
    type Operator = extern "C" fn(Value, Value, Value) -> Value;
    let argc = site.info().argc();
    // SAFETY: the caller's promise. A shortcut takes two or three values, and ignores one too many.
    unsafe {
        let (receiver, argument) = (frame.peek(argc), frame.peek(argc.saturating_sub(1)));
        match shortcut::find(operator, receiver, argument) {
            Some(shortcut) => {
                std::mem::transmute::<usize, Operator>(shortcut.callee().address)(receiver, argument, frame.peek(0))
            }
            None => start_plain(ec, frame, site),
        }
    }
}

pub extern "C" fn note_slow_call(iseq: Iseq, pc: u16, why: SlowCall) {
    findings::note(Cause::SlowCall(why), iseq, vm::Pc(pc));
}
