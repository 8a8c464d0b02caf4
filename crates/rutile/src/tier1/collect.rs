//! Giving back the memory of code.
//!
//! A collection throws away all code and every table, and what is still hot is compiled again. Only the *remains* stay:
//! the instructions that a waiting frame can reach before it comes to a block, a stub or a region's exit. They are found
//! by following the machine code from each word on a stack that points into it. Where they end, the frame is completed,
//! and goes on in new code. So no new code leads to old, and no old code is ever patched.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::time::Instant;

use rustc_hash::FxHashSet;

use super::context::Contexts;
use super::space::Stub;
use super::unit::Unit;
use super::{BlockId, Destination, Jit, referents, write};
use crate::backend::CodeOffset;
use crate::backend::machine::{self, PATCH_SIZE};
use crate::code::PAGE;
use crate::ir::{FrameState, Place, Reason};
use crate::stats::Counter;
use crate::tier2::RegionId;
use crate::vm::{self, Iseq, Pc, VmLock, sys};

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
    pub landings: BTreeMap<CodeOffset, Landing>,
}

/// What following the code finds.
#[derive(Default)]
struct Reached {
    remains: Remains,
    blocks: Vec<BlockId>,
    regions: Vec<RegionId>,
}

/// Throws away all code, but for the little that waiting frames will return to. The current frame must be complete.
pub fn collect_code() {
    write(Jit::collect);
}

/// It finishes the collector's work first, so the ISEQs are alive.
fn iseqs_with_units() -> Vec<Iseq> {
    extern "C" fn add(iseq: Iseq, all: *mut c_void) {
        if iseq.has_body() && Unit::of(iseq).is_some() {
            // SAFETY: it is the list below.
            unsafe { (*all.cast::<Vec<Iseq>>()).push(iseq) };
        }
    }
    let mut all: Vec<Iseq> = Vec::new();
    // SAFETY: `add` takes that list, and nothing raises.
    unsafe { sys::rb_jit_for_each_iseq(add, (&raw mut all).cast()) };
    all
}

impl Jit {
    pub(super) fn collect_if_due(&mut self) {
        if self.is_collection_due() {
            self.collect();
        }
    }

    fn collect(&mut self) {
        let (started, before) = (Instant::now(), self.space.size());
        if !self.space.can_be_written() {
            return self.budget.put_off();
        }
        let Some(iseqs) = vm::unless_out_of_memory(iseqs_with_units) else { return self.budget.put_off() };
        self.drop_all_regions();
        self.abandon_job();

        let mut idle: FxHashSet<usize> = iseqs.iter().map(|iseq| iseq.address()).collect();
        let mut roots = Vec::new();
        vm::scan_stacks(&VmLock::take(), |word| {
            idle.remove(&word);
            roots.extend(self.space.region.find(word));
        });
        let Reached { remains, blocks, regions } = self.follow(roots);
        self.lead_to_stub_routine(&blocks);

        let generations: FxHashSet<Generation> = remains.pages.values().copied().collect();
        for iseq in iseqs {
            let is_waiting = !idle.contains(&iseq.address());
            // SAFETY: only the remains can run, in frames that are on a stack.
            unsafe { Unit::retire(iseq, self.generation, |code| is_waiting && generations.contains(&code)) };
        }
        self.space.start_over(remains.pages.keys().copied());
        self.regions.start_over(regions);
        self.assumptions.start_over();
        referents::start_over();
        (self.contexts, self.blocks, self.remains) = (Contexts::default(), Vec::new(), remains);
        self.generation.0 += 1;

        Counter::CodeCollections.add(1);
        Counter::FreedCodeSize.add((before - self.space.size()) as u64);
        Counter::FreedPages.add(((before - self.space.size()) / PAGE) as u64);
        self.start_budget(started, self.remains.pages.len() * PAGE);
    }

    /// `None` where no code is.
    fn generation_at(&self, at: CodeOffset) -> Option<Generation> {
        let old = || self.remains.pages.get(&(at.0 as usize / PAGE)).copied().filter(|_| !self.space.is_routine(at));
        self.space.is_current(at).then_some(self.generation).or_else(old)
    }

    /// A word that only looks like a return address keeps a little too much.
    fn follow(&self, mut pending: Vec<CodeOffset>) -> Reached {
        let (mut reached, mut seen) = (Reached::default(), FxHashSet::default());
        while let Some(at) = pending.pop() {
            let Some(generation) = self.generation_at(at).filter(|_| seen.insert(at.0)) else { continue };
            let block = self.block_at(at).filter(|&id| self.block(id).start == at);
            let end = if let Some(landing) = self.landing(at, block) {
                reached.remains.landings.insert(at, landing);
                reached.blocks.extend(block);
                at + PATCH_SIZE
            } else if let Some(region) = self.regions.with_exit_at(at) {
                reached.regions.push(region);
                at + PATCH_SIZE
            } else if self.space.stub(at).is_some() {
                at + 1
            } else {
                let step = machine::follow(&self.space.region.read(at), at);
                pending.extend(step.target.into_iter().chain(step.falls_through.then_some(step.end)));
                step.end
            };
            let bytes = [at, CodeOffset(end.0 - 1)].into_iter();
            let pages = bytes.filter(|&at| self.generation_at(at) == Some(generation)).map(|at| at.0 as usize / PAGE);
            reached.remains.pages.extend(pages.map(|page| (page, generation)));
        }
        reached
    }

    fn landing(&self, at: CodeOffset, block: Option<BlockId>) -> Option<Landing> {
        let landing = |to: Destination, exit| Landing { pc: to.pc, state: self.contexts.get(to.context).state, exit };
        match (block, self.space.stub(at)) {
            (Some(id), _) => Some(landing(self.block(id).destination, None)),
            (_, Some(Stub::Lazy { to, .. })) => Some(landing(to, None)),
            (_, Some(Stub::Exit { to, reason })) => Some(landing(to, Some(reason))),
            // Only the start of a block leads to its counter.
            (_, Some(Stub::Hot(_) | Stub::Unused)) => None,
            (None, None) => self.remains.landings.get(&at).cloned(),
        }
    }
}
