//! *Native turns*: a loop intrinsic whose site calls the block itself, as it would any Ruby code.
//!
//! Between those calls it calls a function here, which takes the result and pushes the block's next frame. The loop's state
//! is on the stack of the C method's frame, as a template's is. So `iterators::resume` can take over at any turn.

use super::iterators::{self, RunningLoop, numbers};
use super::recipes::{Delegate, Recipe, State, Walk};
use super::sinks::Sink;
use vm::abi::*;
use vm::{ControlFrame, Ec, Method, PlainBlock, Sum, Value, reentry};

/// All that is known of a loop when its site is compiled. It is a fixnum, whose lowest bits are those of the recipe.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Course(Value);

/// The operand stack of the frame that does the looping, while the block runs.
#[repr(C)]
struct Slots {
    course: Course,
    position: Value,
    limit: Value,
    step: Value,
    total: Value,
    best: Value,
    item: Value,
}

const _: () = assert!(size_of::<Slots>() == (State::Error as usize + 2) * size_of::<Value>());

/// In place of a recipe's bits, for functions that serve any.
const ANY: u32 = u32::MAX;

/// The address of the instance of `$function` for a recipe. The commonest have one to themselves.
macro_rules! instance {
    ($function:ident, $recipe:expr) => {
        instance!($function, $recipe;
            Items None Each, Items None Map, Items None Select, Items None Reject, Items None Find, Items None Any,
            Items None All, Items Each WithIndex, Items Each WithObject, Items Each Inject, Numbers None Each,
            Items None FindIndex, Once None Last)
    };
    ($function:ident, $recipe:expr; $($walk:ident $delegate:ident $sink:ident),*) => {
        match $recipe {
            $(Recipe { walk: Walk::$walk, delegate: Delegate::$delegate, sink: Sink::$sink } => {
                const BITS: u32 = Recipe { walk: Walk::$walk, delegate: Delegate::$delegate, sink: Sink::$sink }.bits();
                $function::<BITS> as *const () as usize
            })*
            _ => $function::<ANY> as *const () as usize,
        }
    };
}

impl Course {
    /// The slots of the VM's stack that two C frames and the state take, with the block's result.
    pub const ROOM: usize = 2 * (ENV_WORDS + CFP_SIZE / WORD) as usize + size_of::<Slots>() / WORD as usize + 1;

    /// `None` for a sum, whose state may be no Ruby value.
    pub fn new(recipe: Recipe, PlainBlock { local_count, arity, traits }: PlainBlock) -> Option<Self> {
        let [a, b, c, d] = recipe.bits().to_le_bytes();
        let number = i64::from_le_bytes([a, b, c, d, local_count, arity, traits, 0]);
        (recipe.sink != Sink::Sum).then(|| Self(Value::fixnum(number)))
    }

    pub fn value(self) -> Value {
        self.0
    }

    /// The function that starts the loop. It takes the course, and then what `iterate` takes after its recipe.
    pub fn first_turn(self) -> usize {
        instance!(first_turn, self.recipe::<ANY>())
    }

    /// The function that takes the context and the block's result.
    pub fn next_turn(self) -> usize {
        instance!(next_turn, self.recipe::<ANY>())
    }

    #[inline(always)]
    fn recipe<const KNOWN: u32>(self) -> Recipe {
        let bits = if KNOWN == ANY { (self.0.bits() >> 1) as u32 } else { KNOWN };
        // SAFETY: either is from `Recipe::bits`.
        unsafe { Recipe::from_bits(bits).unwrap_unchecked() }
    }

    #[inline(always)]
    fn block(self) -> PlainBlock {
        let [_, _, _, _, local_count, arity, traits, _] = (self.0.bits() >> 1).to_le_bytes();
        PlainBlock { local_count, arity, traits }
    }
}

/// Like `next_turn`, this returns `UNDEF` with the block's frame pushed, or the method's result with its frame popped.
///
/// # Safety
/// As for `iterate`, and the stack must have room for the frames.
unsafe extern "C" fn first_turn<const KNOWN: u32>(
    course: Course,
    position: Value,
    limit: Value,
    step: Value,
    total: Value,
    inner: Option<Method>,
) -> Value {
    let (ec, recipe) = (Ec::of_sole_ractor().unwrap_or_else(Ec::current), course.recipe::<KNOWN>());
    let outer = ec.frame();
    // SAFETY: the caller's promise.
    unsafe {
        let running = RunningLoop::start(ec, recipe, [position, limit, step], total, inner);
        let frame = ec.frame();
        let Some(item) = running.item() else { return leave(ec, &running, None) };
        let slots = frame.sp().cast::<Slots>();
        slots.write(Slots { course, position, limit, step, total: running.total, best: running.best, item });
        frame.set_sp(slots.add(1).cast());
        let continuation = iterators::continuation();
        frame.start_private_code(continuation);
        if recipe.is_wrapped() {
            outer.start_private_code(continuation);
        }
        push_block(ec, frame, course, &running, item)
    }
}

/// # Safety
/// The frame that does the looping must be current, as `first_turn` has left it, unless a `break` has popped the
/// method's frames. It may raise.
unsafe extern "C" fn next_turn<const KNOWN: u32>(ec: Ec, result: Value) -> Value {
    let frame = ec.frame();
    if !frame.is_c() {
        return result;
    }
    // SAFETY: the caller's promise.
    unsafe {
        let slots = frame.sp().cast::<Slots>().sub(1);
        let Slots { course, position, limit, step, total, best, item } = slots.read();
        let (recipe, [position, limit, step]) = (course.recipe::<KNOWN>(), numbers([position, limit, step]));
        if recipe.keeps_state_on_heap() && reentry::is_possible(frame) {
            frame.push(result);
            return hand_over(ec, recipe);
        }
        let (receiver, sum) = (frame.receiver(), Sum::Exact(total));
        let mut running = RunningLoop { recipe, receiver, position, limit, step, total, sum, best };
        if let Some(found) = running.take(item, result) {
            return leave(ec, &running, Some(found));
        }
        let Some(item) = running.item() else { return leave(ec, &running, None) };
        ((*slots).position, (*slots).item) = (Value::fixnum(running.position), item);
        ((*slots).total, (*slots).best) = (running.total, running.best);
        push_block(ec, frame, course, &running, item)
    }
}

#[inline(always)]
unsafe fn push_block(ec: Ec, frame: ControlFrame, course: Course, running: &RunningLoop, item: Value) -> Value {
    let block = course.block();
    // SAFETY: the caller's promise. The site has described its block, and made sure of the room.
    unsafe {
        let (pair, alone) = (running.recipe.sink.pair(item, || running.total), [item]);
        let arguments = pair.as_ref().map_or_else(|| block.spread(&alone), |pair| Some(pair));
        let Some((literal, arguments)) = frame.env().own_block_handler().as_literal().zip(arguments) else {
            return hand_over(ec, running.recipe);
        };
        ec.push_block(frame, literal.new_frame(), block, arguments);
    }
    Value::UNDEF
}

/// Pops the method's frames, and returns its result.
#[inline(always)]
unsafe fn leave(ec: Ec, running: &RunningLoop, found: Option<Value>) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        let result = running.conclude(ec, found);
        ec.return_from_c(Some(result));
        result
    }
}

/// Has `iterators` finish the loop.
#[cold]
#[inline(never)]
unsafe fn hand_over(ec: Ec, recipe: Recipe) -> Value {
    // SAFETY: the caller's promise. The outer method's frame takes the inner one's result.
    unsafe {
        let result = iterators::resume(ec);
        if !recipe.is_wrapped() {
            return result;
        }
        ec.frame().push(result);
        iterators::resume(ec)
    }
}
