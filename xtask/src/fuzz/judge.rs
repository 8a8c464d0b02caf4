//! Runs a program in the interpreter and with Rutile, and says how the two differ.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::mishaps::Mishap;
use super::server::{Ending, Run, Server};
use crate::library::{Library, plain_command};
use crate::ruby::Ruby;

/// What every worker shares.
pub struct Setup {
    pub ruby: Ruby,
    pub library: Library,
    pub timeout: Duration,
}

/// One way to run Rutile.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Engine<'a> {
    pub options: &'a str,
    pub fault: Option<Fault<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fault<'a> {
    Planted(&'a str),
    Injected(Mishap),
}

impl Engine<'_> {
    pub fn mishap(self) -> Option<Mishap> {
        if let Some(Fault::Injected(mishap)) = self.fault { Some(mishap) } else { None }
    }
}

impl fmt::Display for Engine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "RUTILE_OPTS={:?}", self.options)?;
        self.mishap().map_or(Ok(()), |mishap| write!(f, " RUTILE_FAULT={mishap}"))
    }
}

#[derive(Debug, PartialEq)]
pub enum Difference {
    Output { line: usize, expected: String, actual: String },
    Status { expected: Ending, actual: u8 },
    Crash { signal: String, message: String },
    Hang,
}

impl Difference {
    pub fn between(expected: &Run, actual: &Run) -> Option<Self> {
        match &actual.ending {
            Ending::Hang => Some(Self::Hang),
            Ending::Signal(signal) => {
                let is_calm = |line: &&str| !line.contains("[BUG]") && !line.contains("panicked at");
                let message: Vec<_> = actual.output.lines().skip_while(is_calm).take(2).collect();
                // The report may begin in the midst of a line of the program's.
                let message = message.join(" ");
                let start = message.find("[BUG]").or(message.find("panicked at")).unwrap_or(0);
                Some(Self::Crash { signal: signal.clone(), message: message[start..].to_owned() })
            }
            _ if expected.output != actual.output => {
                let lines = [expected, actual].map(|run| run.output.split_inclusive('\n'));
                let same = lines[0].clone().zip(lines[1].clone()).take_while(|(left, right)| left == right).count();
                let [expected, actual] = lines.map(|mut lines| {
                    lines.nth(same).unwrap_or("(the end)").trim_end().chars().take(300).collect::<String>()
                });
                Some(Self::Output { line: same + 1, expected, actual })
            }
            ending if *ending == expected.ending => None,
            Ending::Exit(status) => Some(Self::Status { expected: expected.ending.clone(), actual: *status }),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Output { line, expected, actual } => {
                write!(f, "line {line} of the output differs\n  interpreter: {expected}\n  Rutile:      {actual}")
            }
            Self::Status { expected, actual } => {
                write!(f, "exit status {actual}, against the interpreter's {expected:?}")
            }
            Self::Crash { signal, message } => write!(f, "crash (SIG{signal}) {message}"),
            Self::Hang => write!(f, "hang"),
        }
    }
}

/// One worker's servers, each started when it is first needed.
pub struct Judge<'a> {
    setup: &'a Setup,
    servers: HashMap<Option<Engine<'a>>, Server>,
    directory: TempDir,
}

impl<'a> Judge<'a> {
    pub fn new(setup: &'a Setup) -> Result<Self> {
        let directory = tempfile::tempdir().context("cannot create a temporary folder")?;
        Ok(Self { setup, servers: HashMap::new(), directory })
    }

    /// Without an engine, runs the interpreter.
    pub fn run(&mut self, program: &str, engine: Option<Engine<'a>>) -> Result<Run> {
        // No two mishaps are alike, so such a run begins in the interpreter's server.
        let start = engine.and_then(|engine| Some((engine.mishap()?, engine.options)));
        let engine = engine.filter(|_| start.is_none());
        let server = match self.servers.entry(engine) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let mut ruby = plain_command(&self.setup.ruby);
                ruby.arg("-I").arg(self.setup.library.path()).env_remove("RUTILE_FAULT");
                if let Some(Engine { options, fault }) = engine {
                    ruby.arg("-rrutile").env("RUTILE_OPTS", options);
                    if let Some(Fault::Planted(name)) = fault {
                        ruby.env("RUTILE_FAULT", name);
                    }
                }
                entry.insert(Server::start(ruby, self.directory.path())?)
            }
        };
        server.run(program, self.setup.timeout, start)
    }

    /// A program that crashes or hangs the interpreter itself shows no difference.
    pub fn compare(&mut self, program: &str, engine: Engine<'a>) -> Result<Option<Difference>> {
        let expected = self.run(program, None)?;
        // `--stats` adds the counters to the output of a program that ends with an exception.
        let prints_stats = engine.options.contains("--stats") && expected.ending != Ending::Exit(0);
        if prints_stats || !matches!(expected.ending, Ending::Exit(_)) {
            return Ok(None);
        }
        Ok(Difference::between(&expected, &self.run(program, Some(engine))?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn difference(ending: Ending, output: &str) -> Option<String> {
        let run = |ending, output: &str| Run { ending, output: output.into(), work: Default::default() };
        Difference::between(&run(Ending::Exit(0), "1\n2\n"), &run(ending, output)).map(|found| found.to_string())
    }

    #[test]
    fn only_the_same_output_and_ending_agree() {
        assert_eq!(difference(Ending::Exit(0), "1\n2\n"), None);
        let truncated = "line 2 of the output differs\n  interpreter: 2\n  Rutile:      (the end)";
        assert_eq!(difference(Ending::Exit(0), "1\n").unwrap(), truncated);
        assert!(difference(Ending::Exit(1), "1\n2\n").unwrap().starts_with("exit status 1"));
        assert_eq!(difference(Ending::Hang, "1\n2\n").unwrap(), "hang");
        assert_eq!(difference(Ending::Signal("ABRT".into()), "1\n[BUG] x\n").unwrap(), "crash (SIGABRT) [BUG] x");
    }
}
