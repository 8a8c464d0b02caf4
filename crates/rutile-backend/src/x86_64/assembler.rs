//! The instruction encoder. Each method emits one instruction, in its shortest form; `jumps` has the rest.

use super::jumps::{LabelState, condition_code};
use super::{Mem, Reg, Rm, Size, Xmm};
use crate::operand::Condition;
use crate::target::CodeOffset;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Add = 0,
    Or = 1,
    Sbb = 3,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Rol = 0,
    Ror = 1,
    Shl = 4,
    Shr = 5,
    Sar = 7,
}

/// Scalar operations on doubles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sse {
    Load = 0x10,
    Sqrt = 0x51,
    Add = 0x58,
    Mul = 0x59,
    Sub = 0x5c,
    Div = 0x5e,
}

pub struct Assembler {
    /// The address of the code space.
    pub(super) base: usize,
    origin: CodeOffset,
    pub(super) bytes: Vec<u8>,
    pub(super) labels: Vec<LabelState>,
}

impl Assembler {
    /// For code that will be at `origin` in the code space that starts at address `base`.
    pub fn new(base: usize, origin: CodeOffset) -> Self {
        Self { base, origin, bytes: Vec::with_capacity(256), labels: Vec::new() }
    }

    pub fn position(&self) -> CodeOffset {
        self.origin + self.bytes.len()
    }

    pub fn finish(self) -> Vec<u8> {
        assert!(self.labels.iter().all(LabelState::is_settled), "a jump's label was never bound");
        self.bytes
    }

    pub(super) fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// The REX prefix, the opcode and the operand bytes. `reg` is a register's number or more of the opcode.
    pub(super) fn encode(&mut self, size: Size, opcode: &[u8], reg: u8, rm: Rm) {
        let (base, index) = match rm {
            Rm::Register(number) => (number, 0),
            Rm::Memory(memory) => (memory.base as u8, memory.index.map_or(0, |(index, _)| index as u8)),
        };
        let rex = u8::from(size == Size::Qword) << 3 | (reg >> 3) << 2 | (index >> 3) << 1 | base >> 3;
        // Without a prefix, the byte registers numbered 4 to 7 are `ah` to `bh`.
        if rex != 0 || (size == Size::Byte && matches!(rm, Rm::Register(4..))) {
            self.put(&[0x40 | rex]);
        }
        self.put(opcode);
        match rm {
            Rm::Register(_) => self.put(&[0xc0 | (reg & 7) << 3 | base & 7]),
            Rm::Memory(memory) => self.encode_memory(reg & 7, memory),
        }
    }

    fn encode_memory(&mut self, reg: u8, memory: Mem) {
        const HAS_SIB: u8 = 4;
        const NEEDS_OFFSET: u8 = 5;
        let base = memory.base as u8 & 7;
        let (mode, offset_size) = match i8::try_from(memory.offset) {
            Ok(0) if base != NEEDS_OFFSET => (0x00, 0),
            Ok(_) => (0x40, 1),
            Err(_) => (0x80, 4),
        };
        match memory.index {
            None if base != HAS_SIB => self.put(&[mode | reg << 3 | base]),
            None => self.put(&[mode | reg << 3 | HAS_SIB, HAS_SIB << 3 | base]),
            Some((index, scale)) => {
                self.put(&[mode | reg << 3 | HAS_SIB, (scale.ilog2() as u8) << 6 | (index as u8 & 7) << 3 | base]);
            }
        }
        self.put(&memory.offset.to_le_bytes()[..offset_size]);
    }

    fn put_immediate(&mut self, size: Size, immediate: i32) {
        self.put(&immediate.to_le_bytes()[..if size == Size::Byte { 1 } else { 4 }]);
    }

    /// An instruction that has the register in the low bits of its opcode.
    fn encode_short(&mut self, wide: bool, opcode: u8, register: Reg) {
        let rex = u8::from(wide) << 3 | register as u8 >> 3;
        if rex != 0 {
            self.put(&[0x40 | rex]);
        }
        self.put(&[opcode | register as u8 & 7]);
    }

    /// Emits nothing if the registers are the same.
    pub fn mov(&mut self, to: Reg, from: Reg) {
        if to != from {
            self.load(Size::Qword, to, from);
        }
    }

    /// Leaves the flags alone, even for zero.
    pub fn mov_immediate(&mut self, to: Reg, immediate: i64) {
        if let Ok(unsigned) = u32::try_from(immediate) {
            self.encode_short(false, 0xb8, to);
            self.put(&unsigned.to_le_bytes());
        } else if let Ok(signed) = i32::try_from(immediate) {
            self.store_immediate(Size::Qword, to, signed);
        } else {
            self.encode_short(true, 0xb8, to);
            self.put(&immediate.to_le_bytes());
        }
    }

    /// Fills the rest of the register with zeros.
    pub fn load(&mut self, size: Size, to: Reg, from: impl Into<Rm>) {
        self.encode(size, if size == Size::Byte { &[0x0f, 0xb6] } else { &[0x8b] }, to as u8, from.into());
    }

    pub fn store(&mut self, size: Size, to: Mem, from: Reg) {
        assert!(size != Size::Byte || !(4..8).contains(&(from as u8)), "that byte register needs a prefix");
        self.encode(size, &[if size == Size::Byte { 0x88 } else { 0x89 }], from as u8, to.into());
    }

    pub fn store_immediate(&mut self, size: Size, to: impl Into<Rm>, immediate: i32) {
        self.encode(size, &[if size == Size::Byte { 0xc6 } else { 0xc7 }], 0, to.into());
        self.put_immediate(size, immediate);
    }

    pub fn lea(&mut self, size: Size, to: Reg, address: Mem) {
        self.encode(size, &[0x8d], to as u8, address.into());
    }

    pub fn alu(&mut self, op: Alu, to: Reg, operand: impl Into<Rm>) {
        self.encode(Size::Qword, &[(op as u8) << 3 | 0x03], to as u8, operand.into());
    }

    pub fn alu_immediate(&mut self, op: Alu, size: Size, to: impl Into<Rm>, immediate: i32) {
        let (opcode, immediate_size) = match size {
            Size::Byte => (0x80, Size::Byte),
            _ if i8::try_from(immediate).is_ok() => (0x83, Size::Byte),
            _ => (0x81, size),
        };
        self.encode(size, &[opcode], op as u8, to.into());
        self.put_immediate(immediate_size, immediate);
    }

    pub fn test(&mut self, a: Reg, b: Reg) {
        self.encode(Size::Qword, &[0x85], b as u8, a.into());
    }

    pub fn test_immediate(&mut self, size: Size, operand: impl Into<Rm>, mask: i32) {
        self.encode(size, &[if size == Size::Byte { 0xf6 } else { 0xf7 }], 0, operand.into());
        self.put_immediate(size, mask);
    }

    /// Copies one bit to the carry flag.
    pub fn bit_test(&mut self, register: Reg, bit: u8) {
        self.encode(Size::Qword, &[0x0f, 0xba], 4, register.into());
        self.put(&[bit]);
    }

    pub fn shift(&mut self, op: Shift, register: Reg, count: u8) {
        self.encode(Size::Qword, &[if count == 1 { 0xd1 } else { 0xc1 }], op as u8, register.into());
        if count != 1 {
            self.put(&[count]);
        }
    }

    pub fn shift_by_cl(&mut self, op: Shift, register: Reg) {
        self.encode(Size::Qword, &[0xd3], op as u8, register.into());
    }

    pub fn imul(&mut self, to: Reg, factor: Reg) {
        self.encode(Size::Qword, &[0x0f, 0xaf], to as u8, factor.into());
    }

    /// Extends `rax`'s sign through `rdx`.
    pub fn cqo(&mut self) {
        self.put(&[0x48, 0x99]);
    }

    pub fn idiv(&mut self, divisor: Reg) {
        self.encode(Size::Qword, &[0xf7], 7, divisor.into());
    }

    pub fn cmov(&mut self, condition: Condition, to: Reg, from: impl Into<Rm>) {
        self.encode(Size::Qword, &[0x0f, 0x40 | condition_code(condition)], to as u8, from.into());
    }

    pub fn prefetch(&mut self, address: Mem) {
        self.encode(Size::Dword, &[0x0f, 0x18], 1, address.into());
    }

    pub fn push(&mut self, register: Reg) {
        self.encode_short(false, 0x50, register);
    }

    pub fn pop(&mut self, register: Reg) {
        self.encode_short(false, 0x58, register);
    }

    pub fn ret(&mut self) {
        self.put(&[0xc3]);
    }

    /// One instruction of up to five bytes.
    pub fn nop(&mut self, size: usize) {
        const NOPS: [&[u8]; 6] = [
            &[],
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0x00],
            &[0x0f, 0x1f, 0x40, 0x00],
            &[0x0f, 0x1f, 0x44, 0x00, 0x00],
        ];
        self.put(NOPS[size]);
    }

    /// Pads until the address is a multiple of `size`, if that takes at most three instructions.
    pub fn align(&mut self, size: usize) {
        let mut gap = (self.base + self.position().0 as usize).wrapping_neg() % size;
        while (1..=15).contains(&gap) {
            self.nop(gap.min(5));
            gap -= gap.min(5);
        }
    }

    /// Subtracts one from the 32 bits at an address near the code.
    pub fn count_down(&mut self, address: usize) {
        const SIZE: usize = 7;
        let distance = address as i64 - (self.base + self.position().0 as usize + SIZE) as i64;
        self.put(&[0x83, (Alu::Sub as u8) << 3 | 0b101]);
        self.put(&i32::try_from(distance).expect("counters are near").to_le_bytes());
        self.put(&[1]);
    }

    fn encode_prefixed(&mut self, prefix: u8, size: Size, opcode: u8, reg: u8, rm: Rm) {
        self.put(&[prefix]);
        self.encode(size, &[0x0f, opcode], reg, rm);
    }

    pub fn sse(&mut self, op: Sse, to: Xmm, operand: impl Into<Rm>) {
        self.encode_prefixed(0xf2, Size::Dword, op as u8, to.0, operand.into());
    }

    /// Emits nothing if the registers are the same.
    pub fn mov_double(&mut self, to: Xmm, from: Xmm) {
        if to != from {
            self.encode(Size::Dword, &[0x0f, 0x28], to.0, from.into());
        }
    }

    pub fn store_double(&mut self, to: Mem, from: Xmm) {
        self.encode_prefixed(0xf2, Size::Dword, 0x11, from.0, to.into());
    }

    pub fn clear_double(&mut self, register: Xmm) {
        self.encode(Size::Dword, &[0x0f, 0x57], register.0, register.into());
    }

    /// With `flips`, exclusive or; else and.
    pub fn mask_double(&mut self, flips: bool, to: Xmm, mask: Xmm) {
        self.encode(Size::Dword, &[0x0f, if flips { 0x57 } else { 0x54 }], to.0, mask.into());
    }

    pub fn bits_to_double(&mut self, to: Xmm, from: Reg) {
        self.encode_prefixed(0x66, Size::Qword, 0x6e, to.0, from.into());
    }

    pub fn double_to_bits(&mut self, to: Reg, from: Xmm) {
        self.encode_prefixed(0x66, Size::Qword, 0x7e, from.0, to.into());
    }

    pub fn integer_to_double(&mut self, to: Xmm, from: Reg) {
        self.encode_prefixed(0xf2, Size::Qword, 0x2a, to.0, from.into());
    }

    pub fn truncate_double(&mut self, to: Reg, from: Xmm) {
        self.encode_prefixed(0xf2, Size::Qword, 0x2c, to as u8, from.into());
    }

    /// Sets the flags as an unsigned comparison would. NaN counts as below and equal.
    pub fn compare_doubles(&mut self, a: Xmm, b: Xmm) {
        self.encode_prefixed(0x66, Size::Dword, 0x2e, a.0, b.into());
    }

    /// Sets `a` to all ones if the two are equal, else to zero.
    pub fn mask_if_equal(&mut self, a: Xmm, b: Xmm) {
        self.encode_prefixed(0xf2, Size::Dword, 0xc2, a.0, b.into());
        self.put(&[0]);
    }
}
