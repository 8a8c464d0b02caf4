//! A regexp as a list of steps. Each goes on to the next, unless it says otherwise or fails. Failing undoes what was
//! done since the latest choice that is still open, and takes that choice's other way.

use std::rc::Rc;

use super::sets::{ByteSet, CharClass, Foldings};
use vm::Charset;

/// A word of the scratch space. Group `n` has those numbered `2n` and `2n + 1`.
pub type Cell = u16;

pub struct RegexProgram {
    pub steps: Vec<Step>,
    pub charset: Charset,
    /// The whole match counts as one.
    pub groups: usize,
    /// The steps that Onigmo reaches only if this byte is next.
    pub peeks: Vec<(usize, u8)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Text(Box<[u8]>),
    /// Characters that give these bytes when their case is folded.
    Folded(Box<[u8]>),
    /// Fails, unless the text has one of these foldings. The match is then left to the VM.
    Rarities(Rc<Foldings>),
    One(CharClass),
    Run(CharRun),
    /// The text of the first of these groups that fits.
    SameAs {
        groups: Box<[Cell]>,
        folds: bool,
    },
    Assert(Assertion),
    /// Moves back this many characters.
    Back(u32),
    /// Goes on, and to this step if that fails.
    Choice(usize),
    Jump(usize),
    /// Ends a loop whose turn began here, as the cell shows. Without an exit, the match is then left to the VM.
    IfEmpty {
        cell: Cell,
        exit: Option<usize>,
    },
    /// Keeps the position.
    Store {
        cell: Cell,
        undo: Undo,
    },
    /// Notes the open choices in the cell. The undoing covers all that lies between it and its `Cut`.
    Mark {
        cell: Cell,
        undo: Undo,
        purpose: MarkPurpose,
    },
    /// Closes the choices that have been made since that `Mark`.
    Cut(usize),
    Pass,
    Fail,
    Accept,
    /// Leaves the match to the VM.
    GiveUp,
}

/// As many characters of a class as there are, within bounds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CharRun {
    pub class: CharClass,
    pub least: u32,
    pub most: Option<u32>,
    /// Whether it keeps them all, even if what follows fails.
    pub is_possessive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assertion {
    TextStart,
    TextEnd,
    LineStart,
    LineEnd,
    LastLineEnd,
    /// Where the search began.
    Origin,
    Boundary {
        is_wanted: bool,
        is_unicode: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkPurpose {
    Atomic,
    /// The next cell keeps the position, to which the `Cut` goes back.
    Lookahead,
    /// A `Choice` follows, whose first way ends in `Cut` and `Fail`.
    Negation,
}

/// What failing back past a step does to cells.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Undo {
    pub restored: Vec<Cell>,
    /// These are known to have been zero.
    pub cleared: Vec<Cell>,
}

impl Undo {
    pub fn is_empty(&self) -> bool {
        self.restored.is_empty() && self.cleared.is_empty()
    }
}

impl Step {
    pub fn target(&self) -> Option<usize> {
        match *self {
            Self::Choice(target) | Self::Jump(target) => Some(target),
            Self::IfEmpty { exit, .. } => exit,
            _ => None,
        }
    }

    pub fn goes_on(&self) -> bool {
        !matches!(self, Self::Jump(_) | Self::Rarities(_) | Self::Fail | Self::Accept | Self::GiveUp)
    }
}

impl RegexProgram {
    /// The bytes at which a character can start.
    pub fn heads(&self) -> ByteSet {
        if self.charset == Charset::Utf8 { !ByteSet::CONTINUING } else { ByteSet::ALL }
    }

    /// Whether it has `\K`, which moves the start of the whole match.
    pub fn moves_start(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Store { cell: 0, .. }))
    }

    /// The first step that looks at the text.
    pub fn leader(&self) -> Option<&Step> {
        self.steps.iter().find(|step| !matches!(step, Step::Store { .. } | Step::Pass))
    }
}
