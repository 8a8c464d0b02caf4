//! The table for CRuby 3.4. That for 4.0 describes the names that both have.

use super::MUTEX;
pub use super::common::*;
use crate::handles::*;

pub const RUBY_VERSION: [i32; 2] = [3, 4];

pub static SPELLINGS: &[(&str, Option<&str>)] = &[
    ("rb_jit_for_each_iseq", Some("rb_yjit_for_each_iseq")),
    ("rb_jit_get_proc_ptr", Some("rb_yjit_get_proc_ptr")),
    ("rb_jit_iseq_builtin_attrs", Some("rb_yjit_iseq_builtin_attrs")),
    ("rb_jit_vm_lock_then_barrier", Some("rb_yjit_vm_lock_then_barrier")),
    ("rb_jit_vm_unlock", Some("rb_yjit_vm_unlock")),
    ("rb_obj_shape_id", Some("rb_shape_get_shape_id")),
    ("rb_vm_invokesuperforward", Some("rb_vm_invokesuper")),
    ("rb_vm_sendforward", Some("rb_vm_send")),
    // Set is a library that is written in Ruby.
    ("rb_cSet", None),
    ("rb_set_add", None),
    ("rb_set_delete", None),
    ("rb_set_lookup", None),
    ("rb_set_new", None),
    // Symbols and deduplicated Strings are in plain tables.
    ("rb_concurrent_set_delete_by_identity", None),
    ("rb_concurrent_set_find", None),
    ("rb_concurrent_set_find_or_insert", None),
    ("rb_concurrent_set_new", None),
];
pub static MOVERS: &[&str] = &["send", "yield"];
pub const REUSES_MATCHES: bool = false;
/// Whether all releases agree on when a bare `*` shares a splatted Array. Those before 3.4.8 do even if only one side has keywords.
pub const SHARES_SPLATS_ALIKE: bool = false;
pub const ARRAY_HAS_FIND: bool = false;
pub const POOLS_CREEP: bool = false;

// Objects and classes.
pub type FieldIndex = u32;
pub const REFINEMENT_MODULE: u32 = 1 << 15;
pub const IMEMO_CALL_INFO: u32 = 11;
pub const FIELDS_PLACE: u32 = 1 << 13;
pub const FIELDS_INSIDE: u32 = FIELDS_PLACE;
/// Ours, as the next two are. A header has only the number of a shape, whose record tells the rest.
pub const SHAPE_SIZE_CLASS: u32 = 7 << 22;
/// Ours.
pub const SHAPE_FROZEN: u32 = 1 << 25;
/// Ours.
pub const SHAPE_IN_HEADER: u32 = (1 << 22) - 1;
pub const SHAPE_OF_FROZEN: u32 = 1;
pub(crate) const SHAPE_TOO_COMPLEX: u32 = 2;
/// The empty shape of a plain object of the first size class. Those of the others follow.
pub(crate) const SHAPE_FIRST_EMPTY: u32 = 3;
pub(crate) const SHAPE_CAPACITY: Field<ShapeRecord, u32> = Field::at(20);
pub(crate) const SHAPE_KIND: Field<ShapeRecord, u8> = Field::at(24);
pub(crate) const SHAPE_KIND_FROZEN: u8 = 2;
pub(crate) const SHAPE_PARENT: Field<ShapeRecord, u32> = Field::at(28);
/// Where the values start, in the VM's record of the instance variables of an object that is not plain.
pub(crate) const APART_FIELDS: usize = 8;
pub const CLASS_HAS_HOLDER: bool = false;
pub const CLASS_FIELDS: Field<Class, Value> = Field::at(32);
pub const CLASS_FIELD_COUNT: Field<Class, FieldIndex> = Field::at(144);
pub const CLASS_ALLOCATOR: Field<Class, usize> = Field::at(128);
pub const CLASS_DEPTH: Field<Class, u16> = Field::at(72);
pub const CLASS_SUPERCLASSES: Field<Class, usize> = Field::at(80);
pub const DATA_TYPE: Field<Value, usize> = Field::at(16);
pub const SYMBOL_HASH_TAG_BITS: u32 = 0;

// Code.
pub const ISEQ_HOOKS: Field<Iseq, usize> = Field::at(24);
pub const SPARE_IS_IN_BODY: bool = true;
pub const SPARE_HALF: i32 = 268;
pub const BODY_CATCH_TABLE: Field<IseqBody, *const u32> = Field::at(152);
pub const BODY_PARENT: Field<IseqBody, Option<Iseq>> = Field::at(160);
pub const BODY_LOCAL_ISEQ: Field<IseqBody, Iseq> = Field::at(168);
pub const BODY_LOCAL_COUNT: Field<IseqBody, u32> = Field::at(232);
pub const BODY_STACK_MAX: Field<IseqBody, u32> = Field::at(256);
pub const BODY_BUILTIN_ATTRIBUTES: Field<IseqBody, u32> = Field::at(260);
pub const BODY_JIT_ENTRY: Field<IseqBody, usize> = Field::at(296);
pub const BODY_ENTRY_CALLS: Field<IseqBody, u64> = Field::at(304);
pub const BODY_JIT_EXCEPTION: Field<IseqBody, usize> = Field::at(312);
pub const BODY_EXCEPTION_CALLS: Field<IseqBody, u64> = Field::at(320);
pub const CONSTANT_ENTRY_SCOPE: Field<ConstantEntry, usize> = Field::at(32);
pub const OPERATOR_MATCH: u32 = 21;

// Execution contexts and Ractors.
pub const EC_ROOT_ENV: Field<Ec, Option<Env>> = Field::at(88);
pub const EC_ROOT_SPECIALS: Field<Ec, Value> = Field::at(96);
pub const EC_TRACE: Field<Ec, Option<Trace>> = Field::at(104);
pub const EC_ERROR: Field<Ec, Value> = Field::at(112);
pub const EC_PASSED_BLOCK: Field<Ec, BlockHandler> = Field::at(120);
pub const EC_RAISED: Field<Ec, u8> = Field::at(128);
pub const EC_MISSING_REASON: Field<Ec, u8> = Field::at(129);
pub const EC_MACHINE_STACK_START: Field<Ec, usize> = Field::at(144);
pub const EC_MACHINE_STACK_END: Field<Ec, usize> = Field::at(152);
pub const EC_MACHINE_STACK_SIZE: Field<Ec, usize> = Field::at(160);
pub const RACTOR_RUNNING_CONTEXT: Field<Ractor, Option<Ec>> = Field::at(0x130 + 2 * MUTEX as i32);

// The built-in collector.
pub const VM_OBJECT_SPACE: usize = 0x498 + 3 * MUTEX;
pub const OBJECT_SPACE_FLAGS: usize = 0x14;
pub const RACTOR_ALLOCATION_CACHE: usize = 0x1b0 + 2 * MUTEX;
pub const FREE_LIST_SIZE: usize = 16;
pub const COUNTS_BY_RACTOR: bool = false;
pub const FREE_COUNT_FIRST: usize = 72;
pub const FREE_COUNT_STRIDE: usize = 144;
pub const SWEEP_HAS_ID: u64 = 1 << 9;
pub const SWEEP_HAS_FIELDS: u64 = 1 << 10;
