//! Faults made on purpose. Only the checking build reads `RUTILE_FAULT`.
//!
//! A *planted* fault is a bug, which the fuzzer must find. An *injected* one is a mishap, which no program may notice.

use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// What follows the subject, if the fault is of this one.
fn kind_of(subject: &str) -> Option<&'static str> {
    static FAULT: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("RUTILE_FAULT").ok());
    cfg!(debug_assertions).then(|| FAULT.as_deref()?.strip_prefix(subject)?.strip_prefix('_'))?
}

/// Whether the guard or invalidation of this subject is switched off, as in `shape_guard` or `method_invalidation`.
pub fn is_planted(subject: &str, kind: &str) -> bool {
    kind_of(subject) == Some(kind)
}

/// Whether this step is to fail: `mmap_3` fails the third `mmap`, and `mmap_3+` every later one too.
pub fn strikes(step: &str) -> bool {
    static TURNS: AtomicUsize = AtomicUsize::new(1);
    let Some(kind) = kind_of(step) else { return false };
    let (turn, Ok(first)) = (TURNS.fetch_add(1, Relaxed), kind.trim_end_matches('+').parse()) else { return false };
    if turn == first {
        crate::host::report(format_args!("rutile: injected a fault in {step}\n"));
    }
    turn == first || (turn > first && kind.ends_with('+'))
}

/// Marks a stage of compiling. An injected panic passes by the hook with which the checking build aborts.
pub fn stage(name: &str) {
    if strikes(name) {
        std::panic::resume_unwind(Box::new(()));
    }
}

/// With `spread_N`, code moves on to the next MiB whenever it has taken N bytes of one.
pub fn spreads_at() -> Option<usize> {
    kind_of("spread")?.parse().ok()
}

/// With `collect_N`, code is collected whenever there are N blocks.
pub fn collects_at() -> Option<usize> {
    kind_of("collect")?.parse().ok()
}
