//! One engine's live process. `benchmarks/harness/turns.rb` is the other end, and describes the protocol.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::str::FromStr;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::project;

/// A crash report has its cause at the top and a failure may have it at the bottom, so errors show both ends.
const STDERR_LINES_AT_EACH_END: usize = 30;

pub struct Worker {
    name: String,
    child: Child,
    channel: BufReader<UnixStream>,
    stderr: NamedTempFile,
    timeout: Duration,
}

/// What an engine leaves when it exits.
#[derive(Debug, Default)]
pub struct Report {
    /// The object from `Harness::Report`.
    pub facts: Value,
    pub stderr: String,
}

impl Report {
    pub fn peak_rss(&self) -> Option<u64> {
        self.facts["peak_rss"].as_u64()
    }

    pub fn rutile_is_loaded_but_off(&self) -> bool {
        self.facts["rutile"] == false
    }
}

impl Worker {
    /// Starts `command` and waits until its benchmark has loaded.
    pub fn start(name: &str, mut command: Command, timeout: Duration) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(timeout))?;
        let stderr = NamedTempFile::new().context("cannot create a temporary file")?;
        let load_path = load_path_with_harness(&command);
        command.env("RUBYLIB", load_path).env("RUTILE_BENCH_TURNS", "1");
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(stderr.reopen()?);
        let child = command
            .spawn()
            .with_context(|| format!("engine `{name}` cannot start {}", command.get_program().display()))?;
        // The command holds their end of the socket, which would hide the engine's death from us.
        drop(command);

        let mut worker = Self { name: name.to_owned(), child, channel: BufReader::new(ours), stderr, timeout };
        worker.receive::<String>("ready", "before it reached run_benchmark")?;
        Ok(worker)
    }

    /// Runs one iteration and returns its seconds, by the engine's own clock.
    pub fn iterate(&mut self) -> Result<f64> {
        let nanoseconds: u64 = self.ask("run", "during an iteration")?;
        Ok(nanoseconds.max(1) as f64 / 1e9)
    }

    pub fn live_iseqs(&mut self) -> Result<u64> {
        self.ask("iseqs", "between iterations")
    }

    /// Lets the script run to its end, where it may check its results.
    pub fn finish(mut self) -> Result<Report> {
        let when = "after the last iteration";
        let facts = self.ask("stop", when)?;
        match self.wait()? {
            Some(status) if status.success() => Ok(Report { facts, stderr: self.stderr() }),
            status => Err(self.ended(status, when)),
        }
    }

    fn ask<T: FromStr>(&mut self, request: &str, when: &str) -> Result<T> {
        // If the engine has died, reading the reply says how.
        let _ = self.channel.get_mut().write_all(format!("{request}\n").as_bytes());
        self.receive(request, when)
    }

    fn receive<T: FromStr>(&mut self, tag: &str, when: &str) -> Result<T> {
        let mut line = String::new();
        match self.channel.read_line(&mut line) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let status = self.child.try_wait()?;
                Err(self.ended(status, when))
            }
            Ok(0) | Err(_) => {
                let status = self.wait()?;
                Err(self.ended(status, when))
            }
            Ok(_) => {
                let value = line.strip_prefix(tag).and_then(|rest| rest.trim().parse().ok());
                value.ok_or_else(|| self.failure(&format!("answered {:?} to `{tag}` {when}", line.trim_end())))
            }
        }
    }

    /// The exit status, or `None` if the engine outlasts the timeout.
    fn wait(&mut self) -> Result<Option<ExitStatus>> {
        let start = Instant::now();
        while self.child.try_wait()?.is_none() && start.elapsed() < self.timeout {
            thread::sleep(Duration::from_millis(10));
        }
        Ok(self.child.try_wait()?)
    }

    fn ended(&self, status: Option<ExitStatus>, when: &str) -> Error {
        match status {
            Some(status) => self.failure(&format!("ended {when} ({status})")),
            None => self.failure(&format!("ran past the --timeout of {:?} {when}", self.timeout)),
        }
    }

    fn failure(&self, what: &str) -> Error {
        match self.stderr().as_str() {
            "" => anyhow!("engine `{}` {what}, with nothing on stderr", self.name),
            stderr => anyhow!("engine `{}` {what}. Its stderr:\n{}", self.name, abridge(stderr)),
        }
    }

    fn stderr(&self) -> String {
        match fs::read(&self.stderr) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).trim_end().to_owned(),
            Err(error) => format!("(unreadable: {error})"),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // An engine that waits for its turn leaves when the channel closes, and removes its scratch files.
        let _ = self.channel.get_ref().shutdown(std::net::Shutdown::Both);
        self.timeout = self.timeout.min(Duration::from_secs(2));
        if !matches!(self.wait(), Ok(Some(_))) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

/// ruby-bench's scripts `require "harness"`. Unlike `-I`, `RUBYLIB` selects ours whatever the engine's command is.
fn load_path_with_harness(command: &Command) -> OsString {
    let assigned = command.get_envs().find(|(variable, _)| *variable == "RUBYLIB").and_then(|(_, value)| value);
    let mut load_path = project::root().join("benchmarks/harness").into_os_string();
    if let Some(rest) = assigned.map(OsString::from).or_else(|| env::var_os("RUBYLIB")) {
        load_path.push(":");
        load_path.push(rest);
    }
    load_path
}

fn abridge(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().map(|line| format!("    {line}")).collect();
    let keep = STDERR_LINES_AT_EACH_END;
    if let Some(excess @ 2..) = lines.len().checked_sub(2 * keep) {
        lines.splice(keep..keep + excess, [format!("    [{excess} lines left out]")]);
    }
    lines.join("\n")
}
