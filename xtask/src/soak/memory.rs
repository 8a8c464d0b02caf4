//! A worker's memory, and whether it grows.

use std::fs;

use anyhow::{Context, Result};
use nix::unistd::Pid;

/// In MiB.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Memory {
    pub rss: f64,
    /// What is shared with neither the parent nor the other worker.
    pub private: f64,
}

impl Memory {
    pub fn of(pid: Pid) -> Result<Self> {
        let path = format!("/proc/{pid}/smaps_rollup");
        let text = fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
        Self::parse(&text).with_context(|| format!("{path} lacks a field"))
    }

    fn parse(text: &str) -> Option<Self> {
        let field = |name| {
            let kib = text.lines().find_map(|line| line.strip_prefix(name))?.trim().strip_suffix(" kB")?;
            Some(kib.parse::<f64>().ok()? / 1024.0)
        };
        Some(Self { rss: field("Rss:")?, private: field("Private_Clean:")? + field("Private_Dirty:")? })
    }
}

/// How many percent the mean RSS of the last fifth of the samples is above that of the first fifth.
pub fn growth(samples: &[Memory]) -> Option<f64> {
    let fifth = samples.len() / 5;
    let total = |part: &[Memory]| part.iter().map(|sample| sample.rss).sum::<f64>();
    (fifth > 0).then(|| (total(&samples[samples.len() - fifth..]) / total(&samples[..fifth]) - 1.0) * 100.0)
}

/// What a worker's RSS may do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// In percent, over the last half.
    pub growth: f64,
    /// In MiB, at the end.
    pub rss: f64,
}

impl Limits {
    pub const NONE: Self = Self { growth: f64::INFINITY, rss: f64::INFINITY };
    /// Without YJIT to compare with.
    pub const ALONE: Self = Self { growth: 3.0, ..Self::NONE };
    /// By how many points a worker may outgrow YJIT's.
    const MARGIN: f64 = 2.0;

    /// From the means of YJIT's workers. `None` if they have too few samples.
    pub fn beside<'a>(workers: impl Iterator<Item = &'a [Memory]>) -> Option<Self> {
        let figures: Vec<_> = workers.map(|it| Some([growth(it)?, it.last()?.rss])).collect::<Option<_>>()?;
        let mean = |which: usize| figures.iter().map(|figure| figure[which]).sum::<f64>() / figures.len() as f64;
        Some(Self { growth: mean(0) + Self::MARGIN, rss: mean(1) })
    }

    pub fn breaches(self, samples: &[Memory]) -> Vec<String> {
        let growth = growth(samples).filter(|&growth| growth > self.growth);
        let rss = samples.last().map(|last| last.rss).filter(|&rss| rss > self.rss);
        let growth = growth.map(|growth| format!("grew by {growth:.1}%, which is over {:.1}%", self.growth));
        let rss = rss.map(|rss| format!("ended at {rss:.1} MiB, which is over YJIT's {:.1}", self.rss));
        growth.into_iter().chain(rss).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_memory_is_clean_and_dirty() {
        let text = "0-1 ---p [rollup]\nRss:  4096 kB\nPss: 1 kB\nPrivate_Clean:   512 kB\nPrivate_Dirty:  1024 kB\n";
        assert_eq!(Memory::parse(text), Some(Memory { rss: 4.0, private: 1.5 }));
        assert_eq!(Memory::parse("Rss: 4096 kB\n"), None);
    }

    #[test]
    fn beside_yjit_a_worker_may_grow_two_points_more_and_end_no_larger() {
        let worker = |first, last| [first, first, first, first, last].map(|rss| Memory { rss, private: 0.0 });
        let limits = Limits::beside([&worker(100.0, 105.0)[..], &worker(100.0, 107.0)].into_iter()).unwrap();
        assert!(limits.breaches(&worker(50.0, 53.9)).is_empty());
        assert_eq!(limits.breaches(&worker(50.0, 54.1)), ["grew by 8.2%, which is over 8.0%"]);
        assert_eq!(limits.breaches(&worker(107.0, 107.0)), ["ended at 107.0 MiB, which is over YJIT's 106.0"]);
        assert_eq!(Limits::beside([&[][..]].into_iter()), None);
    }

    #[test]
    fn growth_compares_the_ends() {
        let growth_of = |rss: &[f64]| growth(&rss.iter().map(|&rss| Memory { rss, private: 0.0 }).collect::<Vec<_>>());
        assert_eq!(growth_of(&[100.0, 90.0, 300.0, 90.0, 100.0]), Some(0.0));
        assert_eq!(growth_of(&[100.0, 110.0, 115.0, 120.0, 125.0]), Some(25.0));
        assert_eq!(growth_of(&[100.0]), None);
    }
}
