//! The buffers of Strings, Arrays, Hashes, objects, environments, matches and Procs come from `vm::buffers`.
//!
//! Only the functions that are listed here get one, since what they allocate never leaves the VM.

use std::ptr::NonNull;

use crate::host::allocator::address_space_limit;
use crate::runtime::replacements::{Replacement, links};
use vm::buffers::{self, Buffer};
use vm::{Heap, Value, sys};

pub static BUFFERS: Replacement = Replacement::new("buffers", LINKS, check).then(buffers::allow);

links! {
    fn free(block: *mut u8) = free_either;
    fn realloc(block: *mut u8, size: usize) -> *mut u8 = resize_either;
    fn malloc_usable_size(block: *mut u8) -> usize = size_of_either;
    fn malloc(size: usize) -> *mut u8 = allocate_uncounted, in [onig_region_resize];
    fn setrlimit(resource: i32, limit: usize) -> i32 = set_limit, in [proc_setrlimit];
    fn ruby_xmalloc(size: usize) -> *mut u8 = allocate_table, in [
        rb_st_init_existing_table_with_size rb_st_replace set_init_existing_table_with_size rb_set_copy
    ];
    fn ruby_xmalloc2(count: usize, size: usize) -> *mut u8 = allocate_many, in [
        ary_new ary_resize_capa ary_make_shared rb_ary_replace rb_ary_cancel_sharing rb_ec_ary_new_from_values
        ary_double_capa ary_sized_alloc rb_ary_new_capa rb_ary_new_from_values rb_ary_hidden_new rb_ary_tmp_new_from_values
        str_make_independent_expand str_buf_cat4 rb_str_buf_new str_shared_replace rb_str_append_as_bytes rb_str_update_1
        rb_str_modify_expand rb_str_init rb_str_sub_bang tr_trans
        rb_ensure_iv_list_size imemo_fields_new rb_imemo_fields_new struct_alloc bignew_1 vm_make_env_each
    ];
    fn ruby_xrealloc2(block: *mut u8, count: usize, size: usize) -> *mut u8 = grow, in [
        ary_resize_capa str_buf_cat4 rb_str_append_as_bytes rb_str_update_1 rb_str_modify_expand rb_str_resize
        ary_double_capa rb_ensure_iv_list_size
    ];
    fn rb_xmalloc_mul_add_mul(count: usize, size: usize, more: usize, other_size: usize) -> *mut u8 = allocate_both, in [
        str_enc_new
    ];
    fn rb_data_typed_object_wrap(class: Value, data: *mut u8, kind: &'static DataKind) -> Value;
    fn rb_data_typed_object_zalloc(class: Value, size: usize, kind: &'static DataKind) -> Value = allocate_with_data, in [
        rb_proc_alloc rb_binding_alloc mutex_alloc rb_mutex_new condvar_alloc
    ];
}

/// `rb_data_type_t`, of Ruby's public headers.
#[repr(C)]
pub(crate) struct DataKind {
    name: &'static u8,
    functions_and_relatives: [usize; 7],
    flags: usize,
}

impl DataKind {
    const FREED_AT_ONCE: usize = 1;
    const MAY_BE_EMBEDDED: usize = 2;
}

unsafe fn check() -> Result<(), String> {
    address_space_limit().map_or(Ok(()), |_| Err("limit on address space"))?;
    Heap::find().ok_or("collector")?;
    const SIZE: usize = 100;
    static EMBEDDED: DataKind = DataKind {
        name: &b"rutile\0"[0],
        functions_and_relatives: [0; _],
        flags: DataKind::FREED_AT_ONCE | DataKind::MAY_BE_EMBEDDED,
    };
    // SAFETY: the object has no class, and nothing to mark or to free.
    let slot =
        unsafe { sys::rb_gc_obj_slot_size(original::rb_data_typed_object_zalloc(Value::FALSE, SIZE, &EMBEDDED)) };
    if slot > SIZE { Ok(()) } else { Err("description of typed data".into()) }
}

unsafe extern "C" fn allocate_with_data(class: Value, size: usize, kind: &'static DataKind) -> Value {
    // SAFETY: the caller was about to do the same, and the buffer has that many bytes.
    unsafe {
        let Some(data) = (kind.flags & DataKind::MAY_BE_EMBEDDED == 0).then(|| buffers::take(size)).flatten() else {
            return original::rb_data_typed_object_zalloc(class, size, kind);
        };
        data.write_bytes(0, size);
        original::rb_data_typed_object_wrap(class, data.as_ptr(), kind)
    }
}

/// Under a limit on address space, what mimalloc has reserved would outlast the room for objects. Running out of that ends
/// the process, where a failure of `malloc` only raises. Another process may set the limit, so each collection looks too.
pub fn close_buffers_if_limited() {
    if address_space_limit().is_some() {
        buffers::close();
    }
}

unsafe extern "C" fn set_limit(resource: i32, limit: usize) -> i32 {
    // SAFETY: these are the VM's own arguments.
    let outcome = unsafe { original::setrlimit(resource, limit) };
    if outcome == 0 {
        close_buffers_if_limited();
    }
    outcome
}

/// An extension may use a table without the VM's lock.
unsafe extern "C" fn allocate_table(size: usize) -> *mut u8 {
    // SAFETY: the caller was about to do the same.
    unsafe { buffers::take_in_any_thread(size).map_or_else(|| original::ruby_xmalloc(size), NonNull::as_ptr) }
}

unsafe extern "C" fn allocate_many(count: usize, size: usize) -> *mut u8 {
    // SAFETY: the caller was about to do the same.
    unsafe {
        buffers::take(count.saturating_mul(size)).map_or_else(|| original::ruby_xmalloc2(count, size), NonNull::as_ptr)
    }
}

unsafe extern "C" fn allocate_both(count: usize, size: usize, more: usize, other_size: usize) -> *mut u8 {
    let total = count.saturating_mul(size).saturating_add(more.saturating_mul(other_size));
    // SAFETY: the caller was about to do the same.
    unsafe {
        buffers::take(total)
            .map_or_else(|| original::rb_xmalloc_mul_add_mul(count, size, more, other_size), NonNull::as_ptr)
    }
}

unsafe extern "C" fn grow(block: *mut u8, count: usize, size: usize) -> *mut u8 {
    // SAFETY: the caller was about to do the same.
    unsafe {
        let grown = Buffer::at(block).and_then(|buffer| buffer.grow(count.saturating_mul(size)));
        grown.map_or_else(|| original::ruby_xrealloc2(block, count, size), NonNull::as_ptr)
    }
}

unsafe extern "C" fn allocate_uncounted(size: usize) -> *mut u8 {
    // SAFETY: a match runs under the VM's lock.
    unsafe { buffers::take_uncounted(size).map_or_else(|| original::malloc(size), NonNull::as_ptr) }
}

// The VM does its own accounting around these three.

unsafe extern "C" fn free_either(block: *mut u8) {
    // SAFETY: the VM is freeing the block.
    unsafe { Buffer::at(block).map_or_else(|| original::free(block), |buffer| buffer.free_uncounted()) }
}

unsafe extern "C" fn resize_either(block: *mut u8, size: usize) -> *mut u8 {
    // SAFETY: the VM is resizing the block.
    unsafe { Buffer::at(block).map_or_else(|| original::realloc(block, size), |buffer| buffer.resize_uncounted(size)) }
}

unsafe extern "C" fn size_of_either(block: *mut u8) -> usize {
    // SAFETY: the block is live.
    unsafe { Buffer::at(block).map_or_else(|| original::malloc_usable_size(block), Buffer::size) }
}
