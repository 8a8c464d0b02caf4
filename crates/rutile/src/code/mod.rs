//! Executable memory. A page is writable or executable, never both.

mod foreign;
mod region;

pub use foreign::ForeignPatch;
pub use region::{COUNTERS, PAGE, Region};

use std::io;

/// # Safety
/// The pages must be ours to change, and no other thread may be using them in a way that this forbids.
unsafe fn protect(address: usize, size: usize, protection: i32) -> io::Result<()> {
    // SAFETY: the caller's promise.
    if unsafe { libc::mprotect(address as *mut _, size, protection) } == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// Maps fresh memory where nothing else is: at `address`, or anywhere if that is zero.
fn map(address: usize, size: usize, protection: i32) -> io::Result<usize> {
    let placement = if address == 0 { 0 } else { libc::MAP_FIXED_NOREPLACE };
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | placement;
    // SAFETY: it replaces no mapping.
    match unsafe { libc::mmap(address as *mut _, size, protection, flags, -1, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        mapped => Ok(mapped as usize),
    }
}
