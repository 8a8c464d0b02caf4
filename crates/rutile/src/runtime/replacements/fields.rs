//! Instance variables that C code reads by name, as it does for class variables and attributes.

use super::{Replacement, links};
use vm::abi::FieldIndex;
use vm::{Id, Value};

pub static FIELDS: Replacement = Replacement::new("fields", LINKS, || Ok(()));

links! {
    fn rb_ivar_lookup(object: Value, name: Id, missing: Value) -> Value = fetch;
    fn rb_ivar_defined(object: Value, name: Id) -> Value = is_defined;
    fn rb_shape_get_iv_index_with_hint(shape: u32, name: Id, index: *mut FieldIndex, cached: *mut u32) -> bool
        = index_for_cache, in [vm_call_ivar];
}

unsafe extern "C" fn fetch(object: Value, name: Id, missing: Value) -> Value {
    // SAFETY: these are the VM's own arguments.
    object.read_field(name, missing).unwrap_or_else(|| unsafe { original::rb_ivar_lookup(object, name, missing) })
}

unsafe extern "C" fn is_defined(object: Value, name: Id) -> Value {
    match object.locate_field(name) {
        Some(slot) => Value::boolean(slot.is_some()),
        // SAFETY: these are the VM's own arguments.
        None => unsafe { original::rb_ivar_defined(object, name) },
    }
}

/// An attribute's reader has missed its cache, which is filled with what this leaves in `cached` and `index`.
unsafe extern "C" fn index_for_cache(shape: u32, name: Id, index: *mut FieldIndex, cached: *mut u32) -> bool {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        let Some(slot) = vm::recall_slot(shape, name) else {
            return original::rb_shape_get_iv_index_with_hint(shape, name, index, cached);
        };
        cached.write(shape);
        slot.map(|slot| index.write(slot)).is_some()
    }
}
