//! One engine's live process. `benchmarks/harness/turns.rb` is the other end, and describes the protocol.

use std::env;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::child::Child;
use super::collections::Collections;
use crate::project;

pub struct Worker {
    /// This is dropped first: an engine that waits for its turn leaves when the channel closes.
    channel: BufReader<UnixStream>,
    child: Child,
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
        let load_path = load_path_with_harness(&command);
        command.env("RUBYLIB", load_path).env("RUTILE_BENCH_TURNS", "1");
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null());
        let mut worker = Self { channel: BufReader::new(ours), child: Child::start(name, command, timeout)? };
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

    /// All since the process started.
    pub fn collections(&mut self) -> Result<Collections> {
        self.ask("collections", "between iterations")
    }

    /// Lets the script run to its end, where it may check its results.
    pub fn finish(mut self) -> Result<Report> {
        let when = "after the last iteration";
        let facts = self.ask("stop", when)?;
        Ok(Report { facts, stderr: self.child.finish(when)? })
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
                let status = self.child.status()?;
                Err(self.child.ended(status, when))
            }
            Ok(0) | Err(_) => {
                let status = self.child.wait()?;
                Err(self.child.ended(status, when))
            }
            Ok(_) => {
                let value = line.strip_prefix(tag).and_then(|rest| rest.trim().parse().ok());
                value.ok_or_else(|| self.child.failure(&format!("answered {:?} to `{tag}` {when}", line.trim_end())))
            }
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
