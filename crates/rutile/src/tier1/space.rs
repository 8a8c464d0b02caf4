//! How the code region is laid out: shared routines, then blocks growing up, and stubs growing down from the end.
//!
//! A stub is only a call to the stub routine. Its return address says which stub it is, and the rest is data. So
//! making a stub or a side exit writes no code.

use std::io;

use super::{BlockId, Destination};
use crate::backend::machine::{Assembler, PATCH_SIZE, Routines};
use crate::backend::{Branch, Callbacks, CodeOffset};
use crate::code::{PAGE, Region};
use crate::ir::Reason;
use crate::stats::Counter;
use crate::vm::Heap;
use crate::vm::sys::symbol;

const STUBS_PER_PAGE: usize = PAGE / PATCH_SIZE;
/// Room for the block that takes the total over the limit.
const SLACK: usize = 1 << 20;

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
    Hot(BlockId),
    Unused,
}

const _: () = assert!(size_of::<Stub>() == 24);

/// Makes room in a table that lasts as long as the process. Doubling would waste up to half of it.
pub fn grow<T>(table: &mut Vec<T>, more: usize) {
    if table.capacity() - table.len() < more {
        table.reserve_exact(more.max(table.len() / 8).max(256));
    }
}

pub struct CodeSpace {
    pub region: Region,
    pub routines: Routines,
    /// Where the next block goes.
    pub end: CodeOffset,
    stubs: Vec<Stub>,
    unused: Vec<u32>,
    stub_pages: usize,
}

impl CodeSpace {
    pub fn new(limit: usize, callbacks: Callbacks, heap: Option<Heap>) -> io::Result<Self> {
        let region = Region::reserve_near(symbol::rb_vm_exec.address(), limit + SLACK)?;
        let mut asm = Assembler::new(region.start(), CodeOffset(0));
        let routines = Routines::generate(&mut asm, callbacks, heap);
        let mut space =
            Self { region, routines, end: CodeOffset(0), stubs: Vec::new(), unused: Vec::new(), stub_pages: 0 };
        space.append(CodeOffset(0), &asm.finish(), None)?;
        Ok(space)
    }

    pub fn assembler(&self, origin: CodeOffset) -> Assembler {
        Assembler::new(self.region.start(), origin)
    }

    pub fn island(&mut self, function: usize) -> io::Result<usize> {
        let (start, mut asm) = (self.end, self.assembler(self.end));
        asm.jump_to_address(function);
        self.append(start, &asm.finish(), None).map(|()| self.region.address(start))
    }

    fn stubs_start(&self) -> usize {
        self.region.size() - self.stub_pages * PAGE
    }

    pub fn stub_bytes(&self) -> usize {
        crate::bytes_of(&self.stubs) + crate::bytes_of(&self.unused)
    }

    /// The pages that have been written.
    pub fn size(&self) -> usize {
        (self.end.0 as usize).next_multiple_of(PAGE) + self.stub_pages * PAGE
    }

    /// Writes the last code so far, which may overlap what was last before, and along with it a patch elsewhere.
    pub fn append(&mut self, at: CodeOffset, code: &[u8], patch: Option<(CodeOffset, &[u8])>) -> io::Result<()> {
        let end = at + code.len();
        if end.0 as usize > self.stubs_start() {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.region.write(&[patch.unwrap_or((at, &[])), (at, code)])?;
        self.end = end;
        Counter::CodeRegionSize.set(self.size() as u64);
        Ok(())
    }

    /// Makes sure that `count` more stubs can be added.
    pub fn reserve_stubs(&mut self, count: usize) -> io::Result<()> {
        while self.stubs.len() + count > self.stub_pages * STUBS_PER_PAGE + self.unused.len() {
            let page = self.stubs_start().checked_sub(PAGE).filter(|&page| page >= self.end.0 as usize);
            let page = CodeOffset(page.ok_or(io::ErrorKind::OutOfMemory)? as u32);
            let mut asm = self.assembler(page);
            (0..STUBS_PER_PAGE).for_each(|_| asm.call(self.routines.stub_hit.0));
            self.region.write(&[(page, &asm.finish())])?;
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
        CodeOffset(
            (self.region.size() - (index / STUBS_PER_PAGE + 1) * PAGE + index % STUBS_PER_PAGE * PATCH_SIZE) as u32,
        )
    }

    fn stub_index(&self, offset: CodeOffset) -> Option<usize> {
        let offset = offset.0 as usize;
        (offset >= self.stubs_start())
            .then(|| (self.region.size() - 1 - offset) / PAGE * STUBS_PER_PAGE + offset % PAGE / PATCH_SIZE)
    }

    /// `None` for an offset in a block.
    pub fn stub(&self, offset: CodeOffset) -> Option<Stub> {
        self.stub_index(offset).map(|index| self.stubs[index])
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
