//! `**options` at a call. A site mostly meets Hashes with the same few keys, so it passes them as if they were spelled out.

use std::sync::{Mutex, PoisonError};

use crate::lower::builder::Builder;
use crate::lower::profile::Answer;
use crate::lower::{Try, hash, need, require};
use crate::observe::stats::Path;
use ir::{Comparison, IntOp, Op, Predicate, Reason, Test, Type, Val, Width};
use vm::abi::*;
use vm::{Core, SmallHash, Value};

/// How many lists of names there may be in all.
const LIST_LIMIT: usize = 1024;
/// After this many failed guards, a site leaves any Hash but an empty one to the VM.
const MISS_LIMIT: u8 = 4;

static LISTS: Mutex<Vec<Box<[Value]>>> = Mutex::new(Vec::new());

/// A list of static symbols, by its number. Those are never freed, and neither is the list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KeywordNames(u16);

impl KeywordNames {
    fn of(hash: Value) -> Option<Self> {
        let pairs = hash.as_hash().filter(|_| hash.is_plain_small_hash())?.pairs();
        let keys: Box<[Value]> = pairs.into_iter().map(|(key, _)| key).collect();
        let is_compact = keys.is_empty() || hash.flags() & SmallHash::TRAITS == SmallHash::traits(keys.len());
        (is_compact && keys.iter().all(|key| key.is_static_symbol())).then_some(())?;
        let mut lists = LISTS.lock().unwrap_or_else(PoisonError::into_inner);
        let number = lists.iter().position(|list| *list == keys).unwrap_or(lists.len());
        if number == lists.len() && number < LIST_LIMIT {
            lists.push(keys);
        }
        (number < LIST_LIMIT).then_some(Self(number as u16))
    }

    fn keys(self) -> Vec<Value> {
        LISTS.lock().unwrap_or_else(PoisonError::into_inner)[usize::from(self.0)].to_vec()
    }
}

/// The keys of `splatted`, and their values. A copy of the Hash would keep its class, its default and its instance
/// variables, so it must have none of its own.
pub fn spread(b: &mut Builder, splatted: Val) -> Try<Vec<(Value, Val)>> {
    if b.class_of(splatted)? == Core::Nil.class() {
        b.count(Path::EmptyKeywords);
        return Ok(Vec::new());
    }
    require(b.class_of(splatted)? == Core::Hash.class())?;
    let look = |b: &mut Builder| need(KeywordNames::of(b.sample(splatted)?)).map(Answer::Names);
    let take = |answer| if let Answer::Names(names) = answer { Some(names) } else { None };
    let keys = b.ask(Some(splatted), look, take)?.keys();
    require(keys.is_empty() || b.attempt.misses < MISS_LIMIT)?;

    // Any Hash without a table or pairs will do for none.
    let emptiness = HASH_HAS_TABLE | HASH_DEFAULT_IS_PROC | HASH_PAIR_COUNT_MASK << HASH_SIZE_SHIFT;
    let (flags, mask) = (hash::flags(b, splatted), if keys.is_empty() { emptiness } else { SmallHash::TRAITS });
    let traits = b.int_with(IntOp::And, flags, mask.into(), Type::WORD);
    let are_same = b.compare_with(traits, Comparison::Equal, SmallHash::traits(keys.len()).into());
    b.expect(are_same, Reason::Length)?;
    let shape = b.emit(Op::Load(splatted.at(OBJECT_SHAPE.offset), Width::Half), Type::WORD);
    b.expect(!Test::that(Predicate::AnyBit(shape, !SHAPE_OF_FROZEN)), Reason::Shape)?;
    let places = (0..).map(|index| hash::pair(splatted, index));
    for (&expected, place) in keys.iter().zip(places.clone()).chain([(&Value::NIL, splatted.at(HASH_DEFAULT.offset))]) {
        let (found, expected) = (b.load(place, Type::ANY), b.constant(expected));
        let same = b.identical(found, expected);
        b.expect(same, Reason::Identity)?;
    }
    b.count(if keys.is_empty() { Path::EmptyKeywords } else { Path::SpreadKeywords });
    Ok(keys.into_iter().zip(places).map(|(key, place)| (key, b.load(place.plus(WORD), Type::ANY))).collect())
}
