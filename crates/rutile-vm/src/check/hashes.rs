//! Hashes and Sets, which are searched and written without the VM.

use std::ffi::c_int;
use std::mem::offset_of;

use super::*;
use crate::handles::RHash;
use crate::objects::{Eql, Lookup, hashing};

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
    claim!(HASH_SIZE_SHIFT).passes(|shift| [full, holed].map(|it| flags(it) >> shift & 0xf) == [8, 6])?;
    claim!(HASH_DELETED_HINT).is(read(holed, HASH_HINTS) >> 8 & 0xff)?;
    iterations(all[0])?;
    tables(binned, wide)?;
    let salt = codes()?;
    // SAFETY: it takes nothing.
    let kinds = [binned, unsafe { ask!(rb_ident_hash_new()) }].map(|it| read(it + HASH_TABLE, offset_of!(Table, kind)));
    hashing::adopt(salt, kinds);
    keys()?;
    if Core::Set.exists() {
        sets()?;
    }

    // SAFETY: the keys are fixnums.
    let agrees = |hash: Value, key| RHash(hash).look_up(key, Eql::Basic).found() == unsafe { RHash(hash).lookup(key) };
    if !all.into_iter().all(|hash| (0..131).step_by(5).chain([1]).all(|key| agrees(hash, Value::fixnum(key)))) {
        return Err("way of searching a Hash".into());
    }

    // SAFETY: it is a Hash.
    unsafe { ask!(rb_hash_set_ifnone(full, Value::TRUE)) };
    claim!(HASH_DEFAULT).holds(full, Value::TRUE)?;
    claim!(HASH_DEFAULT_IS_PROC).marks(&[flags(witnesses.get("defaulting"))], &[flags(full)])
}

/// The count of iterations is at the top of the flags.
fn iterations(hash: Value) -> CheckResult {
    unsafe extern "C" fn look(_: Value, _: Value, both: usize) -> c_int {
        // SAFETY: it is the pair below.
        let [hash, seen] = unsafe { &mut *(both as *mut [usize; 2]) };
        *seen = flags(*hash);
        0
    }
    let mut both = [hash.word(), 0];
    // SAFETY: it is a Hash, and the callback leaves it alone.
    unsafe { sys::rb_hash_foreach(hash, look, &raw mut both as usize) };
    claim!(HASH_ITERATIONS).is((1_usize << u32::BITS).wrapping_sub(both[1] ^ flags(both[0])))
}

/// Gives the process's salt.
fn codes() -> CheckResult<u64> {
    // SAFETY: it takes a number. Symbols and Strings are hashed by reading them, so a forgery will do.
    let (salt, hash) = unsafe { (ask!(rb_hash_start(0)), |key| sys::rb_any_hash(Value(key as u64)) as u32) };
    claim!(SYMBOL_HASH_SHIFT)
        .passes(|shift| (symbol("size") >> shift).wrapping_add(salt) as u32 == hash(symbol("size")))?;
    together([claim!(WORD_HASH_ADDEND), claim!(WORD_HASH_FACTOR)], |[addend, factor]| {
        let word = fixnum(7).wrapping_add(salt).wrapping_add(addend.value);
        hashing::folded_product(word as u64, factor.value as u64) as u32 == hash(fixnum(7))
    })?;
    let forged = Forgery::ruler();
    forged.set(0, BuiltinType::SYMBOL);
    together([claim!(SYMBOL_HASH), claim!(SYMBOL_HASH_TAG_BITS)], |[field, bits]| {
        field.value == hash(forged.address()).word() << bits.value
    })?;
    claim!(STRING_HASHED).passes(|flag| {
        forged.set(0, BuiltinType::STRING.word() | flag);
        forged.put(Claim::of("", STRING_LENGTH), 7);
        hash(forged.address()).word() == (STRING_BYTES.offset + WORD).word()
    })?;
    Ok(salt as u64)
}

/// Each kind of key gets the VM's own code, whichever way its top bits fall.
fn keys() -> CheckResult {
    let forged = [0, 1 << 62, 1 << 63, usize::MAX].map(|hash| {
        let symbol = Forgery::filled(hash);
        symbol.set(0, BuiltinType::SYMBOL);
        symbol
    });
    let words = (0..16).map(fixnum).chain(forged.iter().map(Forgery::address)).chain([symbol("size")]);
    let mut keys = words.map(|word| Value(word as u64)).chain([Value::NIL, Value::TRUE, Value::FALSE]);
    // SAFETY: these keys are hashed and compared without calling Ruby.
    let agree = unsafe {
        let by_identity = RHash(Value(ask!(rb_ident_hash_new()) as u64));
        sys::rb_hash_aset(by_identity.0, by_identity.0, Value::NIL);
        matches!(by_identity.look_up(by_identity.0, Eql::Unknown), Lookup::Found(_))
            && keys.all(|key| key.word_code().map(|code| code.0) == Some(sys::rb_any_hash(key)))
    };
    if agree { Ok(()) } else { Err("way of hashing a key".into()) }
}

/// A Set of so many fixnums, less the first.
fn set(size: i64) -> usize {
    // SAFETY: a new Set takes fixnums without calling Ruby.
    unsafe {
        let set = ask!(rb_set_new());
        (0..size).for_each(|key| _ = ask!(rb_set_add(set, fixnum(key))));
        ask!(rb_set_delete(set, fixnum(0)));
        set
    }
}

fn sets() -> CheckResult {
    let all = [set(16), set(18)];
    let [scanned, table] = all.map(|set| set + DATA_POINTER.word());
    claim!(SetTable.entry_power).holds(table, 5)?;
    claim!(SetTable.bin_power).holds(table, 6)?;
    claim!(SetTable.bin_width).is(offset_of!(Table, bin_width))?;
    claim!(SetTable.count).holds(table, 17)?;
    claim!(SetTable.start).holds(table, 1)?;
    claim!(SetTable.bound).holds(table, 18)?;
    let hasher = sys::symbol::rb_any_hash.address();
    claim!(SetTable.kind).leads(table, |kind| read(kind, offset_of!(TableKind, hash)) == hasher)?;
    let second = |entries: usize| entries.wrapping_add(size_of::<SetEntry>());
    let entries = claim!(SetTable.entries).leads(table, |entries| read(second(entries), 0) == hash_of(1).word())?;
    claim!(SetEntry.hash).holds(second(entries), hash_of(1))?;
    claim!(SetEntry.key).holds(second(entries), fixnum(1))?;
    // The search below fails unless the larger has bins.
    claim!(SET_SCANNED_POWER).is(read(scanned, 0) as u8)?;
    hashing::adopt_sets(read(table, offset_of!(SetTable, kind)));
    let agrees = |set: usize, key| {
        // SAFETY: it is a Set, and the key is a fixnum.
        unsafe {
            Value(set as u64).set_includes(Value::fixnum(key)) == Some(ask!(rb_set_lookup(set, fixnum(key))) as u8 != 0)
        }
    };
    let all_agree = all.into_iter().all(|set| (0..20).all(|key| agrees(set, key)));
    if all_agree { Ok(()) } else { Err("way of searching a Set".into()) }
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
    // The byte after it is padding, which may hold anything.
    claim!(Table.bin_width).is(offset_of!(Table, bin_power) + 1)?;
    // SAFETY: its members have been checked, and it is large enough to have bins.
    probing(unsafe { &*(wide as *const Table) })
}

/// Some of this many keys are all but sure to have collided, and each must still be found.
fn probing(table: &Table) -> CheckResult {
    let claims = [claim!(TABLE_FIRST_BIN), claim!(TABLE_PROBE_FACTOR), claim!(TABLE_PROBE_SHIFT)];
    together(claims, |[first, factor, shift]| {
        let mut entries = (first.value..).zip(table.entries()).filter(|(_, entry)| entry.hash != HASH_DELETED_ENTRY);
        entries.all(|(bin, entry)| {
            let indices = table.bins().into_iter().flat_map(|bins| bins.walk(entry.hash, factor.value, shift.value));
            indices.map(|(_, it)| it).take(1000).take_while(|&it| it != 0).any(|it| it == bin)
        })
    })
}
