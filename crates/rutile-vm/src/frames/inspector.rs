//! The frame that our iterators do without, for the tools that would see it.
//!
//! Between `each` and the block, an Enumerable method has a frame for a block of its own, written in C. Backtraces leave
//! it out because it has no pc, but a region's block must return to a frame that has one. So we only flag the frame of
//! `each`. Debuggers and profilers are told of the other, and it is pushed where a hook could ask what method runs.

use std::ffi::c_int;

use crate::abi::*;
use crate::calls::MethodBody;
use crate::handles::{ControlFrame, Ec, Inspector, Record, Trace, Value};
use crate::sys::{self, detoured};

impl Ec {
    /// From `frame` outwards, to the end of the stack.
    fn frames_from(self, frame: Option<ControlFrame>) -> impl Iterator<Item = ControlFrame> {
        let end = self.get(EC_VM_STACK) + self.get(EC_VM_STACK_WORDS) * WORD as usize;
        std::iter::successors(frame, |frame| Some(frame.caller())).take_while(move |frame| frame.address() < end)
    }

    /// Whether the VM would have a C block's frame on top of this one. That is gone by the time `each` fires its event.
    fn lacks_frame_above(self, frame: ControlFrame) -> bool {
        let is_its_return =
            |trace: Trace| trace.get(TRACE_FRAME) == frame && trace.get(TRACE_EVENT) & EVENT_C_CALL_OR_RETURN != 0;
        frame.env().has(FRAME_LACKS_C_BLOCK) && !self.get(EC_TRACE).is_some_and(is_its_return)
    }

    fn depth_from(self, frame: ControlFrame) -> i64 {
        self.frames_from(Some(frame)).map(|frame| 1 + i64::from(self.lacks_frame_above(frame))).sum()
    }

    /// Does what the C block would do in its own frame, if the current one lacks that.
    ///
    /// # Safety
    /// The current frame must be an iterator's. It may raise.
    #[inline]
    pub unsafe fn as_c_block<T>(self, work: impl FnOnce() -> T) -> T {
        let frame = self.frame();
        let is_watched = self.listens_for(EVENT_RAISE | EVENT_C_CALL_OR_RETURN) || crate::allocations_are_traced();
        // SAFETY: the caller's promise.
        let is_pushed = is_watched && frame.env().has(FRAME_LACKS_C_BLOCK) && unsafe { self.push_c_block() };
        let result = work();
        if is_pushed {
            self.set(EC_CFP, frame);
            frame.env().add_flag(FRAME_LACKS_C_BLOCK);
        }
        result
    }

    /// False if the stack is nearly full.
    #[cold]
    unsafe fn push_c_block(self) -> bool {
        let (each, method) = (self.frame(), self.frame().caller());
        if each.sp() as usize + 4 * CFP_SIZE as usize > each.address() {
            return false;
        }
        // SAFETY: the stack has room. Nothing calls the block, which stands where an ISEQ would.
        unsafe {
            let code = sys::rb_vm_ifunc_new(0, 0, 0, -1);
            let env = [Value::FALSE.bits(), method.env().address() as u64 | POINTER_TAG, FRAME_IFUNC | FRAME_C];
            let frame = self.write_bare_frame(None, method.receiver(), env, each.sp());
            frame.set(CFP_ISEQ, code);
            each.env().remove_flag(FRAME_LACKS_C_BLOCK);
            self.show(frame);
        }
        true
    }
}

pub extern "C" fn current_depth() -> Value {
    let ec = Ec::current();
    Value::fixnum(ec.depth_from(ec.frame()))
}

/// # Safety
/// It raises if the inspector has no such frame.
pub unsafe extern "C" fn frame_depth(inspector: Inspector, index: i64) -> Value {
    // SAFETY: the caller's promise.
    unsafe { sys::rb_debug_inspector_frame_self_get(inspector, index) };
    let (ec, innermost) = (inspector.get(INSPECTOR_EC), inspector.get(INSPECTOR_FRAME));
    let frame = ec.frames_from(Some(innermost)).filter(|frame| frame.is_listed()).nth(index as usize);
    frame.map_or(Value::NIL, |frame| Value::fixnum(1 + ec.depth_from(frame.caller())))
}

fn is_profiled(frame: ControlFrame) -> bool {
    let runs_c_method =
        || sys::rb_vm_frame_method_entry_unchecked(frame).is_some_and(|it| matches!(it.body(), MethodBody::C(_)));
    (!frame.is_c() && frame.get(CFP_PC) != 0) || runs_c_method()
}

/// A profiler names a C block's frame after its method. This may run in a signal handler.
///
/// # Safety
/// `frames` must have that much room, and so must `lines` unless it is null.
pub unsafe fn profile_frames(ec: Ec, skipped: c_int, room: c_int, frames: *mut Value, lines: *mut c_int) -> c_int {
    type Original = extern "C" fn(Ec, c_int, c_int, *mut Value, *mut c_int) -> c_int;
    // Each missing entry, with its place among those that are asked for.
    let missing = || {
        // SAFETY: a thread that is starting has no frame yet.
        let innermost = unsafe { ControlFrame::at(ec.get(EC_CFP_ADDRESS)) };
        let entries = ec.frames_from(innermost).filter(|&frame| is_profiled(frame)).flat_map(move |frame| {
            let lacking = ec.lacks_frame_above(frame).then(|| frame.caller().env().method());
            lacking.into_iter().chain([None])
        });
        (-skipped.max(0)..room).zip(entries).filter_map(|(place, method)| Some((place, method?.value())))
    };
    let passed_over = missing().take_while(|&(place, _)| place < 0).count() as c_int;
    // SAFETY: the detour is in place, and the rest is the caller's promise.
    unsafe {
        let original = std::mem::transmute::<usize, Original>(detoured::thread_profile_frames.address());
        let mut count = original(ec, skipped - passed_over, room, frames, lines);
        for (place, method) in missing().filter(|&(place, _)| place >= 0) {
            count = room.min(count + 1);
            insert(frames, count, place, method);
            if !lines.is_null() {
                insert(lines, count, place, 0);
            }
        }
        count
    }
}

/// The last of the `count` items drops out.
unsafe fn insert<T>(items: *mut T, count: c_int, place: c_int, item: T) {
    // SAFETY: the caller's promise that there is room for that many, and that the place is among them.
    unsafe {
        let at = items.add(place as usize);
        at.copy_to(at.add(1), (count - place - 1) as usize);
        at.write(item);
    }
}
