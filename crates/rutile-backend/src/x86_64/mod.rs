//! Everything that knows x86-64 and its System V calling convention.
//!
//! | Register | Holds |
//! |---|---|
//! | `r12`, `r13`, `rbx` | the pinned `Context`, `Frame` and `Stack` |
//! | `rbp` | the entry frame, which has the spill slots |
//! | `rax`, `rcx`, `xmm0`, `xmm1` | the scratch `T0`, `T1`, `F0` and `F1` |
//! | the rest | values |
//!
//! A native frame is the caller's `rbx` and a return address, so `rsp` is aligned throughout a block and any
//! block can be called. A region adds its spill slots to that.

mod assembler;
mod chain;
mod disassemble;
mod follow;
mod foreign;
mod frames;
mod jumps;
mod masm;
mod operand;
mod prologue;
mod screen;
#[cfg(test)]
mod tests;

use assembler::{Alu, Assembler, Shift, Sse};
pub use disassemble::disassemble;
pub use follow::follow;
pub use foreign::{ForeignCall, calls_in, lacks_landing_pad};
pub use jumps::{PATCH_SIZE, jump_between};
pub use masm::Masm;
use operand::{Mem, Reg, Rm, Size, Xmm};
pub use prologue::trampoline;
pub use screen::screen;

pub type SavedRegisters = crate::saved::Saved<REGISTERS, FLOAT_REGISTERS, PATCH_SIZE>;

/// Whether every core runs what was last written, without being told of it.
pub const FETCHES_COHERENTLY: bool = true;
/// How many bytes away a patch can lead, in either direction.
pub const REACH: usize = 2 << 30;
/// The same for a conditional branch that may be patched.
pub const CONDITIONAL_REACH: usize = REACH;

const EC: Reg = Reg::R12;
const FRAME: Reg = Reg::R13;
const STACK: Reg = Reg::Rbx;

/// By `Place::Register`'s numbering. Those that C functions preserve come last.
const VALUE_REGISTERS: [Reg; 9] =
    [Reg::Rdi, Reg::Rsi, Reg::Rdx, Reg::R8, Reg::R9, Reg::R10, Reg::R11, Reg::R14, Reg::R15];
const C_ARGUMENTS: [Reg; 6] = [Reg::Rdi, Reg::Rsi, Reg::Rdx, Reg::Rcx, Reg::R8, Reg::R9];

pub const REGISTERS: usize = VALUE_REGISTERS.len();
/// What a call pushes.
pub const RETURN_ADDRESS_SIZE: usize = 8;
pub const PRESERVED_REGISTERS: usize = 2;
pub const FLOAT_REGISTERS: usize = 14;

fn float_register(index: u8) -> Xmm {
    Xmm(index + 2)
}
