//! Control frames: the check for room, calls to Ruby code, and returns.

use super::routines::{MACHINE_STACK_LIMIT, RESERVE, Routines};
use backend::Emitter;
use backend::masm::Arithmetic::{Add, Sub};
use backend::masm::Condition::{Above, Below, Equal, NotEqual};
use backend::masm::Register::{Argument, Context, Frame, Stack, StackPointer, T0};
use backend::masm::{Condition, MacroAssembler, Masm, Register};
use ir::Width::Word;
use ir::{EdgeId, Val};
use vm::abi::*;
use vm::interpreter::FRAME_MARGIN;

/// Returns the condition under which the operand stack may grow to this many slots, with two more frames pushed.
pub fn has_room(emitter: &mut Emitter, slots: u32) -> Condition {
    emitter.masm.address_of(T0, Stack.at(slots as i32 * WORD + CFP_SIZE + FRAME_MARGIN));
    emitter.masm.compute(Add, T0, RESERVE);
    if emitter.is_region() {
        // A region's spill slots take more of the machine's stack than the reserve allows for.
        emitter.masm.compare(StackPointer, MACHINE_STACK_LIMIT);
        emitter.masm.mov_if(Below, T0, Frame);
    }
    emitter.masm.compare(Frame, T0);
    Above
}

/// Makes the frame that is `depth` calls deeper than the code's own the VM's current frame.
pub fn show_frame(masm: &mut Masm, depth: u8) {
    if depth > 0 {
        masm.address_of(T0, Frame.at(-i32::from(depth) * CFP_SIZE));
    }
    masm.store(Word, Context.at(EC_CFP.offset), if depth > 0 { T0 } else { Frame });
}

/// A callee returns with its caller's frame in the register, which may be an inlined one.
fn return_to_root(masm: &mut Masm, depth: u8) {
    if depth > 0 {
        masm.compute_immediate(Add, Word, Frame, i32::from(depth) * CFP_SIZE);
    }
}

/// Pops the frame, and returns `T0`.
pub fn return_value(masm: &mut Masm) {
    return_to_root(masm, 1);
    show_frame(masm, 0);
    masm.leave_native_frame();
}

/// Runs the frame that has been written below the one at `depth`. Its operand stack starts at slot `base`.
pub fn call_ruby(emitter: &mut Emitter, result: Register, depth: u8, base: i32, entry: EdgeId) {
    let state = emitter.pass_arguments(entry);
    emitter.masm.compute_immediate(Sub, Word, Frame, i32::from(depth + 1) * CFP_SIZE);
    emitter.masm.store(Word, Frame.at(CFP_JIT_RETURN.offset), StackPointer);
    show_frame(&mut emitter.masm, 0);
    emitter.masm.open_native_call();
    emitter.masm.compute_immediate(Add, Word, Stack, base * WORD);
    emitter.call_entry(entry, state);
    emitter.masm.close_native_call();
    return_to_root(&mut emitter.masm, depth);
    emitter.masm.mov(result, T0);
}

/// If `started` ends in the bits of `undef`, a helper has pushed a frame, which this runs.
pub fn finish_call(emitter: &mut Emitter, routines: &Routines, result: Register, started: Val, depth: u8) {
    let done = emitter.masm.near_label();
    emitter.copy(result, started);
    emitter.masm.test_low_bits(result, u8::MAX, QUNDEF as u8);
    emitter.masm.jump_if(NotEqual, done);
    emitter.masm.open_native_call();
    emitter.masm.mov(T0, result);
    emitter.masm.call(routines.run_started);
    emitter.masm.close_native_call();
    return_to_root(&mut emitter.masm, depth);
    emitter.masm.mov(result, T0);
    emitter.masm.bind(done);
}

/// While the loop's functions return `undef`, they have pushed a frame of its block, which this runs.
pub fn finish_loop(emitter: &mut Emitter, result: Register, started: Val, depth: u8, entry: EdgeId, step: usize) {
    let (turn, test) = (emitter.masm.near_label(), emitter.masm.near_label());
    emitter.copy(T0, started);
    let state = emitter.pass_arguments(entry);
    emitter.masm.jump(test);

    emitter.masm.bind(turn);
    emitter.masm.store(Word, Frame.at(CFP_JIT_RETURN.offset), StackPointer);
    emitter.masm.open_native_call();
    emitter.masm.load(Word, Stack, Frame.at(CFP_SP.offset));
    emitter.call_entry(entry, state);
    let masm = &mut emitter.masm;
    masm.close_native_call();
    masm.mov(Argument(1), T0);
    masm.mov(Argument(0), Context);
    masm.call_c(step);

    masm.bind(test);
    masm.load(Word, Frame, Context.at(EC_CFP.offset));
    masm.compare_immediate(Word, T0, QUNDEF as i32);
    masm.jump_if(Equal, turn);
    return_to_root(masm, depth);
    masm.mov(result, T0);
}
