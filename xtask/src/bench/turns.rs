//! Runs one benchmark: every engine stays alive, and they take turns an iteration at a time.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::engine::Engine;
use super::progress::Progress;
use super::schedule::{Phase, Schedule};
use super::stats;
use super::worker::{Report, Worker};
use crate::ruby::Ruby;

pub struct Contest<'a> {
    pub ruby: &'a Ruby,
    pub engines: &'a [Engine],
    pub schedule: &'a Schedule,
    pub timeout: Duration,
}

pub struct Outcome {
    pub name: String,
    /// One for each engine, in order.
    pub runs: Result<Vec<Run>>,
}

/// One engine on one benchmark. Times are seconds, turn by turn, and `measured` is never empty.
#[derive(Debug)]
pub struct Run {
    pub warmup: Vec<f64>,
    pub measured: Vec<f64>,
    pub report: Report,
}

impl Run {
    pub fn speedup_over(&self, baseline: &Run) -> f64 {
        stats::speedup(&self.measured, &baseline.measured)
    }

    pub fn first_speedup_over(&self, baseline: &Run) -> f64 {
        baseline.first_iteration() / self.first_iteration()
    }

    fn first_iteration(&self) -> f64 {
        *self.warmup.first().unwrap_or(&self.measured[0])
    }
}

/// The ratios worth reporting, as (engine, baseline): each engine against the first, and the last against each.
pub fn comparisons(engine_count: usize) -> Vec<(usize, usize)> {
    let last = engine_count - 1;
    (1..=last).map(|engine| (engine, 0)).chain((1..last).map(|baseline| (last, baseline))).collect()
}

impl Contest<'_> {
    pub fn run(&self, script: &Path, progress: &mut Progress) -> Result<Vec<Run>> {
        let mut workers = Vec::new();
        for engine in self.engines {
            progress.show("loading", &engine.name);
            workers.push(Worker::start(&engine.name, engine.command(self.ruby, script), self.timeout)?);
        }

        let mut warmup = Phase(vec![Vec::new(); workers.len()]);
        let mut live_iseqs = 0;
        while !self.schedule.is_warm(&warmup, live_iseqs) {
            progress.show("warming up", &format!("turn {}", warmup.turns() + 1));
            take_turn(&mut workers, &mut warmup)?;
            if warmup.turns() == 1 {
                // By now the benchmark has loaded whatever it loads lazily. All engines pay for the count alike.
                for worker in &mut workers {
                    live_iseqs = live_iseqs.max(worker.live_iseqs()?);
                }
            }
        }

        let mut measured = Phase(vec![Vec::new(); workers.len()]);
        while !self.schedule.is_measured(&measured) {
            progress.show("measuring", &format!("turn {}", measured.turns() + 1));
            take_turn(&mut workers, &mut measured)?;
        }

        let times = warmup.0.into_iter().zip(measured.0);
        times
            .zip(workers)
            .map(|((warmup, measured), worker)| Ok(Run { warmup, measured, report: worker.finish()? }))
            .collect()
    }
}

/// The order rotates, so that no engine always runs in the same place.
fn take_turn(workers: &mut [Worker], phase: &mut Phase) -> Result<()> {
    let first = phase.turns();
    for place in 0..workers.len() {
        let engine = (first + place) % workers.len();
        phase.0[engine].push(workers[engine].iterate()?);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::num::NonZeroUsize;

    use super::*;

    /// Runs `source` for one warm-up and two measured turns under the engines `a`, `b` and `c`, which find their name
    /// in `NAME`. Also returns what the script appended to `LOG`.
    fn contest(source: &str) -> (Result<Vec<Run>>, String) {
        let scratch = tempfile::tempdir().unwrap();
        let (script, log) = (scratch.path().join("benchmark.rb"), scratch.path().join("log"));
        let prelude = "require 'harness'; NAME = ENV['NAME']; LOG = File.join(__dir__, 'log')";
        fs::write(&script, format!("{prelude}\n{source}")).unwrap();
        // Cargo runs tests in xtask/, so `src` is a relative path that exists.
        let engines =
            ["a::NAME=a ruby -Isrc", "b::NAME=b ruby -Isrc --yjit", "c::NAME=c RUBYLIB=src ruby --disable-gems"];
        let engines = engines.map(|text| Engine::parse(text).unwrap());
        let unused = Duration::ZERO;
        let schedule =
            Schedule { warmup: Some(1), warmup_time: unused, iterations: NonZeroUsize::new(2), time: unused };
        let ruby = Ruby::find().unwrap();
        let contest =
            Contest { ruby: &ruby, engines: &engines, schedule: &schedule, timeout: Duration::from_secs(300) };
        (contest.run(&script, &mut Progress::new("test".into())), fs::read_to_string(log).unwrap_or_default())
    }

    fn failure(source: &str) -> String {
        contest(source).0.unwrap_err().to_string()
    }

    #[test]
    fn engines_take_turns_in_rotating_order_whatever_they_print_or_read() {
        let (runs, log) = contest("run_benchmark(1) { puts 'run 1'; $stdin.read; File.write(LOG, NAME, mode: 'a') }");
        assert_eq!(log, ["abc", "abc", "bca"].concat());
        let runs = runs.unwrap();
        assert!(runs.iter().all(|run| run.warmup.len() == 1 && run.measured.len() == 2));
        assert!(runs.iter().all(|run| run.report.peak_rss() > Some(1 << 20)));
        assert_eq!(runs.iter().map(|run| &run.report.facts["yjit"]).collect::<Vec<_>>(), [false, true, false]);
    }

    #[test]
    fn relative_load_paths_survive_chdir() {
        let (runs, log) = contest(
            "Dir.chdir(__dir__)
             File.write(LOG, NAME, mode: 'a') if $:.any? { |path| File.exist?(File.join(path, 'main.rs')) }
             run_benchmark(1) {}",
        );
        runs.unwrap();
        assert_eq!(log, "abc");
    }

    #[test]
    fn a_crash_is_reported_with_the_engine_the_signal_and_stderr() {
        let error = failure("run_benchmark(1) { (warn 'last words'; Process.kill(:KILL, $$)) if NAME == 'b' }");
        assert_eq!(error, "engine `b` ended during an iteration (signal: 9 (SIGKILL)). Its stderr:\n    last words");
    }

    #[test]
    fn a_check_after_the_last_iteration_fails_the_benchmark() {
        let error = failure("run_benchmark(1) {}; abort 'wrong sum' if NAME == 'c'");
        assert_eq!(error, "engine `c` ended after the last iteration (exit status: 1). Its stderr:\n    wrong sum");
    }

    #[test]
    fn a_script_must_call_run_benchmark() {
        assert!(failure("").starts_with("engine `a` ended before it reached run_benchmark"));
    }

    #[test]
    fn the_last_engine_is_compared_with_every_other() {
        assert_eq!(comparisons(1), []);
        assert_eq!(comparisons(2), [(1, 0)]);
        assert_eq!(comparisons(4), [(1, 0), (2, 0), (3, 0), (3, 1), (3, 2)]);
    }
}
