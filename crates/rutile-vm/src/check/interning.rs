//! The sets of symbols and of deduplicated Strings. Only the replacement that searches them rests on these.

use std::cell::Cell;
use std::mem::offset_of;

use super::*;
use crate::objects::Interned;

const CAPACITY: usize = 16;

/// The keys are fixnums, with their hash above their low byte.
fn key(hash: usize, serial: usize) -> usize {
    hash << 8 | fixnum(serial as i64 + 1)
}

unsafe extern "C" fn hash(key: Value) -> u64 {
    key.bits() >> 8
}

unsafe extern "C" fn matches(key: Value, other: Value) -> bool {
    key == other
}

unsafe extern "C" fn create(key: Value, _: usize) -> Value {
    key
}

/// The VM's structure has one more function, which may be missing.
#[repr(C)]
struct WholeKind(InternKind, usize);

static KIND: WholeKind = WholeKind(InternKind { hash, matches, create }, 0);

pub fn check() -> CheckResult {
    let kind = &raw const KIND as usize;
    // The VM calls these in its own order, so there is no safe way to ask it. They are seen to work below.
    claim!(InternKind.hash).holds(kind, hash as *const ())?;
    claim!(InternKind.matches).holds(kind, matches as *const ())?;
    claim!(InternKind.create).holds(kind, create as *const ())?;
    // SAFETY: the set's functions take any word.
    let holder = Cell::new(unsafe { ask!(rb_concurrent_set_new(kind, CAPACITY)) });
    let (address, set) = (holder.as_ptr() as usize, holder.get() + DATA_POINTER.word());
    // SAFETY: likewise.
    let add = |key: usize| unsafe { ask!(rb_concurrent_set_find_or_insert(address, key, 0)) };
    (0..4).for_each(|serial| _ = add(key(3, serial)));
    // SAFETY: likewise.
    unsafe { ask!(rb_concurrent_set_delete_by_identity(holder.get(), key(3, 1))) };

    claim!(InternSet.used).holds(set, 4)?;
    claim!(InternSet.capacity).holds(set, CAPACITY)?;
    claim!(InternSet.deleted).holds(set, 1)?;
    claim!(InternSet.kind).holds(set, kind)?;
    let place = |places: usize, index: usize| places.wrapping_add(index * size_of::<InternPlace>());
    let places = claim!(InternSet.places).leads(set, |places| read(place(places, 9), 0) == 3)?;
    claim!(InternPlace.hash).holds(place(places, 9), 3)?;
    claim!(InternPlace.key).holds(place(places, 9), key(3, 3))?;
    claim!(INTERN_PASSED).is(read(place(places, 6), offset_of!(InternPlace, hash)) ^ 3)?;
    claim!(INTERN_DELETED).is(read(place(places, 4), offset_of!(InternPlace, key)))?;

    let agrees = |serial| {
        let key = key(3, serial);
        // SAFETY: the layout has been checked, and no other Ractor has this set.
        unsafe {
            Interned(address as *const Value).find_or_add(Value(key as u64), 0).map(Word::word) == Some(key)
                && ask!(rb_concurrent_set_find(address, key)) == key
        }
    };
    if !(2..6).all(agrees) {
        return Err("way of interning".into());
    }
    let first = holder.get();
    let fitted = (1..CAPACITY).take_while(|&hash| (add(key(hash + CAPACITY, 0)), holder.get()).1 == first).count();
    claim!(INTERN_FULL_QUARTERS).is((5 + fitted) * 4 / CAPACITY)
}
