//! The code of a frameless region is a function of its own: a *body*, which takes its arguments in registers.
//!
//! ```text
//! start ─▶ a jump to the way in │ the body │ its slow paths │ the way in │ the exits
//! ```

use super::Emitter;
use crate::interface::MacroAssembler;
use crate::machine::RETURN_ADDRESS_SIZE;
use crate::operand::Register::{self, T0};
use crate::target::{Fixed, Label};
use ir::{Exit, Frameless, Val};

#[derive(Clone, Copy)]
pub(super) struct Body {
    frameless: Frameless,
    start: Fixed,
    way_in: Label,
}

impl Emitter<'_> {
    pub(super) fn start_body(&mut self, frameless: Frameless, frame_size: usize) {
        let way_in = self.masm.far_label();
        self.masm.jump(way_in);
        self.masm.align_loop();
        self.region().body = Some(Body { frameless, start: Fixed(self.masm.position()), way_in });
        self.masm.open_body_frame(frame_size as i32);
    }

    pub(super) fn way_into(&mut self, Body { frameless, start, way_in }: Body, frame_size: usize) {
        self.masm.bind(way_in);
        self.expander.enter_frameless(&mut self.masm, frameless, start, frame_size + RETURN_ADDRESS_SIZE);
    }

    pub fn is_frameless(&mut self) -> bool {
        self.is_region() && self.region().body.is_some()
    }

    pub(super) fn recur(&mut self, arguments: &[Val], member: u8) {
        let body = self.region().body.expect("only a frameless region calls itself");
        self.fill(arguments.iter().copied().zip((0..).map(Register::Value)));
        if body.frameless.has_members {
            self.masm.mov_immediate(Register::Value(Frameless::MEMBER), member.into());
        }
        self.masm.call(body.start);
    }

    /// The call has left every value that the snapshot keeps in a spill slot.
    pub(super) fn returned(&mut self, result: Val, exit: Exit) {
        let Exit::Deopt(snapshot) = exit else { unreachable!("only a region has this operation") };
        self.note_waiting(snapshot);
        self.masm.mov(self.own(result), T0);
    }
}
