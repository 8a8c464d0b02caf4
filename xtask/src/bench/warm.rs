//! Runs a warm benchmark, in rounds. In each, every engine has a process, and they take turns an iteration at a time.

use std::path::Path;

use anyhow::Result;

use super::collections::{self, Burden, Collections};
use super::contest::Contest;
use super::engine::Engine;
use super::progress::Progress;
use super::schedule::{EARLY_TURNS, Phase};
use super::stats;
use super::worker::{Report, Worker};

/// One engine on one benchmark: its process in each round. Every figure is a median over them.
#[derive(Debug, Default)]
pub struct Run(pub Vec<Process>);

/// Times are seconds, turn by turn, and `measured` is never empty.
#[derive(Debug, Default)]
pub struct Process {
    pub perturbation: usize,
    pub warmup: Vec<f64>,
    pub measured: Vec<f64>,
    /// Those of the measured turns.
    pub collections: Collections,
    pub report: Report,
}

impl Process {
    /// The sum of the first `count` iterations, if there were as many.
    fn first(&self, count: usize) -> Option<f64> {
        let times: Vec<_> = self.warmup.iter().chain(&self.measured).take(count).collect();
        (times.len() == count).then(|| times.into_iter().sum())
    }
}

impl Run {
    pub fn seconds(&self) -> f64 {
        stats::median_by(&self.0, |process| stats::median(&process.measured))
    }

    pub fn median(&self, figure: impl Fn(&Process) -> Option<f64>) -> Option<f64> {
        stats::median_if_all(self.0.iter().map(figure))
    }

    pub fn early_seconds(&self) -> Option<f64> {
        self.median(|process| process.first(EARLY_TURNS))
    }

    pub fn speedup_over(&self, baseline: &Run) -> Option<f64> {
        self.compare(baseline, |ours, theirs| Some(stats::speedup(&ours.measured, &theirs.measured)))
    }

    pub fn first_speedup_over(&self, baseline: &Run) -> Option<f64> {
        self.compare(baseline, |ours, theirs| Some(theirs.first(1)? / ours.first(1)?))
    }

    pub fn early_speedup_over(&self, baseline: &Run) -> Option<f64> {
        self.compare(baseline, |ours, theirs| Some(theirs.first(EARLY_TURNS)? / ours.first(EARLY_TURNS)?))
    }

    /// Only the processes of one round met the same machine, so the ratios come first and their median after.
    fn compare(&self, baseline: &Run, ratio: impl Fn(&Process, &Process) -> Option<f64>) -> Option<f64> {
        stats::median_if_all(self.0.iter().zip(&baseline.0).map(|(ours, theirs)| ratio(ours, theirs)))
    }

    pub fn rutile_is_loaded_but_off(&self) -> bool {
        self.0.iter().any(|process| process.report.rutile_is_loaded_but_off())
    }
}

pub fn run(contest: &Contest, script: &Path, progress: &mut Progress) -> Result<Vec<Run>> {
    let mut runs: Vec<_> = contest.engines.iter().map(|_| Run::default()).collect();
    for perturbation in 1..=contest.schedule.processes.get() {
        for (run, process) in runs.iter_mut().zip(round(contest, script, perturbation, progress)?) {
            run.0.push(process);
        }
    }
    Ok(runs)
}

fn round(contest: &Contest, script: &Path, perturbation: usize, progress: &mut Progress) -> Result<Vec<Process>> {
    let Contest { ruby, engines, schedule, timeout } = *contest;
    let mut show = |stage: &str, detail: &str| progress.show(&format!("round {perturbation}, {stage}"), detail);
    let mut workers = Vec::new();
    for engine in engines {
        show("loading", &engine.name);
        workers.push(Worker::start(&engine.name, engine.command(ruby, script, perturbation), timeout)?);
    }

    let mut warmup = Phase::new(workers.len());
    let mut live_iseqs = 0;
    while !schedule.is_warm(&warmup, live_iseqs) {
        show("warming up", &format!("turn {}", warmup.turns() + 1));
        warmup.take_turn(|engine| workers[engine].iterate())?;
        if warmup.turns() == 1 {
            // By now the benchmark has loaded whatever it loads lazily. All engines pay for the count alike.
            for worker in &mut workers {
                live_iseqs = live_iseqs.max(worker.live_iseqs()?);
            }
        }
    }

    let earlier = workers.iter_mut().map(Worker::collections).collect::<Result<Vec<_>>>()?;
    let mut measured = Phase::new(workers.len());
    while !schedule.is_measured(&measured, schedule.processes.get()) {
        show("measuring", &format!("turn {}", measured.turns() + 1));
        measured.take_turn(|engine| workers[engine].iterate())?;
    }

    let mut processes = Vec::new();
    for (((mut worker, earlier), warmup), measured) in workers.into_iter().zip(earlier).zip(warmup.0).zip(measured.0) {
        let collections = worker.collections()? - earlier;
        processes.push(Process { perturbation, warmup, measured, collections, report: worker.finish()? });
    }
    Ok(processes)
}

pub fn warnings(engines: &[Engine], runs: &[Run]) -> Vec<String> {
    let named = || engines.iter().map(|engine| engine.name.as_str()).zip(runs);
    let burdens = |run: &Run| run.0.iter().map(|process| Burden::new(process.collections, &process.measured)).collect();
    let off = named().filter(|(_, run)| run.rutile_is_loaded_but_off());
    off.map(|(name, _)| format!("engine `{name}` loaded Rutile, but Rutile was not enabled"))
        .chain(collections::warnings(&named().map(|(name, run)| (name, burdens(run))).collect::<Vec<_>>()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::super::fixture;
    use super::*;

    fn contest(source: &str) -> (Result<Vec<Run>>, String) {
        fixture::contest(run, 1, &format!("require 'harness'\n{source}"))
    }

    fn failure(source: &str) -> String {
        contest(source).0.unwrap_err().to_string()
    }

    #[test]
    fn engines_take_turns_in_rotating_order_whatever_they_print_or_read() {
        let (runs, log) = contest("run_benchmark(1) { puts 'run 1'; $stdin.read; File.write(LOG, NAME, mode: 'a') }");
        assert_eq!(log, ["abc", "abc", "bca"].concat());
        let runs: Vec<_> = runs.unwrap().into_iter().flat_map(|run| run.0).collect();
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
    fn each_round_has_new_processes_and_another_heap_which_is_the_same_for_every_engine() {
        let source = "require 'harness'
            File.write(LOG, \"#{Harness::Perturbation::BALLAST.map(&:size).tally}\\n\", mode: 'a')
            run_benchmark(1) {}";
        let (runs, log) = fixture::contest(run, 2, source);
        assert!(runs.unwrap().iter().all(|run| run.0.len() == 2));
        let heaps: Vec<_> = log.lines().collect();
        assert_eq!(heaps, [[heaps[0]; 3], [heaps[3]; 3]].concat());
        assert_ne!(heaps[0], heaps[3]);
    }

    #[test]
    fn the_collections_of_the_measured_turns_are_counted() {
        let (runs, _) = contest(
            "GC.start; GC.disable
             run_benchmark(1) { (3.times { GC.start }; GC.start(full_mark: false)) if NAME == 'b' }",
        );
        let runs = runs.unwrap();
        let [a, b] = [0, 1].map(|engine| runs[engine].0[0].collections);
        assert_eq!((a, b.minor, b.major), (Collections::default(), 2, 6));
        assert!(b.seconds > 0.0);
        assert!(warnings(&fixture::engines(), &runs)[0].contains("3.00 major collections"));
    }

    #[test]
    fn one_odd_process_does_not_move_a_ratio() {
        let run = |times: [f64; 3]| {
            Run(times.map(|time| Process { measured: vec![time; EARLY_TURNS], ..Process::default() }).into())
        };
        // The machine is slow in the second round, and the baseline's collector in the third.
        let (ours, baseline) = (run([1.0, 2.0, 1.0]), run([1.25, 2.5, 4.0]));
        assert_eq!(ours.speedup_over(&baseline), Some(1.25));
        assert_eq!(ours.early_speedup_over(&baseline), Some(1.25));
        assert_eq!(ours.early_seconds(), Some(5.0));
    }
}
