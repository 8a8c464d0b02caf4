//! Chooses the machine. A port is a folder that supplies these names: no other module imports from one.

#[cfg(target_arch = "x86_64")]
use crate::x86_64 as chosen;

// Making code: the implementation of `MacroAssembler`, and what the register allocators may hand out.
pub use chosen::{FLOAT_REGISTERS, Masm, PRESERVED_REGISTERS, REGISTERS, RETURN_ADDRESS_SIZE, SPILL_SLOTS};
// Reading the values of code that has stopped at a stub or an exit.
pub use chosen::{SavedRegisters, SpillArea};
// Placing and patching code, ours and the C compiler's.
pub use chosen::{ForeignCall, PAGE, PATCH_SIZE, REACH, calls_in, follow, jump_between, screen, trampoline};
// Showing code to people and to profilers.
pub use chosen::{disassemble, link_frames};
