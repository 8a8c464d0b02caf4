//! Faults planted on purpose, to show that the fuzzer would find them. Only the checking build reads `RUTILE_FAULT`.

use std::sync::LazyLock;

/// Whether the guard or invalidation of this subject is switched off, as in `shape_guard` or `method_invalidation`.
pub fn is_planted(subject: &str, kind: &str) -> bool {
    static PLANTED: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("RUTILE_FAULT").ok());
    cfg!(debug_assertions) && PLANTED.as_deref().and_then(|fault| fault.rsplit_once('_')) == Some((subject, kind))
}
