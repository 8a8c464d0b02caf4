//! A long-lived Ruby that forks a child for each program. `tools/fuzz/server.rb` is the other end.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::mishaps::{self, Mishap};
use crate::project;

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Exit(u8),
    Signal(String),
    Hang,
}

pub struct Run {
    pub ending: Ending,
    /// Both streams, with addresses masked.
    pub output: String,
    pub work: Work,
}

/// What a program made Rutile and the collector do. It is empty unless the program ran to its end.
#[derive(Default)]
pub struct Work {
    pub blocks: u64,
    pub regions: u64,
    /// Counted only with `--stats`.
    pub entries: u64,
    pub collections: u64,
    /// Paths, intrinsics and exits, by name.
    pub reached: Vec<String>,
    /// Whether an injected fault struck.
    pub met_mishap: bool,
}

impl Work {
    fn parse(counts: &str, reached: &[&str]) -> Result<Self> {
        let counts = counts.split_whitespace().map(str::parse).collect::<Result<Vec<u64>, _>>()?;
        let (before, after) = counts.split_at(counts.len() / 2);
        let count = |index| after.get(index).map_or(0, |count| count - before[index]);
        let [blocks, regions, entries, collections] = std::array::from_fn(count);
        let reached = reached.iter().map(|&name| name.to_owned()).collect();
        Ok(Self { blocks, regions, entries, collections, reached, met_mishap: false })
    }
}

pub struct Server {
    process: Child,
    answers: BufReader<ChildStdout>,
    directory: PathBuf,
}

impl Server {
    /// `ruby` has its options but no script. Servers that take turns may share a `directory`.
    pub fn start(mut ruby: Command, directory: &Path) -> Result<Self> {
        ruby.arg(project::root().join("tools/fuzz/server.rb")).current_dir(directory).env("LC_ALL", "C.UTF-8");
        let mut process = ruby.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("cannot start Ruby")?;
        let answers = BufReader::new(process.stdout.take().expect("it is piped"));
        Ok(Self { process, answers, directory: directory.to_owned() })
    }

    /// With a mishap and options, the child starts Rutile for itself, since Rutile reads its fault only once.
    pub fn run(&mut self, program: &str, limit: Duration, start: Option<(Mishap, &str)>) -> Result<Run> {
        // New files each time: some file systems write a truncated file to disk as soon as it is closed.
        let (source, output) = (self.directory.join("program.rb"), self.directory.join("output"));
        fs::write(&source, program).with_context(|| format!("cannot write {}", source.display()))?;
        let settings = start.map(|(mishap, options)| format!("\t{mishap}\t{options}")).unwrap_or_default();
        let request = format!("{}{settings}\n", limit.as_secs_f64());
        let answer = self.ask(&request).context("the fuzzer's Ruby server has ended")?;
        let fields: Vec<_> = answer.trim_end_matches('\n').split('\t').collect();
        let [ending, counts, ref reached @ ..] = fields[..] else {
            bail!("the fuzzer's Ruby server has ended ({})", self.process.wait()?);
        };
        let ending = match ending.split_once(' ') {
            Some(("exit", status)) => Ending::Exit(status.parse()?),
            Some(("signal", name)) => Ending::Signal(name.to_owned()),
            None if ending == "hang" => Ending::Hang,
            _ => bail!("the fuzzer's Ruby server answered {answer:?}"),
        };
        fs::remove_file(source)?;
        let printed = take_output(&output).with_context(|| format!("cannot read {}", output.display()))?;
        let (mut output, mut work) = (String::from_utf8_lossy(&printed).into_owned(), Work::parse(counts, reached)?);
        work.met_mishap = start.is_some() && mishaps::remove_notices(&mut output);
        Ok(Run { ending, output: mask_addresses(&output), work })
    }

    fn ask(&mut self, request: &str) -> Result<String> {
        self.process.stdin.as_mut().expect("it is piped").write_all(request.as_bytes())?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        Ok(answer)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes its stdin, which ends it.
        let _ = self.process.wait();
    }
}

/// A child that hangs or dies as it is forked has not made the file.
fn take_output(path: &Path) -> io::Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        read => read.and_then(|printed| fs::remove_file(path).map(|()| printed)),
    }
}

/// The VM puts an address in some messages, such as that of a `NoMethodError` for an object with a singleton class.
fn mask_addresses(text: &str) -> String {
    // Searching for one character is fast even in an unoptimized xtask.
    text.split_inclusive('x').fold(String::new(), |masked, piece| {
        let in_address = masked.ends_with(":0x");
        masked + piece.trim_start_matches(|c: char| in_address && c.is_ascii_hexdigit())
    })
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::library::plain_command;
    use crate::ruby::Ruby;

    pub fn interpret(programs: impl IntoIterator<Item = impl AsRef<str>>, limit: Duration) -> Vec<Run> {
        let directory = tempfile::tempdir().unwrap();
        let mut server = Server::start(plain_command(&Ruby::find().unwrap()), directory.path()).unwrap();
        programs.into_iter().map(|program| server.run(program.as_ref(), limit, None).unwrap()).collect()
    }

    #[test]
    fn a_child_that_dies_before_it_opens_its_output_has_an_ending() {
        let directory = tempfile::tempdir().unwrap();
        let hook = "Process.singleton_class.prepend(Module.new { def _fork = super.nonzero? || exit!(3) })";
        fs::write(directory.path().join("hook.rb"), hook).unwrap();
        let mut ruby = plain_command(&Ruby::find().unwrap());
        ruby.arg("-r./hook");
        let run = Server::start(ruby, directory.path()).unwrap().run("p 1", Duration::from_secs(2), None).unwrap();
        assert_eq!((run.ending, run.output), (Ending::Exit(3), String::new()));
    }

    #[test]
    fn each_way_to_end_is_told_apart_and_leaves_no_trace() {
        let programs = ["A = 1; raise 'no'", "Process.kill(:KILL, $$)", "sleep", "p defined?(A), Object.new"];
        let runs = interpret(programs, Duration::from_secs(2));
        let endings: Vec<_> = runs.iter().map(|run| run.ending.clone()).collect();
        assert_eq!(endings, [Ending::Exit(1), Ending::Signal("KILL".into()), Ending::Hang, Ending::Exit(0)]);
        assert!(runs[0].output.contains("no (RuntimeError)"));
        assert_eq!(runs[3].output, "nil\n#<Object:0x>\n");
    }
}
