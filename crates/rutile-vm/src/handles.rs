//! The bare types for what the VM owns. They know no Ruby version: the modules above give them their methods.

use std::marker::PhantomData;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};

/// The offset of a `T` in the VM structure behind the handle `R`.
#[derive(Clone, Copy)]
pub struct Field<R, T> {
    pub offset: i32,
    types: PhantomData<fn(R) -> T>,
}

impl<R, T> Field<R, T> {
    pub(crate) const fn at(offset: i32) -> Self {
        Self { offset, types: PhantomData }
    }
}

/// A handle on a live VM structure, whose fields the abi lists.
pub(crate) trait Record: Copy {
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
        pub struct $name(NonZeroUsize);

        impl $name {
            /// Where the structure is.
            pub fn address(self) -> usize {
                self.0.get()
            }

            /// # Safety
            /// `address` must be null or point to a live structure of this kind.
            #[allow(dead_code, reason = "a handle may serve only some versions of Ruby")]
            pub unsafe fn at(address: usize) -> Option<Self> {
                NonZeroUsize::new(address).map(Self)
            }
        }

        impl Record for $name {
            fn start(self) -> usize {
                self.address()
            }
        }
    )*};
}

handles! {
    /// A class, a module, or a module's stand-in in a chain of ancestors.
    Class;
    /// An instruction sequence: the bytecode of a method, a block or a script.
    Iseq;
    /// The part of an ISEQ that is outside its heap slot.
    IseqBody;
    /// The keyword parameters of an ISEQ.
    KeywordTable;
    /// The inline cache of a constant path.
    ConstantCache;
    /// What such a cache holds once it is filled.
    ConstantEntry;
    /// A C function behind a core method written in Ruby.
    Builtin;
    /// What looking a name up in a class found: a method, or the lack of one.
    Method;
    /// The body of a method, which its aliases share.
    MethodDefinition;
    /// A call site: what it passes, and the VM's cache for it.
    CallData;
    /// What a call site passes. A small one is packed into the pointer.
    CallInfo;
    /// The inline cache of a call site.
    CallCache;
    /// The execution context of a thread or fiber.
    Ec;
    /// A link in the VM's list of execution contexts.
    EcLink;
    Thread;
    Ractor;
    /// A frame on the VM's stack.
    ControlFrame;
    /// A frame's local variables, on the VM's stack or escaped to the heap.
    Env;
    /// A block written in Ruby, with the `self` and the environment that it closes over.
    Captured;
    /// The data of a Proc.
    Proc;
    /// A lexical scope: the class that `def` and constants go to, with its refinements and default visibility.
    LexicalScope;
    /// A place on the machine's stack that a raise or a throw jumps to.
    Tag;
    /// What the VM knows of a shape.
    ShapeRecord;
    /// A list of hooks.
    HookList;
    /// The event that a hook is handling.
    Trace;
    /// What `rb_debug_inspector_open` passes on.
    Inspector;
    /// What Onigmo has compiled from a Regexp's source, for one encoding.
    Regex;
    /// Onigmo's description of an encoding.
    CharsetTable;
    /// Where the groups of a match begin and end.
    MatchRegisters;
}

/// A `VALUE`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Value(pub(crate) u64);

/// Every heap object has a header. Its other fields are read only after a test of its type.
impl Record for Value {
    fn start(self) -> usize {
        debug_assert!(self.is_heap());
        self.0 as usize
    }
}

/// A value that is laid out as an Array.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct RArray(pub(crate) Value);

/// A value that is laid out as a Hash.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct RHash(pub(crate) Value);

/// The name of a method, variable or constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Id(pub(crate) NonZeroU64);

/// The shape of a plain object that keeps its instance variables in slots.
///
/// Only plain objects have a size class in their shape, so an object with this shape is one. The shape also fixes
/// whether it is frozen, and whether its slots are inside it. The first two are among its bits, whether or not an object's
/// header has those too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Shape(pub(crate) NonZeroU32);

/// How a block is passed: not at all, as a tagged pointer to a captured block, or as a Symbol or Proc.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct BlockHandler(pub(crate) u64);

/// A place in an ISEQ, in words from its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pc(pub u16);

impl Pc {
    pub const START: Self = Self(0);

    pub fn offset(self, words: i64) -> Self {
        Self((i64::from(self.0) + words).try_into().expect("bytecode jumps within its ISEQ"))
    }
}
