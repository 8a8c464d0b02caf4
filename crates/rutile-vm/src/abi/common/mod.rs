//! The numbers that all supported versions of CRuby share, on 64-bit Linux.

mod calls;
mod code;
mod collector;
mod frames;
mod hashes;
mod instructions;
mod interning;
mod objects;
mod operators;
mod regexps;
mod sweep;
mod tags;
mod yjit;

pub use calls::*;
pub use code::*;
pub use collector::*;
pub use frames::*;
pub use hashes::*;
pub(crate) use instructions::FORMS;
pub use interning::*;
pub use objects::*;
pub use operators::*;
pub use regexps::*;
pub use sweep::*;
pub use tags::*;
pub use yjit::*;

use super::{BuiltinType, CallFlags, Core, OPERATOR_MATCH};
use crate::handles::*;

pub const WARNING_PERFORMANCE: i32 = 3;
