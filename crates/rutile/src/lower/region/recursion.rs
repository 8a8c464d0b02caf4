//! A region that runs no Ruby code but a few methods that call each other does so without frames.
//!
//! Nothing can see a frame until Ruby code or the VM runs. So such a region is *frameless*: a function that takes a receiver
//! and arguments in registers, and runs one of its *members* in a virtual frame. A deoptimization writes the frames of every
//! call that is waiting, each from the snapshot at its return address.

use super::inline::can_be_virtual;
use super::{RegionMode, RegionRequest, sync};
use crate::lower::builder::Builder;
use crate::lower::builder::mode::{FrameSync, Inliner};
use crate::lower::call::{Block, FrameLink, NewFrame};
use crate::lower::{Stop, Try, require};
use crate::observe::stats::Path;
use ir::{Base, Effect, End, Frameless, Graph, Op, Place, Predicate, Reason, Scope, Site, Terminator, Test, Type, Val};
use vm::abi::*;
use vm::{Iseq, IseqKind, Method, Pc};

const MEMBER_LIMIT: usize = 12;
/// How many words of bytecode that have run the members may have in all.
const SIZE_LIMIT: usize = 3000;

type Member = (Method, Iseq);

/// The methods that a region calls and does not inline, as far as they could be members.
#[derive(Default)]
pub struct Callees(Vec<Member>);

impl Callees {
    fn number(&mut self, callee: Member) -> usize {
        self.0.iter().position(|&other| other == callee).unwrap_or_else(|| {
            self.0.push(callee);
            self.0.len() - 1
        })
    }

    /// These as the members of a frameless region, the root's method first. `None` unless that may take the place of `graph`.
    pub fn into_members(mut self, b: &Builder, RegionRequest { iseq, pc, .. }: RegionRequest) -> Option<Self> {
        let root = self.0.iter().position(|member| member.1 == iseq)?;
        self.0.swap(0, root);
        // The way in takes the other locals to be nil, which they are not after a loop or a `retry`.
        let is_new = pc == Pc::START && !b.oracle.is_join(iseq, pc) && !iseq.has_rescue();
        let has_failed = b.oracle.profile(iseq)?.borrow().failures(Site { iseq, copy: 0, pc }, Reason::Frame) > 0;
        let calls_only_ruby =
            ops(&b.graph).all(|op| op.effect() < Effect::RunsRuby || matches!(op, Op::CallRuby { .. }));
        (is_new && !has_failed && calls_only_ruby && !b.oracle.is_sampled()).then_some(self)
    }

    /// What the way in needs. `None` if the graph turns out to need a frame.
    pub fn describe(&self, graph: &Graph, room: usize) -> Option<Frameless> {
        let needs_frame = |op: &Op| match op {
            Op::Load(address, _) | Op::AddressOf(address) => address.base == Base::Frame,
            Op::Store(address, ..) => matches!(address.base, Base::Frame | Base::Stack),
            Op::ShowFrame(_) => true,
            Op::Recur(..) => false,
            _ => op.effect() == Effect::RunsRuby,
        };
        let only_returns = graph.reachable().into_iter().all(|block| match graph[block].end {
            End::Leave(ref terminator) => matches!(terminator, Terminator::Return(_)),
            _ => true,
        });
        let root = self.0[0].1;
        (only_returns && !ops(graph).any(needs_frame)).then(|| Frameless {
            start: root.address_of(Pc::START),
            locals: root.local_count() as u8,
            params: root.params().lead as u8,
            room: room as u32,
            has_members: self.0.len() > 1,
        })
    }
}

fn ops(graph: &Graph) -> impl Iterator<Item = &Op> {
    graph.reachable().into_iter().flat_map(|block| &graph[block].insts).map(|&value| &graph.code[value].op)
}

fn size(b: &Builder, (_, iseq): Member) -> usize {
    b.oracle.profile(iseq).map_or(0, |profile| profile.borrow().size())
}

impl RegionMode {
    /// Builds the body's entry, and leaves a path waiting at the start of each member.
    pub(super) fn start_members(&self, b: &mut Builder, counters: &[usize]) {
        let mut param = |register, ty| b.append(Op::Param(Place::Register(register)), ty);
        let arguments: Vec<Val> = (0..Frameless::MEMBER).map(|register| param(register, Type::ANY)).collect();
        let number = param(Frameless::MEMBER, Type::WORD);
        counters.iter().for_each(|&counter| b.add_to_counter(counter, 1));
        let root = self.copy_of_path(b);
        let members = self.state().plans.callees.0.clone();
        let blocks: Vec<_> = members.iter().map(|_| b.graph.add_block()).collect();
        let cases: Vec<_> = (0..members.len() - 1).map(|index| (index as i64, index)).collect();
        let end = if cases.is_empty() {
            End::Goto(blocks[0], Vec::new())
        } else {
            End::Switch(number, cases, blocks.clone())
        };
        self.end_block(b, end);
        for (index, ((method, iseq), block)) in members.into_iter().zip(blocks).enumerate() {
            self.resume(b, root(block));
            self.state().serial = index as u32;
            let (link, flags) = (FrameLink::Block(Block::None), FRAME_METHOD | ENV_LOCAL | iseq.frame_flags());
            let frame = NewFrame { iseq: Some(iseq), receiver: arguments[0], method: method.value(), link, flags };
            self.inline(b, frame, 0, Pc::START, &arguments[1..=iseq.params().lead]);
            b.exit_unless(Test::that(Predicate::HasRoom(0)), Reason::Frame);
            if index == 0 {
                expect_plain_root(b, method);
            }
            let path = self.park(b);
            self.state().arrivals.push(path);
        }
        self.state().serial = 0;
    }

    /// A region that has frames only notes the callee, and declines.
    pub(super) fn recur(&self, b: &mut Builder, callee: Member, arguments: &[Val], operands: usize) -> Try {
        let (iseq, params) = (callee.1, callee.1.params());
        require(iseq.kind() == IseqKind::Method && can_be_virtual(b, iseq, Pc::START))?;
        // A NoMemoryError would drop the waiting call without running its clauses.
        require(b.innermost_handler().is_none())?;
        require(params.size == params.lead && params.lead <= Frameless::PARAMS && arguments.len() == 1 + params.lead)?;
        let members = self.state().plans.callees.0.clone();
        let total = || members.iter().chain([&callee]).map(|&member| size(b, member)).sum::<usize>();
        require(members.contains(&callee) || (members.len() < MEMBER_LIMIT && total() <= SIZE_LIMIT))?;
        let number = self.state().plans.callees.number(callee);
        if !b.capabilities.is_frameless {
            return Err(Stop::Decline);
        }
        self.state().is_unsettled |= number == members.len();

        let arguments = arguments.iter().map(|&argument| b.boxed(argument)).collect();
        b.store_shared_locals();
        b.discard(operands);
        b.append(Op::Recur(arguments, number as u8), Type::NOTHING);
        b.frame.outside.clear();
        let waiting = sync::waiting(b);
        let result = b.append(Op::Returned(waiting), Type::ANY);
        self.pinned_by_allocation(b, false).into_iter().for_each(|owner| _ = b.append(Op::Pin(owner), Type::NOTHING));
        b.revise_facts(|facts| facts.old_shape = facts.shape.take().or(facts.old_shape));
        b.push(result);
        b.count(Path::FramelessCall);
        Ok(())
    }
}

/// The outermost call's member is the root itself, which any caller may have pushed.
fn expect_plain_root(b: &mut Builder, method: Method) {
    let env = b.scope_address(Scope::Frame(0));
    for (offset, expected) in [(ENV_METHOD.offset, method.value()), (ENV_SPECIAL.offset, vm::Value::FALSE)] {
        let (held, expected) = (b.load(env.plus(offset), Type::ANY), b.constant(expected));
        let same = b.identical(held, expected);
        b.exit_unless(same, Reason::Frame);
    }
}
