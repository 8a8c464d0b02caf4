//! Writes the small files that stand for programs of the other machine.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// A script that runs this command, with its own arguments added.
pub fn write_command(path: &Path, command: &[PathBuf]) -> Result<()> {
    let words = shell_words::join(command.iter().map(|word| word.to_string_lossy()));
    write(path, &format!("#!/bin/sh\nexec {words} \"$@\"\n"))
}

/// Replaces the file by renaming, since another task may be running it.
pub fn write(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let directory = path.parent().context("it has no folder")?;
        fs::create_dir_all(directory)?;
        let mut staged = NamedTempFile::new_in(directory)?;
        staged.write_all(text.as_bytes())?;
        staged.as_file().set_permissions(fs::Permissions::from_mode(0o755))?;
        anyhow::Ok(staged.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_script_keeps_each_word_of_its_command_and_of_its_arguments() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let script = folder.path().join("it's here/show");
        write_command(&script, &["printf", "<%s>", "a $b"].map(PathBuf::from))?;
        assert_eq!(Command::new("sh").arg(script).args(["c d", ""]).output()?.stdout, b"<a $b><c d><>");
        Ok(())
    }
}
