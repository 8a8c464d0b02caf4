//! The instructions that mean the same at any address, as data, and their bits. `relative` has the rest.
//!
//! None multiplies and adds doubles at once, which would round differently from doing one after the other.

use super::operand::{Cond, Data, Mem, Reg, Second, Shift, Size, Vector};
use ir::FloatOp;

/// Those that end in `s` set the flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Add,
    Adds,
    Sub,
    Subs,
    And,
    Orr,
    Eor,
    Ands,
}

impl Alu {
    pub fn is_logic(self) -> bool {
        self as u8 >= Self::And as u8
    }

    fn sets_flags(self) -> bool {
        matches!(self, Self::Adds | Self::Subs | Self::Ands)
    }
}

/// Operations on two words in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Multiply,
    /// The upper word of the signed product.
    MultiplyHigh,
    /// Signed, and rounded towards zero.
    Divide,
    Shift(Shift),
    /// Takes one more away if the carry is clear.
    SubtractWithBorrow,
}

/// What a move of sixteen bits does with the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    /// Clears them, and then inverts the whole.
    Inverted = 0,
    Cleared = 2,
    Kept = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Store,
    Load,
}

/// The destination comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Insn {
    MoveWide {
        to: Reg,
        bits: u16,
        quarter: u8,
        rest: Rest,
    },
    Alu(Alu, Size, Reg, Reg, Second),
    Shift(Shift, Reg, Reg, u8),
    /// So many bits from that one up, with zeros above them.
    Extract {
        to: Reg,
        from: Reg,
        lowest: u8,
        bits: u8,
    },
    Binary(Binary, Reg, Reg, Reg),
    /// `to = from - a * b`.
    SubtractProduct {
        to: Reg,
        from: Reg,
        a: Reg,
        b: Reg,
    },
    /// The first source if the condition holds, else the second.
    Select(Cond, Reg, Reg, Reg),
    /// If the condition holds, sets the flags as adding the number would. Otherwise sets only that of overflow.
    OverflowUnless(Cond, Reg, u8),
    /// If the condition holds, compares with the number. Otherwise clears the flags, which is to be below it.
    CompareIf(Cond, Reg, u8),
    Access(Direction, Data, Mem),
    Pair(Direction, Data, Data, Mem),
    /// A half word, from the address in the second register.
    LoadAcquiring(Reg, Reg),
    /// Its address is as for a word.
    Prefetch(Mem),
    Float(FloatOp, Vector, Vector, Vector),
    MoveDouble(Vector, Vector),
    SquareRoot(Vector, Vector),
    /// NaN sets the carry and overflow.
    CompareDoubles(Vector, Vector),
    BitsToDouble(Vector, Reg),
    DoubleToBits(Reg, Vector),
    WordToDouble(Vector, Reg),
    /// Rounds towards zero, and saturates. NaN gives zero.
    DoubleToWord(Reg, Vector),
    JumpThrough(Reg),
    CallThrough(Reg),
    Return,
    Nop,
}

/// Puts up to three registers where most instructions have them.
fn fields(opcode: u32, to: impl Into<u32>, a: impl Into<u32>, b: impl Into<u32>) -> u32 {
    opcode | b.into() << 16 | a.into() << 5 | to.into()
}

/// The low bits of a number that fits them.
pub fn signed(value: i64, bits: u32) -> Option<u32> {
    (-1 << (bits - 1)..1 << (bits - 1)).contains(&value).then_some(value as u32 & ((1 << bits) - 1))
}

impl Insn {
    /// It panics for operands that the instruction cannot have.
    pub fn encode(self) -> u32 {
        const NONE: u32 = 0;
        match self {
            Self::MoveWide { to, bits, quarter, rest } => {
                assert!(quarter < 4);
                fields(0x9280_0000 | (rest as u32) << 29 | u32::from(quarter) << 21, to.or_zero(), bits, NONE)
            }
            Self::Alu(op, size, to, a, b) => (size as u32) << 31 | (op as u32 & 3) << 29 | alu(op, to, a, b),
            Self::Shift(op, to, from, count) => shift(op, to.or_zero(), from.or_zero(), count.into()),
            Self::Extract { to, from, lowest, bits } => {
                assert!(bits > 0 && lowest + bits <= 64);
                fields(0xd340_0000 | u32::from(lowest + bits - 1) << 10, to.or_zero(), from.or_zero(), lowest)
            }
            Self::Binary(op, to, a, b) => {
                let opcode = match op {
                    Binary::Multiply => 0x9b00_7c00,
                    Binary::MultiplyHigh => 0x9b40_7c00,
                    Binary::Divide => 0x9ac0_0c00,
                    Binary::Shift(shift) => 0x9ac0_2000 | (shift as u32) << 10,
                    Binary::SubtractWithBorrow => 0xda00_0000,
                };
                fields(opcode, to.or_zero(), a.or_zero(), b.or_zero())
            }
            Self::SubtractProduct { to, from, a, b } => {
                fields(0x9b00_8000 | from.or_zero() << 10, to.or_zero(), a.or_zero(), b.or_zero())
            }
            Self::Select(Cond(code), to, a, b) => {
                fields(0x9a80_0000 | u32::from(code) << 12, to.or_zero(), a.or_zero(), b.or_zero())
            }
            Self::OverflowUnless(Cond(code), register, addend) => {
                const OVERFLOW: u32 = 1;
                assert!(addend < 32);
                fields(0xba40_0800 | u32::from(code) << 12, OVERFLOW, register.or_zero(), addend)
            }
            Self::CompareIf(Cond(code), register, number) => {
                assert!(number < 32);
                fields(0xfa40_0800 | u32::from(code) << 12, NONE, register.or_zero(), number)
            }
            Self::Access(direction, data, at) => {
                let opcode = match data {
                    Data::Byte(_) => 0x3800_0000,
                    Data::Half(_) => 0xb800_0000,
                    Data::Word(_) => 0xf800_0000,
                    Data::Double(_) => 0xfc00_0000,
                    Data::Quad(_) => 0x3c80_0000,
                };
                opcode | (direction as u32) << 22 | address(data, at) | number(data)
            }
            Self::Pair(direction, first, second, at) => (direction as u32) << 22 | pair(first, second, at),
            Self::LoadAcquiring(to, from) => fields(0x88df_fc00, to.or_zero(), from.or_sp(), NONE),
            Self::Prefetch(at) => 0xf880_0000 | address(Data::Word(Reg::ZERO), at),
            Self::Float(op, to, a, b) => {
                let opcode = match op {
                    FloatOp::Mul => 0x1e60_0800,
                    FloatOp::Div => 0x1e60_1800,
                    FloatOp::Add => 0x1e60_2800,
                    FloatOp::Sub => 0x1e60_3800,
                    FloatOp::And => 0x0e20_1c00,
                    FloatOp::Xor => 0x2e20_1c00,
                };
                fields(opcode, to.0, a.0, b.0)
            }
            Self::MoveDouble(to, from) => fields(0x1e60_4000, to.0, from.0, NONE),
            Self::SquareRoot(to, from) => fields(0x1e61_c000, to.0, from.0, NONE),
            Self::CompareDoubles(a, b) => fields(0x1e60_2000, NONE, a.0, b.0),
            Self::BitsToDouble(to, from) => fields(0x9e67_0000, to.0, from.or_zero(), NONE),
            Self::DoubleToBits(to, from) => fields(0x9e66_0000, to.or_zero(), from.0, NONE),
            Self::WordToDouble(to, from) => fields(0x9e62_0000, to.0, from.or_zero(), NONE),
            Self::DoubleToWord(to, from) => fields(0x9e78_0000, to.or_zero(), from.0, NONE),
            Self::JumpThrough(register) => fields(0xd61f_0000, NONE, register.or_zero(), NONE),
            Self::CallThrough(register) => fields(0xd63f_0000, NONE, register.or_zero(), NONE),
            Self::Return => 0xd65f_03c0,
            Self::Nop => 0xd503_201f,
        }
    }
}

fn alu(op: Alu, to: Reg, a: Reg, b: Second) -> u32 {
    let to_or_sp = || if op.sets_flags() { to.or_zero() } else { to.or_sp() };
    match (op.is_logic(), b) {
        (false, Second::Addend(addend)) => 0x1100_0000 | addend.field() << 10 | a.or_sp() << 5 | to_or_sp(),
        (true, Second::Mask(mask)) => 0x1200_0000 | mask.field() << 10 | a.or_zero() << 5 | to_or_sp(),
        // Only the form that extends its operand can name the stack pointer.
        (false, Second::Shifted(b, Shift::Left, count @ ..=4)) if [to, a].contains(&Reg::SP) => {
            fields(0x0b20_6000 | u32::from(count) << 10, to_or_sp(), a.or_sp(), b.or_zero())
        }
        (is_logic, Second::Shifted(b, shift, count @ ..64)) if is_logic || shift != Shift::RotateRight => {
            let opcode = if is_logic { 0x0a00_0000 } else { 0x0b00_0000 };
            fields(opcode | (shift as u32) << 22 | u32::from(count) << 10, to.or_zero(), a.or_zero(), b.or_zero())
        }
        _ => panic!("{op:?} cannot take {b:?}"),
    }
}

/// A shift moves a field of bits, and a rotation takes a word out of two.
fn shift(op: Shift, to: u32, from: u32, count: u32) -> u32 {
    assert!(count < 64);
    let (opcode, upper, lower) = match op {
        Shift::Left => (0xd340_0000, (64 - count) % 64, 63 - count),
        Shift::RightUnsigned => (0xd340_0000, count, 63),
        Shift::Right => (0x9340_0000, count, 63),
        Shift::RotateRight => (0x93c0_0000, from, count),
    };
    fields(opcode | lower << 10, to, from, upper)
}

fn number(data: Data) -> u32 {
    match data {
        Data::Byte(register) | Data::Half(register) | Data::Word(register) => register.or_zero(),
        Data::Double(register) | Data::Quad(register) => register.0.into(),
    }
}

fn address(data: Data, at: Mem) -> u32 {
    let small = |offset: i32| signed(offset.into(), 9).expect("the offset is in reach") << 12;
    let (base, mode) = match at {
        Mem::Offset(base, offset) if data.scales(offset) => (base, 1 << 24 | ((offset / data.bytes()) as u32) << 10),
        Mem::Offset(base, offset) => (base, small(offset)),
        Mem::After(base, offset) => (base, small(offset) | 0x400),
        Mem::Before(base, offset) => (base, small(offset) | 0xc00),
        Mem::Indexed { base, index, is_scaled } => {
            (base, 0x20_6800 | index.or_zero() << 16 | u32::from(is_scaled) << 12)
        }
    };
    mode | base.or_sp() << 5
}

fn pair(first: Data, second: Data, at: Mem) -> u32 {
    let opcode = match (first, second) {
        (Data::Word(_), Data::Word(_)) => 0xa800_0000,
        (Data::Double(_), Data::Double(_)) => 0x6c00_0000,
        (Data::Quad(_), Data::Quad(_)) => 0xac00_0000,
        _ => panic!("{first:?} and {second:?} are no pair"),
    };
    let (mode, base, offset) = match at {
        Mem::After(base, offset) => (1, base, offset),
        Mem::Offset(base, offset) => (2, base, offset),
        Mem::Before(base, offset) => (3, base, offset),
        Mem::Indexed { .. } => panic!("a pair has no index"),
    };
    assert!(first.reaches_in_pair(offset));
    let offset = (offset / first.bytes()) as u32 & 0x7f;
    opcode | mode << 23 | offset << 15 | number(second) << 10 | base.or_sp() << 5 | number(first)
}
