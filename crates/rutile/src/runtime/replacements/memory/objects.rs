//! C code makes objects, and stores references, by the same short paths as ours.

use crate::runtime::replacements::{Replacement, links};
use vm::{Ec, Heap, Value, version};

pub static OBJECTS: Replacement =
    Replacement::new("objects", LINKS, || Heap::find().map(drop).ok_or("collector".into()));

links! {
    fn rb_wb_protected_newobj_of(ec: Ec, class: Value, flags: u64, fourth: usize, fifth: usize) -> Value = new_object;
    fn rb_gc_writebarrier(parent: Value, child: Value) = write_barrier;
}

unsafe extern "C" fn new_object(ec: Ec, class: Value, flags: u64, fourth: usize, fifth: usize) -> Value {
    let (shape, size) = version::requested_slot([fourth, fifth]);
    // SAFETY: these are the VM's own arguments, and its caller fills the object.
    unsafe {
        let object = Heap::take_slot(class, flags as u32, shape | (flags >> 32) as u32, size);
        let object = object.inspect(|&object| version::clear_slot(object));
        object.unwrap_or_else(|| original::rb_wb_protected_newobj_of(ec, class, flags, fourth, fifth))
    }
}

unsafe extern "C" fn write_barrier(parent: Value, child: Value) {
    if Heap::must_hear_of(parent, child) {
        // SAFETY: these are the VM's own arguments.
        unsafe { original::rb_gc_writebarrier(parent, child) }
    }
}
