//! What a collection leaves of the code.
//!
//! The *remains* are the instructions that a waiting frame can reach before it comes to a block, a stub or a region's exit.
//! They are found by following the machine code from each word on a stack that points into it.
//! Where they end, the frame is completed, and goes on in new code. So no new code leads to old, and no old code is patched.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Code, Destination, RegionId, Stub, VersionId};
use crate::host::pages::page_size;
use backend::{CodeOffset, patch};
use ir::{FrameState, Place, Reason};
use vm::Pc;

/// How many collections there had been when some code was made.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Generation(u32);

/// Where old code ends, in a call to the stub routine.
#[derive(Clone)]
pub struct Landing {
    pub pc: Pc,
    pub state: FrameState<Place>,
    pub exit: Option<Reason>,
}

#[derive(Default)]
pub struct Remains {
    /// By number. Generations share no page.
    pages: BTreeMap<usize, Generation>,
    landings: BTreeMap<CodeOffset, Landing>,
}

/// What following the code finds.
#[derive(Default)]
struct Reached {
    remains: Remains,
    blocks: Vec<VersionId>,
    regions: Vec<RegionId>,
}

impl Code {
    /// Throws away all but what these addresses can reach. Returns the generations that some code is left of.
    pub(in crate::engine) fn start_over(&mut self, roots: Vec<CodeOffset>) -> FxHashSet<Generation> {
        let Reached { remains, blocks, regions } = self.follow(roots);
        self.lead_to_stub_routine(&blocks);
        self.space.start_over(remains.pages.keys().copied());
        self.regions.start_over(regions);
        (self.contexts, self.blocks, self.suspended) = Default::default();
        (self.epoch, self.remains) = (VersionId::FIRST, remains);
        self.generation.0 += 1;
        self.remains.pages.values().copied().collect()
    }

    /// The bytes of the pages that old code keeps.
    pub fn remains_size(&self) -> usize {
        self.remains.pages.len() * page_size()
    }

    /// `None` unless old code ends there.
    pub fn landing_at(&self, at: CodeOffset) -> Option<Landing> {
        self.remains.landings.get(&at).cloned()
    }

    /// `None` where no code is.
    fn generation_at(&self, at: CodeOffset) -> Option<Generation> {
        let old =
            || self.remains.pages.get(&(at.0 as usize / page_size())).copied().filter(|_| !self.space.is_routine(at));
        self.space.is_current(at).then_some(self.generation).or_else(old)
    }

    /// A word that only looks like a return address keeps a little too much.
    fn follow(&self, mut pending: Vec<CodeOffset>) -> Reached {
        let (mut reached, mut seen) = (Reached::default(), FxHashSet::default());
        while let Some(at) = pending.pop() {
            let Some(generation) = self.generation_at(at).filter(|_| seen.insert(at.0)) else { continue };
            let block = self.block_at(at).filter(|&id| self.block(id).start == at);
            let step = patch::follow(&self.space.pages.read(at), at);
            // A call to a routine may go through a relay, which must stay too.
            let end = if let Some(landing) = self.landing(at, block) {
                pending.extend(block.map(|_| self.space.stub_entry(at).0).or(step.target));
                reached.remains.landings.insert(at, landing);
                reached.blocks.extend(block);
                patch::end(at)
            } else if let Some(region) = self.regions.with_exit_at(at) {
                pending.extend(step.target);
                reached.regions.push(region);
                patch::end(at)
            } else if self.space.stub(at).is_some() {
                at + 1
            } else {
                pending.extend(step.target.into_iter().chain(step.falls_through.then_some(step.end)));
                step.end
            };
            let bytes = [at, CodeOffset(end.0 - 1)].into_iter();
            let pages =
                bytes.filter(|&at| self.generation_at(at) == Some(generation)).map(|at| at.0 as usize / page_size());
            reached.remains.pages.extend(pages.map(|page| (page, generation)));
        }
        reached
    }

    fn landing(&self, at: CodeOffset, block: Option<VersionId>) -> Option<Landing> {
        let landing = |to: Destination, exit| Landing { pc: to.pc, state: self.contexts.get(to.context).state, exit };
        match (block, self.space.stub(at)) {
            (Some(id), _) => Some(landing(self.block(id).destination, None)),
            (_, Some(Stub::Lazy { to, .. })) => Some(landing(to, None)),
            (_, Some(Stub::Exit { to, reason })) => Some(landing(to, Some(reason))),
            // Only the start of a block leads to its counter.
            (_, Some(Stub::Hot(_) | Stub::Unused)) => None,
            (None, None) => self.landing_at(at),
        }
    }
}
