//! The instructions that name a place by its distance from themselves: their bits, and reading them back.

use super::encode::signed;
use super::operand::{Cond, Reg, Size};

/// What `adrp` counts in, whatever the size of the system's pages.
pub const ADDRESS_PAGE: i64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relative {
    Jump,
    Call,
    If(Cond),
    /// Jumps if whether the register is zero is as said.
    IfZero(bool, Size, Reg),
    /// The same for one of its bits.
    IfBitZero(bool, Reg, u8),
    Address(Reg),
    /// The distance is that between the starts of two `ADDRESS_PAGE`s.
    Page(Reg),
}

impl Relative {
    /// The unit of its distance, in bytes, and how many bits that has.
    fn range(self) -> (i64, u32) {
        match self {
            Self::Jump | Self::Call => (4, 26),
            Self::If(_) | Self::IfZero(..) => (4, 19),
            Self::IfBitZero(..) => (4, 14),
            Self::Address(_) => (1, 21),
            Self::Page(_) => (ADDRESS_PAGE, 21),
        }
    }

    /// It leads less far than this ahead, and as far back.
    pub fn reach(self) -> i64 {
        let (unit, bits) = self.range();
        unit << (bits - 1)
    }

    /// The conditional jump that is taken when this one is not.
    pub fn opposite(self) -> Option<Self> {
        match self {
            Self::If(Cond(code @ ..14)) => Some(Self::If(Cond(code ^ 1))),
            Self::IfZero(is_zero, size, register) => Some(Self::IfZero(!is_zero, size, register)),
            Self::IfBitZero(is_zero, register, bit) => Some(Self::IfBitZero(!is_zero, register, bit)),
            _ => None,
        }
    }

    /// `None` for a distance that it cannot have.
    pub fn encode(self, distance: i64) -> Option<u32> {
        let (unit, bits) = self.range();
        let field = signed(distance / unit, bits).filter(|_| distance % unit == 0)?;
        let split = (field & 3) << 29 | (field >> 2) << 5;
        Some(match self {
            Self::Jump => 0x1400_0000 | field,
            Self::Call => 0x9400_0000 | field,
            Self::If(Cond(code)) => 0x5400_0000 | field << 5 | u32::from(code),
            Self::IfZero(is_zero, size, register) => {
                0x3400_0000 | (size as u32) << 31 | u32::from(!is_zero) << 24 | field << 5 | register.or_zero()
            }
            Self::IfBitZero(is_zero, register, bit) => {
                let bit = u32::from(bit >> 5) << 31 | u32::from(bit & 31) << 19;
                0x3600_0000 | bit | u32::from(!is_zero) << 24 | field << 5 | register.or_zero()
            }
            Self::Address(to) => 0x1000_0000 | split | to.or_zero(),
            Self::Page(to) => 0x9000_0000 | split | to.or_zero(),
        })
    }

    /// The instruction and its distance, if the word is one of these.
    pub fn decode(word: u32) -> Option<(Self, i64)> {
        let (register, is_zero, is_high) = (Reg::decode(word), word & 1 << 24 == 0, word >> 31 == 1);
        let split = (word >> 5) << 2 | word >> 29 & 3;
        let (instruction, field) = match word >> 24 & 0x7f {
            0x14..=0x17 => (if is_high { Self::Call } else { Self::Jump }, word),
            0x54 if !is_high && word & 0x10 == 0 => (Self::If(Cond(word as u8 & 15)), word >> 5),
            0x34 | 0x35 => (Self::IfZero(is_zero, if is_high { Size::X } else { Size::W }, register), word >> 5),
            0x36 | 0x37 => (Self::IfBitZero(is_zero, register, (word >> 31 << 5 | word >> 19 & 31) as u8), word >> 5),
            0x10 | 0x30 | 0x50 | 0x70 => (if is_high { Self::Page(register) } else { Self::Address(register) }, split),
            _ => return None,
        };
        let (unit, bits) = instruction.range();
        Some((instruction, (i64::from(field) << (64 - bits) >> (64 - bits)) * unit))
    }
}

/// The start of the `ADDRESS_PAGE` that has an address.
pub fn page_of(address: i64) -> i64 {
    address & -ADDRESS_PAGE
}
