//! The one safe interface to CRuby's memory and functions.
//!
//! Handles such as [`Value`], [`Iseq`] and [`Method`] come only from the VM, so reading through them is safe while
//! the object is alive and in place. Whoever keeps one across a collection pins it.

pub mod abi;
mod call;
mod counting;
mod error;
mod frame;
mod hash;
mod heap;
pub mod inspector;
mod instruction;
mod iseq;
mod memo;
mod method;
mod name;
mod opaque;
mod payload;
pub mod pools;
mod reclass;
mod scope;
mod shape;
mod sighting;
mod specials;
mod stacks;
mod state;
pub mod sys;
mod text;
mod value;
mod virtual_frames;

pub use abi::BasicOp;
pub use call::{CallData, CallFlags, CallInfo};
pub use counting::traced_branches;
pub use error::{raise_stack_overflow, raise_type_error, unless_out_of_memory, warn};
pub use frame::{BlockHandler, Captured, ControlFrame, Ec, Env, NewFrame, Proc};
pub use hash::Lookup;
pub use heap::{Blank, Heap, allocations_are_traced, event_flags_address};
pub use instruction::{Builtin, ConstantCache, Decoded, Instruction, learn_opcodes, private_call};
pub use iseq::{Iseq, IseqKind, Keywords, Params, Pc};
pub use memo::{Memo, close_memos, forget_memos, limit_memos};
pub use method::{CFunction, Method, MethodBody, Variadic, Visibility, forget_methods};
pub use name::{Name, Text};
pub use opaque::Opaque;
pub use payload::{Mark, PAYLOAD_ADDRESS};
pub use scope::Scope;
pub use shape::Shape;
pub use sighting::{Owner, Sighting, sightings};
pub use stacks::{innermost_iseqs, scan_stacks};
pub use state::{
    Core, VmLock, allocated_objects, c_calls_are_traced, continuations_are_loaded, events_ever_traced, is_multi_ractor,
    traced_targets, warns_about_performance,
};
pub use value::{BuiltinType, Class, Id, Value};
pub use virtual_frames::{Home, INLINED, STARTED, VIRTUAL, VirtualFrame, VirtualFrames};

use std::marker::PhantomData;

/// The offset of a `T` in the VM structure behind the handle `R`.
#[derive(Clone, Copy)]
pub struct Field<R, T> {
    pub offset: i32,
    types: PhantomData<fn(R) -> T>,
}

impl<R, T> Field<R, T> {
    const fn at(offset: i32) -> Self {
        Self { offset, types: PhantomData }
    }
}

/// A handle on a live VM structure, whose fields [`abi`] lists.
trait Record: Copy {
    fn start(self) -> usize;

    fn get<T: Copy>(self, field: Field<Self, T>) -> T {
        // SAFETY: the handle is live, and attaching checked that such a structure has a `T` at this offset.
        unsafe { (self.start().wrapping_add_signed(field.offset as isize) as *const T).read() }
    }

    fn set<T: Copy>(self, field: Field<Self, T>, value: T) {
        // SAFETY: as in `get`; Rust holds no reference into VM memory.
        unsafe { (self.start().wrapping_add_signed(field.offset as isize) as *mut T).write(value) }
    }
}

/// Declares handles: non-null pointers to VM structures.
macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(std::num::NonZeroUsize);

        impl $name {
            /// Where the structure is.
            pub fn address(self) -> usize {
                self.0.get()
            }

            /// # Safety
            /// `address` must be null or point to a live structure of this kind.
            pub unsafe fn at(address: usize) -> Option<Self> {
                std::num::NonZeroUsize::new(address).map(Self)
            }
        }

        impl $crate::Record for $name {
            fn start(self) -> usize {
                self.address()
            }
        }
    )*};
}
use handles;

/// Reads a C string that the VM owns.
///
/// # Safety
/// `text` must be null or NUL-terminated.
unsafe fn c_text(text: *const std::ffi::c_char) -> String {
    // SAFETY: the caller's promise.
    if text.is_null() { "?".into() } else { unsafe { std::ffi::CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}
