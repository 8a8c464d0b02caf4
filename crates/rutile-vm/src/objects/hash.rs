//! Looking up the keys that a Hash can compare without calling Ruby: symbols, fixnums and plain Strings.
//!
//! The VM asks `eql?` whenever two keys' hashes look alike. These lookups go by what the basic `eql?` would answer.

use crate::abi::*;
use crate::collector::Memo;
use crate::handles::{RHash, Record, Value};
use crate::sys::{self, symbol};

/// A table with at most this many entries is searched for a symbol or a fixnum without hashing it.
const SCANNED_ENTRIES: usize = 8;

/// A lookup that finds nothing is often made again by the VM. A longer String is not worth hashing twice.
const KEY_BYTES: usize = 96;

/// Whether a plain key equals one with a like hash. Any but Strings are equal only if they are identical.
#[inline]
fn are_equal(key: Value, other: Value) -> bool {
    // SAFETY: both are Strings.
    key == other
        || (key.is(BuiltinType::STRING)
            && other.is(BuiltinType::STRING)
            && unsafe { sys::rb_str_hash_cmp(key, other) } == 0)
}

impl Table {
    pub(crate) fn entries(&self) -> &[TableEntry] {
        // SAFETY: a table has that many, of which some may be deleted.
        unsafe { std::slice::from_raw_parts(self.entries, self.bound) }
    }

    fn bin(&self, index: usize) -> usize {
        // SAFETY: the index is masked to the number of bins.
        unsafe {
            let bin = self.bins.add((index & ((1 << self.bin_power) - 1)) << self.bin_width);
            match self.bin_width {
                0 => bin.read().into(),
                1 => bin.cast::<u16>().read().into(),
                2 => bin.cast::<u32>().read() as usize,
                _ => bin.cast::<usize>().read(),
            }
        }
    }

    fn find(&self, key: Value, hash: u64) -> Option<&TableEntry> {
        let hash = if hash == HASH_DELETED_ENTRY { 0 } else { hash };
        let is_it = |entry: &&TableEntry| entry.hash == hash && are_equal(key, entry.key);
        if self.bins.is_null() {
            return self.entries()[self.start..].iter().find(is_it);
        }
        let bins = self.probe(hash, TABLE_PROBE_FACTOR, TABLE_PROBE_SHIFT);
        bins.filter_map(|bin| self.entries().get(bin.wrapping_sub(TABLE_FIRST_BIN))).find(is_it)
    }

    /// The bins that a search for this hash visits, up to the first empty one.
    #[inline(always)]
    pub(crate) fn probe(&self, hash: u64, factor: usize, shift: usize) -> impl Iterator<Item = usize> {
        let next = move |&(index, rest): &(usize, usize)| {
            Some((index.wrapping_mul(factor).wrapping_add((rest >> shift) + 1), rest >> shift))
        };
        let indices = std::iter::successors(Some((hash as usize, hash as usize)), next);
        indices.map(|(index, _)| self.bin(index)).take_while(|&bin| bin != 0)
    }
}

/// The answer to a lookup that may need Ruby after all.
pub enum Lookup {
    Found(Value),
    Missing,
    Unknown,
}

impl Value {
    fn is_compared_by_identity(self) -> bool {
        self.as_fixnum().is_some() || self.is_static_symbol() || self.is(BuiltinType::SYMBOL)
    }

    /// Whether a String is cheap to hash: it is short, or it is frozen and old, so that its hash is remembered.
    #[inline]
    fn is_cheap_string_key(self) -> bool {
        self.is_plain_string()
            && (self.byte_count() <= Some(KEY_BYTES) || (self.flags() & FROZEN != 0 && self.is_old()))
    }

    /// A *plain key* is one that these lookups can hash and compare.
    pub fn is_plain_key(self) -> bool {
        self.is_compared_by_identity() || self.is_cheap_string_key()
    }

    /// Its hash as a key, if it is a plain one that cannot change.
    pub fn fixed_hash(self) -> Option<u64> {
        let is_fixed = self.is_compared_by_identity() || (self.is_plain_string() && self.flags() & FROZEN != 0);
        is_fixed.then(|| self.key_hash())
    }

    /// The hash of a plain key.
    #[inline]
    fn key_hash(self) -> u64 {
        static HASHES: Memo<u64> = Memo::empty();
        // SAFETY: a plain key is hashed without calling Ruby.
        let compute = || unsafe { sys::rb_any_hash(self) };
        if self.flags() & FROZEN == 0 {
            return compute();
        }
        HASHES.get([self.start(), 0]).unwrap_or_else(|| {
            let hash = compute();
            // SAFETY: a thread that has these handles holds the VM's lock, and the objects are listed.
            unsafe { HASHES.put([self.start(), 0], hash, &[self]) };
            hash
        })
    }

    #[inline]
    pub fn as_hash(self) -> Option<RHash> {
        self.is(BuiltinType::HASH).then_some(RHash(self))
    }
}

impl Lookup {
    pub fn found(self) -> Option<Value> {
        if let Self::Found(value) = self { Some(value) } else { None }
    }
}

impl RHash {
    /// Its keys and values.
    pub fn pairs(self) -> Vec<(Value, Value)> {
        unsafe extern "C" fn collect(key: Value, value: Value, pairs: usize) -> std::ffi::c_int {
            // SAFETY: `pairs` is the vector below.
            unsafe { &mut *(pairs as *mut Vec<(Value, Value)>) }.push((key, value));
            0
        }
        let mut pairs = Vec::new();
        // SAFETY: it is a hash, and the callback leaves it alone.
        unsafe { sys::rb_hash_stlike_foreach(self.0, collect, &raw mut pairs as usize) };
        pairs
    }

    /// Has the VM look the key up.
    ///
    /// # Safety
    /// It may raise, unless the key is hashed and compared without calling Ruby.
    pub unsafe fn lookup(self, key: Value) -> Option<Value> {
        let mut found = Value::NIL;
        // SAFETY: the caller's promise, and `found` is writable.
        (unsafe { sys::rb_hash_stlike_lookup(self.0, key, &raw mut found) } != 0).then_some(found)
    }

    /// Looks a plain key up, without making objects or calling Ruby.
    /// `hash` is the key's `fixed_hash`, if that is at hand.
    #[inline(always)]
    pub fn look_up_plainly(self, key: Value, hash: Option<u64>) -> Lookup {
        let by_identity = key.is_compared_by_identity();
        if !by_identity && hash.is_none() && !key.is_cheap_string_key() {
            return Lookup::Unknown;
        }
        let hash = || hash.unwrap_or_else(|| key.key_hash());
        let found = match self.0.flags() & HASH_HAS_TABLE {
            0 if by_identity => self.pairs_in_place().iter().find(|pair| pair[0] == key).map(|pair| pair[1]),
            0 => self.search_pairs(key, hash),
            _ => self.search_table(key, by_identity, hash),
        };
        found.map_or(Lookup::Missing, Lookup::Found)
    }

    /// The pairs of a Hash that has no table. Deleted ones have `undef` for a key.
    fn pairs_in_place(&self) -> &[[Value; 2]] {
        let count = (self.0.flags() >> HASH_PAIR_COUNT_SHIFT & HASH_PAIR_COUNT_MASK) as usize;
        // SAFETY: a Hash without a table has that many.
        unsafe { std::slice::from_raw_parts((self.0.start() + HASH_PAIRS) as *const [Value; 2], count) }
    }

    #[inline(always)]
    fn search_pairs(self, key: Value, hash: impl FnOnce() -> u64) -> Option<Value> {
        let pairs = Some(self.pairs_in_place()).filter(|pairs| !pairs.is_empty())?;
        let hint = hash() as u8;
        let mut hinted = pairs.iter().zip(self.0.get(HASH_HINTS)).filter(|&(_, other)| other == hint);
        hinted.find(|(pair, _)| are_equal(key, pair[0])).map(|(pair, _)| pair[1])
    }

    #[inline(always)]
    fn search_table(self, key: Value, by_identity: bool, hash: impl FnOnce() -> u64) -> Option<Value> {
        // SAFETY: this Hash has a table, which has a kind.
        let (table, kind) = unsafe {
            let table = &*((self.0.start() + HASH_TABLE) as *const Table);
            (table, &*table.kind)
        };
        let is_usual = kind.hash == symbol::rb_any_hash.address();
        if (by_identity || !is_usual) && table.bound - table.start <= SCANNED_ENTRIES {
            let mut entries = table.entries()[table.start..].iter();
            entries.find(|entry| entry.key == key && entry.hash != HASH_DELETED_ENTRY).map(|entry| entry.value)
        } else if is_usual {
            table.find(key, hash()).map(|entry| entry.value)
        } else {
            // SAFETY: any other kind of table compares a plain key without calling Ruby.
            unsafe { self.lookup(key) }
        }
    }

    /// What a plain Hash gives for a key that it lacks, unless that is a block's to say.
    pub fn default_value(self) -> Option<Value> {
        let is_plain =
            self.0.get(OBJECT_CLASS) == Some(Core::Hash.class()) && self.0.flags() & HASH_DEFAULT_IS_PROC == 0;
        is_plain.then(|| self.0.get(HASH_DEFAULT))
    }
}
