//! Offsets and flags of CRuby 4.0 on 64-bit Linux.
//!
//! Each needs a `claim!` in `attach::check`, which compares it with the live VM. `test/layout_test.rb` fails otherwise.

use super::call::CallCache;
use super::frame::{Ractor, Thread};
use super::inspector::{Inspector, Trace};
use super::instruction::ConstantEntry;
use super::iseq::{Body, KeywordTable};
use super::method::Definition;
use super::{
    BlockHandler, Builtin, BuiltinType, CallData, CallFlags, CallInfo, Captured, Class, ConstantCache, ControlFrame,
    Ec, Env, Field, Id, Iseq, Method, Proc, Scope, Value,
};

/// The Ruby version that this table describes.
pub const RUBY_VERSION: [i32; 2] = [4, 0];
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
pub const REFINEMENT_MODULE: u32 = 1 << 13;
pub const IMEMO_TYPE_SHIFT: u32 = 12;
pub const IMEMO_TYPE_MASK: u32 = 0x0f;
pub const IMEMO_SCOPE: u32 = 1;
pub const IMEMO_SPECIALS: u32 = 2;
pub const IMEMO_METHOD: u32 = 6;
pub const IMEMO_ISEQ: u32 = 7;
pub const IMEMO_CALL_INFO: u32 = 10;

/// The instance variables of a plain object, or a pointer to them if it has `FIELDS_ON_HEAP`.
pub const OBJECT_FIELDS: Field<Value, usize> = Field::at(16);
pub const FIELDS_ON_HEAP: u32 = 1 << 16;
pub const SHAPE_SIZE_CLASS: u32 = 7 << 22;
pub const SHAPE_FROZEN: u32 = 1 << 25;
pub const SHAPE_TOO_COMPLEX: u32 = 1 << 27;

/// What holds the instance variables of a class or a module, laid out like a plain object. `false` if it has none.
pub const CLASS_FIELDS: Field<Class, Value> = Field::at(40);
/// How many instance variables to make room for in a new instance.
pub const CLASS_FIELD_COUNT: Field<Class, u16> = Field::at(144);
pub const CLASS_ALLOCATOR: Field<Class, usize> = Field::at(136);
pub const CLASS_DEPTH: Field<Class, u16> = Field::at(146);

pub const FLOAT_VALUE: Field<Value, f64> = Field::at(16);
pub const DATA_POINTER: Field<Value, usize> = Field::at(32);
/// In the object that holds a frame's `$_`, its `$~` and then an array of its flip-flops' states.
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
pub const ARRAY_HEAP_ITEMS: Field<Value, usize> = Field::at(32);

pub const STRING_ON_HEAP: u32 = 1 << 13;
pub const STRING_LOCKED: u32 = 1 << 19;
/// Frozen, chilled, locked, or with bytes that are not its own.
pub const STRING_NOT_WRITABLE: u32 = FROZEN | 1 << 12 | 3 << 14 | STRING_LOCKED | 1 << 30;
/// What is known of its characters. Zero is nothing.
pub const STRING_CODE_RANGE: u32 = 3 << 20;
pub const STRING_ASCII: u32 = 1 << 20;
pub const STRING_VALID: u32 = 2 << 20;
pub const STRING_BROKEN: u32 = 3 << 20;
pub const STRING_ENCODING_SHIFT: u32 = 22;
pub const STRING_ENCODING: u32 = 0x7f << STRING_ENCODING_SHIFT;
/// The encodings before the last of these are binary, UTF-8 and US-ASCII.
pub const ENCODING_UTF_8: u32 = 1;
pub const ASCII_COMPATIBLE_ENCODINGS: u32 = 3;
pub const STRING_LENGTH: Field<Value, i64> = Field::at(16);
/// The bytes, or a pointer to them if the string has `STRING_ON_HEAP`.
pub const STRING_BYTES: Field<Value, usize> = Field::at(24);
/// Of one on the heap whose bytes are its own. The terminator is extra.
pub const STRING_CAPACITY: Field<Value, i64> = Field::at(32);

pub const REGEXP_PROGRAM: Field<Value, usize> = Field::at(16);
pub const REGEXP_SOURCE: Field<Value, Value> = Field::at(24);
/// Among its options.
pub const REGEXP_FIXED_ENCODING: i32 = 16;
/// `i`, `x` and `m`. The other options are about encodings.
pub const REGEXP_PLAIN_OPTIONS: i32 = 7;

pub const STRUCT_EMBEDDED: u32 = 0x7f << 13;
pub const STRUCT_EMBEDDED_ITEMS: Field<Value, Value> = Field::at(16);
pub const STRUCT_HEAP_ITEMS: Field<Value, usize> = Field::at(24);

pub const EC_VM_STACK: Field<Ec, usize> = Field::at(0);
pub const EC_VM_STACK_WORDS: Field<Ec, usize> = Field::at(8);
pub const EC_CFP: Field<Ec, ControlFrame> = Field::at(16);
pub const EC_CFP_ADDRESS: Field<Ec, usize> = Field::at(EC_CFP.offset);
pub const EC_INTERRUPT_FLAG: Field<Ec, u32> = Field::at(32);
pub const EC_INTERRUPT_MASK: Field<Ec, u32> = Field::at(36);
pub const EC_THREAD: Field<Ec, Thread> = Field::at(48);
pub const EC_RACTOR_ID: Field<Ec, u32> = Field::at(64);
pub const EC_ROOT_ENV: Field<Ec, Option<Env>> = Field::at(104);
pub const EC_ROOT_SPECIALS: Field<Ec, Value> = Field::at(112);
pub const EC_TRACE: Field<Ec, Option<Trace>> = Field::at(120);
/// The exception or throw that is on its way, or nil.
pub const EC_ERROR: Field<Ec, Value> = Field::at(128);
/// Has a bit while a NoMemoryError is on its way. A second one would then end the process.
pub const EC_RAISED: Field<Ec, u8> = Field::at(144);
/// Why `method_missing` is being called, for the message of the error that `super` raises there.
pub const EC_MISSING_REASON: Field<Ec, u8> = Field::at(145);
pub const MISSING_FUNCTION: u8 = 0x04;
pub const MISSING_VARIABLE_LIKE: u8 = 0x08;
pub const EC_MACHINE_STACK_START: Field<Ec, usize> = Field::at(176);
pub const EC_MACHINE_STACK_END: Field<Ec, usize> = Field::at(184);
pub const EC_MACHINE_STACK_SIZE: Field<Ec, usize> = Field::at(192);
/// Every execution context is part of an `rb_context_t`. Only a continuation's has a source.
pub const CONTINUATION_VM_STACK: Field<Ec, usize> = Field::at(-48);
pub const CONTINUATION_VALUE_WORDS: Field<Ec, usize> = Field::at(-40);
pub const CONTINUATION_FRAME_WORDS: Field<Ec, usize> = Field::at(-32);
pub const CONTINUATION_MACHINE_STACK: Field<Ec, usize> = Field::at(-24);
pub const CONTINUATION_MACHINE_SOURCE: Field<Ec, usize> = Field::at(-16);
pub const CONTINUATION_MACHINE_WORDS: Field<Ec, usize> = Field::at(-8);
pub const LINK_EC: Field<super::stacks::EcLink, Ec> = Field::at(0);
pub const LINK_NEXT: Field<super::stacks::EcLink, Option<super::stacks::EcLink>> = Field::at(16);

pub const TRACE_EVENT: Field<Trace, u32> = Field::at(0);
pub const TRACE_FRAME: Field<Trace, ControlFrame> = Field::at(16);
pub const INSPECTOR_EC: Field<Inspector, Ec> = Field::at(0);
pub const INSPECTOR_FRAME: Field<Inspector, ControlFrame> = Field::at(8);

pub const THREAD_RACTOR: Field<Thread, Ractor> = Field::at(24);
pub const RACTOR_ID: Field<Ractor, u32> = Field::at(8);
/// The kinds of event that its hooks listen for.
pub const RACTOR_EVENTS: Field<Ractor, u32> = Field::at(24);
/// How many hooks it has on single methods.
pub const RACTOR_TARGETED_HOOKS: Field<Ractor, u32> = Field::at(48);
/// What a list of hooks is on.
pub const HOOKS_KIND: Field<super::state::Hooks, u32> = Field::at(16);
pub const HOOKS_ON_ISEQ: u32 = 1;
pub const EVENT_CALL_OR_RETURN: u32 = 0x0008 | 0x0010;
pub const EVENT_C_CALL_OR_RETURN: u32 = 0x0020 | 0x0040;
pub const EVENT_RAISE: u32 = 0x0080;
pub const EVENT_BLOCK_CALL_OR_RETURN: u32 = 0x0100 | 0x0200;

pub const CFP_PC: Field<ControlFrame, usize> = Field::at(0);
pub const CFP_SP: Field<ControlFrame, usize> = Field::at(8);
pub const CFP_ISEQ: Field<ControlFrame, Iseq> = Field::at(16);
pub const CFP_SELF: Field<ControlFrame, Value> = Field::at(24);
pub const CFP_EP: Field<ControlFrame, Env> = Field::at(32);
pub const CFP_BLOCK_CODE: Field<ControlFrame, usize> = Field::at(40);
/// Zero in a frame that the VM has just pushed. We make it nonzero in frames that run, or ran, natively.
pub const CFP_JIT_RETURN: Field<ControlFrame, usize> = Field::at(48);
pub const CFP_SIZE: i32 = 56;

// An environment is addressed by its last word; its locals come before these three.
pub const ENV_FLAGS: Field<Env, u64> = Field::at(0);
/// The block handler of a method's environment, or the tagged parent of a block's.
pub const ENV_SPECIAL: Field<Env, u64> = Field::at(-8);
pub const ENV_METHOD: Field<Env, Value> = Field::at(-16);
/// The object that owns an escaped environment.
pub const ENV_OBJECT: Field<Env, Value> = Field::at(8);
pub const ENV_WORDS: i32 = 3;
pub const POINTER_TAG_MASK: u64 = 0x03;
/// The tag on a parent environment, and on the handler of a block written in Ruby.
pub const POINTER_TAG: u64 = 0x01;

pub const FRAME_METHOD: u64 = 0x1111_0001;
pub const FRAME_BLOCK: u64 = 0x2222_0001;
pub const FRAME_CLASS: u64 = 0x3333_0001;
pub const FRAME_CFUNC: u64 = 0x5555_0001;
pub const FRAME_IFUNC: u64 = 0x6666_0001;
pub const FRAME_DUMMY: u64 = 0x7999_0001;
pub const FRAME_KIND: u64 = 0x7fff_0001;
pub const FRAME_FINISH: u64 = 0x0020;
pub const FRAME_BMETHOD: u64 = 0x0040;
pub const FRAME_C: u64 = 0x0080;
pub const FRAME_LAMBDA: u64 = 0x0100;
pub const FRAME_MODIFIED_BLOCK_PARAM: u64 = 0x0200;
pub const FRAME_C_KEYWORDS: u64 = 0x0400;
/// Ours, in a bit that the VM leaves free. See `inspector`.
pub const FRAME_LACKS_C_BLOCK: u64 = 0x8000;
pub const ENV_LOCAL: u64 = 0x0002;
pub const ENV_ESCAPED: u64 = 0x0004;
pub const ENV_NEEDS_BARRIER: u64 = 0x0008;

// A captured block overlays a control frame from `self` on, and starts a Proc.
pub const CAPTURED_SELF: Field<Captured, Value> = Field::at(0);
pub const CAPTURED_EP: Field<Captured, Env> = Field::at(8);
pub const CAPTURED_CODE: Field<Captured, Iseq> = Field::at(16);
pub const PROC_BLOCK_TYPE: Field<Proc, u32> = Field::at(24);
pub const PROC_FLAGS: Field<Proc, u32> = Field::at(32);
pub const PROC_IS_LAMBDA: u32 = 1 << 1;
pub const BLOCK_TYPE_ISEQ: u32 = 0;

pub const ISEQ_BODY: Field<Iseq, Body> = Field::at(16);
pub const BODY_TYPE: Field<Body, u32> = Field::at(0);
pub const BODY_SIZE: Field<Body, u32> = Field::at(4);
pub const BODY_CODE: Field<Body, usize> = Field::at(8);
pub const BODY_PARAM_FLAGS: Field<Body, u32> = Field::at(16);
pub const BODY_PARAM_SIZE: Field<Body, u32> = Field::at(20);
pub const BODY_LEAD: Field<Body, u32> = Field::at(24);
pub const BODY_OPTIONAL: Field<Body, u32> = Field::at(28);
pub const BODY_POST: Field<Body, u32> = Field::at(40);
pub const BODY_OPTIONAL_TABLE: Field<Body, *const u64> = Field::at(48);
pub const BODY_KEYWORDS: Field<Body, KeywordTable> = Field::at(56);
pub const BODY_PARENT: Field<Body, Option<Iseq>> = Field::at(168);
pub const BODY_LOCAL_ISEQ: Field<Body, Iseq> = Field::at(176);
pub const BODY_LOCAL_COUNT: Field<Body, u32> = Field::at(240);
pub const BODY_STACK_MAX: Field<Body, u32> = Field::at(264);
pub const BODY_BUILTIN_ATTRIBUTES: Field<Body, u32> = Field::at(268);
pub const BODY_JIT_ENTRY: Field<Body, usize> = Field::at(304);
pub const BODY_ENTRY_CALLS: Field<Body, u64> = Field::at(312);
pub const BODY_JIT_EXCEPTION: Field<Body, usize> = Field::at(320);
pub const BODY_EXCEPTION_CALLS: Field<Body, u64> = Field::at(328);
pub const BODY_PAYLOAD: Field<Body, usize> = Field::at(336);
/// YJIT's record of when a counter neared its threshold. To us, nonzero means that the counters have been started.
pub const BODY_ASKED: Field<Body, u64> = Field::at(344);

pub const ISEQ_METHOD: u32 = 1;
pub const ISEQ_BLOCK: u32 = 2;
pub const ISEQ_RESCUE: u32 = 4;
pub const ISEQ_ENSURE: u32 = 5;

pub const PARAM_LEAD: u32 = 1 << 0;
pub const PARAM_OPTIONAL: u32 = 1 << 1;
pub const PARAM_REST: u32 = 1 << 2;
pub const PARAM_POST: u32 = 1 << 3;
pub const PARAM_KEYWORDS: u32 = 1 << 4;
pub const PARAM_KEYWORD_REST: u32 = 1 << 5;
pub const PARAM_BLOCK: u32 = 1 << 6;
pub const PARAM_AMBIGUOUS_FIRST: u32 = 1 << 7;
pub const PARAM_REFUSES_KEYWORDS: u32 = 1 << 8;
pub const PARAM_RUBY2_KEYWORDS: u32 = 1 << 9;
pub const PARAM_ANONYMOUS_REST: u32 = 1 << 10;
pub const PARAM_USES_BLOCK: u32 = 1 << 12;
pub const PARAM_FORWARDS: u32 = 1 << 13;

pub const KEYWORD_COUNT: Field<KeywordTable, u32> = Field::at(0);
pub const KEYWORD_REQUIRED: Field<KeywordTable, u32> = Field::at(4);
pub const KEYWORD_NAMES: Field<KeywordTable, *const Id> = Field::at(16);
pub const KEYWORD_DEFAULTS: Field<KeywordTable, *const Value> = Field::at(24);
/// From this many keywords on, the VM keeps "which were omitted" in a Hash.
pub const KEYWORD_BITS: usize = 31;

pub const BUILTIN_LEAF: u32 = 0x01;
pub const BUILTIN_SINGLE_LEAF: u32 = 0x02;
pub const BUILTIN_INLINE_BLOCK: u32 = 0x04;
pub const BUILTIN_FUNCTION: Field<Builtin, usize> = Field::at(0);
pub const BUILTIN_ARITY: Field<Builtin, u32> = Field::at(8);

pub const METHOD_FLAGS: Field<Method, u32> = Field::at(0);
pub const METHOD_DEFINED_CLASS: Field<Method, Class> = Field::at(8);
pub const METHOD_DEFINITION: Field<Method, Definition> = Field::at(16);
pub const METHOD_NAME: Field<Method, Id> = Field::at(24);
pub const METHOD_OWNER: Field<Method, Value> = Field::at(32);
pub const METHOD_VISIBILITY_SHIFT: u32 = 16;
pub const METHOD_BASIC: u32 = 1 << 18;
pub const METHOD_INVALIDATED: u32 = 1 << 21;
pub const DEFINITION_INVOKER: Field<Definition, usize> = Field::at(16);

// The types of definition, and of those that the VM carries out by itself.
pub const METHOD_RUBY: u32 = 0;
pub const METHOD_C: u32 = 1;
pub const METHOD_WRITER: u32 = 2;
pub const METHOD_READER: u32 = 3;
pub const METHOD_PROC: u32 = 4;
pub const METHOD_ALIAS: u32 = 6;
pub const METHOD_UNDEFINED: u32 = 7;
pub const METHOD_OPTIMIZED: u32 = 9;
pub const METHOD_REFINED: u32 = 11;
pub const OPTIMIZED_SEND: u32 = 0;
pub const OPTIMIZED_CALL_PROC: u32 = 1;
pub const OPTIMIZED_CALL_BLOCK: u32 = 2;
pub const OPTIMIZED_STRUCT_READER: u32 = 3;
pub const OPTIMIZED_STRUCT_WRITER: u32 = 4;

pub const VISIBILITY_PUBLIC: u32 = 1;
pub const VISIBILITY_PRIVATE: u32 = 2;
pub const VISIBILITY_PROTECTED: u32 = 3;

pub const CALL_DATA_INFO: Field<CallData, CallInfo> = Field::at(0);
pub const CALL_DATA_CACHE: Field<CallData, CallCache> = Field::at(8);
pub const CALL_CACHE_CLASS: Field<CallCache, Value> = Field::at(8);
pub const CALL_CACHE_METHOD: Field<CallCache, Method> = Field::at(16);
pub const CALL_CACHE_HANDLER: Field<CallCache, usize> = Field::at(24);

impl CallFlags {
    pub const SPLAT: Self = Self(1 << 0);
    pub const BLOCK_ARGUMENT: Self = Self(1 << 1);
    /// The receiver is `self`, so private methods may be called.
    pub const FUNCTION: Self = Self(1 << 2);
    /// A bare name, which might have been a variable.
    pub const VARIABLE_LIKE: Self = Self(1 << 3);
    /// Positional arguments only, and no block.
    pub const SIMPLE: Self = Self(1 << 4);
    pub const KEYWORD_SPLAT: Self = Self(1 << 6);
    pub const TAIL_CALL: Self = Self(1 << 7);
    pub const SENT: Self = Self(1 << 10);
    /// The splatted Hash, or Array, was made for this call. So the VM changes it, or hands it to the callee.
    pub const OWN_KEYWORD_SPLAT: Self = Self(1 << 11);
    pub const OWN_SPLAT: Self = Self(1 << 12);
    /// `...`, which passes the caller's call info where a block argument would be.
    pub const FORWARDING: Self = Self(1 << 13);
}

/// A small call info is packed into its pointer: a tag bit, then its count of arguments, its flags and its name.
pub const PACKED_CALL_FLAGS_SHIFT: u32 = 16;
pub const PACKED_CALL_NAME_SHIFT: u32 = 32;

/// The VM's `rb_calling_info`.
#[repr(C)]
pub struct Calling {
    pub data: CallData,
    pub cache: CallCache,
    pub block: BlockHandler,
    pub receiver: Value,
    pub argc: i32,
    pub keyword_splat: bool,
    pub heap_arguments: Value,
}

pub const CONSTANT_CACHE_ENTRY: Field<ConstantCache, Option<ConstantEntry>> = Field::at(0);
pub const CONSTANT_CACHE_PATH: Field<ConstantCache, *const Id> = Field::at(8);
pub const CONSTANT_ENTRY_FLAGS: Field<ConstantEntry, u32> = Field::at(0);
pub const CONSTANT_ENTRY_VALUE: Field<ConstantEntry, Value> = Field::at(8);
pub const CONSTANT_ENTRY_SCOPE: Field<ConstantEntry, usize> = Field::at(16);
pub const CONSTANT_SHAREABLE: u32 = 1 << 16;

pub const SCOPE_REFINEMENTS: Field<Scope, Value> = Field::at(8);
pub const SCOPE_CLASS: Field<Scope, Value> = Field::at(16);
pub const SCOPE_OUTER: Field<Scope, Scope> = Field::at(24);
pub const SCOPE_VISIBILITY: Field<Scope, u32> = Field::at(32);
pub const SCOPE_VISIBILITY_MASK: u32 = 0b0111;
pub const SCOPE_MODULE_FUNCTION: u32 = 0b1000;
pub const SCOPE_SHARES_REFINEMENTS: u32 = 1 << 18;
pub const SCOPE_IS_SINGLETON: u32 = 1 << 19;

// Operands of `defineclass`, `opt_newarray_send`, `expandarray`, `putspecialobject` and `defined`.
pub const DEFINE_KIND: u32 = 0x07;
pub const DEFINE_SINGLETON_CLASS: u32 = 0x01;
pub const DEFINE_MODULE: u32 = 0x02;
/// `class A::B`.
pub const DEFINE_SCOPED: u32 = 0x08;
pub const DEFINE_HAS_SUPERCLASS: u32 = 0x10;
pub const ARRAY_SEND_MAX: u32 = 1;
pub const ARRAY_SEND_MIN: u32 = 2;
pub const ARRAY_SEND_HASH: u32 = 3;
pub const ARRAY_SEND_PACK: u32 = 4;
pub const ARRAY_SEND_PACK_BUFFER: u32 = 5;
pub const EXPAND_WITH_REST: u32 = 1;
pub const EXPAND_FROM_END: u32 = 2;
pub const SPECIAL_FROZEN_CORE: u32 = 1;
pub const DEFINED_YIELD: u32 = 8;

/// In the storage of a `once` instruction: its state, then its value.
pub const ONCE_DONE: i64 = 1;
pub const ONCE_VALUE: i32 = 8;

/// A count, and then that many entries.
pub const BODY_CATCH_TABLE: Field<Body, *const u32> = Field::at(160);
pub const CATCH_ENTRY_WORDS: usize = 8;
/// The kind that an entry starts with.
pub const CATCH_RESCUE: u32 = 3;
pub const CATCH_ENSURE: u32 = 5;
pub const CATCH_BREAK: u32 = 9;
pub const THROW_RETURN: u32 = 1;
pub const THROW_BREAK: u32 = 2;
/// The data of a throw: how many words it has, and which hold its value and the frame that catches it.
pub const THROW_WORDS: usize = 5;
pub const THROW_VALUE_WORD: usize = 2;
pub const THROW_FRAME_WORD: usize = 3;

/// An operator that the interpreter performs without a call until someone redefines it, by the VM's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum BasicOp {
    Plus = 0,
    Minus = 1,
    Times = 2,
    Divide = 3,
    Modulo = 4,
    Equal = 5,
    CaseEqual = 6,
    Less = 7,
    LessOrEqual = 8,
    Append = 9,
    Index = 10,
    SetIndex = 11,
    Length = 12,
    Size = 13,
    Empty = 14,
    Successor = 16,
    Greater = 17,
    GreaterOrEqual = 18,
    Match = 22,
    Freeze = 23,
    Intern = 24,
    Max = 25,
    Min = 26,
    Call = 28,
    And = 29,
    Or = 30,
    Compare = 31,
    Default = 32,
}

// A class's bit in the VM's record of an operator's redefinitions.
pub const REDEFINED_IN_INTEGER: u32 = 1 << 0;
pub const REDEFINED_IN_FLOAT: u32 = 1 << 1;
pub const REDEFINED_IN_STRING: u32 = 1 << 2;
pub const REDEFINED_IN_ARRAY: u32 = 1 << 3;
pub const REDEFINED_IN_HASH: u32 = 1 << 4;
pub const REDEFINED_IN_SYMBOL: u32 = 1 << 6;
pub const REDEFINED_IN_REGEXP: u32 = 1 << 8;
pub const REDEFINED_IN_NIL: u32 = 1 << 9;
pub const REDEFINED_IN_TRUE: u32 = 1 << 10;
pub const REDEFINED_IN_FALSE: u32 = 1 << 11;
pub const REDEFINED_IN_PROC: u32 = 1 << 12;

pub const WARNING_PERFORMANCE: i32 = 3;

// The built-in collector. If one of these is wrong, but for the sizes, code does without them all.
pub const SLOT_SIZE: usize = 40;
pub const SIZE_CLASSES: u8 = 5;
/// The slots that a pool may have without collecting, by default. The collector's parameters start with one for each.
pub const POOL_FLOOR: usize = 10_000;
pub const OLD_GENERATION: u32 = 1 << 5;
pub const EVENT_NEW_OBJECT: u32 = 0x10_0000;
pub const VM_OBJECT_SPACE: usize = 0x4e0;
pub const OBJECT_SPACE_FLAGS: usize = 0x1c;
pub const OBJECT_SPACE_SLOT_SIZE: usize = 0x28;
pub const COLLECTOR_STRESSED: u32 = 1 << 8;
pub const COLLECTOR_HOOKED: u32 = 1 << 9;
pub const COLLECTOR_MINOR: u32 = 1 << 10;
pub const COLLECTOR_MARKING: u32 = 1 << 11;
/// Objects lie in aligned pages. A page's first word leads to its record, which has a mark bit for each smallest slot.
pub const HEAP_PAGE_SIZE: usize = 1 << 16;
pub const HEAP_PAGE_SLOT_COUNT: usize = 2;
pub const HEAP_PAGE_MARKS: usize = 0x118;
pub const RACTOR_ALLOCATION_CACHE: usize = 0x1c8;
pub const ALLOCATION_CACHE_LISTS: usize = 8;
/// A free list is its first slot, its page, and a count of the slots taken.
pub const FREE_LIST_SIZE: usize = 24;
pub const FREE_LIST_COUNT: i32 = 16;
pub const FREE_SLOT_NEXT: i32 = 8;

pub const HASH_DEFAULT: Field<Value, Value> = Field::at(16);
pub const HASH_DEFAULT_IS_PROC: u32 = 1 << 14;
/// A small Hash has pairs, and a larger one a table, in its own slot.
pub const HASH_HAS_TABLE: u32 = 1 << 15;
pub const HASH_TABLE: usize = 24;
/// The low byte of each pair's hash.
pub const HASH_HINTS: Field<Value, [u8; 8]> = Field::at(24);
pub const HASH_PAIRS: usize = 32;
pub const HASH_PAIR_COUNT_SHIFT: u32 = 20;
pub const HASH_PAIR_COUNT_MASK: u32 = 0xf;
pub const HASH_DELETED_ENTRY: u64 = u64::MAX;

/// The VM's `st_table`.
#[repr(C)]
pub struct Table {
    pub entry_power: u8,
    pub bin_power: u8,
    /// A bin has `1 << bin_width` bytes.
    pub bin_width: u8,
    pub kind: *const TableKind,
    pub count: usize,
    /// Null in a table that is small enough to be scanned.
    pub bins: *const u8,
    pub start: usize,
    pub bound: usize,
    pub entries: *const TableEntry,
}

#[repr(C)]
pub struct TableKind {
    _compare: usize,
    pub hash: usize,
}

#[repr(C)]
pub struct TableEntry {
    pub hash: u64,
    pub key: Value,
    pub value: Value,
}
