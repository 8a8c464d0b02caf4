//! What code assumes about the VM, and what happens when that ends.
//!
//! Invalidating a block overwrites its start with a call to the stub routine, so it needs no new code memory and no
//! list of the edges that lead there. The next arrival compiles a successor, and leaves a jump to it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::unit::Unit;
use super::{BlockId, BlockState, Jit, POSTPONED, heat, is_busy, note_dead, read, space, write};
use crate::backend::machine::PATCH_SIZE;
use crate::lower::Dependency;
use crate::observe;
use crate::stats::Counter;
use crate::vm::{self, Class, Iseq};

/// What a hook reports.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    Ended(Dependency),
    /// Something other than the ISEQ's own code can now reach the locals of one of its frames.
    LocalsEscaped(Iseq),
    /// Code that specialises one of its calls must go.
    SiteLeftToVm(Iseq),
    /// Other instructions of it have their `trace_` form now.
    Retraced(Iseq),
    OperatorRedefined,
    /// A second Ractor is starting, or an object is about to be sent, which needs no second one.
    RactorsInUse,
    /// A hook has been added for C calls, for a new kind of event, or on one method.
    TracingEnabled,
}

pub struct Assumptions {
    /// Each dependency's last link.
    dependents: FxHashMap<Dependency, u32>,
    /// A block, and the link before it.
    links: Vec<(BlockId, Option<std::num::NonZeroU32>)>,
    /// By address only, so they need not be kept alive. If one is freed or moved, no code names it.
    singleton_owners: FxHashSet<Class>,
    single_ractor: bool,
    traced_events: u32,
    /// Every block before this one is invalid.
    epoch: BlockId,
    /// While C calls are traced, blocks are overwritten like invalid ones. These are their first bytes.
    suspended: Option<Vec<(BlockId, [u8; PATCH_SIZE])>>,
}

impl Assumptions {
    pub fn new() -> Self {
        Self {
            dependents: FxHashMap::default(),
            links: Vec::new(),
            singleton_owners: FxHashSet::default(),
            single_ractor: !vm::is_multi_ractor(),
            traced_events: vm::events_ever_traced(),
            epoch: BlockId(0),
            suspended: None,
        }
    }

    /// For when there is no code any more.
    pub(super) fn start_over(&mut self) {
        *self = Self { single_ractor: self.single_ractor, traced_events: self.traced_events, ..Self::new() };
    }

    pub(crate) fn add(&mut self, dependency: Dependency, block: BlockId) {
        space::grow(&mut self.links, 1);
        let previous = self.dependents.insert(dependency, self.links.len() as u32 + 1);
        self.links.push((block, previous.and_then(std::num::NonZeroU32::new)));
    }

    fn take_dependents(&mut self, dependency: Dependency) -> Vec<BlockId> {
        let link = |number: u32| self.links[number as usize - 1];
        let last = self.dependents.remove(&dependency).map(link);
        std::iter::successors(last, |(_, previous)| previous.map(|number| link(number.get())))
            .map(|(block, _)| block)
            .collect()
    }

    /// Whether an object that was seen to be of this class may since have gained a singleton class.
    pub fn may_have_singletons(&self, class: Class) -> bool {
        self.singleton_owners.contains(&class)
    }

    pub fn bytes(&self) -> usize {
        crate::bytes_of(&self.links) + self.dependents.capacity() * (size_of::<(Dependency, u32)>() + 1)
    }

    pub fn is_single_ractor(&self) -> bool {
        self.single_ractor
    }

    pub(crate) fn epoch(&self) -> BlockId {
        self.epoch
    }

    /// Most events change nothing, and are dismissed without the lock.
    fn cares_about(&self, event: Event) -> bool {
        match event {
            Event::Ended(Dependency::NoSingleton(class)) => !self.may_have_singletons(class),
            Event::Ended(dependency) => self.dependents.contains_key(&dependency),
            Event::LocalsEscaped(iseq) => Unit::of(iseq).is_some_and(|unit| unit.has_private_locals.get()),
            Event::RactorsInUse => self.single_ractor,
            Event::SiteLeftToVm(_) | Event::Retraced(_) | Event::OperatorRedefined | Event::TracingEnabled => true,
        }
    }
}

impl Event {
    /// In the user's terms.
    fn explain(self) -> &'static str {
        match self {
            Self::Ended(Dependency::Method(_)) => "it changed a method that compiled code calls",
            Self::Ended(Dependency::Constant(_)) => "it changed a constant that compiled code reads",
            Self::Ended(Dependency::NoSingleton(_)) => "it gave an object a singleton class",
            Self::Ended(Dependency::Allocator(_)) => "it gave a class an allocator",
            Self::Ended(Dependency::Code(_)) | Self::LocalsEscaped(_) => {
                "it captured local variables in a Proc or a binding"
            }
            Self::Ended(Dependency::Alive(_)) => "the collector freed something that compiled code names",
            Self::SiteLeftToVm(_) => "it called a refined method",
            Self::OperatorRedefined => "it redefined a basic operator",
            Self::RactorsInUse => "it used Ractors",
            Self::Retraced(_) | Self::TracingEnabled => "it turned on tracing",
        }
    }

    fn subject(self) -> &'static str {
        match self {
            Self::Ended(Dependency::Method(_)) => "method",
            Self::Ended(Dependency::Constant(_)) => "constant",
            Self::Ended(Dependency::NoSingleton(_)) => "singleton",
            Self::Ended(Dependency::Allocator(_)) => "allocator",
            Self::Ended(Dependency::Code(_)) | Self::LocalsEscaped(_) => "escape",
            Self::Ended(Dependency::Alive(_)) => "referent",
            Self::SiteLeftToVm(_) => "site",
            Self::OperatorRedefined => "operator",
            Self::RactorsInUse => "ractor",
            Self::Retraced(_) | Self::TracingEnabled => "tracing",
        }
    }
}

/// For an ISEQ that is about to run for the first time. The VM has no hook for a move.
pub(crate) fn notice(iseq: Iseq) {
    if iseq.sends_to_ractor() {
        notify(Event::RactorsInUse);
    }
}

pub fn notify(event: Event) {
    if crate::fault::is_planted(event.subject(), "invalidation") {
        return;
    }
    if let Event::LocalsEscaped(iseq) = event {
        Unit::note_early_escape(iseq);
    }
    if is_busy() {
        POSTPONED.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).push(event);
    } else if read(|jit| {
        jit.assumptions.cares_about(event) || matches!(event, Event::Ended(ended) if jit.regions.depend_on(ended))
    }) {
        write(|jit| jit.handle(event));
    }
}

impl Jit {
    pub(crate) fn handle(&mut self, event: Event) {
        let before = Counter::Invalidations.get() + Counter::DroppedRegions.get();
        match event {
            Event::Ended(dependency) => {
                if let Dependency::NoSingleton(class) = dependency {
                    self.assumptions.singleton_owners.insert(class);
                }
                self.end([dependency])
            }
            Event::LocalsEscaped(iseq) => {
                self.unit(iseq).has_private_locals.set(false);
                self.invalidate_unit(iseq)
            }
            Event::SiteLeftToVm(iseq) | Event::Retraced(iseq) => self.invalidate_unit(iseq),
            Event::RactorsInUse => {
                self.assumptions.single_ractor = false;
                self.invalidate_all()
            }
            Event::OperatorRedefined => self.invalidate_all(),
            Event::TracingEnabled => self.make_way_for_hook(),
        }
        let count = Counter::Invalidations.get() + Counter::DroppedRegions.get() - before;
        if count > 0 {
            observe::invalidated(&self.options, event.explain(), count);
        }
    }

    pub(super) fn end(&mut self, dependencies: impl IntoIterator<Item = Dependency>) {
        let mut blocks = Vec::new();
        for dependency in dependencies {
            self.drop_dependents(dependency);
            blocks.extend(self.assumptions.take_dependents(dependency));
        }
        blocks.sort_unstable();
        blocks.dedup();
        self.invalidate(blocks);
    }

    /// Its own code, and the code that has inlined it.
    fn invalidate_unit(&mut self, iseq: Iseq) {
        self.end([Dependency::Code(iseq)]);
        if Unit::of(iseq).is_some() {
            self.invalidate(self.unit(iseq).clear());
        }
    }

    /// The VM does not say which hook has been added.
    fn make_way_for_hook(&mut self) {
        let events = vm::events_ever_traced();
        if std::mem::replace(&mut self.assumptions.traced_events, events) != events {
            return self.invalidate_all();
        }
        for target in vm::traced_targets() {
            self.invalidate_unit(target);
            heat::suspend(target);
        }
        // No bytecode has changed for a hook on C calls, so the code is good again once the hook is gone.
        if vm::c_calls_are_traced() && self.assumptions.suspended.is_none() {
            self.drop_all_regions();
            self.suspend();
        }
    }

    fn valid_blocks(&self) -> Vec<BlockId> {
        (self.assumptions.epoch.0..self.blocks.len() as u32)
            .map(BlockId)
            .filter(|&id| self.block(id).state == BlockState::Valid)
            .collect()
    }

    pub(crate) fn overwrite(&mut self, starts: impl Iterator<Item = (BlockId, [u8; PATCH_SIZE])>) {
        let starts: Vec<_> = starts.map(|(id, bytes)| (self.block(id).start, bytes)).collect();
        self.space.region.overwrite(&starts.iter().map(|(at, bytes)| (*at, &bytes[..])).collect::<Vec<_>>());
    }

    pub(super) fn lead_to_stub_routine(&mut self, blocks: &[BlockId]) {
        let call = |&id: &BlockId| {
            let mut asm = self.space.assembler(self.block(id).start);
            asm.call(self.space.routines.stub_hit.0);
            (id, asm.finish().try_into().expect("a call is as long as a patch"))
        };
        let calls: Vec<_> = blocks.iter().map(call).collect();
        self.overwrite(calls.into_iter());
    }

    fn invalidate(&mut self, mut blocks: Vec<BlockId>) {
        blocks.retain(|id| self.block(*id).state == BlockState::Valid);
        blocks.iter().for_each(|id| self.blocks[id.0 as usize].state = BlockState::Invalid);
        Counter::Invalidations.add(blocks.len() as u64);
        note_dead(blocks.len());
        self.lead_to_stub_routine(&blocks);
    }

    fn invalidate_all(&mut self) {
        self.drop_all_regions();
        let blocks = self.valid_blocks();
        let assumptions = &mut self.assumptions;
        (assumptions.dependents, assumptions.links, assumptions.suspended) = Default::default();
        assumptions.epoch = BlockId(self.blocks.len() as u32);
        self.invalidate(blocks);
    }

    fn suspend(&mut self) {
        let blocks = self.valid_blocks();
        self.assumptions.suspended =
            Some(blocks.iter().map(|&id| (id, self.space.region.read(self.block(id).start))).collect());
        self.lead_to_stub_routine(&blocks);
    }

    /// For when C calls are no longer traced.
    pub(crate) fn resume_suspended(&mut self) {
        let Some(mut starts) = self.assumptions.suspended.take() else { return };
        starts.retain(|&(id, _)| self.block(id).state == BlockState::Valid);
        self.overwrite(starts.into_iter());
    }
}
