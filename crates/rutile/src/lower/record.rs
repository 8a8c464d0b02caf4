//! Allocates instances of the classes that `Struct.new` and `Data.define` make, and reads and writes their members.

use crate::lower::builder::Builder;
use crate::lower::{Dependency, Try, literal, need, require};
use crate::observe::stats::Path;
use ir::{Area, Op, Predicate, Reason, Test, Type, Val};
use vm::abi::*;
use vm::sys::symbol;
use vm::{Blank, Class, Id, MethodBody, Value};

/// A Struct with more members is left to the VM.
const MEMBER_LIMIT: usize = 12;

fn layout_of(class: Class) -> Option<(Blank, usize)> {
    Blank::record(class).filter(|&(blank, _)| blank.members() <= MEMBER_LIMIT)
}

/// How many members a small Struct of this class has.
pub fn member_count(class: Class) -> Option<usize> {
    layout_of(class).map(|(blank, _)| blank.members())
}

/// Gives `None` unless the class is that of a small Struct.
pub fn allocate(b: &mut Builder, class: Class) -> Option<Val> {
    let layout = layout_of(class)?;
    let nil = b.constant(Value::NIL);
    Some(make(b, layout, vec![nil; layout.0.members()]))
}

fn make(b: &mut Builder, (blank, count): (Blank, usize), mut words: Vec<Val>) -> Val {
    words.resize(count, b.constant(Value::FALSE));
    let record = literal::blank(b, blank, Type::OTHER_HEAP);
    let members = b.address_of(record.at(STRUCT_EMBEDDED_ITEMS.offset));
    literal::fill(b, members.at(0).within(Area::Field), &words);
    record
}

/// The `new` of a class that `Data.define` has made. It declines unless each member is given once, by place or by keyword.
pub fn new_data(b: &mut Builder, receiver: Val, values: &[Val], keywords: &[Value]) -> Try<Val> {
    let class = need(b.identity(receiver)?.as_module())?;
    let initialize = b.find_method(class, Id::named("initialize"))?.body();
    require(matches!(initialize, MethodBody::C(it) if it.address == symbol::rb_data_initialize_m.address()))?;
    require(class.allocator_sources().all(|source| b.oracle.depend(Dependency::Allocator(source))))?;
    let layout = need(Blank::data(class).filter(|(blank, _)| blank.members() == values.len()))?;
    require(values.len() <= MEMBER_LIMIT && (keywords.is_empty() || keywords.len() == values.len()))?;
    let named = |name| keywords.iter().position(|keyword| keyword == name).map(|index| values[index]);
    let values =
        if keywords.is_empty() { values.to_vec() } else { need(class.member_names().iter().map(named).collect())? };
    b.bet_unwatched()?;
    let values = values.into_iter().map(|value| b.boxed(value)).collect();
    b.count(Path::NewData);
    Ok(make(b, layout, values))
}

/// Struct's `initialize`. It declines unless there is a value for each member.
pub fn initialize(b: &mut Builder, record: Val, values: &[Val]) -> Try<Val> {
    require(need(layout_of(b.class_of(record)?))?.0.members() == values.len())?;
    bet_writable(b, record)?;
    let values: Vec<Val> = values.iter().map(|&value| b.boxed(value)).collect();
    let members = members(b, record)?;
    for (value, index) in values.into_iter().zip(0..) {
        b.store_in(record, members.at(index * WORD).within(Area::Field), value);
    }
    Ok(b.constant(Value::NIL))
}

/// The same, for a call that passes only keywords. It declines unless each names a member.
pub fn initialize_by_name(b: &mut Builder, record: Val, values: &[Val], keywords: &[Value]) -> Try<Val> {
    let class = b.class_of(record)?;
    let (names, nil) = (class.member_names(), b.constant(Value::NIL));
    require(class.keyword_init() != Some(false) && keywords.len() == values.len())?;
    require(keywords.iter().all(|keyword| names.contains(keyword)))?;
    let named = |name| keywords.iter().rposition(|keyword| keyword == name).map_or(nil, |index| values[index]);
    initialize(b, record, &names.iter().map(named).collect::<Vec<_>>()).inspect(|_| b.count(Path::StructKeywords))
}

fn bet_writable(b: &mut Builder, record: Val) -> Try {
    require(b.type_of(record).is(Type::OTHER_HEAP))?;
    b.bet(
        !Test::that(Predicate::AnyBitAt(record.at(OBJECT_FLAGS.offset).within(Area::Flags), FROZEN)),
        Reason::ReadOnly,
    )
}

/// The address of a Struct's members. A subclass may or may not have room for them inside.
fn members(b: &mut Builder, record: Val) -> Try<Val> {
    require(b.type_of(record).is(Type::OTHER_HEAP))?;
    let inside = b.address_of(record.at(STRUCT_EMBEDDED_ITEMS.offset));
    if matches!(b.definition(record), Op::New(..)) {
        return Ok(inside);
    }
    let outside = b.load(record.at(STRUCT_HEAP_ITEMS.offset).within(Area::Storage), Type::WORD);
    b.count(Path::StructMember);
    Ok(b.select(
        Test::that(Predicate::AnyBitAt(record.at(OBJECT_FLAGS.offset).within(Area::Storage), STRUCT_EMBEDDED)),
        inside,
        outside,
    ))
}

pub fn read(b: &mut Builder, record: Val, index: u32) -> Try<Val> {
    if let Some(value) = b.as_frozen_constant(record).and_then(|frozen| frozen.members()?.nth(index as usize)) {
        return Ok(b.folded(value));
    }
    let members = members(b, record)?;
    Ok(b.load(members.at(index as i32 * WORD).within(Area::Field), Type::ANY))
}

pub fn write(b: &mut Builder, record: Val, index: u32, value: Val) -> Try<Val> {
    bet_writable(b, record)?;
    let value = b.boxed(value);
    let members = members(b, record)?;
    b.store_in(record, members.at(index as i32 * WORD).within(Area::Field), value);
    Ok(value)
}
