//! What happens when generated code reaches a stub, or deoptimizes.

use super::frames::{TwoWords, code_for, run_frame, take_exit, to_interpreter};
use crate::engine::code::{Code, Destination, Landing, Stub, VersionId};
use crate::engine::{Engine, read, write};
use crate::tier1::{LiveFrame, Origin, Tier1, heat};
use crate::tier2::{Tier2, deopt};
use backend::{Branch, CodeOffset, SavedRegisters, SpillArea};
use ir::{FrameState, Place, Reason};
use vm::{ControlFrame, Ec, Pc, Value};

/// Why code has called the stub routine.
#[derive(Clone, Copy)]
enum Errand {
    Compile(Destination, Origin),
    /// The counter at the start of this block has run out.
    Optimize(VersionId),
    /// Collected code has come to its end.
    Land,
    Exit(Reason),
}

/// With where the frame stands.
fn errand(code: &Code, call: CodeOffset) -> (Errand, Pc, FrameState<Place>) {
    if let Some(Landing { pc, state, exit }) = code.landing_at(call) {
        return (exit.map_or(Errand::Land, Errand::Exit), pc, state);
    }
    let (errand, to) = match code.space.stub(call) {
        Some(stub @ Stub::Lazy { to, .. }) => (Errand::Compile(to, Origin::Stub(call, stub)), to),
        Some(Stub::Exit { to, reason }) => (Errand::Exit(reason), to),
        Some(Stub::Hot(id)) => (Errand::Optimize(id), code.block(id).destination),
        Some(Stub::Unused) => unreachable!("nothing leads to an unused stub"),
        None => {
            let id = code.block_at(call).expect("only a block starts with this call");
            (Errand::Compile(code.block(id).destination, Origin::Block(id)), code.block(id).destination)
        }
    };
    (errand, to.pc, code.contexts.get(to.context).state)
}

/// Where to go on from a stub, a side exit, an invalidated block or the end of collected code.
///
/// # Safety
/// Only the stub routine may call this.
pub unsafe extern "C" fn stub_hit(
    ec: Ec,
    base: *mut Value,
    registers: &SavedRegisters,
    spill_area: &SpillArea,
) -> usize {
    let frame = ec.frame();
    let (call, stub) = read(|Engine { code, .. }| {
        let call = code.space.pages.offset(registers.call_site());
        (call, code.space.stub(call))
    });
    if let Some(Stub::Lazy { to, branch: Branch::Call { .. }, .. }) = stub {
        // SAFETY: a callee starts at that pc, with an empty stack. Its parameters are in its frame, which is now complete.
        unsafe {
            frame.set_pc(to.pc);
            frame.set_sp(base);
        }
        if heat::is_cold(frame) {
            return to_interpreter(false);
        }
    }
    let ((errand, pc, state), generation) = read(|Engine { code, .. }| (errand(code, call), code.generation));
    // SAFETY: the code that led here was compiled for that state.
    let live = unsafe { LiveFrame::new(frame, base, pc, &state, Some((registers, spill_area))) };
    let code = match errand {
        Errand::Optimize(id) => {
            let start = read(|Engine { code, .. }| code.space.pages.address(code.block(id).start));
            let is_current = Tier2::with(|tier2| {
                let is_current = tier2.engine.code.generation == generation;
                is_current.then(|| tier2.on_hot(frame, id, state.depth))
            });
            Ok(is_current.map(|()| start))
        }
        // Native callers go on calling the start of an ISEQ that has lost both its code and its entry.
        Errand::Compile(_, Origin::Block(_)) if !state.after_c_method && heat::is_cold(frame) => {
            live.complete();
            return to_interpreter(false);
        }
        Errand::Compile(to, origin) => heat::may_compile(frame.iseq()).and_then(|()| {
            write(|engine| {
                // Another Ractor may have collected while this one waited for the lock.
                let is_current = engine.code.generation == generation && !engine.is_collection_due();
                is_current.then(|| Tier1 { engine }.provide(&live, to, origin)).transpose()
            })
        }),
        Errand::Land => heat::may_compile(frame.iseq()).map(|()| None),
        Errand::Exit(reason) => Err(reason),
    };
    if let Ok(Some(code)) = code {
        return code;
    }
    live.complete();
    let Err(reason) = code else {
        // Otherwise there could be code for the frame, which would lead here again.
        if read(Engine::is_collection_due) {
            write(Engine::collect_if_due);
        }
        return code_for(frame, false);
    };

    let owes_event = state.after_c_method && reason == Reason::Tracing;
    drop(state);
    if owes_event {
        // SAFETY: nothing here is owned any more.
        unsafe { ec.fire_owed_return() };
    }
    take_exit(frame, reason)
}

/// Has tier 1 go on with the frames of a region. Returns a value, and the code to go on at with it.
///
/// # Safety
/// Only the deoptimization routine may call this.
pub unsafe extern "C" fn deoptimize(
    ec: Ec,
    base: *mut Value,
    registers: *mut SavedRegisters,
    root: ControlFrame,
) -> TwoWords<Value, usize> {
    // SAFETY: the caller's promise. Nothing here is owned, and each caller has room for its callee's result.
    unsafe {
        let (point, inlined) = deopt::deoptimize(ec, base, registers, root);
        if point.after_c_method && vm::c_calls_are_traced() {
            ec.fire_owed_return();
        }
        for _ in 0..inlined {
            let value = run_frame(ec);
            if value == Value::UNDEF {
                return TwoWords(value, to_interpreter(true));
            }
            ec.frame().push(value);
        }
    }
    TwoWords(Value::UNDEF, code_for(root, false))
}
