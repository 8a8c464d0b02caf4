//! Tells the user, on stderr, how one benchmark is going.

use std::io::{self, IsTerminal};
use std::time::Instant;

use super::engine::Engine;
use super::stats;
use super::turns::Outcome;

const ERASE_LINE: &str = "\r\x1b[K";

pub struct Progress {
    label: String,
    stage: &'static str,
    start: Instant,
    is_terminal: bool,
}

impl Progress {
    pub fn new(label: String) -> Self {
        Self { label, stage: "", start: Instant::now(), is_terminal: io::stderr().is_terminal() }
    }

    /// A terminal gets one line that is kept current; a log gets a line for each stage.
    pub fn show(&mut self, stage: &'static str, detail: &str) {
        if self.is_terminal {
            eprint!("{ERASE_LINE}{}: {stage}, {detail}", self.label);
        } else if stage != self.stage {
            eprintln!("{}: {stage}", self.label);
        }
        self.stage = stage;
    }

    pub fn finish(self, engines: &[Engine], outcome: &Outcome, verbose: bool) {
        if self.is_terminal {
            eprint!("{ERASE_LINE}");
        }
        let runs = match &outcome.runs {
            Ok(runs) => runs,
            Err(error) => return eprintln!("{}: error: {error:#}", self.label),
        };
        let times: Vec<_> = (engines.iter().zip(runs))
            .map(|(engine, run)| format!("{} {:.1} ms", engine.name, stats::median(&run.measured) * 1e3))
            .collect();
        let (warmup, measured, seconds) =
            (runs[0].warmup.len(), runs[0].measured.len(), self.start.elapsed().as_secs());
        eprintln!("{}: {} ({warmup} + {measured} turns in {seconds} s)", self.label, times.join(", "));

        for (Engine { name, .. }, run) in engines.iter().zip(runs) {
            let is_off = run.report.rutile_is_loaded_but_off();
            if is_off {
                eprintln!("warning: engine `{name}` loaded Rutile, but Rutile was not enabled");
            }
            if (verbose || is_off) && !run.report.stderr.is_empty() {
                eprintln!("stderr of `{name}`:\n{}", run.report.stderr);
            }
        }
    }
}
