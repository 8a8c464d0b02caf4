//! Looking up the keys that a Hash can compare without calling Ruby: symbols, fixnums and plain Strings.
//!
//! The VM asks `eql?` whenever two keys' hashes look alike. These lookups go by what the basic `eql?` would answer.

use std::ffi::c_int;

use super::layout::*;
use super::sys::{self, symbol};
use super::{BuiltinType, Core, Record, Value};

/// A table with at most this many entries is searched for a symbol or a fixnum without hashing it.
const SCANNED_ENTRIES: usize = 16;

/// The VM's `st_table`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Table {
    sizes: u64,
    kind: *const Kind,
    count: usize,
    bins: usize,
    start: usize,
    bound: usize,
    entries: *const Entry,
}

#[repr(C)]
struct Kind {
    compare: extern "C" fn(Value, Value) -> c_int,
    hash: usize,
}

#[repr(C)]
struct Entry {
    hash: u64,
    key: Value,
    value: Value,
}

/// Zero for equal Strings. Any other keys that are equal are identical, which the VM has tested.
extern "C" fn compare(a: Value, b: Value) -> c_int {
    // SAFETY: both are Strings.
    c_int::from(!(a.is(BuiltinType::STRING) && b.is(BuiltinType::STRING) && unsafe { sys::rb_str_hash_cmp(a, b) } == 0))
}

/// The answer to a lookup that may need Ruby after all.
pub enum Lookup {
    Found(Value),
    Missing,
    Unknown,
}

impl Value {
    fn is_plain_string(self) -> bool {
        self.is(BuiltinType::STRING) && self.get(OBJECT_CLASS) == Some(Core::String.class())
    }

    fn is_compared_by_identity(self) -> bool {
        self.as_fixnum().is_some() || self.is_static_symbol() || self.is(BuiltinType::SYMBOL)
    }

    pub fn is_plain_key(self) -> bool {
        self.is_compared_by_identity() || self.is_plain_string()
    }

    /// It neither allocates nor calls Ruby.
    #[inline]
    pub fn look_up_plainly(self, key: Value) -> Lookup {
        debug_assert!(self.is(BuiltinType::HASH));
        let by_identity = key.is_compared_by_identity();
        match self.flags() & HASH_HAS_TABLE {
            _ if !by_identity && !key.is_plain_string() => Lookup::Unknown,
            0 => self.search_pairs(key, by_identity),
            _ => self.search_table(key, by_identity),
        }
    }

    fn search_pairs(self, key: Value, by_identity: bool) -> Lookup {
        let count = (self.flags() >> HASH_PAIR_COUNT_SHIFT & HASH_PAIR_COUNT_MASK) as usize;
        // SAFETY: a Hash without a table has that many pairs, of which deleted ones have `undef` for a key.
        let pairs = unsafe { std::slice::from_raw_parts((self.start() + HASH_PAIRS) as *const [Value; 2], count) };
        let is_alike = |other: Value| {
            !by_identity
                && other.is(BuiltinType::STRING)
                && other.get(STRING_LENGTH) == key.get(STRING_LENGTH)
                && compare(key, other) == 0
        };
        let Some(index) = pairs.iter().position(|pair| pair[0] == key || is_alike(pair[0])) else {
            return Lookup::Missing;
        };
        // A String may have changed since it was hashed.
        // SAFETY: each pair has a hint, and a plain String is hashed without calling Ruby.
        let is_current = by_identity
            || unsafe { ((self.start() + HASH_HINTS + index) as *const u8).read() == sys::rb_any_hash(key) as u8 };
        if is_current { Lookup::Found(pairs[index][1]) } else { Lookup::Unknown }
    }

    fn search_table(self, key: Value, by_identity: bool) -> Lookup {
        // SAFETY: this Hash has a table. A lookup only reads the copy, through which it reaches the same entries.
        unsafe {
            let mut table = ((self.start() + HASH_TABLE) as *const Table).read();
            if by_identity && table.bound - table.start <= SCANNED_ENTRIES {
                let mut entries = (table.start..table.bound).map(|index| &*table.entries.add(index));
                let found = entries.find(|entry| entry.key == key && entry.hash != HASH_DELETED_ENTRY);
                return found.map_or(Lookup::Missing, |entry| Lookup::Found(entry.value));
            }
            let kind = Kind { compare, hash: symbol::rb_any_hash.address() };
            if (*table.kind).hash == kind.hash {
                table.kind = &raw const kind;
            }
            let mut value = Self::NIL;
            if sys::rb_st_lookup(&raw const table as usize, key, &raw mut value) == 0 {
                Lookup::Missing
            } else {
                Lookup::Found(value)
            }
        }
    }

    /// What a plain Hash gives for a key that it lacks, unless that is a block's to say.
    pub fn default_value(self) -> Option<Value> {
        let is_plain = self.get(OBJECT_CLASS) == Some(Core::Hash.class()) && self.flags() & HASH_DEFAULT_IS_PROC == 0;
        is_plain.then(|| self.get(HASH_DEFAULT))
    }
}
