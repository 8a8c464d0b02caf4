//! Our versions of some of the VM's own functions, which its C code and extensions reach too.
//!
//! A replacement does exactly what the original does for the cases that it takes, and hands the rest to the original.
//! So it does no harm that the C compiler has inlined the original somewhere, or that a replacement is left out.

mod array_keys;
mod arrays;
mod blocks;
mod calls;
mod fields;
mod formats;
mod hashes;
mod interning;
mod links;
mod memory;
pub mod regexps;
mod strings;

use links::links;
pub use links::{Link, LinkUse, Replacement};
pub use memory::close_buffers_if_limited;
#[cfg(debug_assertions)]
pub use memory::sweep_page;

pub static ALL: &[&Replacement] = &[
    // Memory.
    &memory::BUFFERS,
    &memory::OBJECTS,
    &memory::SWEEPING,
    // Calls.
    &calls::CALLS,
    // Blocks.
    &blocks::BLOCKS,
    &arrays::ARRAYS,
    // Regexps.
    &regexps::REGEXPS,
    // Hashes.
    &hashes::HASHES,
    &array_keys::ARRAY_KEYS,
    &interning::INTERNING,
    &fields::FIELDS,
    // Strings.
    &strings::STRINGS,
    &formats::FORMATS,
];
