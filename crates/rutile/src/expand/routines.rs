//! The code that all blocks share: the way in from the VM, the ways back out, and slow paths.

use backend::masm::Arithmetic::{Add, And, ShiftLeft, ShiftRightUnsigned, Sub};
use backend::masm::Condition::{BelowOrEqual, Equal, NotEqual};
use backend::masm::Register::{Argument, Context, EntryFrame, Frame, SecondResult, Stack, StackPointer, T0, T1};
use backend::masm::{MacroAssembler, Masm, Pointer};
use backend::{CodeOffset, Fixed};
use ir::Safepoint;
use ir::Width::{Half, Word};
use vm::abi::*;
use vm::{Heap, PAYLOAD_ADDRESS};

/// Where a unit keeps the address of its first instruction, and of the code for it.
pub const UNIT_START_PC: i32 = 0;
pub const UNIT_START_CODE: i32 = 8;

/// Slots past its `stack_max` that every native frame has room for, besides a C frame. Splats expand into them.
const SPARE_SLOTS: u32 = 20;
/// Bytes between a frame's deepest stack slot and its control frame that leave room to call a C method.
pub(super) const FRAME_MARGIN: i32 = SPARE_SLOTS as i32 * WORD + 2 * CFP_SIZE;

/// How much of the VM's stack to leave unused, so that the machine's stack cannot fill first.
pub(super) const RESERVE: Pointer = Masm::ENTRY_WORDS[0];
/// The lowest that the machine's stack pointer may be on entering a region.
pub(super) const MACHINE_STACK_LIMIT: Pointer = Masm::ENTRY_WORDS[1];

/// Addresses of the Rust functions that the shared routines call. `runtime` and `entry` document them.
#[derive(Clone, Copy, Debug)]
pub struct Callbacks {
    pub locate: usize,
    pub stub_hit: usize,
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
    /// The same for a frame at any pc. It also returns whether the value is a throw's.
    pub resume: Fixed,
    /// Every stub calls this, which saves the registers and goes where `Callbacks::stub_hit` says.
    pub stub_hit: Fixed,
    /// Has the interpreter finish the current frame, then returns to its caller.
    pub interpret: Fixed,
    /// Drops the native frames, and has the interpreter finish them all.
    pub unwind: Fixed,
    pub throw: Fixed,
    /// A region's exits call this, which saves the registers and goes where `Callbacks::deopt` says.
    pub(super) deopt: Fixed,
    /// Runs `ec->cfp`, which the VM has pushed.
    pub(super) dispatch: Fixed,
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
        let (leave, throw, unwind) = ways_out(&mut masm);
        let dispatch = dispatch(&mut masm, unwind, callbacks.locate);
        let (enter, resume) = ways_in(&mut masm, dispatch, leave);
        let routines = Self {
            base,
            enter,
            resume,
            stub_hit: masm.stub_routine(callbacks.stub_hit),
            interpret: interpret(&mut masm, unwind, callbacks.interpret),
            unwind,
            throw,
            dispatch,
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
}

/// A safepoint as the routines that allocate take it, in `T1`.
pub(super) fn packed(safepoint: Safepoint) -> i64 {
    i64::from(safepoint.pc.0) << 16 | i64::from(safepoint.stored)
}

fn here(masm: &Masm) -> Fixed {
    Fixed(masm.position())
}

/// Returns the routines `enter` and `resume`.
fn ways_in(masm: &mut Masm, dispatch: Fixed, leave: Fixed) -> (Fixed, Fixed) {
    let (ec, frame, limit) = (Argument(0), Argument(1), Argument(2));
    let decline = here(masm);
    masm.mov_immediate(T0, QUNDEF as i64);
    masm.mov_immediate(SecondResult, 0);
    masm.ret();

    let enter = here(masm);
    masm.compare_immediate(Word, frame.at(CFP_JIT_RETURN.offset), 0);
    masm.jump_if(NotEqual, decline);

    // Native code keeps to the first half of the machine stack. How much of that is left?
    let resume = here(masm);
    masm.load(Word, T0, ec.at(EC_MACHINE_STACK_SIZE.offset));
    masm.compute_immediate(ShiftRightUnsigned, Word, T0, 1);
    masm.compute(Add, T0, StackPointer);
    masm.compute_checked(Sub, T0, ec.at(EC_MACHINE_STACK_START.offset));
    masm.jump_if(BelowOrEqual, decline);

    masm.open_entry_frame();
    masm.mov(Context, ec);
    masm.mov(limit, EntryFrame);
    masm.compute(Sub, limit, T0);

    // A native call takes over 64 bytes of the VM's stack. So by reserving what exceeds the calls that the
    // machine's has room for, one check at each call guards both stacks.
    masm.compute(Sub, frame, frame.at(CFP_SP.offset));
    masm.compute_immediate(ShiftLeft, Word, T0, (64 / Masm::native_call_size()).ilog2() as i32);
    masm.mov_immediate(T1, 0);
    masm.compute_checked(Sub, frame, T0);
    masm.mov_if(BelowOrEqual, frame, T1);
    masm.store(Word, RESERVE, frame);
    masm.store(Word, MACHINE_STACK_LIMIT, limit);
    masm.call(dispatch);
    masm.mov_immediate(SecondResult, 0);
    masm.jump(leave);
    (enter, resume)
}

/// Returns the routine that leaves the entry frame, and `throw` and `unwind`, which end in it.
fn ways_out(masm: &mut Masm) -> (Fixed, Fixed, Fixed) {
    let leave = here(masm);
    masm.leave_entry_frame();

    let throw = here(masm);
    masm.mov_immediate(SecondResult, 1);
    masm.jump(leave);

    let unwind = here(masm);
    masm.mov_immediate(T0, QUNDEF as i64);
    masm.mov_immediate(SecondResult, 0);
    masm.jump(leave);
    (leave, throw, unwind)
}

fn dispatch(masm: &mut Masm, unwind: Fixed, locate: usize) -> Fixed {
    let (start, search) = (here(masm), masm.near_label());
    masm.load(Word, Frame, Context.at(EC_CFP.offset));
    masm.load(Word, Stack, Frame.at(CFP_SP.offset));
    masm.load(Word, T0, Frame.at(CFP_ISEQ.offset));
    masm.load(Word, T0, T0.at(ISEQ_BODY.offset));

    masm.load(Half, T1, T0.at(BODY_STACK_MAX.offset));
    masm.address_of(T1, Stack.at(FRAME_MARGIN).indexed(T1, 8));
    masm.compute(Add, T1, RESERVE);
    masm.compare(Frame, T1);
    masm.jump_if(BelowOrEqual, unwind);

    masm.load(Word, T0, T0.at(BODY_PAYLOAD.offset));
    masm.compute_checked_immediate(And, T0, PAYLOAD_ADDRESS as i32);
    masm.jump_if(Equal, search);
    masm.load(Word, T1, Frame.at(CFP_PC.offset));
    masm.compare(T1, T0.at(UNIT_START_PC));
    masm.jump_if(NotEqual, search);
    masm.jump_through(T0.at(UNIT_START_CODE));

    masm.bind(search);
    masm.mov(Argument(0), Context);
    masm.call_c(locate);
    masm.mov(Stack, SecondResult);
    masm.jump_through(T0);
    start
}

fn interpret(masm: &mut Masm, unwind: Fixed, interpret: usize) -> Fixed {
    let start = here(masm);
    let is_outermost = masm.is_outermost_frame();
    masm.jump_if(is_outermost, unwind);
    masm.mov(Argument(0), Context);
    masm.call_c(interpret);
    masm.compare_immediate(Word, T0, QUNDEF as i32);
    masm.jump_if(Equal, unwind);
    masm.load(Word, Frame, Context.at(EC_CFP.offset));
    masm.ret();
    start
}

/// Outside incremental marking, the collector cares only if the parent, in `T0`, is old and the child is not.
fn write_barrier(masm: &mut Masm, floats: bool, barrier: usize, heap: Option<Heap>) -> Fixed {
    let call = masm.preserving_routine(barrier, floats);
    let Some(heap) = heap else { return call };
    let (start, done) = (here(masm), masm.near_label());
    masm.test_at(heap.flags, COLLECTOR_MARKING);
    masm.jump_if(NotEqual, call);
    masm.test(T0.at(OBJECT_FLAGS.offset), OLD_GENERATION as i64);
    masm.jump_if(Equal, done);
    masm.test(T1.at(OBJECT_FLAGS.offset), OLD_GENERATION as i64);
    masm.jump_if(Equal, call);
    masm.bind(done);
    masm.ret();
    start
}

/// Boxes the double whose bits are in `T0`, when the usual rotation does not apply.
fn box_rare_float(masm: &mut Masm, box_float: usize) -> Fixed {
    let allocate = masm.preserving_routine(box_float, true);
    let start = here(masm);
    masm.compare_to_zero(T0);
    masm.jump_if(NotEqual, allocate);
    masm.mov_immediate(T0, FLONUM_ZERO as i64);
    masm.ret();
    start
}
