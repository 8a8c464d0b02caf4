//! Where answers come from: live values in a block version, which notes them, and those notes in a region.

use super::Builder;
use super::frames::VariableCell;
use super::questions::CHAIN_LIMIT;
use crate::lower::profile::{Answer, Subject};
use crate::lower::{Stop, Try, need};
use ir::Site;
use ir::{Attempt, Op, Reason, Type, Val};
use vm::Pc;

/// The answer that a region is going by, and whether others were seen.
#[derive(Clone, Copy)]
pub struct ChosenAnswer {
    pub subject: Subject,
    pub answer: Answer,
    pub has_rivals: bool,
}

impl Builder<'_> {
    /// In an iterator's template, this is the call of the iterator.
    fn site(&self) -> Site {
        if !self.is_region() {
            return Site { iseq: self.iseq, copy: self.oracle.copy(), pc: self.pc };
        }
        ir::site_of(&self.graph.activations, self.frame.current().activation, self.pc)
    }

    /// No instruction changes its operands while it asks, so both tiers find a value in the same place.
    fn subject(&self, about: Option<Val>) -> Subject {
        if self.is_region() && self.is_in_template() {
            return Subject::OTHER;
        }
        let frame = self.frame.current();
        let operands = frame.stack.iter().rev().zip((0..Subject::OPERANDS).map(Subject::operand));
        let places = operands.chain([(&frame.receiver, Subject::RECEIVER)]);
        let holding = places.filter(|(cell, _)| matches!(cell, VariableCell::Held(value) if Some(*value) == about));
        holding.map(|(_, subject)| subject).reduce(Subject::or).unwrap_or(Subject::OTHER)
    }

    /// For a block version, as it starts on an instruction.
    pub fn note_run(&mut self, next: Pc) {
        if let Some(profile) = self.oracle.profile(self.iseq) {
            profile.borrow_mut().note_run(self.pc, next);
        }
        if self.attempt.careful {
            self.note(None, Answer::LostBet);
        }
        if self.attempt.misses >= CHAIN_LIMIT {
            self.note(None, Answer::Many);
        }
    }

    /// For each call that can run Ruby code. One to Ruby code itself might yet be inlined.
    pub fn note_call(&mut self, is_to_c: bool) {
        if self.is_region() {
            self.charge_for_call();
        } else if let Some(profile) = self.oracle.profile(self.iseq).filter(|_| is_to_c && !self.attempt.careful) {
            let first = &mut profile.borrow_mut().first_call;
            *first = Some(first.map_or(self.pc, |first| first.min(self.pc)));
        }
    }

    /// Emits a call that fills a cache. A region will find the cache full, so the call does not count against inlining.
    pub fn filling_cache(&mut self, call: impl FnOnce(&mut Self) -> Val) -> Val {
        let before = self.oracle.profile(self.iseq).and_then(|profile| profile.borrow().first_call);
        let result = call(self);
        if let Some(profile) = self.oracle.profile(self.iseq) {
            profile.borrow_mut().first_call = before;
        }
        result
    }

    /// A region will see a literal as this block version does, so that needs no note.
    pub fn note(&mut self, about: Option<Val>, answer: Answer) {
        let is_literal =
            |value| matches!(self.definition(value), Op::Const(_)) && self.type_of(value).only_value().is_none();
        if !self.is_region()
            && let Some(profile) = self.oracle.profile(self.iseq)
            && !about.is_some_and(is_literal)
        {
            profile.borrow_mut().note(self.site(), self.subject(about), answer);
            answer.object().into_iter().for_each(|object| self.oracle.keep(object));
        }
    }

    fn answers(&self, subject: Subject) -> Vec<Answer> {
        let site = self.site();
        self.oracle.profile(site.iseq).map(|profile| profile.borrow().answers(site, subject)).unwrap_or_default()
    }

    pub fn was_noted(&self, about: Option<Val>, answer: Answer) -> bool {
        self.answers(self.subject(about)).contains(&answer)
    }

    /// For a hint that needs no guard: whether it holds of the sample, or in a region, whether it ever did.
    pub fn has_seen(&mut self, about: Val, answer: Answer, holds: bool) -> bool {
        if holds {
            self.note(Some(about), answer);
        }
        holds || (self.is_region() && self.was_noted(Some(about), answer))
    }

    /// How many regions have been dropped for leaving here.
    pub fn failures(&self, reason: Reason) -> usize {
        let site = self.site();
        self.oracle.profile(site.iseq).map_or(0, |profile| profile.borrow().failures(site, reason))
    }

    /// `look` answers from live values. `take` says what to make of an answer, if it is of any use.
    pub fn ask<T: PartialEq>(
        &mut self,
        about: Option<Val>,
        look: impl FnOnce(&mut Self) -> Try<Answer>,
        take: impl Fn(Answer) -> Option<T>,
    ) -> Try<T> {
        if !self.is_region() || about.is_some_and(|value| matches!(self.definition(value), Op::Const(_))) {
            self.choose(None);
            if let Some(constant) = about.and_then(|value| self.as_constant(value)).filter(|_| self.is_region()) {
                self.set_sample(about.expect("it is a constant"), Some(constant));
            }
            let answer = look(self);
            match answer {
                Err(Stop::Defer) => {}
                _ => self.note(about, answer.unwrap_or(Answer::Many)),
            }
            return need(take(answer?));
        }
        let (subject, known) = (self.subject(about), about.map_or(Type::ANY, |value| self.type_of(value)));
        let mut open = self.answers(subject);
        let was_never_asked = open.is_empty() && self.attempt == Attempt::default();
        open.retain(|&answer| {
            !self.is_ruled_out(subject, answer) && answer.as_type().is_none_or(|ty| ty.may_be(known))
        });
        let Some((answer, taken)) = open.iter().find_map(|&answer| Some((answer, take(answer)?))) else {
            // Tier 1 knew the answer without asking. It will ask if it is sent here knowing nothing.
            return Err(if was_never_asked && self.failures(Reason::Class) == 0 { Stop::Defer } else { Stop::Decline });
        };
        let is_rival =
            |&other: &Answer| other == Answer::Many || (other.rivals(answer) && take(other).as_ref() != Some(&taken));
        let has_rivals = open.iter().any(is_rival) || self.was_noted(None, Answer::Many);
        self.choose(Some(ChosenAnswer { subject, answer, has_rivals }));
        Ok(taken)
    }
}
