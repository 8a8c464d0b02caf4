//! What observers are told.

use std::ops::Range;

use ir::{Activation, Function, Graph, Site, Type};
use vm::{Iseq, Pc};

/// Machine code that has just been assembled.
#[derive(Clone, Copy)]
pub struct Compiled<'a> {
    pub iseq: Iseq,
    pub pc: Pc,
    pub piece: Piece<'a>,
    pub address: usize,
    pub bytes: &'a [u8],
    /// Whether that pc had no code before.
    pub is_first: bool,
    /// What the ISEQ's profile has on an instruction so far.
    pub seen: &'a dyn Fn(Pc) -> Seen,
}

/// A kind of code, with the IR that it was made from.
#[derive(Clone, Copy)]
pub enum Piece<'a> {
    /// Code that moves values to where a block expects them.
    Glue(&'a Function),
    Block(&'a Function),
    Region(&'a Graph),
}

impl Piece<'_> {
    pub(super) fn kind(self) -> &'static str {
        match self {
            Self::Glue(_) => "glue",
            Self::Block(_) => "block",
            Self::Region(_) => "region",
        }
    }
}

/// What is left to tell of the code that an ISEQ got earlier. Its IR is gone.
pub struct Survey<'a> {
    pub iseq: Iseq,
    pub blocks: Vec<SurveyedBlock>,
    pub regions: Vec<SurveyedRegion<'a>>,
    /// What its profile has on an instruction, if that has run.
    pub seen: &'a dyn Fn(Pc) -> Option<Seen>,
}

pub struct SurveyedBlock {
    pub pc: Pc,
    /// With any glue or dead code that follows it.
    pub addresses: Range<usize>,
}

pub struct SurveyedRegion<'a> {
    pub pc: Pc,
    pub address: usize,
    pub bytes: Vec<u8>,
    pub activations: &'a [Activation],
    /// Where each exit leads, in the order of the machine code.
    pub exits: Vec<Site>,
}

/// What one instruction has met.
pub struct Seen {
    /// The types of each operand, from the top of the stack.
    pub operands: Vec<Vec<Type>>,
    pub shapes: usize,
    /// Whether it met more than a profile records.
    pub is_megamorphic: bool,
}

/// What a program did that made compiled code wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    Method,
    Constant,
    Singleton,
    Allocator,
    Escape,
    Referent,
    RefinedCall,
    Operator,
    Ractor,
    Tracing,
}

impl Change {
    /// As `RUTILE_FAULT` spells it.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// In the user's terms.
    pub fn explain(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Method => ("method", "it changed a method that compiled code calls"),
            Self::Constant => ("constant", "it changed a constant that compiled code reads"),
            Self::Singleton => ("singleton", "it gave an object a singleton class"),
            Self::Allocator => ("allocator", "it gave a class an allocator"),
            Self::Escape => ("escape", "it captured local variables in a Proc or a binding"),
            Self::Referent => ("referent", "the collector freed something that compiled code names"),
            Self::RefinedCall => ("site", "a method that it calls shares its name with a refined one"),
            Self::Operator => ("operator", "it redefined a basic operator"),
            Self::Ractor => ("ractor", "it used Ractors"),
            Self::Tracing => ("tracing", "it turned on tracing"),
        }
    }
}
