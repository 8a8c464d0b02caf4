//! What generated code calls: the VM's helpers, and ours for instructions whose helper the VM keeps to itself.
//!
//! Ruby raises by `longjmp`, so no function here owns anything while it calls something that can raise.

pub mod automata;
mod claims;
mod dispatch;
pub mod helper;
pub mod iterators;
mod leaves;
pub mod recipes;
mod reentry;
pub mod regexp_literals;
mod regexps;
pub mod shortcut;
mod sinks;
mod sum;

pub use vm::interpreter::{definitions, instructions, slow_paths};
