//! Faults of the VM's own that compiled code would bring out more often. Calls within the VM are detoured to these.

use crate::abi::*;
use crate::handles::{Ec, Record, Value};
use crate::objects::Coding;
use crate::sys;

/// Makes the Array for `a, *b = list`, for the interpreter. That may have counted the Array's slot as part of the stack
/// already, and a collection must not mark what was left there. Native code leaves dead objects in slots for longer.
pub unsafe extern "C" fn new_splat(count: i64, items: *const Value) -> Value {
    let top = Ec::current().frame().sp().wrapping_sub(1);
    // Where the instruction's code is inlined among the others', their calls come here too.
    let is_item = (items..items.wrapping_add(count as usize)).contains(&top.cast_const());
    // SAFETY: these are the VM's own arguments. Under the stack's first slot are the frame's flags, which are no object.
    // If the slot is a live one after all, the collector finds its object on the machine's stack.
    unsafe {
        let held = top.read();
        top.write(if held.is_heap() && !is_item { Value::NIL } else { held });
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
        let coding = Coding::in_flags(flags);
        if result == string && coding.is_wider() && coding.unscanned() != Coding::UTF_8 {
            result.set(OBJECT_FLAGS, flags & !STRING_CODE_RANGE);
        }
        result
    }
}
