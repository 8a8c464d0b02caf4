//! The emulator, and its options.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{conda, process, project};

/// Graviton 2. qemu's own default signs return addresses, which takes it far longer.
const PROCESSOR: &str = "neoverse-n1";
/// Runs of the program's real-time signals, each with the host's that stand for it. qemu's default lacks the sampler's.
const SIGNALS: &str = "32 36 24,60 60 5";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Qemu {
    /// Debian's, which takes no plugins.
    Plain,
    /// conda-forge's, with the plugin that counts instructions. One that takes plugins aborts if a fork makes threads.
    Counting,
}

impl Qemu {
    /// What runs a program. Whatever the environment does not name is installed in `folder`.
    pub(super) fn command(self, folder: &Path) -> Result<Vec<PathBuf>> {
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let setting = |name| env::var_os(name).map(PathBuf::from);
        let mut command = vec![setting("QEMU").map_or_else(|| self.install(folder), Ok)?];
        command.extend(["-L".into(), setting("QEMU_LD_PREFIX").map_or_else(|| system(folder), Ok)?]);
        command.extend(["-cpu".into(), setting("QEMU_CPU").unwrap_or(PROCESSOR.into())]);
        command.extend(["-t", SIGNALS].map(PathBuf::from));
        if self == Self::Counting {
            command.extend(["-plugin".into(), compile_plugin(folder)?]);
        }
        Ok(command)
    }

    fn install(self, folder: &Path) -> Result<PathBuf> {
        let counting = |prefix: &Path| prefix.join("bin/qemu-execve-aarch64");
        Ok(match self {
            Self::Plain => system(folder)?.join("usr/bin/qemu-aarch64"),
            Self::Counting => counting(&conda::provide("qemu-execve-aarch64", "10", |it| counting(it).exists())?),
        })
    }
}

/// The root of Debian's qemu and of its libraries for arm64.
pub(super) fn system(folder: &Path) -> Result<PathBuf> {
    let (root, _lock) = (folder.join("system"), project::lock_installing()?);
    if !root.exists() {
        process::run("fetching them", Command::new(project::root().join("tools/arm64/system")).arg(&root))
            .context("cannot install qemu and its libraries; without Debian's apt, set QEMU and QEMU_LD_PREFIX")?;
    }
    Ok(root)
}

fn compile_plugin(folder: &Path) -> Result<PathBuf> {
    let (plugin, mut compile, _lock) = (folder.join("count.so"), Command::new("cc"), project::lock_installing()?);
    compile.args(["-O2", "-shared", "-fPIC", "-o"]).arg(&plugin).arg(project::root().join("tools/arm64/count.c"));
    process::run("compiling qemu's plugin", &mut compile).map(|()| plugin)
}
