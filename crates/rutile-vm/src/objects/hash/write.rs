//! Changing a Hash. Each function gives up, with nothing changed that a program could see, where the VM would raise or
//! call Ruby. Those that are `unsafe` may collect garbage or raise a NoMemoryError.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;

use super::hashing::{HashCode, SEEDS};
use super::search::{Eql, Lookup, Spot};
use super::{COUNTS, PAIRS, Pair, counts};
use crate::abi::*;
use crate::handles::{RHash, Record, Value};
use crate::sys;

/// A table with room for no more than two to this power is not worth shrinking.
const UNSHRUNK_POWER: u8 = 4;

impl RHash {
    /// `hash[key] = value`. `known` is the key's code in a usual Hash.
    ///
    /// # Safety
    /// See above. It makes an object only for a String that is not frozen.
    #[inline(always)]
    pub unsafe fn store(self, key: Value, value: Value, known: Option<HashCode>, eql: Eql) -> Option<()> {
        // SAFETY: the caller's promise.
        unsafe { self.store_with_room([key, value], known, eql, PAIRS) }
    }

    /// If the Hash gets a table, that has room for more than `room` entries.
    #[inline(always)]
    unsafe fn store_with_room(self, [key, value]: Pair, known: Option<HashCode>, eql: Eql, room: usize) -> Option<()> {
        (!self.is_frozen()).then_some(())?;
        let code = self.code_of(key, known)?;
        // SAFETY: the caller's promise, and a search has just found the value that is written over.
        unsafe {
            match self.search(key, code, eql) {
                Spot::At { index, .. } => self.value_address(index).write(value),
                Spot::Absent if self.flags() & HASH_ITERATIONS == 0 => {
                    let is_copied =
                        key.flags() & (TYPE_MASK | FROZEN) == BuiltinType::STRING.0 && !self.compares_by_identity();
                    let key = if is_copied {
                        (key.is_plain_string() && key.flags() & STRING_LOCKED == 0)
                            .then(|| sys::rb_hash_key_str(key))?
                    } else {
                        key
                    };
                    self.append([key, value], code, room)?;
                    self.0.note_reference(key);
                }
                _ => return None,
            }
        }
        self.0.note_reference(value);
        Some(())
    }

    /// Stores this very key, unless it is there. Says whether it was.
    ///
    /// # Safety
    /// See above.
    #[inline]
    pub unsafe fn add(self, key: Value, value: Value) -> Option<bool> {
        let code = self.code_of(key, None)?;
        match self.search(key, code, Eql::Unknown) {
            Spot::At { .. } => Some(true),
            Spot::Unknown => None,
            Spot::Absent => {
                // SAFETY: the caller's promise.
                unsafe { self.append([key, value], code, PAIRS) }?;
                [key, value].into_iter().for_each(|child| self.0.note_reference(child));
                Some(false)
            }
        }
    }

    /// Stores each of another's pairs. If it gives up, the first few may have been stored, and the VM can start again.
    ///
    /// # Safety
    /// See above.
    pub unsafe fn update(self, other: Self) -> Option<()> {
        let room = other.size().max(PAIRS);
        // SAFETY: the caller's promise.
        other.each_pair().try_for_each(|pair| unsafe { self.store_with_room(pair, None, Eql::Unknown, room) })
    }

    /// Stores keys and values in turn, and gives those that are left if it gives up.
    ///
    /// # Safety
    /// See above. The collector must know of the items.
    pub unsafe fn store_all(self, mut items: *const [Value]) -> *const [Value] {
        // SAFETY: the caller's promise. No reference to the items is held while the collector may run.
        unsafe {
            while let Some((&pair, rest)) = (*items).split_first_chunk() {
                let rest = std::ptr::from_ref(rest);
                if self.store_with_room(pair, None, Eql::Unknown, PAIRS).is_none() {
                    break;
                }
                items = rest;
            }
        }
        items
    }

    #[inline(always)]
    unsafe fn append(self, pair: Pair, code: HashCode, room: usize) -> Option<()> {
        // SAFETY: the caller's promise, and the pair that is filled is the next that the Hash has room for.
        unsafe {
            if !self.has_table() && self.filled() == PAIRS {
                self.make_room(room)?;
            }
            if self.has_table() {
                Table::push(self.table_address(), code, pair[0], pair[1]);
            } else {
                self.put(self.filled(), pair, code.hint());
                self.0.set(OBJECT_FLAGS, self.flags() + counts(1, 1));
            }
        }
        Some(())
    }

    /// # Safety
    /// The Hash must be small, and the index below `PAIRS`.
    #[inline(always)]
    unsafe fn put(self, index: usize, pair: Pair, hint: u8) {
        // The next search loads the hints as one word, which would wait for the store of a single byte.
        let (hints, shift) = (u64::from_le_bytes(self.0.get(HASH_HINTS)), index * 8);
        self.0.set(HASH_HINTS, (hints & !(0xff << shift) | u64::from(hint) << shift).to_le_bytes());
        // SAFETY: the caller's promise.
        unsafe { self.pair_address(index).write(pair) };
    }

    /// Closes the gaps among the pairs, all of which have been filled, or else moves them to a table.
    #[inline(never)]
    unsafe fn make_room(self, room: usize) -> Option<()> {
        // SAFETY: the caller's promise, and every pair has been filled.
        unsafe {
            let size = self.size();
            if size < PAIRS {
                let all = self.pair_address(0).cast::<[Pair; PAIRS]>().read().into_iter().zip(self.0.get(HASH_HINTS));
                let kept = all.filter(|&([key, _], _)| key != Value::UNDEF);
                kept.enumerate().for_each(|(index, (pair, hint))| self.put(index, pair, hint));
                self.0.set(OBJECT_FLAGS, self.flags() & !COUNTS | counts(size, size));
                return Some(());
            }
            let mut codes = [HashCode(0); PAIRS];
            for (code, [key, _]) in codes.iter_mut().zip(self.each_pair()) {
                *code = key.code()?;
            }
            let mut table = MaybeUninit::<Table>::uninit();
            let table = table.as_mut_ptr();
            sys::rb_st_init_existing_table_with_size(table.cast(), SEEDS.usual.load(Relaxed), room);
            self.each_pair().zip(codes).for_each(|([key, value], code)| Table::push(table, code, key, value));
            self.table_address().copy_from_nonoverlapping(table, 1);
            self.0.set(OBJECT_FLAGS, self.flags() & !COUNTS | HASH_HAS_TABLE);
        }
        Some(())
    }

    /// Deletes a key, even from a frozen Hash, and gives its value. `known` is its code in a usual Hash.
    #[inline(always)]
    pub fn remove(self, key: Value, known: Option<HashCode>, eql: Eql) -> Lookup {
        let (index, bin) = match self.code_of(key, known).map(|code| self.search(key, code, eql)) {
            Some(Spot::At { index, bin }) => (index, bin),
            Some(Spot::Absent) => return Lookup::Missing,
            _ => return Lookup::Unknown,
        };
        // SAFETY: the search has just found that pair or entry.
        unsafe {
            let value = self.value_address(index).read();
            if self.has_table() {
                let table = &mut *self.table_address();
                table.remove(index, bin);
                // A table that is filled and emptied in turn, as the VM's record of recursion is, then needs no rebuilding.
                if table.count == 0 && table.bins.is_null() && self.flags() & HASH_ITERATIONS == 0 {
                    (table.start, table.bound) = (0, 0);
                }
            } else {
                self.put(index, [Value::UNDEF, value], HASH_DELETED_HINT);
                let flags = self.flags();
                self.0.set(OBJECT_FLAGS, if self.size() == 1 { flags & !COUNTS } else { flags - counts(1, 0) });
            }
            Lookup::Found(value)
        }
    }

    /// Lets the VM shrink a table that deletions have left mostly empty.
    ///
    /// # Safety
    /// See above.
    #[inline]
    pub unsafe fn shrink(self) {
        if self.table().is_some_and(|table| table.entry_power > UNSHRUNK_POWER) && self.flags() & HASH_ITERATIONS == 0 {
            // SAFETY: the caller's promise, and it has a table.
            unsafe { sys::rb_st_compact_table(self.table_address().cast()) };
        }
    }
}
