//! Shapes: which instance variables a plain object has, and where.

use std::num::NonZeroU32;

use crate::abi::*;
use crate::handles::{Class, Id, Shape};
use crate::{sys, version};

impl Class {
    /// The shape of the instance variables of a class or a module, if they are in slots.
    pub fn shape_of_fields(self) -> Option<Shape> {
        Shape::of_header(version::class_fields(self).0)
    }
}

impl Shape {
    /// How many shapes the VM has.
    pub fn count() -> u32 {
        sys::rb_object_shape_count().as_fixnum().unwrap_or(0) as u32
    }

    /// The shape that an object's header names, unless that has no slots, or more than code counts.
    pub(crate) fn of_header(word: u32) -> Option<Self> {
        let shape = version::has_slots(word).then(|| Self::from_bits(version::describe_shape(word)))??;
        (shape.capacity() <= u16::MAX.into()).then_some(shape)
    }

    pub fn from_bits(bits: u32) -> Option<Self> {
        NonZeroU32::new(bits).map(Self)
    }

    pub fn bits(self) -> u32 {
        self.0.get()
    }

    /// What the header of an object with this shape has.
    pub fn in_header(self) -> u32 {
        self.bits() & SHAPE_IN_HEADER
    }

    /// One more than the size class of a plain object. For any other it is zero.
    fn size(self) -> u8 {
        ((self.bits() & SHAPE_SIZE_CLASS) >> SHAPE_SIZE_CLASS.trailing_zeros()) as u8
    }

    /// Any bits will do for a shape that is only kept and compared. So whatever asks the VM about one checks it first.
    fn existing(self) -> u32 {
        let number = self.bits() % (1 << SHAPE_SIZE_CLASS.trailing_zeros());
        assert!(number < Self::count() && self.size() <= SIZE_CLASSES && version::has_slots(self.in_header()));
        self.in_header()
    }

    fn capacity(self) -> u64 {
        // SAFETY: the shape exists.
        unsafe { version::shape_capacity(self.existing()) }.into()
    }

    pub fn is_frozen(self) -> bool {
        self.bits() & SHAPE_FROZEN != 0
    }

    /// `None` if the VM has run out of shapes.
    pub fn frozen(self) -> Option<Self> {
        // SAFETY: the shape exists.
        Self::of_header(unsafe { version::shape_freezing(self.existing()) })
    }

    /// Whether the slots are in the object itself. They are until they outgrow the empty shape of its size class.
    pub fn has_fields_inside(self) -> bool {
        let size_class = self.size().checked_sub(1).expect("a plain object has a size class");
        Self::from_bits(version::empty_shape(size_class)).is_some_and(|empty| self.capacity() == empty.capacity())
    }

    pub fn index_of(self, name: Id) -> Option<u16> {
        // SAFETY: the shape exists.
        unsafe { version::field_index(self.existing(), name) }.map(|index| u64::from(index) as u16)
    }

    /// The shape that an instance of `class` takes on gaining `name`, if it has room for it.
    pub fn adding(self, name: Id, class: Class) -> Option<Self> {
        assert!(!self.is_frozen() && self.index_of(name).is_none());
        // SAFETY: the shape exists, is open and lacks the name.
        let next = unsafe { version::shape_adding(self.existing(), name, class) };
        Self::of_header(next).filter(|&next| next.capacity() == self.capacity())
    }
}
