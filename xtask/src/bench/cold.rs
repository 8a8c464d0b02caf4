//! Runs a cold benchmark: the engines take turns at a whole process, which is judged by its processor time.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use tempfile::NamedTempFile;

use super::child::Child;
use super::contest::Contest;
use super::engine::Engine;
use super::progress::Progress;
use super::schedule::Phase;
use super::stats;

/// One engine on one cold benchmark.
#[derive(Debug, Default)]
pub struct Run {
    /// The seconds of user and system time, turn by turn. There is at least one.
    pub measured: Vec<f64>,
    /// What the last process printed.
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Run {
    /// How many times the baseline's processor time this takes: the median of the ratios turn by turn.
    pub fn cost_over(&self, baseline: &Run) -> f64 {
        stats::speedup(&baseline.measured, &self.measured)
    }
}

pub fn run(contest: &Contest, script: &Path, progress: &mut Progress) -> Result<Vec<Run>> {
    let mut runs: Vec<_> = contest.engines.iter().map(|_| Run::default()).collect();
    let mut take_turn = |phase: &mut Phase| {
        let perturbation = phase.turns() + 1;
        phase.take_turn(|engine| run_once(contest, &contest.engines[engine], script, perturbation, &mut runs[engine]))
    };

    let mut warmup = Phase::new(contest.engines.len());
    while !contest.schedule.has_read_files(&warmup) {
        progress.show("reading files", &format!("turn {}", warmup.turns() + 1));
        take_turn(&mut warmup)?;
    }
    let mut measured = Phase::new(contest.engines.len());
    while !contest.schedule.is_measured(&measured, 1) {
        progress.show("measuring", &format!("turn {}", measured.turns() + 1));
        take_turn(&mut measured)?;
    }
    Ok(runs.into_iter().zip(measured.0).map(|(run, measured)| Run { measured, ..run }).collect())
}

/// Returns the processor time, and leaves the output in `run`.
fn run_once(contest: &Contest, engine: &Engine, script: &Path, perturbation: usize, run: &mut Run) -> Result<f64> {
    let stdout = NamedTempFile::new().context("cannot create a temporary file")?;
    let mut command = engine.command(contest.ruby, script, perturbation);
    command.stdin(Stdio::null()).stdout(stdout.reopen()?);
    let before = time_of_ended_children()?;
    run.stderr = Child::start(&engine.name, command, contest.timeout)?.finish("in a cold run")?;
    let seconds = time_of_ended_children()? - before;
    run.stdout = fs::read(stdout)?;
    Ok(seconds)
}

/// This includes every descendant that its own parent waited for.
fn time_of_ended_children() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).context("cannot read the processor time")?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

pub fn warnings(engines: &[Engine], runs: &[Run]) -> Vec<String> {
    let odd = engines.iter().zip(runs).filter(|(_, run)| run.stdout != runs[0].stdout);
    odd.map(|(engine, _)| format!("`{}` did not print what `{}` did", engine.name, engines[0].name)).collect()
}

#[cfg(test)]
mod tests {
    use super::super::fixture;
    use super::*;

    #[test]
    fn every_turn_is_a_new_process_whose_children_count() {
        let source = "File.write(LOG, NAME, mode: 'a')
            Process.wait(fork { nil until Process.times.utime >= 0.2 }) if NAME == 'c'";
        let (runs, log) = fixture::contest(run, 3, source);
        assert_eq!(log, ["abc", "abc", "bca"].concat());
        assert!(matches!(runs.unwrap()[2].measured[..], [first, second] if first >= 0.2 && second >= 0.2));
    }

    #[test]
    fn other_output_gets_a_warning() {
        let (runs, _) = fixture::contest(run, 1, "p NAME == 'b'");
        assert_eq!(warnings(&fixture::engines(), &runs.unwrap()), ["`b` did not print what `a` did"]);
    }

    #[test]
    fn a_process_must_succeed() {
        let (runs, _) = fixture::contest(run, 1, "abort 'no' if NAME == 'b'");
        assert_eq!(
            runs.unwrap_err().to_string(),
            "engine `b` ended in a cold run (exit status: 1). Its stderr:\n    no"
        );
    }
}
