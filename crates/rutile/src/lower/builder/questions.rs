//! What a lowering may ask. Each answer comes with the guard or dependency that keeps it true.
//!
//! A block version takes its answers from live values, and notes them in the profile. A region takes them from there.
//! A guard that fails leads to another attempt at the same instruction, which gets another answer. So guards chain
//! into polymorphic dispatch, until a question declines and the general path is taken. In a region, the guard on the
//! last answer that was ever seen deoptimizes instead.

use super::Builder;
use crate::lower::profile::Answer;
use crate::lower::{Dependency, Stop, Try, need, require};
use ir::{Area, Attempt, Exit, FixnumOp, Op, Predicate, Reason, Test, Type, Val};
use vm::abi::*;
use vm::{BasicOp, Class, Core, Id, Iseq, Method, Shape, Value};

/// How many failed guards an instruction puts up with before it takes its general path.
pub const CHAIN_LIMIT: u8 = 8;
/// Guards on shapes may fail more often, because shapes are cheaper to test and vary more.
const SHAPE_CHAIN_LIMIT: u8 = 12;

/// Code dies with the classes that it names, and a singleton class with its object. So code is made only for objects that
/// seem to be there to stay: modules, and what has outlived several collections.
pub fn may_keep(class: Class) -> bool {
    class.attached().is_none_or(|object| {
        object.as_module().is_some()
            || object.is_old()
            || [Value::main(), Value::frozen_core(), Value::block_proxy()].contains(&object)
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

    /// Notes what passing the test tells.
    pub fn learn(&mut self, test: Test) {
        if let Some((value, ty)) = test.narrows(|value| self.type_of(value)) {
            self.facts_mut(value).ty = ty;
        }
        if let (Predicate::HasShape(object, _, shape), true) = (test.predicate, test.expected) {
            self.facts_mut(object).shape = Some(shape);
        }
    }

    pub fn guard(&mut self, test: Test, exit: Exit) {
        self.append(Op::Guard(test, exit), Type::NOTHING);
        self.learn(test);
    }

    fn expect_within(&mut self, limit: u8, test: Test, reason: Reason) -> Try {
        if let Some(passes) = self.decide(test) {
            return require(passes);
        }
        require(self.attempt.misses < limit)?;
        let attempt = Attempt { misses: self.attempt.misses + 1, ..self.attempt };
        self.mode.guard_answer(self, test, reason, attempt);
        Ok(())
    }

    /// Guards on the last answer. Another attempt will ask again.
    pub fn expect(&mut self, test: Test, reason: Reason) -> Try {
        self.expect_within(CHAIN_LIMIT, test, reason)
    }

    pub fn may_bet(&self) -> bool {
        !self.attempt.careful
    }

    /// Guards on the common case. Unlike an answer, a *bet* rests on no sample, and the attempt after a lost one makes none.
    pub fn bet(&mut self, test: Test, reason: Reason) -> Try {
        if let Some(passes) = self.decide(test) {
            return require(passes);
        }
        require(self.may_bet())?;
        let attempt = Attempt { careful: true, ..self.attempt };
        self.mode.guard_bet(self, test, reason, attempt);
        Ok(())
    }

    /// Bets that the result is a fixnum too.
    pub fn fixnum(&mut self, op: FixnumOp, x: Val, y: Val) -> Try<Val> {
        require(self.may_bet())?;
        let exit = if self.mode.expects_to_lose(self, Reason::Overflow) {
            self.bet(!Test::that(Predicate::Overflows(op, x, y)), Reason::Overflow)?;
            None
        } else {
            Some(self.mode.retry_exit(self, Reason::Overflow, Attempt { careful: true, ..self.attempt }))
        };
        Ok(self.append(Op::Fixnum(op, x, y, exit), Type::FIXNUM))
    }

    /// Guards on a test that is expected to pass only at first. Once it fails, the instruction is lowered again.
    pub fn defer_unless(&mut self, test: Test) {
        self.mode.defer_unless(self, test);
    }

    /// Leaves the instruction to the tier below unless the test passes.
    pub fn exit_unless(&mut self, test: Test, reason: Reason) {
        let exit = self.mode.side_exit(self, reason);
        self.guard(test, exit);
    }

    /// Whether an object that had this class earlier is sure to have it still.
    fn class_holds(&mut self, class: Class) -> bool {
        class.attached().and_then(Value::as_module).is_some()
            || (self.oracle.is_single_ractor() && self.oracle.depend(Dependency::NoSingleton(class)))
    }

    /// The type of `value`, with a class only if that is sure.
    pub fn sure_type(&mut self, value: Val) -> Type {
        let facts = *self.facts(value);
        let (ty, sure) = match (self.as_constant(value), facts.ty.heap_class()) {
            (_, Some(_)) if !facts.class_is_old => return facts.ty,
            (Some(object), _) => {
                let ty = Type::of(object);
                (ty, ty.heap_class().is_none_or(|class| !object.can_leave_class_unseen() && self.class_holds(class)))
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
            self.note_type(value, known);
            return Ok(known);
        }
        if self.facts(value).twin.is_some() {
            self.note_type(value, Type::FLONUM);
            return Ok(Type::DOUBLE);
        }
        require(self.attempt.misses < CHAIN_LIMIT)?;
        let look = |b: &mut Self| {
            let seen = Type::of(b.sample(value)?);
            if seen.heap_class().is_some_and(|class| !may_keep(class)) {
                b.ask_again_once_old(value)?;
            }
            require(seen.heap_class().is_none_or(|class| b.oracle.may_specialise_for(class)))?;
            require(seen.class().is_some_and(may_keep)).map(|()| Answer::of_type(seen))
        };
        let seen = self.ask(Some(value), look, |answer| answer.as_type().filter(|ty| ty.class().is_some()))?;
        seen.heap_class().into_iter().for_each(|class| self.oracle.keep(class.value()));
        let test = self.is_test(value, seen);
        self.expect(test, Reason::Class)?;
        self.facts_mut(value).class_is_old = false;
        Ok(seen)
    }

    /// Has another attempt made once `object`, which is too young for its singleton class to be kept, has grown old.
    fn ask_again_once_old(&mut self, object: Val) -> Try {
        require(self.has_samples())?;
        let is_object = self.is_test(object, Type::HEAP);
        self.expect(is_object, Reason::Class)?;
        self.expect(!Test::that(Predicate::AnyBitAt(object.at(OBJECT_FLAGS.offset), OLD_GENERATION)), Reason::Class)
    }

    /// Notes a type that was known without asking, since a region may know less here than this block version does.
    fn note_type(&mut self, value: Val, ty: Type) {
        let is_float = ty.may_be(Type::FLONUM.or(Type::DOUBLE));
        self.note(Some(value), Answer::of_type(if is_float { Type::FLONUM } else { ty }));
    }

    pub fn class_of(&mut self, value: Val) -> Try<Class> {
        let known = self.sure_type(value);
        match known.class() {
            Some(class) => {
                self.note_type(value, known);
                Ok(class)
            }
            None => need(self.exact_type(value)?.class()),
        }
    }

    /// Declines unless `value` is of a type that has no class.
    pub fn insist(&mut self, value: Val, wanted: Type) -> Try {
        if self.type_of(value).is(wanted) {
            self.note_type(value, wanted);
            return Ok(());
        }
        require(self.type_of(value).may_be(wanted) && self.attempt.misses < CHAIN_LIMIT)?;
        let look = |b: &mut Self| b.sample(value).map(|seen| Answer::of_type(Type::kind_of(seen)));
        self.ask(Some(value), look, |answer| answer.as_type()?.is(wanted).then_some(()))?;
        let test = self.is_test(value, wanted);
        self.expect(test, Reason::Class)
    }

    /// Which object `value` is.
    pub fn identity(&mut self, value: Val) -> Try<Value> {
        if let Some(constant) = self.as_constant(value) {
            return Ok(constant);
        }
        require(self.attempt.misses < CHAIN_LIMIT)?;
        let look = |b: &mut Self| b.sample(value).map(Answer::Object);
        let seen =
            self.ask(Some(value), look, |answer| if let Answer::Object(seen) = answer { Some(seen) } else { None })?;
        let constant = self.constant(seen);
        let test = self.identical(value, constant);
        self.expect(test, Reason::Identity)?;
        Ok(seen)
    }

    /// Declines unless `object` is a plain object with slots.
    pub fn shape_of(&mut self, object: Val) -> Try<Shape> {
        if let Some(shape) = self.facts(object).shape {
            self.note(Some(object), Answer::Shape(shape));
            return Ok(shape);
        }
        require(self.type_of(object).may_be(Type::OTHER_HEAP) && self.attempt.misses < SHAPE_CHAIN_LIMIT)?;
        let look = |b: &mut Self| need(b.sample(object)?.shape()).map(Answer::Shape);
        let shape =
            self.ask(Some(object), look, |answer| if let Answer::Shape(seen) = answer { Some(seen) } else { None })?;
        let test = Test::that(Predicate::HasShape(object, self.type_of(object), shape));
        self.expect_within(SHAPE_CHAIN_LIMIT, test, Reason::Shape).map(|()| shape)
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
            (Type::HEAP_FLOAT, _) => self.load(number.at(FLOAT_VALUE.offset).within(Area::Fixed), Type::DOUBLE),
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
        Ok(method)
    }

    /// Whether no hook can listen to any of an ISEQ that is about to be run without a frame.
    pub fn stays_untraced(&mut self, iseq: Iseq) -> bool {
        !iseq.is_traced() && self.oracle.depend(Dependency::Code(iseq))
    }

    /// Redefining any basic operator ends all code, so this needs no dependency of its own.
    pub fn is_intact(&self, operator: BasicOp, class: Core) -> bool {
        operator.is_intact(class)
    }
}
