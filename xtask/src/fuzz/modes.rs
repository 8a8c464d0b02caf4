//! The option sets that programs run under.

use super::judge::{Engine, Fault};
use super::mishaps::Mishap;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Mode {
    /// Rutile's defaults, and tier 1 alone with various thresholds and version limits
    Baseline,
    /// Tier 2 as early as it can be
    Forced,
    /// Tier 2 after 3 to 20 calls or iterations, also with few regions or little memory
    Thresholds,
    /// Tier 2 with guards that fail at random
    FailingGuards,
    /// Tier 2 on its own thread
    Background,
    /// One of Rutile's own allocations, system calls or stages fails; only the checking build obliges
    Mishaps,
}

/// The first four come twice as often as the others.
pub const DEFAULT: [Mode; 10] = {
    use Mode::*;
    [Baseline, Forced, Thresholds, FailingGuards, Background, Baseline, Forced, Thresholds, FailingGuards, Mishaps]
};

impl Mode {
    /// A call threshold of one also compiles the scaffolding that runs once, which is a third of tier 1's work.
    pub fn sets(self) -> &'static [&'static str] {
        match self {
            Self::Baseline => &[
                "",
                "--sync",
                "--call-threshold=30",
                "--call-threshold=1 --max-tier=1",
                "--call-threshold=2 --max-versions=1 --max-tier=1",
                "--call-threshold=5 --max-versions=2 --max-tier=1",
                "--call-threshold=12 --max-versions=16 --max-tier=1",
            ],
            Self::Forced => &["--call-threshold=1 --opt-threshold=2 --sync"],
            Self::Thresholds => &[
                "--call-threshold=1 --opt-threshold=3 --sync",
                "--call-threshold=2 --opt-threshold=5 --sync --max-versions=1",
                "--call-threshold=2 --opt-threshold=8 --sync",
                "--call-threshold=3 --opt-threshold=13 --sync",
                "--call-threshold=2 --opt-threshold=20 --sync",
                "--call-threshold=2 --opt-threshold=4 --sync --max-regions=2",
                "--call-threshold=1 --opt-threshold=6 --sync --mem-size=1",
            ],
            Self::FailingGuards => &[
                "--call-threshold=1 --opt-threshold=2 --sync --fail-guards=3",
                "--call-threshold=2 --opt-threshold=2 --sync --fail-guards=20",
                "--call-threshold=2 --opt-threshold=7 --sync --fail-guards=100",
                "--call-threshold=2 --opt-threshold=12 --sync --fail-guards=1000",
            ],
            Self::Background => &["--call-threshold=1 --opt-threshold=2", "--call-threshold=2 --opt-threshold=6"],
            Self::Mishaps => &["--call-threshold=1 --opt-threshold=3 --sync", "--call-threshold=1 --opt-threshold=2"],
        }
    }
}

/// The modes take turns, and so do the sets of each.
pub fn engine_for(modes: &[Mode], seed: u64) -> Engine<'static> {
    let count = modes.len() as u64;
    let mode = modes[(seed % count) as usize];
    let options = mode.sets()[(seed / count % mode.sets().len() as u64) as usize];
    Engine { options, fault: (mode == Mode::Mishaps).then(|| Fault::Injected(Mishap::for_seed(seed))) }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use clap::ValueEnum;

    use super::*;

    #[test]
    fn a_short_run_uses_every_set() {
        let modes = Mode::value_variants();
        let used: HashSet<_> = (0..70).map(|seed| engine_for(&DEFAULT, seed).options).collect();
        assert_eq!(used, modes.iter().flat_map(|mode| mode.sets()).copied().collect());
    }
}
