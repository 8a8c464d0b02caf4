//! `--trace-exits`: the stacks from which frames were handed to the interpreter.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use vm::{Marker, ProfiledStack};

const DEEPEST: usize = 2048;
/// Each keeps its methods alive. Past these, only those already seen are counted.
const MOST_STACKS: usize = 4096;

static SAMPLE_RATE: OnceLock<u32> = OnceLock::new();
/// Whoever holds this does not call the VM, so neither the collector nor a fork finds it held.
static STACKS: Mutex<BTreeMap<ProfiledStack, u64>> = Mutex::new(BTreeMap::new());

pub fn start(sample_rate: u32) {
    _ = SAMPLE_RATE.set(sample_rate);
}

/// For the current frame, which is complete.
pub fn note() {
    static SEEN: AtomicU64 = AtomicU64::new(0);
    if SAMPLE_RATE.get().is_some_and(|&rate| SEEN.fetch_add(1, Relaxed).is_multiple_of(rate.into())) {
        let stack = ProfiledStack::current(DEEPEST);
        if let Ok(mut stacks) = STACKS.lock()
            && (stacks.len() < MOST_STACKS || stacks.contains_key(&stack))
        {
            *stacks.entry(stack).or_default() += 1;
        }
    }
}

/// With how often each was sampled.
pub fn all() -> BTreeMap<ProfiledStack, u64> {
    STACKS.lock().map(|stacks| stacks.clone()).unwrap_or_default()
}

pub fn mark(marker: &Marker) {
    if let Ok(stacks) = STACKS.lock() {
        stacks.keys().flat_map(ProfiledStack::frames).for_each(|frame| marker.pin(frame));
    }
}
