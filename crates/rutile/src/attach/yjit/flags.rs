//! The `--yjit-*` flags, as our options. They are read from where YJIT keeps them: a command line is lost once `$0` is
//! set, and they can also come from `RUBYOPT`, a `#!` line or an earlier `RubyVM::YJIT.enable`.

use crate::engine::MOST_MEMORY;
use vm::abi::*;
use vm::yjit;

/// A flag at YJIT's default says nothing, and one beyond our range means the nearest that is in it.
pub fn as_options(flags: &YjitRecord) -> Vec<String> {
    let threshold = yjit::call_threshold();
    let memory = if flags.has_code_limit == 1 { flags.memory.min(flags.code_limit) } else { flags.memory } >> 20;
    let number = |name: &str, value: u64, most: u64| format!("--{name}={}", value.clamp(1, most));
    let options = [
        (memory != YJIT_DEFAULT_MEGABYTES, number("mem-size", memory, MOST_MEMORY.into())),
        // No count of calls ever equals zero.
        (
            threshold != YJIT_DEFAULT_CALL_THRESHOLD,
            number("call-threshold", if threshold == 0 { !0 } else { threshold }, u32::MAX.into()),
        ),
        (flags.max_versions != YJIT_DEFAULT_MAX_VERSIONS, number("max-versions", flags.max_versions, u8::MAX.into())),
        (flags.code_gc == 1, "--code-gc".into()),
        (flags.stats == 1, if flags.prints_stats == 1 { "--stats" } else { "--stats=quiet" }.into()),
        (flags.log == YJIT_LOG_TO_FILE, format!("--log=/proc/self/fd/{}", flags.log_descriptor)),
        (flags.log == YJIT_LOG_TO_MEMORY, "--log=quiet".into()),
        (flags.log == YJIT_LOG_TO_STANDARD_ERROR, "--log".into()),
        (flags.frame_pointers == 1 || flags.perf_map < YJIT_PERF_MAP_KINDS, "--perf".into()),
        (yjit::traces_exits(), number("trace-exits", flags.exit_sample_rate, u32::MAX.into())),
    ];
    options.into_iter().filter_map(|(is_given, option)| is_given.then_some(option)).collect()
}
