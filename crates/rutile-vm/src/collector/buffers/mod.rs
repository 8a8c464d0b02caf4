//! The small buffers that objects own, from mimalloc.
//!
//! Extensions pass the VM's memory to `free`, and `malloc`'s to the VM. So only a buffer that never leaves the VM may be
//! ours, and the VM's own calls of `free` and `realloc` must tell by its address.

mod shelves;
mod supply;

pub use supply::{allow, at_collection, close, open};

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use libmimalloc_sys as mimalloc;

use super::Heap;
use crate::abi::COLLECTOR_STRESSED;
use crate::state::is_multi_ractor;
use crate::sys;
use shelves::{GRAIN, Shelves};

/// A larger buffer is rare, and `malloc` can often grow it in place.
const LARGEST: usize = 8 << 10;
/// The collector is told of allocations in batches of this many bytes, as it is by each of the VM's own threads.
const BATCH: isize = 8 << 10;

/// The bytes taken, less those given back, that the collector has not been told of. A race only loses some.
static UNTOLD: AtomicIsize = AtomicIsize::new(0);

/// A buffer of at least `size` bytes, from the VM's own allocator if it cannot be ours.
///
/// # Safety
/// As for `ruby_xmalloc`, which may collect or raise a NoMemoryError. This thread must hold the VM's lock, and the
/// buffer must never leave the VM.
#[inline(always)]
pub unsafe fn allocate(size: usize) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe { take(size).map_or_else(|| sys::ruby_xmalloc(size), NonNull::as_ptr) }
}

/// A buffer that counts towards the next collection, as one from `ruby_xmalloc` does.
///
/// # Safety
/// As for `allocate`.
#[inline(always)]
pub unsafe fn take(size: usize) -> Option<NonNull<u8>> {
    // SAFETY: the caller's promise, and `counted` asks only if there is one Ractor.
    unsafe { counted(|| Buffer::reused_or_new(size)) }
}

/// `take`, for a thread that may have released the VM's lock.
///
/// # Safety
/// As for `ruby_xmalloc`. The buffer must never leave the VM.
#[inline(always)]
pub unsafe fn take_in_any_thread(size: usize) -> Option<NonNull<u8>> {
    // SAFETY: the caller's promise.
    unsafe { counted(|| Buffer::new(size)) }
}

/// A buffer that the collector is not told of, as it is not of one from `malloc`.
///
/// # Safety
/// This thread must hold the VM's lock.
#[inline(always)]
pub unsafe fn take_uncounted(size: usize) -> Option<NonNull<u8>> {
    // SAFETY: the caller's promise, and there is one Ractor.
    (!is_multi_ractor()).then(|| unsafe { Buffer::reused_or_new(size) })?.map(|(buffer, _)| buffer.0)
}

#[inline(always)]
unsafe fn counted(take: impl FnOnce() -> Option<(Buffer, usize)>) -> Option<NonNull<u8>> {
    if Heap::state() & COLLECTOR_STRESSED != 0 || is_multi_ractor() {
        return None;
    }
    if UNTOLD.load(Relaxed) >= BATCH {
        // SAFETY: the caller is about to allocate.
        unsafe { offer_collection() };
    }
    take().inspect(|&(_, size)| count(size as isize)).map(|(buffer, _)| buffer.0)
}

#[inline(always)]
fn count(bytes: isize) {
    UNTOLD.store(UNTOLD.load(Relaxed) + bytes, Relaxed);
}

/// The collector decides whether to run when it allocates.
#[cold]
unsafe fn offer_collection() {
    tell_collector();
    // SAFETY: the caller is about to allocate.
    unsafe { sys::ruby_xfree(sys::ruby_xmalloc(1)) }
}

pub(super) fn tell_collector() {
    sys::rb_gc_adjust_memory_usage(UNTOLD.load(Relaxed));
    UNTOLD.store(0, Relaxed);
}

/// One of ours.
#[derive(Clone, Copy)]
pub struct Buffer(NonNull<u8>);

impl Buffer {
    /// The buffer, and its true size.
    #[inline(always)]
    fn new(size: usize) -> Option<(Self, usize)> {
        let mut usable = 0;
        // SAFETY: it writes only the size.
        let take = || NonNull::new(unsafe { mimalloc::mi_umalloc(size.max(GRAIN), &raw mut usable) }.cast());
        (size <= LARGEST && supply::is_open()).then(take)?.map(|start| (Self(start), usable))
    }

    #[inline(always)]
    unsafe fn reused_or_new(size: usize) -> Option<(Self, usize)> {
        // SAFETY: the caller holds the lock of the only Ractor.
        unsafe { Shelves::get() }.take(size).or_else(|| Self::new(size))
    }

    /// # Safety
    /// The address must be null or that of a live block from either allocator, and be the caller's to free.
    #[inline(always)]
    pub unsafe fn at(address: *mut u8) -> Option<Self> {
        // SAFETY: it takes any address.
        NonNull::new(address).filter(|_| unsafe { mimalloc::mi_any_heap_contains(address.cast()) }).map(Self)
    }

    fn start(self) -> *mut c_void {
        self.0.as_ptr().cast()
    }

    #[inline]
    pub fn size(self) -> usize {
        // SAFETY: it is a live block of mimalloc's.
        unsafe { mimalloc::mi_usable_size(self.start()) }
    }

    /// # Safety
    /// Nothing may use it afterwards.
    #[inline]
    pub unsafe fn free_uncounted(self) {
        // SAFETY: the caller's promise.
        unsafe { mimalloc::mi_free(self.start()) }
    }

    /// # Safety
    /// Nothing may use it afterwards.
    #[inline(always)]
    pub unsafe fn free(self) {
        let mut size = 0;
        // SAFETY: the caller's promise.
        unsafe { mimalloc::mi_ufree(self.start(), &raw mut size) };
        count(-(size as isize));
    }

    /// Frees one that was counted, and keeps it at hand.
    ///
    /// # Safety
    /// Nothing may use it afterwards, and this thread must hold the VM's lock.
    #[inline(always)]
    pub unsafe fn recycle(self) {
        // SAFETY: the caller's promise.
        count(-(unsafe { self.recycle_uncounted() } as isize));
    }

    /// Returns its size.
    #[inline(always)]
    pub(super) unsafe fn recycle_uncounted(self) -> usize {
        let size = self.size();
        // SAFETY: the caller holds the VM's lock, and gives the buffer up.
        unsafe { if is_multi_ractor() { self.free_uncounted() } else { Shelves::get().put(self, size) } };
        size
    }

    /// Does what `ruby_xrealloc` does to a buffer that must grow, unless the result could not be ours. That never collects.
    ///
    /// # Safety
    /// This thread must hold the VM's lock, and nothing may use the buffer if another is returned.
    #[inline(always)]
    pub unsafe fn grow(self, size: usize) -> Option<NonNull<u8>> {
        let room = self.size();
        (size > room / 2 && Heap::state() & COLLECTOR_STRESSED == 0 && !is_multi_ractor()).then_some(())?;
        if size <= room {
            return Some(self.0);
        }
        // SAFETY: the caller's promise, and the new buffer is the larger.
        unsafe {
            let (new, size) = Self::reused_or_new(size)?;
            new.0.copy_from_nonoverlapping(self.0, room);
            Shelves::get().put(self, room);
            count((size - room) as isize);
            Some(new.0)
        }
    }

    /// Does what `realloc` does. The result is `malloc`'s if it is too large to be ours.
    ///
    /// # Safety
    /// Nothing may use the buffer afterwards, unless the result is null.
    pub unsafe fn resize_uncounted(self, size: usize) -> *mut u8 {
        let room = self.size();
        if (room / 2..=room).contains(&size) {
            return self.0.as_ptr();
        }
        // SAFETY: both blocks have as many bytes as are copied; the rest is the caller's promise.
        unsafe {
            let new = Self::new(size).map_or_else(|| libc::malloc(size).cast(), |(new, _)| new.0.as_ptr());
            if !new.is_null() {
                new.copy_from_nonoverlapping(self.0.as_ptr(), room.min(size));
                self.free_uncounted();
            }
            new
        }
    }
}
