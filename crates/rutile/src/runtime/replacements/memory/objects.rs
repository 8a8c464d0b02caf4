//! C code makes objects, and stores references, by the same short paths as ours.

use crate::runtime::replacements::{Replacement, links};
use vm::{Ec, Heap, Value};

pub static OBJECTS: Replacement =
    Replacement::new("objects", LINKS, || Heap::find().map(drop).ok_or("collector".into()));

links! {
    fn rb_wb_protected_newobj_of(ec: Ec, class: Value, flags: u64, shape: u32, size: usize) -> Value = new_object;
    fn rb_gc_writebarrier(parent: Value, child: Value) = write_barrier;
}

unsafe extern "C" fn new_object(ec: Ec, class: Value, flags: u64, shape: u32, size: usize) -> Value {
    // SAFETY: these are the VM's own arguments, and its caller fills the object.
    unsafe {
        Heap::take_slot(class, flags as u32, shape, size)
            .unwrap_or_else(|| original::rb_wb_protected_newobj_of(ec, class, flags, shape, size))
    }
}

unsafe extern "C" fn write_barrier(parent: Value, child: Value) {
    if Heap::must_hear_of(parent, child) {
        // SAFETY: these are the VM's own arguments.
        unsafe { original::rb_gc_writebarrier(parent, child) }
    }
}
