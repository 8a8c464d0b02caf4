//! `cargo xtask soak`: serves the Rails application in `tools/soak/` under load and disturbance, and checks every
//! response against the interpreter's.

mod load;
mod memory;
mod report;
mod schedule;
mod script;
mod server;
mod trial;

use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::library::{Choice, Library};
use crate::project;
use crate::ruby::Ruby;
use memory::Limits;
use schedule::{Plant, SLICES};
use script::Script;
use server::{Engine, Server};
use trial::Trial;

#[derive(clap::Args)]
pub struct Options {
    /// How long each engine is under load
    #[arg(long, value_name = "SECONDS", default_value = "600")]
    duration: NonZeroU32,
    /// The engines, separated by commas. They take turns
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "rutile")]
    engines: Vec<Engine>,
    /// How many requests are in flight
    #[arg(long, value_name = "N", default_value = "8")]
    clients: NonZeroUsize,
    /// Fail if a worker's RSS grows by more over the last half [default: 3, or beside YJIT two points over its growth]
    #[arg(long, value_name = "PERCENT")]
    max_growth: Option<u32>,
    /// Plant a fault, to see that the soak fails
    #[arg(long, value_name = "FAULT")]
    plant: Option<Plant>,
    #[command(flatten)]
    build: Choice,
}

impl Options {
    /// In a short run, the workers are still warming up.
    fn is_long(&self) -> bool {
        self.duration.get() >= 120
    }

    /// YJIT and the interpreter are at the mercy of the collector, so only a limit that was asked for applies to them.
    fn limits(&self, engine: Engine, yjit: Option<Limits>) -> Limits {
        let usual = yjit.unwrap_or(Limits::ALONE);
        let usual = if engine == Engine::Rutile && self.is_long() { usual } else { Limits::NONE };
        Limits { growth: self.max_growth.map_or(usual.growth, f64::from), ..usual }
    }
}

pub fn run(options: &Options) -> Result<()> {
    let ruby = Ruby::find()?;
    let library = Library::stage(&ruby, options.build)?;
    let folder = project::target_dir()?.join("soak");
    let start = |engine: Engine, name: &str| Server::start(engine, &ruby, &library, &folder.join(name));

    eprintln!("Recording the interpreter's answers");
    let script = Script::record(&start(Engine::Interpreter, "oracle")?).context("cannot record the right answers")?;
    let engines = Engine::value_variants().iter().filter(|engine| options.engines.contains(engine));
    let mut trials: Vec<_> = engines.map(|&e| Trial::new(start(e, e.name())?, &script)).collect::<Result<_>>()?;

    let length = Duration::from_secs(options.duration.get().into()) / SLICES;
    for slice in 0..SLICES {
        eprint!("\rSlice {} of {SLICES}", slice + 1);
        for trial in trials.iter_mut().filter(|trial| trial.can_go_on()) {
            trial.run_slice(slice, schedule::disturbance(slice, options.plant), length, options.clients.get());
        }
    }
    eprintln!();

    let mut outcomes: Vec<_> = trials.into_iter().map(Trial::finish).collect();
    let yjit = outcomes.iter().find(|outcome| outcome.engine == Engine::Yjit);
    let yjit = yjit.and_then(|yjit| Limits::beside(yjit.workers.iter().map(|worker| &worker.memory[..])));
    outcomes.iter_mut().for_each(|outcome| outcome.judge_memory(options.limits(outcome.engine, yjit)));
    print!("{}", report::render(&outcomes));
    ensure!(outcomes.iter().all(|outcome| outcome.failures.is_empty()), "the soak failed; see {}", folder.display());
    Ok(())
}
