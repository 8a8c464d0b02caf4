//! Control frames: the check for room, calls to Ruby code, and returns.

use super::routines::{FRAME_MARGIN, MACHINE_STACK_LIMIT, RESERVE, Routines};
use backend::Emitter;
use backend::masm::Arithmetic::{Add, Sub};
use backend::masm::Condition::{Above, Below, NotEqual};
use backend::masm::Register::{Context, Frame, Stack, StackPointer, T0};
use backend::masm::{Condition, MacroAssembler, Masm, Register};
use ir::Width::Word;
use ir::{EdgeId, Val};
use vm::abi::*;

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
    masm.ret();
}

/// Runs the frame that has been written below the one at `depth`. Its operand stack starts at slot `base`.
pub fn call_ruby(emitter: &mut Emitter, result: Register, depth: u8, base: i32, entry: EdgeId) {
    let state = emitter.pass_arguments(entry);
    emitter.masm.compute_immediate(Sub, Word, Frame, i32::from(depth + 1) * CFP_SIZE);
    show_frame(&mut emitter.masm, 0);
    emitter.masm.open_native_call();
    emitter.masm.compute_immediate(Add, Word, Stack, base * WORD);
    emitter.call_entry(entry, state);
    emitter.masm.close_native_call();
    return_to_root(&mut emitter.masm, depth);
    emitter.masm.mov(result, T0);
}

/// If `started` is `undef`, the VM has pushed a frame, which this runs.
pub fn finish_call(emitter: &mut Emitter, routines: &Routines, result: Register, started: Val, depth: u8) {
    let done = emitter.masm.near_label();
    emitter.copy(result, started);
    emitter.masm.compare_immediate(Word, result, QUNDEF as i32);
    emitter.masm.jump_if(NotEqual, done);
    emitter.masm.open_native_call();
    emitter.masm.call(routines.dispatch);
    emitter.masm.close_native_call();
    return_to_root(&mut emitter.masm, depth);
    emitter.masm.mov(result, T0);
    emitter.masm.bind(done);
}
