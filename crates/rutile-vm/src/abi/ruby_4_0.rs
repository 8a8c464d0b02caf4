//! The table for CRuby 4.0. Its comments serve for the other tables too.

use super::MUTEX;
pub use super::common::*;
use crate::handles::*;

pub const RUBY_VERSION: [i32; 2] = [4, 0];

/// The symbols that this version knows by another name than ours, or lacks.
pub static SPELLINGS: &[(&str, Option<&str>)] = &[];
/// The methods of `<internal:ractor>` that can turn any object into a `Ractor::MovedObject`.
pub static MOVERS: &[&str] = &["send"];
/// Whether a match takes over the last MatchData, unless the program may hold that.
pub const REUSES_MATCHES: bool = true;
/// Whether all releases agree on when a bare `*` shares a splatted Array.
pub const SHARES_SPLATS_ALIKE: bool = true;
/// Whether Array has a `find` of its own, or else takes Enumerable's.
pub const ARRAY_HAS_FIND: bool = true;
/// Whether the collector has the slow mode that `pools` keeps it out of.
pub const POOLS_CREEP: bool = true;

// Objects and classes.
pub type FieldIndex = u16;
pub const REFINEMENT_MODULE: u32 = 1 << 13;
pub const IMEMO_CALL_INFO: u32 = 10;
/// The flag that tells where a plain object's instance variables are, and its value if they are in the object.
pub const FIELDS_PLACE: u32 = 1 << 16;
pub const FIELDS_INSIDE: u32 = 0;
pub const SHAPE_SIZE_CLASS: u32 = 7 << 22;
pub const SHAPE_FROZEN: u32 = 1 << 25;
pub(crate) const SHAPE_TOO_COMPLEX: u32 = 1 << 27;
/// Ours. The bits of a `Shape` that an object's header has.
pub const SHAPE_IN_HEADER: u32 = u32::MAX;
/// What the header of a frozen object has for a shape, if it is no plain object and has no instance variables.
pub const SHAPE_OF_FROZEN: u32 = SHAPE_FROZEN;
/// Whether a class keeps its instance variables in an object that is laid out like a plain one, or has `false` there. If
/// not, it has their shape in its own header, and points to them.
pub const CLASS_HAS_HOLDER: bool = true;
pub const CLASS_FIELDS: Field<Class, Value> = Field::at(40);
/// How many instance variables to make room for in a new instance.
pub const CLASS_FIELD_COUNT: Field<Class, FieldIndex> = Field::at(144);
pub const CLASS_ALLOCATOR: Field<Class, usize> = Field::at(136);
pub const CLASS_DEPTH: Field<Class, u16> = Field::at(146);
/// Points to a class's superclasses, from BasicObject down.
pub const CLASS_SUPERCLASSES: Field<Class, usize> = Field::at(88);
/// The description of a wrapped structure, which starts with its name. In an older kind of object, it is a function.
pub const DATA_TYPE: Field<Value, usize> = Field::at(24);
pub const SYMBOL_HASH_TAG_BITS: u32 = 1;

// Code.
/// Nonzero while any hook is on the ISEQ itself.
pub const ISEQ_HOOKS: Field<Iseq, u32> = Field::at(24);
/// Another half word that the VM has no use for once the ISEQ is loaded is in its body, or else right before `ISEQ_SPARE`.
pub const SPARE_IS_IN_BODY: bool = false;
pub const SPARE_HALF: i32 = 32;
pub const BODY_CATCH_TABLE: Field<IseqBody, *const u32> = Field::at(160);
pub const BODY_PARENT: Field<IseqBody, Option<Iseq>> = Field::at(168);
pub const BODY_LOCAL_ISEQ: Field<IseqBody, Iseq> = Field::at(176);
pub const BODY_LOCAL_COUNT: Field<IseqBody, u32> = Field::at(240);
pub const BODY_STACK_MAX: Field<IseqBody, u32> = Field::at(264);
pub const BODY_BUILTIN_ATTRIBUTES: Field<IseqBody, u32> = Field::at(268);
pub const BODY_JIT_ENTRY: Field<IseqBody, usize> = Field::at(304);
pub const BODY_ENTRY_CALLS: Field<IseqBody, u64> = Field::at(312);
pub const BODY_JIT_EXCEPTION: Field<IseqBody, usize> = Field::at(320);
pub const BODY_EXCEPTION_CALLS: Field<IseqBody, u64> = Field::at(328);
pub const CONSTANT_ENTRY_SCOPE: Field<ConstantEntry, usize> = Field::at(16);
pub const OPERATOR_MATCH: u32 = 22;

// Execution contexts and Ractors.
pub const EC_ROOT_ENV: Field<Ec, Option<Env>> = Field::at(104);
pub const EC_ROOT_SPECIALS: Field<Ec, Value> = Field::at(112);
pub const EC_TRACE: Field<Ec, Option<Trace>> = Field::at(120);
/// The exception or throw that is on its way, or nil.
pub const EC_ERROR: Field<Ec, Value> = Field::at(128);
/// The block that C code has set aside for the next method that it calls.
pub const EC_PASSED_BLOCK: Field<Ec, BlockHandler> = Field::at(136);
/// This has a bit while a NoMemoryError is on its way. A second one would then end the process.
pub const EC_RAISED: Field<Ec, u8> = Field::at(144);
/// Why `method_missing` is being called, for the message of the error that `super` raises there.
pub const EC_MISSING_REASON: Field<Ec, u8> = Field::at(145);
pub const EC_MACHINE_STACK_START: Field<Ec, usize> = Field::at(176);
pub const EC_MACHINE_STACK_END: Field<Ec, usize> = Field::at(184);
pub const EC_MACHINE_STACK_SIZE: Field<Ec, usize> = Field::at(192);
pub const RACTOR_RUNNING_CONTEXT: Field<Ractor, Option<Ec>> = Field::at(0xe8 + 2 * MUTEX as i32);
/// A table from each ISEQ or method's definition that has hooks of its own to those, and how many such hooks there are.
pub(crate) const RACTOR_TARGETS: Field<Ractor, usize> = Field::at(40);
pub(crate) const RACTOR_TARGETED_HOOKS: Field<Ractor, u32> = Field::at(48);
/// What a list of hooks is on.
pub(crate) const HOOKS_KIND: Field<HookList, u32> = Field::at(16);
pub(crate) const HOOKS_ON_ISEQ: u32 = 1;

// The built-in collector.
pub const VM_OBJECT_SPACE: usize = 0x468 + 3 * MUTEX;
pub const OBJECT_SPACE_FLAGS: usize = 0x1c;
pub const RACTOR_ALLOCATION_CACHE: usize = 0x178 + 2 * MUTEX;
/// A free list starts with its first slot.
pub const FREE_LIST_SIZE: usize = 24;
/// Whether the counts of the slots that have been taken are among a Ractor's free lists, or else in the object space.
pub const COUNTS_BY_RACTOR: bool = true;
/// The first size class's count, from the start of either, and how far on the next one's is.
pub const FREE_COUNT_FIRST: usize = 16;
pub const FREE_COUNT_STRIDE: usize = 24;
/// Bits of a whole header. With one of them, a table of the VM's lists the object: for its id, and for the instance
/// variables of any but a plain object.
pub const SWEEP_HAS_ID: u64 = 1 << 58;
pub const SWEEP_HAS_FIELDS: u64 = (!SHAPE_FROZEN as u64) << 32;
