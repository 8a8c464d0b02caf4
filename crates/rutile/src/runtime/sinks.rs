//! A *sink* is what a loop intrinsic does with its block's results. Each is described here once, in terms of a `Turn`.
//! `iterators` implements that trait on live values, and `lower::call::template` by emitting IR.

use std::cmp::Ordering;

use super::helper::{Helper, helper};
use super::recipes::{Delegate, Recipe, Walk, numbered};
use vm::{BasicOp, Core, Ec, Id, Value, sys};

numbered! {
    pub enum Sink {
        Each,
        WithIndex,
        WithObject,
        Inject,
        Last,
        Map,
        Select,
        Reject,
        FilterMap,
        FlatMap,
        Partition,
        GroupBy,
        MinBy,
        MaxBy,
        Count,
        Sum,
        Find,
        FindIndex,
        Any,
        All,
        None,
    }
}

/// What a loop's *total*, the one value that it carries from turn to turn, starts as.
pub enum Seed {
    Constant(Value),
    /// The method's argument.
    Argument,
    /// The first item, which the block is then not given.
    FirstItem,
    /// The method's argument, which must be a fixnum.
    Addend,
    NewHash,
    NewArray(Capacity),
    /// An empty Array. There is another in the place of the best key.
    NewArrays,
}

/// How many items the C method gives a new Array room for.
pub enum Capacity {
    Zero,
    /// As many as the receiver has.
    OfReceiver,
    /// As many as the method's argument asks for.
    Requested,
}

/// What a method returns when its items run out.
pub enum Ending {
    Receiver,
    Total,
    /// The total, with the rounding error that `Turn::add` has carried.
    Sum,
    /// An Array of the total and the other one of `Seed::NewArrays`.
    Pair,
    Constant(Value),
}

/// The way in which a turn ends.
pub enum Then<V> {
    /// The loop goes on, with this as its total.
    Carry(V),
    /// The loop goes on, with this pushed onto its total.
    Append(V),
    /// The method returns this.
    Return(V),
}

/// The part of one turn of a loop that follows the block's return. An operation that gives a `Result` is a bet in IR,
/// so it must come before any that changes something.
pub trait Turn {
    type Value: Copy;
    type Test: Copy + std::ops::Not<Output = Self::Test>;
    type Outcome;
    type Declined;

    /// What the block was given.
    fn item(&self) -> Self::Value;
    /// What the block returned.
    fn result(&self) -> Self::Value;
    fn total(&self) -> Self::Value;
    fn position(&self) -> Self::Value;
    /// The item at the position, now that the block has run.
    fn item_again(&mut self) -> Result<Self::Value, Self::Declined>;
    fn best(&mut self) -> Self::Value;
    fn set_best(&mut self, key: Self::Value);

    fn constant(&mut self, value: Value) -> Self::Value;
    fn truthy(&mut self, value: Self::Value) -> Self::Test;
    fn select(&mut self, test: Self::Test, yes: Self::Value, no: Self::Value) -> Self::Value;
    /// The fixnum after this one.
    fn successor(&mut self, fixnum: Self::Value) -> Result<Self::Value, Self::Declined>;
    /// Adds the result as `Array#sum` does, and gives the total to carry.
    fn add(&mut self) -> Result<Self::Value, Self::Declined>;
    /// Whether the result is the first, or compares with the best so far in that way.
    fn wins(&mut self, better: Ordering) -> Result<Self::Test, Self::Declined>;
    /// Adds an item to an Array that the loop has made.
    fn append(&mut self, array: Self::Value, item: Self::Value);
    /// Calls a helper that takes Ruby values and returns one. It may raise.
    fn call<const N: usize>(&mut self, helper: Helper<N>, arguments: [Self::Value; N]) -> Self::Value;

    fn end(&mut self, then: Then<Self::Value>) -> Self::Outcome;
    /// Ends the turn in this way if the test passes. Otherwise the loop goes on with the total that it has.
    fn end_if(&mut self, test: Self::Test, then: Then<Self::Value>) -> Self::Outcome;
}

impl Recipe {
    /// The first total, for a call with or without an argument.
    #[inline]
    pub fn seed(self, has_argument: bool) -> Seed {
        match self.sink {
            Sink::Map if self.delegate == Delegate::Initialize => Seed::NewArray(Capacity::Requested),
            Sink::Map | Sink::Select if self.walk == Walk::Items => Seed::NewArray(Capacity::OfReceiver),
            Sink::Map | Sink::Select | Sink::Reject | Sink::FilterMap | Sink::FlatMap => Seed::NewArray(Capacity::Zero),
            Sink::Partition => Seed::NewArrays,
            Sink::GroupBy => Seed::NewHash,
            Sink::Inject if !has_argument => Seed::FirstItem,
            Sink::Inject | Sink::Last | Sink::WithObject => Seed::Argument,
            Sink::Sum if has_argument => Seed::Addend,
            Sink::MinBy | Sink::MaxBy => Seed::Constant(Value::NIL),
            Sink::WithIndex | Sink::Count | Sink::Sum => Seed::Constant(Value::fixnum(0)),
            // These have no use for a total.
            Sink::Each | Sink::Find | Sink::FindIndex | Sink::Any | Sink::All | Sink::None => {
                Seed::Constant(Value::fixnum(0))
            }
        }
    }
}

impl Sink {
    /// What the block is given, if that is more than the item.
    #[inline(always)]
    pub fn pair<V>(self, item: V, total: impl FnOnce() -> V) -> Option<[V; 2]> {
        match self {
            Self::WithIndex | Self::WithObject => Some([item, total()]),
            Self::Inject => Some([total(), item]),
            _ => None,
        }
    }

    /// Takes the block's result.
    #[inline(always)]
    pub fn take<T: Turn>(self, turn: &mut T) -> Result<T::Outcome, T::Declined> {
        let (item, result, total) = (turn.item(), turn.result(), turn.total());
        let always = |turn: &mut T, then| Ok(turn.end(then));
        match self {
            Self::Each | Self::WithObject => always(turn, Then::Carry(total)),
            Self::Inject | Self::Last => always(turn, Then::Carry(result)),
            Self::WithIndex => turn.successor(total).and_then(|index| always(turn, Then::Carry(index))),
            Self::Count => when(turn, true, |turn| turn.successor(total).map(Then::Carry)),
            Self::Sum => turn.add().and_then(|sum| always(turn, Then::Carry(sum))),
            Self::Map => always(turn, Then::Append(result)),
            // Unlike `reject`, `select` takes what is at an Array's index after the block has run.
            Self::Select => when(turn, true, |turn| turn.item_again().map(Then::Append)),
            Self::Reject => when(turn, false, |_| Ok(Then::Append(item))),
            Self::FilterMap => when(turn, true, |_| Ok(Then::Append(result))),
            Self::FlatMap => {
                let total = turn.call(CONCATENATE, [total, result]);
                always(turn, Then::Carry(total))
            }
            Self::Partition => {
                let (is_chosen, others) = (turn.truthy(result), turn.best());
                let part = turn.select(is_chosen, total, others);
                turn.append(part, item);
                always(turn, Then::Carry(total))
            }
            Self::GroupBy => {
                let total = turn.call(GROUP, [total, item, result]);
                always(turn, Then::Carry(total))
            }
            Self::MinBy | Self::MaxBy => {
                let wins = turn.wins(if self == Self::MinBy { Ordering::Less } else { Ordering::Greater })?;
                let best = turn.best();
                let total = turn.select(wins, item, total);
                let best = turn.select(wins, result, best);
                turn.set_best(best);
                always(turn, Then::Carry(total))
            }
            Self::Find => when(turn, true, |_| Ok(Then::Return(item))),
            Self::FindIndex => when(turn, true, |turn| Ok(Then::Return(turn.position()))),
            Self::Any | Self::All | Self::None => {
                let answer = Value::boolean(self == Self::Any);
                when(turn, self != Self::All, |turn| Ok(Then::Return(turn.constant(answer))))
            }
        }
    }

    pub fn ending(self) -> Ending {
        match self {
            Self::Each | Self::WithIndex => Ending::Receiver,
            Self::WithObject | Self::Inject | Self::Last | Self::Count | Self::MinBy | Self::MaxBy => Ending::Total,
            Self::Map | Self::Select | Self::Reject | Self::FilterMap | Self::FlatMap | Self::GroupBy => Ending::Total,
            Self::Sum => Ending::Sum,
            Self::Partition => Ending::Pair,
            Self::Find | Self::FindIndex => Ending::Constant(Value::NIL),
            Self::Any => Ending::Constant(Value::FALSE),
            Self::All | Self::None => Ending::Constant(Value::TRUE),
        }
    }

    /// Whether Enumerable's method keeps an index, a best item or a search's answer on the heap.
    pub fn remembers(self) -> bool {
        matches!(self, Self::WithIndex | Self::MinBy | Self::MaxBy) || matches!(self.ending(), Ending::Constant(_))
    }
}

/// Ends the turn in the way that `then` gives, if the truth of the block's result is `wanted`.
#[inline(always)]
fn when<T: Turn>(
    turn: &mut T,
    wanted: bool,
    then: impl FnOnce(&mut T) -> Result<Then<T::Value>, T::Declined>,
) -> Result<T::Outcome, T::Declined> {
    let is_truthy = turn.truthy(turn.result());
    then(turn).map(|then| turn.end_if(if wanted { is_truthy } else { !is_truthy }, then))
}

// Each of these helpers needs the iterator's frame to be current, and a total that the iterator made. Each may raise.

const CONCATENATE: Helper<2> = helper!(concatenate / 2, RunsRuby, ARRAY);

unsafe extern "C" fn concatenate(total: Value, result: Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        let converted = || Ec::current().as_c_block(|| sys::rb_check_array_type(result));
        match if result.as_array().is_some() { result } else { converted() } {
            Value::NIL => sys::rb_ary_push(total, result),
            items => sys::rb_ary_concat(total, items),
        }
    }
}

const GROUP: Helper<3> = helper!(group / 3, RunsRuby, HASH);

unsafe extern "C" fn group(total: Value, item: Value, key: Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        Ec::current().as_c_block(|| match sys::rb_hash_aref(total, key) {
            members if members.as_array().is_some() => sys::rb_ary_push(members, item),
            _ => sys::rb_hash_aset(total, key, sys::rb_ary_new_from_values(1, &raw const item)),
        });
    }
    total
}

/// `Turn::wins`, for keys of any kind.
#[inline(always)]
pub fn ask_whether_wins<T: Turn>(turn: &mut T, better: Ordering) -> T::Test {
    let (best, sign) = (turn.best(), turn.constant(Value::fixnum(better as i64)));
    let wins = turn.call(WINS, [turn.position(), turn.result(), best, sign]);
    turn.truthy(wins)
}

const WINS: Helper<4> = helper!(wins / 4, RunsRuby, BOOLEAN);

/// Whether `key` is the first, or lies on the side of `best` that `sign` gives.
unsafe extern "C" fn wins(position: Value, key: Value, best: Value, sign: Value) -> Value {
    let sign = if sign == Value::fixnum(1) { 1 } else { -1 };
    let are = |core: Core| {
        key.class() == Some(core.class()) && best.class() == key.class() && BasicOp::Compare.is_intact(core)
    };
    let numbers = match (key.as_fixnum().zip(best.as_fixnum()), key.as_float().zip(best.as_float())) {
        (Some((key, best)), _) if are(Core::Integer) => Some(key.cmp(&best)),
        (_, Some((key, best))) if are(Core::Float) => key.partial_cmp(&best),
        _ => None,
    };
    // SAFETY: the caller's promise.
    let order = unsafe {
        match numbers {
            _ if position == Value::fixnum(0) => sign,
            Some(order) => order as i32,
            None if are(Core::String) => sys::rb_str_cmp(key, best),
            None => Ec::current()
                .as_c_block(|| sys::rb_cmpint(sys::rb_funcallv(key, Id::named("<=>"), 1, &raw const best), key, best)),
        }
    };
    Value::boolean(order.signum() == sign)
}
