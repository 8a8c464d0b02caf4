//! Tier 1: lazy basic block versioning.
//!
//! Every edge that leads to no code yet leads to a stub. Reaching one compiles one block for the context that reached
//! it, with the live frame at hand, and patches the edge.

mod emit;
pub mod heat;
mod live;

pub use live::LiveFrame;

use std::io;
use std::time::Instant;

use crate::engine::code::{Choice, Context, Destination, Stub, VersionId, VersionState, needs_no_glue};
use crate::engine::{Compilation, Engine, EntryPoint, allowance, settings};
use crate::host::fault;
use crate::lower;
use crate::observe::Piece;
use crate::observe::stats::Counter;
use backend::{Branch, CodeOffset, Fixed, JumpShape, Patchable, patch};
use emit::DraftBlock;
use ir::Reason;

/// After this many invalidations at one place, its code assumes nothing that a hook could end.
const INVALIDATION_LIMIT: usize = 8;
/// Compiling a block takes less than this, even the first of the longest ISEQ.
const BLOCK_MEMORY: usize = 8 << 20;

/// What has reached a destination that has no code yet.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    /// The VM, handing over a frame.
    Entry,
    /// A branch, through this stub.
    Stub(CodeOffset, Stub),
    /// The start of a block that was invalidated or suspended.
    Block(VersionId),
}

/// A branch that is waiting for code.
#[derive(Clone, Copy)]
struct Waiting {
    stub: Patchable,
    at: CodeOffset,
    branch: Branch,
}

pub struct Tier1<'a> {
    pub engine: &'a mut Engine,
}

impl Tier1<'_> {
    /// The code for a complete frame, which the VM or tier 2 hands over.
    pub fn enter(&mut self, live: &LiveFrame, context: &Context, at: EntryPoint) -> Result<usize, Reason> {
        self.engine.collect_if_due();
        let to = Destination { pc: at.pc, copy: at.copy, context: self.engine.code.contexts.intern(context) };
        let (iseq, code) = (live.frame.iseq(), self.provide(live, to, Origin::Entry)?);
        self.engine.prepare_unit(iseq).add_entry(at, code);
        Ok(code)
    }

    /// The address to go on at, or why the interpreter must. A panic leaves the rest of the ISEQ to the interpreter.
    pub fn provide(&mut self, live: &LiveFrame, to: Destination, origin: Origin) -> Result<usize, Reason> {
        if !self.engine.can_finish(BLOCK_MEMORY) {
            return Err(Reason::MemoryLimit);
        }
        let started = Instant::now();
        let outcome = self.engine.attempt(|engine| Tier1 { engine }.reach(live, to, origin));
        let time = started.elapsed();
        Counter::CompileTime.add(time.as_nanos() as u64);
        if settings().call_threshold.is_none() {
            allowance::charge_for_block(time);
        }
        match outcome {
            Ok(Ok(code)) => Ok(self.engine.code.space.pages.address(code)),
            Ok(Err(error)) if error.kind() == io::ErrorKind::Unsupported => Err(Reason::Declined),
            Ok(Err(_)) => {
                self.engine.note_exhaustion();
                Err(Reason::MemoryLimit)
            }
            Err(reason) => {
                if let (Reason::Fault, Some(unit)) = (reason, self.engine.units.get_mut(live.frame.iseq())) {
                    unit.is_declined = true;
                }
                Err(reason)
            }
        }
    }

    fn reach(&mut self, live: &LiveFrame, to: Destination, origin: Origin) -> io::Result<CodeOffset> {
        self.engine.code.resume_suspended();
        if let Origin::Block(id) = origin
            && self.engine.code.block(id).state != VersionState::Invalid
        {
            return Ok(self.engine.code.block(id).start);
        }
        let (iseq, Destination { pc, copy, context }) = (live.frame.iseq(), to);
        if self.engine.prepare_unit(iseq).is_declined {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let Context { mut state, shared } = self.engine.code.contexts.get(context);
        self.engine.assumptions.refresh(iseq, &mut state);
        if cfg!(debug_assertions) && self.engine.assumptions.is_single_ractor() {
            live.check(&state);
        }

        fault::stage("tier1_choose");
        let unit = &self.engine.units[iseq];
        let choice =
            if shared { self.engine.code.choose(iseq, unit, pc, copy, &state) } else { Choice::New(state.clone()) };
        let waiting = self.waiting_branch(origin);
        if let Choice::Existing(id, version) = &choice
            && needs_no_glue(version, &state)
        {
            let code = self.engine.code.block(*id).start;
            return self.commit(origin, waiting, code, None).map(|()| code);
        }

        let (waiting, mut draft) = self.start_draft(waiting);
        let code = draft.end();
        let is_stable =
            unit.versions(pc, copy).iter().filter(|&&id| !self.engine.code.is_valid(id)).count() < INVALIDATION_LIMIT;
        let mut compilation =
            Compilation { samples: Some(live), is_stable, ..Compilation::new(self.engine, iseq, copy) };
        let (Choice::Existing(_, version) | Choice::New(version)) = &choice;
        if !needs_no_glue(version, &state) {
            let glue = lower::adapt(&mut compilation, iseq, pc, &state, version);
            emit::assemble(&mut compilation, Piece::Glue(&glue), to, &mut draft)?;
        }
        match choice {
            Choice::Existing(id, _) => {
                draft.bytes.extend(patch::fixed_jump(draft.end(), Fixed(self.engine.code.block(id).start)));
                self.commit(origin, waiting, code, Some(draft))?;
            }
            Choice::New(state) => {
                let start = emit::block(&mut compilation, to, &state, shared, &mut draft)?;
                let dependencies = compilation.dependencies;
                let destination =
                    Destination { context: self.engine.code.contexts.intern(&Context { state, shared }), ..to };
                // Once it can be reached, nothing may fail before it can also be invalidated.
                self.commit(origin, waiting, code, Some(draft))?;
                self.engine.add_weight(iseq, 1);
                let block = self.engine.code.add_block(start, destination);
                self.engine.units[iseq].add_version(pc, copy, block);
                dependencies.into_iter().for_each(|dependency| self.engine.assumptions.add(dependency, block));
            }
        }
        Ok(code)
    }

    /// `None` if there is none to patch: another Ractor got there first, or invalidation has overwritten it.
    fn waiting_branch(&self, origin: Origin) -> Option<Waiting> {
        let Origin::Stub(stub, seen @ Stub::Lazy { at, branch, .. }) = origin else { return None };
        let block = self.engine.code.block(self.engine.code.block_at(at)?);
        let overwritten = block.state != VersionState::Valid && at < patch::end(block.start);
        (self.engine.code.space.stub(stub) == Some(seen) && !overwritten).then_some(Waiting {
            stub: Patchable(stub),
            at,
            branch,
        })
    }

    /// If the waiting branch is the last code so far, new code starts by shortening it, and is reached by falling
    /// through. Its block must stay long enough to be invalidated.
    fn start_draft(&self, waiting: Option<Waiting>) -> (Option<Waiting>, DraftBlock) {
        let is_last =
            |waiting: &Waiting| waiting.at + waiting.branch.encode(waiting.at).len() == self.engine.code.space.end();
        let shortened = waiting
            .filter(is_last)
            .and_then(|waiting| Some(Waiting { branch: waiting.branch.falling_to(waiting.stub)?, ..waiting }));
        let (Some(Waiting { at, branch, .. }), Some(last)) = (shortened, self.engine.code.last_block()) else {
            return (waiting, DraftBlock::at(self.engine.code.space.end()));
        };
        let start = at + branch.encode(at).len();
        (shortened, DraftBlock { bytes: patch::padding(last.start..start), ..DraftBlock::at(start) })
    }

    /// Writes the new code, if there is any, and leads the origin to `code`.
    fn commit(
        &mut self,
        origin: Origin,
        waiting: Option<Waiting>,
        code: CodeOffset,
        draft: Option<DraftBlock>,
    ) -> io::Result<()> {
        fault::stage("tier1_link");
        let replaced = if let Origin::Block(id) = origin { Some(self.engine.code.block(id).start) } else { None };
        let space = &mut self.engine.code.space;
        let redirect = match (replaced, waiting) {
            (Some(at), _) => {
                let to = Patchable(space.way_to(code, at, patch::REACH)?);
                Some((at, Branch::Jump { to, shape: JumpShape::Jumps }))
            }
            (_, Some(Waiting { stub, at, branch })) => {
                Some((at, branch.retargeted(stub, Patchable(space.way_to(code, at, branch.reach())?))))
            }
            _ => None,
        };
        let patch = redirect.map(|(at, branch)| (at, branch.encode(at)));
        let mut draft = draft.unwrap_or_else(|| DraftBlock::at(space.end()));
        space.append(draft.start, &draft.bytes, patch.as_ref().map(|(at, bytes)| (*at, &bytes[..])))?;

        if let Origin::Block(id) = origin {
            self.engine.code.note_replaced(id);
        }
        if let Some(waiting) = waiting {
            self.engine.code.space.remove_stub(waiting.stub.0);
        }
        draft.branches.extend(redirect);
        draft.branches.into_iter().for_each(|(at, branch)| self.engine.code.space.note_branch(at, branch));
        Ok(())
    }
}
