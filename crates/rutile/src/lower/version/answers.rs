//! A block version's answers, which come from live values and go into the profile, and the guards on them.
//!
//! A failed guard is an edge back to the same instruction, whose code is compiled for the value that failed.

use super::{VersionMode, edges};
use crate::lower::builder::Builder;
use crate::lower::builder::mode::{AnswerSource, Speculation};
use crate::lower::builder::questions::CHAIN_LIMIT;
use crate::lower::profile::Answer;
use crate::lower::{Tallied, Try};
use ir::{Attempt, EdgeKind, Exit, Op, Reason, Site, Test, Type, Val};
use vm::Pc;

/// Records that the instruction which ends at `next` is about to run, and whether earlier attempts at it have failed.
pub fn note_run(b: &mut Builder, next: Pc) {
    if b.attempt == Attempt::default() {
        tally(b, Tallied::Arm);
    }
    if let Some(profile) = b.oracle.profile(b.iseq) {
        profile.borrow_mut().note_run(b.pc, next);
    }
    if b.attempt.careful {
        b.note(None, Answer::LostBet);
    }
    if b.attempt.misses >= CHAIN_LIMIT {
        b.note(None, Answer::Many);
    }
}

fn tally(b: &mut Builder, what: Tallied) {
    if let Some(counter) = b.oracle.counter_for(b.pc, what) {
        b.append(Op::Tally(counter), Type::NOTHING);
    }
}

impl AnswerSource for VersionMode {
    fn recorded_answer(
        &self,
        _: &mut Builder,
        _: Option<Val>,
        _: &dyn Fn(Answer) -> bool,
        _: &dyn Fn(Answer, Answer) -> bool,
    ) -> Option<Try<Answer>> {
        None
    }

    /// A region will see a literal as this block version does, so a literal needs no note.
    fn note(&self, b: &mut Builder, about: Option<Val>, answer: Answer) {
        let is_literal = |value| matches!(b.definition(value), Op::Const(_)) && b.type_of(value).only_value().is_none();
        if let Some(profile) = b.oracle.profile(b.iseq)
            && !about.is_some_and(is_literal)
        {
            let site = Site { iseq: b.iseq, copy: b.oracle.copy(), pc: b.pc };
            profile.borrow_mut().note(site, b.subject(about), answer);
            self.last_answer.set(Some(Tallied::of(b.subject(about), answer)));
            answer.object().into_iter().for_each(|object| b.oracle.keep(object));
        }
    }

    /// Other answers have versions of their own.
    fn notes(&self, _: &Builder, _: Option<Val>) -> Vec<Answer> {
        Vec::new()
    }

    /// A block version is never thrown away for a guard that fails.
    fn failures(&self, _: &Builder, _: Reason) -> usize {
        0
    }

    /// Only a call of C code counts against inlining this ISEQ, since a call of Ruby code might be inlined too.
    fn note_call(&self, b: &mut Builder, is_to_c: bool) {
        if let Some(profile) = b.oracle.profile(b.iseq).filter(|_| is_to_c && !b.attempt.careful) {
            let first = &mut profile.borrow_mut().first_call;
            *first = Some(first.map_or(b.pc, |first| first.min(b.pc)));
        }
    }
}

impl Speculation for VersionMode {
    fn retry_exit(&self, b: &mut Builder, reason: Reason, attempt: Attempt) -> Exit {
        Exit::Edge(edges::edge_back(b, EdgeKind::Retry(reason), attempt))
    }

    fn side_exit(&self, b: &mut Builder, reason: Reason) -> Exit {
        Exit::Edge(edges::edge_back(b, EdgeKind::Exit(reason), Attempt::default()))
    }

    fn guard_answer(&self, b: &mut Builder, test: Test, reason: Reason, attempt: Attempt) {
        let exit = self.retry_exit(b, reason, attempt);
        b.guard(test, exit);
        // A later attempt starts with the question that the one before had answered wrongly.
        let is_first = !self.has_guarded.replace(true) && b.attempt.misses > 0 && !attempt.careful;
        self.last_answer.get().filter(|_| is_first).into_iter().for_each(|answer| tally(b, answer));
    }

    fn guard_bet(&self, b: &mut Builder, test: Test, reason: Reason, attempt: Attempt) {
        self.guard_answer(b, test, reason, attempt);
    }

    /// The code for a lost bet is compiled when the bet is first lost.
    fn expects_to_lose(&self, _: &Builder, _: Reason) -> bool {
        false
    }

    fn defer_unless(&self, b: &mut Builder, test: Test) {
        let edge = edges::edge_back(b, EdgeKind::Defer, Attempt::default());
        b.guard(test, Exit::Edge(edge));
    }

    fn bet_on_flonum(&self, _: &mut Builder, _: Val) -> Option<Val> {
        None
    }
}
