//! Changes to the VM's own machine code, and to the table through which it calls other libraries.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use libc::{PROT_EXEC, PROT_READ, PROT_WRITE};

use super::{PAGE, map, protect, swap_in};

/// Edited copies of pages of loaded code. Making them can fail, but changes nothing; installing one swaps it in at
/// once, so the page is at no time writable, nor out of reach of another thread.
pub struct ForeignPatch {
    /// From each page to its copy.
    copies: BTreeMap<usize, usize>,
}

impl ForeignPatch {
    /// # Safety
    /// Each address must be in loaded code, and the bytes must be fit to replace what is there.
    pub unsafe fn prepare<'a>(edits: impl Iterator<Item = (usize, &'a [u8])>) -> io::Result<Self> {
        let mut copies = BTreeMap::new();
        for (address, &byte) in edits.flat_map(|(start, bytes)| (start..).zip(bytes)) {
            let page = address & !(PAGE - 1);
            if let std::collections::btree_map::Entry::Vacant(entry) = copies.entry(page) {
                let copy = *entry.insert(map(0, PAGE, PROT_READ | PROT_WRITE)?);
                // SAFETY: loaded code is readable, and the copy is a fresh page.
                unsafe { std::ptr::copy_nonoverlapping(page as *const u8, copy as *mut u8, PAGE) };
            }
            // SAFETY: it is within the copy.
            unsafe { ((copies[&page] + address - page) as *mut u8).write(byte) };
        }
        // SAFETY: the copies are ours, and not in use.
        copies.values().try_for_each(|&copy| unsafe { protect(copy, PAGE, PROT_READ | PROT_EXEC) })?;
        Ok(Self { copies })
    }

    pub fn install(self) -> io::Result<()> {
        // SAFETY: a copy differs from its page only by the edits, which `prepare`'s caller vouched for.
        self.copies.into_iter().try_for_each(|(page, copy)| unsafe { swap_in(copy, PAGE, page) })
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
            |protection| self.is_read_only.then(|| unsafe { protect(self.address & !(PAGE - 1), PAGE, protection) });
        allow(PROT_READ | PROT_WRITE).transpose()?;
        // SAFETY: the word is aligned, and now writable.
        unsafe { AtomicUsize::from_ptr(self.address as *mut usize) }.store(function, Ordering::Release);
        allow(PROT_READ).transpose().map(drop)
    }
}
