//! The options that ask to be told what the compiler does.

use std::convert::Infallible;

use clap::{Args, value_parser};
use percent_encoding::percent_decode_str;

/// Where a report goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    StandardError,
    /// Only to a program that asks `RubyVM::YJIT`.
    Quiet,
    File(&'static str),
}

#[derive(Clone, Copy, Debug, Default, Args, PartialEq, Eq)]
pub struct Reports {
    /// Write what is compiled to FILE, for `rutile explain`
    #[arg(long, value_name = "FILE", value_parser = lasting)]
    pub record: Option<&'static str>,

    /// Print the counters at exit, and count the instructions that run natively
    #[arg(long, value_name = "quiet", value_parser = printed_or_not)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "-")]
    pub stats: Option<Output>,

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
}

impl Reports {
    /// Whether someone will look at the code itself.
    pub fn show_code(&self) -> bool {
        self.record.is_some() || self.dump_ir || self.dump_disasm
    }
}

/// Options last as long as the process.
fn lasting(text: &str) -> Result<&'static str, Infallible> {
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

/// An absolute path. Options are split on spaces, so it may be percent-encoded.
pub fn decoded_path(path: &str) -> std::io::Result<std::path::PathBuf> {
    use std::os::unix::ffi::OsStringExt;
    std::path::absolute(std::ffi::OsString::from_vec(percent_decode_str(path).collect()))
}
