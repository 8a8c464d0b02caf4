//! Reading an instance variable of any object, for the sites that cannot be specialized for a shape.
//!
//! The VM walks from a shape towards the root to find a name. A shape never changes, so the answer is remembered.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::abi::*;
use crate::handles::{Id, Record, Shape, Value};
use crate::sys;

/// Each word has a name, the number of a shape, and the slot that the shape gives to the name. Neither is ever freed.
static SLOTS: [AtomicU64; 4096] = [const { AtomicU64::new(0) }; 4096];

const NUMBER_BITS: u32 = SHAPE_SIZE_CLASS.trailing_zeros();
const NAME_BITS: u32 = u64::BITS - NUMBER_BITS - u16::BITS;
const NO_SLOT: u16 = u16::MAX;

impl Shape {
    /// This is `index_of`, for a shape that is known to exist.
    #[inline(always)]
    pub fn recall_index(self, name: Id) -> Option<u16> {
        let number = u64::from(self.bits()) % (1 << NUMBER_BITS);
        // The names in a class were mostly made one after another, so a shape's answers share lines of the cache.
        let place = &SLOTS[((number.wrapping_mul(0x9e37_79b9) >> 16) + (name.bits() >> 4)) as usize % SLOTS.len()];
        let (question, known) = (name.bits() << NUMBER_BITS | number, place.load(Relaxed));
        let slot = if known >> u16::BITS == question { known as u16 } else { self.learn_index(name, question, place) };
        Some(slot).filter(|&slot| slot != NO_SLOT)
    }

    #[inline(never)]
    fn learn_index(self, name: Id, question: u64, place: &AtomicU64) -> u16 {
        let mut slot = NO_SLOT;
        // SAFETY: the shape is an object's, and has slots.
        unsafe { sys::rb_shape_get_iv_index(self, name, &raw mut slot) };
        if name.bits() >> NAME_BITS == 0 {
            place.store(question << u16::BITS | u64::from(slot), Relaxed);
        }
        slot
    }
}

/// Where an object has an instance variable.
pub enum FieldSpot {
    Absent,
    /// In this slot of the holder.
    In(Value, u16),
    /// In this slot of a holder that the VM keeps apart from the object.
    Apart(u16),
}

impl Value {
    /// `None` for an object that has a table of variables, or is the VM's own. There must be one Ractor, since others may
    /// not read every object's.
    #[inline(always)]
    pub fn locate_field(self, name: Id) -> Option<FieldSpot> {
        let (holder, is_apart) = match self.builtin_type() {
            BuiltinType::OBJECT => (self, false),
            BuiltinType::CLASS | BuiltinType::MODULE => (self.as_module()?.get(CLASS_FIELDS), false),
            BuiltinType::INTERNAL | BuiltinType::INCLUDED => return None,
            _ => (self, true),
        };
        if !holder.is_heap() || holder.get(OBJECT_SHAPE) == 0 {
            return Some(FieldSpot::Absent);
        }
        Some(match Shape::with_slots(holder.get(OBJECT_SHAPE))?.recall_index(name) {
            None => FieldSpot::Absent,
            Some(index) if is_apart => FieldSpot::Apart(index),
            Some(index) => FieldSpot::In(holder, index),
        })
    }

    /// # Safety
    /// It must be a plain object or a holder of instance variables, and have that slot filled.
    #[inline(always)]
    pub unsafe fn slot_at(self, index: u16) -> Value {
        let inline = self.start() + OBJECT_FIELDS.offset as usize;
        let fields = if self.get(OBJECT_FLAGS) & FIELDS_ON_HEAP != 0 { self.get(OBJECT_FIELDS) } else { inline };
        // SAFETY: the caller's promise.
        unsafe { (fields as *const Value).add(index.into()).read() }
    }
}
