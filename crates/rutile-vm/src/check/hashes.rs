//! Hashes, which are searched without the VM.

use super::*;
use crate::handles::RHash;

/// A Hash from each of so many fixnums to its negation, with some deleted again.
fn hash(size: i64, deleted: &[i64]) -> Value {
    let hash = sys::rb_hash_new();
    // SAFETY: a new Hash takes fixnums without calling Ruby.
    unsafe {
        (0..size).for_each(|key| _ = sys::rb_hash_aset(hash, Value::fixnum(key), Value::fixnum(-key)));
        deleted.iter().for_each(|&key| _ = sys::rb_hash_delete(hash, Value::fixnum(key)));
    }
    hash
}

fn hash_of(key: i64) -> u64 {
    // SAFETY: a fixnum is hashed without calling Ruby.
    unsafe { sys::rb_any_hash(Value::fixnum(key)) }
}

pub fn check(witnesses: Witnesses) -> CheckResult {
    let all = [hash(8, &[]), hash(7, &[1]), hash(12, &[1]), hash(40, &[0, 5]), hash(130, &[1])];
    let [full, holed, scanned, binned, wide] = all.map(Word::word);
    claim!(HASH_HAS_TABLE).marks(&[flags(scanned), flags(binned)], &[flags(full), flags(holed)])?;
    claim!(word HASH_PAIRS).leads(full, |key| key == fixnum(0))?;
    claim!(word HASH_PAIRS).holds(full + 2 * WORD.word(), fixnum(1))?;
    claim!(HASH_HINTS).holds(full, u64::from_le_bytes(std::array::from_fn(|key| hash_of(key as i64) as u8)))?;
    together([claim!(HASH_PAIR_COUNT_SHIFT), claim!(HASH_PAIR_COUNT_MASK)], |[shift, mask]| {
        mask.value == 8 | 7 && [full, holed].map(|it| flags(it) >> shift.value & mask.value) == [8, 7]
    })?;
    tables(binned, wide)?;

    // SAFETY: the keys are fixnums.
    let agrees =
        |hash: Value, key| RHash(hash).look_up_plainly(key, None).found() == unsafe { RHash(hash).lookup(key) };
    if !all.into_iter().all(|hash| (0..131).step_by(5).chain([1]).all(|key| agrees(hash, Value::fixnum(key)))) {
        return Err("way of searching a Hash".into());
    }

    // SAFETY: it is a Hash.
    unsafe { ask!(rb_hash_set_ifnone(full, Value::TRUE)) };
    claim!(HASH_DEFAULT).holds(full, Value::TRUE)?;
    claim!(HASH_DEFAULT_IS_PROC).marks(&[flags(witnesses.get("defaulting"))], &[flags(full)])
}

fn tables(binned: usize, wide: usize) -> CheckResult {
    // SAFETY: they are Hashes that have tables.
    let [table, wide] = [binned, wide].map(|hash| unsafe { ask!(rb_hash_tbl_raw(hash, c"".as_ptr().cast::<u8>(), 0)) });
    claim!(word HASH_TABLE).is(table - binned)?;
    claim!(Table.count).holds(table, 38)?;
    claim!(Table.start).holds(table, 1)?;
    claim!(Table.bound).holds(table, 40)?;
    claim!(Table.bins).leads(table, |bins| peek(bins, 1).is_some())?;
    let kind = claim!(Table.kind).leads(table, |kind| peek(kind, 1).is_some())?;
    claim!(TableKind.hash).holds(kind, sys::symbol::rb_any_hash.address())?;
    let second = |entries: usize| entries.wrapping_add(size_of::<TableEntry>());
    let entries = claim!(Table.entries).leads(table, |entries| read(second(entries), 0) == hash_of(1).word())?;
    claim!(TableEntry.hash).holds(second(entries), hash_of(1))?;
    claim!(TableEntry.key).holds(second(entries), fixnum(1))?;
    claim!(TableEntry.value).holds(second(entries), fixnum(-1))?;
    claim!(HASH_DELETED_ENTRY).is(read(entries, 0))?;
    together([claim!(Table.entry_power), claim!(Table.bin_power), claim!(Table.bin_width)], |powers| {
        [table, wide].into_iter().all(|table| {
            let [entries, bins, width] = powers.map(|power| power.read(table).unwrap_or(0) % 24);
            let size = size_of::<Table>() + (size_of::<TableEntry>() << entries) + (1 << bins << width);
            // SAFETY: it is a table.
            size == unsafe { ask!(rb_st_memsize(table)) }
        })
    })?;
    // SAFETY: its members have been checked, and it is large enough to have bins.
    probing(unsafe { &*(wide as *const Table) })
}

/// Some of this many keys are all but sure to have collided, and each must still be found.
fn probing(table: &Table) -> CheckResult {
    let claims = [claim!(TABLE_FIRST_BIN), claim!(TABLE_PROBE_FACTOR), claim!(TABLE_PROBE_SHIFT)];
    together(claims, |[first, factor, shift]| {
        let mut entries = (first.value..).zip(table.entries()).filter(|(_, entry)| entry.hash != HASH_DELETED_ENTRY);
        entries.all(|(bin, entry)| table.probe(entry.hash, factor.value, shift.value).take(1000).any(|it| it == bin))
    })
}
