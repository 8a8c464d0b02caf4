//! Inlined frames, as lowerings see them. Which calls are inlined is up to the mode's `Inliner`.

use std::cell::RefCell;

use super::Builder;
use super::mode::Inliner;
use super::scope::EnvAccess;
use crate::lower::call::NewFrame;
use crate::lower::{Try, need};
use ir::{Activation, BlockId, Op, Scope, Special, Test, Type, Val};
use vm::{Iseq, Method, Pc};

/// The ways out of a quick path, for `Builder::quickly_or`.
#[derive(Default)]
pub struct Doubts(pub(in crate::lower) RefCell<Vec<BlockId>>);

impl Doubts {
    /// Takes the slow path unless the test passes. The quick one must have changed nothing yet.
    pub fn give_up_unless(&self, b: &mut Builder, test: Test) {
        self.0.borrow_mut().push(b.inliner().branch_off(b, test));
    }
}

impl<'a> Builder<'a> {
    /// Whether calls and iterators can be inlined at all. `wants_to_inline` decides about one callee.
    pub fn can_inline(&self) -> bool {
        self.mode.inliner().is_some()
    }

    fn inliner(&self) -> &'a dyn Inliner {
        self.mode.inliner().expect("the lowering has asked whether it can inline")
    }

    pub fn wants_to_inline(&self, iseq: Iseq, entry: Pc, passes_block: bool) -> bool {
        self.mode.inliner().is_some_and(|inliner| inliner.wants_to_inline(self, iseq, entry, passes_block))
    }

    pub fn inline(&mut self, new: NewFrame, copy: u16, entry: Pc, params: &[Val]) {
        self.inliner().inline(self, new, copy, entry, params);
    }

    pub fn call_framelessly(&mut self, callee: (Method, Iseq), arguments: &[Val], operands: usize) -> Try {
        need(self.mode.inliner())?.call_framelessly(self, callee, arguments, operands)
    }

    /// The depth of the frame whose return ends the code.
    pub fn outermost_level(&self) -> u8 {
        self.capabilities.is_frameless.into()
    }

    pub fn throw_directly(&mut self, state: u32) -> Try {
        need(self.mode.inliner())?.throw_directly(self, state)
    }

    pub fn aside(&mut self, test: Test, then: impl FnOnce(&mut Builder)) -> bool {
        self.inliner().aside(self, test, Box::new(then))
    }

    /// Whether `either` can be used for a helper that may allocate.
    pub fn can_branch_around_allocation(&self) -> bool {
        self.can_inline() && self.innermost_handler().is_none_or(|(depth, _)| usize::from(depth) < self.frame.pushed)
    }

    pub fn either(&mut self, test: Test, usual: impl Fn(&mut Builder), rare: impl Fn(&mut Builder)) {
        let quick = |b: &mut Builder, doubts: &Doubts| {
            doubts.give_up_unless(b, test);
            usual(b);
            None
        };
        self.inliner().either(self, &quick, &|b| {
            rare(b);
            None
        });
    }

    /// What `quick` gives, unless that gives up. Then it is what `slow` gives.
    pub fn quickly_or(
        &mut self,
        quick: impl Fn(&mut Builder, &Doubts) -> Val,
        slow: impl Fn(&mut Builder) -> Val,
    ) -> Val {
        self.inliner().either(self, &|b, doubts| Some(quick(b, doubts)), &|b| Some(slow(b))).expect("both give a value")
    }

    pub fn block_of_root(&self, level: u32) -> Option<Iseq> {
        self.mode.inliner()?.block_of_root(self, level)
    }

    pub fn consider_block_of_root(&mut self, level: u32, block: Iseq) {
        if let Some(inliner) = self.mode.inliner() {
            inliner.consider_block_of_root(self, level, block);
        }
    }

    pub fn sums_floats(&mut self, does: bool) -> bool {
        self.inliner().sums_floats(self, does)
    }

    /// Makes sure that the VM's stack has room for the inlined frames, if there can be any, before the VM pushes another.
    pub fn need_room_for_inlined_frames(&mut self) {
        if self.can_inline() {
            self.need_room(1);
        }
    }

    /// Describes the frame at `depth`. Only a mode that inlines has activations.
    pub fn activation_at(&self, depth: u8) -> &Activation {
        &self.graph.activations[self.frame.list[usize::from(depth)].activation.index()]
    }

    /// `None` for an iterator's C frame.
    pub fn iseq_at(&self, depth: u8) -> Option<Iseq> {
        if depth == 0 { Some(self.root) } else { self.activation_at(depth).code() }
    }

    /// Whether the current frame is that of an inlined C iterator, whose code is a template and not bytecode.
    pub fn is_in_template(&self) -> bool {
        self.iseq_at(self.frame.level()).is_none()
    }

    /// Sets `iseq` for the current frame. A template goes by the ISEQ that called it.
    pub fn find_iseq(&mut self) {
        self.iseq = (0..=self.frame.level()).rev().find_map(|depth| self.iseq_at(depth)).expect("the root has one");
    }

    /// Whether the current frame can call a block that is written in the root or in an inlined frame.
    pub(super) fn passes_own_block(&self) -> bool {
        if self.frame.level() == 0 {
            return false;
        }
        let level = if self.is_in_template() { 0 } else { self.iseq.home().1 };
        let is_literal = |depth| matches!(self.activation_at(depth).special, Special::Literal(..));
        matches!(self.reach(level), EnvAccess::Known(Scope::Frame(depth)) if is_literal(depth))
    }

    /// Drops the frames deeper than `depth`, whose call gives `result`.
    pub fn return_to(&mut self, depth: u8, result: Val) {
        let Activation { call, resume, .. } = *self.activation_at(depth + 1);
        self.drop_frames(depth);
        (self.pc, self.next) = (call, resume);
        self.push(result);
    }

    fn drop_frames(&mut self, depth: u8) {
        self.act();
        self.frame.list.truncate(usize::from(depth) + 1);
        if self.frame.pushed > self.frame.list.len() {
            self.frame.pushed = self.frame.list.len();
            self.append(Op::ShowFrame(depth), Type::NOTHING);
            self.forget_published();
        }
        self.find_iseq();
    }
}
