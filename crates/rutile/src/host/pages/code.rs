//! The address range that holds all generated code.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicI32;

use super::flush::{Flushed, Unflushed};
use super::{Protection, map, map_near, page_size, protect, swap_in, without_signature};
use backend::CodeOffset;

/// Code that is within this many bytes of a function calls it, and names its neighbours, in few instructions.
const NEIGHBOURHOOD: usize = 2 << 30;
/// How many counters there is room for, just before the code. Being together, they dirty few pages after a fork.
const COUNTERS: usize = 1 << 19;
const COUNTER_BYTES: usize = COUNTERS * size_of::<AtomicI32>();

/// Bytes, and where they are to be written.
type Placed<'a> = (CodeOffset, &'a [u8]);

/// Reserved at once as one mapping, and given memory a page at a time as it is written. It is never unmapped.
pub struct CodePages {
    start: usize,
    size: usize,
    /// The size of a page.
    page: usize,
    /// The page that is a mapping of its own.
    isolated: Option<usize>,
}

impl CodePages {
    /// Reserves `size` bytes near `neighbour`.
    pub fn reserve_near(neighbour: usize, size: usize) -> io::Result<Self> {
        // A gap keeps the counters in a mapping of their own while code is writable.
        let (page, prefix) = (page_size(), COUNTER_BYTES + page_size());
        let counters = map_near(neighbour, NEIGHBOURHOOD, prefix + size, Protection::Nothing)?;
        // SAFETY: the pages have just been mapped.
        unsafe {
            libc::madvise(counters as *mut _, prefix + size, libc::MADV_NOHUGEPAGE);
            protect(counters, COUNTER_BYTES, Protection::Write)?;
            protect(counters + prefix, size, Protection::Execute(&Flushed::BLANK))?;
        }
        // The last page stays unused, so that reading an instruction cannot run off the end.
        Ok(Self { start: counters + prefix, size: size - page, page, isolated: None })
    }

    pub fn counters(&self) -> &'static [AtomicI32] {
        // SAFETY: that memory is readable and writable for good, and is used for nothing else.
        unsafe { std::slice::from_raw_parts((self.start - self.page - COUNTER_BYTES) as *const AtomicI32, COUNTERS) }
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

    /// Where a word on a stack leads, if it is a return address into these pages.
    pub fn find_return(&self, word: usize) -> Option<CodeOffset> {
        let end = self.start + self.size;
        let address = without_signature(word, end);
        (self.start..end).contains(&address).then(|| self.offset(address))
    }

    pub fn read<const N: usize>(&self, at: CodeOffset) -> [u8; N] {
        assert!(at.0 as usize + N <= self.size + self.page);
        // SAFETY: it is within the mapping, all of which is readable.
        unsafe { (self.address(at) as *const [u8; N]).read() }
    }

    /// Gives back the memory of pages that nothing leads to any more.
    pub fn release(&mut self, pages: Range<usize>) {
        assert!(pages.end * self.page <= self.size);
        // SAFETY: they are within the region. If it fails, as it does for locked memory, they are only used again.
        unsafe {
            libc::madvise(
                (self.start + pages.start * self.page) as *mut _,
                pages.len() * self.page,
                libc::MADV_DONTNEED,
            )
        };
    }

    /// For the page that is written most. Changing its protection then splits and joins no mapping, which is most of the
    /// cost. Advice about reading ahead, which means nothing here, keeps it apart from its neighbours.
    pub fn isolate(&mut self, at: CodeOffset) {
        let (page, start, size) = (at.0 as usize / self.page, self.start, self.page);
        // SAFETY: the advice changes no content. If it fails, writing is only slower.
        let advise = |page: usize, advice| unsafe { libc::madvise((start + page * size) as *mut _, size, advice) };
        if self.isolated != Some(page) {
            self.isolated.replace(page).map(|last| advise(last, libc::MADV_NORMAL));
            advise(page, libc::MADV_RANDOM);
        }
    }

    /// Writes the pieces in order, or none of them. No other thread may be running generated code, which the VM's lock
    /// sees to.
    pub fn write(&mut self, pieces: &[Placed]) -> io::Result<()> {
        let pages =
            |&(at, bytes): &Placed| at.0 as usize / self.page..(at.0 as usize + bytes.len()).div_ceil(self.page);
        let mut runs: Vec<_> = pieces.iter().filter(|(_, bytes)| !bytes.is_empty()).map(pages).collect();
        runs.sort_unstable_by_key(|run| run.start);
        runs.dedup_by(|next, run| {
            let touches = next.start <= run.end;
            run.end = if touches { run.end.max(next.end) } else { run.end };
            touches
        });
        assert!(runs.iter().all(|run| run.end * self.page <= self.size));

        // A process that may have no more mappings can still change the whole of one.
        (self.write_opened(&runs, &runs, pieces))
            .or_else(|_| self.force(&runs, pieces))
            .or_else(|_| self.write_opened(&[self.whole()], &runs, pieces))
    }

    /// Writes over code that must not run again as it is.
    pub fn overwrite(&mut self, pieces: &[Placed]) {
        self.write(pieces).unwrap_or_else(|error| give_up(error));
    }

    fn whole(&self) -> Range<usize> {
        0..self.size / self.page + 1
    }

    fn addresses(&self, pages: &Range<usize>) -> Range<usize> {
        self.start + pages.start * self.page..self.start + pages.end * self.page
    }

    fn protect(&self, pages: &Range<usize>, protection: Protection) -> io::Result<()> {
        let addresses = self.addresses(pages);
        // SAFETY: the pages are within the mapping, and nothing runs in them while they are written.
        unsafe { protect(addresses.start, addresses.len(), protection) }
    }

    fn writes_within(&self, runs: &[Range<usize>]) -> Unflushed {
        // SAFETY: the pages are within the mapping, all of which is readable.
        unsafe { Unflushed::within(runs.iter().map(|run| self.addresses(run))) }
    }

    /// Makes the pages of `opening` writable for a moment. They include those of `runs`, which have the pieces.
    fn write_opened(&self, opening: &[Range<usize>], runs: &[Range<usize>], pieces: &[Placed]) -> io::Result<()> {
        let (mut writes, mut opened) = (self.writes_within(runs), 0);
        let outcome = opening.iter().try_for_each(|run| self.protect(run, Protection::Write).map(|()| opened += 1));
        if outcome.is_ok() {
            // SAFETY: these pages have just been made writable.
            pieces.iter().for_each(|&(at, bytes)| unsafe { writes.copy(self.address(at), bytes) });
        }
        let (flushed, whole) = (writes.flush(), self.whole());
        let close = |run| self.protect(run, Protection::Execute(&flushed));
        if outcome.is_err() {
            // A call that fails may have done part of its work.
            _ = close(&opening[opened]);
        }
        for run in &opening[..opened] {
            close(run).or_else(|_| self.replace(run)).or_else(|_| close(&whole)).unwrap_or_else(|error| give_up(error));
        }
        outcome
    }

    fn force(&self, runs: &[Range<usize>], pieces: &[Placed]) -> io::Result<()> {
        let mut writes = self.writes_within(runs);
        // SAFETY: the runs have the pieces.
        let outcome = unsafe { writes.force(pieces.iter().map(|&(at, bytes)| (self.address(at), bytes))) };
        writes.flush();
        outcome
    }

    /// Swaps pages that cannot be made executable again for a copy that never was writable.
    fn replace(&self, pages: &Range<usize>) -> io::Result<()> {
        let (start, size) = (self.addresses(pages).start, self.addresses(pages).len());
        let copy = map(0, size, Protection::Execute(&Flushed::BLANK))?;
        // SAFETY: the pages are readable, and the copy is fresh.
        unsafe {
            let mut writes = Unflushed::within(Some(copy..copy + size));
            let outcome = writes.force([(copy, std::slice::from_raw_parts(start as *const u8, size))]);
            writes.flush();
            outcome.and_then(|()| swap_in(copy, size, start)).inspect_err(|_| _ = libc::munmap(copy as *mut _, size))
        }
    }
}

/// To go on would be to run wrong code, or pages that cannot run.
fn give_up(error: io::Error) -> ! {
    crate::host::report(format_args!(
        "rutile: the system no longer lets this process change its code ({error}); allow mprotect or /proc/self/mem\n"
    ));
    std::process::abort()
}
