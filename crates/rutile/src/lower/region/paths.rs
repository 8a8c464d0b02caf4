//! Splitting the path that is being built, setting paths aside, and taking them up again.

use super::PathKey;
use crate::lower::builder::answers::ChosenAnswer;
use crate::lower::builder::frames::{AbstractFrames, VariableCell};
use crate::lower::builder::{Builder, Phase, ValueFacts};
use crate::lower::control;
use crate::lower::profile::{Answer, Subject};
use crate::observe::stats::Path;
use ir::{Attempt, BlockId, EdgeKind, End, Exit, FrameState, Op, Reason, Terminator, Test, Type, Val};
use vm::{Instruction, Pc};

/// Up to this many paths each get their own copy of a branch, which is then often decided.
const THREADED_PATHS: usize = 8;
/// After this many attempts at one instruction, the rest take its general path.
const ATTEMPT_LIMIT: usize = 16;
/// Facts about values that are no longer held are dropped once there are this many.
const FACT_LIMIT: usize = 400;

/// A path that is not being built just now.
pub struct ParkedPath {
    block: BlockId,
    pub frame: AbstractFrames,
    facts: Vec<(Val, ValueFacts)>,
    pc: Pc,
    next: Pc,
    phase: Phase,
    attempt: Attempt,
    ruled_out: Vec<(Subject, Answer)>,
}

impl Builder<'_> {
    fn held_facts(&mut self) -> Vec<(Val, ValueFacts)> {
        let held = |cell: &mut VariableCell| if let VariableCell::Held(value) = *cell { Some(value) } else { None };
        let values: Vec<Val> = self.frame.cells().filter_map(held).collect();
        values.into_iter().map(|value| (value, *self.facts(value))).collect()
    }

    /// A copy of the path, which goes on in `block`.
    fn copy_path(&mut self, block: BlockId) -> ParkedPath {
        let (facts, ruled_out) = (self.held_facts(), self.region().ruled_out.clone());
        let Self { pc, next, phase, attempt, .. } = *self;
        ParkedPath { block, frame: self.frame.clone(), facts, pc, next, phase, attempt, ruled_out }
    }

    pub(super) fn park(&mut self) -> ParkedPath {
        self.count_instructions();
        let block = self.region().block.take().expect("a path is being built");
        self.copy_path(block)
    }

    pub(super) fn resume(&mut self, path: ParkedPath) {
        (self.frame, self.pc, self.next, self.phase, self.attempt) =
            (path.frame, path.pc, path.next, path.phase, path.attempt);
        self.reset_facts(&path.facts);
        (self.region().block, self.region().ruled_out) = (Some(path.block), path.ruled_out);
        self.find_iseq();
    }

    /// A template goes by the ISEQ that called it.
    pub(super) fn find_iseq(&mut self) {
        self.iseq = (0..=self.frame.level()).rev().find_map(|depth| self.iseq_at(depth)).expect("the root has one");
    }

    pub fn end_block(&mut self, end: End) {
        self.count_instructions();
        let block = self.region().block.take().expect("a path is being built");
        self.graph[block].end = end;
    }

    pub(super) fn end_with_deopt(&mut self, reason: Reason) {
        let Exit::Deopt(snapshot) = self.deopt(reason) else { unreachable!("this is a region") };
        self.end_block(End::Deopt(snapshot));
    }

    /// Goes on where the test passes, and returns the path where it does not.
    fn split(&mut self, test: Test) -> ParkedPath {
        let targets = [self.graph.add_block(), self.graph.add_block()];
        self.end_block(End::If(test, targets));
        let mut other = self.copy_path(targets[1]);
        if let Some((narrowed, ty)) = (!test).narrows(|value| self.type_of(value)) {
            other.facts.iter_mut().filter(|(value, _)| *value == narrowed).for_each(|(_, facts)| facts.ty = ty);
        }
        self.region().block = Some(targets[0]);
        self.learn(test);
        other
    }

    /// Has `then` finish the instruction where the test passes. Returns whether there is a path where it does not.
    pub fn aside(&mut self, test: Test, then: impl FnOnce(&mut Self)) -> bool {
        let other = match self.decide(test) {
            Some(false) => return true,
            Some(true) => None,
            None => Some(self.split(test)),
        };
        then(self);
        let Some(other) = other else { return false };
        if self.region().block.is_some() {
            let arrival = self.park();
            self.region().arrivals.push(arrival);
        }
        self.resume(other);
        true
    }

    pub(super) fn has_run(&self, pc: Pc) -> bool {
        self.is_in_template() || self.oracle.profile(self.iseq).is_some_and(|profile| profile.borrow().has_run(pc))
    }

    /// Goes to `to` if the test passes, and to the next instruction if not.
    pub fn fork(&mut self, test: Test, to: Pc) {
        let (stays, (pc, next), unreached) = match (self.has_run(to), self.has_run(self.next)) {
            (false, _) => (!test, (self.pc, self.next), to),
            (true, false) => (test, (self.pc, to), self.next),
            (true, true) => {
                self.aside(test, |b| b.next = to);
                return;
            }
        };
        self.pc = unreached;
        let phase = std::mem::replace(&mut self.phase, Phase::Asking);
        self.exit_unless(stays, Reason::Unreached);
        (self.pc, self.next, self.phase) = (pc, next, phase);
    }

    pub fn switch(&mut self, value: Val, cases: &[(i64, Pc)], default: Pc) {
        let mut targets: Vec<Pc> = cases.iter().map(|&(_, to)| to).collect();
        targets.sort_unstable();
        targets.dedup();
        let cases = cases.iter().map(|&(key, to)| (key, targets.partition_point(|&other| other < to))).collect();
        targets.push(default);
        let blocks: Vec<BlockId> = targets.iter().map(|_| self.graph.add_block()).collect();
        self.end_block(End::Switch(value, cases, blocks.clone()));
        for (block, next) in blocks.into_iter().zip(targets) {
            let arrival = ParkedPath { next, ..self.copy_path(block) };
            self.region().arrivals.push(arrival);
        }
    }

    pub fn choose(&mut self, choice: Option<ChosenAnswer>) {
        if let Some(region) = &mut self.region {
            region.choice = choice;
        }
    }

    pub fn is_ruled_out(&self, subject: Subject, answer: Answer) -> bool {
        let ruled_out = self.region.iter().flat_map(|region| &region.ruled_out);
        ruled_out.into_iter().any(|&(about, other)| about.overlaps(subject) && other == answer)
    }

    /// Whether a guard on the last answer should lead to another attempt. One failure only shows a new answer.
    pub fn expects_other_answers(&mut self, reason: Reason) -> bool {
        self.region().choice.is_some_and(|choice| choice.has_rivals) || self.failures(reason) > 1
    }

    /// Makes another attempt at the instruction where the test fails.
    pub fn retry_unless(&mut self, test: Test, attempt: Attempt) {
        assert!(self.is_asking(), "an instruction cannot start over once it has acted");
        let mut retry = ParkedPath { attempt, next: self.pc, ..self.split(test) };
        let choice = self.region().choice;
        match choice {
            _ if attempt.careful != self.attempt.careful => self.graph[retry.block].is_cold = true,
            Some(choice) => retry.ruled_out.push((choice.subject, choice.answer)),
            None => retry.attempt.misses = u8::MAX,
        }
        // Each question multiplies the attempts.
        let site = (self.frame.current().activation.index(), self.pc);
        let attempts = self.region().attempts.entry(site).or_default();
        *attempts += 1;
        if *attempts > ATTEMPT_LIMIT {
            retry.attempt = Attempt { misses: u8::MAX, careful: true };
        }
        self.count(Path::PolymorphicSite);
        self.region().last_serial += 1;
        let serial = self.region().last_serial;
        let key = self.key(self.pc, serial);
        self.region().waiting.insert(key, vec![retry]);
    }

    /// Takes the path from one instruction to the next. Returns whether that can be lowered now.
    pub(super) fn move_on(&mut self) -> bool {
        self.pc = self.next;
        if std::mem::replace(&mut self.phase, Phase::Asking) == Phase::RanRuby {
            let exit = self.deopt(Reason::Invalidated);
            self.append(Op::Checkpoint(exit), Type::NOTHING);
            self.frame.after_c_method = false;
        }
        if self.facts_learned() > FACT_LIMIT {
            let facts = self.held_facts();
            self.reset_facts(&facts);
        }
        let (key, level) = (self.key(self.pc, 0), self.frame.level());
        let is_header = self.inlining_at(level).order.is_header(self.pc);
        if level == 0 && self.pc.0 < self.region().floor {
            self.leave_for_tier_1();
        } else if !self.has_run(self.pc) {
            self.end_with_deopt(Reason::Unreached);
        } else if is_header && self.region().headers.contains_key(&key) {
            self.close_loop(&key);
        } else {
            let region = self.region();
            let is_first =
                region.arrivals.is_empty() && region.waiting.first_key_value().is_none_or(|(other, _)| *other > key);
            if is_first && !is_header {
                return true;
            }
            let path = self.park();
            self.region().waiting.entry(key).or_default().push(path);
        }
        false
    }

    /// For the back edge of a loop around the one that the region started in.
    fn leave_for_tier_1(&mut self) {
        control::poll(self);
        self.store_locals();
        self.store_stack();
        let edge = self.edge(EdgeKind::Join, self.pc, FrameState::unknown(self.depth() as u16));
        self.terminate(Terminator::Jump(edge));
    }

    /// Goes on with the paths that wait at `key`. Returns whether there is an instruction to lower.
    pub(super) fn take_up(&mut self, key: PathKey, mut paths: Vec<ParkedPath>) -> bool {
        self.resume(paths.pop().expect("a path is waiting"));
        self.region().serial = key[key.len() - 1];
        let is_header = self.region().serial == 0 && self.inlining_at(self.frame.level()).order.is_header(self.pc);
        if !paths.is_empty() && !is_header && paths.len() < THREADED_PATHS && self.is_cheap_to_copy() {
            self.region().waiting.insert(key, paths);
            return true;
        }
        if !paths.is_empty() {
            paths.push(self.park());
            self.merge(paths);
        }
        if is_header {
            self.open_loop(key);
        }
        true
    }

    fn is_cheap_to_copy(&self) -> bool {
        use Instruction::{BranchIf, BranchNil, BranchUnless, Dup, Jump, Leave, Nop, Pop};
        !self.is_in_template()
            && matches!(
                self.iseq.decode(self.pc).instruction,
                BranchIf(_) | BranchUnless(_) | BranchNil(_) | Dup | Jump(_) | Leave | Nop | Pop
            )
    }
}
