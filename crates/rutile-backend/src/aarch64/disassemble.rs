//! Machine code as text.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand};

use super::foreign::words;
use super::relative::page_of;

/// A line for each instruction in `code`, which is at `address`.
pub fn disassemble(code: &[u8], address: usize) -> String {
    words(code, address).map(|(address, word)| format!("  {address:#x}  {}\n", instruction(word, address))).collect()
}

/// The decoder gives a target as a distance, and this as an address.
pub(super) fn instruction(word: u32, address: usize) -> String {
    let Ok(decoded) = InstDecoder::default().decode(&mut U8Reader::new(&word.to_le_bytes())) else {
        return format!(".word {word:#010x}");
    };
    let text = decoded.to_string();
    let origin = if decoded.opcode == Opcode::ADRP { page_of(address as i64) } else { address as i64 };
    let distance = decoded.operands.iter().find_map(|operand| match *operand {
        Operand::PCOffset(distance) => Some(distance),
        _ => None,
    });
    match distance.zip(text.split_once('$')) {
        Some((distance, (start, _))) => format!("{start}{:#x}", origin + distance),
        None => text,
    }
}
