//! Allocates instances of the classes that `Struct.new` makes, and reads and writes their members.

use crate::lower::builder::Builder;
use crate::lower::{Try, literal, require};
use crate::observe::stats::Path;
use ir::{Area, Op, Predicate, Reason, Test, Type, Val};
use vm::abi::*;
use vm::{Blank, Class, Value};

/// A Struct with more members is left to the VM.
const MEMBER_LIMIT: usize = 12;

pub fn layout_of(class: Class) -> Option<(Blank, usize)> {
    Blank::record(class).filter(|&(blank, _)| blank.members() <= MEMBER_LIMIT)
}

/// Gives `None` unless the class is that of a small Struct.
pub fn allocate(b: &mut Builder, class: Class) -> Option<Val> {
    let (blank, count) = layout_of(class)?;
    let words: Vec<Val> =
        (0..count).map(|index| b.constant(if index < blank.members() { Value::NIL } else { Value::FALSE })).collect();
    let record = literal::blank(b, blank, Type::OTHER_HEAP);
    let members = b.address_of(record.at(STRUCT_EMBEDDED_ITEMS.offset));
    literal::fill(b, members.at(0).within(Area::Field), &words);
    Some(record)
}

pub fn bet_writable(b: &mut Builder, record: Val) -> Try {
    require(b.type_of(record).is(Type::OTHER_HEAP))?;
    b.bet(
        !Test::that(Predicate::AnyBitAt(record.at(OBJECT_FLAGS.offset).within(Area::Flags), FROZEN)),
        Reason::ReadOnly,
    )
}

/// The address of a Struct's members. A subclass may or may not have room for them inside.
pub fn members(b: &mut Builder, record: Val) -> Try<Val> {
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
