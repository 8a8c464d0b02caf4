//! Fixnums and Floats: tagging them, taking them apart, and arithmetic on tagged fixnums.

use super::routines::{Routines, packed};
use backend::masm::Arithmetic::{Add, Mul, Or, RotateLeft, RotateRight, ShiftRight, Sub, Xor};
use backend::masm::Condition::{Equal, NotEqual, Overflow};
use backend::masm::FloatRegister::F0;
use backend::masm::Register::{T0, T1};
use backend::masm::{FloatRegister, MacroAssembler, Register};
use backend::{Emitter, Label};
use ir::Width::Word;
use ir::{Exit, FixnumOp, Safepoint, Val};
use vm::abi::*;

pub fn tag(emitter: &mut Emitter, to: Register, word: Val) {
    let word = emitter.register(word, T0);
    emitter.masm.address_of(to, word.at(1).indexed(word, 1));
}

/// A fixnum is twice its number plus one, so the machine's overflow is the fixnum's.
pub fn fixnum(emitter: &mut Emitter, op: FixnumOp, to: Register, a: Val, b: Val, overflow: Option<Exit>) {
    let step = emitter
        .immediate(b)
        .and_then(|tagged| if op == FixnumOp::Add { Some(tagged - 1) } else { 1_i32.checked_sub(tagged) });
    match (op, overflow, step) {
        (FixnumOp::Add | FixnumOp::Sub, None, Some(step)) => {
            let a = emitter.register(a, T0);
            emitter.masm.address_of(to, a.at(step));
        }
        (FixnumOp::Add, None, None) => {
            let (a, b) = (emitter.register(a, T0), emitter.register(b, T1));
            emitter.masm.address_of(to, a.at(-1).indexed(b, 1));
        }
        _ => {
            compute_checked(emitter, op, to, a, b);
            overflow.into_iter().for_each(|exit| emitter.leave_if(Overflow, exit));
            if op == FixnumOp::Mul {
                emitter.masm.compute_immediate(Or, Word, to, 1);
            }
        }
    }
}

/// The outcome tells whether the result overflowed. A product is left without its tag.
/// `to` may be either operand's register.
pub fn compute_checked(emitter: &mut Emitter, op: FixnumOp, to: Register, a: Val, b: Val) {
    let arithmetic = if op == FixnumOp::Add { Add } else { Sub };
    if let (FixnumOp::Add | FixnumOp::Sub, Some(tagged)) = (op, emitter.immediate(b)) {
        emitter.copy(to, a);
        return emitter.masm.compute_checked_immediate(arithmetic, to, tagged - 1);
    }
    let b = emitter.register(b, T1);
    emitter.masm.address_of(T1, b.at(-1));
    emitter.copy(to, a);
    if op == FixnumOp::Mul {
        emitter.masm.compute_immediate(ShiftRight, Word, to, 1);
        emitter.masm.compute_checked(Mul, to, T1);
    } else {
        emitter.masm.compute_checked(arithmetic, to, T1);
    }
}

/// A flonum is a double rotated left by three, with the tag over two exponent bits that the third implies.
/// Zero has a pattern of its own, the least with that third bit set, so one subtraction tells both.
pub fn unbox_flonum(emitter: &mut Emitter, to: FloatRegister, flonum: Val) {
    let flonum = emitter.register(flonum, T0);
    emitter.masm.mov_immediate(T1, FLONUM_ZERO as i64);
    emitter.masm.compute_checked(Sub, T1, flonum);
    emitter.masm.mov(T0, flonum);
    emitter.masm.mov_if(Equal, T0, T1);
    emitter.masm.decrement_if_below(T0);
    emitter.masm.compute_immediate(RotateRight, Word, T0, 3);
    emitter.masm.bits_to_double(to, T0);
}

/// A double is a flonum if its exponent starts with 011 or 100, but for the one pattern that stands for zero. The
/// label is where the others go.
fn encode_flonum(emitter: &mut Emitter, to: Register, double: FloatRegister) -> Label {
    let rare = emitter.slow_label();
    emitter.masm.double_to_bits(to, double);
    emitter.masm.compute_immediate(RotateLeft, Word, to, 4);
    emitter.masm.compute_checked_immediate(Sub, to, 0b011);
    emitter.masm.jump_if(Equal, rare);
    emitter.masm.test(to, 0b110);
    emitter.masm.jump_if(NotEqual, rare);
    emitter.masm.compute_immediate(Xor, Word, to, 0b101);
    emitter.masm.compute_immediate(RotateRight, Word, to, 1);
    rare
}

pub fn box_float(emitter: &mut Emitter, routines: &Routines, to: Register, double: Val, safepoint: Safepoint) {
    let (double, routine) = (emitter.float(double, F0), routines.box_float);
    let rare = encode_flonum(emitter, to, double);
    emitter.slow_path(rare, move |masm| {
        masm.double_to_bits(T0, double);
        masm.mov_immediate(T1, packed(safepoint));
        masm.call(routine);
        masm.mov(to, T0);
    });
}

pub fn box_flonum(emitter: &mut Emitter, to: Register, double: Val, exit: Exit) {
    let Exit::Deopt(snapshot) = exit else { unreachable!("only a region bets that a Float is a flonum") };
    let (double, exit) = (emitter.float(double, F0), emitter.deopt_label(snapshot));
    let rare = encode_flonum(emitter, to, double);
    emitter.slow_path(rare, move |masm| {
        masm.double_to_bits(T0, double);
        masm.compare_to_zero(T0);
        masm.conclude_if(NotEqual, exit);
        masm.mov_immediate(to, FLONUM_ZERO as i64);
    });
}
