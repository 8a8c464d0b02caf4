//! Making, growing and comparing small Arrays, and comparing Structs and instances of Data.

use std::ffi::c_long;

use super::{Replacement, links};
use vm::{Ec, RArray, Value, sys};

pub static ARRAYS: Replacement = Replacement::new("arrays", LINKS, || Ok(()));

links! {
    fn rb_eql_opt(a: Value, b: Value) -> Value;
    fn rb_ary_new_capa(capacity: c_long) -> Value = with_capacity;
    fn rb_ary_new_from_values(count: c_long, items: *const Value) -> Value = from_items;
    fn rb_ec_ary_new_from_values(ec: Ec, count: c_long, items: *const Value) -> Value = from_items_in;
    fn rb_ary_dup(array: RArray) -> Value = duplicate;
    fn rb_ary_plus(array: RArray, other: Value) -> Value = concatenate;
    fn rb_ary_push(array: RArray, item: Value) -> Value = push;
    fn rb_ary_store(array: RArray, index: c_long, item: Value) = store;
    fn rb_ary_equal(array: RArray, other: Value) -> Value = equal;
    fn rb_ary_eql(array: RArray, other: Value) -> Value = strictly_equal;
    fn rb_struct_equal(record: Value, other: Value) -> Value = records_equal;
    fn rb_struct_eql(record: Value, other: Value) -> Value = records_strictly_equal;
}

/// If a comparison is left to the original after all, that goes over the same items again.
const COMPARED_LIMIT: usize = 32;

unsafe extern "C" fn with_capacity(capacity: c_long) -> Value {
    // SAFETY: this is the VM's own argument.
    unsafe { RArray::in_free_slot(capacity as usize, []).unwrap_or_else(|| original::rb_ary_new_capa(capacity)) }
}

#[inline(always)]
unsafe fn copy(count: c_long, items: *const Value) -> Option<Value> {
    let count = usize::try_from(count).ok().filter(|_| !items.is_null())?;
    // SAFETY: the caller's promise.
    unsafe { RArray::in_free_slot(count, [std::slice::from_raw_parts(items, count)]) }
}

unsafe extern "C" fn from_items(count: c_long, items: *const Value) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe { copy(count, items).unwrap_or_else(|| original::rb_ary_new_from_values(count, items)) }
}

unsafe extern "C" fn from_items_in(ec: Ec, count: c_long, items: *const Value) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe { copy(count, items).unwrap_or_else(|| original::rb_ec_ary_new_from_values(ec, count, items)) }
}

unsafe extern "C" fn duplicate(array: RArray) -> Value {
    // SAFETY: this is the VM's own argument. Taking a free slot runs nothing.
    unsafe { RArray::in_free_slot(array.length(), [array.as_slice()]).unwrap_or_else(|| original::rb_ary_dup(array)) }
}

unsafe extern "C" fn concatenate(array: RArray, other: Value) -> Value {
    // SAFETY: these are the VM's own arguments. Taking a free slot runs nothing.
    unsafe {
        let both =
            |other: RArray| RArray::in_free_slot(array.length() + other.length(), [array.as_slice(), other.as_slice()]);
        other.as_array().and_then(both).unwrap_or_else(|| original::rb_ary_plus(array, other))
    }
}

unsafe extern "C" fn push(array: RArray, item: Value) -> Value {
    // SAFETY: these are the VM's own arguments.
    if array.push_in_place(item) { array.value() } else { unsafe { original::rb_ary_push(array, item) } }
}

unsafe extern "C" fn store(array: RArray, index: c_long, item: Value) {
    if !array.store_in_place(index as usize, item) {
        // SAFETY: these are the VM's own arguments.
        unsafe { original::rb_ary_store(array, index, item) }
    }
}

#[inline(always)]
fn compare_plainly(array: RArray, other: Value, compare: impl Fn(Value, Value) -> Value) -> Option<Value> {
    let other =
        other.as_array().filter(|other| other.length() == array.length() && array.length() <= COMPARED_LIMIT)?;
    compare_pairs(array.items().zip(other.items()), compare)
}

#[inline(always)]
fn compare_records(record: Value, other: Value, compare: impl Fn(Value, Value) -> Value) -> Option<Value> {
    (record.class() == other.class()).then_some(())?;
    compare_pairs(record.members()?.zip(other.members()?), compare)
}

/// Compares without the VM's guard against recursion. `None` if a pair needs a call of a method. `compare` is the VM's own
/// way to do without that call. It may collect.
#[inline(always)]
fn compare_pairs(
    pairs: impl Iterator<Item = (Value, Value)>,
    compare: impl Fn(Value, Value) -> Value,
) -> Option<Value> {
    let mut verdicts = pairs.filter(|(a, b)| a != b).map(|(a, b)| compare(a, b));
    match verdicts.find(|&verdict| verdict != Value::TRUE) {
        None => Some(Value::TRUE),
        // The guard makes two objects equal while they are being compared.
        Some(Value::FALSE) => vm::is_outside_guarded_call(sys::rb_frame_this_func()?).then_some(Value::FALSE),
        Some(_) => None,
    }
}

unsafe extern "C" fn equal(array: RArray, other: Value) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        compare_plainly(array, other, |a, b| sys::rb_equal_opt(a, b))
            .unwrap_or_else(|| original::rb_ary_equal(array, other))
    }
}

unsafe extern "C" fn strictly_equal(array: RArray, other: Value) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        compare_plainly(array, other, |a, b| original::rb_eql_opt(a, b))
            .unwrap_or_else(|| original::rb_ary_eql(array, other))
    }
}

unsafe extern "C" fn records_equal(record: Value, other: Value) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        compare_records(record, other, |a, b| sys::rb_equal_opt(a, b))
            .unwrap_or_else(|| original::rb_struct_equal(record, other))
    }
}

unsafe extern "C" fn records_strictly_equal(record: Value, other: Value) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        compare_records(record, other, |a, b| original::rb_eql_opt(a, b))
            .unwrap_or_else(|| original::rb_struct_eql(record, other))
    }
}
