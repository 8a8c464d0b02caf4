//! Everything that knows arm64 and its calling convention on Linux.
//!
//! | Register | Holds |
//! |---|---|
//! | `x19`, `x20`, `x21` | the pinned `Context`, `Frame` and `Stack` |
//! | `x29` | the entry frame, which has the spill slots |
//! | `x0`, `x8`, `d0`, `d1` | the scratch `T0`, `T1`, `F0` and `F1` |
//! | `x16`, `x17` | what one operation of the macro assembler needs: an address or a constant, and a loaded operand |
//! | `x18`, `d8` to `d15` | nothing |
//! | the rest | values |
//!
//! A native frame is a return address and the caller's `x21`. The caller stores both, since a block that is called may
//! also be jumped to. So `x30` holds nothing in a block, and a stub or an invalidation point can be a bare `bl`.
//!
//! Our pages are not guarded for BTI, so our code needs no landing pads. It leaves through `x16`, which any pad accepts.
//! It signs no return address, and leaves `x30` and `sp` as they were between a C function's signing and its check.

mod assembler;
mod chain;
mod disassemble;
mod encode;
mod follow;
mod foreign;
mod frames;
mod fuse;
mod jumps;
mod masm;
mod operand;
mod prologue;
mod relative;
mod screen;
#[cfg(test)]
mod tests;

use assembler::Assembler;
pub use disassemble::disassemble;
pub use follow::follow;
pub use foreign::{ForeignCall, calls_in, jump_between, lacks_landing_pad};
pub use masm::Masm;
use operand::{Reg, Vector};
pub use prologue::trampoline;
pub use screen::screen;

pub type SavedRegisters = crate::saved::Saved<REGISTERS, FLOAT_REGISTERS, PATCH_SIZE>;

/// Whether every core runs what was last written, without being told of it.
pub const FETCHES_COHERENTLY: bool = false;
/// The size of every instruction.
pub const PATCH_SIZE: usize = 4;
/// How many bytes away a patch can lead, in either direction.
pub const REACH: usize = 128 << 20;
/// The same for a conditional branch that may be patched.
pub const CONDITIONAL_REACH: usize = 1 << 20;

const T0: Reg = Reg::x(0);
const T1: Reg = Reg::x(8);
const X16: Reg = Reg::x(16);
const X17: Reg = Reg::x(17);
const EC: Reg = Reg::x(19);
const FRAME: Reg = Reg::x(20);
const STACK: Reg = Reg::x(21);
const ENTRY_FRAME: Reg = Reg::x(29);
const LINK: Reg = Reg::x(30);
const ZERO: Reg = Reg::ZERO;
const SP: Reg = Reg::SP;

pub const REGISTERS: usize = 21;
/// Those that C functions preserve come last.
pub const PRESERVED_REGISTERS: usize = 7;
pub const FLOAT_REGISTERS: usize = 22;
/// What the body of a frameless region keeps of its call.
pub const RETURN_ADDRESS_SIZE: usize = 8;

/// By `Place::Register`'s numbering.
fn value_register(index: u8) -> Reg {
    Reg::x(match index {
        0..7 => 1 + index,
        7..14 => 2 + index,
        14..21 => 8 + index,
        _ => unreachable!("no register is numbered {index}"),
    })
}

/// By `Place::FloatRegister`'s numbering.
fn float_register(index: u8) -> Vector {
    Vector(if index < 6 { 2 + index } else { 10 + index })
}
