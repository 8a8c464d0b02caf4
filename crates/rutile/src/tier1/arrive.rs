//! The ways into Rust from the VM and from generated code: a request for an entry, a frame without code, a stub.

use super::compile::Origin;
use super::context::Context;
use super::live::LiveFrame;
use super::space::Stub;
use super::unit::Unit;
use super::{Destination, Event, invalidate, notify, read, write};
use crate::backend::machine::{PATCH_SIZE, SPILL_SLOTS, SavedRegisters};
use crate::ir::{FrameState, Reason};
use crate::stats;
use crate::vm::layout::{ENV_ESCAPED, FRAME_FINISH};
use crate::vm::{self, ControlFrame, Ec, Iseq, Value, sys};

/// What the VM should call to run frames of `iseq`, or `None` if it is not hot yet. One with a loop is hot at once:
/// its first call may be its only one, and only the blocks that run are compiled.
pub fn entry_for(iseq: Iseq, resuming: bool) -> Option<usize> {
    let (threshold, enter) =
        read(|jit| (jit.options.call_threshold, jit.space.routines.address(jit.space.routines.enter)));
    invalidate::notice(iseq);
    let has_loop = || iseq.instructions().any(|(pc, decoded)| decoded.instruction.target().is_some_and(|to| to <= pc));
    if threshold == 1 || iseq.note_request() || Unit::of(iseq).is_some() || has_loop() {
        return iseq.end().map(|_| if resuming { resume as *const () as usize } else { enter });
    }
    iseq.ask_again_after(u64::from(threshold) - 1, resuming);
    None
}

/// Two words, returned in two registers.
#[repr(C)]
pub struct Pair<A, B>(A, B);

/// `jit_exception` for every ISEQ. A raise or a throw has destroyed the native frames, so this runs each frame in turn
/// and passes its result to the next, until one of them ends the VM's loop.
pub extern "C" fn resume(ec: Ec, mut frame: ControlFrame) -> Value {
    type Run = extern "C" fn(Ec, ControlFrame) -> Pair<Value, usize>;
    // SAFETY: the routine has this signature.
    let run =
        unsafe { std::mem::transmute::<usize, Run>(read(|jit| jit.space.routines.address(jit.space.routines.resume))) };
    loop {
        // The frame may be older than our hooks.
        if frame.env().has(ENV_ESCAPED) {
            notify(Event::LocalsEscaped(frame.iseq()));
        }
        let is_last = frame.env().has(FRAME_FINISH);
        let Pair(value, thrown) = run(ec, frame);
        if value == Value::UNDEF || thrown != 0 || is_last {
            return value;
        }
        frame = ec.frame();
        // SAFETY: a caller has room for its callee's result.
        unsafe { frame.push(value) };
        if Unit::of(frame.iseq()).is_none() {
            return Value::UNDEF;
        }
    }
}

/// The code for the current frame, which the VM has left complete, and the start of its operand stack.
pub extern "C" fn locate(ec: Ec) -> Pair<usize, *mut Value> {
    let frame = ec.frame();
    let (iseq, base) = (frame.iseq(), frame.base());
    let code = frame.pc().ok_or(Reason::Declined).and_then(|pc| {
        if let Some(code) = Unit::of(iseq).and_then(|unit| unit.entry(pc)) {
            return Ok(code);
        }
        may_compile(iseq)?;
        // SAFETY: both point into the frame's stack.
        let depth = unsafe { frame.sp().offset_from(base) }.try_into().map_err(|_| Reason::Declined)?;
        let context = Context { state: FrameState::unknown(depth), shared: true };
        // SAFETY: the state claims nothing but the depth.
        let live = unsafe { LiveFrame::new(frame, base, pc, &context.state, None) };
        write(|jit| {
            let to = Destination { pc, copy: 0, context: jit.contexts.intern(&context) };
            jit.provide(&live, to, Origin::Entry).inspect(|&code| jit.unit(iseq).add_entry(iseq, pc, code))
        })
    });
    Pair(code.unwrap_or_else(take_exit), base)
}

/// Needs no lock, so that code which keeps exiting does not keep stopping other Ractors.
fn may_compile(iseq: Iseq) -> Result<(), Reason> {
    if vm::c_calls_are_traced() {
        Err(Reason::Tracing)
    } else if Unit::of(iseq).is_some_and(|unit| unit.is_declined.get()) {
        Err(Reason::Declined)
    } else if read(|jit| jit.is_full()) {
        Err(Reason::MemoryLimit)
    } else {
        Ok(())
    }
}

/// The routine that hands a complete frame to the interpreter.
fn take_exit(reason: Reason) -> usize {
    stats::count_exit(reason);
    read(|jit| {
        let routines = &jit.space.routines;
        routines.address(if reason == Reason::StackLimit { routines.unwind } else { routines.interpret })
    })
}

/// Where to go on from a stub, a side exit or an invalidated block.
///
/// # Safety
/// Only the stub routine may call this.
pub unsafe extern "C" fn stub_hit(
    ec: Ec,
    base: *mut Value,
    registers: &SavedRegisters,
    spill_area: &[u64; SPILL_SLOTS],
) -> usize {
    let (to, origin, state) = read(|jit| {
        let call = jit.space.region.offset(registers.return_address - PATCH_SIZE);
        let (to, origin) = match jit.space.stub(call) {
            Some(stub @ Stub::Lazy { to, .. }) => (to, Ok(Origin::Stub(call, stub))),
            Some(Stub::Exit { to, reason }) => (to, Err(reason)),
            Some(Stub::Unused) => unreachable!("nothing leads to an unused stub"),
            None => {
                let id = jit.block_at(call).expect("only a block starts with this call");
                (jit.block(id).destination, Ok(Origin::Block(id)))
            }
        };
        (to, origin, jit.contexts.get(to.context).state)
    });
    let frame = ec.frame();
    // SAFETY: the code that led here was compiled for that state.
    let live = unsafe { LiveFrame::new(frame, base, to.pc, &state, Some((registers, spill_area))) };
    let reason = match origin
        .and_then(|origin| may_compile(frame.iseq()).and_then(|()| write(|jit| jit.provide(&live, to, origin))))
    {
        Ok(code) => return code,
        Err(reason) => reason,
    };
    live.complete();

    let owes_event = state.after_c_method && reason == Reason::Tracing;
    drop(state);
    if owes_event {
        // SAFETY: nothing has run since the C method's frame was popped, and its result is on top of the stack, where
        // the VM puts it back. The hook may raise, and nothing here is owned any more.
        unsafe {
            let result = frame.peek(0);
            frame.set_sp(frame.sp().sub(1));
            ec.unpop_frame();
            sys::rb_full_cfunc_return(ec, result);
        }
    }
    take_exit(reason)
}
