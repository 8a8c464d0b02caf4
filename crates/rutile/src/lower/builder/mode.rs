//! What a lowering may ask about the kind of code that is being built. Each question names a capability, not a tier.

use super::Builder;

#[allow(dead_code, reason = "lowerings still ask `is_region`")]
impl Builder<'_> {
    /// Whether a frame is waiting for this code, so that `sample` and `samples` have live values to give.
    pub fn has_samples(&self) -> bool {
        !self.is_region()
    }

    /// Whether calls and iterators can be inlined at all. `wants_to_inline` decides about one callee.
    pub fn can_inline(&self) -> bool {
        self.is_region()
    }

    /// Whether a pass will remove the objects that do not escape, so that it pays to build them in IR.
    pub fn removes_allocations(&self) -> bool {
        self.is_region()
    }

    /// Whether a poll here is a call of the VM, after which the instruction cannot start over.
    pub fn polls_by_calling(&self) -> bool {
        !self.is_region() && !self.may_bet()
    }

    /// Makes sure that the VM's stack has room for the inlined frames, if there are any, before the VM pushes another.
    pub fn need_room_for_inlined_frames(&mut self) {
        if self.is_region() {
            self.need_room(1);
        }
    }
}
