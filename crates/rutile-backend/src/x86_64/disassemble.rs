//! Machine code as text.

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};

/// A line for each instruction in `code`, which is at `address`.
pub fn disassemble(code: &[u8], address: usize) -> String {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_space_after_operand_separator(true);

    let mut text = String::new();
    for instruction in Decoder::with_ip(64, code, address as u64, DecoderOptions::NONE) {
        text += &format!("  {:#x}  ", instruction.ip());
        formatter.format(&instruction, &mut text);
        text.push('\n');
    }
    text
}
