//! The IR's data types. They refer to each other, and to nothing else in this crate.

mod cfg;
mod edge;
mod function;
mod graph;
mod memory;
mod op;
mod snapshot;
mod test;
mod types;

pub use cfg::{Cfg, Loop};
pub use edge::{Attempt, Edge, EdgeId, EdgeKind, FrameState, Place, Reason, Slot, SlotState};
pub use function::{Function, Inst, Terminator, Val};
pub use graph::{BasicBlock, BlockId, End, Frameless, Graph};
pub use memory::{Address, Area, Areas, Base, Width};
pub use op::{Arguments, Callee, Constant, Effect, Exit, FixnumOp, FloatOp, IntOp, Op, Role, Safepoint};
pub use snapshot::{
    Activation, ActivationId, Kept, Point, Rebuilt, Scope, Snapshot, SnapshotId, Special, UNMADE, Variable,
};
pub use test::{Comparison, Predicate, Test};
pub use types::Type;
