//! The way into a frameless region, and its check for room.
//!
//! Its calls take only the machine's stack, but a deoptimization must be able to write all their frames on the VM's. So the
//! way in works out how far the machine's may grow for that, and each call compares with this one limit.

use super::routines::{MACHINE_STACK_LIMIT, RESERVE};
use backend::Fixed;
use backend::masm::Arithmetic::{ShiftRight, Sub};
use backend::masm::Condition::{Above, Below};
use backend::masm::Register::{self, Frame, Stack, StackPointer, T0, T1};
use backend::masm::{Condition, MacroAssembler, Masm, Pointer};
use ir::Frameless;
use ir::Width::Word;
use vm::abi::*;
use vm::interpreter::FRAME_MARGIN;

/// No block version runs while a frameless region does, so their spill slots are free.
fn limit() -> Pointer {
    Masm::shared_spill_slot(0)
}

pub fn enter(masm: &mut Masm, frameless: Frameless, body: Fixed, call_size: usize) {
    // The collector and a NoMemoryError find the root as it starts.
    masm.mov_immediate(T0, frameless.start as i64);
    masm.store(Word, Frame.at(CFP_PC.offset), T0);
    masm.store(Word, Frame.at(CFP_SP.offset), Stack);

    let room = frameless.room as i32 * WORD + CFP_SIZE;
    let ratio = (room as usize).div_ceil(call_size).next_power_of_two();
    masm.address_of(T1, Frame.at(-room - FRAME_MARGIN));
    masm.compute(Sub, T1, Stack);
    masm.compute(Sub, T1, RESERVE);
    masm.compute_immediate(ShiftRight, Word, T1, ratio.ilog2() as i32);
    masm.mov(T0, StackPointer);
    masm.compute(Sub, T0, T1);
    masm.compare(T0, MACHINE_STACK_LIMIT);
    masm.mov_if(Below, T0, MACHINE_STACK_LIMIT);
    masm.store(Word, limit(), T0);

    masm.load(Word, Register::Value(0), Frame.at(CFP_SELF.offset));
    for index in 0..frameless.params {
        let slot = i32::from(index) - i32::from(frameless.locals) - ENV_WORDS;
        masm.load(Word, Register::Value(1 + index), Stack.at(slot * WORD));
    }
    masm.mov_immediate(Register::Value(Frameless::MEMBER), 0);
    masm.call(body);
    super::calls::return_value(masm);
}

/// Returns the condition under which this call's frames, and those of one more, could be written.
pub fn has_room(masm: &mut Masm) -> Condition {
    masm.compare(StackPointer, limit());
    Above
}
