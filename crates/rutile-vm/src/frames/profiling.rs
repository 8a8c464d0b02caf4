//! The frames as a profiler is told of them: the VM's own, and those that native code has not pushed.

use std::ffi::c_int;
use std::mem::transmute;
use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Sighting;
use crate::abi::*;
use crate::calls::MethodBody;
use crate::handles::{ControlFrame, Ec, Record, Thread, Value};
use crate::sys::{self, detoured};

/// The address of a frame that is no call of the program's, or zero.
static HIDDEN: AtomicUsize = AtomicUsize::new(0);

impl ControlFrame {
    /// Keeps a frame that `work` pushes on this one from profilers. Other Ractors must be stopped.
    pub(crate) fn hiding_callee(self, work: impl FnOnce()) {
        HIDDEN.store(self.address() - CFP_SIZE as usize, Relaxed);
        work();
        HIDDEN.store(0, Relaxed);
    }
}

/// The frames at one moment, with the instruction that is next.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProfiledStack {
    /// From the innermost: a method or an ISEQ, and its line.
    pub(crate) frames: Vec<(Value, i32)>,
    pub(crate) opcode: i32,
}

impl ProfiledStack {
    /// At most `limit` of this thread's frames. The current one must be complete.
    pub fn current(limit: usize) -> Self {
        let (mut frames, mut lines) = (vec![Value::NIL; limit], vec![0; limit]);
        // SAFETY: both have that much room.
        let depth = unsafe { sys::rb_profile_frames(0, limit as i32, frames.as_mut_ptr(), lines.as_mut_ptr()) };
        let (line, opcode) = Ec::current().frame().next_instruction();
        // The VM gives the line of the instruction before.
        lines[0] = line as i32;
        Self { frames: frames.iter().copied().zip(lines).take(depth as usize).collect(), opcode }
    }

    /// The methods and ISEQs, which whoever keeps the stack must pin.
    pub fn frames(&self) -> impl Iterator<Item = Value> {
        self.frames.iter().map(|&(frame, _)| frame)
    }
}

/// Whose frames a profiler asks for. The VM has a function for each case.
#[derive(Clone, Copy)]
pub enum Profiled {
    Current,
    Thread(Value),
}

impl Profiled {
    /// # Safety
    /// As for `profile_frames`.
    unsafe fn ask_vm(self, skipped: c_int, room: c_int, frames: *mut Value, lines: *mut c_int) -> c_int {
        type OfCurrent = extern "C" fn(c_int, c_int, *mut Value, *mut c_int) -> c_int;
        type OfThread = extern "C" fn(Value, c_int, c_int, *mut Value, *mut c_int) -> c_int;
        // SAFETY: those are their signatures, and the rest is the caller's promise.
        unsafe {
            match self {
                Self::Current => {
                    transmute::<usize, OfCurrent>(detoured::rb_profile_frames.address())(skipped, room, frames, lines)
                }
                Self::Thread(thread) => {
                    let original = transmute::<usize, OfThread>(detoured::rb_profile_thread_frames.address());
                    original(thread, skipped, room, frames, lines)
                }
            }
        }
    }

    /// # Safety
    /// As for `profile_frames`.
    unsafe fn context(self) -> Option<Ec> {
        let Self::Thread(thread) = self else { return Ec::try_current() };
        // SAFETY: with no room the VM writes nothing, but it raises unless the object is a Thread.
        unsafe {
            self.ask_vm(0, 0, null_mut(), null_mut());
            Thread::at(thread.data())?.get(THREAD_EC)
        }
    }
}

/// Lists the virtual frames, and then the VM's. A signal handler may call it.
///
/// # Safety
/// The VM's function for `whose` must be detoured, and may raise. `frames` must have room for `limit` entries, and so must
/// `lines` unless it is null.
pub unsafe fn profile_frames(
    whose: Profiled,
    mut skipped: c_int,
    limit: c_int,
    frames: *mut Value,
    lines: *mut c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    let Some(ec) = (unsafe { whose.context() }) else { return 0 };
    let top = ec.sightings().next();
    skipped += c_int::from(top.is_some() && ec.get(EC_CFP_ADDRESS) == HIDDEN.load(Relaxed));
    top.filter(|_| Some(ec) == Ec::try_current()).inspect(|top| top.mend_pc());
    let unpushed = top.as_ref().and_then(Sighting::virtual_frames);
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
        let rest = profile_pushed_frames(
            whose,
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

fn is_profiled(frame: ControlFrame) -> bool {
    let runs_c_method = || sys::rb_vm_frame_method_entry(frame).is_some_and(|it| matches!(it.body(), MethodBody::C(_)));
    (!frame.is_c() && frame.get(CFP_PC) != 0) || runs_c_method()
}

/// The VM's own list, with the frames of C blocks that our iterators lack. A profiler names each after its method.
///
/// # Safety
/// `frames` must have that much room, and so must `lines` unless it is null.
unsafe fn profile_pushed_frames(
    whose: Profiled,
    ec: Ec,
    skipped: c_int,
    room: c_int,
    frames: *mut Value,
    lines: *mut c_int,
) -> c_int {
    // Each missing entry, with its place among those that are asked for.
    let missing = || {
        // SAFETY: a thread that is starting has no frame yet.
        let innermost = unsafe { ControlFrame::at(ec.get(EC_CFP_ADDRESS)) };
        let entries = ec.frames_from(innermost).filter(|&frame| is_profiled(frame)).flat_map(move |frame| {
            let lacking = ec.lacks_frame_above(frame).then(|| frame.below().env().method());
            lacking.into_iter().chain([None])
        });
        (-skipped.max(0)..room).zip(entries).filter_map(|(place, method)| Some((place, method?.value())))
    };
    let passed_over = missing().take_while(|&(place, _)| place < 0).count() as c_int;
    // SAFETY: the detour is in place, and the rest is the caller's promise.
    unsafe {
        let mut count = whose.ask_vm(skipped - passed_over, room, frames, lines);
        for (place, method) in missing().filter(|&(place, _)| place >= 0) {
            count = room.min(count + 1);
            insert(frames, count, place, method);
            if !lines.is_null() {
                insert(lines, count, place, 0);
            }
        }
        count
    }
}

/// The last of the `count` items drops out.
unsafe fn insert<T>(items: *mut T, count: c_int, place: c_int, item: T) {
    // SAFETY: the caller's promise that there is room for that many, and that the place is among them.
    unsafe {
        let at = items.add(place as usize);
        at.copy_to(at.add(1), (count - place - 1) as usize);
        at.write(item);
    }
}
