//! Puma and its workers: starting, commanding and stopping them.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use serde_json::Value;

use crate::library::Library;
use crate::project;
use crate::ruby::Ruby;

/// As in `tools/soak/config/puma.rb`.
pub const WORKERS: usize = 2;
/// Whatever takes longer has hung.
pub const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Engine {
    Interpreter,
    Yjit,
    Rutile,
}

impl Engine {
    pub fn name(self) -> &'static str {
        match self {
            Self::Interpreter => "interpreter",
            Self::Yjit => "yjit",
            Self::Rutile => "rutile",
        }
    }
}

/// Puma's first process, which leads a process group. Dropping it kills the group.
struct Master(Child);

impl Master {
    fn pid(&self) -> Pid {
        Pid::from_raw(self.0.id() as i32)
    }
}

impl Drop for Master {
    fn drop(&mut self) {
        let _ = killpg(self.pid(), Signal::SIGKILL);
        let _ = self.0.wait();
    }
}

pub struct Server {
    pub engine: Engine,
    pub url: String,
    /// Holds the Gemfile, the database and the log.
    pub folder: PathBuf,
    master: Master,
}

impl Server {
    pub fn start(engine: Engine, ruby: &Ruby, library: &Library, folder: &Path) -> Result<Self> {
        let application = project::root().join("tools/soak");
        prepare(engine, &application, library, folder).with_context(|| format!("cannot fill {}", folder.display()))?;
        let log_path = folder.join("puma.log");
        let log = File::create(&log_path)?;
        // The empty last entry stands for Ruby's own gems.
        let gem_path = env::join_paths(
            [folder.join("gems")].into_iter().chain(env::split_paths(&env::var_os("GEM_PATH").unwrap_or_default())),
        )?;

        let mut command = ruby.command();
        for name in ["RUBYOPT", "RUBY_YJIT_ENABLE", "RUBY_ZJIT_ENABLE", "DATABASE_URL"] {
            command.env_remove(name);
        }
        command.args(["-rbundler/setup", "-e", "load Gem.bin_path('puma', 'puma')"]).current_dir(application);
        command.env("BUNDLE_GEMFILE", folder.join("Gemfile")).env("GEM_PATH", gem_path).env("RAILS_ENV", "production");
        command.env("SOAK_DIR", folder).env("SOAK_ENGINE", engine.name());
        command.stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log).process_group(0);
        let mut master = Master(command.spawn().context("cannot start Ruby")?);

        let url = wait_for("Puma to listen", || {
            let log = read_log(&log_path)?;
            if let Some(status) = master.0.try_wait()? {
                bail!("Puma did not start ({status}). GEM_HOME must have Rails 7.2, puma and sqlite3.\n{log}");
            }
            let mut lines = log.split_inclusive('\n');
            Ok(lines.find_map(|line| Some(line.split_once("Listening on ")?.1.strip_suffix('\n')?.to_owned())))
        })?;
        Ok(Self { engine, url, folder: folder.to_owned(), master })
    }

    /// Calls a method of a worker's `Soak::Control`, once the worker has booted.
    pub fn ask(&self, worker: usize, command: &str) -> Result<Value> {
        let address = SocketAddr::from_abstract_name(format!("rutile-soak-{}-{worker}", self.master.pid()))?;
        let mut socket = wait_for(&format!("worker {worker} to boot"), || Ok(UnixStream::connect_addr(&address).ok()))?;
        let mut exchange = || -> Result<Value> {
            socket.set_read_timeout(Some(PATIENCE))?;
            writeln!(socket, "{command}")?;
            let mut reply = String::new();
            ensure!(BufReader::new(&socket).read_line(&mut reply)? > 0, "it hung up");
            Ok(serde_json::from_str(&reply)?)
        };
        exchange().with_context(|| format!("worker {worker} did not answer `{command}`"))
    }

    pub fn pid_of(&self, worker: usize) -> Result<Pid> {
        let pid = self.ask(worker, "status")?["pid"].as_i64().context("a worker's status has no pid")?;
        Ok(Pid::from_raw(pid.try_into()?))
    }

    /// Lets a worker finish its requests, and returns the process that Puma forks in its place.
    pub fn restart(&self, worker: usize, old: Pid) -> Result<Pid> {
        ensure!(self.pid_of(worker)? == old, "worker {worker} has died");
        kill(old, Signal::SIGTERM)?;
        wait_for(&format!("worker {worker} to stop"), || Ok(kill(old, None).err()))?;
        self.pid_of(worker)
    }

    /// Stops Puma as a deploy would, since a worker can still crash on its way out.
    pub fn stop(&mut self) -> Result<()> {
        kill(self.master.pid(), Signal::SIGINT)?;
        // `Child::wait` would close standard input, which is the order to die at once.
        let status = wait_for("Puma to stop", || Ok(self.master.0.try_wait()?))?;
        ensure!(status.success(), "Puma ended with {status}");
        Ok(())
    }

    pub fn log(&self) -> Result<String> {
        read_log(&self.folder.join("puma.log"))
    }
}

/// Writes the Gemfile. For Rutile it has one more line, and `gems/` is a gem home in which that gem is installed.
fn prepare(engine: Engine, application: &Path, library: &Library, folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    let mut gemfile = fs::read_to_string(application.join("Gemfile"))?;
    if engine == Engine::Rutile {
        gemfile += "gem \"rutile\"\n";
        let version = env!("CARGO_PKG_VERSION");
        let (gem, specifications) =
            (folder.join(format!("gems/gems/rutile-{version}")), folder.join("gems/specifications"));
        fs::create_dir_all(&gem)?;
        fs::create_dir_all(&specifications)?;
        symlink(library.path(), gem.join("lib"))?;
        let specification = format!("Gem::Specification.new(\"rutile\", \"{version}\")\n");
        fs::write(specifications.join(format!("rutile-{version}.gemspec")), specification)?;
    }
    Ok(fs::write(folder.join("Gemfile"), gemfile)?)
}

fn read_log(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = poll()? {
            return Ok(value);
        }
        ensure!(Instant::now() < deadline, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}
