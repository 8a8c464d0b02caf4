//! Builds a region: every path from one instruction on that tier 1 has run, with calls inlined.
//!
//! Paths wait in a queue, in an order that brings all those that meet to their meeting point before any goes on
//! (`order`). There they merge (`merge`). A loop's header is built on a guess of what its back edges will bring, and
//! if one brings something else, the guess is widened and the region is built again (`loops`).

mod inline;
mod loops;
mod merge;
mod order;
mod paths;
mod sampled;
mod sync;

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::builder::answers::ChosenAnswer;
use super::builder::{Builder, Phase};
use super::call::{has_code, template};
use super::{Dependency, Oracle, Stop, lower_decoded};
use crate::lower::profile::{Answer, Subject};
use crate::observe::stats::Path;
use ir::{Activation, ActivationId, Attempt, BlockId, Graph, Op, Predicate, Reason, Slot, Special, Test, Type, Val};
use loops::{LoopHeader, LoopPlan};
use order::InstructionOrder;
use paths::ParkedPath;
use vm::{Iseq, Pc, Value};

/// How often a region is built before it is given up.
const BUILD_LIMIT: usize = 12;
/// A region of more IR instructions is given up.
const SIZE_LIMIT: usize = 400_000;

/// Where a region starts. Everything is in the frame there.
#[derive(Clone, Copy)]
pub struct RegionRequest<'a> {
    pub iseq: Iseq,
    pub pc: Pc,
    pub depth: u16,
    /// The addresses of counters that each entry adds one to.
    pub counters: &'a [usize],
}

/// A place in the order of building: for each frame, the rank of its instruction and the number of the attempt at it.
type PathKey = Vec<u32>;

/// What one build learns for the next.
#[derive(Default)]
struct BuildPlans {
    loops: FxHashMap<PathKey, LoopPlan>,
    /// The one block that the root has been seen to yield to.
    given: Option<Iseq>,
    /// The calls of `sum` whose blocks give Floats.
    float_sums: Vec<PathKey>,
    orders: FxHashMap<(Iseq, Pc), Rc<InstructionOrder>>,
}

/// What only building needs to know of an activation.
struct Inlining {
    call: PathKey,
    order: Rc<InstructionOrder>,
    /// The Proc that it is the block of.
    owner: Option<Val>,
}

#[derive(Default)]
pub struct Region {
    /// The block that is being added to.
    block: Option<BlockId>,
    plans: BuildPlans,
    /// Whether the plans have changed, so that this build will be thrown away.
    is_unsettled: bool,
    /// The root's instructions before this one are left to tier 1.
    floor: u16,
    inlinings: Vec<Inlining>,
    /// Paths that have finished an instruction.
    arrivals: Vec<ParkedPath>,
    waiting: BTreeMap<PathKey, Vec<ParkedPath>>,
    headers: FxHashMap<PathKey, LoopHeader>,
    /// Which attempt at the current instruction this is, and the answers that earlier ones have dealt with.
    serial: u32,
    ruled_out: Vec<(Subject, Answer)>,
    choice: Option<ChosenAnswer>,
    last_serial: u32,
    /// How many further attempts each activation has had at each instruction.
    attempts: FxHashMap<(usize, Pc), usize>,
    /// How many stack slots the deepest inlined frame needs, control frames included.
    room: usize,
    /// How many words of bytecode have been inlined.
    spent: usize,
    /// How many calls are made from inlined frames.
    calls: usize,
    pub paths: Vec<Path>,
}

impl Region {
    pub fn block(&self) -> BlockId {
        self.block.expect("a path is being built")
    }
}

/// The region, and the lowerings that went into it. `None` if it is too large for us or for memory, or its loops do not settle.
pub fn lower_region(oracle: &mut dyn Oracle, request: RegionRequest) -> Option<(Graph, Vec<Path>)> {
    let mut plans = BuildPlans::default();
    for _ in 0..BUILD_LIMIT {
        let mut b = Builder::new(oracle, request.iseq, request.pc, request.depth, request.depth);
        b.region = Some(Box::new(Region { plans, floor: request.pc.0, ..Region::default() }));
        let room = b.start(request);
        b.build()?;
        let region = b.region?;
        if !region.is_unsettled {
            if let Op::Guard(test, _) = &mut b.graph.code[room].op {
                *test = Test::that(Predicate::HasRoom(region.room as u32));
            }
            if region.room == 0 {
                b.graph[BlockId::ENTRY].insts.retain(|&value| value != room);
            }
            return Some((b.graph, region.paths));
        }
        plans = region.plans;
    }
    None
}

impl Builder<'_> {
    fn region(&mut self) -> &mut Region {
        self.region.as_mut().expect("this is a region")
    }

    fn inlining_at(&self, depth: u8) -> &Inlining {
        &self.region.as_ref().expect("this is a region").inlinings
            [self.frame.list[usize::from(depth)].activation.index()]
    }

    pub fn activation_at(&self, depth: u8) -> &Activation {
        &self.graph.activations[self.frame.list[usize::from(depth)].activation.index()]
    }

    pub fn is_in_template(&self) -> bool {
        self.iseq_at(self.frame.level()).is_none()
    }

    /// For the current frame.
    fn key(&self, pc: Pc, serial: u32) -> PathKey {
        let inlining = self.inlining_at(self.frame.level());
        [&inlining.call[..], &[inlining.order.rank(pc), serial]].concat()
    }

    fn order_of(&mut self, iseq: Iseq, entry: Pc) -> Rc<InstructionOrder> {
        self.region()
            .plans
            .orders
            .entry((iseq, entry))
            .or_insert_with(|| Rc::new(InstructionOrder::of(iseq, entry)))
            .clone()
    }

    /// Returns the guard on the stack's room, which is known only at the end.
    fn start(&mut self, RegionRequest { iseq, pc, counters, .. }: RegionRequest) -> Val {
        let (block, order) = (self.graph.add_block(), self.order_of(iseq, pc));
        self.region().block = Some(block);
        self.region().inlinings.push(Inlining { call: PathKey::new(), order, owner: None });
        self.graph.activations.push(Activation {
            iseq: Some(iseq.into()),
            copy: self.oracle.copy(),
            method: Value::FALSE.into(),
            flags: 0,
            special: Special::Unknown,
            base: 0,
            caller: ActivationId::ROOT,
            call: pc,
            resume: pc,
            below: 0,
        });
        self.oracle.depend(Dependency::Code(iseq));
        counters.iter().for_each(|&counter| self.add_to_counter(counter, 1));
        let exit = self.deopt(Reason::StackLimit);
        let room = self.append(Op::Guard(Test::that(Predicate::HasRoom(0)), exit), Type::NOTHING);
        if let Some(block) = self.region().plans.given {
            let handler = self.handler_of_root();
            let tagged = self.is_test(handler, Type::FIXNUM);
            self.exit_unless(tagged, Reason::Iterator);
            let captured = self.captured_by_root(handler);
            let same = has_code(self, captured, block);
            self.exit_unless(same, Reason::Iterator);
        }
        self.read(Slot::Receiver);
        room
    }

    fn build(&mut self) -> Option<()> {
        while self.size() < SIZE_LIMIT && !crate::host::allocator::has_run_out() {
            let is_ready = if self.region().block.is_some() {
                self.move_on()
            } else if let Some(arrival) = self.region().arrivals.pop() {
                self.resume(arrival);
                false
            } else if let Some((key, paths)) = self.region().waiting.pop_first() {
                self.take_up(key, paths)
            } else {
                return Some(());
            };
            if is_ready {
                self.step();
            }
        }
        None
    }

    /// Lowers one instruction, or one step of a template.
    fn step(&mut self) {
        (self.phase, self.region().choice, self.is_unwatched) = (Phase::Asking, None, false);
        self.list_virtual_frames();
        let outcome =
            if self.is_in_template() { template::step(self) } else { lower_decoded(self, self.iseq.decode(self.pc)) };
        match outcome {
            Ok(()) => {}
            Err(stop) if stop == Stop::Defer || self.is_in_template() => self.end_with_deopt(Reason::Class),
            Err(stop) => panic!("an instruction has no general lowering: {stop:?}"),
        }
        self.attempt = Attempt::default();
        self.region().serial = 0;
        self.region().ruled_out.clear();
    }
}
