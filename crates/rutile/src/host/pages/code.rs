//! The address range that holds all generated code.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicI32;

use libc::{PROT_EXEC, PROT_NONE, PROT_READ, PROT_WRITE};

use super::{map, map_near, protect, swap_in};
use backend::CodeOffset;
use backend::patch::PAGE;

/// How many counters there is room for, just before the code. Being together, they dirty few pages after a fork.
const COUNTERS: usize = 1 << 19;
const COUNTER_BYTES: usize = COUNTERS * size_of::<AtomicI32>();
/// The counters, and a gap that keeps them in a mapping of their own while code is writable.
const PREFIX: usize = COUNTER_BYTES + PAGE;

/// Bytes, and where they are to be written.
type Placed<'a> = (CodeOffset, &'a [u8]);

/// Reserved at once as one mapping, and given memory a page at a time as it is written. It is never unmapped.
pub struct CodePages {
    start: usize,
    size: usize,
    /// The page that is a mapping of its own.
    isolated: Option<usize>,
}

impl CodePages {
    /// Reserves `size` bytes from which a short call reaches `neighbour`.
    pub fn reserve_near(neighbour: usize, size: usize) -> io::Result<Self> {
        let size = size + PREFIX;
        let start = map_near(neighbour, size, PROT_NONE)?;
        // SAFETY: the pages have just been mapped.
        unsafe {
            libc::madvise(start as *mut _, size, libc::MADV_NOHUGEPAGE);
            protect(start, COUNTER_BYTES, PROT_READ | PROT_WRITE)?;
            protect(start + PREFIX, size - PREFIX, PROT_READ | PROT_EXEC)?;
        }
        // The last page stays unused, so that reading an instruction cannot run off the end.
        Ok(Self { start: start + PREFIX, size: size - PREFIX - PAGE, isolated: None })
    }

    pub fn counters(&self) -> &'static [AtomicI32] {
        // SAFETY: that memory is readable and writable for good, and is used for nothing else.
        unsafe { std::slice::from_raw_parts((self.start - PREFIX) as *const AtomicI32, COUNTERS) }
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

    /// `None` for an address elsewhere.
    pub fn find(&self, address: usize) -> Option<CodeOffset> {
        (self.start..self.start + self.size).contains(&address).then(|| self.offset(address))
    }

    pub fn read<const N: usize>(&self, at: CodeOffset) -> [u8; N] {
        assert!(at.0 as usize + N <= self.size + PAGE);
        // SAFETY: it is within the mapping, all of which is readable.
        unsafe { (self.address(at) as *const [u8; N]).read() }
    }

    /// Gives back the memory of pages that nothing leads to any more.
    pub fn release(&mut self, pages: Range<usize>) {
        assert!(pages.end * PAGE <= self.size);
        // SAFETY: they are within the region. If it fails, as it does for locked memory, they are only used again.
        unsafe { libc::madvise((self.start + pages.start * PAGE) as *mut _, pages.len() * PAGE, libc::MADV_DONTNEED) };
    }

    /// For the page that is written most. Changing its protection then splits and joins no mapping, which is most of the
    /// cost. Advice about reading ahead, which means nothing here, keeps it apart from its neighbours.
    pub fn isolate(&mut self, at: CodeOffset) {
        let (page, start) = (at.0 as usize / PAGE, self.start);
        // SAFETY: the advice changes no content. If it fails, writing is only slower.
        let advise = |page: usize, advice| unsafe { libc::madvise((start + page * PAGE) as *mut _, PAGE, advice) };
        if self.isolated != Some(page) {
            self.isolated.replace(page).map(|last| advise(last, libc::MADV_NORMAL));
            advise(page, libc::MADV_RANDOM);
        }
    }

    /// Writes the pieces in order, or none of them. No other thread may be running generated code, which the VM's lock
    /// sees to.
    pub fn write(&mut self, pieces: &[Placed]) -> io::Result<()> {
        let pages = |&(at, bytes): &Placed| at.0 as usize / PAGE..(at.0 as usize + bytes.len()).div_ceil(PAGE);
        let mut runs: Vec<_> = pieces.iter().filter(|(_, bytes)| !bytes.is_empty()).map(pages).collect();
        runs.sort_unstable_by_key(|run| run.start);
        runs.dedup_by(|next, run| {
            let touches = next.start <= run.end;
            run.end = if touches { run.end.max(next.end) } else { run.end };
            touches
        });
        assert!(runs.iter().all(|run| run.end * PAGE <= self.size));

        // SAFETY: the pieces are within the region.
        let force = |_| unsafe { force(pieces.iter().map(|&(at, bytes)| (self.address(at), bytes))) };
        // A process that may have no more mappings can still change the whole of one.
        self.write_opened(&runs, pieces).or_else(force).or_else(|_| self.write_opened(&[self.whole()], pieces))
    }

    /// Writes over code that must not run again as it is.
    pub fn overwrite(&mut self, pieces: &[Placed]) {
        self.write(pieces).unwrap_or_else(|error| give_up(error));
    }

    fn whole(&self) -> Range<usize> {
        0..self.size / PAGE + 1
    }

    fn protect(&self, pages: &Range<usize>, protection: i32) -> io::Result<()> {
        // SAFETY: the pages are within the mapping, and nothing runs in them while they are written.
        unsafe { protect(self.start + pages.start * PAGE, pages.len() * PAGE, protection) }
    }

    fn write_opened(&self, runs: &[Range<usize>], pieces: &[Placed]) -> io::Result<()> {
        let close = |run| self.protect(run, PROT_READ | PROT_EXEC);
        let mut opened = 0;
        let outcome = runs.iter().try_for_each(|run| self.protect(run, PROT_READ | PROT_WRITE).map(|()| opened += 1));
        if outcome.is_ok() {
            for &(at, bytes) in pieces {
                // SAFETY: these pages have just been made writable.
                unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), self.address(at) as *mut u8, bytes.len()) };
            }
        } else {
            // A call that fails may have done part of its work.
            _ = close(&runs[opened]);
        }
        let whole = self.whole();
        for run in &runs[..opened] {
            close(run).or_else(|_| self.replace(run)).or_else(|_| close(&whole)).unwrap_or_else(|error| give_up(error));
        }
        outcome
    }

    /// Swaps pages that cannot be made executable again for a copy that never was writable.
    fn replace(&self, pages: &Range<usize>) -> io::Result<()> {
        let (start, size) = (self.start + pages.start * PAGE, pages.len() * PAGE);
        let copy = map(0, size, PROT_READ | PROT_EXEC)?;
        // SAFETY: the pages are readable, and the copy is fresh.
        unsafe {
            force([(copy, std::slice::from_raw_parts(start as *const u8, size))])
                .and_then(|()| swap_in(copy, size, start))
                .inspect_err(|_| _ = libc::munmap(copy as *mut _, size))
        }
    }
}

/// Writes to pages that are not writable, as a debugger does.
///
/// # Safety
/// The bytes must be ours to change.
unsafe fn force<'a>(pieces: impl IntoIterator<Item = (usize, &'a [u8])>) -> io::Result<()> {
    let memory = File::options().write(true).open("/proc/self/mem")?;
    pieces.into_iter().try_for_each(|(address, bytes)| memory.write_all_at(bytes, address as u64))
}

/// To go on would be to run wrong code, or pages that cannot run.
fn give_up(error: io::Error) -> ! {
    crate::host::report(format_args!(
        "rutile: the system no longer lets this process change its code ({error}); allow mprotect or /proc/self/mem\n"
    ));
    std::process::abort()
}
