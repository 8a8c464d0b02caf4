//! CRuby 4.0. The comments here serve for the other versions too.

use std::ffi::c_int;

use super::TargetedHooks;
use crate::abi::*;
use crate::handles::{Class, ControlFrame, Ec, HookList, Id, Iseq, IseqBody, Ractor, Record, Value};
use crate::sys::{self, imports};

imports! {
    statics {}
    unsafe fn rb_wb_protected_newobj_of(ec: Ec, class: Class, flags: u64, shape: u32, size: usize) -> Value;
    unsafe fn rb_yjit_shape_capacity(shape: u32) -> FieldIndex;
    unsafe fn rb_shape_get_iv_index(shape: u32, name: Id, index: *mut FieldIndex) -> bool;
    unsafe fn rb_shape_transition_add_ivar_no_warnings(class: Class, shape: u32, name: Id) -> u32;
    unsafe fn rb_obj_fields(object: Value, name: Id) -> Value;
    safe fn rb_current_box() -> u64;
}

/// Has the collector make an object with this header.
///
/// # Safety
/// The header must be one that the VM gives such an object, which must be filled before the collector next runs.
#[inline]
pub(crate) unsafe fn new_object(class: Class, flags: u32, shape: u32, size: usize) -> Value {
    // SAFETY: the caller's promise.
    unsafe { rb_wb_protected_newobj_of(Ec::current(), class, flags.into(), shape, size) }
}

/// The shape word and the size that C code asks `rb_wb_protected_newobj_of` for, by its fourth and fifth arguments.
#[inline(always)]
pub fn requested_slot([shape, size]: [usize; 2]) -> (u32, usize) {
    (shape as u32, size)
}

/// Leaves a slot as C code expects a new object's to be, beyond its header.
///
/// # Safety
/// The object must be new.
#[inline(always)]
pub unsafe fn clear_slot(_: Value) {}

/// Whether an object with this shape word has its instance variables in slots, and not in a table.
#[inline(always)]
pub(crate) fn has_slots(shape: u32) -> bool {
    shape & SHAPE_TOO_COMPLEX == 0
}

/// Whether a plain object with this shape word may own a table, though its flags say that its variables are inside it.
#[inline(always)]
pub(crate) fn may_hide_table(_: u32) -> bool {
    false
}

/// The bits of the `Shape` for a shape word that has slots.
pub(crate) fn describe_shape(shape: u32) -> u32 {
    shape
}

/// The bits of the `Shape` of a new plain object.
pub(crate) fn empty_shape(size_class: u8) -> u32 {
    u32::from(size_class + 1) << SHAPE_SIZE_CLASS.trailing_zeros()
}

/// # Safety
/// The shape word must be one that the VM has made, with slots. The same goes for the next three.
pub(crate) unsafe fn shape_capacity(shape: u32) -> FieldIndex {
    // SAFETY: the caller's promise.
    unsafe { rb_yjit_shape_capacity(shape) }
}

pub(crate) unsafe fn field_index(shape: u32, name: Id) -> Option<FieldIndex> {
    let mut index = 0;
    // SAFETY: the caller's promise, and `index` is writable.
    unsafe { rb_shape_get_iv_index(shape, name, &raw mut index) }.then_some(index)
}

/// The shape word of an instance of `class` once it has gained `name`, which it lacks.
pub(crate) unsafe fn shape_adding(shape: u32, name: Id, class: Class) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { rb_shape_transition_add_ivar_no_warnings(class, shape, name) }
}

pub(crate) unsafe fn shape_freezing(shape: u32) -> u32 {
    shape | SHAPE_FROZEN
}

/// The shape word of a class's instance variables, and the first of them.
#[inline(always)]
pub(crate) fn class_fields(class: Class) -> (u32, *const Value) {
    let holder = class.get(CLASS_FIELDS);
    if holder.is_heap() { (holder.get(OBJECT_SHAPE), holder.fields()) } else { (0, std::ptr::null()) }
}

/// The first instance variable of an object that keeps them apart.
///
/// # Safety
/// It must have some in slots, and there must be one Ractor.
#[inline(always)]
pub(crate) unsafe fn fields_apart(object: Value, name: Id) -> *const Value {
    // SAFETY: the caller's promise.
    unsafe { rb_obj_fields(object, name) }.fields()
}

/// The body that `BODY_PAYLOAD` and `BODY_ASKED` are offsets in.
#[inline(always)]
pub(crate) fn jit_words(body: IseqBody) -> IseqBody {
    body
}

/// What a class body's environment has for `ENV_SPECIAL`, given the frame that opens the class.
pub(crate) fn class_body_special(_: ControlFrame) -> u64 {
    rb_current_box() | POINTER_TAG
}

#[inline(always)]
pub fn targeted_hooks() -> TargetedHooks {
    TargetedHooks::ByRactor(RACTOR_TARGETED_HOOKS)
}

/// The ISEQs that have just been given hooks of their own, and perhaps others that have some. `None` if there is no telling.
pub(crate) fn traced_targets(ractor: Ractor) -> Option<Vec<Iseq>> {
    unsafe extern "C" fn add(target: usize, hooks: usize, all: usize) -> c_int {
        // SAFETY: the table leads from an ISEQ or a method's definition to its hooks, and `all` is the list below.
        unsafe {
            let is_iseq = HookList::at(hooks).is_some_and(|hooks| hooks.get(HOOKS_KIND) == HOOKS_ON_ISEQ);
            (*(all as *mut Vec<Iseq>)).extend(Iseq::at(target).filter(|_| is_iseq));
        }
        0
    }
    let mut all: Vec<Iseq> = Vec::new();
    // SAFETY: every Ractor has that table, and `add` takes that list.
    unsafe { sys::rb_st_foreach(ractor.get(RACTOR_TARGETS), add, &raw mut all as usize) };
    Some(all)
}

/// Tells `traced_targets` that this ISEQ, and those that are written in it, are being given hooks.
pub fn note_target(_: Iseq) {}
