//! What generated code calls: the VM's helpers, and ours for instructions whose helper the VM keeps to itself.
//!
//! Ruby raises by `longjmp`, so no function here owns anything while it calls something that can raise.

pub mod automata;
mod claims;
mod dispatch;
pub mod framed;
pub mod helper;
pub mod iterators;
pub mod recipes;
mod reentry;
pub mod regexp_literals;
pub mod shortcut;
pub mod sinks;
mod sum;
pub mod yielder;

pub use vm::interpreter::{definitions, instructions, slow_paths};
