//! Splitting the path that is being built, setting paths aside, and taking them up again.

use super::PathKey;
use super::frequencies::Weight;
use super::{RegionMode, sync};
use crate::lower::builder::frames::{AbstractFrames, VariableCell};
use crate::lower::builder::mode::{Branching, QuickPath};
use crate::lower::builder::{Builder, Doubts, Phase, ValueFacts};
use crate::lower::control;
use crate::lower::profile::{Answer, Subject};
use crate::observe::stats::Path;
use ir::{Attempt, BlockId, EdgeKind, End, FrameState, Op, Reason, Terminator, Test, Type, Val};
use vm::{Instruction, Pc, Value};

/// Up to this many paths each get their own copy of a branch, which is then often decided.
const THREADED_PATHS: usize = 8;
/// After this many attempts at one instruction, the rest take its general path.
const ATTEMPT_LIMIT: usize = 16;
/// This share of a path is taken to lose a bet that has code for that.
const LOST_BETS: f32 = 0.25;
/// Facts about values that are no longer held are dropped once there are this many.
const FACT_LIMIT: usize = 400;

/// What the region knows of one path, beyond the builder's frames and facts.
#[derive(Clone, Default)]
pub struct PathState {
    /// The answers that earlier attempts at the current instruction have dealt with.
    pub ruled_out: Vec<(Subject, Answer)>,
    /// How many calls to Ruby code every way to here has made.
    pub calls: u32,
    pub weight: Weight,
    /// Which frame was last told of a list of virtual frames, for profilers, and of which.
    pub listed: Option<(u8, usize)>,
}

/// A path that is not being built just now.
#[derive(Clone)]
pub struct ParkedPath {
    block: BlockId,
    pub frame: AbstractFrames,
    facts: Vec<(Val, ValueFacts)>,
    pc: Pc,
    next: Pc,
    phase: Phase,
    attempt: Attempt,
    pub state: PathState,
}

fn held_facts(b: &mut Builder) -> Vec<(Val, ValueFacts)> {
    let held = |cell: &mut VariableCell| if let VariableCell::Held(value) = *cell { Some(value) } else { None };
    let (mut frame, mut facts) = (std::mem::take(&mut b.frame), Vec::with_capacity(32));
    facts.extend(frame.cells().filter_map(held).map(|value| (value, *b.facts(value))));
    b.frame = frame;
    facts
}

pub fn has_run(b: &Builder, pc: Pc) -> bool {
    b.is_in_template() || b.oracle.profile(b.iseq).is_some_and(|profile| profile.borrow().has_run(pc))
}

/// Ends the path in tier 1's code, at the back edge of a loop around the one that the region started in.
fn leave_for_tier_1(b: &mut Builder) {
    control::poll(b);
    b.store_locals();
    b.store_stack();
    let edge = b.edge(EdgeKind::Join, b.pc, FrameState::unknown(b.depth() as u16));
    b.terminate(Terminator::Jump(edge));
}

fn is_cheap_to_copy(b: &Builder) -> bool {
    use Instruction::{BranchIf, BranchNil, BranchUnless, Dup, Jump, Leave, Nop, Pop};
    !b.is_in_template()
        && matches!(
            b.iseq.decode(b.pc).instruction,
            BranchIf(_) | BranchUnless(_) | BranchNil(_) | Dup | Jump(_) | Leave | Nop | Pop
        )
}

impl RegionMode {
    /// A copy of the path, which goes on in `block`.
    fn copy_path(&self, b: &mut Builder, block: BlockId) -> ParkedPath {
        ParkedPath { frame: b.frame.clone(), ..self.without_frames(b, block) }
    }

    fn without_frames(&self, b: &mut Builder, block: BlockId) -> ParkedPath {
        let (facts, state) = (held_facts(b), self.state().path.clone());
        let Builder { pc, next, phase, attempt, .. } = *b;
        ParkedPath { block, frame: AbstractFrames::default(), facts, pc, next, phase, attempt, state }
    }

    /// Makes copies of the path as it is now, each of which goes on in the given block.
    pub(super) fn copy_of_path(&self, b: &mut Builder) -> impl Fn(BlockId) -> ParkedPath + use<> {
        let path = self.copy_path(b, BlockId::ENTRY);
        move |block| ParkedPath { block, ..path.clone() }
    }

    /// The builder has no frames until a path is resumed.
    pub(super) fn park(&self, b: &mut Builder) -> ParkedPath {
        b.count_instructions();
        let block = self.block.take().expect("a path is being built");
        let path = self.without_frames(b, block);
        ParkedPath { frame: std::mem::take(&mut b.frame), ..path }
    }

    pub(super) fn resume(&self, b: &mut Builder, path: ParkedPath) {
        (b.frame, b.pc, b.next, b.phase, b.attempt) = (path.frame, path.pc, path.next, path.phase, path.attempt);
        b.reset_facts(&path.facts);
        self.block.set(Some(path.block));
        self.state().path = path.state;
        b.find_iseq();
    }

    pub(super) fn end_block(&self, b: &mut Builder, end: End) {
        b.count_instructions();
        let block = self.block.take().expect("a path is being built");
        b.graph[block].end = end;
    }

    pub(super) fn end_with_deopt(&self, b: &mut Builder, reason: Reason) {
        let snapshot = sync::snapshot(b, reason);
        self.end_block(b, End::Deopt(snapshot));
    }

    /// Goes on where the test passes, and returns the path where it does not.
    pub(super) fn split(&self, b: &mut Builder, test: Test) -> ParkedPath {
        let targets = [b.graph.add_block(), b.graph.add_block()];
        self.end_block(b, End::If(test, targets));
        let mut other = self.copy_path(b, targets[1]);
        if let Some((narrowed, ty)) = (!test).narrows(|value| b.type_of(value)) {
            other.facts.iter_mut().filter(|(value, _)| *value == narrowed).for_each(|(_, facts)| facts.ty = ty);
        }
        self.block.set(Some(targets[0]));
        b.learn(test);
        other
    }

    /// What the slow path has stored of the frames is forgotten, since the quick one has not.
    pub(super) fn diamond(
        &self,
        b: &mut Builder,
        quick: &QuickPath,
        slow: &dyn Fn(&mut Builder) -> Option<Val>,
    ) -> Option<Val> {
        let ([aside, join], doubts) = ([(); 2].map(|()| b.graph.add_block()), Doubts::default());
        let before = self.copy_path(b, aside);
        let value = quick(b, &doubts);
        let joined = ParkedPath { block: join, phase: b.phase, ..before.clone() };
        self.end_block(b, End::Goto(join, value.into_iter().collect()));
        for block in doubts.0.into_inner() {
            (b.graph[block].end, b.graph[block].is_cold) = (End::Goto(aside, Vec::new()), true);
        }
        b.graph[aside].is_cold = true;
        self.resume(b, before);
        let other = slow(b);
        assert!(b.frame.pushed == joined.frame.pushed, "the slow path has pushed a frame");
        self.end_block(b, End::Goto(join, other.into_iter().collect()));
        self.resume(b, joined);
        b.forget_published();
        value.map(|_| b.append(Op::Phi, Type::ANY))
    }

    /// Makes another attempt at the instruction where the test fails.
    pub(super) fn retry_unless(&self, b: &mut Builder, test: Test, attempt: Attempt) {
        assert!(b.is_asking(), "an instruction cannot start over once it has acted");
        let mut retry = ParkedPath { attempt, next: b.pc, ..self.split(b, test) };
        let choice = self.state().choice;
        match choice {
            _ if attempt.careful != b.attempt.careful => {
                b.graph[retry.block].is_cold = true;
                retry.state.weight.share *= LOST_BETS;
            }
            Some(choice) => retry.state.ruled_out.push((choice.subject, choice.answer)),
            None => retry.attempt.misses = u8::MAX,
        }
        // Each question multiplies the attempts.
        let site = (b.frame.current().activation.index(), b.pc);
        let attempts = *self.state().attempts.entry(site).and_modify(|attempts| *attempts += 1).or_insert(1);
        if attempts > ATTEMPT_LIMIT {
            retry.attempt = Attempt { misses: u8::MAX, careful: true };
        }
        b.count(Path::PolymorphicSite);
        self.state().last_serial += 1;
        let serial = self.state().last_serial;
        let key = self.key(b, b.pc, serial);
        self.state().waiting.insert(key, vec![retry]);
    }

    /// Takes the path from one instruction to the next. Returns whether that can be lowered now.
    pub(super) fn move_on(&self, b: &mut Builder) -> bool {
        b.pc = b.next;
        if std::mem::replace(&mut b.phase, Phase::Asking) == Phase::RanRuby {
            let exit = sync::deopt(b, Reason::Invalidated);
            b.append(Op::Checkpoint(exit), Type::NOTHING);
            b.frame.after_c_method = false;
        }
        if b.facts_learned() > FACT_LIMIT {
            let facts = held_facts(b);
            b.reset_facts(&facts);
        }
        self.state().path.weight.move_on(b);
        let level = b.frame.level();
        let is_header = self.inlining_at(b, level).order.is_header(b.pc);
        if level == 0 && b.pc.0 < self.floor {
            leave_for_tier_1(b);
        } else if !has_run(b, b.pc) {
            self.end_with_deopt(b, Reason::Unreached);
        } else if !is_header && self.has_nothing_before(b) {
            return true;
        } else {
            let key = self.key(b, b.pc, 0);
            if is_header && self.state().headers.contains_key(&key) {
                self.close_loop(b, &key);
            } else {
                let path = self.park(b);
                self.state().waiting.entry(key).or_default().push(path);
            }
        }
        false
    }

    /// Whether no other path could still come to the current instruction.
    fn has_nothing_before(&self, b: &Builder) -> bool {
        let (state, inlining) = (self.state.borrow(), self.inlining_at(b, b.frame.level()));
        let own = [inlining.order.rank(b.pc), 0];
        let is_later = |(other, _): (&PathKey, _)| other.iter().gt(inlining.call.iter().chain(&own));
        state.arrivals.is_empty() && state.waiting.first_key_value().is_none_or(is_later)
    }

    /// Goes on with the paths that wait at `key`. Returns whether there is an instruction to lower.
    pub(super) fn take_up(&self, b: &mut Builder, key: PathKey, mut paths: Vec<ParkedPath>) -> bool {
        self.resume(b, paths.pop().expect("a path is waiting"));
        let serial = key[key.len() - 1];
        self.state().serial = serial;
        let is_header = serial == 0 && self.inlining_at(b, b.frame.level()).order.is_header(b.pc);
        if !paths.is_empty() && !is_header && paths.len() < THREADED_PATHS && is_cheap_to_copy(b) {
            self.state().waiting.insert(key, paths);
            return true;
        }
        if !paths.is_empty() {
            self.merge(b, paths);
        }
        if is_header {
            self.open_loop(b, key);
        }
        true
    }
}

impl Branching for RegionMode {
    fn fork(&self, b: &mut Builder, test: Test, to: Pc) {
        let (stays, (pc, next), unreached) = match (has_run(b, to), has_run(b, b.next)) {
            (false, _) => (!test, (b.pc, b.next), to),
            (true, false) => (test, (b.pc, to), b.next),
            (true, true) => return self.fork_by_frequency(b, test, to),
        };
        b.pc = unreached;
        let phase = std::mem::replace(&mut b.phase, Phase::Asking);
        b.exit_unless(stays, Reason::Unreached);
        (b.pc, b.next, b.phase) = (pc, next, phase);
    }

    fn switch(&self, b: &mut Builder, value: Val, cases: &[(i64, Pc)], default: Pc) {
        let mut targets: Vec<Pc> = cases.iter().map(|&(_, to)| to).collect();
        targets.sort_unstable();
        targets.dedup();
        let cases = cases.iter().map(|&(key, to)| (key, targets.partition_point(|&other| other < to))).collect();
        targets.push(default);
        let blocks: Vec<BlockId> = targets.iter().map(|_| b.graph.add_block()).collect();
        self.end_block(b, End::Switch(value, cases, blocks.clone()));
        for (block, next) in blocks.into_iter().zip(targets) {
            let arrival = ParkedPath { next, ..self.copy_path(b, block) };
            self.state().arrivals.push(arrival);
        }
    }

    /// The region polls as it closes each loop that it has found.
    fn poll_before_jump(&self, _: &mut Builder, _: Pc) {}

    fn go(&self, b: &mut Builder, to: Pc) {
        b.next = to;
    }

    fn branch(&self, b: &mut Builder, test: Test, _: Value, to: Pc) {
        b.discard(1);
        self.fork(b, test, to);
    }

    fn terminate(&self, b: &mut Builder, terminator: Terminator) {
        self.end_block(b, End::Leave(terminator));
    }
}
