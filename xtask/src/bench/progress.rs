//! Tells the user, on stderr, how one benchmark is going.

use std::io::{self, IsTerminal};
use std::time::Instant;

use super::contest::Outcome;
use super::engine::Engine;
use super::{cold, stats, warm};

const ERASE_LINE: &str = "\r\x1b[K";

pub struct Progress {
    label: String,
    stage: String,
    start: Instant,
    is_terminal: bool,
}

impl Progress {
    pub fn new(label: String) -> Self {
        Self { label, stage: String::new(), start: Instant::now(), is_terminal: io::stderr().is_terminal() }
    }

    /// A terminal gets one line that is kept current; a log gets a line for each stage.
    pub fn show(&mut self, stage: &str, detail: &str) {
        if self.is_terminal {
            eprint!("{ERASE_LINE}{}: {stage}, {detail}", self.label);
        } else if stage != self.stage {
            eprintln!("{}: {stage}", self.label);
        }
        stage.clone_into(&mut self.stage);
    }

    pub fn finish(self, engines: &[Engine], outcome: &Outcome<impl Summary>, verbose: bool) {
        if self.is_terminal {
            eprint!("{ERASE_LINE}");
        }
        let runs = match &outcome.runs {
            Ok(runs) => runs,
            Err(error) => return eprintln!("{}: error: {error:#}", self.label),
        };
        let times: Vec<_> = (engines.iter().zip(runs))
            .map(|(engine, run)| format!("{} {:.1} ms", engine.name, run.median_seconds() * 1e3))
            .collect();
        let seconds = self.start.elapsed().as_secs();
        eprintln!("{}: {} ({} turns in {seconds} s)", self.label, times.join(", "), runs[0].turns());

        for warning in &outcome.warnings {
            eprintln!("warning: {warning}");
        }
        for (Engine { name, .. }, run) in engines.iter().zip(runs) {
            for stderr in run.stderr_to_show(verbose).into_iter().filter(|stderr| !stderr.is_empty()) {
                eprintln!("stderr of `{name}`:\n{stderr}");
            }
        }
    }
}

/// What is said of an engine's run when its benchmark is over.
pub trait Summary {
    fn median_seconds(&self) -> f64;
    fn turns(&self) -> String;
    fn stderr_to_show(&self, verbose: bool) -> Vec<&str>;
}

impl Summary for warm::Run {
    fn median_seconds(&self) -> f64 {
        self.seconds()
    }

    fn turns(&self) -> String {
        let turns = self.0.iter().map(|process| format!("{} + {}", process.warmup.len(), process.measured.len()));
        turns.collect::<Vec<_>>().join(", ")
    }

    fn stderr_to_show(&self, verbose: bool) -> Vec<&str> {
        let reports = self.0.iter().map(|process| &process.report);
        reports.filter(|report| verbose || report.rutile_is_loaded_but_off()).map(|report| &*report.stderr).collect()
    }
}

impl Summary for cold::Run {
    fn median_seconds(&self) -> f64 {
        stats::median(&self.measured)
    }

    fn turns(&self) -> String {
        self.measured.len().to_string()
    }

    /// A cold run makes no report, so only its stderr can tell that Rutile stayed off.
    fn stderr_to_show(&self, _verbose: bool) -> Vec<&str> {
        vec![&self.stderr]
    }
}
