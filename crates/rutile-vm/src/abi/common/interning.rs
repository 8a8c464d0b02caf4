//! The weak sets in which the VM keeps its symbols and its deduplicated Strings. If one of these is wrong, the VM's own
//! functions search them.

use super::*;

/// The object has this where other wrappers have their pointer.
#[repr(C)]
pub struct InternSet {
    /// How many places are not empty, deleted ones included.
    pub used: u32,
    /// A power of two.
    pub capacity: u32,
    pub deleted: u32,
    pub kind: *const InternKind,
    pub places: *mut InternPlace,
}

#[repr(C)]
pub struct InternKind {
    pub hash: unsafe extern "C" fn(Value) -> u64,
    pub matches: unsafe extern "C" fn(Value, Value) -> bool,
    pub create: unsafe extern "C" fn(Value, usize) -> Value,
}

#[repr(C)]
pub struct InternPlace {
    /// Zero in an empty place.
    pub hash: u64,
    pub key: Value,
}

/// This bit of a place's hash says that a search for another key has to go past it.
pub const INTERN_PASSED: u64 = 1 << 63;
/// The key of a place that was passed, and whose own key has died.
pub const INTERN_DELETED: u64 = 1;
/// A set is made anew when this many quarters of its places are in use.
pub const INTERN_FULL_QUARTERS: u32 = 3;
