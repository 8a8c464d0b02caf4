//! Runs the hottest C iterators, for calls that pass a block literal: from the start, or from where a region left off.
//! Each runs under the C method's own frame and does what that does, but pushes the block's frame itself, which saves
//! most of the cost of `rb_yield`.

use std::ffi::c_int;
use std::sync::OnceLock;

use super::recipes::{RECIPES, Recipe, Sink, Source, State};
use super::sum::Sum;
use super::{reentry, sinks};
use vm::abi::*;
use vm::{Captured, ControlFrame, Ec, FrameStart, Method, Value, sys};

/// A block with more parameters is left to the VM. Every native frame has this many slots to spare.
const ARITY_LIMIT: usize = 4;

#[derive(Clone, Copy)]
struct Block {
    ec: Ec,
    /// With its arity, and whether it spreads an array. `None` if the VM must set up its arguments.
    plain: Option<(Captured, usize, bool)>,
}

impl Block {
    fn given(ec: Ec) -> Self {
        // Near the end of the machine stack, the VM's way raises as it should.
        let literal = ec.frame().env().block_handler().as_literal().filter(|_| ec.has_machine_stack_to_spare());
        let plain =
            literal.and_then(|block| block.iseq().plain_arity().map(|(arity, spreads)| (block, arity, spreads)));
        Self { ec, plain: plain.filter(|&(_, arity, _)| arity <= ARITY_LIMIT) }
    }

    /// `None` if the VM's stack is full.
    #[inline(always)]
    unsafe fn run(self, block: Captured, arguments: &[Value]) -> Option<Value> {
        let (frame, new) = (self.ec.frame(), block.new_frame());
        let sp = frame.sp();
        // SAFETY: the arguments fit the spare slots and the block's parameters.
        unsafe {
            arguments.iter().for_each(|&argument| frame.push(argument));
            if self.ec.push_frame(FrameStart { flags: new.flags | FRAME_FINISH, ..new }, arguments.len()) {
                return Some(sys::rb_vm_exec(self.ec));
            }
            frame.set_sp(sp);
        }
        None
    }

    #[inline(always)]
    unsafe fn call(self, value: Value) -> Value {
        let alone = [value];
        if let Some((block, arity, spreads)) = self.plain
            && let Some(arguments) = if spreads { value.items() } else { Some(&alone[..]) }
            // SAFETY: the caller's promise.
            && let Some(result) = unsafe { self.run(block, &arguments[..arity.min(arguments.len())]) }
        {
            return result;
        }
        // SAFETY: likewise.
        unsafe { self.ec.as_c_block(|| sys::rb_yield(value)) }
    }

    #[inline(always)]
    unsafe fn call_with_two(self, pair: [Value; 2]) -> Value {
        // SAFETY: the caller's promise.
        unsafe {
            let result = self.plain.and_then(|(block, arity, _)| self.run(block, &pair[..arity.min(2)]));
            result.unwrap_or_else(|| self.ec.as_c_block(|| sys::rb_yield_values2(2, pair.as_ptr())))
        }
    }
}

/// A loop in progress. Its objects are on the machine stack, where the collector finds them.
struct Iteration {
    recipe: &'static Recipe,
    receiver: Value,
    position: i64,
    limit: i64,
    step: i64,
    total: Value,
    sum: Sum,
    best: Value,
}

impl Iteration {
    fn items(&self) -> &[Value] {
        self.receiver.items().unwrap_or_default()
    }

    fn item(&self) -> Option<Value> {
        let at_position = || self.items().get(usize::try_from(self.position).ok()?).copied();
        match self.recipe.source {
            Source::Items | Source::Backwards => at_position(),
            Source::Absent => (self.position == 0).then_some(self.total),
            Source::Indices => at_position().map(|_| Value::fixnum(self.position)),
            _ => (self.position.cmp(&self.limit) != self.step.cmp(&0)).then(|| Value::fixnum(self.position)),
        }
    }

    /// Takes the block's result, and moves on. Returns the method's result if that ends the search.
    #[inline(always)]
    unsafe fn take(&mut self, item: Value, result: Value) -> Option<Value> {
        let (passes, total) = (result.is_truthy(), self.total);
        // SAFETY: a total that is collected in is a new Array.
        let append = |value| unsafe { sys::rb_ary_push(total, value) };
        self.total = match self.recipe.sink {
            Sink::Inject | Sink::Last => result,
            // A continuation has come back to an earlier index, or to a later one.
            Sink::Map if self.recipe.source == Source::Fresh && self.items().len() as i64 != self.position => {
                // SAFETY: it is the new Array.
                unsafe { sys::rb_ary_push(sys::rb_ary_resize(total, self.position), result) }
            }
            Sink::Map => append(result),
            Sink::Select if passes => append(self.item().unwrap_or(Value::NIL)),
            Sink::Reject if !passes => append(item),
            Sink::FilterMap if passes => append(result),
            // SAFETY: the caller's promise.
            Sink::FlatMap => unsafe { sinks::concatenate(total, result) },
            // SAFETY: likewise.
            Sink::GroupBy => unsafe { sinks::group(total, item, result) },
            Sink::MinBy | Sink::MaxBy => {
                let sign = if self.recipe.sink == Sink::MinBy { -1 } else { 1 };
                // SAFETY: likewise.
                let wins = unsafe { sinks::wins(Value::fixnum(self.position), result, self.best, sign) }.is_truthy();
                self.best = if wins { result } else { self.best };
                if wins { item } else { total }
            }
            Sink::WithIndex => Value::fixnum(total.as_fixnum()? + 1),
            Sink::Count => Value::fixnum(total.as_fixnum()? + i64::from(passes)),
            Sink::Sum => {
                // SAFETY: the caller's promise.
                self.sum = unsafe { self.sum.plus(result) };
                total
            }
            Sink::Find if passes => return Some(item),
            Sink::FindIndex if passes => return Some(Value::fixnum(self.position)),
            Sink::Any | Sink::None if passes => return Some(Value::boolean(self.recipe.sink == Sink::Any)),
            Sink::All if !passes => return Some(Value::FALSE),
            _ => total,
        };
        if self.recipe.source == Source::Backwards {
            self.position = self.position.min(self.items().len() as i64);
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

    /// The method's result, and what its inner method gives unless a search ends that. `turn` is an item and its
    /// block's result, and `fetched` an item that the block has yet to get.
    unsafe fn finish(
        mut self,
        ec: Ec,
        mut turn: Option<(Value, Value)>,
        mut fetched: Option<Value>,
    ) -> (Value, Option<Value>) {
        let (block, frame, shares) = (Block::given(ec), ec.frame(), self.recipe.keeps_state_on_heap());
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
                if let Some(found) = found {
                    return (found, None);
                }
                let Some(item) = fetched.take().or_else(|| self.item()) else { break };
                let result = match self.recipe.sink {
                    Sink::WithIndex | Sink::WithObject => block.call_with_two([item, self.total]),
                    Sink::Inject => block.call_with_two([self.total, item]),
                    _ => block.call(item),
                };
                turn = Some((item, result));
            }
        }
        let result = match self.recipe.sink {
            Sink::Each | Sink::WithIndex => self.receiver,
            Sink::Sum => self.sum.value(),
            sink => sink.otherwise().unwrap_or(self.total),
        };
        (result, Some(self.receiver))
    }
}

fn numbers(fixnums: [Value; 3]) -> [i64; 3] {
    fixnums.map(|fixnum| fixnum.bits() as i64 >> 1)
}

/// Runs a recipe from the start.
///
/// # Safety
/// The method's frame must be current, and the arguments those that `lower::call::iterator` works out.
pub unsafe extern "C" fn iterate(
    recipe: usize,
    position: Value,
    limit: Value,
    step: Value,
    mut total: Value,
    inner: Option<Method>,
) -> Value {
    let (ec, recipe, [position, limit, step]) = (Ec::current(), &RECIPES[recipe], numbers([position, limit, step]));
    let frame = ec.frame();
    let mut receiver = frame.receiver();
    if recipe.sink == Sink::GroupBy {
        total = sys::rb_hash_new();
    } else if recipe.sink.collects() {
        total = sys::rb_ary_new_capa(match (recipe.sink, recipe.source) {
            (Sink::Map | Sink::Select, Source::Items) => receiver.items().map_or(0, <[Value]>::len),
            (_, Source::Fresh) => (limit + 1) as usize,
            _ => 0,
        });
    }
    // SAFETY: the caller's promise. Every native frame has room for two C frames.
    unsafe {
        if let Some(inner) = inner {
            receiver = if recipe.source == Source::Fresh { total } else { receiver };
            let env = [inner.value().bits(), frame.env().block_handler().bits(), recipe.inner_flags()];
            ec.push_bare_frame(None, receiver, env, frame.sp());
        }
        let (result, of_inner) =
            Iteration { recipe, receiver, position, limit, step, total, sum: Sum::Exact(total), best: Value::NIL }
                .finish(ec, None, None);
        if inner.is_some() {
            ec.return_from_c(of_inner);
        }
        result
    }
}

/// The pc of a template's C frame. If the interpreter returns to one, this calls `resume`.
pub fn continuation() -> usize {
    static CODE: OnceLock<usize> = OnceLock::new();
    *CODE.get_or_init(|| vm::private_call(resume))
}

/// Finishes the method whose template a region was running, and pops its frame.
///
/// # Safety
/// That frame must be current, with its state on its operand stack. It may raise.
pub unsafe extern "C" fn resume(ec: Ec) -> Value {
    let frame = ec.frame();
    // SAFETY: the caller's promise. A C frame's stack starts after the place of its environment, which may have moved.
    unsafe {
        frame.set_private_pc(0);
        let base = frame.caller().sp().add(ENV_WORDS as usize);
        let (result, returned) = match *std::slice::from_raw_parts(base, frame.sp().offset_from_unsigned(base)) {
            // The method that called the one that did the looping.
            [result] => (result, Some(result)),
            [recipe, position, limit, step, total, error, ref turn @ ..] => {
                let ([position, limit, step], receiver) = (numbers([position, limit, step]), frame.receiver());
                let sum = match total.as_float().zip(error.as_float()) {
                    Some((total, error)) if position > 0 => Sum::Float { total, error },
                    Some(_) => Sum::Exact(Value::fixnum(limit)),
                    None => Sum::Exact(total),
                };
                let recipe = &RECIPES[recipe.as_fixnum().unwrap_unchecked() as usize];
                let fetched = if let [item] = *turn { Some(item) } else { None };
                let turn = if let [item, result] = *turn { Some((item, result)) } else { None };
                let (result, of_inner) = Iteration { recipe, receiver, position, limit, step, total, sum, best: error }
                    .finish(ec, turn, fetched);
                (result, if recipe.is_wrapped() { of_inner } else { Some(result) })
            }
            _ => unreachable!("a template keeps {} slots", State::Error as usize + 1),
        };
        ec.return_from_c(returned);
        std::hint::black_box(result)
    }
}

/// # Safety
/// The method's frame must be current, as for the next two.
pub unsafe extern "C" fn hash_each(hash: Value, original: extern "C" fn(Value) -> Value) -> Value {
    if !matches!(Block::given(Ec::current()).plain, Some((_, 2.., _))) {
        return original(hash);
    }
    // SAFETY: the caller's promise. The block takes at least two arguments.
    unsafe { visit_pairs(hash, |block, pair| block.call_with_two(pair)) }
}

pub unsafe extern "C" fn hash_each_key(hash: Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe { visit_pairs(hash, |block, [key, _]| block.call(key)) }
}

pub unsafe extern "C" fn hash_each_value(hash: Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe { visit_pairs(hash, |block, [_, value]| block.call(value)) }
}

unsafe fn visit_pairs<F: Fn(Block, [Value; 2]) -> Value + Copy>(hash: Value, visit: F) -> Value {
    unsafe extern "C" fn step<F: Fn(Block, [Value; 2]) -> Value + Copy>(
        key: Value,
        value: Value,
        state: usize,
    ) -> c_int {
        // SAFETY: it is the pair below.
        let (block, visit) = unsafe { *(state as *const (Block, F)) };
        visit(block, [key, value]);
        0
    }
    let state = (Block::given(Ec::current()), visit);
    // SAFETY: the caller's promise.
    unsafe { sys::rb_hash_foreach(hash, step::<F>, &raw const state as usize) };
    hash
}
