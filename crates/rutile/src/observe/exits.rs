//! `--trace-exits`: the stacks from which frames were handed to the interpreter.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use vm::{Ec, Value, sys};

const DEEPEST: usize = 2048;
/// Each keeps its methods alive. Past these, only those already seen are counted.
const MOST_STACKS: usize = 4096;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stack {
    /// From the innermost: a method or an ISEQ, and its line.
    pub frames: Vec<(Value, i32)>,
    /// Of the instruction that the interpreter went on with.
    pub opcode: i32,
}

static SAMPLE_RATE: OnceLock<u32> = OnceLock::new();
/// Whoever holds this does not call the VM, so neither the collector nor a fork finds it held.
static STACKS: Mutex<BTreeMap<Stack, u64>> = Mutex::new(BTreeMap::new());

pub fn start(sample_rate: u32) {
    _ = SAMPLE_RATE.set(sample_rate);
}

/// For the current frame, which is complete.
pub fn note() {
    static SEEN: AtomicU64 = AtomicU64::new(0);
    if SAMPLE_RATE.get().is_some_and(|&rate| SEEN.fetch_add(1, Relaxed).is_multiple_of(rate.into())) {
        let stack = current_stack();
        if let Ok(mut stacks) = STACKS.lock()
            && (stacks.len() < MOST_STACKS || stacks.contains_key(&stack))
        {
            *stacks.entry(stack).or_default() += 1;
        }
    }
}

fn current_stack() -> Stack {
    let (mut frames, mut lines) = (vec![Value::NIL; DEEPEST], vec![0; DEEPEST]);
    // SAFETY: both have that much room.
    let depth = unsafe { sys::rb_profile_frames(0, DEEPEST as i32, frames.as_mut_ptr(), lines.as_mut_ptr()) };
    let (line, opcode) = Ec::current().frame().next_instruction();
    // The VM gives the line of the instruction before.
    lines[0] = line as i32;
    Stack { frames: frames.iter().copied().zip(lines).take(depth as usize).collect(), opcode }
}

/// With how often each was sampled.
pub fn all() -> BTreeMap<Stack, u64> {
    STACKS.lock().map(|stacks| stacks.clone()).unwrap_or_default()
}

/// # Safety
/// The collector must be marking.
pub unsafe fn mark() {
    if let Ok(stacks) = STACKS.lock() {
        // SAFETY: the caller's promise. This kind of mark also pins.
        stacks.keys().flat_map(|stack| &stack.frames).for_each(|&(frame, _)| unsafe { sys::rb_gc_mark(frame) });
    }
}
