//! Emits IR, and derives from each operation's effect what the VM must be shown first and what is stale afterwards.

mod allocation;
pub mod answers;
pub mod frames;
mod mode;
pub mod questions;
pub mod scope;
mod variables;

use crate::lower::region::Region;
use crate::lower::{Oracle, Samples, Try, require};
use crate::observe::stats::{self, Path};
use crate::runtime::helper::Helper;
use frames::{AbstractFrames, VariableCell};
use ir::{
    Address, Attempt, Base, Callee, Comparison, Constant, Effect, Graph, IntOp, Op, Predicate, Reason, Safepoint, Slot,
    Terminator, Test, Type, Val, Width,
};
use vm::abi::*;
use vm::{Iseq, Pc, Shape, Value};

/// What is known of a value at this point of the code.
#[derive(Clone, Copy, Debug)]
pub struct ValueFacts {
    pub ty: Type,
    /// Ruby code has run since the class was seen, so the object may have gained a singleton class.
    pub class_is_old: bool,
    pub shape: Option<Shape>,
    /// The shape that it had before Ruby code ran.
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
    Acting,
    RanRuby,
}

pub struct Builder<'a> {
    pub oracle: &'a mut dyn Oracle,
    pub iseq: Iseq,
    pub pc: Pc,
    /// Where the code goes on. A lowering may change it to follow a jump.
    pub next: Pc,
    pub frame: AbstractFrames,
    pub attempt: Attempt,
    pub phase: Phase,
    /// A block version uses only its `code`.
    pub graph: Graph,
    /// `None` for a block version.
    pub region: Option<Box<Region>>,
    /// How many bytecode instructions have been lowered, and not yet counted.
    pub lowered: i64,
    /// Whether this block version, or this instruction of a region, has made sure that no hook watches allocations.
    pub is_unwatched: bool,
    facts: Vec<ValueFacts>,
    /// The values whose facts may say more than their definitions do.
    learned: Vec<Val>,
}

impl<'a> Builder<'a> {
    /// For a frame whose stack is `stored` deep in memory, and `depth` in all.
    pub fn new(oracle: &'a mut dyn Oracle, iseq: Iseq, pc: Pc, depth: u16, stored: u16) -> Self {
        Self {
            oracle,
            iseq,
            pc,
            next: pc,
            frame: AbstractFrames::unknown(iseq.local_count(), depth.into(), stored.into()),
            attempt: Attempt::default(),
            phase: Phase::Asking,
            graph: Graph::default(),
            region: None,
            lowered: 0,
            is_unwatched: false,
            facts: Vec::with_capacity(64),
            learned: Vec::with_capacity(64),
        }
    }

    /// Lowerings should ask for a capability instead: see `mode`. `wants_to_inline` and `need_room` serve both tiers.
    pub fn is_region(&self) -> bool {
        self.region.is_some()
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

    pub fn terminate(&mut self, terminator: Terminator) {
        if self.is_region() {
            return self.end_block(ir::End::Leave(terminator));
        }
        self.count_instructions();
        assert!(self.graph.code.terminator.replace(terminator).is_none());
    }

    /// Counts a lowering, so that a test can tell which one ran.
    pub fn count(&mut self, path: Path) {
        match &mut self.region {
            Some(region) => region.paths.push(path),
            None => stats::count_path(path),
        }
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

    /// Compaction can move an object to a slot of another size, which changes its shape. What code holds is pinned: in
    /// a block version, that is sure only of the receiver.
    fn forget_movable_shapes(&mut self) {
        if !self.is_region() {
            let shape = self.slot_facts(Slot::Receiver).shape;
            self.revise_facts(|facts| facts.shape = None);
            self.slot_facts(Slot::Receiver).shape = shape;
        }
    }

    pub fn type_of(&self, value: Val) -> Type {
        self.facts(value).ty
    }

    pub fn definition(&self, value: Val) -> &Op {
        &self.graph.code[value].op
    }

    /// Adds an operation that needs nothing of the frame.
    pub fn append(&mut self, op: Op, ty: Type) -> Val {
        let value = match (&self.region, op) {
            (None, op) => self.graph.code.push(op, ty),
            (Some(_), Op::Const(constant)) => self.graph.constant(constant, ty),
            (Some(region), op) => self.graph.append(region.block(), op, ty),
        };
        if value.index() == self.facts.len() {
            self.facts.push(ValueFacts::of(ty));
            self.learned.extend(ty.heap_class().map(|_| value));
        }
        value
    }

    pub fn emit(&mut self, op: Op, ty: Type) -> Val {
        let effect = op.effect();
        match effect {
            // Whatever started the call that this finishes has already left the frame as the callee needs it.
            _ if matches!(op, Op::FinishCall(..)) => {}
            Effect::RunsRuby => self.show_everything(),
            Effect::Grows | Effect::Allocates => {
                if effect == Effect::Allocates {
                    self.prepare_for_hooks();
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
        let pinned = if may_collect { self.pinned_by_allocation() } else { Vec::new() };
        if matches!(op, Op::Call(..) | Op::CallRuby { .. }) && !self.is_region() {
            self.release_registers();
        }
        if effect == Effect::RunsRuby {
            self.note_call(matches!(op, Op::Call(..)));
        }
        let is_checked = matches!(op, Op::Call(..)) && self.oracle.checks_claims();
        let value = if is_checked { self.append_checked(op, ty) } else { self.append(op, ty) };
        if may_collect {
            self.after_allocation(pinned);
        }
        if effect == Effect::RunsRuby {
            (self.phase, self.is_unwatched) = (Phase::RanRuby, false);
            self.frame.calls += 1;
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

    fn pinned_by_allocation(&mut self) -> Vec<Val> {
        if self.is_region() {
            return self.inlined_procs();
        }
        self.slot_facts(Slot::Receiver).shape.map(|_| self.read(Slot::Receiver)).into_iter().collect()
    }

    fn after_allocation(&mut self, pinned: Vec<Val>) {
        pinned.into_iter().for_each(|value| _ = self.append(Op::Pin(value), Type::NOTHING));
        self.forget_movable_shapes();
    }

    /// Adds an operation that shows the collector the frame by itself, when it needs to.
    pub fn allocate(&mut self, op: impl FnOnce(Safepoint) -> Op, ty: Type) -> Val {
        // The slow paths pin the receiver.
        let pinned = if self.is_region() { self.inlined_procs() } else { Vec::new() };
        self.forget_published();
        let value = self.append(op(self.safepoint()), ty);
        self.after_allocation(pinned);
        value
    }

    /// For the VM's current frame, which in a region may be waiting for an inlined call.
    fn safepoint(&self) -> Safepoint {
        let frame = &self.frame.list[self.frame.pushed - 1];
        let callee = self.frame.list.get(self.frame.pushed);
        let pc = callee.map_or(self.next, |callee| self.graph.activations[callee.activation.index()].resume);
        Safepoint { pc, stored: (frame.base + frame.stored) as u16 }
    }

    fn publish(&mut self) {
        let (level, safepoint) = (self.frame.pushed as u8 - 1, self.safepoint());
        self.publish_at(level, safepoint);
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

    /// `None` for an iterator's C frame.
    pub fn iseq_at(&self, level: u8) -> Option<Iseq> {
        if self.is_region() { self.activation_at(level).code() } else { Some(self.iseq) }
    }

    /// For after something else has changed the frame's pc or sp.
    pub fn forget_published(&mut self) {
        self.frame.published = (None, None);
    }

    pub fn constant(&mut self, value: Value) -> Val {
        self.oracle.keep(value);
        let constant = self.append(Op::Const(Constant::Value(value.into())), Type::kind_of(value));
        self.facts_mut(constant).sample = Some(value);
        constant
    }

    pub fn as_constant(&self, value: Val) -> Option<Value> {
        match self.graph.code.constant(value) {
            Some(Constant::Value(constant)) => Some(constant.open()),
            _ => self.type_of(value).only_value(),
        }
    }

    pub fn word(&mut self, word: impl TryInto<i64>) -> Val {
        let word = word.try_into().unwrap_or_else(|_| panic!("a constant is too large for a word"));
        self.append(Op::Const(Constant::Word(word)), Type::WORD)
    }

    pub fn double(&mut self, double: f64) -> Val {
        self.append(Op::Const(Constant::Double(double)), Type::DOUBLE)
    }

    /// The address of something that lives as long as the ISEQ or the process.
    pub fn pointer(&mut self, address: usize, name: &'static str) -> Val {
        self.append(Op::Const(Constant::Pointer(address, name)), Type::WORD)
    }

    pub fn address_of(&mut self, address: Address) -> Val {
        self.append(Op::AddressOf(address), Type::WORD)
    }

    pub fn ec(&mut self) -> Val {
        self.address_of(Base::Ec.at(0))
    }

    pub fn control_frame(&mut self) -> Val {
        self.show_frames();
        self.address_of(self.frame_field(self.frame.level(), 0))
    }

    pub fn load(&mut self, address: Address, ty: Type) -> Val {
        self.append(Op::Load(address, Width::Word), ty)
    }

    pub fn store(&mut self, address: Address, value: Val) {
        let value = self.boxed(value);
        self.emit(Op::Store(address, Width::Word, value), Type::NOTHING);
    }

    /// Stores into a heap object, and tells the collector.
    pub fn store_in(&mut self, object: Val, address: Address, value: Val) {
        let value = self.boxed(value);
        self.store(address, value);
        if self.type_of(value).may_be(Type::HEAP) {
            self.emit(Op::WriteBarrier(object, value, self.type_of(value)), Type::NOTHING);
        }
    }

    pub fn int(&mut self, op: IntOp, a: Val, b: Val, ty: Type) -> Val {
        self.append(Op::Int(op, a, b), ty)
    }

    pub fn int_with(&mut self, op: IntOp, a: Val, b: i64, ty: Type) -> Val {
        let b = self.word(b);
        self.int(op, a, b, ty)
    }

    pub fn untag(&mut self, fixnum: Val) -> Val {
        match self.as_constant(fixnum).and_then(Value::as_fixnum) {
            Some(number) => self.word(number),
            None => self.int_with(IntOp::ShiftRight, fixnum, 1, Type::WORD),
        }
    }

    /// For a word that is known to fit a fixnum.
    pub fn tag(&mut self, word: Val) -> Val {
        self.append(Op::Tag(word), Type::FIXNUM)
    }

    /// A Ruby value for `value`, which may be an unboxed Float. The frame holds that one from then on.
    pub fn boxed(&mut self, value: Val) -> Val {
        if self.type_of(value) != Type::DOUBLE {
            return value;
        }
        let boxed = self.facts(value).twin.unwrap_or_else(|| {
            if self.is_region() && self.is_asking() && self.failures(Reason::Float) == 0 {
                let exit = self.deopt(Reason::Float);
                return self.append(Op::BoxFlonum(value, exit), Type::FLONUM);
            }
            self.allocate(|safepoint| Op::BoxFloat(value, safepoint), Type::FLOAT)
        });
        self.facts_mut(value).twin = Some(boxed);
        self.facts_mut(boxed).twin = Some(value);
        self.frame.replace(value, boxed);
        boxed
    }

    pub fn compare_with(&mut self, a: Val, comparison: Comparison, b: i64) -> Test {
        Test::compare(a, comparison, self.word(b))
    }

    pub fn identical(&mut self, a: Val, b: Val) -> Test {
        Test::compare(self.boxed(a), Comparison::Equal, self.boxed(b))
    }

    pub fn is_test(&mut self, value: Val, wanted: Type) -> Test {
        let value = self.boxed(value);
        Test::that(Predicate::Is(value, self.type_of(value), wanted))
    }

    /// A boolean that was made from a test is that test again, if the test reads nothing that can change.
    pub fn truthy(&mut self, value: Val) -> Test {
        match *self.definition(value) {
            Op::Select(test, a, b)
                if (test.reads().is_none() || value.index() + 1 == self.size())
                    && self.as_constant(a).is_some_and(Value::is_truthy)
                    && self.type_of(b).is(Type::FALSY) =>
            {
                test
            }
            _ => !self.is_test(value, Type::FALSY),
        }
    }

    /// Whether the test passes, if that is known now.
    pub fn decide(&self, test: Test) -> Option<bool> {
        test.decide(&self.graph.code, |value| self.type_of(value))
    }

    pub fn select(&mut self, test: Test, a: Val, b: Val) -> Val {
        match self.decide(test) {
            Some(passes) => [b, a][usize::from(passes)],
            None => self.append(Op::Select(test, a, b), self.type_of(a).or(self.type_of(b))),
        }
    }

    pub fn boolean(&mut self, test: Test) -> Val {
        let [yes, no] = [Value::TRUE, Value::FALSE].map(|value| self.constant(value));
        self.select(test, yes, no)
    }

    /// Calls a C function that takes Ruby values and words.
    pub fn call_function(&mut self, callee: Callee, arguments: &[Val], result: Type) -> Val {
        let arguments = arguments.iter().map(|&argument| self.boxed(argument)).collect();
        let value = self.emit(Op::Call(callee, arguments), result);
        // Only a new object's class is known. Waiting for free slots is most of what allocation costs.
        if result.heap_class().is_some() {
            self.emit(Op::PrefetchNextSlots(value, result), Type::NOTHING);
        }
        value
    }

    pub fn call<const N: usize>(&mut self, helper: Helper<N>, arguments: [Val; N]) -> Val {
        self.call_function(helper.callee(), &arguments, helper.result())
    }

    /// For a helper that changes nothing, though it may allocate. Bets that it does not give up, by returning `undef`.
    pub fn try_leaf<const N: usize>(&mut self, helper: Helper<N>, arguments: [Val; N]) -> Try<Val> {
        assert!(helper.callee().effect <= Effect::Allocates);
        require(self.may_bet())?;
        let (phase, result) = (self.phase, self.call(helper, arguments));
        self.phase = phase;
        let gave_up = self.compare_with(result, Comparison::Equal, QUNDEF as i64);
        self.bet(!gave_up, Reason::Range).map(|()| result)
    }

    /// Replaces the top of the stack with what the helper makes of it.
    pub fn apply<const N: usize>(&mut self, helper: Helper<N>) {
        let arguments = std::array::from_fn(|index| self.peek(N - 1 - index));
        let result = self.call(helper, arguments);
        self.replace(N, result);
    }
}
