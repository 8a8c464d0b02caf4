//! Which calls are inlined, and entering and leaving their frames.

use super::RegionMode;
use crate::lower::builder::mode::{Inliner, QuickPath};
use std::rc::Rc;

use super::RegionBuild;
use super::order::InstructionOrder;
use super::paths::PathState;
use crate::lower::builder::Builder;
use crate::lower::builder::frames::{AbstractFrame, LocalCells, VariableCell};
use crate::lower::builder::scope::EnvAccess;
use crate::lower::call::{Block, FrameLink, NewFrame};
use crate::lower::{Dependency, Stop, Try, control, require};
use crate::observe::stats::Path;
use ir::Site;
use ir::{Activation, ActivationId, BlockId, End, Reason, Scope, Slot, Special, Test, Val};
use vm::abi::*;
use vm::{Iseq, IseqKind, Method, Pc, Value};

/// Sizes are in words of bytecode that have run. A call costs about as much code as inlining a tiny callee.
const TINY: usize = 32;
const METHOD_LIMIT: usize = 400;
const BLOCK_LIMIT: usize = 1500;
/// The limit for a method that calls C code on some paths, and so may need its frame anyway.
const CALLER_LIMIT: usize = 200;
/// The limit for one that is known to.
pub const FRAMED_LIMIT: usize = 16;
const BUDGET: usize = 6000;
/// What a call from an inlined frame is charged, and how many may come before no more methods that make one are taken.
const CALL_COST: usize = 16;
const CALL_BUDGET: usize = 40;
/// Nothing is inlined into a region of more IR instructions.
const SIZE_LIMIT: usize = 8000;
/// Any region has room for this many, and for this many times its room in blocks and the methods that yield to them.
const LEAST_ROOM: usize = 400;
const ROOM_FOR_BLOCKS: usize = 3;
const DEPTH_LIMIT: u8 = 12;
/// How many frames of one method there may be, and how much may have been spent before the last.
const RECURSION_LIMIT: usize = 3;
const RECURSION_BUDGET: usize = 400;
/// Later cases of a polymorphic site are inlined only if they are tiny.
const CASE_LIMIT: u8 = 4;
/// Safepoints count stack slots in 16 bits.
const STACK_LIMIT: usize = 4096;

fn yields_for_root(b: &Builder, level: u32) -> bool {
    b.reach(level) == EnvAccess::Known(Scope::Frame(0)) && !b.is_shared(Scope::Frame(0))
}

pub fn can_be_virtual(b: &Builder, iseq: Iseq, entry: Pc) -> bool {
    b.oracle.profile(iseq).is_some_and(|profile| profile.borrow().has_run(entry))
        && b.oracle.has_private_locals(iseq)
        && !iseq.params().forwards
        && iseq.local_count() <= Slot::TRACKED
}

impl RegionMode {
    /// A call from an inlined frame has to write that frame, which is about what inlining saved.
    pub(super) fn charge_for_call(&self, b: &Builder) {
        if b.frame.level() > 0 {
            let mut state = self.state();
            state.calls += 1;
            state.spent += CALL_COST;
        }
    }

    /// Whether the region has used up its room, or is as deep as it may be.
    pub(super) fn is_crowded(&self, b: &Builder) -> bool {
        b.size() > self.room.clamp(LEAST_ROOM, SIZE_LIMIT)
            || b.frame.level() >= DEPTH_LIMIT
            || self.state().spent > BUDGET
    }

    fn take_in(&self, b: &mut Builder, iseq: Iseq, entry: Pc) -> Rc<InstructionOrder> {
        b.oracle.depend(Dependency::Code(iseq));
        self.state().spent += b.oracle.profile(iseq).map_or(0, |profile| profile.borrow().size());
        b.count(if iseq.kind() == IseqKind::Block { Path::InlinedBlock } else { Path::InlinedFrame });
        self.order_of(iseq, entry)
    }
}

impl Inliner for RegionMode {
    fn wants_to_inline(&self, b: &Builder, iseq: Iseq, entry: Pc, passes_block: bool) -> bool {
        let Some(profile) = b.oracle.profile(iseq).map(|profile| profile.borrow()) else { return false };
        let (size, first_call, needs_frame) = (profile.size(), profile.first_call, profile.needs_frame);
        drop(profile);
        let is_certain = |call| {
            iseq.instructions().take_while(|&(pc, _)| pc < call).all(|(_, it)| it.instruction.target().is_none())
        };
        let may_call = first_call.is_some() || needs_frame;
        let needs_frame = (needs_frame && !self.is_frameless) || first_call.is_some_and(is_certain);
        let is_possible = can_be_virtual(b, iseq, entry)
            && b.size() < SIZE_LIMIT.min(ROOM_FOR_BLOCKS * self.room.max(LEAST_ROOM))
            && b.frame.level() < DEPTH_LIMIT
            && b.frame.current().base + b.depth() + iseq.stack_max() < STACK_LIMIT;
        let is_block = iseq.kind() == IseqKind::Block;
        let copies = (b.outermost_level()..=b.frame.level()).filter(|&depth| b.iseq_at(depth) == Some(iseq)).count();
        // An iterator inside its own block is no recursion.
        let recurses = copies > 0 && !passes_block;
        let RegionBuild { spent, calls, path: PathState { weight, .. }, .. } = *self.state();
        let spent = spent + size;
        let is_plain = !is_block && !passes_block;
        is_possible
            && match size {
                _ if is_plain && (weight.is_rare() || self.is_crowded(b)) && (may_call || size > TINY) => false,
                _ if is_plain && needs_frame && size > FRAMED_LIMIT => false,
                _ if recurses => copies < RECURSION_LIMIT && spent < RECURSION_BUDGET,
                _ if may_call && calls > CALL_BUDGET * if needs_frame { 1 } else { 4 } => false,
                0..=TINY => spent < BUDGET * 3 / 2,
                _ if b.attempt.misses >= CASE_LIMIT || b.attempt.careful || spent > BUDGET => false,
                _ if is_block => size <= BLOCK_LIMIT,
                _ if passes_block => size <= METHOD_LIMIT,
                _ => size <= if first_call.is_some() { CALLER_LIMIT } else { METHOD_LIMIT } && b.oracle.is_warm(iseq),
            }
    }

    fn inline(&self, b: &mut Builder, new: NewFrame, copy: u16, entry: Pc, params: &[Val]) {
        let (special, word, owner) = match new.link {
            FrameLink::Block(Block::None) => (Special::NoBlock, None, None),
            FrameLink::Block(Block::Literal(owner, iseq)) => (Special::Literal(owner, iseq.into()), None, None),
            FrameLink::Block(block) if let Some(symbol) = block.as_symbol(b) => {
                (Special::Symbol(symbol.into()), None, None)
            }
            FrameLink::Block(Block::Handler(handler)) => (Special::Unknown, Some(handler), None),
            FrameLink::Parent(parent) => (Special::Parent(parent), None, None),
            FrameLink::Given(parent) => (Special::Given, Some(parent), None),
            FrameLink::Environment(parent, owner) => (Special::Unknown, Some(parent), owner),
        };
        let mut activation = Activation {
            iseq: new.iseq.map(Into::into),
            copy,
            method: new.method.into(),
            flags: new.flags as u32,
            special,
            base: 0,
            caller: b.frame.current().activation,
            call: b.pc,
            resume: b.next,
            below: b.depth() as u16,
        };
        let count = new.iseq.map_or(0, Iseq::local_count);
        let offset = b.depth() + usize::from(activation.keeps_receiver_on_stack()) + count + ENV_WORDS as usize;
        b.need_room(offset + new.iseq.map_or(8, Iseq::stack_max));
        let base = b.frame.current().base + offset;
        activation.base = base as u16;

        b.oracle.keep(new.method);
        if let Special::Literal(_, block) = special {
            b.oracle.keep(block.open().value());
        }
        let order =
            new.iseq.map_or_else(|| Rc::new(InstructionOrder::of_template()), |iseq| self.take_in(b, iseq, entry));
        let serial = self.state().serial;
        let call = self.key(b, b.pc, serial);
        self.add_inlining(call, order, owner);
        let id = ActivationId(b.graph.activations.len().try_into().expect("the budget is smaller"));
        b.graph.activations.push(activation);

        let nil = VariableCell::Held(b.constant(Value::NIL));
        let cells =
            (0..count).rev().map(|index| params.get(index).map_or(nil, |&value| VariableCell::Held(value))).collect();
        let locals = LocalCells { cells, unstored: u32::MAX.unbounded_shr(u32::BITS - count as u32) };
        let (receiver, special) = (VariableCell::Held(new.receiver), word.map(VariableCell::Held));
        b.frame.list.push(AbstractFrame {
            activation: id,
            base,
            receiver,
            special,
            locals,
            stack: Vec::new(),
            stored: 0,
        });
        (b.pc, b.next) = (entry, entry);
        b.find_iseq();
    }

    fn call_framelessly(&self, b: &mut Builder, callee: (Method, Iseq), arguments: &[Val], operands: usize) -> Try {
        self.recur(b, callee, arguments, operands)
    }

    fn throw_directly(&self, b: &mut Builder, state: u32) -> Try {
        let parent = |b: &Builder, depth: u8| match *b.activation_at(depth) {
            Activation { special: Special::Parent(parent), flags, .. } if u64::from(flags) & FRAME_LAMBDA == 0 => {
                Ok(parent)
            }
            _ => Err(Stop::Decline),
        };
        let level = b.frame.level();
        let mut target = parent(b, level)?;
        let first_dropped = match state {
            THROW_BREAK => {
                let resume = b.activation_at(target + 1).resume;
                require(b.iseq_at(target).is_some_and(|iseq| iseq.resumes_break_at(b.iseq, resume)))?;
                target + 1
            }
            THROW_RETURN => {
                while b.iseq_at(target).is_some_and(|iseq| iseq.kind() != IseqKind::Method) {
                    target = parent(b, target)?;
                }
                target
            }
            _ => return Err(Stop::Decline),
        };
        let is_plain =
            |depth| !b.iseq_at(depth).is_some_and(Iseq::has_ensure) && !self.inlining_at(b, depth).order.is_traced;
        require((first_dropped..=level).all(is_plain))?;
        b.count(Path::DirectBreak);
        // However seldom a turn leaves its loop, that is the way to all that follows.
        let share = self.inlining_at(b, first_dropped).share;
        self.state().path.weight.share = share;
        let value = b.peek(0);
        match first_dropped.checked_sub(1).filter(|&caller| caller >= b.outermost_level()) {
            Some(caller) => b.return_to(caller, value),
            None => {
                control::poll(b);
                control::return_from_root(b, value);
            }
        }
        Ok(())
    }

    fn block_of_root(&self, b: &Builder, level: u32) -> Option<Iseq> {
        self.state().plans.given.filter(|_| yields_for_root(b, level))
    }

    fn consider_block_of_root(&self, b: &Builder, level: u32, block: Iseq) {
        if !yields_for_root(b, level) || b.attempt.misses > 0 || self.expects_other_answers(b, Reason::Identity) {
            return;
        }
        let Activation { iseq: Some(iseq), copy, call: pc, .. } = *b.activation_at(0) else { return };
        if b.oracle.profile(iseq.open()).is_some_and(|profile| {
            profile.borrow().failures(Site { iseq: iseq.open(), copy, pc }, Reason::Iterator) == 0
        }) {
            let mut state = self.state();
            (state.plans.given, state.is_unsettled) = (Some(block), true);
        }
    }

    fn sums_floats(&self, b: &Builder, does: bool) -> bool {
        let call = self.inlining_at(b, b.frame.level()).call.clone();
        let mut state = self.state();
        let did = state.plans.float_sums.contains(&call);
        if does && !did {
            state.plans.float_sums.push(call);
            state.is_unsettled = true;
        }
        did
    }

    fn either(&self, b: &mut Builder, quick: &QuickPath, slow: &dyn Fn(&mut Builder) -> Option<Val>) -> Option<Val> {
        self.diamond(b, quick, slow)
    }

    fn branch_off(&self, b: &mut Builder, test: Test) -> BlockId {
        let targets = [b.graph.add_block(), b.graph.add_block()];
        self.end_block(b, End::If(test, targets));
        self.block.set(Some(targets[0]));
        targets[1]
    }

    fn aside(&self, b: &mut Builder, test: Test, then: Box<dyn FnOnce(&mut Builder) + '_>) -> bool {
        let other = match b.decide(test) {
            Some(false) => return true,
            Some(true) => None,
            None => Some(self.split(b, test)),
        };
        then(b);
        let Some(other) = other else { return false };
        if self.block.get().is_some() {
            let arrival = self.park(b);
            self.state().arrivals.push(arrival);
        }
        self.resume(b, other);
        true
    }
}
