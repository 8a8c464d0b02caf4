//! CRuby 3.4. The file for 4.0 describes these functions.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::TargetedHooks;
use crate::abi::*;
use crate::handles::{Class, ControlFrame, Ec, Id, Iseq, IseqBody, Ractor, Record, ShapeRecord, Value};
use crate::sys::{detoured, imports};

/// The VM changes the shape of an object, where we have only a shape and a class. It reads no more of one than this.
type Header = [u64; 2];

imports! {
    statics { ruby_vm_event_local_num }
    unsafe fn rb_wb_protected_newobj_of(ec: Ec, class: Class, flags: u64, size: usize) -> Value;
    unsafe fn rb_shape_get_shape_by_id(shape: u32) -> ShapeRecord;
    safe fn rb_shape_id(shape: ShapeRecord) -> u32;
    unsafe fn rb_shape_get_iv_index(shape: ShapeRecord, name: Id, index: *mut FieldIndex) -> bool;
    unsafe fn rb_shape_get_next_no_warnings(shape: ShapeRecord, object: &Header, name: Id) -> ShapeRecord;
    unsafe fn rb_shape_transition_shape_frozen(object: &Header) -> ShapeRecord;
    unsafe fn rb_gen_ivtbl_get(object: Value, name: Id, record: *mut usize) -> i32;
}

#[inline]
pub(crate) unsafe fn new_object(class: Class, flags: u32, shape: u32, size: usize) -> Value {
    // SAFETY: the caller's promise.
    unsafe { rb_wb_protected_newobj_of(Ec::current(), class, u64::from(shape) << 32 | u64::from(flags), size) }
}

#[inline(always)]
pub fn requested_slot([size, _]: [usize; 2]) -> (u32, usize) {
    (0, size)
}

/// `Method#inspect` reads the second item of an Array of one, and counts on this.
///
/// # Safety
/// The object must be new.
#[inline(always)]
pub unsafe fn clear_slot(object: Value) {
    let body = OBJECT_FIELDS.offset as usize;
    // SAFETY: no slot is smaller.
    unsafe { ((object.start() + body) as *mut u8).write_bytes(0, SLOT_SIZE - body) };
}

#[inline(always)]
pub(crate) fn has_slots(shape: u32) -> bool {
    shape != SHAPE_TOO_COMPLEX
}

#[inline(always)]
pub(crate) fn may_hide_table(shape: u32) -> bool {
    !has_slots(shape)
}

pub(crate) fn describe_shape(shape: u32) -> u32 {
    // SAFETY: the VM has made the shape, and so its ancestors. A root has no parent.
    let record = |shape| unsafe { rb_shape_get_shape_by_id(shape) };
    let parent = |&shape: &u32| Some(record(shape).get(SHAPE_PARENT)).filter(|&parent| parent != u32::MAX);
    let root = std::iter::successors(Some(shape), parent).last().unwrap_or(shape);
    let size_class = root.checked_sub(SHAPE_FIRST_EMPTY).map_or(0, |index| empty_shape(index as u8) & SHAPE_SIZE_CLASS);
    shape | size_class | if record(shape).get(SHAPE_KIND) == SHAPE_KIND_FROZEN { SHAPE_FROZEN } else { 0 }
}

pub(crate) fn empty_shape(size_class: u8) -> u32 {
    u32::from(size_class + 1) << SHAPE_SIZE_CLASS.trailing_zeros() | (SHAPE_FIRST_EMPTY + u32::from(size_class))
}

pub(crate) unsafe fn shape_capacity(shape: u32) -> FieldIndex {
    // SAFETY: the caller's promise.
    unsafe { rb_shape_get_shape_by_id(shape) }.get(SHAPE_CAPACITY)
}

pub(crate) unsafe fn field_index(shape: u32, name: Id) -> Option<FieldIndex> {
    let mut index = 0;
    // SAFETY: the caller's promise, and `index` is writable.
    unsafe { rb_shape_get_iv_index(rb_shape_get_shape_by_id(shape), name, &raw mut index) }.then_some(index)
}

fn header(shape: u32, flags: u32, class: Class) -> Header {
    [u64::from(shape) << 32 | u64::from(BuiltinType::OBJECT.0 | flags), class.address() as u64]
}

pub(crate) unsafe fn shape_adding(shape: u32, name: Id, class: Class) -> u32 {
    // SAFETY: the caller's promise.
    rb_shape_id(unsafe {
        rb_shape_get_next_no_warnings(rb_shape_get_shape_by_id(shape), &header(shape, 0, class), name)
    })
}

pub(crate) unsafe fn shape_freezing(shape: u32) -> u32 {
    // SAFETY: the caller's promise.
    rb_shape_id(unsafe { rb_shape_transition_shape_frozen(&header(shape, FROZEN, crate::Core::Object.class())) })
}

#[inline(always)]
pub(crate) fn class_fields(class: Class) -> (u32, *const Value) {
    (class.value().get(OBJECT_SHAPE), class.get(CLASS_FIELDS).bits() as *const Value)
}

#[inline(always)]
pub(crate) unsafe fn fields_apart(object: Value, name: Id) -> *const Value {
    let mut record = 0;
    // SAFETY: the caller's promise.
    unsafe { rb_gen_ivtbl_get(object, name, &raw mut record) };
    (record + APART_FIELDS) as *const Value
}

/// A build without RJIT lacks the word before those of YJIT. The checks set this.
pub(crate) static MISSING_BYTES: AtomicUsize = AtomicUsize::new(0);

#[inline(always)]
pub(crate) fn jit_words(body: IseqBody) -> IseqBody {
    // SAFETY: only those two fields are read through it.
    unsafe { IseqBody::at(body.address() - MISSING_BYTES.load(Relaxed)).unwrap_unchecked() }
}

pub(crate) fn class_body_special(frame: ControlFrame) -> u64 {
    frame.env().block_handler().bits()
}

#[inline(always)]
pub fn targeted_hooks() -> TargetedHooks {
    TargetedHooks::Global(symbol::ruby_vm_event_local_num.bound_address())
}

thread_local! {
    /// The VM lists no targets. It holds this one on the machine's stack until it has called the tracing hook.
    static TARGET: Cell<Option<Iseq>> = const { Cell::new(None) };
}

pub(crate) fn traced_targets(_: Ractor) -> Option<Vec<Iseq>> {
    detoured::rb_iseq_add_local_tracepoint_recursively.is_bound().then_some(())?;
    let mut family = TARGET.take().map_or(Some(Vec::new()), Iseq::family)?;
    family.retain(|iseq| iseq.has_own_hooks());
    Some(family)
}

pub fn note_target(iseq: Iseq) {
    TARGET.set(Some(iseq));
}
