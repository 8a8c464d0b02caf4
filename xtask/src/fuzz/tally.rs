//! What Rutile did in the programs that agreed: agreement means little if it did nothing.

use anyhow::{Result, ensure};

use super::server::Run;

#[derive(Default)]
pub struct Tally {
    pub compiled_blocks: u64,
    /// Runs that set the optimizing tier's threshold. At the default one, few programs run for long enough.
    eager_runs: u64,
    optimized_runs: u64,
}

impl Tally {
    pub fn add(&mut self, options: &str, run: &Run) {
        self.compiled_blocks += run.compiled_blocks;
        if options.contains("--opt-threshold") {
            let evidence = if options.contains("--stats") { run.optimized.entries } else { run.optimized.regions };
            self.eager_runs += 1;
            self.optimized_runs += u64::from(evidence > 0);
        }
    }

    pub fn optimized_summary(&self) -> Option<String> {
        let (optimized, all) = (self.optimized_runs, self.eager_runs);
        let percent = (optimized * 100).checked_div(all)?;
        Some(format!("{optimized} of {all} runs with --opt-threshold ran optimized code ({percent}%)"))
    }

    pub fn require_optimized(&self, percent: u8) -> Result<()> {
        ensure!(self.eager_runs > 0, "--min-optimized needs a run with --opt-threshold, and there was none");
        ensure!(
            self.optimized_runs * 100 >= self.eager_runs * u64::from(percent),
            "under {percent}% ran optimized code"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::server::{Ending, Optimized};
    use super::*;

    #[test]
    fn the_share_is_of_eager_runs_and_prefers_entries_to_regions() {
        let optimized = Optimized { regions: 1, entries: 0 };
        let run = Run { ending: Ending::Exit(0), output: String::new(), compiled_blocks: 1, optimized };
        let mut tally = Tally::default();
        tally.add("--max-tier=1", &run);
        assert!(tally.optimized_summary().is_none() && tally.require_optimized(0).is_err());
        tally.add("--opt-threshold=2", &run);
        tally.add("--opt-threshold=2 --stats", &run);
        assert!(tally.require_optimized(50).is_ok() && tally.require_optimized(51).is_err());
    }
}
