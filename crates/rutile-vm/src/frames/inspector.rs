//! The frame that our iterators do without, for the tools that would see it.
//!
//! Between `each` and the block, an Enumerable method has a frame for a block of its own, written in C. Backtraces
//! leave it out because it has no pc, but a region's block must return to a frame that has one. So we only flag the
//! frame of `each`. Debuggers and profilers are told of the other, and it is pushed where a hook could ask what method
//! runs.

use crate::abi::*;
use crate::handles::{ControlFrame, Ec, Inspector, Record, Trace, Value};
use crate::sys;

impl Ec {
    /// The frames from `frame` outwards, to the end of the stack.
    #[inline]
    pub(super) fn frames_from(self, frame: Option<ControlFrame>) -> impl Iterator<Item = ControlFrame> {
        let end = self.get(EC_VM_STACK) + self.get(EC_VM_STACK_WORDS) * WORD as usize;
        std::iter::successors(frame, |frame| Some(frame.below())).take_while(move |frame| frame.address() < end)
    }

    /// Whether the VM would have a C block's frame on top of this one. That is gone by the time `each` fires its event.
    pub(super) fn lacks_frame_above(self, frame: ControlFrame) -> bool {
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

    /// Pushes the frame of the C block. Returns false if the stack is nearly full.
    #[cold]
    unsafe fn push_c_block(self) -> bool {
        let (each, method) = (self.frame(), self.frame().below());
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
    frame.map_or(Value::NIL, |frame| Value::fixnum(1 + ec.depth_from(frame.below())))
}
