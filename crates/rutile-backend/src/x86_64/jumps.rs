//! Jumps, calls and labels.

use super::{Assembler, Reg, Rm, Size};
use crate::branch::{Branch, IfShape, JumpShape};
use crate::operand::Condition;
use crate::target::sealed::Aim;
use crate::target::{CodeOffset, JumpTarget, Label};

/// The size of a full jump or call, which is what invalidation writes over the start of a block.
pub const PATCH_SIZE: usize = 5;

/// The low bits of the opcode of a conditional jump or move.
pub(super) fn condition_code(condition: Condition) -> u8 {
    match condition {
        Condition::Overflow => 0x0,
        Condition::NoOverflow => 0x1,
        Condition::Below => 0x2,
        Condition::AboveOrEqual => 0x3,
        Condition::Equal => 0x4,
        Condition::NotEqual => 0x5,
        Condition::BelowOrEqual => 0x6,
        Condition::Above => 0x7,
        Condition::Less => 0xc,
        Condition::GreaterOrEqual => 0xd,
        Condition::LessOrEqual => 0xe,
        Condition::Greater => 0xf,
    }
}

pub(super) enum LabelState {
    /// Where the jumps to it end, and how wide their displacements are.
    Ahead {
        jumps: Vec<usize>,
        width: usize,
    },
    Bound(CodeOffset),
}

impl LabelState {
    pub(super) fn is_settled(&self) -> bool {
        !matches!(self, Self::Ahead { jumps, .. } if !jumps.is_empty())
    }
}

/// A jump to write at one address so as to reach another, if it is near enough.
pub fn jump_between(from: usize, to: usize) -> Option<[u8; PATCH_SIZE]> {
    let [a, b, c, d] = i32::try_from(to as i64 - (from + PATCH_SIZE) as i64).ok()?.to_le_bytes();
    Some([0xe9, a, b, c, d])
}

impl Assembler {
    /// A label that will be bound within 127 bytes of every jump that comes before it.
    pub fn near_label(&mut self) -> Label {
        self.new_label(1)
    }

    pub fn far_label(&mut self) -> Label {
        self.new_label(4)
    }

    fn new_label(&mut self, width: usize) -> Label {
        self.labels.push(LabelState::Ahead { jumps: Vec::new(), width });
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        let bound = LabelState::Bound(self.position());
        let LabelState::Ahead { jumps, width } = std::mem::replace(&mut self.labels[label.0], bound) else {
            panic!("a label is bound twice");
        };
        for end in jumps {
            let distance = self.bytes.len() - end;
            assert!(width == 4 || distance <= 127, "a near label is too far");
            self.bytes[end - width..end].copy_from_slice(&distance.to_le_bytes()[..width]);
        }
    }

    pub fn jump(&mut self, target: impl JumpTarget) {
        self.encode_jump(0xeb, &[0xe9], target.aim());
    }

    pub fn jump_if(&mut self, condition: Condition, target: impl JumpTarget) {
        let code = condition_code(condition);
        self.encode_jump(0x70 | code, &[0x0f, 0x80 | code], target.aim());
    }

    fn encode_jump(&mut self, short: u8, full: &[u8], aim: Aim) {
        match aim {
            Aim::FullSize(to) => self.encode_relative(full, to),
            Aim::Shortest(to) => match i8::try_from(i64::from(to.0) - i64::from((self.position() + 2).0)) {
                Ok(distance) => self.put(&[short, distance as u8]),
                Err(_) => self.encode_relative(full, to),
            },
            Aim::Label(label) => match &mut self.labels[label.0] {
                &mut LabelState::Bound(to) => self.encode_jump(short, full, Aim::Shortest(to)),
                LabelState::Ahead { jumps, width } => {
                    self.bytes.extend_from_slice(if *width == 1 { std::slice::from_ref(&short) } else { full });
                    self.bytes.extend_from_slice(&[0; 4][..*width]);
                    jumps.push(self.bytes.len());
                }
            },
        }
    }

    fn encode_relative(&mut self, opcode: &[u8], to: CodeOffset) {
        self.put(opcode);
        self.put(&to.0.wrapping_sub((self.position() + 4).0).to_le_bytes());
    }

    /// The distance is encoded as a full jump's is.
    pub fn address_of_label(&mut self, to: Reg, label: Label) {
        assert!(!matches!(self.labels[label.0], LabelState::Ahead { width: 1, .. }), "the label is a near one");
        let opcode = [0x48 | (to as u8 >> 3) << 2, 0x8d, (to as u8 & 7) << 3 | 0b101];
        match self.labels[label.0] {
            LabelState::Bound(at) => self.encode_relative(&opcode, at),
            LabelState::Ahead { .. } => self.encode_jump(0, &opcode, Aim::Label(label)),
        }
    }

    /// A call has one size.
    pub fn call(&mut self, to: CodeOffset) {
        self.encode_relative(&[0xe8], to);
    }

    /// Calls a function anywhere in the process, through `rax` if it is far.
    pub fn call_address(&mut self, address: usize) {
        if let Some([_, distance @ ..]) = jump_between(self.base + self.position().0 as usize, address) {
            self.put(&[0xe8]);
            self.put(&distance);
        } else {
            self.mov_immediate(Reg::Rax, address as i64);
            self.encode(Size::Dword, &[0xff], 2, Reg::Rax.into());
        }
    }

    /// Jumps anywhere in the process, through `rax`.
    pub fn jump_to_address(&mut self, address: usize) {
        self.mov_immediate(Reg::Rax, address as i64);
        self.jump_through(Reg::Rax);
    }

    pub fn jump_through(&mut self, pointer: impl Into<Rm>) {
        self.encode(Size::Dword, &[0xff], 4, pointer.into());
    }

    pub fn branch(&mut self, branch: Branch) {
        match branch {
            Branch::Guard { condition, to } => self.jump_if(condition, to),
            Branch::Call { to } => self.call(to.0),
            Branch::Jump { to, shape: JumpShape::Jumps } => self.jump(to),
            Branch::Jump { shape: JumpShape::FallsThrough, .. } => {}
            Branch::If { condition, otherwise, shape: IfShape::FallsToThen, .. } => self.jump_if(!condition, otherwise),
            Branch::If { condition, then, shape: IfShape::FallsToOtherwise, .. } => self.jump_if(condition, then),
            Branch::If { condition, then, otherwise, shape: IfShape::JumpsToBoth } => {
                self.jump_if(condition, then);
                self.jump(otherwise);
            }
        }
    }
}
