//! Chooses the machine. A port is a folder that supplies these names: no other module imports from one.

#[cfg(target_arch = "aarch64")]
use crate::aarch64 as chosen;
#[cfg(target_arch = "x86_64")]
use crate::x86_64 as chosen;

// Making code: the implementation of `MacroAssembler`, and what the register allocators may hand out.
pub use chosen::{FLOAT_REGISTERS, Masm, PRESERVED_REGISTERS, REGISTERS, RETURN_ADDRESS_SIZE};
// Reading the values of code that has stopped at a stub or an exit.
pub use chosen::SavedRegisters;
// Placing and patching our code.
pub use chosen::{CONDITIONAL_REACH, FETCHES_COHERENTLY, PATCH_SIZE, REACH, follow};
// Patching the C compiler's.
pub use chosen::{ForeignCall, calls_in, jump_between, lacks_landing_pad, screen, trampoline};
// Showing code to people.
pub use chosen::disassemble;
