//! Writes a callee's frame, as the VM would.

use super::site::Block;
use crate::ir::{Base, IntOp, Type, Val};
use crate::lower::builder::Builder;
use crate::lower::frame::stack_slot;
use crate::vm::layout::*;
use crate::vm::{Iseq, Value};

pub struct NewFrame {
    /// `None` for a C method.
    pub iseq: Option<Iseq>,
    pub receiver: Val,
    /// The method entry, or `false` for a block.
    pub method: Value,
    /// A method's block handler, or a block's tagged parent environment.
    pub special: Val,
    pub flags: u64,
}

impl Block {
    pub fn handler(self, b: &mut Builder) -> Val {
        match self {
            Self::None => b.constant(Value::FALSE),
            Self::Handler(handler) => handler,
            Self::Literal(iseq) => {
                let code = b.constant(iseq.value());
                b.store(Base::Frame.at(CFP_BLOCK_CODE.offset), code);
                b.address_of(Base::Frame.at(CFP_SELF.offset + POINTER_TAG as i32))
            }
        }
    }
}

impl NewFrame {
    /// Ends the environment, whose locals end at stack slot `locals_end`, and fills in the control frame. Returns the
    /// slot where the callee's operand stack starts.
    ///
    /// Ruby code sets its own `pc` and `sp` before anything reads them. Until then a nonzero `jit_return` tells a
    /// sampling profiler not to.
    pub fn write(self, b: &mut Builder, locals_end: usize) -> usize {
        let base = locals_end + ENV_WORDS as usize;
        let env = [b.constant(self.method), self.special, b.word(self.flags)];
        (locals_end..).zip(env).for_each(|(slot, value)| b.store(stack_slot(slot), value));

        let set = |b: &mut Builder, offset: i32, value| b.store(Base::Frame.at(offset - CFP_SIZE), value);
        let (null, iseq) = (b.word(0), b.constant(self.iseq.map_or(Value::FALSE, Iseq::value)));
        set(b, CFP_ISEQ.offset, iseq);
        set(b, CFP_SELF.offset, self.receiver);
        let ep = b.address_of(stack_slot(base - 1));
        set(b, CFP_EP.offset, ep);
        set(b, CFP_BLOCK_CODE.offset, null);
        if self.iseq.is_some() {
            set(b, CFP_JIT_RETURN.offset, ep);
        } else {
            let sp = b.int_with(IntOp::Add, ep, WORD.into(), Type::WORD);
            set(b, CFP_SP.offset, sp);
            set(b, CFP_PC.offset, null);
        }
        base
    }
}
