//! What a lowering may ask. Each answer comes with the guard or dependency that keeps it true.
//!
//! A guard that fails leads to another attempt at the same instruction, which sees the value that failed it. So guards
//! chain into polymorphic dispatch, until a question declines and the general path is taken.

use super::builder::Builder;
use super::{Dependency, Stop, Try, need, require};
use crate::ir::{Attempt, EdgeId, EdgeKind, Op, Predicate, Reason, Test, Type, Val};
use crate::vm::layout::*;
use crate::vm::{BasicOp, BuiltinType, Class, Core, Id, Method, Shape, Value};

/// How many failed guards an instruction puts up with.
const CHAIN_LIMIT: u8 = 8;
/// Shapes are cheaper to test, and vary more.
const SHAPE_CHAIN_LIMIT: u8 = 12;

/// Whether an object can leave this class without a hook saying so: by `IO#reopen`, or as a class that gets a
/// singleton class of its own.
pub fn class_can_change_unseen(class: Class) -> bool {
    match class.attached() {
        Some(object) => object.is(BuiltinType::CLASS),
        None => class == Core::Class.class() || class.inherits(Core::Io.class()),
    }
}

/// Code keeps alive the classes that it names, and a singleton class keeps its object. Only objects that are there to
/// stay may be kept so.
pub fn may_keep(class: Class) -> bool {
    class.attached().is_none_or(|object| {
        object.as_module().is_some() || [Value::main(), Value::frozen_core(), Value::block_proxy()].contains(&object)
    })
}

impl Builder<'_> {
    pub fn sample(&mut self, value: Val) -> Try<Value> {
        let facts = self.facts(value);
        facts.sample.filter(|&sample| Type::kind_of(sample).may_be(facts.ty)).ok_or(Stop::Defer)
    }

    pub fn set_sample(&mut self, value: Val, sample: Option<Value>) {
        if let Some(sample) = sample {
            self.oracle.hold(sample);
        }
        self.facts_mut(value).sample = sample;
    }

    fn guard(&mut self, test: Test, edge: impl FnOnce(&mut Self) -> Try<EdgeId>) -> Try {
        if let Some(passes) = self.decide(test) {
            return require(passes);
        }
        let edge = edge(self)?;
        self.emit(Op::Guard(test, edge), Type::NOTHING);
        if let Some((value, ty)) = test.narrows(|value| self.type_of(value)) {
            self.facts_mut(value).ty = ty;
        }
        Ok(())
    }

    fn retry_edge(&mut self, reason: Reason, attempt: Attempt) -> EdgeId {
        let state = self.retry_state(attempt);
        self.edge(EdgeKind::Retry(reason), self.pc, state)
    }

    fn expect_within(&mut self, limit: u8, test: Test, reason: Reason) -> Try {
        self.guard(test, |b| {
            require(b.attempt.misses < limit)?;
            Ok(b.retry_edge(reason, Attempt { misses: b.attempt.misses + 1, ..b.attempt }))
        })
    }

    /// Guards on what a sample showed. Another attempt will ask again.
    pub fn expect(&mut self, test: Test, reason: Reason) -> Try {
        self.expect_within(CHAIN_LIMIT, test, reason)
    }

    pub fn may_bet(&self) -> bool {
        !self.attempt.careful
    }

    /// Where to go on losing a bet on the common case. Another attempt will make no bets.
    pub fn bet_edge(&mut self, reason: Reason) -> Try<EdgeId> {
        require(self.may_bet())?;
        Ok(self.retry_edge(reason, Attempt { careful: true, ..self.attempt }))
    }

    pub fn bet(&mut self, test: Test, reason: Reason) -> Try {
        self.guard(test, |b| b.bet_edge(reason))
    }

    /// For a test that is expected to pass only at first. The code for afterwards is the rest of this block.
    pub fn defer_unless(&mut self, test: Test) {
        let state = self.lean_state();
        let edge = self.edge(EdgeKind::Defer, self.pc, state);
        self.emit(Op::Guard(test, edge), Type::NOTHING);
    }

    /// Leaves the instruction to the interpreter unless the test passes.
    pub fn exit_unless(&mut self, test: Test, reason: Reason) {
        let state = self.lean_state();
        let edge = self.edge(EdgeKind::Exit(reason), self.pc, state);
        self.emit(Op::Guard(test, edge), Type::NOTHING);
    }

    /// Whether an object that had this class earlier is sure to have it still.
    fn class_holds(&mut self, class: Class) -> bool {
        class.attached().is_some()
            || (self.oracle.is_single_ractor() && self.oracle.depend(Dependency::NoSingleton(class)))
    }

    /// The type of `value`, with a class only if that is sure.
    pub fn sure_type(&mut self, value: Val) -> Type {
        let facts = *self.facts(value);
        let (ty, sure) = match (self.as_constant(value), facts.ty.heap_class()) {
            (_, Some(_)) if !facts.class_is_old => return facts.ty,
            (Some(object), _) => {
                let ty = Type::of(object);
                let own = |class: Class| class.attached() == Some(object);
                (
                    ty,
                    ty.heap_class()
                        .is_none_or(|class| own(class) || (!class_can_change_unseen(class) && self.class_holds(class))),
                )
            }
            (None, Some(class)) => (facts.ty, self.class_holds(class)),
            (None, None) => return facts.ty,
        };
        let ty = if sure { ty } else { ty.with_class(None) };
        ty.heap_class().into_iter().for_each(|class| self.oracle.keep(class.value()));
        let facts = self.facts_mut(value);
        (facts.ty, facts.class_is_old) = (ty, false);
        ty
    }

    /// One kind of immediate, a Float in one representation, or a heap object of one class.
    pub fn exact_type(&mut self, value: Val) -> Try<Type> {
        let known = self.sure_type(value);
        let single = known.bits().is_power_of_two() && known.is(Type::IMMEDIATE.or(Type::HEAP_FLOAT).or(Type::DOUBLE));
        if single || known.heap_class().is_some() {
            return Ok(known);
        }
        if self.facts(value).twin.is_some() {
            return Ok(Type::DOUBLE);
        }
        require(self.attempt.misses < CHAIN_LIMIT)?;
        let seen = Type::of(self.sample(value)?);
        let class = need(seen.class().filter(|&class| may_keep(class)))?;
        self.oracle.keep(class.value());
        let test = self.is_test(value, seen);
        self.expect(test, Reason::Class)?;
        self.facts_mut(value).class_is_old = false;
        Ok(seen)
    }

    pub fn class_of(&mut self, value: Val) -> Try<Class> {
        match self.sure_type(value).class() {
            Some(class) => Ok(class),
            None => need(self.exact_type(value)?.class()),
        }
    }

    /// Declines unless `value` is of a type that has no class.
    pub fn insist(&mut self, value: Val, wanted: Type) -> Try {
        if self.type_of(value).is(wanted) {
            return Ok(());
        }
        require(self.type_of(value).may_be(wanted) && self.attempt.misses < CHAIN_LIMIT)?;
        require(Type::kind_of(self.sample(value)?).is(wanted))?;
        let test = self.is_test(value, wanted);
        self.expect(test, Reason::Class)
    }

    /// Which object `value` is. Code keeps that object alive.
    pub fn identity(&mut self, value: Val) -> Try<Value> {
        if let Some(constant) = self.as_constant(value) {
            return Ok(constant);
        }
        let seen = self.sample(value)?;
        let constant = self.constant(seen);
        let test = self.identical(value, constant);
        self.expect(test, Reason::Identity)?;
        Ok(seen)
    }

    /// Declines unless `object` is a plain object with slots.
    pub fn shape_of(&mut self, object: Val) -> Try<Shape> {
        if let Some(shape) = self.facts(object).shape {
            return Ok(shape);
        }
        require(self.type_of(object).may_be(Type::OTHER_HEAP) && self.attempt.misses < SHAPE_CHAIN_LIMIT)?;
        let shape = need(self.sample(object)?.shape())?;
        let test = Test::that(Predicate::HasShape(object, self.type_of(object), shape));
        self.expect_within(SHAPE_CHAIN_LIMIT, test, Reason::Shape)?;
        self.facts_mut(object).shape = Some(shape);
        Ok(shape)
    }

    /// The number of a Float or a fixnum, as a double.
    pub fn double_of(&mut self, number: Val) -> Try<Val> {
        let constant = self.as_constant(number);
        if let Some(float) =
            constant.and_then(|constant| constant.as_float().or(constant.as_fixnum().map(|n| n as f64)))
        {
            return Ok(self.double(float));
        }
        let double = match (self.exact_type(number)?, self.facts(number).twin) {
            _ if self.type_of(number) == Type::DOUBLE => return Ok(number),
            (_, Some(twin)) => twin,
            (Type::FLONUM, _) => self.emit(Op::UnboxFlonum(number), Type::DOUBLE),
            (Type::HEAP_FLOAT, _) => self.load(number.at(FLOAT_VALUE.offset), Type::DOUBLE),
            (Type::FIXNUM, _) => {
                let word = self.untag(number);
                return Ok(self.emit(Op::WordToDouble(word), Type::DOUBLE));
            }
            _ => return Err(Stop::Decline),
        };
        self.facts_mut(number).twin = Some(double);
        Ok(double)
    }

    /// What `name` finds in `class`, which may be the lack of a method.
    pub fn find_method(&mut self, class: Class, name: Id) -> Try<Method> {
        let method = Method::find(class, name);
        require(self.oracle.depend(Dependency::Method(method)))?;
        self.oracle.keep(method.value());
        Ok(method)
    }

    /// Redefining any basic operator ends all code, so this needs no dependency of its own.
    pub fn is_intact(&self, operator: BasicOp, class: Core) -> bool {
        operator.is_intact(class)
    }
}
