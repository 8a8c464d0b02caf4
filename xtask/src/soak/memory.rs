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
    fn growth_compares_the_ends() {
        let growth_of = |rss: &[f64]| growth(&rss.iter().map(|&rss| Memory { rss, private: 0.0 }).collect::<Vec<_>>());
        assert_eq!(growth_of(&[100.0, 90.0, 300.0, 90.0, 100.0]), Some(0.0));
        assert_eq!(growth_of(&[100.0, 110.0, 115.0, 120.0, 125.0]), Some(25.0));
        assert_eq!(growth_of(&[100.0]), None);
    }
}
