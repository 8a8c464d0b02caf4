//! A long-lived Ruby that forks a child for each program. `tools/fuzz/server.rb` is the other end.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::project;

/// Ends every program, and leaves Rutile's counters in a file. The program's hooks and operators may still print.
/// `Rutile.stats` is written in Ruby, so calling it here could itself be what gets optimized.
const EPILOGUE: &str = r#"
$stdout.reopen(File::NULL)
if defined?(Rutile)
  module Rutile
    stats, paths = Native.stats, Native.paths
    File.open("counters", "w") do |file|
      file.printf("%d %d\n", stats[:optimized_region_count] || 0, stats[:optimized_entry_count] || 0)
      paths.each_pair { |path, count| file.printf("%s %d\n", path.name, count) }
    end
  end
end
"#;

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
    /// Zero unless the program ran to its end.
    pub compiled_blocks: u64,
    pub optimized: Optimized,
    pub paths: Paths,
}

/// How many sites were lowered each way. Empty unless the program ran to its end.
pub type Paths = BTreeMap<String, u64>;

/// Zero unless the program ran to its end.
#[derive(Default)]
pub struct Optimized {
    pub regions: u64,
    /// Counted only with `--stats`.
    pub entries: u64,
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

    pub fn run(&mut self, program: &str, limit: Duration) -> Result<Run> {
        // New files each time: some file systems write a truncated file to disk as soon as it is closed.
        let (source, output) = (self.directory.join("program.rb"), self.directory.join("output"));
        fs::write(&source, format!("{program}{EPILOGUE}"))
            .with_context(|| format!("cannot write {}", source.display()))?;
        let answer = self.ask(limit).context("the fuzzer's Ruby server has ended")?;
        let (ending, compiled_blocks) = match answer.split_whitespace().collect::<Vec<_>>()[..] {
            ["exit", status, blocks] => (Ending::Exit(status.parse()?), blocks.parse()?),
            ["signal", name] => (Ending::Signal(name.to_owned()), 0),
            ["hang"] => (Ending::Hang, 0),
            [] => bail!("the fuzzer's Ruby server has ended ({})", self.process.wait()?),
            _ => bail!("the fuzzer's Ruby server answered {answer:?}"),
        };
        let printed = fs::read(&output).with_context(|| format!("cannot read {}", output.display()))?;
        fs::remove_file(source).and_then(|()| fs::remove_file(output))?;
        let output = mask_addresses(&String::from_utf8_lossy(&printed));
        let (optimized, paths) = self.take_counters()?;
        Ok(Run { ending, output, compiled_blocks, optimized, paths })
    }

    fn take_counters(&self) -> Result<(Optimized, Paths)> {
        let path = self.directory.join("counters");
        let Ok(counts) = fs::read_to_string(&path) else { return Ok(Default::default()) };
        fs::remove_file(path)?;
        let mut pairs = counts.lines().filter_map(|line| line.split_once(' '));
        let Some((regions, entries)) = pairs.next() else { return Ok(Default::default()) };
        let paths = pairs.map(|(name, count)| Ok((name.to_owned(), count.parse()?))).collect::<Result<_>>()?;
        Ok((Optimized { regions: regions.parse()?, entries: entries.parse()? }, paths))
    }

    fn ask(&mut self, limit: Duration) -> Result<String> {
        let requests = self.process.stdin.as_mut().expect("it is piped");
        requests.write_all(format!("{}\n", limit.as_secs_f64()).as_bytes())?;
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
        programs.into_iter().map(|program| server.run(program.as_ref(), limit).unwrap()).collect()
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
