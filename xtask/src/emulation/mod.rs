//! `--target aarch64` on another machine: builds with a cross compiler, and runs Ruby under qemu.
//!
//! The tools come from conda-forge and Debian, into the target directory. Nothing is registered with the kernel, so an arm64 program
//! is started through a script.

mod qemu;
mod scripts;

use std::env;
use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

pub use qemu::Qemu;

use crate::series::Series;
use crate::{conda, process, project};

const MACHINE: &str = "aarch64";
const TRIPLE: &str = "aarch64-unknown-linux-gnu";
const TOOL_PREFIX: &str = "aarch64-conda-linux-gnu";
/// What is used if the Rust at hand has no library for arm64. It takes `if let` guards only as an unstable feature.
const SPARE_RUST: &str = "1.94.0";
/// How many times longer a program may take there.
const SLOWDOWN: u32 = 12;

/// Comes before Ruby's own file of that name, so that child processes are emulated too.
const RBCONFIG: &str = r#"
require $LOAD_PATH.map { File.join(_1, "rbconfig.rb") }.find { File.file?(_1) && !File.identical?(_1, __FILE__) }
RbConfig.singleton_class.remove_method(:ruby)
def RbConfig.ruby = File.expand_path("../bin/ruby", __dir__)
"#;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Machine {
    #[value(alias = "arm64")]
    Aarch64,
}

pub struct Emulation {
    /// Where all that is made for the machine goes.
    folder: PathBuf,
    /// The installation of the C compiler, and that of the spare Rust.
    tools: PathBuf,
    rust: Option<PathBuf>,
    /// The command that runs a program.
    qemu: Vec<PathBuf>,
}

static EMULATION: OnceLock<Emulation> = OnceLock::new();

/// `None` if tasks are for the machine that they run on.
pub fn current() -> Option<&'static Emulation> {
    EMULATION.get()
}

/// The name of the machine that tasks are for.
pub fn machine() -> &'static str {
    current().map_or(env::consts::ARCH, |_| MACHINE)
}

/// What a limit on a program's time is multiplied by.
pub fn slowdown() -> u32 {
    current().map_or(1, |_| SLOWDOWN)
}

/// The Cargo that builds for the machine that tasks are for.
pub fn cargo(subcommand: &str) -> Command {
    current().map_or_else(|| project::cargo(subcommand), |emulation| emulation.cargo(subcommand))
}

impl Machine {
    /// Has all tasks be for this machine, and installs what that needs.
    pub fn adopt(self, qemu: Qemu) -> Result<()> {
        if env::consts::ARCH != MACHINE {
            let emulation = Emulation::prepare(project::target_dir()?.join(MACHINE), qemu)?;
            EMULATION.get_or_init(|| emulation);
        }
        Ok(())
    }
}

impl Emulation {
    fn prepare(folder: PathBuf, qemu: Qemu) -> Result<Self> {
        let is_whole = |prefix: &Path| tool(prefix, "gcc").exists();
        let tools = conda::provide_with("gcc_impl_linux-aarch64", "14", &["sysroot_linux-aarch64=2.28"], is_whole)
            .context("cannot install a cross compiler")?;
        let rust = (!has_library("rustc".as_ref())).then(|| {
            let is_whole = |prefix: &Path| has_library(&prefix.join("bin/rustc"));
            conda::provide_with("rust", SPARE_RUST, &[&format!("rust-std-{TRIPLE}")], is_whole)
                .with_context(|| format!("cannot install a Rust for arm64; try `rustup target add {TRIPLE}`"))
        });

        let qemu = qemu.command(&folder)?;
        let emulation = Self { folder, tools, rust: rust.transpose()?, qemu };
        scripts::write_command(&emulation.folder.join("runner"), &emulation.qemu).map(|()| emulation)
    }

    /// The executable of a Ruby for the machine, which is built the first time. `base` is one of its series that runs here.
    pub fn packaged_ruby(&self, series: Series, base: &Path) -> Result<PathBuf> {
        let (prefix, system) = (self.folder.join(format!("ruby-{series}")), qemu::system(&self.folder)?);
        let _lock = project::lock_installing()?;
        if !prefix.exists() {
            let has_spaces = prefix.to_string_lossy().contains(char::is_whitespace);
            ensure!(
                !has_spaces,
                "Ruby cannot be built in {}, which has a space; set CARGO_TARGET_DIR",
                prefix.display()
            );
            let rustc = self.rust.as_ref().map_or("rustc".into(), |rust| rust.join("bin/rustc"));
            let mut build = Command::new(project::root().join("tools/arm64/ruby"));
            build.arg(series.to_string()).arg(&prefix).arg(base).arg(tool(&self.tools, "")).arg(rustc);
            build.arg(system);
            process::run("building it from Debian's source package", &mut build).with_context(|| {
                format!("there is no Ruby {series} for arm64; give --ruby the path of one that was built with YJIT")
            })?;
        }
        Ok(prefix.join("bin/ruby"))
    }

    /// A script that runs this Ruby. The `cc`, `nm`, `objcopy` and `qemu` for it are beside that.
    pub fn launcher(&self, ruby: &Path) -> Result<PathBuf> {
        let ruby = ruby.canonicalize().with_context(|| format!("cannot find {}", ruby.display()))?;
        // Another task may be running another Ruby, or another qemu.
        let name = BuildHasherDefault::<DefaultHasher>::new().hash_one((&self.qemu, &ruby));
        let home = self.folder.join(format!("launchers/{name:016x}"));
        for name in ["cc", "nm", "objcopy"] {
            scripts::write_command(&home.join("bin").join(name), &[tool(&self.tools, name)])?;
        }
        scripts::write_command(&home.join("bin/qemu"), &self.qemu)?;
        scripts::write(&home.join("lib/rbconfig.rb"), RBCONFIG)?;
        let launcher = home.join("bin/ruby");
        let command = [&self.qemu[..], &[ruby, redirection_to(&launcher).into()]].concat();
        scripts::write_command(&launcher, &command).map(|()| launcher)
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
        cargo.env(format!("CARGO_TARGET_{setting}_RUNNER"), self.folder.join("runner"));
        cargo.env(format!("CC_{name}"), tool(&self.tools, "gcc")).env(format!("AR_{name}"), tool(&self.tools, "ar"));
        cargo.env("CC_FOR_TARGET", tool(&self.tools, "gcc")).args(["--target", TRIPLE]);
        cargo
    }
}

/// The option with which any Ruby takes this launcher for `RbConfig.ruby`.
pub fn redirection_to(launcher: &Path) -> OsString {
    let home = launcher.ancestors().nth(2).expect("a launcher is in bin/");
    [OsString::from("-I"), home.join("lib").into()].into_iter().collect()
}

fn tool(prefix: &Path, name: &str) -> PathBuf {
    prefix.join(format!("bin/{TOOL_PREFIX}-{name}"))
}

fn has_library(rustc: &Path) -> bool {
    let asked = Command::new(rustc).args(["--print", "target-libdir", "--target", TRIPLE]).output();
    asked.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim_end()).is_dir())
}
