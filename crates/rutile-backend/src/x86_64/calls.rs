//! Calls: to C functions, to Ruby code, and to the collector's barriers.

use super::Condition::{Equal, NotEqual};
use super::Reg::{Rax, Rcx};
use super::Size::Qword;
use super::emit::Emitter;
use super::*;
use crate::{Branch, moves};
use ir::{EdgeId, Place, Type, Val};
use vm::abi::*;

impl Emitter<'_> {
    /// Puts the values in the registers, as if all at once.
    fn fill(&mut self, wanted: impl Iterator<Item = (Val, Reg)>) {
        let (from_registers, from_elsewhere): (Vec<_>, Vec<_>) =
            wanted.partition(|&(value, _)| matches!(self.place(value), Some(Place::Register(_))));
        let from_registers = from_registers.into_iter().map(|(value, to)| (to, self.own(value))).collect();
        moves::sequence(from_registers, Rax, |to, from| self.asm.mov(to, from));
        from_elsewhere.into_iter().for_each(|(value, to)| self.copy(to, value));
    }

    pub fn enter(&mut self, moves: impl Iterator<Item = (Val, Place)>) {
        self.fill(moves.map(|(value, place)| match place {
            Place::Register(index) => (value, value_register(index)),
            _ => unreachable!("a shared block takes values only in registers"),
        }));
    }

    pub fn call_c(&mut self, address: usize, arguments: &[Val]) {
        let (doubles, words): (Vec<_>, Vec<_>) =
            arguments.iter().partition(|&&value| self.function[value].ty == Type::DOUBLE);
        assert!(doubles.len() <= 2, "only the scratch registers carry doubles");
        doubles.into_iter().zip(0..).for_each(|(value, number)| self.copy_float(Xmm(number), value));
        self.fill(words.into_iter().zip(C_ARGUMENTS));
        self.asm.call_address(address);
    }

    pub fn show_frame(&mut self, depth: u8) {
        if depth > 0 {
            self.asm.lea(Qword, Rax, FRAME.at(-i32::from(depth) * CFP_SIZE));
        }
        self.asm.store(Qword, EC.at(EC_CFP.offset), if depth > 0 { Rax } else { FRAME });
    }

    /// A callee returns with its caller's frame in the register, which may be an inlined one.
    fn return_to_root(&mut self, depth: u8) {
        if depth > 0 {
            self.asm.alu_immediate(Alu::Add, Qword, FRAME, i32::from(depth) * CFP_SIZE);
        }
    }

    /// Pops the frame, and returns `rax`.
    pub fn return_value(&mut self) {
        self.return_to_root(1);
        self.show_frame(0);
        self.asm.ret();
    }

    /// The values of the entry's state go in the first registers, in order. So every caller agrees with the callee.
    pub fn call_ruby(&mut self, result: Reg, depth: u8, base: i32, entry: EdgeId) {
        let entry = &self.function[entry];
        let mut passed = Vec::new();
        let state = entry.state.map(|&value| {
            let place = Place::Register(passed.len() as u8);
            passed.push((value, place));
            Some(place)
        });
        self.enter(passed.into_iter());
        self.asm.alu_immediate(Alu::Sub, Qword, FRAME, i32::from(depth + 1) * CFP_SIZE);
        self.show_frame(0);
        self.asm.link_call();
        self.asm.push(STACK);
        self.asm.alu_immediate(Alu::Add, Qword, STACK, base * WORD);
        let to = self.linker.link(entry, state);
        self.branch(Branch::Call { to });
        self.asm.pop(STACK);
        self.asm.unlink_call();
        self.return_to_root(depth);
        self.asm.mov(result, Rax);
    }

    pub fn finish_call(&mut self, result: Reg, started: Val, depth: u8) {
        let done = self.asm.near_label();
        self.copy(result, started);
        self.asm.alu_immediate(Alu::Cmp, Qword, result, QUNDEF as i32);
        self.asm.jump_if(NotEqual, done);
        self.asm.link_call();
        self.asm.push(STACK);
        self.asm.call(self.routines.dispatch.0);
        self.asm.pop(STACK);
        self.asm.unlink_call();
        self.return_to_root(depth);
        self.asm.mov(result, Rax);
        self.asm.bind(done);
    }

    pub fn write_barrier(&mut self, parent: Val, child: Val, known: Type) {
        let (done, child) = (self.asm.near_label(), self.register(child, Rcx));
        self.skip_unless_heap(child, known, done);
        self.copy(Rax, parent);
        self.asm.mov(Rcx, child);
        self.asm.call(self.routines.write_barrier[usize::from(self.holds_doubles())].0);
        self.asm.bind(done);
    }

    pub fn env_barrier(&mut self, env: Val) {
        let (done, env) = (self.asm.near_label(), self.register(env, Rax));
        self.test_bits(env.at(ENV_FLAGS.offset), ENV_NEEDS_BARRIER as u32);
        self.asm.jump_if(Equal, done);
        self.asm.mov(Rax, env);
        self.asm.call(self.routines.remember_env[usize::from(self.holds_doubles())].0);
        self.asm.bind(done);
    }
}
