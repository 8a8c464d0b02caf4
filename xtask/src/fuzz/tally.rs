//! What Rutile did in the programs that agreed: agreement means little if it did nothing.

use anyhow::{Result, ensure};

use super::server::{Paths, Run};

#[derive(Default)]
pub struct Tally {
    pub compiled_blocks: u64,
    /// Runs that set the optimizing tier's threshold. At the default one, few programs run for long enough.
    eager_runs: u64,
    optimized_runs: u64,
    /// How many runs reached each.
    paths: Paths,
}

impl Tally {
    pub fn add(&mut self, options: &str, run: &Run) {
        self.compiled_blocks += run.compiled_blocks;
        for (name, &count) in &run.paths {
            *self.paths.entry(name.clone()).or_default() += u64::from(count > 0);
        }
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

    /// Rutile lists every path, but only those core methods that it has lowered.
    pub fn paths_summary(&self) -> Option<String> {
        let (methods, paths): (Vec<_>, Vec<_>) = self.paths.iter().partition(|(name, _)| name.contains('#'));
        let (rarest, runs) = paths.iter().min_by_key(|(_, runs)| runs)?;
        let missed: Vec<_> = paths.iter().filter(|(_, runs)| **runs == 0).map(|(name, _)| name.as_str()).collect();
        let (all, methods) = (paths.len(), methods.len());
        let remark = match missed[..] {
            [] => format!("the rarest is {rarest}, in {runs} runs"),
            _ => format!("no program reached {}", missed.join(", ")),
        };
        Some(format!("{} of {all} paths and {methods} core methods were reached; {remark}", all - missed.len()))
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

    fn run(paths: &[(&str, u64)]) -> Run {
        let paths = paths.iter().map(|&(name, count)| (name.to_owned(), count)).collect();
        let optimized = Optimized { regions: 1, entries: 0 };
        Run { ending: Ending::Exit(0), output: String::new(), compiled_blocks: 1, optimized, paths }
    }

    #[test]
    fn a_path_is_missed_until_some_run_reaches_it() {
        let mut tally = Tally::default();
        assert_eq!(tally.paths_summary(), None);
        tally.add("", &run(&[("send", 5), ("splat", 0), ("Array#[]", 1)]));
        let summary = "1 of 2 paths and 1 core methods were reached; no program reached splat";
        assert_eq!(tally.paths_summary().unwrap(), summary);
        tally.add("", &run(&[("send", 1), ("splat", 9)]));
        assert!(tally.paths_summary().unwrap().ends_with("the rarest is splat, in 1 runs"));
    }

    #[test]
    fn the_share_is_of_eager_runs_and_prefers_entries_to_regions() {
        let run = run(&[]);
        let mut tally = Tally::default();
        tally.add("--max-tier=1", &run);
        assert!(tally.optimized_summary().is_none() && tally.require_optimized(0).is_err());
        tally.add("--opt-threshold=2", &run);
        tally.add("--opt-threshold=2 --stats", &run);
        assert!(tally.require_optimized(50).is_ok() && tally.require_optimized(51).is_err());
    }
}
