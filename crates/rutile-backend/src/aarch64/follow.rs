//! Where control can go from an instruction that has been written.

use super::encode::{Alu, Insn};
use super::operand::{Addend, Reg, Second, Size};
use super::relative::{Relative, page_of};
use super::{PATCH_SIZE, X16};
use crate::target::{CodeOffset, Successors};

/// The three of a far jump or call count as one.
pub const LONGEST_INSTRUCTION: usize = 3 * PATCH_SIZE;

/// Decodes the instruction at `at`. Zeros, and what is not aligned, lead nowhere.
pub fn follow(bytes: &[u8; LONGEST_INSTRUCTION], at: CodeOffset) -> Successors {
    let words: [u32; 3] = std::array::from_fn(|index| u32::from_le_bytes(bytes.as_chunks().0[index]));
    let (first, here) = (words[0], i64::from(at.0));
    let (length, falls_through, target) = match Relative::decode(first) {
        _ if first == 0 || !(at.0 as usize).is_multiple_of(PATCH_SIZE) => (1, false, None),
        Some((Relative::Page(X16), distance)) => match far_transfer(words[1], words[2]) {
            Some((offset, is_call)) => (3, is_call, Some(page_of(here) + distance + offset)),
            None => (1, true, None),
        },
        Some((Relative::Page(_), _)) => (1, true, None),
        // A return address may be that of a veneer.
        Some((instruction, distance)) => (1, instruction != Relative::Jump, Some(here + distance)),
        None => {
            (1, ![Insn::Return, Insn::JumpThrough(Reg::decode(first >> 5))].map(Insn::encode).contains(&first), None)
        }
    };
    let target = target.and_then(|target| target.try_into().ok()).map(CodeOffset);
    Successors { end: at + length * PATCH_SIZE, falls_through, target }
}

/// For the rest of a far jump or call: the offset that it adds to `x16`, and whether it is a call.
fn far_transfer(addition: u32, transfer: u32) -> Option<(i64, bool)> {
    let (offset, is_call) = (addition >> 10 & 0xfff, transfer == Insn::CallThrough(X16).encode());
    let adds = addition == Insn::Alu(Alu::Add, Size::X, X16, X16, Second::Addend(Addend::new(offset.into())?)).encode();
    (adds && (is_call || transfer == Insn::JumpThrough(X16).encode())).then_some((offset.into(), is_call))
}
