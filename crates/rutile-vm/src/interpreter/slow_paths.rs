//! The slow paths of the routines that all generated code shares.

use crate::abi::*;
use crate::handles::{Ec, Env, Pc, Record, Value};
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

/// Makes the Array for `a, *b = list`, for the interpreter. That may have counted the Array's slot as part of the stack
/// already, and a collection must not mark what was left there. Native code leaves dead objects in slots for longer.
pub unsafe extern "C" fn new_splat(count: i64, items: *const Value) -> Value {
    let top = Ec::current().frame().sp().wrapping_sub(1);
    // SAFETY: these are the VM's own arguments. Under the stack's first slot are the frame's flags, which are no object.
    // If the slot is a live one after all, the collector finds its object on the machine's stack.
    unsafe {
        let held = top.read();
        top.write(if held.is_heap() { Value::NIL } else { held });
        let array = sys::rb_ary_new_from_values(count, items);
        top.write(held);
        array
    }
}

pub unsafe extern "C" fn new_empty_splat() -> Value {
    // SAFETY: the caller's promise, and there are no items.
    unsafe { new_splat(0, std::ptr::null()) }
}

/// What `tr` and its like end in. With a negated set, the VM can leave a String of single bytes marked as not being
/// ASCII when it now is, if its code range was known. Rutile knows some sooner, and must not bring that fault out.
pub unsafe extern "C" fn translate(string: Value, from: Value, to: Value, squeezes: i32) -> Value {
    type Translate = unsafe extern "C" fn(Value, Value, Value, i32) -> Value;
    // SAFETY: these are the VM's own arguments. It gives the String if it has changed that.
    unsafe {
        let result =
            std::mem::transmute::<usize, Translate>(sys::detoured::tr_trans.address())(string, from, to, squeezes);
        let flags = result.flags();
        let is_utf_8 = flags & STRING_ENCODING == ENCODING_UTF_8 << STRING_ENCODING_SHIFT;
        if result == string && flags & STRING_CODE_RANGE == STRING_VALID && !is_utf_8 {
            result.set(OBJECT_FLAGS, flags & !STRING_CODE_RANGE);
        }
        result
    }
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
