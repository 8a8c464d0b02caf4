//! Raising and warning. A raise is a `longjmp`, so no Rust frame below one may own anything.

use std::ffi::{CStr, c_char};

use super::Value;
use super::state::read_global;
use super::sys::symbol;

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
