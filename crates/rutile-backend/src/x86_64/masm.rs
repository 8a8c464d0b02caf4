//! The macro assembler's operations, in x86-64 instructions.

use super::Reg::{Rax, Rbp, Rcx, Rdx};
use super::Size::{Byte, Dword, Qword};
use super::{Alu, Assembler, C_ARGUMENTS, EC, FRAME, Mem, Reg, Rm, STACK, Shift, Size, Sse, VALUE_REGISTERS, Xmm};
use super::{float_register, frames};
use crate::branch::Branch;
use crate::interface::MacroAssembler;
use crate::operand::{Arithmetic, Condition, FloatRegister, MachineOperand, Pointer, Register};
use crate::target::{CodeOffset, Fixed, JumpTarget, Label};
use crate::{chain, moves};
use ir::{Comparison, FloatOp, Width};

const LOOP_ALIGNMENT: usize = 32;

pub struct Masm(Assembler);

fn reg(register: Register) -> Reg {
    match register {
        Register::T0 => Rax,
        Register::T1 => Rcx,
        Register::Context => EC,
        Register::Frame => FRAME,
        Register::Stack => STACK,
        Register::Value(index) => VALUE_REGISTERS[usize::from(index)],
        Register::Argument(index) => C_ARGUMENTS[usize::from(index)],
        Register::SecondResult => Rdx,
        Register::StackPointer => Reg::Rsp,
        Register::EntryFrame => Rbp,
    }
}

fn xmm(register: FloatRegister) -> Xmm {
    match register {
        FloatRegister::F0 => Xmm(0),
        FloatRegister::F1 => Xmm(1),
        FloatRegister::Value(index) => float_register(index),
    }
}

fn mem(memory: Pointer) -> Mem {
    let base = reg(memory.base).at(memory.offset);
    memory.index.map_or(base, |(index, scale)| base.indexed(reg(index), scale))
}

fn rm(operand: impl Into<MachineOperand>) -> Rm {
    match operand.into() {
        MachineOperand::Register(register) => reg(register).into(),
        MachineOperand::Memory(memory) => mem(memory).into(),
    }
}

fn size(width: Width) -> Size {
    match width {
        Width::Byte => Byte,
        Width::Half => Dword,
        Width::Word => Qword,
    }
}

/// The instructions of one family are encoded alike.
enum InstructionFamily {
    Alu(Alu),
    Shift(Shift),
    Multiply,
}

fn family(op: Arithmetic) -> InstructionFamily {
    match op {
        Arithmetic::Add => InstructionFamily::Alu(Alu::Add),
        Arithmetic::Sub => InstructionFamily::Alu(Alu::Sub),
        Arithmetic::And => InstructionFamily::Alu(Alu::And),
        Arithmetic::Or => InstructionFamily::Alu(Alu::Or),
        Arithmetic::Xor => InstructionFamily::Alu(Alu::Xor),
        Arithmetic::Mul => InstructionFamily::Multiply,
        Arithmetic::ShiftLeft => InstructionFamily::Shift(Shift::Shl),
        Arithmetic::ShiftRight => InstructionFamily::Shift(Shift::Sar),
        Arithmetic::ShiftRightUnsigned => InstructionFamily::Shift(Shift::Shr),
        Arithmetic::RotateLeft => InstructionFamily::Shift(Shift::Rol),
        Arithmetic::RotateRight => InstructionFamily::Shift(Shift::Ror),
    }
}

impl Masm {
    /// Divides `rax` by `rcx`, with `rdx` kept in `to` meanwhile. The machine rounds towards zero, and a negative remainder
    /// shows that this was up. `round_down` leaves the result in `rax`.
    fn division(&mut self, to: Reg, round_down: impl FnOnce(&mut Assembler)) {
        self.0.mov(to, Rdx);
        self.0.cqo();
        self.0.idiv(Rcx);
        round_down(&mut self.0);
        self.0.mov(Rdx, to);
        self.0.mov(to, Rax);
    }

    /// Reads only the first byte if the mask allows. A later one would wait long for a recent store of the whole word.
    fn test_memory(&mut self, memory: Mem, mask: u32) {
        self.0.test_immediate(if mask <= 0xff { Byte } else { Dword }, memory, mask as i32);
    }
}

impl MacroAssembler for Masm {
    const CACHE_LINE: i32 = 64;
    const VOLATILE_VALUES: usize = super::REGISTERS - super::PRESERVED_REGISTERS;
    const ENTRY_WORDS: [Pointer; 2] =
        [Register::EntryFrame.at(frames::SPILL_END), Register::EntryFrame.at(frames::SPILL_START - 8)];
    const ENTRY_RECORD: Pointer = Register::EntryFrame.at(frames::RECORD);
    const ENTRY_RECORD_HEADROOM: i32 = 0;
    const OUTERMOST_FRAME: i32 = frames::OUTERMOST_FRAME;

    fn new(base: usize, origin: CodeOffset) -> Self {
        Self(Assembler::new(base, origin))
    }

    fn reserve(&mut self, instructions: usize) {
        self.0.bytes.reserve(8 * instructions);
    }

    fn position(&self) -> CodeOffset {
        self.0.position()
    }

    fn finish(self) -> Vec<u8> {
        self.0.finish()
    }

    fn pad(&mut self, bytes: usize) {
        self.0.nop(bytes);
    }

    fn align_loop(&mut self) {
        self.0.align(LOOP_ALIGNMENT);
    }

    fn mov(&mut self, to: Register, from: Register) {
        self.0.mov(reg(to), reg(from));
    }

    fn mov_immediate(&mut self, to: Register, immediate: i64) {
        self.0.mov_immediate(reg(to), immediate);
    }

    fn mov_if(&mut self, condition: Condition, to: Register, from: impl Into<MachineOperand>) {
        self.0.cmov(condition, reg(to), rm(from));
    }

    fn mov_all(&mut self, moves: impl Iterator<Item = (Register, Register)>) {
        moves::sequence(moves.map(|(to, from)| (reg(to), reg(from))).collect(), Rax, |to, from| self.0.mov(to, from));
    }

    fn load(&mut self, width: Width, to: Register, from: Pointer) {
        self.0.load(size(width), reg(to), mem(from));
    }

    /// The machine keeps all loads in order.
    fn load_acquiring(&mut self, to: Register, from: Pointer) {
        self.load(Width::Half, to, from);
    }

    fn store(&mut self, width: Width, to: Pointer, from: Register) {
        // Not every register's low byte can be named without a prefix.
        let source = if width == Width::Byte { Rcx } else { reg(from) };
        self.0.mov(source, reg(from));
        self.0.store(size(width), mem(to), source);
    }

    fn store_immediate(&mut self, width: Width, to: Pointer, immediate: i32) {
        self.0.store_immediate(size(width), mem(to), immediate);
    }

    fn address_of(&mut self, to: Register, memory: Pointer) {
        self.0.lea(Qword, reg(to), mem(memory));
    }

    fn address_of_label(&mut self, to: Register, label: Label) {
        self.0.address_of_label(reg(to), label);
    }

    fn prefetch(&mut self, memory: Pointer) {
        self.0.prefetch(mem(memory));
    }

    fn compute(&mut self, op: Arithmetic, to: Register, operand: impl Into<MachineOperand>) {
        match (family(op), operand.into()) {
            (InstructionFamily::Alu(op), operand) => self.0.alu(op, reg(to), rm(operand)),
            (InstructionFamily::Multiply, MachineOperand::Register(factor)) => self.0.imul(reg(to), reg(factor)),
            (InstructionFamily::Shift(op), MachineOperand::Register(count)) => {
                self.0.mov(Rcx, reg(count));
                self.0.shift_by_cl(op, reg(to));
            }
            (_, MachineOperand::Memory(_)) => unreachable!("{op:?} takes no operand in memory"),
        }
    }

    fn compute_immediate(&mut self, op: Arithmetic, width: Width, to: impl Into<MachineOperand>, immediate: i32) {
        match (family(op), width, to.into()) {
            (InstructionFamily::Alu(op), _, to) => self.0.alu_immediate(op, size(width), rm(to), immediate),
            (InstructionFamily::Shift(op), Width::Word, MachineOperand::Register(to)) => {
                self.0.shift(op, reg(to), immediate as u8)
            }
            (.., to) => unreachable!("{op:?} of {to:?} takes no immediate"),
        }
    }

    fn compute_checked(&mut self, op: Arithmetic, to: Register, operand: impl Into<MachineOperand>) {
        self.compute(op, to, operand);
    }

    fn compute_checked_immediate(&mut self, op: Arithmetic, to: Register, immediate: i32) {
        self.compute_immediate(op, Width::Word, to, immediate);
    }

    fn decrement_if_below(&mut self, register: Register) {
        self.0.alu_immediate(Alu::Sbb, Qword, reg(register), 0);
    }

    fn divide(&mut self, to: Register) {
        self.division(reg(to), |asm| {
            asm.bit_test(Rdx, 63);
            asm.alu_immediate(Alu::Sbb, Qword, Rax, 0);
        });
    }

    fn modulo(&mut self, to: Register) {
        self.division(reg(to), |asm| {
            asm.lea(Qword, Rax, Rdx.at(0).indexed(Rcx, 1));
            asm.test(Rdx, Rdx);
            asm.cmov(Condition::GreaterOrEqual, Rax, Rdx);
        });
    }

    fn compare(&mut self, a: Register, b: impl Into<MachineOperand>) {
        self.0.alu(Alu::Cmp, reg(a), rm(b));
    }

    fn compare_immediate(&mut self, width: Width, a: impl Into<MachineOperand>, b: i32) {
        self.0.alu_immediate(Alu::Cmp, size(width), rm(a), b);
    }

    fn compare_to_zero(&mut self, register: Register) {
        self.0.test(reg(register), reg(register));
    }

    fn test(&mut self, operand: impl Into<MachineOperand>, mask: i64) {
        match operand.into() {
            MachineOperand::Memory(memory) => self.test_memory(mem(memory), mask as u32),
            MachineOperand::Register(register) => {
                let size = match mask {
                    0..=0xff => Byte,
                    0x100..=0xffff_ffff => Dword,
                    -0x8000_0000..0 => Qword,
                    _ => unreachable!("{mask:#x} is too wide a mask"),
                };
                self.0.test_immediate(size, reg(register), mask as i32);
            }
        }
    }

    fn test_at(&mut self, address: usize, mask: u32) {
        self.0.push(Rax);
        self.0.mov_immediate(Rax, address as i64);
        self.test_memory(Rax.at(0), mask);
        self.0.pop(Rax);
    }

    fn test_low_bits(&mut self, register: Register, mask: u8, tag: u8) {
        self.0.lea(Dword, Rcx, reg(register).at(-i32::from(tag)));
        self.0.test_immediate(Byte, Rcx, mask.into());
    }

    fn count_down(&mut self, address: usize) {
        self.0.count_down(address);
    }

    fn mov_double(&mut self, to: FloatRegister, from: FloatRegister) {
        self.0.mov_double(xmm(to), xmm(from));
    }

    fn load_double(&mut self, to: FloatRegister, from: Pointer) {
        self.0.sse(Sse::Load, xmm(to), mem(from));
    }

    fn store_double(&mut self, to: Pointer, from: FloatRegister) {
        self.0.store_double(mem(to), xmm(from));
    }

    fn bits_to_double(&mut self, to: FloatRegister, from: Register) {
        self.0.bits_to_double(xmm(to), reg(from));
    }

    fn double_to_bits(&mut self, to: Register, from: FloatRegister) {
        self.0.double_to_bits(reg(to), xmm(from));
    }

    fn word_to_double(&mut self, to: FloatRegister, from: Register) {
        // The conversion keeps the register's upper half, and so would wait for its last writer.
        self.0.clear_double(xmm(to));
        self.0.integer_to_double(xmm(to), reg(from));
    }

    fn double_to_word(&mut self, to: Register, from: FloatRegister) {
        self.0.truncate_double(reg(to), xmm(from));
    }

    fn compute_double(&mut self, op: FloatOp, to: FloatRegister, operand: FloatRegister) {
        let (to, operand) = (xmm(to), xmm(operand));
        match op {
            FloatOp::Add => self.0.sse(Sse::Add, to, operand),
            FloatOp::Sub => self.0.sse(Sse::Sub, to, operand),
            FloatOp::Mul => self.0.sse(Sse::Mul, to, operand),
            FloatOp::Div => self.0.sse(Sse::Div, to, operand),
            FloatOp::And | FloatOp::Xor => self.0.mask_double(op == FloatOp::Xor, to, operand),
        }
    }

    fn square_root(&mut self, register: FloatRegister) {
        self.0.sse(Sse::Sqrt, xmm(register), xmm(register));
    }

    fn compare_doubles(&mut self, comparison: Comparison, a: FloatRegister, b: FloatRegister) -> Condition {
        let (a, b) = (xmm(a), xmm(b));
        // Only "above" is false for NaN, so the greater operand goes first.
        let (first, second, condition) = match comparison {
            Comparison::Less | Comparison::Below => (b, a, Condition::Above),
            Comparison::LessOrEqual => (b, a, Condition::AboveOrEqual),
            Comparison::Greater => (a, b, Condition::Above),
            Comparison::GreaterOrEqual => (a, b, Condition::AboveOrEqual),
            Comparison::Equal => {
                self.0.mov_double(Xmm(0), a);
                self.0.mask_if_equal(Xmm(0), b);
                self.0.double_to_bits(Rax, Xmm(0));
                self.0.test(Rax, Rax);
                return Condition::NotEqual;
            }
        };
        self.0.compare_doubles(first, second);
        condition
    }

    fn near_label(&mut self) -> Label {
        self.0.near_label()
    }

    fn far_label(&mut self) -> Label {
        self.0.far_label()
    }

    fn bind(&mut self, label: Label) {
        self.0.bind(label);
    }

    fn jump(&mut self, target: impl JumpTarget) {
        self.0.jump(target);
    }

    fn jump_if(&mut self, condition: Condition, target: impl JumpTarget) {
        self.0.jump_if(condition, target);
    }

    fn jump_through(&mut self, pointer: impl Into<MachineOperand>) {
        self.0.jump_through(rm(pointer));
    }

    fn jump_to_address(&mut self, address: usize) {
        self.0.jump_to_address(address);
    }

    fn branch(&mut self, branch: Branch) {
        self.0.branch(branch);
    }

    fn call(&mut self, routine: Fixed) {
        self.0.call(routine.0);
    }

    fn call_in_a_row(&mut self, routine: Fixed, labels: &[Label]) -> CodeOffset {
        let start = self.0.position();
        for &label in labels {
            self.0.bind(label);
            self.0.call(routine.0);
        }
        start
    }

    /// The word that is pushed aligns the stack.
    fn call_from_leaf(&mut self, routine: Fixed) {
        self.0.push(STACK);
        self.0.call(routine.0);
        self.0.pop(STACK);
    }

    fn call_c(&mut self, address: usize) {
        self.0.call_address(address);
    }

    fn ret(&mut self) {
        self.0.ret();
    }

    fn open_entry_frame(&mut self) {
        self.0.open_entry_frame();
    }

    fn leave_entry_frame(&mut self) {
        self.0.leave_entry_frame();
    }

    fn call_outermost_frame(&mut self, routine: Fixed) {
        self.0.call(routine.0);
    }

    fn is_outermost_frame(&mut self) -> Condition {
        self.0.lea(Qword, Rax, Rbp.at(frames::OUTERMOST_FRAME));
        self.0.alu(Alu::Cmp, Reg::Rsp, Rax);
        Condition::Equal
    }

    fn open_native_call(&mut self) {
        self.0.link_call();
        self.0.push(STACK);
    }

    fn close_native_call(&mut self) {
        self.0.pop(STACK);
        self.0.unlink_call();
    }

    fn leave_native_frame(&mut self) {
        self.0.ret();
    }

    fn open_body_frame(&mut self, size: i32) {
        self.0.alu_immediate(Alu::Sub, Qword, Reg::Rsp, size);
    }

    fn leave_body_frame(&mut self, size: i32) {
        self.0.alu_immediate(Alu::Add, Qword, Reg::Rsp, size);
        self.0.ret();
    }

    fn cut_back_to(&mut self, stack_pointer: Register) {
        self.0.mov(Reg::Rsp, reg(stack_pointer));
        self.0.mend_chain();
    }

    #[inline]
    fn native_call_size() -> u32 {
        chain::call_size()
    }

    /// The low-numbered slots are the nearest, for a short displacement.
    fn shared_spill_slot(index: u8) -> Pointer {
        Register::EntryFrame.at(frames::SPILL_END - 8 - 8 * i32::from(index))
    }

    fn preserving_routine(&mut self, function: usize, floats: bool) -> Fixed {
        self.0.preserving_routine(function, floats)
    }

    fn stub_routine(&mut self, function: usize) -> Fixed {
        self.0.stub_routine(function)
    }

    fn deoptimization_routine(&mut self, function: usize) -> Fixed {
        self.0.deoptimization_routine(function)
    }
}
