//! Which calls are inlined, and entering and leaving their frames.

use std::rc::Rc;

use super::Inlining;
use super::order::InstructionOrder;
use crate::lower::builder::Builder;
use crate::lower::builder::frames::{AbstractFrame, LocalCells, VariableCell};
use crate::lower::builder::scope::EnvAccess;
use crate::lower::call::{Block, Link, NewFrame};
use crate::lower::{Dependency, Stop, Try, control, require};
use crate::observe::stats::Path;
use ir::Site;
use ir::{Activation, ActivationId, Op, Reason, Scope, Slot, Special, Type, Val};
use vm::abi::*;
use vm::{Iseq, IseqKind, Pc};

/// Sizes are in words of bytecode that have run. A call costs about as much code as the first.
const TINY: usize = 32;
const METHOD_LIMIT: usize = 400;
const BLOCK_LIMIT: usize = 1500;
/// For a method that calls C code, and so may need its frame anyway.
const CALLER_LIMIT: usize = 64;
const BUDGET: usize = 6000;
/// What a call from an inlined frame is charged, and how many may come before no more methods that make one are taken.
const CALL_COST: usize = 16;
const CALL_BUDGET: usize = 40;
/// Nothing is inlined into a region of more IR instructions.
const SIZE_LIMIT: usize = 8000;
/// Past this size, a region takes no more methods that call unless it has so many instructions for each call. Allocating
/// registers needs a kilobyte for each instruction, and a region that is mostly calls gains little by growing.
const MODEST_SIZE: usize = 1000;
const SIZE_PER_CALL: usize = 100;
const DEPTH_LIMIT: u8 = 12;
/// How many frames of one method there may be, and how much may have been spent before the last.
const RECURSION_LIMIT: usize = 3;
const RECURSION_BUDGET: usize = 400;
/// Later cases of a polymorphic site are inlined only if they are tiny.
const CASE_LIMIT: u8 = 4;
/// Safepoints count stack slots in 16 bits.
const STACK_LIMIT: usize = 4096;

impl Builder<'_> {
    /// `passes_block` is for a call whose block can be inlined only if the callee is.
    pub fn wants_to_inline(&mut self, iseq: Iseq, entry: Pc, passes_block: bool) -> bool {
        if !self.can_inline() {
            return false;
        }
        let Some(profile) = self.oracle.profile(iseq).map(|profile| profile.borrow()) else { return false };
        let (size, has_run, first_call) = (profile.size(), profile.has_run(entry), profile.first_call);
        drop(profile);
        let may_call = first_call.is_some();
        let before_call = |call| iseq.instructions().take_while(move |&(pc, _)| pc < call);
        let always_calls = first_call
            .is_some_and(|call| size > TINY || before_call(call).all(|(_, it)| it.instruction.target().is_none()));
        let is_possible = has_run
            && self.oracle.has_private_locals(iseq)
            && !iseq.params().forwards
            && iseq.local_count() <= Slot::TRACKED
            && self.size() < SIZE_LIMIT
            && self.frame.level() < DEPTH_LIMIT
            && self.frame.current().base + self.depth() + iseq.stack_max() < STACK_LIMIT;
        let is_block = iseq.kind() == IseqKind::Block;
        let copies = (0..=self.frame.level()).filter(|&depth| self.iseq_at(depth) == Some(iseq)).count();
        // An iterator inside its own block is no recursion.
        let recurses = copies > 0 && !passes_block;
        let spent = self.region().spent + size;
        is_possible
            && match size {
                _ if recurses => copies < RECURSION_LIMIT && spent < RECURSION_BUDGET,
                _ if may_call && self.region().calls > if always_calls { CALL_BUDGET } else { 4 * CALL_BUDGET } => {
                    false
                }
                _ if may_call && self.size() > MODEST_SIZE && self.size() < self.region().calls * SIZE_PER_CALL => {
                    false
                }
                0..=TINY => spent < BUDGET * 3 / 2,
                _ if self.attempt.misses >= CASE_LIMIT || self.attempt.careful || spent > BUDGET => false,
                _ if is_block => size <= BLOCK_LIMIT,
                _ if passes_block => size <= METHOD_LIMIT,
                _ => size <= if may_call { CALLER_LIMIT } else { METHOD_LIMIT } && self.oracle.is_warm(iseq),
            }
    }

    /// A call from an inlined frame has to write that frame, which is about what inlining saved.
    pub fn charge_for_call(&mut self) {
        if self.frame.level() > 0 {
            self.region().calls += 1;
            self.region().spent += CALL_COST;
        }
    }

    /// Makes sure that the current frame's stack can grow to this many slots.
    pub fn need_room(&mut self, slots: usize) {
        if !self.is_region() {
            return self.exit_unless(ir::Test::that(ir::Predicate::HasRoom(slots as u32)), Reason::StackLimit);
        }
        let frames = usize::from(self.frame.level()) * (CFP_SIZE / WORD) as usize;
        let slots = self.frame.current().base + slots + frames;
        self.region().room = self.region().room.max(slots);
    }

    /// Goes on at `entry` in a virtual frame. The call's operands have been taken off the stack.
    pub fn inline(&mut self, new: NewFrame, copy: u16, entry: Pc, params: &[Val]) {
        let (special, word, owner) = match new.link {
            Link::Block(Block::None) => (Special::NoBlock, None, None),
            Link::Block(Block::Literal(owner, iseq)) => (Special::Literal(owner, iseq.into()), None, None),
            Link::Block(block) if let Some(symbol) = block.as_symbol(self) => {
                (Special::Symbol(symbol.into()), None, None)
            }
            Link::Block(Block::Handler(handler)) => (Special::Unknown, Some(handler), None),
            Link::Parent(parent) => (Special::Parent(parent), None, None),
            Link::Given(parent) => (Special::Given, Some(parent), None),
            Link::Environment(parent, owner) => (Special::Unknown, Some(parent), owner),
        };
        let mut activation = Activation {
            iseq: new.iseq.map(Into::into),
            copy,
            method: new.method.into(),
            flags: new.flags as u32,
            special,
            base: 0,
            caller: self.frame.current().activation,
            call: self.pc,
            resume: self.next,
            below: self.depth() as u16,
        };
        let count = new.iseq.map_or(0, Iseq::local_count);
        let offset = self.depth() + usize::from(activation.keeps_receiver_on_stack()) + count + ENV_WORDS as usize;
        self.need_room(offset + new.iseq.map_or(8, Iseq::stack_max));
        let base = self.frame.current().base + offset;
        activation.base = base as u16;

        self.oracle.keep(new.method);
        if let Special::Literal(_, block) = special {
            self.oracle.keep(block.open().value());
        }
        let order = new.iseq.map_or_else(|| Rc::new(InstructionOrder::of_template()), |iseq| self.take_in(iseq, entry));
        let serial = self.region().serial;
        let call = self.key(self.pc, serial);
        self.region().inlinings.push(Inlining { call, order, owner });
        let id = ActivationId(self.graph.activations.len().try_into().expect("the budget is smaller"));
        self.graph.activations.push(activation);

        let nil = self.nil();
        let cells =
            (0..count).rev().map(|index| params.get(index).map_or(nil, |&value| VariableCell::Held(value))).collect();
        let locals = LocalCells { cells, unstored: u32::MAX.unbounded_shr(u32::BITS - count as u32) };
        let (receiver, special) = (VariableCell::Held(new.receiver), word.map(VariableCell::Held));
        self.frame.list.push(AbstractFrame {
            activation: id,
            base,
            receiver,
            special,
            locals,
            stack: Vec::new(),
            stored: 0,
        });
        (self.pc, self.next) = (entry, entry);
        self.find_iseq();
    }

    fn take_in(&mut self, iseq: Iseq, entry: Pc) -> Rc<InstructionOrder> {
        self.oracle.depend(Dependency::Code(iseq));
        self.region().spent += self.oracle.profile(iseq).map_or(0, |profile| profile.borrow().size());
        self.count(if iseq.kind() == IseqKind::Block { Path::InlinedBlock } else { Path::InlinedFrame });
        self.order_of(iseq, entry)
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

    /// Whether the current frame can call a block that is written in one of the region's frames.
    pub fn passes_own_block(&self) -> bool {
        let level = if self.is_in_template() { 0 } else { self.iseq.home().1 };
        let is_literal = |depth| matches!(self.activation_at(depth).special, Special::Literal(..));
        matches!(self.reach(level), EnvAccess::Known(Scope::Frame(depth)) if is_literal(depth))
    }

    /// A `break` or a `return` in a block is a jump, if its target is in the region and no `ensure` is in between.
    pub fn throw_directly(&mut self, state: u32) -> Try {
        let parent = |b: &Self, depth: u8| match *b.activation_at(depth) {
            Activation { special: Special::Parent(parent), flags, .. } if u64::from(flags) & FRAME_LAMBDA == 0 => {
                Ok(parent)
            }
            _ => Err(Stop::Decline),
        };
        let level = self.frame.level();
        let mut target = parent(self, level)?;
        let first_dropped = match state {
            THROW_BREAK => {
                let resume = self.activation_at(target + 1).resume;
                require(self.iseq_at(target).is_some_and(|iseq| iseq.resumes_break_at(self.iseq, resume)))?;
                target + 1
            }
            THROW_RETURN => {
                while self.iseq_at(target).is_some_and(|iseq| iseq.kind() != IseqKind::Method) {
                    target = parent(self, target)?;
                }
                target
            }
            _ => return Err(Stop::Decline),
        };
        let is_plain =
            |depth| !self.iseq_at(depth).is_some_and(Iseq::has_ensure) && !self.inlining_at(depth).order.is_traced;
        require((first_dropped..=level).all(is_plain))?;
        self.count(Path::DirectBreak);
        let value = self.peek(0);
        match first_dropped.checked_sub(1) {
            Some(caller) => self.return_to(caller, value),
            None => {
                control::poll(self);
                control::return_from_root(self, value);
            }
        }
        Ok(())
    }

    fn yields_for_root(&self, level: u32) -> bool {
        self.is_region() && self.reach(level) == EnvAccess::Known(Scope::Frame(0)) && !self.is_shared(Scope::Frame(0))
    }

    /// The block that a `yield` for the method `level` blocks out calls, if the region's entry has checked that.
    pub fn block_of_root(&self, level: u32) -> Option<Iseq> {
        self.region.as_ref()?.plans.given.filter(|_| self.yields_for_root(level))
    }

    /// If the root yields to only this block, the next build checks that on entry, and can hold the block's variables.
    pub fn consider_block_of_root(&mut self, level: u32, block: Iseq) {
        if !self.yields_for_root(level) || self.attempt.misses > 0 || self.expects_other_answers(Reason::Identity) {
            return;
        }
        let Activation { iseq: Some(iseq), copy, call: pc, .. } = *self.activation_at(0) else { return };
        if self.oracle.profile(iseq.open()).is_some_and(|profile| {
            profile.borrow().failures(Site { iseq: iseq.open(), copy, pc }, Reason::Iterator) == 0
        }) {
            (self.region().plans.given, self.region().is_unsettled) = (Some(block), true);
        }
    }

    /// Whether the `sum` whose template this is adds Floats. With `does`, it is known to from now on.
    pub fn sums_floats(&mut self, does: bool) -> bool {
        let call = self.inlining_at(self.frame.level()).call.clone();
        let region = self.region();
        let did = region.plans.float_sums.contains(&call);
        if does && !did {
            region.plans.float_sums.push(call);
            region.is_unsettled = true;
        }
        did
    }
}
