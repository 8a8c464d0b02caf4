//! Instance variables, by shape.

use crate::lower::builder::Builder;
use crate::lower::builder::frames::LoadKey;
use crate::lower::profile::Answer;
use crate::lower::{OrGeneral, Try, need, require};
use crate::observe::stats::Path;
use crate::runtime::helper;
use ir::{Address, Area, Comparison, Op, Predicate, Reason, Slot, Test, Type, Val, Width};
use vm::abi::*;
use vm::{Class, Id, Shape, Value};

fn field_address(b: &mut Builder, object: Val, shape: Shape, index: u16) -> Address {
    let offset = i32::from(index) * WORD;
    if shape.has_fields_inside() {
        object.at(OBJECT_FIELDS.offset + offset).within(Area::Field)
    } else {
        b.load(object.at(OBJECT_FIELDS.offset).within(Area::Storage), Type::WORD).at(offset).within(Area::Field)
    }
}

/// Declines unless `object` is a plain object or a module, with slots.
pub fn read(b: &mut Builder, object: Val, name: Id) -> Try<Val> {
    if let Some(value) = b.as_frozen_constant(object).and_then(|frozen| frozen.field(frozen.shape()?, name)) {
        return Ok(b.folded(value));
    }
    read_from_object(b, object, name).or_general(|| read_from_module(b, object, name))
}

/// A module's singleton class tells which one to expect, and the shape of its fields is the guard.
fn read_from_module(b: &mut Builder, object: Val, name: Id) -> Try<Val> {
    require(b.oracle.is_single_ractor() && (!b.has_samples() || b.sample(object)?.as_module().is_some()))?;
    let module = need(b.class_of(object)?.attached().and_then(Value::as_module))?;
    let shape = need(module.shape_of_fields())?;
    let fields = b.load(
        object.at(CLASS_FIELDS.offset).within(Area::Field),
        if CLASS_HAS_HOLDER { Type::ANY } else { Type::WORD },
    );
    let has_shape = if CLASS_HAS_HOLDER {
        Test::that(Predicate::HasShape(fields, Type::ANY, shape))
    } else {
        // A known shape would make it pass for a plain object.
        let own = b.emit(Op::Load(object.at(OBJECT_SHAPE.offset), Width::Half), Type::WORD);
        b.compare_with(own, Comparison::Equal, shape.in_header().into())
    };
    b.expect(has_shape, Reason::Shape)?;
    b.count(Path::ModuleIvarRead);
    let Some(index) = shape.index_of(name) else { return Ok(b.constant(Value::NIL)) };
    let slots = if CLASS_HAS_HOLDER { slots_of_holder(b, fields) } else { fields };
    let value = b.load(slots.at(i32::from(index) * WORD).within(Area::Field), Type::ANY);
    if b.has_samples() {
        b.set_sample(value, module.value().read_field(name, Value::NIL));
    }
    Ok(value)
}

fn slots_of_holder(b: &mut Builder, holder: Val) -> Val {
    let first = holder.at(OBJECT_FIELDS.offset).within(Area::Storage);
    let (outside, inside) = (b.load(first, Type::WORD), b.address_of(first));
    let has_flag = Test::that(Predicate::AnyBitAt(holder.at(OBJECT_FLAGS.offset).within(Area::Storage), FIELDS_PLACE));
    b.select(if FIELDS_INSIDE == 0 { has_flag } else { !has_flag }, outside, inside)
}

fn read_from_object(b: &mut Builder, object: Val, name: Id) -> Try<Val> {
    let shape = b.shape_of(object)?;
    b.count(Path::IvarRead);
    let Some(index) = shape.index_of(name) else { return Ok(b.constant(Value::NIL)) };
    let value = b.mode.recall(LoadKey::Field(object, index)).unwrap_or_else(|| {
        let address = field_address(b, object, shape, index);
        let value = b.load(address, Type::ANY);
        let seen = b.sample(object).ok().and_then(|object| object.field(shape, name));
        b.set_sample(value, seen);
        value
    });
    b.mode.remember(LoadKey::Field(object, index), value);
    Ok(value)
}

/// The VM keeps statistics of a class's shapes. Nothing rests on the answer, so it needs no guard.
fn growing_class(b: &mut Builder, object: Val) -> Try<Class> {
    if let Some(class) = b.type_of(object).heap_class().filter(|class| !b.has_samples() && class.attached().is_none()) {
        return Ok(class);
    }
    let look = |b: &mut Builder| b.sample(object).map(|seen| Answer::Grown(seen.real_class()));
    b.ask(Some(object), look, |answer| if let Answer::Grown(class) = answer { Some(class) } else { None })
}

/// Declines unless `object` is a plain object that has, or has room for, the variable.
pub fn write(b: &mut Builder, object: Val, name: Id, value: Val) -> Try {
    let shape = b.shape_of(object)?;
    require(!shape.is_frozen())?;
    let next = match shape.index_of(name) {
        Some(_) => shape,
        // Making the shape here would lose the warning about a class that has too many.
        None if vm::warns_about_performance() => return need(None),
        None => need(shape.adding(name, growing_class(b, object)?))?,
    };
    let index = need(next.index_of(name))?;
    b.count(if next == shape { Path::IvarWrite } else { Path::IvarAdd });

    let value = b.boxed(value);
    let address = field_address(b, object, shape, index);
    b.store_in(object, address, value);
    if next != shape {
        reshape(b, object, shape, next);
    }
    b.mode.forget_loads(&|memory| matches!(memory, LoadKey::Field(_, other) if other == index));
    b.mode.remember(LoadKey::Field(object, index), value);
    Ok(())
}

pub fn reshape(b: &mut Builder, object: Val, from: Shape, to: Shape) {
    b.emit(Op::Reshape(object, from, to), Type::NOTHING);
    // Any other value of that shape might be the same object.
    b.revise_facts(|facts| facts.shape = facts.shape.filter(|&other| other != from));
    b.facts_mut(object).shape = Some(to);
}

/// Reads any object's variable. That can raise only in another Ractor.
pub fn read_by_name(b: &mut Builder, object: Val, name: Id) -> Val {
    let (helper, name) = (helper::get_field, b.word(name.bits()));
    b.call(if b.oracle.is_single_ractor() { helper.that_only_reads() } else { helper }, [object, name])
}

pub fn get_own(b: &mut Builder, name: Id) -> Try {
    let object = b.read(Slot::Receiver);
    let value = read(b, object, name).or_general(|| Ok(read_by_name(b, object, name)))?;
    b.push(value);
    Ok(())
}

pub fn set_own(b: &mut Builder, name: Id, cache: usize) -> Try {
    let (object, value) = (b.read(Slot::Receiver), b.peek(0));
    write(b, object, name, value).or_general(|| {
        let arguments = [b.constant(b.iseq.value()), object, b.word(name.bits()), value, b.pointer(cache, "cache")];
        b.call(helper::rb_vm_setinstancevariable, arguments);
        Ok(())
    })?;
    b.discard(1);
    Ok(())
}

pub fn defined(b: &mut Builder, name: Id, answer: Value) -> Try {
    let object = b.read(Slot::Receiver);
    let by_shape = b.shape_of(object).map(|shape| b.constant(Value::boolean(shape.index_of(name).is_some())));
    let defined = by_shape.or_general(|| {
        let name = b.word(name.bits());
        Ok(b.call(helper::rb_ivar_defined, [object, name]))
    })?;
    let (test, answer, nil) = (b.truthy(defined), b.constant(answer), b.constant(Value::NIL));
    let result = b.select(test, answer, nil);
    b.push(result);
    Ok(())
}
