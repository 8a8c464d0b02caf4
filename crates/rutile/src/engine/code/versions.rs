//! Which version of a block an edge should lead to.

use super::{Code, Context, VersionId};
use crate::engine::{Unit, settings};
use ir::{FrameState, Place, Slot, Type};
use vm::{Iseq, Pc};

/// An ISEQ of up to this many words is worth a version for every gain in knowledge, as a loop is.
const SMALL_ISEQ: u16 = 48;

pub enum Choice {
    Existing(VersionId, FrameState<Place>),
    New(FrameState<Place>),
}

impl Code {
    /// Where values are never calls for a new version, since glue can move them.
    pub fn choose(&self, iseq: Iseq, unit: &Unit, pc: Pc, copy: u16, state: &FrameState<Place>) -> Choice {
        let wanted = shareable(iseq, unit, pc, state);
        let valid = unit.versions(pc, copy).into_iter().filter(|&id| self.is_valid(id));
        let contexts = valid.map(|id| (id, self.contexts.get(self.block(id).destination.context)));
        let versions: Vec<(VersionId, Context)> = contexts.filter(|(_, context)| context.shared).collect();
        let count = versions.len();
        let best = (versions.into_iter())
            .filter(|(_, version)| accepts(&version.state, state))
            .map(|(id, version)| (lost_facts(&version.state, &wanted), id, version.state))
            .min_by_key(|&(lost, ..)| lost);

        // The last version knows nothing, so that it can take whatever comes.
        let has_room = count + 1 < settings().max_versions.into();
        let is_worth_it = unit.flow.is_in_loop(pc) || iseq.end() <= Some(Pc(SMALL_ISEQ));
        match best {
            Some((lost, id, version)) if lost == 0 || !has_room || !is_worth_it => Choice::Existing(id, version),
            _ if has_room => Choice::New(wanted),
            _ => Choice::New(ignorant(wanted)),
        }
    }
}

/// Whether code that was compiled for `version` is right for a frame in `state`.
fn accepts(version: &FrameState<Place>, state: &FrameState<Place>) -> bool {
    let known = |slot| state.get(slot).map_or(Type::ANY, |state| boxed(state.ty));
    version.after_c_method == state.after_c_method
        && version.receiver_shape.is_none_or(|shape| state.receiver_shape == Some(shape))
        && version.slots.iter().all(|wanted| known(wanted.slot).is(wanted.ty))
}

fn lost_facts(version: &FrameState<Place>, wanted: &FrameState<Place>) -> usize {
    let types =
        wanted.slots.iter().filter(|state| version.get(state.slot).map_or(Type::ANY, |kept| kept.ty) != state.ty);
    types.count() + usize::from(version.receiver_shape != wanted.receiver_shape)
}

/// Whether a frame in `state` has its values where `version` expects them.
pub fn needs_no_glue(version: &FrameState<Place>, state: &FrameState<Place>) -> bool {
    let in_place = |slot, place| state.get(slot).is_some_and(|state| state.value == Some(place));
    state.stored >= version.stored
        && version
            .slots
            .iter()
            .all(|wanted| !matches!(wanted.value, Some(place @ Place::Register(_)) if !in_place(wanted.slot, place)))
}

fn boxed(ty: Type) -> Type {
    if ty == Type::DOUBLE { Type::FLOAT } else { ty }
}

/// The part of `state` that is worth knowing at `pc`, in a form that other edges can be brought to: each value is in
/// the frame, in a register of its own, or implied by its type.
fn shareable(iseq: Iseq, unit: &Unit, pc: Pc, state: &FrameState<Place>) -> FrameState<Place> {
    let mut state = state.clone();
    let is_live = unit.flow.liveness(iseq, pc);
    state.slots.retain(|state| is_live(state.slot));
    if unit.flow.is_join(pc) && !unit.flow.is_in_loop(pc) {
        state.receiver_shape = None;
    }

    // A region takes over only from a complete frame.
    if unit.flow.starts_loop(pc) {
        state.stored = state.depth;
    }
    let mut taken = Vec::new();
    for slot in state.slots.iter_mut().rev() {
        slot.ty = boxed(slot.ty);
        if ![Type::IMMEDIATE, Type::HEAP, Type::FLOAT].into_iter().any(|useful| slot.ty.is(useful)) {
            slot.ty = Type::ANY;
        }
        slot.value = slot.value.filter(|place| match place {
            Place::Register(_) => !taken.contains(place),
            Place::Constant(constant) => slot.ty.only_value().map(Into::into) == Some(*constant),
            Place::FloatRegister(_) | Place::Spill(_) => false,
        });
        taken.extend(slot.value);
    }
    settle(state)
}

fn ignorant(mut state: FrameState<Place>) -> FrameState<Place> {
    state.receiver_shape = None;
    for slot in &mut state.slots {
        slot.ty = Type::ANY;
        slot.value = slot.value.filter(|place| matches!(place, Place::Register(_)));
    }
    settle(state)
}

/// Counts as stored every stack slot up to the last that has lost its place.
fn settle(mut state: FrameState<Place>) -> FrameState<Place> {
    for slot in &state.slots {
        if let (Slot::Stack(index), None) = (slot.slot, slot.value) {
            state.stored = state.stored.max(index + 1);
        }
    }
    state.prune();
    state
}
