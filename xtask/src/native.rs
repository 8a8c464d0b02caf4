//! Builds the compiler and installs it where `lib/` loads it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::project;

#[derive(Clone, Copy)]
pub enum Profile {
    Release,
    Checked,
}

pub fn build(profile: Profile) -> Result<()> {
    let library = compile(profile)?;
    let destination = project::root().join("lib/rutile/rutile_native.so");
    install(&library, &destination).with_context(|| format!("cannot write {}", destination.display()))
}

pub fn compile(profile: Profile) -> Result<PathBuf> {
    let profile = match profile {
        Profile::Release => "release",
        Profile::Checked => "checked",
    };
    let output = project::cargo("build")
        .args(["--package", "rutile", "--lib", "--profile", profile, "--message-format=json-render-diagnostics"])
        .stderr(Stdio::inherit())
        .output()
        .context("cannot start cargo")?;
    ensure!(output.status.success(), "the {profile} build failed");

    String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok()?["filenames"].as_array().cloned())
        .flatten()
        .filter_map(|file| file.as_str().map(PathBuf::from))
        .find(|file| file.ends_with("librutile.so"))
        .context("the build made no librutile.so; Rutile builds on Linux only")
}

/// Replaces `destination` by renaming: writing into it would corrupt the processes that have it mapped.
fn install(library: &Path, destination: &Path) -> Result<()> {
    let directory = destination.parent().context("it has no folder")?;
    fs::create_dir_all(directory)?;
    let staged = NamedTempFile::new_in(directory)?;
    fs::copy(library, &staged)?;
    staged.persist(destination)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn installing_leaves_an_open_library_intact() -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let (library, destination) = (scratch.path().join("built.so"), scratch.path().join("lib/native.so"));
        fs::write(&library, "old")?;
        install(&library, &destination)?;
        let in_use = fs::File::open(&destination)?;

        fs::write(&library, "new")?;
        install(&library, &destination)?;

        assert_eq!(std::io::read_to_string(in_use)?, "old");
        assert_eq!(fs::read_to_string(&destination)?, "new");
        Ok(())
    }
}
