//! Writing code, and flushing it from the caches.
//!
//! On some machines a core may go on fetching what an address used to hold. So code is written only through an
//! [`Unflushed`], and a page becomes executable only for the [`Flushed`] that this turns into.

use std::ffi::c_char;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use crate::host::fault;
use backend::patch::FETCHES_COHERENTLY;

unsafe extern "C" {
    /// The C compiler's. It brings every core's instruction cache up to date for these addresses.
    fn __clear_cache(start: *mut c_char, end: *mut c_char);
}

/// Writes that no core may run yet.
#[must_use]
pub struct Unflushed {
    written: Vec<Range<usize>>,
    /// The checking build's model of the instruction cache, on any machine: what it could hold from each address on.
    cached: Vec<(usize, Vec<u8>)>,
}

/// Shows that every core will run what has been written.
pub struct Flushed(());

impl Flushed {
    /// For pages that have never been written.
    pub const BLANK: Self = Self(());
}

impl Unflushed {
    /// For writes within these addresses.
    ///
    /// # Safety
    /// They must be ours to change, and stay readable.
    pub unsafe fn within(extents: impl IntoIterator<Item = Range<usize>>) -> Self {
        let checked = extents.into_iter().filter(|_| cfg!(debug_assertions));
        // SAFETY: the caller's promise.
        let cached = checked.map(|extent| (extent.start, unsafe { contents(extent) }.to_vec())).collect();
        Self { written: Vec::new(), cached }
    }

    /// # Safety
    /// The bytes at `address` must be writable, and within the extents.
    pub unsafe fn copy(&mut self, address: usize, bytes: &[u8]) {
        self.note(address, bytes);
        // SAFETY: the caller's promise.
        unsafe { bytes.as_ptr().copy_to_nonoverlapping(address as *mut u8, bytes.len()) };
    }

    /// Writes to pages that are not writable, as a debugger does.
    ///
    /// # Safety
    /// The pieces must be within the extents.
    pub unsafe fn force<'a>(&mut self, pieces: impl IntoIterator<Item = (usize, &'a [u8])>) -> io::Result<()> {
        let memory = File::options().write(true).open("/proc/self/mem")?;
        pieces.into_iter().try_for_each(|(address, bytes)| {
            self.note(address, bytes);
            memory.write_all_at(bytes, address as u64)
        })
    }

    fn note(&mut self, address: usize, bytes: &[u8]) {
        if (!FETCHES_COHERENTLY || cfg!(debug_assertions)) && !bytes.is_empty() && !fault::strikes("flush") {
            self.written.push(address..address + bytes.len());
        }
    }

    pub fn flush(mut self) -> Flushed {
        // SAFETY: what was written is readable.
        unsafe { flush_all(&self.written) };
        for (start, cached) in &mut self.cached {
            // SAFETY: so are the extents.
            let now = unsafe { contents(*start..*start + cached.len()) };
            for range in self.written.iter().filter(|range| (*start..*start + now.len()).contains(&range.start)) {
                let part = range.start - *start..range.end - *start;
                cached[part.clone()].copy_from_slice(&now[part]);
            }
            assert!(cached == now, "code after {start:#x} has been written, but not flushed");
        }
        Flushed(())
    }
}

/// # Safety
/// The addresses must be readable.
unsafe fn contents<'a>(addresses: Range<usize>) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(addresses.start as *const u8, addresses.len()) }
}

/// # Safety
/// The addresses must be readable.
pub unsafe fn flush_all(ranges: &[Range<usize>]) {
    if !FETCHES_COHERENTLY && !ranges.is_empty() {
        // SAFETY: the caller's promise. It changes no content.
        ranges.iter().for_each(|range| unsafe { __clear_cache(range.start as *mut _, range.end as *mut _) });
        restart_other_cores();
    }
}

/// Has the cores that run our other threads drop the instructions that they have already fetched. Where the system
/// refuses, that happens as a thread that has waited for the VM's lock comes back from the kernel.
fn restart_other_cores() {
    // SAFETY: neither command touches memory.
    let command = |command: libc::c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 };
    let restart = || command(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
    _ = restart() || (command(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE) && restart());
}
