//! The tables of Hashes and Sets: entries in the order of their insertion, and for all but the smallest, *bins* that
//! lead from a code to an entry.

use std::sync::atomic::Ordering::Relaxed;

use super::hashing::{HashCode, SEEDS};
use super::search::{Eql, Spot};
use crate::abi::*;
use crate::collector::buffers;
use crate::handles::{Record, Value};
use crate::sys;

const EMPTY_BIN: usize = 0;
const DELETED_BIN: usize = TABLE_FIRST_BIN - 1;

#[derive(Clone, Copy)]
pub(crate) struct Bins {
    first: *mut u8,
    power: u8,
    width: u8,
}

impl Bins {
    #[inline(always)]
    fn get(self, index: usize) -> usize {
        // SAFETY: each index is masked to the number of bins.
        unsafe {
            match self.width {
                0 => self.first.add(index).read().into(),
                1 => self.first.cast::<u16>().add(index).read().into(),
                width => {
                    // One load serves both of the rare widths, so that the others need no table of jumps.
                    let word = self.first.add(index << width & !7).cast::<usize>().read();
                    if width == 2 { (word >> (index % 2 * 32)) as u32 as usize } else { word }
                }
            }
        }
    }

    #[inline(always)]
    fn set(self, index: usize, bin: usize) {
        // SAFETY: as in `get`.
        unsafe {
            match self.width {
                0 => self.first.add(index).write(bin as u8),
                1 => self.first.cast::<u16>().add(index).write(bin as u16),
                2 => self.first.cast::<u32>().add(index).write(bin as u32),
                _ => self.first.cast::<usize>().add(index).write(bin),
            }
        }
    }

    #[inline(always)]
    fn size(self) -> usize {
        1 << self.power << self.width
    }

    /// The indices that a search for this hash visits, without end, and what each holds.
    #[inline(always)]
    pub(crate) fn walk(self, hash: u64, factor: usize, shift: usize) -> impl Iterator<Item = (usize, usize)> {
        let (mask, mut next, mut rest) = ((1 << self.power) - 1, hash as usize, hash as usize);
        std::iter::repeat_with(move || {
            let index = next & mask;
            rest >>= shift;
            next = index.wrapping_mul(factor).wrapping_add(rest + 1);
            (index, self.get(index))
        })
    }

    #[inline(always)]
    fn probe(self, hash: u64) -> impl Iterator<Item = (usize, usize)> {
        self.walk(hash, TABLE_PROBE_FACTOR, TABLE_PROBE_SHIFT)
    }
}

/// Finds a key among the entries, each of which `entry` gives the hash and the key of.
#[inline(always)]
fn search(
    bins: Option<Bins>,
    mut used: std::ops::Range<usize>,
    entry: impl Fn(usize) -> (u64, Value),
    hash: u64,
    is_key: impl Fn(Value) -> Option<bool>,
) -> Spot {
    let visit = |index, bin| {
        let (other_hash, other) = entry(index);
        match other_hash == hash {
            true => is_key(other).map_or(Some(Spot::Unknown), |is_it| is_it.then_some(Spot::At { index, bin })),
            false => None,
        }
    };
    let found = match bins {
        None => used.find_map(|index| visit(index, 0)),
        Some(bins) => bins.probe(hash).find_map(|(bin, held)| match held {
            TABLE_FIRST_BIN.. => visit(held - TABLE_FIRST_BIN, bin),
            EMPTY_BIN => Some(Spot::Absent),
            _ => None,
        }),
    };
    found.unwrap_or(Spot::Absent)
}

impl Table {
    #[inline(always)]
    pub(crate) fn entries(&self) -> &[TableEntry] {
        // SAFETY: a table has that many, of which some may be deleted.
        unsafe { std::slice::from_raw_parts(self.entries, self.bound) }
    }

    #[inline(always)]
    pub(crate) fn bins(&self) -> Option<Bins> {
        (!self.bins.is_null()).then_some(Bins { first: self.bins, power: self.bin_power, width: self.bin_width })
    }

    #[inline(always)]
    pub(super) fn is_usual(&self) -> bool {
        self.kind as usize == SEEDS.usual.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn is_by_identity(&self) -> bool {
        self.kind as usize == SEEDS.by_identity.load(Relaxed)
    }

    #[inline(always)]
    fn capacity(&self) -> usize {
        1 << self.entry_power
    }

    #[inline(always)]
    pub(super) fn search(&self, code: HashCode, is_key: impl Fn(Value) -> Option<bool>) -> Spot {
        // SAFETY: the bins and the range lead only to entries that have been filled.
        let entry = |index| unsafe { ((*self.entries.add(index)).hash, (*self.entries.add(index)).key) };
        search(self.bins(), self.start..self.bound, entry, code.stored(), is_key)
    }

    /// Adds an entry for a key that the table lacks.
    ///
    /// # Safety
    /// It may grow the table, and so collect garbage or raise a NoMemoryError.
    #[inline(always)]
    pub(super) unsafe fn push(this: *mut Self, code: HashCode, key: Value, value: Value) {
        // SAFETY: the caller's promise, and no reference is held while the VM runs.
        unsafe {
            let (index, hash) = ((*this).bound, code.stored());
            if index == (*this).capacity() {
                return sys::rb_st_add_direct_with_hash(this.cast(), key, value, hash);
            }
            let table = &mut *this;
            table.entries.add(index).write(TableEntry { hash, key, value });
            (table.bound, table.count) = (index + 1, table.count + 1);
            table.link(index, hash);
        }
    }

    /// Deletes what a search has just found.
    #[inline]
    pub(super) fn remove(&mut self, index: usize, bin: usize) {
        self.bins().into_iter().for_each(|bins| bins.set(bin, DELETED_BIN));
        // SAFETY: the search found that entry.
        unsafe { (*self.entries.add(index)).hash = HASH_DELETED_ENTRY };
        self.count -= 1;
        if index == self.start {
            self.start += self.entries()[index..].iter().take_while(|it| it.hash == HASH_DELETED_ENTRY).count();
        }
    }

    /// Has a free bin lead to this entry, if there are bins.
    #[inline(always)]
    fn link(&self, index: usize, hash: u64) {
        if let Some(bins) = self.bins()
            && let Some((free, _)) = bins.probe(hash).find(|&(_, held)| held < TABLE_FIRST_BIN)
        {
            bins.set(free, index + TABLE_FIRST_BIN);
        }
    }

    /// Makes `copy` a table like this one. It is whole whenever the collector runs.
    ///
    /// # Safety
    /// `copy` must have room for a table, and this may collect garbage or raise a NoMemoryError.
    pub(super) unsafe fn copy(this: *const Self, copy: *mut Self, own_entries: impl FnOnce()) {
        // SAFETY: the caller's promise. The keys and values are read last, since the collector may move them.
        unsafe {
            let entries = buffers::allocate((*this).capacity() * size_of::<TableEntry>()).cast();
            copy.copy_from_nonoverlapping(this, 1);
            ((*copy).entries, (*copy).bins) = (entries, std::ptr::null_mut());
            ((*copy).start, (*copy).bound, (*copy).count) = (0, 0, 0);
            own_entries();
            if let Some(bins) = (*this).bins() {
                (*copy).bins = buffers::allocate(bins.size());
                (*copy).bins.copy_from_nonoverlapping(bins.first, bins.size());
            }
            entries.copy_from_nonoverlapping((*this).entries, (*this).bound);
            ((*copy).start, (*copy).bound, (*copy).count) = ((*this).start, (*this).bound, (*this).count);
        }
    }
}

impl Value {
    /// Whether a Set has this key, unless that is for Ruby code to say. `eql?` must be the basic one for plain keys.
    ///
    /// # Safety
    /// It must be a Set.
    #[inline]
    pub unsafe fn set_includes(self, key: Value) -> Option<bool> {
        // SAFETY: the caller's promise.
        let table = unsafe { &*((self.start() + DATA_POINTER.offset as usize) as *const SetTable) };
        let is_usual = table.kind as usize == SEEDS.usual_set.load(Relaxed);
        let code = if is_usual {
            key.code()?
        } else {
            (table.kind as usize == SEEDS.by_identity.load(Relaxed) && !key.is_flonum())
                .then(|| HashCode::of_identity(key))?
        };
        let first = table.entries.wrapping_add(1 << table.entry_power).cast();
        let bins = Bins { first, power: table.bin_power, width: table.bin_width };
        // SAFETY: the bins and the range lead only to entries that have been filled.
        let entry = |index| unsafe { ((*table.entries.add(index)).hash, (*table.entries.add(index)).key) };
        let is_key = |other| if is_usual { Eql::Basic.compare(key, other) } else { Some(key == other) };
        let bins = Some(bins).filter(|_| table.entry_power > SET_SCANNED_POWER);
        match search(bins, table.start..table.bound, entry, code.stored(), is_key) {
            Spot::Unknown => None,
            spot => Some(matches!(spot, Spot::At { .. })),
        }
    }
}
