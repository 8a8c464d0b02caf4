//! Shorthands for constants, loads and stores, tests, boxing and calls of helpers.

use super::Builder;
use crate::lower::{Try, require};
use crate::observe::stats::Path;
use crate::runtime::helper::Helper;
use ir::{Address, Base, Callee, Comparison, Constant, Effect, IntOp, Op, Predicate, Reason, Test, Type, Val, Width};
use vm::Value;
use vm::abi::*;

impl Builder<'_> {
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

    /// The object that `value` is sure to be, if that is frozen and the code is worth specializing for what it holds.
    ///
    /// That goes for members and instance variables only. A method of Array or Hash, such as `fill`, goes on writing to an object
    /// that its block has frozen.
    pub fn as_frozen_constant(&self, value: Val) -> Option<Value> {
        self.as_constant(value).filter(|it| self.can_inline() && it.is_heap() && it.flags() & FROZEN != 0)
    }

    /// What has been read from a frozen constant.
    pub fn folded(&mut self, part: Value) -> Val {
        self.count(Path::FrozenFolded);
        self.constant(part)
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
        self.note_reference(object, value);
    }

    pub fn note_reference(&mut self, object: Val, value: Val) {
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

    /// Makes a fixnum of a word that is known to fit one.
    pub fn tag(&mut self, word: Val) -> Val {
        self.append(Op::Tag(word), Type::FIXNUM)
    }

    /// A Ruby value for `value`, which may be an unboxed Float. The frame holds that one from then on.
    pub fn boxed(&mut self, value: Val) -> Val {
        if self.type_of(value) != Type::DOUBLE {
            return value;
        }
        let boxed = (self.facts(value).twin)
            .or_else(|| self.mode.bet_on_flonum(self, value))
            .unwrap_or_else(|| self.allocate(|safepoint| Op::BoxFloat(value, safepoint), Type::FLOAT));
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

    /// Calls a helper that may allocate, and bets that it does not give up by returning `undef`, which it does before any change.
    pub fn try_leaf<const N: usize>(&mut self, helper: Helper<N>, arguments: [Val; N]) -> Try<Val> {
        let result = self.call_without_acting(helper, arguments)?;
        let gave_up = self.compare_with(result, Comparison::Equal, QUNDEF as i64);
        self.bet(!gave_up, Reason::Range).map(|()| result)
    }

    /// The same, for a helper whose result is otherwise of this type.
    pub fn try_leaf_for<const N: usize>(&mut self, ty: Type, helper: Helper<N>, arguments: [Val; N]) -> Try<Val> {
        let result = self.call_without_acting(helper, arguments)?;
        let has_result = self.is_test(result, ty);
        self.bet(has_result, Reason::Range).map(|()| result)
    }

    /// Calls a helper that changes nothing that the program can see, so that the instruction can still start over.
    pub fn call_without_acting<const N: usize>(&mut self, helper: Helper<N>, arguments: [Val; N]) -> Try<Val> {
        assert!(helper.callee().effect <= Effect::Allocates);
        require(self.may_bet())?;
        let (phase, result) = (self.phase, self.call(helper, arguments));
        self.phase = phase;
        Ok(result)
    }

    /// Replaces the top of the stack with what the helper makes of it.
    pub fn apply<const N: usize>(&mut self, helper: Helper<N>) {
        let arguments = std::array::from_fn(|index| self.peek(N - 1 - index));
        let result = self.call(helper, arguments);
        self.replace(N, result);
    }
}
