//! Moving the first instructions of a C function, so that it can still be called once a patch lies over them.
//!
//! Only what compilers put at the start of a function is decoded. A whole decoder costs a process its tables, so it only settles a doubt.

use iced_x86::{Decoder, DecoderOptions};

use super::{PATCH_SIZE, jump_between};

/// One instruction, as far as moving it needs.
enum Movable {
    /// It does the same at any address.
    Plain,
    /// It has a displacement from its own end, at this offset.
    Relative(usize),
    /// A jump by this distance, on a condition or always.
    Jump(Option<u8>, i32),
}

/// Code for address `to` that does what `function`, which is at `from`, does. It runs the instructions that a patch
/// would cover, and jumps to the rest. `None` if one of them is unfamiliar, or if the function jumps back among them.
pub fn trampoline(function: &[u8], from: usize, to: usize) -> Option<Vec<u8>> {
    let (mut code, mut taken) = (Vec::new(), 0);
    while taken < PATCH_SIZE {
        let (length, instruction) = decode(function.get(taken..)?)?;
        let (bytes, start) = (function.get(taken..taken + length)?, code.len());
        taken += length;
        match instruction {
            Movable::Plain => code.extend(bytes),
            Movable::Relative(offset) => {
                let old = i32::from_le_bytes(*bytes[offset..].first_chunk()?);
                let shift = (from + taken) as i64 - (to + start + length) as i64;
                code.extend(bytes);
                code[start + offset..][..4].copy_from_slice(&i32::try_from(i64::from(old) + shift).ok()?.to_le_bytes());
            }
            Movable::Jump(condition, distance) => {
                // A conditional jump is a byte longer than one that is not, and both end in the same displacement.
                code.extend(condition.map(|_| 0x0f));
                let mut jump = jump_between(to + code.len(), (from + taken).wrapping_add_signed(distance as isize))?;
                jump[0] = condition.map_or(jump[0], |code| 0x80 | code);
                code.extend(jump);
            }
        }
    }
    code.extend(jump_between(to + code.len(), from + taken)?);
    (!jumps_into(function, taken)).then_some(code)
}

/// Whether the function jumps into its first `length` bytes. A jump to the very start is a call of it.
fn jumps_into(function: &[u8], length: usize) -> bool {
    let does_at = |at: usize| {
        jump(&function[at..]).is_some_and(|(size, _, distance)| {
            (1..length as isize).contains(&((at + size) as isize + distance as isize))
        })
    };
    // Bytes within another instruction can read as such a jump.
    (0..function.len()).any(does_at)
        && Decoder::new(64, function, DecoderOptions::NONE)
            .into_iter()
            .any(|it| it.is_invalid() || (1..length as u64).contains(&it.near_branch_target()))
}

/// A jump's length, condition and distance.
fn jump(code: &[u8]) -> Option<(usize, Option<u8>, i32)> {
    match *code {
        [opcode @ 0x70..=0x7f, distance, ..] => Some((2, Some(opcode & 0xf), (distance as i8).into())),
        [0xeb, distance, ..] => Some((2, None, (distance as i8).into())),
        [0x0f, opcode @ 0x80..=0x8f, a, b, c, d, ..] => Some((6, Some(opcode & 0xf), i32::from_le_bytes([a, b, c, d]))),
        [0xe9, a, b, c, d, ..] => Some((5, None, i32::from_le_bytes([a, b, c, d]))),
        _ => None,
    }
}

fn decode(code: &[u8]) -> Option<(usize, Movable)> {
    if let Some((length, condition, distance)) = jump(code) {
        return Some((length, Movable::Jump(condition, distance)));
    }
    match *code {
        // These calls are as long as a patch, so none that is under way returns into one.
        [0xe8, ..] => return Some((5, Movable::Relative(1))),
        [0xff, 0x15, ..] => return Some((6, Movable::Relative(2))),
        // This loads the stack protector's word from the thread's segment.
        [0x64, 0x48 | 0x4c, 0x8b, modrm, 0x25, ..] if modrm & 0xc7 == 4 => return Some((9, Movable::Plain)),
        _ => {}
    }
    let prefix = usize::from(code.first()? & 0xf0 == 0x40);
    let is_wide = code[0] & 0xf8 == 0x48;
    let extension = |modrm: u8| modrm >> 3 & 7;
    // The bytes of the opcode, whether an operand follows it, and the bytes of the immediate.
    let (opcode, has_operand, immediate) = match code[prefix..] {
        // endbr64
        [0xf3, 0x0f, 0x1e, 0xfa, ..] => (4, false, 0),
        // push
        [0x50..=0x57, ..] => (1, false, 0),
        // mov with an immediate
        [0xb8..=0xbf, ..] => (1, false, if is_wide { 8 } else { 4 }),
        // test and arithmetic on the accumulator
        [0xa8, ..] => (1, false, 1),
        [0xa9, ..] => (1, false, 4),
        [opcode @ 0x04..=0x3d, ..] if opcode & 6 == 4 => (1, false, if opcode & 1 == 0 { 1 } else { 4 }),
        // arithmetic, movsxd, test, mov and lea
        [opcode @ 0x00..=0x3b, ..] if opcode & 7 < 4 => (1, true, 0),
        [0x63 | 0x84 | 0x85 | 0x88..=0x8b | 0x8d, ..] => (1, true, 0),
        // arithmetic, shifts, test and mov with an immediate
        [0x80 | 0x83 | 0xc1, ..] => (1, true, 1),
        [0x81, ..] => (1, true, 4),
        [0xf6, modrm, ..] if extension(modrm) == 0 => (1, true, 1),
        [0xf7 | 0xc7, modrm, ..] if extension(modrm) == 0 => (1, true, 4),
        // jmp through a register or a word
        [0xff, modrm, ..] if extension(modrm) == 4 => (1, true, 0),
        // lea, padded as it is before a call for a thread's variable
        [0x66, 0x48, 0x8d, ..] if prefix == 0 => (3, true, 0),
        // movzx and movsx
        [0x0f, 0xb6 | 0xb7 | 0xbe | 0xbf, ..] => (2, true, 0),
        // movd, movq and pxor, with which a compiler gathers or clears the fields of a structure
        [0x66, 0x0f, 0x6e | 0xef, ..] if prefix == 0 => (3, true, 0),
        [0x66, 0x40..=0x4f, 0x0f, 0x6e | 0xef, ..] if prefix == 0 => (4, true, 0),
        _ => return None,
    };
    let start = prefix + opcode;
    if !has_operand {
        return Some((start + immediate, Movable::Plain));
    }
    let (mode, base) = code.get(start).map(|modrm| (modrm >> 6, modrm & 7))?;
    let has_index = mode != 3 && base == 4;
    let displacement = match (mode, if has_index { code.get(start + 1)? & 7 } else { base }) {
        (1, _) => 1,
        (2, _) | (0, 5) => 4,
        _ => 0,
    };
    let kind = if (mode, base) == (0, 5) { Movable::Relative(start + 1) } else { Movable::Plain };
    Some((start + 1 + usize::from(has_index) + displacement + immediate, kind))
}

#[cfg(test)]
mod tests {
    use super::*;
    use iced_x86::Instruction;
    use proptest::prelude::*;

    const FROM: usize = 0x7000_0000;
    const TO: usize = 0x6000_1000;

    /// What an independent decoder makes of each instruction, with the address that it names.
    fn meanings(code: &[u8], at: usize) -> impl Iterator<Item = (Instruction, u64)> {
        Decoder::with_ip(64, code, at as u64, 0).into_iter().map(|it| (it, it.memory_displacement64()))
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]
        #[test]
        fn moved_instructions_mean_the_same_and_go_on_to_the_rest(function: [u8; 24]) {
            let Some(code) = trampoline(&function, FROM, TO) else { return Ok(()) };
            let mut moved: Vec<_> = meanings(&code, TO).collect();
            let (onward, _) = moved.pop().unwrap();
            let originals: Vec<_> = meanings(&function, FROM).take(moved.len()).collect();
            // No compiler makes such an instruction.
            prop_assume!(originals.iter().all(|(it, _)| !it.is_invalid()));
            let gist = |(it, named): &(Instruction, u64)| (it.mnemonic(), it.op0_register(), it.op1_register(), *named);
            prop_assert!(moved.iter().map(gist).eq(originals.iter().map(gist)));
            prop_assert_eq!(onward.near_branch64(), originals.last().unwrap().0.next_ip());
            prop_assert!(onward.near_branch64() as usize >= FROM + PATCH_SIZE);
        }
    }

    #[test]
    fn a_function_that_loops_within_its_start_stays() {
        let function = |distance: i8| [0x53, 0x48, 0x89, 0xfb, 0x48, 0x8b, 0x1b, 0x75, distance as u8, 0xc3];
        assert_eq!(
            [-9, -8, -5, -2].map(|it| trampoline(&function(it), FROM, TO).is_some()),
            [true, false, false, true]
        );
        assert_eq!(trampoline(&[0x53, 0x5b, 0xc3], FROM, TO), None);
    }

    #[test]
    fn an_operand_that_reads_as_a_jump_is_none() {
        // The last but one is `mov eax, 0xf975`.
        assert!(trampoline(&[0x53, 0x48, 0x89, 0xfb, 0x50, 0xb8, 0x75, 0xf9, 0, 0, 0xc3], FROM, TO).is_some());
    }
}
