//! What a region makes of how often tier 1 took each path: the likelier comes first, and a rare one is kept small and out of
//! the way.

use super::RegionMode;
use crate::lower::Tallied;
use crate::lower::builder::Builder;
use crate::lower::profile::{Answer, Subject};
use crate::observe::stats::Path;
use ir::Test;
use vm::Pc;

/// A path of less weight is rare.
const RARE: f32 = 1.0 / 64.0;
/// What is left of a path for its uncounted arm is at least this share of it, since counts are rough.
const LEAST_REST: f32 = 1.0 / 16.0;
/// However seldom a loop is entered, it may turn often.
const LEAST_OF_LOOP: f32 = 1.0 / 8.0;

/// How often a path is taken, for each run of the region or turn of the loops around it.
#[derive(Clone, Copy)]
pub struct Weight {
    pub share: f32,
    /// The frame and the end of a loop that the path has forked in, and the share that it gets back by leaving that.
    in_loop: Option<(u8, Pc, f32)>,
}

impl Default for Weight {
    fn default() -> Self {
        Self { share: 1.0, in_loop: None }
    }
}

impl Weight {
    pub fn is_rare(self) -> bool {
        self.share < RARE
    }

    pub fn plus(self, other: Self) -> Self {
        Self { share: (self.share + other.share).min(1.0), in_loop: self.in_loop.or(other.in_loop) }
    }

    pub fn enter_loop(&mut self) {
        self.share = self.share.max(LEAST_OF_LOOP);
    }

    /// For each instruction that the path comes to.
    pub fn move_on(&mut self, b: &Builder) {
        let is_past = |&mut (level, last, _): &mut (u8, Pc, f32)| (b.frame.level(), last) < (level, b.pc);
        self.in_loop.take_if(is_past).into_iter().for_each(|(.., share)| self.share = share);
    }
}

fn frequency(b: &Builder, pc: Pc, what: Tallied) -> Option<f32> {
    (!b.is_in_template()).then(|| b.oracle.frequency(b.iseq, pc, what))?
}

/// The commonest of the `useful` answers, or the first of those. What was not counted is taken to make up the rest of the runs.
pub fn commonest(b: &Builder, subject: Subject, all: &[Answer], is_useful: &dyn Fn(Answer) -> bool) -> Option<Answer> {
    let mut useful = all.iter().copied().filter(|&answer| is_useful(answer));
    if useful.clone().count() < 2 {
        return useful.next();
    }
    let counted = |answer| frequency(b, b.pc, Tallied::of(subject, answer));
    let rest = 1.0 - all.iter().copied().filter_map(counted).sum::<f32>();
    let ranked = useful.map(|answer| (counted(answer).unwrap_or(rest), answer));
    ranked.reduce(|best, other| if other.0 > best.0 { other } else { best }).map(|(_, answer)| answer)
}

impl RegionMode {
    /// The share of the path that is being built which has this frequency in its frame.
    fn part(&self, b: &Builder, frequency: f32) -> f32 {
        let share = self.state().path.weight.share;
        let of_frame = self.inlining_at(b, b.frame.level()).share;
        share.min(frequency * of_frame.max(share))
    }

    /// Gives the path that is being built a new weight.
    fn weigh(&self, b: &mut Builder, before: Weight, share: f32) {
        let level = b.frame.level();
        let around = self.inlining_at(b, level).order.loop_around(b.pc).map(|(_, last)| (level, last, before.share));
        let weight = Weight {
            share,
            in_loop: before.in_loop.filter(|&(other, ..)| other == level).or(around).or(before.in_loop),
        };
        self.state().path.weight = weight;
        if weight.is_rare() && !before.is_rare() {
            b.graph[self.block.get().expect("a path is being built")].is_cold = true;
            b.count(Path::RareArm);
        }
    }

    /// A later attempt at an instruction has only as much weight as its answer.
    pub(super) fn weigh_answer(&self, b: &mut Builder, subject: Subject, answer: Answer) {
        if let Some(frequency) = frequency(b, b.pc, Tallied::of(subject, answer)).filter(|_| b.attempt.misses > 0) {
            let before = self.state().path.weight;
            self.weigh(b, before, self.part(b, frequency));
        }
    }

    /// Forks where both ways have run. The first target of a test is the one that follows it in the code.
    pub(super) fn fork_by_frequency(&self, b: &mut Builder, test: Test, to: Pc) {
        let before = self.state().path.weight;
        let rest = |other: f32| (before.share - other).max(before.share * LEAST_REST);
        let counted = [to, b.next].map(|arm| frequency(b, arm, Tallied::Arm).map(|frequency| self.part(b, frequency)));
        let shares = match counted {
            _ if to <= b.pc || b.decide(test).is_some() => [before.share; 2],
            [None, None] => [before.share / 2.0; 2],
            [Some(taken), other] => [taken, other.unwrap_or(rest(taken))],
            [None, Some(other)] => [rest(other), other],
        };
        let mut arms = [(test, to, shares[0]), (!test, b.next, shares[1])];
        if shares[0] < shares[1] {
            arms.reverse();
        }
        let take = |b: &mut Builder, (_, arm, share): (Test, Pc, f32)| {
            self.weigh(b, before, share);
            b.next = arm;
        };
        if b.aside(arms[0].0, |b| take(b, arms[0])) {
            take(b, arms[1]);
        }
    }
}
