//! Freeing the dead objects of a page that own nothing, or only buffers of ours.
//!
//! The collector's own sweep of the page follows. It finds these slots marked, and so passes over them.

use std::ptr::NonNull;

use super::Heap;
use super::buffers::{self, Buffer};
use crate::abi::*;
use crate::handles::{Record, Value};
use crate::sys::{read_global, symbol};
use crate::version;

/// How far ahead of the object in hand to fetch, in slots.
const LOOKAHEAD: usize = 12;

/// Any but a plain object keeps its instance variables in a table.
const LISTED: u64 = SWEEP_HAS_ID | SWEEP_HAS_FIELDS;

/// For each type, which bits of a header to look at, and what they are in an object that owns nothing and that no table of
/// the VM's lists. One test for all types leaves the processor no branch to mispredict.
static BARE: [(u64, u64); TYPE_MASK as usize + 1] = {
    const fn rule(flags: u32, listed: u64, wanted: u32) -> (u64, u64) {
        (listed | (SWEEP_HAS_FINALIZER | flags) as u64, wanted as u64)
    }
    let mut rules = [(0, 1); TYPE_MASK as usize + 1];
    rules[BuiltinType::OBJECT.0 as usize] = rule(FIELDS_PLACE, SWEEP_HAS_ID, FIELDS_INSIDE);
    rules[BuiltinType::STRING.0 as usize] = rule(STRING_ON_HEAP | SWEEP_INTERNED, LISTED, 0);
    rules[BuiltinType::ARRAY.0 as usize] = rule(ARRAY_EMBEDDED, LISTED, ARRAY_EMBEDDED);
    rules[BuiltinType::HASH.0 as usize] = rule(HASH_HAS_TABLE, LISTED, 0);
    rules[BuiltinType::FLOAT.0 as usize] = rule(0, LISTED, 0);
    rules[BuiltinType::RATIONAL.0 as usize] = rule(0, LISTED, 0);
    rules
};

/// Frees what `object` owns, if that is all that freeing it takes.
#[inline(always)]
unsafe fn release(object: Value) -> bool {
    // SAFETY: a dead object keeps its header until it is swept.
    let header = unsafe { (object.bits() as *const u64).read() };
    let (bits, bare) = BARE[(header as u32 & TYPE_MASK) as usize];
    // SAFETY: the caller's promise.
    (header & bits == bare && !version::may_hide_table((header >> 32) as u32))
        || unsafe { release_buffers(object, header) }
}

#[inline(always)]
unsafe fn release_buffers(object: Value, header: u64) -> bool {
    // SAFETY: each address is that of a block which the dead object owns.
    let free = |address: usize| unsafe { Buffer::at(address as *mut u8).map(|buffer| buffer.recycle()).is_some() };
    // SAFETY: each offset is of a word that such an object has.
    let word = |offset: usize| unsafe { ((object.start() + offset) as *const usize).read() };
    let (flags, is_unlisted) = (header as u32, header & LISTED == 0);
    match BuiltinType(flags & TYPE_MASK) {
        _ if flags & SWEEP_HAS_FINALIZER != 0 => false,
        BuiltinType::STRING if is_unlisted && flags & SWEEP_INTERNED == 0 => {
            flags & SWEEP_BORROWED_BYTES != 0 || free(object.get(STRING_BYTES))
        }
        BuiltinType::ARRAY if is_unlisted => flags & ARRAY_SHARED != 0 || free(object.get(ARRAY_HEAP_ITEMS)),
        BuiltinType::HASH if is_unlisted => {
            // SAFETY: a Hash that is not bare has a table in its slot, which owns both blocks.
            unsafe {
                let table = &*((object.start() + HASH_TABLE) as *const Table);
                owned([table.bins as usize, table.entries as usize])
                    .map(|all| all.for_each(|it| it.recycle()))
                    .is_some()
            }
        }
        BuiltinType(SWEEP_MATCH) if is_unlisted && word(SWEEP_MATCH_OFFSETS) == 0 => {
            let lists = [MATCH_STARTS, MATCH_ENDS].map(|list| word(MATCH_REGISTERS + list.offset as usize));
            let has_lists = word(MATCH_REGISTERS + MATCH_CAPACITY.offset as usize) as u32 != 0;
            // SAFETY: registers that have room own both lists, and the collector was not told of those.
            !has_lists || unsafe { owned(lists).map(|all| all.for_each(|it| _ = it.recycle_uncounted())).is_some() }
        }
        BuiltinType::OBJECT if header & SWEEP_HAS_ID == 0 && version::has_slots((header >> 32) as u32) => {
            free(object.get(OBJECT_FIELDS))
        }
        BuiltinType::STRUCT => is_unlisted && flags & STRUCT_EMBEDDED != 0,
        BuiltinType::INTERNAL if header & SWEEP_HAS_ID == 0 => match flags >> IMEMO_TYPE_SHIFT & IMEMO_TYPE_MASK {
            0 => free(word(SWEEP_ENVIRONMENT_BUFFER)),
            kind => kind <= SWEEP_LAST_BARE_INTERNAL,
        },
        _ => false,
    }
}

/// The buffers at those addresses that are not null, if all are ours.
#[inline(always)]
unsafe fn owned(addresses: [usize; 2]) -> Option<impl Iterator<Item = Buffer>> {
    // SAFETY: each is null, or the address of a block which a dead object owns.
    let buffers = addresses.map(|address| unsafe { Buffer::at(address as *mut u8) });
    let are_ours = buffers.iter().zip(addresses).all(|(buffer, address)| buffer.is_some() || address == 0);
    are_ours.then(|| buffers.into_iter().flatten())
}

/// The collector's account of one page that it is about to sweep.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Sweep(NonNull<u8>);

impl Sweep {
    /// Frees the objects that it can, and returns whether there were any.
    ///
    /// # Safety
    /// The collector must sweep the page next.
    pub unsafe fn free_plain_objects(self) -> bool {
        let is_watched = read_global::<u32>(&symbol::ruby_vm_event_flags) & SWEEP_EVENT != 0;
        if is_watched || Heap::state() & SWEEP_COMPACTING != 0 {
            return false;
        }
        // SAFETY: the caller's promise. Attaching has checked the layouts of the context and of the page's record.
        unsafe {
            let freed = Page(self.0.cast().read()).sweep();
            *self.0.add(SWEEP_FREED_COUNT).cast::<u32>().as_ptr() += freed;
            buffers::tell_collector();
            freed > 0
        }
    }
}

/// A page's record. Its bitmaps have a bit for each smallest slot, so a larger slot has the first of several.
struct Page(*mut u8);

impl Page {
    fn field<T>(&self, offset: usize) -> *mut T {
        self.0.wrapping_add(offset).cast()
    }

    unsafe fn sweep(&self) -> u32 {
        // SAFETY: the record has these fields, each unmarked slot holds a dead object or none, and nothing else reads the
        // bitmaps of a page that is being swept.
        unsafe {
            let size = usize::from(self.field::<u16>(HEAP_PAGE_SLOT_SIZE).read());
            let (start, stride) = (self.field::<usize>(SWEEP_FIRST_SLOT).read(), size / SLOT_SIZE);
            let first = start % HEAP_PAGE_SIZE / SLOT_SIZE;
            let end = first + usize::from(self.field::<u16>(HEAP_PAGE_SLOT_COUNT).read()) * stride;
            let slots = u64::MAX / ((1 << stride) - 1);
            let (mut list, mut count) = (self.field::<usize>(SWEEP_FREE_LIST).read(), 0);
            for word in 0..end.div_ceil(64) {
                let inside =
                    u64::MAX << first.saturating_sub(64 * word) & u64::MAX >> (64 * word + 64).saturating_sub(end);
                let marks = self.field::<u64>(HEAP_PAGE_MARKS).add(word);
                let (mut dead, mut freed) = (!marks.read() & slots & inside, 0);
                while dead != 0 {
                    let slot = start + (64 * word + dead.trailing_zeros() as usize - first) * SLOT_SIZE;
                    branches::prefetch_read_data::<u8, 0>((slot + LOOKAHEAD * size) as *const u8);
                    if release(Value::from_bits(slot as u64)) {
                        (slot as *mut usize).write(0);
                        ((slot + FREE_SLOT_NEXT as usize) as *mut usize).write(list);
                        (list, count, freed) = (slot, count + 1, freed | dead & dead.wrapping_neg());
                    }
                    dead &= dead - 1;
                }
                if freed != 0 {
                    *marks |= freed;
                    *self.field::<u64>(SWEEP_UNPROTECTED).add(word) &= !freed;
                    let ages = self.field::<[u64; 2]>(SWEEP_AGES).add(word);
                    (*ages)[0] &= !doubled(freed as u32);
                    (*ages)[1] &= !doubled((freed >> 32) as u32);
                }
            }
            self.field::<usize>(SWEEP_FREE_LIST).write(list);
            count
        }
    }
}

/// Each bit twice over.
fn doubled(bits: u32) -> u64 {
    let spread = [16, 8, 4, 2, 1]
        .iter()
        .fold(u64::from(bits), |bits, shift| (bits | bits << shift) & (u64::MAX / ((1 << shift) + 1)));
    spread * 3
}

#[test]
fn doubling_keeps_each_bit_in_its_place() {
    assert_eq!([0, 0b101, 1 << 31, u32::MAX].map(doubled), [0, 0b11_00_11, 3 << 62, u64::MAX]);
}
