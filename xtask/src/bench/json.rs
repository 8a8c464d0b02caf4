//! Saves the results as JSON.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::collections::Collections;
use super::contest::{self, Outcome};
use super::engine::Engine;
use super::machine::Machine;
use super::{cold, stats, warm};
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

    pub fn add(&mut self, outcome: &Outcome<impl Figures>) -> Result<()> {
        self.document["benchmarks"][&outcome.name] = match &outcome.runs {
            Ok(runs) => json!({ "runs": self.runs(runs), "ratios": self.ratios(runs), "warnings": outcome.warnings }),
            Err(error) => json!({ "error": format!("{error:#}") }),
        };
        self.save()
    }

    fn runs(&self, runs: &[impl Figures]) -> Value {
        self.engines.iter().zip(runs).map(|(engine, run)| (&engine.name, run.figures())).collect()
    }

    fn ratios(&self, runs: &[impl Figures]) -> Value {
        let entry = |(engine, baseline): (usize, usize)| {
            let mut entry = runs[engine].ratios(&runs[baseline]);
            entry["engine"] = json!(self.engines[engine].name);
            entry["baseline"] = json!(self.engines[baseline].name);
            entry
        };
        contest::comparisons(runs.len()).into_iter().map(entry).collect()
    }

    fn save(&self) -> Result<()> {
        (self.path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::write(&self.path, format!("{:#}\n", self.document)))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// The objects that describe an engine's run, alone and against another's.
pub trait Figures {
    fn figures(&self) -> Value;
    fn ratios(&self, baseline: &Self) -> Value;
}

impl Figures for warm::Run {
    fn figures(&self) -> Value {
        let entry = |process: &warm::Process| {
            let Collections { minor, major, seconds } = process.collections;
            json!({
                "perturbation": process.perturbation,
                "warmup": process.warmup,
                "measured": process.measured,
                "collections": { "minor": minor, "major": major, "seconds": seconds },
                "process": process.report.facts,
            })
        };
        json!({
            "seconds": self.seconds(),
            "first_five_seconds": self.early_seconds(),
            "processes": self.0.iter().map(entry).collect::<Value>(),
        })
    }

    fn ratios(&self, baseline: &Self) -> Value {
        json!({
            "speedup": self.speedup_over(baseline),
            "first_iteration_speedup": self.first_speedup_over(baseline),
            "first_five_speedup": self.early_speedup_over(baseline),
        })
    }
}

impl Figures for cold::Run {
    fn figures(&self) -> Value {
        json!({ "seconds": stats::median(&self.measured), "measured": self.measured })
    }

    fn ratios(&self, baseline: &Self) -> Value {
        json!({ "processor_time_ratio": self.cost_over(baseline) })
    }
}
