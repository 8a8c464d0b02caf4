//! What tier 1 saw, for tier 2 to build on. It is kept by ISEQ and pc, so it outlives block versions.
//!
//! Tier 1 compiles an instruction only as it is about to run, and again for each value that fails its guards. So the
//! answers that lowering got are a profile, and gathering it costs nothing at run time. Frequencies are in
//! `engine::frequencies`.

use std::ops::Range;

use super::call::KeywordNames;
use crate::observe::Seen;
use ir::{Reason, Site, Type};
use vm::{Class, Id, Iseq, Pc, Shape, Value};

/// Which values an answer is about, as bits. One value can be in several places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subject(u16);

impl Subject {
    /// How many slots from the top of the stack can be named.
    pub const OPERANDS: usize = 14;
    pub const RECEIVER: Self = Self(1 << Self::OPERANDS);
    /// The instruction itself, or something that it loads.
    pub const OTHER: Self = Self(2 << Self::OPERANDS);

    pub fn operand(distance: usize) -> Self {
        Self(1 << distance)
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The place that is nearest to the top of the stack.
    pub fn first(self) -> u32 {
        self.0.trailing_zeros()
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Answer {
    Type(u16, Option<Class>),
    Shape(Shape),
    Object(Value),
    Length(usize),
    Handler(HandlerKind),
    /// The code of a block that has no Proc.
    Literal(Iseq),
    /// A Proc's code, and whether it is a lambda.
    Code(Iseq, bool),
    /// A static symbol that was a block, by itself or in a Proc.
    Symbol(Id),
    /// The class of an object that gained a variable.
    Grown(Class),
    NegativeIndex,
    /// A String was in binary.
    Binary,
    /// A String had characters of several bytes.
    WideText,
    /// A key that a Hash compares by calling Ruby.
    ComplexKey,
    /// The index of a key in a Hash, and whether that had a table.
    Place(u16, bool),
    /// The keys of a Hash that was passed with `**`.
    Names(KeywordNames),
    /// A splat ended with an ordinary Hash.
    LastHash,
    /// A splat passed keywords.
    Keywords,
    /// There were more answers than are recorded.
    Many,
    LostBet,
    /// A region was dropped for leaving here, when this many had been built.
    Failed(Reason, u32),
}

/// What kind of block a method was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HandlerKind {
    None,
    Literal,
    /// A block written in C.
    Function,
    Proc,
    Symbol,
    /// The block parameter has been assigned.
    Replaced,
}

impl Answer {
    pub fn of_type(ty: Type) -> Self {
        Self::Type(ty.bits(), ty.heap_class())
    }

    pub fn as_type(self) -> Option<Type> {
        if let Self::Type(kinds, class) = self { Some(Type::from_bits(kinds, class.map(Into::into))) } else { None }
    }

    pub fn as_handler(self) -> Option<HandlerKind> {
        if let Self::Handler(handler) = self { Some(handler) } else { None }
    }

    /// Whether the two answer the same question.
    pub fn rivals(self, other: Self) -> bool {
        let is_block = |answer| matches!(answer, Self::Literal(_) | Self::Handler(_));
        std::mem::discriminant(&self) == std::mem::discriminant(&other) || (is_block(self) && is_block(other))
    }

    /// The object that the answer names, which must be kept in place.
    pub fn object(self) -> Option<Value> {
        match self {
            Self::Type(_, Some(class)) | Self::Grown(class) => Some(class.value()),
            Self::Object(object) => Some(object),
            Self::Literal(iseq) | Self::Code(iseq, _) => Some(iseq.value()),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
struct Note {
    pc: Pc,
    copy: u16,
    subject: Subject,
    answer: Answer,
}

#[derive(Default)]
pub struct Profile {
    /// A bit for each word of the instructions that have run.
    ran: Vec<u8>,
    /// The notes are in order of pc and copy, and then of arrival.
    notes: Vec<Note>,
    /// The first instruction that has called C code or the VM, for which the frame must be real.
    pub first_call: Option<Pc>,
    /// Whether a region has inlined it, and found that it mostly has to write its frame even so.
    pub needs_frame: bool,
}

impl Profile {
    pub fn note_run(&mut self, pc: Pc, next: Pc) {
        self.ran.resize(self.ran.len().max(usize::from(next.0).div_ceil(8)), 0);
        (pc.0..next.0).for_each(|word| self.ran[usize::from(word / 8)] |= 1 << (word % 8));
    }

    pub fn has_run(&self, pc: Pc) -> bool {
        self.ran.get(usize::from(pc.0 / 8)).is_some_and(|bits| bits >> (pc.0 % 8) & 1 != 0)
    }

    /// How many words of bytecode have run.
    pub fn size(&self) -> usize {
        self.ran.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    fn span(&self, Site { pc, copy, .. }: Site) -> Range<usize> {
        let start = self.notes.partition_point(|note| (note.pc, note.copy) < (pc, copy));
        start..start + self.notes[start..].iter().take_while(|note| (note.pc, note.copy) == (pc, copy)).count()
    }

    pub fn note(&mut self, site: Site, subject: Subject, answer: Answer) {
        let span = self.span(site);
        match self.notes[span.clone()].iter_mut().find(|note| note.answer == answer) {
            Some(note) => note.subject = note.subject.or(subject),
            None => {
                crate::host::insert(&mut self.notes, span.end, Note { pc: site.pc, copy: site.copy, subject, answer });
            }
        }
    }

    /// Drops the answers that name any other object.
    pub fn retain_objects(&mut self, is_alive: impl Fn(Value) -> bool) {
        self.notes.retain(|note| note.answer.object().is_none_or(&is_alive));
    }

    pub fn answers(&self, site: Site, subject: Subject) -> Vec<Answer> {
        self.notes[self.span(site)]
            .iter()
            .filter(|note| note.subject.overlaps(subject))
            .map(|note| note.answer)
            .collect()
    }

    /// What `rutile explain` shows of an instruction.
    pub fn seen(&self, site: Site) -> Seen {
        let types = |subject| self.answers(site, subject).into_iter().filter_map(Answer::as_type).collect();
        let others = self.answers(site, Subject::operand(0).or(Subject::RECEIVER).or(Subject::OTHER));
        Seen {
            operands: (0..Subject::OPERANDS).map(Subject::operand).map(types).collect(),
            shapes: others.iter().filter(|answer| matches!(answer, Answer::Shape(_))).count(),
            is_megamorphic: self.answers(site, Subject::OTHER).contains(&Answer::Many),
        }
    }

    fn times_of_failure(&self, site: Site, reason: Reason) -> impl Iterator<Item = u32> {
        self.notes[self.span(site)].iter().filter_map(move |note| match note.answer {
            Answer::Failed(failed, time) if failed == reason => Some(time),
            _ => None,
        })
    }

    pub fn failures(&self, site: Site, reason: Reason) -> usize {
        self.times_of_failure(site, reason).count()
    }

    /// `life` counts the regions that had been built before the one that failed, and by now. If another has failed here
    /// meanwhile, this one knew no better, and shows nothing new.
    pub fn note_failure(&mut self, site: Site, reason: Reason, life: Range<u32>) {
        const FAILURE_LIMIT: usize = 4;
        if self.failures(site, reason) < FAILURE_LIMIT
            && self.times_of_failure(site, reason).all(|time| time <= life.start)
        {
            self.note(site, Subject::OTHER, Answer::Failed(reason, life.end));
        }
    }
}
