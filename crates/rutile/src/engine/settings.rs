//! The options that decide what is compiled, and when.

use clap::{Args, value_parser};

use super::Selection;

/// In MiB.
pub const MOST_MEMORY: u16 = 1024;

/// By default, code is hot after this many calls and turns of its loops.
pub const CALL_THRESHOLD: u32 = 30;

/// By default, an anchor asks for a region after this many runs.
const REGION_THRESHOLD: u32 = 2000;

#[derive(Clone, Copy, Debug, Args, PartialEq, Eq)]
pub struct Settings {
    /// Compile a method or block after N calls and turns of its loops [default: 30, as time allows]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub call_threshold: Option<u32>,

    /// Keep at most N versions of a basic block
    #[arg(long, value_name = "N", default_value_t = Self::default().max_versions, value_parser = value_parser!(u8).range(1..))]
    pub max_versions: u8,

    /// Use no tier above N
    #[arg(long, value_name = "N", default_value_t = Self::default().max_tier, value_parser = value_parser!(u8).range(1..=2))]
    pub max_tier: u8,

    /// Optimize a method or loop after N calls or iterations in tier 1 [default: by its share of the work]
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
    #[arg(long, value_name = "MiB", default_value_t = Self::default().mem_size)]
    #[arg(value_parser = value_parser!(u16).range(1..=MOST_MEMORY.into()))]
    pub mem_size: u16,

    /// At the limit, collect code that is not running, even if it is still valid
    #[arg(long)]
    pub code_gc: bool,

    /// Leave the parameters of Ruby's garbage collector as they are
    #[arg(long)]
    pub no_gc_tuning: bool,

    #[command(flatten)]
    pub selection: Selection,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            call_threshold: None,
            max_versions: 4,
            max_tier: 2,
            opt_threshold: None,
            sync: false,
            max_regions: None,
            fail_guards: None,
            mem_size: 128,
            code_gc: false,
            no_gc_tuning: false,
            selection: Selection::default(),
        }
    }
}

impl Settings {
    /// How often an anchor runs before it asks for a region.
    pub fn region_threshold(&self) -> i32 {
        self.opt_threshold.unwrap_or(REGION_THRESHOLD) as i32
    }

    /// How often a hot one runs before it asks again.
    pub fn short_wait(&self) -> i32 {
        (self.region_threshold() / 4).max(1)
    }

    /// How often the code around something hot runs before it asks, to gain a profile.
    pub fn brief_wait(&self) -> i32 {
        self.region_threshold() / 256 + 1
    }

    pub fn memory_limit(&self) -> usize {
        usize::from(self.mem_size) << 20
    }
}
