//! The stacks of every thread, fiber and continuation.

use std::ops::Range;

use crate::abi::*;
use crate::handles::{Ec, EcLink, Iseq, Record};
use crate::state::{VmLock, is_multi_ractor};
use crate::sys::read_global;
use crate::sys::{is_mapped, symbol};

impl Ec {
    /// Where its machine stack and its control frames are. A continuation has copies.
    fn stacks(self, here: usize) -> [Range<usize>; 2] {
        let words = |start: usize, count: usize| start..start + count * WORD as usize;
        if self.get(CONTINUATION_MACHINE_SOURCE) != 0 {
            let values = words(self.get(CONTINUATION_VM_STACK), self.get(CONTINUATION_VALUE_WORDS));
            let frames = if values.start == 0 { 0..0 } else { words(values.end, self.get(CONTINUATION_FRAME_WORDS)) };
            return [words(self.get(CONTINUATION_MACHINE_STACK), self.get(CONTINUATION_MACHINE_WORDS)), frames];
        }
        let top = if self == Self::current() { here } else { self.get(EC_MACHINE_STACK_END) };
        let values = words(self.get(EC_VM_STACK), self.get(EC_VM_STACK_WORDS));
        let frames = if values.is_empty() { values } else { self.frame().address()..values.end };
        [top..self.get(EC_MACHINE_STACK_START), frames]
    }
}

/// After a fork, the C library may unmap the stack of a thread that is gone while one of these still names it.
fn all_contexts() -> impl Iterator<Item = Ec> {
    let links = std::iter::successors(read_global(&symbol::first_jit_cont), |link: &EcLink| link.get(LINK_NEXT));
    links.map(|link| link.get(LINK_EC))
}

/// The threads and fibers that have frames.
fn live_contexts() -> impl Iterator<Item = Ec> {
    all_contexts().filter(|ec| {
        let [_, frames] = ec.stacks(0);
        ec.get(CONTINUATION_MACHINE_SOURCE) == 0 && !frames.is_empty() && is_mapped(&frames)
    })
}

/// The ISEQ of each frame of each thread and fiber.
pub fn running_iseqs(_: &VmLock) -> Vec<Iseq> {
    live_contexts().flat_map(Ec::sightings).filter_map(|frame| frame.iseq()).collect()
}

/// While the collector marks, this visits each ISEQ whose code may be in the middle of an allocation. That is the one
/// of the current frame, or of a region that pushed it. Other threads are waiting in calls, unless Ractors are in use.
pub fn innermost_iseqs(mut visit: impl FnMut(Iseq)) {
    let others = is_multi_ractor().then(live_contexts).into_iter().flatten();
    for ec in others.chain([Ec::current()]) {
        for frame in ec.sightings() {
            frame.iseq().into_iter().for_each(&mut visit);
            if !frame.was_inlined() {
                break;
            }
        }
    }
}

/// Visits every word that may be a return address or the ISEQ of a frame. `visit` must not call the VM.
#[inline(never)]
pub fn scan_stacks(_: &VmLock, mut visit: impl FnMut(usize)) {
    let here = 0_usize;
    let stacks = all_contexts().flat_map(|ec| ec.stacks(&raw const here as usize));
    for stack in stacks.filter(|stack| stack.start != 0 && !stack.is_empty() && is_mapped(stack)) {
        let addresses = (stack.start.next_multiple_of(WORD as usize)..stack.end & !7).step_by(WORD as usize);
        // SAFETY: every other thread has told the collector how far its stack goes, and keeps that part as it is.
        addresses.for_each(|address| visit(unsafe { (address as *const usize).read_volatile() }));
    }
}
