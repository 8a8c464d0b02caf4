//! Calls a C method's block from a helper. It pushes the block's frame itself, which saves most of the cost of
//! `rb_yield`.

use crate::abi::*;
use crate::frames::FrameStart;
use crate::handles::{Captured, Ec, Value};
use crate::sys;

/// A block with more parameters is left to the VM. Every native frame has this many slots to spare.
const ARITY_LIMIT: usize = 4;

/// The block that the current C method was given.
#[derive(Clone, Copy)]
pub struct Yielder {
    ec: Ec,
    /// The block, its arity, and whether it spreads an array. This is `None` if the VM must set up its arguments.
    plain: Option<(Captured, usize, bool)>,
}

impl Yielder {
    pub fn given(ec: Ec) -> Self {
        // Near the end of the machine stack, the VM's way raises as it should.
        let literal = ec.frame().env().block_handler().as_literal().filter(|_| ec.has_machine_stack_to_spare());
        let plain =
            literal.and_then(|block| block.iseq().plain_arity().map(|(arity, spreads)| (block, arity, spreads)));
        Self { ec, plain: plain.filter(|&(_, arity, _)| arity <= ARITY_LIMIT) }
    }

    /// Whether the block has at least two parameters, and we can set them up ourselves.
    pub fn takes_two_plainly(self) -> bool {
        matches!(self.plain, Some((_, 2.., _)))
    }

    /// Gives `None` if the VM's stack is full.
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

    /// # Safety
    /// The method's frame must be current. The block may raise.
    #[inline(always)]
    pub unsafe fn call(self, value: Value) -> Value {
        if let Some((block, arity, spreads)) = self.plain {
            // SAFETY: the caller's promise. An Array's items are pushed before the block runs.
            let result = unsafe {
                let (alone, array) = ([value], if spreads { value.as_array() } else { None });
                let arguments = array.as_ref().map_or(&alone[..], |array| array.as_slice());
                if spreads && array.is_none() {
                    None
                } else {
                    self.run(block, &arguments[..arity.min(arguments.len())])
                }
            };
            if let Some(result) = result {
                return result;
            }
        }
        // SAFETY: likewise.
        unsafe { self.ec.as_c_block(|| sys::rb_yield(value)) }
    }

    /// # Safety
    /// The method's frame must be current. The block may raise.
    #[inline(always)]
    pub unsafe fn call_with_two(self, pair: [Value; 2]) -> Value {
        // SAFETY: the caller's promise.
        unsafe {
            let result = self.plain.and_then(|(block, arity, _)| self.run(block, &pair[..arity.min(2)]));
            result.unwrap_or_else(|| self.ec.as_c_block(|| sys::rb_yield_values2(2, pair.as_ptr())))
        }
    }
}
