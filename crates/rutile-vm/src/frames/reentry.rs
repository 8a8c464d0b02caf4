//! What an iterator keeps on the heap, where a continuation does not restore it.
//!
//! Once `continuation` is loaded, such methods are left to the VM. So this serves only the loops that were under way
//! at that moment, and the address of its frame tells each of those from the rest for good.

use std::sync::{Mutex, PoisonError};

use crate::abi::ENV_ESCAPED;
use crate::handles::{ControlFrame, Value};
use crate::state::continuations_are_loaded;
use crate::sys;

/// A loop's total and its best key.
pub type HeapState = [Value; 2];

/// Each frame's address, with that of a `HeapState` that the collector marks.
static LOOPS: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());

/// Whether a continuation may lead back into the loop that has this frame. Making one moves every environment.
#[inline]
pub fn is_possible(frame: ControlFrame) -> bool {
    continuations_are_loaded() && frame.ruby_caller().is_some_and(|caller| caller.env().has(ENV_ESCAPED))
}

fn find(frame: ControlFrame) -> Option<*mut HeapState> {
    let loops = LOOPS.lock().unwrap_or_else(PoisonError::into_inner);
    loops.iter().find(|(address, _)| *address == frame.address()).map(|&(_, kept)| kept as *mut HeapState)
}

#[cold]
pub fn recall(frame: ControlFrame) -> Option<HeapState> {
    // SAFETY: it is never freed, and only the loop's own thread uses it.
    find(frame).map(|kept| unsafe { kept.read() })
}

/// # Safety
/// Registering the state with the collector may raise for lack of memory.
#[cold]
pub unsafe fn keep(frame: ControlFrame, values: HeapState) {
    let add = || {
        let kept = Box::leak(Box::new([Value::NIL; 2]));
        // SAFETY: the caller's promise. The slots last as long as the process.
        kept.iter_mut().for_each(|slot| unsafe { sys::rb_gc_register_address(slot) });
        let kept = std::ptr::from_mut(kept);
        LOOPS.lock().unwrap_or_else(PoisonError::into_inner).push((frame.address(), kept as usize));
        kept
    };
    // SAFETY: as in `recall`.
    unsafe { find(frame).unwrap_or_else(add).write(values) }
}
