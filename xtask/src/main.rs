//! `cargo xtask`: builds, runs, tests, lints and benchmarks Rutile.

#![forbid(unsafe_code)]

mod bench;
mod conda;
mod conformance;
mod emulation;
mod files;
mod fuzz;
mod library;
mod lint;
mod native;
mod package;
mod process;
mod project;
mod ruby;
mod series;
mod soak;
mod suite;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};

use emulation::Qemu;
use native::Profile;
use ruby::{Ruby, Wish};

/// Builds, runs, tests, lints and benchmarks Rutile
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
struct CommandLine {
    /// The Ruby to build for and to run: 4.0, 3.4, or the path of one [default: the first on PATH that suits, or 4.0]
    #[arg(long, value_name = "SERIES|PATH", global = true)]
    ruby: Option<Wish>,
    /// The machine to build for and to run on, under qemu unless it is this one. The default Ruby is then 3.4
    #[arg(long, value_name = "MACHINE", global = true, ignore_case = true)]
    target: Option<emulation::Machine>,
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    /// Build the compiler and put it where lib/ loads it
    Build {
        /// Keep debug assertions and overflow checks
        #[arg(long)]
        checked: bool,
    },
    /// Build, then run a Ruby program with Rutile
    #[command(disable_help_flag = true)]
    Run {
        /// Options of exe/rutile, then the program and its arguments
        #[arg(value_name = "FILE", required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Run the Rust tests, then the Ruby tests on a checked build
    Test {
        /// Run only these Ruby test files
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Run those files on the release build, where no fault can be injected
        #[arg(long, requires = "files")]
        release: bool,
        /// Run only the Rust tests
        #[arg(long, conflicts_with = "files")]
        rust: bool,
    },
    /// Compare Rutile with the interpreter on generated programs
    Fuzz(fuzz::Options),
    /// Run CRuby's own test suites with Rutile
    Conformance(conformance::Options),
    /// Run rustfmt, clippy, a check of the structure, RuboCop, `rbs validate` and TypeProf
    Lint {
        /// Only these [default: all]
        #[arg(ignore_case = true)]
        checks: Vec<lint::Check>,
    },
    /// Build the precompiled gem for every series of Ruby, in target/package/
    Package,
    /// Compare engines on benchmarks
    Bench(bench::Options),
    /// Serve a Rails application under load and disturbance, and check every response
    Soak(soak::Options),
}

fn main() -> ExitCode {
    let CommandLine { ruby, target, task } = CommandLine::parse();
    ruby.into_iter().for_each(Wish::adopt);
    let qemu = if matches!(task, Task::Bench(_)) { Qemu::Counting } else { Qemu::Plain };
    let outcome = target.map_or(Ok(()), |machine| machine.adopt(qemu)).and_then(|()| match task {
        Task::Build { checked } => Ruby::find()
            .and_then(|ruby| native::build(ruby.series, if checked { Profile::Checked } else { Profile::Release })),
        Task::Run { arguments } => run(&arguments),
        Task::Test { rust: true, .. } => suite::run_rust(),
        Task::Test { files, release, .. } => {
            suite::run(&files, if release { Profile::Release } else { Profile::Checked })
        }
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Conformance(options) => conformance::run(&options),
        Task::Lint { checks } => lint::run(&checks),
        Task::Package => package::run(),
        Task::Bench(options) => bench::run(&options),
        Task::Soak(options) => soak::run(&options),
    });
    if let Err(error) = outcome {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// Becomes the Ruby process, so that signals and the exit status are the program's own.
fn run(arguments: &[OsString]) -> Result<()> {
    let ruby = Ruby::find()?;
    native::build(ruby.series, Profile::Release)?;
    let root = project::root();
    let error = ruby.command().arg("-I").arg(root.join("lib")).arg(root.join("exe/rutile")).args(arguments).exec();
    Err(error).with_context(|| format!("cannot start {}", ruby.executable().display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn run_passes_every_argument_through() {
        for words in [&["--stats", "app.rb", "--", "-h"][..], &["--help"]] {
            let Ok(Task::Run { arguments }) =
                CommandLine::try_parse_from([&["xtask", "run"], words].concat()).map(|it| it.task)
            else {
                panic!("{words:?} was not taken as arguments of run");
            };
            assert_eq!(arguments, words);
        }
    }
}
