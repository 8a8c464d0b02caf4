//! C code reads, writes, merges and copies Hashes by the same short paths as ours, if the keys need no Ruby code.

use std::ffi::c_int;

use super::{Replacement, links};
use vm::{Eql, Lookup, RHash, Value};

pub static HASHES: Replacement = Replacement::new("hashes", LINKS, || Ok(()));

// The last three are static, but are methods' functions, so the C compiler cannot have changed what they take.
links! {
    fn rb_block_given_p() -> c_int;
    fn rb_hash_default_value(hash: RHash, key: Value) -> Value;
    fn rb_hash_aref(hash: RHash, key: Value) -> Value = get;
    fn rb_hash_lookup2(hash: RHash, key: Value, missing: Value) -> Value = fetch;
    fn rb_hash_has_key(hash: RHash, key: Value) -> Value = has_key;
    fn rb_hash_aset(hash: RHash, key: Value, value: Value) -> Value = store;
    fn rb_hash_add_new_element(hash: RHash, key: Value, value: Value) -> c_int = add, in [
        ary_add_hash ary_add_hash_by ary_make_hash uniq_func uniq_iter rb_ary_uniq rb_ary_uniq_bang rb_ary_or rb_ary_and rb_ary_diff
    ];
    fn rb_hash_bulk_insert(count: usize, items: *const Value, hash: RHash) = store_all;
    fn rb_hash_delete_entry(hash: RHash, key: Value) -> Value = delete;
    fn rb_hash_new() -> RHash = empty;
    fn rb_hash_dup(hash: RHash) -> RHash = duplicate;
    fn rb_hash_resurrect(literal: RHash) -> RHash = copy_literal;
    fn rb_hash_update(count: c_int, others: *const Value, hash: RHash) -> RHash = update;
    fn rb_hash_merge(count: c_int, others: *const Value, hash: RHash) -> RHash = merge;
    fn m_core_hash_merge_kwd(core: Value, hash: Value, keywords: Value) -> Value = splat_into;
}

/// The functions that look a key up share this, to take less of the processor's cache.
#[inline(never)]
fn look_up(hash: RHash, key: Value) -> Lookup {
    hash.look_up(key, Eql::Unknown)
}

unsafe extern "C" fn get(hash: RHash, key: Value) -> Value {
    // SAFETY: these are the VM's own arguments, as in the rest of this file.
    unsafe {
        match look_up(hash, key) {
            Lookup::Found(value) => value,
            Lookup::Missing => original::rb_hash_default_value(hash, key),
            Lookup::Unknown => original::rb_hash_aref(hash, key),
        }
    }
}

unsafe extern "C" fn fetch(hash: RHash, key: Value, missing: Value) -> Value {
    match look_up(hash, key) {
        Lookup::Found(value) => value,
        Lookup::Missing => missing,
        // SAFETY: as in `get`.
        Lookup::Unknown => unsafe { original::rb_hash_lookup2(hash, key, missing) },
    }
}

unsafe extern "C" fn has_key(hash: RHash, key: Value) -> Value {
    match look_up(hash, key) {
        // SAFETY: as in `get`.
        Lookup::Unknown => unsafe { original::rb_hash_has_key(hash, key) },
        lookup => Value::boolean(lookup.found().is_some()),
    }
}

unsafe extern "C" fn store(hash: RHash, key: Value, value: Value) -> Value {
    // SAFETY: as in `get`.
    unsafe {
        hash.store(key, value, None, Eql::Unknown).map_or_else(|| original::rb_hash_aset(hash, key, value), |()| value)
    }
}

unsafe extern "C" fn add(hash: RHash, key: Value, value: Value) -> c_int {
    // SAFETY: as in `get`.
    unsafe { hash.add(key, value).map_or_else(|| original::rb_hash_add_new_element(hash, key, value), c_int::from) }
}

/// The VM adds to any other table by rehashing it, which treats equal keys in its own way.
unsafe extern "C" fn store_all(count: usize, items: *const Value, hash: RHash) {
    let mut rest = std::ptr::slice_from_raw_parts(items, count);
    // SAFETY: as in `get`.
    unsafe {
        if count > 0 && (hash.stays_small_with(count / 2) || hash.is_blank_table_for(count / 2)) {
            rest = hash.store_all(rest);
        }
        if !rest.is_empty() {
            original::rb_hash_bulk_insert(rest.len(), rest.cast(), hash);
        }
    }
}

unsafe extern "C" fn delete(hash: RHash, key: Value) -> Value {
    match hash.remove(key, None, Eql::Unknown) {
        Lookup::Found(value) => value,
        Lookup::Missing => Value::UNDEF,
        // SAFETY: as in `get`.
        Lookup::Unknown => unsafe { original::rb_hash_delete_entry(hash, key) },
    }
}

extern "C" fn empty() -> RHash {
    RHash::empty()
}

unsafe extern "C" fn duplicate(hash: RHash) -> RHash {
    // SAFETY: as in `get`.
    unsafe { if hash.is_bare() { hash.duplicate() } else { original::rb_hash_dup(hash) } }
}

unsafe extern "C" fn copy_literal(literal: RHash) -> RHash {
    // SAFETY: as in `get`.
    unsafe {
        if literal.default_value().is_some() { literal.duplicate() } else { original::rb_hash_resurrect(literal) }
    }
}

/// The argument of a call that passes one Hash and no block.
///
/// # Safety
/// They must be the arguments of the method whose frame is current.
#[inline(always)]
unsafe fn only_hash(count: c_int, others: *const Value) -> Option<RHash> {
    // SAFETY: the caller's promise.
    unsafe { (count == 1).then(|| others.read().as_hash())?.filter(|_| original::rb_block_given_p() == 0) }
}

unsafe extern "C" fn update(count: c_int, others: *const Value, hash: RHash) -> RHash {
    // SAFETY: as in `get`.
    unsafe {
        let done = only_hash(count, others).filter(|_| !hash.is_frozen()).and_then(|other| hash.update(other));
        done.map_or_else(|| original::rb_hash_update(count, others, hash), |()| hash)
    }
}

unsafe extern "C" fn merge(count: c_int, others: *const Value, hash: RHash) -> RHash {
    // SAFETY: as in `get`.
    unsafe {
        let Some(other) = only_hash(count, others).filter(|_| hash.is_bare()) else {
            return original::rb_hash_merge(count, others, hash);
        };
        let copy = hash.duplicate();
        copy.update(other).map_or_else(|| original::rb_hash_update(count, others, copy), |()| copy)
    }
}

unsafe extern "C" fn splat_into(core: Value, hash: Value, keywords: Value) -> Value {
    // SAFETY: as in `get`.
    unsafe {
        let done = hash.as_hash().zip(keywords.as_hash()).and_then(|(hash, other)| hash.update(other));
        done.map_or_else(|| original::m_core_hash_merge_kwd(core, hash, keywords), |()| hash)
    }
}
