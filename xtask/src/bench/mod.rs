//! `cargo xtask bench`: compares engines that take turns on one core. `docs/benchmarking.md` gives the method.

mod catalog;
mod child;
mod cold;
mod collections;
mod contest;
mod engine;
#[cfg(test)]
mod fixture;
mod json;
mod machine;
mod progress;
mod schedule;
mod stats;
mod table;
mod warm;
mod worker;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::emulation;
use crate::native::{self, Profile};
use crate::ruby::Ruby;
use contest::{Contest, Outcome};
use engine::Engine;
use json::ResultsFile;
use machine::Machine;
use progress::Progress;
use schedule::Schedule;

#[derive(clap::Args)]
pub struct Options {
    /// Benchmarks, sets such as `cpu`, `web` and `cold`, or paths to .rb files [default: those in benchmarks/]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// An engine, such as "tier1::RUTILE_OPTS=--max-tier=1 ruby -Ilib -rrutile/enable"; repeat for more
    /// [default: interpreter, yjit and rutile]
    #[arg(short, long = "engine", value_name = "NAME::COMMAND", value_parser = Engine::parse)]
    engines: Vec<Engine>,
    /// A checkout of ruby-bench
    #[arg(long, value_name = "DIR", env = "RUBY_BENCH")]
    ruby_bench: Option<PathBuf>,
    #[command(flatten)]
    schedule: Schedule,
    /// How long an engine may take to load, to run one iteration or to exit
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = schedule::parse_seconds)]
    timeout: Duration,
    /// The CPU to run on [default: the last one available]
    #[arg(long, value_name = "N")]
    cpu: Option<usize>,
    /// Where to save the results [default: a new file in target/bench/]
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Use the binary that is in lib/ now
    #[arg(long)]
    no_build: bool,
    /// Show what each engine wrote to stderr, such as the output of RUTILE_OPTS=--stats
    #[arg(short, long)]
    verbose: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let benchmarks = catalog::resolve(&options.names, options.ruby_bench.as_deref())?;
    let can_be_measured = emulation::current().is_none() || !benchmarks.iter().any(|benchmark| benchmark.is_cold());
    ensure!(can_be_measured, "a cold run is timed, which says little under qemu");
    let engines = engine::lineup(&options.engines)?;
    let ruby = Ruby::find()?;
    if !options.no_build && engines.iter().any(Engine::mentions_rutile) {
        native::build(ruby.series, Profile::Release)?;
    }
    // After the build, which should have every core.
    let machine = Machine::steady(options.cpu)?;
    let mut results = ResultsFile::create(options.json.as_deref(), &machine, &engines)?;

    let timeout = options.timeout * emulation::slowdown();
    let contest = Contest { ruby: &ruby, engines: &engines, schedule: &options.schedule, timeout };
    let (mut warm, mut cold) = (Vec::new(), Vec::new());
    for (index, benchmark) in benchmarks.iter().enumerate() {
        let mut progress = Progress::new(format!("[{}/{}] {}", index + 1, benchmarks.len(), benchmark.name));
        if benchmark.is_cold() {
            let runs = cold::run(&contest, &benchmark.script, &mut progress);
            let outcome = cold.push_mut(Outcome::new(&benchmark.name, runs, |runs| cold::warnings(&engines, runs)));
            progress.finish(&engines, outcome, options.verbose);
            results.add(outcome)?;
        } else {
            let runs = warm::run(&contest, &benchmark.script, &mut progress);
            let outcome = warm.push_mut(Outcome::new(&benchmark.name, runs, |runs| warm::warnings(&engines, runs)));
            progress.finish(&engines, outcome, options.verbose);
            results.add(outcome)?;
        }
    }

    if !warm.is_empty() {
        println!("\n{}", table::warm(&engines, &warm));
        emulation::current().inspect(|_| println!("Under qemu an iteration's ms are millions of instructions."));
    }
    if !cold.is_empty() {
        println!("\n{}", table::cold(&engines, &cold));
    }
    eprintln!("Saved {}", results.path().display());
    let failed: Vec<_> =
        warm.iter().filter_map(Outcome::failure).chain(cold.iter().filter_map(Outcome::failure)).collect();
    ensure!(failed.is_empty(), "{} of {} benchmarks failed: {}", failed.len(), benchmarks.len(), failed.join(", "));
    Ok(())
}
