//! Finding and adding keys in the sets of symbols and of deduplicated Strings, while there is one Ractor.
//!
//! The VM's own function is made for Ractors that race. It hashes a new key twice, and never fills the place of a deleted
//! one. So a String that dies and returns at every collection, as the keys of parsed documents do, lies one step
//! further along its path each time, and the set grows with nothing in it.

use crate::abi::*;
use crate::handles::{Record, Value};
use crate::sys;

/// Where the VM keeps one of its sets. The set itself may be replaced or moved.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Interned(pub(crate) *const Value);

impl InternSet {
    /// The places that a search for this hash visits, without end.
    #[inline(always)]
    fn path(&self, hash: u64) -> impl Iterator<Item = *mut InternPlace> + use<> {
        let (places, mask) = (self.places, self.capacity as usize - 1);
        (0..).scan(hash as usize, move |index, step| {
            *index += step;
            Some(places.wrapping_add(*index & mask))
        })
    }
}

impl Interned {
    #[inline(always)]
    fn set(self) -> *mut InternSet {
        // SAFETY: the VM keeps a set there.
        (unsafe { self.0.read() }.start() + DATA_POINTER.offset as usize) as *mut InternSet
    }

    /// The set's own key that matches this one. If there is none, it is created from `key` and `data`, and added. `None`
    /// if the set must first be made anew.
    ///
    /// # Safety
    /// The layout must have been checked, there must be one Ractor, and the arguments must suit the set. It may raise.
    #[inline(always)]
    pub unsafe fn find_or_add(self, key: Value, data: usize) -> Option<Value> {
        // SAFETY: the caller's promise. Creating a key may collect garbage, which only deletes keys and moves the set.
        unsafe {
            let set = &*self.set();
            if u64::from(set.used) * 4 >= u64::from(set.capacity) * u64::from(INTERN_FULL_QUARTERS) {
                return None;
            }
            let kind = &*set.kind;
            let hash = Some((kind.hash)(key) & !INTERN_PASSED).filter(|&hash| hash != 0)?;
            for place in set.path(hash).map(|place| &*place) {
                if place.hash & !INTERN_PASSED == hash && !is_gone(place.key) && (kind.matches)(key, place.key) {
                    return Some(place.key);
                }
                if place.hash & INTERN_PASSED == 0 {
                    break;
                }
            }
            let created = (kind.create)(key, data);
            self.add(created, hash);
            Some(created)
        }
    }

    /// Takes the first place on the path that is empty, deleted, or has a dead key with this hash.
    ///
    /// # Safety
    /// As for `find_or_add`, and the set must have room.
    #[inline(never)]
    unsafe fn add(self, key: Value, hash: u64) {
        // SAFETY: the set is not full, and nothing else runs meanwhile.
        unsafe {
            let set = &mut *self.set();
            for place in set.path(hash).map(|place| &mut *place) {
                match place.key.bits() {
                    0 => set.used += 1,
                    INTERN_DELETED => set.deleted -= 1,
                    // When that is swept, the VM looks for it in vain, as it does after its own function.
                    _ if place.hash & !INTERN_PASSED == hash && is_gone(place.key) => {}
                    _ => {
                        place.hash |= INTERN_PASSED;
                        continue;
                    }
                }
                return *place = InternPlace { hash: hash | place.hash & INTERN_PASSED, key };
            }
        }
    }
}

/// Whether a place has no key, or one that is only waiting to be swept.
#[inline(always)]
fn is_gone(key: Value) -> bool {
    // SAFETY: an object is in the set until it is swept.
    key == Value::FALSE || (key.is_heap() && unsafe { sys::rb_objspace_garbage_object_p(key) } != 0)
}
