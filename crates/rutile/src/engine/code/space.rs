//! How the code pages are laid out: shared routines, and then [zones](super::zone), of which the last takes new code.
//! After a collection, the zones are in the widest gap between the pages that remain.
//!
//! A zone is left while it still has room. That is for the relays through which its branches reach other zones.

use std::io;
use std::ops::Range;

use super::zone::{Stub, Zone};
use crate::expand::{Callbacks, Routines};
use crate::host::pages::{CodePages, page_size};
use crate::host::{allocator, fault};
use crate::observe::stats::{Counter, Detail};
use backend::masm::{MacroAssembler, Masm};
use backend::patch::{self, CONDITIONAL_REACH, Patch};
use backend::{Branch, CodeOffset, Fixed};
use vm::Heap;
use vm::sys::symbol;

/// Address space beyond the limit, so that a wide gap is left among the remains of old code.
const SLACK: usize = 64 << 20;
/// Of an address space that is limited, code takes at most one part in this many.
const LIMIT_SHARE: usize = 32;
/// What a zone keeps for its relays.
const RELAY_ROOM: usize = 128 << 10;
/// The largest block, with its stubs: that of a `case` with as many branches as the longest ISEQ can have.
const BLOCK_ROOM: usize = 192 << 10;
/// A zone is left once it has less room than this. So any block fits in the one that it is begun for.
const LEAST_ROOM: usize = BLOCK_ROOM + RELAY_ROOM;

pub struct CodeSpace {
    pub pages: CodePages,
    pub routines: Routines,
    /// The end of the routines, which stay for good.
    fixed_end: CodeOffset,
    /// The offsets that new code may have, and the bytes of the other pages that are in use.
    gap: Range<usize>,
    other_size: usize,
    /// They follow each other from the start of the gap. There is at least one.
    zones: Vec<Zone>,
}

/// The zone that would start there, and end within the gap.
fn zone_extent(start: usize, gap: &Range<usize>) -> Range<usize> {
    let size = if fault::spreads_at().is_some() { 1 << 20 } else { CONDITIONAL_REACH };
    start..gap.end.min(start + size)
}

impl CodeSpace {
    pub fn new(limit: usize, callbacks: Callbacks, heap: Option<Heap>) -> io::Result<Self> {
        let share = allocator::address_space_limit()
            .map_or(usize::MAX, |all| (all / LIMIT_SHARE).next_multiple_of(page_size()));
        let pages = CodePages::reserve_near(symbol::rb_vm_exec.address(), (limit + SLACK).min(share))?;
        let (routines, code) = Routines::generate(pages.start(), callbacks, heap);
        let gap = 0..pages.size();
        let (first, _) = Zone::new(zone_extent(0, &gap), routines.stub_hit);
        let (start, fixed_end) = (first.end, first.end + code.len());
        let mut space = Self { pages, routines, fixed_end, gap, other_size: 0, zones: vec![first] };
        space.append(start, &code, None).map(|()| space)
    }

    /// Gives back every page but the routines' and these, which are in order.
    pub fn start_over(&mut self, kept: impl Iterator<Item = usize>) {
        let page = page_size();
        let mut next = (self.fixed_end.0 as usize).div_ceil(page);
        let kept: Vec<usize> = kept.filter(|&number| number >= next).collect();
        (self.gap, self.other_size) = (next * page..next * page, (next + kept.len()) * page);
        for number in kept.into_iter().chain([self.pages.size() / page]) {
            self.pages.release(next..number);
            self.gap = std::cmp::max_by_key(self.gap.clone(), next * page..number * page, Range::len);
            next = number + 1;
        }
        let (first, relay) = Zone::new(zone_extent(self.gap.start, &self.gap), self.routines.stub_hit);
        self.pages.overwrite(&[(first.stub_entry.0, &relay)]);
        self.zones = vec![first];
        self.publish_size();
    }

    fn current(&self) -> &Zone {
        self.zones.last().expect("there is a zone")
    }

    fn current_mut(&mut self) -> &mut Zone {
        self.zones.last_mut().expect("there is a zone")
    }

    fn zone_number(&self, at: CodeOffset) -> Option<usize> {
        let number = self.zones.partition_point(|zone| zone.extent.end <= at.0 as usize);
        self.zones.get(number).filter(|zone| zone.extent.start <= at.0 as usize).map(|_| number)
    }

    fn zone_at(&self, at: CodeOffset) -> Option<&Zone> {
        self.zone_number(at).map(|number| &self.zones[number])
    }

    /// Where the next block goes.
    pub fn end(&self) -> CodeOffset {
        self.current().end
    }

    /// Where the code ends in the zone that has this place.
    pub fn end_of_zone(&self, at: CodeOffset) -> CodeOffset {
        self.zone_at(at).map_or(at, |zone| zone.end)
    }

    /// `None` if the current zone is the last that there is room for.
    fn next_extent(&self) -> Option<Range<usize>> {
        Some(zone_extent(self.current().extent.end, &self.gap)).filter(|extent| extent.len() > LEAST_ROOM)
    }

    /// Whether this many more bytes of code fit in the current zone.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        bytes + self.next_extent().map_or(0, |_| RELAY_ROOM) <= self.current().room()
    }

    /// Starts another zone, if that would have room for this many bytes of code. No code may be in the making.
    pub fn move_on(&mut self, bytes: usize) -> io::Result<()> {
        let extent = self.next_extent().filter(|extent| bytes + LEAST_ROOM <= extent.len());
        let (zone, relay) = Zone::new(extent.ok_or(io::ErrorKind::OutOfMemory)?, self.routines.stub_hit);
        self.pages.write(&[(zone.stub_entry.0, &relay)])?;
        self.zones.push(zone);
        Ok(())
    }

    /// Whether a branch of this reach, anywhere in new code, can lead straight there.
    pub fn is_within(&self, reach: usize, of: CodeOffset) -> bool {
        self.current().is_within(reach, of)
    }

    /// What a branch of this reach at `from` is to be aimed at: `to`, or else a new relay in the branch's own zone.
    pub fn way_to(&mut self, to: CodeOffset, from: CodeOffset, reach: usize) -> io::Result<CodeOffset> {
        let number = self.zone_number(from).expect("only current code is patched");
        let zone = &mut self.zones[number];
        if zone.is_within(reach, to) {
            return Ok(to);
        }
        let (at, relay) = (zone.end, patch::fixed_jump(zone.end, Fixed(to)));
        if relay.len() > zone.room() {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.pages.write(&[(at, &relay)])?;
        zone.end = at + relay.len();
        Ok(at)
    }

    /// What an invalidation point of current code calls, to come to the stub routine.
    pub fn stub_entry(&self, at: CodeOffset) -> Fixed {
        self.zone_at(at).expect("only current code is patched").stub_entry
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

    /// Whether a block, a region, a relay or a stub has been put there since the last collection.
    pub fn is_current(&self, at: CodeOffset) -> bool {
        !self.is_routine(at) && self.zone_at(at).is_some_and(|zone| zone.has(at))
    }

    /// A buffer for code that will be at `origin`.
    pub fn buffer(&self, origin: CodeOffset) -> Masm {
        Masm::new(self.pages.start(), origin)
    }

    /// Writes over invalidation points whose code must not run again as it is.
    pub fn overwrite(&mut self, patches: &[(CodeOffset, Patch)]) {
        self.pages.overwrite(&patches.iter().map(|(at, patch)| (*at, &patch.0[..])).collect::<Vec<_>>());
    }

    pub fn stub_bytes(&self) -> usize {
        self.zones.iter().map(Zone::stub_bytes).sum()
    }

    /// The pages that have been written.
    pub fn size(&self) -> usize {
        self.other_size + self.zones.iter().map(Zone::size).sum::<usize>()
    }

    fn publish_size(&self) {
        let size = self.size();
        Counter::CodeRegionSize.set(size as u64);
        Counter::LivePages.set((size / page_size()) as u64);
        Detail::StubSize.set(self.zones.iter().map(Zone::stub_size).sum::<usize>() as u64);
    }

    /// Writes the last code so far, which may overlap what was last before, and along with it a patch elsewhere. The next
    /// code may then be in another zone.
    pub fn append(&mut self, at: CodeOffset, code: &[u8], patch: Option<(CodeOffset, &[u8])>) -> io::Result<()> {
        let end = at + code.len();
        if !self.has_room_for(end.0.saturating_sub(self.end().0) as usize) {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.pages.write(&[patch.unwrap_or((at, &[])), (at, code)])?;
        self.pages.isolate(end);
        self.current_mut().end = end;
        self.publish_size();

        let zone = self.current();
        let is_spread = fault::spreads_at().is_some_and(|bytes| zone.end.0 as usize - zone.extent.start >= bytes);
        if zone.room() < LEAST_ROOM || is_spread {
            // Failing that, this one is filled up.
            _ = self.move_on(0);
        }
        Ok(())
    }

    /// Makes sure that `count` more stubs can be added.
    pub fn reserve_stubs(&mut self, count: usize) -> io::Result<()> {
        while self.current().spare_stubs() < count {
            let (at, sheet) = self.current().next_sheet().ok_or(io::ErrorKind::OutOfMemory)?;
            self.pages.write(&[(at, &sheet)])?;
            self.current_mut().add_sheet();
        }
        Ok(())
    }

    pub fn add_stub(&mut self, stub: Stub) -> CodeOffset {
        self.current_mut().add_stub(stub)
    }

    /// `None` for an offset in a block.
    pub fn stub(&self, offset: CodeOffset) -> Option<Stub> {
        self.zone_at(offset)?.stub(offset)
    }

    pub fn remove_stub(&mut self, offset: CodeOffset) {
        let number = self.zone_number(offset).expect("it is a stub");
        self.zones[number].remove_stub(offset);
    }

    /// Tells the stubs that `branch` leads to where it is, and what it is now.
    pub fn note_branch(&mut self, site: CodeOffset, now: Branch) {
        for target in now.targets() {
            if let Some(number) = self.zone_number(target.0)
                && let Some(Stub::Lazy { at, branch, .. }) = self.zones[number].stub_mut(target.0)
            {
                (*at, *branch) = (site, now);
            }
        }
    }
}
