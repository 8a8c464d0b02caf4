//! What code needs to take a free slot, or to skip a write barrier, without calling the collector.

use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use super::close_memos;
use crate::abi::*;
use crate::handles::Value;
use crate::state::is_multi_ractor;
use crate::sys::read_global;
use crate::sys::symbol;

/// Addresses in the built-in collector.
#[derive(Clone, Copy, Debug)]
pub struct Heap {
    /// The address of the `COLLECTOR_` flags.
    pub flags: usize,
    /// The address of the main Ractor's free lists.
    pub free_lists: usize,
    /// The address of the count of the smallest slots that have been taken from those.
    pub counts: usize,
}

/// What the flags are taken to be while the collector is unknown: every short path is closed.
static CLOSED: u32 = COLLECTOR_STRESSED | COLLECTOR_HOOKED | COLLECTOR_MARKING;
static FLAGS: AtomicPtr<u32> = AtomicPtr::new((&raw const CLOSED).cast_mut());
static FREE_LISTS: AtomicUsize = AtomicUsize::new(0);
static COUNTS: AtomicUsize = AtomicUsize::new(0);
static IS_BUILT_IN: AtomicBool = AtomicBool::new(false);

impl Heap {
    /// The checks call this once they have seen the collector behave as the abi says.
    pub(crate) fn adopt(self) {
        IS_BUILT_IN.store(true, Relaxed);
        if !is_multi_ractor() {
            FREE_LISTS.store(self.free_lists, Relaxed);
            COUNTS.store(self.counts, Relaxed);
            FLAGS.store(self.flags as *mut u32, Relaxed);
        }
    }

    /// `None` under another collector, or beside other Ractors.
    pub fn find() -> Option<Self> {
        if is_multi_ractor() {
            close_memos();
            return None;
        }
        let free_lists = FREE_LISTS.load(Relaxed);
        (free_lists != 0).then(|| Self {
            flags: FLAGS.load(Relaxed) as usize,
            free_lists,
            counts: COUNTS.load(Relaxed),
        })
    }

    #[inline(always)]
    pub(crate) fn state() -> u32 {
        // SAFETY: it is `CLOSED`, or attaching has checked that the collector is there.
        unsafe { FLAGS.load(Relaxed).read() }
    }

    /// A new object with this header, in a slot of at least `size` bytes, unless the collector has more to do than to
    /// take one from a free list.
    ///
    /// # Safety
    /// The VM's lock must be held, and the object filled before the collector next runs.
    #[inline(always)]
    pub unsafe fn take_slot(class: Value, flags: u32, shape: u32, size: usize) -> Option<Value> {
        // These start out older than other objects.
        let is_module =
            matches!(BuiltinType(flags & TYPE_MASK), BuiltinType::CLASS | BuiltinType::MODULE | BuiltinType::INCLUDED);
        let size_class = size_class_for(size);
        if Self::state() & CLOSED != 0 || is_multi_ractor() || is_module || size_class >= SIZE_CLASSES {
            return None;
        }
        let list = FREE_LISTS.load(Relaxed) + usize::from(size_class) * FREE_LIST_SIZE;
        // SAFETY: the list is the only Ractor's, and a free slot has room for a header.
        unsafe {
            let slot = NonNull::new((list as *const *mut u64).read())?;
            let next = slot.byte_offset(FREE_SLOT_NEXT as isize).read();
            (list as *mut u64).write(next);
            branches::prefetch_write_data::<u64, 0>(next as *const u64);
            let ahead = slot.as_ptr().wrapping_byte_offset(Self::lookahead(size_class) as isize);
            branches::prefetch_write_data::<u64, 0>(ahead);
            let in_space = || COUNTS.load(Relaxed) + usize::from(size_class) * FREE_COUNT_STRIDE;
            *(if COUNTS_BY_RACTOR { list + FREE_COUNT_FIRST } else { in_space() } as *mut usize) += 1;
            slot.cast().write([u64::from(shape) << 32 | u64::from(flags), class.bits()]);
            Some(std::mem::transmute::<NonNull<u64>, Value>(slot))
        }
    }

    /// How far from a slot that is taken the one to fetch into the cache is. A free list runs downwards.
    pub const fn lookahead(size_class: u8) -> i32 {
        -6 * slot_size(size_class) as i32
    }

    /// Whether the write barrier has work to do when one heap object comes to refer to another.
    #[inline(always)]
    pub fn must_hear_of(parent: Value, child: Value) -> bool {
        Self::state() & COLLECTOR_MARKING != 0 || (parent.is_old() && !child.is_old())
    }

    /// Whether the collector, which must be marking, is sure to free no old object, and to move none.
    pub fn is_in_minor_collection() -> bool {
        Self::state() & COLLECTOR_MINOR != 0
    }

    pub fn has_known_marks() -> bool {
        IS_BUILT_IN.load(Relaxed)
    }

    /// # Safety
    /// The marks must be known, and the object not yet swept.
    pub unsafe fn is_marked(object: Value) -> bool {
        let address = object.bits() as usize;
        let bit = address % HEAP_PAGE_SIZE / SLOT_SIZE;
        // SAFETY: the caller's promise.
        unsafe {
            let record = ((address - address % HEAP_PAGE_SIZE) as *const *const u8).read();
            record.add(HEAP_PAGE_MARKS + bit / 8).read() >> (bit % 8) & 1 != 0
        }
    }

    /// Whether a reference to `object` can be stored without a write barrier.
    pub fn needs_no_barrier(object: Value) -> bool {
        object.is_old() && Self::state() & COLLECTOR_MARKING == 0
    }

    pub fn free_list(self, size_class: u8) -> usize {
        self.free_lists + usize::from(size_class) * FREE_LIST_SIZE
    }

    pub fn count(self, size_class: u8) -> usize {
        self.counts + usize::from(size_class) * FREE_COUNT_STRIDE
    }
}

/// The address of the kinds of event that any hook listens for.
pub fn event_flags_address() -> usize {
    symbol::ruby_vm_event_flags.address()
}

pub fn allocations_are_traced() -> bool {
    read_global::<u32>(&symbol::ruby_vm_event_flags) & EVENT_NEW_OBJECT != 0
}
