//! Which methods may be compiled.

use std::fs::{self, File};
use std::io::Write;

use clap::{ArgMatches, Args, Command, FromArgMatches};
use percent_encoding::percent_decode_str;

use crate::observe::decoded_path;
use vm::{Iseq, Name};

#[derive(Debug, Default, Args, PartialEq, Eq)]
struct Rules {
    /// Leave the methods that match LABEL[@FILE[:LINE]] to the interpreter; it can be repeated
    #[arg(long, value_name = "METHOD", value_parser = Pattern::parse)]
    exclude: Vec<Pattern>,

    /// Compile only the methods that FILE lists, one on each line
    #[arg(long, value_name = "FILE", value_parser = List::read)]
    only_listed: Option<List>,

    /// Add the name of each method that is compiled to FILE
    #[arg(long, value_name = "FILE", value_parser = decoded_path)]
    list_compiled: Option<std::path::PathBuf>,
}

/// Options are copied freely, so their rules are kept for as long as the process lasts. Most processes have none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Selection(Option<&'static Rules>);

impl Selection {
    pub fn uses_lists(&self) -> bool {
        self.0.is_some_and(|rules| rules.only_listed.is_some() || rules.list_compiled.is_some())
    }

    /// Asked before an ISEQ gets its first code, or is inlined without any. The interpreter runs one that is refused.
    pub fn admits(&self, iseq: Iseq) -> bool {
        let Some(rules) = self.0 else { return true };
        let name = iseq.name();
        let is_in = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(name));
        let admitted = !is_in(&rules.exclude) && rules.only_listed.as_ref().is_none_or(|List(only)| is_in(only));
        if admitted && let Some(path) = &rules.list_compiled {
            // One write, since other processes add theirs. If it fails, the program goes on.
            let file = File::options().append(true).create(true).open(path);
            _ = file.and_then(|mut file| file.write_all(format!("{name}\n").as_bytes()));
        }
        admitted
    }
}

impl FromArgMatches for Selection {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let rules = Rules::from_arg_matches(matches)?;
        Ok(Self((rules != Rules::default()).then(|| &*Box::leak(Box::new(rules)))))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|selection| *self = selection)
    }
}

impl Args for Selection {
    fn augment_args(command: Command) -> Command {
        Rules::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Rules::augment_args_for_update(command)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct List(Vec<Pattern>);

impl List {
    fn read(path: &str) -> Result<Self, String> {
        let text = decoded_path(path).and_then(fs::read_to_string).map_err(|error| error.to_string())?;
        text.lines().filter(|line| !line.is_empty()).map(Pattern::parse).collect::<Result<_, _>>().map(Self)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Pattern {
    label: Glob,
    /// This need only match the end of a file's path, from a slash on.
    path: Glob,
    line: Option<i64>,
}

impl Pattern {
    fn parse(text: &str) -> Result<Self, String> {
        // `-@` and `+@` are labels.
        let (label, place) = text.rsplit_once('@').filter(|(_, place)| !place.is_empty()).unwrap_or((text, "*"));
        let numbered = place.rsplit_once(':').and_then(|(path, line)| Some((path, Some(line.parse().ok()?))));
        let (path, line) = numbered.unwrap_or((place, None));
        if label.is_empty() {
            return Err("it names no method, where * would stand for any".into());
        }
        Ok(Self { label: Glob::new(label), path: Glob::new(path), line })
    }

    fn matches(&self, name: Name) -> bool {
        self.line.is_none_or(|line| line == name.line) && self.label.matches(name.label.bytes()) && {
            let path = name.path.bytes();
            (0..=path.len()).any(|start| (start == 0 || path[start - 1] == b'/') && self.path.matches(&path[start..]))
        }
    }
}

/// The pieces between its stars.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Glob(Vec<Vec<u8>>);

impl Glob {
    fn new(text: &str) -> Self {
        Self(text.split('*').map(|piece| percent_decode_str(piece).collect()).collect())
    }

    fn matches(&self, text: &[u8]) -> bool {
        let [first, middle @ .., last] = &self.0[..] else { return self.0[0] == text };
        let after = |start: usize, piece: &Vec<u8>| {
            (start..=text.len()).find(|&at| text[at..].starts_with(piece)).map(|at| at + piece.len())
        };
        text.starts_with(first)
            && middle.iter().try_fold(first.len(), after).is_some_and(|at| text[at..].ends_with(last))
    }
}
