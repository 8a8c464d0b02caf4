//! The ways out of a function, and the state of the interpreter's frame along each.

use super::{Type, Val};
use vm::{Iseq, Opaque, Pc, Shape, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EdgeId(pub(super) u16);

#[derive(Clone, Debug)]
pub struct Edge {
    pub kind: EdgeKind,
    pub pc: Pc,
    pub state: FrameState<Val>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeKind {
    /// To code that other edges may share.
    Join,
    /// To the rest of this block, which needs to see live values first.
    Defer,
    /// To another attempt at an instruction whose guard failed.
    Retry(Reason),
    /// To the interpreter.
    Exit(Reason),
    /// To the start of another frame, and to which copy of its code.
    Call(Opaque<Iseq>, u16),
}

macro_rules! reasons {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// Why code left its fast path.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Reason {
            $($(#[$doc])* $variant,)*
        }

        impl Reason {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

reasons! {
    Class "class",
    Shape "shape",
    /// Another block, Proc, method or name than the one that was seen.
    Identity "identity",
    Length "length",
    Overflow "overflow",
    /// An index, divisor or other operand outside what the fast path covers.
    Range "range",
    /// A frozen or shared object.
    ReadOnly "read_only",
    Cache "cache",
    Interrupt "interrupt",
    StackLimit "stack_limit",
    Tracing "tracing",
    /// The one run of a `once` body, such as `/#{x}/o`.
    Once "once",
    MemoryLimit "memory_limit",
    /// Compiling has used up its allowance for now.
    TimeLimit "time_limit",
    /// An ISEQ that is too long or too deep, or makes tail calls.
    Declined "declined",
    /// The compiler panicked, or the system refused to change code memory.
    Fault "fault",
    /// A path that had never run when the region was built.
    Unreached "unreached",
    /// A Float that is no flonum had to be boxed.
    Float "float",
    /// A guess made on the way into a loop.
    Hoisted "hoisted",
    /// An item or a result that an iterator's template does not cover.
    Iterator "iterator",
    /// A call has set `$~` or a block parameter in an inlined frame, or a frameless region needs its frames.
    Frame "frame",
    Invalidated "invalidated",
    /// `--fail-guards`.
    Injected "injected",
}

/// Something in a frame that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Receiver,
    /// Counted from the last local.
    Local(u8),
    /// Counted from the bottom.
    Stack(u16),
}

impl Slot {
    /// How many locals, and how many slots from the top of the stack, a state can describe.
    pub const TRACKED: usize = 32;
}

/// Where a value is between blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Registers go by the back end's own numbering.
    Register(u8),
    FloatRegister(u8),
    Spill(u8),
    Constant(Opaque<Value>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotState<V> {
    pub slot: Slot,
    pub ty: Type,
    /// Where the slot's value is besides the frame. A stack slot that is not stored yet is only here.
    pub value: Option<V>,
}

/// How often this instruction's guards have failed on the way here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attempt {
    pub misses: u8,
    /// A bet on the common case was lost, so take the general path.
    pub careful: bool,
}

/// What is known of a frame between two instructions. `V` names values: by SSA name in the IR, by place in a context.
///
/// `self` and the locals are always in the frame. The operand stack is stored up to `stored`, so the collector can be
/// shown that much at any time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameState<V> {
    pub depth: u16,
    pub stored: u16,
    /// The slots whose type or value is known, in order.
    pub slots: Vec<SlotState<V>>,
    pub receiver_shape: Option<Shape>,
    pub attempt: Attempt,
    /// What is said of the locals holds only if the environment has not escaped.
    pub assumes_private_locals: bool,
    /// A C method has just returned, so a `c_return` hook that it turned on is still to be called.
    pub after_c_method: bool,
}

impl<V> FrameState<V> {
    /// Everything is in the frame, and nothing is known of it.
    pub fn unknown(depth: u16) -> Self {
        Self {
            depth,
            stored: depth,
            slots: Vec::new(),
            receiver_shape: None,
            attempt: Attempt::default(),
            assumes_private_locals: false,
            after_c_method: false,
        }
    }

    pub fn is_stored(&self, slot: Slot) -> bool {
        !matches!(slot, Slot::Stack(index) if index >= self.stored)
    }

    pub fn get(&self, slot: Slot) -> Option<&SlotState<V>> {
        self.slots.iter().find(|state| state.slot == slot)
    }

    /// Drops the slots that have nothing to say.
    pub fn prune(&mut self) {
        self.slots.retain(|state| state.value.is_some() || state.ty != Type::ANY);
    }

    /// The same state with its values renamed. A stored value may be given no name.
    pub fn map<W>(&self, mut rename: impl FnMut(&V) -> Option<W>) -> FrameState<W> {
        let Self { depth, stored, receiver_shape, attempt, assumes_private_locals, after_c_method, .. } = *self;
        let slots = self.slots.iter().map(|state| {
            let value = state.value.as_ref().and_then(&mut rename);
            assert!(value.is_some() || self.is_stored(state.slot), "{:?} is nowhere", state.slot);
            SlotState { slot: state.slot, ty: state.ty, value }
        });
        let slots = slots.collect();
        let mut state =
            FrameState { depth, stored, slots, receiver_shape, attempt, assumes_private_locals, after_c_method };
        state.prune();
        state
    }
}
