//! Builds the compiler and installs it where `lib/` loads it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::series::Series;
use crate::{emulation, files, project};

#[derive(Clone, Copy)]
pub enum Profile {
    Release,
    Checked,
}

pub fn build(series: Series, profile: Profile) -> Result<()> {
    install(&compile(series, profile)?, &project::root().join("lib").join(series.library()))
}

pub fn compile(series: Series, profile: Profile) -> Result<PathBuf> {
    compile_with(series, profile, &[])
}

/// `c_flags` are for the C compiler, which also links. The library is there only until that of another series is built.
pub fn compile_with(series: Series, profile: Profile, c_flags: &[String]) -> Result<PathBuf> {
    let profile = match profile {
        Profile::Release => "release",
        Profile::Checked => "checked",
    };
    let output = emulation::cargo("rustc")
        .args(["--package", "rutile", "--lib", "--profile", profile, "--message-format=json-render-diagnostics"])
        .args(series.features)
        .envs(
            (!c_flags.is_empty())
                .then(|| [("CFLAGS", shell_words::join(c_flags)), ("CC_SHELL_ESCAPED_FLAGS", "1".into())])
                .into_iter()
                .flatten(),
        )
        .arg("--")
        .args(c_flags.iter().map(|argument| format!("-Clink-arg={argument}")))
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
pub fn install(library: &Path, destination: &Path) -> Result<()> {
    files::replace(destination, |staged| fs::copy(library, staged).map(drop))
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
