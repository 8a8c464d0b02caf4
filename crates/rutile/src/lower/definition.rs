//! Instructions that define things, or ask what is defined.

use super::builder::Builder;
use crate::ir::{Comparison, Predicate, Reason, Test, Type};
use crate::runtime::helper;
use crate::vm::Value;
use crate::vm::layout::*;

pub fn special_object(b: &mut Builder, kind: u32) {
    const FROZEN_CORE: u32 = 1;
    if kind == FROZEN_CORE {
        return b.push_constant(Value::frozen_core());
    }
    let arguments = [b.env_pointer(0), b.word(kind)];
    let object = b.call(helper::rb_vm_get_special_object, arguments);
    b.push(object);
}

pub fn defined(b: &mut Builder, kind: u32, name: Value, answer: Value) {
    const YIELD: u32 = 8;
    let defined = (kind == YIELD).then(|| b.block_given().ok()).flatten().unwrap_or_else(|| {
        let arguments = [b.ec(), b.control_frame(), b.word(kind), b.constant(name), b.peek(0)];
        Test::that(Predicate::AnyBit(b.call(helper::rb_vm_defined, arguments), 0xff))
    });
    let (answer, nil) = (b.constant(answer), b.constant(Value::NIL));
    let result = b.select(defined, answer, nil);
    b.replace(1, result);
}

/// The interpreter runs the body, which happens once.
pub fn once(b: &mut Builder, storage: usize) {
    let storage = b.pointer(storage, "once");
    let state = b.load(storage.at(0), Type::WORD);
    let done = b.compare_with(state, Comparison::Equal, ONCE_DONE);
    b.exit_unless(done, Reason::Rare);
    let value = b.load(storage.at(ONCE_VALUE), Type::ANY);
    b.push(value);
}
