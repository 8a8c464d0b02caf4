//! Keeps up the [chain of frame pointers](crate::chain), which starts at `rbp`.

use super::Reg::{Rax, Rbp, Rcx, Rsp};
use super::Size::Qword;
use super::frames::OUTERMOST_FRAME;
use super::{Alu, Assembler, Reg};
use crate::chain;
use crate::operand::Condition;

impl Assembler {
    /// Follows a function's usual prologue, whose record must stay as it is. It changes `rcx`.
    pub(super) fn start_chain(&mut self) {
        if chain::is_on() {
            self.load_own_address(Rcx);
            self.push(Rcx);
            self.push(Rbp);
            self.mov(Rbp, Rsp);
        }
    }

    /// Drops the record that `start_chain` made. `rsp` must be at `rbp`.
    pub(super) fn end_chain(&mut self) {
        if chain::is_on() {
            self.alu_immediate(Alu::Add, Qword, Rsp, 16);
        }
    }

    /// Comes before a native call, and changes `rax`.
    pub(super) fn link_call(&mut self) {
        if chain::is_on() {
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
        if chain::is_on() {
            for offset in [0, 8] {
                self.pop(Rcx);
                self.store(Qword, Rbp.at(offset), Rcx);
            }
        }
    }

    /// Makes the native frame that starts at `rsp` the latest call. It changes `rcx`.
    pub(super) fn mend_chain(&mut self) {
        if chain::is_on() {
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
