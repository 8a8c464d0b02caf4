//! The operators that have instructions of their own, and the record of their redefinitions.

use super::*;

/// An operator that the interpreter performs without a call until someone redefines it, by the VM's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum BasicOp {
    Plus = 0,
    Minus = 1,
    Times = 2,
    Divide = 3,
    Modulo = 4,
    Equal = 5,
    CaseEqual = 6,
    Less = 7,
    LessOrEqual = 8,
    Append = 9,
    Index = 10,
    SetIndex = 11,
    Length = 12,
    Size = 13,
    Empty = 14,
    Successor = 16,
    Greater = 17,
    GreaterOrEqual = 18,
    Match = OPERATOR_MATCH,
    Freeze = OPERATOR_MATCH + 1,
    Intern = OPERATOR_MATCH + 2,
    Max = OPERATOR_MATCH + 3,
    Min = OPERATOR_MATCH + 4,
    Call = OPERATOR_MATCH + 6,
    And = OPERATOR_MATCH + 7,
    Or = OPERATOR_MATCH + 8,
    Compare = OPERATOR_MATCH + 9,
    Default = OPERATOR_MATCH + 10,
}

// A class's bit in the VM's record of an operator's redefinitions.
pub const REDEFINED_IN_INTEGER: u32 = 1 << 0;
pub const REDEFINED_IN_FLOAT: u32 = 1 << 1;
pub const REDEFINED_IN_STRING: u32 = 1 << 2;
pub const REDEFINED_IN_ARRAY: u32 = 1 << 3;
pub const REDEFINED_IN_HASH: u32 = 1 << 4;
pub const REDEFINED_IN_SYMBOL: u32 = 1 << 6;
pub const REDEFINED_IN_REGEXP: u32 = 1 << 8;
pub const REDEFINED_IN_NIL: u32 = 1 << 9;
pub const REDEFINED_IN_TRUE: u32 = 1 << 10;
pub const REDEFINED_IN_FALSE: u32 = 1 << 11;
pub const REDEFINED_IN_PROC: u32 = 1 << 12;

impl BasicOp {
    /// The classes on which the VM watches an operator that has an instruction of its own.
    pub fn classes(self) -> &'static [Core] {
        use Core::{Array, Float, Hash, Integer, Regexp, String, Symbol};
        match self {
            Self::Plus => &[Integer, Float, String, Array],
            Self::Minus | Self::Times | Self::Divide | Self::Modulo => &[Integer, Float],
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => &[Integer, Float],
            Self::Equal => &[Integer, Float, String, Symbol],
            Self::Append => &[String, Array],
            Self::Index => &[Array, Hash, Integer],
            Self::SetIndex => &[Array, Hash],
            Self::Length | Self::Size | Self::Empty => &[Array, String, Hash],
            Self::Successor => &[Integer, String],
            Self::Match => &[Regexp, String],
            Self::And | Self::Or => &[Integer],
            Self::CaseEqual
            | Self::Freeze
            | Self::Intern
            | Self::Max
            | Self::Min
            | Self::Call
            | Self::Compare
            | Self::Default => &[],
        }
    }
}

impl Core {
    /// The class's bit in the VM's record of redefined operators.
    pub fn redefinition_flag(self) -> u32 {
        match self {
            Self::Integer => REDEFINED_IN_INTEGER,
            Self::Float => REDEFINED_IN_FLOAT,
            Self::String => REDEFINED_IN_STRING,
            Self::Array => REDEFINED_IN_ARRAY,
            Self::Hash => REDEFINED_IN_HASH,
            Self::Symbol => REDEFINED_IN_SYMBOL,
            Self::Regexp => REDEFINED_IN_REGEXP,
            Self::Nil => REDEFINED_IN_NIL,
            Self::True => REDEFINED_IN_TRUE,
            Self::False => REDEFINED_IN_FALSE,
            Self::Proc => REDEFINED_IN_PROC,
            _ => unreachable!("the VM does not watch the operators of {self:?}"),
        }
    }
}
