//! What the garbage collector did, and whether it did much more in one process than in another.

use std::fmt;
use std::ops::Sub;
use std::str::FromStr;

use super::stats;

/// Two figures differ widely if one is this many times the other, and the gap is large enough to matter.
const WIDE_RATIO: f64 = 1.5;
/// A major collection more or less is an accident of when the measuring stopped.
const MAJORS_THAT_MATTER: f64 = 4.0;
/// A share of the measured time.
const TIME_THAT_MATTERS: f64 = 0.05;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Collections {
    pub minor: u64,
    pub major: u64,
    pub seconds: f64,
}

/// Parses the reply to `collections`.
impl FromStr for Collections {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let numbers: Vec<u64> = text.split(' ').map(str::parse).collect::<Result<_, _>>().map_err(drop)?;
        let [minor, major, nanoseconds] = numbers[..] else { return Err(()) };
        Ok(Self { minor, major, seconds: nanoseconds as f64 / 1e9 })
    }
}

impl Sub for Collections {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            minor: self.minor - earlier.minor,
            major: self.major - earlier.major,
            seconds: self.seconds - earlier.seconds,
        }
    }
}

/// The collector's work for each iteration, by which processes that ran for different lengths can be compared.
#[derive(Clone, Copy)]
pub struct Burden {
    majors: f64,
    collecting: f64,
    iteration: f64,
    iterations: f64,
}

impl Burden {
    pub fn new(collections: Collections, measured: &[f64]) -> Self {
        let iterations = measured.len() as f64;
        Self {
            majors: collections.major as f64 / iterations,
            collecting: collections.seconds / iterations,
            iteration: stats::mean(measured),
            iterations,
        }
    }

    fn median(burdens: &[Self]) -> Self {
        Self {
            majors: stats::median_by(burdens, |burden| burden.majors),
            collecting: stats::median_by(burdens, |burden| burden.collecting),
            iteration: stats::median_by(burdens, |burden| burden.iteration),
            iterations: stats::median_by(burdens, |burden| burden.iterations),
        }
    }

    fn is_far_above(self, other: Self) -> bool {
        let is_far = |ours: f64, theirs: f64, gap: f64| ours >= theirs * WIDE_RATIO && ours - theirs >= gap;
        is_far(self.majors, other.majors, MAJORS_THAT_MATTER / self.iterations.min(other.iterations))
            || is_far(self.collecting, other.collecting, TIME_THAT_MATTERS * self.iteration.max(other.iteration))
    }
}

impl fmt::Display for Burden {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.2} major collections and {:.1} ms of collecting", self.majors, self.collecting * 1e3)
    }
}

/// A sentence for each engine whose processes differ widely, and one if the engines' medians do.
pub fn warnings(engines: &[(&str, Vec<Burden>)]) -> Vec<String> {
    let within = engines.iter().filter_map(|(name, burdens)| {
        let (high, low) = far_apart(burdens)?;
        Some(format!("an iteration has {} in one process of `{name}`, but {} in another", burdens[high], burdens[low]))
    });
    let medians: Vec<_> = engines.iter().map(|(_, burdens)| Burden::median(burdens)).collect();
    let between = far_apart(&medians).map(|(high, low)| {
        let [high, low] = [high, low].map(|index| format!("{} under `{}`", medians[index], engines[index].0));
        format!("an iteration has {high}, but {low}")
    });
    within.chain(between).collect()
}

/// Of the pairs of indices whose first is far above the second, the one with the widest gap in time.
fn far_apart(burdens: &[Burden]) -> Option<(usize, usize)> {
    let gap = |&(high, low): &(usize, usize)| burdens[high].collecting - burdens[low].collecting;
    let pairs = (0..burdens.len()).flat_map(|high| (0..burdens.len()).map(move |low| (high, low)));
    pairs.filter(|&(high, low)| burdens[high].is_far_above(burdens[low])).max_by(|a, b| gap(a).total_cmp(&gap(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A process whose iterations take a second each.
    fn process(major: u64, seconds: f64, iterations: usize) -> Burden {
        Burden::new(Collections { minor: 100, major, seconds }, &vec![1.0; iterations])
    }

    #[test]
    fn a_slow_mode_in_one_process_is_told_of_its_engine_alone() {
        let (fast, slow) = (process(1, 0.5, 10), process(40, 3.0, 10));
        assert_eq!(
            warnings(&[("a", vec![fast, slow, fast]), ("b", vec![fast; 3])]),
            ["an iteration has 4.00 major collections and 300.0 ms of collecting in one process of `a`, \
              but 0.10 major collections and 50.0 ms of collecting in another"]
        );
    }

    #[test]
    fn engines_may_differ_in_major_collections_or_in_time() {
        for heavy in [process(9, 0.5, 10), process(1, 2.0, 10)] {
            let warnings = warnings(&[("a", vec![process(1, 0.5, 10); 3]), ("b", vec![heavy; 3])]);
            assert!(matches!(&warnings[..], [only] if only.contains("`b`, but") && only.ends_with("`a`")));
        }
    }

    #[test]
    fn small_gaps_and_longer_runs_are_no_cause_for_a_warning() {
        assert!(warnings(&[("a", vec![process(0, 0.01, 10)]), ("b", vec![process(3, 0.3, 10)])]).is_empty());
        assert!(warnings(&[("a", vec![process(20, 2.0, 10), process(60, 6.0, 30)])]).is_empty());
    }
}
