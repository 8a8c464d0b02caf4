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
    /// Fail if a worker's RSS grows by more over the last half [default: 3, in a run of 120 seconds or more]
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
    fn max_growth(&self) -> Option<u32> {
        self.max_growth.or((self.duration.get() >= 120).then_some(3))
    }
}

pub fn run(options: &Options) -> Result<()> {
    let (library, ruby) = (Library::stage(options.build)?, Ruby::find()?);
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

    let outcomes: Vec<_> = trials.into_iter().map(|trial| trial.finish(options.max_growth())).collect();
    print!("{}", report::render(&outcomes));
    ensure!(outcomes.iter().all(|outcome| outcome.failures.is_empty()), "the soak failed; see {}", folder.display());
    Ok(())
}
