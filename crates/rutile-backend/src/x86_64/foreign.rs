//! Finding calls in code that another compiler made, and aiming them elsewhere.

use super::{PATCH_SIZE, jump_between};

const CALL: u8 = 0xe8;
const JUMP: u8 = 0xe9;

/// Bytes that read as a call, or as a jump that is a tail call. They are one if they lead to a function that is known:
/// 32 bits do not match by chance.
#[derive(Clone, Copy)]
pub struct ForeignCall {
    pub address: usize,
    /// Whether `target` is a word that holds the function's address, and not the function.
    pub is_indirect: bool,
    pub target: usize,
    opcode: u8,
}

/// Everything that reads as a call in `code`, which is at address `origin`.
pub fn calls_in(code: &[u8], origin: usize) -> impl Iterator<Item = ForeignCall> {
    (0..code.len()).filter_map(move |index| ForeignCall::read(&code[index..], origin + index))
}

/// Linux asks for none in a process on this machine.
pub fn lacks_landing_pad(_function: &[u8], _properties: &[(u32, u32)]) -> bool {
    false
}

impl ForeignCall {
    /// The length of one of the linker's stubs.
    pub const STUB_SIZE: usize = 16;

    fn read(code: &[u8], address: usize) -> Option<Self> {
        let (opcode, is_indirect, distance) = match *code {
            [opcode @ (CALL | JUMP), a, b, c, d, ..] => (opcode, false, [a, b, c, d]),
            [0xff, 0x15, a, b, c, d, ..] => (CALL, true, [a, b, c, d]),
            [0xff, 0x25, a, b, c, d, ..] => (JUMP, true, [a, b, c, d]),
            _ => return None,
        };
        let end = address + PATCH_SIZE + usize::from(is_indirect);
        Some(Self {
            address,
            is_indirect,
            target: end.wrapping_add_signed(i32::from_le_bytes(distance) as isize),
            opcode,
        })
    }

    /// The jump that `code` makes, if it is one of the linker's stubs.
    pub fn of_stub(code: &[u8], origin: usize) -> Option<Self> {
        const LANDING_PAD: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
        const BOUND_PREFIX: [u8; 1] = [0xf2];
        let rest = code.strip_prefix(&LANDING_PAD).unwrap_or(code);
        let rest = rest.strip_prefix(&BOUND_PREFIX).unwrap_or(rest);
        Self::read(rest, origin + code.len() - rest.len()).filter(|jump| jump.opcode == JUMP && jump.is_indirect)
    }

    /// What to write over it so that it calls `function`, if that is near enough. The return address stays the same.
    pub fn aimed_at(self, function: usize) -> Option<Vec<u8>> {
        const NOP: u8 = 0x90;
        let padding = vec![NOP; self.is_indirect.into()];
        let [_, distance @ ..] = jump_between(self.address + padding.len(), function)?;
        Some([&padding[..], &[self.opcode], &distance].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_call_is_found_and_keeps_its_length_when_aimed_elsewhere() {
        let code = [0x50, CALL, 0x10, 0, 0, 0, 0xff, 0x15, 0xf0, 0xff, 0xff, 0x0f, JUMP, 1, 0, 0, 0, CALL, 0];
        let calls: Vec<_> = calls_in(&code, 0x1000).collect();
        assert_eq!(calls.iter().map(|call| call.target).collect::<Vec<_>>(), [0x1016, 0x1000_0ffc, 0x1012]);
        assert_eq!(calls[0].aimed_at(0x1007), Some(vec![CALL, 1, 0, 0, 0]));
        assert_eq!(calls[1].aimed_at(0x100e), Some(vec![0x90, CALL, 2, 0, 0, 0]));
        assert_eq!(calls[2].aimed_at(0x1014), Some(vec![JUMP, 3, 0, 0, 0]));
        assert_eq!(calls[0].aimed_at(1 << 40), None);
    }

    #[test]
    fn a_stub_leads_to_its_word() {
        let word = |code| ForeignCall::of_stub(code, 0x1000).map(|jump| jump.target);
        let stub = [0xf3, 0x0f, 0x1e, 0xfa, 0xf2, 0xff, 0x25, 0x05, 0, 0, 0];
        assert_eq!([word(&stub), word(&stub[5..]), word(&[JUMP, 0, 0, 0, 0])], [Some(0x1010), Some(0x100b), None]);
    }
}
