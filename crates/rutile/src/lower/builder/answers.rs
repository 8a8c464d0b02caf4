//! Asking the mode for an answer, and telling it of one.

use super::Builder;
use super::frames::VariableCell;
use crate::lower::profile::{Answer, Subject};
use crate::lower::{Stop, Try, need};
use ir::{Reason, Val};

impl Builder<'_> {
    /// Where the profile files an answer about this value.
    ///
    /// No instruction changes its operands while it asks, so both tiers find a value in the same place.
    pub fn subject(&self, about: Option<Val>) -> Subject {
        if self.is_in_template() {
            return Subject::OTHER;
        }
        let frame = self.frame.current();
        let operands = frame.stack.iter().rev().zip((0..Subject::OPERANDS).map(Subject::operand));
        let places = operands.chain([(&frame.receiver, Subject::RECEIVER)]);
        let holding = places.filter(|(cell, _)| matches!(cell, VariableCell::Held(value) if Some(*value) == about));
        holding.map(|(_, subject)| subject).reduce(Subject::or).unwrap_or(Subject::OTHER)
    }

    /// Emits a call that a region will do without, such as one that fills a cache. It does not count against inlining.
    pub fn passing_call(&mut self, call: impl FnOnce(&mut Self) -> Val) -> Val {
        let before = self.oracle.profile(self.iseq).and_then(|profile| profile.borrow().first_call);
        let result = call(self);
        if let Some(profile) = self.oracle.profile(self.iseq) {
            profile.borrow_mut().first_call = before;
        }
        result
    }

    pub fn note(&mut self, about: Option<Val>, answer: Answer) {
        self.mode.note(self, about, answer);
    }

    /// Whether a hint that needs no guard `holds` of the sample, or in a region, whether it ever did.
    pub fn has_seen(&mut self, about: Val, answer: Answer, holds: bool) -> bool {
        if holds {
            self.note(Some(about), answer);
        }
        holds || self.mode.notes(self, Some(about)).contains(&answer)
    }

    /// Notes a hint about the instruction. In a region it gives the one of that kind, unless there have been several.
    pub fn only_hint<T>(&mut self, seen: Option<Answer>, take: impl Fn(Answer) -> Option<T>) -> Option<T> {
        seen.into_iter().for_each(|seen| self.note(None, seen));
        let mut hints = self.mode.notes(self, None).into_iter().filter_map(take);
        hints.next().filter(|_| hints.next().is_none())
    }

    /// How many regions have been dropped for leaving here.
    pub fn failures(&self, reason: Reason) -> usize {
        self.mode.failures(self, reason)
    }

    /// `look` answers from live values. `take` says what to make of an answer, if it is of any use.
    pub fn ask<T: PartialEq>(
        &mut self,
        about: Option<Val>,
        look: impl FnOnce(&mut Self) -> Try<Answer>,
        take: impl Fn(Answer) -> Option<T>,
    ) -> Try<T> {
        let (is_useful, agree) = (|answer| take(answer).is_some(), |one, other| take(one) == take(other));
        let answer = self.mode.recorded_answer(self, about, &is_useful, &agree).unwrap_or_else(|| {
            let answer = look(self);
            if answer != Err(Stop::Defer) {
                self.note(about, answer.unwrap_or(Answer::Many));
            }
            answer
        });
        need(take(answer?))
    }
}
