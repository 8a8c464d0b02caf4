//! What is kept for each ISEQ that has code. It hangs from the ISEQ's payload, and is freed with the ISEQ.

mod flow;
mod limits;
mod table;

pub use table::Units;

use std::cell::{Cell, RefCell};
use std::mem::offset_of;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use atomic_refcell::AtomicRefCell;

use super::Anchor;
use super::code::{Generation, VersionId};
use super::referents::{self, Era};
use crate::host::insert;
use crate::lower::profile::Profile;
use backend::{UNIT_START_CODE, UNIT_START_PC};
use flow::Flow;
use vm::{Iseq, Mark, Pc, Value, VirtualFrames, sys};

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
    /// Inline caches that the bytecode does not have.
    #[expect(clippy::vec_box)]
    caches: Vec<Box<[Cell<u64>; 2]>>,
    #[expect(clippy::vec_box)]
    lists: Vec<Box<VirtualFrames>>,
    /// Those of collected code, while a frame may return to it.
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
    /// They outlive block versions.
    anchors: Vec<Anchor>,
    /// The blocks that have a copy of this ISEQ's code, by address.
    copies: Vec<usize>,
    /// The calls that are left to the VM.
    dynamic_sites: Vec<Pc>,
}

#[repr(C)]
pub struct Unit {
    /// The address of the first instruction once there is code for it, and the address of that code.
    start_pc: Cell<usize>,
    start_code: Cell<usize>,
    tables: AtomicRefCell<Tables>,
    pub flow: Flow,
    /// It outlives block versions, and is used only under the VM's lock.
    profile: RefCell<Profile>,
    /// When the profile and the referents were last rid of the dead.
    era: Cell<Era>,
    /// The first block that was compiled after the last time that all code was invalidated, as of this unit's tables.
    pub epoch: Cell<VersionId>,
    /// Of its code, in blocks, up to what that can count.
    weight: Cell<u16>,
    /// How often its frames have left for the interpreter.
    exits: AtomicU8,
    /// A hot loop or block runs within it, which a region of it would inline.
    pub surrounds_hot_code: Cell<bool>,
    /// The interpreter runs whatever of it has no code yet.
    pub is_declined: Cell<bool>,
}

const _: () = assert!(
    offset_of!(Unit, start_pc) == UNIT_START_PC as usize && offset_of!(Unit, start_code) == UNIT_START_CODE as usize
);

impl Unit {
    /// Whether only the ISEQ's own code, and blocks that it is passing, can reach its locals. False for one without a unit.
    pub fn has_private_locals(iseq: Iseq) -> bool {
        iseq.payload() != 0 && !iseq.has_mark(Mark::Escaped)
    }

    fn new(iseq: Iseq, epoch: VersionId) -> Self {
        let flow = limits::analyze(iseq);
        Self {
            start_pc: Cell::new(0),
            start_code: Cell::new(0),
            tables: AtomicRefCell::default(),
            is_declined: Cell::new(flow.is_none()),
            flow: flow.unwrap_or_default(),
            profile: RefCell::default(),
            era: Cell::new(referents::era()),
            epoch: Cell::new(epoch),
            weight: Cell::new(0),
            exits: AtomicU8::new(0),
            surrounds_hot_code: Cell::new(false),
        }
    }

    fn read<R>(&self, look: impl FnOnce(&Tables) -> R) -> R {
        look(&self.tables.borrow())
    }

    /// `change` must not call the VM, whose collector reads the tables.
    fn write<R>(&self, change: impl FnOnce(&mut Tables) -> R) -> R {
        change(&mut self.tables.borrow_mut())
    }

    /// Forgets the code of a generation that has been collected. Returns whether anything of the unit is still needed.
    fn retire(&self, generation: Generation, may_run: impl Fn(Generation) -> bool) -> bool {
        self.forget_the_dead();
        let tables = &mut *self.tables.borrow_mut();
        let Tables { belongings, dynamic_sites, .. } = std::mem::take(tables);
        *tables = Tables { belongings: belongings.retire(generation, may_run), dynamic_sites, ..Tables::default() };
        self.start_pc.set(0);
        self.epoch.set(VersionId::FIRST);
        self.profile.take();
        tables.belongings.older.is_some() || !tables.dynamic_sites.is_empty()
    }

    /// Returns the new count. From 255 it goes on at 128, so a large count stays large.
    pub fn count_exits(&self, more: u8) -> u8 {
        let before = self.exits.load(Relaxed);
        let count = before.wrapping_add(more) | before & 128;
        self.exits.store(count, Relaxed);
        count
    }

    pub(super) fn weight(&self) -> u16 {
        self.weight.get()
    }

    pub fn add_weight(&self, weight: usize) {
        self.weight.update(|before| (usize::from(before) + weight).try_into().unwrap_or(u16::MAX));
    }

    /// # Safety
    /// The collector must be marking.
    unsafe fn mark(&self) {
        self.read(|tables| {
            let held = tables.belongings.all().skip(referents::are_weak().into());
            // SAFETY: the caller's promise. This kind of mark also pins.
            held.flat_map(|belongings| &belongings.objects).for_each(|&object| unsafe { sys::rb_gc_mark(object) });
        });
    }

    /// Holds the referents of its code strongly, for this collection.
    ///
    /// # Safety
    /// Likewise.
    pub unsafe fn mark_referents(&self) {
        self.read(|tables| {
            let living = tables.belongings.objects.iter().filter(|&&object| self.is_alive(object));
            // SAFETY: the caller's promise.
            living.for_each(|&object| unsafe { sys::rb_gc_mark(object) });
        });
    }

    /// For an object that the tables or the profile name.
    fn is_alive(&self, object: Value) -> bool {
        let since = self.era.get();
        since == referents::era() || !referents::is_mortal(object) || referents::has_survived(object, since)
    }

    fn forget_the_dead(&self) {
        if self.era.get() != referents::era() {
            let is_alive = |object| self.is_alive(object);
            self.write(|tables| tables.belongings.objects.retain(|&object| is_alive(object)));
            self.profile.borrow_mut().retain_objects(is_alive);
            self.era.set(referents::era());
        }
    }

    pub fn profile(&self) -> &RefCell<Profile> {
        self.forget_the_dead();
        &self.profile
    }

    pub fn keep(&self, iseq: Iseq, object: Value) {
        self.forget_the_dead();
        let add = |tables: &mut Tables| {
            let index = tables.belongings.objects.binary_search(&object).err()?;
            insert(&mut tables.belongings.objects, index, object);
            Some(())
        };
        match self.write(add) {
            Some(()) if referents::are_weak() => referents::add(object),
            Some(()) => iseq.value().note_reference(object),
            None => {}
        }
    }

    pub fn versions(&self, pc: Pc, copy: u16) -> Vec<VersionId> {
        self.read(|tables| {
            let from = tables.versions.partition_point(|version| (version.pc, version.copy) < (pc, copy));
            let here = tables.versions[from..].iter().take_while(|version| (version.pc, version.copy) == (pc, copy));
            here.map(|version| version.block).collect()
        })
    }

    pub fn add_version(&self, pc: Pc, copy: u16, block: VersionId) {
        self.write(|tables| {
            let index = tables.versions.partition_point(|version| (version.pc, version.copy) <= (pc, copy));
            insert(&mut tables.versions, index, VersionAt { pc, copy, block });
        });
    }

    /// Forgets every block, and returns them.
    pub fn clear(&self) -> Vec<VersionId> {
        self.start_pc.set(0);
        self.write(|tables| {
            tables.entries = Vec::new();
            std::mem::take(&mut tables.versions).into_iter().map(|version| version.block).collect()
        })
    }

    pub fn entry(&self, at: EntryPoint) -> Option<usize> {
        if at == EntryPoint::START {
            return (self.start_pc.get() != 0).then(|| self.start_code.get());
        }
        self.read(|tables| tables.entries.iter().find(|entry| entry.0 == at).map(|entry| entry.1))
    }

    pub fn add_entry(&self, iseq: Iseq, at: EntryPoint, code: usize) {
        if at == EntryPoint::START {
            self.start_code.set(code);
            self.start_pc.set(iseq.address_of(at.pc));
        } else {
            self.write(|tables| insert(&mut tables.entries, 0, (at, code)));
        }
    }

    pub fn find_anchor(&self, is_wanted: impl Fn(&Anchor) -> bool) -> Option<Anchor> {
        self.read(|tables| tables.anchors.iter().copied().find(is_wanted))
    }

    pub fn anchor(&self, pc: Pc, copy: u16) -> Option<Anchor> {
        self.find_anchor(|anchor| anchor.place() == (pc, copy))
    }

    /// Adds it, or replaces the one at its place. An equal one is left alone, so that a fork goes on sharing its page.
    pub fn put_anchor(&self, new: Anchor) {
        self.write(|Tables { anchors, .. }| match anchors.iter().position(|old| old.place() == new.place()) {
            Some(index) if anchors[index] == new => {}
            Some(index) => anchors[index] = new,
            None => insert(anchors, 0, new),
        });
    }

    pub fn new_cache(&self) -> usize {
        let cache = Box::<[Cell<u64>; 2]>::default();
        let address = cache.as_ptr() as usize;
        self.write(|tables| insert(&mut tables.belongings.caches, 0, cache));
        address
    }

    pub fn store_list(&self, list: VirtualFrames) -> usize {
        self.write(|Tables { belongings: Belongings { lists, .. }, .. }| {
            let index = lists.iter().rposition(|other| **other == list).unwrap_or_else(|| {
                lists.push(Box::new(list));
                lists.len() - 1
            });
            &raw const *lists[index] as usize
        })
    }

    pub fn is_dynamic_site(&self, pc: Pc) -> bool {
        self.read(|tables| tables.dynamic_sites.contains(&pc))
    }

    pub fn add_dynamic_site(&self, pc: Pc) {
        self.write(|tables| insert(&mut tables.dynamic_sites, 0, pc));
    }

    pub fn existing_copy_for(&self, block: Iseq) -> u16 {
        self.read(|tables| {
            tables.copies.iter().position(|&other| other == block.address()).map_or(0, |index| index as u16 + 1)
        })
    }

    /// Copy zero serves every other block.
    pub fn copy_for(&self, block: Iseq) -> u16 {
        self.write(|Tables { copies, .. }| {
            if !copies.contains(&block.address()) && copies.len() < COPY_LIMIT {
                copies.push(block.address());
            }
        });
        self.existing_copy_for(block)
    }
}
