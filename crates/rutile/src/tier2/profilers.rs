//! What a sampling profiler sees. It calls `rb_profile_frames` from a signal handler, so at any instruction.
//!
//! Saying which frames are virtual costs a region a store for each inlined call and return. So regions say it only in a
//! process that has been sampled: the first sample has those that exist dropped.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::engine;
use vm::{Ec, PostponedJob, Value};

static IS_SAMPLED: AtomicBool = AtomicBool::new(false);
/// The VM's handle on `drop_regions`, which a signal handler may ask it to run at its next safepoint.
static JOB: OnceLock<PostponedJob> = OnceLock::new();

pub fn is_sampled() -> bool {
    IS_SAMPLED.load(Relaxed)
}

pub fn await_profilers() {
    extern "C" fn drop_regions(_: usize) {
        engine::write(|engine| engine.code.drop_all_regions());
    }
    if let Some(job) = PostponedJob::register(drop_regions) {
        _ = JOB.set(job);
    }
}

/// Stands for the VM's `thread_profile_frames`: lists the virtual frames, and then the VM's.
///
/// # Safety
/// Both lists must have room for `limit` entries, unless `lines` is null.
pub unsafe extern "C" fn profile_frames(
    ec: Ec,
    skipped: c_int,
    limit: c_int,
    frames: *mut Value,
    lines: *mut c_int,
) -> c_int {
    if !IS_SAMPLED.swap(true, Relaxed) {
        JOB.get().inspect(|job| job.trigger());
    }
    // SAFETY: the caller's promise.
    unsafe { vm::profile_frames(ec, skipped, limit, frames, lines) }
}
