//! When buffers are handed out, and when spare memory goes back.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};

use libmimalloc_sys as mimalloc;

use super::shelves::Shelves;
use crate::sys;

/// Address space is reserved this much at a time, so that a program can still set a limit on it.
const ARENA_KIB: i64 = 32 << 10;
/// Until this many collections a program is loading, or is a short one. `malloc` then has holes to fill, and a second
/// heap would only raise the peak.
const FIRST_COLLECTION: usize = 12;

enum Supply {
    Closed,
    /// The VM can free a buffer of ours, but has been given none yet.
    Allowed,
    Open,
}

/// Whoever finds it open also finds the VM's `free` led to us, even in a thread that runs without the lock.
static SUPPLY: AtomicU8 = AtomicU8::new(Supply::Closed as u8);

/// Lets buffers be handed out, once the program has settled.
///
/// # Safety
/// From now on, whatever in the VM frees or resizes memory must ask `Buffer::at`. Other Ractors must be stopped.
pub unsafe fn allow() {
    // SAFETY: these only set options, before the first allocation; the rest is the caller's promise.
    unsafe {
        mimalloc::mi_option_set(mimalloc::mi_option_arena_reserve, ARENA_KIB);
        mimalloc::mi_option_set(mimalloc::mi_option_allow_thp, 0);
        mimalloc::mi_option_set(mimalloc::mi_option_retry_on_oom, 0);
        Shelves::get().arrange(|size| mimalloc::mi_good_size(size));
    }
    SUPPLY.store(Supply::Allowed as u8, Relaxed);
}

/// Hands them out from now on, if that is allowed.
pub fn open() {
    _ = SUPPLY.compare_exchange(Supply::Allowed as u8, Supply::Open as u8, Release, Relaxed);
}

/// Hands out no more. Those that exist stay ours.
pub fn close() {
    SUPPLY.store(Supply::Closed as u8, Relaxed);
}

#[inline(always)]
pub(super) fn is_open() -> bool {
    SUPPLY.load(Acquire) == Supply::Open as u8
}

/// # Safety
/// The collector must be marking.
pub unsafe fn at_collection() {
    // SAFETY: every other Ractor is stopped.
    unsafe { Shelves::get().clear() }
    let collections = sys::rb_gc_count();
    (collections >= FIRST_COLLECTION).then(open);
    is_open().then(|| trim_malloc(collections));
}

/// Buffers no longer fill the holes that loading has left in `malloc`'s heap, so those go back to the system. That happens
/// ever more seldom, since a hole that is wanted again must be fetched anew.
fn trim_malloc(collections: usize) {
    static NEXT_TRIM: AtomicUsize = AtomicUsize::new(FIRST_COLLECTION);
    if collections >= NEXT_TRIM.load(Relaxed) {
        NEXT_TRIM.store(collections + collections / 2, Relaxed);
        #[cfg(target_env = "gnu")]
        // SAFETY: it touches only free memory.
        let _ = unsafe { libc::malloc_trim(0) };
    }
}
