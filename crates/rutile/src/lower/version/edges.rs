//! The states at a block version's edges, and the limits on what it holds in registers.

use crate::lower::builder::frames::VariableCell;
use crate::lower::builder::{Builder, ValueFacts};
use ir::{Attempt, EdgeId, EdgeKind, FrameState, Op, Place, Predicate, Slot, SlotState, Terminator, Test, Type, Val};
use vm::Pc;

/// Limits on what is held between instructions, which bound the values that are live at once.
const UNSTORED_SLOTS: usize = 6;
const HELD_LOCALS: usize = 7;

/// The frame's slots in order, with the operand stack from `lowest` up.
fn slots(b: &Builder, lowest: usize) -> impl Iterator<Item = Slot> + use<> {
    let locals = (0..b.frame.current().locals.cells.len() as u8).map(Slot::Local);
    [Slot::Receiver].into_iter().chain(locals).chain((lowest as u16..b.depth() as u16).map(Slot::Stack))
}

fn cell<'b>(b: &'b mut Builder, slot: Slot) -> &'b mut VariableCell {
    b.frame.cell(b.frame.own(slot))
}

/// Takes over what the edge into this block knew. Slots in one place hold one value.
pub fn import(b: &mut Builder, state: &FrameState<Place>) {
    for slot in slots(b, 0) {
        slot_facts(b, slot).sample = b.samples().sample(slot);
    }
    let mut params: Vec<(Place, Val)> = Vec::new();
    for &SlotState { slot, ty, value: place } in &state.slots {
        if let Some(class) = ty.heap_class() {
            b.oracle.keep(class.value());
        }
        let facts = ValueFacts { class_is_old: true, sample: slot_facts(b, slot).sample, ..ValueFacts::of(ty) };
        *cell(b, slot) = match place {
            None => VariableCell::InFrame(facts),
            Some(Place::Constant(constant)) => VariableCell::Held(b.constant(constant.open())),
            Some(place) => VariableCell::Held(
                params.iter().find(|param| param.0 == place).map(|param| param.1).unwrap_or_else(|| {
                    let value = b.append(Op::Param(place), ty);
                    *b.facts_mut(value) = facts;
                    params.push((place, value));
                    value
                }),
            ),
        };
    }
    slot_facts(b, Slot::Receiver).shape = state.receiver_shape;
}

/// The frame as it stands, with every value that is held.
pub fn state(b: &mut Builder) -> FrameState<Val> {
    let mut state = FrameState::unknown(b.depth() as u16);
    state.stored = b.frame.current().stored as u16;
    state.receiver_shape = slot_facts(b, Slot::Receiver).shape;
    state.after_c_method = b.frame.after_c_method;
    let (frame, lowest) = (b.frame.current(), b.depth().saturating_sub(Slot::TRACKED));
    let locals = frame.locals.cells.iter().zip((0..).map(Slot::Local));
    let stack = frame.stack[lowest..].iter().zip((lowest as u16..).map(Slot::Stack));
    state.slots.reserve(8);
    for (&cell, slot) in [(&frame.receiver, Slot::Receiver)].into_iter().chain(locals).chain(stack) {
        let (ty, value) = match cell {
            VariableCell::Held(value) => (b.type_of(value), Some(value)),
            VariableCell::InFrame(facts) => (facts.ty, None),
            VariableCell::Either(..) => unreachable!("only a region has joins"),
        };
        let value = value.filter(|&value| !state.is_stored(slot) || !matches!(b.definition(value), Op::Const(_)));
        if value.is_some() || ty != Type::ANY {
            state.slots.push(SlotState { slot, ty, value });
        }
    }
    state
}

/// An edge to this instruction again. It is seldom taken, so it names only the values that are nowhere else.
pub fn edge_back(b: &mut Builder, kind: EdgeKind, attempt: Attempt) -> EdgeId {
    assert!(b.is_asking(), "an instruction cannot start over once it has acted");
    let mut state = FrameState { attempt, ..state(b) };
    let stored = state.stored;
    state.slots.iter_mut().filter(|state| state.slot < Slot::Stack(stored)).for_each(|state| state.value = None);
    state.prune();
    b.edge(kind, b.pc, state)
}

/// An edge that knows what passing the test tells.
pub fn narrowed_edge(b: &mut Builder, test: Test, kind: EdgeKind, to: Pc) -> EdgeId {
    let mut state = state(b);
    if let (Predicate::Is(..), Some((value, ty))) = (test.predicate, test.narrows(|value| b.type_of(value))) {
        state.slots.iter_mut().filter(|state| state.value == Some(value)).for_each(|state| state.ty = ty);
    }
    b.edge(kind, to, state)
}

/// Ends the block with the frame as it stands.
pub fn jump(b: &mut Builder, kind: EdgeKind, pc: Pc) {
    assert!(kind != EdgeKind::Defer || b.is_asking(), "an instruction cannot be put off once it has acted");
    // The next block counts an instruction that is put off.
    b.lowered -= i64::from(kind == EdgeKind::Defer);
    let state = state(b);
    let edge = b.edge(kind, pc, state);
    b.terminate(Terminator::Jump(edge));
}

/// Runs `describe` on the frame as it would be with `value` on top instead.
pub fn with_top<T>(b: &mut Builder, value: Val, describe: impl FnOnce(&mut Builder) -> T) -> T {
    let (top, stored) = (Slot::Stack(b.depth() as u16 - 1), b.frame.current().stored);
    let old = std::mem::replace(cell(b, top), VariableCell::Held(value));
    b.frame.unstore(b.frame.own(top));
    let description = describe(b);
    *cell(b, top) = old;
    b.frame.current_mut().stored = stored;
    description
}

/// Stops holding a slot that is in the frame.
fn release(b: &mut Builder, slot: Slot) {
    if let VariableCell::Held(value) = *cell(b, slot) {
        *cell(b, slot) = VariableCell::InFrame(ValueFacts { twin: None, ..*b.facts(value) });
    }
}

/// Stops holding the values that memory has too, since the coming call would only have to save their registers.
pub fn release_registers(b: &mut Builder) {
    let first_unstored = Slot::Stack(b.frame.current().stored as u16);
    for slot in slots(b, 0).filter(|&slot| slot < first_unstored) {
        let held = *cell(b, slot);
        if !matches!(held, VariableCell::Held(value) if matches!(b.definition(value), Op::Const(_))) {
            release(b, slot);
        }
    }
    b.mode.forget_loads(&|_| true);
}

/// Stores or lets go of the values that are over the limits. This runs between instructions.
pub fn shed(b: &mut Builder) {
    b.store_stack_up_to(b.depth().saturating_sub(UNSTORED_SLOTS));
    for index in 0..b.depth().saturating_sub(UNSTORED_SLOTS + 2) {
        release(b, Slot::Stack(index as u16));
    }
    let held = |(index, cell): (usize, &VariableCell)| {
        if let VariableCell::Held(value) = *cell { Some((value, index)) } else { None }
    };
    loop {
        let held = b.frame.current().locals.cells.iter().enumerate().filter_map(held);
        let Some((_, oldest)) = held.clone().min().filter(|_| held.count() > HELD_LOCALS) else { break };
        release(b, Slot::Local(oldest as u8));
    }
}

pub fn slot_facts<'b>(b: &'b mut Builder, slot: Slot) -> &'b mut ValueFacts {
    b.facts_of(b.frame.own(slot))
}
