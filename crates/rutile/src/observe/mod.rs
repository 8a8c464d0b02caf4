//! What the compiler tells those who watch it. It is told typed events, and changes no code.

mod dump;
mod events;
pub mod exits;
pub mod findings;
pub mod log;
mod perf;
pub mod record;
mod reports;
pub mod stats;
mod summary;
mod tally;

pub use events::{Change, Compiled, Piece, Seen, Survey, SurveyedBlock, SurveyedRegion};
pub use reports::{Output, Reports, decoded_path};
pub use summary::summary;

use std::ops::Range;
use std::sync::OnceLock;

use findings::Cause;
use ir::{Reason, Site};
use vm::{Class, ControlFrame, Core, Ec, Pc, Sighting};

static REPORTS: OnceLock<Reports> = OnceLock::new();

/// What the user has asked for.
pub fn reports() -> Reports {
    REPORTS.get().copied().unwrap_or_default()
}

/// Called once, when Rutile has attached. `routines` are the addresses of the code that all blocks share.
pub fn start(reports: Reports, routines: Range<usize>) {
    _ = REPORTS.set(reports);
    reports.record.inspect(|path| record::start(path));
    reports.stats.inspect(|_| findings::start());
    reports.log.inspect(|&output| log::start(output));
    reports.trace_exits.inspect(|&sample_rate| exits::start(sample_rate));
    reports.perf.then(|| perf::start(routines));
}

pub fn compiled(code: Compiled<'_>) {
    let reports = reports();
    record::compiled(code);
    tally::compiled(code);
    dump::compiled(&reports, code);
    reports.log.inspect(|_| log::compiled(code));
    reports.perf.then(|| perf::compiled(code));
}

pub fn compiled_regexp(address: usize, size: usize) {
    reports().perf.then(|| perf::add(address, size, "[rutile] regexp"));
}

/// The current frame is complete, and about to be handed to the interpreter.
pub fn exited(frame: ControlFrame, reason: Reason) {
    exits::note();
    stats::count_exit(reason);
    findings::note(Cause::Exit(reason), frame.iseq(), frame.pc().unwrap_or(Pc::START));
}

pub fn deoptimized(site: Site, reason: Reason) {
    stats::count_deopt(reason);
    findings::note(Cause::Deopt(reason), site.iseq, site.pc);
}

/// Some blocks or regions have been thrown away, because the running code made this change.
pub fn invalidated(change: Change, count: u64) {
    let reports = reports();
    tally::invalidated(change, count);
    if findings::is_on() || reports.log.is_some() {
        // A C extension is loaded under a frame that has an ISEQ but no pc.
        let is_loading = vm::sightings().find_map(Sighting::key) == Some(0);
        let frame = Ec::current().ruby_frame().and_then(|top| if is_loading { top.ruby_caller() } else { Some(top) });
        let culprit = frame.and_then(|frame| Some((frame.iseq(), Pc(frame.pc()?.0.saturating_sub(1)))));
        culprit.inspect(|&(iseq, pc)| findings::note(Cause::Invalidation(change), iseq, pc));
        reports.log.inspect(|_| log::invalidated(culprit, change, count));
    }
}

/// An instance of `class` has been given a singleton class. The blame goes to the user's nearest line, which for
/// `OpenStruct.new` is several frames out.
pub fn gave_singleton_class(class: Class) {
    const DEPTH_LIMIT: usize = 32;
    // A module is there to stay, and so is its singleton class.
    if findings::is_on() && !class.inherits(Core::Module.class()) {
        let calls = || vm::sightings().take(DEPTH_LIMIT).filter_map(|frame| Some((frame.iseq()?, frame.last_call()?)));
        let culprit = calls().find(|(iseq, _)| iseq.name().is_users()).or_else(|| calls().next());
        culprit.inspect(|&(iseq, pc)| findings::note(Cause::Singleton, iseq, pc));
    }
}

/// Makes text that has the user's names in it fit for a file with one entry on each line.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, "?")
}
