//! A second source of the sampler's signal, for a thread that the kernel's tick keeps missing.
//!
//! The kernel looks at a timer on processor time only in a tick, and only for the thread that is running. But reading
//! that time, as the collector does, lets the scheduler switch threads between ticks. On a busy machine a thread can so
//! miss dozens in a row, and one sample would decide where all that time went. A performance event needs no tick.

use std::ffi::{c_int, c_void};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use crate::host::pages::page_size;

/// The `si_code` of its signals, which is `POLL_IN`.
pub const SIGNAL_CODE: c_int = 1;
/// In nanoseconds, and more than the slowest tick. Only a sample that is this late is taken on the event's signal,
/// because the event does not see time in the kernel, and ticks do.
pub const OVERDUE: u64 = 11_000_000;

/// The first version of `perf_event_attr`.
#[derive(Default)]
#[repr(C)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    period: u64,
    formats: [u64; 2],
    flags: u64,
    rest: [u64; 2],
}

const SOFTWARE: u32 = 1;
const TASK_CLOCK: u64 = 1;
const EXCLUDE_KERNEL: u64 = 1 << 5;
const CLOSE_ON_EXEC: libc::c_ulong = 1 << 3;
const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;

/// A mapping keeps the event alive, and not a descriptor, which the program could see and close. A fork inherits none.
pub struct Backstop(*mut c_void);

impl Backstop {
    /// Has `signal` sent to this thread as it runs. Many containers forbid the event, which leaves only the ticks.
    pub fn start(signal: c_int) -> Option<Self> {
        let attributes = Attributes {
            kind: SOFTWARE,
            size: size_of::<Attributes>() as u32,
            config: TASK_CLOCK,
            period: OVERDUE / 2,
            // It needs no privilege then, and sends no signal during an `exec`, which the new program would die of.
            flags: EXCLUDE_KERNEL,
            ..Attributes::default()
        };
        let (this_thread, any_cpu, no_group): (c_int, c_int, c_int) = (0, -1, -1);
        // SAFETY: the kernel only reads `attributes` and `owner`, the descriptor is new, and so is the mapping.
        unsafe {
            let opened =
                libc::syscall(libc::SYS_perf_event_open, &attributes, this_thread, any_cpu, no_group, CLOSE_ON_EXEC);
            let event = (opened >= 0).then(|| OwnedFd::from_raw_fd(opened as c_int))?;
            let (file, owner) = (event.as_raw_fd(), [F_OWNER_TID, libc::syscall(libc::SYS_gettid) as c_int]);
            let signals = libc::fcntl(file, F_SETOWN_EX, &owner) == 0
                && libc::fcntl(file, F_SETSIG, signal) == 0
                && libc::fcntl(file, libc::F_SETFL, libc::O_ASYNC) == 0;
            signals.then_some(())?;
            let page = libc::mmap(std::ptr::null_mut(), page_size(), libc::PROT_READ, libc::MAP_SHARED, file, 0);
            (page != libc::MAP_FAILED).then_some(Self(page))
        }
    }

    /// # Safety
    /// This must be the process that started it. In a child, the address may be another mapping's.
    pub unsafe fn stop(self) {
        // SAFETY: the mapping is ours, and nothing reads it.
        unsafe { libc::munmap(self.0, page_size()) };
    }
}
