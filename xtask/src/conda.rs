//! Installs packages of conda-forge under the target directory.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{process, project};

/// The folder that has this version of a package. It is installed there unless `is_whole` accepts the folder.
pub fn provide(package: &str, version: &str, is_whole: impl Fn(&Path) -> bool) -> Result<PathBuf> {
    provide_with(package, version, &[], is_whole)
}

/// The same, with other packages in that folder too.
pub fn provide_with(
    package: &str,
    version: &str,
    others: &[&str],
    is_whole: impl Fn(&Path) -> bool,
) -> Result<PathBuf> {
    let prefix = project::target_dir()?.join(format!("{package}-{version}"));
    let _lock = project::lock_installing()?;
    if is_whole(&prefix) {
        return Ok(prefix);
    }

    let micromamba = process::find_on_path("micromamba").next().context("micromamba is not on PATH")?;
    eprintln!("Installing {package} {version} in {}", prefix.display());
    if prefix.exists() {
        // An interrupted installation, or one that was moved along with the checkout.
        fs::remove_dir_all(&prefix).with_context(|| format!("cannot remove {}", prefix.display()))?;
    }
    let mut create = Command::new(micromamba);
    create.args(["create", "--quiet", "-y", "-p"]).arg(&prefix);
    create.args(["-c", "conda-forge", &format!("{package}={version}")]).args(others).stdout(io::stderr());
    process::run("micromamba", &mut create).map(|()| prefix)
}
