//! What a sampling profiler sees. It calls `rb_profile_frames` from a signal handler, so at any instruction.
//!
//! Saying which frames are virtual costs a region a store for each inlined call and return. So regions say it only in a
//! process that has been sampled: the first sample has those that exist dropped.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::engine;
use vm::{Ec, Value, inspector, sys};

static IS_SAMPLED: AtomicBool = AtomicBool::new(false);
/// The VM's handle on `drop_regions`, which a signal handler may ask it to run at its next safepoint.
static JOB: OnceLock<u32> = OnceLock::new();

pub fn is_sampled() -> bool {
    IS_SAMPLED.load(Relaxed)
}

pub fn await_profilers() {
    extern "C" fn drop_regions(_: usize) {
        engine::write(|engine| engine.code.drop_all_regions());
    }
    // The VM gives the greatest handle if its table is full.
    let job = sys::rb_postponed_job_preregister(0, drop_regions, 0);
    if job != u32::MAX {
        _ = JOB.set(job);
    }
}

/// Stands for the VM's `thread_profile_frames`: lists the virtual frames, and then the VM's.
///
/// # Safety
/// Both lists must have room for `limit` entries, unless `lines` is null.
pub unsafe extern "C" fn profile_frames(
    ec: Ec,
    mut skipped: c_int,
    limit: c_int,
    frames: *mut Value,
    lines: *mut c_int,
) -> c_int {
    if !IS_SAMPLED.swap(true, Relaxed) {
        // SAFETY: the handle is the VM's.
        JOB.get().inspect(|&&job| unsafe { sys::rb_postponed_job_trigger(job) });
    }
    let top = ec.sightings().next();
    top.filter(|_| Some(ec) == Ec::try_current()).inspect(|top| top.mend_pc());
    let unpushed = top.and_then(|top| top.virtual_frames());
    let mut count = 0;
    // SAFETY: the caller's promise.
    unsafe {
        let line_at = |index: c_int| (!lines.is_null()).then(|| lines.add(index as usize));
        for (frame, line) in top.zip(unpushed).into_iter().flat_map(|(top, unpushed)| unpushed.as_profiled(top)) {
            if skipped > 0 {
                skipped -= 1;
            } else if count < limit {
                frames.add(count as usize).write(frame);
                line_at(count).inspect(|place| place.write(line));
                count += 1;
            }
        }
        let rest = inspector::profile_frames(
            ec,
            skipped,
            limit - count,
            frames.add(count as usize),
            line_at(count).unwrap_or(lines),
        );
        // The frame that made the first inlined call has not set its pc.
        let call = unpushed.and_then(|unpushed| unpushed.caller_line).filter(|_| rest > 0 && skipped <= 0);
        line_at(count).zip(call).inspect(|&(place, line)| place.write(line));
        count + rest
    }
}
