//! `cargo xtask lint`.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::ruby::Ruby;
use crate::{process, project};

/// Runs every check, even after one has failed.
pub fn run() -> Result<()> {
    let outcomes = [rustfmt(), clippy(), rubocop(), rbs(), typeprof()];
    let failures: Vec<_> = outcomes.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(failures.is_empty(), "{}", failures.join("; "));
    Ok(())
}

fn rustfmt() -> Result<()> {
    process::run("rustfmt", project::cargo("fmt").args(["--all", "--check"]))
}

fn clippy() -> Result<()> {
    process::run("clippy", project::cargo("clippy").args(["--workspace", "--all-targets", "--", "-D", "warnings"]))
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
