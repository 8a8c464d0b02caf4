//! A constant key is mostly where it was the last time, since the Hashes that reach one site are built alike. So a region looks
//! there first, inline.

use std::mem::offset_of;

use crate::lower::hash::{flags, in_table, pair};
use crate::lower::profile::Answer;
use crate::lower::{Builder, Doubts};
use crate::observe::stats::Path;
use ir::{Address, Comparison, IntOp, Op, Predicate, Test, Type, Val, Width};
use vm::abi::*;
use vm::{HashCode, Value};

/// Where a Hash had a key.
#[derive(Clone, Copy)]
pub struct KeyPlace {
    hash: Val,
    key: Value,
    code: HashCode,
    index: usize,
    is_in_table: bool,
}

impl KeyPlace {
    /// A block version only notes the place, and gives `None`.
    pub fn of(b: &mut Builder, hash: Val, key: Val) -> Option<Self> {
        let key = b.as_constant(key)?;
        let seen = b.sample(hash).ok().and_then(Value::as_hash).filter(|_| b.has_samples());
        let place = seen.and_then(|seen| Some(Answer::Place(seen.index_of(key)?.try_into().ok()?, seen.has_table())));
        let take =
            |answer| if let Answer::Place(index, is_in_table) = answer { Some((index, is_in_table)) } else { None };
        let (index, is_in_table) = b.only_hint(place, take)?;
        Some(Self { hash, key, code: key.fixed_code()?, index: index.into(), is_in_table })
    }

    /// The address of the key's value. It gives up if the key is not there, or the Hash has any of the `forbidden` flags.
    pub fn find(self, b: &mut Builder, doubts: &Doubts, forbidden: u32) -> Address {
        let flags = flags(b, self.hash);
        let layout = b.int_with(IntOp::And, flags, (HASH_HAS_TABLE | forbidden).into(), Type::WORD);
        let is_alike =
            b.compare_with(layout, Comparison::Equal, if self.is_in_table { HASH_HAS_TABLE.into() } else { 0 });
        doubts.give_up_unless(b, is_alike);
        let place = if self.is_in_table { self.entry(b, doubts) } else { self.pair(b, doubts, flags) };
        let (found, wanted) = (b.load(place, Type::ANY), b.constant(self.key));
        doubts.give_up_unless(b, Test::that(Predicate::Compare(Comparison::Equal, found, wanted)));
        b.count(Path::KeyInPlace);
        place.plus(WORD)
    }

    fn pair(self, b: &mut Builder, doubts: &Doubts, flags: Val) -> Address {
        let filled = b.int_with(IntOp::And, flags, (HASH_PAIR_COUNT_MASK << HASH_PAIR_COUNT_SHIFT).into(), Type::WORD);
        let is_filled = b.compare_with(filled, Comparison::Greater, (self.index as i64) << HASH_PAIR_COUNT_SHIFT);
        doubts.give_up_unless(b, is_filled);
        // A String may have had other contents when it became a key.
        if self.key.byte_count().is_some() {
            let hint = b.emit(Op::Load(self.hash.at(HASH_HINTS.offset + self.index as i32), Width::Byte), Type::WORD);
            let wanted = b.pointer(self.code.hint().into(), "hint");
            doubts.give_up_unless(b, Test::compare(hint, Comparison::Equal, wanted));
        }
        pair(self.hash, self.index)
    }

    /// An entry that has been deleted keeps its key, but not its code.
    fn entry(self, b: &mut Builder, doubts: &Doubts) -> Address {
        let bound = b.load(in_table(self.hash, offset_of!(Table, bound)), Type::WORD);
        let is_filled = b.compare_with(bound, Comparison::Greater, self.index as i64);
        doubts.give_up_unless(b, is_filled);
        let entries = b.load(in_table(self.hash, offset_of!(Table, entries)), Type::WORD);
        let field = |offset: usize| entries.at((self.index * size_of::<TableEntry>() + offset) as i32);
        let code = b.load(field(offset_of!(TableEntry, hash)), Type::WORD);
        let wanted = b.pointer(self.code.stored() as usize, "code");
        doubts.give_up_unless(b, Test::compare(code, Comparison::Equal, wanted));
        field(offset_of!(TableEntry, key))
    }
}
