//! Which methods and blocks run natively.
//!
//! An ISEQ is *admitted* while the VM has an entry for it. Until then the interpreter runs it, even for a native
//! caller, and counts its calls and the turns of its loops. One that keeps leaving native code loses its entry again.

use super::allowance::{self, Expense};
use super::arrive::{count_exit, refusal, resume};
use super::unit::Unit;
use super::{Event, invalidate, notify, read};
use crate::ir::Reason;
use crate::options::CALL_THRESHOLD;
use crate::stats::Counter;
use crate::vm::layout::FRAME_FINISH;
use crate::vm::{self, ControlFrame, Ec, Iseq};

/// An ISEQ that cannot be afforded asks again after this many calls and turns. So the hottest ask most often.
const RETRY_WAIT: u32 = 128;
/// An ISEQ loses its entry at every this many exits, for this many calls and turns.
const EXIT_LIMIT: u8 = 16;
const SUSPENSION: u32 = 1024;
/// After this many exits under a hook, its loops are left alone. Counting their turns costs more while hooks listen.
const TRACED_EXIT_LIMIT: u8 = 64;

/// Once a quarter of the compiled ISEQs have been freed, each further one raises the threshold by this much, up to a
/// count that would repay compiling.
const WARINESS: u64 = 64;
const HIGHEST_THRESHOLD: u32 = 2048;

/// A program that throws much of its compiled code away is likely to be making more of the same.
fn default_threshold() -> u32 {
    let excess = Counter::FreedIseqs.get().saturating_sub(Counter::CompiledIseqs.get() / 4);
    u32::try_from(excess * WARINESS).unwrap_or(u32::MAX).clamp(CALL_THRESHOLD, HIGHEST_THRESHOLD)
}

/// The VM's request for what to call to run frames of `iseq`: from their start, or after a raise or a throw.
pub fn entry_for(ec: Ec, iseq: Iseq, resuming: bool) -> Option<usize> {
    let has_native_caller = !resuming && ec.frame().is_started();
    let expense = if has_native_caller { Expense::UrgentEntry } else { Expense::Entry };
    admit(iseq, expense).then(|| entries()[usize::from(resuming)])
}

fn entries() -> [usize; 2] {
    [read(|jit| jit.space.routines.address(jit.space.routines.enter)), resume as *const () as usize]
}

/// At the memory limit, an ISEQ may still run the code that it has. One that has none counts as an exit, to show the need.
fn is_barred(iseq: Iseq) -> bool {
    match refusal(iseq) {
        Some(Reason::MemoryLimit) if Unit::of(iseq).is_some() => false,
        Some(Reason::MemoryLimit) => {
            count_exit(Ec::current().frame(), Reason::MemoryLimit);
            true
        }
        refusal => refusal.is_some(),
    }
}

/// For an ISEQ whose count has run out. Returns whether it has an entry now.
fn admit(iseq: Iseq, expense: Expense) -> bool {
    let (fixed, is_new) = (read(|jit| jit.options.call_threshold), !iseq.is_counted());
    let threshold = fixed.unwrap_or_else(default_threshold);
    if is_new {
        invalidate::notice(iseq);
    }
    if iseq.end().is_none() || is_barred(iseq) {
        iseq.wait_anew(CALL_THRESHOLD);
        return false;
    }
    // Where turns cannot be counted, a loop is taken to be hot: its first call may be its only one.
    let has_uncounted_loop = is_new && iseq.count_turns().is_err();
    let wait = match is_new {
        true if threshold > 1 && !has_uncounted_loop => threshold - 1,
        false if fixed.is_none() && !iseq.has_entry() && !expense.is_affordable() => RETRY_WAIT,
        _ => {
            iseq.set_entries(entries());
            // A frame that the interpreter has then comes back at one of its loops.
            iseq.wait(CALL_THRESHOLD);
            return true;
        }
    };
    iseq.wait(wait);
    false
}

/// For the interpreter, at a loop's backward branch when the count has run out. It returns only if the frame stays there.
///
/// # Safety
/// The caller must own nothing, and have been called by the interpreter's loop.
pub unsafe fn enter_loop(ec: Ec) {
    let iseq = ec.frame().iseq();
    if is_barred(iseq) {
        iseq.stop_counting_turns();
        iseq.wait_anew(1);
    } else if admit(iseq, Expense::UrgentEntry) {
        // SAFETY: the caller's promise.
        unsafe { ec.resume_natively() };
    }
}

/// With a threshold of one, a native call compiles its callee without asking the VM for an entry.
pub fn is_admitted(iseq: Iseq) -> bool {
    iseq.has_entry() || read(|jit| jit.options.call_threshold == Some(1))
}

/// Whether a frame that native code has called should be left to the interpreter.
pub fn is_cold(frame: ControlFrame) -> bool {
    let iseq = frame.iseq();
    if is_admitted(iseq) || !frame.pc().is_some_and(|pc| iseq.is_entry(pc)) {
        return false;
    }
    allowance::charge_for_cold_call();
    // The VM counts the call as it starts a loop for the frame, which it does not for one that a throw may leave.
    !(frame.may_be_left_by_throw() && iseq.count_run() && admit(iseq, Expense::UrgentEntry))
}

/// For an ISEQ that something hot runs within. Its next call or turn asks for code.
pub fn hasten(iseq: Iseq) {
    if !iseq.has_entry() && iseq.is_counted() {
        iseq.wait(1);
    }
}

pub fn suspend(iseq: Iseq) {
    iseq.set_entries([0; 2]);
    iseq.wait(SUSPENSION);
}

/// Returns whether the frame's native callers should go to the interpreter with it.
pub fn note_exit(frame: ControlFrame, reason: Reason) -> bool {
    let iseq = frame.iseq();
    if reason == Reason::StackLimit {
        return true;
    }
    if Unit::of(iseq).is_some_and(|unit| !unit.count_exits(1).is_multiple_of(EXIT_LIMIT)) {
        return false;
    }
    if reason != Reason::Tracing {
        suspend(iseq);
        return false;
    }
    // One-shot coverage takes an instruction's event away, and tells no one.
    if !vm::c_calls_are_traced() && frame.pc().is_some_and(|pc| !iseq.decode(pc).traced) {
        notify(Event::Retraced(iseq));
    }
    // A call from native code into the interpreter costs more than a call within it.
    let caller = |frame: &ControlFrame| {
        (frame.is_started() && !frame.env().has(FRAME_FINISH)).then(|| frame.ruby_caller()).flatten()
    };
    for iseq in std::iter::successors(Some(frame), caller).map(ControlFrame::iseq) {
        suspend(iseq);
        if Unit::of(iseq).is_some_and(|unit| unit.count_exits(EXIT_LIMIT) >= TRACED_EXIT_LIMIT) {
            iseq.stop_counting_turns();
        }
    }
    true
}
