//! From bytecode to IR. The meaning of each instruction is written here, once.
//!
//! A lowering (`instructions`, `call`) asks its questions first, and each answer comes with the guard or the dependency
//! that keeps it true. Only then does it change the frame. It never syncs the frame itself: the `builder` derives that
//! from the effects of what it emits.
//!
//! Nor does it know which tier it serves. The builder has a *mode* (`builder::mode`), which makes either a block version
//! for tier 1 (`version`) or a region for tier 2 (`region`).
#![forbid(unsafe_code)]

mod builder;
mod call;
mod claims;
mod instructions;
pub mod intrinsic;
pub mod items;
pub mod numbers;
mod operator;
mod oracle;
pub mod profile;
pub mod record;
mod region;
mod version;

pub use builder::{Builder, Doubts};
pub use instructions::{hash, ivar, literal};
pub use oracle::{Dependency, Oracle, Samples, Tallied};
pub use region::{RegionRequest, lower_region};
pub use version::{adapt, lower_block};

use builder::questions;
use instructions::{control, lower_decoded};

/// Why a lowering gave up. It may give up only before its first change to the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The lowering needs to see a value that the block has yet to compute, or that tier 1 has never seen.
    Defer,
    /// The lowering's fast path does not apply.
    Decline,
}

pub type Try<T = ()> = Result<T, Stop>;

pub trait OrGeneral<T> {
    /// Goes on to a more general lowering if this one declined.
    fn or_general(self, general: impl FnOnce() -> Try<T>) -> Try<T>;
}

impl<T> OrGeneral<T> for Try<T> {
    fn or_general(self, general: impl FnOnce() -> Try<T>) -> Try<T> {
        if matches!(self, Err(Stop::Decline)) { general() } else { self }
    }
}

/// Declines unless the condition holds.
pub fn require(condition: bool) -> Try {
    if condition { Ok(()) } else { Err(Stop::Decline) }
}

/// Declines unless there is a value.
pub fn need<T>(value: Option<T>) -> Try<T> {
    value.ok_or(Stop::Decline)
}
