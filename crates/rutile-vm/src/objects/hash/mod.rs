//! Reading, writing and copying Hashes without the VM, for the keys that need no Ruby code.
//!
//! A small Hash has up to eight pairs in its own slot, with a byte of each key's code as a *hint*. A larger one has a
//! table. Whatever is done here leaves a Hash as the VM would have, but for its spare room.

mod copy;
pub mod hashing;
mod search;
mod sip;
mod table;
mod write;

pub use copy::SmallHash;
pub use hashing::HashCode;
pub use search::{Eql, Lookup};

use crate::abi::*;
use crate::handles::{RHash, Record, Value};
use crate::sys;

/// How many pairs a small Hash has room for.
const PAIRS: usize = size_of::<Hints>();

type Hints = [u8; 8];
type Pair = [Value; 2];

/// The flags of a small Hash that has `size` pairs left of the `filled` that it has had.
const fn counts(size: usize, filled: usize) -> u32 {
    (size as u32) << HASH_SIZE_SHIFT | (filled as u32) << HASH_PAIR_COUNT_SHIFT
}

const COUNTS: u32 = counts(HASH_PAIR_COUNT_MASK as usize, HASH_PAIR_COUNT_MASK as usize);

impl Value {
    #[inline]
    pub fn as_hash(self) -> Option<RHash> {
        self.is(BuiltinType::HASH).then_some(RHash(self))
    }
}

impl RHash {
    #[inline(always)]
    pub fn value(self) -> Value {
        self.0
    }

    #[inline(always)]
    fn flags(self) -> u32 {
        self.0.get(OBJECT_FLAGS)
    }

    #[inline(always)]
    pub fn is_frozen(self) -> bool {
        self.flags() & FROZEN != 0
    }

    #[inline(always)]
    pub fn has_table(self) -> bool {
        self.flags() & HASH_HAS_TABLE != 0
    }

    /// Whether it has a table that is small enough to have no bins.
    #[inline(always)]
    pub fn has_scanned_table(self) -> bool {
        self.table().is_some_and(|table| table.bins.is_null())
    }

    /// The reference must not outlast a change to the Hash.
    #[inline(always)]
    fn table(&self) -> Option<&Table> {
        // SAFETY: the flag says that it is there.
        self.has_table().then(|| unsafe { &*self.table_address() })
    }

    #[inline(always)]
    fn table_address(self) -> *mut Table {
        (self.0.start() + HASH_TABLE) as *mut Table
    }

    /// How many pairs of a small Hash have been filled. Deleted ones have `undef` for a key.
    #[inline(always)]
    fn filled(self) -> usize {
        (self.flags() >> HASH_PAIR_COUNT_SHIFT & HASH_PAIR_COUNT_MASK) as usize
    }

    #[inline(always)]
    fn pair_address(self, index: usize) -> *mut Pair {
        ((self.0.start() + HASH_PAIRS) as *mut Pair).wrapping_add(index)
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.table().map_or((self.flags() >> HASH_SIZE_SHIFT & HASH_PAIR_COUNT_MASK) as usize, |table| table.count)
    }

    /// Whether `count` more pairs fit in a Hash that has no table.
    #[inline]
    pub fn stays_small_with(self, count: usize) -> bool {
        !self.has_table() && self.size() + count <= PAIRS
    }

    /// Whether it is an empty table for `count` pairs, which is what the literal of a large Hash starts as.
    #[inline]
    pub fn is_blank_table_for(self, count: usize) -> bool {
        count > PAIRS && self.table().is_some_and(|table| table.bound == 0 && table.is_usual())
    }

    #[inline]
    pub fn compares_by_identity(self) -> bool {
        self.table().is_some_and(Table::is_by_identity)
    }

    /// The address of the kind of table that compares keys by their contents.
    pub fn usual_kind() -> usize {
        hashing::SEEDS.usual.load(std::sync::atomic::Ordering::Relaxed)
    }

    /// Its keys and values. Each is read as it is reached, so the collector may run meanwhile.
    #[inline(always)]
    pub(crate) fn each_pair(self) -> impl Iterator<Item = Pair> {
        let positions = self.table().map_or(0..self.filled(), |table| table.start..table.bound);
        positions.filter_map(move |index| match self.table() {
            Some(table) => {
                table.entries().get(index).filter(|it| it.hash != HASH_DELETED_ENTRY).map(|it| [it.key, it.value])
            }
            // SAFETY: that pair has been filled.
            None => Some(unsafe { self.pair_address(index).read() }).filter(|&[key, _]| key != Value::UNDEF),
        })
    }

    pub fn pairs(self) -> Vec<(Value, Value)> {
        self.each_pair().map(Into::into).collect()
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

    /// What `Hash#default` gives for any key, unless that is a block's to say.
    #[inline(always)]
    pub fn default_value(self) -> Option<Value> {
        Some(self.0.get(HASH_DEFAULT)).filter(|_| self.flags() & HASH_DEFAULT_IS_PROC == 0)
    }
}
