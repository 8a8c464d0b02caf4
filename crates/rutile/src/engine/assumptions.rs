//! What code assumes about the VM, and which blocks assume it.

use std::num::NonZeroU32;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Unit;
use super::code::VersionId;
use crate::host;
use crate::lower::Dependency;
use ir::{FrameState, Place, Slot, Type};
use vm::{Class, Iseq};

pub struct Assumptions {
    /// Each dependency's last link.
    dependents: FxHashMap<Dependency, u32>,
    /// A block, and the link before it.
    links: Vec<(VersionId, Option<NonZeroU32>)>,
    /// By address only, so they need not be kept alive. If one is freed or moved, no code names it.
    pub(super) singleton_owners: FxHashSet<Class>,
    pub(super) single_ractor: bool,
    pub(super) traced_events: u32,
}

impl Assumptions {
    pub(super) fn new() -> Self {
        let (dependents, links, singleton_owners) = Default::default();
        let (single_ractor, traced_events) = (!vm::is_multi_ractor(), vm::events_ever_traced());
        Self { dependents, links, singleton_owners, single_ractor, traced_events }
    }

    /// For when there is no code any more.
    pub(super) fn start_over(&mut self) {
        *self = Self { single_ractor: self.single_ractor, traced_events: self.traced_events, ..Self::new() };
    }

    /// For when every block is invalid.
    pub(super) fn forget_dependents(&mut self) {
        (self.dependents, self.links) = Default::default();
    }

    pub(super) fn has_dependents(&self, dependency: Dependency) -> bool {
        self.dependents.contains_key(&dependency)
    }

    pub fn add(&mut self, dependency: Dependency, block: VersionId) {
        host::grow(&mut self.links, 1);
        let previous = self.dependents.insert(dependency, self.links.len() as u32 + 1);
        self.links.push((block, previous.and_then(NonZeroU32::new)));
    }

    pub(super) fn take_dependents(&mut self, dependency: Dependency) -> Vec<VersionId> {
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
        host::bytes_of(&self.links) + self.dependents.capacity() * (size_of::<(Dependency, u32)>() + 1)
    }

    pub fn is_single_ractor(&self) -> bool {
        self.single_ractor
    }

    /// Drops what has stopped being sure since the state was recorded.
    pub fn refresh(&self, iseq: Iseq, state: &mut FrameState<Place>) {
        if state.assumes_private_locals && !Unit::has_private_locals(iseq) {
            state.slots.retain(|state| !matches!(state.slot, Slot::Local(_)));
        }
        state.assumes_private_locals = Unit::has_private_locals(iseq);
        for state in &mut state.slots {
            if state.ty.heap_class().is_some_and(|class| self.may_have_singletons(class)) {
                state.ty = state.ty.with_class(None);
            }
            // Moving an object to another Ractor leaves a plain object in its place.
            let movable = Type::HEAP.without(Type::HEAP_FLOAT);
            if !self.is_single_ractor() && state.ty.may_be(movable) {
                state.ty = state.ty.or(movable);
            }
        }
    }
}
