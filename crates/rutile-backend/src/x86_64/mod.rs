//! Everything that knows x86-64 and its System V calling convention.
//!
//! | Register | Holds |
//! |---|---|
//! | `r12`, `r13` | the execution context and the control frame |
//! | `rbx` | the first slot of the frame's operand stack |
//! | `rbp` | the entry routine's frame, which has the spill slots |
//! | `rax`, `rcx`, `xmm0`, `xmm1` | scratch within one IR instruction |
//! | the rest | values |
//!
//! A native Ruby frame is the caller's `rbx` and a return address, so `rsp` is aligned throughout a block and any
//! block can be called. A region adds its spill slots to that.

mod assembler;
mod calls;
mod chain;
mod conditions;
mod disassemble;
mod emit;
mod follow;
mod foreign;
mod jumps;
mod objects;
mod operand;
mod region;
mod routines;

pub use assembler::{Alu, Assembler, Shift, Sse};
pub use chain::link_frames;
pub use disassemble::disassemble;
pub use emit::assemble;
pub use follow::follow;
pub use foreign::{ForeignCall, calls_in};
pub use jumps::{Condition, PATCH_SIZE, jump_between};
pub use operand::{Mem, Reg, Rm, Size, Xmm};
pub use region::{Exits, assemble_region};
pub use routines::{Routines, SavedRegisters};

const EC: Reg = Reg::R12;
const FRAME: Reg = Reg::R13;
const STACK: Reg = Reg::Rbx;

/// By `Place::Register`'s numbering. Those that C functions preserve come last.
const VALUE_REGISTERS: [Reg; 9] =
    [Reg::Rdi, Reg::Rsi, Reg::Rdx, Reg::R8, Reg::R9, Reg::R10, Reg::R11, Reg::R14, Reg::R15];
const C_ARGUMENTS: [Reg; 6] = [Reg::Rdi, Reg::Rsi, Reg::Rdx, Reg::Rcx, Reg::R8, Reg::R9];

pub const REGISTERS: usize = VALUE_REGISTERS.len();
pub const PRESERVED_REGISTERS: usize = 2;
pub const FLOAT_REGISTERS: usize = 14;
/// All the block versions under one entry share them, since they keep no value across a call to Ruby code.
pub const SPILL_SLOTS: usize = 32;

/// How much of the VM's stack to leave unused, so that the machine's stack cannot fill first.
const RESERVE: Mem = Reg::Rbp.at(-48);
const SPILL_START: i32 = -48 - 8 * SPILL_SLOTS as i32;

/// The lowest that `rsp` may be on entering a region.
const MACHINE_STACK_LIMIT: Mem = Reg::Rbp.at(SPILL_START - 8);

fn value_register(index: u8) -> Reg {
    VALUE_REGISTERS[usize::from(index)]
}

fn float_register(index: u8) -> Xmm {
    Xmm(index + 2)
}

/// The low-numbered slots are the nearest, for a short displacement.
fn spill_slot(index: u8) -> Mem {
    Reg::Rbp.at(-56 - 8 * i32::from(index))
}
