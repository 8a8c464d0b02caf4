//! The names of methods, variables and constants.

use std::fmt;
use std::num::NonZeroU64;

use crate::handles::{Id, Value};
use crate::sys;
use crate::sys::c_text;

impl Id {
    /// Interns a name. Give it only names that the VM already has, so that `Symbol.all_symbols` does not show ours.
    pub fn named(name: &str) -> Self {
        assert!(name.is_ascii());
        // SAFETY: the pointer and length are those of `name`, and the VM raises for no name in ASCII.
        unsafe { sys::rb_intern2(name.as_ptr(), name.len() as i64) }
    }

    /// `None` unless the VM has that name already.
    pub fn existing(name: &str) -> Option<Self> {
        // SAFETY: the pointer and length are those of `name`, and the VM raises for no name in valid UTF-8.
        unsafe { sys::rb_check_id_cstr(name.as_ptr(), name.len(), sys::rb_utf8_encoding()) }
    }

    /// # Safety
    /// `bits` must be zero or a name that the VM has given.
    pub unsafe fn from_bits(bits: u64) -> Option<Self> {
        NonZeroU64::new(bits).map(Self)
    }

    pub fn bits(self) -> u64 {
        self.0.get()
    }

    pub fn symbol(self) -> Value {
        sys::rb_id2sym(self)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the VM returns null or a C string.
        f.write_str(&unsafe { c_text(sys::rb_id2name(*self)) })
    }
}
