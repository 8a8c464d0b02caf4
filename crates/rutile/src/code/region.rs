//! The address range that holds all generated code.

use std::io;
use std::sync::atomic::AtomicI32;

use libc::{PROT_EXEC, PROT_NONE, PROT_READ, PROT_WRITE};

use super::{map, protect};
use crate::backend::CodeOffset;

pub const PAGE: usize = 4096;
/// How many counters there is room for, just before the code. Being together, they dirty few pages after a fork.
pub const COUNTERS: usize = 1 << 18;
const COUNTER_BYTES: usize = COUNTERS * size_of::<AtomicI32>();

/// Reserved at once, and given memory a page at a time as it is written. It is never unmapped.
pub struct Region {
    start: usize,
    size: usize,
}

impl Region {
    /// Reserves `size` bytes from which a short call reaches `neighbour`.
    pub fn reserve_near(neighbour: usize, size: usize) -> io::Result<Self> {
        const STEP: usize = 16 << 20;
        const REACH: usize = (2 << 30) - 4 * STEP;
        let size = size + COUNTER_BYTES;
        let home = neighbour & !(PAGE - 1);
        // Below first: above an executable is where its heap grows.
        let below = (size..REACH).step_by(STEP).filter_map(|distance| home.checked_sub(distance));
        let above = (size..REACH).step_by(STEP).rev().map(|distance| home + distance - size);
        let start = below.chain(above).filter(|&start| start != 0).find_map(|start| map(start, size, PROT_NONE).ok());
        let start = start.ok_or_else(io::Error::last_os_error)?;
        // SAFETY: the pages have just been mapped.
        unsafe { protect(start, COUNTER_BYTES, PROT_READ | PROT_WRITE) }?;
        Ok(Self { start: start + COUNTER_BYTES, size: size - COUNTER_BYTES })
    }

    pub fn counter(&self, index: u32) -> &'static AtomicI32 {
        assert!((index as usize) < COUNTERS);
        // SAFETY: that memory is readable and writable for good, and is used for nothing else.
        unsafe { &*((self.start - COUNTER_BYTES) as *const AtomicI32).add(index as usize) }
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn address(&self, offset: CodeOffset) -> usize {
        self.start + offset.0 as usize
    }

    pub fn offset(&self, address: usize) -> CodeOffset {
        CodeOffset((address - self.start) as u32)
    }

    /// Code that has been written.
    pub fn read<const N: usize>(&self, at: CodeOffset) -> [u8; N] {
        assert!(at.0 as usize + N <= self.size);
        // SAFETY: it is within the region, and a written page stays readable.
        unsafe { (self.address(at) as *const [u8; N]).read() }
    }

    /// Writes the pieces in order, changing the protection of each run of pages only twice. No other thread may be
    /// running generated code, which the VM's lock sees to.
    pub fn write(&mut self, pieces: &[(CodeOffset, &[u8])]) -> io::Result<()> {
        let pages =
            |&(at, bytes): &(CodeOffset, &[u8])| at.0 as usize / PAGE..(at.0 as usize + bytes.len()).div_ceil(PAGE);
        let mut runs: Vec<_> = pieces.iter().filter(|(_, bytes)| !bytes.is_empty()).map(pages).collect();
        runs.sort_unstable_by_key(|run| run.start);
        runs.dedup_by(|next, run| {
            let touches = next.start <= run.end;
            run.end = if touches { run.end.max(next.end) } else { run.end };
            touches
        });
        assert!(runs.iter().all(|run| run.end * PAGE <= self.size));

        let set = |protection| {
            // SAFETY: the pages are within the region, and nothing runs in them meanwhile.
            runs.iter()
                .try_for_each(|run| unsafe { protect(self.start + run.start * PAGE, run.len() * PAGE, protection) })
        };
        let opened = set(PROT_READ | PROT_WRITE);
        if opened.is_ok() {
            for &(at, bytes) in pieces {
                // SAFETY: these pages have just been made writable.
                unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), self.address(at) as *mut u8, bytes.len()) };
            }
        }
        set(PROT_READ | PROT_EXEC).and(opened)
    }
}
