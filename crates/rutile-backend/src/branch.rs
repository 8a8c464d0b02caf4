//! Branches that may be patched, as data: they can be printed, compared and emitted again.

use crate::operand::Condition;
use crate::target::Patchable;

/// A branch leads only to patchable targets, so none can lead to a side exit:
/// ```compile_fail,E0308
/// # use rutile_backend::{Branch, CodeOffset, SideExit}; use ir::Reason;
/// Branch::Call { to: SideExit::new(CodeOffset(64), Reason::Overflow) };
/// ```
/// Only a branch that ends a block can fall through:
/// ```compile_fail,E0559
/// # use rutile_backend::{Branch, CodeOffset, JumpShape, Patchable};
/// Branch::Call { to: Patchable(CodeOffset(64)), shape: JumpShape::FallsThrough };
/// ```
/// ```
/// # use rutile_backend::{Branch, CodeOffset, JumpShape, Patchable};
/// Branch::Call { to: Patchable(CodeOffset(64)) };
/// Branch::Jump { to: Patchable(CodeOffset(64)), shape: JumpShape::FallsThrough };
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branch {
    /// Leaves the middle of a block.
    Guard {
        condition: Condition,
        to: Patchable,
    },
    Call {
        to: Patchable,
    },
    Jump {
        to: Patchable,
        shape: JumpShape,
    },
    If {
        condition: Condition,
        then: Patchable,
        otherwise: Patchable,
        shape: IfShape,
    },
}

const _: () = assert!(size_of::<Branch>() == 12);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JumpShape {
    Jumps,
    FallsThrough,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfShape {
    JumpsToBoth,
    FallsToThen,
    FallsToOtherwise,
}

impl Branch {
    pub fn targets(mut self) -> impl Iterator<Item = Patchable> {
        self.targets_mut().map(|target| target.copied()).into_iter().flatten()
    }

    fn targets_mut(&mut self) -> [Option<&mut Patchable>; 2] {
        match self {
            Self::Guard { to, .. } | Self::Call { to } | Self::Jump { to, .. } => [Some(to), None],
            Self::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
        }
    }

    /// The same branch, aimed at `new` where it was aimed at `old`.
    pub fn retargeted(mut self, old: Patchable, new: Patchable) -> Self {
        self.targets_mut().into_iter().flatten().filter(|target| **target == old).for_each(|target| *target = new);
        self
    }

    /// The shorter branch that reaches `target` by falling through, if there is one.
    pub fn falling_to(self, target: Patchable) -> Option<Self> {
        match self {
            Self::Jump { to, shape: JumpShape::Jumps } => Some(Self::Jump { to, shape: JumpShape::FallsThrough }),
            Self::If { condition, then, otherwise, shape: IfShape::JumpsToBoth } => {
                let shape = if target == then { IfShape::FallsToThen } else { IfShape::FallsToOtherwise };
                Some(Self::If { condition, then, otherwise, shape })
            }
            _ => None,
        }
    }
}
