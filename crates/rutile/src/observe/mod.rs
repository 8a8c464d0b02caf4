//! What the compiler tells those who watch it. Nothing here changes the code that it makes, but for `Selection`.

pub mod exits;
pub mod log;
mod perf;
mod record;
mod selection;
mod tally;
mod trail;

pub use selection::Selection;

use crate::findings::{self, Cause};
use crate::ir::{Function, Graph};
use crate::options::Options;
use crate::vm::{self, Ec, Iseq, Pc, Sighting};

/// The IR that some code was made from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// It moves values to where a block expects them.
    Glue(&'a Function),
    Block(&'a Function),
    Region(&'a Graph),
}

impl Source<'_> {
    fn kind(self) -> &'static str {
        match self {
            Self::Glue(_) => "glue",
            Self::Block(_) => "block",
            Self::Region(_) => "region",
        }
    }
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
    options.log.inspect(|&output| log::start(output));
    options.trace_exits.inspect(|&sample_rate| exits::start(sample_rate));
    options.perf.then(perf::start);
}

pub fn compiled(options: &Options, code: Compiled<'_>) {
    record::compiled(options, code);
    tally::compiled(code);
    trail::compiled(options, code);
    options.log.inspect(|_| log::compiled(code));
    options.perf.then(|| perf::compiled(code));
}

/// Some blocks or regions have been thrown away, because the running code did what `cause` says.
pub fn invalidated(options: &Options, cause: &'static str, count: u64) {
    tally::invalidated(cause, count);
    if options.stats || options.log.is_some() {
        // A C extension is loaded under a frame that has an ISEQ but no pc.
        let is_loading = vm::sightings().find_map(Sighting::key) == Some(0);
        let frame = Ec::current().ruby_frame().and_then(|top| if is_loading { top.ruby_caller() } else { Some(top) });
        let culprit = frame.and_then(|frame| Some((frame.iseq(), Pc(frame.pc()?.0.saturating_sub(1)))));
        culprit.inspect(|&(iseq, pc)| findings::note(Cause::Invalidation(cause), iseq, pc));
        options.log.inspect(|_| log::invalidated(culprit, cause, count));
    }
}

/// The names in it are the user's.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, "?")
}
