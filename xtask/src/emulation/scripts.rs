//! Writes the small files that stand for programs of the other machine.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::files;

/// A script that runs this command, with its own arguments added.
pub fn write_command(path: &Path, command: &[PathBuf]) -> Result<()> {
    let words = shell_words::join(command.iter().map(|word| word.to_string_lossy()));
    write(path, &format!("#!/bin/sh\nexec {words} \"$@\"\n"))
}

/// Replaces the file by renaming, since another task may be running it.
pub fn write(path: &Path, text: &str) -> Result<()> {
    files::replace(path, |staged| {
        fs::write(staged, text)?;
        fs::set_permissions(staged, fs::Permissions::from_mode(0o755))
    })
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
