//! Which methods may be compiled.

use crate::vm::Iseq;

#[derive(Clone, Copy, Debug, clap::Args, PartialEq, Eq)]
pub struct Selection {}

impl Selection {
    /// Asked once for each ISEQ, before its first code. The interpreter runs one that is refused.
    pub fn admits(&self, _: Iseq) -> bool {
        true
    }
}
