//! The options of `RUTILE_OPTS`, `Rutile.enable` and the `rutile` command.

use std::convert::Infallible;

use clap::{CommandFactory, Parser, value_parser};

use crate::observe::Selection;

/// In MiB.
pub const MOST_MEMORY: u16 = 1024;

/// By default, code is hot after this many calls and turns of its loops.
pub const CALL_THRESHOLD: u32 = 30;

/// Where a report goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    StandardError,
    /// Only to a program that asks `RubyVM::YJIT`.
    Quiet,
    File(&'static str),
}

#[derive(Clone, Copy, Debug, Parser, PartialEq, Eq)]
#[command(no_binary_name = true, args_override_self = true, disable_help_flag = true, help_template = "{options}")]
pub struct Options {
    /// Compile a method or block after N calls and turns of its loops [default: 30, as time allows]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub call_threshold: Option<u32>,

    /// Keep at most N versions of a basic block
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u8).range(1..))]
    pub max_versions: u8,

    /// Use no tier above N
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u8).range(1..=2))]
    pub max_tier: u8,

    /// Optimize a method or loop after N calls or iterations in tier 1 [default: 2000 within a tenth of a second]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i32::MAX.into()))]
    pub opt_threshold: Option<u32>,

    /// Optimize on the thread that asks, not in the background
    #[arg(long)]
    pub sync: bool,

    /// Keep at most N optimized regions, dropping the coldest for a new one
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub max_regions: Option<u32>,

    /// Have about one in N guards of optimized code fail, for tests
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    pub fail_guards: Option<u16>,

    /// Collect dead code, or stop compiling, once code and metadata take this much
    #[arg(long, value_name = "MiB", default_value_t = 128, value_parser = value_parser!(u16).range(1..=MOST_MEMORY.into()))]
    pub mem_size: u16,

    /// At the limit, collect code that is not running, even if it is still valid
    #[arg(long)]
    pub code_gc: bool,

    /// Leave the parameters of Ruby's garbage collector as they are
    #[arg(long)]
    pub no_gc_tuning: bool,

    #[command(flatten)]
    pub selection: Selection,

    /// Write what is compiled to FILE, for `rutile explain`
    #[arg(long, value_name = "FILE", value_parser = lasting)]
    pub record: Option<&'static str>,

    /// Print the counters at exit, and count the instructions that run natively
    #[arg(long = "stats", value_name = "quiet", value_parser = printed_or_not)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "-")]
    pub stats_output: Option<Output>,

    #[arg(skip)]
    pub stats: bool,

    /// List what is compiled and invalidated
    #[arg(long, value_name = "quiet|FILE", value_parser = output)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "-")]
    pub log: Option<Output>,

    /// Write /tmp/perf-PID.map, and let `perf record -g` walk through compiled frames
    #[arg(long)]
    pub perf: bool,

    /// Keep the stack at every exit to the interpreter, or every Nth, for RubyVM::YJIT.exit_locations
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    pub trace_exits: Option<u32>,

    /// Print each block's IR as it is compiled, and each region's after each pass
    #[arg(long)]
    pub dump_ir: bool,

    /// Print each block's and region's machine code as it is compiled
    #[arg(long)]
    pub dump_disasm: bool,

    /// Do not start, and leave YJIT as it is
    // `lib/rutile.rb` obeys it, so that it works whatever else is wrong.
    #[arg(long)]
    disable: bool,
}

/// Options last as long as the process.
pub fn lasting(text: &str) -> Result<&'static str, Infallible> {
    Ok(text.to_owned().leak())
}

fn output(text: &str) -> Result<Output, Infallible> {
    match text {
        "-" => Ok(Output::StandardError),
        "quiet" => Ok(Output::Quiet),
        path => lasting(path).map(Output::File),
    }
}

fn printed_or_not(text: &str) -> Result<Output, &'static str> {
    output(text).ok().filter(|output| !matches!(output, Output::File(_))).ok_or("it can only be quiet")
}

impl Options {
    /// The error is one line, which names the culprit and the valid options.
    pub fn parse_words<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let parsed = Self::try_parse_from(words);
        parsed.map(Self::with_implications).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().next().unwrap_or_default().trim_start_matches("error: ");
            let describe = |option: &clap::Arg| {
                let value = option.get_value_names().filter(|_| option.get_action().takes_values());
                let value = value.map(|names| format!("={}", names[0])).unwrap_or_default();
                let value = if option.is_require_equals_set() { format!("[{value}]") } else { value };
                format!("--{}{value}", option.get_long().unwrap_or_default())
            };
            format!(
                "{cause}; the options are {}",
                Self::command().get_arguments().map(describe).collect::<Vec<_>>().join(" ")
            )
        })
    }

    /// What is compiled for someone to look at, or to search for a fault, must not depend on how long that takes.
    fn with_implications(self) -> Self {
        let is_watched = self.record.is_some() || self.dump_ir || self.dump_disasm || self.selection.uses_lists();
        let call_threshold = self.call_threshold.or(is_watched.then_some(CALL_THRESHOLD));
        Self { stats: self.stats_output.is_some(), call_threshold, ..self }
    }

    pub fn help() -> String {
        Self::command().render_help().to_string()
    }

    pub fn memory_limit(&self) -> usize {
        usize::from(self.mem_size) << 20
    }
}
