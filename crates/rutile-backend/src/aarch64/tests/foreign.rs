//! Reading and editing what a C compiler made.

use super::{instruction, listing};
use crate::aarch64::{ForeignCall, REACH, calls_in, lacks_landing_pad, screen, trampoline};

const FROM: usize = 0x7000_0000;
const TO: usize = 0x6f00_1000;
const SIGN: u32 = 0xd503_233f;
const LANDING_PAD: u32 = 0xd503_245f;

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn moved(first: u32) -> Option<String> {
    trampoline(&bytes(&[first]), FROM, TO).map(|code| listing(&code, TO).join("; "))
}

#[test]
fn an_instruction_of_any_opcode_is_copied_only_if_it_means_the_same_elsewhere() {
    for first in (0..1 << 12).flat_map(|opcode| [0x40, 0x1_235f, 0xf_ffe1].map(|operands| opcode << 20 | operands)) {
        let Some(code) = trampoline(&bytes(&[first]), FROM, TO) else { continue };
        assert_eq!(listing(&code, TO).pop().unwrap(), "b 0x70000004");
        if code.starts_with(&first.to_le_bytes()) {
            assert_eq!(instruction(first, FROM), instruction(first, TO), "{first:#x}");
        }
    }
}

#[test]
fn a_moved_instruction_names_the_same_place() {
    assert_eq!(moved(0x9400_0010).unwrap(), "bl 0x70000040; b 0x70000004");
    assert_eq!(moved(0xb400_0200).unwrap(), "cbnz x0, 0x6f001008; b 0x70000040; b 0x70000004");
    assert_eq!(moved(0xb000_0003).unwrap(), "mov x3, #0x1000; movk x3, #0x7000, lsl #16; b 0x70000004");
    assert_eq!(moved(0x5800_0040), None);
}

#[test]
fn a_function_may_start_by_signing_or_with_a_landing_pad() {
    for first in [SIGN, LANDING_PAD] {
        assert!(trampoline(&bytes(&[first]), FROM, TO).unwrap().starts_with(&first.to_le_bytes()));
        assert_eq!(trampoline(&bytes(&[first]), FROM, FROM + REACH), None);
    }
}

#[test]
fn only_a_guarded_function_can_lack_a_landing_pad() {
    const PUSH: u32 = 0xa9bf_7bfd;
    let lacks = |features| [PUSH, SIGN, LANDING_PAD].map(|first| lacks_landing_pad(&bytes(&[first]), &[features]));
    assert_eq!(lacks((0xc000_0000, 3)), [true, false, false]);
    assert_eq!([(0xc000_0000, 2), (1, 1)].map(lacks), [[false; 3]; 2]);
}

#[test]
fn calls_and_tail_calls_are_found_and_keep_their_kind_when_aimed_elsewhere() {
    let calls: Vec<_> = calls_in(&bytes(&[SIGN, 0x9400_0010, 0x5400_0040, 0x17ff_fffe]), 0x1000).collect();
    assert_eq!(calls.iter().map(|call| call.target).collect::<Vec<_>>(), [0x1044, 0x1004]);
    let aimed = |call: &ForeignCall| listing(&call.aimed_at(0x8000).unwrap(), call.address).concat();
    assert_eq!(calls.iter().map(aimed).collect::<Vec<_>>(), ["bl 0x8000", "b 0x8000"]);
    assert_eq!(calls[0].aimed_at(0x1004 + REACH), None);
}

#[test]
fn a_stub_leads_to_its_word() {
    let stub = bytes(&[LANDING_PAD, 0xb000_0010, 0xf940_0e11, 0x9100_6210, 0xd61f_0220]);
    assert_eq!(listing(&stub[4..12], 0x1004), ["adrp x16, 0x2000", "ldr x17, [x16, #0x18]"]);
    let word = |start: usize| ForeignCall::of_stub(&stub[start..], 0x1000 + start).map(|jump| jump.target);
    assert_eq!([0, 4, 8].map(word), [Some(0x2018), Some(0x2018), None]);
}

#[test]
fn a_declined_call_reaches_the_original_with_its_registers() {
    let lines = listing(&screen(TO, 0x1234_5678_9abc, FROM).unwrap(), TO);
    let pairs = |start| lines.iter().filter_map(move |line| line.strip_prefix(start));
    assert!(pairs("stp").eq(pairs("ldp")) && pairs("stp").count() == 8);
    assert_eq!(lines[lines.len() - 2..], ["ldr x30, [sp], #0xd0", "b 0x70000000"]);
}
