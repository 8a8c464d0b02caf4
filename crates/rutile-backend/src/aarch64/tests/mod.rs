//! These run on any host: they read the code with an independent decoder, and run none.

mod encoder;
mod foreign;
mod jumps;
mod listings;

use super::disassemble::instruction;
use super::foreign::words;

/// The text of each instruction in `code`, which is at `address`.
fn listing(code: &[u8], address: usize) -> Vec<String> {
    words(code, address).map(|(address, word)| instruction(word, address)).collect()
}
