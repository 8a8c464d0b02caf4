//! What a sampling profiler sees. It calls `rb_profile_frames` from a signal handler, so at any instruction.
//!
//! Saying which frames are virtual costs a region a store for each inlined call and return. So regions say it only in a
//! process that has been sampled: the first sample has those that exist dropped.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::engine;
use vm::{PostponedJob, Profiled, Value};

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

fn note_sample() {
    if !IS_SAMPLED.swap(true, Relaxed) {
        JOB.get().inspect(|job| job.trigger());
    }
}

/// # Safety
/// As for `rb_profile_frames`, which it stands for.
pub unsafe extern "C" fn of_current(skipped: c_int, limit: c_int, frames: *mut Value, lines: *mut c_int) -> c_int {
    note_sample();
    // SAFETY: the caller's promise.
    unsafe { vm::profile_frames(Profiled::Current, skipped, limit, frames, lines) }
}

/// # Safety
/// As for `rb_profile_thread_frames`, which it stands for.
pub unsafe extern "C" fn of_thread(
    thread: Value,
    skipped: c_int,
    limit: c_int,
    frames: *mut Value,
    lines: *mut c_int,
) -> c_int {
    note_sample();
    // SAFETY: the caller's promise.
    unsafe { vm::profile_frames(Profiled::Thread(thread), skipped, limit, frames, lines) }
}
