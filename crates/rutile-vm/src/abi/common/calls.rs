//! Method entries and call sites.

use super::*;

pub const METHOD_FLAGS: Field<Method, u32> = Field::at(0);
pub const METHOD_DEFINED_CLASS: Field<Method, Class> = Field::at(8);
pub const METHOD_DEFINITION: Field<Method, MethodDefinition> = Field::at(16);
pub const METHOD_NAME: Field<Method, Id> = Field::at(24);
pub const METHOD_OWNER: Field<Method, Value> = Field::at(32);
pub const METHOD_VISIBILITY_SHIFT: u32 = 16;
pub const METHOD_VISIBILITY_MASK: u32 = 0b11;
pub const METHOD_BASIC: u32 = 1 << 18;
pub const METHOD_INVALIDATED: u32 = 1 << 21;
/// The arity of a C method that takes `(argc, argv, self)`.
pub const VARIADIC_ARITY: i32 = -1;
/// The lexical scope of a method that is written in Ruby.
pub const DEFINITION_SCOPE: Field<MethodDefinition, usize> = Field::at(16);
pub const DEFINITION_INVOKER: Field<MethodDefinition, usize> = Field::at(16);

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
    /// `super` without arguments, which passes the method's own.
    pub const BARE_SUPER: Self = Self(1 << 9);
    /// The splatted Hash, or Array, was made for this call. So the VM changes it, or hands it to the callee.
    pub const OWN_KEYWORD_SPLAT: Self = Self(1 << 11);
    pub const OWN_SPLAT: Self = Self(1 << 12);
    /// `...`, which passes the caller's call info where a block argument would be.
    pub const FORWARDING: Self = Self(1 << 13);
}

/// The flag of a Hash that `ruby2_keywords` has marked.
pub const HASH_IS_KEYWORDS: u32 = 1 << 13;
/// A static symbol is its name, this far above its tag.
pub const SYMBOL_NAME_SHIFT: u32 = 8;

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
