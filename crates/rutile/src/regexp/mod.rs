//! A compiler from Onigmo's programs to native code that backtracks.
//!
//! ```text
//! regex_t ─ decode ─▶ program ─ analysis ─ emit ─▶ native code, which `search` runs where a match can start
//! ```
//!
//! The source is not parsed again, so syntax and case folding hold by construction. Whatever is in doubt goes to the VM:
//! a program that `decode` declines, and a match that runs out of fuel or meets one of Onigmo's oddities.

mod analysis;
mod cache;
mod decode;
mod emit;
mod inquiry;
mod plain;
mod program;
mod scratch;
mod search;
mod sets;

pub use cache::{Matchers, configure, patience};
pub use plain::is_plain;
pub use search::{Captures, Haystack, Reach, Verdict};
