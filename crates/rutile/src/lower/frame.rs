//! The abstract frame: what the block knows of `self`, the locals and the operand stack, and which of them it holds.
//!
//! Locals are written through, so holding one is only a cache. The top of the stack is stored as late as possible.

use super::Oracle;
use super::builder::{Builder, Facts};
use super::questions::class_can_change_unseen;
use crate::ir::{Address, Attempt, Base, FrameState, Op, Place, Slot, SlotState, Type, Val, Width};
use crate::vm::Value;
use crate::vm::layout::*;

/// Limits on what is held between instructions, which bound the values that are live at once.
const UNSTORED_SLOTS: usize = 6;
const HELD_LOCALS: usize = 7;
const REMEMBERED_LOADS: usize = 6;

#[derive(Clone, Copy, Debug)]
enum Cell {
    Held(Val),
    InFrame(Facts),
}

/// Memory that the block has read or written, and need not read again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// The environment this many levels out.
    Env(u32),
    /// A local without a cell, by index and level.
    Local(u32, u32),
    Field(Val, u16),
}

pub struct Frame {
    receiver: Cell,
    locals: [Cell; Slot::TRACKED],
    stack: Vec<Cell>,
    stored: usize,
    remembered: Vec<(Memory, Val)>,
    pub after_c_method: bool,
}

impl Frame {
    pub fn unknown(oracle: &dyn Oracle, state: &FrameState<Place>) -> Self {
        let cell = |slot| Cell::InFrame(Facts { sample: oracle.sample(slot), ..Facts::of(Type::ANY) });
        Self {
            receiver: cell(Slot::Receiver),
            locals: std::array::from_fn(|index| cell(Slot::Local(index as u8))),
            stack: (0..state.depth).map(|index| cell(Slot::Stack(index))).collect(),
            stored: state.stored.into(),
            remembered: Vec::new(),
            after_c_method: false,
        }
    }

    pub fn stored(&self) -> u16 {
        self.stored as u16
    }

    fn cell(&mut self, slot: Slot) -> &mut Cell {
        match slot {
            Slot::Receiver => &mut self.receiver,
            Slot::Local(index) => &mut self.locals[usize::from(index)],
            Slot::Stack(index) => &mut self.stack[usize::from(index)],
        }
    }

    fn cells(&mut self) -> impl Iterator<Item = &mut Cell> {
        [&mut self.receiver].into_iter().chain(&mut self.locals).chain(&mut self.stack)
    }

    /// The slots that a state can describe, in order.
    fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        let stack = self.stack.len().saturating_sub(Slot::TRACKED) as u16..self.stack.len() as u16;
        [Slot::Receiver].into_iter().chain((0..Slot::TRACKED as u8).map(Slot::Local)).chain(stack.map(Slot::Stack))
    }

    /// Those, and then the deeper part of the stack.
    fn all_slots(&self) -> impl Iterator<Item = Slot> + use<> {
        self.slots().chain((0..self.stack.len().saturating_sub(Slot::TRACKED) as u16).map(Slot::Stack))
    }

    pub fn replace(&mut self, old: Val, new: Val) {
        self.cells()
            .filter(|cell| matches!(cell, Cell::Held(value) if *value == old))
            .for_each(|cell| *cell = Cell::Held(new));
    }

    pub fn forget_shapes(&mut self) {
        for cell in self.cells() {
            if let Cell::InFrame(facts) = cell {
                facts.shape = None;
            }
        }
    }

    pub fn recall(&self, memory: Memory) -> Option<Val> {
        self.remembered.iter().find(|(known, _)| *known == memory).map(|&(_, value)| value)
    }

    pub fn remember(&mut self, memory: Memory, value: Val) {
        self.forget(|known| known == memory);
        if self.remembered.len() == REMEMBERED_LOADS {
            self.remembered.remove(0);
        }
        self.remembered.push((memory, value));
    }

    pub fn forget(&mut self, is_stale: impl Fn(Memory) -> bool) {
        self.remembered.retain(|&(memory, _)| !is_stale(memory));
    }
}

pub fn stack_slot(index: usize) -> Address {
    Base::Stack.at(index as i32 * WORD)
}

impl Builder<'_> {
    /// Takes over what the edge into this block knew. Slots in one place hold one value.
    pub(super) fn import(&mut self, state: &FrameState<Place>) {
        let mut params: Vec<(Place, Val)> = Vec::new();
        for &SlotState { slot, ty, value: place } in &state.slots {
            if let Some(class) = ty.heap_class() {
                self.oracle.keep(class.value());
            }
            let facts = Facts { class_is_old: true, sample: self.oracle.sample(slot), ..Facts::of(ty) };
            *self.frame.cell(slot) = match place {
                None => Cell::InFrame(facts),
                Some(Place::Constant(constant)) => Cell::Held(self.constant(constant)),
                Some(place) => {
                    Cell::Held(params.iter().find(|param| param.0 == place).map(|param| param.1).unwrap_or_else(|| {
                        let value = self.append(Op::Param(place), ty);
                        *self.facts_mut(value) = facts;
                        params.push((place, value));
                        value
                    }))
                }
            };
        }
        self.slot_facts(Slot::Receiver).shape = state.receiver_shape;
    }

    pub(super) fn slot_facts(&mut self, slot: Slot) -> &mut Facts {
        match *self.frame.cell(slot) {
            Cell::Held(value) => self.facts_mut(value),
            Cell::InFrame(_) => match self.frame.cell(slot) {
                Cell::InFrame(facts) => facts,
                Cell::Held(_) => unreachable!(),
            },
        }
    }

    /// The frame as it stands, with every value that is held.
    pub fn state(&mut self) -> FrameState<Val> {
        let mut state = FrameState::unknown(self.depth() as u16);
        state.stored = self.frame.stored();
        state.receiver_shape = self.slot_facts(Slot::Receiver).shape;
        state.after_c_method = self.frame.after_c_method;
        for slot in self.frame.slots() {
            let value = if let Cell::Held(value) = *self.frame.cell(slot) { Some(value) } else { None };
            let value =
                value.filter(|&value| !state.is_stored(slot) || !matches!(self.definition(value), Op::Const(_)));
            let ty = self.slot_facts(slot).ty;
            if value.is_some() || ty != Type::ANY {
                state.slots.push(SlotState { slot, ty, value });
            }
        }
        state
    }

    /// For an edge that is seldom taken: only the values that are nowhere else.
    pub fn lean_state(&mut self) -> FrameState<Val> {
        let mut state = self.state();
        let stored = state.stored;
        state.slots.iter_mut().filter(|state| state.slot < Slot::Stack(stored)).for_each(|state| state.value = None);
        state.prune();
        state
    }

    pub fn retry_state(&mut self, attempt: Attempt) -> FrameState<Val> {
        FrameState { attempt, ..self.lean_state() }
    }

    fn slot_address(&mut self, slot: Slot) -> Address {
        match slot {
            Slot::Receiver => Base::Frame.at(CFP_SELF.offset),
            Slot::Local(index) => self.local_address(u32::from(index) + ENV_WORDS as u32, 0),
            Slot::Stack(index) => stack_slot(index.into()),
        }
    }

    pub fn read(&mut self, slot: Slot) -> Val {
        let facts = match *self.frame.cell(slot) {
            Cell::Held(value) => return value,
            Cell::InFrame(facts) => facts,
        };
        let value = match facts.ty.only_value() {
            Some(only) => self.constant(only),
            None => {
                let address = self.slot_address(slot);
                let value = self.load(address, facts.ty);
                *self.facts_mut(value) = facts;
                value
            }
        };
        self.hold(slot, value);
        value
    }

    /// Notes that `slot` now has `value`.
    pub fn hold(&mut self, slot: Slot, value: Val) {
        *self.frame.cell(slot) = Cell::Held(value);
    }

    /// Stops holding a slot that is in the frame.
    fn release(&mut self, slot: Slot) {
        if let Cell::Held(value) = *self.frame.cell(slot) {
            *self.frame.cell(slot) = Cell::InFrame(Facts { twin: None, ..*self.facts(value) });
        }
    }

    /// Before a call, which would only have to save them.
    pub(super) fn release_registers(&mut self) {
        let first_unstored = Slot::Stack(self.frame.stored());
        for slot in self.frame.all_slots().filter(|&slot| slot < first_unstored) {
            let cell = *self.frame.cell(slot);
            if !matches!(cell, Cell::Held(value) if matches!(self.definition(value), Op::Const(_))) {
                self.release(slot);
            }
        }
        self.frame.forget(|_| true);
    }

    /// Between instructions, lets go of what is over the limits.
    pub(super) fn shed(&mut self) {
        self.store_stack_up_to(self.depth().saturating_sub(UNSTORED_SLOTS));
        for index in 0..self.depth().saturating_sub(UNSTORED_SLOTS + 2) {
            self.release(Slot::Stack(index as u16));
        }
        let held =
            |(index, cell): (usize, &Cell)| if let Cell::Held(value) = *cell { Some((value, index)) } else { None };
        while self.frame.locals.iter().enumerate().filter_map(held).count() > HELD_LOCALS {
            let (_, oldest) = self.frame.locals.iter().enumerate().filter_map(held).min().expect("some are held");
            self.release(Slot::Local(oldest as u8));
        }
    }

    pub fn forget_locals(&mut self) {
        self.frame.locals.fill(Cell::InFrame(Facts::of(Type::ANY)));
        self.frame.forget(|_| true);
    }

    pub(super) fn forget_what_ruby_can_change(&mut self) {
        if !self.oracle.has_private_locals() {
            self.forget_locals();
        }
        self.frame.forget(|_| true);
        for slot in self.frame.all_slots() {
            let facts = self.slot_facts(slot);
            if facts.ty.heap_class().is_some_and(class_can_change_unseen) {
                facts.ty = facts.ty.with_class(None);
            }
        }
    }

    pub fn depth(&self) -> usize {
        self.frame.stack.len()
    }

    /// The value `distance` below the top. A Float may be unboxed.
    pub fn peek(&mut self, distance: usize) -> Val {
        self.read(Slot::Stack((self.depth() - 1 - distance) as u16))
    }

    pub fn push(&mut self, value: Val) {
        self.act();
        self.frame.stack.push(Cell::Held(value));
        self.store_stack_up_to(self.depth().saturating_sub(2 * UNSTORED_SLOTS));
    }

    pub fn push_constant(&mut self, value: Value) {
        let constant = self.constant(value);
        self.push(constant);
    }

    /// Notes that a helper has left `count` more values on the stack.
    pub fn push_stored(&mut self, count: usize) {
        assert!(self.frame.stored == self.depth());
        self.frame.stack.extend(std::iter::repeat_n(Cell::InFrame(Facts::of(Type::ANY)), count));
        self.frame.stored += count;
    }

    pub fn pop(&mut self) -> Val {
        let value = self.peek(0);
        self.discard(1);
        value
    }

    pub fn discard(&mut self, count: usize) {
        self.act();
        self.frame.stack.truncate(self.depth() - count);
        self.frame.stored = self.frame.stored.min(self.depth());
    }

    /// Replaces the top `count` values with `result`.
    pub fn replace(&mut self, count: usize, result: Val) {
        self.discard(count);
        self.push(result);
    }

    /// Replaces the value `distance` below the top.
    pub fn put(&mut self, distance: usize, mut value: Val) {
        self.act();
        let index = self.depth() - 1 - distance;
        if index < self.frame.stored {
            value = self.boxed(value);
            self.store(stack_slot(index), value);
        }
        self.hold(Slot::Stack(index as u16), value);
    }

    /// Runs `describe` on the frame as it would be with `value` on top instead.
    pub fn with_top<T>(&mut self, value: Val, describe: impl FnOnce(&mut Self) -> T) -> T {
        let top = Slot::Stack(self.depth() as u16 - 1);
        let (cell, stored) = (std::mem::replace(self.frame.cell(top), Cell::Held(value)), self.frame.stored);
        self.frame.stored = stored.min(self.depth() - 1);
        let description = describe(self);
        (*self.frame.cell(top), self.frame.stored) = (cell, stored);
        description
    }

    /// Whether stack slot `index` is known to have `value` in memory.
    pub fn has_stored(&self, index: usize, value: Val) -> bool {
        index < self.frame.stored && matches!(self.frame.stack[index], Cell::Held(held) if held == value)
    }

    /// Storing changes nothing that the program can see, so an instruction may still start over.
    pub fn store_stack_up_to(&mut self, depth: usize) {
        while self.frame.stored < depth {
            let value = self.read(Slot::Stack(self.frame.stored()));
            let value = self.boxed(value);
            self.append(Op::Store(stack_slot(self.frame.stored), Width::Word, value), Type::NOTHING);
            self.frame.stored += 1;
        }
    }

    pub fn store_stack(&mut self) {
        self.store_stack_up_to(self.depth());
    }

    /// The address of the top `count` values, for a helper that takes them as a C array.
    pub fn top_address(&mut self, count: usize) -> Val {
        self.store_stack();
        self.address_of(stack_slot(self.depth() - count))
    }
}
