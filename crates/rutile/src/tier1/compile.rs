//! Finds or compiles the code for a destination, and leads to it whatever asked.

use std::io;
use std::time::Instant;

use super::context::Context;
use super::link::Session;
use super::live::{self, LiveFrame};
use super::space::{self, Stub};
use super::unit::{Unit, Version};
use super::version::{self, Choice};
use super::{Block, BlockId, BlockState, Destination, Jit, allowance, invalidate};
use crate::backend::machine::{self, PATCH_SIZE};
use crate::backend::{Assembled, Branch, CodeOffset, Fixed, JumpShape, Patchable};
use crate::ir::{self, FrameState, Place, Reason};
use crate::observe::{self, Compiled, Source};
use crate::stats::Counter;
use crate::vm::Iseq;
use crate::{fault, lower};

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
    Block(BlockId),
    /// The counter at the start of a block, which has run out.
    Counter(BlockId),
}

/// A branch that is waiting for code.
#[derive(Clone, Copy)]
struct Waiting {
    stub: Patchable,
    at: CodeOffset,
    branch: Branch,
}

/// New code, in the making.
struct Output {
    start: CodeOffset,
    bytes: Vec<u8>,
    branches: Vec<(CodeOffset, Branch)>,
}

impl Output {
    fn end(&self) -> CodeOffset {
        self.start + self.bytes.len()
    }
}

impl Jit {
    /// Its tables are emptied if all code has been invalidated since they were last used.
    pub(crate) fn unit<'a>(&self, iseq: Iseq) -> &'a Unit {
        let epoch = self.assumptions.epoch();
        let unit = Unit::of(iseq).unwrap_or_else(|| {
            invalidate::notice(iseq);
            fault::stage("tier1_analyze");
            let unit = Unit::create(iseq, epoch);
            Counter::CompiledIseqs.add(1);
            unit.is_declined.update(|is_declined| is_declined || !self.options.selection.admits(iseq));
            unit
        });
        if unit.epoch.get() != epoch {
            unit.epoch.set(epoch);
            unit.clear();
        }
        unit
    }

    /// Counts new code.
    pub(crate) fn add_weight(&mut self, unit: &Unit, weight: usize) {
        self.budget.made += weight;
        unit.add_weight(weight);
    }

    /// The address to go on at, or why the interpreter must. A panic leaves the rest of the ISEQ to the interpreter.
    pub(crate) fn provide(&mut self, live: &LiveFrame, to: Destination, origin: Origin) -> Result<usize, Reason> {
        if !self.can_finish(BLOCK_MEMORY) {
            return Err(Reason::MemoryLimit);
        }
        let started = Instant::now();
        let outcome = self.attempt(|jit| jit.reach(live, to, origin));
        live::release_held();
        let time = started.elapsed();
        Counter::CompileTime.add(time.as_nanos() as u64);
        if self.options.call_threshold.is_none() {
            allowance::charge_for_block(time);
        }
        match outcome {
            Ok(Ok(code)) => Ok(self.space.region.address(code)),
            Ok(Err(error)) if error.kind() == io::ErrorKind::Unsupported => Err(Reason::Declined),
            Ok(Err(_)) => {
                self.budget.is_exhausted = true;
                Err(Reason::MemoryLimit)
            }
            Err(reason) => {
                Unit::of(live.frame.iseq())
                    .filter(|_| reason == Reason::Fault)
                    .inspect(|unit| unit.is_declined.set(true));
                Err(reason)
            }
        }
    }

    fn reach(&mut self, live: &LiveFrame, to: Destination, origin: Origin) -> io::Result<CodeOffset> {
        self.resume_suspended();
        if let Origin::Block(id) = origin
            && self.block(id).state != BlockState::Invalid
        {
            return Ok(self.block(id).start);
        }
        let (iseq, Destination { pc, copy, context }) = (live.frame.iseq(), to);
        let unit = self.unit(iseq);
        if unit.is_declined.get() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let Context { mut state, shared } = self.contexts.get(context);
        self.refresh(unit, &mut state);
        if cfg!(debug_assertions) && self.assumptions.is_single_ractor() {
            live.check(&state);
        }

        fault::stage("tier1_choose");
        let choice = if shared { self.choose(iseq, unit, pc, copy, &state) } else { Choice::New(state.clone()) };
        let waiting = self.waiting_branch(origin);
        if let Choice::Existing(id, version) = &choice
            && version::needs_no_glue(version, &state)
        {
            let code = self.block(*id).start;
            let nothing = Output { start: self.space.end, bytes: Vec::new(), branches: Vec::new() };
            return self.commit(origin, waiting, code, nothing).map(|()| code);
        }

        let (waiting, mut output) = self.start_output(waiting);
        let code = output.end();
        let is_stable = unit.versions(pc, copy).iter().filter(|&&id| self.block(id).state != BlockState::Valid).count()
            < INVALIDATION_LIMIT;
        let mut session = Session {
            jit: self,
            live: Some(live),
            iseq,
            unit,
            copy,
            is_stable,
            is_sampled: false,
            dependencies: Default::default(),
        };
        let (Choice::Existing(_, version) | Choice::New(version)) = &choice;
        if !version::needs_no_glue(version, &state) {
            let glue = lower::adapt(&mut session, iseq, pc, &state, version);
            session.assemble(Source::Glue(&glue), to, &mut output)?;
        }
        match choice {
            Choice::Existing(id, _) => {
                let mut asm = self.space.assembler(output.end());
                asm.jump(Fixed(self.block(id).start));
                output.bytes.extend(asm.finish());
                self.commit(origin, waiting, code, output)?;
            }
            Choice::New(state) => {
                let start = session.compile_block(to, &state, shared, &mut output)?;
                let dependencies = session.dependencies;
                let destination = Destination { context: self.contexts.intern(&Context { state, shared }), ..to };
                // Once it can be reached, nothing may fail before it can also be invalidated.
                self.commit(origin, waiting, code, output)?;
                self.add_weight(unit, 1);
                let block = self.add_block(Block { start, destination, state: BlockState::Valid });
                unit.add_version(Version { pc, copy, block });
                dependencies.into_iter().for_each(|dependency| self.assumptions.add(dependency, block));
            }
        }
        Ok(code)
    }

    fn add_block(&mut self, block: Block) -> BlockId {
        Counter::CompiledBlocks.add(1);
        space::grow(&mut self.blocks, 1);
        self.blocks.push(block);
        BlockId(self.blocks.len() as u32 - 1)
    }

    /// `None` if there is none to patch: another Ractor got there first, or invalidation has overwritten it.
    fn waiting_branch(&self, origin: Origin) -> Option<Waiting> {
        let Origin::Stub(stub, seen @ Stub::Lazy { at, branch, .. }) = origin else { return None };
        let block = self.block(self.block_at(at)?);
        let overwritten = block.state != BlockState::Valid && at < block.start + PATCH_SIZE;
        (self.space.stub(stub) == Some(seen) && !overwritten).then_some(Waiting { stub: Patchable(stub), at, branch })
    }

    /// If the waiting branch is the last code so far, new code starts by shortening it, and is reached by falling
    /// through. Its block must stay long enough to be invalidated.
    fn start_output(&self, waiting: Option<Waiting>) -> (Option<Waiting>, Output) {
        let is_last = |waiting: &Waiting| waiting.at + waiting.branch.encode(waiting.at).len() == self.space.end;
        let shortened = waiting
            .filter(is_last)
            .and_then(|waiting| Some(Waiting { branch: waiting.branch.falling_to(waiting.stub)?, ..waiting }));
        let (Some(Waiting { at, branch, .. }), Some(last)) = (shortened, self.blocks.last()) else {
            return (waiting, Output { start: self.space.end, bytes: Vec::new(), branches: Vec::new() });
        };
        let start = at + branch.encode(at).len();
        let mut padding = self.space.assembler(start);
        padding.nop((last.start + PATCH_SIZE).0.saturating_sub(start.0) as usize);
        (shortened, Output { start, bytes: padding.finish(), branches: Vec::new() })
    }

    /// Writes the new code, and leads the origin to `code`.
    fn commit(
        &mut self,
        origin: Origin,
        waiting: Option<Waiting>,
        code: CodeOffset,
        mut output: Output,
    ) -> io::Result<()> {
        fault::stage("tier1_link");
        let redirect = match (origin, waiting) {
            (Origin::Block(id), _) => {
                Some((self.block(id).start, Branch::Jump { to: Patchable(code), shape: JumpShape::Jumps }))
            }
            (_, Some(Waiting { stub, at, branch })) => Some((at, branch.retargeted(stub, Patchable(code)))),
            _ => None,
        };
        let patch = redirect.map(|(at, branch)| (at, branch.encode(at)));
        self.space.append(output.start, &output.bytes, patch.as_ref().map(|(at, bytes)| (*at, &bytes[..])))?;

        if let Origin::Block(id) = origin {
            self.blocks[id.0 as usize].state = BlockState::Replaced;
        }
        if let Some(waiting) = waiting {
            self.space.remove_stub(waiting.stub.0);
        }
        output.branches.extend(redirect);
        output.branches.into_iter().for_each(|(at, branch)| self.space.note_branch(at, branch));
        Ok(())
    }
}

impl Session<'_> {
    /// Returns where the block starts.
    fn compile_block(
        &mut self,
        to: Destination,
        state: &FrameState<Place>,
        is_shared: bool,
        output: &mut Output,
    ) -> io::Result<CodeOffset> {
        let (iseq, start) = (self.iseq, output.end());
        if is_shared
            && !state.after_c_method
            && let Some(counter) = self.jit.counter_for(iseq, self.unit, to)
        {
            self.jit.space.reserve_stubs(1)?;
            let hot = self.jit.space.add_stub(Stub::Hot(BlockId(self.jit.blocks.len() as u32)));
            let mut asm = self.jit.space.assembler(start);
            asm.count_down(counter);
            asm.jump_if(machine::Condition::Less, Patchable(hot));
            output.bytes.extend(asm.finish());
        }
        let function = lower::lower_block(self, iseq, to.pc, state);
        fault::stage("tier1_lower");
        self.assemble(Source::Block(&function), to, output)?;
        let mut padding = self.jit.space.assembler(output.end());
        padding.nop((start + PATCH_SIZE).0.saturating_sub(output.end().0) as usize);
        output.bytes.extend(padding.finish());
        Ok(start)
    }

    fn assemble(&mut self, source: Source<'_>, to: Destination, output: &mut Output) -> io::Result<()> {
        let (Source::Glue(function) | Source::Block(function)) = source else { unreachable!("tier 2 makes regions") };
        let routines = self.jit.space.routines;
        if cfg!(debug_assertions) {
            ir::verify(function)
                .unwrap_or_else(|problem| panic!("{problem}\n{}\n{function}", self.iseq.describe(to.pc)));
        }
        self.jit.space.reserve_stubs(function.edge_count())?;
        let Assembled { bytes, branches } = machine::assemble(function, output.end(), &routines, self);
        fault::stage("tier1_assemble");
        let address = self.jit.space.region.address(output.end());
        observe::compiled(&self.jit.options, Compiled { iseq: self.iseq, pc: to.pc, source, address, bytes: &bytes });
        output.bytes.extend(bytes);
        output.branches.extend(branches);
        Ok(())
    }
}
