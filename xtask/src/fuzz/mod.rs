//! `cargo xtask fuzz`: compares Rutile with the interpreter on generated programs. See `docs/testing.md`.

mod campaign;
mod faults;
mod generate;
mod judge;
mod mishaps;
mod modes;
mod seeds;
mod server;
mod shrink;
mod tally;

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::emulation;
use crate::library::{Choice, Library};
use crate::ruby::Ruby;
use judge::{Engine, Setup};
use modes::Mode;
use seeds::Seeds;

/// A campaign of this many programs, in the default modes, must reach every path, intrinsic and kind of exit.
const THOROUGH_COUNT: u64 = 4000;

#[derive(clap::Args)]
pub struct Options {
    /// Compare this program under every option set, in place of generated ones
    #[arg(value_name = "FILE", conflicts_with_all = ["seed", "count", "faults", "print"])]
    file: Option<PathBuf>,
    /// The first program's seed; the others follow it
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// How many programs to run; with --faults, the most for each fault
    #[arg(long, value_name = "N", default_value = "1000")]
    count: NonZeroU64,
    /// How many programs to run at once
    #[arg(short, long, value_name = "J", default_value = "1")]
    jobs: NonZeroUsize,
    #[command(flatten)]
    build: Choice,
    /// The families of option sets that the seeds take turns among
    #[arg(
        long = "mode",
        value_name = "MODE",
        value_delimiter = ',',
        default_values_t = modes::DEFAULT,
        value_enum
    )]
    modes: Vec<Mode>,
    /// Rutile's options for every program, such as --options="--call-threshold=1"; repeat for more sets
    /// [default: one of --mode's sets, by the seed]
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, conflicts_with = "modes")]
    options: Vec<String>,
    /// Fail unless this share of the runs with --opt-threshold ran optimized code
    #[arg(long, value_name = "PERCENT", conflicts_with_all = ["file", "faults"], value_parser = clap::value_parser!(u8).range(..=100))]
    min_optimized: Option<u8>,
    /// Plant each of these faults in turn in the checking build, and fail unless it is found [default: all]
    #[arg(long, value_name = "NAME", num_args = 0.., value_parser = clap::builder::PossibleValuesParser::new(faults::NAMES))]
    faults: Option<Vec<String>>,
    /// Stop after this many failing programs
    #[arg(long, value_name = "N", default_value = "5")]
    max_failures: NonZeroUsize,
    /// How long to spend shrinking each failure
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    shrink_time: u32,
    /// How long a program may run before it counts as hung
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Print the program of --seed, and run nothing
    #[arg(long, conflicts_with_all = ["count", "faults"])]
    print: bool,
}

impl Options {
    fn all_sets(&self) -> Vec<&str> {
        if self.options.is_empty() {
            self.modes.iter().flat_map(|mode| mode.sets()).copied().collect::<BTreeSet<_>>().into_iter().collect()
        } else {
            self.options.iter().map(String::as_str).collect()
        }
    }

    fn engines_for(&self, seed: u64) -> Vec<Engine<'_>> {
        if self.options.is_empty() {
            vec![modes::engine_for(&self.modes, seed)]
        } else {
            self.options.iter().map(|options| Engine { options, fault: None }).collect()
        }
    }

    /// Whether it is fair to ask that the campaign reach everything.
    fn is_thorough(&self) -> bool {
        self.count.get() >= THOROUGH_COUNT && self.options.is_empty() && self.modes == modes::DEFAULT
    }
}

pub fn run(options: &Options) -> Result<()> {
    if options.print {
        return io::stdout().write_all(generate::program(options.seed).as_bytes()).context("cannot print the program");
    }
    let end = options.seed.checked_add(options.count.get()).context("--seed plus --count does not fit in 64 bits")?;
    let seeds = Seeds { range: options.seed..end, jobs: options.jobs };
    let read = |file: &PathBuf| fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()));
    let program = options.file.as_ref().map(read).transpose()?;

    let ruby = Ruby::find()?;
    let library =
        Library::stage(&ruby, Choice { checked: options.build.checked || options.faults.is_some(), ..options.build })?;
    let setup = Setup { ruby, library, timeout: Duration::from_secs(options.timeout.into()) * emulation::slowdown() };
    options.all_sets().iter().try_for_each(|set| setup.library.check_starts(&setup.ruby, set))?;
    match (program, &options.faults) {
        (Some(program), _) => campaign::replay(&setup, options, &program),
        (None, Some(names)) => faults::hunt(&setup, options, &seeds, names),
        (None, None) => campaign::run(&setup, options, &seeds),
    }
}
