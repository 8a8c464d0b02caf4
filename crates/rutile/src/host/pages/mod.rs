//! Executable memory. A page is writable or executable, never both.

mod code;
mod fixed;
mod flush;
mod foreign;
mod own;

pub use code::CodePages;
pub use fixed::FixedPages;
pub use foreign::{ForeignPatch, ImportSlot};
pub use own::release_own_pages;

use std::io;

use crate::host::fault;
use flush::Flushed;

/// The size of the system's pages, which on some machines only the running kernel knows.
pub fn page_size() -> usize {
    // SAFETY: it only reads what the kernel told the process as that started.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// What may be done with a page. Each but the first allows reading.
#[derive(Clone, Copy)]
enum Protection<'a> {
    Nothing,
    Read,
    Write,
    Execute(&'a Flushed),
}

impl Protection<'_> {
    fn bits(self) -> i32 {
        match self {
            Self::Nothing => libc::PROT_NONE,
            Self::Read => libc::PROT_READ,
            Self::Write => libc::PROT_READ | libc::PROT_WRITE,
            Self::Execute(Flushed { .. }) => libc::PROT_READ | libc::PROT_EXEC,
        }
    }
}

/// The return address that a word may be, if that is below `limit`. The function that saved it may have signed it, in bits
/// that no address has.
pub fn without_signature(word: usize, limit: usize) -> usize {
    const SMALLEST_ADDRESS_SPACE: usize = 1 << 36;
    word & (limit.max(SMALLEST_ADDRESS_SPACE).next_power_of_two() - 1)
}

fn page_at(address: usize) -> usize {
    address & !(page_size() - 1)
}

/// Makes a system call, which returns -1 if it fails.
fn system(name: &str, call: impl FnOnce() -> isize) -> io::Result<usize> {
    if fault::strikes(name) {
        return Err(io::Error::from_raw_os_error(libc::ENOMEM));
    }
    call().try_into().map_err(|_| io::Error::last_os_error())
}

/// # Safety
/// The pages must be ours to change, and no other thread may be using them in a way that this forbids.
unsafe fn protect(address: usize, size: usize, protection: Protection) -> io::Result<()> {
    // SAFETY: the caller's promise.
    system("mprotect", || unsafe { libc::mprotect(address as *mut _, size, protection.bits()) as isize }).map(drop)
}

/// Maps fresh memory where nothing else is: at `address`, or anywhere if that is zero.
fn map(address: usize, size: usize, protection: Protection) -> io::Result<usize> {
    let placement = if address == 0 { 0 } else { libc::MAP_FIXED_NOREPLACE };
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | placement;
    // SAFETY: it replaces no mapping.
    system("mmap", || unsafe { libc::mmap(address as *mut _, size, protection.bits(), flags, -1, 0) as isize })
}

/// Maps fresh memory, all of which is within `reach` of the file that holds `neighbour`.
fn map_near(neighbour: usize, reach: usize, size: usize, protection: Protection) -> io::Result<usize> {
    const LARGEST_FILE: usize = 32 << 20;
    const MOST_STEPS: usize = 4096;
    let (home, reach) = (page_at(neighbour), reach - LARGEST_FILE);
    let places = |step| {
        let distances = (size..reach).step_by(step).take(MOST_STEPS);
        // Below first: above an executable is where its heap grows.
        let below = distances.clone().filter_map(move |distance| home.checked_sub(distance));
        below.chain(distances.rev().map(move |distance| home + distance - size))
    };
    // Long steps soon find open space. Failing that, a small mapping may fit between two libraries.
    let mut places = places((reach / 128).next_power_of_two()).chain(places(size));
    let mut refusal = io::ErrorKind::AddrNotAvailable.into();
    let mut attempt = |start| match map(start, size, protection) {
        Ok(start) => Some(start),
        Err(error) => {
            if error.kind() != io::ErrorKind::AlreadyExists {
                refusal = error;
            }
            None
        }
    };
    places.find_map(|start| (start != 0).then(|| attempt(start))?).ok_or(refusal)
}

/// Whether the process may have several more mappings. It finds out by making them.
pub fn has_mappings_to_spare() -> bool {
    const PAGES: usize = 9;
    let size = page_size();
    let Ok(start) = map(0, PAGES * size, Protection::Nothing) else { return false };
    // SAFETY: the pages have just been mapped, and nothing uses them.
    unsafe {
        let splits = (1..PAGES).step_by(2).all(|page| protect(start + page * size, size, Protection::Read).is_ok());
        libc::munmap(start as *mut _, PAGES * size);
        splits
    }
}

/// Moves a mapping of code over what is at `to`, in one step.
///
/// # Safety
/// The mapping must be ours, and fit to replace what is there.
unsafe fn swap_in(from: usize, size: usize, to: usize) -> io::Result<()> {
    let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
    // SAFETY: the caller's promise.
    system("mremap", || unsafe { libc::mremap(from as *mut _, size, size, flags, to) as isize })?;
    // SAFETY: the code is there now. A cache may know it only by its old address.
    unsafe { flush::flush_all(std::slice::from_ref(&(to..to + size))) };
    Ok(())
}
