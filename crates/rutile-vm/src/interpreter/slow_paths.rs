//! The slow paths of the routines that all generated code shares.

use crate::abi::*;
use crate::handles::{Ec, Env, Pc, Value};
use crate::objects::Blank;
use crate::sys;

/// Has a nested interpreter finish the current frame. Returns `UNDEF` if the native frames must be dropped instead:
/// a continuation may share an escaped environment, and would see the flag, and so would the event of a `return`.
pub unsafe extern "C" fn interpret(ec: Ec) -> Value {
    let frame = ec.frame();
    if frame.env().has(ENV_ESCAPED) || frame.may_be_left_by_throw() {
        return Value::UNDEF;
    }
    frame.env().add_flag(FRAME_FINISH);
    frame.mark_started();
    // SAFETY: the frame is complete, and the loop ends with it.
    unsafe { sys::rb_vm_exec(ec) }
}

/// The VM's helpers for calls would run the frame that they have pushed under an interpreter loop of its own. They call
/// this instead, and so leave it to native code.
pub unsafe extern "C" fn leave_pushed(ec: Ec) -> Value {
    ec.frame().env().remove_flag(FRAME_FINISH);
    Value::UNDEF
}

pub extern "C" fn remember_env(env: Env) {
    env.remember();
}

/// Shows the collector the VM's current frame, and allocates. The safepoint is a pc above a count of slots from `base`.
unsafe fn at_safepoint(safepoint: u32, base: *mut Value, allocate: impl FnOnce() -> Value) -> Value {
    let frame = Ec::current().frame();
    // SAFETY: the caller's promise.
    unsafe {
        if !frame.is_c() {
            frame.set_pc(Pc((safepoint >> 16) as u16));
        }
        frame.set_sp(base.add(usize::from(safepoint as u16)));
    }
    // Held here, the receiver is pinned, and keeps the shape that the code knows.
    let (receiver, object) = (std::hint::black_box(frame.receiver()), allocate());
    std::hint::black_box(receiver);
    object
}

/// # Safety
/// The safepoint's slots must hold values.
pub unsafe extern "C" fn box_float(bits: u64, safepoint: u32, base: *mut Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe { at_safepoint(safepoint, base, || sys::rb_float_new(f64::from_bits(bits))) }
}

/// # Safety
/// The safepoint's slots must hold values, and the caller must fill in the object.
pub unsafe extern "C" fn allocate(blank: u64, safepoint: u32, base: *mut Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe { at_safepoint(safepoint, base, || Blank::unpack(blank).allocate()) }
}
