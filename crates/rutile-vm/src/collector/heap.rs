//! What code needs to take a free slot, or to skip a write barrier, without calling the collector.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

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
}

static FOUND: OnceLock<Heap> = OnceLock::new();
static IS_BUILT_IN: AtomicBool = AtomicBool::new(false);

impl Heap {
    /// The checks call this once they have seen the collector behave as the abi says.
    pub(crate) fn adopt(self) {
        IS_BUILT_IN.store(true, Relaxed);
        if !is_multi_ractor() {
            FOUND.get_or_init(|| self);
        }
    }

    /// `None` under another collector, or beside other Ractors.
    pub fn find() -> Option<Self> {
        if is_multi_ractor() {
            close_memos();
            return None;
        }
        FOUND.get().copied()
    }

    fn state() -> Option<u32> {
        // SAFETY: attaching has checked that the collector is there.
        FOUND.get().map(|heap| unsafe { (heap.flags as *const u32).read() })
    }

    /// Whether the collector, which must be marking, is sure to free no old object, and to move none.
    pub fn is_in_minor_collection() -> bool {
        Self::state().is_some_and(|state| state & COLLECTOR_MINOR != 0)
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
        object.is_old() && Self::state().is_some_and(|state| state & COLLECTOR_MARKING == 0)
    }

    pub fn free_list(self, size_class: u8) -> usize {
        self.free_lists + usize::from(size_class) * FREE_LIST_SIZE
    }
}

/// The address of the kinds of event that any hook listens for.
pub fn event_flags_address() -> usize {
    symbol::ruby_vm_event_flags.address()
}

pub fn allocations_are_traced() -> bool {
    read_global::<u32>(&symbol::ruby_vm_event_flags) & EVENT_NEW_OBJECT != 0
}
