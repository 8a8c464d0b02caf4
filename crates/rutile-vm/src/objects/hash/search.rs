//! Finding a key in a Hash.

use super::hashing::HashCode;
use crate::abi::*;
use crate::handles::{RHash, Record, Value};
use crate::sys;

/// What is known of `eql?`, which the VM asks whenever two keys have like codes, unless both are symbols or Strings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Eql {
    /// It is the basic one in Symbol, Integer and String.
    Basic,
    Unknown,
}

impl Eql {
    /// Whether `key` equals a key with a like code, unless that is for Ruby code to say.
    #[inline(always)]
    pub(super) fn compare(self, key: Value, other: Value) -> Option<bool> {
        if key == other { Some(true) } else { self.compare_distinct(key, other) }
    }

    #[inline(never)]
    fn compare_distinct(self, key: Value, other: Value) -> Option<bool> {
        if key.is_plain_string() && (self == Self::Basic || other.is_plain_string()) {
            return Some(key.equals_string(other) == Some(true));
        }
        let differ = other == Value::UNDEF
            || (key.is_symbol() && other.is_symbol())
            || (self == Self::Basic && (key.is_symbol() || key.as_fixnum().is_some()));
        differ.then_some(false)
    }
}

/// Where a search has ended.
#[derive(Clone, Copy)]
pub(super) enum Spot {
    /// At a pair or an entry, and in a table with bins, at the one that leads there.
    At {
        index: usize,
        bin: usize,
    },
    Absent,
    Unknown,
}

/// The answer to a lookup that may need Ruby after all.
pub enum Lookup {
    Found(Value),
    Missing,
    Unknown,
}

impl Lookup {
    pub fn found(self) -> Option<Value> {
        if let Self::Found(value) = self { Some(value) } else { None }
    }
}

/// The top bit of each of the hints that equals this one.
#[inline(always)]
fn matching(hints: super::Hints, hint: u8) -> u64 {
    const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
    let differences = u64::from_le_bytes(hints) ^ (u64::from(hint) * u64::from_ne_bytes([1; 8]));
    !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS)
}

impl RHash {
    /// The key's code in this Hash, unless finding that could call Ruby. `known` is its code in a usual one.
    #[inline(always)]
    pub fn code_of(self, key: Value, known: Option<HashCode>) -> Option<HashCode> {
        match self.table().filter(|table| !table.is_usual()) {
            None => known.or_else(|| key.code()),
            Some(table) => (table.is_by_identity() && !key.is_flonum()).then(|| HashCode::of_identity(key)),
        }
    }

    #[inline(always)]
    fn search_with(self, code: HashCode, is_key: impl Fn(Value) -> Option<bool>) -> Spot {
        if let Some(table) = self.table() {
            return table.search(code, is_key);
        }
        let mut candidates = matching(self.0.get(HASH_HINTS), code.hint());
        loop {
            let index = candidates.trailing_zeros() as usize / 8;
            if index >= self.filled() {
                return Spot::Absent;
            }
            // SAFETY: that pair has been filled.
            match is_key(unsafe { (*self.pair_address(index))[0] }) {
                Some(true) => return Spot::At { index, bin: 0 },
                Some(false) => candidates &= candidates - 1,
                None => return Spot::Unknown,
            }
        }
    }

    /// `code` must be from `code_of`.
    #[inline(always)]
    pub(super) fn search(self, key: Value, code: HashCode, eql: Eql) -> Spot {
        let is_key =
            |other| if key != other && self.compares_by_identity() { Some(false) } else { eql.compare(key, other) };
        self.search_with(code, is_key)
    }

    /// Where the value is that a search has found.
    #[inline(always)]
    pub(super) fn value_address(self, index: usize) -> *mut Value {
        // SAFETY: a search gives the index of a pair or an entry that exists.
        unsafe {
            match self.table() {
                Some(table) => &raw mut (*table.entries.add(index)).value,
                None => &raw mut (*self.pair_address(index))[1],
            }
        }
    }

    #[inline(always)]
    fn read(self, spot: Spot) -> Lookup {
        match spot {
            // SAFETY: the search has just found it.
            Spot::At { index, .. } => Lookup::Found(unsafe { self.value_address(index).read() }),
            Spot::Absent => Lookup::Missing,
            Spot::Unknown => Lookup::Unknown,
        }
    }

    /// Looks for this very object by its code in a usual Hash, and gives up on meeting another with a like one.
    /// That takes few registers and no call.
    #[inline(always)]
    pub fn glance(self, key: Value, code: HashCode) -> Lookup {
        match self.table() {
            Some(table) if !table.is_usual() => Lookup::Unknown,
            _ => self.read(self.search_with(code, |other| (other == key).then_some(true))),
        }
    }

    /// The index of the pair or the entry that has this very object as its key.
    pub fn index_of(self, key: Value) -> Option<usize> {
        let spot = self.search_with(key.fixed_code()?, |other| Some(other == key));
        if let Spot::At { index, .. } = spot { Some(index) } else { None }
    }

    /// Looks a key up, without making objects or calling Ruby. `known` is its code in a usual Hash.
    #[inline(always)]
    pub fn look_up_by(self, key: Value, known: Option<HashCode>, eql: Eql) -> Lookup {
        if !self.has_table() && self.filled() == 0 {
            return Lookup::Missing;
        }
        self.code_of(key, known).map_or(Lookup::Unknown, |code| self.read(self.search(key, code, eql)))
    }

    /// Looks a String up in the table of a `case`, if that hashes Strings as `rb_str_hash` does.
    #[inline]
    pub fn look_up_case(self, string: Value) -> Option<Value> {
        string.byte_count()?;
        // SAFETY: it is a String.
        let code = HashCode(string.string_hash().unwrap_or_else(|| unsafe { sys::rb_str_hash(string) }));
        self.read(self.search_with(code, |other| Some(string.equals_string(other) == Some(true)))).found()
    }

    #[inline(always)]
    pub fn look_up(self, key: Value, eql: Eql) -> Lookup {
        self.look_up_by(key, None, eql)
    }
}
