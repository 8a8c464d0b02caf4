//! What is kept on the machine's stack: the entry frame, and the registers of code that has called a routine.
//!
//! ```text
//! rbp ─▶ C's rbp │ C's other registers │ a free word │ spill slots │ a free word │ the record │ the outermost native frame
//! ```

use super::Reg::{R14, R15, Rax, Rbp, Rcx, Rdi, Rdx, Rsi, Rsp};
use super::Size::Qword;
use super::*;
use crate::saved::SPILL_SLOTS;
use crate::target::Fixed;

/// What C expects a function to preserve, besides `rbp`.
const PRESERVED: [Reg; 5] = [STACK, EC, FRAME, R14, R15];
/// Where the spill slots end and start, from `rbp`.
pub const SPILL_END: i32 = -8 * PRESERVED.len() as i32 - 8;
pub const SPILL_START: i32 = SPILL_END - 8 * SPILL_SLOTS as i32;
/// Where the record starts. Its even number of words keeps the stack aligned.
pub const RECORD: i32 = SPILL_START - 8 - 10 * 8;
/// Where `rsp` is, from `rbp`, in the native frame that the entry routine called.
pub const OUTERMOST_FRAME: i32 = RECORD - 8;

impl Assembler {
    fn here(&self) -> Fixed {
        Fixed(self.position())
    }

    pub(super) fn open_entry_frame(&mut self) {
        self.push(Rbp);
        self.mov(Rbp, Rsp);
        self.start_chain();
        PRESERVED.into_iter().for_each(|register| self.push(register));
        self.lea(Qword, Rsp, Rbp.at(OUTERMOST_FRAME + 8));
    }

    pub(super) fn leave_entry_frame(&mut self) {
        self.lea(Qword, Rsp, Rbp.at(-8 * PRESERVED.len() as i32));
        PRESERVED.into_iter().rev().for_each(|register| self.pop(register));
        self.end_chain();
        self.pop(Rbp);
        self.ret();
    }

    /// Puts these registers on the machine stack, where the collector sees them. After a call, an odd number of them
    /// leaves the stack aligned.
    fn save(&mut self, registers: &[Reg], floats: bool) {
        assert!(registers.len() % 2 == 1 && FLOAT_REGISTERS.is_multiple_of(2));
        registers.iter().rev().for_each(|&register| self.push(register));
        if floats {
            self.alu_immediate(Alu::Sub, Qword, Rsp, 8 * FLOAT_REGISTERS as i32);
            (0..FLOAT_REGISTERS as u8)
                .for_each(|index| self.store_double(Rsp.at(8 * i32::from(index)), float_register(index)));
        }
    }

    fn saving(&mut self, registers: &[Reg], floats: bool, body: impl FnOnce(&mut Self)) {
        self.save(registers, floats);
        body(self);
        if floats {
            (0..FLOAT_REGISTERS as u8)
                .for_each(|index| self.sse(Sse::Load, float_register(index), Rsp.at(8 * i32::from(index))));
            self.alu_immediate(Alu::Add, Qword, Rsp, 8 * FLOAT_REGISTERS as i32);
        }
        registers.iter().for_each(|&register| self.pop(register));
    }

    pub(super) fn stub_routine(&mut self, function: usize) -> Fixed {
        let start = self.here();
        self.saving(&VALUE_REGISTERS, true, |asm| {
            asm.mov(Rdi, EC);
            asm.mov(Rsi, STACK);
            asm.mov(Rdx, Rsp);
            asm.lea(Qword, Rcx, Rbp.at(SPILL_START));
            asm.call_address(function);
            asm.store(Qword, Rsp.at(SavedRegisters::RETURN_ADDRESS), Rax);
        });
        self.ret();
        start
    }

    /// `SavedRegisters::drop_frame` has replaced the return address with the new `rsp` by the time the function returns.
    pub(super) fn deoptimization_routine(&mut self, function: usize) -> Fixed {
        let start = self.here();
        self.save(&VALUE_REGISTERS, true);
        for (to, from) in C_ARGUMENTS.into_iter().zip([EC, STACK, Rsp, FRAME]) {
            self.mov(to, from);
        }
        self.call_address(function);
        self.load(Qword, Rsp, Rsp.at(SavedRegisters::RETURN_ADDRESS));
        self.jump_through(Rdx);
        start
    }

    pub(super) fn preserving_routine(&mut self, function: usize, floats: bool) -> Fixed {
        let start = self.here();
        self.saving(&VALUE_REGISTERS[..REGISTERS - PRESERVED_REGISTERS], floats, |asm| {
            for (to, from) in C_ARGUMENTS.into_iter().zip([Rax, Rcx, STACK, FRAME]) {
                asm.mov(to, from);
            }
            asm.call_address(function);
        });
        self.ret();
        start
    }
}
