//! The bytes of jumps: a target's type alone decides their size, and a branch can be patched in place.

use iced_x86::Mnemonic::{self, Call, Jge, Jl, Jmp};
use iced_x86::{Decoder, DecoderOptions};
use ir::Reason;

use crate::branch::{Branch, IfShape, JumpShape};
use crate::operand::Condition;
use crate::target::{CodeOffset, Fixed, JumpTarget, Patchable, SideExit};
use crate::x86_64::{Assembler, PATCH_SIZE, jump_between};

const HERE: u32 = 0x1000;
const THEN: Patchable = Patchable(CodeOffset(HERE + 16));
const OTHERWISE: Patchable = Patchable(CodeOffset(HERE - 16));
const FAR: Patchable = Patchable(CodeOffset(0x40_0000));

/// Each instruction's mnemonic, target and length.
type Jumps = Vec<(Mnemonic, u32, usize)>;

fn decode(bytes: &[u8]) -> Jumps {
    let decoder = Decoder::with_ip(64, bytes, HERE.into(), DecoderOptions::NONE);
    decoder.into_iter().map(|jump| (jump.mnemonic(), jump.near_branch_target() as u32, jump.len())).collect()
}

fn assemble(emit: impl FnOnce(&mut Assembler)) -> Vec<u8> {
    let mut asm = Assembler::new(0, CodeOffset(HERE));
    emit(&mut asm);
    asm.finish()
}

/// Asserts that a jump and a conditional jump to `target` are one instruction each, of these lengths.
#[track_caller]
fn assert_lengths(target: impl JumpTarget + Copy, at: u32, [always, conditional]: [usize; 2]) {
    assert_eq!(decode(&assemble(|asm| asm.jump(target))), [(Jmp, at, always)]);
    assert_eq!(decode(&assemble(|asm| asm.jump_if(Condition::Less, target))), [(Jl, at, conditional)]);
}

fn encode(branch: Branch) -> Jumps {
    decode(&branch.encode(CodeOffset(HERE)))
}

fn two_way(shape: IfShape) -> Branch {
    Branch::If { condition: Condition::Less, then: THEN, otherwise: OTHERWISE, shape }
}

/// Every shape of branch, and what it emits.
fn shapes() -> [(Branch, Jumps); 7] {
    let (then, otherwise) = (THEN.0.0, OTHERWISE.0.0);
    [
        (Branch::Guard { condition: Condition::Less, to: THEN }, vec![(Jl, then, 6)]),
        (Branch::Call { to: THEN }, vec![(Call, then, 5)]),
        (Branch::Jump { to: THEN, shape: JumpShape::Jumps }, vec![(Jmp, then, 5)]),
        (Branch::Jump { to: THEN, shape: JumpShape::FallsThrough }, vec![]),
        (two_way(IfShape::JumpsToBoth), vec![(Jl, then, 6), (Jmp, otherwise, 5)]),
        (two_way(IfShape::FallsToThen), vec![(Jge, otherwise, 6)]),
        (two_way(IfShape::FallsToOtherwise), vec![(Jl, then, 6)]),
    ]
}

#[test]
fn a_patchable_jump_has_the_full_size_however_near() {
    for at in (HERE - 200..HERE + 200).chain([0, FAR.0.0]) {
        assert_lengths(Patchable(CodeOffset(at)), at, [PATCH_SIZE, 6]);
    }
}

#[test]
fn a_jump_to_an_exit_or_to_fixed_code_has_no_padding() {
    let near = HERE + 2 - 128..=HERE + 2 + 127;
    for at in (HERE - 200..HERE + 200).chain([0, FAR.0.0]) {
        let lengths = if near.contains(&at) { [2, 2] } else { [5, 6] };
        assert_lengths(Fixed(CodeOffset(at)), at, lengths);
        Reason::ALL.iter().for_each(|&reason| assert_lengths(SideExit::new(CodeOffset(at), reason), at, lengths));
    }
}

#[test]
fn a_jump_back_to_a_label_has_no_padding() {
    for (gap, length) in [(0, 2), (126, 2), (127, 5)] {
        let bytes = assemble(|asm| {
            let label = asm.far_label();
            asm.bind(label);
            (0..gap).for_each(|_| asm.ret());
            asm.jump(label);
        });
        assert_eq!(decode(&bytes)[gap..], [(Jmp, HERE, length)]);
    }
}

fn jump_ahead(is_near: bool, gap: usize) -> Jumps {
    let bytes = assemble(|asm| {
        let label = if is_near { asm.near_label() } else { asm.far_label() };
        asm.jump_if(Condition::Less, label);
        asm.jump(label);
        (0..gap).for_each(|_| asm.ret());
        asm.bind(label);
    });
    decode(&bytes[..bytes.len() - gap])
}

#[test]
fn a_jump_ahead_to_a_label_has_no_padding() {
    assert_eq!(jump_ahead(true, 125), [(Jl, HERE + 129, 2), (Jmp, HERE + 129, 2)]);
    assert_eq!(jump_ahead(false, 300), [(Jl, HERE + 311, 6), (Jmp, HERE + 311, 5)]);
}

#[test]
#[should_panic = "a near label is too far"]
fn a_near_label_must_be_in_reach() {
    jump_ahead(true, 126);
}

#[test]
#[should_panic = "never bound"]
fn a_label_that_is_jumped_to_must_be_bound() {
    assemble(|asm| {
        let label = asm.near_label();
        asm.jump(label);
    });
}

#[test]
fn every_shape_of_branch_reaches_its_targets() {
    shapes().into_iter().for_each(|(branch, jumps)| assert_eq!(encode(branch), jumps, "{branch:?}"));
}

#[test]
fn retargeting_changes_one_target_and_no_size() {
    for (branch, jumps) in shapes() {
        for old in [THEN, OTHERWISE] {
            let patched = branch.retargeted(old, FAR);
            let aim = |at| if at == old.0.0 { FAR.0.0 } else { at };
            let expected: Jumps = jumps.iter().map(|&(mnemonic, at, length)| (mnemonic, aim(at), length)).collect();
            assert_eq!(encode(patched), expected, "{patched:?}");
            assert!(patched.targets().map(|to| to.0.0).eq(branch.targets().map(|to| aim(to.0.0))));
        }
    }
}

#[test]
fn falling_through_drops_the_jump_to_that_target() {
    for (branch, jumps) in shapes() {
        let ends_with_jump = matches!(jumps.last(), Some((Jmp, ..)));
        for target in branch.targets() {
            let shorter = branch.falling_to(target).map(encode);
            assert_eq!(shorter.is_some(), ends_with_jump, "{branch:?}");
            if let Some(shorter) = shorter {
                assert_eq!(shorter.len(), jumps.len() - 1);
                assert!(shorter.iter().all(|&(_, at, _)| at != target.0.0));
            }
        }
    }
}

#[test]
fn a_negated_condition_is_the_opposite_jump() {
    let code = |condition| {
        let bytes = assemble(|asm| asm.jump_if(condition, THEN));
        Decoder::new(64, &bytes, DecoderOptions::NONE).decode().mnemonic()
    };
    let pairs: Vec<_> =
        Condition::ALL.iter().step_by(2).map(|&condition| (code(condition), code(!condition))).collect();
    use Mnemonic::*;
    assert_eq!(pairs, [(Jo, Jno), (Jb, Jae), (Je, Jne), (Jbe, Ja), (Jl, Jge), (Jle, Jg)]);
    assert!(Condition::ALL.into_iter().all(|condition| !!condition == condition));
}

#[test]
fn a_jump_between_addresses_reaches_two_gigabytes() {
    let from = 1 << 40;
    let end = from + PATCH_SIZE;
    assert_eq!(jump_between(from, end + 0x7fff_ffff), Some([0xe9, 0xff, 0xff, 0xff, 0x7f]));
    assert_eq!(jump_between(from, end - 0x8000_0000), Some([0xe9, 0, 0, 0, 0x80]));
    assert_eq!(jump_between(from, end + 0x8000_0000), None);
    assert_eq!(jump_between(from, end - 0x8000_0001), None);
}
