//! Tests, and the branches that act on them. Every test ends in one condition, so a guard has one jump to patch.

use super::Emitter;
use crate::branch::{Branch, IfShape, JumpShape};
use crate::interface::MacroAssembler;
use crate::operand::Condition::{Below, Equal, NotEqual};
use crate::operand::FloatRegister::{F0, F1};
use crate::operand::Register::{T0, T1};
use crate::operand::{Condition, Register};
use crate::target::{Label, Patchable, SideExit};
use ir::Width::Word;
use ir::{Comparison, EdgeId, EdgeKind, Exit, FrameState, Place, Predicate, Terminator, Test};

enum EdgeTarget {
    Exit(SideExit),
    Code(Patchable),
}

impl Emitter<'_> {
    /// Leaves an outcome, and returns the condition under which the test passes.
    pub(super) fn condition(&mut self, test: Test) -> Condition {
        let condition = match test.predicate {
            Predicate::Compare(comparison, a, b) => {
                let a = self.register(a, T0);
                match self.immediate(b) {
                    Some(0) => self.masm.compare_to_zero(a),
                    Some(immediate) => self.masm.compare_immediate(Word, a, immediate),
                    None => {
                        let b = self.register(b, T1);
                        self.masm.compare(a, b);
                    }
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
            Predicate::CompareDoubles(comparison, a, b) => {
                let (a, b) = (self.float(a, F0), self.float(b, F1));
                self.masm.compare_doubles(comparison, a, b)
            }
            Predicate::AnyBit(value, mask) => {
                let value = self.register(value, T0);
                self.masm.test(value, mask.into());
                NotEqual
            }
            Predicate::AnyBitAt(address, mask) => {
                let address = self.memory(address);
                self.masm.test(address, mask.into());
                NotEqual
            }
            Predicate::CountsDown(counter) => {
                self.masm.count_down(counter);
                Condition::Greater
            }
            Predicate::Is(..) | Predicate::HasShape(..) | Predicate::HasRoom(_) | Predicate::Overflows(..) => {
                self.expander.predicate(self, test.predicate)
            }
        };
        if test.expected { condition } else { !condition }
    }

    /// Puts the values of a callee's entry state in the first registers, in order, so that every caller agrees with the
    /// callee. Returns the state to give to `call_entry`.
    pub fn pass_arguments(&mut self, entry: EdgeId) -> FrameState<Place> {
        let mut passed = Vec::new();
        let state = self.function[entry].state.map(|&value| {
            let place = Place::Register(passed.len() as u8);
            passed.push((value, place));
            Some(place)
        });
        self.enter(passed.into_iter());
        state
    }

    /// Calls the code that the edge leads to.
    pub fn call_entry(&mut self, entry: EdgeId, state: FrameState<Place>) {
        let to = self.linker.link(&self.function[entry], state);
        self.branch(Branch::Call { to });
    }

    fn target(&mut self, edge: EdgeId) -> EdgeTarget {
        let edge = &self.function[edge];
        let state = edge.state.map(|&value| self.place(value));
        match edge.kind {
            EdgeKind::Exit(reason) => EdgeTarget::Exit(self.linker.exit(reason, edge, state)),
            _ => EdgeTarget::Code(self.linker.link(edge, state)),
        }
    }

    fn branch(&mut self, branch: Branch) {
        self.branches.push((self.masm.position(), branch));
        self.masm.branch(branch);
    }

    /// Takes the exit if the condition holds. Only an edge keeps the outcome.
    pub fn leave_if(&mut self, condition: Condition, exit: Exit) {
        let edge = match exit {
            Exit::Edge(edge) => edge,
            Exit::Deopt(snapshot) if self.linker.omits(self.function[snapshot].point.reason, "deopt") => return,
            Exit::Deopt(snapshot) => {
                let label = self.deopt_label(snapshot);
                return self.masm.conclude_if(condition, label);
            }
        };
        if matches!(self.function[edge].kind, EdgeKind::Retry(reason) if self.linker.omits(reason, "guard")) {
            return;
        }
        match self.target(edge) {
            EdgeTarget::Exit(exit) => self.masm.jump_if(condition, exit),
            EdgeTarget::Code(to) => self.branch(Branch::Guard { condition, to }),
        }
    }

    fn leave(&mut self, edge: EdgeId) {
        match self.target(edge) {
            EdgeTarget::Exit(exit) => self.masm.jump(exit),
            EdgeTarget::Code(to) => self.branch(Branch::Jump { to, shape: JumpShape::Jumps }),
        }
    }

    pub(super) fn terminator(&mut self, terminator: &Terminator) {
        match *terminator {
            Terminator::Jump(edge) => self.leave(edge),
            Terminator::If(test, then, otherwise) => {
                let condition = self.condition(test);
                let (EdgeTarget::Code(then), EdgeTarget::Code(otherwise)) = (self.target(then), self.target(otherwise))
                else {
                    unreachable!("only guards lead to exits");
                };
                self.branch(Branch::If { condition, then, otherwise, shape: IfShape::JumpsToBoth });
            }
            Terminator::Switch(value, ref cases, default) => {
                let (value, no_case) = (self.register(value, T0), self.masm.far_label());
                self.search(value, cases, no_case, &|emitter, edge| emitter.leave_if(Equal, Exit::Edge(edge)));
                self.masm.bind(no_case);
                self.leave(default);
            }
            Terminator::Enter(ref moves) => self.enter(moves.iter().copied()),
            Terminator::Return(value) => {
                self.copy(T0, value);
                self.expander.return_value(&mut self.masm);
            }
            Terminator::Throw(value) => {
                self.copy(T0, value);
                self.expander.throw_value(&mut self.masm);
            }
        }
    }

    /// A binary search. Without a match it falls through or jumps to `no_case`. `take` jumps if the outcome is `Equal`.
    pub(super) fn search<T: Copy>(
        &mut self,
        value: Register,
        cases: &[(i64, T)],
        no_case: Label,
        take: &dyn Fn(&mut Self, T),
    ) {
        const LINEAR: usize = 3;
        let compare = |emitter: &mut Self, (key, target): (i64, T)| {
            if let Ok(key) = key.try_into() {
                emitter.masm.compare_immediate(Word, value, key);
            } else {
                emitter.masm.mov_immediate(T1, key);
                emitter.masm.compare(value, T1);
            }
            take(emitter, target);
        };
        if cases.len() <= LINEAR {
            return cases.iter().for_each(|&case| compare(self, case));
        }
        let (middle, greater) = (cases.len() / 2, self.masm.far_label());
        compare(self, cases[middle]);
        self.masm.jump_if(Condition::Greater, greater);
        self.search(value, &cases[..middle], no_case, take);
        self.masm.jump(no_case);
        self.masm.bind(greater);
        self.search(value, &cases[middle + 1..], no_case, take);
    }
}
