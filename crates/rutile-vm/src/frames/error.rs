//! Raising and warning. A raise is a `longjmp`, so no Rust frame below one may own anything.

use std::ffi::{CStr, c_char};

use crate::abi::{EC_ERROR, EC_RAISED};
use crate::handles::{Ec, Record, Value};
use crate::sys::read_global;
use crate::sys::{self, symbol};

unsafe fn raise(class: Value, format: &CStr, [a, b, c, d]: [Value; 4]) -> ! {
    type Raise = unsafe extern "C" fn(Value, *const c_char, ...) -> !;
    // SAFETY: `rb_raise` has this signature; the rest is the caller's promise.
    unsafe { std::mem::transmute::<usize, Raise>(symbol::rb_raise.address())(class, format.as_ptr(), a, b, c, d) }
}

/// # Safety
/// The format's directives must be up to four of `%li\v`, which is how the VM spells a Ruby value.
pub unsafe fn raise_type_error(format: &CStr, values: [Value; 4]) -> ! {
    // SAFETY: the caller's promise.
    unsafe { raise(read_global(&symbol::rb_eTypeError), format, values) }
}

/// # Safety
/// As for any raise.
pub unsafe fn raise_stack_overflow() -> ! {
    // SAFETY: the message has no directives.
    unsafe { raise(read_global(&symbol::rb_eSysStackError), c"stack level too deep", [Value::NIL; 4]) }
}

/// # Safety
/// The message may have no directives. `Warning.warn` can raise.
pub unsafe fn warn(message: &CStr) {
    type Warn = unsafe extern "C" fn(*const c_char, ...);
    // SAFETY: `rb_warn` has this signature; the rest is the caller's promise.
    unsafe { std::mem::transmute::<usize, Warn>(symbol::rb_warn.address())(message.as_ptr()) }
}

/// Runs work of ours that calls the VM only to look things up. `None` if the VM runs out of memory in one of those
/// calls, which the program must not notice. Whatever the work owned is then leaked.
///
/// # Safety
/// The work must not panic, nor hold a lock or anything else that must be dropped while it calls the VM.
pub unsafe fn unless_out_of_memory<R, F: FnOnce() -> R>(work: F) -> Option<R> {
    unsafe extern "C" fn run<R, F: FnOnce() -> R>(slots: usize) -> Value {
        // SAFETY: they are the pair below.
        let (work, result) = unsafe { &mut *(slots as *mut (Option<F>, Option<R>)) };
        *result = work.take().map(|work| work());
        Value::NIL
    }
    let (ec, mut slots) = (Ec::current(), (Some(work), None));
    let (error, raised) = (ec.get(EC_ERROR), ec.get(EC_RAISED));
    // SAFETY: `run` takes that pair. The rest is the caller's promise.
    unsafe { sys::rb_protect(run::<R, F>, &raw mut slots as usize, &mut 0) };
    ec.set(EC_ERROR, error);
    ec.set(EC_RAISED, raised);
    slots.1
}
