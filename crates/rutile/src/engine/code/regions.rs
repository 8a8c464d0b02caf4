//! The regions that tier 2 has made. A region is entered by a jump over the start of the block that counted its way to it,
//! which is its *gate*. It is dropped when it has deoptimized too often, or an assumption ends.

use std::io;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::{Code, Overwritten, VersionId};
use crate::engine::Countdown;
use crate::engine::budget::{BLOCK_BYTES, note_dead};
use crate::host::bytes_of;
use crate::lower::Dependency;
use crate::observe::stats::Counter;
use backend::patch::{Patch, REACH};
use backend::{CodeOffset, RegionExits};
use ir::{Activation, Reason, Site, site_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegionId(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RegionState {
    /// The region is being optimized.
    Pending,
    /// With the start of its code.
    Installed(CodeOffset),
    /// Frames may still be waiting in its code, and will leave at their next checkpoint.
    Dropped,
}

pub struct Region {
    pub state: RegionState,
    pub exits: RegionExits,
    pub activations: Vec<Activation>,
    gates: Vec<Overwritten>,
    /// Its anchor's counter, and what that is set to once the region is dropped.
    counter: Countdown,
    pub rearm: i32,
    /// Counts its entries, if regions compete for room.
    heat: Option<&'static AtomicI32>,
    /// How many more bets it may lose, and the exits by which it has lost some.
    patience: usize,
    losing_exits: Vec<u32>,
}

impl Region {
    /// One that has no code yet.
    pub fn new(counter: Countdown, rearm: i32, heat: Option<&'static AtomicI32>, patience: usize) -> Self {
        let (exits, activations, gates, losing_exits) = Default::default();
        Self { state: RegionState::Pending, exits, activations, gates, counter, rearm, heat, patience, losing_exits }
    }

    /// Once it has lost too many, returns where and how.
    pub fn lose_bet(&mut self, exit: u32) -> Option<Vec<(Site, Reason)>> {
        (self.state != RegionState::Dropped).then_some(())?;
        self.patience -= 1;
        self.losing_exits.extend(Some(exit).filter(|exit| !self.losing_exits.contains(exit)));
        (self.patience == 0).then_some(())?;
        let mut failures = Vec::new();
        for exit in std::mem::take(&mut self.losing_exits) {
            let point = self.exits.snapshots.get(exit as usize).point;
            let failure = (site_of(&self.activations, point.activation, point.pc), point.reason);
            failures.extend(Some(failure).filter(|failure| !failures.contains(failure)));
        }
        Some(failures)
    }
}

#[derive(Default)]
pub struct Regions {
    all: Vec<Region>,
    /// In order of address, by where their exits start.
    by_exits: Vec<(CodeOffset, RegionId)>,
    installed: Vec<RegionId>,
    pending: Option<RegionId>,
    dependents: FxHashMap<Dependency, Vec<RegionId>>,
}

impl Regions {
    /// From here on, the end of an assumption drops the region, even while it has no code. Only one is ever pending.
    pub fn add(&mut self, region: Region, dependencies: impl IntoIterator<Item = Dependency>) -> RegionId {
        let id = RegionId(self.all.len() as u32);
        self.all.push(region);
        self.pending = Some(id);
        dependencies.into_iter().for_each(|dependency| self.dependents.entry(dependency).or_default().push(id));
        id
    }

    /// Gives a pending region its code. Its anchor's counter runs out at once, so that a gate is opened.
    pub fn install(&mut self, id: RegionId, start: CodeOffset, exits: RegionExits, mut activations: Vec<Activation>) {
        activations.shrink_to_fit();
        let region = &mut self[id];
        (region.state, region.exits, region.activations) = (RegionState::Installed(start), exits, activations);
        region.counter.set(0);
        self.pending = None;
        self.installed.push(id);
        self.add_exits(id);
    }

    /// How many regions had been built before this one, and how many have been by now.
    pub fn life_of(&self, id: RegionId) -> std::ops::Range<u32> {
        id.0..self.all.len() as u32
    }

    pub fn depend_on(&self, dependency: Dependency) -> bool {
        self.dependents.contains_key(&dependency)
    }

    pub fn bytes(&self) -> usize {
        let of_region = |Region { exits, activations, .. }: &Region| exits.bytes() + bytes_of(activations);
        bytes_of(&self.all) + self.all.iter().map(of_region).sum::<usize>()
    }

    /// The region that has an exit there, and the number of that exit.
    pub fn exit_at(&self, at: CodeOffset) -> Option<(RegionId, u32)> {
        let (_, id) = self.by_exits[self.by_exits.partition_point(|&(start, _)| start <= at).checked_sub(1)?];
        Some((id, self[id].exits.number_at(at)?))
    }

    pub(super) fn with_exit_at(&self, at: CodeOffset) -> Option<RegionId> {
        self.exit_at(at).map(|(id, _)| id)
    }

    fn add_exits(&mut self, id: RegionId) {
        let start = self[id].exits.start;
        self.by_exits.insert(self.by_exits.partition_point(|&(other, _)| other <= start), (start, id));
    }

    /// Forgets every region, but for the dropped ones that frames are still to leave.
    pub(super) fn start_over(&mut self, mut kept: Vec<RegionId>) {
        kept.sort_unstable_by_key(|id| id.0);
        let all = (0..).zip(std::mem::take(&mut self.all));
        let all = all.filter(|(id, _)| kept.binary_search_by_key(id, |id| id.0).is_ok()).map(|(_, region)| region);
        *self = Self { all: all.collect(), ..Self::default() };
        self.all.shrink_to_fit();
        (0..self.all.len() as u32).for_each(|id| self.add_exits(RegionId(id)));
        Counter::RegionCodeSize.set(0);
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

impl Code {
    pub fn drop_dependents(&mut self, dependency: Dependency) {
        let dependents = self.regions.dependents.remove(&dependency).unwrap_or_default();
        dependents.into_iter().for_each(|id| self.drop_region(id));
    }

    pub fn drop_all_regions(&mut self) {
        self.regions.dependents = FxHashMap::default();
        let pending = self.regions.pending.take();
        std::mem::take(&mut self.regions.installed).into_iter().chain(pending).for_each(|id| self.drop_region(id));
    }

    /// Closes the ways in, and turns each checkpoint into an exit. It needs no new code memory.
    pub fn drop_region(&mut self, id: RegionId) {
        let region = &mut self.regions[id];
        match std::mem::replace(&mut region.state, RegionState::Dropped) {
            RegionState::Dropped => return,
            RegionState::Installed(code) => note_dead((region.exits.start.0 - code.0) as usize / BLOCK_BYTES),
            RegionState::Pending => {}
        }
        Counter::DroppedRegions.add(1);
        region.counter.set(region.rearm);
        let gates = std::mem::take(&mut region.gates);
        self.space.overwrite(&region.exits.take_invalidations());
        self.regions.installed.retain(|&other| other != id);
        self.restore(gates);
    }

    /// Has a block that has counted its way to a region jump there from now on.
    pub fn open_gate(&mut self, block: VersionId, id: RegionId) -> io::Result<()> {
        let (RegionState::Installed(code), start) = (self.regions[id].state, self.block(block).start) else {
            return Ok(());
        };
        if !self.is_valid(block) {
            return Ok(());
        }
        let (before, code) = (Patch(self.space.pages.read(start)), self.space.way_to(code, start, REACH)?);
        self.space.pages.write(&[(start, &Patch::jump(start, code).0)])?;
        self.regions[id].gates.push((block, before));
        Ok(())
    }

    /// Drops the regions that have been entered least of late, until there are fewer than `most`.
    pub fn make_room(&mut self, most: usize) {
        while self.regions.installed.len() >= most {
            let heats = self.regions.installed.iter().filter_map(|&id| Some((id, self.regions[id].heat?)));
            let cool = |(id, heat): (RegionId, &AtomicI32)| {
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
