//! `--target aarch64` on another machine: builds with a cross compiler, and runs Ruby under qemu.
//!
//! The tools come from conda-forge, into the target directory. Nothing is registered with the kernel, so an arm64 program
//! is started through a script.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::{conda, project};

const TRIPLE: &str = "aarch64-unknown-linux-gnu";
const QEMU: &str = "bin/qemu-execve-aarch64";
const TOOL_PREFIX: &str = "aarch64-conda-linux-gnu";
/// What is used if the Rust at hand has no library for arm64. It takes `if let` guards only as an unstable feature.
const SPARE_RUST: &str = "1.94.0";
/// Graviton 2. qemu's own default signs return addresses, which takes it far longer.
const PROCESSOR: &str = "neoverse-n1";

/// Comes before Ruby's own file of that name, so that child processes are emulated too.
const RBCONFIG: &str = r#"
require $LOAD_PATH.map { File.join(_1, "rbconfig.rb") }.find { File.file?(_1) && !File.identical?(_1, __FILE__) }
RbConfig.singleton_class.remove_method(:ruby)
def RbConfig.ruby = File.expand_path("../bin/ruby", __dir__)
"#;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Machine {
    Aarch64,
}

pub struct Emulation {
    /// Where the scripts are written.
    folder: PathBuf,
    /// The installation of the C compiler and qemu, and that of the spare Rust.
    tools: PathBuf,
    rust: Option<PathBuf>,
}

static EMULATION: OnceLock<Emulation> = OnceLock::new();

/// `None` if tasks are for the machine that they run on.
pub fn current() -> Option<&'static Emulation> {
    EMULATION.get()
}

/// The Cargo that builds for the machine that tasks are for.
pub fn cargo(subcommand: &str) -> Command {
    current().map_or_else(|| project::cargo(subcommand), |emulation| emulation.cargo(subcommand))
}

impl Machine {
    /// Has all tasks be for this machine, and installs what that needs.
    pub fn adopt(self) -> Result<()> {
        if env::consts::ARCH != "aarch64" {
            let emulation = Emulation::prepare(project::target_dir()?.join("aarch64"))?;
            EMULATION.get_or_init(|| emulation);
        }
        Ok(())
    }
}

impl Emulation {
    fn prepare(folder: PathBuf) -> Result<Self> {
        let others = ["sysroot_linux-aarch64=2.28", "qemu-execve-aarch64=10"];
        let is_whole = |prefix: &Path| [tool(prefix, "gcc"), prefix.join(QEMU)].iter().all(|file| file.exists());
        let tools = conda::provide_with("gcc_impl_linux-aarch64", "14", &others, is_whole)
            .context("cannot install a cross compiler and qemu")?;
        let rust = (!has_library("rustc".as_ref())).then(|| {
            let is_whole = |prefix: &Path| has_library(&prefix.join("bin/rustc"));
            conda::provide_with("rust", SPARE_RUST, &[&format!("rust-std-{TRIPLE}")], is_whole)
                .with_context(|| format!("cannot install a Rust for arm64; try `rustup target add {TRIPLE}`"))
        });
        let emulation = Self { folder, tools: tools.clone(), rust: rust.transpose()? };

        let setting = |name, default: PathBuf| env::var_os(name).map_or(default, PathBuf::from);
        let qemu = setting("QEMU", tools.join(QEMU));
        let libraries = setting("QEMU_LD_PREFIX", tools.join(TOOL_PREFIX).join("sysroot"));
        let processor = setting("QEMU_CPU", PROCESSOR.into());
        emulation.script("qemu", &[&qemu, "-L".as_ref(), &libraries, "-cpu".as_ref(), &processor])?;
        emulation.script("cc", &[&tool(&tools, "gcc")])?;
        emulation.write("lib/rbconfig.rb", RBCONFIG)?;
        Ok(emulation)
    }

    /// Writes a script that runs this command, with its own arguments added.
    fn script(&self, name: &str, command: &[&Path]) -> Result<PathBuf> {
        let words = shell_words::join(command.iter().map(|word| word.to_string_lossy()));
        self.write(&format!("bin/{name}"), &format!("#!/bin/sh\nexec {words} \"$@\"\n"))
    }

    /// Replaces the file by renaming, since another task may be running it.
    fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.folder.join(name);
        let write = || {
            let directory = path.parent().context("it has no folder")?;
            fs::create_dir_all(directory)?;
            let mut staged = NamedTempFile::new_in(directory)?;
            staged.write_all(text.as_bytes())?;
            staged.as_file().set_permissions(fs::Permissions::from_mode(0o755))?;
            anyhow::Ok(staged.persist(&path).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    /// A script that runs this arm64 Ruby. A `cc` that compiles for it is beside that.
    pub fn launcher(&self, ruby: &Path) -> Result<PathBuf> {
        let ruby = ruby.canonicalize().with_context(|| format!("cannot find {}", ruby.display()))?;
        self.script("ruby", &[&self.folder.join("bin/qemu"), &ruby, self.redirection().as_ref()])
    }

    /// The option with which any Ruby takes that script for `RbConfig.ruby`.
    pub fn redirection(&self) -> OsString {
        [OsString::from("-I"), self.folder.join("lib").into()].into_iter().collect()
    }

    fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = project::cargo(subcommand);
        if let Some(rust) = &self.rust {
            let (usual, bin) = (cargo, rust.join("bin"));
            cargo = Command::new(bin.join("cargo"));
            cargo.args(usual.get_args()).env("RUSTC", bin.join("rustc")).env("RUSTDOC", bin.join("rustdoc"));
            cargo.env("RUSTC_BOOTSTRAP", "1").arg("--config=build.rustflags=['-Zcrate-attr=feature(if_let_guard)']");
        }
        let (name, setting) = (TRIPLE.replace('-', "_"), TRIPLE.replace('-', "_").to_uppercase());
        cargo.env(format!("CARGO_TARGET_{setting}_LINKER"), tool(&self.tools, "gcc"));
        cargo.env(format!("CARGO_TARGET_{setting}_RUNNER"), self.folder.join("bin/qemu"));
        cargo.env(format!("CC_{name}"), tool(&self.tools, "gcc")).env(format!("AR_{name}"), tool(&self.tools, "ar"));
        cargo.args(["--target", TRIPLE]);
        cargo
    }
}

fn tool(prefix: &Path, name: &str) -> PathBuf {
    prefix.join(format!("bin/{TOOL_PREFIX}-{name}"))
}

fn has_library(rustc: &Path) -> bool {
    let asked = Command::new(rustc).args(["--print", "target-libdir", "--target", TRIPLE]).output();
    asked.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim_end()).is_dir())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_keeps_each_word_of_its_command_and_of_its_arguments() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let emulation = Emulation { folder: folder.path().join("it's here"), tools: PathBuf::new(), rust: None };
        let script = emulation.script("show", &["printf".as_ref(), "<%s>".as_ref(), "a $b".as_ref()])?;
        assert_eq!(Command::new("sh").arg(script).args(["c d", ""]).output()?.stdout, b"<a $b><c d><>");
        Ok(())
    }
}
