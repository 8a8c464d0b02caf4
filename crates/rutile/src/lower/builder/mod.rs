//! Emits IR, and derives from each operation's effect what the VM must be shown first and what is stale afterwards.

mod allocation;
pub mod answers;
pub mod frames;
mod inlining;
pub mod mode;
pub mod questions;
pub mod scope;
mod values;
mod variables;

use crate::lower::{Oracle, Samples};
use frames::{AbstractFrames, VariableCell};
pub use inlining::Doubts;
use ir::{
    Attempt, Base, Constant, Edge, EdgeId, EdgeKind, Effect, FrameState, Graph, IntOp, Op, Safepoint, Type, Val, Width,
};
use mode::{Capabilities, Mode};
use vm::abi::*;
use vm::{Iseq, Pc, Shape, Value};

/// What is known of a value at this point of the code.
#[derive(Clone, Copy, Debug)]
pub struct ValueFacts {
    pub ty: Type,
    /// Ruby code has run since the class was seen, so the object may have gained a singleton class.
    pub class_is_old: bool,
    pub shape: Option<Shape>,
    /// The shape that the object had before Ruby code ran.
    pub old_shape: Option<Shape>,
    /// What the value was, or is about to be, in the frame that is waiting for this code.
    pub sample: Option<Value>,
    /// The same Float in the other representation.
    pub twin: Option<Val>,
}

impl ValueFacts {
    pub const fn of(ty: Type) -> Self {
        Self { ty, class_is_old: false, shape: None, old_shape: None, sample: None, twin: None }
    }
}

/// How far the current instruction has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Nothing has changed, so the instruction can still start over.
    Asking,
    /// The instruction has changed the frame or memory.
    Acting,
    /// The instruction has run Ruby code, which may have invalidated what follows.
    RanRuby,
}

/// The IR that is being built, and what is known at its end: the abstract frames, and facts about values.
pub struct Builder<'a> {
    pub oracle: &'a mut dyn Oracle,
    pub(super) mode: &'a dyn Mode,
    pub(super) capabilities: Capabilities,
    /// The code of the outermost frame, and of the current one.
    root: Iseq,
    pub iseq: Iseq,
    pub pc: Pc,
    /// Where the code goes on. A lowering may change it to follow a jump.
    pub next: Pc,
    pub frame: AbstractFrames,
    pub attempt: Attempt,
    pub phase: Phase,
    /// The IR so far. Straight-line code needs only its `code`.
    pub(super) graph: Graph,
    /// How many bytecode instructions have been lowered, and not yet counted.
    pub lowered: i64,
    /// Whether this block version, or this instruction of a region, has made sure that no hook watches allocations.
    pub is_unwatched: bool,
    facts: Vec<ValueFacts>,
    /// The values whose facts may say more than their definitions do.
    learned: Vec<Val>,
}

impl<'a> Builder<'a> {
    /// Starts at `pc`, in a frame whose operand stack has `depth` values, of which `stored` are in memory.
    pub fn new(oracle: &'a mut dyn Oracle, mode: &'a dyn Mode, iseq: Iseq, pc: Pc, depth: u16, stored: u16) -> Self {
        Self {
            oracle,
            mode,
            capabilities: mode.capabilities(),
            root: iseq,
            iseq,
            pc,
            next: pc,
            frame: AbstractFrames::unknown(iseq.local_count(), depth.into(), stored.into()),
            attempt: Attempt::default(),
            phase: Phase::Asking,
            graph: Graph::default(),
            lowered: 0,
            is_unwatched: false,
            facts: Vec::with_capacity(64),
            learned: Vec::with_capacity(64),
        }
    }

    pub fn samples(&self) -> &dyn Samples {
        self.oracle.samples().expect("only a block version looks at live values")
    }

    pub fn size(&self) -> usize {
        self.graph.code.size()
    }

    /// Adds the instructions so far to the count of those that have run, if there is one.
    pub fn count_instructions(&mut self) {
        let lowered = std::mem::take(&mut self.lowered);
        if let Some(counter) = self.oracle.instruction_counter().filter(|_| lowered > 0) {
            self.add_to_counter(counter, lowered);
        }
    }

    pub fn add_to_counter(&mut self, counter: usize, amount: i64) {
        let counter = self.pointer(counter, "counter").at(0);
        let before = self.load(counter, Type::WORD);
        let after = self.int_with(IntOp::Add, before, amount, Type::WORD);
        self.append(Op::Store(counter, Width::Word, after), Type::NOTHING);
    }

    pub fn is_asking(&self) -> bool {
        self.phase == Phase::Asking
    }

    pub fn act(&mut self) {
        self.phase = self.phase.max(Phase::Acting);
    }

    pub fn facts(&self, value: Val) -> &ValueFacts {
        &self.facts[value.index()]
    }

    pub fn facts_mut(&mut self, value: Val) -> &mut ValueFacts {
        if self.learned.last() != Some(&value) {
            self.learned.push(value);
        }
        &mut self.facts[value.index()]
    }

    /// Applies `revise` to everything that is known of any value.
    pub fn revise_facts(&mut self, revise: impl Fn(&mut ValueFacts)) {
        self.learned.iter().for_each(|value| revise(&mut self.facts[value.index()]));
        self.frame.cells().for_each(|cell| {
            if let VariableCell::InFrame(facts) = cell {
                revise(facts);
            }
        });
    }

    /// Leaves only what the definitions say of kinds, and then `known`.
    pub fn reset_facts(&mut self, known: &[(Val, ValueFacts)]) {
        for value in self.learned.drain(..) {
            self.facts[value.index()] = ValueFacts::of(self.graph.code[value].ty.with_class(None));
        }
        known.iter().for_each(|&(value, facts)| *self.facts_mut(value) = facts);
    }

    pub fn facts_learned(&self) -> usize {
        self.learned.len()
    }

    pub fn type_of(&self, value: Val) -> Type {
        self.facts(value).ty
    }

    pub fn definition(&self, value: Val) -> &Op {
        &self.graph.code[value].op
    }

    /// Adds an operation that needs nothing of the frame.
    pub fn append(&mut self, op: Op, ty: Type) -> Val {
        let value = self.mode.append(&mut self.graph, op, ty);
        if value.index() == self.facts.len() {
            self.facts.push(ValueFacts::of(ty));
            self.learned.extend(ty.heap_class().map(|_| value));
        }
        value
    }

    pub fn edge(&mut self, kind: EdgeKind, pc: Pc, state: FrameState<Val>) -> EdgeId {
        self.graph.code.add_edge(Edge { kind, pc, state })
    }

    /// Adds any operation, with the syncing that its effect calls for.
    pub fn emit(&mut self, op: Op, ty: Type) -> Val {
        let effect = op.effect();
        match effect {
            // Whatever started the call that this finishes has already left the frame as the callee needs it.
            _ if matches!(op, Op::FinishCall(..) | Op::FinishLoop { .. }) => {}
            Effect::RunsRuby => self.show_everything(),
            Effect::Grows | Effect::Allocates => {
                if effect == Effect::Allocates {
                    self.mode.prepare_for_hooks(self);
                }
                self.prepare_for_no_memory();
                self.publish();
            }
            _ => {}
        }
        if effect >= Effect::Writes {
            self.act();
        }
        let may_collect = matches!(effect, Effect::Grows | Effect::Allocates);
        let pinned = if may_collect { self.mode.pinned_by_allocation(self, false) } else { Vec::new() };
        if matches!(op, Op::Call(..) | Op::CallRuby { .. }) {
            self.mode.before_call(self);
        }
        if effect == Effect::RunsRuby {
            self.mode.note_call(self, matches!(op, Op::Call(..)));
        }
        let is_checked = matches!(op, Op::Call(..)) && self.oracle.checks_claims();
        let value = if is_checked { self.append_checked(op, ty) } else { self.append(op, ty) };
        if may_collect {
            self.after_allocation(pinned);
        }
        if effect == Effect::RunsRuby {
            (self.phase, self.is_unwatched) = (Phase::RanRuby, false);
            self.forget_published();
            let result = *self.facts(value);
            self.forget_what_ruby_can_change();
            *self.facts_mut(value) = result;
        }
        value
    }

    /// Completes the frames, as before any operation that can run Ruby.
    pub fn show_everything(&mut self) {
        self.store_locals();
        self.store_stack();
        self.publish();
    }

    fn after_allocation(&mut self, pinned: Vec<Val>) {
        pinned.into_iter().for_each(|value| _ = self.append(Op::Pin(value), Type::NOTHING));
        self.mode.after_allocation(self);
    }

    /// Adds an operation that shows the collector the frame by itself, when it needs to.
    pub fn allocate(&mut self, op: impl FnOnce(Safepoint) -> Op, ty: Type) -> Val {
        let pinned = self.mode.pinned_by_allocation(self, true);
        self.forget_published();
        let value = self.append(op(self.safepoint()), ty);
        self.after_allocation(pinned);
        value
    }

    /// The pc and stack height of the VM's current frame, which in a region may be waiting for an inlined call.
    pub fn safepoint(&self) -> Safepoint {
        let frame = &self.frame.list[self.frame.pushed - 1];
        let callee = self.frame.list.get(self.frame.pushed);
        let pc = callee.map_or(self.next, |callee| self.graph.activations[callee.activation.index()].resume);
        Safepoint { pc, stored: (frame.base + frame.stored) as u16 }
    }

    /// Writes the pc and sp of the VM's current frame, unless they are up to date. A frameless region's way in has.
    fn publish(&mut self) {
        let (level, safepoint) = (self.frame.pushed as u8 - 1, self.safepoint());
        if !self.capabilities.is_frameless {
            self.publish_at(level, safepoint);
        }
    }

    pub fn publish_at(&mut self, level: u8, Safepoint { pc, stored }: Safepoint) {
        if self.frame.published.0.replace(pc) != Some(pc)
            && let Some(iseq) = self.iseq_at(level)
        {
            let pc = self.append(Op::Const(Constant::Pc(iseq.address_of(pc), pc)), Type::WORD);
            self.append(Op::Store(self.frame_field(level, CFP_PC.offset), Width::Word, pc), Type::NOTHING);
        }
        if self.frame.published.1.replace(stored) != Some(stored) {
            let sp = self.address_of(Base::Stack.at(i32::from(stored) * WORD));
            self.append(Op::Store(self.frame_field(level, CFP_SP.offset), Width::Word, sp), Type::NOTHING);
        }
    }

    /// Has the frame's pc and sp written again when they are next needed, because something else has changed them.
    pub fn forget_published(&mut self) {
        self.frame.published = (None, None);
    }
}
