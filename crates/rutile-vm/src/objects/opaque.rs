//! Handles that can be kept and compared, but not read through.
//!
//! The IR names objects in this way. So its passes can run off the VM's lock, and its tests without a VM.

use std::fmt;

use crate::handles::{Class, Id, Iseq, Value};
use crate::sys::symbol;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Opaque<H>(H);

fn has_vm() -> bool {
    symbol::rb_cObject.is_bound()
}

impl<H> From<H> for Opaque<H> {
    fn from(handle: H) -> Self {
        Self(handle)
    }
}

impl<H> Opaque<H> {
    /// The handle that it was made from. It panics in a process without a VM.
    #[inline]
    pub fn open(self) -> H {
        assert!(has_vm(), "there is no VM to read");
        self.0
    }
}

/// Objects are this far apart, so an imagined one has no bit of an immediate's tag.
const SPACING: usize = 64;

/// The address of an object that a test imagines, by its number. It panics in a process that has a VM.
fn imagine(number: u32) -> usize {
    assert!(!has_vm(), "a real VM has no imagined objects");
    (number as usize + 1) * SPACING
}

macro_rules! addresses {
    ($($handle:ident $prefix:literal,)*) => {$(
        impl Opaque<$handle> {
            /// One that stands for no real object, for a process without a VM.
            pub fn imagined(number: u32) -> Self {
                // SAFETY: only `open` gives the handle out, and it refuses to here.
                Self(unsafe { $handle::at(imagine(number)) }.expect("it is not null"))
            }

            pub fn address(self) -> usize {
                self.0.address()
            }

            pub fn value(self) -> Opaque<Value> {
                Opaque(self.0.value())
            }

            fn write_imagined(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", $prefix, self.address() / SPACING - 1)
            }
        }
    )*};
}

addresses! {
    Class "Class",
    Iseq "iseq",
}

impl Id {
    /// A name that stands for no real one, for a process without a VM.
    pub fn imagined(number: u32) -> Self {
        // SAFETY: there is no VM to ask about it.
        unsafe { Self::from_bits(imagine(number) as u64) }.expect("it is not zero")
    }
}

impl Opaque<Value> {
    /// A heap object that does not exist, for a process without a VM.
    pub fn imagined(number: u32) -> Self {
        // SAFETY: only `open` gives a heap object's handle out, and it refuses to here.
        Self(unsafe { Value::from_bits(imagine(number) as u64) })
    }

    pub fn bits(self) -> u64 {
        self.0.bits()
    }

    /// The value, if its bits are all there is to it.
    pub fn immediate(self) -> Option<Value> {
        Some(self.0).filter(|value| !value.is_heap())
    }
}

impl fmt::Debug for Opaque<Value> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if has_vm() || !self.0.is_heap() {
            self.0.fmt(f)
        } else {
            write!(f, "object{}", self.bits() as usize / SPACING - 1)
        }
    }
}

impl fmt::Debug for Opaque<Class> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if has_vm() { fmt::Display::fmt(&self.0, f) } else { self.write_imagined(f) }
    }
}

impl fmt::Debug for Opaque<Iseq> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if has_vm() { f.write_str("iseq") } else { self.write_imagined(f) }
    }
}
