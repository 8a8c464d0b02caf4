//! Where control can go from an instruction that has been written.

use iced_x86::{Decoder, DecoderOptions, Mnemonic, OpKind};

use crate::target::{CodeOffset, Successors};

pub const LONGEST_INSTRUCTION: usize = 15;

/// Decodes the instruction at `at`. Bytes that are no instruction lead nowhere.
pub fn follow(bytes: &[u8; LONGEST_INSTRUCTION], at: CodeOffset) -> Successors {
    let instruction = Decoder::with_ip(64, bytes, at.0.into(), DecoderOptions::NONE).decode();
    let target = (instruction.op0_kind() == OpKind::NearBranch64).then(|| instruction.near_branch64());
    Successors {
        end: at + instruction.len(),
        falls_through: !matches!(instruction.mnemonic(), Mnemonic::Jmp | Mnemonic::Ret | Mnemonic::INVALID),
        target: target.and_then(|target| target.try_into().ok()).map(CodeOffset),
    }
}
