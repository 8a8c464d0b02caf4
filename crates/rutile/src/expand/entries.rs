//! The routines through which frames come into native code, and those through which they leave it early.

use std::mem::offset_of;

use super::routines::{Callbacks, MACHINE_STACK_LIMIT, RESERVE, here};
use backend::Fixed;
use backend::masm::Arithmetic::{Add, And, ShiftLeft, ShiftRightUnsigned, Sub};
use backend::masm::Condition::{AboveOrEqual, Below, BelowOrEqual, Equal, NotEqual};
use backend::masm::Register::{Argument, Context, EntryFrame, Frame, SecondResult, Stack, StackPointer, T0, T1};
use backend::masm::{MacroAssembler, Masm, Pointer};
use ir::Width::{Half, Word};
use vm::abi::*;
use vm::interpreter::{FRAME_MARGIN, STARTED_CODE_SHIFT};
use vm::{EntryTag, Start, TagLayout};

/// A raise keeps only the native frames within this many bytes of their entry frame. The limit of a stack may be much
/// further away than the system would let it grow for a signal.
const LANDING_DEPTH: i32 = 64 << 10;

/// Who calls an entry routine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// The VM, for a frame that may have been started before.
    Interpreter,
    /// C or Rust, for a new frame.
    Direct,
    /// Rust, for a frame at any pc.
    Resumption,
}

/// A field of the entry frame's tag, from `TAG_FRAME_POINTER` on. The tag itself starts earlier by the layout's excess.
fn tag(offset: i32) -> Pointer {
    EntryFrame.at(Masm::ENTRY_RECORD.offset + offset)
}

/// A routine `fn(ec, cfp) -> VALUE` that calls `body` under a new entry frame. `tags` has the landing routine's address.
pub fn way_in(masm: &mut Masm, caller: Caller, body: Fixed, tags: Option<(TagLayout, usize)>) -> Fixed {
    let (ec, frame, limit, room) = (Argument(0), Argument(1), Argument(2), Argument(4));
    let decline = here(masm);
    masm.mov_immediate(T0, QUNDEF as i64);
    masm.ret();

    let start = here(masm);
    if caller == Caller::Interpreter {
        masm.compare_immediate(Word, frame.at(CFP_JIT_RETURN.offset), 0);
        masm.conclude_if(NotEqual, decline);
    }
    // Native code keeps to the first half of the machine stack. How much of that is left?
    masm.load(Word, room, ec.at(EC_MACHINE_STACK_SIZE.offset));
    masm.compute_immediate(ShiftRightUnsigned, Word, room, 1);
    masm.compute(Add, room, StackPointer);
    masm.compute_checked(Sub, room, ec.at(EC_MACHINE_STACK_START.offset));
    masm.jump_if(BelowOrEqual, decline);

    masm.open_entry_frame();
    masm.mov(Context, ec);
    masm.mov(limit, EntryFrame);
    masm.compute(Sub, limit, room);
    if let Some((layout, landing)) = tags {
        masm.address_of(T1, frame.at(if caller == Caller::Direct { EntryTag::IS_DIRECT as i32 } else { 0 }));
        masm.store(Word, tag(EntryTag::OUTERMOST.offset), T1);
        if layout.has_shadow_word {
            masm.store_immediate(Word, tag(TAG_STACK_POINTER.offset), 0);
        }
        // A jump lands beyond the native frames, so that a signal handler cannot overwrite them.
        masm.address_of(T1, EntryFrame.at(-LANDING_DEPTH));
        masm.compare(T1, limit);
        masm.mov_if(Below, T1, limit);
        masm.store(Word, tag(TAG_STACK_POINTER.offset + WORD * i32::from(layout.has_shadow_word)), T1);
        push_tag(masm, layout, landing);
    }

    // A native call takes over 64 bytes of the VM's stack. So by reserving what exceeds the calls that the
    // machine's has room for, one check at each call guards both stacks.
    masm.compute(Sub, frame, frame.at(CFP_SP.offset));
    masm.compute_immediate(ShiftLeft, Word, room, (64 / Masm::native_call_size()).ilog2() as i32);
    masm.mov_immediate(T1, 0);
    masm.compute_checked(Sub, frame, room);
    masm.mov_if(BelowOrEqual, frame, T1);
    masm.store(Word, RESERVE, frame);
    masm.store(Word, MACHINE_STACK_LIMIT, limit);
    masm.call_outermost_frame(body);
    way_out(masm, tags.is_some());
    start
}

/// Fills in the rest of the tag, and makes it the innermost.
fn push_tag(masm: &mut Masm, layout: TagLayout, landing: usize) {
    const { assert!(TAG_LOCKS.offset == TAG_STATE.offset + 4) };
    let from_start = |offset| tag(offset - layout.excess);
    masm.store_immediate(Word, from_start(TAG_NAME.offset), QUNDEF as i32);
    masm.store_immediate(Word, from_start(TAG_RESULT.offset), QNIL as i32);
    masm.store(Word, tag(TAG_FRAME_POINTER.offset), EntryFrame);
    masm.mov_immediate(T1, landing as i64);
    masm.store(Word, from_start(layout.mark()), T1);
    masm.store(Word, tag(TAG_CONTEXT.offset), Context);
    masm.load(Word, T1, Context.at(EC_TAG.offset));
    masm.store(Word, tag(TAG_PREVIOUS.offset), T1);
    masm.store_immediate(Word, tag(TAG_STATE.offset), 0);
    masm.address_of(T1, from_start(0));
    masm.store(Word, Context.at(EC_TAG.offset), T1);
}

fn way_out(masm: &mut Masm, has_tag: bool) {
    if has_tag {
        masm.load(Word, T1, tag(TAG_PREVIOUS.offset));
        masm.store(Word, Context.at(EC_TAG.offset), T1);
    }
    masm.leave_entry_frame();
}

pub fn unwind(masm: &mut Masm, tags: Option<TagLayout>) -> Fixed {
    let start = here(masm);
    masm.mov_immediate(T0, QUNDEF as i64);
    way_out(masm, tags.is_some());
    start
}

/// Takes up the current frame in a routine that has just been called. It changes `T1`.
fn take_frame(masm: &mut Masm) {
    masm.load(Word, Frame, Context.at(EC_CFP.offset));
    masm.load(Word, Stack, Frame.at(CFP_SP.offset));
    masm.address_of(T1, StackPointer.at(Masm::native_call_size() as i32));
    masm.store(Word, Frame.at(CFP_JIT_RETURN.offset), T1);
}

/// The outcome is `BelowOrEqual` unless the stack has room for as many slots as `T1` says.
fn check_room(masm: &mut Masm) {
    masm.address_of(T1, Stack.at(FRAME_MARGIN).indexed(T1, 8));
    masm.compute(Add, T1, RESERVE);
    masm.compare(Frame, T1);
}

/// Returns the routines that run the current frame: one for a frame that is new, and one for a frame at any pc.
pub fn dispatch(masm: &mut Masm, base: usize, unwind: Fixed, locate: usize) -> (Fixed, Fixed) {
    let bit = |offset: usize| 8 * offset as i32;
    let (scratch, is_new, start) = (Argument(4), Argument(1), Argument(2));
    let [optional, enter, search_new, search] = [(); 4].map(|()| masm.far_label());

    // Another Ractor may change the word, so it is read once.
    let new = here(masm);
    take_frame(masm);
    masm.load(Word, T0, Frame.at(CFP_ISEQ.offset));
    if let Some(half) = Start::APART {
        masm.load_acquiring(start, T0.at(ISEQ_SPARE.offset));
        masm.compute_immediate(ShiftLeft, Word, start, bit(offset_of!(Start, code)));
        masm.load(Word, T1, T0.at(ISEQ_BODY.offset));
        masm.load(Half, T1, T1.at(half.offset));
        masm.compute(Add, start, T1);
    } else {
        masm.load(Word, start, T0.at(SPARE_HALF));
    }
    const { assert!(offset_of!(Start, stack_max) == 0) };
    masm.mov(T1, start);
    masm.compute_immediate(And, Half, T1, u8::MAX.into());
    check_room(masm);
    masm.jump_if(BelowOrEqual, search_new);
    masm.test(start, i64::from(Start::OPTIONAL) << bit(offset_of!(Start, kind)));
    masm.conclude_if(NotEqual, optional);
    masm.bind(enter);
    masm.compute_immediate(ShiftRightUnsigned, Word, start, bit(offset_of!(Start, code)));
    masm.compare_to_zero(start);
    masm.conclude_if(Equal, search_new);
    masm.mov_immediate(T0, base as i64);
    masm.compute(Add, T0, start);
    masm.jump_through(T0);

    masm.bind(optional);
    masm.mov(T1, start);
    masm.compute_immediate(ShiftRightUnsigned, Word, T1, bit(offset_of!(Start, detail)));
    masm.compute_immediate(And, Half, T1, u16::MAX.into());
    masm.load(Word, scratch, T0.at(ISEQ_BODY.offset));
    masm.load(Word, scratch, scratch.at(BODY_CODE.offset));
    masm.address_of(T1, scratch.at(0).indexed(T1, 8));
    masm.compare(T1, Frame.at(CFP_PC.offset));
    masm.jump_if(Equal, enter);

    // A new frame may lack its pc, if that is the first.
    masm.bind(search_new);
    masm.mov_immediate(is_new, 1);
    masm.compare_immediate(Word, Frame.at(CFP_PC.offset), 0);
    masm.conclude_if(NotEqual, search);
    masm.load(Word, T1, T0.at(ISEQ_BODY.offset));
    masm.load(Word, T1, T1.at(BODY_CODE.offset));
    masm.store(Word, Frame.at(CFP_PC.offset), T1);
    masm.jump(search);

    let any = here(masm);
    take_frame(masm);
    masm.load(Word, T0, Frame.at(CFP_ISEQ.offset));
    masm.mov_immediate(is_new, 0);
    masm.bind(search);
    masm.load(Word, T0, T0.at(ISEQ_BODY.offset));
    masm.load(Half, T1, T0.at(BODY_STACK_MAX.offset));
    check_room(masm);
    masm.jump_if(BelowOrEqual, unwind);
    masm.mov(Argument(0), Context);
    masm.call_c(locate);
    masm.mov(Stack, SecondResult);
    masm.jump_through(T0);
    (new, any)
}

/// A helper that says where the code is has also checked the stacks.
pub fn run_started(masm: &mut Masm, base: usize, dispatch: Fixed) -> Fixed {
    let start = here(masm);
    masm.compute_immediate(ShiftRightUnsigned, Word, T0, STARTED_CODE_SHIFT as i32);
    masm.compare_to_zero(T0);
    masm.conclude_if(Equal, dispatch);
    take_frame(masm);
    masm.mov_immediate(T1, base as i64);
    masm.compute(Add, T0, T1);
    masm.jump_through(T0);
    start
}

/// Returns the routines `throw` and `landing`. Each asks Rust where the throw ends, and cuts the stack back to there.
/// They go on through the routines that `dispatch` returns.
pub fn throws(
    masm: &mut Masm,
    (new, go_on): (Fixed, Fixed),
    tags: Option<TagLayout>,
    callbacks: &Callbacks,
) -> (Fixed, Fixed) {
    let arrive = masm.far_label();
    let landing = here(masm);
    let excess = tags.map_or(0, |layout| layout.excess);
    if excess > 0 {
        // The compiler's `longjmp` would have done this.
        masm.mov(EntryFrame, Argument(0));
        masm.load(Word, T1, tag(TAG_STACK_POINTER.offset));
        masm.mov(StackPointer, T1);
    }
    if tags.is_some() {
        masm.load(Word, Context, tag(TAG_CONTEXT.offset));
        find_innermost_native_frame(masm);
        masm.mov(Argument(0), Context);
        masm.mov(Argument(1), StackPointer);
        masm.call_c(callbacks.land);
        masm.jump(arrive);
    }

    let throw = here(masm);
    masm.mov(Argument(1), T0);
    masm.mov(Argument(0), Context);
    masm.mov(Argument(2), StackPointer);
    masm.call_c(callbacks.throw);

    masm.bind(arrive);
    let frames = masm.near_label();
    masm.load(Word, T1, Context.at(EC_TAG.offset));
    masm.load(Word, EntryFrame, T1.at(excess + TAG_FRAME_POINTER.offset));
    masm.cut_back_to(SecondResult);
    masm.load(Word, Frame, Context.at(EC_CFP.offset));
    masm.compare_immediate(Word, T0, QUNDEF as i32);
    masm.jump_if(Equal, frames);
    masm.leave_native_frame();
    masm.bind(frames);
    run_frames(masm, new, go_on, callbacks.finish_loop);
    (throw, landing)
}

/// Moves the stack pointer from where a jump lands up to the innermost native frame that one of the VM's frames records.
fn find_innermost_native_frame(masm: &mut Masm) {
    let [look, next, outermost, found] = [(); 4].map(|()| masm.near_label());
    masm.load(Word, Frame, Context.at(EC_CFP.offset));
    masm.bind(look);
    masm.address_of(T1, Frame.at(WORD));
    masm.compare(T1, tag(EntryTag::OUTERMOST.offset));
    masm.jump_if(AboveOrEqual, outermost);
    // In a C method's frame, that word may be left over from another.
    masm.compare_immediate(Word, Frame.at(CFP_PC.offset), 0);
    masm.conclude_if(Equal, next);
    masm.load(Word, T0, Frame.at(CFP_JIT_RETURN.offset));
    masm.compute_immediate(Sub, Word, T0, Masm::native_call_size() as i32);
    masm.test(T0, i64::from(WORD - 1));
    masm.conclude_if(NotEqual, next);
    masm.compare(T0, StackPointer);
    masm.jump_if(Below, next);
    masm.address_of(T1, EntryFrame.at(Masm::OUTERMOST_FRAME));
    masm.compare(T0, T1);
    masm.jump_if(Below, found);
    masm.bind(next);
    masm.compute_immediate(Add, Word, Frame, CFP_SIZE);
    masm.jump(look);
    masm.bind(outermost);
    masm.address_of(T0, EntryFrame.at(Masm::OUTERMOST_FRAME));
    masm.bind(found);
    masm.mov(StackPointer, T0);
}

/// Runs `Frame` and its callers in turn, each with the result of the last, up to the one whose native frame this is.
fn run_frames(masm: &mut Masm, new: Fixed, go_on: Fixed, finish_loop: usize) {
    let [next, in_c, returned] = [(); 3].map(|()| masm.far_label());
    // Only the frame of a clause can be new.
    masm.compare_immediate(Word, Frame.at(CFP_JIT_RETURN.offset), 0);
    masm.conclude_if(NotEqual, next);
    masm.open_native_call();
    masm.call(new);
    masm.close_native_call();
    masm.jump(returned);

    masm.bind(next);
    masm.load(Word, T0, Frame.at(CFP_EP.offset));
    masm.test(T0.at(ENV_FLAGS.offset), FRAME_C as i64);
    masm.conclude_if(NotEqual, in_c);
    masm.address_of(T0, StackPointer.at(Masm::native_call_size() as i32));
    masm.compare(T0, Frame.at(CFP_JIT_RETURN.offset));
    masm.jump_if(Equal, go_on);
    masm.open_native_call();
    masm.call(go_on);
    masm.close_native_call();
    masm.jump(returned);

    masm.bind(in_c);
    masm.mov(Argument(0), Context);
    masm.call_c(finish_loop);

    masm.bind(returned);
    masm.load(Word, Frame, Context.at(EC_CFP.offset));
    masm.load(Word, T1, Frame.at(CFP_SP.offset));
    masm.store(Word, T1.at(0), T0);
    masm.compute_immediate(Add, Word, Frame.at(CFP_SP.offset), WORD);
    masm.jump(next);
}

pub fn interpret(masm: &mut Masm, unwind: Fixed, interpret: usize) -> Fixed {
    let start = here(masm);
    let is_outermost = masm.is_outermost_frame();
    masm.jump_if(is_outermost, unwind);
    masm.mov(Argument(0), Context);
    masm.call_c(interpret);
    masm.compare_immediate(Word, T0, QUNDEF as i32);
    masm.jump_if(Equal, unwind);
    masm.load(Word, Frame, Context.at(EC_CFP.offset));
    masm.leave_native_frame();
    start
}
