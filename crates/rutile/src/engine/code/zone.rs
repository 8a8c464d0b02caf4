//! A *zone* is a stretch of the code space within which any branch reaches any place. Blocks grow up from its start, and
//! their stubs down from its end. Where branches reach far, there is only one.
//!
//! A stub is only a call to the stub routine. Its return address says which stub it is, and the rest is data. So
//! making a stub or a side exit writes no code.

use std::ops::Range;

use super::{Destination, VersionId};
use crate::host::pages::page_size;
use crate::host::{bytes_of, grow};
use backend::patch::{self, REACH, STUB_SHEET, STUBS_PER_SHEET};
use backend::{Branch, CodeOffset, Fixed};
use ir::Reason;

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

pub struct Zone {
    /// Its offsets, which are whole pages.
    pub extent: Range<usize>,
    /// Where the next block or relay goes.
    pub end: CodeOffset,
    /// The stub routine, or a relay to it at the zone's start.
    pub stub_entry: Fixed,
    stubs: Vec<Stub>,
    unused: Vec<u32>,
    sheets: usize,
}

impl Zone {
    /// Also returns the code that it must start with.
    pub fn new(extent: Range<usize>, stub_routine: Fixed) -> (Self, Vec<u8>) {
        let (start, stubs, unused) = (CodeOffset(extent.start as u32), Vec::new(), Vec::new());
        let mut zone = Self { extent, end: start, stub_entry: stub_routine, stubs, unused, sheets: 0 };
        if zone.is_within(REACH, stub_routine.0) {
            return (zone, Vec::new());
        }
        let relay = patch::fixed_jump(start, stub_routine);
        (zone.end, zone.stub_entry) = (start + relay.len(), Fixed(start));
        (zone, relay)
    }

    /// Whether all of it is within so many bytes of a place.
    pub fn is_within(&self, reach: usize, of: CodeOffset) -> bool {
        [self.extent.start, self.extent.end - 1].iter().all(|edge| edge.abs_diff(of.0 as usize) < reach)
    }

    /// The bytes between the blocks and the stubs.
    pub fn room(&self) -> usize {
        self.stub_offsets().start - self.end.0 as usize
    }

    /// Whether code or stubs have been put there.
    pub fn has(&self, at: CodeOffset) -> bool {
        at < self.end || self.stub_offsets().contains(&(at.0 as usize))
    }

    /// The bytes of the pages that have been written.
    pub fn size(&self) -> usize {
        let parts = [self.end.0 as usize - self.extent.start, self.stub_size()];
        parts.iter().map(|part| part.next_multiple_of(page_size())).sum::<usize>().min(self.extent.len())
    }

    pub fn stub_size(&self) -> usize {
        self.sheets * STUB_SHEET
    }

    /// The memory that the records of its stubs take.
    pub fn stub_bytes(&self) -> usize {
        bytes_of(&self.stubs) + bytes_of(&self.unused)
    }

    fn stub_offsets(&self) -> Range<usize> {
        self.extent.end - self.stub_size()..self.extent.end
    }

    pub fn spare_stubs(&self) -> usize {
        self.sheets * STUBS_PER_SHEET + self.unused.len() - self.stubs.len()
    }

    /// Where another sheet of stubs would go, and its code.
    pub fn next_sheet(&self) -> Option<(CodeOffset, Vec<u8>)> {
        let at = (self.room() >= STUB_SHEET).then(|| CodeOffset((self.stub_offsets().start - STUB_SHEET) as u32))?;
        Some((at, patch::stub_sheet(at, self.stub_entry)))
    }

    /// For when that has been written.
    pub fn add_sheet(&mut self) {
        self.sheets += 1;
    }

    pub fn add_stub(&mut self, stub: Stub) -> CodeOffset {
        assert!(self.spare_stubs() > 0, "stubs are reserved first");
        let index = self.unused.pop().map_or(self.stubs.len(), |index| index as usize);
        if index == self.stubs.len() {
            grow(&mut self.stubs, 1);
            self.stubs.push(stub);
        }
        self.stubs[index] = stub;
        let sheet = self.extent.end - (index / STUBS_PER_SHEET + 1) * STUB_SHEET;
        patch::nth(CodeOffset(sheet as u32), index % STUBS_PER_SHEET)
    }

    fn stub_index(&self, offset: CodeOffset) -> Option<usize> {
        let (byte, sheet) = (offset.0 as usize, CodeOffset(offset.0 - offset.0 % STUB_SHEET as u32));
        (self.stub_offsets().contains(&byte))
            .then(|| (self.extent.end - 1 - byte) / STUB_SHEET * STUBS_PER_SHEET + patch::number(sheet, offset))
    }

    pub fn stub(&self, offset: CodeOffset) -> Option<Stub> {
        self.stub_index(offset).map(|index| self.stubs.get(index).copied().unwrap_or(Stub::Unused))
    }

    pub fn stub_mut(&mut self, offset: CodeOffset) -> Option<&mut Stub> {
        self.stub_index(offset).map(|index| &mut self.stubs[index])
    }

    pub fn remove_stub(&mut self, offset: CodeOffset) {
        let index = self.stub_index(offset).expect("it is a stub");
        self.stubs[index] = Stub::Unused;
        self.unused.push(index as u32);
    }
}
