//! Builds a region: every path from one instruction on that tier 1 has run, with calls inlined.
//!
//! Paths wait in a queue, in an order that brings all those that meet to their meeting point before any goes on
//! (`order`). There they merge (`merge`). A loop's header is built on a guess of what its back edges will bring, and
//! if one brings something else, the guess is widened and the region is built again (`loops`). One that only calls itself
//! is built once more, without frames (`recursion`).

mod answers;
mod framing;
mod frequencies;
mod inline;
mod loops;
mod merge;
mod order;
mod paths;
mod recursion;
mod sampled;
mod sync;

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::frames::LoadKey;
use super::builder::mode::{Capabilities, Inliner, Mode};
use super::builder::{Builder, Phase};
use super::call::{has_code, template};
use super::{Dependency, Oracle, Stop, lower_decoded};
use crate::observe::stats::Path;
use answers::ChosenAnswer;
use framing::Writings;
use ir::{Activation, ActivationId, Attempt, BlockId, Graph, Op, Predicate, Reason, Slot, Special, Test, Type, Val};
use loops::{LoopHeader, LoopPlan};
use order::InstructionOrder;
use paths::{ParkedPath, PathState};
use recursion::Callees;
use vm::{Instruction, Iseq, Pc, Value};

/// How often a region is built before it is given up.
const BUILD_LIMIT: usize = 14;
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
    /// How many IR instructions it may have before it inlines only what is sure to pay.
    pub room: usize,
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
    /// The calls whose frames are written as they start, and how many builds have been thrown away to learn that.
    needed_frames: FxHashSet<PathKey>,
    framings: usize,
    /// Whether the region makes objects by itself.
    allocates: bool,
    callees: Callees,
    orders: FxHashMap<(Iseq, Pc), Rc<InstructionOrder>>,
}

/// What only building needs to know of an activation.
struct Inlining {
    call: PathKey,
    order: Rc<InstructionOrder>,
    /// The Proc whose block the activation runs.
    owner: Option<Val>,
    /// The weight of the path that made the call.
    share: f32,
    writings: Writings,
    is_needed: bool,
}

/// The builder's mode for one build of a region.
struct RegionMode {
    /// The block that is being added to, or `None` between paths.
    block: Cell<Option<BlockId>>,
    /// The root's instructions before this one are left to tier 1.
    floor: u16,
    room: usize,
    is_frameless: bool,
    state: RefCell<RegionBuild>,
}

#[derive(Default)]
struct RegionBuild {
    plans: BuildPlans,
    /// Whether the plans have changed, so that this build will be thrown away.
    is_unsettled: bool,
    /// By activation.
    inlinings: Vec<Inlining>,
    /// Paths that have finished an instruction.
    arrivals: Vec<ParkedPath>,
    waiting: BTreeMap<PathKey, Vec<ParkedPath>>,
    headers: FxHashMap<PathKey, LoopHeader>,
    /// What is known of the path that is being built.
    path: PathState,
    /// Which attempt at the current instruction this is.
    serial: u32,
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
    /// The lowerings that have gone into this build.
    lowerings: Vec<Path>,
}

/// What to go on with once a path has ended or been set aside.
enum WaitingPaths {
    Arrival(ParkedPath),
    Queued(PathKey, Vec<ParkedPath>),
}

impl RegionBuild {
    fn next_waiting(&mut self) -> Option<WaitingPaths> {
        let arrival = self.arrivals.pop().map(WaitingPaths::Arrival);
        arrival.or_else(|| self.waiting.pop_first().map(|(key, paths)| WaitingPaths::Queued(key, paths)))
    }
}

/// Builds the region, and lists the lowerings that went into it.
///
/// Returns `None` if it is too large for us or for memory, or its loops do not settle.
pub fn lower_region(oracle: &mut dyn Oracle, request: RegionRequest) -> Option<(Graph, Vec<Path>)> {
    let mut framed = settle(oracle, request, None)?;
    let frameless = framed.members.take().and_then(|members| settle(oracle, request, Some(members)));
    let Settled { graph, lowerings, .. } = frameless.unwrap_or(framed);
    Some((graph, lowerings))
}

struct Settled {
    graph: Graph,
    lowerings: Vec<Path>,
    /// The methods that a frameless region in its place would run, if there could be one.
    members: Option<Callees>,
}

/// Builds until the plans stay as they are. With `members` the region is frameless.
fn settle(oracle: &mut dyn Oracle, request: RegionRequest, members: Option<Callees>) -> Option<Settled> {
    let is_frameless = members.is_some();
    let mut plans = BuildPlans { callees: members.unwrap_or_default(), ..BuildPlans::default() };
    for _ in 0..BUILD_LIMIT {
        let state = RefCell::new(RegionBuild { plans, ..RegionBuild::default() });
        let mode = RegionMode { block: Cell::new(None), floor: request.pc.0, room: request.room, is_frameless, state };
        let mut b = Builder::new(oracle, &mode, request.iseq, request.pc, request.depth, request.depth);
        mode.start(&mut b, request);
        let room = if is_frameless {
            mode.start_members(&mut b, request.counters);
            None
        } else {
            Some(mode.check_entry(&mut b, request.counters))
        };
        mode.build(&mut b)?;
        mode.learn_of_frames(&b);
        let region = mode.state.take();
        match room {
            None => b.graph.frameless = Some(region.plans.callees.describe(&b.graph, region.room)?),
            Some(guard) => ask_for_room(&mut b.graph, guard, region.room),
        }
        if !region.is_unsettled {
            let members = region.plans.callees.into_members(&b, request);
            return Some(Settled { graph: b.graph, lowerings: region.lowerings, members });
        }
        plans = region.plans;
    }
    None
}

fn ask_for_room(graph: &mut Graph, guard: Val, slots: usize) {
    if let Op::Guard(test, _) = &mut graph.code[guard].op {
        *test = Test::that(Predicate::HasRoom(slots as u32));
    }
    graph[BlockId::ENTRY].insts.retain(|&value| value != guard || slots > 0);
}

/// False for the commonest instructions that only move values about.
fn may_show_object(instruction: Instruction) -> bool {
    use Instruction::*;
    let is_constant = matches!(instruction, PutNil | PutZero | PutOne | PutObject(_) | GetConstantPath(_));
    let is_local = matches!(instruction, PutSelf | GetOwnLocal(_) | GetParentLocal(_) | SetOwnLocal(_) | GetIvar(..));
    let is_branch = matches!(instruction, Jump(_) | BranchIf(_) | BranchUnless(_) | BranchNil(_));
    !(is_constant || is_local || is_branch || matches!(instruction, Nop | Pop | Dup | Swap | TopN(_) | SetN(_)))
}

impl Mode for RegionMode {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            unstored_slots: 40,
            defers_stores: true,
            tracks_outer_locals: true,
            exits_on_interrupt: true,
            removes_allocations: true,
            is_frameless: self.is_frameless,
        }
    }

    fn inliner(&self) -> Option<&dyn Inliner> {
        Some(self)
    }

    fn append(&self, graph: &mut Graph, op: Op, ty: Type) -> Val {
        match op {
            Op::Const(constant) => graph.constant(constant, ty),
            op => {
                if matches!(op, Op::New(..)) {
                    self.state().plans.allocates = true;
                }
                graph.append(self.block.get().expect("a path is being built"), op, ty)
            }
        }
    }

    fn count(&self, path: Path) {
        self.state().lowerings.push(path);
    }

    /// A region remembers no loads, because the `memory` pass forwards them.
    fn recall(&self, _: LoadKey) -> Option<Val> {
        None
    }

    fn remember(&self, _: LoadKey, _: Val) {}

    fn forget_loads(&self, _: &dyn Fn(LoadKey) -> bool) {}
}

impl RegionMode {
    /// The borrow must end before the builder is called, since the builder may call the mode.
    fn state(&self) -> RefMut<'_, RegionBuild> {
        self.state.borrow_mut()
    }

    fn inlining_at(&self, b: &Builder, depth: u8) -> Ref<'_, Inlining> {
        let activation = b.frame.list[usize::from(depth)].activation;
        Ref::map(self.state.borrow(), |state| &state.inlinings[activation.index()])
    }

    /// Where an attempt at the current frame's instruction at `pc` comes in the order of building.
    fn key(&self, b: &Builder, pc: Pc, serial: u32) -> PathKey {
        let inlining = self.inlining_at(b, b.frame.level());
        [&inlining.call[..], &[inlining.order.rank(pc), serial]].concat()
    }

    fn add_inlining(&self, call: PathKey, order: Rc<InstructionOrder>, owner: Option<Val>) {
        let state = &mut *self.state();
        let (share, is_needed) = (state.path.weight.share.max(f32::EPSILON), state.plans.needed_frames.contains(&call));
        state.inlinings.push(Inlining { call, order, owner, share, writings: Writings::default(), is_needed });
    }

    fn order_of(&self, iseq: Iseq, entry: Pc) -> Rc<InstructionOrder> {
        self.state()
            .plans
            .orders
            .entry((iseq, entry))
            .or_insert_with(|| Rc::new(InstructionOrder::of(iseq, entry)))
            .clone()
    }

    fn start(&self, b: &mut Builder, RegionRequest { iseq, pc, .. }: RegionRequest) {
        let (block, order) = (b.graph.add_block(), self.order_of(iseq, pc));
        self.block.set(Some(block));
        self.add_inlining(PathKey::new(), order, None);
        b.graph.activations.push(Activation {
            iseq: Some(iseq.into()),
            copy: b.oracle.copy(),
            method: Value::FALSE.into(),
            flags: 0,
            special: Special::Unknown,
            base: 0,
            caller: ActivationId::ROOT,
            call: pc,
            resume: pc,
            below: 0,
        });
        b.oracle.depend(Dependency::Code(iseq));
    }

    /// Builds the region's entry. Returns the guard on the stack's room, whose size is known only at the end.
    fn check_entry(&self, b: &mut Builder, counters: &[usize]) -> Val {
        counters.iter().for_each(|&counter| b.add_to_counter(counter, 1));
        let exit = sync::deopt(b, Reason::StackLimit);
        let room = b.append(Op::Guard(Test::that(Predicate::HasRoom(0)), exit), Type::NOTHING);
        let given = self.state().plans.given;
        if let Some(block) = given {
            let handler = b.handler_of_root();
            let tagged = b.is_test(handler, Type::FIXNUM);
            b.exit_unless(tagged, Reason::Iterator);
            let captured = b.captured_by_root(handler);
            let same = has_code(b, captured, block);
            b.exit_unless(same, Reason::Iterator);
        }
        b.read(Slot::Receiver);
        room
    }

    fn build(&self, b: &mut Builder) -> Option<()> {
        while b.size() < SIZE_LIMIT && !crate::host::allocator::has_run_out() {
            (!self.is_frameless || b.frame.pushed <= 1).then_some(())?;
            let is_ready = if self.block.get().is_some() {
                self.move_on(b)
            } else {
                let next = self.state().next_waiting();
                match next {
                    Some(WaitingPaths::Arrival(arrival)) => {
                        self.resume(b, arrival);
                        false
                    }
                    Some(WaitingPaths::Queued(key, paths)) => self.take_up(b, key, paths),
                    None => return Some(()),
                }
            };
            if is_ready {
                self.step(b);
            }
        }
        None
    }

    /// Lowers one instruction, or one step of a template.
    fn step(&self, b: &mut Builder) {
        (b.phase, self.state().choice, b.is_unwatched) = (Phase::Asking, None, false);
        self.write_needed_frame(b);
        self.list_virtual_frames(b);
        let decoded = (!b.is_in_template()).then(|| b.iseq.decode(b.pc));
        if self.state().plans.allocates && decoded.is_none_or(|decoded| may_show_object(decoded.instruction)) {
            self.allow_allocation(b);
        }
        let outcome = if let Some(decoded) = decoded { lower_decoded(b, decoded) } else { template::step(b) };
        match outcome {
            Ok(()) => {}
            Err(stop) if stop == Stop::Defer || b.is_in_template() => self.end_with_deopt(b, Reason::Class),
            Err(stop) => panic!("an instruction has no general lowering: {stop:?}"),
        }
        b.attempt = Attempt::default();
        self.state().serial = 0;
        self.state().path.ruled_out.clear();
    }
}
