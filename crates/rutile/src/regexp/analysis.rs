//! What is known of each step before any text is seen. It spares most choices their entries on the stack.
#![forbid(unsafe_code)]

use super::program::{Assertion, CharRun, MarkPurpose, RegexProgram, Step};
use super::sets::{ByteSet, Upcoming};
use vm::Charset;

/// Where failing leads. What that place needs is on top of the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retreat {
    /// The attempt at this position has failed.
    Bottom,
    /// To the code that undoes this step, or takes its other way.
    To(usize),
    /// Ways with different retreats have met, so the address is on the stack.
    Popped,
}

pub struct RegexAnalysis<'a> {
    pub program: &'a RegexProgram,
    /// Unless one of these is next in the text, going on from this step only fails.
    pub first: Vec<Upcoming>,
    /// Whether going on from this step is sure to accept, or to close the latest choice.
    is_sure: Vec<bool>,
    /// The retreat on the way into each step that can be reached.
    pub retreats: Vec<Option<Retreat>>,
}

impl<'a> RegexAnalysis<'a> {
    /// `None` if Onigmo skips a way that might have matched.
    pub fn of(program: &'a RegexProgram) -> Option<Self> {
        let count = program.steps.len();
        let mut analysis = Self {
            program,
            first: vec![Upcoming::NOTHING; count],
            is_sure: vec![false; count],
            retreats: vec![None; count],
        };
        while (0..count).rev().fold(false, |changed, index| analysis.look_ahead(index) | changed) {}
        analysis.retreats[0] = Some(Retreat::Bottom);
        while (0..count).fold(false, |changed, index| analysis.pass_retreats_on(index) | changed) {}
        let agrees =
            |&(step, byte): &(usize, u8)| analysis.first[step].is_within(Upcoming::byte_in(ByteSet::of([byte])));
        program.peeks.iter().all(agrees).then_some(analysis)
    }

    /// Returns whether it learned anything.
    fn look_ahead(&mut self, index: usize) -> bool {
        let (first, is_sure) = (self.first_of(index), self.is_sure_of(index));
        (std::mem::replace(&mut self.first[index], first) != first)
            | (std::mem::replace(&mut self.is_sure[index], is_sure) != is_sure)
    }

    fn first_of(&self, index: usize) -> Upcoming {
        let (steps, next) = (&self.program.steps, || self.first[index + 1]);
        let line_end = || Upcoming { bytes: ByteSet::of(*b"\n"), end: true };
        match &steps[index] {
            Step::Text(bytes) => Upcoming::byte_in(ByteSet::of([bytes[0]])),
            Step::Folded(bytes) => {
                let may_be_wide =
                    self.program.charset == Charset::Utf8 && (bytes[0].is_ascii_lowercase() || !bytes[0].is_ascii());
                let wide = if may_be_wide { !ByteSet::ASCII } else { ByteSet::NONE };
                Upcoming::byte_in(ByteSet::of([bytes[0], bytes[0].to_ascii_uppercase()]) | wide)
            }
            Step::Rarities(foldings) => {
                let cases = foldings.0.iter().flat_map(|text| [text[0], text[0].to_ascii_uppercase()]);
                Upcoming::byte_in(ByteSet::of(cases) | !ByteSet::ASCII)
            }
            Step::Run(CharRun { class, least: 0, .. }) => Upcoming::byte_in(class.bytes()) | next(),
            Step::One(class) | Step::Run(CharRun { class, .. }) => Upcoming::byte_in(class.bytes()),
            Step::Assert(Assertion::TextEnd) => next() & Upcoming { bytes: ByteSet::NONE, end: true },
            Step::Assert(Assertion::LineEnd | Assertion::LastLineEnd) => next() & line_end(),
            Step::Mark { purpose: MarkPurpose::Negation, .. } => {
                self.first[steps[index + 1].target().expect("a choice follows")]
            }
            // Onigmo's rule for an empty turn with groups can lead out of the loop, or round it again.
            Step::IfEmpty { exit: None, .. } => Upcoming::ANYTHING,
            Step::Assert(_) | Step::Store { .. } | Step::Mark { .. } | Step::Pass => next(),
            &(Step::Choice(other) | Step::IfEmpty { exit: Some(other), .. }) => next() | self.first[other],
            &Step::Jump(target) => self.first[target],
            &Step::Back(count) => self.return_from(index, count).map_or(Upcoming::ANYTHING, |step| self.first[step]),
            Step::SameAs { .. } | Step::Cut(_) | Step::Accept | Step::GiveUp => Upcoming::ANYTHING,
            Step::Fail => Upcoming::NOTHING,
        }
    }

    /// The step at which a look behind is back where it started, if it gets there in a straight line.
    fn return_from(&self, back: usize, mut count: u32) -> Option<usize> {
        let (mut index, heads) = (back + 1, self.program.heads());
        while count > 0 {
            count = count.checked_sub(match &self.program.steps[index] {
                Step::One(_) => 1,
                Step::Text(bytes) => bytes.iter().filter(|&&byte| heads.contains(byte)).count() as u32,
                _ => return None,
            })?;
            index += 1;
        }
        Some(index)
    }

    fn is_sure_of(&self, index: usize) -> bool {
        match self.program.steps[index] {
            Step::Accept | Step::Cut(_) => true,
            Step::Store { .. } | Step::Pass | Step::Run(CharRun { least: 0, .. }) => self.is_sure[index + 1],
            Step::Choice(other) => self.is_sure[index + 1] || self.is_sure[other],
            Step::Jump(target) => self.is_sure[target],
            _ => false,
        }
    }

    /// Whether this choice, or run, has to stay open after it has been passed.
    pub fn stays_open(&self, index: usize) -> bool {
        let next = || self.first[index + 1];
        match &self.program.steps[index] {
            _ if self.is_sure.get(index + 1) != Some(&false) => false,
            &Step::Choice(other) => next() & self.first[other] != Upcoming::NOTHING,
            Step::Run(run) => !run.is_possessive && run.class.bytes() & next().bytes != ByteSet::NONE,
            _ => false,
        }
    }

    /// The steps that a chain of choices leads to, as each first way is passed over.
    fn other_ways(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&at| match self.program.steps[at] {
            Step::Choice(other) if other > at => Some(other),
            _ => None,
        })
    }

    pub fn has_many_ways(&self, index: usize) -> bool {
        self.other_ways(index).nth(3).is_some()
    }

    /// Where going on from this step is sure to get to, if none of `absent` is next.
    pub fn past_choices_within(&self, index: usize, absent: Upcoming) -> usize {
        let is_passed = |&at: &usize| self.other_ways(at).nth(1).is_some() && self.first[at + 1].is_within(absent);
        self.other_ways(index).find(|at| !is_passed(at)).unwrap_or(index)
    }

    /// The retreat on the way from this step to the next.
    pub fn retreat_after(&self, index: usize) -> Option<Retreat> {
        match &self.program.steps[index] {
            Step::Store { undo, .. } | Step::Mark { undo, .. } if !undo.is_empty() => Some(Retreat::To(index)),
            &Step::Cut(mark) => self.retreat_after(mark),
            _ if self.stays_open(index) => Some(Retreat::To(index)),
            _ => self.retreats[index],
        }
    }

    /// Returns whether it changed that of an earlier step.
    fn pass_retreats_on(&mut self, index: usize) -> bool {
        let (step, Some(before)) = (&self.program.steps[index], self.retreats[index]) else { return false };
        let onward = self.retreat_after(index).filter(|_| step.goes_on()).map(|after| (index + 1, after));
        onward.into_iter().chain(step.target().map(|target| (target, before))).fold(false, |changed, (to, retreat)| {
            let met =
                Some(if self.retreats[to].is_none_or(|known| known == retreat) { retreat } else { Retreat::Popped });
            changed | (std::mem::replace(&mut self.retreats[to], met) != met && to <= index)
        })
    }

    /// The most that the stack can grow by, in bytes, without a jump back.
    pub fn growth(&self) -> usize {
        let words = self.program.steps.iter().map(|step| match step {
            Step::Store { undo, .. } | Step::Mark { undo, .. } => undo.restored.len() + 1,
            _ => 3,
        });
        words.sum::<usize>() * size_of::<usize>()
    }
}
