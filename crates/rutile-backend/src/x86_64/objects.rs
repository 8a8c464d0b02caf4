//! Making Floats and other objects, and taking Floats apart.

use super::Condition::{Equal, NotEqual};
use super::Reg::{Rax, Rcx};
use super::Size::{Byte, Qword};
use super::emit::Emitter;
use super::*;
use crate::Label;
use ir::{Exit, Safepoint, Val};
use vm::Blank;
use vm::abi::*;

/// For the routines that allocate.
fn packed(safepoint: Safepoint) -> i64 {
    i64::from(safepoint.pc.0) << 16 | i64::from(safepoint.stored)
}

impl Emitter<'_> {
    /// A flonum is a double rotated left by three, with the tag over two exponent bits that the third implies.
    /// Zero has a pattern of its own, the least with that third bit set, so one subtraction tells both.
    pub fn unbox_flonum(&mut self, to: Xmm, flonum: Val) {
        self.copy(Rax, flonum);
        self.asm.mov_immediate(Rcx, FLONUM_ZERO as i64);
        self.asm.alu(Alu::Sub, Rcx, Rax);
        self.asm.cmov(Equal, Rax, Rcx);
        self.asm.alu_immediate(Alu::Sbb, Qword, Rax, 0);
        self.asm.shift(Shift::Ror, Rax, 3);
        self.asm.bits_to_double(to, Rax);
    }

    /// A double is a flonum if its exponent starts with 011 or 100, but for the one pattern that stands for zero. The
    /// label is where the others go.
    fn encode_flonum(&mut self, to: Reg, double: Xmm) -> Label {
        let rare = self.slow_label();
        self.asm.double_to_bits(to, double);
        self.asm.shift(Shift::Rol, to, 4);
        self.asm.alu_immediate(Alu::Sub, Qword, to, 0b011);
        self.asm.jump_if(Equal, rare);
        self.asm.test_immediate(Byte, to, 0b110);
        self.asm.jump_if(NotEqual, rare);
        self.asm.alu_immediate(Alu::Xor, Qword, to, 0b101);
        self.asm.shift(Shift::Ror, to, 1);
        rare
    }

    pub fn box_float(&mut self, to: Reg, double: Val, safepoint: Safepoint) {
        let (double, routine) = (self.float(double, Xmm(0)), self.routines.box_float);
        let rare = self.encode_flonum(to, double);
        self.slow_path(rare, move |asm| {
            asm.double_to_bits(Rax, double);
            asm.mov_immediate(Rcx, packed(safepoint));
            asm.call(routine.0);
            asm.mov(to, Rax);
        });
    }

    pub fn box_flonum(&mut self, to: Reg, double: Val, exit: Exit) {
        let Exit::Deopt(snapshot) = exit else { unreachable!("only a region bets on this") };
        let (double, exit) = (self.float(double, Xmm(0)), self.deopt_label(snapshot));
        let rare = self.encode_flonum(to, double);
        self.slow_path(rare, move |asm| {
            asm.double_to_bits(Rax, double);
            asm.test(Rax, Rax);
            asm.jump_if(NotEqual, exit);
            asm.mov_immediate(to, FLONUM_ZERO as i64);
        });
    }

    /// Takes a slot off the free list, unless the collector has more to do than that.
    pub fn new_object(&mut self, to: Reg, blank: Blank, safepoint: Safepoint) {
        let routine = self.routines.allocate[usize::from(self.holds_doubles())];
        let ask_collector = move |asm: &mut Assembler| {
            asm.mov_immediate(Rax, blank.pack() as i64);
            asm.mov_immediate(Rcx, packed(safepoint));
            asm.call(routine.0);
            asm.mov(to, Rax);
        };
        if let Some(heap) = self.linker.heap() {
            let (slow, list) = (self.slow_label(), heap.free_list(blank.size_class));
            self.asm.mov_immediate(Rax, list as i64);
            let flags = i32::try_from(heap.flags.wrapping_sub(list) as i64).map_or_else(
                |_| {
                    self.asm.mov_immediate(Rcx, heap.flags as i64);
                    Rcx.at(0)
                },
                |distance| Rax.at(distance),
            );
            self.test_bits(flags, COLLECTOR_STRESSED | COLLECTOR_HOOKED | COLLECTOR_MARKING);
            self.asm.jump_if(NotEqual, slow);
            self.asm.load(Qword, to, Rax.at(0));
            self.asm.test(to, to);
            self.asm.jump_if(Equal, slow);
            self.asm.load(Qword, Rcx, to.at(FREE_SLOT_NEXT));
            self.asm.store(Qword, Rax.at(0), Rcx);
            self.asm.alu_immediate(Alu::Add, Qword, Rax.at(FREE_LIST_COUNT), 1);
            // The list runs downwards.
            self.asm.prefetch(Rcx.at(-128));
            self.slow_path(slow, ask_collector);
        } else {
            ask_collector(&mut self.asm);
        }
        for (offset, word) in
            [(OBJECT_FLAGS.offset, blank.header()), (OBJECT_CLASS.offset, blank.class.address() as u64)]
        {
            self.asm.mov_immediate(Rax, word as i64);
            self.asm.store(Qword, to.at(offset), Rax);
        }
    }
}
