//! Recognises a call of a loop intrinsic, and works out the state that the loop starts in. Both tiers do this in IR.

use super::site::{Block, CallSite};
use crate::lower::builder::Builder;
use crate::lower::intrinsic::{OwnedRow, Strategy};
use crate::lower::profile::Answer;
use crate::lower::questions::may_keep;
use crate::lower::{Stop, Try, items, need, require};
use crate::observe::stats::Path;
use crate::runtime::helper;
use crate::runtime::recipes::{Delegate, Recipe, Walk};
use crate::runtime::sinks::Seed;
use ir::{Callee, Comparison, FixnumOp, Reason, Test, Type, Val};
use vm::{Class, Core, Id, Method, MethodBody, Shape, Value};

/// Where a loop intrinsic's items come from.
#[derive(Clone, Copy)]
pub struct Source {
    /// The name tells the rows of one method apart, in what `Rutile::Native.reachable` lists.
    pub name: &'static str,
    walk: Walk,
    start: Opening,
    /// The method that does the looping and its class, if the called method leaves that to another.
    delegate: Option<(Delegate, Core)>,
}

/// Emits the IR that leads from the receiver and the arguments to the bounds. It declines, or bets, wherever the C
/// method would do anything but count.
type Opening = fn(&mut Builder, Val, &[Val]) -> Try<Bounds>;

/// Three fixnums. The limit is the last position, and a walk over an Array ignores it.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub position: Val,
    pub limit: Val,
    pub step: Val,
}

impl Bounds {
    /// Bounds that count up from zero, with a limit of zero.
    pub fn from_zero(b: &mut Builder) -> Self {
        let [zero, one] = [0, 1].map(|number| b.constant(Value::fixnum(number)));
        Self { position: zero, limit: zero, step: one }
    }
}

impl Source {
    pub const fn new(name: &'static str, walk: Walk, start: Opening) -> Self {
        Self { name, walk, start, delegate: None }
    }

    /// The same items, for a method of Enumerable that gets them from the `each` of an instance of exactly `class`.
    pub const fn through_each(self, class: Core) -> Self {
        Self { delegate: Some((Delegate::Each, class)), ..self }
    }

    /// The same items, for the `new` of exactly `class`, whose `initialize` does the looping.
    pub const fn through_initialize(self, class: Core) -> Self {
        Self { delegate: Some((Delegate::Initialize, class)), ..self }
    }

    fn suits(&self, receiver: Class) -> bool {
        match self.delegate {
            Some((Delegate::Initialize, class)) => receiver.attached() == Some(class.class().value()),
            Some((_, class)) => receiver == class.class(),
            None => true,
        }
    }
}

/// A loop that is about to start.
pub struct Iteration {
    pub row: OwnedRow,
    pub recipe: Recipe,
    pub bounds: Bounds,
    /// What the sink starts with, unless that is a new Array or Hash.
    pub total: Val,
    /// The C method that does the looping, if the one that was called calls another.
    pub inner: Option<Method>,
}

pub(super) fn recognise(b: &mut Builder, site: &CallSite, method: Method) -> Try<Iteration> {
    let is_symbol = site.block.as_symbol(b).is_some();
    require((is_symbol || matches!(site.block, Block::Literal(..))) && site.keywords.is_empty() && method.is_basic())?;
    let receiver = site.receiver();
    let class = b.class_of(receiver)?;
    let found = b.oracle.intrinsics().find(b, method, site.arguments.len(), site.block).find_map(|found| {
        match found.row.strategy {
            Strategy::Loop(source, sink) if source.suits(class) => Some((found, source, sink)),
            _ => None,
        }
    });
    let (row, source, sink) = need(found)?;
    let recipe =
        Recipe { walk: source.walk, delegate: source.delegate.map_or(Delegate::None, |(delegate, _)| delegate), sink };
    if let Some((Delegate::Initialize, class)) = source.delegate {
        // The singleton class of an Array has the same class, until it gets one of its own.
        require(b.identity(receiver)? == class.class().value())?;
    }
    if recipe.keeps_state_on_heap() || recipe.delegate == Delegate::Initialize {
        // Loading `continuation` defines this, and so ends the code.
        require(!vm::continuations_are_loaded())?;
        require(matches!(b.find_method(Core::Object.class(), Id::named("callcc"))?.body(), MethodBody::Undefined))?;
    }
    let inner = match source.delegate {
        Some((Delegate::Initialize, class)) => Some(b.find_c_method(class, "initialize")?),
        Some((_, class)) => Some(b.find_c_method(class, "each")?),
        None => None,
    };
    let mut bounds = (source.start)(b, receiver, &site.arguments)?;
    let total = first_total(b, site, recipe, &mut bounds)?;
    // `send` can reach methods that look at the frames, and an Enumerable's has one more for its block in C.
    if let Some(name) = site.block.as_symbol(b).and_then(Value::as_id).filter(|_| recipe.is_wrapped()) {
        require(!matches!(b.find_method(Core::Object.class(), name)?.body(), MethodBody::Send))?;
    }
    if is_symbol && !b.can_inline() {
        note_items(b, receiver);
        return Err(Stop::Decline);
    }
    b.count(Path::Iterator);
    Ok(Iteration { row, recipe, bounds, total, inner })
}

fn first_total(b: &mut Builder, site: &CallSite, recipe: Recipe, bounds: &mut Bounds) -> Try<Val> {
    let Bounds { position, limit, step } = *bounds;
    match recipe.seed(!site.arguments.is_empty()) {
        Seed::Constant(constant) => Ok(b.constant(constant)),
        Seed::Argument => Ok(site.arguments[0]),
        Seed::FirstItem => {
            let first = match recipe.walk {
                Walk::Items => {
                    items::place_of(b, site.receiver(), position).map(|address| b.load(address, Type::ANY))?
                }
                _ => {
                    b.bet(Test::compare(position, Comparison::LessOrEqual, limit), Reason::Range).map(|()| position)?
                }
            };
            bounds.position = b.fixnum(FixnumOp::Add, position, step)?;
            Ok(first)
        }
        Seed::Addend => {
            bounds.limit = site.arguments[0];
            b.insist(bounds.limit, Type::FIXNUM).map(|()| bounds.limit)
        }
        // A collection is made only once nothing can decline.
        Seed::NewHash | Seed::NewArray(_) | Seed::NewArrays => Ok(b.constant(Value::fixnum(0))),
    }
}

/// No bytecode meets the items that a symbol is sent to, so a template has only these to go by.
fn note_items(b: &mut Builder, array: Val) {
    const LOOKED_AT: usize = 16;
    let Ok(array) = b.sample(array) else { return };
    let items =
        array.as_array().map_or_else(|| vec![Value::fixnum(0)], |array| array.items().take(LOOKED_AT).collect());
    let seen: Vec<(Type, Option<Shape>)> = items.into_iter().map(|item| (Type::of(item), item.shape())).collect();
    seen.iter().filter_map(|(ty, _)| ty.heap_class()).for_each(|class| b.oracle.hold(class.value()));
    for (ty, shape) in seen.into_iter().filter(|(ty, _)| ty.class().is_some_and(may_keep)) {
        [Some(Answer::of_type(ty)), shape.map(Answer::Shape)]
            .into_iter()
            .flatten()
            .for_each(|answer| b.note(None, answer));
    }
}

impl Iteration {
    /// The function to call in place of the method's own, under its frame, and its arguments.
    pub fn as_call(&self, b: &mut Builder) -> (Callee, Vec<Val>) {
        let recipe = b.word(self.recipe.bits());
        (helper::iterate.callee(), self.arguments(b, recipe))
    }

    /// What a function that starts the loop takes. `plan` tells it what kind of loop that is.
    pub(super) fn arguments(&self, b: &mut Builder, plan: Val) -> Vec<Val> {
        self.row.count();
        let Bounds { position, limit, step } = self.bounds;
        let inner = b.constant(self.inner.map_or(Value::FALSE, Method::value));
        vec![plan, position, limit, step, b.boxed(self.total), inner]
    }
}
