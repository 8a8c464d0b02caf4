//! What the interpreter does for an instruction, where the VM exports no function for it. Generated code calls these.
//!
//! Ruby raises by `longjmp`, so no function here owns anything while it calls something that can raise.
//!
//! # Safety
//! Each `unsafe` function needs what its instruction does: the current frame, synced, and the instruction's operands.
#![allow(clippy::missing_safety_doc)]

mod arguments;
pub mod definitions;
pub mod dispatch;
pub mod instructions;
mod invoke;
mod keywords;
pub mod repairs;
mod send;
pub mod slow_paths;
mod yielder;

pub use invoke::{CallArguments, FRAME_MARGIN, STARTED_CODE_SHIFT, find_code_with};
pub use yielder::Yielder;
