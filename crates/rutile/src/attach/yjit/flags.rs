//! The `--yjit-*` flags, as our options. They are read from where YJIT keeps them: a command line is lost once `$0` is
//! set, and they can also come from `RUBYOPT`, a `#!` line or an earlier `RubyVM::YJIT.enable`.

use crate::engine::MOST_MEMORY;
use vm::{Ec, Value, sys};

/// How the mangled name of YJIT's options reads, whatever the version of Rust.
pub const SYMBOL: &[u8] = b"4yjit7options7OPTIONS";

/// YJIT's options, in C's layout. Each enum is its tag, where a number that names no variant is `None`.
#[repr(C)]
pub struct YjitFlags {
    memory: u64,
    has_code_limit: u64,
    code_limit: u64,
    _types: u64,
    max_versions: u64,
    _registers: u64,
    _c_builtin: u8,
    stats: u8,
    prints_stats: u8,
    _traced_exits: u16,
    exit_sample_rate: u64,
    disable: u8,
    _dumps: [u8; 40],
    frame_pointers: u8,
    code_gc: u8,
    /// By method, or by part of the compiler.
    perf_map: u8,
    /// To a file, to memory only, or to standard error.
    log: u32,
    log_descriptor: i32,
}

impl YjitFlags {
    /// `None` unless they are laid out as expected.
    ///
    /// # Safety
    /// That many bytes must be readable there, and YJIT's own functions must be in place.
    pub unsafe fn read(address: usize, size: usize) -> Option<Self> {
        // SAFETY: the caller's promise; any bits will do for these fields.
        let flags = (size == size_of::<Self>()).then(|| unsafe { (address as *const Self).read_unaligned() })?;
        let agrees = flags.disable == u8::from(sys::rb_yjit_option_disable())
            && flags.stats == u8::from(sys::rb_yjit_stats_enabled_p(Ec::current(), Value::NIL).is_truthy());
        (agrees && flags.memory != 0 && flags.memory.is_multiple_of(1 << 20)).then_some(flags)
    }

    /// A flag at YJIT's default says nothing, and one beyond our range means the nearest that is in it.
    pub fn as_options(&self) -> Vec<String> {
        // SAFETY: it is such a global.
        let threshold = unsafe { (sys::symbol::rb_yjit_call_threshold.address() as *const u64).read() };
        let traces_exits = sys::rb_yjit_trace_exit_locations_enabled_p(Ec::current(), Value::NIL).is_truthy();
        let memory = if self.has_code_limit == 1 { self.memory.min(self.code_limit) } else { self.memory } >> 20;
        let number = |name: &str, value: u64, most: u64| format!("--{name}={}", value.clamp(1, most));
        let options = [
            (memory != 128, number("mem-size", memory, MOST_MEMORY.into())),
            // No count of calls ever equals zero.
            (threshold != 30, number("call-threshold", if threshold == 0 { !0 } else { threshold }, u32::MAX.into())),
            (self.max_versions != 4, number("max-versions", self.max_versions, u8::MAX.into())),
            (self.code_gc == 1, "--code-gc".into()),
            (self.stats == 1, if self.prints_stats == 1 { "--stats" } else { "--stats=quiet" }.into()),
            (self.log == 0, format!("--log=/proc/self/fd/{}", self.log_descriptor)),
            (self.log == 1, "--log=quiet".into()),
            (self.log == 2, "--log".into()),
            (self.frame_pointers == 1 || self.perf_map < 2, "--perf".into()),
            (traces_exits, number("trace-exits", self.exit_sample_rate, u32::MAX.into())),
        ];
        options.into_iter().filter_map(|(is_given, option)| is_given.then_some(option)).collect()
    }
}
