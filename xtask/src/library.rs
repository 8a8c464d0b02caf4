//! A private copy of `lib/`, so that a long run tests one binary whatever is built meanwhile.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::native::{self, Profile};
use crate::project;
use crate::ruby::Ruby;

/// Which binary to test.
#[derive(Clone, Copy, clap::Args)]
pub struct Choice {
    /// Test the checking build
    #[arg(long)]
    pub checked: bool,
    /// Use the binary that is in lib/ now, whichever build it is
    #[arg(long)]
    pub no_build: bool,
}

pub struct Library(TempDir);

impl Library {
    /// Leaves `lib/` as it is.
    pub fn stage(ruby: &Ruby, choice: Choice) -> Result<Self> {
        let lib = project::root().join("lib");
        let binary = match choice {
            Choice { no_build: true, .. } => lib.join(ruby.series.library()),
            Choice { checked: true, .. } => native::compile(ruby.series, Profile::Checked)?,
            Choice { checked: false, .. } => native::compile(ruby.series, Profile::Release)?,
        };
        ensure!(binary.exists(), "{} is missing; run `cargo xtask build`, or leave out --no-build", binary.display());
        let copy = tempfile::tempdir().context("cannot create a temporary folder")?;
        copy_ruby_files(&lib, copy.path()).with_context(|| format!("cannot copy {}", lib.display()))?;
        native::install(&binary, &copy.path().join(ruby.series.library()))?;
        Ok(Self(copy))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Fails with Rutile's own reason unless it starts with these options. A test of a JIT that is off would pass.
    pub fn check_starts(&self, ruby: &Ruby, options: &str) -> Result<()> {
        let mut command = plain_command(ruby);
        command.arg("-I").arg(self.path()).args(["-rrutile", "-e", "exit Rutile.enable"]).env("RUTILE_OPTS", options);
        let output = command.output().with_context(|| format!("cannot start {}", ruby.executable().display()))?;
        let reason = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "Rutile does not start ({}): {}", output.status, reason.trim_end());
        Ok(())
    }

    /// The names of this build's paths, intrinsics and kinds of exit.
    pub fn reachable(&self, ruby: &Ruby) -> Result<Vec<String>> {
        let mut command = plain_command(ruby);
        command.arg("-I").arg(self.path()).args(["-rrutile", "-e", "puts Rutile.const_get(:Native).reachable"]);
        let output = command.output().with_context(|| format!("cannot start {}", ruby.executable().display()))?;
        ensure!(output.status.success(), "the binary does not list what can be reached; build it again");
        Ok(String::from_utf8(output.stdout)?.lines().map(str::to_owned).collect())
    }
}

/// A Ruby without RubyGems, on which the caller's environment switches nothing on.
pub fn plain_command(ruby: &Ruby) -> Command {
    plain(ruby.command())
}

/// Makes a command for Ruby such a one.
pub fn plain(mut command: Command) -> Command {
    for name in ["RUBYOPT", "RUBY_YJIT_ENABLE", "RUBY_ZJIT_ENABLE", "RUTILE_OPTS"] {
        command.env_remove(name);
    }
    command.arg("--disable-gems");
    command
}

fn copy_ruby_files(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, destination) = (entry.path(), to.join(entry.file_name()));
        if source.is_dir() {
            copy_ruby_files(&source, &destination)?;
        } else if source.extension().is_some_and(|extension| extension == "rb") {
            fs::copy(source, destination)?;
        }
    }
    Ok(())
}
