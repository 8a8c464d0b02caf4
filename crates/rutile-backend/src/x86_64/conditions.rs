//! Tests, and the branches that act on them. Every test ends in one condition, so a guard has one jump to patch.

use super::Condition::{Above, AboveOrEqual, Below, Equal, NotEqual};
use super::Reg::{Rax, Rcx};
use super::Size::{Byte, Dword, Qword};
use super::emit::Emitter;
use super::routines::FRAME_MARGIN;
use super::*;
use crate::{Branch, IfShape, JumpShape, Label, Patchable, SideExit};
use ir::{Comparison, EdgeId, EdgeKind, Exit, Predicate, Terminator, Test, Type, Val};
use vm::BuiltinType;
use vm::abi::*;

enum Target {
    Exit(SideExit),
    Code(Patchable),
}

impl Emitter<'_> {
    /// Sets the flags, and returns the condition under which the test passes.
    pub fn condition(&mut self, test: Test) -> Condition {
        let condition = match test.predicate {
            Predicate::Compare(comparison, a, b) => {
                let a = self.register(a, Rax);
                match self.immediate(b) {
                    Some(0) => self.asm.test(a, a),
                    _ => self.alu(Alu::Cmp, a, b),
                }
                match comparison {
                    Comparison::Equal => Equal,
                    Comparison::Less => Condition::Less,
                    Comparison::LessOrEqual => Condition::LessOrEqual,
                    Comparison::Greater => Condition::Greater,
                    Comparison::GreaterOrEqual => Condition::GreaterOrEqual,
                    Comparison::Below => Below,
                }
            }
            Predicate::CompareDoubles(comparison, a, b) => self.compare_doubles(comparison, a, b),
            Predicate::AnyBit(value, mask) => {
                let value = self.register(value, Rax);
                self.asm.test_immediate(if mask <= 0xff { Byte } else { Dword }, value, mask as i32);
                NotEqual
            }
            Predicate::AnyBitAt(address, mask) => {
                let address = self.memory(address);
                self.test_bits(address, mask);
                NotEqual
            }
            Predicate::Is(value, known, wanted) => {
                let value = self.register(value, Rax);
                self.test_type(value, known, wanted)
            }
            Predicate::HasShape(value, known, shape) => {
                let value = self.register(value, Rax);
                self.test_heap_object(value, known, |asm| {
                    asm.alu_immediate(Alu::Cmp, Dword, value.at(OBJECT_SHAPE.offset), shape.bits() as i32);
                })
            }
            Predicate::HasRoom(slots) => {
                self.asm.lea(Qword, Rax, STACK.at(slots as i32 * WORD + CFP_SIZE + FRAME_MARGIN));
                self.asm.alu(Alu::Add, Rax, RESERVE);
                if self.is_region() {
                    // Its spill slots take more of the machine's stack than the reserve allows for.
                    self.asm.alu(Alu::Cmp, Reg::Rsp, MACHINE_STACK_LIMIT);
                    self.asm.cmov(Below, Rax, FRAME);
                }
                self.asm.alu(Alu::Cmp, FRAME, Rax);
                Above
            }
            Predicate::Overflows(op, a, b) => {
                self.flag_overflow(op, Rax, a, b);
                Condition::Overflow
            }
            Predicate::CountsDown(counter) => {
                self.asm.count_down(counter);
                Condition::Greater
            }
        };
        if test.expected { condition } else { !condition }
    }

    /// Sets the zero flag if none of the bits is set in the 32 at `address`.
    pub fn test_bits(&mut self, address: Mem, mask: u32) {
        match (0..4).find(|byte| mask & !(0xff << (8 * byte)) == 0) {
            Some(byte) => self.asm.test_immediate(
                Byte,
                Mem { offset: address.offset + byte, ..address },
                (mask >> (8 * byte)) as i32,
            ),
            None => self.asm.test_immediate(Dword, address, mask as i32),
        }
    }

    fn compare_doubles(&mut self, comparison: Comparison, a: Val, b: Val) -> Condition {
        let (a, b) = (self.float(a, Xmm(0)), self.float(b, Xmm(1)));
        // Only "above" is false for NaN, so the greater operand goes first.
        let (first, second, condition) = match comparison {
            Comparison::Less | Comparison::Below => (b, a, Above),
            Comparison::LessOrEqual => (b, a, AboveOrEqual),
            Comparison::Greater => (a, b, Above),
            Comparison::GreaterOrEqual => (a, b, AboveOrEqual),
            Comparison::Equal => {
                self.asm.mov_double(Xmm(0), a);
                self.asm.mask_if_equal(Xmm(0), b);
                self.asm.double_to_bits(Rax, Xmm(0));
                self.asm.test(Rax, Rax);
                return NotEqual;
            }
        };
        self.asm.compare_doubles(first, second);
        condition
    }

    fn test_type(&mut self, value: Reg, known: Type, wanted: Type) -> Condition {
        if let Some(class) = wanted.heap_class() {
            return self.test_heap_object(value, known, |asm| {
                asm.mov_immediate(Rcx, class.address() as i64);
                asm.alu(Alu::Cmp, Rcx, value.at(OBJECT_CLASS.offset));
            });
        }
        let builtin = match wanted {
            Type::FIXNUM => {
                self.asm.test_immediate(Byte, value, FIXNUM_FLAG as i32);
                return NotEqual;
            }
            Type::HEAP => return self.test_heap_object(value, known, |asm| asm.alu(Alu::Cmp, value, value)),
            Type::HEAP_FLOAT => BuiltinType::FLOAT,
            Type::ARRAY => BuiltinType::ARRAY,
            Type::STRING => BuiltinType::STRING,
            Type::HASH => BuiltinType::HASH,
            _ => return self.test_immediate_type(value, wanted),
        };
        self.test_heap_object(value, known, |asm| {
            asm.load(Dword, Rcx, value.at(OBJECT_FLAGS.offset));
            asm.alu_immediate(Alu::And, Dword, Rcx, TYPE_MASK as i32);
            asm.alu_immediate(Alu::Cmp, Dword, Rcx, builtin.0 as i32);
        })
    }

    fn test_immediate_type(&mut self, value: Reg, wanted: Type) -> Condition {
        match wanted {
            Type::FLONUM => {
                self.asm.lea(Dword, Rcx, value.at(-(FLONUM_FLAG as i32)));
                self.asm.test_immediate(Byte, Rcx, FLONUM_MASK as i32);
            }
            Type::STATIC_SYMBOL => self.asm.alu_immediate(Alu::Cmp, Byte, value, SYMBOL_FLAG as i32),
            Type::FALSY => self.asm.test_immediate(Qword, value, !QNIL as i32),
            _ => {
                let only = wanted.only_value().unwrap_or_else(|| unreachable!("no test for {wanted:?}"));
                self.asm.alu_immediate(Alu::Cmp, Qword, value, only.bits() as i32);
            }
        }
        Equal
    }

    /// Jumps to `immediate`, with the zero flag clear, unless `value` is a heap object.
    pub fn skip_unless_heap(&mut self, value: Reg, known: Type, immediate: Label) {
        if known.may_be(Type::IMMEDIATE.without(Type::FALSE)) {
            self.asm.test_immediate(Byte, value, IMMEDIATE_MASK as i32);
            self.asm.jump_if(NotEqual, immediate);
        }
        if known.may_be(Type::FALSE) {
            self.asm.alu_immediate(Alu::Cmp, Qword, value, 1);
            self.asm.jump_if(Below, immediate);
        }
    }

    /// Passes if `value` is a heap object for which `compare` sets the zero flag.
    fn test_heap_object(&mut self, value: Reg, known: Type, compare: impl FnOnce(&mut Assembler)) -> Condition {
        let done = self.asm.near_label();
        self.skip_unless_heap(value, known, done);
        compare(&mut self.asm);
        self.asm.bind(done);
        Equal
    }

    fn target(&mut self, edge: EdgeId) -> Target {
        let edge = &self.function[edge];
        let state = edge.state.map(|&value| self.place(value));
        match edge.kind {
            EdgeKind::Exit(reason) => Target::Exit(self.linker.exit(reason, edge, state)),
            _ => Target::Code(self.linker.link(edge, state)),
        }
    }

    pub fn branch(&mut self, branch: Branch) {
        self.branches.push((self.asm.position(), branch));
        self.asm.branch(branch);
    }

    pub fn leave_if(&mut self, condition: Condition, exit: Exit) {
        let edge = match exit {
            Exit::Edge(edge) => edge,
            Exit::Deopt(snapshot) if self.linker.omits(self.function[snapshot].point.reason, "deopt") => return,
            Exit::Deopt(snapshot) => {
                let label = self.deopt_label(snapshot);
                return self.asm.jump_if(condition, label);
            }
        };
        if matches!(self.function[edge].kind, EdgeKind::Retry(reason) if self.linker.omits(reason, "guard")) {
            return;
        }
        match self.target(edge) {
            Target::Exit(exit) => self.asm.jump_if(condition, exit),
            Target::Code(to) => self.branch(Branch::Guard { condition, to }),
        }
    }

    fn leave(&mut self, edge: EdgeId) {
        match self.target(edge) {
            Target::Exit(exit) => self.asm.jump(exit),
            Target::Code(to) => self.branch(Branch::Jump { to, shape: JumpShape::Jumps }),
        }
    }

    pub fn terminator(&mut self, terminator: &Terminator) {
        match *terminator {
            Terminator::Jump(edge) => self.leave(edge),
            Terminator::If(test, then, otherwise) => {
                let condition = self.condition(test);
                let (Target::Code(then), Target::Code(otherwise)) = (self.target(then), self.target(otherwise)) else {
                    unreachable!("only guards lead to exits");
                };
                self.branch(Branch::If { condition, then, otherwise, shape: IfShape::JumpsToBoth });
            }
            Terminator::Switch(value, ref cases, default) => {
                let (value, no_case) = (self.register(value, Rax), self.asm.far_label());
                self.search(value, cases, no_case, &|emitter, edge| emitter.leave_if(Equal, Exit::Edge(edge)));
                self.asm.bind(no_case);
                self.leave(default);
            }
            Terminator::Enter(ref moves) => self.enter(moves.iter().copied()),
            Terminator::Return(value) => {
                self.copy(Rax, value);
                self.return_value();
            }
            Terminator::Throw(value) => {
                self.copy(Rax, value);
                self.asm.jump(self.routines.throw);
            }
        }
    }

    /// A binary search. Without a match it falls through or jumps to `no_case`. `take` jumps if the flags say equal.
    pub fn search<T: Copy>(&mut self, value: Reg, cases: &[(i64, T)], no_case: Label, take: &dyn Fn(&mut Self, T)) {
        const LINEAR: usize = 3;
        let compare = |emitter: &mut Self, (key, target): (i64, T)| {
            if let Ok(key) = key.try_into() {
                emitter.asm.alu_immediate(Alu::Cmp, Qword, value, key);
            } else {
                emitter.asm.mov_immediate(Rcx, key);
                emitter.asm.alu(Alu::Cmp, value, Rcx);
            }
            take(emitter, target);
        };
        if cases.len() <= LINEAR {
            return cases.iter().for_each(|&case| compare(self, case));
        }
        let (middle, greater) = (cases.len() / 2, self.asm.far_label());
        compare(self, cases[middle]);
        self.asm.jump_if(Condition::Greater, greater);
        self.search(value, &cases[..middle], no_case, take);
        self.asm.jump(no_case);
        self.asm.bind(greater);
        self.search(value, &cases[middle + 1..], no_case, take);
    }
}
