//! The C iterators of `runtime::recipes` as IR, so that a region can inline their blocks.
//!
//! A template's frame is the C method's, with the loop's state on its operand stack. If it is ever left to tier 1 or
//! to the interpreter, `runtime::iterators` finishes the loop from that state.

use super::frame::{Link, NewFrame};
use super::iterator::Iteration;
use super::method;
use super::plan::{self, Arity, Source as Parameter};
use super::site::{Block, Site};
use crate::lower::builder::Builder;
use crate::lower::core::array;
use crate::lower::{Stop, Try, need, require};
use crate::observe::stats::{self, Intrinsic, Path};
use crate::runtime::helper;
use crate::runtime::recipes::{RECIPES, Recipe, Sink, Source, State};
use ir::{Comparison, FixnumOp, FloatOp, Op, Predicate, Reason, Slot, Special, Test, Type, Val, Variable};
use vm::abi::*;
use vm::{Iseq, Method, Pc, Value};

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
pub fn enter(b: &mut Builder, site: &Site, method: Method, iteration: &Iteration) -> Try {
    let recipe = &RECIPES[iteration.recipe];
    // A `sum` fails once to show that it adds Floats.
    let patience = usize::from(recipe.sink == Sink::Sum);
    require(b.is_region() && b.failures(Reason::Iterator) <= patience && !vm::allocations_are_traced())?;
    if let Block::Literal(_, block) = site.block {
        require(block.plain_arity().is_some() && b.wants_to_inline(block, Pc::START, false))?;
    }
    let zero = b.constant(Value::fixnum(0));
    if b.as_constant(iteration.step).is_none() {
        b.bet(Test::compare(iteration.step, Comparison::Greater, zero), Reason::Range)?;
    }

    let mut total = iteration.total;
    if recipe.sink.collects() {
        b.bet_on_unwatched_allocation();
        let capacity = match (recipe.sink, recipe.source) {
            (Sink::Map | Sink::Select, Source::Items) => b.emit(Op::ArrayLength(site.receiver()), Type::WORD),
            (_, Source::Fresh) => {
                let length = b.untag(site.arguments[0]);
                let is_modest = b.compare_with(length, Comparison::Below, MODEST_LENGTH);
                b.bet(is_modest, Reason::Range).map(|()| length)?
            }
            _ => b.word(0),
        };
        total = if recipe.sink == Sink::GroupBy {
            b.call(helper::rb_hash_new, [])
        } else {
            b.call(helper::rb_ary_new_capa, [capacity])
        };
    }
    b.count(Path::Template);
    stats::count_intrinsic(Intrinsic::Template(iteration.recipe));
    b.discard(site.operands);
    let looper = if recipe.source == Source::Fresh { total } else { site.receiver() };
    let inner = iteration.inner.map(|inner| (inner, looper, recipe.inner_flags()));
    for (method, receiver, flags) in
        [(method, site.receiver(), FRAME_CFUNC | FRAME_C | ENV_LOCAL)].into_iter().chain(inner)
    {
        b.inline(
            NewFrame { iseq: None, receiver, method: method.value(), link: Link::Block(site.block), flags },
            0,
            FETCH,
            &[],
        );
    }
    let (index, mut error) = (b.constant(Value::fixnum(iteration.recipe as i64)), b.constant(Value::NIL));
    if recipe.sink == Sink::Sum && (b.sums_floats(false) || b.failures(Reason::Iterator) > 0) {
        (total, error) = (b.double_of(total).expect("it is a fixnum"), b.double(0.0));
    }
    [index, iteration.position, iteration.limit, iteration.step, total, error]
        .into_iter()
        .for_each(|value| b.push(value));
    Ok(())
}

/// Whether a template's `&:name` would call this code. The VM calls it under an interpreter loop of its own, which
/// shows in the event of a `return` that is thrown.
pub(super) fn must_leave_to_vm(b: &Builder, callee: Iseq) -> bool {
    b.is_in_template() && callee.may_be_left_by_throw()
}

pub fn step(b: &mut Builder) -> Try {
    let index = get(b, State::Recipe);
    let recipe = &RECIPES[need(b.as_constant(index).and_then(Value::as_fixnum))? as usize];
    match b.pc {
        FETCH => fetch(b, recipe),
        CALL => call_block(b, recipe),
        _ => take_result(b, recipe),
    }
}

fn finish(b: &mut Builder, recipe: &Recipe, result: Val) {
    b.return_to(b.frame.level() - 1 - u8::from(recipe.is_wrapped()), result);
}

fn fetch(b: &mut Builder, recipe: &Recipe) -> Try {
    let (receiver, [position, limit, step]) =
        (b.read(Slot::Receiver), [State::Position, State::Limit, State::Step].map(|part| get(b, part)));
    let is_over = match recipe.source {
        Source::Items | Source::Indices => !Test::compare(position, Comparison::Below, array::size(b, receiver)),
        _ if b.as_constant(step).and_then(Value::as_fixnum).is_some_and(|step| step < 0) => {
            Test::compare(position, Comparison::Less, limit)
        }
        _ => Test::compare(position, Comparison::Greater, limit),
    };
    if !b.aside(is_over, |b| finish_normally(b, recipe)) {
        return Ok(());
    }
    let item = match recipe.source {
        Source::Items | Source::Backwards => {
            let address = array::item_address(b, receiver, position);
            b.load(address, Type::ANY)
        }
        Source::Absent => get(b, State::Total),
        _ => position,
    };
    b.push(item);
    b.next = CALL;
    Ok(())
}

fn call_block(b: &mut Builder, recipe: &Recipe) -> Try {
    let item = b.peek(0);
    let mut arguments = match recipe.sink {
        Sink::WithIndex | Sink::WithObject => vec![item, get(b, State::Total)],
        Sink::Inject => vec![get(b, State::Total), item],
        _ => vec![item],
    };
    b.next = TAKE;
    let (owner, block) = match b.activation_at(b.frame.level()).special {
        Special::Literal(owner, block) => (owner, block),
        Special::Symbol(name) => {
            let receiver = arguments.remove(0);
            let (class, site) = (b.class_of(receiver)?, Site::unwritten(receiver, arguments));
            return method::call_named(b, site, class, need(name.open().as_id())?);
        }
        _ => return Err(Stop::Decline),
    };
    let block = block.open();
    if arguments.len() == 1 && plan::spreads_lone_argument(&block.params()) {
        arguments = spread(b, item, block)?;
    }
    let plan = need(plan::plan(&block.params(), arguments.len(), &[], Arity::Lenient))?;
    let parameter = |source: &Parameter| {
        if let Parameter::Argument(index) = source { arguments[*index] } else { b.constant(Value::NIL) }
    };
    let params: Vec<Val> = plan.params.iter().map(parameter).collect();
    let receiver = b.read_variable(Variable::Receiver(owner));
    b.inline(
        NewFrame { iseq: Some(block), receiver, method: Value::FALSE, link: Link::Parent(owner), flags: FRAME_BLOCK },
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
    b.bet(enough, Reason::Length).map(|()| array::first_items(b, item, count))
}

fn finish_normally(b: &mut Builder, recipe: &Recipe) {
    let (total, error) = (get(b, State::Total), get(b, State::Error));
    let result = match recipe.sink.otherwise() {
        Some(constant) => b.constant(constant),
        None if matches!(recipe.sink, Sink::Each | Sink::WithIndex) => b.read(Slot::Receiver),
        None if recipe.sink == Sink::Sum && b.type_of(error) != Type::NIL => {
            // The sum of nothing is the Integer.
            let (position, zero) = (get(b, State::Position), b.constant(Value::fixnum(0)));
            b.exit_unless(!Test::compare(position, Comparison::Equal, zero), Reason::Iterator);
            let [total, error] = [total, error].map(|part| b.double_of(part).expect("both are Floats"));
            b.emit(Op::Float(FloatOp::Add, total, error), Type::DOUBLE)
        }
        None => total,
    };
    finish(b, recipe, result);
}

/// Every bet comes before the first change to the state.
fn take_result(b: &mut Builder, recipe: &Recipe) -> Try {
    let (result, item, receiver) = (b.peek(0), b.peek(1), b.read(Slot::Receiver));
    let [position, step, total] = [State::Position, State::Step, State::Total].map(|part| get(b, part));
    let one = b.constant(Value::fixnum(1));
    let from = if recipe.source == Source::Backwards {
        let size = array::size(b, receiver);
        b.select(Test::compare(size, Comparison::Less, position), size, position)
    } else {
        position
    };
    let next = b.fixnum(FixnumOp::Add, from, step)?;
    let go_on = |b: &mut Builder, total| {
        b.discard(2);
        set(b, State::Position, next);
        set(b, State::Total, total);
        b.next = FETCH;
    };
    let append = |b: &mut Builder, value| {
        b.call(helper::rb_ary_push.that_cannot_raise(), [total, value]);
        go_on(b, total);
    };
    let passes = match recipe.sink {
        Sink::Reject | Sink::All => !b.truthy(result),
        Sink::Select | Sink::FilterMap | Sink::Count | Sink::Find | Sink::FindIndex | Sink::Any | Sink::None => {
            b.truthy(result)
        }
        Sink::Map => {
            append(b, result);
            return Ok(());
        }
        Sink::Each
        | Sink::WithObject
        | Sink::Inject
        | Sink::Last
        | Sink::WithIndex
        | Sink::Sum
        | Sink::FlatMap
        | Sink::GroupBy
        | Sink::MinBy
        | Sink::MaxBy => {
            let total = match recipe.sink {
                Sink::FlatMap => b.call(helper::concatenate, [total, result]),
                Sink::GroupBy => b.call(helper::group, [total, item, result]),
                Sink::MinBy | Sink::MaxBy => {
                    let (best, sign) = (get(b, State::Error), b.word(if recipe.sink == Sink::MinBy { -1 } else { 1 }));
                    let wins = b.call(helper::wins, [position, result, best, sign]);
                    let (wins, [result, item, best, total]) =
                        (b.truthy(wins), [result, item, best, total].map(|value| b.boxed(value)));
                    let best = b.select(wins, result, best);
                    set(b, State::Error, best);
                    b.select(wins, item, total)
                }
                Sink::Inject | Sink::Last => result,
                Sink::WithIndex => b.fixnum(FixnumOp::Add, total, one)?,
                Sink::Sum => add(b, total, result)?,
                _ => total,
            };
            go_on(b, total);
            return Ok(());
        }
    };
    let chosen = match (recipe.sink, recipe.source) {
        (Sink::Select, Source::Items) => {
            array::place_of(b, receiver, position).map(|address| b.load(address, Type::ANY))?
        }
        (Sink::Count, _) => b.fixnum(FixnumOp::Add, total, one)?,
        (Sink::FindIndex, _) => position,
        (Sink::FilterMap, _) => result,
        (Sink::Any, _) => b.constant(Value::TRUE),
        (Sink::All | Sink::None, _) => b.constant(Value::FALSE),
        _ => item,
    };
    let then = |b: &mut Builder| match recipe.sink {
        Sink::Select | Sink::Reject | Sink::FilterMap => append(b, chosen),
        Sink::Count => go_on(b, chosen),
        _ => finish(b, recipe, chosen),
    };
    if b.aside(passes, then) {
        go_on(b, total);
    }
    Ok(())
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
