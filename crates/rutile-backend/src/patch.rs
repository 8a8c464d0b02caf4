//! What the tiers need in order to place and change code, whatever the machine.
//!
//! A *patch* is one jump or call, which leads at most `REACH` bytes away. A stub is a patch, and so is a region's exit. An
//! *invalidation point* is room for one: the start of every block version, and each checkpoint in a region. What is further
//! away is reached through a *relay*, which is a `fixed_jump`.

use std::ops::Range;

use crate::branch::Branch;
use crate::interface::MacroAssembler;
pub use crate::machine::{CONDITIONAL_REACH, FETCHES_COHERENTLY, REACH};
pub use crate::machine::{ForeignCall, calls_in, follow, jump_between, lacks_landing_pad, screen, trampoline};
use crate::machine::{Masm, PATCH_SIZE};
use crate::operand::Condition;
use crate::target::{CodeOffset, Fixed, Patchable};

/// Stubs are made this many bytes at a time, which is the smallest page of any machine.
pub const STUB_SHEET: usize = 4096;
pub const STUBS_PER_SHEET: usize = STUB_SHEET / PATCH_SIZE;

/// The bytes of an invalidation point: a patch, or the code that one replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patch(pub [u8; PATCH_SIZE]);

impl Patch {
    pub fn jump(at: CodeOffset, to: CodeOffset) -> Self {
        Self::of(assembled(at, |masm| masm.jump(Patchable(to))))
    }

    pub fn call(at: CodeOffset, routine: Fixed) -> Self {
        Self::of(assembled(at, |masm| masm.call(routine)))
    }

    /// What to write over the start of the C function at these addresses, so that it jumps to `to`.
    pub fn over_function(function: Range<usize>, to: usize) -> Result<Self, Unpatchable> {
        if function.len() < PATCH_SIZE {
            return Err(Unpatchable::TooShort);
        }
        jump_between(function.start, to).map(Self).ok_or(Unpatchable::OutOfReach)
    }

    fn of(code: Vec<u8>) -> Self {
        Self(code.try_into().expect("a full jump or call is as long as a patch"))
    }
}

/// Why a C function cannot be made to jump elsewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unpatchable {
    TooShort,
    OutOfReach,
}

/// For code that refers to nothing outside the code space, and so need not know where that is.
fn assembled(at: CodeOffset, emit: impl FnOnce(&mut Masm)) -> Vec<u8> {
    let mut masm = Masm::new(0, at);
    emit(&mut masm);
    masm.finish()
}

/// The end of the patch or the invalidation point that starts there.
pub fn end(start: CodeOffset) -> CodeOffset {
    nth(start, 1)
}

/// Where a patch is, in a row of them that starts at `first`.
pub fn nth(first: CodeOffset, number: usize) -> CodeOffset {
    first + number * PATCH_SIZE
}

/// Which patch of that row covers `at`.
pub fn number(first: CodeOffset, at: CodeOffset) -> usize {
    (at.0 - first.0) as usize / PATCH_SIZE
}

/// What must follow a block that has this extent, so that its invalidation point overlaps no other block.
pub fn padding(block: Range<CodeOffset>) -> Vec<u8> {
    match end(block.start).0.saturating_sub(block.end.0) {
        0 => Vec::new(),
        missing => assembled(block.end, |masm| masm.pad(missing as usize)),
    }
}

/// A row of `STUBS_PER_SHEET` calls to the stub routine, which must be within reach.
pub fn stub_sheet(at: CodeOffset, routine: Fixed) -> Vec<u8> {
    assembled(at, |masm| (0..STUBS_PER_SHEET).for_each(|_| masm.branch(Branch::Call { to: Patchable(routine.0) })))
}

/// A jump that is never patched, and so is as short or as long as it needs to be.
pub fn fixed_jump(at: CodeOffset, to: Fixed) -> Vec<u8> {
    assembled(at, |masm| masm.jump(to))
}

/// Code that takes one from the counter at this address, and goes to `hot` once that is negative. `base` is the address of
/// the code space.
pub fn counter(base: usize, at: CodeOffset, counter: usize, hot: Patchable) -> Vec<u8> {
    let mut masm = Masm::new(base, at);
    masm.count_down(counter);
    masm.jump_if(Condition::Less, hot);
    masm.finish()
}

/// An *island* jumps to a C function anywhere in the process, for a caller that cannot reach so far.
pub fn island(at: CodeOffset, function: usize) -> Vec<u8> {
    assembled(at, |masm| masm.jump_to_address(function))
}

impl Branch {
    /// How many bytes away it can lead, in either direction.
    pub fn reach(self) -> usize {
        match self {
            Self::Guard { .. } | Self::If { .. } => CONDITIONAL_REACH,
            Self::Call { .. } | Self::Jump { .. } => REACH,
        }
    }

    /// Its machine code, were it at `at`.
    pub fn encode(self, at: CodeOffset) -> Vec<u8> {
        assembled(at, |masm| masm.branch(self))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_patched_only_if_it_is_long_enough_and_near() {
        let start = 1 << 40;
        assert!(Patch::over_function(start..start + PATCH_SIZE, start + REACH / 2).is_ok());
        assert_eq!(Patch::over_function(start..start + PATCH_SIZE - 1, start + 64), Err(Unpatchable::TooShort));
        assert_eq!(Patch::over_function(start..start + 64, start + 2 * REACH), Err(Unpatchable::OutOfReach));
    }

    #[test]
    fn stubs_fit_in_their_sheet() {
        let stubs = stub_sheet(CodeOffset(0), Fixed(CodeOffset(0)));
        assert_eq!(CodeOffset(stubs.len() as u32), nth(CodeOffset(0), STUBS_PER_SHEET));
        assert!(stubs.len() <= STUB_SHEET);
    }
}
