//! For profilers, a chain of frame pointers through the native frames. Each machine's `chain.rs` emits its upkeep.
//!
//! The frame pointer is `EntryFrame`, which stays put under one entry, so the chain grows at its other end. The record
//! there always names the innermost call, and each call first copies the one that was there to the stack:
//!
//! ```text
//! EntryFrame ─▶ (next, latest call) ─▶ (next, the call before) ─▶ … ─▶ (next, entry routine) ─▶ (C's record, C)
//! ```

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static IS_ON: AtomicBool = AtomicBool::new(false);

/// Turns the chain on. It must be called before any code is made.
pub fn link_frames() {
    IS_ON.store(true, Relaxed);
}

#[inline]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Bytes of machine stack that a native call takes: a return address and the caller's `Stack`, and perhaps a record.
#[inline]
pub fn call_size() -> u32 {
    if is_on() { 32 } else { 16 }
}
