//! The macro assembler's operations, in arm64 instructions. An operand in memory passes through `x17`.

use super::assembler::Effective;
use super::encode::{Alu, Binary, Insn};
use super::operand::Size::{W, X};
use super::operand::{Data, Reg, Second, Shift, Size, Vector};
use super::{Assembler, EC, ENTRY_FRAME, FRAME, LINK, PATCH_SIZE, SP, STACK, T0, T1, X16, X17, ZERO};
use super::{float_register, frames, value_register};
use crate::branch::Branch;
use crate::interface::MacroAssembler;
use crate::operand::{Arithmetic, Condition, FloatRegister, MachineOperand, Pointer, Register};
use crate::target::{CodeOffset, Fixed, JumpTarget, Label};
use crate::{chain, moves};
use ir::{Comparison, FloatOp, Width};

const LOOP_ALIGNMENT: i64 = 16;

pub struct Masm(Assembler);

fn reg(register: Register) -> Reg {
    match register {
        Register::T0 => T0,
        Register::T1 => T1,
        Register::Context => EC,
        Register::Frame => FRAME,
        Register::Stack => STACK,
        Register::Value(index) => value_register(index),
        Register::Argument(index @ ..8) => Reg::x(index),
        Register::Argument(_) => unreachable!("only eight arguments go in registers"),
        Register::SecondResult => Reg::x(1),
        Register::StackPointer => SP,
        Register::EntryFrame => ENTRY_FRAME,
    }
}

fn vector(register: FloatRegister) -> Vector {
    match register {
        FloatRegister::F0 => Vector(0),
        FloatRegister::F1 => Vector(1),
        FloatRegister::Value(index) => float_register(index),
    }
}

fn effective(Pointer { base, index, offset }: Pointer) -> Effective {
    Effective { base: reg(base), index: index.map(|(index, scale)| (reg(index), scale.ilog2() as u8)), offset }
}

fn data(width: Width, register: Reg) -> Data {
    match width {
        Width::Byte => Data::Byte(register),
        Width::Half => Data::Half(register),
        Width::Word => Data::Word(register),
    }
}

fn size(width: Width) -> Size {
    if width == Width::Word { X } else { W }
}

/// The instructions of one family are encoded alike.
enum InstructionFamily {
    Alu(Alu),
    Shift(Shift),
    /// The machine rotates only to the right.
    RotateLeft,
    Multiply,
}

fn family(op: Arithmetic) -> InstructionFamily {
    match op {
        Arithmetic::Add => InstructionFamily::Alu(Alu::Add),
        Arithmetic::Sub => InstructionFamily::Alu(Alu::Sub),
        Arithmetic::And => InstructionFamily::Alu(Alu::And),
        Arithmetic::Or => InstructionFamily::Alu(Alu::Orr),
        Arithmetic::Xor => InstructionFamily::Alu(Alu::Eor),
        Arithmetic::Mul => InstructionFamily::Multiply,
        Arithmetic::ShiftLeft => InstructionFamily::Shift(Shift::Left),
        Arithmetic::ShiftRight => InstructionFamily::Shift(Shift::Right),
        Arithmetic::ShiftRightUnsigned => InstructionFamily::Shift(Shift::RightUnsigned),
        Arithmetic::RotateRight => InstructionFamily::Shift(Shift::RotateRight),
        Arithmetic::RotateLeft => InstructionFamily::RotateLeft,
    }
}

fn setting_flags(op: Arithmetic) -> Alu {
    match op {
        Arithmetic::Add => Alu::Adds,
        Arithmetic::Sub => Alu::Subs,
        Arithmetic::And => Alu::Ands,
        _ => unreachable!("{op:?} leaves no outcome"),
    }
}

/// All ones if the register is negative, and else zero.
fn sign_of(register: Reg) -> Second {
    Second::Shifted(register, Shift::Right, 63)
}

impl Masm {
    /// A register that has the operand.
    fn fetch(&mut self, width: Width, operand: impl Into<MachineOperand>) -> Reg {
        match operand.into() {
            MachineOperand::Register(register) => reg(register),
            MachineOperand::Memory(memory) => {
                self.0.load(data(width, X17), effective(memory));
                X17
            }
        }
    }

    /// The same for a word that is an instruction's second operand.
    fn second(&mut self, operand: impl Into<MachineOperand>) -> Reg {
        let register = self.fetch(Width::Word, operand);
        self.0.plain(register)
    }

    fn test_register(&mut self, register: Reg, mask: i64) {
        let size = if u32::try_from(mask).is_ok() { W } else { X };
        match mask {
            -1 | 0xffff_ffff => self.0.alu_immediate(Alu::Subs, size, ZERO, register, 0),
            _ => self.0.alu_immediate(Alu::Ands, size, ZERO, register, mask),
        }
    }

    /// Reads only the first byte if the mask allows, which may be the last of a table.
    fn test_memory(&mut self, memory: Effective, mask: u32) {
        self.0.load(if mask <= 0xff { Data::Byte(X17) } else { Data::Half(X17) }, memory);
        self.test_register(X17, mask.into());
    }

    /// Divides `T0` by `T1` into `x16`, and leaves the remainder in `x17`. The machine rounds towards zero, and a negative
    /// remainder shows that this was up.
    fn truncating_division(&mut self) {
        self.0.emit(Insn::Binary(Binary::Divide, X16, T0, T1));
        self.0.emit(Insn::SubtractProduct { to: X17, from: T0, a: X16, b: T1 });
    }
}

impl MacroAssembler for Masm {
    const CACHE_LINE: i32 = 64;
    const VOLATILE_VALUES: usize = super::REGISTERS - super::PRESERVED_REGISTERS;
    const ENTRY_WORDS: [Pointer; 2] =
        [Register::EntryFrame.at(frames::FREE_WORDS), Register::EntryFrame.at(frames::FREE_WORDS + 8)];
    const ENTRY_RECORD: Pointer = Register::EntryFrame.at(frames::RECORD);
    const ENTRY_RECORD_HEADROOM: i32 = frames::RECORD_HEADROOM;
    const OUTERMOST_FRAME: i32 = frames::OUTERMOST_FRAME;

    fn new(base: usize, origin: CodeOffset) -> Self {
        Self(Assembler::new(base, origin))
    }

    fn reserve(&mut self, instructions: usize) {
        self.0.words.reserve(3 * instructions);
    }

    fn position(&self) -> CodeOffset {
        self.0.position()
    }

    fn finish(self) -> Vec<u8> {
        self.0.finish()
    }

    fn pad(&mut self, bytes: usize) {
        (0..bytes.div_ceil(PATCH_SIZE)).for_each(|_| self.0.put(Insn::Nop.encode()));
    }

    fn align_loop(&mut self) {
        self.pad((-self.0.here()).rem_euclid(LOOP_ALIGNMENT) as usize);
    }

    fn mov(&mut self, to: Register, from: Register) {
        self.0.mov(reg(to), reg(from));
    }

    fn mov_immediate(&mut self, to: Register, immediate: i64) {
        self.0.mov_immediate(reg(to), immediate);
    }

    fn mov_if(&mut self, condition: Condition, to: Register, from: impl Into<MachineOperand>) {
        let from = self.second(from);
        self.0.emit(Insn::Select(condition.into(), reg(to), from, reg(to)));
    }

    fn mov_all(&mut self, moves: impl Iterator<Item = (Register, Register)>) {
        moves::sequence(moves.map(|(to, from)| (reg(to), reg(from))).collect(), X16, |to, from| self.0.mov(to, from));
    }

    fn load(&mut self, width: Width, to: Register, from: Pointer) {
        self.0.load(data(width, reg(to)), effective(from));
    }

    fn load_acquiring(&mut self, to: Register, from: Pointer) {
        self.0.address_of(X17, effective(from));
        self.0.emit(Insn::LoadAcquiring(reg(to), X17));
    }

    fn store(&mut self, width: Width, to: Pointer, from: Register) {
        let from = self.second(from);
        self.0.store(effective(to), data(width, from));
    }

    fn store_immediate(&mut self, width: Width, to: Pointer, immediate: i32) {
        match (width, immediate) {
            (Width::Word, _) => self.0.store_constant(effective(to), immediate.into()),
            (_, 0) => self.0.store(effective(to), data(width, ZERO)),
            _ => {
                self.0.mov_immediate(X17, immediate.into());
                self.0.store(effective(to), data(width, X17));
            }
        }
    }

    fn store_wide_immediate(&mut self, to: Pointer, immediate: i64, _: Register) {
        self.0.store_constant(effective(to), immediate);
    }

    fn address_of(&mut self, to: Register, memory: Pointer) {
        self.0.address_of(reg(to), effective(memory));
    }

    fn address_of_label(&mut self, to: Register, label: Label) {
        self.0.address_of_label(reg(to), label);
    }

    fn prefetch(&mut self, memory: Pointer) {
        let memory = self.0.reach(Data::Word(ZERO), effective(memory));
        self.0.emit(Insn::Prefetch(memory));
    }

    fn compute(&mut self, op: Arithmetic, to: Register, operand: impl Into<MachineOperand>) {
        let (to, operand) = (reg(to), self.second(operand));
        match family(op) {
            InstructionFamily::Alu(op) => self.0.alu(op, to, to, operand),
            InstructionFamily::Multiply => self.0.emit(Insn::Binary(Binary::Multiply, to, to, operand)),
            InstructionFamily::Shift(op) => self.0.emit(Insn::Binary(Binary::Shift(op), to, to, operand)),
            InstructionFamily::RotateLeft => {
                self.0.alu(Alu::Sub, X16, ZERO, operand);
                self.0.emit(Insn::Binary(Binary::Shift(Shift::RotateRight), to, to, X16));
            }
        }
    }

    fn compute_immediate(&mut self, op: Arithmetic, width: Width, to: impl Into<MachineOperand>, immediate: i32) {
        let (to, count) = (to.into(), |count: i32| count as u8 % 64);
        let register = self.fetch(width, to);
        match (family(op), width, to) {
            (InstructionFamily::Alu(op), Width::Half | Width::Word, _)
            | (InstructionFamily::Alu(op), _, MachineOperand::Memory(_)) => {
                self.0.alu_immediate(op, size(width), register, register, immediate.into())
            }
            (InstructionFamily::Shift(op), Width::Word, _) => {
                self.0.emit(Insn::Shift(op, register, register, count(immediate)))
            }
            (InstructionFamily::RotateLeft, Width::Word, _) => {
                self.0.emit(Insn::Shift(Shift::RotateRight, register, register, count(-immediate)))
            }
            _ => unreachable!("{op:?} of {to:?} takes no immediate"),
        }
        if let MachineOperand::Memory(memory) = to {
            self.0.store(effective(memory), data(width, register));
        }
    }

    fn compute_checked(&mut self, op: Arithmetic, to: Register, operand: impl Into<MachineOperand>) {
        let (to, operand) = (reg(to), self.second(operand));
        if op != Arithmetic::Mul {
            return self.0.alu(setting_flags(op), to, to, operand);
        }
        // A product fits if its upper word only repeats its sign.
        self.0.emit(Insn::Binary(Binary::MultiplyHigh, X16, to, operand));
        self.0.emit(Insn::Binary(Binary::Multiply, to, to, operand));
        self.0.alu(Alu::Subs, ZERO, X16, sign_of(to));
        self.0.emit(Insn::OverflowUnless(Condition::Equal.into(), ZERO, 0));
    }

    fn compute_checked_immediate(&mut self, op: Arithmetic, to: Register, immediate: i32) {
        self.0.alu_immediate(setting_flags(op), X, reg(to), reg(to), immediate.into());
    }

    fn decrement_if_below(&mut self, register: Register) {
        self.0.emit(Insn::Binary(Binary::SubtractWithBorrow, reg(register), reg(register), ZERO));
    }

    fn divide(&mut self, to: Register) {
        self.truncating_division();
        self.0.alu(Alu::Add, reg(to), X16, sign_of(X17));
    }

    fn modulo(&mut self, to: Register) {
        self.truncating_division();
        self.0.alu(Alu::And, X16, T1, sign_of(X17));
        self.0.alu(Alu::Add, reg(to), X17, X16);
    }

    fn compare(&mut self, a: Register, b: impl Into<MachineOperand>) {
        let b = self.second(b);
        self.0.alu(Alu::Subs, ZERO, reg(a), b);
    }

    fn compare_immediate(&mut self, width: Width, a: impl Into<MachineOperand>, b: i32) {
        let a = match (width, a.into()) {
            (Width::Byte, MachineOperand::Register(register)) => {
                self.0.alu_immediate(Alu::And, W, X17, reg(register), 0xff);
                X17
            }
            (_, a) => self.fetch(width, a),
        };
        self.0.alu_immediate(Alu::Subs, size(width), ZERO, a, if width == Width::Byte { b & 0xff } else { b }.into());
    }

    fn compare_to_zero(&mut self, register: Register) {
        self.compare_immediate(Width::Word, register, 0);
    }

    fn test(&mut self, operand: impl Into<MachineOperand>, mask: i64) {
        match operand.into() {
            MachineOperand::Memory(memory) => self.test_memory(effective(memory), mask as u32),
            MachineOperand::Register(register) => self.test_register(reg(register), mask),
        }
    }

    fn test_at(&mut self, address: usize, mask: u32) {
        let memory = self.0.absolute(address);
        self.test_memory(memory, mask);
    }

    fn test_low_bits(&mut self, register: Register, mask: u8, tag: u8) {
        self.0.alu_immediate(Alu::And, W, X17, reg(register), mask.into());
        self.0.alu_immediate(Alu::Subs, W, ZERO, X17, tag.into());
    }

    fn count_down(&mut self, address: usize) {
        let counter = self.0.absolute(address);
        self.0.load(Data::Half(X17), counter);
        self.0.alu_immediate(Alu::Subs, W, X17, X17, 1);
        self.0.store(counter, Data::Half(X17));
    }

    fn mov_double(&mut self, to: FloatRegister, from: FloatRegister) {
        if to != from {
            self.0.emit(Insn::MoveDouble(vector(to), vector(from)));
        }
    }

    fn load_double(&mut self, to: FloatRegister, from: Pointer) {
        self.0.load(Data::Double(vector(to)), effective(from));
    }

    fn store_double(&mut self, to: Pointer, from: FloatRegister) {
        self.0.store(effective(to), Data::Double(vector(from)));
    }

    fn bits_to_double(&mut self, to: FloatRegister, from: Register) {
        self.0.emit(Insn::BitsToDouble(vector(to), reg(from)));
    }

    fn double_to_bits(&mut self, to: Register, from: FloatRegister) {
        self.0.emit(Insn::DoubleToBits(reg(to), vector(from)));
    }

    fn word_to_double(&mut self, to: FloatRegister, from: Register) {
        self.0.emit(Insn::WordToDouble(vector(to), reg(from)));
    }

    /// The machine gives zero for NaN, and the greatest word for what is too great. No double is that word, and only that
    /// word overflows when one is added.
    fn double_to_word(&mut self, to: Register, from: FloatRegister) {
        let (to, from) = (reg(to), vector(from));
        self.0.emit(Insn::DoubleToWord(to, from));
        self.0.emit(Insn::CompareDoubles(from, from));
        self.0.emit(Insn::OverflowUnless(Condition::Equal.into(), to, 1));
        self.0.mov_immediate(X16, i64::MIN);
        self.0.emit(Insn::Select(Condition::Overflow.into(), to, X16, to));
    }

    fn compute_double(&mut self, op: FloatOp, to: FloatRegister, operand: FloatRegister) {
        self.0.emit(Insn::Float(op, vector(to), vector(to), vector(operand)));
    }

    fn square_root(&mut self, register: FloatRegister) {
        self.0.emit(Insn::SquareRoot(vector(register), vector(register)));
    }

    fn compare_doubles(&mut self, comparison: Comparison, a: FloatRegister, b: FloatRegister) -> Condition {
        self.0.emit(Insn::CompareDoubles(vector(a), vector(b)));
        // NaN counts as less, and as above.
        match comparison {
            Comparison::Equal => Condition::Equal,
            Comparison::Less | Comparison::Below => Condition::Below,
            Comparison::LessOrEqual => Condition::BelowOrEqual,
            Comparison::Greater => Condition::Greater,
            Comparison::GreaterOrEqual => Condition::GreaterOrEqual,
        }
    }

    fn near_label(&mut self) -> Label {
        self.0.label()
    }

    fn far_label(&mut self) -> Label {
        self.0.label()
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

    fn conclude_if(&mut self, condition: Condition, target: impl JumpTarget) {
        self.0.conclude_if(condition, target);
    }

    fn jump_unless_aligned_pointer(&mut self, register: Register, mask: u8, to: Label) {
        self.test(register, mask.into());
        self.0.emit(Insn::CompareIf(Condition::Equal.into(), reg(register), 1));
        self.jump_if(Condition::Below, to);
    }

    fn jump_through(&mut self, pointer: impl Into<MachineOperand>) {
        let pointer = self.second(pointer);
        self.0.emit(Insn::JumpThrough(pointer));
    }

    fn jump_to_address(&mut self, address: usize) {
        self.0.mov_absolute(X16, address as i64);
        self.0.emit(Insn::JumpThrough(X16));
    }

    fn branch(&mut self, branch: Branch) {
        self.0.branch(branch);
    }

    fn call(&mut self, routine: Fixed) {
        self.0.call(routine.0);
    }

    fn call_in_a_row(&mut self, routine: Fixed, labels: &[Label]) -> CodeOffset {
        self.0.call_in_a_row(routine.0, labels)
    }

    fn call_from_leaf(&mut self, routine: Fixed) {
        self.0.push(LINK, ZERO);
        self.0.call(routine.0);
        self.0.pop(LINK, ZERO);
    }

    fn call_c(&mut self, address: usize) {
        self.0.call_address(address);
    }

    fn ret(&mut self) {
        self.0.emit(Insn::Return);
    }

    fn open_entry_frame(&mut self) {
        self.0.open_entry_frame();
    }

    fn leave_entry_frame(&mut self) {
        self.0.leave_entry_frame();
    }

    fn call_outermost_frame(&mut self, routine: Fixed) {
        self.0.call_outermost_frame(routine.0);
    }

    fn is_outermost_frame(&mut self) -> Condition {
        self.0.add(X16, ENTRY_FRAME, frames::OUTERMOST_FRAME);
        self.0.alu(Alu::Subs, ZERO, SP, X16);
        Condition::Equal
    }

    fn open_native_call(&mut self) {
        self.0.open_native_call(chain::is_on());
    }

    fn close_native_call(&mut self) {
        self.0.close_native_call(chain::is_on());
    }

    fn leave_native_frame(&mut self) {
        self.0.leave_native_frame();
    }

    fn open_body_frame(&mut self, size: i32) {
        self.0.open_body_frame(size);
    }

    fn leave_body_frame(&mut self, size: i32) {
        self.0.leave_body_frame(size);
    }

    fn cut_back_to(&mut self, stack_pointer: Register) {
        self.0.cut_back_to(reg(stack_pointer));
    }

    #[inline]
    fn native_call_size() -> u32 {
        chain::call_size()
    }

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
