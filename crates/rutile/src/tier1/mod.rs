//! Tier 1: lazy basic block versioning.
//!
//! Every edge that leads to no code yet leads to a stub. Reaching one (`arrive`) compiles one block for the context
//! that reached it, with the live frame at hand, and patches the edge (`compile`).

pub(crate) mod allowance;
mod arrive;
mod budget;
mod collect;
mod compile;
mod context;
mod flow;
mod heat;
mod invalidate;
mod link;
mod live;
mod referents;
mod space;
mod unit;
mod version;

pub use arrive::Pair;
pub(crate) use arrive::{code_for, fire_owed_return, run_frame};
pub(crate) use budget::{BLOCK_BYTES, note_dead};
pub(crate) use collect::Generation;
pub use collect::collect_code;
pub(crate) use heat::hasten;
pub use heat::{enter_loop, entry_for};
pub use invalidate::{Event, notify};
pub(crate) use link::Session;
pub use live::mark_held;
pub(crate) use live::{hold, release_held};
pub(crate) use referents::are_weak as holds_referents_weakly;
pub use referents::{mark_referents, sweep_referents};
pub use unit::Unit;

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use budget::Budget;
use collect::Remains;
use context::{ContextId, Contexts};
use invalidate::Assumptions;
use space::CodeSpace;

use crate::allocator;
use crate::backend::{Callbacks, CodeOffset};
use crate::options::Options;
use crate::runtime::slow_paths;
use crate::tier2::{self, Regions};
use crate::vm::sys::symbol;
use crate::vm::{Heap, Pc, VmLock};

/// Where in an ISEQ's code an edge leads, and what is known on the way. The frame says which ISEQ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Destination {
    pub pc: Pc,
    /// Which copy of the ISEQ's code: an iterator has one for each block that it is called with.
    pub copy: u16,
    context: ContextId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockState {
    Valid,
    /// It starts with a call to the stub routine.
    Invalid,
    /// It starts with a jump to its successor.
    Replaced,
}

/// One version of a basic block. It ends at the first call that can run Ruby code, so invalidating it is overwriting
/// its start: no frame can be waiting inside it.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub start: CodeOffset,
    pub destination: Destination,
    pub state: BlockState,
}

const _: () = assert!(size_of::<Block>() == 16);

pub struct Jit {
    pub(crate) options: Options,
    pub(crate) space: CodeSpace,
    pub(crate) regions: Regions,
    heap: Option<Heap>,
    contexts: Contexts,
    /// In order of address.
    blocks: Vec<Block>,
    pub(crate) assumptions: Assumptions,
    /// No id of a block, a context or a region outlasts it.
    pub(crate) generation: Generation,
    remains: Remains,
    budget: Budget,
}

/// Data that changes only under the VM's lock, with every other Ractor stopped, and so can be read without it.
struct Shared<T>(UnsafeCell<T>);

// SAFETY: threads take turns as described above.
unsafe impl<T> Sync for Shared<T> {}
// SAFETY: the raw addresses inside belong to no thread.
unsafe impl<T> Send for Shared<T> {}

impl<T> Shared<T> {
    fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// `look` must not call the VM.
    fn read<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        // SAFETY: no writer runs until this thread next calls the VM.
        look(unsafe { &*self.0.get() })
    }

    /// If `change` calls the VM, the hooks must keep away from this data meanwhile.
    fn write<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: other threads are stopped, and this one has no other reference.
        change(unsafe { &mut *self.0.get() })
    }
}

static JIT: OnceLock<Shared<Jit>> = OnceLock::new();
/// The compiler calls the VM, which may call a hook. That finds the JIT busy, and leaves its event for later.
static BUSY: AtomicBool = AtomicBool::new(false);
static POSTPONED: Mutex<Vec<Event>> = Mutex::new(Vec::new());

impl Jit {
    /// Reserves the code region and generates the shared routines. It changes nothing in the VM.
    pub fn new(options: Options) -> std::io::Result<Self> {
        let callbacks = Callbacks {
            locate: arrive::locate as *const () as usize,
            stub_hit: arrive::stub_hit as *const () as usize,
            deopt: tier2::deopt as *const () as usize,
            allocate: slow_paths::allocate as *const () as usize,
            interpret: slow_paths::interpret as *const () as usize,
            write_barrier: symbol::rb_gc_writebarrier.address(),
            remember_env: slow_paths::remember_env as *const () as usize,
            box_float: slow_paths::box_float as *const () as usize,
        };
        let heap = Heap::find();
        let (space, regions) = (CodeSpace::new(options.memory_limit(), callbacks, heap)?, Regions::default());
        allocator::set_aside(0).then_some(()).ok_or(std::io::ErrorKind::OutOfMemory)?;
        Ok(Self {
            options,
            space,
            regions,
            heap,
            contexts: Contexts::default(),
            blocks: Vec::new(),
            assumptions: Assumptions::new(),
            generation: Generation::default(),
            remains: Remains::default(),
            budget: Budget::new(),
        })
    }

    /// For each of the functions, code near the VM that jumps to it.
    pub fn islands(&mut self, functions: impl Iterator<Item = usize>) -> std::io::Result<Vec<usize>> {
        self.space.islands(functions)
    }

    pub fn install(self) {
        allowance::open_accounts_at_each_fork();
        tier2::await_profilers();
        assert!(JIT.set(Shared::new(self)).is_ok(), "attached twice");
    }

    pub(crate) fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id.0 as usize]
    }

    /// The last block that starts at or before `offset`.
    fn block_at(&self, offset: CodeOffset) -> Option<BlockId> {
        self.blocks.partition_point(|block| block.start <= offset).checked_sub(1).map(|index| BlockId(index as u32))
    }
}

/// The bytes of the largest tables. The rest is mostly what each ISEQ keeps: its versions, objects and profile.
pub fn metadata_by_kind() -> [(&'static str, usize); 5] {
    read(|jit| {
        [
            ("contexts", jit.contexts.bytes()),
            ("blocks", crate::bytes_of(&jit.blocks)),
            ("stubs", jit.space.stub_bytes()),
            ("dependencies", jit.assumptions.bytes()),
            ("regions", jit.regions.bytes()),
        ]
    })
}

pub(crate) fn read<R>(look: impl FnOnce(&Jit) -> R) -> R {
    JIT.get().expect("attached").read(look)
}

pub(crate) fn write<R>(change: impl FnOnce(&mut Jit) -> R) -> R {
    let _lock = VmLock::take();
    // SAFETY: this thread has the lock.
    unsafe { write_while_collecting(change) }
}

pub(crate) fn is_busy() -> bool {
    BUSY.load(Ordering::Relaxed)
}

/// # Safety
/// Other Ractors must be stopped, as they are while the collector marks.
pub(crate) unsafe fn write_while_collecting<R>(change: impl FnOnce(&mut Jit) -> R) -> R {
    assert!(!BUSY.swap(true, Ordering::Relaxed));
    let result = JIT.get().expect("attached").write(|jit| {
        let result = change(jit);
        while let Some(event) = POSTPONED.lock().ok().and_then(|mut events| events.pop()) {
            jit.handle(event);
        }
        result
    });
    BUSY.store(false, Ordering::Relaxed);
    result
}
