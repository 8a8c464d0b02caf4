//! What generated code calls: the list of helpers, and what intrinsics of several classes share (loops, shortcuts and
//! regexp automata).
//!
//! Ruby raises by `longjmp`, so no function here owns anything while it calls something that can raise.

pub mod automata;
mod claims;
mod dispatch;
pub mod framed;
pub mod helper;
pub mod iterators;
pub mod recipes;
pub mod regexp_literals;
pub mod shortcut;
pub mod sinks;

pub use vm::interpreter::{definitions, instructions, slow_paths};
