//! Which methods and blocks run natively.
//!
//! An ISEQ is *admitted* while the VM has an entry for it. Until then the interpreter runs it, even for a native
//! caller, and counts its calls and the turns of its loops. One that keeps leaving native code loses its entry again.

use crate::engine::allowance::{self, Expense};
use crate::engine::waits::suspend;
use crate::engine::{CALL_THRESHOLD, Event, entries, notice, notify, read, settings};
use crate::observe;
use crate::observe::stats::Counter;
use ir::Reason;
use vm::abi::FRAME_FINISH;
use vm::{ControlFrame, Ec, Iseq, VmLock};

/// An ISEQ that cannot be afforded asks again after this many calls and turns. So the hottest ask most often.
const RETRY_WAIT: u32 = 128;
/// An ISEQ loses its entry at every this many exits.
const EXIT_LIMIT: u8 = 16;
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

/// At the memory limit, an ISEQ may still run the code that it has. One that has none counts as an exit, to show the need.
pub fn is_barred(iseq: Iseq) -> bool {
    match read(|engine| engine.refusal(iseq)) {
        Some(Reason::MemoryLimit) if iseq.payload() != 0 => false,
        Some(Reason::MemoryLimit) => {
            observe::exited(Ec::current().frame(), Reason::MemoryLimit);
            true
        }
        refusal => refusal.is_some(),
    }
}

/// For an ISEQ whose count has run out. Returns whether it has an entry now.
pub fn admit(iseq: Iseq, expense: Expense) -> bool {
    let (fixed, is_new) = (settings().call_threshold, !iseq.is_counted());
    let threshold = fixed.unwrap_or_else(default_threshold);
    if is_new {
        notice(iseq);
    }
    if iseq.end().is_none() || is_barred(iseq) {
        iseq.wait_anew(CALL_THRESHOLD);
        return false;
    }
    // Where turns cannot be counted, a loop is taken to be hot: its first call may be its only one.
    let has_uncounted_loop = is_new && iseq.count_turns().is_err();
    let wait = match is_new {
        true if threshold > 1 && !has_uncounted_loop => threshold - 1,
        false if fixed.is_none() && !iseq.has_entry() && !read(|engine| expense.is_affordable(engine)) => RETRY_WAIT,
        _ => {
            // SAFETY: these are the entry routines.
            unsafe { iseq.set_entries(entries()) };
            // A frame that the interpreter has then comes back at one of its loops.
            iseq.wait(CALL_THRESHOLD);
            return true;
        }
    };
    iseq.wait(wait);
    false
}

/// The VM asks for code only as a frame starts, so it never would for the loops of those that it has already.
pub fn count_running_loops(lock: &VmLock) {
    for iseq in vm::running_iseqs(lock).into_iter().filter(|iseq| iseq.end().is_some() && !iseq.is_counted()) {
        iseq.wait_anew(1);
        _ = iseq.count_turns();
    }
}

/// Whether more of a frame that is running natively may be compiled now. It needs no lock, so code that keeps exiting does
/// not stop other Ractors.
pub fn may_compile(iseq: Iseq) -> Result<(), Reason> {
    read(|engine| {
        let is_affordable = || settings().call_threshold.is_some() || Expense::Block.is_affordable(engine);
        engine.refusal(iseq).or_else(|| (!is_affordable()).then_some(Reason::TimeLimit)).map_or(Ok(()), Err)
    })
}

/// With a threshold of one, a native call compiles its callee without asking the VM for an entry.
pub fn is_admitted(iseq: Iseq) -> bool {
    iseq.has_entry() || settings().call_threshold == Some(1)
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

/// Returns the new count, for an ISEQ that has code.
fn count_exits(iseq: Iseq, more: u8) -> Option<u8> {
    read(|engine| engine.units.get(iseq).map(|unit| unit.count_exits(more)))
}

/// Returns whether the frame's native callers should go to the interpreter with it.
pub fn note_exit(frame: ControlFrame, reason: Reason) -> bool {
    let iseq = frame.iseq();
    if reason == Reason::StackLimit {
        return true;
    }
    if count_exits(iseq, 1).is_some_and(|count| !count.is_multiple_of(EXIT_LIMIT)) {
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
        if count_exits(iseq, EXIT_LIMIT).is_some_and(|count| count >= TRACED_EXIT_LIMIT) {
            iseq.stop_counting_turns();
        }
    }
    true
}
