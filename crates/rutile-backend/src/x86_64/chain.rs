//! For profilers, a chain of frame pointers through the native frames.
//!
//! `rbp` stays put under one entry, so the chain grows at its other end. The record at `rbp` always names the
//! innermost call, and each call first copies the one that was there to the stack:
//!
//! ```text
//! rbp ─▶ (next, latest call) ─▶ (next, the call before) ─▶ … ─▶ (next, entry routine) ─▶ (the VM's rbp, the VM)
//! ```

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::Reg::{Rax, Rbp, Rcx, Rsp};
use super::Size::Qword;
use super::frames::OUTERMOST_FRAME;
use super::{Alu, Assembler, Reg};
use crate::operand::Condition;

static IS_ON: AtomicBool = AtomicBool::new(false);

/// Turns the chain on. It must be called before any code is made.
pub fn link_frames() {
    IS_ON.store(true, Relaxed);
}

/// Bytes of machine stack that a native call takes.
#[inline]
pub(super) fn call_size() -> u32 {
    if IS_ON.load(Relaxed) { 32 } else { 16 }
}

impl Assembler {
    /// Follows a function's usual prologue, whose record must stay as it is. It changes `rcx`.
    pub(super) fn start_chain(&mut self) {
        if IS_ON.load(Relaxed) {
            self.load_own_address(Rcx);
            self.push(Rcx);
            self.push(Rbp);
            self.mov(Rbp, Rsp);
        }
    }

    /// Drops the record that `start_chain` made. `rsp` must be at `rbp`.
    pub(super) fn end_chain(&mut self) {
        if IS_ON.load(Relaxed) {
            self.alu_immediate(Alu::Add, Qword, Rsp, 16);
        }
    }

    /// Comes before a native call, and changes `rax`.
    pub(super) fn link_call(&mut self) {
        if IS_ON.load(Relaxed) {
            for offset in [8, 0] {
                self.load(Qword, Rax, Rbp.at(offset));
                self.push(Rax);
            }
            self.load_own_address(Rax);
            self.store(Qword, Rbp.at(0), Rsp);
            self.store(Qword, Rbp.at(8), Rax);
        }
    }

    /// Comes after a native call, and changes `rcx`.
    pub(super) fn unlink_call(&mut self) {
        if IS_ON.load(Relaxed) {
            for offset in [0, 8] {
                self.pop(Rcx);
                self.store(Qword, Rbp.at(offset), Rcx);
            }
        }
    }

    /// Makes the native frame that starts at `rsp` the latest call. It changes `rcx`.
    pub(super) fn mend_chain(&mut self) {
        if IS_ON.load(Relaxed) {
            let linked = self.near_label();
            self.load(Qword, Rcx, Rsp.at(0));
            self.store(Qword, Rbp.at(8), Rcx);
            self.lea(Qword, Rcx, Rbp.at(OUTERMOST_FRAME));
            self.alu(Alu::Cmp, Rsp, Rcx);
            self.lea(Qword, Rcx, Rsp.at(16));
            self.jump_if(Condition::NotEqual, linked);
            self.lea(Qword, Rcx, Rbp.at(16));
            self.bind(linked);
            self.store(Qword, Rbp.at(0), Rcx);
        }
    }

    fn load_own_address(&mut self, to: Reg) {
        self.mov_immediate(to, (self.base + self.position().0 as usize) as i64);
    }
}
