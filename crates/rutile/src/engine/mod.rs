//! What both tiers share: the code that exists, what it assumes, what is kept for each ISEQ, and what may be spent.
//!
//! The engine changes only under the VM's lock, with every other Ractor stopped. It is read without the lock, by code
//! that does not call the VM meanwhile. A breach of either rule is a panic, not a race.

pub mod allowance;
mod anchors;
mod assumptions;
mod budget;
pub mod code;
mod collect;
mod compilation;
mod frequencies;
pub mod held;
mod invalidate;
mod link;
pub mod referents;
mod refinements;
mod selection;
mod settings;
mod survey;
mod unit;
pub mod waits;

pub use anchors::{Anchor, Countdown, Counters, Heat, Lap};
pub use budget::BLOCK_BYTES;
pub use collect::collect_code;
pub use compilation::Compilation;
pub use invalidate::{Event, notice, notify};
pub use selection::Selection;
pub use settings::{CALL_THRESHOLD, MOST_MEMORY, Settings};
pub use survey::survey;
pub use unit::{EntryPoint, Unit};

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock, PoisonError};

use atomic_refcell::AtomicRefCell;

use crate::expand::{Callbacks, Routines};
use crate::host::{allocator, fault};
use crate::observe::stats::Counter;
use assumptions::Assumptions;
use budget::Budget;
use code::{Code, CodeSpace};
use ir::Reason;
use refinements::UnsettledNames;
use unit::Units;
use vm::{Heap, Iseq, VmLock};

pub struct Engine {
    pub units: Units,
    pub code: Code,
    pub counters: Counters,
    pub assumptions: Assumptions,
    unsettled: UnsettledNames,
    budget: Budget,
    heap: Option<Heap>,
}

/// The engine, and what never changes once Rutile has attached.
struct Installed {
    settings: Settings,
    routines: Routines,
    entries: [usize; 2],
    abandon_job: fn(),
    engine: AtomicRefCell<Engine>,
}

static INSTALLED: OnceLock<Installed> = OnceLock::new();
/// The compiler calls the VM, which may call a hook. That finds the engine busy, and leaves its event for later.
static BUSY: AtomicBool = AtomicBool::new(false);
static POSTPONED: Mutex<Vec<Event>> = Mutex::new(Vec::new());

impl Engine {
    /// Reserves the code pages and generates the shared routines. It changes nothing in the VM.
    pub fn new(settings: &Settings, callbacks: Callbacks) -> io::Result<Self> {
        let heap = Heap::find();
        let space = CodeSpace::new(settings.memory_limit(), callbacks, heap)?;
        allocator::set_aside(0).then_some(()).ok_or(io::ErrorKind::OutOfMemory)?;
        let (counters, assumptions) = (Counters::new(space.pages.counters()), Assumptions::new());
        let (units, code, unsettled) = (Units::new(), Code::new(space), UnsettledNames::default());
        Ok(Self { units, code, counters, assumptions, unsettled, budget: Budget::new(), heap })
    }

    /// `resume` is what the VM is to call for a frame that goes on after a raise or a throw. `abandon_job` is called
    /// before code is collected, and ends whatever is being compiled in the background.
    pub fn install(self, settings: Settings, resume: usize, abandon_job: fn()) {
        allowance::open_accounts_at_each_fork();
        let routines = self.code.space.routines;
        let (entries, engine) = ([routines.address(routines.enter), resume], AtomicRefCell::new(self));
        assert!(
            INSTALLED.set(Installed { settings, routines, entries, abandon_job, engine }).is_ok(),
            "attached twice"
        );
    }

    /// The ISEQ's unit, which is made if there is none. Its tables are emptied if all code has been invalidated since they
    /// were last used.
    pub fn prepare_unit(&mut self, iseq: Iseq) -> &mut Unit {
        let epoch = self.code.epoch();
        if self.units.get(iseq).is_none() {
            notice(iseq);
            fault::stage("tier1_analyze");
            Counter::CompiledIseqs.add(1);
            if !self.units.create(iseq, epoch).is_declined && !settings().selection.admits(iseq) {
                self.units[iseq].is_declined = true;
            }
        }
        let unit = &mut self.units[iseq];
        if unit.epoch != epoch {
            unit.epoch = epoch;
            unit.clear();
            iseq.forget_start();
        }
        unit
    }

    /// Why none of an ISEQ can be compiled for now.
    pub fn refusal(&self, iseq: Iseq) -> Option<Reason> {
        if vm::c_calls_are_traced() {
            Some(Reason::Tracing)
        } else if self.units.get(iseq).is_some_and(|unit| unit.is_declined) {
            Some(Reason::Declined)
        } else {
            (self.is_full() && !self.is_collection_due()).then_some(Reason::MemoryLimit)
        }
    }

    /// Whether there is a tier 2.
    pub fn may_optimize(&self) -> bool {
        settings().max_tier > 1
    }

    /// How many runs an anchor waits for in place of these. Asking stops every other Ractor, so it is done more seldom then.
    pub fn spaced(&self, runs: i32) -> i32 {
        const AMONG_RACTORS: i32 = 64;
        let is_dear = !self.assumptions.is_single_ractor() && settings().opt_threshold.is_none();
        if is_dear { runs * AMONG_RACTORS } else { runs }
    }

    /// The bytes of the largest tables. The rest is mostly what each ISEQ keeps: its versions, objects and profile.
    pub fn metadata_by_kind(&self) -> [(&'static str, usize); 5] {
        [
            ("contexts", self.code.contexts.bytes()),
            ("blocks", self.code.block_bytes()),
            ("stubs", self.code.space.stub_bytes()),
            ("dependencies", self.assumptions.bytes()),
            ("regions", self.code.regions.bytes()),
        ]
    }
}

fn installed() -> &'static Installed {
    INSTALLED.get().expect("attached")
}

pub fn settings() -> &'static Settings {
    &installed().settings
}

pub fn routines() -> &'static Routines {
    &installed().routines
}

/// What the VM calls to run a frame natively: from its start, and after a raise or a throw.
pub fn entries() -> [usize; 2] {
    installed().entries
}

pub fn read<R>(look: impl FnOnce(&Engine) -> R) -> R {
    look(&installed().engine.borrow())
}

/// `None` while the engine is changing. The VM may end the process then, if it runs out of memory.
pub fn try_read<R>(look: impl FnOnce(&Engine) -> R) -> Option<R> {
    installed().engine.try_borrow().ok().map(|engine| look(&engine))
}

pub fn write<R>(change: impl FnOnce(&mut Engine) -> R) -> R {
    let _lock = VmLock::take();
    write_while_stopped(change)
}

fn is_busy() -> bool {
    BUSY.load(Relaxed)
}

fn postpone(event: Event) {
    POSTPONED.lock().unwrap_or_else(PoisonError::into_inner).push(event);
}

/// For when other Ractors are stopped already, as they are while the collector marks.
fn write_while_stopped<R>(change: impl FnOnce(&mut Engine) -> R) -> R {
    let engine = &mut *installed().engine.borrow_mut();
    BUSY.store(true, Relaxed);
    let result = change(engine);
    while let Some(event) = POSTPONED.lock().ok().and_then(|mut events| events.pop()) {
        engine.handle(event);
    }
    BUSY.store(false, Relaxed);
    result
}
