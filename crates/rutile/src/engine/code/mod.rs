//! The machine code that exists: tier 1's block versions, tier 2's regions, the stubs between them, and where each lies.
//!
//! Invalidating a block overwrites its start with a call to the stub routine, so it needs no new code memory and no
//! list of the edges that lead there. The next arrival compiles a successor, and leaves a jump to it.

mod context;
mod regions;
mod remains;
mod space;
mod versions;
mod zone;

pub use context::Context;
pub use regions::{Region, RegionId, RegionState};
pub use remains::{Generation, Landing};
pub use space::CodeSpace;
pub use versions::{Choice, needs_no_glue};
pub use zone::Stub;

use super::budget::note_dead;
use crate::host;
use crate::observe::stats::Counter;
use backend::CodeOffset;
use backend::patch::Patch;
use context::{ContextId, Contexts};
use regions::Regions;
use remains::Remains;
use vm::Pc;

/// Where in an ISEQ's code an edge leads, and what is known on the way. The frame says which ISEQ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Destination {
    pub pc: Pc,
    /// Which copy of the ISEQ's code: an iterator has one for each block that it is called with.
    pub copy: u16,
    pub context: ContextId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VersionId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VersionState {
    Valid,
    /// The block starts with a call to the stub routine.
    Invalid,
    /// The block starts with a jump to its successor.
    Replaced,
}

/// One version of a basic block. It ends at the first call that can run Ruby code, so invalidating it is overwriting
/// its start: no frame can be waiting inside it.
#[derive(Clone, Copy, Debug)]
pub struct BlockVersion {
    pub start: CodeOffset,
    pub destination: Destination,
    pub state: VersionState,
}

const _: () = assert!(size_of::<BlockVersion>() == 16);

/// A block, and what its first bytes were before they were overwritten.
type Overwritten = (VersionId, Patch);

pub struct Code {
    pub space: CodeSpace,
    pub contexts: Contexts,
    pub regions: Regions,
    /// No id of a block, a context or a region outlasts it.
    pub generation: Generation,
    /// In order of address.
    blocks: Vec<BlockVersion>,
    /// Every block before this one is invalid.
    epoch: VersionId,
    /// While C calls are traced, blocks are overwritten like invalid ones.
    suspended: Option<Vec<Overwritten>>,
    remains: Remains,
}

impl VersionId {
    pub const FIRST: Self = Self(0);
}

impl Code {
    pub fn new(space: CodeSpace) -> Self {
        let (contexts, regions, generation, blocks, suspended, remains) = Default::default();
        Self { space, contexts, regions, generation, blocks, epoch: VersionId::FIRST, suspended, remains }
    }

    pub fn block(&self, id: VersionId) -> &BlockVersion {
        &self.blocks[id.0 as usize]
    }

    /// The last block that starts at or before `offset`.
    pub fn block_at(&self, offset: CodeOffset) -> Option<VersionId> {
        self.blocks.partition_point(|block| block.start <= offset).checked_sub(1).map(|index| VersionId(index as u32))
    }

    pub fn last_block(&self) -> Option<&BlockVersion> {
        self.blocks.last()
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn block_bytes(&self) -> usize {
        host::bytes_of(&self.blocks)
    }

    pub fn epoch(&self) -> VersionId {
        self.epoch
    }

    /// The id that `add_block` will give next.
    pub fn next_block(&self) -> VersionId {
        VersionId(self.blocks.len() as u32)
    }

    pub fn add_block(&mut self, start: CodeOffset, destination: Destination) -> VersionId {
        let id = self.next_block();
        Counter::CompiledBlocks.add(1);
        host::grow(&mut self.blocks, 1);
        self.blocks.push(BlockVersion { start, destination, state: VersionState::Valid });
        id
    }

    /// For an invalid block whose start now jumps to its successor.
    pub fn note_replaced(&mut self, id: VersionId) {
        self.blocks[id.0 as usize].state = VersionState::Replaced;
    }

    pub fn is_valid(&self, id: VersionId) -> bool {
        self.block(id).state == VersionState::Valid
    }

    fn valid_blocks(&self) -> Vec<VersionId> {
        (self.epoch.0..self.next_block().0).map(VersionId).filter(|&id| self.is_valid(id)).collect()
    }

    fn overwrite(&mut self, starts: impl Iterator<Item = Overwritten>) {
        let starts: Vec<_> = starts.map(|(id, bytes)| (self.block(id).start, bytes)).collect();
        self.space.overwrite(&starts);
    }

    /// Puts back the first bytes of those that are still valid.
    fn restore(&mut self, mut starts: Vec<Overwritten>) {
        starts.retain(|&(id, _)| self.is_valid(id));
        self.overwrite(starts.into_iter());
    }

    fn lead_to_stub_routine(&mut self, blocks: &[VersionId]) {
        let call = |start| Patch::call(start, self.space.stub_entry(start));
        let calls: Vec<_> = blocks.iter().map(|&id| (id, call(self.block(id).start))).collect();
        self.overwrite(calls.into_iter());
    }

    pub(super) fn invalidate(&mut self, mut blocks: Vec<VersionId>) {
        blocks.retain(|&id| self.is_valid(id));
        blocks.iter().for_each(|id| self.blocks[id.0 as usize].state = VersionState::Invalid);
        Counter::Invalidations.add(blocks.len() as u64);
        note_dead(blocks.len());
        self.lead_to_stub_routine(&blocks);
    }

    pub(super) fn invalidate_all(&mut self) {
        self.drop_all_regions();
        let blocks = self.valid_blocks();
        (self.suspended, self.epoch) = (None, self.next_block());
        self.invalidate(blocks);
    }

    /// Has every block lead to the stub routine until `resume_suspended`. Regions cannot come back, and are dropped.
    pub(super) fn suspend(&mut self) {
        if self.suspended.is_none() {
            self.drop_all_regions();
            let blocks = self.valid_blocks();
            self.suspended =
                Some(blocks.iter().map(|&id| (id, Patch(self.space.pages.read(self.block(id).start)))).collect());
            self.lead_to_stub_routine(&blocks);
        }
    }

    /// For when C calls are no longer traced.
    pub fn resume_suspended(&mut self) {
        if let Some(starts) = self.suspended.take() {
            self.restore(starts);
        }
    }
}
