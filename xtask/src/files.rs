//! Writing files that another process may be using.

use std::fs;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// Has `fill` write a new file, and renames that over `path`. Whoever runs or maps the old one keeps it whole.
pub fn replace(path: &Path, fill: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let write = || {
        let directory = path.parent().context("it has no folder")?;
        fs::create_dir_all(directory)?;
        let staged = NamedTempFile::new_in(directory)?;
        fill(staged.path())?;
        anyhow::Ok(staged.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
