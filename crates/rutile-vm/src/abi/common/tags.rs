//! Tags: the records on the machine's stack to which the VM jumps when something is raised or thrown.
//!
//! These hold where the VM jumps with the C compiler's own `setjmp`. `frames/tags.rs` says what differs with the library's.

use super::*;

/// The innermost one. A thread has one whenever it runs Ruby code.
pub const EC_TAG: Field<Ec, Tag> = Field::at(24);
/// The object that `catch` waits for, or `undef`.
pub const TAG_NAME: Field<Tag, Value> = Field::at(0);
/// The value of a `throw` of that object. The innermost tag's also goes into a LocalJumpError that leaves `require`.
pub const TAG_RESULT: Field<Tag, Value> = Field::at(8);
/// A jump restores these three registers, and no others.
pub const TAG_FRAME_POINTER: Field<Tag, usize> = Field::at(16);
pub const TAG_LANDING: Field<Tag, usize> = Field::at(24);
/// In a build that allows for a shadow stack, this word is zero and the next has the stack pointer.
pub const TAG_STACK_POINTER: Field<Tag, usize> = Field::at(32);
pub const TAG_PREVIOUS: Field<Tag, Tag> = Field::at(56);
/// The kind of throw that has come.
pub const TAG_STATE: Field<Tag, u32> = Field::at(64);
/// How many times the VM's lock had been taken. Landing gives it back down to that.
pub const TAG_LOCKS: Field<Tag, u32> = Field::at(68);
/// Ours, in a word that `setjmp` leaves free: the context that an entry frame's tag belongs to.
pub const TAG_CONTEXT: Field<Tag, Ec> = Field::at(48);
