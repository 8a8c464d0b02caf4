//! A small contest for the tests.

use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::contest::Contest;
use super::engine::Engine;
use super::progress::Progress;
use super::schedule::Schedule;
use crate::ruby::Ruby;

/// Cargo runs tests in xtask/, so `src` is a relative path that exists.
pub fn engines() -> [Engine; 3] {
    ["a::NAME=a ruby -Isrc", "b::NAME=b ruby -Isrc --yjit", "c::NAME=c RUBYLIB=src ruby --disable-gems"]
        .map(|text| Engine::parse(text).unwrap())
}

/// Runs `source` for one warm-up and two measured turns under the engines `a`, `b` and `c`, which find their name in
/// `NAME`. Also returns what the script appended to `LOG`.
pub fn contest<Run>(
    run: fn(&Contest, &Path, &mut Progress) -> Result<Vec<Run>>,
    processes: usize,
    source: &str,
) -> (Result<Vec<Run>>, String) {
    let scratch = tempfile::tempdir().unwrap();
    let (script, log) = (scratch.path().join("benchmark.rb"), scratch.path().join("log"));
    fs::write(&script, format!("NAME = ENV['NAME']; LOG = File.join(__dir__, 'log')\n{source}")).unwrap();
    let schedule = Schedule {
        processes: NonZeroUsize::new(processes).unwrap(),
        warmup: Some(1),
        warmup_time: Duration::ZERO,
        iterations: NonZeroUsize::new(2),
        time: Duration::ZERO,
    };
    let (ruby, engines) = (Ruby::find().unwrap(), engines());
    let contest = Contest { ruby: &ruby, engines: &engines, schedule: &schedule, timeout: Duration::from_secs(300) };
    (run(&contest, &script, &mut Progress::new("test".into())), fs::read_to_string(log).unwrap_or_default())
}
