//! The option sets that programs run under.

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Mode {
    /// Rutile's defaults, and tier 1 alone with various thresholds and version limits
    Baseline,
    /// Tier 2 as early as it can be
    Forced,
    /// Tier 2 after 3 to 20 calls or iterations, also with few regions or in the background
    Thresholds,
    /// Tier 2 with guards that fail at random
    FailingGuards,
}

impl Mode {
    pub fn sets(self) -> &'static [&'static str] {
        match self {
            Self::Baseline => &[
                "",
                "--call-threshold=1 --max-tier=1",
                "--call-threshold=2 --max-versions=1 --max-tier=1",
                "--call-threshold=5 --max-versions=2 --max-tier=1",
                "--call-threshold=12 --max-versions=16 --max-tier=1",
            ],
            Self::Forced => &["--call-threshold=1 --opt-threshold=2 --sync"],
            Self::Thresholds => &[
                "--call-threshold=1 --opt-threshold=3 --sync",
                "--call-threshold=2 --opt-threshold=5 --sync --max-versions=1",
                "--call-threshold=1 --opt-threshold=8 --sync",
                "--call-threshold=3 --opt-threshold=13 --sync",
                "--call-threshold=1 --opt-threshold=20 --sync",
                "--call-threshold=1 --opt-threshold=4 --sync --max-regions=2",
                "--call-threshold=1 --opt-threshold=6",
            ],
            Self::FailingGuards => &[
                "--call-threshold=1 --opt-threshold=2 --sync --fail-guards=3",
                "--call-threshold=1 --opt-threshold=2 --sync --fail-guards=20",
                "--call-threshold=1 --opt-threshold=7 --sync --fail-guards=100",
                "--call-threshold=1 --opt-threshold=12 --sync --fail-guards=1000",
            ],
        }
    }
}

/// The modes take turns, and so do the sets of each.
pub fn set_for(modes: &[Mode], seed: u64) -> &'static str {
    let count = modes.len() as u64;
    let sets = modes[(seed % count) as usize].sets();
    sets[(seed / count % sets.len() as u64) as usize]
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use clap::ValueEnum;

    use super::*;

    #[test]
    fn a_short_run_uses_every_set() {
        let modes = Mode::value_variants();
        let used: HashSet<_> = (0..40).map(|seed| set_for(modes, seed)).collect();
        assert_eq!(used, modes.iter().flat_map(|mode| mode.sets()).copied().collect());
    }
}
