//! The numbers that only CRuby 4.0 has, or that it shows in a way of its own. The comments here serve for the other versions too.

use super::*;

oracles::declare! { rb_gc_object_metadata rb_jit_shape_too_complex_p }

/// The first two shapes are those of a small object before and after it is frozen, and the third of a new, larger one.
pub fn shapes([small, frozen, larger]: [usize; 3], size_classes: usize) -> CheckResult {
    claim!(SHAPE_FROZEN).is(frozen ^ small)?;
    // SAFETY: it only tests a bit.
    claim!(SHAPE_TOO_COMPLEX).passes(|bit| unsafe { oracles::call(&rb_jit_shape_too_complex_p, &[bit]) } as u8 != 0)?;
    claim!(SHAPE_SIZE_CLASS).passes(|mask| {
        [small, larger].map(|shape| (shape & mask) >> mask.trailing_zeros()) == [1, 2]
            && mask >> mask.trailing_zeros() >= size_classes
    })
}

/// The instance variables of what is no plain object. The class's first is `:sample`.
pub fn fields(class: usize) -> CheckResult {
    let holds_the_variable = |it| internal_kind(it).is_some() && read(it, OBJECT_FIELDS) == symbol("sample");
    claim!(CLASS_FIELDS).leads(class, holds_the_variable).map(drop)
}

/// The VM's accessor has read the payload at this offset.
pub fn payload(offset: usize) -> CheckResult {
    claim!(BODY_PAYLOAD).is(offset)
}

/// What can be seen of hooks while there are none, and of the spare halves.
pub fn hooks(_: Witnesses) -> CheckResult {
    claim!(SPARE_HALF).is(ISEQ_SPARE.offset - 4)
}

/// The Ractor has this many hooks on single methods, each of which is written with `def`.
#[cfg(debug_assertions)]
pub fn targeted_hooks(ractor: usize, count: usize) -> CheckResult {
    claim!(RACTOR_TARGETED_HOOKS).holds(ractor, count)?;
    let table =
        claim!(RACTOR_TARGETS).leads(ractor, |table| read(table, std::mem::offset_of!(Table, count)) >= count)?;
    // SAFETY: it is a table.
    let entries = unsafe { &*(table as *const Table) }.entries();
    together([claim!(HOOKS_KIND), claim!(HOOKS_ON_ISEQ)], |[field, kind]| {
        entries.iter().all(|entry| field.read(entry.value.word()) == Some(kind.value))
    })
}

/// These are the headers of Strings that have no instance variables, and of one that has.
#[cfg(debug_assertions)]
pub fn listed_fields([bare, frozen]: [usize; 2], annotated: usize) -> CheckResult {
    claim!(SWEEP_HAS_FIELDS).passes(|mask| mask == !(bare ^ frozen) >> 32 << 32 && annotated & mask != 0)
}

/// Whether the collector uses this word of the object.
pub fn is_described_as(object: usize, word: &str) -> bool {
    // SAFETY: each caller has an object. Its description is pairs of a name and a value, up to a zero.
    let (word, entries) = (Id::named(word).word(), unsafe { oracles::call(&rb_gc_object_metadata, &[object]) });
    (0..).map(|index: usize| read(entries, 16 * index)).take_while(|&name| name != 0).any(|name| name == word)
}
