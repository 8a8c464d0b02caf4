//! Whether an object lacks a method, and has no way to claim it. That is how most conversions, and many questions, end.
//!
//! It takes four lookups. So the answer is kept as a mark on the missing name, until any of the three hooks changes.

use std::sync::LazyLock;

use super::Resolved;
use crate::handles::{Class, Id};

/// The methods through which an object can claim others.
pub struct MethodHooks {
    pub respond_to: Id,
    pub respond_to_missing: Id,
    pub method_missing: Id,
}

pub static METHOD_HOOKS: LazyLock<MethodHooks> = LazyLock::new(|| MethodHooks {
    respond_to: Id::named("respond_to?"),
    respond_to_missing: Id::named("respond_to_missing?"),
    method_missing: Id::named("method_missing"),
});

impl MethodHooks {
    pub(super) fn contains(&self, name: Id) -> bool {
        [self.respond_to, self.respond_to_missing, self.method_missing].contains(&name)
    }
}

const ABSENT: u8 = 1;
const HOOKED: u8 = 2;

impl Resolved {
    /// Whether this, which `name` found in `class`, is no method, and each hook is as Kernel and BasicObject have it.
    #[inline(always)]
    pub fn is_absent(&self, class: Class, name: Id) -> bool {
        self.is_missing() && if self.marks() == 0 { note_hooks(class, name) } else { self.marks() == ABSENT }
    }
}

#[cold]
fn note_hooks(class: Class, name: Id) -> bool {
    let hooks = &*METHOD_HOOKS;
    let is = |hook, test: fn(Resolved) -> bool| Resolved::recall(class, hook).is_some_and(test);
    let is_absent = is(hooks.respond_to, |it| it.is_kernels() && it.is_public())
        && is(hooks.respond_to_missing, |it| it.is_kernels())
        && is(hooks.method_missing, |it| it.is_basic_or_missing());
    Resolved::add_marks(class, name, if is_absent { ABSENT } else { HOOKED });
    is_absent
}
