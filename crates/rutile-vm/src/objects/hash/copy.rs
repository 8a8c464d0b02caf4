//! New Hashes: empty ones, copies, and those whose keys are known when compiling.

use super::{COUNTS, Hints, PAIRS, Pair, counts};
use crate::abi::*;
use crate::handles::{RHash, Record, Value};
use crate::objects::Blank;
use crate::sys;

/// A Hash with these flags, in the smallest slot that has that many bytes.
#[inline(always)]
fn blank(flags: u32, size: usize) -> Blank {
    let size_class = size_class_for(size);
    Blank { class: Core::Hash.class().into(), flags: BuiltinType::HASH.0 | flags, shape: 0, size_class }
}

const SMALL_SIZE: usize = HASH_PAIRS + size_of::<[Pair; PAIRS]>();

/// All of a small Hash that its keys decide. Its words are its default, the hints, and then the pairs.
pub struct SmallHash {
    pub blank: Blank,
    pub hints: Hints,
}

impl SmallHash {
    pub fn has_room_for(pairs: usize) -> bool {
        pairs <= PAIRS
    }

    /// The flags that say whether a Hash is a small one with no default block or mark, and how many pairs it has had.
    pub const TRAITS: u32 = HASH_HAS_TABLE | HASH_DEFAULT_IS_PROC | HASH_IS_KEYWORDS | COUNTS;

    /// Those of one that has that many pairs, and has lost none.
    pub fn traits(pairs: usize) -> u32 {
        counts(pairs, pairs)
    }

    /// `None` unless the keys are few, are kept as they are, and are sure to be distinct.
    pub fn with_keys(keys: &[Value]) -> Option<Self> {
        let mut hints = Hints::default();
        for (index, &key) in keys.iter().enumerate() {
            let hint = key.fixed_code()?.hint();
            let differs =
                |(&other, known): (&Value, u8)| known != hint || (key != other && key.is_symbol() && other.is_symbol());
            keys[..index].iter().zip(hints).all(differs).then_some(())?;
            *hints.get_mut(index)? = hint;
        }
        Some(Self { blank: blank(counts(keys.len(), keys.len()), SMALL_SIZE), hints })
    }
}

impl RHash {
    #[inline(always)]
    pub fn empty() -> Self {
        // SAFETY: an empty Hash has only its default to fill.
        let hash = unsafe { blank(0, SMALL_SIZE).allocate() };
        hash.set(HASH_DEFAULT, Value::NIL);
        hash.set(HASH_HINTS, Hints::default());
        Self(hash)
    }

    /// A Hash of these keys and values, unless hashing or comparing the keys could call Ruby.
    ///
    /// # Safety
    /// As for `store_all`.
    #[inline]
    pub unsafe fn of_plain_keys(items: *const [Value]) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            (*items).iter().step_by(2).all(|key| key.is_plain_key()).then_some(())?;
            Some(Self::empty()).filter(|hash| hash.store_all(items).is_empty())
        }
    }

    /// Whether its class is Hash itself, and it has no instance variable, id or finalizer.
    #[inline]
    pub fn is_bare(self) -> bool {
        self.0.get(OBJECT_CLASS) == Some(Core::Hash.class()) && self.0.get(OBJECT_SHAPE) & !SHAPE_OF_FROZEN == 0
    }

    /// A bare Hash with the same pairs, default and way of comparing keys.
    ///
    /// # Safety
    /// It may raise a NoMemoryError.
    #[inline(always)]
    pub unsafe fn duplicate(self) -> Self {
        if self.has_table() {
            // SAFETY: the caller's promise.
            return unsafe { self.duplicate_table() };
        }
        // SAFETY: both are small Hashes. The pairs are read last, since the collector may move what they hold.
        unsafe {
            let copy = Self(blank(0, SMALL_SIZE).allocate());
            copy.0.set(OBJECT_FLAGS, copy.flags() | self.flags() & (COUNTS | HASH_DEFAULT_IS_PROC));
            copy.0.set(HASH_DEFAULT, self.0.get(HASH_DEFAULT));
            copy.0.set(HASH_HINTS, self.0.get(HASH_HINTS));
            copy.pair_address(0).copy_from_nonoverlapping(self.pair_address(0), PAIRS);
            copy
        }
    }

    #[inline(never)]
    unsafe fn duplicate_table(self) -> Self {
        // SAFETY: the caller's promise. The copy is an empty Hash until it has a table, and may have aged by the end.
        unsafe {
            let copy = Self(blank(self.flags() & HASH_DEFAULT_IS_PROC, HASH_TABLE + size_of::<Table>()).allocate());
            copy.0.set(HASH_DEFAULT, self.0.get(HASH_DEFAULT));
            Table::copy(self.table_address(), copy.table_address(), || {
                copy.0.set(OBJECT_FLAGS, copy.flags() | HASH_HAS_TABLE)
            });
            sys::rb_gc_writebarrier_remember(copy.0);
            std::hint::black_box(self);
            copy
        }
    }
}
