//! Writes a callee's frame, as the VM would.

use super::site::Block;
use crate::lower::builder::Builder;
use ir::{Address, Base, IntOp, Op, Scope, Type, Val, Width};
use vm::abi::*;
use vm::{INLINED, Iseq, Value};

pub struct NewFrame {
    /// `None` for a C method.
    pub iseq: Option<Iseq>,
    pub receiver: Val,
    /// The method entry, or `false` for a block.
    pub method: Value,
    pub link: FrameLink,
    pub flags: u64,
}

/// A method's block, or a block's parent environment.
#[derive(Clone, Copy)]
pub enum FrameLink {
    Block(Block),
    /// That of a region's frame at this depth.
    Parent(u8),
    /// That of the block that a region's root was given, tagged.
    Given(Val),
    /// Any other, tagged, and the Proc that keeps it alive.
    Environment(Val, Option<Val>),
}

/// Nothing can see these stores until the frame is pushed.
fn set(b: &mut Builder, address: Address, value: Val) {
    b.append(Op::Store(address, Width::Word, value), Type::NOTHING);
}

impl FrameLink {
    fn word(self, b: &mut Builder) -> Val {
        match self {
            Self::Block(Block::None) => b.constant(Value::FALSE),
            Self::Block(Block::Handler(word)) | Self::Given(word) | Self::Environment(word, _) => word,
            Self::Block(Block::Literal(depth, iseq)) => {
                let code = b.constant(iseq.value());
                set(b, b.frame_field(depth, CFP_BLOCK_CODE.offset), code);
                b.address_of(b.frame_field(depth, CFP_SELF.offset + POINTER_TAG as i32))
            }
            Self::Parent(depth) => {
                let env = b.scope_address(Scope::Frame(depth));
                b.address_of(env.plus(POINTER_TAG as i32))
            }
        }
    }
}

impl NewFrame {
    /// Writes a callee of the current frame, whose locals end at its stack slot `locals_end`. Returns the slot where
    /// the callee's operand stack starts.
    pub fn write(self, b: &mut Builder, locals_end: usize) -> usize {
        let base = locals_end + ENV_WORDS as usize;
        self.write_at(b, b.frame.level() + 1, b.frame.current().base + base, 0);
        base
    }

    /// Ends the environment and fills in the control frame. `base` is from the root's. Only an inlined call has a
    /// `c_pc`.
    ///
    /// Ruby code sets its own `pc` and `sp` before it calls or allocates. A sampling profiler can look sooner, but
    /// `rb_profile_frames` checks the `pc` of the innermost frame. A native call sets `jit_return` itself.
    pub fn write_at(self, b: &mut Builder, depth: u8, base: usize, c_pc: usize) {
        let env = Base::Stack.at((base as i32 - 1) * WORD);
        let words = [b.constant(self.method), self.link.word(b), b.word(self.flags)];
        for (offset, word) in [ENV_METHOD.offset, ENV_SPECIAL.offset, ENV_FLAGS.offset].into_iter().zip(words) {
            set(b, env.plus(offset), word);
        }
        let field = |b: &mut Builder, offset: i32, value| set(b, b.frame_field(depth, offset), value);
        let (null, iseq) = (b.word(0), b.constant(self.iseq.map_or(Value::FALSE, Iseq::value)));
        field(b, CFP_ISEQ.offset, iseq);
        field(b, CFP_SELF.offset, self.receiver);
        let ep = b.address_of(env);
        field(b, CFP_EP.offset, ep);
        field(b, CFP_BLOCK_CODE.offset, null);
        if c_pc != 0 {
            let inlined = b.word(INLINED);
            field(b, CFP_JIT_RETURN.offset, inlined);
        }
        if self.iseq.is_none() {
            let sp = b.int_with(IntOp::Add, ep, WORD.into(), Type::WORD);
            field(b, CFP_SP.offset, sp);
            let pc = if c_pc == 0 { null } else { b.pointer(c_pc, "continuation") };
            field(b, CFP_PC.offset, pc);
        }
    }
}
