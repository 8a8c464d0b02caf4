//! The code that all blocks share: the ways into and out of native code, and slow paths.

use super::entries::{self, Caller};
use backend::masm::Condition::{Equal, NotEqual};
use backend::masm::Register::{T0, T1};
use backend::masm::{MacroAssembler, Masm, Pointer};
use backend::{CodeOffset, Fixed};
use ir::Safepoint;
use vm::abi::*;
use vm::{Heap, TagLayout};

/// How much of the VM's stack to leave unused, so that the machine's stack cannot fill first.
pub(super) const RESERVE: Pointer = Masm::ENTRY_WORDS[0];
/// The lowest that the machine's stack pointer may be on entering a region.
pub(super) const MACHINE_STACK_LIMIT: Pointer = Masm::ENTRY_WORDS[1];

/// Addresses of the Rust functions that the shared routines call. `runtime` and `entry` document them.
#[derive(Clone, Copy, Debug)]
pub struct Callbacks {
    pub locate: usize,
    pub stub_hit: usize,
    pub throw: usize,
    pub land: usize,
    pub finish_loop: usize,
    pub deopt: usize,
    pub interpret: usize,
    pub allocate: usize,
    pub write_barrier: usize,
    pub remember_env: usize,
    pub box_float: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Routines {
    /// The address of the code space.
    base: usize,
    /// `jit_entry` for every ISEQ: `fn(ec, cfp) -> VALUE`. It declines a frame that has been started before.
    pub enter: Fixed,
    /// The same for a frame at any pc.
    pub resume: Fixed,
    /// The same for a new frame that has no loop of the interpreter around it.
    pub run: Fixed,
    /// Where a jump to the tag of an entry frame goes.
    pub landing: Fixed,
    /// Every stub calls this, which saves the registers and goes where `Callbacks::stub_hit` says.
    pub stub_hit: Fixed,
    /// Has the interpreter finish the current frame, then returns to its caller.
    pub interpret: Fixed,
    /// Drops the native frames, and has the interpreter finish them all.
    pub unwind: Fixed,
    /// Throws what is on top of the stack, in the way that `T0` says.
    pub(super) throw: Fixed,
    /// A region's exits call this, which saves the registers and goes where `Callbacks::deopt` says.
    pub(super) deopt: Fixed,
    /// Runs `ec->cfp`, which a helper has pushed. `T0` is what the helper returned.
    pub(super) run_started: Fixed,
    /// These take `T0` and `T1`, and preserve the value registers: the second of each pair, the float ones too.
    pub(super) write_barrier: [Fixed; 2],
    pub(super) remember_env: [Fixed; 2],
    pub(super) allocate: [Fixed; 2],
    pub(super) box_float: Fixed,
}

impl Routines {
    /// Also returns their code, for the start of the code space at address `base`.
    pub fn generate(base: usize, callbacks: Callbacks, heap: Option<Heap>) -> (Self, Vec<u8>) {
        let mut masm = Masm::new(base, CodeOffset(0));
        let tags = TagLayout::find();
        let unwind = entries::unwind(&mut masm, tags);
        let (dispatch, go_on) = entries::dispatch(&mut masm, base, unwind, callbacks.locate);
        let (throw, landing) = entries::throws(&mut masm, (dispatch, go_on), tags, &callbacks);
        let tags = tags.map(|layout| (layout, base + landing.0.0 as usize));
        let routines = Self {
            base,
            run: entries::way_in(&mut masm, Caller::Direct, dispatch, tags),
            enter: entries::way_in(&mut masm, Caller::Interpreter, dispatch, tags),
            resume: entries::way_in(&mut masm, Caller::Resumption, go_on, tags),
            landing,
            stub_hit: masm.stub_routine(callbacks.stub_hit),
            interpret: entries::interpret(&mut masm, unwind, callbacks.interpret),
            unwind,
            throw,
            run_started: entries::run_started(&mut masm, base, dispatch),
            deopt: masm.deoptimization_routine(callbacks.deopt),
            write_barrier: [false, true].map(|floats| write_barrier(&mut masm, floats, callbacks.write_barrier, heap)),
            allocate: [false, true].map(|floats| masm.preserving_routine(callbacks.allocate, floats)),
            remember_env: [false, true].map(|floats| masm.preserving_routine(callbacks.remember_env, floats)),
            box_float: box_rare_float(&mut masm, callbacks.box_float),
        };
        (routines, masm.finish())
    }

    pub fn address(&self, routine: Fixed) -> usize {
        self.base + routine.0.0 as usize
    }

    /// The offset in the code space of the code at this address.
    pub fn offset_of(&self, code: usize) -> u32 {
        (code - self.base) as u32
    }
}

/// A safepoint as the routines that allocate take it, in `T1`.
pub(super) fn packed(safepoint: Safepoint) -> i64 {
    i64::from(safepoint.pc.0) << 16 | i64::from(safepoint.stored)
}

pub(super) fn here(masm: &Masm) -> Fixed {
    Fixed(masm.position())
}

/// Outside incremental marking, the collector cares only if the parent, in `T0`, is old and the child is not.
fn write_barrier(masm: &mut Masm, floats: bool, barrier: usize, heap: Option<Heap>) -> Fixed {
    let call = masm.preserving_routine(barrier, floats);
    let Some(heap) = heap else { return call };
    let (start, done) = (here(masm), masm.near_label());
    masm.test_at(heap.flags, COLLECTOR_MARKING);
    masm.conclude_if(NotEqual, call);
    masm.test(T0.at(OBJECT_FLAGS.offset), OLD_GENERATION as i64);
    masm.conclude_if(Equal, done);
    masm.test(T1.at(OBJECT_FLAGS.offset), OLD_GENERATION as i64);
    masm.conclude_if(Equal, call);
    masm.bind(done);
    masm.ret();
    start
}

/// Boxes the double whose bits are in `T0`, when the usual rotation does not apply.
fn box_rare_float(masm: &mut Masm, box_float: usize) -> Fixed {
    let allocate = masm.preserving_routine(box_float, true);
    let start = here(masm);
    masm.compare_to_zero(T0);
    masm.conclude_if(NotEqual, allocate);
    masm.mov_immediate(T0, FLONUM_ZERO as i64);
    masm.ret();
    start
}
