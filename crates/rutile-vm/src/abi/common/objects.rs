//! Immediates, the header of a heap object, and the insides of the core classes.

use super::*;

pub const WORD: i32 = 8;

pub const QFALSE: u64 = 0x00;
pub const QNIL: u64 = 0x04;
pub const QTRUE: u64 = 0x14;
pub const QUNDEF: u64 = 0x24;
pub const IMMEDIATE_MASK: u64 = 0x07;
pub const FIXNUM_FLAG: u64 = 0x01;
pub const FLONUM_MASK: u64 = 0x03;
pub const FLONUM_FLAG: u64 = 0x02;
pub const FLONUM_ZERO: u64 = 0x8000_0000_0000_0002;
/// The low byte of a static symbol.
pub const SYMBOL_FLAG: u64 = 0x0c;

impl BuiltinType {
    pub const OBJECT: Self = Self(0x01);
    pub const CLASS: Self = Self(0x02);
    pub const MODULE: Self = Self(0x03);
    pub const FLOAT: Self = Self(0x04);
    pub const STRING: Self = Self(0x05);
    pub const REGEXP: Self = Self(0x06);
    pub const ARRAY: Self = Self(0x07);
    pub const HASH: Self = Self(0x08);
    pub const STRUCT: Self = Self(0x09);
    pub const BIGNUM: Self = Self(0x0a);
    pub const DATA: Self = Self(0x0c);
    pub const RATIONAL: Self = Self(0x0f);
    pub const SYMBOL: Self = Self(0x14);
    pub const INTERNAL: Self = Self(0x1a);
    pub const INCLUDED: Self = Self(0x1c);
}

// Every heap object.
pub const OBJECT_FLAGS: Field<Value, u32> = Field::at(0);
pub const OBJECT_SHAPE: Field<Value, u32> = Field::at(4);
pub const OBJECT_CLASS: Field<Value, Option<Class>> = Field::at(8);
pub const TYPE_MASK: u32 = 0x1f;
pub const FROZEN: u32 = 1 << 11;
pub const SINGLETON_CLASS: u32 = 1 << 13;
pub const IMEMO_TYPE_SHIFT: u32 = 12;
pub const IMEMO_TYPE_MASK: u32 = 0x0f;
pub const IMEMO_SCOPE: u32 = 1;
pub const IMEMO_SPECIALS: u32 = 2;
pub const IMEMO_METHOD: u32 = 6;
pub const IMEMO_ISEQ: u32 = 7;

/// The instance variables of a plain object, or a pointer to them if they have outgrown it.
pub const OBJECT_FIELDS: Field<Value, usize> = Field::at(16);

/// The allocator of a class that can have no instances.
pub const NO_ALLOCATOR: usize = usize::MAX;
/// Where the value is, in a class's record of a constant.
pub const CONSTANT_RECORD_VALUE: usize = 8;

pub const FLOAT_VALUE: Field<Value, f64> = Field::at(16);
pub const DATA_POINTER: Field<Value, usize> = Field::at(32);
/// The fields of the object that holds a frame's `$_`, its `$~`, and an Array of its flip-flops' states.
pub const SPECIALS: [Field<Value, Value>; 3] = [Field::at(16), Field::at(24), Field::at(32)];
pub const FIRST_FLIP_FLOP: usize = 2;
/// The method entry or scope whose place that object has taken.
pub const SPECIALS_OWNER: Field<Value, Value> = Field::at(8);

pub const ARRAY_SHARED: u32 = 1 << 12;
pub const ARRAY_EMBEDDED: u32 = 1 << 13;
pub const ARRAY_EMBEDDED_LENGTH_SHIFT: u32 = 15;
pub const ARRAY_EMBEDDED_LENGTH_MASK: u32 = 0x7f;
pub const ARRAY_EMBEDDED_ITEMS: Field<Value, Value> = Field::at(16);
pub const ARRAY_HEAP_LENGTH: Field<Value, i64> = Field::at(16);
/// In an Array that is shared, this word has another use.
pub const ARRAY_HEAP_CAPACITY: Field<Value, usize> = Field::at(24);
pub const ARRAY_HEAP_ITEMS: Field<Value, usize> = Field::at(32);

pub const STRING_ON_HEAP: u32 = 1 << 13;
pub const STRING_LOCKED: u32 = 1 << 19;
pub const STRING_SHARED: u32 = 1 << 12;
/// Changing a *chilled* String may warn.
pub const STRING_CHILLED_LITERAL: u32 = 1 << 14;
pub const STRING_CHILLED_SYMBOL: u32 = 1 << 15;
/// Frozen, chilled, locked, or with bytes that are not its own.
pub const STRING_NOT_WRITABLE: u32 = FROZEN | 1 << 12 | 3 << 14 | STRING_LOCKED | 1 << 30;
/// What is known of a String's characters. Zero is nothing.
pub const STRING_CODE_RANGE: u32 = 3 << 20;
pub const STRING_ASCII: u32 = 1 << 20;
pub const STRING_VALID: u32 = 2 << 20;
pub const STRING_BROKEN: u32 = 3 << 20;
pub const STRING_ENCODING_SHIFT: u32 = 22;
pub const STRING_ENCODING: u32 = 0x7f << STRING_ENCODING_SHIFT;
/// The encodings before the last of these are binary, UTF-8 and US-ASCII.
pub const ENCODING_BINARY: u32 = 0;
pub const ENCODING_UTF_8: u32 = 1;
pub const ENCODING_US_ASCII: u32 = 2;
pub const ASCII_COMPATIBLE_ENCODINGS: u32 = 3;
pub const STRING_LENGTH: Field<Value, i64> = Field::at(16);
/// The bytes, or a pointer to them if the string has `STRING_ON_HEAP`.
pub const STRING_BYTES: Field<Value, usize> = Field::at(24);
/// The capacity of a String on the heap whose bytes are its own. The terminator is extra.
pub const STRING_CAPACITY: Field<Value, i64> = Field::at(32);

pub const REGEXP_PROGRAM: Field<Value, usize> = Field::at(16);
pub const REGEXP_SOURCE: Field<Value, Value> = Field::at(24);
/// This bit is among a Regexp's options.
pub const REGEXP_FIXED_ENCODING: i32 = 16;
/// `i`, `x` and `m`. The other options are about encodings.
pub const REGEXP_PLAIN_OPTIONS: i32 = 7;

pub const STRUCT_EMBEDDED: u32 = 0x7f << 13;
pub const STRUCT_EMBEDDED_ITEMS: Field<Value, Value> = Field::at(16);
pub const STRUCT_HEAP_ITEMS: Field<Value, usize> = Field::at(24);
