//! Standing before a C function that takes any number of arguments, which no Rust function could pass on.

use super::encode::{Alu, Direction, Insn};
use super::operand::{Data, Mem, Reg, Size, Vector};
use super::relative::Relative;
use super::{Assembler, LINK, SP, T0, ZERO};
use crate::operand::Condition;
use crate::target::CodeOffset;

/// The frame has `x30`, and then `x0` to `x7` and `q0` to `q7`.
const WORDS: i32 = 16;
const VECTORS: i32 = WORDS + 8 * 8;
const FRAME_SIZE: i32 = VECTORS + 8 * 16;

/// Code for address `at` that offers a call to `ours`, with the first six integer arguments. It returns what that does,
/// unless that is negative. Then it goes on to `original` with the call as it came.
pub fn screen(at: usize, ours: usize, original: usize) -> Option<Vec<u8>> {
    let mut asm = Assembler::new(at, CodeOffset(0));
    let declined = asm.label();
    let leave = |asm: &mut Assembler| {
        asm.emit(Insn::Access(Direction::Load, Data::Word(LINK), Mem::After(SP, FRAME_SIZE)));
    };
    asm.emit(Insn::Access(Direction::Store, Data::Word(LINK), Mem::Before(SP, -FRAME_SIZE)));
    access_arguments(&mut asm, Direction::Store);
    asm.call_address(ours);
    asm.alu_immediate(Alu::Subs, Size::X, ZERO, T0, 0);
    asm.conclude_if(Condition::Less, declined);
    leave(&mut asm);
    asm.emit(Insn::Return);

    asm.bind(declined);
    access_arguments(&mut asm, Direction::Load);
    leave(&mut asm);
    asm.put(Relative::Jump.encode(original as i64 - asm.here())?);
    Some(asm.finish())
}

/// A caller does not say how many floats it passes, so all that it could are kept.
fn access_arguments(asm: &mut Assembler, direction: Direction) {
    for number in (0..8).step_by(2) {
        let ([a, b], index) = ([number, number + 1], i32::from(number));
        let [words, vectors] = [WORDS + 8 * index, VECTORS + 16 * index].map(|offset| Mem::Offset(SP, offset));
        asm.emit(Insn::Pair(direction, Data::Word(Reg::x(a)), Data::Word(Reg::x(b)), words));
        asm.emit(Insn::Pair(direction, Data::Quad(Vector(a)), Data::Quad(Vector(b)), vectors));
    }
}
