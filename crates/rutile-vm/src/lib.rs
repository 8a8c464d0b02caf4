//! The one interface to CRuby's memory and functions.
//!
//! Handles such as [`Value`], [`Iseq`] and [`Method`] come only from the VM. One convention makes reading through them
//! safe: whoever has a handle keeps its object alive and in place. So one that is kept across a collection is pinned.
//!
//! Each module imports only those above it in this table.
//!
//! | Module | What it holds |
//! |---|---|
//! | `handles` | the bare types for what the VM owns |
//! | [`abi`] | every number of the Ruby version that this build is for |
//! | [`sys`] | the VM's functions and globals |
//! | [`version`] | what that version does in a way of its own |
//! | `state`, `collector`, `objects`, `code`, `calls`, `frames` | the safe interface, mostly as methods of the handles |
//! | [`interpreter`] | the instructions for which the VM exports no function |
//! | [`yjit`] | the seat that the VM keeps for YJIT |
//! | [`check`] | the comparison of each number with the live VM |

pub mod abi;
mod calls;
pub mod check;
mod code;
mod collector;
mod frames;
mod handles;
pub mod interpreter;
mod objects;
mod state;
pub mod sys;
pub mod version;
pub mod yjit;

pub use abi::{BasicOp, BuiltinType, CallFlags, Core, Instruction};
pub use calls::{
    CFunction, METHOD_ENTRY_AT, METHOD_HOOKS, MethodBody, Resolved, TARGET_CALLS, Target, Variadic, Visibility,
    close_targets, forget_all_targets, forget_code_of_targets, forget_method, forget_targets,
};
pub use code::{Clause, PlainBlock, Start};
pub use code::{Decoded, IseqKind, Keywords, Mark, Name, PAYLOAD_ADDRESS, Params, Text, private_call, traced_branches};
pub use collector::{
    Heap, Marker, Memo, Sweep, allocations_are_traced, buffers, close_memos, event_flags_address, forget_memos,
    limit_memos, pools,
};
pub use frames::{EntryTag, Obstacle, TagLayout, Throw, ThrowData, is_outside_guarded_call, jump};
pub use frames::{
    FrameStart, Home, INLINED, LastMatch, Owner, Profiled, ProfiledStack, STARTED, Sighting, VIRTUAL, VirtualFrame,
    VirtualFrames, clear_last_match, innermost_iseqs, inspector, profile_frames, raise_stack_overflow,
    raise_type_error, reentry, running_iseqs, scan_stacks, sightings, unless_out_of_memory, warn,
};
pub use handles::{
    BlockHandler, Builtin, CallCache, CallData, CallInfo, Captured, CharsetTable, Class, ConstantCache, ControlFrame,
    Ec, Env, Field, Id, Iseq, LexicalScope, MatchRegisters, Method, Pc, Proc, RArray, RHash, Regex, Shape, Value,
};
pub use objects::{
    Blank, Bytes, Characters, Charset, Coding, Draft, Eql, HashCode, Interned, LONGEST_EMBEDDED, Lookup, MatchData,
    Opaque, SearchHints, SmallHash, SpareRegisters, Sum, Writable, copy_bytes, hashing, recall_slot,
};
pub use state::{
    PostponedJob, VmLock, allocated_objects, c_calls_are_traced, continuations_are_loaded, events_ever_traced,
    is_multi_ractor, traced_targets, warns_about_performance,
};
