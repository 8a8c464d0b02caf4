//! Recognises a call of one of the C iterators in `runtime::iterators`, and works out the state that it starts in.

use super::site::{Block, Site};
use crate::lower::builder::Builder;
use crate::lower::core::{array, hash};
use crate::lower::profile::Answer;
use crate::lower::questions::may_keep;
use crate::lower::{Stop, Try, core, need, require};
use crate::observe::stats::{self, Intrinsic, Path};
use crate::runtime::helper;
use crate::runtime::recipes::{RECIPES, Recipe, Sink, Source};
use ir::{Area, Callee, Comparison, FixnumOp, Reason, Test, Type, Val};
use vm::abi::*;
use vm::{BasicOp, Core, Id, Method, MethodBody, Shape, Value};

/// `Array.new` raises for far more items than this.
const LENGTH_LIMIT: i64 = 1 << 32;

/// The numbers are fixnums.
pub struct Iteration {
    /// Its index in the table.
    pub recipe: usize,
    pub position: Val,
    pub limit: Val,
    pub step: Val,
    /// What the sink starts with, unless that is a new array.
    pub total: Val,
    /// The C method that does the looping, if the one that was called calls another.
    pub inner: Option<Method>,
}

fn number(b: &mut Builder, number: i64) -> Val {
    b.constant(Value::fixnum(number))
}

/// The method that the VM defined as `owner#name`, if that is still what `class` has.
fn basic(b: &mut Builder, owner: Core, name: &str) -> Try<Method> {
    let method = b.find_method(owner.class(), Id::named(name))?;
    require(matches!(method.body(), MethodBody::C(_)) && core::is(method, owner, name)).map(|()| method)
}

fn applies(recipe: &Recipe, site: &Site, method: Method, class: vm::Class) -> bool {
    let is_named = || match recipe.source {
        Source::Fresh => {
            method.is_basic()
                && class.attached() == Some(Core::Array.class().value())
                && method.owner() == Some(class)
                && method.original_name() == Id::named("new")
        }
        _ => recipe.names.iter().any(|name| core::is(method, recipe.owner, name)),
    };
    let receiver = if recipe.source == Source::Span { Core::Range } else { Core::Array };
    recipe.arguments == site.arguments.len()
        && (recipe.owner != Core::Enumerable || class == receiver.class())
        && is_named()
}

pub fn recognise(b: &mut Builder, site: &Site, method: Method) -> Try<Iteration> {
    let is_symbol = site.block.as_symbol(b).is_some();
    require((is_symbol || matches!(site.block, Block::Literal(..))) && site.keywords.is_empty() && method.is_basic())?;
    let receiver = site.receiver();
    let class = b.class_of(receiver)?;
    let index = need(RECIPES.iter().position(|recipe| applies(recipe, site, method, class)))?;
    let recipe = &RECIPES[index];
    require(!is_symbol || recipe.source != Source::Absent)?;
    if recipe.source == Source::Fresh {
        // The singleton class of an Array has the same class, until it gets one of its own.
        require(b.identity(receiver)? == Core::Array.class().value())?;
    }
    if recipe.keeps_state_on_heap() || recipe.source == Source::Fresh {
        // Loading `continuation` defines this, and so ends the code.
        require(!vm::continuations_are_loaded())?;
        require(matches!(b.find_method(Core::Object.class(), Id::named("callcc"))?.body(), MethodBody::Undefined))?;
    }
    let inner = match recipe.source {
        Source::Fresh => Some(basic(b, Core::Array, "initialize")?),
        _ if recipe.owner != Core::Enumerable => None,
        Source::Span => Some(basic(b, Core::Range, "each")?),
        _ => Some(basic(b, Core::Array, "each")?),
    };
    let [mut position, mut limit, step] = start(b, recipe.source, receiver, &site.arguments)?;
    let total = match (recipe.sink, &site.arguments[..]) {
        (Sink::Inject, []) => {
            let first = match recipe.source {
                Source::Items => array::place_of(b, receiver, position).map(|address| b.load(address, Type::ANY))?,
                _ => {
                    b.bet(Test::compare(position, Comparison::LessOrEqual, limit), Reason::Range).map(|()| position)?
                }
            };
            position = b.fixnum(FixnumOp::Add, position, step)?;
            first
        }
        (Sink::Inject | Sink::Last | Sink::WithObject, &[given]) => given,
        (Sink::Sum, &[first]) => {
            limit = first;
            b.insist(first, Type::FIXNUM).map(|()| first)?
        }
        (Sink::MinBy | Sink::MaxBy, _) => b.constant(Value::NIL),
        _ => number(b, 0),
    };
    // `send` can reach methods that look at the frames, and an Enumerable's has one more for its block in C.
    if let Some(name) = site.block.as_symbol(b).and_then(Value::as_id).filter(|_| recipe.is_wrapped()) {
        require(!matches!(b.find_method(Core::Object.class(), name)?.body(), MethodBody::Send))?;
    }
    if is_symbol && !b.is_region() {
        note_items(b, receiver);
        return Err(Stop::Decline);
    }
    b.count(Path::Iterator);
    Ok(Iteration { recipe: index, position, limit, step, total, inner })
}

/// No bytecode meets the items that a symbol is sent to, so a template has only these to go by.
fn note_items(b: &mut Builder, array: Val) {
    const LOOKED_AT: usize = 16;
    let Ok(array) = b.sample(array) else { return };
    let items =
        array.items().map_or_else(|| vec![Value::fixnum(0)], |items| items.iter().copied().take(LOOKED_AT).collect());
    let seen: Vec<(Type, Option<Shape>)> = items.into_iter().map(|item| (Type::of(item), item.shape())).collect();
    seen.iter().filter_map(|(ty, _)| ty.heap_class()).for_each(|class| b.oracle.hold(class.value()));
    for (ty, shape) in seen.into_iter().filter(|(ty, _)| ty.class().is_some_and(may_keep)) {
        [Some(Answer::of_type(ty)), shape.map(Answer::Shape)]
            .into_iter()
            .flatten()
            .for_each(|answer| b.note(None, answer));
    }
}

/// The position, the limit and the step.
fn start(b: &mut Builder, source: Source, receiver: Val, arguments: &[Val]) -> Try<[Val; 3]> {
    let (zero, one, back) = (number(b, 0), number(b, 1), number(b, -1));
    let fixnums =
        |b: &mut Builder| [receiver].iter().chain(arguments).try_for_each(|&value| b.insist(value, Type::FIXNUM));
    Ok(match (source, arguments) {
        (Source::Items | Source::Indices, _) => [zero, zero, one],
        (Source::Backwards, _) => {
            let size = array::size(b, receiver);
            [b.fixnum(FixnumOp::Sub, size, one)?, zero, back]
        }
        (Source::Absent, &[key]) => hash::expect_absent(b, receiver, key).map(|()| [zero, zero, one])?,
        (Source::Up, &[limit]) => fixnums(b).map(|()| [receiver, limit, one])?,
        (Source::Down, &[limit]) => fixnums(b).map(|()| [receiver, limit, back])?,
        (Source::Stepping, &[limit, ref step @ ..]) => {
            fixnums(b)?;
            // The C method compares the step with zero, by calls if these have been redefined.
            require(b.is_intact(BasicOp::Equal, Core::Integer))?;
            basic(b, Core::Integer, "<")?;
            let step = step.first().copied().unwrap_or(one);
            b.bet(!Test::compare(step, Comparison::Equal, zero), Reason::Range)?;
            [receiver, limit, step]
        }
        (Source::Span, _) => {
            require(b.class_of(receiver)? == Core::Range.class())?;
            let [first, last, exclusive] = [0, 1, 2].map(|index| {
                b.load(receiver.at(STRUCT_EMBEDDED_ITEMS.offset + index * WORD).within(Area::Field), Type::ANY)
            });
            for end in [first, last] {
                let is_fixnum = b.is_test(end, Type::FIXNUM);
                b.bet(is_fixnum, Reason::Class)?;
            }
            let is_exclusive = b.truthy(exclusive);
            let left_out = b.select(is_exclusive, one, zero);
            [first, b.fixnum(FixnumOp::Sub, last, left_out)?, one]
        }
        (Source::Fresh, &[length]) => {
            b.insist(length, Type::FIXNUM)?;
            let most = number(b, LENGTH_LIMIT);
            b.bet(Test::compare(length, Comparison::Below, most), Reason::Range)?;
            [zero, b.fixnum(FixnumOp::Sub, length, one)?, one]
        }
        _ => return Err(Stop::Decline),
    })
}

impl Iteration {
    /// The function to call in place of the method's own, under its frame, and its arguments.
    pub fn as_call(&self, b: &mut Builder) -> (Callee, Vec<Val>) {
        stats::count_intrinsic(Intrinsic::Recipe(self.recipe));
        let inner = b.constant(self.inner.map_or(Value::FALSE, Method::value));
        (helper::iterate.callee(), vec![b.word(self.recipe), self.position, self.limit, self.step, self.total, inner])
    }
}
