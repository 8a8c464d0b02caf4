//! What a block version does around calls and allocations.
//!
//! Its one frame is real and its locals are written through, so it has no frame to push and no local to store.

use super::{VersionMode, edges};
use crate::lower::builder::Builder;
use crate::lower::builder::mode::FrameSync;
use ir::{Predicate, Reason, Slot, Test, Val};

impl FrameSync for VersionMode {
    fn show_frames(&self, _: &mut Builder) {}

    fn store_locals(&self, _: &mut Builder) {}

    fn store_shared_locals(&self, _: &mut Builder) {}

    fn store_surviving_locals(&self, _: &mut Builder, _: Option<u8>) {}

    fn need_room(&self, b: &mut Builder, slots: usize) {
        b.exit_unless(Test::that(Predicate::HasRoom(slots as u32)), Reason::StackLimit);
    }

    fn before_call(&self, b: &mut Builder) {
        edges::release_registers(b);
    }

    fn prepare_for_hooks(&self, _: &mut Builder) {}

    fn keep_for_hooks(&self, _: &mut Builder, _: Val) {}

    /// The receiver is pinned if its shape is known. The slow path of an inline allocation pins it by itself.
    fn pinned_by_allocation(&self, b: &mut Builder, is_inline: bool) -> Vec<Val> {
        let has_shape = !is_inline && edges::slot_facts(b, Slot::Receiver).shape.is_some();
        has_shape.then(|| b.read(Slot::Receiver)).into_iter().collect()
    }

    /// Compaction can move an object to a slot of another size, which changes its shape. Only the receiver is sure to
    /// have been pinned.
    fn after_allocation(&self, b: &mut Builder) {
        let shape = edges::slot_facts(b, Slot::Receiver).shape;
        b.revise_facts(|facts| facts.shape = None);
        edges::slot_facts(b, Slot::Receiver).shape = shape;
    }
}
