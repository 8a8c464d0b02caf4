//! Rutile's own memory, counted.
//!
//! A large block is a mapping of its own. So it grows without a copy, costs only the pages that are used, and goes back
//! to the system when it is freed, where `malloc` would keep the compiler thread's peak for good.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const LARGE: usize = 12 << 10;

static ALLOCATED: AtomicUsize = AtomicUsize::new(0);

/// Every byte that Rutile holds outside code pages.
pub fn alloc_size() -> usize {
    ALLOCATED.load(Relaxed)
}

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn is_mapped(layout: Layout) -> bool {
    layout.size() >= LARGE && layout.align() <= 4096
}

fn null_if_failed(mapping: *mut libc::c_void) -> *mut u8 {
    if mapping == libc::MAP_FAILED { null_mut() } else { mapping.cast() }
}

// SAFETY: a block's layout says where it came from, and so where it goes back to. A mapping is aligned to a page.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.fetch_add(layout.size(), Relaxed);
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the caller's promise; a new mapping replaces nothing.
        unsafe {
            if is_mapped(layout) {
                null_if_failed(libc::mmap(null_mut(), layout.size(), access, kind, -1, 0))
            } else {
                System.alloc(layout)
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise; a new mapping is zeroed already.
        unsafe {
            let block = self.alloc(layout);
            if !block.is_null() && !is_mapped(layout) {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        ALLOCATED.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe {
            if is_mapped(layout) {
                _ = libc::munmap(block.cast(), layout.size())
            } else {
                System.dealloc(block, layout)
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise, which covers the new size too.
        unsafe {
            let new = Layout::from_size_align_unchecked(size, old.align());
            if is_mapped(old) != is_mapped(new) {
                let moved = self.alloc(new);
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, size.min(old.size()));
                    self.dealloc(block, old);
                }
                return moved;
            }
            ALLOCATED.fetch_add(size.wrapping_sub(old.size()), Relaxed);
            if is_mapped(old) {
                null_if_failed(libc::mremap(block.cast(), old.size(), size, libc::MREMAP_MAYMOVE))
            } else {
                System.realloc(block, old, size)
            }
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
