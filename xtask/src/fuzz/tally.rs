//! What Rutile did in the programs that agreed: agreement means little if it did nothing.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Result, ensure};

use super::judge::Engine;
use super::server::Work;

/// How many of the rarest things the summary names.
const RAREST: usize = 4;

#[derive(Default)]
pub struct Tally {
    blocks: u64,
    collected: Share,
    stressed_runs: u64,
    stressed_collections: u64,
    /// Of the runs that set the optimizing tier's threshold and wait for it. At the default one, few run for long enough.
    optimized: Share,
    optimized_in_background: Share,
    struck: Share,
    /// How many runs reached each path, intrinsic and kind of exit.
    reached: HashMap<String, u64>,
}

#[derive(Clone, Copy, Default)]
struct Share {
    some: u64,
    all: u64,
}

impl Share {
    fn add(&mut self, counts: bool) {
        self.some += u64::from(counts);
        self.all += 1;
    }
}

impl Tally {
    pub fn new(reachable: Vec<String>) -> Self {
        Self { reached: reachable.into_iter().map(|name| (name, 0)).collect(), ..Self::default() }
    }

    pub fn add(&mut self, engine: Engine, is_stressed: bool, work: &Work) {
        self.blocks += work.blocks;
        self.collected.add(work.collections > 0);
        if is_stressed && work.collections > 0 {
            self.stressed_runs += 1;
            self.stressed_collections += work.collections;
        }
        for name in &work.reached {
            if let Some(runs) = self.reached.get_mut(name) {
                *runs += 1;
            }
        }
        let has = |option| engine.options.contains(option);
        if engine.mishap().is_some() {
            self.struck.add(work.met_mishap);
        } else if has("--opt-threshold") && !has("--mem-size") {
            let share = if has("--sync") { &mut self.optimized } else { &mut self.optimized_in_background };
            share.add(if has("--stats") { work.entries } else { work.regions } > 0);
        }
    }

    fn rarest_first(&self) -> Vec<(u64, &str)> {
        let mut all: Vec<_> = self.reached.iter().map(|(name, &runs)| (runs, name.as_str())).collect();
        all.sort_unstable();
        all
    }

    fn missed(&self) -> Vec<&str> {
        self.rarest_first().into_iter().take_while(|&(runs, _)| runs == 0).map(|(_, name)| name).collect()
    }

    pub fn require_everything(&self) -> Result<()> {
        let missed = self.missed().join(", ");
        ensure!(missed.is_empty(), "no program reached {missed}; add templates in xtask/src/fuzz/generate/");
        Ok(())
    }

    pub fn require_optimized(&self, percent: u8) -> Result<()> {
        let Share { some, all } = self.optimized;
        ensure!(all > 0, "--min-optimized needs a run with --opt-threshold and --sync, and there was none");
        ensure!(some * 100 >= all * u64::from(percent), "under {percent}% ran optimized code");
        Ok(())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{} blocks were compiled", self.blocks)?;
        writeln!(
            f,
            "{} runs were under collector stress, with {} collections",
            self.stressed_runs, self.stressed_collections
        )?;
        for (Share { some, all }, words) in [
            (self.collected, "runs collected"),
            (self.optimized, "runs with --opt-threshold and --sync ran optimized code"),
            (self.optimized_in_background, "runs with --opt-threshold alone got a region from the background"),
            (self.struck, "runs with a fault to inject met it"),
        ] {
            if let Some(percent) = (some * 100).checked_div(all) {
                writeln!(f, "{some} of {all} {words} ({percent}%)")?;
            }
        }
        let (all, missed) = (self.rarest_first(), self.missed());
        let rarest: Vec<_> =
            all.iter().skip(missed.len()).take(RAREST).map(|(runs, name)| format!("{name} in {runs}")).collect();
        write!(f, "{} of {} paths, intrinsics and kinds of exit were reached", all.len() - missed.len(), all.len())?;
        writeln!(f, "; the rarest: {}", rarest.join(", "))?;
        if missed.is_empty() { Ok(()) } else { writeln!(f, "not reached: {}", missed.join(", ")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn engine(options: &str) -> Engine<'_> {
        Engine { options, fault: None }
    }

    fn reaching(names: &[&str]) -> Work {
        Work { reached: names.iter().map(|&name| name.to_owned()).collect(), ..Work::default() }
    }

    #[test]
    fn a_thing_is_missed_until_some_run_reaches_it() {
        let mut tally = Tally::new(vec!["send".into(), "Array#[]/1".into()]);
        tally.add(engine(""), false, &reaching(&["send", "alloc_size"]));
        assert!(tally.to_string().ends_with("the rarest: send in 1\nnot reached: Array#[]/1\n"), "{tally}");
        assert!(tally.require_everything().unwrap_err().to_string().starts_with("no program reached Array#[]/1;"));
        tally.add(engine(""), false, &reaching(&["send", "Array#[]/1"]));
        assert!(tally.to_string().ends_with("the rarest: Array#[]/1 in 1, send in 2\n"), "{tally}");
        assert!(tally.require_everything().is_ok());
    }

    #[test]
    fn a_run_counts_as_stressed_only_if_it_collected() {
        let mut tally = Tally::default();
        for (is_stressed, collections) in [(true, 0), (true, 70), (false, 2)] {
            tally.add(engine(""), is_stressed, &Work { collections, ..Work::default() });
        }
        assert!(tally.to_string().contains("1 runs were under collector stress, with 70 collections\n2 of 3 runs"));
    }

    #[test]
    fn the_share_is_of_eager_runs_and_prefers_entries_to_regions() {
        let work = Work { regions: 1, ..Work::default() };
        let mut tally = Tally::default();
        tally.add(engine("--max-tier=1"), false, &work);
        tally.add(engine("--opt-threshold=2"), false, &work);
        assert!(tally.require_optimized(0).is_err());
        tally.add(engine("--opt-threshold=2 --sync"), false, &work);
        tally.add(engine("--opt-threshold=2 --sync --stats"), false, &work);
        assert!(tally.require_optimized(50).is_ok() && tally.require_optimized(51).is_err());
    }
}
