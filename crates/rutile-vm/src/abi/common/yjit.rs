//! YJIT's own record of its flags. It is compared with the VM by its size and a few members when it is read, and a Ruby
//! in which it differs is not refused: Rutile then ignores those flags.

/// YJIT's options, in C's layout. Each enum is its tag, where a number that names no variant is `None`.
#[repr(C)]
pub struct YjitRecord {
    pub memory: u64,
    pub has_code_limit: u64,
    pub code_limit: u64,
    _types: u64,
    pub max_versions: u64,
    _registers: u64,
    _c_builtin: u8,
    pub stats: u8,
    pub prints_stats: u8,
    _traced_exits: u16,
    pub exit_sample_rate: u64,
    pub disable: u8,
    _dumps: [u8; 40],
    pub frame_pointers: u8,
    pub code_gc: u8,
    /// The map is by method, or by part of the compiler.
    pub perf_map: u8,
    /// One of the `YJIT_LOG_` numbers.
    pub log: u32,
    pub log_descriptor: i32,
}

pub const YJIT_DEFAULT_MEGABYTES: u64 = 128;
pub const YJIT_DEFAULT_CALL_THRESHOLD: u64 = 30;
pub const YJIT_DEFAULT_MAX_VERSIONS: u64 = 4;
pub const YJIT_PERF_MAP_KINDS: u8 = 2;
pub const YJIT_LOG_TO_FILE: u32 = 0;
pub const YJIT_LOG_TO_MEMORY: u32 = 1;
pub const YJIT_LOG_TO_STANDARD_ERROR: u32 = 2;
