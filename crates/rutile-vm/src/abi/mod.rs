//! Every number of the Ruby that this build is for: offsets, flags, operands and the forms of instructions.
//!
//! A Ruby version is a table, which is a file here, and a build has one table. What they all share is in `common`. Every table
//! defines the same public names, so the rest of Rutile says `abi::NAME` and names no version. A name that is private to
//! this crate may be one table's own, for its file in `version`.
//!
//! Each number needs a `claim!` in `check`, which compares it with the live VM. `test/layout_test.rb` fails otherwise.

mod common;
mod instruction;
mod slots;
#[cfg_attr(feature = "ruby_3_4", path = "ruby_3_4.rs")]
#[cfg_attr(not(feature = "ruby_3_4"), path = "ruby_4_0.rs")]
mod table;

pub use instruction::Instruction;
pub(crate) use instruction::InstructionForm;
pub use slots::*;
pub use table::*;

/// The VM's structures hold the C library's mutexes, whose size differs among machines.
const MUTEX: usize = size_of::<libc::pthread_mutex_t>();

/// How a heap object is laid out (`T_OBJECT` and so on), whatever its class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltinType(pub u32);

/// What is special about the way in which a call site passes its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallFlags(pub u32);

/// The classes, modules and objects that the VM creates when it boots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Core {
    Array,
    BasicObject,
    Class,
    Comparable,
    Enumerable,
    False,
    Float,
    Hash,
    Integer,
    Io,
    Kernel,
    Math,
    Module,
    Nil,
    Numeric,
    Object,
    Proc,
    Range,
    Refinement,
    Regexp,
    Set,
    String,
    Struct,
    Symbol,
    Thread,
    True,
}
