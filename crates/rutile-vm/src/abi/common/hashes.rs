//! Hashes, Sets, their tables, and how keys are hashed.

use super::*;

pub const HASH_DEFAULT: Field<Value, Value> = Field::at(16);
pub const HASH_DEFAULT_IS_PROC: u32 = 1 << 14;
/// A small Hash has pairs, and a larger one a table, in its own slot.
pub const HASH_HAS_TABLE: u32 = 1 << 15;
pub const HASH_TABLE: usize = 24;
/// The low byte of each pair's hash.
pub const HASH_HINTS: Field<Value, [u8; 8]> = Field::at(24);
pub const HASH_PAIRS: usize = 32;
/// How many pairs have been filled, and how many of those have not been deleted since.
pub const HASH_PAIR_COUNT_SHIFT: u32 = 20;
pub const HASH_SIZE_SHIFT: u32 = 16;
pub const HASH_PAIR_COUNT_MASK: u32 = 0xf;
pub const HASH_DELETED_HINT: u8 = 0xff;
/// How many iterations over the Hash are under way.
pub const HASH_ITERATIONS: u32 = 0x7f << 25;
pub const HASH_DELETED_ENTRY: u64 = u64::MAX;
/// A bin holds the index of an entry plus this. The lesser values mean empty and deleted.
pub const TABLE_FIRST_BIN: usize = 2;
/// After a miss, the index of the bin is multiplied by the first of these, and the hash is shifted by the second and
/// added.
pub const TABLE_PROBE_FACTOR: usize = 5;
pub const TABLE_PROBE_SHIFT: usize = 11;

/// A static symbol is hashed by dropping this many bits, and adding the process's salt.
pub const SYMBOL_HASH_SHIFT: u32 = 12;
/// Any other symbol keeps its hash, above `SYMBOL_HASH_TAG_BITS`.
pub const SYMBOL_HASH: Field<Value, u64> = Field::at(16);
/// A word is hashed by adding the salt and the first of these, and folding its wide product with the second.
pub const WORD_HASH_ADDEND: u64 = 0x830f_cab9;
pub const WORD_HASH_FACTOR: u64 = 0x2e0b_b864_e9ea_7df5;
/// The String's hash follows its terminator.
pub const STRING_HASHED: u32 = 1 << 16;

/// The VM's `st_table`.
#[repr(C)]
pub struct Table {
    pub entry_power: u8,
    pub bin_power: u8,
    /// A bin has `1 << bin_width` bytes.
    pub bin_width: u8,
    pub kind: *const TableKind,
    pub count: usize,
    /// Null in a table that is small enough to be scanned.
    pub bins: *mut u8,
    pub start: usize,
    pub bound: usize,
    pub entries: *mut TableEntry,
}

#[repr(C)]
pub struct TableKind {
    _compare: usize,
    pub hash: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct TableEntry {
    pub hash: u64,
    pub key: Value,
    pub value: Value,
}

/// A Set has this where other wrappers have their pointer. It starts as a `Table` does, and its bins follow its entries.
#[repr(C)]
pub struct SetTable {
    pub entry_power: u8,
    pub bin_power: u8,
    pub bin_width: u8,
    pub kind: *const TableKind,
    pub count: usize,
    pub start: usize,
    pub bound: usize,
    pub entries: *mut SetEntry,
}

#[repr(C)]
pub struct SetEntry {
    pub hash: u64,
    pub key: Value,
}

/// A Set has no bins up to this `entry_power`.
pub const SET_SCANNED_POWER: u8 = 4;
