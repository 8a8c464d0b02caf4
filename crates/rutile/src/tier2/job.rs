//! Optimizing a region off the VM's lock.
//!
//! Each job has a thread of its own, which shares nothing with the rest of the process but the allocator. So there is no
//! lock for a fork to inherit, and nothing to stop at exit. A forked child finds its parent's job void.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::time::Instant;

use super::{Anchor, RegionId};
use crate::backend::{self, Allocated};
use crate::ir::Graph;
use crate::stats::{Counter, Path};
use crate::vm::{Iseq, sys};
use crate::{fault, optimize};

/// The address of the job's ISEQ, which keeps alive everything that its region names.
static ROOT: AtomicUsize = AtomicUsize::new(0);

/// # Safety
/// The collector must be marking its roots.
pub unsafe fn mark_job() {
    // SAFETY: the caller's promise; it has been marked ever since it was stored.
    unsafe { Iseq::at(ROOT.load(Relaxed)).inspect(|iseq| sys::rb_gc_mark(iseq.value())) };
}

pub struct Task {
    pub graph: Graph,
    pub paths: Vec<Path>,
    /// The counter for `--fail-guards`.
    pub failing: Option<usize>,
    /// The title to print the IR under. Printing reads the VM.
    pub dump: Option<String>,
}

pub struct Optimized {
    pub code: Allocated,
    pub paths: Vec<Path>,
}

impl Task {
    fn run(self) -> Option<Optimized> {
        let (Self { mut graph, mut paths, failing, dump }, started) = (self, Instant::now());
        let mut show = |pass: &str, graph: &Graph| {
            dump.iter().for_each(|title| crate::report(format_args!("region {title} after {pass}\n{graph}")));
        };
        show("lowering", &graph);
        optimize::optimize(&mut graph, &mut paths, &mut show)?;
        fault::stage("tier2_optimize");
        failing.into_iter().for_each(|counter| optimize::fail_guards(&mut graph, counter));
        let code = backend::allocate(graph)?;
        fault::stage("tier2_allocate");
        Counter::OptimizeTime.add(started.elapsed().as_nanos() as u64);
        Some(Optimized { code, paths })
    }
}

enum Progress {
    Running { thread: JoinHandle<Option<Optimized>>, process: u32 },
    Done(Option<Box<Optimized>>),
}

pub struct Job {
    pub region: RegionId,
    pub iseq: Iseq,
    pub anchor: Anchor,
    progress: Progress,
}

/// A thread that no signal is delivered to, since the VM's handlers expect one of its own.
fn spawn_deaf(task: Task) -> std::io::Result<JoinHandle<Option<Optimized>>> {
    if fault::strikes("thread") {
        return Err(std::io::ErrorKind::WouldBlock.into());
    }
    // SAFETY: both sets are initialised before they are read, and this thread's mask is put back.
    unsafe {
        let [mut all, mut before] = [std::mem::zeroed::<libc::sigset_t>(); 2];
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut before);
        let thread = thread::Builder::new().name("rutile".into()).spawn(move || task.run());
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, std::ptr::null_mut());
        thread
    }
}

/// glibc reserves 64 MiB for the `malloc` of a new thread, which would then come out of the program's share.
fn is_address_space_limited() -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it only writes to `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) == 0 && limit.rlim_cur != libc::RLIM_INFINITY }
}

impl Job {
    /// With one core, another thread would only take turns with this one, which would run slower code meanwhile.
    pub fn start(task: Task, region: RegionId, iseq: Iseq, anchor: Anchor, at_once: bool) -> std::io::Result<Self> {
        let progress = if at_once
            || is_address_space_limited()
            || thread::available_parallelism().is_ok_and(|cores| cores.get() == 1)
        {
            Progress::Done(catch_unwind(AssertUnwindSafe(|| task.run())).ok().flatten().map(Box::new))
        } else {
            Progress::Running { thread: spawn_deaf(task)?, process: std::process::id() }
        };
        ROOT.store(iseq.address(), Relaxed);
        Ok(Self { region, iseq, anchor, progress })
    }

    pub fn is_done(&self) -> bool {
        !matches!(&self.progress, Progress::Running { thread, process } if !thread.is_finished() && *process == std::process::id())
    }

    /// The caller must install the code before the collector next runs. `None` if the job failed.
    pub fn finish(self) -> Option<Optimized> {
        ROOT.store(0, Relaxed);
        match self.progress {
            Progress::Done(optimized) => optimized.map(|optimized| *optimized),
            Progress::Running { thread, process } if process == std::process::id() => thread.join().ok()?,
            Progress::Running { thread, .. } => {
                std::mem::forget(thread);
                None
            }
        }
    }
}
