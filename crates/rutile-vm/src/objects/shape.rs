//! Shapes: which instance variables a plain object has, and where.

use std::num::NonZeroU32;

use crate::abi::*;
use crate::handles::{Class, Id, Record, Shape, Value};
use crate::sys;

impl Class {
    /// The shape of what holds the instance variables of a class or a module, if they are in slots.
    pub fn shape_of_fields(self) -> Option<Shape> {
        Some(self.get(CLASS_FIELDS))
            .filter(|fields| fields.is_heap())
            .and_then(|fields| Shape::with_slots(fields.get(OBJECT_SHAPE)))
    }

    /// The value of an instance variable of a class or a module, if it is in a slot.
    pub fn field(self, name: Id) -> Option<Value> {
        self.get(CLASS_FIELDS).slot(self.shape_of_fields()?, name)
    }
}

impl Shape {
    /// How many shapes the VM has.
    pub fn count() -> u32 {
        sys::rb_object_shape_count().as_fixnum().unwrap_or(0) as u32
    }

    /// Any bits will do for a shape that is only kept and compared. So whatever asks the VM about one checks it first.
    fn existing(self) -> Self {
        let unit = 1 << SHAPE_SIZE_CLASS.trailing_zeros();
        let (index, size_class) = (self.bits() % unit, (self.bits() & SHAPE_SIZE_CLASS) / unit);
        assert!(index < Self::count() && size_class <= SIZE_CLASSES.into());
        self
    }

    fn capacity(self) -> u16 {
        // SAFETY: the shape exists.
        unsafe { sys::rb_yjit_shape_capacity(self.existing()) }
    }

    pub fn with_slots(bits: u32) -> Option<Self> {
        NonZeroU32::new(bits).filter(|_| bits & SHAPE_TOO_COMPLEX == 0).map(Self)
    }

    pub fn bits(self) -> u32 {
        self.0.get()
    }

    pub fn is_frozen(self) -> bool {
        self.bits() & SHAPE_FROZEN != 0
    }

    pub fn frozen(self) -> Self {
        Self(self.0 | SHAPE_FROZEN)
    }

    /// Whether the slots are in the object itself. They are until they outgrow the empty shape of its size class.
    pub fn has_fields_inside(self) -> bool {
        let empty = Self::with_slots(self.bits() & SHAPE_SIZE_CLASS).expect("a plain object has a size class");
        self.capacity() == empty.capacity()
    }

    pub fn index_of(self, name: Id) -> Option<u16> {
        let mut index = 0;
        // SAFETY: the shape exists and is not too complex, and `index` is writable.
        unsafe { sys::rb_shape_get_iv_index(self.existing(), name, &raw mut index) }.then_some(index)
    }

    /// The shape that an instance of `class` takes on gaining `name`, if it has room for it.
    pub fn adding(self, name: Id, class: Class) -> Option<Self> {
        assert!(!self.is_frozen() && self.index_of(name).is_none());
        // SAFETY: the shape is open and lacks the name.
        let next = unsafe { sys::rb_shape_transition_add_ivar_no_warnings(class, self, name) };
        Self::with_slots(next.bits()).filter(|&next| next.capacity() == self.capacity())
    }
}
