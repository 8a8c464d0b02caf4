//! Finding and running other programs.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Runs `command` to its end. `name` is what an error calls it.
pub fn run(name: &str, command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    ensure!(status.success(), "{name} failed ({status})");
    Ok(())
}

pub fn path_entries() -> Vec<PathBuf> {
    env::var_os("PATH").map(|path| env::split_paths(&path).collect()).unwrap_or_default()
}

/// Every executable called `name` on `PATH`, in order.
pub fn find_on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let is_executable =
        |file: &PathBuf| file.metadata().is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0);
    path_entries().into_iter().map(move |directory| directory.join(name)).filter(is_executable)
}
