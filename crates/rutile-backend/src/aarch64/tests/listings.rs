//! What the macro assembler makes of the operations that the machine has a better way for, and where it must not take that.

use super::listing;
use crate::aarch64::Masm;
use crate::interface::MacroAssembler;
use crate::operand::Arithmetic::{Add, And, Mul, ShiftRight, Sub};
use crate::operand::Condition::{Equal, Less, NotEqual, Overflow};
use crate::operand::FloatRegister::{self, F0, F1};
use crate::operand::Register::{self, Frame, Stack, StackPointer, T0, T1};
use crate::target::{CodeOffset, Fixed, Patchable};
use ir::FloatOp;
use ir::Width::{Byte, Half, Word};

const BASE: usize = 0x7f00_0000_0000;
const A: Register = Register::Value(0);
const B: Register = Register::Value(1);
const START: Fixed = Fixed(CodeOffset(0));

/// The instructions are separated by semicolons, and `start` stands for the address of the first.
#[track_caller]
fn emits(expected: &str, operations: impl FnOnce(&mut Masm)) {
    let mut masm = Masm::new(BASE, START.0);
    operations(&mut masm);
    assert_eq!(listing(&masm.finish(), BASE).join("; ").replace(&format!("{BASE:#x}"), "start"), expected);
}

#[test]
fn a_copy_becomes_a_third_operand() {
    emits("sub x0, x1, x1; asr x8, x2, #0x1; csel x1, x2, x0, lt", |masm| {
        masm.mov(T0, A);
        masm.compute(Sub, T0, T0);
        masm.mov(T1, B);
        masm.compute_immediate(ShiftRight, Word, T1, 1);
        masm.mov(A, T0);
        masm.mov_if(Less, A, B);
    });
    emits("mov x0, x1; add x2, x2, x0", |masm| {
        masm.mov(T0, A);
        masm.compute(Add, B, T0);
    });
}

#[test]
fn nothing_is_joined_across_a_place_that_can_be_jumped_to() {
    let places: [fn(&mut Masm); 2] = [
        |masm| _ = masm.position(),
        |masm| {
            let label = masm.near_label();
            masm.bind(label);
        },
    ];
    for place in places {
        emits("mov x0, x1; add x0, x0, x2; cmp x0, #0x0; b.eq start", |masm| {
            masm.mov(T0, A);
            place(masm);
            masm.compute(Add, T0, B);
            masm.compare_to_zero(T0);
            place(masm);
            masm.conclude_if(Equal, START);
        });
    }
}

#[test]
fn a_product_of_doubles_is_rounded_before_it_is_added() {
    emits("fmul d0, d2, d1; fadd d0, d0, d1", |masm| {
        masm.mov_double(F0, FloatRegister::Value(0));
        masm.compute_double(FloatOp::Mul, F0, F1);
        masm.compute_double(FloatOp::Add, F0, F1);
    });
}

#[test]
fn a_shift_and_a_mask_take_out_a_field_unless_that_has_copies_of_the_sign() {
    for (expected, count) in [("ubfx x1, x2, #0xf, #0x7", 15), ("asr x1, x2, #0x3c; and w1, w1, #0x7f", 60)] {
        emits(expected, |masm| {
            masm.mov(A, B);
            masm.compute_immediate(ShiftRight, Word, A, count);
            masm.compute_immediate(And, Half, A, 0x7f);
        });
    }
}

#[test]
fn neighbouring_words_are_accessed_in_pairs() {
    emits("stp x1, x2, [x21, #0x8]; ldp x2, x1, [x21, #-0x10]", |masm| {
        masm.store(Word, Stack.at(8), A);
        masm.store(Word, Stack.at(16), B);
        masm.load(Word, A, Stack.at(-8));
        masm.load(Word, B, Stack.at(-16));
    });
    emits("mov x17, #0x4; mov x16, #0x24; stp x17, x16, [x20]; stp xzr, x1, [x20, #0x10]", |masm| {
        [(0, 4), (8, 0x24), (16, 0)]
            .into_iter()
            .for_each(|(at, value)| masm.store_immediate(Word, Frame.at(at), value));
        masm.store(Word, Frame.at(24), A);
    });
}

#[test]
fn a_load_that_another_needs_stays_apart() {
    emits("ldr x1, [x1]; ldr x2, [x1, #0x8]; ldr x2, [x1, #0x10]", |masm| {
        [(A, 0), (B, 8), (B, 16)].into_iter().for_each(|(to, offset)| masm.load(Word, to, A.at(offset)));
    });
}

#[test]
fn a_jump_takes_the_place_of_a_test_that_nothing_else_needs() {
    emits("cbz x1, start; tbnz x1, #0x3f, start; tbz w2, #0x0, start; ldr w17, [x1]; tbnz w17, #0xd, start", |masm| {
        for condition in [Equal, Less] {
            masm.compare_to_zero(A);
            masm.conclude_if(condition, START);
        }
        masm.test(B, 1);
        masm.conclude_if(Equal, START);
        masm.test(A.at(0), 0x2000);
        masm.conclude_if(NotEqual, START);
    });
    emits("smulh x16, x1, x2; mul x1, x1, x2; cmp x16, x1, asr #63; b.ne start", |masm| {
        masm.compute_checked(Mul, A, B);
        masm.conclude_if(Overflow, START);
    });
}

#[test]
fn a_test_stays_if_its_outcome_is_kept_or_its_jump_may_be_patched() {
    emits("tst w1, #0x1; b.eq start; tst w1, #0x1; b.eq start; tst w1, #0x7; b.eq start", |masm| {
        masm.test(A, 1);
        masm.jump_if(Equal, START);
        masm.test(A, 1);
        masm.conclude_if(Equal, Patchable(START.0));
        masm.test(A, 7);
        masm.conclude_if(Equal, START);
    });
}

#[test]
fn a_number_is_part_of_its_instruction_if_it_fits() {
    emits("and x1, x1, #0xffffffffffff0000; sub sp, sp, #0x20; cmn x1, #0x1; ldrb w17, [x1]; cmp w17, #0xe3", |masm| {
        masm.compute_immediate(And, Word, A, -0x1_0000);
        masm.compute_immediate(Add, Word, StackPointer, -32);
        masm.compare_immediate(Word, A, -1);
        masm.compare_immediate(Byte, A.at(0), (0xe3_u8 as i8).into());
    });
    emits("ldr w17, [x1, #0x4]; mov x16, #0x1234; cmp w17, w16", |masm| masm.compare_immediate(Half, A.at(4), 0x1234));
}

#[test]
fn an_address_near_the_code_is_reckoned_from_there() {
    emits("adrp x1, 0x7f0012345000; add x1, x1, #0x678", |masm| masm.mov_immediate(A, BASE as i64 + 0x1234_5678));
    emits("adrp x16, 0x7effffffe000; ldr w17, [x16, #0xff8]; subs w17, w17, #0x1; str w17, [x16, #0xff8]", |masm| {
        masm.count_down(BASE - 0x1008)
    });
}

#[test]
fn an_island_is_the_same_anywhere_and_leaves_through_a_register_that_landing_pads_accept() {
    emits("mov x16, #0x5678; movk x16, #0x1234, lsl #16; movk x16, #0x7f00, lsl #32; br x16", |masm| {
        masm.jump_to_address(BASE + 0x1234_5678)
    });
}
