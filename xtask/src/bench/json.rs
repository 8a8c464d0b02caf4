//! Saves the results as JSON.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::engine::Engine;
use super::machine::Machine;
use super::turns::{self, Outcome, Run};
use crate::project;

/// Rewritten after each benchmark, so that an interrupted comparison keeps what it has measured.
pub struct ResultsFile<'a> {
    path: PathBuf,
    engines: &'a [Engine],
    document: Value,
}

impl<'a> ResultsFile<'a> {
    /// Writes the file at once: a bad path should not cost a whole run.
    pub fn create(path: Option<&Path>, machine: &Machine, engines: &'a [Engine]) -> Result<Self> {
        let started_at = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        let path = match path {
            Some(path) => path.to_owned(),
            None => project::target_dir()?.join(format!("bench/{started_at}-{}.json", std::process::id())),
        };
        let document = json!({
            "started_at": started_at,
            "machine": { "cpu": machine.cpu, "cpu_model": machine.cpu_model, "random_addresses": machine.random_addresses },
            "inherited_rutile_opts": env::var("RUTILE_OPTS").ok(),
            "engines": engines.iter().map(|e| json!({ "name": e.name, "command": e.text })).collect::<Value>(),
            "benchmarks": {},
        });
        let file = Self { path, engines, document };
        file.save()?;
        Ok(file)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn add(&mut self, outcome: &Outcome) -> Result<()> {
        self.document["benchmarks"][&outcome.name] = match &outcome.runs {
            Ok(runs) => json!({ "runs": self.runs(runs), "ratios": self.ratios(runs) }),
            Err(error) => json!({ "error": format!("{error:#}") }),
        };
        self.save()
    }

    fn runs(&self, runs: &[Run]) -> Value {
        let entry = |run: &Run| json!({ "warmup": run.warmup, "measured": run.measured, "process": run.report.facts });
        self.engines.iter().zip(runs).map(|(engine, run)| (&engine.name, entry(run))).collect()
    }

    fn ratios(&self, runs: &[Run]) -> Value {
        let entry = |(engine, baseline): (usize, usize)| {
            json!({
                "engine": self.engines[engine].name,
                "baseline": self.engines[baseline].name,
                "speedup": runs[engine].speedup_over(&runs[baseline]),
                "first_iteration_speedup": runs[engine].first_speedup_over(&runs[baseline]),
            })
        };
        turns::comparisons(runs.len()).into_iter().map(entry).collect()
    }

    fn save(&self) -> Result<()> {
        (self.path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::write(&self.path, format!("{:#}\n", self.document)))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}
