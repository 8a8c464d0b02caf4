//! The options of `RUTILE_OPTS`, `Rutile.enable` and the `rutile` command.

use std::path::PathBuf;
use std::time::Duration;

use clap::error::{ContextKind, ErrorKind};
use clap::{Args, CommandFactory, Parser};

use super::replacements::Switches;
use crate::engine::{CALL_THRESHOLD, Settings};
use crate::observe::{Reports, decoded_path};

#[derive(Clone, Debug, Default, Parser, PartialEq, Eq)]
#[command(no_binary_name = true, args_override_self = true, disable_help_flag = true, help_template = "{options}")]
pub struct Options {
    #[command(flatten)]
    pub settings: Settings,

    #[command(flatten)]
    pub reports: Reports,

    #[command(flatten)]
    windows: Windows,

    #[command(flatten)]
    pub switches: Switches,

    /// Read a stripped Ruby's symbols from this file, or look for it in this folder [default: /usr/lib/debug]
    #[arg(long, value_name = "PATH", value_parser = decoded_path)]
    pub debug_file: Option<PathBuf>,

    /// Do not start, and leave YJIT as it is
    // `lib/rutile.rb` obeys it, so that it works whatever else is wrong.
    #[arg(long)]
    disable: bool,
}

// `lib/rutile/window.rb` obeys these.
#[derive(Clone, Debug, Default, Args, PartialEq, Eq)]
struct Windows {
    /// On this signal, such as URG, record the process for a while and write the page of `rutile explain`
    #[arg(long, value_name = "NAME", value_parser = spare_signal)]
    explain_signal: Option<&'static str>,

    /// Record for N seconds after that signal [default: 10]
    #[arg(long, value_name = "N", value_parser = seconds)]
    explain_seconds: Option<Duration>,

    /// Write those pages in DIR [default: the current folder]
    #[arg(long, value_name = "DIR")]
    explain_dir: Option<PathBuf>,
}

/// Ruby needs most of the others, or the system stops a process with them.
fn spare_signal(typed: &str) -> Result<&'static str, String> {
    const SPARE: [&str; 10] = ["URG", "USR1", "USR2", "PROF", "PWR", "WINCH", "HUP", "ALRM", "TTIN", "TTOU"];
    let name = typed.to_ascii_uppercase();
    let known = SPARE.into_iter().find(|&spare| spare == name.strip_prefix("SIG").unwrap_or(&name));
    known.ok_or_else(|| format!("it must be one of {}", SPARE.join(", ")))
}

fn seconds(typed: &str) -> Result<Duration, &'static str> {
    let duration = typed.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("it must be a number of seconds above 0")
}

impl Options {
    /// The error is one line, which names the culprit, and for an unknown option the nearest one.
    pub fn parse_words<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let mut words = words.into_iter().peekable();
        // Most processes have no options, and so never load the parser's code.
        let parsed = if words.peek().is_none() { Ok(Self::default()) } else { Self::try_parse_from(words) };
        parsed.map(Self::with_implications).map_err(|error| explain(&error))
    }

    /// What is compiled for someone to look at, or to search for a fault, must not depend on how long that takes.
    fn with_implications(mut self) -> Self {
        if self.reports.show_code() || self.settings.selection.uses_lists() {
            self.settings.call_threshold.get_or_insert(CALL_THRESHOLD);
        }
        self
    }

    pub fn help() -> String {
        Self::command().render_help().to_string()
    }
}

fn explain(error: &clap::Error) -> String {
    let text = error.to_string();
    let cause = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
    match (error.kind(), error.get(ContextKind::SuggestedArg)) {
        (_, Some(nearest)) => format!("{cause}; did you mean {nearest}?"),
        (ErrorKind::UnknownArgument, None) => format!("{cause}; `rutile --help` lists the options"),
        _ => cause.into(),
    }
}

#[test]
fn the_defaults_are_those_of_the_parser() {
    assert_eq!(Options::default(), Options::parse_from([""; 0]));
}
