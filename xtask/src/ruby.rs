//! Finds a Ruby that Rutile can attach to, or installs one.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use object::{Object, ReadCache};

use crate::emulation::{self, Emulation};
use crate::series::Series;
use crate::{conda, process};

/// Prints the version, the platform, whether YJIT is built in, the executable, and the image that holds the VM.
const PROBE: &str = r#"
  require "rbconfig"
  library = File.read("/proc/self/maps")[%r{/.*/libruby[^/\n]*\.so[^/\n]*$}] if File.exist?("/proc/self/maps")
  puts RUBY_VERSION, RUBY_PLATFORM, !!defined?(RubyVM::YJIT), RbConfig.ruby, library || RbConfig.ruby
"#;

/// Which Ruby the command line asks for.
#[derive(Clone)]
pub enum Wish {
    Series(Series),
    Executable(PathBuf),
}

static WISH: OnceLock<Wish> = OnceLock::new();

impl FromStr for Wish {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match Series::ALL.into_iter().find(|series| series.to_string() == text) {
            Some(series) => Ok(Self::Series(series)),
            None if Path::new(text).is_file() => Ok(Self::Executable(text.into())),
            None => Err(format!("it is neither {} nor the path of a file", Series::names())),
        }
    }
}

impl Wish {
    pub fn adopt(self) {
        WISH.get_or_init(|| self);
    }
}

pub struct Ruby {
    pub series: Series,
    executable: PathBuf,
    /// The file that holds the VM.
    image: PathBuf,
    /// `PATH` with this Ruby's folder first.
    search_path: OsString,
}

impl Ruby {
    /// The one that was asked for: by default, the first suitable Ruby on `PATH`, or else conda-forge's under the target
    /// directory.
    pub fn find() -> Result<Self> {
        match (WISH.get(), emulation::current()) {
            (Some(Wish::Executable(path)), _) => Self::named(path),
            (Some(&Wish::Series(series)), None) => Self::search(Some(series)),
            (None, None) => Self::search(None),
            (Some(&Wish::Series(series)), Some(emulation)) => Self::emulated(emulation, series),
            (None, Some(emulation)) => Self::emulated(emulation, Series::IN_DEBIAN),
        }
    }

    /// One that runs on this machine, whichever machine tasks are for.
    pub fn find_here() -> Result<Self> {
        if emulation::current().is_some() { Self::search(None) } else { Self::find() }
    }

    pub fn was_chosen() -> bool {
        WISH.get().is_some()
    }

    fn named(path: &Path) -> Result<Self> {
        let launcher = emulation::current().map_or_else(|| Ok(path.into()), |emulation| emulation.launcher(path))?;
        Self::probe(&launcher).with_context(|| format!("{} is not suitable", path.display()))
    }

    fn emulated(emulation: &Emulation, series: Series) -> Result<Self> {
        Self::named(&emulation.packaged_ruby(series, &Self::search(Some(series))?.executable)?)
    }

    fn search(wanted: Option<Series>) -> Result<Self> {
        let mut refusals = String::new();
        for candidate in process::find_on_path("ruby") {
            match Self::probe(&candidate).and_then(|ruby| ruby.check_symbols()) {
                Ok(ruby) if wanted.is_none_or(|series| series == ruby.series) => return Ok(ruby),
                Ok(ruby) => refusals += &format!("\n  {}: it is version {}", candidate.display(), ruby.series),
                Err(reason) => refusals += &format!("\n  {}: {reason:#}", candidate.display()),
            }
        }
        Self::install(wanted.unwrap_or(Series::ALL[0]).release, &refusals)
    }

    pub fn executable(&self) -> &Path {
        &self.executable
    }

    pub fn command(&self) -> Command {
        self.command_for(&self.executable)
    }

    /// A command for a Ruby that only starts this one, as `RbConfig.ruby`. It is of the same series, and never emulated.
    pub fn driver(&self) -> Result<Command> {
        if emulation::current().is_none() {
            return Ok(self.command());
        }
        let mut command = self.command_for(Self::search(Some(self.series))?.executable);
        command.arg(emulation::redirection_to(&self.executable));
        Ok(command)
    }

    /// A command for another program, to which `ruby` and its bundled tools mean this Ruby's.
    pub fn command_for(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env("PATH", &self.search_path);
        command.envs(emulation::current().map(|_| ("RUTILE_SLOWDOWN", emulation::slowdown().to_string())));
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
        let series = check_build(version, platform, has_yjit == "true")?;

        let executable = PathBuf::from(executable);
        let directories = executable.parent().map(Path::to_owned).into_iter().chain(process::path_entries());
        Ok(Self { series, search_path: env::join_paths(directories)?, executable, image: image.into() })
    }

    /// A stripped Ruby may have a debug file, but is used only if it is named.
    fn check_symbols(self) -> Result<Self> {
        let unreadable = || format!("cannot read {}", self.image.display());
        let file = ReadCache::new(File::open(&self.image).with_context(unreadable)?);
        let elf = object::File::parse(&file).with_context(unreadable)?;
        ensure!(elf.section_by_name(".symtab").is_some(), "{} is stripped of its symbol table", self.image.display());
        Ok(self)
    }

    fn install(release: &str, refusals: &str) -> Result<Self> {
        let by_hand = format!("run `ruby-build {release} DIR` with rustc on PATH, and put DIR/bin on PATH.");
        // conda-forge cross-compiles its other builds, and Ruby then leaves YJIT out.
        ensure!(env::consts::ARCH == "x86_64", "no suitable Ruby on PATH.{refusals}\nTo have one, {by_hand}");
        let probe = |prefix: &Path| Self::probe(&prefix.join("bin/ruby"));
        let prefix = conda::provide("ruby", release, |prefix| probe(prefix).is_ok()).with_context(|| {
            format!(
                "no suitable Ruby on PATH.{refusals}\n\
                 Rutile needs CRuby {} for Linux, built with YJIT. Either\n  \
                 - put micromamba on PATH and run this again, which installs Ruby in the target directory; or\n  \
                 - run `conda create -p DIR -c conda-forge ruby={release}` and put DIR/bin on PATH; or\n  \
                 - {by_hand}\n\
                 Installing one failed",
                Series::names()
            )
        })?;
        probe(&prefix).with_context(|| format!("the Ruby in {} is not suitable", prefix.display()))
    }
}

fn check_build(version: &str, platform: &str, has_yjit: bool) -> Result<Series> {
    let series = Series::of(version).with_context(|| format!("it is version {version}, not {}", Series::names()))?;
    let is_known = ["x86_64-linux", "aarch64-linux"].iter().any(|known| platform.starts_with(known));
    ensure!(is_known, "it is built for {platform}, not x86_64-linux or aarch64-linux");
    ensure!(has_yjit, "it is built without YJIT");
    Ok(series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unsuitable_build_is_refused_with_the_cause() {
        let refusal = |version, platform, has_yjit| check_build(version, platform, has_yjit).unwrap_err().to_string();
        assert!(check_build("4.0.2", "x86_64-linux", true).is_ok());
        assert_eq!(refusal("3.1.2", "x86_64-linux-gnu", false), "it is version 3.1.2, not 4.0 or 3.4");
        assert!(check_build("3.4.8", "aarch64-linux", true).is_ok());
        assert_eq!(
            refusal("4.0.5", "i686-linux", true),
            "it is built for i686-linux, not x86_64-linux or aarch64-linux"
        );
        assert_eq!(refusal("4.0.5", "x86_64-linux", false), "it is built without YJIT");
    }
}
