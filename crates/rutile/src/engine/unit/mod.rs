//! What is kept for each ISEQ that has code. It hangs from the ISEQ's payload, and is freed with the ISEQ.

mod flow;
mod limits;
mod sites;
mod table;

pub use table::Units;

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use super::code::{Generation, VersionId};
use super::frequencies::Tally;
use super::referents::{self, Era};
use super::{Anchor, Heat};
use crate::host::insert;
use crate::lower::Tallied;
use crate::lower::profile::Profile;
use flow::Flow;
use vm::{Iseq, Mark, Marker, Pc, Value, VirtualFrames};

/// How many blocks get a copy of an iterator's code to themselves.
const COPY_LIMIT: usize = 1000;

#[derive(Clone, Copy)]
struct VersionAt {
    pc: Pc,
    copy: u16,
    block: VersionId,
}

/// Where a complete frame goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct EntryPoint {
    pub pc: Pc,
    pub copy: u16,
    /// False for a frame that has just left a region, and must not be led straight back into it.
    pub may_optimize: bool,
}

impl EntryPoint {
    const START: Self = Self { pc: Pc::START, copy: 0, may_optimize: true };
}

/// What code has the addresses of.
#[derive(Default)]
struct Belongings {
    /// In order. Only those of collected code are held strongly: nothing could invalidate it.
    objects: Vec<Value>,
    #[expect(clippy::vec_box)]
    lists: Vec<Box<VirtualFrames>>,
    /// The belongings of collected code, while a frame may return to it.
    older: Option<Box<(Generation, Belongings)>>,
}

impl Belongings {
    fn all(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |newer| newer.older.as_ref().map(|older| &older.1))
    }

    /// What the next generation starts with.
    fn retire(self, generation: Generation, may_run: impl Fn(Generation) -> bool) -> Self {
        let (mut kept, mut next) = (Self::default(), Some(Box::new((generation, self))));
        while let Some(mut old) = next {
            next = old.1.older.take();
            if may_run(old.0) {
                old.1.older = kept.older.take();
                kept.older = Some(old);
            }
        }
        kept
    }
}

#[derive(Default)]
struct Tables {
    /// In order of pc and copy. Invalidated ones stay, as a record of how unstable their place is.
    versions: Vec<VersionAt>,
    /// The code for complete frames, but for those that the VM hands over at the start.
    entries: Vec<(EntryPoint, usize)>,
    belongings: Belongings,
    /// Anchors outlive block versions.
    anchors: Vec<Anchor>,
    /// In order of their places. They outlive block versions too.
    tallies: Vec<Tally>,
    /// The blocks that have a copy of this ISEQ's code, by address.
    copies: Vec<usize>,
    /// The calls that are left to the VM.
    dynamic_sites: Vec<Pc>,
}

pub struct Unit {
    /// The address of the code for the first instruction, or zero.
    start_code: usize,
    tables: Tables,
    pub flow: Flow,
    /// The profile outlives block versions, and is used only under the VM's lock.
    profile: RefCell<Profile>,
    /// When the profile and the referents were last rid of the dead.
    profile_era: Cell<Era>,
    objects_era: Era,
    /// The first block that was compiled after the last time that all code was invalidated, as of this unit's tables.
    pub epoch: VersionId,
    /// The calls that code has made without the VM's cache: a bit for each, which distant ones share.
    bypassed_sites: u32,
    /// The weight of its code, in blocks. It saturates.
    weight: u16,
    /// How often its frames have left for the interpreter.
    exits: AtomicU8,
    /// A hot loop or block runs within it, which a region of it would inline.
    pub heat_within: Option<Heat>,
    /// The interpreter runs whatever of it has no code yet.
    pub is_declined: bool,
}

impl Unit {
    /// Whether only the ISEQ's own code, and blocks that it is passing, can reach its locals. False for one without a unit.
    pub fn has_private_locals(iseq: Iseq) -> bool {
        iseq.payload() != 0 && !iseq.has_mark(Mark::Escaped)
    }

    fn new(iseq: Iseq, epoch: VersionId) -> Self {
        let flow = limits::analyze(iseq);
        Self {
            start_code: 0,
            tables: Tables::default(),
            is_declined: flow.is_none(),
            flow: flow.unwrap_or_default(),
            profile: RefCell::default(),
            profile_era: Cell::new(referents::era()),
            objects_era: referents::era(),
            epoch,
            bypassed_sites: 0,
            weight: 0,
            exits: AtomicU8::new(0),
            heat_within: None,
        }
    }

    /// Forgets the code of a generation that has been collected. Returns whether anything of the unit is still needed.
    fn retire(&mut self, generation: Generation, may_run: impl Fn(Generation) -> bool) -> bool {
        self.forget_dead_objects();
        let Tables { belongings, dynamic_sites, .. } = std::mem::take(&mut self.tables);
        self.tables = Tables { belongings: belongings.retire(generation, may_run), dynamic_sites, ..Tables::default() };
        (self.start_code, self.epoch, self.bypassed_sites) = (0, VersionId::FIRST, 0);
        self.profile.take();
        self.tables.belongings.older.is_some() || !self.tables.dynamic_sites.is_empty()
    }

    /// Returns the new count. From 255 it goes on at 128, so a large count stays large.
    pub fn count_exits(&self, more: u8) -> u8 {
        let before = self.exits.load(Relaxed);
        let count = before.wrapping_add(more) | before & 128;
        self.exits.store(count, Relaxed);
        count
    }

    pub fn weight(&self) -> u16 {
        self.weight
    }

    pub fn add_weight(&mut self, weight: usize) {
        self.weight = (usize::from(self.weight) + weight).try_into().unwrap_or(u16::MAX);
    }

    fn mark(&self, marker: &Marker) {
        let held = self.tables.belongings.all().skip(referents::are_weak().into());
        held.flat_map(|belongings| &belongings.objects).for_each(|&object| marker.pin(object));
    }

    /// Holds the referents of its code strongly, for this collection.
    pub fn mark_referents(&self, marker: &Marker) {
        let living = self.tables.belongings.objects.iter().filter(|&&object| self.objects_era.has_kept(object));
        living.for_each(|&object| marker.pin(object));
    }

    fn forget_dead_objects(&mut self) {
        let since = std::mem::replace(&mut self.objects_era, referents::era());
        if since != self.objects_era {
            self.tables.belongings.objects.retain(|&object| since.has_kept(object));
        }
    }

    pub fn profile(&self) -> &RefCell<Profile> {
        let since = self.profile_era.replace(referents::era());
        if since != referents::era() {
            self.profile.borrow_mut().retain_objects(|object| since.has_kept(object));
        }
        &self.profile
    }

    pub fn keep(&mut self, iseq: Iseq, object: Value) {
        self.forget_dead_objects();
        let objects = &mut self.tables.belongings.objects;
        let Err(index) = objects.binary_search(&object) else { return };
        insert(objects, index, object);
        if referents::are_weak() { referents::add(object) } else { iseq.value().note_reference(object) }
    }

    pub fn versions(&self, pc: Pc, copy: u16) -> Vec<VersionId> {
        let versions = &self.tables.versions;
        let from = versions.partition_point(|version| (version.pc, version.copy) < (pc, copy));
        let here = versions[from..].iter().take_while(|version| (version.pc, version.copy) == (pc, copy));
        here.map(|version| version.block).collect()
    }

    pub fn all_versions(&self) -> impl Iterator<Item = VersionId> {
        self.tables.versions.iter().map(|version| version.block)
    }

    pub fn add_version(&mut self, pc: Pc, copy: u16, block: VersionId) {
        let index = self.tables.versions.partition_point(|version| (version.pc, version.copy) <= (pc, copy));
        insert(&mut self.tables.versions, index, VersionAt { pc, copy, block });
    }

    /// Forgets every block, and returns them.
    pub fn clear(&mut self) -> Vec<VersionId> {
        (self.start_code, self.tables.entries) = (0, Vec::new());
        std::mem::take(&mut self.tables.versions).into_iter().map(|version| version.block).collect()
    }

    pub fn entry(&self, at: EntryPoint) -> Option<usize> {
        if at == EntryPoint::START {
            return (self.start_code != 0).then_some(self.start_code);
        }
        self.tables.entries.iter().find(|entry| entry.0 == at).map(|entry| entry.1)
    }

    pub fn add_entry(&mut self, at: EntryPoint, code: usize) {
        if at == EntryPoint::START {
            self.start_code = code;
        } else {
            insert(&mut self.tables.entries, 0, (at, code));
        }
    }

    pub fn tally(&self, place: (Pc, Tallied)) -> Option<Tally> {
        let tallies = &self.tables.tallies;
        tallies.binary_search_by_key(&place, |tally| tally.place).ok().map(|index| tallies[index])
    }

    pub fn add_tally(&mut self, tally: Tally) {
        let index = self.tables.tallies.partition_point(|other| other.place < tally.place);
        insert(&mut self.tables.tallies, index, tally);
    }

    pub fn anchors(&self) -> &[Anchor] {
        &self.tables.anchors
    }

    pub fn anchor(&self, pc: Pc, copy: u16) -> Option<Anchor> {
        self.anchors().iter().copied().find(|anchor| anchor.place() == (pc, copy))
    }

    /// Adds it, or replaces the one at its place. An equal one is left alone, so that a fork goes on sharing its page.
    pub fn put_anchor(&mut self, new: Anchor) {
        match self.tables.anchors.iter_mut().find(|old| old.place() == new.place()) {
            Some(old) if *old == new => {}
            Some(old) => *old = new,
            None => insert(&mut self.tables.anchors, 0, new),
        }
    }

    pub fn store_list(&mut self, list: VirtualFrames) -> usize {
        let lists = &mut self.tables.belongings.lists;
        let index = lists.iter().rposition(|other| **other == list).unwrap_or_else(|| {
            lists.push(Box::new(list));
            lists.len() - 1
        });
        &raw const *lists[index] as usize
    }

    pub fn existing_copy_for(&self, block: Iseq) -> u16 {
        self.tables.copies.iter().position(|&other| other == block.address()).map_or(0, |index| index as u16 + 1)
    }

    /// Copy zero serves every other block.
    pub fn copy_for(&mut self, block: Iseq) -> u16 {
        let copies = &mut self.tables.copies;
        if !copies.contains(&block.address()) && copies.len() < COPY_LIMIT {
            copies.push(block.address());
        }
        self.existing_copy_for(block)
    }
}
