//! When to collect code, and when to stop compiling.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{Engine, held, settings};
use crate::host::{allocator, fault};
use crate::observe::stats::Counter;
use ir::Reason;
use vm::Iseq;

/// Code is weighed in blocks. A region counts as one for each this many bytes.
pub const BLOCK_BYTES: usize = 64;
/// Below the limit, less than this is not worth collecting.
const EARLY_SIZE: usize = 8 << 20;
/// At the limit, collecting and compiling again may take one part in this many of the time.
const TIME_SHARE: u32 = 10;
/// That share halves with each collection that does not help, this many times.
const FAILURE_LIMIT: u32 = 8;

/// The weight of the code that has been invalidated, dropped or freed with its ISEQ. Some of it counts twice.
static DEAD: AtomicUsize = AtomicUsize::new(0);

pub fn note_dead(weight: usize) {
    DEAD.fetch_add(weight, Relaxed);
}

/// What has been made and spent since the last collection of code.
pub struct Budget {
    /// The weight of all code.
    made: usize,
    /// The code pages are full, or the system has refused a write or memory.
    is_exhausted: bool,
    since: Instant,
    spent_before: Duration,
    /// How many bytes the collection left.
    left: usize,
    /// How many collections in a row have left over half of the limit in use.
    failures: u32,
}

fn time_spent() -> Duration {
    Duration::from_nanos(Counter::CompileTime.get() + Counter::OptimizeTime.get())
}

impl Budget {
    pub fn new() -> Self {
        Self { made: 0, is_exhausted: false, since: Instant::now(), spent_before: time_spent(), left: 0, failures: 0 }
    }

    /// For a collection that could not be made.
    pub fn put_off(&mut self) {
        (self.is_exhausted, self.since, self.failures) = (true, Instant::now(), FAILURE_LIMIT);
    }
}

impl Engine {
    fn used(&self) -> usize {
        self.code.space.size() + Counter::RegexpCodeSize.get() as usize + allocator::alloc_size()
    }

    fn is_exhausted(&self) -> bool {
        self.budget.is_exhausted || allocator::has_run_out()
    }

    /// Whether work that needs this many bytes, and grows some tables, can be finished even if the system gives no more.
    pub fn can_finish(&mut self, bytes: usize) -> bool {
        self.budget.is_exhausted |= !allocator::set_aside(bytes + allocator::alloc_size() / 2);
        !self.budget.is_exhausted
    }

    /// Runs the compiler. A panic is a fault, and the VM's running out of memory stops compiling as our own does.
    pub fn attempt<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> Result<R, Reason> {
        let guarded = || catch_unwind(AssertUnwindSafe(|| work(self))).map_err(|_| Reason::Fault);
        // SAFETY: a panic is caught, and the compiler holds no lock or borrow across a call of the VM.
        let outcome = unsafe { vm::unless_out_of_memory(guarded) };
        held::release();
        outcome.unwrap_or_else(|| {
            self.budget.is_exhausted = true;
            Err(Reason::MemoryLimit)
        })
    }

    /// For when code could not be written.
    pub fn note_exhaustion(&mut self) {
        self.budget.is_exhausted = true;
    }

    /// Counts new code.
    pub fn add_weight(&mut self, iseq: Iseq, weight: usize) {
        self.budget.made += weight;
        self.units[iseq].add_weight(weight);
    }

    pub fn is_full(&self) -> bool {
        self.is_exhausted() || self.used() >= settings().memory_limit()
    }

    /// Whether to collect before compiling any more.
    pub fn is_collection_due(&self) -> bool {
        let (Budget { made, since, spent_before, left, failures, .. }, dead) = (&self.budget, DEAD.load(Relaxed));
        if fault::collects_at().is_some_and(|count| self.code.block_count() >= count) {
            true
        } else if self.is_full() {
            (settings().code_gc || self.is_exhausted() || dead * 3 >= *made)
                && since.elapsed() >= (time_spent() - *spent_before) * (TIME_SHARE << failures)
        } else {
            // What must be compiled again is then at most a third of what was compiled in vain.
            dead * 4 >= made * 3 && self.used() >= EARLY_SIZE.max(2 * left)
        }
    }

    /// Frames soon leave the remains as a rule, so those count as dead.
    pub(super) fn start_budget(&mut self, collecting_since: Instant, remains: usize) {
        let (left, made) = (self.used(), remains / BLOCK_BYTES);
        let has_failed = self.is_exhausted() || left > settings().memory_limit() / 2;
        let failures = if has_failed { (self.budget.failures + 1).min(FAILURE_LIMIT) } else { 0 };
        self.budget = Budget { made, left, failures, ..Budget::new() };
        DEAD.store(made, Relaxed);
        allocator::try_again();
        Counter::CompileTime.add(collecting_since.elapsed().as_nanos() as u64);
    }
}
