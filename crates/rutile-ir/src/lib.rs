//! The typed SSA form that bytecode is lowered to, and that the back end turns into machine code.
//!
//! Tier 1's unit is a [`Function`]: one straight line of operations and a terminator. Control leaves it through
//! [`Edge`]s, each of which carries the state of the interpreter's frame at that point. Tier 2's is a [`Graph`] of
//! basic blocks over the same operations, which it leaves through [`Snapshot`]s of every inlined frame.
#![forbid(unsafe_code)]

mod cfg;
mod edge;
mod function;
mod graph;
mod live;
mod memory;
mod op;
pub mod passes;
mod print;
mod snapshot;
mod test;
mod types;
mod verify;

pub use cfg::{Cfg, Loop};
pub use edge::{Attempt, Edge, EdgeId, EdgeKind, FrameState, Place, Reason, Slot, SlotState};
pub use function::{Function, Inst, Terminator, Val};
pub use graph::{BasicBlock, BlockId, End, Graph};
pub use live::{Site, site_of};
pub use memory::{Address, Area, Areas, Base, Width};
pub use op::{Arguments, Callee, Constant, Effect, Exit, FixnumOp, FloatOp, IntOp, Op, Safepoint};
pub use snapshot::{Activation, ActivationId, Kept, Point, Rebuilt, Scope, Snapshot, SnapshotId, Special, Variable};
pub use test::{Comparison, Predicate, Test};
pub use types::Type;
pub use verify::{verify, verify_graph};
