//! Running a frame that is complete, natively if it can have code.

use crate::engine::code::Context;
use crate::engine::{Anchor, EntryPoint, Event, Unit, notify, read, routines, write};
use crate::observe;
use crate::runtime::iterators;
use crate::tier1::{LiveFrame, Tier1, heat};
use ir::{FrameState, Reason};
use vm::abi::{BUILTIN_INLINE_BLOCK, ENV_ESCAPED, FRAME_FINISH};
use vm::{ControlFrame, Ec, Pc, Value};

/// Two words, returned in two registers.
#[repr(C)]
pub struct TwoWords<A, B>(pub A, pub B);

/// Runs the current frame, which is complete, to its end. Returns its result, or `UNDEF` if the interpreter must go on
/// from the current frame, or with a nonzero second word what a throw made.
///
/// # Safety
/// The frame may raise, so no Rust frame below may own anything.
pub unsafe fn run_frame(ec: Ec) -> TwoWords<Value, usize> {
    type Run = extern "C" fn(Ec, ControlFrame) -> TwoWords<Value, usize>;
    let frame = ec.frame();
    if frame.is_c() {
        // SAFETY: only a template's C frame is ever returned to.
        return TwoWords(unsafe { iterators::resume(ec) }, 0);
    }
    // The frame may be older than our hooks.
    if frame.env().has(ENV_ESCAPED) {
        notify(Event::LocalsEscaped(frame.iseq()));
    }
    // SAFETY: the routine has this signature.
    unsafe { std::mem::transmute::<usize, Run>(routines().address(routines().resume))(ec, frame) }
}

/// `jit_exception` for every ISEQ. A raise or a throw has destroyed the native frames, so this runs each frame in turn
/// and passes its result to the next, until one of them ends the VM's loop.
pub extern "C" fn resume(ec: Ec, mut frame: ControlFrame) -> Value {
    loop {
        let is_last = frame.env().has(FRAME_FINISH);
        // SAFETY: nothing here is owned.
        let TwoWords(value, thrown) = unsafe { run_frame(ec) };
        if value == Value::UNDEF || thrown != 0 || is_last {
            return value;
        }
        frame = ec.frame();
        // SAFETY: a caller has room for its callee's result.
        unsafe { frame.push(value) };
        if !frame.is_c() && (frame.iseq().payload() == 0 || !heat::is_admitted(frame.iseq())) {
            return Value::UNDEF;
        }
    }
}

/// The code for the current frame, which the VM has left complete, and the start of its operand stack.
pub extern "C" fn locate(ec: Ec) -> TwoWords<usize, *mut Value> {
    let frame = ec.frame();
    TwoWords(if heat::is_cold(frame) { to_interpreter(false) } else { code_for(frame, true) }, frame.base())
}

/// Where a complete frame enters its ISEQ's code. One that has just left a region must not be led straight back into it.
fn entry_point(unit: Option<&Unit>, frame: ControlFrame, pc: Pc, may_optimize: bool) -> EntryPoint {
    let iseq = frame.iseq();
    // An iterator that is under way goes on in the copy of its code for its block.
    let is_under_way = pc != Pc::START || !may_optimize;
    let is_iterator =
        is_under_way && iseq.has_builtin_attribute(BUILTIN_INLINE_BLOCK) && frame.env().parent().is_none();
    let block = is_iterator.then(|| frame.env().block_handler().as_literal()).flatten();
    let copy = unit.zip(block).map_or(0, |(unit, block)| unit.existing_copy_for(block.iseq()));
    EntryPoint { pc, copy, may_optimize: may_optimize || !unit.is_some_and(|unit| Anchor::is_at(iseq, unit, pc)) }
}

/// Where to go on with a complete frame: its code, or the routine that hands it to the interpreter.
pub fn code_for(frame: ControlFrame, may_optimize: bool) -> usize {
    let (iseq, base) = (frame.iseq(), frame.base());
    let code = frame.pc().ok_or(Reason::Declined).and_then(|pc| {
        let (at, existing) = read(|engine| {
            let unit = engine.units.get(iseq);
            let at = entry_point(unit, frame, pc, may_optimize);
            (at, unit.and_then(|unit| unit.entry(at)))
        });
        if let Some(code) = existing {
            return Ok(code);
        }
        heat::may_compile(iseq)?;
        // SAFETY: both point into the frame's stack.
        let depth = unsafe { frame.sp().offset_from(base) }.try_into().map_err(|_| Reason::Declined)?;
        // Only a shared block counts its way into a region.
        let context = Context { state: FrameState::unknown(depth), shared: at.may_optimize };
        // SAFETY: the state claims nothing but the depth.
        let live = unsafe { LiveFrame::new(frame, base, pc, &context.state, None) };
        write(|engine| Tier1 { engine }.enter(&live, &context, at))
    });
    code.unwrap_or_else(|reason| take_exit(frame, reason))
}

/// The routine that hands a complete frame to the interpreter, alone or with its native callers.
pub fn to_interpreter(with_callers: bool) -> usize {
    routines().address(if with_callers { routines().unwind } else { routines().interpret })
}

pub fn take_exit(frame: ControlFrame, reason: Reason) -> usize {
    observe::exited(frame, reason);
    to_interpreter(heat::note_exit(frame, reason))
}
