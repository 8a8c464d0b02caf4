//! Finds a Ruby that Rutile can attach to, or installs one.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use object::{Object, ReadCache};

use crate::{process, project};

const CONDA_VERSION: &str = "4.0.5";

/// Prints the version, the platform, whether YJIT is built in, the executable, and the image that holds the VM.
const PROBE: &str = r#"
  require "rbconfig"
  library = File.read("/proc/self/maps")[%r{/.*/libruby[^/\n]*\.so[^/\n]*$}] if File.exist?("/proc/self/maps")
  puts RUBY_VERSION, RUBY_PLATFORM, !!defined?(RubyVM::YJIT), RbConfig.ruby, library || RbConfig.ruby
"#;

pub struct Ruby {
    executable: PathBuf,
    /// `PATH` with this Ruby's folder first.
    search_path: OsString,
}

impl Ruby {
    /// The first suitable Ruby on `PATH`, or else conda-forge's under the target directory.
    pub fn find() -> Result<Self> {
        let mut refusals = String::new();
        for candidate in process::find_on_path("ruby") {
            match Self::probe(&candidate) {
                Ok(ruby) => return Ok(ruby),
                Err(reason) => refusals += &format!("\n  {}: {reason:#}", candidate.display()),
            }
        }
        Self::install(&project::target_dir()?, &refusals)
    }

    pub fn executable(&self) -> &Path {
        &self.executable
    }

    pub fn command(&self) -> Command {
        self.command_for(&self.executable)
    }

    /// A command for another program, to which `ruby` and its bundled tools mean this Ruby's.
    pub fn command_for(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env("PATH", &self.search_path);
        command
    }

    fn probe(candidate: &Path) -> Result<Self> {
        let output = Command::new(candidate)
            .args(["--disable-gems", "-e", PROBE])
            .env_remove("RUBYOPT")
            .output()
            .context("it does not start")?;
        ensure!(output.status.success(), "it does not run ({})", output.status);
        let answer = String::from_utf8_lossy(&output.stdout);
        let [version, platform, has_yjit, executable, image] = answer.lines().collect::<Vec<_>>()[..] else {
            bail!("it does not answer as CRuby does");
        };
        check_build(version, platform, has_yjit == "true")?;
        check_symbols(Path::new(image))?;

        let executable = PathBuf::from(executable);
        let directories = executable.parent().map(Path::to_owned).into_iter().chain(process::path_entries());
        Ok(Self { search_path: env::join_paths(directories)?, executable })
    }

    fn install(target_dir: &Path, refusals: &str) -> Result<Self> {
        let prefix = target_dir.join(format!("ruby-{CONDA_VERSION}"));
        let executable = prefix.join("bin/ruby");

        // Another task may be installing it at this moment.
        fs::create_dir_all(target_dir).with_context(|| format!("cannot create {}", target_dir.display()))?;
        let lock = File::create(target_dir.join("ruby.lock")).context("cannot create ruby.lock")?;
        lock.lock().context("cannot lock ruby.lock")?;
        if let Ok(ruby) = Self::probe(&executable) {
            return Ok(ruby);
        }

        let Some(micromamba) = process::find_on_path("micromamba").next() else {
            bail!(
                "no suitable Ruby on PATH, and no micromamba to install one with.{refusals}\n\
                 Rutile needs CRuby 4.0 for x86_64-linux, built with YJIT and not stripped. Either\n  \
                 - put micromamba on PATH and run this again, which installs Ruby in {}; or\n  \
                 - run `conda create -p DIR -c conda-forge ruby={CONDA_VERSION}` and put DIR/bin on PATH; or\n  \
                 - run `ruby-build {CONDA_VERSION} DIR` with rustc on PATH, and put DIR/bin on PATH.",
                prefix.display()
            );
        };
        eprintln!("No suitable Ruby on PATH.{refusals}\nInstalling Ruby {CONDA_VERSION} in {}", prefix.display());
        if prefix.exists() {
            // An interrupted installation, or one that was moved along with the checkout.
            fs::remove_dir_all(&prefix).with_context(|| format!("cannot remove {}", prefix.display()))?;
        }
        let mut create = Command::new(micromamba);
        create.args(["create", "--quiet", "-y", "-p"]).arg(&prefix);
        create.args(["-c", "conda-forge", &format!("ruby={CONDA_VERSION}")]).stdout(io::stderr());
        process::run("installing Ruby with micromamba", &mut create)?;
        Self::probe(&executable).with_context(|| format!("the installed {} is not suitable", executable.display()))
    }
}

fn check_build(version: &str, platform: &str, has_yjit: bool) -> Result<()> {
    ensure!(version.starts_with("4.0."), "it is version {version}, not 4.0");
    ensure!(platform.starts_with("x86_64-linux"), "it is built for {platform}, not x86_64-linux");
    ensure!(has_yjit, "it is built without YJIT");
    Ok(())
}

fn check_symbols(image: &Path) -> Result<()> {
    let unreadable = || format!("cannot read {}", image.display());
    let file = ReadCache::new(File::open(image).with_context(unreadable)?);
    let elf = object::File::parse(&file).with_context(unreadable)?;
    ensure!(elf.section_by_name(".symtab").is_some(), "{} is stripped of its symbol table", image.display());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unsuitable_build_is_refused_with_the_cause() {
        let refusal = |version, platform, has_yjit| check_build(version, platform, has_yjit).unwrap_err().to_string();
        assert!(check_build("4.0.2", "x86_64-linux", true).is_ok());
        assert_eq!(refusal("3.1.2", "x86_64-linux-gnu", false), "it is version 3.1.2, not 4.0");
        assert_eq!(refusal("4.0.5", "aarch64-linux", true), "it is built for aarch64-linux, not x86_64-linux");
        assert_eq!(refusal("4.0.5", "x86_64-linux", false), "it is built without YJIT");
    }
}
