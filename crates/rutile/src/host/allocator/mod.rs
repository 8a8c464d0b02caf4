//! Rutile's own memory, counted.
//!
//! A large block is a mapping of its own. So it grows without a copy, costs only the pages that are used, and goes back
//! to the system when it is freed, where `malloc` would keep the compiler thread's peak for good.

mod reserve;

pub use reserve::set_aside;

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::host::fault;
use crate::host::pages::page_size;

/// A block is large from so many pages on, which are at least so many bytes.
const LARGE_PAGES: usize = 3;
const LARGE: usize = LARGE_PAGES << 12;

static ALLOCATED: AtomicUsize = AtomicUsize::new(0);
static HAS_RUN_OUT: AtomicBool = AtomicBool::new(false);
static ARE_MAPPINGS_SCARCE: AtomicBool = AtomicBool::new(false);

/// Every byte that Rutile holds outside code pages.
pub fn alloc_size() -> usize {
    ALLOCATED.load(Relaxed)
}

/// Whether the system has refused an allocation since `try_again`.
pub fn has_run_out() -> bool {
    HAS_RUN_OUT.load(Relaxed)
}

pub fn try_again() {
    HAS_RUN_OUT.store(false, Relaxed);
}

/// How much memory the process may map, if it has such a limit.
pub fn address_space_limit() -> Option<usize> {
    let limits = [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(|resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: it writes only `limit`.
        unsafe { libc::getrlimit(resource, &raw mut limit) };
        limit.rlim_cur
    });
    limits.into_iter().filter(|&limit| limit != libc::RLIM_INFINITY).min().map(|limit| limit as usize)
}

struct Counted;

#[global_allocator]
static ALLOCATOR: Counted = Counted;

fn is_mapped(layout: Layout) -> bool {
    layout.size() >= LARGE && layout.size() >= LARGE_PAGES * page_size() && layout.align() <= page_size()
}

fn null_if_failed(mapping: *mut libc::c_void) -> *mut u8 {
    if mapping == libc::MAP_FAILED { null_mut() } else { mapping.cast() }
}

fn map(size: usize) -> *mut u8 {
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new mapping replaces nothing.
    null_if_failed(unsafe { libc::mmap(null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, kind, -1, 0) })
}

/// Once the system has refused to make or to move a mapping, the rest may be the last, and the program needs them more.
fn note_refusal(block: *mut u8) -> *mut u8 {
    ARE_MAPPINGS_SCARCE.fetch_or(block.is_null(), Relaxed);
    block
}

fn take_large(layout: Layout) -> *mut u8 {
    if ARE_MAPPINGS_SCARCE.load(Relaxed) {
        let block = reserve::take(layout);
        if !block.is_null() {
            return block;
        }
    }
    note_refusal(map(layout.size()))
}

fn is_refused() -> bool {
    cfg!(debug_assertions) && reserve::exists() && fault::strikes("malloc")
}

// SAFETY: a block is the reserve's, or else its layout says where it came from. A mapping is aligned to a page.
unsafe impl GlobalAlloc for Counted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.fetch_add(layout.size(), Relaxed);
        let block = match is_mapped(layout) {
            _ if is_refused() => null_mut(),
            true => take_large(layout),
            // SAFETY: the caller's promise.
            false => unsafe { System.alloc(layout) },
        };
        if !block.is_null() {
            return block;
        }
        HAS_RUN_OUT.store(true, Relaxed);
        reserve::take(layout)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise; a new mapping is zeroed already.
        unsafe {
            let block = self.alloc(layout);
            if !block.is_null() && (!is_mapped(layout) || reserve::owns(block)) {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        ALLOCATED.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe {
            match is_mapped(layout) {
                _ if reserve::owns(block) => reserve::give_back(block, layout),
                true => _ = libc::munmap(block.cast(), layout.size()),
                false => System.dealloc(block, layout),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise, which covers the new size too.
        unsafe {
            let new = Layout::from_size_align_unchecked(size, old.align());
            let resized = match (is_mapped(old), is_mapped(new)) {
                _ if reserve::owns(block) || is_refused() => null_mut(),
                (true, true) => {
                    note_refusal(null_if_failed(libc::mremap(block.cast(), old.size(), size, libc::MREMAP_MAYMOVE)))
                }
                (false, false) => System.realloc(block, old, size),
                _ => null_mut(),
            };
            if !resized.is_null() {
                ALLOCATED.fetch_add(size.wrapping_sub(old.size()), Relaxed);
                return resized;
            }
            let moved = self.alloc(new);
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(old.size()));
                self.dealloc(block, old);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::LARGE;

    #[test]
    fn a_block_keeps_its_contents_as_it_grows_into_a_mapping_and_shrinks_out_of_it() {
        let mut numbers = Vec::new();
        (0..LARGE).for_each(|number| numbers.push(number));
        for length in [LARGE, LARGE / 2, 10] {
            numbers.truncate(length);
            numbers.shrink_to_fit();
            assert!(numbers.iter().copied().eq(0..length));
        }
    }
}
