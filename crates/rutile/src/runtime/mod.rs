//! What generated code calls: the list of helpers, and what intrinsics of several classes share. Our replacements for
//! the VM's own functions are here too.
//!
//! Ruby raises by `longjmp`, so no function here owns anything while it calls something that can raise.

mod claims;
mod dispatch;
pub mod framed;
pub mod helper;
pub mod iterators;
pub mod recipes;
pub mod regexp_literals;
pub mod replacements;
pub mod shortcut;
pub mod sinks;
pub mod turns;

pub use vm::interpreter::{definitions, instructions, slow_paths};
