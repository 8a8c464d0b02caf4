//! Changes to the VM's own machine code, and to the table through which it calls other libraries.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::flush::Unflushed;
use super::{Protection, map, page_at, page_size, protect, swap_in};

/// Edited copies of pages of loaded code. Making them can fail, but changes nothing; installing one swaps it in at
/// once, so the page is at no time writable, nor out of reach of another thread.
///
/// A copy is not guarded for landing pads, as its page may have been. So a patch may take the place of a function's pad.
pub struct ForeignPatch {
    /// From each page to its copy.
    copies: BTreeMap<usize, usize>,
}

impl ForeignPatch {
    /// # Safety
    /// Each address must be in loaded code, and the bytes must be fit to replace what is there.
    pub unsafe fn prepare<'a>(edits: impl Iterator<Item = (usize, &'a [u8])>) -> io::Result<Self> {
        let edits: Vec<_> = edits.flat_map(|(start, bytes)| (start..).zip(bytes)).collect();
        let pages = BTreeSet::from_iter(edits.iter().map(|&(address, _)| page_at(address)));
        let size = page_size();
        let copies: BTreeMap<_, _> =
            pages.into_iter().map(|page| Ok((page, map(0, size, Protection::Write)?))).collect::<io::Result<_>>()?;
        // SAFETY: loaded code is readable, and the copies are fresh pages that are not in use.
        unsafe {
            let mut writes = Unflushed::within(copies.values().map(|&copy| copy..copy + size));
            for (&page, &copy) in &copies {
                let mut edited = std::slice::from_raw_parts(page as *const u8, size).to_vec();
                let own = edits.iter().filter(|&&(address, _)| (page..page + size).contains(&address));
                own.for_each(|&(address, &byte)| edited[address - page] = byte);
                writes.copy(copy, &edited);
            }
            let flushed = writes.flush();
            copies.values().try_for_each(|&copy| protect(copy, size, Protection::Execute(&flushed)))?;
        }
        Ok(Self { copies })
    }

    pub fn install(self) -> io::Result<()> {
        // SAFETY: a copy differs from its page only by the edits, which `prepare`'s caller vouched for.
        self.copies.into_iter().try_for_each(|(page, copy)| unsafe { swap_in(copy, page_size(), page) })
    }
}

/// A word through which the VM calls a function of another library.
#[derive(Clone, Copy)]
pub struct ImportSlot {
    pub address: usize,
    pub is_read_only: bool,
}

impl ImportSlot {
    /// # Safety
    /// The function must be fit to replace the imported one, in any thread.
    pub unsafe fn lead_to(self, function: usize) -> io::Result<()> {
        // SAFETY: the page holds data, and stays readable.
        let allow =
            |protection| self.is_read_only.then(|| unsafe { protect(page_at(self.address), page_size(), protection) });
        allow(Protection::Write).transpose()?;
        // SAFETY: the word is aligned, and now writable.
        unsafe { AtomicUsize::from_ptr(self.address as *mut usize) }.store(function, Ordering::Release);
        allow(Protection::Read).transpose().map(drop)
    }
}
