//! The ways into Rust from the VM and from generated code: a frame without code, and a stub.

use super::allowance::Expense;
use super::collect::Landing;
use super::compile::Origin;
use super::context::Context;
use super::live::LiveFrame;
use super::space::Stub;
use super::unit::{Entry, Unit};
use super::{Destination, Event, Jit, heat, notify, read, write};
use crate::backend::Branch;
use crate::backend::machine::{PATCH_SIZE, SPILL_SLOTS, SavedRegisters};
use crate::findings::{self, Cause};
use crate::ir::{FrameState, Reason};
use crate::runtime::iterators;
use crate::vm::layout::{BUILTIN_INLINE_BLOCK, ENV_ESCAPED, FRAME_FINISH};
use crate::vm::{self, ControlFrame, Ec, Iseq, Pc, Value, sys};
use crate::{stats, tier2};

/// Two words, returned in two registers.
#[repr(C)]
pub struct Pair<A, B>(pub A, pub B);

/// Runs the current frame, which is complete, to its end. Returns its result, or `UNDEF` if the interpreter must go on
/// from the current frame, or with a nonzero second word what a throw made.
///
/// # Safety
/// It may raise.
pub unsafe fn run_frame(ec: Ec) -> Pair<Value, usize> {
    type Run = extern "C" fn(Ec, ControlFrame) -> Pair<Value, usize>;
    let frame = ec.frame();
    if frame.is_c() {
        // SAFETY: only a template's C frame is ever returned to.
        return Pair(unsafe { iterators::resume(ec) }, 0);
    }
    // The frame may be older than our hooks.
    if frame.env().has(ENV_ESCAPED) {
        notify(Event::LocalsEscaped(frame.iseq()));
    }
    // SAFETY: the routine has this signature.
    unsafe {
        std::mem::transmute::<usize, Run>(read(|jit| jit.space.routines.address(jit.space.routines.resume)))(ec, frame)
    }
}

/// `jit_exception` for every ISEQ. A raise or a throw has destroyed the native frames, so this runs each frame in turn
/// and passes its result to the next, until one of them ends the VM's loop.
pub extern "C" fn resume(ec: Ec, mut frame: ControlFrame) -> Value {
    loop {
        let is_last = frame.env().has(FRAME_FINISH);
        // SAFETY: nothing here is owned.
        let Pair(value, thrown) = unsafe { run_frame(ec) };
        if value == Value::UNDEF || thrown != 0 || is_last {
            return value;
        }
        frame = ec.frame();
        // SAFETY: a caller has room for its callee's result.
        unsafe { frame.push(value) };
        if !frame.is_c() && (Unit::of(frame.iseq()).is_none() || !heat::is_admitted(frame.iseq())) {
            return Value::UNDEF;
        }
    }
}

/// The code for the current frame, which the VM has left complete, and the start of its operand stack.
pub extern "C" fn locate(ec: Ec) -> Pair<usize, *mut Value> {
    let frame = ec.frame();
    Pair(if heat::is_cold(frame) { to_interpreter(false) } else { code_for(frame, true) }, frame.base())
}

/// Which copy of an iterator's code a frame that is under way was running.
fn copy_of(frame: ControlFrame) -> u16 {
    let is_iterator = frame.iseq().has_builtin_attribute(BUILTIN_INLINE_BLOCK) && frame.env().parent().is_none();
    let block = is_iterator.then(|| frame.env().block_handler().as_literal()).flatten();
    Unit::of(frame.iseq()).zip(block).map_or(0, |(unit, block)| unit.existing_copy_for(block.iseq()))
}

/// Where to go on with a complete frame: its code, or the routine that hands it to the interpreter.
pub fn code_for(frame: ControlFrame, may_optimize: bool) -> usize {
    let (iseq, base) = (frame.iseq(), frame.base());
    let code = frame.pc().ok_or(Reason::Declined).and_then(|pc| {
        let copy = if pc == Pc::START && may_optimize { 0 } else { copy_of(frame) };
        let may_optimize = may_optimize || !Unit::of(iseq).is_some_and(|unit| tier2::is_anchor(iseq, unit, pc));
        let entry = Entry { pc, copy, may_optimize };
        if let Some(code) = Unit::of(iseq).and_then(|unit| unit.entry(entry)) {
            return Ok(code);
        }
        may_compile(iseq)?;
        // SAFETY: both point into the frame's stack.
        let depth = unsafe { frame.sp().offset_from(base) }.try_into().map_err(|_| Reason::Declined)?;
        // Only a shared block counts its way into a region.
        let context = Context { state: FrameState::unknown(depth), shared: may_optimize };
        // SAFETY: the state claims nothing but the depth.
        let live = unsafe { LiveFrame::new(frame, base, pc, &context.state, None) };
        write(|jit| {
            jit.collect_if_due();
            let to = Destination { pc, copy, context: jit.contexts.intern(&context) };
            jit.provide(&live, to, Origin::Entry).inspect(|&code| jit.unit(iseq).add_entry(iseq, entry, code))
        })
    });
    code.unwrap_or_else(|reason| take_exit(frame, reason))
}

/// Why none of an ISEQ can be compiled for now. It needs no lock, so code that keeps exiting does not stop other Ractors.
pub(super) fn refusal(iseq: Iseq) -> Option<Reason> {
    if vm::c_calls_are_traced() {
        Some(Reason::Tracing)
    } else if Unit::of(iseq).is_some_and(|unit| unit.is_declined.get()) {
        Some(Reason::Declined)
    } else {
        read(|jit| jit.is_full() && !jit.is_collection_due()).then_some(Reason::MemoryLimit)
    }
}

fn may_compile(iseq: Iseq) -> Result<(), Reason> {
    let is_affordable = || read(|jit| jit.options.call_threshold.is_some()) || Expense::Block.is_affordable();
    refusal(iseq).or_else(|| (!is_affordable()).then_some(Reason::TimeLimit)).map_or(Ok(()), Err)
}

/// The routine that hands a complete frame to the interpreter, alone or with its native callers.
fn to_interpreter(with_callers: bool) -> usize {
    read(|jit| {
        let routines = &jit.space.routines;
        routines.address(if with_callers { routines.unwind } else { routines.interpret })
    })
}

pub(super) fn count_exit(frame: ControlFrame, reason: Reason) {
    stats::count_exit(reason);
    findings::note(Cause::Exit(reason), frame.iseq(), frame.pc().unwrap_or(Pc::START));
}

fn take_exit(frame: ControlFrame, reason: Reason) -> usize {
    count_exit(frame, reason);
    to_interpreter(heat::note_exit(frame, reason))
}

/// Where to go on from a stub, a side exit, an invalidated block or the end of collected code.
///
/// # Safety
/// Only the stub routine may call this.
pub unsafe extern "C" fn stub_hit(
    ec: Ec,
    base: *mut Value,
    registers: &SavedRegisters,
    spill_area: &[u64; SPILL_SLOTS],
) -> usize {
    let (frame, call) = (ec.frame(), read(|jit| jit.space.region.offset(registers.return_address - PATCH_SIZE)));
    if let Some(Stub::Lazy { to, branch: Branch::Call { .. }, .. }) = read(|jit| jit.space.stub(call)) {
        frame.set_pc(to.pc);
        // SAFETY: a callee's stack is empty. Its parameters are in its frame, so the frame is now complete.
        unsafe { frame.set_sp(base) };
        if heat::is_cold(frame) {
            return to_interpreter(false);
        }
    }
    let (pc, state, next, generation) = read(|jit| {
        if let Some(Landing { pc, state, exit }) = jit.remains.landings.get(&call).cloned() {
            return (pc, state, exit.map_or(Ok(None), Err), jit.generation);
        }
        let (to, origin) = match jit.space.stub(call) {
            Some(stub @ Stub::Lazy { to, .. }) => (to, Ok(Origin::Stub(call, stub))),
            Some(Stub::Exit { to, reason }) => (to, Err(reason)),
            Some(Stub::Hot(id)) => (jit.block(id).destination, Ok(Origin::Counter(id))),
            Some(Stub::Unused) => unreachable!("nothing leads to an unused stub"),
            None => {
                let id = jit.block_at(call).expect("only a block starts with this call");
                (jit.block(id).destination, Ok(Origin::Block(id)))
            }
        };
        (to.pc, jit.contexts.get(to.context).state, origin.map(|origin| Some((to, origin))), jit.generation)
    });
    // SAFETY: the code that led here was compiled for that state.
    let live = unsafe { LiveFrame::new(frame, base, pc, &state, Some((registers, spill_area))) };
    if let Ok(Some((_, Origin::Counter(id)))) = next {
        return tier2::on_hot(frame, id, state.depth);
    }
    // Native callers go on calling the start of an ISEQ that has lost both its code and its entry.
    if matches!(next, Ok(Some((_, Origin::Block(_))))) && !state.after_c_method && heat::is_cold(frame) {
        live.complete();
        return to_interpreter(false);
    }
    let code = next.and_then(|next| {
        may_compile(frame.iseq())?;
        let Some((to, origin)) = next else { return Ok(None) };
        write(|jit| {
            // Another Ractor may have collected while this one waited for the lock.
            let is_current = jit.generation == generation && !jit.is_collection_due();
            is_current.then(|| jit.provide(&live, to, origin)).transpose()
        })
    });
    if let Ok(Some(code)) = code {
        return code;
    }
    live.complete();
    let Err(reason) = code else {
        // Otherwise there could be code for the frame, which would lead here again.
        if read(Jit::is_collection_due) {
            write(Jit::collect_if_due);
        }
        return code_for(frame, false);
    };

    let owes_event = state.after_c_method && reason == Reason::Tracing;
    drop(state);
    if owes_event {
        // SAFETY: nothing here is owned any more.
        unsafe { fire_owed_return(ec) };
    }
    take_exit(frame, reason)
}

/// Fires the `c_return` event of a C method that has turned on a hook for it.
///
/// # Safety
/// Nothing may have run since its frame was popped, and its result must be on top of the stack. The hook may raise.
pub unsafe fn fire_owed_return(ec: Ec) {
    let frame = ec.frame();
    // SAFETY: the caller's promise. The VM puts the result back.
    unsafe {
        let result = frame.peek(0);
        frame.set_sp(frame.sp().sub(1));
        ec.unpop_frame();
        sys::rb_full_cfunc_return(ec, result);
    }
}
