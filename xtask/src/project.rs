//! Where things are in the checkout.

use std::env;
use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

pub fn root() -> PathBuf {
    // Cargo's value at run time comes first: checkouts that share a target directory may share this binary.
    let xtask = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    Path::new(&xtask).parent().expect("xtask is a folder of the checkout").to_owned()
}

pub fn target_dir() -> Result<PathBuf> {
    match env::var_os("CARGO_TARGET_DIR") {
        Some(directory) => path::absolute(directory).context("CARGO_TARGET_DIR is not a usable path"),
        None => Ok(root().join("target")),
    }
}

/// Held while something is installed in the target directory, since another task may want it at the same moment.
pub fn lock_installing() -> Result<File> {
    let target_dir = target_dir()?;
    fs::create_dir_all(&target_dir).with_context(|| format!("cannot create {}", target_dir.display()))?;
    let lock = File::create(target_dir.join("install.lock")).context("cannot create install.lock")?;
    lock.lock().context("cannot lock install.lock").map(|()| lock)
}

/// The Cargo that started us. It keeps our working directory, on which a relative `CARGO_TARGET_DIR` depends.
pub fn cargo(subcommand: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.arg(subcommand).arg("--manifest-path").arg(root().join("Cargo.toml"));
    command
}
