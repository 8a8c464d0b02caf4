//! Execution contexts, hooks, frames, environments, blocks and lexical scopes.

use super::*;

pub const EC_VM_STACK: Field<Ec, usize> = Field::at(0);
pub const EC_VM_STACK_WORDS: Field<Ec, usize> = Field::at(8);
pub const EC_CFP: Field<Ec, ControlFrame> = Field::at(16);
pub const EC_CFP_ADDRESS: Field<Ec, usize> = Field::at(EC_CFP.offset);
pub const EC_INTERRUPT_FLAG: Field<Ec, u32> = Field::at(32);
pub const EC_INTERRUPT_MASK: Field<Ec, u32> = Field::at(36);
pub const EC_THREAD: Field<Ec, Thread> = Field::at(48);
// The bits of `EC_MISSING_REASON`.
pub const MISSING_FUNCTION: u8 = 0x04;
pub const MISSING_VARIABLE_LIKE: u8 = 0x08;
/// Every execution context is part of an `rb_context_t`. Only a continuation's has a source.
pub const CONTINUATION_VM_STACK: Field<Ec, usize> = Field::at(-48);
pub const CONTINUATION_VALUE_WORDS: Field<Ec, usize> = Field::at(-40);
pub const CONTINUATION_FRAME_WORDS: Field<Ec, usize> = Field::at(-32);
pub const CONTINUATION_MACHINE_STACK: Field<Ec, usize> = Field::at(-24);
pub const CONTINUATION_MACHINE_SOURCE: Field<Ec, usize> = Field::at(-16);
pub const CONTINUATION_MACHINE_WORDS: Field<Ec, usize> = Field::at(-8);
pub const LINK_EC: Field<EcLink, Ec> = Field::at(0);
pub const LINK_NEXT: Field<EcLink, Option<EcLink>> = Field::at(16);

pub const TRACE_EVENT: Field<Trace, u32> = Field::at(0);
pub const TRACE_FRAME: Field<Trace, ControlFrame> = Field::at(16);
pub const INSPECTOR_EC: Field<Inspector, Ec> = Field::at(0);
pub const INSPECTOR_FRAME: Field<Inspector, ControlFrame> = Field::at(8);

pub const THREAD_RACTOR: Field<Thread, Ractor> = Field::at(24);
pub const THREAD_EC: Field<Thread, Option<Ec>> = Field::at(48);
/// The kinds of event that its hooks listen for.
pub const RACTOR_EVENTS: Field<Ractor, u32> = Field::at(24);
pub const EVENT_CALL_OR_RETURN: u32 = 0x0008 | 0x0010;
pub const EVENT_C_CALL_OR_RETURN: u32 = 0x0020 | 0x0040;
pub const EVENT_RAISE: u32 = 0x0080;
pub const EVENT_BLOCK_CALL_OR_RETURN: u32 = 0x0100 | 0x0200;
// A thread has taken the VM's lock, has released it, or has ended.
pub const THREAD_EVENT_RESUMED: u32 = 1 << 2;
pub const THREAD_EVENT_SUSPENDED: u32 = 1 << 3;
pub const THREAD_EVENT_EXITED: u32 = 1 << 4;
/// What the VM gives for a postponed job if its table is full.
pub const NO_POSTPONED_JOB: u32 = u32::MAX;

pub const CFP_PC: Field<ControlFrame, usize> = Field::at(0);
pub const CFP_SP: Field<ControlFrame, usize> = Field::at(8);
pub const CFP_ISEQ: Field<ControlFrame, Iseq> = Field::at(16);
pub const CFP_SELF: Field<ControlFrame, Value> = Field::at(24);
pub const CFP_EP: Field<ControlFrame, Env> = Field::at(32);
pub const CFP_BLOCK_CODE: Field<ControlFrame, usize> = Field::at(40);
/// This is zero in a frame that the VM has just pushed. We make it nonzero in frames that run, or ran, natively.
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
/// A `rescue` or an `ensure`.
pub const FRAME_CLAUSE: u64 = 0x7888_0001;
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
/// Ours, in another. The frame's ISEQ has no `rescue` or `ensure`, so a throw need not read its table. It may be left unset.
pub const FRAME_LACKS_CLAUSES: u64 = 0x4000;
pub const ENV_LOCAL: u64 = 0x0002;
pub const ENV_ESCAPED: u64 = 0x0004;
pub const ENV_NEEDS_BARRIER: u64 = 0x0008;

// A captured block overlays a control frame from `self` on, and starts a Proc.
pub const CAPTURED_SELF: Field<Captured, Value> = Field::at(0);
pub const CAPTURED_EP: Field<Captured, Env> = Field::at(8);
pub const CAPTURED_CODE: Field<Captured, Iseq> = Field::at(16);
pub const PROC_BLOCK_TYPE: Field<Proc, u32> = Field::at(24);
pub const PROC_FLAGS: Field<Proc, u32> = Field::at(32);
pub const PROC_IS_FROM_METHOD: u32 = 1 << 0;
pub const PROC_IS_LAMBDA: u32 = 1 << 1;
pub const PROC_SYMBOL: Field<Proc, Value> = Field::at(0);
pub const BLOCK_TYPE_ISEQ: u32 = 0;
pub const BLOCK_TYPE_SYMBOL: u32 = 2;

pub const SCOPE_REFINEMENTS: Field<LexicalScope, Value> = Field::at(8);
pub const SCOPE_CLASS: Field<LexicalScope, Value> = Field::at(16);
pub const SCOPE_OUTER: Field<LexicalScope, Option<LexicalScope>> = Field::at(24);
pub const SCOPE_VISIBILITY: Field<LexicalScope, u32> = Field::at(32);
pub const SCOPE_VISIBILITY_MASK: u32 = 0b0111;
pub const SCOPE_MODULE_FUNCTION: u32 = 0b1000;
/// The scope is that of a block under `class_eval` or the like, which constants are not defined in.
pub const SCOPE_IS_EVALUATED: u32 = 1 << 17;
pub const SCOPE_SHARES_REFINEMENTS: u32 = 1 << 18;
pub const SCOPE_IS_SINGLETON: u32 = 1 << 19;
