//! Telling a sampling profiler which frames are virtual. The VM's innermost frame points to a list of them.

use super::RegionMode;
use crate::lower::builder::Builder;
use ir::{Op, Special, Type, Width};
use vm::abi::{CFP_JIT_RETURN, FRAME_LACKS_C_BLOCK};
use vm::{Home, INLINED, Pc, STARTED, VIRTUAL, VirtualFrame, VirtualFrames};

fn virtual_frames(b: &Builder) -> VirtualFrames {
    let (pushed, level) = (b.frame.pushed as u8, b.frame.level());
    let line = |depth: u8| {
        let iseq = b.iseq_at(depth)?;
        // The VM goes by the pc after an instruction, less one.
        Some(iseq.line_at(Pc(if depth < level { b.activation_at(depth + 1).resume.0 - 1 } else { b.pc.0 + 1 })))
    };
    let home = |depth| home_of_frame(b, depth).expect("any other has been pushed");
    let frames = |depth: u8| {
        let lacks_c_block = u64::from(b.activation_at(depth).flags) & FRAME_LACKS_C_BLOCK != 0;
        let c_block = lacks_c_block.then(|| VirtualFrame { iseq: None, home: home(depth - 1), line: 0 });
        let own = VirtualFrame { iseq: b.iseq_at(depth), home: home(depth), line: line(depth).unwrap_or(0) };
        c_block.into_iter().chain([own])
    };
    VirtualFrames { frames: (pushed..=level).rev().flat_map(frames).collect(), caller_line: line(pushed - 1) }
}

fn home_of_frame(b: &Builder, depth: u8) -> Option<Home> {
    let (activation, innermost) = (b.activation_at(depth), b.frame.pushed as u8 - 1);
    match (activation.method.open().as_method(), activation.special) {
        _ if depth <= innermost => Some(Home::Frame(innermost - depth)),
        (Some(method), _) => Some(Home::Method(method)),
        (None, Special::Parent(parent)) => home_of_frame(b, parent),
        (None, _) => None,
    }
}

impl RegionMode {
    /// Tells profilers which frames are virtual. This runs at the start of each instruction.
    pub(super) fn list_virtual_frames(&self, b: &mut Builder) {
        if !b.oracle.is_sampled() {
            return;
        }
        // A profiler names a block after its method, which the VM finds through the block's environment.
        if (b.frame.pushed as u8..=b.frame.level()).any(|depth| home_of_frame(b, depth).is_none()) {
            b.show_frames();
        }
        let shown = b.frame.is_virtual().then(|| virtual_frames(b)).map(|list| b.oracle.store_list(list));
        self.point_to(b, shown.map_or(0, |address| address | VIRTUAL));
    }

    /// Withdraws the list, before anything that lets the VM's innermost frame outlive the region without deoptimizing.
    pub(super) fn unlist_virtual_frames(&self, b: &mut Builder) {
        if b.oracle.is_sampled() {
            self.point_to(b, 0);
        }
    }

    fn point_to(&self, b: &mut Builder, list: usize) {
        let depth = b.frame.pushed as u8 - 1;
        if self.state().path.listed.replace((depth, list)) != Some((depth, list)) {
            let word = b.word(list | if depth > 0 { INLINED } else { STARTED });
            b.append(Op::Store(b.frame_field(depth, CFP_JIT_RETURN.offset), Width::Word, word), Type::NOTHING);
        }
    }
}
