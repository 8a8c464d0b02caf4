//! The typed SSA form that bytecode is lowered to, and that the back end turns into machine code.
//!
//! Tier 1's unit is a [`Function`]: one straight line of operations and a terminator. Control leaves it through
//! [`Edge`]s, each of which carries the state of the interpreter's frame at that point. Tier 2's is a [`Graph`] of
//! basic blocks over the same operations, which it leaves through [`Snapshot`]s of every inlined frame.
#![forbid(unsafe_code)]

mod data;
mod live;
pub mod passes;
mod text;
mod verify;

pub use data::*;
pub use live::{Site, site_of};
pub use verify::{verify, verify_graph};
