//! Instance variables that are read by name: by C code, by class variables, and at sites that meet many shapes.

use super::{Replacement, links};
use vm::{FieldSpot, Id, Shape, Value};

pub static FIELDS: Replacement = Replacement::new("fields", LINKS, || Ok(()));

links! {
    fn rb_obj_fields(object: Value, name: Id) -> Value;
    fn rb_ivar_lookup(object: Value, name: Id, missing: Value) -> Value = fetch;
    fn rb_ivar_defined(object: Value, name: Id) -> Value = is_defined;
    fn rb_vm_getinstancevariable(iseq: usize, object: Value, name: Id, cache: usize) -> Value = get;
    fn rb_shape_get_iv_index_with_hint(shape: u32, name: Id, index: *mut u16, cached: *mut u32) -> bool
        = index_for_cache, in [vm_call_ivar];
}

#[inline(always)]
fn locate(object: Value, name: Id) -> Option<FieldSpot> {
    if vm::is_multi_ractor() { None } else { object.locate_field(name) }
}

#[inline(always)]
fn read(object: Value, name: Id, missing: Value) -> Option<Value> {
    // SAFETY: the object's shape says that its holder has that slot.
    locate(object, name).map(|spot| unsafe {
        match spot {
            FieldSpot::Absent => missing,
            FieldSpot::In(holder, index) => holder.slot_at(index),
            FieldSpot::Apart(index) => original::rb_obj_fields(object, name).slot_at(index),
        }
    })
}

unsafe extern "C" fn fetch(object: Value, name: Id, missing: Value) -> Value {
    // SAFETY: these are the VM's own arguments.
    read(object, name, missing).unwrap_or_else(|| unsafe { original::rb_ivar_lookup(object, name, missing) })
}

unsafe extern "C" fn get(iseq: usize, object: Value, name: Id, cache: usize) -> Value {
    // SAFETY: these are the VM's own arguments.
    read(object, name, Value::NIL)
        .unwrap_or_else(|| unsafe { original::rb_vm_getinstancevariable(iseq, object, name, cache) })
}

unsafe extern "C" fn is_defined(object: Value, name: Id) -> Value {
    match locate(object, name) {
        Some(spot) => Value::boolean(!matches!(spot, FieldSpot::Absent)),
        // SAFETY: these are the VM's own arguments.
        None => unsafe { original::rb_ivar_defined(object, name) },
    }
}

/// An attribute's reader has missed its cache, which is filled with what this leaves in `cached` and `index`.
unsafe extern "C" fn index_for_cache(shape: u32, name: Id, index: *mut u16, cached: *mut u32) -> bool {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        let Some(known) = Shape::with_slots(shape) else {
            return original::rb_shape_get_iv_index_with_hint(shape, name, index, cached);
        };
        cached.write(shape);
        known.recall_index(name).map(|found| index.write(found)).is_some()
    }
}
