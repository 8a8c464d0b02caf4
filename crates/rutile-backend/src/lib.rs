//! From IR to machine code. It knows no layout of Ruby's, and only a machine's own folder knows that machine.
//!
//! Three interfaces lead in:
//! - [`assemble`] and [`assemble_region`] allocate registers and emit the IR's plain operations. They ask a [`Linker`]
//!   where edges lead, and hand each operation that needs a layout of Ruby's to an [`Expander`].
//! - [`masm`] is the portable macro assembler that the emitter and the expander are written against.
//! - [`patch`] makes and changes what surrounds that code: stubs, invalidation points, counters and islands.
#![forbid(unsafe_code)]

// Its tests run no code, so every host has them.
#[cfg(any(target_arch = "aarch64", test))]
#[cfg_attr(not(target_arch = "aarch64"), allow(dead_code, unused_imports))]
mod aarch64;
mod allocate;
mod branch;
mod chain;
mod emit;
mod interface;
mod layout;
mod machine;
mod moves;
mod operand;
pub mod patch;
mod registers;
mod saved;
mod snapshots;
mod target;
#[cfg(target_arch = "x86_64")]
mod x86_64;

pub use branch::{Branch, IfShape, JumpShape};
pub use chain::link_frames;
pub use emit::{Assembled, Emitter, Expander, Linker, RegionExits, assemble, assemble_region};
pub use machine::{SavedRegisters, disassemble};
pub use registers::{Allocated, allocate};
pub use saved::SpillArea;
pub use snapshots::Location;
pub use target::{CodeOffset, Fixed, JumpTarget, Label, Patchable, SideExit};

/// The portable macro assembler. [`Masm`](masm::Masm) is this machine's implementation of it.
pub mod masm {
    pub use crate::interface::MacroAssembler;
    pub use crate::machine::Masm;
    pub use crate::operand::{Arithmetic, Condition, FloatRegister, MachineOperand, Pointer, Register};
}
