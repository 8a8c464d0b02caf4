//! What only a block version needs: the states at its edges, and limits on what it holds.

use crate::lower::builder::frames::VariableCell;
use crate::lower::builder::{Builder, ValueFacts};
use ir::{
    Attempt, Edge, EdgeId, EdgeKind, FrameState, Op, Place, Predicate, Slot, SlotState, Terminator, Test, Type, Val,
};
use vm::Pc;

/// Limits on what is held between instructions, which bound the values that are live at once.
const UNSTORED_SLOTS: usize = 6;
const HELD_LOCALS: usize = 7;

impl Builder<'_> {
    /// In order.
    fn slots(&self, lowest: usize) -> impl Iterator<Item = Slot> + use<> {
        let locals = (0..self.frame.current().locals.cells.len() as u8).map(Slot::Local);
        [Slot::Receiver].into_iter().chain(locals).chain((lowest as u16..self.depth() as u16).map(Slot::Stack))
    }

    fn cell(&mut self, slot: Slot) -> &mut VariableCell {
        self.frame.cell(self.frame.own(slot))
    }

    pub fn slot_facts(&mut self, slot: Slot) -> &mut ValueFacts {
        self.facts_of(self.frame.own(slot))
    }

    /// Takes over what the edge into this block knew. Slots in one place hold one value.
    pub fn import(&mut self, state: &FrameState<Place>) {
        for slot in self.slots(0) {
            self.slot_facts(slot).sample = self.samples().sample(slot);
        }
        let mut params: Vec<(Place, Val)> = Vec::new();
        for &SlotState { slot, ty, value: place } in &state.slots {
            if let Some(class) = ty.heap_class() {
                self.oracle.keep(class.value());
            }
            let facts = ValueFacts { class_is_old: true, sample: self.slot_facts(slot).sample, ..ValueFacts::of(ty) };
            *self.cell(slot) = match place {
                None => VariableCell::InFrame(facts),
                Some(Place::Constant(constant)) => VariableCell::Held(self.constant(constant.open())),
                Some(place) => VariableCell::Held(
                    params.iter().find(|param| param.0 == place).map(|param| param.1).unwrap_or_else(|| {
                        let value = self.append(Op::Param(place), ty);
                        *self.facts_mut(value) = facts;
                        params.push((place, value));
                        value
                    }),
                ),
            };
        }
        self.slot_facts(Slot::Receiver).shape = state.receiver_shape;
    }

    /// The frame as it stands, with every value that is held.
    pub fn state(&mut self) -> FrameState<Val> {
        let mut state = FrameState::unknown(self.depth() as u16);
        state.stored = self.frame.current().stored as u16;
        state.receiver_shape = self.slot_facts(Slot::Receiver).shape;
        state.after_c_method = self.frame.after_c_method;
        let (frame, lowest) = (self.frame.current(), self.depth().saturating_sub(Slot::TRACKED));
        let locals = frame.locals.cells.iter().zip((0..).map(Slot::Local));
        let stack = frame.stack[lowest..].iter().zip((lowest as u16..).map(Slot::Stack));
        state.slots.reserve(8);
        for (&cell, slot) in [(&frame.receiver, Slot::Receiver)].into_iter().chain(locals).chain(stack) {
            let (ty, value) = match cell {
                VariableCell::Held(value) => (self.type_of(value), Some(value)),
                VariableCell::InFrame(facts) => (facts.ty, None),
                VariableCell::Either(..) => unreachable!("only a region has joins"),
            };
            let value =
                value.filter(|&value| !state.is_stored(slot) || !matches!(self.definition(value), Op::Const(_)));
            if value.is_some() || ty != Type::ANY {
                state.slots.push(SlotState { slot, ty, value });
            }
        }
        state
    }

    /// An edge to this instruction again. It is seldom taken, so it names only the values that are nowhere else.
    pub fn edge_back(&mut self, kind: EdgeKind, attempt: Attempt) -> EdgeId {
        assert!(self.is_asking(), "an instruction cannot start over once it has acted");
        let mut state = FrameState { attempt, ..self.state() };
        let stored = state.stored;
        state.slots.iter_mut().filter(|state| state.slot < Slot::Stack(stored)).for_each(|state| state.value = None);
        state.prune();
        self.edge(kind, self.pc, state)
    }

    pub fn edge(&mut self, kind: EdgeKind, pc: Pc, state: FrameState<Val>) -> EdgeId {
        self.graph.code.add_edge(Edge { kind, pc, state })
    }

    /// An edge that knows what passing the test tells.
    pub fn narrowed_edge(&mut self, test: Test, kind: EdgeKind, to: Pc) -> EdgeId {
        let mut state = self.state();
        if let (Predicate::Is(..), Some((value, ty))) = (test.predicate, test.narrows(|value| self.type_of(value))) {
            state.slots.iter_mut().filter(|state| state.value == Some(value)).for_each(|state| state.ty = ty);
        }
        self.edge(kind, to, state)
    }

    /// Ends the block with the frame as it stands.
    pub fn jump(&mut self, kind: EdgeKind, pc: Pc) {
        assert!(kind != EdgeKind::Defer || self.is_asking(), "an instruction cannot be put off once it has acted");
        // The next block counts an instruction that is put off.
        self.lowered -= i64::from(kind == EdgeKind::Defer);
        let state = self.state();
        let edge = self.edge(kind, pc, state);
        self.terminate(Terminator::Jump(edge));
    }

    /// Runs `describe` on the frame as it would be with `value` on top instead.
    pub fn with_top<T>(&mut self, value: Val, describe: impl FnOnce(&mut Self) -> T) -> T {
        let (top, stored) = (Slot::Stack(self.depth() as u16 - 1), self.frame.current().stored);
        let cell = std::mem::replace(self.cell(top), VariableCell::Held(value));
        self.frame.unstore(self.frame.own(top));
        let description = describe(self);
        *self.cell(top) = cell;
        self.frame.current_mut().stored = stored;
        description
    }

    /// Stops holding a slot that is in the frame.
    fn release(&mut self, slot: Slot) {
        if let VariableCell::Held(value) = *self.cell(slot) {
            *self.cell(slot) = VariableCell::InFrame(ValueFacts { twin: None, ..*self.facts(value) });
        }
    }

    /// Before a call, which would only have to save them.
    pub fn release_registers(&mut self) {
        let first_unstored = Slot::Stack(self.frame.current().stored as u16);
        for slot in self.slots(0).filter(|&slot| slot < first_unstored) {
            let cell = *self.cell(slot);
            if !matches!(cell, VariableCell::Held(value) if matches!(self.definition(value), Op::Const(_))) {
                self.release(slot);
            }
        }
        self.frame.forget(|_| true);
    }

    /// Between instructions, lets go of what is over the limits.
    pub fn shed(&mut self) {
        self.store_stack_up_to(self.depth().saturating_sub(UNSTORED_SLOTS));
        for index in 0..self.depth().saturating_sub(UNSTORED_SLOTS + 2) {
            self.release(Slot::Stack(index as u16));
        }
        let held = |(index, cell): (usize, &VariableCell)| {
            if let VariableCell::Held(value) = *cell { Some((value, index)) } else { None }
        };
        loop {
            let held = self.frame.current().locals.cells.iter().enumerate().filter_map(held);
            let Some((_, oldest)) = held.clone().min().filter(|_| held.count() > HELD_LOCALS) else { break };
            self.release(Slot::Local(oldest as u8));
        }
    }
}
