//! Moving the first instruction of a C function, so that it can still be called once a patch lies over it.
//!
//! One that signs the return address moves like any other, since a signature depends only on `x30` and `sp`.

use super::foreign::words;
use super::relative::{Relative, page_of};
use super::{Assembler, PATCH_SIZE, REACH, ZERO};
use crate::target::CodeOffset;

/// Code for address `to` that does what `function`, which is at `from`, does. It runs the instruction that a patch
/// would cover, and jumps to the rest. `None` if that is unfamiliar, or if the function is out of reach: a jump through a
/// register could not land in the middle of a guarded page.
pub fn trampoline(function: &[u8], from: usize, to: usize) -> Option<Vec<u8>> {
    let (_, first) = words(function, from).next().filter(|_| from.abs_diff(to) < REACH - 4 * PATCH_SIZE)?;
    let (mut asm, from) = (Assembler::new(to, CodeOffset(0)), from as i64);
    match Relative::decode(first) {
        Some((Relative::Page(ZERO) | Relative::Address(ZERO), _)) => return None,
        Some((Relative::Page(register), distance)) => asm.mov_immediate(register, page_of(from) + distance),
        Some((instruction @ Relative::If(_), _)) if instruction.opposite().is_none() => return None,
        Some((instruction, distance)) => asm.put_shortest(instruction, from + distance),
        None if is_otherwise_relative(first) => return None,
        None => asm.put(first),
    }
    asm.put_shortest(Relative::Jump, from + PATCH_SIZE as i64);
    Some(asm.finish())
}

/// Loads of literals, and from later versions of the architecture more conditional jumps, and signing with the pc.
fn is_otherwise_relative(word: u32) -> bool {
    const SIGNING_WITH_PC: [u32; 3] = [0xd503_24ff, 0xdac1_a3fe, 0xdac1_a7fe];
    word & 0x3b00_0000 == 0x1800_0000
        || matches!(word >> 24, 0x54 | 0x55 | 0x74 | 0x75 | 0xf3..=0xf5)
        || SIGNING_WITH_PC.contains(&word)
}
