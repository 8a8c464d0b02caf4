//! Standing before a C function that takes any number of arguments, which no Rust function could pass on.

use super::jump_between;

/// Code for address `at` that offers a call to `ours`, with the first six integer arguments. It returns what that does,
/// unless that is negative. Then, and if any argument is a float, it goes on to `original` with the call as it came.
pub fn screen(at: usize, ours: usize, original: usize) -> Option<Vec<u8>> {
    // push rdi, rsi, rdx, rcx, r8, r9, rax
    const SAVE: [u8; 9] = [0x57, 0x56, 0x52, 0x51, 0x41, 0x50, 0x41, 0x51, 0x50];
    const RESTORE: [u8; 9] = [0x58, 0x41, 0x59, 0x41, 0x58, 0x59, 0x5a, 0x5e, 0x5f];
    // test rax, rax; js past; add rsp, 56; ret
    const RETURN_IF_TAKEN: [u8; 10] = [0x48, 0x85, 0xc0, 0x78, 0x05, 0x48, 0x83, 0xc4, 0x38, 0xc3];
    // mov r11, ours; call r11
    let call = [&[0x49, 0xbb][..], &ours.to_le_bytes(), &[0x41, 0xff, 0xd3]].concat();
    let offer = [&SAVE[..], &call, &RETURN_IF_TAKEN, &RESTORE].concat();
    // test al, al; jnz past. The caller has counted its floats there.
    let mut code = [&[0x84, 0xc0, 0x75, offer.len() as u8][..], &offer].concat();
    code.extend(jump_between(at + code.len(), original)?);
    Some(code)
}

#[cfg(test)]
mod tests {
    use super::*;
    use iced_x86::{Decoder, Instruction, Mnemonic};

    #[test]
    fn a_declined_call_reaches_the_original_with_its_registers() {
        let code = screen(0x1000, 0x1234_5678_9abc, 0x9000).unwrap();
        let all: Vec<Instruction> = Decoder::with_ip(64, &code, 0x1000, 0).into_iter().collect();
        let named = |wanted| all.iter().filter(move |it| it.mnemonic() == wanted);
        let registers = |wanted| named(wanted).map(Instruction::op0_register);
        assert!(registers(Mnemonic::Push).eq(registers(Mnemonic::Pop).rev()));
        let first = |wanted| named(wanted).next().unwrap();
        assert_eq!(first(Mnemonic::Add).immediate(1), 8 * named(Mnemonic::Push).count() as u64);
        assert_eq!(first(Mnemonic::Js).near_branch64(), first(Mnemonic::Pop).ip());
        assert_eq!(first(Mnemonic::Jne).near_branch64(), first(Mnemonic::Jmp).ip());
        assert_eq!(first(Mnemonic::Jmp).near_branch64(), 0x9000);
    }
}
