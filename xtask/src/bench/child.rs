//! A process of an engine's, which is waited for with a limit, and whose failures are told with its stderr.

use std::fs;
use std::process::{self, Command, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow};
use tempfile::NamedTempFile;

/// A crash report has its cause at the top and a failure may have it at the bottom, so errors show both ends.
const STDERR_LINES_AT_EACH_END: usize = 30;

pub struct Child {
    engine: String,
    process: process::Child,
    stderr: NamedTempFile,
    timeout: Duration,
}

impl Child {
    /// This consumes `command`, which would otherwise keep the child's end of a socket open and so hide its death.
    pub fn start(engine: &str, mut command: Command, timeout: Duration) -> Result<Self> {
        let stderr = NamedTempFile::new().context("cannot create a temporary file")?;
        let process = (command.stderr(stderr.reopen()?).spawn())
            .with_context(|| format!("engine `{engine}` cannot start {}", command.get_program().display()))?;
        Ok(Self { engine: engine.to_owned(), process, stderr, timeout })
    }

    /// Waits for a successful exit, and returns the stderr.
    pub fn finish(mut self, when: &str) -> Result<String> {
        match self.wait()? {
            Some(status) if status.success() => Ok(self.stderr()),
            status => Err(self.ended(status, when)),
        }
    }

    /// The exit status, or `None` if the process is still running.
    pub fn status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.process.try_wait()?)
    }

    /// The exit status, or `None` if the process outlasts the timeout.
    pub fn wait(&mut self) -> Result<Option<ExitStatus>> {
        let start = Instant::now();
        while self.status()?.is_none() && start.elapsed() < self.timeout {
            thread::sleep(Duration::from_millis(10));
        }
        self.status()
    }

    pub fn ended(&self, status: Option<ExitStatus>, when: &str) -> Error {
        match status {
            Some(status) => self.failure(&format!("ended {when} ({status})")),
            None => self.failure(&format!("ran past the --timeout of {:?} {when}", self.timeout)),
        }
    }

    pub fn failure(&self, what: &str) -> Error {
        match self.stderr().as_str() {
            "" => anyhow!("engine `{}` {what}, with nothing on stderr", self.engine),
            stderr => anyhow!("engine `{}` {what}. Its stderr:\n{}", self.engine, abridge(stderr)),
        }
    }

    fn stderr(&self) -> String {
        match fs::read(&self.stderr) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).trim_end().to_owned(),
            Err(error) => format!("(unreadable: {error})"),
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // A process that is on its way out gets a moment to remove its scratch files.
        self.timeout = self.timeout.min(Duration::from_secs(2));
        if !matches!(self.wait(), Ok(Some(_))) {
            let _ = self.process.kill();
            let _ = self.process.wait();
        }
    }
}

fn abridge(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().map(|line| format!("    {line}")).collect();
    let keep = STDERR_LINES_AT_EACH_END;
    if let Some(excess @ 2..) = lines.len().checked_sub(2 * keep) {
        lines.splice(keep..keep + excess, [format!("    [{excess} lines left out]")]);
    }
    lines.join("\n")
}
