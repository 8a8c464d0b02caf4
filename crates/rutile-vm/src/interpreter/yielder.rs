//! Calls a block for C or for a helper. One that has code and only leading parameters is entered directly.

use crate::abi::*;
use crate::code::PlainBlock;
use crate::frames::FrameStart;
use crate::handles::{BlockHandler, Captured, ControlFrame, Ec, Env, Record, Value};
use crate::sys;

impl PlainBlock {
    /// The arguments as the block gets them. `None` if an argument would have to be asked for an Array.
    ///
    /// # Safety
    /// The slice must not be used once Ruby code or the collector has run.
    #[inline(always)]
    pub unsafe fn spread(self, arguments: &[Value]) -> Option<&[Value]> {
        match *arguments {
            // SAFETY: the caller's promise. The items are not in the handle.
            [alone] if self.spreads() => Some(unsafe { &*std::ptr::from_ref(alone.as_array()?.as_slice()) }),
            _ => Some(arguments),
        }
    }
}

impl Ec {
    /// Pushes a block's frame for native code, which needs no pc.
    ///
    /// # Safety
    /// `caller` must be the current frame, `block` must describe the ISEQ, and the stack must have room.
    #[inline(always)]
    pub unsafe fn push_block(self, caller: ControlFrame, new: FrameStart, block: PlainBlock, arguments: &[Value]) {
        let (frame, locals, count) = (caller.callee(), caller.sp(), usize::from(block.local_count));
        let given = &arguments[..arguments.len().min(block.arity.into())];
        // SAFETY: the caller's promise. There are seldom more than a few locals, and volatile stores keep the loop plain.
        let (env, base) = unsafe {
            for index in 0..count {
                locals.add(index).write_volatile(given.get(index).copied().unwrap_or(Value::NIL));
            }
            let base = locals.add(count + ENV_WORDS as usize);
            (Env::at(base.sub(1) as usize).unwrap_unchecked(), base)
        };
        env.set(ENV_METHOD, new.owner);
        env.set(ENV_SPECIAL, new.special);
        env.set(ENV_FLAGS, new.flags | block.frame_flags());
        frame.set(CFP_PC, 0);
        frame.set(CFP_SP, base as usize);
        frame.set(CFP_ISEQ, new.iseq);
        frame.set(CFP_SELF, new.receiver);
        frame.set(CFP_EP, env);
        frame.set(CFP_BLOCK_CODE, 0);
        frame.set(CFP_JIT_RETURN, 0);
        self.show(frame);
    }

    /// Calls a block, as a lambda or not. Gives `None`, before any effect, if the VM must do that.
    ///
    /// # Safety
    /// The block may raise.
    #[inline(always)]
    pub unsafe fn call_block(self, mut new: FrameStart, is_lambda: bool, arguments: &[Value]) -> Option<Value> {
        /// More than a frame takes whose ISEQ has a `Start`.
        const ROOM: usize = 2 * 256 * WORD as usize + 4 * CFP_SIZE as usize;
        let caller = self.frame();
        let block = new.iseq.start()?.as_plain_block()?;
        // Near the end of either stack, the VM's way raises as it should.
        let has_room = caller.sp() as usize + ROOM < caller.address() && self.has_machine_stack_to_spare();
        if !has_room || !Self::may_enter_directly() || (is_lambda && arguments.len() != block.arity.into()) {
            return None;
        }
        new.flags |= FRAME_FINISH | if is_lambda { FRAME_LAMBDA } else { 0 };
        // SAFETY: the caller's promise. The arguments are copied before the block runs.
        unsafe {
            let arguments = if is_lambda { arguments } else { block.spread(arguments)? };
            self.push_block(caller, new, block, arguments);
            Some(self.run_natively())
        }
    }
}

impl BlockHandler {
    /// The block, if it is written in Ruby, and for a Proc whether that is a lambda.
    #[inline(always)]
    pub fn as_ruby_block(self) -> Option<(Captured, Option<bool>)> {
        if let Some(literal) = self.as_literal() {
            return Some((literal, None));
        }
        let procedure = self.as_proc()?;
        Some((procedure.literal()?, Some(procedure.is_lambda())))
    }
}

/// The block that the current C method was given.
#[derive(Clone, Copy)]
pub struct Yielder {
    ec: Ec,
    literal: Option<Captured>,
}

impl Yielder {
    #[inline]
    pub fn given(ec: Ec) -> Self {
        Self { ec, literal: ec.frame().env().block_handler().as_literal() }
    }

    /// How many parameters the block has, if they are all leading ones.
    #[inline]
    pub fn plain_arity(self) -> Option<u8> {
        let iseq = self.literal?.iseq();
        iseq.start().map_or_else(|| iseq.as_plain_block(), |start| start.as_plain_block()).map(|block| block.arity)
    }

    /// # Safety
    /// The method's frame must be current. The block may raise.
    #[inline(always)]
    pub unsafe fn call(self, value: Value) -> Value {
        // SAFETY: the caller's promise.
        unsafe { self.call_with(&[value]) }
    }

    /// # Safety
    /// The method's frame must be current. The block may raise.
    #[inline(always)]
    pub unsafe fn call_with_two(self, pair: [Value; 2]) -> Value {
        // SAFETY: the caller's promise.
        unsafe { self.call_with(&pair) }
    }

    /// # Safety
    /// As for `call`. The arguments are copied before any Ruby code runs.
    #[inline(always)]
    pub unsafe fn call_with(self, arguments: &[Value]) -> Value {
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(block) = self.literal
                && let Some(result) = self.ec.call_block(block.new_frame(), false, arguments)
            {
                return result;
            }
            self.call_through_vm(arguments)
        }
    }

    #[inline(never)]
    unsafe fn call_through_vm(self, arguments: &[Value]) -> Value {
        // SAFETY: the caller's promise.
        unsafe { self.ec.as_c_block(|| sys::rb_yield_values2(arguments.len() as i32, arguments.as_ptr())) }
    }
}
