//! Jumps: each is one word where that reaches, and finds a way where it does not.

use ir::Reason;

use super::listing;
use crate::aarch64::encode::Insn;
use crate::aarch64::operand::Reg;
use crate::aarch64::{Assembler, CONDITIONAL_REACH, Masm, PATCH_SIZE, REACH, follow};
use crate::branch::{Branch, IfShape, JumpShape};
use crate::interface::MacroAssembler;
use crate::operand::Condition::{Equal, Less};
use crate::operand::Register::T0;
use crate::target::{CodeOffset, Fixed, Patchable, SideExit};

const HERE: CodeOffset = CodeOffset(0x1000_0000);

fn away(distance: isize) -> CodeOffset {
    CodeOffset(HERE.0.wrapping_add_signed(distance as i32))
}

fn assemble(emit: impl FnOnce(&mut Assembler)) -> Vec<u8> {
    let mut asm = Assembler::new(0, HERE);
    emit(&mut asm);
    asm.finish()
}

fn text(emit: impl FnOnce(&mut Assembler)) -> String {
    listing(&assemble(emit), HERE.0 as usize).join("; ")
}

/// The target of the instruction at `at`, and whether it falls through.
fn step(code: &[u8], at: CodeOffset) -> (Option<CodeOffset>, bool) {
    let start = (at.0 - HERE.0) as usize;
    let step = follow(&std::array::from_fn(|index| code.get(start + index).copied().unwrap_or(0)), at);
    (step.target, step.falls_through)
}

#[test]
fn every_shape_of_branch_has_one_word_for_each_jump() {
    let (then, otherwise) = (Patchable(away(CONDITIONAL_REACH as isize - 4)), Patchable(away(-16)));
    let two_way = |shape| Branch::If { condition: Less, then, otherwise, shape };
    for (branch, expected) in [
        (Branch::Guard { condition: Less, to: then }, "b.lt 0x100ffffc"),
        (Branch::Call { to: Patchable(away(-(REACH as isize))) }, "bl 0x8000000"),
        (Branch::Jump { to: Patchable(away(REACH as isize - 4)), shape: JumpShape::Jumps }, "b 0x17fffffc"),
        (Branch::Jump { to: then, shape: JumpShape::FallsThrough }, ""),
        (two_way(IfShape::JumpsToBoth), "b.lt 0x100ffffc; b 0xffffff0"),
        (two_way(IfShape::FallsToThen), "b.ge 0xffffff0"),
        (two_way(IfShape::FallsToOtherwise), "b.lt 0x100ffffc"),
    ] {
        assert_eq!(text(|asm| asm.branch(branch)), expected, "{branch:?}");
    }
}

#[test]
#[should_panic = "in reach"]
fn a_patchable_jump_never_grows() {
    assemble(|asm| asm.jump_if(Less, Patchable(away(CONDITIONAL_REACH as isize))));
}

#[test]
fn a_jump_that_is_never_patched_is_as_long_as_its_distance_needs() {
    for (distance, expected) in [
        (-0x10_0000, "b.lt 0xff00000"),
        (0x10_0000, "b.ge 0x10000008; b 0x10100000"),
        (0x2000_0124, "b.ge 0x10000010; adrp x16, 0x30000000; add x16, x16, #0x124; br x16"),
    ] {
        assert_eq!(text(|asm| asm.jump_if(Less, Fixed(away(distance)))), expected);
        assert_eq!(text(|asm| asm.jump_if(Less, SideExit::new(away(distance), Reason::Overflow))), expected);
    }
}

#[test]
fn far_jumps_and_calls_are_followed_like_near_ones() {
    for to in [8, -0x7ff_fff0, -0xfff_f124, 0x4000_0ffc].map(away) {
        assert_eq!(step(&assemble(|asm| asm.jump(Fixed(to))), HERE), (Some(to), false));
        assert_eq!(step(&assemble(|asm| asm.call(to)), HERE), (Some(to), true));
    }
    let [returns, jumps, calls] = [Insn::Return, Insn::JumpThrough(Reg::x(3)), Insn::CallThrough(Reg::x(3))]
        .map(|instruction| step(&instruction.encode().to_le_bytes(), HERE));
    assert_eq!([returns, jumps, calls], [(None, false), (None, false), (None, true)]);
    assert_eq!([step(&[0; 4], HERE), step(&[0xff; 8], HERE + 2)], [(None, false); 2]);
}

#[test]
fn a_row_of_calls_has_a_relay_only_if_the_routine_is_far() {
    let row = |routine, start| {
        text(|asm| {
            let labels = [asm.label(), asm.label()];
            assert_eq!(asm.call_in_a_row(routine, &labels), HERE + start);
        })
    };
    assert_eq!(row(away(-64), 0), "bl 0xfffffc0; bl 0xfffffc0");
    assert_eq!(row(CodeOffset(64), 12), "adrp x16, 0x0; add x16, x16, #0x40; br x16; bl 0x10000000; bl 0x10000000");
}

#[test]
fn jumps_ahead_come_to_their_labels_however_far_and_many() {
    for (count, gap) in [(1, 100), (3, 10_000), (3, 300_000), (20_000, 20)] {
        let mut masm = Masm::new(0, HERE);
        let labels: Vec<_> = (0..count).map(|_| masm.far_label()).collect();
        for &label in &labels {
            masm.test(T0, 1);
            masm.conclude_if(Equal, label);
            (0..gap).for_each(|_| masm.mov_immediate(T0, 0));
        }
        masm.ret();
        let row = masm.call_in_a_row(Fixed(HERE), &labels);
        let code = masm.finish();

        // Walk the path on which no condition holds, and see where each would have led.
        let (mut at, mut ends) = (HERE, Vec::new());
        let past_jumps = |at| std::iter::successors(Some(at), |&at| Some(step(&code, at)).filter(|it| !it.1)?.0).last();
        while let (target, true) = step(&code, at) {
            ends.extend(target.and_then(past_jumps));
            at = past_jumps(at + PATCH_SIZE).unwrap();
        }
        assert!(ends.into_iter().eq((0..count).map(|number| row + PATCH_SIZE * number)), "{count} {gap}");
        assert!(count * gap > 8000 || code.len() == PATCH_SIZE * (count * (gap + 2) + 1), "it needs no veneer");
    }
}

#[test]
#[should_panic = "never bound"]
fn a_label_that_is_jumped_to_must_be_bound() {
    assemble(|asm| {
        let label = asm.label();
        asm.jump(label);
    });
}
