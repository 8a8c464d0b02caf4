//! What code needs to make an object without calling its class.

use std::sync::OnceLock;

use super::{Coding, Opaque};
use crate::abi::*;
use crate::collector::Heap;
use crate::handles::{Class, Record, Shape, Value};
use crate::{sys, version};

/// A *blank* is a new object, but for the words that follow its header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blank {
    pub class: Opaque<Class>,
    pub flags: u32,
    /// The bits of a `Shape`, or zero.
    pub shape: u32,
    pub size_class: u8,
}

#[inline]
fn size_class(words: usize) -> Option<u8> {
    Some(size_class_for(OBJECT_FIELDS.offset as usize + words * WORD as usize)).filter(|&class| class < SIZE_CLASSES)
}

impl Blank {
    /// Those of a new plain object.
    pub const OBJECT_FLAGS: u32 = BuiltinType::OBJECT.0 | FIELDS_INSIDE;

    /// An instance of a class that makes plain objects.
    pub fn object(class: Class) -> Self {
        let size_class = size_class(class.get(CLASS_FIELD_COUNT) as usize).unwrap_or(0);
        Self { class: class.into(), flags: Self::OBJECT_FLAGS, shape: version::empty_shape(size_class), size_class }
    }

    /// An Array of this length, or `None` if the items do not fit in a slot.
    #[inline]
    pub fn array(length: usize) -> Option<Self> {
        let flags = Self::array_flags(length);
        Some(Self { class: Core::Array.class().into(), flags, shape: 0, size_class: size_class(length)? })
    }

    #[inline]
    pub(super) fn array_flags(length: usize) -> u32 {
        BuiltinType::ARRAY.0 | ARRAY_EMBEDDED | (length as u32) << ARRAY_EMBEDDED_LENGTH_SHIFT
    }

    /// A Range. Its words are the two ends, and whether the second is left out.
    pub fn range() -> Option<Self> {
        static RANGE: OnceLock<Option<Blank>> = OnceLock::new();
        *RANGE.get_or_init(|| {
            // SAFETY: two fixnums make a range without calling Ruby.
            let sample = unsafe { sys::rb_range_new(Value::fixnum(0), Value::fixnum(1), 0) };
            let (class, shape) = (Core::Range.class(), sample.get(OBJECT_SHAPE));
            // SAFETY: it is a heap object.
            let is_plain =
                unsafe { sys::rb_gc_obj_slot_size(sample) } == SLOT_SIZE && sample.flags() & STRUCT_EMBEDDED != 0;
            is_plain.then_some(Self { class: class.into(), flags: sample.flags(), shape, size_class: 0 })
        })
    }

    /// A String of one byte. Its words are its length and that byte.
    pub fn character(coding: Coding) -> Self {
        let flags = BuiltinType::STRING.0 | coding.bits();
        Self { class: Core::String.class().into(), flags, shape: 0, size_class: 0 }
    }

    /// An instance of a class made by `Struct.new`, and how many words it has. Its members start out nil, and any word
    /// after them zero. `None` if they do not fit in a slot.
    pub fn record(class: Class) -> Option<(Self, usize)> {
        Self::like_sample(class.inherits(Core::Struct.class()).then_some(class)?, |_| {})
    }

    /// The same for a class made by `Data.define`, whose instances are frozen.
    pub fn data(class: Class) -> Option<(Self, usize)> {
        Self::like_sample(class, |sample| _ = sys::rb_obj_freeze(sample))
    }

    fn like_sample(class: Class, prepare: impl FnOnce(Value)) -> Option<(Self, usize)> {
        class.makes_records().then_some(())?;
        // SAFETY: such a class allocates without raising. No one is to meet the sample.
        unsafe {
            let sample = sys::rb_obj_alloc(class.value());
            prepare(sample);
            let (size, flags, shape) = (sys::rb_gc_obj_slot_size(sample), sample.flags(), sample.get(OBJECT_SHAPE));
            sys::rb_obj_hide(sample);
            let blank = Self { class: class.into(), flags, shape, size_class: size_class_for(size) };
            let room = (size - OBJECT_FIELDS.offset as usize) / WORD as usize;
            (flags & STRUCT_EMBEDDED != 0).then_some((blank, room.min(blank.members() + 1)))
        }
    }

    pub fn members(self) -> usize {
        ((self.flags & STRUCT_EMBEDDED) >> STRUCT_EMBEDDED.trailing_zeros()) as usize
    }

    pub fn builtin_type(self) -> BuiltinType {
        BuiltinType(self.flags & TYPE_MASK)
    }

    pub fn length(self) -> u32 {
        self.flags >> ARRAY_EMBEDDED_LENGTH_SHIFT & ARRAY_EMBEDDED_LENGTH_MASK
    }

    pub fn with_shape(self, shape: Shape) -> Self {
        Self { shape: shape.bits(), flags: self.flags | if shape.is_frozen() { FROZEN } else { 0 }, ..self }
    }

    pub fn header(self) -> u64 {
        u64::from(self.shape & SHAPE_IN_HEADER) << 32 | u64::from(self.flags)
    }

    /// The class, the builtin type and the size class in one word, for `unpack`. An address has bits to spare.
    pub fn pack(self) -> u64 {
        u64::from(self.builtin_type().0) << 56 | self.class.address() as u64 | u64::from(self.size_class)
    }

    /// A blank of that kind and size, with no more than its type in its header.
    ///
    /// # Safety
    /// The word must be from `pack`, and its class alive.
    pub unsafe fn unpack(word: u64) -> Self {
        // SAFETY: the caller's promise.
        let class = unsafe { Class::at((word << 8 >> 8) as usize & !7).unwrap_unchecked() };
        Self { class: class.into(), flags: (word >> 56) as u32, shape: 0, size_class: word as u8 & 7 }
    }

    /// # Safety
    /// The words that the header speaks of must be filled before the collector next runs.
    #[inline]
    pub unsafe fn allocate(self) -> Value {
        let (class, shape, size) = (self.class.open(), self.shape & SHAPE_IN_HEADER, slot_size(self.size_class));
        // SAFETY: the header is one that the VM itself gives such an object.
        unsafe {
            Heap::take_slot(class.value(), self.flags, shape, size)
                .unwrap_or_else(|| version::new_object(class, self.flags, shape, size))
        }
    }
}

impl Value {
    /// Sets one of the words that follow the header.
    ///
    /// # Safety
    /// The object must be from `Blank::allocate`, and have room for that word.
    pub unsafe fn fill(self, index: usize, value: Value) {
        // SAFETY: the caller's promise.
        unsafe { ((self.bits() as usize + OBJECT_FIELDS.offset as usize) as *mut Value).add(index).write(value) };
        let are_hints = self.is(BuiltinType::HASH) && OBJECT_FIELDS.offset + index as i32 * WORD == HASH_HINTS.offset;
        if !self.is(BuiltinType::STRING) && !are_hints {
            self.note_reference(value);
        }
    }
}
