//! What is kept on the machine's stack: the entry frame, native frames, and the registers of code that has called a routine.
//!
//! ```text
//! the outermost native frame │ x29 ─▶ two records of the chain │ C's registers │ two free words │ spill slots │ the record
//! ```
//!
//! The entry frame lies above `x29`, since an access reaches far further up than down.

use super::encode::{Direction, Insn};
use super::operand::{Data, Mem};
use super::*;
use crate::saved::SPILL_SLOTS;
use crate::target::{CodeOffset, Fixed};

/// Where `x19` to `x28` are kept, from `x29`, and `d8` to `d15`.
const PRESERVED: i32 = 32;
const PRESERVED_DOUBLES: i32 = PRESERVED + 10 * 8;
pub const FREE_WORDS: i32 = PRESERVED_DOUBLES + 8 * 8;
const SPILL_START: i32 = FREE_WORDS + 2 * 8;
pub const SPILL_END: i32 = SPILL_START + 8 * SPILL_SLOTS as i32;
/// A `jmp_buf` has 39 words, and five are within the record.
pub const RECORD_HEADROOM: i32 = 34 * 8;
pub const RECORD: i32 = SPILL_END + RECORD_HEADROOM;
const ENTRY_FRAME_SIZE: i32 = RECORD + 10 * 8;
/// Where `sp` is, from `x29`, in the native frame that the entry routine called.
pub const OUTERMOST_FRAME: i32 = -16;

/// What a routine saves, from the lowest address. With all values and doubles, that is a `SavedRegisters`.
fn saved(values: usize, floats: bool) -> Vec<Data> {
    let doubles = (0..if floats { FLOAT_REGISTERS as u8 } else { 0 }).map(float_register).map(Data::Double);
    doubles.chain((0..values as u8).map(value_register).chain([LINK]).map(Data::Word)).collect()
}

impl Assembler {
    /// Loads or stores registers in a row, which pair up as they are emitted.
    fn access_all(&mut self, direction: Direction, registers: impl IntoIterator<Item = Data>, base: Reg, start: i32) {
        for (data, offset) in registers.into_iter().zip((start..).step_by(8)) {
            self.emit(Insn::Access(direction, data, Mem::Offset(base, offset)));
        }
    }

    fn access_preserved(&mut self, direction: Direction) {
        self.access_all(direction, (19..29).map(|number| Data::Word(Reg::x(number))), ENTRY_FRAME, PRESERVED);
    }

    /// Our code leaves these alone. Only a C function that never returns can have changed them.
    fn access_preserved_doubles(&mut self, direction: Direction) {
        self.access_all(direction, (8..16).map(Vector).map(Data::Double), ENTRY_FRAME, PRESERVED_DOUBLES);
    }

    pub(super) fn open_entry_frame(&mut self) {
        self.add(SP, SP, -ENTRY_FRAME_SIZE);
        self.access_all(Direction::Store, [ENTRY_FRAME, LINK].map(Data::Word), SP, 0);
        self.start_chain();
        self.mov(ENTRY_FRAME, SP);
        self.access_preserved(Direction::Store);
        self.access_preserved_doubles(Direction::Store);
    }

    pub(super) fn leave_entry_frame(&mut self) {
        self.mov(SP, ENTRY_FRAME);
        self.access_preserved(Direction::Load);
        self.end_chain();
        self.access_all(Direction::Load, [ENTRY_FRAME, LINK].map(Data::Word), SP, 0);
        self.add(SP, SP, ENTRY_FRAME_SIZE);
        self.emit(Insn::Return);
    }

    /// The call that follows finds the same return address for itself, so the machine still predicts the return.
    pub(super) fn open_native_call(&mut self, is_chained: bool) {
        let returning = self.label();
        assert!(self.returning.replace(returning).is_none(), "native calls do not nest");
        self.address_of_label(LINK, returning);
        if is_chained {
            self.link_call();
        }
        self.push(LINK, STACK);
    }

    pub(super) fn close_native_call(&mut self, is_chained: bool) {
        let returning = self.returning.take().expect("a native call is open");
        self.bind(returning);
        self.pop(ZERO, STACK);
        if is_chained {
            self.unlink_call();
        }
    }

    pub(super) fn call_outermost_frame(&mut self, routine: CodeOffset) {
        self.open_native_call(false);
        self.call(routine);
        self.close_native_call(false);
    }

    pub(super) fn leave_native_frame(&mut self) {
        self.load(Data::Word(LINK), SP.at(0));
        self.emit(Insn::Return);
    }

    pub(super) fn cut_back_to(&mut self, stack_pointer: Reg) {
        self.mov(SP, stack_pointer);
        self.access_preserved_doubles(Direction::Load);
        self.mend_chain();
    }

    /// The return address is pushed with the last word of the frame, whose size is an odd number of words.
    pub(super) fn open_body_frame(&mut self, size: i32) {
        self.push(ZERO, LINK);
        self.add(SP, SP, 8 - size);
    }

    pub(super) fn leave_body_frame(&mut self, size: i32) {
        self.add(SP, SP, size - 8);
        self.pop(ZERO, LINK);
        self.emit(Insn::Return);
    }

    /// Puts these registers on the machine's stack, where the collector sees them. Returns the bytes that they take.
    fn save(&mut self, registers: &[Data]) -> i32 {
        let size = 8 * registers.len().next_multiple_of(2) as i32;
        self.add(SP, SP, -size);
        self.access_all(Direction::Store, registers.iter().copied(), SP, 0);
        size
    }

    /// A routine that keeps these registers, and returns to the address that is saved among them.
    fn saving_routine(&mut self, registers: &[Data], body: impl FnOnce(&mut Self)) -> Fixed {
        let start = Fixed(self.position());
        let size = self.save(registers);
        body(self);
        self.access_all(Direction::Load, registers.iter().copied(), SP, 0);
        self.add(SP, SP, size);
        self.emit(Insn::Return);
        start
    }

    /// No source may be one of the arguments before its own.
    fn pass(&mut self, arguments: &[Reg]) {
        (0..).zip(arguments).for_each(|(number, &from)| self.mov(Reg::x(number), from));
    }

    pub(super) fn stub_routine(&mut self, function: usize) -> Fixed {
        self.saving_routine(&saved(REGISTERS, true), |asm| {
            asm.pass(&[EC, STACK, SP]);
            asm.add(Reg::x(3), ENTRY_FRAME, SPILL_START);
            asm.call_address(function);
            asm.store(SP.at(SavedRegisters::RETURN_ADDRESS), Data::Word(T0));
        })
    }

    /// `SavedRegisters::drop_frame` has replaced the return address with the new `sp` by the time the function returns.
    pub(super) fn deoptimization_routine(&mut self, function: usize) -> Fixed {
        let start = Fixed(self.position());
        let size = self.save(&saved(REGISTERS, true));
        assert_eq!(size as usize, size_of::<SavedRegisters>());
        self.pass(&[EC, STACK, SP, FRAME]);
        self.call_address(function);
        self.load(Data::Word(X16), SP.at(SavedRegisters::RETURN_ADDRESS));
        self.mov(SP, X16);
        self.emit(Insn::JumpThrough(Reg::x(1)));
        start
    }

    pub(super) fn preserving_routine(&mut self, function: usize, floats: bool) -> Fixed {
        self.saving_routine(&saved(REGISTERS - PRESERVED_REGISTERS, floats), |asm| {
            asm.pass(&[T0, T1, STACK, FRAME]);
            asm.call_address(function);
        })
    }
}
