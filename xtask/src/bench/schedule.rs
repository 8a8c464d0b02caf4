//! Decides how many turns a benchmark gets.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::Result;

/// YJIT compiles a method at its 30th call, and a benchmark's own block is called once an iteration.
const PAST_THRESHOLD: usize = 35;
/// Once more than `MANY_ISEQS` are live, YJIT waits for 120 calls.
const PAST_RAISED_THRESHOLD: usize = 125;
const MANY_ISEQS: u64 = 40_000;
/// An iteration is short if the fastest engine takes at most this many seconds over it. Its first ones take several times
/// as long as the rest.
const SHORT_ITERATION: f64 = 0.5;

/// The sum of this many first iterations shows what warming up costs.
pub const EARLY_TURNS: usize = 5;

const MIN_WARMUP: usize = 2;
/// An engine's processes share these two.
const MIN_MEASURED: usize = 10;
const MAX_MEASURED: usize = 500;

#[derive(clap::Args)]
pub struct Schedule {
    /// How many processes each engine gets, one after another, each with its heap perturbed differently
    #[arg(long, value_name = "N", default_value = "3")]
    pub processes: NonZeroUsize,
    /// Warm each process up for exactly this many iterations
    #[arg(long, value_name = "N", conflicts_with = "warmup_time")]
    pub warmup: Option<usize>,
    /// Warm-up time per process; short iterations overrun it to pass YJIT's call threshold
    #[arg(long, value_name = "SECONDS", default_value = "3", value_parser = parse_seconds)]
    pub warmup_time: Duration,
    /// Measure exactly this many iterations of each process
    #[arg(long, value_name = "N", conflicts_with = "time")]
    pub iterations: Option<NonZeroUsize>,
    /// Measuring time per engine, which its processes share; long iterations overrun it to make ten
    #[arg(long, value_name = "SECONDS", default_value = "4", value_parser = parse_seconds)]
    pub time: Duration,
}

/// The turns taken so far in one phase: each engine's seconds, turn by turn.
pub struct Phase(pub Vec<Vec<f64>>);

impl Phase {
    pub fn new(engine_count: usize) -> Self {
        Self(vec![Vec::new(); engine_count])
    }

    /// Notes the seconds that `run` gives for each engine. The order rotates, so that none always runs in one place.
    pub fn take_turn(&mut self, mut run: impl FnMut(usize) -> Result<f64>) -> Result<()> {
        let (first, count) = (self.turns(), self.0.len());
        for engine in (first..first + count).map(|place| place % count) {
            self.0[engine].push(run(engine)?);
        }
        Ok(())
    }

    pub fn turns(&self) -> usize {
        self.0[0].len()
    }

    fn has_used(&self, budget_per_engine: Duration) -> bool {
        self.0.iter().flatten().sum::<f64>() >= budget_per_engine.as_secs_f64() * self.0.len() as f64
    }

    fn is_short(&self) -> bool {
        self.0.iter().flatten().any(|&seconds| seconds <= SHORT_ITERATION)
    }
}

impl Schedule {
    pub fn is_warm(&self, warmup: &Phase, live_iseqs: u64) -> bool {
        if let Some(exactly) = self.warmup {
            return warmup.turns() >= exactly;
        }
        let least = match warmup.is_short() {
            true if live_iseqs > MANY_ISEQS => PAST_RAISED_THRESHOLD,
            true => PAST_THRESHOLD,
            false => MIN_WARMUP,
        };
        warmup.turns() >= PAST_RAISED_THRESHOLD || (warmup.turns() >= least && warmup.has_used(self.warmup_time))
    }

    /// A cold benchmark has nothing to warm but the kernel's cache of files.
    pub fn has_read_files(&self, warmup: &Phase) -> bool {
        warmup.turns() >= self.warmup.unwrap_or(1)
    }

    /// Whether one of `shares` equal parts of the measuring is done.
    pub fn is_measured(&self, measured: &Phase, shares: usize) -> bool {
        let turns = measured.turns();
        if let Some(exactly) = self.iterations {
            return turns >= exactly.get();
        }
        let least = MIN_MEASURED.div_ceil(shares).max(EARLY_TURNS - MIN_WARMUP);
        turns >= least && (turns * shares >= MAX_MEASURED || measured.has_used(self.time.div_f64(shares as f64)))
    }
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above zero")
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADAPTIVE: Schedule = Schedule {
        processes: NonZeroUsize::MIN,
        warmup: None,
        warmup_time: Duration::from_secs(3),
        iterations: None,
        time: Duration::from_secs(4),
    };

    /// The warm-up and measured turns of engines whose iterations take `seconds`.
    fn turns(schedule: &Schedule, seconds: &[f64], live_iseqs: u64) -> (usize, usize) {
        let phases = || (0..).map(|turns| Phase(seconds.iter().map(|&time| vec![time; turns]).collect()));
        let warmup = phases().position(|phase| schedule.is_warm(&phase, live_iseqs));
        (warmup.unwrap(), phases().position(|phase| schedule.is_measured(&phase, schedule.processes.get())).unwrap())
    }

    #[test]
    fn short_iterations_pass_the_call_threshold_even_beside_a_slow_engine() {
        assert_eq!(turns(&ADAPTIVE, &[2.0, 0.2], 1_000), (35, 10));
        assert_eq!(turns(&ADAPTIVE, &[2.0, 0.2], 50_000), (125, 10));
    }

    #[test]
    fn time_budgets_hold_between_the_least_and_the_most_turns() {
        assert_eq!(turns(&ADAPTIVE, &[4.0, 4.0], 50_000), (2, 10));
        assert_eq!(turns(&ADAPTIVE, &[0.0625, 0.0625], 1_000), (48, 64));
        assert_eq!(turns(&ADAPTIVE, &[0.001, 0.001], 1_000), (125, 500));
    }

    #[test]
    fn processes_share_the_measuring_but_each_is_warmed_in_full() {
        let shared = |count| Schedule { processes: NonZeroUsize::new(count).unwrap(), ..ADAPTIVE };
        assert_eq!(turns(&shared(4), &[0.0625, 0.0625], 1_000), (48, 16));
        assert_eq!(turns(&shared(4), &[0.001, 0.001], 1_000), (125, 125));
        assert_eq!(turns(&shared(3), &[4.0, 4.0], 1_000), (2, 4));
        assert_eq!(turns(&shared(10), &[4.0, 4.0], 1_000), (2, EARLY_TURNS - 2));
    }

    #[test]
    fn exact_counts_override_everything() {
        let exact = Schedule { warmup: Some(0), iterations: NonZeroUsize::new(3), ..ADAPTIVE };
        assert_eq!(turns(&exact, &[0.001], 50_000), (0, 3));
    }

    #[test]
    fn seconds_are_positive_and_finite() {
        assert_eq!(parse_seconds("0.5"), Ok(Duration::from_millis(500)));
        assert!(["0", "-1", "inf", "NaN", "3s"].iter().all(|text| parse_seconds(text).is_err()));
    }
}
