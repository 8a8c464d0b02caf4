//! Running a frame that is complete, natively if it can have code.

use crate::engine::code::Context;
use crate::engine::{Anchor, EntryPoint, Event, Unit, notify, read, routines, write};
use crate::observe;
use crate::runtime::iterators;
use crate::tier1::{LiveFrame, Tier1, heat};
use ir::{FrameState, Reason};
use vm::abi::{BUILTIN_INLINE_BLOCK, ENV_ESCAPED, FRAME_FINISH};
use vm::{ControlFrame, Ec, Iseq, Pc, Value};

/// Two words, returned in two registers.
#[repr(C)]
pub struct TwoWords<A, B>(pub A, pub B);

/// Runs the current frame, which is complete, to its end. Returns its result, or `UNDEF` if the interpreter must go on
/// from the current frame.
///
/// # Safety
/// The frame may raise, so no Rust frame below may own anything.
pub unsafe fn run_frame(ec: Ec) -> Value {
    type Run = extern "C" fn(Ec, ControlFrame) -> Value;
    let frame = ec.frame();
    if frame.is_c() {
        // SAFETY: only a loop intrinsic's C frame is ever returned to.
        return unsafe { iterators::resume(ec) };
    }
    // The frame may be older than our hooks.
    if frame.env().has(ENV_ESCAPED) {
        notify(Event::LocalsEscaped(frame.iseq()));
    }
    // SAFETY: the routine has this signature.
    unsafe { std::mem::transmute::<usize, Run>(routines().address(routines().resume))(ec, frame) }
}

/// `jit_exception` for every ISEQ. The VM has dealt with a raise or a throw, which no native frame survives. So this runs each frame in turn
/// and passes its result to the next, until one of them ends the VM's loop.
pub extern "C" fn resume(ec: Ec, mut frame: ControlFrame) -> Value {
    loop {
        let is_last = frame.env().has(FRAME_FINISH);
        // SAFETY: nothing here is owned.
        let value = unsafe { run_frame(ec) };
        if value == Value::UNDEF || is_last {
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

/// The code for the current frame, which is complete, and the start of its operand stack. Where the frame is new, its ISEQ
/// will lead there by itself the next time.
pub extern "C" fn locate(ec: Ec, is_new: bool) -> TwoWords<usize, *mut Value> {
    let (frame, iseq) = (ec.frame(), ec.frame().iseq());
    let base = if is_new { frame.sp() } else { frame.base() };
    if heat::is_cold(frame) {
        return TwoWords(to_interpreter(false), base);
    }
    let found = find_code(frame, base, true);
    if let Ok((code, EntryPoint { pc, copy: 0, .. })) = found
        && is_new
        && (iseq.has_entry() || !iseq.is_counted())
    {
        // SAFETY: the engine has the ISEQ forget it before that code is collected.
        unsafe { iseq.set_start(pc, routines().offset_of(code)) };
    }
    TwoWords(found.map_or_else(|reason| take_exit(frame, reason), |(code, _)| code), base)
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
    find_code(frame, frame.base(), may_optimize).map_or_else(|reason| take_exit(frame, reason), |(code, _)| code)
}

fn find_code(frame: ControlFrame, base: *mut Value, may_optimize: bool) -> Result<(usize, EntryPoint), Reason> {
    let iseq = frame.iseq();
    frame.pc().ok_or(Reason::Declined).and_then(|pc| {
        let (at, existing) = read(|engine| {
            let unit = engine.units.get(iseq);
            let at = entry_point(unit, frame, pc, may_optimize);
            (at, unit.and_then(|unit| unit.entry(at)))
        });
        if let Some(code) = existing {
            return Ok((code, at));
        }
        heat::may_compile(iseq)?;
        // SAFETY: both point into the frame's stack.
        let depth = unsafe { frame.sp().offset_from(base) }.try_into().map_err(|_| Reason::Declined)?;
        // Only a shared block counts its way into a region.
        let context = Context { state: FrameState::unknown(depth), shared: at.may_optimize };
        // SAFETY: the state claims nothing but the depth.
        let live = unsafe { LiveFrame::new(frame, base, pc, &context.state, None) };
        write(|engine| Tier1 { engine }.enter(&live, &context, at)).map(|code| (code, at))
    })
}

/// Where the code is for a new frame that starts at `pc`, or zero if there is none yet.
pub fn existing_code(iseq: Iseq, pc: Pc) -> u32 {
    let is_shared = pc == Pc::START || !iseq.has_builtin_attribute(BUILTIN_INLINE_BLOCK);
    let code = read(|engine| engine.units.get(iseq)?.entry(EntryPoint { pc, copy: 0, may_optimize: true }));
    code.filter(|_| is_shared).map_or(0, |code| routines().offset_of(code))
}

/// The routine that hands a complete frame to the interpreter, alone or with its native callers.
pub fn to_interpreter(with_callers: bool) -> usize {
    routines().address(if with_callers { routines().unwind } else { routines().interpret })
}

pub fn take_exit(frame: ControlFrame, reason: Reason) -> usize {
    observe::exited(frame, reason);
    to_interpreter(heat::note_exit(frame, reason))
}
