//! Code that is written once, and that any thread may run from then on.

use std::io;

use libc::{PROT_EXEC, PROT_READ, PROT_WRITE};

use super::{PAGE, map_near, protect};

/// A page that is being filled. It is never unmapped.
pub struct FixedPage {
    start: usize,
    used: usize,
}

impl FixedPage {
    /// A page from which a patch reaches `neighbour`.
    pub fn near(neighbour: usize) -> io::Result<Self> {
        map_near(neighbour, PAGE, PROT_READ | PROT_WRITE).map(|start| Self { start, used: 0 })
    }

    /// Adds what `code` makes for an address, and returns that address.
    pub fn add(&mut self, code: impl FnOnce(usize) -> Option<Vec<u8>>) -> Option<usize> {
        let address = self.start + self.used;
        let code = code(address).filter(|code| self.used + code.len() <= PAGE)?;
        // SAFETY: it fits in the page, which is still writable.
        unsafe { code.as_ptr().copy_to_nonoverlapping(address as *mut u8, code.len()) };
        self.used += code.len().next_multiple_of(16);
        Some(address)
    }

    pub fn seal(self) -> io::Result<()> {
        // SAFETY: the page is ours, and nothing runs in it yet.
        unsafe { protect(self.start, PAGE, PROT_READ | PROT_EXEC) }
    }
}
