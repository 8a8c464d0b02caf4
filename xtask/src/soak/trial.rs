//! One engine's soak: its slices, and the verdict.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::unistd::Pid;
use serde_json::json;

use super::load::{self, Tally};
use super::memory::{Limits, Memory};
use super::schedule::{Disturbance, HALF, UNCOMPACTED};
use super::script::Script;
use super::server::{Engine, Server, WORKERS};

/// Both JITs compile a block only as it is about to run. A worker that serves requests compiles over 20,000, and
/// one that only boots stays well below this.
const BLOCKS_OF_A_REQUEST: u64 = 2000;

pub struct Worker {
    pid: Pid,
    /// Compiled since the fork.
    pub blocks: u64,
    pub major_collections: u64,
    pub uncompacted: Option<Memory>,
    /// After each slice of the last half.
    pub memory: Vec<Memory>,
}

pub struct Outcome {
    pub engine: Engine,
    pub workers: Vec<Worker>,
    pub tally: Tally,
    pub crashes: usize,
    pub disturbances: BTreeMap<Disturbance, usize>,
    /// The last half's latencies, and its length.
    pub measured: (Vec<Duration>, Duration),
    pub failures: Vec<String>,
}

impl Outcome {
    pub fn judge_memory(&mut self, limits: Limits) {
        for (index, worker) in self.workers.iter().enumerate() {
            let breaches = limits.breaches(&worker.memory);
            self.failures.extend(breaches.into_iter().map(|breach| format!("the RSS of worker {index} {breach}")));
        }
    }
}

pub struct Trial<'a> {
    server: Server,
    script: &'a Script,
    outcome: Outcome,
}

impl<'a> Trial<'a> {
    pub fn new(server: Server, script: &'a Script) -> Result<Self> {
        let (engine, status) = (server.engine, server.ask(0, "status")?);
        ensure!(
            status["engine"] == engine.name(),
            "{} is on, not {}\n{}",
            status["engine"],
            engine.name(),
            server.log()?
        );
        let workers = (0..WORKERS).map(|index| {
            Ok(Worker {
                pid: server.pid_of(index)?,
                blocks: 0,
                major_collections: 0,
                uncompacted: None,
                memory: vec![],
            })
        });
        let workers = workers.collect::<Result<_>>()?;
        let (tally, disturbances, measured, failures) = Default::default();
        let outcome = Outcome { engine, workers, tally, crashes: 0, disturbances, measured, failures };
        Ok(Self { server, script, outcome })
    }

    /// Not after a worker has failed to answer: it has crashed or hung.
    pub fn can_go_on(&self) -> bool {
        self.outcome.failures.is_empty()
    }

    pub fn run_slice(&mut self, slice: u32, disturbance: Disturbance, length: Duration, clients: usize) {
        let (url, start) = (self.server.url.clone(), Instant::now());
        let (tally, disturbed) = load::during(&url, self.script, clients, slice.into(), || {
            thread::sleep(length / 4);
            let result = self.disturb(disturbance);
            thread::sleep(length.saturating_sub(start.elapsed()));
            result
        });
        if slice >= HALF {
            self.outcome.measured.0.extend(&tally.latencies);
            self.outcome.measured.1 += start.elapsed();
        }
        self.outcome.tally.add(tally);
        if let Err(error) = disturbed.and(self.inspect(slice)) {
            self.outcome.failures.push(format!("stopped in slice {}: {error:#}", slice + 1));
        }
    }

    fn disturb(&mut self, disturbance: Disturbance) -> Result<()> {
        for (index, worker) in self.outcome.workers.iter_mut().enumerate() {
            match disturbance {
                Disturbance::Restart => worker.pid = self.server.restart(index, worker.pid)?,
                _ => drop(self.server.ask(index, disturbance.name())?),
            }
            *self.outcome.disturbances.entry(disturbance).or_default() += 1;
        }
        Ok(())
    }

    fn inspect(&mut self, slice: u32) -> Result<()> {
        for (index, worker) in self.outcome.workers.iter_mut().enumerate() {
            let status = self.server.ask(index, "status")?;
            if status["pid"] != worker.pid.as_raw() {
                self.outcome.crashes += 1;
                worker.pid = self.server.pid_of(index)?;
            }
            worker.blocks = status["blocks"].as_u64().context("a worker's status has no blocks")?;
            worker.major_collections =
                status["gc"]["major_gc_count"].as_u64().context("a worker's status has no gc")?;
            let memory = Memory::of(worker.pid)?;
            match slice {
                UNCOMPACTED => worker.uncompacted = Some(memory),
                HALF.. => worker.memory.push(memory),
                _ => {}
            }
            let record = json!({ "slice": slice + 1, "rss": memory.rss, "private": memory.private, "status": status });
            let history = self.server.folder.join(format!("worker-{index}.jsonl"));
            writeln!(File::options().create(true).append(true).open(history)?, "{record}")?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Outcome {
        let ran_to_the_end = self.can_go_on();
        for step in [self.server.stop(), self.read_log(), self.save_mismatch()] {
            self.outcome.failures.extend(step.err().map(|error| format!("{error:#}")));
        }
        let Outcome { engine, workers, tally, crashes, failures, .. } = &mut self.outcome;
        failures.extend((*crashes > 0).then(|| "a worker crashed; see puma.log".to_owned()));
        failures.extend(tally.first_lost.as_ref().map(|first| format!("no response to {first}")));
        for (index, worker) in workers.iter().enumerate().filter(|_| ran_to_the_end) {
            if *engine != Engine::Interpreter && worker.blocks < BLOCKS_OF_A_REQUEST {
                failures.push(format!("worker {index} compiled {} blocks, too few for a request", worker.blocks));
            }
        }
        self.outcome
    }

    /// A crash during a restart, or at the end, shows nowhere else.
    fn read_log(&mut self) -> Result<()> {
        let log = self.server.log()?;
        let reports = log.lines().filter(|line| line.contains("[BUG]") || line.contains("panicked at")).count();
        self.outcome.crashes = self.outcome.crashes.max(reports);
        Ok(())
    }

    fn save_mismatch(&mut self) -> Result<()> {
        let Some(mismatch) = &self.outcome.tally.first_wrong else { return Ok(()) };
        self.outcome
            .failures
            .push(format!("a wrong response to {}; see expected.txt and actual.txt", mismatch.request));
        fs::write(self.server.folder.join("expected.txt"), &mismatch.expected)?;
        Ok(fs::write(self.server.folder.join("actual.txt"), &mismatch.actual)?)
    }
}
