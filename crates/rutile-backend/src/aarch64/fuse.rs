//! Two instructions in a row that one can stand for.
//!
//! The macro assembler's operations have two operands, access one word, and test apart from jumping. These rules give the
//! machine its third operand, its fields of bits, its pairs and its testing jumps back.

use super::ZERO;
use super::encode::{Alu, Direction, Insn};
use super::operand::{Addend, Cond, Data, Mem, Reg, Second, Shift, Size};
use super::relative::Relative;
use crate::operand::Condition::{self, Equal, GreaterOrEqual, Less, NoOverflow, NotEqual, Overflow};

/// The instruction that does what both do.
pub fn pair(first: Insn, second: Insn) -> Option<Insn> {
    match (first, second) {
        (Insn::Alu(Alu::Orr, Size::X, copy, ZERO, Second::Shifted(original, Shift::Left, 0)), _) => {
            without_copy(copy, original, second)
        }
        (
            Insn::Shift(Shift::Right | Shift::RightUnsigned, shifted, from, lowest),
            Insn::Alu(Alu::And, size, to, masked, Second::Mask(mask)),
        ) if to == shifted && masked == shifted => {
            mask.low_bits(size).filter(|bits| lowest + bits <= 64).map(|bits| Insn::Extract { to, from, lowest, bits })
        }
        (Insn::MoveDouble(copy, original), Insn::Float(op, to, a, b)) if to == copy => {
            let [a, b] = [a, b].map(|read| if read == copy { original } else { read });
            Some(Insn::Float(op, to, a, b))
        }
        (Insn::MoveDouble(copy, original), Insn::SquareRoot(to, from)) if to == copy && from == copy => {
            Some(Insn::SquareRoot(to, original))
        }
        (
            Insn::Access(direction, a, Mem::Offset(base, at_a)),
            Insn::Access(other, b, Mem::Offset(other_base, at_b)),
        ) if (direction, base) == (other, other_base) && at_a.abs_diff(at_b) == 8 => {
            let are_alike = matches!((a, b), (Data::Word(_), Data::Word(_)) | (Data::Double(_), Data::Double(_)));
            let are_independent = direction == Direction::Store || (a != b && a != Data::Word(base));
            let (low, high, offset) = if at_a < at_b { (a, b, at_a) } else { (b, a, at_b) };
            (are_alike && are_independent && a.reaches_in_pair(offset)).then_some(Insn::Pair(
                direction,
                low,
                high,
                Mem::Offset(base, offset),
            ))
        }
        _ => None,
    }
}

/// An instruction that overwrites a fresh copy can read the original instead.
fn without_copy(copy: Reg, original: Reg, instruction: Insn) -> Option<Insn> {
    let read = |register| if register == copy { original } else { register };
    match instruction {
        Insn::Alu(op, size, to, a, Second::Shifted(b, shift, count)) if to == copy => {
            Some(Insn::Alu(op, size, to, read(a), Second::Shifted(read(b), shift, count)))
        }
        Insn::Alu(op, size, to, a, constant) if to == copy => Some(Insn::Alu(op, size, to, read(a), constant)),
        Insn::Shift(op, to, from, count) if to == copy => Some(Insn::Shift(op, to, read(from), count)),
        Insn::Binary(op, to, a, b) if to == copy => Some(Insn::Binary(op, to, read(a), read(b))),
        Insn::Select(condition, to, a, b) if to == copy => Some(Insn::Select(condition, to, read(a), read(b))),
        _ => None,
    }
}

/// The jump that stands for a test and a jump on this condition, if nothing else needs the test's flags.
pub fn jump(test: Insn, condition: Condition) -> Option<Relative> {
    match (test, condition) {
        (Insn::Alu(Alu::Subs, size, ZERO, register, Second::Addend(Addend::ZERO)), _) if register != Reg::SP => {
            let sign = size.bits() - 1;
            match condition {
                Equal | NotEqual => Some(Relative::IfZero(condition == Equal, size, register)),
                GreaterOrEqual | Less => Some(Relative::IfBitZero(condition == GreaterOrEqual, register, sign)),
                _ => None,
            }
        }
        (Insn::Alu(Alu::Ands, size, ZERO, register, Second::Mask(mask)), Equal | NotEqual) => {
            Some(Relative::IfBitZero(condition == Equal, register, mask.only_bit(size)?))
        }
        // Adding nothing never overflows, so this only turns one condition into another.
        (Insn::OverflowUnless(fits, ZERO, 0), NoOverflow) => Some(Relative::If(fits)),
        (Insn::OverflowUnless(Cond(fits), ZERO, 0), Overflow) => Relative::If(Cond(fits)).opposite(),
        _ => None,
    }
}
