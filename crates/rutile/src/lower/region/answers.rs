//! A region's answers, which come from the profile, and the guards on them.
//!
//! The guard on the last answer that was ever seen deoptimizes. The others lead to another attempt within the region.

use super::{RegionMode, frequencies, sync};
use crate::lower::builder::Builder;
use crate::lower::builder::mode::{AnswerSource, Speculation};
use crate::lower::profile::{Answer, Subject};
use crate::lower::{Stop, Try};
use ir::{Attempt, Exit, Op, Reason, Site, Test, Type, Val};

/// The answer that the current attempt is going by, and whether others were seen.
#[derive(Clone, Copy)]
pub struct ChosenAnswer {
    pub subject: Subject,
    pub answer: Answer,
    has_rivals: bool,
}

/// The instruction whose profile applies. In an iterator's template, this is the call of the iterator.
fn site(b: &Builder) -> Site {
    ir::site_of(&b.graph.activations, b.frame.current().activation, b.pc)
}

fn answers(b: &Builder, subject: Subject) -> Vec<Answer> {
    let site = site(b);
    b.oracle.profile(site.iseq).map(|profile| profile.borrow().answers(site, subject)).unwrap_or_default()
}

impl RegionMode {
    fn is_ruled_out(&self, subject: Subject, answer: Answer) -> bool {
        self.state().path.ruled_out.iter().any(|&(about, other)| about.overlaps(subject) && other == answer)
    }

    /// Whether a guard on the last answer should lead to another attempt. One failure only shows a new answer.
    pub(super) fn expects_other_answers(&self, b: &Builder, reason: Reason) -> bool {
        let choice = self.state().choice;
        choice.is_some_and(|choice| choice.has_rivals) || self.failures(b, reason) > 1
    }
}

impl AnswerSource for RegionMode {
    fn recorded_answer(
        &self,
        b: &mut Builder,
        about: Option<Val>,
        is_useful: &dyn Fn(Answer) -> bool,
        agree: &dyn Fn(Answer, Answer) -> bool,
    ) -> Option<Try<Answer>> {
        // A constant is its own sample.
        if let Some(value) = about.filter(|&value| matches!(b.definition(value), Op::Const(_))) {
            self.state().choice = None;
            if let Some(constant) = b.as_constant(value) {
                b.set_sample(value, Some(constant));
            }
            return None;
        }
        let (subject, known) = (b.subject(about), about.map_or(Type::ANY, |value| b.type_of(value)));
        let mut open = answers(b, subject);
        let was_never_asked = open.is_empty() && b.attempt == Attempt::default();
        let is_open =
            |answer| !self.is_ruled_out(subject, answer) && Answer::as_type(answer).is_none_or(|ty| ty.may_be(known));
        let commonest = frequencies::commonest(b, subject, &open, &|answer| is_open(answer) && is_useful(answer));
        open.retain(|&answer| is_open(answer));
        let Some(answer) = commonest else {
            // Tier 1 knew the answer without asking. It will ask if it is sent here knowing nothing.
            let should_defer = was_never_asked && self.failures(b, Reason::Class) == 0;
            return Some(Err(if should_defer { Stop::Defer } else { Stop::Decline }));
        };
        let is_rival = |&other: &Answer| other == Answer::Many || (other.rivals(answer) && !agree(other, answer));
        let has_rivals = open.iter().any(is_rival) || self.notes(b, None).contains(&Answer::Many);
        self.weigh_answer(b, subject, answer);
        self.state().choice = Some(ChosenAnswer { subject, answer, has_rivals });
        Some(Ok(answer))
    }

    /// A region only reads the profile.
    fn note(&self, _: &mut Builder, _: Option<Val>, _: Answer) {}

    fn notes(&self, b: &Builder, about: Option<Val>) -> Vec<Answer> {
        answers(b, b.subject(about))
    }

    fn failures(&self, b: &Builder, reason: Reason) -> usize {
        let site = site(b);
        b.oracle.profile(site.iseq).map_or(0, |profile| profile.borrow().failures(site, reason))
    }

    fn note_call(&self, b: &mut Builder, _: bool) {
        self.state().path.calls += 1;
        self.charge_for_call(b);
    }
}

impl Speculation for RegionMode {
    /// Tier 1 makes the other attempt, and adds what it meets to the profile.
    fn retry_exit(&self, b: &mut Builder, reason: Reason, _: Attempt) -> Exit {
        sync::deopt(b, reason)
    }

    fn side_exit(&self, b: &mut Builder, reason: Reason) -> Exit {
        sync::deopt(b, reason)
    }

    fn guard_answer(&self, b: &mut Builder, test: Test, reason: Reason, attempt: Attempt) {
        if self.expects_other_answers(b, reason) {
            self.retry_unless(b, test, attempt)
        } else {
            b.exit_unless(test, reason)
        }
    }

    fn guard_bet(&self, b: &mut Builder, test: Test, reason: Reason, attempt: Attempt) {
        if self.expects_to_lose(b, reason) { self.retry_unless(b, test, attempt) } else { b.exit_unless(test, reason) }
    }

    fn expects_to_lose(&self, b: &Builder, reason: Reason) -> bool {
        !b.is_in_template() && (self.notes(b, None).contains(&Answer::LostBet) || self.failures(b, reason) > 0)
    }

    /// A region is built once, so it has nothing to wait for.
    fn defer_unless(&self, _: &mut Builder, _: Test) {}

    fn bet_on_flonum(&self, b: &mut Builder, double: Val) -> Option<Val> {
        (b.is_asking() && self.failures(b, Reason::Float) == 0).then(|| {
            let exit = sync::deopt(b, Reason::Float);
            b.append(Op::BoxFlonum(double, exit), Type::FLONUM)
        })
    }
}
