//! Keeps up the [chain of frame pointers](crate::chain), which starts at `x29`.

use super::encode::{Alu, Direction, Insn};
use super::frames::OUTERMOST_FRAME;
use super::operand::{Data, Mem, Reg};
use super::relative::Relative;
use super::{Assembler, ENTRY_FRAME, LINK, SP, X16, X17, ZERO};
use crate::chain;
use crate::operand::Condition;

/// Where C's record is kept, from `x29`, while the first is the chain's.
const C_RECORD: i32 = 16;

impl Assembler {
    fn access_record(&mut self, direction: Direction, [next, call]: [Reg; 2], base: Reg, offset: i32) {
        self.emit(Insn::Pair(direction, Data::Word(next), Data::Word(call), Mem::Offset(base, offset)));
    }

    /// Follows the store of C's record at `sp`, and puts one for the entry routine in its place.
    pub(super) fn start_chain(&mut self) {
        if chain::is_on() {
            self.access_record(Direction::Store, [ENTRY_FRAME, LINK], SP, C_RECORD);
            self.add(X16, SP, C_RECORD);
            self.put_shortest(Relative::Address(X17), self.here());
            self.access_record(Direction::Store, [X16, X17], SP, 0);
        }
    }

    /// Puts C's record back at `sp`.
    pub(super) fn end_chain(&mut self) {
        if chain::is_on() {
            self.access_record(Direction::Load, [X16, X17], SP, C_RECORD);
            self.access_record(Direction::Store, [X16, X17], SP, 0);
        }
    }

    /// Comes before a native call, whose return address is in `x30`.
    pub(super) fn link_call(&mut self) {
        self.access_record(Direction::Load, [X16, X17], ENTRY_FRAME, 0);
        self.push(X16, X17);
        self.mov(X16, SP);
        self.access_record(Direction::Store, [X16, LINK], ENTRY_FRAME, 0);
    }

    pub(super) fn unlink_call(&mut self) {
        self.pop(X16, X17);
        self.access_record(Direction::Store, [X16, X17], ENTRY_FRAME, 0);
    }

    /// Makes the native frame that starts at `sp` the latest call.
    pub(super) fn mend_chain(&mut self) {
        if chain::is_on() {
            self.add(X16, ENTRY_FRAME, OUTERMOST_FRAME);
            self.alu(Alu::Subs, ZERO, SP, X16);
            self.add(X16, ENTRY_FRAME, C_RECORD);
            self.add(X17, SP, 16);
            self.emit(Insn::Select(Condition::Equal.into(), X16, X16, X17));
            self.load(Data::Word(X17), SP.at(0));
            self.access_record(Direction::Store, [X16, X17], ENTRY_FRAME, 0);
        }
    }
}
