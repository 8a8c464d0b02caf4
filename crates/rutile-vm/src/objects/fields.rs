//! Reading an instance variable of any object, for the sites that cannot be specialized for a shape.
//!
//! The VM walks from a shape towards the root to find a name. A shape never changes, so the answer is remembered.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::abi::*;
use crate::handles::{Id, Record, Value};
use crate::version;

/// Each word has a name, the number of a shape, and the slot that the shape gives to the name. Neither is ever freed.
static SLOTS: [AtomicU64; 4096] = [const { AtomicU64::new(0) }; 4096];

const NUMBER_BITS: u32 = SHAPE_SIZE_CLASS.trailing_zeros();
const NAME_BITS: u32 = u64::BITS - NUMBER_BITS - u16::BITS;
const NO_SLOT: u16 = u16::MAX;

/// The slot that an object with this in its header has for the name, if any. The outer `None` is for one that has a table.
///
/// # Safety
/// The shape must be one that the VM has made.
#[inline(always)]
pub unsafe fn recall_slot(shape: u32, name: Id) -> Option<Option<FieldIndex>> {
    version::has_slots(shape).then_some(())?;
    let number = u64::from(shape) % (1 << NUMBER_BITS);
    // The names in a class were mostly made one after another, so a shape's answers share lines of the cache.
    let place = &SLOTS[((number.wrapping_mul(0x9e37_79b9) >> 16) + (name.bits() >> 4)) as usize % SLOTS.len()];
    let (question, known) = (name.bits() << NUMBER_BITS | number, place.load(Relaxed));
    if known >> u16::BITS == question {
        return Some(Some(known as u16).filter(|&slot| slot != NO_SLOT).map(|slot| slot as FieldIndex));
    }
    // SAFETY: the caller's promise.
    Some(unsafe { learn_slot(shape, name, question, place) })
}

#[inline(never)]
unsafe fn learn_slot(shape: u32, name: Id, question: u64, place: &AtomicU64) -> Option<FieldIndex> {
    // SAFETY: the shape is an object's, and has slots.
    let slot = unsafe { version::field_index(shape, name) };
    if name.bits() >> NAME_BITS == 0 && slot.is_none_or(|slot| u64::from(slot) < NO_SLOT.into()) {
        place.store(question << u16::BITS | slot.map_or(NO_SLOT.into(), u64::from), Relaxed);
    }
    slot
}

impl Value {
    /// The first instance variable of a plain object.
    #[inline(always)]
    pub(crate) fn fields(self) -> *const Value {
        let is_inside = self.get(OBJECT_FLAGS) & FIELDS_PLACE == FIELDS_INSIDE;
        (if is_inside { self.start() + OBJECT_FIELDS.offset as usize } else { self.get(OBJECT_FIELDS) }) as *const Value
    }

    /// The slot of an instance variable, if the object has it. The outer `None` is for an object that has a table of
    /// variables or is the VM's own, and for any but a plain one once other Ractors may be forbidden to read it.
    #[inline(always)]
    pub fn locate_field(self, name: Id) -> Option<Option<FieldIndex>> {
        let shape = match self.builtin_type() {
            BuiltinType::OBJECT => self.get(OBJECT_SHAPE),
            _ if crate::is_multi_ractor() => return None,
            BuiltinType::CLASS | BuiltinType::MODULE => version::class_fields(self.as_module()?).0,
            BuiltinType::INTERNAL | BuiltinType::INCLUDED => return None,
            _ if self.is_heap() => self.get(OBJECT_SHAPE),
            _ => 0,
        };
        // SAFETY: the shape is an object's.
        if shape == 0 { Some(None) } else { unsafe { recall_slot(shape, name) } }
    }

    /// The value of an instance variable, or `missing`. `None` is as for `locate_field`.
    #[inline(always)]
    pub fn read_field(self, name: Id, missing: Value) -> Option<Value> {
        let Some(slot) = self.locate_field(name)? else { return Some(missing) };
        // SAFETY: the object's shape says that it has that slot.
        unsafe {
            let fields = match self.as_module() {
                _ if self.is(BuiltinType::OBJECT) => self.fields(),
                Some(module) => version::class_fields(module).1,
                None => version::fields_apart(self, name),
            };
            Some(fields.add(slot as usize).read())
        }
    }
}
