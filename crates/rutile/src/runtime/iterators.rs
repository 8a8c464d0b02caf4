//! Runs loop intrinsics: from the start, or from where a region or native turns left off. Each runs under the C method's own
//! frame, and does what that method does.

use std::cmp::Ordering;
use std::convert::Infallible;
use std::sync::OnceLock;

use super::helper::{self, Helper};
use super::recipes::{Delegate, Recipe, State, Walk};
use super::sinks::{Capacity, Ending, Seed, Sink, Then, Turn, ask_whether_wins};
use vm::abi::*;
use vm::interpreter::Yielder;
use vm::{ControlFrame, Ec, Method, RArray, Sum, Value, reentry, sys};

/// A loop in progress. Its objects are on the machine stack, where the collector finds them.
pub(super) struct RunningLoop {
    pub recipe: Recipe,
    pub receiver: Value,
    pub position: i64,
    pub limit: i64,
    pub step: i64,
    pub total: Value,
    pub sum: Sum,
    pub best: Value,
}

impl RunningLoop {
    /// Makes the first total if that is a new collection, and pushes the frame of the inner method if there is one.
    ///
    /// # Safety
    /// As for `iterate`.
    #[inline(always)]
    pub unsafe fn start(ec: Ec, recipe: Recipe, bounds: [Value; 3], mut total: Value, inner: Option<Method>) -> Self {
        let (frame, [position, limit, step]) = (ec.frame(), numbers(bounds));
        let (mut receiver, mut best) = (frame.receiver(), Value::NIL);
        // Generated code has worked out every other seed, and no collection depends on an argument's presence.
        match recipe.seed(false) {
            Seed::NewHash => total = sys::rb_hash_new(),
            Seed::NewArrays => (total, best) = (sys::rb_ary_new_capa(0), sys::rb_ary_new_capa(0)),
            Seed::NewArray(capacity) => {
                total = sys::rb_ary_new_capa(match capacity {
                    Capacity::Zero => 0,
                    Capacity::OfReceiver => receiver.as_array().map_or(0, RArray::length),
                    Capacity::Requested => (limit + 1) as usize,
                })
            }
            Seed::Constant(_) | Seed::Argument | Seed::FirstItem | Seed::Addend => {}
        }
        if let Some(inner) = inner.filter(|_| recipe.is_wrapped()) {
            receiver = if recipe.delegate == Delegate::Initialize { total } else { receiver };
            // SAFETY: the caller's promise. Every native frame has room for two C frames.
            unsafe {
                let env = [inner.value().bits(), frame.env().own_block_handler().bits(), recipe.delegate.inner_flags()];
                ec.push_bare_frame(None, receiver, env, frame.sp());
            }
        }
        Self { recipe, receiver, position, limit, step, total, sum: Sum::Exact(total), best }
    }

    /// Pops the frame of the inner method, if there is one. Returns the method's result: what a search has `found`, or else
    /// what it gives once the items have run out.
    ///
    /// # Safety
    /// The frame that does the looping must be current. A hook may raise.
    #[inline(always)]
    pub unsafe fn conclude(&self, ec: Ec, found: Option<Value>) -> Value {
        if self.recipe.is_wrapped() {
            // SAFETY: the caller's promise.
            unsafe { ec.return_from_c(found.is_none().then_some(self.receiver)) };
        }
        found.unwrap_or_else(|| self.ending())
    }

    #[inline(always)]
    fn ending(&self) -> Value {
        match self.recipe.sink.ending() {
            Ending::Receiver => self.receiver,
            Ending::Total => self.total,
            Ending::Sum => self.sum.value(),
            // SAFETY: it only allocates.
            Ending::Pair => unsafe { helper::rb_assoc_new.invoke([self.total, self.best]) },
            Ending::Constant(constant) => constant,
        }
    }

    #[inline(always)]
    fn length(&self) -> i64 {
        self.receiver.as_array().map_or(0, RArray::length) as i64
    }

    #[inline(always)]
    pub fn item(&self) -> Option<Value> {
        let at_position = || self.receiver.as_array()?.get(usize::try_from(self.position).ok()?);
        match self.recipe.walk {
            Walk::Items | Walk::Backwards => at_position(),
            Walk::Once => (self.position == 0).then_some(self.total),
            Walk::Indices => at_position().map(|_| Value::fixnum(self.position)),
            Walk::Numbers => {
                (self.position.cmp(&self.limit) != self.step.cmp(&0)).then(|| Value::fixnum(self.position))
            }
        }
    }

    /// Takes the block's result, and moves on. Returns the method's result if that ends the search.
    #[inline(always)]
    pub unsafe fn take(&mut self, item: Value, result: Value) -> Option<Value> {
        let Ok(found) = self.recipe.sink.take(&mut LiveTurn { state: self, item, result });
        if found.is_some() {
            return found;
        }
        if self.recipe.walk == Walk::Backwards {
            self.position = self.position.min(self.length());
        }
        self.position += self.step;
        None
    }

    /// `take`, for a loop that a continuation may enter again. Every time round shares what the C method would.
    #[cold]
    unsafe fn take_shared(&mut self, frame: ControlFrame, item: Value, result: Value) -> Option<Value> {
        let (recalled, position) = (reentry::recall(frame), self.position);
        [self.total, self.best] = recalled.unwrap_or([self.total, self.best]);
        let before = [self.total, self.best];
        // SAFETY: the caller's promise.
        unsafe {
            // A key is the first only once.
            if recalled.is_some() && matches!(self.recipe.sink, Sink::MinBy | Sink::MaxBy) {
                self.position = 1;
            }
            let found = self.take(item, result);
            self.position = position + self.step;
            match (self.recipe.sink, found) {
                (_, Some(found)) => reentry::keep(frame, [found, Value::NIL]),
                // An index is used up only by an item.
                (Sink::WithIndex, _) if self.item().is_none() => reentry::keep(frame, before),
                (Sink::WithIndex | Sink::MinBy | Sink::MaxBy, _) => reentry::keep(frame, [self.total, self.best]),
                // A search that finds nothing still has what it found before.
                _ => return recalled.filter(|_| self.item().is_none()).map(|[found, _]| found),
            }
            found
        }
    }

    /// Runs the rest of the loop, and concludes it. `turn` is an item and its block's result, and `fetched` an item that the
    /// block has yet to get.
    unsafe fn finish(mut self, ec: Ec, mut turn: Option<(Value, Value)>, mut fetched: Option<Value>) -> Value {
        let (block, frame, shares) = (Yielder::given(ec), ec.frame(), self.recipe.keeps_state_on_heap());
        // SAFETY: the caller's promise.
        unsafe {
            loop {
                let found = turn.and_then(|(item, result)| {
                    if shares && reentry::is_possible(frame) {
                        self.take_shared(frame, item, result)
                    } else {
                        self.take(item, result)
                    }
                });
                let next = if found.is_some() { None } else { fetched.take().or_else(|| self.item()) };
                let Some(item) = next else { return self.conclude(ec, found) };
                let result = match self.recipe.sink.pair(item, || self.total) {
                    Some(pair) => block.call_with_two(pair),
                    None => block.call(item),
                };
                turn = Some((item, result));
            }
        }
    }
}

/// A turn that is taken now. Only `RunningLoop::take` makes one, whose caller promises that the loop's frame is current
/// and that Ruby may raise.
struct LiveTurn<'a> {
    state: &'a mut RunningLoop,
    item: Value,
    result: Value,
}

impl Turn for LiveTurn<'_> {
    type Value = Value;
    type Test = bool;
    /// The method's result, if the turn ends the loop.
    type Outcome = Option<Value>;
    type Declined = Infallible;

    fn item(&self) -> Value {
        self.item
    }

    fn result(&self) -> Value {
        self.result
    }

    fn total(&self) -> Value {
        self.state.total
    }

    fn position(&self) -> Value {
        Value::fixnum(self.state.position)
    }

    fn item_again(&mut self) -> Result<Value, Infallible> {
        Ok(self.state.item().unwrap_or(Value::NIL))
    }

    fn best(&mut self) -> Value {
        self.state.best
    }

    fn set_best(&mut self, key: Value) {
        self.state.best = key;
    }

    fn constant(&mut self, value: Value) -> Value {
        value
    }

    fn truthy(&mut self, value: Value) -> bool {
        value.is_truthy()
    }

    fn select(&mut self, test: bool, yes: Value, no: Value) -> Value {
        if test { yes } else { no }
    }

    fn successor(&mut self, fixnum: Value) -> Result<Value, Infallible> {
        Ok(fixnum.as_fixnum().map_or(fixnum, |number| Value::fixnum(number + 1)))
    }

    fn add(&mut self) -> Result<Value, Infallible> {
        // SAFETY: Ruby may raise during a turn.
        self.state.sum = unsafe { self.state.sum.plus(self.result) };
        Ok(self.state.total)
    }

    #[inline(always)]
    fn wins(&mut self, better: Ordering) -> Result<bool, Infallible> {
        Ok(ask_whether_wins(self, better))
    }

    fn append(&mut self, array: Value, item: Value) {
        // SAFETY: it is an Array that the loop has made.
        unsafe { array.as_array().unwrap_unchecked().push(item) };
    }

    #[inline(always)]
    fn call<const N: usize>(&mut self, helper: Helper<N>, arguments: [Value; N]) -> Value {
        // SAFETY: Ruby may raise during a turn, and a sink passes what its helper takes.
        unsafe { helper.invoke(arguments) }
    }

    #[inline(always)]
    fn end(&mut self, then: Then<Value>) -> Option<Value> {
        let state = &mut *self.state;
        match then {
            Then::Carry(total) => state.total = total,
            // SAFETY: a total that is appended to is a new Array.
            Then::Append(value) => unsafe {
                // A continuation may have come back to an earlier index, or to a later one.
                if state.recipe.delegate == Delegate::Initialize && state.length() != state.position {
                    sys::rb_ary_resize(state.total, state.position);
                }
                state.total.as_array().unwrap_unchecked().push(value);
            },
            Then::Return(found) => return Some(found),
        }
        None
    }

    #[inline(always)]
    fn end_if(&mut self, test: bool, then: Then<Value>) -> Option<Value> {
        if test { self.end(then) } else { None }
    }
}

#[inline(always)]
pub(super) fn numbers(fixnums: [Value; 3]) -> [i64; 3] {
    fixnums.map(|fixnum| fixnum.bits() as i64 >> 1)
}

/// Runs a recipe from the start.
///
/// # Safety
/// The method's frame must be current, and the arguments those that `lower::call::iterator` works out.
pub unsafe extern "C" fn iterate(
    recipe: u32,
    position: Value,
    limit: Value,
    step: Value,
    total: Value,
    inner: Option<Method>,
) -> Value {
    let ec = Ec::of_sole_ractor().unwrap_or_else(Ec::current);
    // SAFETY: the caller's promise.
    unsafe {
        let recipe = Recipe::from_bits(recipe).unwrap_unchecked();
        RunningLoop::start(ec, recipe, [position, limit, step], total, inner).finish(ec, None, None)
    }
}

/// The pc of a C frame that has a loop's state on its stack. If the interpreter returns to one, this calls `resume`.
#[inline]
pub fn continuation() -> usize {
    static CODE: OnceLock<usize> = OnceLock::new();
    *CODE.get_or_init(|| vm::private_call(resume))
}

/// Finishes the method whose template or native turns were running, and pops its frame.
///
/// # Safety
/// That frame must be current, with its state on its operand stack. It may raise.
pub unsafe extern "C" fn resume(ec: Ec) -> Value {
    let frame = ec.frame();
    // SAFETY: the caller's promise. A C frame's stack starts after the place of its environment, which may have moved.
    unsafe {
        frame.set_private_pc(0);
        let base = frame.caller().sp().add(ENV_WORDS as usize);
        let (result, is_popped) = match *std::slice::from_raw_parts(base, frame.sp().offset_from_unsigned(base)) {
            // The method that called the one that did the looping.
            [result] => (result, false),
            // `Class#new`, and what `initialize` gave.
            [object, _] => (object, false),
            [recipe, position, limit, step, total, error, ref turn @ ..] => {
                let ([position, limit, step], receiver) = (numbers([position, limit, step]), frame.receiver());
                let sum = match total.as_float().zip(error.as_float()) {
                    Some((total, error)) if position > 0 => Sum::Float { total, error },
                    Some(_) => Sum::Exact(Value::fixnum(limit)),
                    None => Sum::Exact(total),
                };
                let recipe = Recipe::from_bits(recipe.as_fixnum().unwrap_unchecked() as u32).unwrap_unchecked();
                let fetched = if let [item] = *turn { Some(item) } else { None };
                let turn = if let [item, result] = *turn { Some((item, result)) } else { None };
                let running = RunningLoop { recipe, receiver, position, limit, step, total, sum, best: error };
                (running.finish(ec, turn, fetched), recipe.is_wrapped())
            }
            _ => unreachable!("a template keeps {} slots", State::Error as usize + 1),
        };
        if !is_popped {
            ec.return_from_c(Some(result));
        }
        std::hint::black_box(result)
    }
}

/// Pops the frame of `Class#new`, to which `initialize` has returned natively, and gives the object.
///
/// # Safety
/// That frame must be current. A hook may raise.
pub unsafe extern "C" fn end_construction(ec: Ec) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        let object = ec.frame().peek(0);
        ec.return_from_c(Some(object));
        object
    }
}
