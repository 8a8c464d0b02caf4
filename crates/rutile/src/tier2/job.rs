//! Optimizing a region off the VM's lock.
//!
//! Each job has a thread of its own, which shares nothing with the rest of the process but the allocator. So there is no
//! lock for a fork to inherit, and nothing to stop at exit. A forked child finds its parent's job void.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::time::Instant;

use crate::engine::code::RegionId;
use crate::engine::{Anchor, allowance, referents};
use crate::host::{allocator, fault, pages};
use crate::observe::stats::{Counter, Path};
use backend::Allocated;
use ir::{Graph, passes};
use vm::{Iseq, Marker};

/// The address of the job's ISEQ.
static ROOT: AtomicUsize = AtomicUsize::new(0);

/// Where referents are weak, the death of the job's ISEQ drops its region. Elsewhere nothing would, so the job holds it.
pub fn mark_job(marker: &Marker) {
    // SAFETY: the ISEQ has been marked ever since it was stored.
    unsafe { Iseq::at(ROOT.load(Relaxed)) }.inspect(|iseq| marker.pin(iseq.value()));
}

/// What a job is for.
#[derive(Clone, Copy)]
pub struct Assignment {
    pub region: RegionId,
    pub iseq: Iseq,
    pub anchor: Anchor,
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
            dump.iter().for_each(|title| crate::host::report(format_args!("region {title} after {pass}\n{graph}")));
        };
        show("lowering", &graph);
        let mut remarks = Vec::new();
        passes::plant(|name| fault::is_planted(name, "pass"));
        passes::optimize(&mut graph, &mut remarks, &mut show)?;
        paths.extend(remarks.into_iter().map(Path::from));
        fault::stage("tier2_optimize");
        failing.into_iter().for_each(|counter| passes::fail_guards(&mut graph, counter));
        let code = backend::allocate(graph)?;
        fault::stage("tier2_allocate");
        let time = started.elapsed();
        Counter::OptimizeTime.add(time.as_nanos() as u64);
        allowance::charge_for_region(time);
        Some(Optimized { code, paths })
    }
}

enum Progress {
    Running { thread: JoinHandle<Option<Optimized>>, process: u32 },
    Done(Option<Box<Optimized>>),
}

pub struct Job {
    pub assignment: Assignment,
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

/// With one core, another thread would only take turns with this one, which would run slower code meanwhile. And the C
/// library maps a stack and a large heap for a thread, and ends the process if the thread then cannot allocate.
fn is_thread_worth_it() -> bool {
    thread::available_parallelism().is_ok_and(|cores| cores.get() > 1)
        && allocator::address_space_limit().is_none()
        && pages::has_mappings_to_spare()
}

impl Job {
    pub fn start(assignment: Assignment, task: Task, at_once: bool) -> std::io::Result<Self> {
        let progress = if at_once || !is_thread_worth_it() {
            Progress::Done(catch_unwind(AssertUnwindSafe(|| task.run())).ok().flatten().map(Box::new))
        } else {
            Progress::Running { thread: spawn_deaf(task)?, process: std::process::id() }
        };
        ROOT.store(if referents::are_weak() { 0 } else { assignment.iseq.address() }, Relaxed);
        Ok(Self { assignment, progress })
    }

    pub fn is_done(&self) -> bool {
        !matches!(&self.progress, Progress::Running { thread, process } if !thread.is_finished() && *process == std::process::id())
    }

    /// `None` if the job failed.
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
