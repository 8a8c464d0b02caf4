//! Code that is written once, and that any thread may run from then on.

use std::io;

use super::flush::Unflushed;
use super::{Protection, map_near, page_size, protect};
use backend::CodeOffset;
use backend::patch::{self, REACH};

/// Only the pages that are written take memory.
const LEAST_SIZE: usize = 16 << 10;

/// Pages that are being filled. They are never unmapped.
pub struct FixedPages {
    neighbour: usize,
    start: usize,
    size: usize,
    used: usize,
    writes: Unflushed,
}

impl FixedPages {
    /// Pages that a patch reaches from anywhere in the file that holds `neighbour`.
    pub fn near(neighbour: usize) -> io::Result<Self> {
        let size = LEAST_SIZE.max(page_size());
        let start = map_near(neighbour, REACH, size, Protection::Write)?;
        // SAFETY: the pages have just been mapped.
        Ok(Self { neighbour, start, size, used: 0, writes: unsafe { Unflushed::within(Some(start..start + size)) } })
    }

    /// Adds what `code` makes for an address, and returns that address.
    pub fn add(&mut self, code: impl FnOnce(usize) -> Option<Vec<u8>>) -> Option<usize> {
        let address = self.start + self.used;
        let code = code(address).filter(|code| self.used + code.len() <= self.size)?;
        // SAFETY: it fits in the pages, which are still writable.
        unsafe { self.writes.copy(address, &code) };
        self.used += code.len().next_multiple_of(16);
        Some(address)
    }

    /// What a patch in that file is to be aimed at: the function if it is near, and else an island.
    pub fn way_to(&mut self, function: usize) -> Option<usize> {
        if function.abs_diff(self.neighbour) < REACH / 2 {
            return Some(function);
        }
        self.add(|_| Some(patch::island(CodeOffset(0), function)))
    }

    pub fn seal(self) -> io::Result<()> {
        // SAFETY: the pages are ours, and nothing runs in them yet.
        unsafe { protect(self.start, self.size, Protection::Execute(&self.writes.flush())) }
    }
}
