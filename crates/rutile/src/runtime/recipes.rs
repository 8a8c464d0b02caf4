//! What a loop intrinsic needs to know while it runs. `iterators` follows a *recipe* at run time, and
//! `lower::call::template` in IR.
//!
//! The method tables are left alone: rewriting these methods in Ruby would show in backtraces, `$~` and trace events.

use super::sinks::Sink;
use vm::abi::*;

/// Defines an enum whose variants can be found again from their numbers.
macro_rules! numbered {
    ($(#[$doc:meta])* pub enum $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            #[inline]
            pub fn from_number(number: u8) -> Option<Self> {
                [$(Self::$variant,)*].get(usize::from(number)).copied()
            }
        }
    };
}

pub(super) use numbered;

numbered! {
    /// How a loop gets from its position to the item that the block is given.
    pub enum Walk {
        /// The receiver's items. The block may change the Array, so each is read as its turn comes.
        Items,
        /// The indices of those items.
        Indices,
        /// The receiver's items, from the last.
        Backwards,
        /// The positions themselves, up or down to the limit.
        Numbers,
        /// One item, which is the first total.
        Once,
    }
}

numbered! {
    /// The C method that the called one leaves the looping to. That has a frame too.
    pub enum Delegate {
        None,
        /// The receiver's `each`, to which a method of Enumerable passes a block that is written in C.
        Each,
        /// The `initialize` of the new Array that the results are collected in.
        Initialize,
    }
}

impl Delegate {
    /// The flags of its frame.
    pub fn inner_flags(self) -> u64 {
        FRAME_CFUNC | FRAME_C | ENV_LOCAL | if self == Self::Each { FRAME_LACKS_C_BLOCK } else { 0 }
    }
}

/// The slots of an inlined loop's operand stack. While the block runs the item follows them, and then its result does.
#[derive(Clone, Copy)]
pub enum State {
    Recipe,
    Position,
    /// A sum has no use for a limit, and keeps its first total here.
    Limit,
    Step,
    Total,
    /// The rounding error of a sum of Floats, the best key so far, or the other Array of a partition. In other loops it is nil.
    Error,
}

/// A recipe fits a small number, so generated code and frames carry it by value.
#[derive(Clone, Copy)]
pub struct Recipe {
    pub walk: Walk,
    pub delegate: Delegate,
    pub sink: Sink,
}

impl Recipe {
    pub const fn bits(self) -> u32 {
        u32::from_le_bytes([self.walk as u8, self.delegate as u8, self.sink as u8, 0])
    }

    /// Gives `None` unless the number came from `bits`.
    #[inline]
    pub fn from_bits(bits: u32) -> Option<Self> {
        let [walk, delegate, sink, _] = bits.to_le_bytes();
        Some(Self {
            walk: Walk::from_number(walk)?,
            delegate: Delegate::from_number(delegate)?,
            sink: Sink::from_number(sink)?,
        })
    }

    /// Whether the method calls another, and so has two frames.
    pub fn is_wrapped(self) -> bool {
        self.delegate != Delegate::None
    }

    /// Whether the C method keeps state on the heap that we keep in the loop, where a continuation would restore it.
    pub fn keeps_state_on_heap(self) -> bool {
        self.delegate == Delegate::Each && self.sink.remembers()
    }
}
