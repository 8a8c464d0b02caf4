//! From IR to machine code. It knows nothing of bytecode or of block versions, and only `x86_64` knows the machine.
#![forbid(unsafe_code)]

mod allocate;
mod branch;
mod layout;
mod moves;
mod registers;
mod snapshots;
mod target;
pub mod x86_64;

pub use branch::{Branch, IfShape, JumpShape};
pub use registers::{Allocated, allocate};
pub use target::{CodeOffset, Fixed, JumpTarget, Label, Patchable, SideExit};
pub use x86_64 as machine;

use ir::{Edge, FrameState, Place, Reason};
use vm::Heap;

/// Says where a function's edges lead.
pub trait Linker {
    /// For an edge to the interpreter.
    fn exit(&mut self, reason: Reason, edge: &Edge, state: FrameState<Place>) -> SideExit;
    /// For any other edge.
    fn link(&mut self, edge: &Edge, state: FrameState<Place>) -> Patchable;
    /// `None` if code must leave allocation to the collector.
    fn heap(&self) -> Option<Heap>;
    /// Whether to leave out the `guard` or the `deopt` for this reason, as a fault for the fuzzer to find.
    fn omits(&self, reason: Reason, kind: &str) -> bool;
}

/// Where a value is at a region's exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(u8),
    FloatRegister(u8),
    Spill(u8),
    /// By its index among the region's constants.
    Constant(u16),
}

/// Machine code that is ready to be copied to where it was assembled for.
#[derive(Debug)]
pub struct Assembled {
    pub bytes: Vec<u8>,
    pub branches: Vec<(CodeOffset, Branch)>,
}

/// Addresses of the Rust functions that the shared routines call. `runtime` and the tiers document them.
#[derive(Clone, Copy, Debug)]
pub struct Callbacks {
    pub locate: usize,
    pub stub_hit: usize,
    pub deopt: usize,
    pub interpret: usize,
    pub allocate: usize,
    pub write_barrier: usize,
    pub remember_env: usize,
    pub box_float: usize,
}

/// Where a unit keeps the address of its first instruction, and of the code for it.
pub const UNIT_START_PC: i32 = 0;
pub const UNIT_START_CODE: i32 = 8;

/// Slots past its `stack_max` that every native frame has room for, besides a C frame. Splats expand into them.
pub const SPARE_SLOTS: u32 = 20;
