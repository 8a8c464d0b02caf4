//! What a version of Ruby does in a way of its own, where a number in `abi` cannot say it. Each has a file here, and they all
//! define the same names. A *shape word* is what an object's header has for its shape.

#[cfg_attr(feature = "ruby_3_4", path = "ruby_3_4.rs")]
#[cfg_attr(not(feature = "ruby_3_4"), path = "ruby_4_0.rs")]
mod own;

pub use own::*;

use crate::handles::{Field, Ractor};

/// Where the VM counts the hooks that are on single methods.
#[derive(Clone, Copy)]
pub enum TargetedHooks {
    ByRactor(Field<Ractor, u32>),
    Global(usize),
}
