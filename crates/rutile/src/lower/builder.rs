//! Emits IR, and derives from each operation's effect what the VM must be shown first and what is stale afterwards.

use super::Oracle;
use super::frame::Frame;
use crate::ir::{
    Address, Attempt, Base, Callee, Comparison, Constant, Edge, EdgeId, EdgeKind, Effect, FrameState, Function, IntOp,
    Op, Place, Predicate, Safepoint, Slot, Terminator, Test, Type, Val, Width,
};
use crate::runtime::helper::Helper;
use crate::stats::{self, Path};
use crate::vm::layout::*;
use crate::vm::{Decoded, Iseq, Pc, Shape, Value};

/// What is known of a value at this point of the block.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub ty: Type,
    /// The class was seen in an earlier block, so the object may have gained a singleton class since.
    pub class_is_old: bool,
    pub shape: Option<Shape>,
    /// What the value was, or is about to be, in the frame that is waiting for this code.
    pub sample: Option<Value>,
    /// The same Float in the other representation.
    pub twin: Option<Val>,
}

impl Facts {
    pub const fn of(ty: Type) -> Self {
        Self { ty, class_is_old: false, shape: None, sample: None, twin: None }
    }
}

/// How far the current instruction has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    /// Nothing has changed, so the instruction can still start over.
    Asking,
    Acting,
    RanRuby,
}

pub struct Builder<'a> {
    pub oracle: &'a mut dyn Oracle,
    pub iseq: Iseq,
    pub pc: Pc,
    /// Where the block goes on. A lowering may change it to follow a jump.
    pub next: Pc,
    pub(super) frame: Frame,
    pub(super) attempt: Attempt,
    function: Function,
    facts: Vec<Facts>,
    phase: Phase,
    /// How many bytecode instructions the block has.
    lowered: i64,
    /// The pc and stack height that this block last wrote to the control frame.
    published: (Option<Pc>, Option<u16>),
}

impl<'a> Builder<'a> {
    pub fn new(oracle: &'a mut dyn Oracle, iseq: Iseq, pc: Pc, state: &FrameState<Place>) -> Self {
        let frame = Frame::unknown(oracle, state);
        let (function, facts, attempt) = (Function::default(), Vec::new(), state.attempt);
        let mut b = Self {
            oracle,
            iseq,
            pc,
            next: pc,
            frame,
            attempt,
            function,
            facts,
            phase: Phase::Asking,
            lowered: 0,
            published: (None, None),
        };
        b.import(state);
        b
    }

    pub fn begin(&mut self, decoded: Decoded) {
        self.function.note_origin(self.pc, decoded.name);
        self.lowered += 1;
        self.shed();
        self.next = decoded.next;
        self.phase = Phase::Asking;
    }

    /// Ruby code may have invalidated what follows, so that must start a block. And a second attempt at an instruction
    /// goes back to shared code at once.
    pub fn must_end(&self) -> bool {
        self.phase == Phase::RanRuby || self.attempt != Attempt::default()
    }

    pub fn size(&self) -> usize {
        self.function.size()
    }

    pub fn is_terminated(&self) -> bool {
        self.function.terminator.is_some()
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        if let Some(counter) = self.oracle.instruction_counter().filter(|_| self.lowered > 0) {
            let counter = self.pointer(counter, "instructions").at(0);
            let before = self.load(counter, Type::WORD);
            let after = self.int_with(IntOp::Add, before, self.lowered, Type::WORD);
            self.append(Op::Store(counter, Width::Word, after), Type::NOTHING);
        }
        assert!(self.function.terminator.replace(terminator).is_none());
    }

    pub fn finish(self) -> Function {
        self.function
    }

    /// Counts a lowering, so that a test can tell which one ran.
    pub fn count(&self, path: Path) {
        stats::count_path(path);
    }

    pub(super) fn act(&mut self) {
        self.phase = self.phase.max(Phase::Acting);
    }

    pub fn facts(&self, value: Val) -> &Facts {
        &self.facts[value.index()]
    }

    pub fn facts_mut(&mut self, value: Val) -> &mut Facts {
        &mut self.facts[value.index()]
    }

    pub fn forget_shapes(&mut self) {
        self.facts.iter_mut().for_each(|facts| facts.shape = None);
        self.frame.forget_shapes();
    }

    /// Compaction can move an object to a slot of another size, which changes its shape. The receiver is pinned.
    fn forget_movable_shapes(&mut self) {
        let shape = self.receiver_shape();
        self.forget_shapes();
        self.slot_facts(Slot::Receiver).shape = shape;
    }

    fn receiver_shape(&mut self) -> Option<Shape> {
        self.slot_facts(Slot::Receiver).shape
    }

    pub fn type_of(&self, value: Val) -> Type {
        self.facts(value).ty
    }

    pub fn definition(&self, value: Val) -> &Op {
        &self.function[value].op
    }

    /// Adds an operation that needs nothing of the frame.
    pub fn append(&mut self, op: Op, ty: Type) -> Val {
        self.facts.push(Facts::of(ty));
        self.function.push(op, ty)
    }

    pub fn emit(&mut self, op: Op, ty: Type) -> Val {
        let effect = if op == (Op::SwitchFrame { to_callee: true }) { Effect::RunsRuby } else { op.effect() };
        if effect >= Effect::Writes {
            self.act();
        }
        if effect == Effect::RunsRuby {
            self.store_stack();
        }
        // Whatever started the call that `FinishCall` finishes has already left the frame as the callee needs it.
        if effect >= Effect::Allocates && !matches!(op, Op::FinishCall(_)) {
            self.publish();
        }
        let pinned =
            (effect == Effect::Allocates && self.receiver_shape().is_some()).then(|| self.read(Slot::Receiver));
        if matches!(op, Op::Call(..) | Op::CallRuby { .. }) {
            self.release_registers();
        }
        let is_checked = matches!(op, Op::Call(..)) && self.oracle.checks_claims();
        let value = if is_checked { self.append_checked(op, ty) } else { self.append(op, ty) };
        if let Some(receiver) = pinned {
            self.append(Op::Pin(receiver), Type::NOTHING);
        }
        if effect == Effect::Allocates {
            self.forget_movable_shapes();
        }
        if effect == Effect::RunsRuby {
            self.phase = Phase::RanRuby;
            self.forget_shapes();
            self.forget_what_ruby_can_change();
        }
        value
    }

    pub(super) fn safepoint(&self) -> Safepoint {
        Safepoint { pc: self.next, stored: self.frame.stored() }
    }

    fn publish(&mut self) {
        let Safepoint { pc, stored } = self.safepoint();
        if self.published.0.replace(pc) != Some(pc) {
            let pc = self.append(Op::Const(Constant::Pc(self.iseq.address_of(pc), pc)), Type::WORD);
            self.append(Op::Store(Base::Frame.at(CFP_PC.offset), Width::Word, pc), Type::NOTHING);
        }
        if self.published.1.replace(stored) != Some(stored) {
            let sp = self.address_of(Base::Stack.at(i32::from(stored) * WORD));
            self.append(Op::Store(Base::Frame.at(CFP_SP.offset), Width::Word, sp), Type::NOTHING);
        }
    }

    /// For after a helper that moves the stack pointer itself.
    pub fn forget_published(&mut self) {
        self.published = (None, None);
    }

    pub fn edge(&mut self, kind: EdgeKind, pc: Pc, state: FrameState<Val>) -> EdgeId {
        if matches!(kind, EdgeKind::Retry(_) | EdgeKind::Exit(_) | EdgeKind::Defer) {
            assert!(self.phase == Phase::Asking, "an instruction cannot start over once it has acted");
        }
        self.function.add_edge(Edge { kind, pc, state })
    }

    /// Ends the block with the frame as it stands.
    pub fn jump(&mut self, kind: EdgeKind, pc: Pc) {
        // The next block counts an instruction that is put off.
        self.lowered -= i64::from(kind == EdgeKind::Defer);
        let state = self.state();
        let edge = self.edge(kind, pc, state);
        self.terminate(Terminator::Jump(edge));
    }

    pub fn constant(&mut self, value: Value) -> Val {
        self.oracle.keep(value);
        let constant = self.append(Op::Const(Constant::Value(value)), Type::kind_of(value));
        self.facts_mut(constant).sample = Some(value);
        constant
    }

    pub fn as_constant(&self, value: Val) -> Option<Value> {
        match self.function.constant(value) {
            Some(Constant::Value(constant)) => Some(constant),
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
        self.address_of(Base::Frame.at(0))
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
        let doubled = self.int_with(IntOp::ShiftLeft, word, 1, Type::WORD);
        self.int_with(IntOp::Or, doubled, 1, Type::FIXNUM)
    }

    /// A Ruby value for `value`, which may be an unboxed Float. The frame holds that one from then on.
    pub fn boxed(&mut self, value: Val) -> Val {
        if self.type_of(value) != Type::DOUBLE {
            return value;
        }
        let boxed = self.facts(value).twin.unwrap_or_else(|| {
            self.forget_published();
            self.forget_movable_shapes();
            self.append(Op::BoxFloat(value, self.safepoint()), Type::FLOAT)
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
                if !matches!(test.predicate, Predicate::AnyBitAt(..))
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
        let truth = match test.predicate {
            Predicate::Is(value, _, wanted) if wanted.heap_class().is_none() => {
                let ty = self.type_of(value);
                if ty.is(wanted) { Some(true) } else { (!ty.may_be(wanted)).then_some(false) }
            }
            Predicate::Compare(comparison, a, b) => match (self.function.constant(a), self.function.constant(b)) {
                (Some(a), Some(b)) => Some(comparison.holds(a.bits(), b.bits())),
                _ => {
                    let (a, b) = (self.type_of(a).with_class(None), self.type_of(b).with_class(None));
                    (comparison == Comparison::Equal && a.or(b).is(Type::ANY) && !a.may_be(b)).then_some(false)
                }
            },
            _ => None,
        };
        truth.map(|truth| truth == test.expected)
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

    /// For a helper that changes nothing, though it may allocate. The instruction can still start over.
    pub fn try_call<const N: usize>(&mut self, helper: Helper<N>, arguments: [Val; N]) -> Val {
        assert!(helper.callee().effect <= Effect::Allocates);
        let (phase, result) = (self.phase, self.call(helper, arguments));
        self.phase = phase;
        result
    }

    /// Replaces the top of the stack with what the helper makes of it.
    pub fn apply<const N: usize>(&mut self, helper: Helper<N>) {
        let arguments = std::array::from_fn(|index| self.peek(N - 1 - index));
        let result = self.call(helper, arguments);
        self.replace(N, result);
    }
}
