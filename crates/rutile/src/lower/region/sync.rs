//! Making virtual frames real: by stores, before something could see them, or by a snapshot, on the way out.

use crate::lower::builder::Builder;
use crate::lower::builder::frames::VariableCell;
use crate::lower::call::{Block, Link, NewFrame};
use crate::runtime::iterators;
use ir::{
    Base, Exit, Kept, Op, Point, Reason, Rebuilt, Safepoint, Scope, Snapshot, Special, Type, Val, Variable, Width,
};
use vm::Value;
use vm::abi::*;

impl Builder<'_> {
    /// An exit to the start of the current instruction.
    pub fn deopt(&mut self, reason: Reason) -> Exit {
        assert!(self.is_asking(), "an instruction cannot start over once it has acted");
        let keeps_reason =
            matches!(reason, Reason::Float | Reason::Interrupt | Reason::Hoisted | Reason::Frame | Reason::Tracing);
        let point = Point {
            reason: if self.is_in_template() && !keeps_reason && reason != Reason::Invalidated {
                Reason::Iterator
            } else {
                reason
            },
            activation: self.frame.current().activation,
            pc: self.pc,
            depth: self.depth() as u16,
            pushed: self.frame.pushed as u8,
            after_c_method: self.frame.after_c_method,
        };
        let mut snapshot = Snapshot { point, values: Vec::new(), objects: Vec::new() };
        for variable in self.frame.variables() {
            if self.frame.is_stored(variable) {
                continue;
            }
            let starts_as_nil = matches!(variable, Variable::Local(Scope::Frame(depth), _) if depth >= point.pushed);
            let object = match *self.frame.cell(variable) {
                VariableCell::InFrame(_) => unreachable!("{variable:?} is nowhere"),
                VariableCell::Either(double, other) => Rebuilt::Either(double, other),
                VariableCell::Held(value) => match (self.definition(value), self.type_of(value)) {
                    (_, Type::NIL) if starts_as_nil => continue,
                    (&Op::BoxFlonum(double, _), _) => Rebuilt::Float(double),
                    (_, Type::DOUBLE) => Rebuilt::Float(value),
                    _ => {
                        snapshot.values.push((variable, Kept::Value(value)));
                        continue;
                    }
                },
            };
            let index = snapshot.objects.iter().position(|other| *other == object).unwrap_or_else(|| {
                snapshot.objects.push(object);
                snapshot.objects.len() - 1
            });
            snapshot.values.push((variable, Kept::Rebuilt(index as u16)));
        }
        Exit::Deopt(self.graph.code.add_snapshot(snapshot))
    }

    /// Boxing may deoptimize or collect, so it comes before the first store.
    fn box_unstored(&mut self, wanted: impl Fn(&Self, Variable) -> bool) -> Vec<Variable> {
        let mut variables = self.frame.variables();
        variables.retain(|&variable| !self.frame.is_stored(variable) && wanted(self, variable));
        for &variable in &variables {
            let value = self.read_variable(variable);
            self.boxed(value);
        }
        variables
    }

    /// Pushes the frames that are virtual. The current one's operand stack stays as it is.
    pub fn show_frames(&mut self) {
        if !self.frame.is_virtual() {
            return;
        }
        let (first, level) = (self.frame.pushed as u8, self.frame.level());
        self.box_unstored(|_, variable| match variable {
            Variable::Receiver(_) => true,
            Variable::Stack(depth, _) => depth + 1 >= first && depth < level,
            Variable::Local(Scope::Frame(depth), _) => depth >= first,
            _ => false,
        });
        for depth in first..=level {
            self.write_frame(depth);
        }
        self.unlist_virtual_frames();
        self.frame.pushed = self.frame.list.len();
        self.append(Op::ShowFrame(level), Type::NOTHING);
    }

    fn write_frame(&mut self, depth: u8) {
        let activation = *self.activation_at(depth);
        let waiting = self.frame.list[usize::from(depth) - 1].base as u16 + activation.below;
        self.store_stack_of(depth - 1, activation.below.into());
        self.publish_at(depth - 1, Safepoint { pc: activation.resume, stored: waiting });
        self.forget_published();

        let receiver = self.read_variable(Variable::Receiver(depth));
        if activation.keeps_receiver_on_stack() {
            self.append(Op::Store(Base::Stack.at(i32::from(waiting) * WORD), Width::Word, receiver), Type::NOTHING);
        }
        for index in 0..self.frame.list[usize::from(depth)].locals.cells.len() {
            self.store_variable(Variable::Local(Scope::Frame(depth), index as u8));
        }
        let link = match activation.special {
            Special::Symbol(symbol) => Link::Block(Block::Handler(self.constant(symbol.open()))),
            Special::NoBlock => Link::Block(Block::None),
            Special::Literal(owner, iseq) => Link::Block(Block::Literal(owner, iseq.open())),
            Special::Parent(parent) => Link::Parent(parent),
            Special::Given | Special::Unknown => Link::Environment(self.read_variable(Variable::Special(depth)), None),
        };
        let frame = NewFrame {
            iseq: activation.code(),
            receiver,
            method: activation.method.open(),
            link,
            flags: activation.flags.into(),
        };
        frame.write_at(self, depth, activation.base.into(), iterators::continuation());
    }

    /// Completes the frames, but for the current one's operand stack.
    pub fn store_locals(&mut self) {
        if self.is_region() {
            let locals = self.box_unstored(|_, variable| matches!(variable, Variable::Local(..)));
            self.show_frames();
            for variable in locals {
                if !self.frame.is_stored(variable) {
                    self.store_variable(variable);
                }
            }
        }
    }

    pub fn store_shared_locals(&mut self) {
        if self.is_region() {
            let shared =
                self.box_unstored(|b, variable| matches!(variable, Variable::Local(scope, _) if b.is_shared(scope)));
            shared.into_iter().for_each(|variable| self.store_variable(variable));
        }
    }

    /// The Procs whose environments nothing else is keeping alive.
    pub fn inlined_procs(&self) -> Vec<Val> {
        (self.frame.pushed as u8..=self.frame.level()).filter_map(|depth| self.inlining_at(depth).owner).collect()
    }

    pub(super) fn nil(&mut self) -> VariableCell {
        VariableCell::Held(self.constant(Value::NIL))
    }
}
