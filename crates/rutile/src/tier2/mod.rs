//! Tier 2: regions, optimized as a whole.
//!
//! Tier 1 counts calls and turns of loops (`anchor`). Where a counter runs out, a region is built from tier 1's profile
//! (`compile`), optimized on another thread (`job`), and entered by a jump over the start of the block that counted. It
//! leaves through `deopt`, and is dropped when it has left too often or an assumption ends.

mod anchor;
mod compile;
mod deopt;
mod job;
mod profilers;

pub use anchor::{Anchor, is_anchor, on_hot};
pub use deopt::deopt;
pub use job::mark_job;
pub use profilers::{await_profilers, is_sampled, profile_frames};

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use crate::backend::machine::{Exits, PATCH_SIZE};
use crate::backend::{CodeOffset, Patchable};
use crate::bytes_of;
use crate::code::COUNTERS;
use crate::ir::Activation;
use crate::lower::Dependency;
use crate::stats::Counter;
use crate::tier1::{BLOCK_BYTES, BlockId, BlockState, Jit, Unit, note_dead};
use job::Job;

/// How deep an ISEQ's loops may nest. Each may have a region, and each region must settle all the loops inside it.
const NESTING_LIMIT: u16 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegionId(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// It is being optimized.
    Pending,
    /// With the start of its code.
    Installed(CodeOffset),
    /// Frames may still be waiting in its code, and will leave at their next checkpoint.
    Dropped,
}

pub struct Region {
    state: State,
    exits: Exits,
    activations: Vec<Activation>,
    /// The blocks that jump to it, and what they started with before.
    gates: Vec<(BlockId, [u8; PATCH_SIZE])>,
    /// Its anchor's counter, and what that is set to once the region is dropped.
    counter: u32,
    rearm: i32,
    /// Counts its entries, if regions compete for room.
    heat: Option<u32>,
    /// How often it has left because a bet was lost, by which exits, and how often it may.
    lost: usize,
    losing_exits: Vec<u32>,
    patience: usize,
}

#[derive(Default)]
pub struct Regions {
    all: Vec<Region>,
    /// In order of address, by where their exits start.
    by_exits: Vec<(u32, RegionId)>,
    installed: Vec<RegionId>,
    dependents: FxHashMap<Dependency, Vec<RegionId>>,
    job: Option<Job>,
    /// A thread could not be started.
    is_threadless: bool,
    /// Microseconds that tier 2 was allowed, and did not use in time.
    forfeited: u64,
    /// How many counters are in use, besides the first, which is for `--fail-guards`.
    counters: u32,
}

impl Regions {
    pub fn depend_on(&self, dependency: Dependency) -> bool {
        self.dependents.contains_key(&dependency)
    }

    pub fn bytes(&self) -> usize {
        let of_region = |Region { exits, activations, .. }: &Region| {
            exits.snapshots.bytes() + bytes_of(&exits.constants) + bytes_of(&exits.checkpoints) + bytes_of(activations)
        };
        bytes_of(&self.all) + self.all.iter().map(of_region).sum::<usize>()
    }

    /// The region that has an exit there, and the number of that exit.
    fn exit_at(&self, at: CodeOffset) -> Option<(RegionId, u32)> {
        let (start, id) = self.by_exits[self.by_exits.partition_point(|&(start, _)| start <= at.0).checked_sub(1)?];
        let number = (at.0 - start) / PATCH_SIZE as u32;
        ((number as usize) < self[id].exits.snapshots.count()).then_some((id, number))
    }

    pub fn with_exit_at(&self, at: CodeOffset) -> Option<RegionId> {
        self.exit_at(at).map(|(id, _)| id)
    }

    fn add_exits(&mut self, id: RegionId) {
        let start = self[id].exits.start;
        self.by_exits.insert(self.by_exits.partition_point(|&(other, _)| other <= start), (start, id));
    }

    /// Forgets every counter and region, but for the dropped ones that frames are still to leave.
    pub fn start_over(&mut self, mut kept: Vec<RegionId>) {
        kept.sort_unstable_by_key(|id| id.0);
        let all = (0..).zip(std::mem::take(&mut self.all));
        let all = all.filter(|(id, _)| kept.binary_search_by_key(id, |id| id.0).is_ok()).map(|(_, region)| region);
        *self = Self { all: all.collect(), forfeited: self.forfeited, ..Self::default() };
        self.all.shrink_to_fit();
        (0..self.all.len() as u32).for_each(|id| self.add_exits(RegionId(id)));
        Counter::RegionCodeSize.set(0);
    }

    /// The index of a new counter. Two can count in 64 bits.
    fn new_counter(&mut self, width: u32) -> Option<u32> {
        let index = (self.counters + 1).next_multiple_of(width);
        (((index + width) as usize) < COUNTERS).then(|| {
            self.counters = index + width - 1;
            index
        })
    }
}

impl std::ops::Index<RegionId> for Regions {
    type Output = Region;

    fn index(&self, id: RegionId) -> &Region {
        &self.all[id.0 as usize]
    }
}

impl std::ops::IndexMut<RegionId> for Regions {
    fn index_mut(&mut self, id: RegionId) -> &mut Region {
        &mut self.all[id.0 as usize]
    }
}

impl Jit {
    /// Regions rest on there being one Ractor.
    pub(crate) fn may_optimize(&self) -> bool {
        self.options.max_tier > 1 && self.assumptions.is_single_ractor()
    }

    pub(crate) fn may_optimize_in(&self, unit: &Unit) -> bool {
        self.may_optimize() && unit.flow.nesting <= NESTING_LIMIT
    }

    pub(crate) fn drop_dependents(&mut self, dependency: Dependency) {
        let dependents = self.regions.dependents.remove(&dependency).unwrap_or_default();
        dependents.into_iter().for_each(|id| self.drop_region(id));
    }

    pub(crate) fn drop_all_regions(&mut self) {
        self.regions.dependents = FxHashMap::default();
        let pending = self.regions.job.as_ref().map(|job| job.region);
        std::mem::take(&mut self.regions.installed).into_iter().chain(pending).for_each(|id| self.drop_region(id));
    }

    /// Closes the ways in, and turns each checkpoint into an exit. It needs no new code memory.
    fn drop_region(&mut self, id: RegionId) {
        let region = &mut self.regions[id];
        match std::mem::replace(&mut region.state, State::Dropped) {
            State::Dropped => return,
            State::Installed(code) => note_dead((region.exits.start - code.0) as usize / BLOCK_BYTES),
            State::Pending => {}
        }
        Counter::DroppedRegions.add(1);
        self.space.region.counter(region.counter).store(region.rearm, Relaxed);
        let (mut gates, checkpoints) =
            (std::mem::take(&mut region.gates), std::mem::take(&mut region.exits.checkpoints));
        let first = CodeOffset(region.exits.start);
        let jump = |&(at, number): &(CodeOffset, u32)| {
            let mut asm = self.space.assembler(at);
            asm.jump(Patchable(first + number as usize * PATCH_SIZE));
            (at, asm.finish())
        };
        let jumps: Vec<_> = checkpoints.iter().map(jump).collect();
        self.space.region.overwrite(&jumps.iter().map(|(at, bytes)| (*at, &bytes[..])).collect::<Vec<_>>());
        self.regions.installed.retain(|&other| other != id);
        gates.retain(|&(block, _)| self.block(block).state == BlockState::Valid);
        self.overwrite(gates.into_iter());
    }

    /// Has a block that has counted its way to a region jump there from now on.
    fn open_gate(&mut self, block: BlockId, id: RegionId) -> io::Result<()> {
        let (State::Installed(code), start) = (self.regions[id].state, self.block(block).start) else { return Ok(()) };
        if self.block(block).state != BlockState::Valid {
            return Ok(());
        }
        let mut asm = self.space.assembler(start);
        asm.jump(Patchable(code));
        let before = self.space.region.read(start);
        self.space.region.write(&[(start, &asm.finish())])?;
        self.regions[id].gates.push((block, before));
        Ok(())
    }

    /// Drops the regions that have been entered least of late, until there is room for one more.
    fn make_room(&mut self) {
        while self.options.max_regions.is_some_and(|most| self.regions.installed.len() >= most as usize) {
            let heats = self
                .regions
                .installed
                .iter()
                .filter_map(|&id| Some((id, self.space.region.counter(self.regions[id].heat?))));
            let cool = |(id, heat): (RegionId, &std::sync::atomic::AtomicI32)| {
                let entries = heat.load(Relaxed) as u32;
                heat.store((entries / 2) as i32, Relaxed);
                (entries, id.0)
            };
            let coldest = heats.map(cool).min().map_or(self.regions.installed[0], |(_, id)| RegionId(id));
            Counter::EvictedRegions.add(1);
            self.drop_region(coldest);
        }
    }
}
