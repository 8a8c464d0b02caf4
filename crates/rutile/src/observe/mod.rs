//! What the compiler tells those who watch it. Nothing here changes the code that it makes, but for `Selection`.

mod record;
mod selection;
mod trail;

pub use selection::Selection;

use crate::ir::{Function, Graph};
use crate::options::Options;
use crate::vm::{Iseq, Pc};

/// The IR that some code was made from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// It moves values to where a block expects them.
    Glue(&'a Function),
    Block(&'a Function),
    Region(&'a Graph),
}

/// Machine code that has just been assembled.
#[derive(Clone, Copy)]
pub struct Compiled<'a> {
    pub iseq: Iseq,
    pub pc: Pc,
    pub source: Source<'a>,
    pub address: usize,
    pub bytes: &'a [u8],
}

/// Called once, when Rutile has attached.
pub fn start(options: &Options) {
    record::start(options);
    trail::start(options);
}

pub fn compiled(options: &Options, code: Compiled<'_>) {
    record::compiled(options, code);
    trail::compiled(options, code);
}

/// Some blocks or regions have been thrown away, because the running code did what `cause` says.
pub fn invalidated(options: &Options, cause: &'static str, count: u64) {
    trail::invalidated(options, cause, count);
}
