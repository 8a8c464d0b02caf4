//! Instructions that define things, or ask what is defined.

use crate::lower::builder::Builder;
use crate::lower::call;
use crate::runtime::helper;
use ir::{Comparison, Predicate, Reason, Test, Type};
use vm::abi::*;
use vm::{Id, Iseq, Value};

pub fn special_object(b: &mut Builder, kind: u32) {
    if kind == SPECIAL_FROZEN_CORE {
        return b.push_constant(Value::frozen_core());
    }
    let kind = b.word(kind);
    let object = b.call(helper::class_of_scope, [kind]);
    b.push(object);
}

pub fn defined(b: &mut Builder, kind: u32, name: Value, answer: Value) {
    let defined = (kind == DEFINED_YIELD).then(|| b.block_given().ok()).flatten().unwrap_or_else(|| {
        let arguments = [b.ec(), b.control_frame(), b.word(kind), b.constant(name), b.peek(0)];
        Test::that(Predicate::AnyBit(b.call(helper::rb_vm_defined, arguments), 0xff))
    });
    let (answer, nil) = (b.constant(answer), b.constant(Value::NIL));
    let result = b.select(defined, answer, nil);
    b.replace(1, result);
}

pub fn constant(b: &mut Builder, name: Id) {
    let arguments = [b.control_frame(), b.peek(0), b.word(name.bits()), b.peek(1)];
    b.call(helper::set_constant, arguments);
    b.discard(2);
}

pub fn class(b: &mut Builder, name: Id, body: Iseq, flags: u32) {
    let arguments = [b.ec(), b.control_frame(), b.word(name.bits()), b.constant(body.value()), b.word(flags)];
    call::start_in_vm(b, helper::start_class_body, arguments, 2);
}

pub fn method(b: &mut Builder, name: Id, body: Iseq, on_object: bool) {
    let object = if on_object { b.peek(0) } else { b.constant(Value::UNDEF) };
    let arguments = [b.control_frame(), object, b.word(name.bits()), b.constant(body.value())];
    b.call(helper::define_method, arguments);
    b.discard(on_object.into());
}

/// The interpreter runs the body, which happens once.
pub fn once(b: &mut Builder, storage: usize) {
    let storage = b.pointer(storage, "once");
    let state = b.load(storage.at(0), Type::WORD);
    let done = b.compare_with(state, Comparison::Equal, ONCE_DONE);
    b.exit_unless(done, Reason::Once);
    let value = b.load(storage.at(ONCE_VALUE), Type::ANY);
    b.push(value);
}
