//! Telling a sampling profiler which frames are virtual. The VM's innermost frame points to a list of them.

use crate::lower::builder::Builder;
use ir::{Op, Special, Type, Width};
use vm::abi::{CFP_JIT_RETURN, FRAME_LACKS_C_BLOCK};
use vm::{Home, INLINED, Pc, STARTED, VIRTUAL, VirtualFrame, VirtualFrames};

impl Builder<'_> {
    /// For the start of each instruction.
    pub(super) fn list_virtual_frames(&mut self) {
        if !self.oracle.is_sampled() {
            return;
        }
        // A profiler names a block after its method, which the VM finds through the block's environment.
        if (self.frame.pushed as u8..=self.frame.level()).any(|depth| self.home_of_frame(depth).is_none()) {
            self.show_frames();
        }
        let shown = self.frame.is_virtual().then(|| self.virtual_frames()).map(|list| self.oracle.store_list(list));
        self.point_to(shown.map_or(0, |address| address | VIRTUAL));
    }

    /// For before anything after which the VM's innermost frame may outlive the region, without a deoptimization.
    pub fn unlist_virtual_frames(&mut self) {
        if self.oracle.is_sampled() {
            self.point_to(0);
        }
    }

    fn point_to(&mut self, list: usize) {
        let depth = self.frame.pushed as u8 - 1;
        if self.frame.listed.replace((depth, list)) != Some((depth, list)) {
            let word = self.word(list | if depth > 0 { INLINED } else { STARTED });
            self.append(Op::Store(self.frame_field(depth, CFP_JIT_RETURN.offset), Width::Word, word), Type::NOTHING);
        }
    }

    fn virtual_frames(&self) -> VirtualFrames {
        let (pushed, level) = (self.frame.pushed as u8, self.frame.level());
        let line = |depth: u8| {
            let iseq = self.iseq_at(depth)?;
            // The VM goes by the pc after an instruction, less one.
            Some(iseq.line_at(Pc(if depth < level {
                self.activation_at(depth + 1).resume.0 - 1
            } else {
                self.pc.0 + 1
            })))
        };
        let home = |depth| self.home_of_frame(depth).expect("any other has been pushed");
        let frames = |depth: u8| {
            let lacks_c_block = u64::from(self.activation_at(depth).flags) & FRAME_LACKS_C_BLOCK != 0;
            let c_block = lacks_c_block.then(|| VirtualFrame { iseq: None, home: home(depth - 1), line: 0 });
            let own = VirtualFrame { iseq: self.iseq_at(depth), home: home(depth), line: line(depth).unwrap_or(0) };
            c_block.into_iter().chain([own])
        };
        VirtualFrames { frames: (pushed..=level).rev().flat_map(frames).collect(), caller_line: line(pushed - 1) }
    }

    fn home_of_frame(&self, depth: u8) -> Option<Home> {
        let (activation, innermost) = (self.activation_at(depth), self.frame.pushed as u8 - 1);
        match (activation.method.open().as_method(), activation.special) {
            _ if depth <= innermost => Some(Home::Frame(innermost - depth)),
            (Some(method), _) => Some(Home::Method(method)),
            (None, Special::Parent(parent)) => self.home_of_frame(parent),
            (None, _) => None,
        }
    }
}
