//! How the code pages are laid out: shared routines, then blocks growing up, and stubs growing down from the end.
//! After a collection, blocks and stubs share the widest gap between the pages that remain.
//!
//! A stub is only a call to the stub routine. Its return address says which stub it is, and the rest is data. So
//! making a stub or a side exit writes no code.

use std::io;
use std::ops::Range;

use super::{Destination, VersionId};
use crate::expand::{Callbacks, Routines};
use crate::host::pages::{CodePages, PAGE};
use crate::host::{allocator, grow};
use crate::observe::stats::{Counter, Detail};
use backend::masm::{MacroAssembler, Masm};
use backend::patch::{self, Patch, STUBS_PER_PAGE};
use backend::{Branch, CodeOffset};
use ir::Reason;
use vm::Heap;
use vm::sys::symbol;

/// Address space beyond the limit, so that a wide gap is left among the remains of old code.
const SLACK: usize = 64 << 20;
/// Of an address space that is limited, code takes at most one part in this many.
const LIMIT_SHARE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stub {
    /// The target of the branch at `at`, until there is code for the destination. The branch is filled in once emitted.
    Lazy {
        to: Destination,
        at: CodeOffset,
        branch: Branch,
    },
    Exit {
        to: Destination,
        reason: Reason,
    },
    /// The counter at the start of this block has run out.
    Hot(VersionId),
    Unused,
}

const _: () = assert!(size_of::<Stub>() == 24);

pub struct CodeSpace {
    pub pages: CodePages,
    pub routines: Routines,
    /// The end of the routines and islands, which stay for good.
    fixed_end: CodeOffset,
    /// The pages that new code may have, and how many others are in use.
    gap: Range<usize>,
    other_pages: usize,
    /// Where the next block goes.
    pub end: CodeOffset,
    stubs: Vec<Stub>,
    unused: Vec<u32>,
    stub_pages: usize,
}

impl CodeSpace {
    pub fn new(limit: usize, callbacks: Callbacks, heap: Option<Heap>) -> io::Result<Self> {
        let share =
            allocator::address_space_limit().map_or(usize::MAX, |all| (all / LIMIT_SHARE).next_multiple_of(PAGE));
        let pages = CodePages::reserve_near(symbol::rb_vm_exec.address(), (limit + SLACK).min(share))?;
        let (routines, code) = Routines::generate(pages.start(), callbacks, heap);
        let (gap, end, stubs, unused) = (0..pages.size() / PAGE, CodeOffset(0), Vec::new(), Vec::new());
        let mut space =
            Self { pages, routines, fixed_end: end, gap, other_pages: 0, end, stubs, unused, stub_pages: 0 };
        space.append_fixed(&code)?;
        Ok(space)
    }

    fn append_fixed(&mut self, code: &[u8]) -> io::Result<()> {
        self.append(self.end, code, None).map(|()| self.fixed_end = self.end)
    }

    /// Gives back every page but the routines' and these, which are in order.
    pub fn start_over(&mut self, kept: impl Iterator<Item = usize>) {
        let mut next = (self.fixed_end.0 as usize).div_ceil(PAGE);
        let kept: Vec<usize> = kept.filter(|&page| page >= next).collect();
        (self.gap, self.other_pages) = (next..next, next + kept.len());
        for page in kept.into_iter().chain([self.pages.size() / PAGE]) {
            self.pages.release(next..page);
            self.gap = std::cmp::max_by_key(self.gap.clone(), next..page, Range::len);
            next = page + 1;
        }
        self.end = CodeOffset((self.gap.start * PAGE) as u32);
        (self.stubs, self.unused, self.stub_pages) = Default::default();
        self.publish_size();
    }

    /// Finds out by writing a byte over itself.
    pub fn can_be_written(&mut self) -> bool {
        self.pages.write(&[(CodeOffset(0), &self.pages.read::<1>(CodeOffset(0)))]).is_ok()
    }

    /// The addresses of the shared routines.
    pub fn routine_addresses(&self) -> Range<usize> {
        self.pages.start()..self.pages.address(self.fixed_end)
    }

    pub fn is_routine(&self, at: CodeOffset) -> bool {
        at < self.fixed_end
    }

    /// Whether a block, a region or a stub has been put there since the last collection.
    pub fn is_current(&self, at: CodeOffset) -> bool {
        let code = self.gap.start * PAGE..self.end.0 as usize;
        (code.contains(&(at.0 as usize)) && !self.is_routine(at)) || self.stubs().contains(&(at.0 as usize))
    }

    /// A buffer for code that will be at `origin`.
    pub fn buffer(&self, origin: CodeOffset) -> Masm {
        Masm::new(self.pages.start(), origin)
    }

    /// Writes over invalidation points whose code must not run again as it is.
    pub fn overwrite(&mut self, patches: &[(CodeOffset, Patch)]) {
        self.pages.overwrite(&patches.iter().map(|(at, patch)| (*at, &patch.0[..])).collect::<Vec<_>>());
    }

    /// For each of the functions, code near the VM that jumps to it.
    pub fn islands(&mut self, functions: impl Iterator<Item = usize>) -> io::Result<Vec<usize>> {
        let (mut code, mut starts) = (Vec::new(), Vec::new());
        for function in functions {
            let start = self.end + code.len();
            code.extend(patch::island(start, function));
            starts.push(self.pages.address(start));
        }
        self.append_fixed(&code).map(|()| starts)
    }

    fn stubs(&self) -> Range<usize> {
        (self.gap.end - self.stub_pages) * PAGE..self.gap.end * PAGE
    }

    pub fn stub_bytes(&self) -> usize {
        crate::host::bytes_of(&self.stubs) + crate::host::bytes_of(&self.unused)
    }

    /// The pages that have been written.
    pub fn size(&self) -> usize {
        ((self.end.0 as usize).div_ceil(PAGE) - self.gap.start + self.stub_pages + self.other_pages) * PAGE
    }

    fn publish_size(&self) {
        Counter::CodeRegionSize.set(self.size() as u64);
        Counter::LivePages.set((self.size() / PAGE) as u64);
        Detail::StubSize.set((self.stub_pages * PAGE) as u64);
    }

    /// Writes the last code so far, which may overlap what was last before, and along with it a patch elsewhere.
    pub fn append(&mut self, at: CodeOffset, code: &[u8], patch: Option<(CodeOffset, &[u8])>) -> io::Result<()> {
        let end = at + code.len();
        if end.0 as usize > self.stubs().start {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.pages.write(&[patch.unwrap_or((at, &[])), (at, code)])?;
        self.pages.isolate(end);
        self.end = end;
        self.publish_size();
        Ok(())
    }

    /// Makes sure that `count` more stubs can be added.
    pub fn reserve_stubs(&mut self, count: usize) -> io::Result<()> {
        while self.stubs.len() + count > self.stub_pages * STUBS_PER_PAGE + self.unused.len() {
            let page = self.stubs().start.checked_sub(PAGE).filter(|&page| page >= self.end.0 as usize);
            let page = CodeOffset(page.ok_or(io::ErrorKind::OutOfMemory)? as u32);
            self.pages.write(&[(page, &patch::stub_page(page, self.routines.stub_hit))])?;
            self.stub_pages += 1;
        }
        Ok(())
    }

    pub fn add_stub(&mut self, stub: Stub) -> CodeOffset {
        let index = self.unused.pop().map_or(self.stubs.len(), |index| index as usize);
        if index == self.stubs.len() {
            assert!(index < self.stub_pages * STUBS_PER_PAGE, "stubs are reserved first");
            grow(&mut self.stubs, 1);
            self.stubs.push(stub);
        }
        self.stubs[index] = stub;
        let page = self.stubs().end - (index / STUBS_PER_PAGE + 1) * PAGE;
        patch::nth(CodeOffset(page as u32), index % STUBS_PER_PAGE)
    }

    fn stub_index(&self, offset: CodeOffset) -> Option<usize> {
        let (byte, page) = (offset.0 as usize, CodeOffset(offset.0 - offset.0 % PAGE as u32));
        (self.stubs().contains(&byte))
            .then(|| (self.stubs().end - 1 - byte) / PAGE * STUBS_PER_PAGE + patch::number(page, offset))
    }

    /// `None` for an offset in a block.
    pub fn stub(&self, offset: CodeOffset) -> Option<Stub> {
        self.stub_index(offset).map(|index| self.stubs.get(index).copied().unwrap_or(Stub::Unused))
    }

    pub fn remove_stub(&mut self, offset: CodeOffset) {
        let index = self.stub_index(offset).expect("it is a stub");
        self.stubs[index] = Stub::Unused;
        self.unused.push(index as u32);
    }

    /// Tells the stubs that `branch` leads to where it is, and what it is now.
    pub fn note_branch(&mut self, site: CodeOffset, now: Branch) {
        for target in now.targets() {
            if let Some(index) = self.stub_index(target.0)
                && let Stub::Lazy { at, branch, .. } = &mut self.stubs[index]
            {
                (*at, *branch) = (site, now);
            }
        }
    }
}
