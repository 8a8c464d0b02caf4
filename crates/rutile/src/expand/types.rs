//! Tests of a value's type, class and shape. Each ends in one condition, so a guard has one jump to patch.

use backend::Label;
use backend::masm::Arithmetic::And;
use backend::masm::Condition::{Below, Equal, NotEqual};
use backend::masm::Register::T1;
use backend::masm::{Condition, MacroAssembler, Masm, Register};
use ir::Type;
use ir::Width::{Byte, Half, Word};
use vm::abi::*;
use vm::{BuiltinType, Shape};

/// Returns the condition under which a value of type `known` is of type `wanted`.
pub fn test_type(masm: &mut Masm, value: Register, known: Type, wanted: Type) -> Condition {
    if let Some(class) = wanted.heap_class() {
        return test_heap_object(masm, value, known, |masm| {
            masm.mov_immediate(T1, class.address() as i64);
            masm.compare(T1, value.at(OBJECT_CLASS.offset));
        });
    }
    let builtin = match wanted {
        Type::FIXNUM => {
            masm.test(value, FIXNUM_FLAG as i64);
            return NotEqual;
        }
        Type::HEAP => return test_heap_object(masm, value, known, |masm| masm.compare(value, value)),
        Type::HEAP_FLOAT => BuiltinType::FLOAT,
        Type::ARRAY => BuiltinType::ARRAY,
        Type::STRING => BuiltinType::STRING,
        Type::HASH => BuiltinType::HASH,
        _ => return test_immediate_type(masm, value, wanted),
    };
    test_heap_object(masm, value, known, |masm| {
        masm.load(Half, T1, value.at(OBJECT_FLAGS.offset));
        masm.compute_immediate(And, Half, T1, TYPE_MASK as i32);
        masm.compare_immediate(Half, T1, builtin.0 as i32);
    })
}

/// Returns the condition under which a value of type `known` has this shape.
pub fn test_shape(masm: &mut Masm, value: Register, known: Type, shape: Shape) -> Condition {
    test_heap_object(masm, value, known, |masm| {
        masm.compare_immediate(Half, value.at(OBJECT_SHAPE.offset), shape.in_header() as i32)
    })
}

fn test_immediate_type(masm: &mut Masm, value: Register, wanted: Type) -> Condition {
    match wanted {
        Type::FLONUM => masm.test_low_bits(value, FLONUM_MASK as u8, FLONUM_FLAG as u8),
        Type::STATIC_SYMBOL => masm.compare_immediate(Byte, value, SYMBOL_FLAG as i32),
        Type::FALSY => masm.test(value, !QNIL as i64),
        _ => {
            let only = wanted.only_value().unwrap_or_else(|| unreachable!("no test for {wanted:?}"));
            masm.compare_immediate(Word, value, only.bits() as i32);
        }
    }
    Equal
}

/// Jumps to `immediate`, with the outcome `NotEqual`, unless `value` is a heap object.
pub fn skip_unless_heap(masm: &mut Masm, value: Register, known: Type, immediate: Label) {
    match (known.may_be(Type::IMMEDIATE.without(Type::FALSE)), known.may_be(Type::FALSE)) {
        (true, true) => masm.jump_unless_aligned_pointer(value, IMMEDIATE_MASK as u8, immediate),
        (true, false) => {
            masm.test(value, IMMEDIATE_MASK as i64);
            masm.jump_if(NotEqual, immediate);
        }
        (false, true) => {
            masm.compare_immediate(Word, value, 1);
            masm.jump_if(Below, immediate);
        }
        (false, false) => {}
    }
}

/// Passes if `value` is a heap object for which `compare` leaves the outcome `Equal`.
fn test_heap_object(masm: &mut Masm, value: Register, known: Type, compare: impl FnOnce(&mut Masm)) -> Condition {
    let done = masm.near_label();
    skip_unless_heap(masm, value, known, done);
    compare(masm);
    masm.bind(done);
    Equal
}
