//! ISEQs: their bodies, parameters, catch tables, inline caches and operands.

use super::*;

/// The padding at the end of the object, which starts as zero.
pub const ISEQ_SPARE: Field<Iseq, u32> = Field::at(36);
pub const ISEQ_BODY: Field<Iseq, IseqBody> = Field::at(16);
pub const BODY_TYPE: Field<IseqBody, u32> = Field::at(0);
pub const BODY_SIZE: Field<IseqBody, u32> = Field::at(4);
pub const BODY_CODE: Field<IseqBody, usize> = Field::at(8);
pub const BODY_PARAM_FLAGS: Field<IseqBody, u32> = Field::at(16);
pub const BODY_PARAM_SIZE: Field<IseqBody, u32> = Field::at(20);
pub const BODY_LEAD: Field<IseqBody, u32> = Field::at(24);
pub const BODY_OPTIONAL: Field<IseqBody, u32> = Field::at(28);
pub const BODY_POST: Field<IseqBody, u32> = Field::at(40);
pub const BODY_OPTIONAL_TABLE: Field<IseqBody, *const u64> = Field::at(48);
pub const BODY_KEYWORDS: Field<IseqBody, KeywordTable> = Field::at(56);
pub const BODY_PAYLOAD: Field<IseqBody, usize> = Field::at(336);
/// YJIT's record of when a counter neared its threshold. To us, nonzero means that the counters have been started.
pub const BODY_ASKED: Field<IseqBody, u64> = Field::at(344);

pub const ISEQ_METHOD: u32 = 1;
pub const ISEQ_BLOCK: u32 = 2;
pub const ISEQ_RESCUE: u32 = 4;
pub const ISEQ_ENSURE: u32 = 5;
pub const ISEQ_EVAL: u32 = 6;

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
pub const PARAM_ANONYMOUS_KEYWORD_REST: u32 = 1 << 11;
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

/// A catch table is a count, and then that many entries, which are not aligned.
pub const CATCH_TABLE_ENTRIES: usize = 4;

/// The VM's `iseq_catch_table_entry`.
#[repr(C)]
pub struct CatchEntry {
    pub kind: u32,
    /// The address of the handler, or of the block that breaks.
    pub iseq: usize,
    pub start: u32,
    pub end: u32,
    /// Where the frame goes on, and how deep its stack is meanwhile.
    pub resume: u32,
    pub depth: u32,
}

pub const CATCH_RESCUE: u32 = 3;
pub const CATCH_ENSURE: u32 = 5;
pub const CATCH_BREAK: u32 = 9;
pub const THROW_RETURN: u32 = 1;
pub const THROW_BREAK: u32 = 2;
pub const THROW_EXCEPTION: u32 = 6;
pub const THROW_TO_CATCH: u32 = 7;
pub const THROW_FATAL: u32 = 8;
/// The data of a throw: how many words it has, and which hold its value, the frame that catches it and its kind.
pub const THROW_WORDS: usize = 5;
pub const THROW_VALUE_WORD: usize = 2;
pub const THROW_FRAME_WORD: usize = 3;
pub const THROW_STATE_WORD: usize = 4;
/// A `break` has left a method or a block.
pub const THROW_CONSUMED: u32 = 1 << 16;

pub const CONSTANT_CACHE_ENTRY: Field<ConstantCache, Option<ConstantEntry>> = Field::at(0);
pub const CONSTANT_CACHE_PATH: Field<ConstantCache, *const Id> = Field::at(8);
pub const CONSTANT_ENTRY_FLAGS: Field<ConstantEntry, u32> = Field::at(0);
pub const CONSTANT_ENTRY_VALUE: Field<ConstantEntry, Value> = Field::at(8);
pub const CONSTANT_SHAREABLE: u32 = 1 << 16;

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
pub const SPECIAL_OUTER_OF_CONSTANTS: u32 = 3;
pub const DEFINED_YIELD: u32 = 8;

// The second operand of `getspecial`, for `$&`, `` $` ``, `$'` and `$+`. For `$1` and so on it is the number, shifted.
pub const MATCH_WHOLE: u32 = 0x4d;
pub const MATCH_BEFORE: u32 = 0xc1;
pub const MATCH_AFTER: u32 = 0x4f;
pub const MATCH_LAST_GROUP: u32 = 0x57;
pub const MATCH_GROUP_SHIFT: u32 = 1;

/// The storage of a `once` instruction has its state, and then its value.
pub const ONCE_DONE: i64 = 1;
pub const ONCE_VALUE: i32 = 8;
