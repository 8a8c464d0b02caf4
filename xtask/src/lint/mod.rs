//! `cargo xtask lint`.

mod outline;
mod structure;

use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::ruby::Ruby;
use crate::series::Series;
use crate::{process, project};

#[derive(Clone, Copy, ValueEnum)]
pub enum Check {
    Rustfmt,
    Clippy,
    Structure,
    Rubocop,
    Rbs,
    Typeprof,
}

/// Runs these checks, or every one, even after one has failed.
pub fn run(checks: &[Check]) -> Result<()> {
    let outcomes = if checks.is_empty() { Check::value_variants() } else { checks }.iter().map(|check| match check {
        Check::Rustfmt => rustfmt(),
        Check::Clippy => clippy(),
        Check::Structure => structure::check(),
        Check::Rubocop => rubocop(),
        Check::Rbs => rbs(),
        Check::Typeprof => typeprof(),
    });
    let failures: Vec<_> = outcomes.filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(failures.is_empty(), "{}", failures.join("; "));
    Ok(())
}

fn rustfmt() -> Result<()> {
    process::run("rustfmt", project::cargo("fmt").args(["--all", "--check"]))
}

fn clippy() -> Result<()> {
    Series::ALL.into_iter().try_for_each(|series| {
        let targets: &[_] =
            if series == Series::ALL[0] { &["--workspace", "--all-targets"] } else { &["-p", "rutile"] };
        process::run(
            "clippy",
            project::cargo("clippy").args(targets).args(series.features).args(["--", "-D", "warnings"]),
        )
    })
}

fn rubocop() -> Result<()> {
    let executable = process::find_on_path("rubocop")
        .next()
        .context("rubocop is not on PATH; on Debian, `apt-get install rubocop` provides it")?;
    let mut command = Command::new(&executable);
    if executable.starts_with("/usr/bin") {
        // A distribution's RuboCop runs on the distribution's Ruby, which cannot load Ruby 4.0's gems.
        command.env_remove("GEM_HOME").env_remove("GEM_PATH");
    }
    process::run("RuboCop", command.current_dir(project::root()).env_remove("RUBYOPT"))
}

fn rbs() -> Result<()> {
    let mut command = Ruby::find()?.command();
    process::run("rbs validate", command.current_dir(project::root()).args(["-S", "rbs", "-I", "sig", "validate"]))
}

/// TypeProf comes with Ruby, as RBS does.
fn typeprof() -> Result<()> {
    process::run("TypeProf", Ruby::find()?.command().current_dir(project::root()).arg("tools/typecheck/main.rb"))
}
