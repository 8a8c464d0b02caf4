//! What a jump can aim at. The target's type alone decides how the jump is encoded.

use ir::Reason;

/// A place in the code space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct CodeOffset(pub u32);

impl std::ops::Add<usize> for CodeOffset {
    type Output = Self;

    fn add(self, bytes: usize) -> Self {
        Self(self.0 + bytes as u32)
    }
}

/// Where one instruction ends, and where it can lead.
pub struct Successors {
    pub end: CodeOffset,
    pub falls_through: bool,
    /// The target of a jump or a call. Only the shared routines jump through a pointer.
    pub target: Option<CodeOffset>,
}

/// A place in the code that is being assembled. A jump to it has no padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub(super) usize);

/// A shared routine, or other code that will stay the jump's target. A jump to it has no padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixed(pub CodeOffset);

/// A stub or a block, which the jump may later be aimed away from. A jump to it has a fixed size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patchable(pub CodeOffset);

/// The way to the interpreter. A jump to it has no padding, and is never patched.
///
/// It is made with a reason:
/// ```
/// # use rutile_backend::{CodeOffset, SideExit}; use ir::Reason;
/// assert_eq!(SideExit::new(CodeOffset(64), Reason::Overflow).reason(), Reason::Overflow);
/// ```
/// and in no other way:
/// ```compile_fail,E0061
/// # use rutile_backend::{CodeOffset, SideExit};
/// SideExit::new(CodeOffset(64));
/// ```
/// ```compile_fail,E0451
/// # use rutile_backend::{CodeOffset, SideExit}; use ir::Reason;
/// SideExit { stub: CodeOffset(64), reason: Reason::Overflow };
/// ```
/// Exits are counted when they are taken, by the code that rebuilds the frame. So counting neither changes the target
/// nor adds an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SideExit {
    stub: CodeOffset,
    reason: Reason,
}

impl SideExit {
    pub fn new(stub: CodeOffset, reason: Reason) -> Self {
        Self { stub, reason }
    }

    pub fn reason(self) -> Reason {
        self.reason
    }
}

/// One of the four kinds of target. A bare offset is not, because it does not say whether the jump may be patched:
/// ```compile_fail,E0277
/// # use rutile_backend::{CodeOffset, masm::*};
/// Masm::new(0, CodeOffset(0)).jump(CodeOffset(64));
/// ```
/// ```
/// # use rutile_backend::{CodeOffset, Patchable, masm::*};
/// Masm::new(0, CodeOffset(0)).jump(Patchable(CodeOffset(64)));
/// ```
/// Nor can another module add a kind, with its own idea of padding:
/// ```compile_fail,E0277
/// struct Padded;
/// impl rutile_backend::JumpTarget for Padded {}
/// ```
pub trait JumpTarget: sealed::Aimed {}

pub(super) mod sealed {
    use super::{CodeOffset, Label};

    pub enum Aim {
        Label(Label),
        Shortest(CodeOffset),
        FullSize(CodeOffset),
    }

    pub trait Aimed {
        fn aim(self) -> Aim;
    }
}

macro_rules! aims {
    ($($target:ty = |$it:ident| $aim:ident($at:expr);)*) => {$(
        impl JumpTarget for $target {}

        impl sealed::Aimed for $target {
            fn aim(self) -> sealed::Aim {
                let $it = self;
                sealed::Aim::$aim($at)
            }
        }
    )*};
}

aims! {
    Label = |label| Label(label);
    Fixed = |fixed| Shortest(fixed.0);
    SideExit = |exit| Shortest(exit.stub);
    Patchable = |patchable| FullSize(patchable.0);
}
