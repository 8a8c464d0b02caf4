//! A *template* is a loop intrinsic as IR, so that a region can inline its block.
//!
//! A template's frame is the C method's, with the loop's state on its operand stack. If it is ever left to tier 1 or
//! to the interpreter, `runtime::iterators` finishes the loop from that state.

use std::cmp::Ordering;

use super::frame::{FrameLink, NewFrame};
use super::iterator::{Bounds, Iteration};
use super::plan::{self, Arity, ParameterSource};
use super::site::{Block, CallSite};
use super::{construction, method};
use crate::lower::builder::Builder;
use crate::lower::{OrGeneral, Stop, Try, items, literal, need, numbers, require};
use crate::observe::stats::Path;
use crate::runtime::helper::{self, Helper};
use crate::runtime::recipes::{Delegate, Recipe, State, Walk};
use crate::runtime::sinks::{Capacity, Ending, Seed, Sink, Then, Turn, ask_whether_wins};
use ir::{Comparison, FixnumOp, FloatOp, Op, Predicate, Reason, Slot, Special, Test, Type, Val, Variable};
use vm::abi::*;
use vm::{BasicOp, Core, Iseq, Method, Pc, Value};

/// The steps of a turn: fetching an item, calling the block, and taking its result.
const FETCH: Pc = Pc(0);
const CALL: Pc = Pc(1);
const TAKE: Pc = Pc(2);
/// A larger array is made with the frames complete, in case memory runs out.
const MODEST_LENGTH: i64 = 1 << 24;

fn get(b: &mut Builder, part: State) -> Val {
    b.read(Slot::Stack(part as u16))
}

fn set(b: &mut Builder, part: State, value: Val) {
    b.put(b.depth() - 1 - part as usize, value);
}

/// Declines before it changes anything, unless the block will be inlined.
pub fn enter(b: &mut Builder, site: &CallSite, method: Method, iteration: &Iteration) -> Try {
    let (recipe, Bounds { position, limit, step }) = (iteration.recipe, iteration.bounds);
    let patience = match recipe.sink {
        // A loop fails once to show that its block gives Floats, and again if it compares anything else.
        Sink::Sum => 1,
        Sink::MinBy | Sink::MaxBy => 2,
        _ => 0,
    };
    require(b.can_inline() && b.failures(Reason::Iterator) <= patience && !vm::allocations_are_traced())?;
    if let Block::Literal(_, block) = site.block {
        require(block.plain_arity().is_some() && b.wants_to_inline(block, Pc::START, false))?;
    }
    let zero = b.constant(Value::fixnum(0));
    if b.as_constant(step).is_none() {
        b.bet(Test::compare(step, Comparison::Greater, zero), Reason::Range)?;
    }

    let mut error = b.constant(Value::NIL);
    let mut total = match recipe.seed(!site.arguments.is_empty()) {
        Seed::NewHash => {
            b.bet_on_unwatched_allocation();
            b.call(helper::rb_hash_new, [])
        }
        Seed::NewArray(capacity) => new_array(b, site, capacity)?,
        Seed::NewArrays => {
            let (first, none) = (new_array(b, site, Capacity::Zero)?, b.word(0));
            error = b.call(helper::rb_ary_new_capa, [none]);
            first
        }
        Seed::Constant(_) | Seed::Argument | Seed::FirstItem | Seed::Addend => iteration.total,
    };
    b.count(Path::Template);
    iteration.row.count_inlined();
    b.discard(site.operands);
    let looper = if recipe.delegate == Delegate::Initialize { total } else { site.receiver() };
    let inner = iteration.inner.map(|inner| (inner, looper, recipe.delegate.inner_flags()));
    for (method, receiver, flags) in
        [(method, site.receiver(), FRAME_CFUNC | FRAME_C | ENV_LOCAL)].into_iter().chain(inner)
    {
        b.inline(
            NewFrame { iseq: None, receiver, method: method.value(), link: FrameLink::Block(site.block), flags },
            0,
            FETCH,
            &[],
        );
    }
    let bits = b.constant(Value::fixnum(recipe.bits().into()));
    if recipe.sink == Sink::Sum && (b.sums_floats(false) || b.failures(Reason::Iterator) > 0) {
        (total, error) = (b.double_of(total).expect("it is a fixnum"), b.double(0.0));
    }
    [bits, position, limit, step, total, error].into_iter().for_each(|value| b.push(value));
    Ok(())
}

fn new_array(b: &mut Builder, site: &CallSite, capacity: Capacity) -> Try<Val> {
    b.bet_on_unwatched_allocation();
    let capacity = match capacity {
        Capacity::Zero => b.word(0),
        Capacity::OfReceiver => items::length(b, site.receiver()),
        Capacity::Requested => {
            let length = b.untag(site.arguments[0]);
            let is_modest = b.compare_with(length, Comparison::Below, MODEST_LENGTH);
            b.bet(is_modest, Reason::Range).map(|()| length)?
        }
    };
    Ok(b.call(helper::rb_ary_new_capa, [capacity]))
}

/// Whether a template's `&:name` would call this code. The VM calls it under an interpreter loop of its own, which
/// shows in the event of a `return` that is thrown.
pub(super) fn must_leave_to_vm(b: &Builder, callee: Iseq) -> bool {
    b.is_in_template() && callee.may_be_left_by_throw()
}

pub fn step(b: &mut Builder) -> Try {
    if b.pc == construction::RETURN {
        construction::return_object(b);
        return Ok(());
    }
    let bits = get(b, State::Recipe);
    let recipe = need(b.as_constant(bits).and_then(Value::as_fixnum).and_then(|bits| Recipe::from_bits(bits as u32)))?;
    match b.pc {
        FETCH => fetch(b, recipe),
        CALL => call_block(b, recipe),
        _ => take_result(b, recipe),
    }
}

fn finish(b: &mut Builder, recipe: Recipe, result: Val) {
    b.return_to(b.frame.level() - 1 - u8::from(recipe.is_wrapped()), result);
}

fn fetch(b: &mut Builder, recipe: Recipe) -> Try {
    let (receiver, [position, limit, step]) =
        (b.read(Slot::Receiver), [State::Position, State::Limit, State::Step].map(|part| get(b, part)));
    let is_over = match recipe.walk {
        Walk::Items | Walk::Indices => !Test::compare(position, Comparison::Below, items::size(b, receiver)),
        _ if b.as_constant(step).and_then(Value::as_fixnum).is_some_and(|step| step < 0) => {
            Test::compare(position, Comparison::Less, limit)
        }
        _ => Test::compare(position, Comparison::Greater, limit),
    };
    let floats = if recipe.sink == Sink::Sum { float_sum(b)? } else { None };
    if !b.aside(is_over, |b| finish_normally(b, recipe, floats)) {
        return Ok(());
    }
    let item = match recipe.walk {
        Walk::Items | Walk::Backwards => {
            let address = items::item_address(b, receiver, position);
            b.load(address, Type::ANY)
        }
        Walk::Once => get(b, State::Total),
        _ => position,
    };
    b.push(item);
    b.next = CALL;
    Ok(())
}

/// The total and its error as doubles, unless it is a sum of Integers. It declines if a join has lost their types.
fn float_sum(b: &mut Builder) -> Try<Option<(Val, Val)>> {
    let (total, error) = (get(b, State::Total), get(b, State::Error));
    (b.type_of(error) != Type::NIL).then(|| Ok((b.double_of(total)?, b.double_of(error)?))).transpose()
}

fn call_block(b: &mut Builder, recipe: Recipe) -> Try {
    let item = b.peek(0);
    let mut arguments = recipe.sink.pair(item, || get(b, State::Total)).map_or_else(|| vec![item], Vec::from);
    b.next = TAKE;
    let (owner, block) = match b.activation_at(b.frame.level()).special {
        Special::Literal(owner, block) => (owner, block),
        Special::Symbol(name) => {
            let receiver = arguments.remove(0);
            let (class, site) = (b.class_of(receiver)?, CallSite::unwritten(receiver, arguments));
            return method::call_named(b, site, class, need(name.open().as_id())?);
        }
        _ => return Err(Stop::Decline),
    };
    let block = block.open();
    if arguments.len() == 1 && plan::spreads_lone_argument(&block.params()) {
        arguments = spread(b, item, block)?;
    }
    let plan = need(plan::plan(&block.params(), arguments.len(), &[], Arity::Lenient))?;
    let parameter = |source: &ParameterSource| {
        if let ParameterSource::Argument(index) = source { arguments[*index] } else { b.constant(Value::NIL) }
    };
    let params: Vec<Val> = plan.params.iter().map(parameter).collect();
    let receiver = b.read_variable(Variable::Receiver(owner));
    b.inline(
        NewFrame {
            iseq: Some(block),
            receiver,
            method: Value::FALSE,
            link: FrameLink::Parent(owner),
            flags: FRAME_BLOCK | block.frame_flags(),
        },
        0,
        Pc::START,
        &params,
    );
    Ok(())
}

fn spread(b: &mut Builder, item: Val, block: Iseq) -> Try<Vec<Val>> {
    let (count, is_array) = (block.params().lead, b.is_test(item, Type::ARRAY));
    b.bet(is_array, Reason::Class)?;
    let length = b.emit(Op::ArrayLength(item), Type::WORD);
    let enough = b.compare_with(length, Comparison::GreaterOrEqual, count as i64);
    b.bet(enough, Reason::Length).map(|()| items::first_items(b, item, count))
}

fn finish_normally(b: &mut Builder, recipe: Recipe, floats: Option<(Val, Val)>) {
    let (total, error) = (get(b, State::Total), get(b, State::Error));
    let result = match recipe.sink.ending() {
        Ending::Constant(constant) => b.constant(constant),
        Ending::Receiver => b.read(Slot::Receiver),
        Ending::Sum if let Some((total, error)) = floats => {
            // The sum of nothing is the Integer.
            let (position, zero) = (get(b, State::Position), b.constant(Value::fixnum(0)));
            let (is_empty, first) = (Test::compare(position, Comparison::Equal, zero), get(b, State::Limit));
            if b.failures(Reason::Iterator) == 0 {
                b.exit_unless(!is_empty, Reason::Iterator);
            } else if !b.aside(is_empty, |b| finish(b, recipe, first)) {
                return;
            }
            b.emit(Op::Float(FloatOp::Add, total, error), Type::DOUBLE)
        }
        Ending::Pair => {
            b.bet_on_unwatched_allocation();
            literal::new_array(b, &[total, error]).expect("a region makes pairs")
        }
        Ending::Sum | Ending::Total => total,
    };
    finish(b, recipe, result);
}

/// Every bet comes before the first change to the state.
fn take_result(b: &mut Builder, recipe: Recipe) -> Try {
    let (result, item, receiver) = (b.peek(0), b.peek(1), b.read(Slot::Receiver));
    let [position, step, total] = [State::Position, State::Step, State::Total].map(|part| get(b, part));
    let from = if recipe.walk == Walk::Backwards {
        let size = items::size(b, receiver);
        b.select(Test::compare(size, Comparison::Less, position), size, position)
    } else {
        position
    };
    let next = b.fixnum(FixnumOp::Add, from, step)?;
    recipe.sink.take(&mut EmittedTurn { b, recipe, receiver, item, result, total, position, next })
}

/// A turn that is written out as IR.
struct EmittedTurn<'b, 'a> {
    b: &'b mut Builder<'a>,
    recipe: Recipe,
    receiver: Val,
    item: Val,
    result: Val,
    total: Val,
    position: Val,
    /// The position of the next turn.
    next: Val,
}

impl Turn for EmittedTurn<'_, '_> {
    type Value = Val;
    type Test = Test;
    type Outcome = ();
    type Declined = Stop;

    fn item(&self) -> Val {
        self.item
    }

    fn result(&self) -> Val {
        self.result
    }

    fn total(&self) -> Val {
        self.total
    }

    fn position(&self) -> Val {
        self.position
    }

    fn item_again(&mut self) -> Try<Val> {
        match self.recipe.walk {
            Walk::Items | Walk::Backwards => {
                items::place_of(self.b, self.receiver, self.position).map(|address| self.b.load(address, Type::ANY))
            }
            Walk::Indices | Walk::Numbers | Walk::Once => Ok(self.item),
        }
    }

    fn best(&mut self) -> Val {
        get(self.b, State::Error)
    }

    fn set_best(&mut self, key: Val) {
        set(self.b, State::Error, key);
    }

    fn constant(&mut self, value: Value) -> Val {
        self.b.constant(value)
    }

    fn truthy(&mut self, value: Val) -> Test {
        self.b.truthy(value)
    }

    fn select(&mut self, test: Test, yes: Val, no: Val) -> Val {
        let [yes, no] = [yes, no].map(|value| self.b.boxed(value));
        self.b.select(test, yes, no)
    }

    fn successor(&mut self, fixnum: Val) -> Try<Val> {
        let one = self.b.constant(Value::fixnum(1));
        self.b.fixnum(FixnumOp::Add, fixnum, one)
    }

    fn add(&mut self) -> Try<Val> {
        add(self.b, self.total, self.result)
    }

    fn wins(&mut self, better: Ordering) -> Try<Test> {
        let inline = compare_keys(self.b, self.position, self.result, better);
        inline.or_general(|| Ok(ask_whether_wins(self, better)))
    }

    fn append(&mut self, array: Val, item: Val) {
        items::push(self.b, array, item);
    }

    fn call<const N: usize>(&mut self, helper: Helper<N>, arguments: [Val; N]) -> Val {
        self.b.call(helper, arguments)
    }

    fn end(&mut self, then: Then<Val>) {
        end_turn(self.b, self.recipe, self.next, self.total, then);
    }

    fn end_if(&mut self, test: Test, then: Then<Val>) {
        let Self { recipe, next, total, .. } = *self;
        if self.b.aside(test, |b| end_turn(b, recipe, next, total, then)) {
            self.end(Then::Carry(total));
        }
    }
}

fn end_turn(b: &mut Builder, recipe: Recipe, next: Val, total: Val, then: Then<Val>) {
    let total = match then {
        Then::Carry(total) => total,
        Then::Append(value) => {
            items::push(b, total, value);
            total
        }
        Then::Return(found) => return finish(b, recipe, found),
    };
    b.discard(2);
    set(b, State::Position, next);
    set(b, State::Total, total);
    b.next = FETCH;
}

/// `Turn::wins`, on a bet that the keys are all fixnums or all flonums.
fn compare_keys(b: &mut Builder, position: Val, key: Val, better: Ordering) -> Try<Test> {
    let failures = b.failures(Reason::Iterator);
    let is_float = failures == 1 || b.type_of(key).is(Type::DOUBLE.or(Type::FLONUM));
    let (kind, class) = if is_float { (Type::FLONUM, Core::Float) } else { (Type::FIXNUM, Core::Integer) };
    require(failures < 2 && b.is_intact(BasicOp::Compare, class))?;
    let (zero, key, best) = (b.constant(Value::fixnum(0)), b.boxed(key), get(b, State::Error));
    let (is_first, best) = (Test::compare(position, Comparison::Equal, zero), b.boxed(best));
    let rival = b.select(is_first, key, best);
    for number in [key, rival] {
        let fits = b.is_test(number, kind);
        b.bet(fits, Reason::Class)?;
    }
    let ranks = numbers::ranks(b, &[key, rival])?;
    let is_better =
        ranks[0].is(if better == Ordering::Less { Comparison::Less } else { Comparison::Greater }, ranks[1]);
    let (is_better, yes) = (b.boolean(is_better), b.constant(Value::TRUE));
    let wins = b.select(is_first, yes, is_better);
    Ok(b.truthy(wins))
}

/// Floats are added with the error of each addition carried along, as the VM does.
fn add(b: &mut Builder, total: Val, term: Val) -> Try<Val> {
    let error = get(b, State::Error);
    let is_float = b.type_of(term).is(Type::DOUBLE.or(Type::FLONUM));
    let kind = if b.type_of(error) == Type::NIL { Type::FIXNUM } else { Type::FLONUM };
    if kind == Type::FIXNUM && is_float {
        b.sums_floats(true);
        return Err(Stop::Decline);
    }
    if !is_float {
        let fits = b.is_test(term, kind);
        b.bet(fits, Reason::Class)?;
    }
    if kind == Type::FIXNUM {
        return b.fixnum(FixnumOp::Add, total, term);
    }
    let (total, term, error) = (b.double_of(total)?, b.double_of(term)?, b.double_of(error)?);
    let mut float = |op, x, y| b.emit(Op::Float(op, x, y), Type::DOUBLE);
    // The rounding error of a sum is exact by this route, whichever operand is larger.
    let sum = float(FloatOp::Add, total, term);
    let of_term = float(FloatOp::Sub, sum, total);
    let of_total = float(FloatOp::Sub, sum, of_term);
    let lost = [(total, of_total), (term, of_term)].map(|(part, kept)| float(FloatOp::Sub, part, kept));
    let lost = float(FloatOp::Add, lost[0], lost[1]);
    let error = float(FloatOp::Add, error, lost);
    // Anything that is not finite on the way makes it NaN.
    b.bet(Test::that(Predicate::CompareDoubles(Comparison::GreaterOrEqual, lost, lost)), Reason::Range)?;
    set(b, State::Error, error);
    Ok(sum)
}
