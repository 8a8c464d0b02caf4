//! Executable memory. A page is writable or executable, never both.

mod code;
mod fixed;
mod foreign;
mod own;

pub use backend::patch::PAGE;
pub use code::CodePages;
pub use fixed::FixedPage;
pub use foreign::{ForeignPatch, ImportSlot};
pub use own::release_own_pages;

use std::io;

use crate::host::fault;

/// Makes a system call, which returns -1 if it fails.
fn system(name: &str, call: impl FnOnce() -> isize) -> io::Result<usize> {
    if fault::strikes(name) {
        return Err(io::Error::from_raw_os_error(libc::ENOMEM));
    }
    call().try_into().map_err(|_| io::Error::last_os_error())
}

/// # Safety
/// The pages must be ours to change, and no other thread may be using them in a way that this forbids.
unsafe fn protect(address: usize, size: usize, protection: i32) -> io::Result<()> {
    // SAFETY: the caller's promise.
    system("mprotect", || unsafe { libc::mprotect(address as *mut _, size, protection) as isize }).map(drop)
}

/// Maps fresh memory where nothing else is: at `address`, or anywhere if that is zero.
fn map(address: usize, size: usize, protection: i32) -> io::Result<usize> {
    let placement = if address == 0 { 0 } else { libc::MAP_FIXED_NOREPLACE };
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | placement;
    // SAFETY: it replaces no mapping.
    system("mmap", || unsafe { libc::mmap(address as *mut _, size, protection, flags, -1, 0) as isize })
}

/// Maps fresh memory from all of which a patch reaches `neighbour`.
fn map_near(neighbour: usize, size: usize, protection: i32) -> io::Result<usize> {
    const STEP: usize = 16 << 20;
    const REACH: usize = backend::patch::REACH - 4 * STEP;
    let home = neighbour & !(PAGE - 1);
    // Below first: above an executable is where its heap grows.
    let below = (size..REACH).step_by(STEP).filter_map(|distance| home.checked_sub(distance));
    let above = (size..REACH).step_by(STEP).rev().map(|distance| home + distance - size);
    let start = below.chain(above).filter(|&start| start != 0).find_map(|start| map(start, size, protection).ok());
    start.ok_or_else(io::Error::last_os_error)
}

/// Whether the process may have several more mappings. It finds out by making them.
pub fn has_mappings_to_spare() -> bool {
    const PAGES: usize = 9;
    let Ok(start) = map(0, PAGES * PAGE, libc::PROT_NONE) else { return false };
    // SAFETY: the pages have just been mapped, and nothing uses them.
    unsafe {
        let splits = (1..PAGES).step_by(2).all(|page| protect(start + page * PAGE, PAGE, libc::PROT_READ).is_ok());
        libc::munmap(start as *mut _, PAGES * PAGE);
        splits
    }
}

/// Moves a mapping over what is at `to`, in one step.
///
/// # Safety
/// The mapping must be ours, and fit to replace what is there.
unsafe fn swap_in(from: usize, size: usize, to: usize) -> io::Result<()> {
    let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
    // SAFETY: the caller's promise.
    system("mremap", || unsafe { libc::mremap(from as *mut _, size, size, flags, to) as isize }).map(drop)
}
