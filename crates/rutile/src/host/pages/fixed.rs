//! Code that is written once, and that any thread may run from then on.

use std::io;

use super::flush::Unflushed;
use super::{Protection, map_near, page_size, protect};

/// A page that is being filled. It is never unmapped.
pub struct FixedPage {
    start: usize,
    used: usize,
    writes: Unflushed,
}

impl FixedPage {
    /// A page from which a patch reaches `neighbour`.
    pub fn near(neighbour: usize) -> io::Result<Self> {
        let start = map_near(neighbour, backend::patch::REACH, page_size(), Protection::Write)?;
        // SAFETY: the page has just been mapped.
        Ok(Self { start, used: 0, writes: unsafe { Unflushed::within(Some(start..start + page_size())) } })
    }

    /// Adds what `code` makes for an address, and returns that address.
    pub fn add(&mut self, code: impl FnOnce(usize) -> Option<Vec<u8>>) -> Option<usize> {
        let address = self.start + self.used;
        let code = code(address).filter(|code| self.used + code.len() <= page_size())?;
        // SAFETY: it fits in the page, which is still writable.
        unsafe { self.writes.copy(address, &code) };
        self.used += code.len().next_multiple_of(16);
        Some(address)
    }

    pub fn seal(self) -> io::Result<()> {
        // SAFETY: the page is ours, and nothing runs in it yet.
        unsafe { protect(self.start, page_size(), Protection::Execute(&self.writes.flush())) }
    }
}
