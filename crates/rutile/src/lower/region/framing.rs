//! Inlined frames that have to be written anyway.
//!
//! A virtual frame is written before each call within it, and is virtual again wherever that path meets one without a call.
//! That pays only if calls are seldom. So a build adds up how often each frame is written. In the next, one that mostly is
//! gets written once, as it starts. And a method of any size that needs its frame is not worth inlining, in any region.

use super::RegionMode;
use crate::lower::builder::Builder;
use crate::observe::stats::Path;
use ir::Special;
use vm::IseqKind;

/// A frame is needed if it is written this often for each time that it runs.
const NEEDED: f32 = 0.6;
/// How many builds may be thrown away for what they show of frames.
const REBUILD_LIMIT: usize = 2;

/// How often the code writes one frame.
#[derive(Clone, Copy, Default)]
pub struct Writings {
    places: usize,
    share: f32,
    /// The part that says something of the method itself, since the region still had room to inline its callees.
    own_share: f32,
}

impl RegionMode {
    pub(super) fn note_writing(&self, b: &Builder, depth: u8) {
        let is_own = !self.is_crowded(b);
        let state = &mut *self.state();
        let inlining = &mut state.inlinings[b.frame.list[usize::from(depth)].activation.index()];
        let share = (state.path.weight.share / inlining.share).min(1.0);
        inlining.writings.places += 1;
        inlining.writings.share += share;
        inlining.writings.own_share += if is_own { share } else { 0.0 };
    }

    /// For the start of each instruction.
    pub(super) fn write_needed_frame(&self, b: &mut Builder) {
        if b.frame.is_virtual() && self.inlining_at(b, b.frame.level()).is_needed {
            b.count(Path::NeededFrame);
            b.show_frames();
        }
    }

    /// For the end of a build.
    pub(super) fn learn_of_frames(&self, b: &Builder) {
        let state = &mut *self.state();
        let mut has_learned = false;
        for (inlining, activation) in state.inlinings.iter().zip(&b.graph.activations) {
            let Writings { places, share, own_share } = inlining.writings;
            if share >= NEEDED && places > 1 {
                has_learned |= state.plans.needed_frames.insert(inlining.call.clone());
            }
            // What a method does with a block depends on the block.
            let method = activation
                .code()
                .filter(|iseq| iseq.kind() == IseqKind::Method && activation.special == Special::NoBlock);
            if let Some(mut profile) =
                method.and_then(|iseq| b.oracle.profile(iseq)).map(|profile| profile.borrow_mut())
                && own_share >= NEEDED
            {
                has_learned |=
                    !std::mem::replace(&mut profile.needs_frame, true) && profile.size() > super::inline::FRAMED_LIMIT;
            }
        }
        if has_learned && state.plans.framings < REBUILD_LIMIT {
            state.plans.framings += 1;
            state.is_unsettled = true;
        }
    }
}
