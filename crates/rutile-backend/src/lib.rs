//! From IR to machine code. It knows no layout of Ruby's, and only a machine's own folder knows that machine.
//!
//! Three interfaces lead in:
//! - [`assemble`] and [`assemble_region`] allocate registers and emit the IR's plain operations. They ask a [`Linker`]
//!   where edges lead, and hand each operation that needs a layout of Ruby's to an [`Expander`].
//! - [`masm`] is the portable macro assembler that the emitter and the expander are written against.
//! - [`patch`] makes and changes what surrounds that code: stubs, invalidation points, counters and islands.
#![forbid(unsafe_code)]

mod allocate;
mod branch;
mod emit;
mod interface;
mod layout;
mod machine;
mod moves;
mod operand;
pub mod patch;
mod registers;
mod snapshots;
mod target;
#[cfg(target_arch = "x86_64")]
mod x86_64;

pub use branch::{Branch, IfShape, JumpShape};
pub use emit::{Assembled, Emitter, Expander, Linker, RegionExits, assemble, assemble_region};
pub use machine::{SavedRegisters, SpillArea, disassemble, link_frames};
pub use registers::{Allocated, allocate};
pub use snapshots::Location;
pub use target::{CodeOffset, Fixed, JumpTarget, Label, Patchable, SideExit};

/// The portable macro assembler. [`Masm`](masm::Masm) is this machine's implementation of it.
pub mod masm {
    pub use crate::interface::MacroAssembler;
    pub use crate::machine::Masm;
    pub use crate::operand::{Arithmetic, Condition, FloatRegister, MachineOperand, Pointer, Register};
}
