//! The codes that the VM gives to keys, computed without it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

pub use super::sip::adopt_string_key;
use crate::abi::*;
use crate::collector::Memo;
use crate::handles::{Record, Value};
use crate::sys;

/// A lookup that finds nothing is often made again by the VM. A longer String is not worth hashing twice.
const CHEAP_BYTES: usize = 96;
/// Hashing a String of up to this many bytes costs less than remembering the result.
const UNREMEMBERED_BYTES: usize = 64;

/// What the VM's function for a table's keys gives for one of them.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct HashCode(pub(crate) u64);

/// What hashing needs to know of this process, in one cache line.
#[repr(align(64))]
pub(super) struct Seeds {
    salt: AtomicU64,
    pub string_key: [AtomicU64; 2],
    pub has_string_key: AtomicBool,
    /// The addresses of the kinds of table.
    pub usual: AtomicUsize,
    pub by_identity: AtomicUsize,
    pub usual_set: AtomicUsize,
}

pub(super) static SEEDS: Seeds = Seeds {
    salt: AtomicU64::new(0),
    string_key: [const { AtomicU64::new(0) }; 2],
    has_string_key: AtomicBool::new(false),
    usual: AtomicUsize::new(0),
    by_identity: AtomicUsize::new(0),
    usual_set: AtomicUsize::new(0),
};

pub(crate) fn adopt(salt: u64, [usual, by_identity]: [usize; 2]) {
    SEEDS.salt.store(salt, Relaxed);
    SEEDS.usual.store(usual, Relaxed);
    SEEDS.by_identity.store(by_identity, Relaxed);
}

pub(crate) fn adopt_sets(usual: usize) {
    SEEDS.usual_set.store(usual, Relaxed);
}

#[inline(always)]
pub(crate) fn folded_product(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    (product >> 64) as u64 ^ product as u64
}

impl HashCode {
    /// The VM makes a key's hash fit a fixnum.
    #[inline(always)]
    fn narrowing(hash: u64) -> Self {
        let range = Value::FIXNUM_RANGE;
        Self(if hash as i64 > 0 { hash & (range.end - 1) as u64 } else { hash | range.start as u64 })
    }

    /// The code of any key but a flonum, in a table that compares by identity.
    #[inline(always)]
    pub(super) fn of_identity(key: Value) -> Self {
        let word = key.bits().wrapping_add(SEEDS.salt.load(Relaxed)).wrapping_add(WORD_HASH_ADDEND);
        Self(folded_product(word, WORD_HASH_FACTOR))
    }

    pub fn bits(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub fn hint(self) -> u8 {
        self.0 as u8
    }

    /// What a table's entry holds.
    #[inline(always)]
    pub fn stored(self) -> u64 {
        if self.0 == HASH_DELETED_ENTRY { 0 } else { self.0 }
    }
}

impl Value {
    #[inline(always)]
    pub fn is_symbol(self) -> bool {
        self.is_static_symbol() || self.is(BuiltinType::SYMBOL)
    }

    /// The code of a symbol, a fixnum, `nil`, `true` or `false`.
    #[inline(always)]
    pub fn word_code(self) -> Option<HashCode> {
        let hash = if self.is_static_symbol() {
            (self.bits() >> SYMBOL_HASH_SHIFT).wrapping_add(SEEDS.salt.load(Relaxed))
        } else if self.is_heap() {
            self.is(BuiltinType::SYMBOL).then(|| self.get(SYMBOL_HASH) >> SYMBOL_HASH_TAG_BITS)?
        } else {
            (!self.is_flonum()).then(|| HashCode::of_identity(self).0)?
        };
        Some(HashCode::narrowing(hash))
    }

    /// Its code in the usual kind of table, unless finding that could call Ruby.
    #[inline(always)]
    pub fn code(self) -> Option<HashCode> {
        self.word_code().or_else(|| self.is(BuiltinType::STRING).then(|| self.string_code()))
    }

    /// Its code, if a Hash keeps this very object as a key, and the code can never change.
    pub fn fixed_code(self) -> Option<HashCode> {
        self.word_code().or_else(|| (self.is_plain_string() && self.flags() & FROZEN != 0).then(|| self.string_code()))
    }

    /// Whether it is a frozen String that is likely to be hashed again. One that C code has made on its stack is not.
    #[inline(always)]
    fn is_lasting(self) -> bool {
        self.flags() & (FROZEN | OLD_GENERATION) == FROZEN | OLD_GENERATION
    }

    /// Whether it is a String that takes long to hash, each time.
    #[inline(always)]
    pub fn is_dear_key(self) -> bool {
        self.byte_count() > Some(CHEAP_BYTES) && !self.is_lasting()
    }

    /// A *plain key* is one that is cheap to hash, and is compared without Ruby while `eql?` is the basic one.
    pub fn is_plain_key(self) -> bool {
        self.word_code().is_some() || (self.is_plain_string() && !self.is_dear_key())
    }

    #[inline(always)]
    fn string_code(self) -> HashCode {
        HashCode::narrowing(self.key_hash())
    }

    #[inline(never)]
    fn key_hash(self) -> u64 {
        match self.as_bytes().filter(|it| it.length() <= UNREMEMBERED_BYTES).and_then(|_| self.string_hash()) {
            Some(hash) => hash,
            None => self.long_key_hash(),
        }
    }

    #[inline(never)]
    fn long_key_hash(self) -> u64 {
        static HASHES: Memo<u64> = Memo::empty();
        // SAFETY: it is a String.
        let compute = || unsafe { sys::rb_str_hash(self) };
        if !self.is_lasting() || self.flags() & STRING_HASHED != 0 {
            return compute();
        }
        HASHES.get([self.start(), 0]).unwrap_or_else(|| {
            let hash = compute();
            // SAFETY: a thread that has its handle holds the VM's lock, and it is listed.
            unsafe { HASHES.put([self.start(), 0], hash, &[self]) };
            hash
        })
    }
}
