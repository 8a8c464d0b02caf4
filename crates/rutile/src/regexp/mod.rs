//! Whether a regexp matches an ASCII string, by a finite automaton.
//!
//! Most matches that programs try fail, or are asked only for a yes or a no, and most regexps are regular. For those,
//! backtracking and an automaton agree, and the automaton needs no allocation and no set-up. It never finds where a
//! match is: that stays the VM's job, as does any regexp with a construct that `parse` does not know.
#![forbid(unsafe_code)]

mod automaton;
mod parse;

pub use automaton::{Automaton, Verdict};
pub use parse::Flags;

/// Whether `parse` knows all of it. The VM compiles such a regexp without a warning.
pub fn is_plain(source: &str, flags: Flags) -> bool {
    parse::parse(source, flags).is_some()
}
