//! Telling the collector which objects are in use.

use std::marker::PhantomData;

use crate::handles::Value;
use crate::sys;

/// Proof that the collector has asked this thread what is in use. Only the hooks for marking make one.
pub struct Marker(PhantomData<*const ()>);

impl Marker {
    /// # Safety
    /// It may be used only while the VM is calling a hook for marking.
    pub unsafe fn in_hook() -> Self {
        Self(PhantomData)
    }

    /// Keeps the object alive and in place through this collection.
    pub fn pin(&self, object: Value) {
        // SAFETY: the collector is marking.
        unsafe { sys::rb_gc_mark(object) }
    }
}
