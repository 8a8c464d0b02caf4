//! The typed SSA form that bytecode is lowered to, and that the back end turns into machine code.
//!
//! A [`Function`] is one straight line of operations and a terminator. Control leaves it through [`Edge`]s, each of
//! which carries the state of the interpreter's frame at that point.
#![forbid(unsafe_code)]

mod edge;
mod function;
mod op;
mod print;
mod types;
mod verify;

pub use edge::{Attempt, Edge, EdgeId, EdgeKind, FrameState, Place, Reason, Slot, SlotState};
pub use function::{Function, Inst, Terminator, Val};
pub use op::{
    Address, Arguments, Base, Callee, Comparison, Constant, Effect, FixnumOp, FloatOp, IntOp, Op, Predicate, Safepoint,
    Test, Width,
};
pub use types::Type;
pub use verify::verify;
