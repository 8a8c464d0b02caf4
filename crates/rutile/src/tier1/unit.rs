//! What is kept for each ISEQ that has code. It hangs from the ISEQ's payload, and is freed with the ISEQ.

use std::cell::{Cell, RefCell};
use std::mem::offset_of;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use super::budget::note_dead;
use super::collect::Generation;
use super::flow::Flow;
use super::referents::{self, Era};
use super::{BlockId, Shared};
use crate::backend::{UNIT_START_CODE, UNIT_START_PC};
use crate::insert;
use crate::profile::Profile;
use crate::stats::Counter;
use crate::tier2::Anchor;
use crate::vm::{CallFlags, Instruction, Iseq, IseqKind, Mark, PAYLOAD_ADDRESS, Pc, Value, VirtualFrames, sys};

/// Lowering an instruction takes time in proportion to the stack's depth.
const STACK_LIMIT: usize = 1024;
/// A call clears each local of its callee.
const LOCAL_LIMIT: usize = 1024;
/// How deep blocks may nest, and so may loops. Reaching a variable takes a step for each block, and finding the live
/// ones a pass for each loop.
const NESTING_LIMIT: usize = 100;
/// How many blocks get a copy of an iterator's code to themselves.
const COPY_LIMIT: usize = 1000;

#[derive(Clone, Copy)]
pub(crate) struct Version {
    pub pc: Pc,
    pub copy: u16,
    pub block: BlockId,
}

/// Where a complete frame goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Entry {
    pub pc: Pc,
    pub copy: u16,
    /// False for a frame that has just left a region, and must not be led straight back into it.
    pub may_optimize: bool,
}

impl Entry {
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
    versions: Vec<Version>,
    /// The code for complete frames, but for those that the VM hands over at the start.
    entries: Vec<(Entry, usize)>,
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
    tables: Shared<Tables>,
    pub(crate) flow: Flow,
    /// It outlives block versions, and is used only under the VM's lock.
    profile: RefCell<Profile>,
    /// When the profile and the referents were last rid of the dead.
    era: Cell<Era>,
    /// The first block that was compiled after the last time that all code was invalidated, as of this unit's tables.
    pub(crate) epoch: Cell<BlockId>,
    /// Of its code, in blocks, up to what that can count.
    weight: Cell<u16>,
    /// How often its frames have left for the interpreter.
    exits: AtomicU8,
    /// A hot loop or block runs within it, which a region of it would inline.
    pub(crate) surrounds_hot_code: Cell<bool>,
    pub(crate) has_private_locals: Cell<bool>,
    /// The interpreter runs whatever of it has no code yet.
    pub(crate) is_declined: Cell<bool>,
}

const _: () = assert!(
    offset_of!(Unit, start_pc) == UNIT_START_PC as usize && offset_of!(Unit, start_code) == UNIT_START_CODE as usize
);

/// A tail call replaces the frame that native code is running.
fn makes_tail_call(instruction: Instruction) -> bool {
    use Instruction::{Send, SendForward, SendWithoutBlock, Super, SuperForward};
    let (Send(site, _) | SendForward(site, _) | SendWithoutBlock(site) | Super(site, _) | SuperForward(site, _)) =
        instruction
    else {
        return false;
    };
    site.info().has(CallFlags::TAIL_CALL)
}

/// `None` for an ISEQ that is left to the interpreter.
fn analyze(iseq: Iseq) -> Option<Flow> {
    let is_too_deep = std::iter::successors(iseq.parent(), |outer| outer.parent()).nth(NESTING_LIMIT).is_some();
    (iseq.stack_max() <= STACK_LIMIT && iseq.local_count() <= LOCAL_LIMIT && !is_too_deep).then_some(())?;
    let code: Vec<_> = iseq.instructions().map(|(pc, decoded)| (pc, decoded.instruction)).collect();
    (!code.is_empty() && !code.iter().any(|&(_, instruction)| makes_tail_call(instruction))).then_some(())?;
    Flow::of(&code, NESTING_LIMIT)
}

impl Unit {
    /// The unit lasts as long as the ISEQ, which whoever has the handle keeps alive.
    pub fn of<'a>(iseq: Iseq) -> Option<&'a Self> {
        // SAFETY: it is that ISEQ's payload.
        unsafe { Self::from_payload(iseq.payload()) }
    }

    /// # Safety
    /// It must be the payload of a live ISEQ.
    pub unsafe fn from_payload<'a>(payload: usize) -> Option<&'a Self> {
        // SAFETY: only `create` sets the address.
        unsafe { ((payload & PAYLOAD_ADDRESS) as *const Self).as_ref() }
    }

    pub(crate) fn create<'a>(iseq: Iseq, epoch: BlockId) -> &'a Self {
        let flow = analyze(iseq);
        let is_declined = Cell::new(flow.is_none());
        let unit = Box::leak(Box::new(Self {
            start_pc: Cell::new(0),
            start_code: Cell::new(0),
            tables: Shared::new(Tables::default()),
            flow: flow.unwrap_or_default(),
            profile: RefCell::default(),
            era: Cell::new(referents::era()),
            epoch: Cell::new(epoch),
            weight: Cell::new(0),
            exits: AtomicU8::new(0),
            surrounds_hot_code: Cell::new(false),
            // A script's locals may be shared from the start, with a binding.
            has_private_locals: Cell::new(!iseq.has_mark(Mark::Escaped) && iseq.kind() != IseqKind::Script),
            is_declined,
        }));
        // SAFETY: it is a unit.
        unsafe { iseq.set_payload(&raw const *unit as usize) };
        unit
    }

    /// Notes that the locals of an ISEQ without a unit have escaped, so that it is not compiled twice.
    pub(crate) fn note_early_escape(iseq: Iseq) {
        if iseq.payload() == 0 {
            iseq.add_marks(&[Mark::Escaped]);
        }
    }

    /// # Safety
    /// None of its code may run again, as when the collector frees `iseq`.
    pub unsafe fn free(iseq: Iseq) {
        if let Some(unit) = Self::of(iseq) {
            Counter::FreedIseqs.add(1);
            note_dead(unit.weight.get().into());
            // SAFETY: `create` leaked it, and nothing uses it any more.
            unsafe {
                iseq.set_payload(0);
                drop(Box::from_raw(std::ptr::from_ref(unit).cast_mut()));
            }
        }
    }

    /// Forgets the code of a generation that has been collected. The ISEQ must get hot again, unless it is running.
    ///
    /// # Safety
    /// `may_run` must be true of each generation in whose code a frame of it is waiting.
    pub(crate) unsafe fn retire(iseq: Iseq, generation: Generation, may_run: impl Fn(Generation) -> bool) {
        let Some(unit) = Self::of(iseq) else { return };
        unit.forget_the_dead();
        let is_needed = unit.tables.write(|tables| {
            let Tables { belongings, dynamic_sites, .. } = std::mem::take(tables);
            *tables = Tables { belongings: belongings.retire(generation, may_run), dynamic_sites, ..Tables::default() };
            tables.belongings.older.is_some() || !tables.dynamic_sites.is_empty()
        });
        if is_needed {
            unit.start_pc.set(0);
            unit.epoch.set(BlockId(0));
            unit.weight.set(0);
            unit.profile.take();
            // SAFETY: it is alive. It has just begun to hold objects strongly.
            unsafe { sys::rb_gc_writebarrier_remember(iseq.value()) };
            return;
        }
        let has_escaped = !unit.has_private_locals.get();
        // SAFETY: the caller's promise.
        unsafe { Self::free(iseq) };
        iseq.forget_jit();
        if has_escaped {
            Self::note_early_escape(iseq);
        }
    }

    /// Returns the new count. From 255 it goes on at 128, so a large count stays large.
    pub(super) fn count_exits(&self, more: u8) -> u8 {
        let before = self.exits.load(Relaxed);
        let count = before.wrapping_add(more) | before & 128;
        self.exits.store(count, Relaxed);
        count
    }

    pub(super) fn weight(&self) -> u16 {
        self.weight.get()
    }

    pub(crate) fn add_weight(&self, weight: usize) {
        self.weight.update(|before| (usize::from(before) + weight).try_into().unwrap_or(u16::MAX));
    }

    /// # Safety
    /// The collector must be marking.
    pub unsafe fn mark(&self) {
        self.tables.read(|tables| {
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
        self.forget_the_dead();
        // SAFETY: the caller's promise.
        self.tables.read(|tables| tables.belongings.objects.iter().for_each(|&it| unsafe { sys::rb_gc_mark(it) }));
    }

    fn forget_the_dead(&self) {
        let since = self.era.get();
        if since != referents::era() {
            let is_alive = |object| !referents::is_mortal(object) || referents::has_survived(object, since);
            self.tables.write(|tables| tables.belongings.objects.retain(|&object| is_alive(object)));
            self.profile.borrow_mut().retain_objects(is_alive);
            self.era.set(referents::era());
        }
    }

    pub(crate) fn profile(&self) -> &RefCell<Profile> {
        self.forget_the_dead();
        &self.profile
    }

    pub(crate) fn keep(&self, iseq: Iseq, object: Value) {
        self.forget_the_dead();
        let add = |tables: &mut Tables| {
            let index = tables.belongings.objects.binary_search(&object).err()?;
            insert(&mut tables.belongings.objects, index, object);
            Some(())
        };
        match self.tables.write(add) {
            Some(()) if referents::are_weak() => referents::add(object),
            Some(()) => iseq.value().note_reference(object),
            None => {}
        }
    }

    pub(crate) fn versions(&self, pc: Pc, copy: u16) -> Vec<BlockId> {
        self.tables.read(|tables| {
            let from = tables.versions.partition_point(|version| (version.pc, version.copy) < (pc, copy));
            let here = tables.versions[from..].iter().take_while(|version| (version.pc, version.copy) == (pc, copy));
            here.map(|version| version.block).collect()
        })
    }

    pub(crate) fn add_version(&self, new: Version) {
        self.tables.write(|tables| {
            let index = tables.versions.partition_point(|version| (version.pc, version.copy) <= (new.pc, new.copy));
            insert(&mut tables.versions, index, new);
        });
    }

    /// Forgets every block, and returns them.
    pub(crate) fn clear(&self) -> Vec<BlockId> {
        self.start_pc.set(0);
        self.tables.write(|tables| {
            tables.entries = Vec::new();
            std::mem::take(&mut tables.versions).into_iter().map(|version| version.block).collect()
        })
    }

    pub(crate) fn entry(&self, at: Entry) -> Option<usize> {
        if at == Entry::START {
            return (self.start_pc.get() != 0).then(|| self.start_code.get());
        }
        self.tables.read(|tables| tables.entries.iter().find(|entry| entry.0 == at).map(|entry| entry.1))
    }

    pub(crate) fn add_entry(&self, iseq: Iseq, at: Entry, code: usize) {
        if at == Entry::START {
            self.start_code.set(code);
            self.start_pc.set(iseq.address_of(at.pc));
        } else {
            self.tables.write(|tables| insert(&mut tables.entries, 0, (at, code)));
        }
    }

    pub(crate) fn find_anchor(&self, is_wanted: impl Fn(&Anchor) -> bool) -> Option<Anchor> {
        self.tables.read(|tables| tables.anchors.iter().copied().find(is_wanted))
    }

    /// Adds it, or replaces the one at its place.
    pub(crate) fn put_anchor(&self, new: Anchor) {
        self.tables.write(|Tables { anchors, .. }| match anchors.iter().position(|old| old.place() == new.place()) {
            Some(index) => anchors[index] = new,
            None => insert(anchors, 0, new),
        });
    }

    pub(crate) fn new_cache(&self) -> usize {
        let cache = Box::<[Cell<u64>; 2]>::default();
        let address = cache.as_ptr() as usize;
        self.tables.write(|tables| insert(&mut tables.belongings.caches, 0, cache));
        address
    }

    pub(crate) fn store_list(&self, list: VirtualFrames) -> usize {
        self.tables.write(|Tables { belongings: Belongings { lists, .. }, .. }| {
            let index = lists.iter().rposition(|other| **other == list).unwrap_or_else(|| {
                lists.push(Box::new(list));
                lists.len() - 1
            });
            &raw const *lists[index] as usize
        })
    }

    pub(crate) fn is_dynamic_site(&self, pc: Pc) -> bool {
        self.tables.read(|tables| tables.dynamic_sites.contains(&pc))
    }

    pub(crate) fn add_dynamic_site(&self, pc: Pc) {
        self.tables.write(|tables| insert(&mut tables.dynamic_sites, 0, pc));
    }

    pub(crate) fn existing_copy_for(&self, block: Iseq) -> u16 {
        self.tables.read(|tables| {
            tables.copies.iter().position(|&other| other == block.address()).map_or(0, |index| index as u16 + 1)
        })
    }

    /// Copy zero serves every other block.
    pub(crate) fn copy_for(&self, block: Iseq) -> u16 {
        self.tables.write(|Tables { copies, .. }| {
            if !copies.contains(&block.address()) && copies.len() < COPY_LIMIT {
                copies.push(block.address());
            }
        });
        self.existing_copy_for(block)
    }
}
