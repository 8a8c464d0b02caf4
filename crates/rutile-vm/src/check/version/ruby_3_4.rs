//! The numbers that only CRuby 3.4 has, or that it shows in a way of its own. The file for 4.0 describes these functions.

use std::sync::atomic::Ordering::Relaxed;

use super::*;
use crate::version;

oracles::declare! { rb_obj_gc_flags rb_shape_obj_too_complex }

pub fn shapes([small, frozen, larger]: [usize; 3], _: usize) -> CheckResult {
    let object = Forgery::filled(0);
    // SAFETY: it reads only the header.
    let is_too_complex =
        |shape: usize| unsafe { oracles::call(&rb_shape_obj_too_complex, &[object.set(0, shape << 32)]) };
    claim!(SHAPE_TOO_COMPLEX).passes(|shape| is_too_complex(shape) as u8 != 0)?;
    claim!(SHAPE_FIRST_EMPTY).is(larger - 1)?;
    // SAFETY: each is an object's shape.
    let record = |shape: usize| unsafe { version::rb_shape_get_shape_by_id(shape as u32) }.address();
    claim!(SHAPE_PARENT).holds(record(frozen), small)?;
    claim!(SHAPE_PARENT).holds(record(larger), u32::MAX)?;
    claim!(SHAPE_CAPACITY).holds(record(larger), (2 * SLOT_SIZE - OBJECT_FIELDS.word()) / WORD.word())?;
    together([claim!(SHAPE_KIND), claim!(SHAPE_KIND_FROZEN)], |[field, kind]| {
        [frozen, small, larger].map(|shape| field.read(record(shape)) == Some(kind.value)) == [true, false, false]
    })
}

pub fn fields(class: usize) -> CheckResult {
    claim!(CLASS_FIELDS).leads(class, |fields| read(fields, 0) == symbol("sample"))?;
    let (string, name, mut record) = (objects::string(b""), Id::named("@a"), 0);
    // SAFETY: a new String takes an instance variable without calling Ruby.
    unsafe {
        ask!(rb_ivar_set(string, name, fixnum(7)));
        version::rb_gen_ivtbl_get(Value(string as u64), name, &raw mut record);
    }
    claim!(word APART_FIELDS).holds(record, fixnum(7))
}

pub fn payload(offset: usize) -> CheckResult {
    let has_rjit = offset != (BODY_EXCEPTION_CALLS.offset + WORD).word();
    let missing = if has_rjit { 0 } else { WORD.word() };
    version::MISSING_BYTES.store(missing, Relaxed);
    claim!(BODY_PAYLOAD).is(offset + missing)
}

pub fn hooks(witnesses: Witnesses) -> CheckResult {
    // After the attributes comes one byte, which tells the parser, and then padding up to a word.
    claim!(SPARE_HALF).is(BODY_BUILTIN_ATTRIBUTES.offset + WORD)?;
    let parser_and_padding = read(read(witnesses.method("breaks"), ISEQ_BODY), SPARE_HALF - 4);
    claim!(SPARE_HALF).passes(|half| half % 8 == 4 && parser_and_padding <= 1)
}

#[cfg(debug_assertions)]
pub fn targeted_hooks(_: usize, count: usize) -> CheckResult {
    let seen = read(version::symbol::ruby_vm_event_local_num.address(), 0) as u32;
    (seen.word() == count).then_some(()).ok_or("count of targeted hooks".into())
}

#[cfg(debug_assertions)]
pub fn listed_fields(bare: [usize; 2], annotated: usize) -> CheckResult {
    claim!(SWEEP_HAS_FIELDS).marks(&[annotated], &bare)
}

pub fn is_described_as(object: usize, word: &str) -> bool {
    let names = Forgery::filled(0);
    // SAFETY: each caller has an object, and there is room for that many names.
    let count = unsafe { oracles::call(&rb_obj_gc_flags, &[object, names.address(), Forgery::WORDS]) };
    (0..count).any(|index| read(names.address(), index * WORD.word()) == Id::named(word).word())
}
