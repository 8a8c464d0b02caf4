//! The C iterators that are run by our own code, each as a source of items and a sink for the block's results.
//!
//! `iterators` follows a recipe at run time, and `lower::call::template` in IR. The method tables are left alone:
//! rewriting these methods in Ruby would show in backtraces, `$~` and trace events.

use vm::abi::*;
use vm::{Core, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The block may change the array, so each item is read as its turn comes.
    Items,
    Indices,
    Backwards,
    /// The rest count from a position to a limit. These three take those from the receiver and the arguments.
    Up,
    Down,
    Stepping,
    /// A Range's.
    Span,
    /// The indices of a new Array.
    Fresh,
    /// One item: a key that a Hash lacks, which starts as the total.
    Absent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sink {
    Each,
    WithIndex,
    WithObject,
    Inject,
    Last,
    Map,
    /// Unlike `Reject`, this takes what is at an array's index after the block has run.
    Select,
    Reject,
    FilterMap,
    FlatMap,
    GroupBy,
    MinBy,
    MaxBy,
    Count,
    Sum,
    Find,
    FindIndex,
    Any,
    All,
    None,
}

/// The slots of an iterator's operand stack. While the block runs the item follows them, and then its result does.
#[derive(Clone, Copy)]
pub enum State {
    Recipe,
    Position,
    /// A sum has no use for one, and keeps its first total here.
    Limit,
    Step,
    Total,
    /// Nil, but in a sum of Floats, or as the best key so far.
    Error,
}

pub struct Recipe {
    pub owner: Core,
    pub names: &'static [&'static str],
    pub arguments: usize,
    pub source: Source,
    pub sink: Sink,
}

impl Sink {
    /// Whether its total is a new Array or Hash.
    pub fn collects(self) -> bool {
        matches!(self, Self::Map | Self::Select | Self::Reject | Self::FilterMap | Self::FlatMap | Self::GroupBy)
    }

    /// What a search gives if it finds nothing.
    pub fn otherwise(self) -> Option<Value> {
        match self {
            Self::Find | Self::FindIndex => Some(Value::NIL),
            Self::Any => Some(Value::FALSE),
            Self::All | Self::None => Some(Value::TRUE),
            _ => None,
        }
    }
}

impl Recipe {
    /// Whether the method calls another, `each` or `initialize`, and so has two frames.
    pub fn is_wrapped(&self) -> bool {
        self.owner == Core::Enumerable || self.source == Source::Fresh
    }

    /// The flags of that other method's frame.
    pub fn inner_flags(&self) -> u64 {
        FRAME_CFUNC | FRAME_C | ENV_LOCAL | if self.owner == Core::Enumerable { FRAME_LACKS_C_BLOCK } else { 0 }
    }

    /// Whether the C method keeps state on the heap that we keep in the loop, where a continuation would restore it.
    pub fn keeps_state_on_heap(&self) -> bool {
        let remembers = matches!(self.sink, Sink::WithIndex | Sink::MinBy | Sink::MaxBy);
        self.owner == Core::Enumerable && (remembers || self.sink.otherwise().is_some())
    }
}

macro_rules! recipes {
    ($($owner:ident $($name:literal)|+ / $arguments:literal: $source:ident => $sink:ident;)*) => {
        pub static RECIPES: &[Recipe] = &[$(Recipe {
            owner: Core::$owner,
            names: &[$($name),+],
            arguments: $arguments,
            source: Source::$source,
            sink: Sink::$sink,
        },)*];
    };
}

recipes! {
    Array "each"/0: Items => Each;
    Array "each_index"/0: Indices => Each;
    Array "reverse_each"/0: Backwards => Each;
    Array "map" | "collect"/0: Items => Map;
    Array "select" | "filter"/0: Items => Select;
    Array "reject"/0: Items => Reject;
    Array "count"/0: Items => Count;
    Array "sum"/0: Items => Sum;
    Array "sum"/1: Items => Sum;
    Array "find" | "detect"/0: Items => Find;
    Array "find_index" | "index"/0: Items => FindIndex;
    Array "any?"/0: Items => Any;
    Array "all?"/0: Items => All;
    Array "none?"/0: Items => None;
    Array "new"/1: Fresh => Map;
    Hash "fetch"/1: Absent => Last;
    Integer "upto"/1: Up => Each;
    Integer "downto"/1: Down => Each;
    Numeric "step"/1: Stepping => Each;
    Numeric "step"/2: Stepping => Each;
    Range "each"/0: Span => Each;
    Enumerable "each_with_index"/0: Items => WithIndex;
    Enumerable "each_with_object"/1: Items => WithObject;
    Enumerable "inject" | "reduce"/0: Items => Inject;
    Enumerable "inject" | "reduce"/1: Items => Inject;
    Enumerable "filter_map"/0: Items => FilterMap;
    Enumerable "flat_map" | "collect_concat"/0: Items => FlatMap;
    Enumerable "group_by"/0: Items => GroupBy;
    Enumerable "min_by"/0: Items => MinBy;
    Enumerable "max_by"/0: Items => MaxBy;
    Enumerable "each_with_index"/0: Span => WithIndex;
    Enumerable "each_with_object"/1: Span => WithObject;
    Enumerable "inject" | "reduce"/0: Span => Inject;
    Enumerable "inject" | "reduce"/1: Span => Inject;
    Enumerable "map" | "collect"/0: Span => Map;
    Enumerable "select" | "filter" | "find_all"/0: Span => Select;
    Enumerable "reject"/0: Span => Reject;
    Enumerable "find" | "detect"/0: Span => Find;
    Enumerable "any?"/0: Span => Any;
    Enumerable "all?"/0: Span => All;
    Enumerable "none?"/0: Span => None;
}
