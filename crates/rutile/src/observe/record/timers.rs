//! What signals each Ruby thread as it uses processor time. A timer ends with its thread, or with the recording.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::Mutex;

use super::backstop::Backstop;
use super::per_process::PerProcess;

/// The kernel may take longer, so each sample has its own length.
const INTERVAL: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 2_000_000 };

/// Those of one recording, until it stops.
type Timers = Mutex<Option<Vec<Timer>>>;

static TIMERS: PerProcess<Timers> = PerProcess::empty();

thread_local! {
    static ENROLMENT: Enrolment = const { Enrolment(Cell::new(std::ptr::null())) };
}

/// The last recording in which this thread got a timer.
struct Enrolment(Cell<*const Timers>);

struct Timer {
    thread: c_int,
    ticks: Option<libc::timer_t>,
    backstop: Option<Backstop>,
}

// SAFETY: a timer and a mapping belong to the process, so any of its threads may end them.
unsafe impl Send for Timer {}

/// No program traps it. Neither a fork nor an `exec` inherits a timer or its signal.
pub fn signal() -> c_int {
    libc::SIGRTMAX() - 3
}

pub fn open() {
    TIMERS.set(Mutex::new(Some(Vec::new())));
}

/// Stops every thread's.
pub fn close() {
    drop(TIMERS.take().and_then(|timers| timers.lock().ok()?.take()));
}

/// Gives this thread a timer unless it has one, and calls `prepare` just before.
pub fn enrol(prepare: impl FnOnce()) {
    if let Some(timers) = TIMERS.get()
        && ENROLMENT.try_with(|last| !std::ptr::eq(last.0.replace(timers), timers)) == Ok(true)
        && let Ok(Some(running)) = timers.lock().as_deref_mut()
    {
        prepare();
        running.push(Timer::start());
    }
}

fn this_thread() -> c_int {
    // SAFETY: it takes no arguments, and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as c_int }
}

impl Drop for Enrolment {
    fn drop(&mut self) {
        if let Some(Ok(Some(running))) = TIMERS.get().map(Mutex::lock).as_mut().map(Result::as_deref_mut) {
            let thread = this_thread();
            running.retain(|timer| timer.thread != thread);
        }
    }
}

impl Timer {
    fn start() -> Self {
        let (mut timer, thread) = (std::ptr::null_mut(), this_thread());
        let period = libc::itimerspec { it_interval: INTERVAL, it_value: INTERVAL };
        // SAFETY: zeros are an event, and a timer is set only once it exists.
        unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, signal());
            event.sigev_notify_thread_id = thread;
            let exists = libc::timer_create(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut event, &raw mut timer) == 0;
            _ = exists && libc::timer_settime(timer, 0, &raw const period, std::ptr::null_mut()) == 0;
            Self { thread, ticks: exists.then_some(timer), backstop: Backstop::start(signal()) }
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: this process made both, since a fork never reaches its parent's `TIMERS`.
        unsafe {
            self.ticks.into_iter().for_each(|timer| _ = libc::timer_delete(timer));
            self.backstop.take().into_iter().for_each(|backstop| backstop.stop());
        }
    }
}
