//! A region's way from a hot anchor to installed code. Only the middle part runs off the VM's lock.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::job::{Job, Optimized, Task};
use super::{Anchor, Region, RegionId, State};
use crate::backend::machine::{self, Exits};
use crate::fault;
use crate::lower::{self, Request};
use crate::observe::{self, Compiled, Source};
use crate::stats::{self, Counter, Path};
use crate::tier1::{self, BLOCK_BYTES, Jit, Session, allowance};
use crate::vm::Iseq;

/// How many lost bets an anchor's first region puts up with.
const PATIENCE: usize = 16;
/// The passes and the register allocator take less than this for each IR instruction.
const MEMORY_PER_INSTRUCTION: usize = 3 << 10;

fn count_time(started: Instant) {
    let time = started.elapsed();
    [Counter::CompileTime, Counter::RegionTime].into_iter().for_each(|counter| counter.add(time.as_nanos() as u64));
    allowance::charge_for_region(time);
}

impl Jit {
    fn session(&mut self, iseq: Iseq, copy: u16) -> Session<'_> {
        Session {
            unit: self.unit(iseq),
            jit: self,
            live: None,
            iseq,
            copy,
            is_stable: true,
            is_sampled: super::is_sampled(),
            dependencies: Default::default(),
        }
    }

    /// Builds a region, and has it optimized. `None` if there can be none at this anchor.
    pub(super) fn start_region(&mut self, iseq: Iseq, anchor: Anchor, depth: u16) -> Option<RegionId> {
        let started = Instant::now();
        let heat = self.options.max_regions.and_then(|_| self.regions.new_counter(2));
        heat.into_iter().for_each(|heat| self.space.region.counter(heat).store(0, Relaxed));
        let entries = self.options.stats.then(|| Counter::OptimizedEntries.address());
        let counters: Vec<usize> =
            heat.map(|heat| self.space.region.counter(heat).as_ptr() as usize).into_iter().chain(entries).collect();
        let request = Request { iseq, pc: anchor.pc, depth, counters: &counters };
        let built = self.attempt(|jit| {
            let mut session = jit.session(iseq, anchor.copy);
            let built = lower::lower_region(&mut session, request).inspect(|_| fault::stage("tier2_lower"));
            built.map(|built| (built, session.dependencies))
        });
        tier1::release_held();
        count_time(started);
        let ((graph, mut paths), dependencies) = built.ok()??;
        self.can_finish(graph.code.size() * MEMORY_PER_INSTRUCTION).then_some(())?;
        let is_loop = self.unit(iseq).flow.starts_loop(anchor.pc);
        paths.extend(is_loop.then_some(Path::LoopRegion));

        // From here on, the end of an assumption drops the region, even while it has no code.
        let id = RegionId(self.regions.all.len() as u32);
        let rearm = (i64::from(self.soon()) << anchor.attempts).try_into().unwrap_or(i32::MAX);
        let patience = PATIENCE.min(self.threshold() as usize) << anchor.attempts;
        let (exits, activations, gates, losing_exits) = (Exits::default(), Vec::new(), Vec::new(), Vec::new());
        self.regions.all.push(Region {
            state: State::Pending,
            exits,
            activations,
            gates,
            counter: anchor.counter,
            rearm,
            heat,
            lost: 0,
            losing_exits,
            patience,
        });
        dependencies.into_iter().for_each(|dependency| self.regions.dependents.entry(dependency).or_default().push(id));

        let options = self.options;
        let dump = options.dump_ir.then(|| format!("{} @{:04}", iseq.describe(anchor.pc), anchor.pc.0));
        let failing = options.fail_guards.map(|_| self.space.region.counter(0).as_ptr() as usize);
        let task = Task { graph, paths, failing, dump };
        let at_once = options.sync || options.dump_ir || self.regions.is_threadless;
        self.regions.job = Job::start(task, id, iseq, anchor, at_once).ok();
        if self.regions.job.is_none() {
            self.regions.is_threadless = true;
            self.drop_region(id);
        }
        self.finish_job();
        Some(id)
    }

    /// Waits for the job, whose region must have been dropped.
    pub(crate) fn abandon_job(&mut self) {
        self.regions.job.take().map(Job::finish);
    }

    /// Installs the region that was being optimized, if it is ready. Returns whether another can be started.
    pub(super) fn finish_job(&mut self) -> bool {
        let Some(job) = self.regions.job.take_if(|job| job.is_done()) else { return self.regions.job.is_none() };
        let (started, id) = (Instant::now(), job.region);
        let (iseq, anchor) = (job.iseq, job.anchor);
        let installed = job
            .finish()
            .filter(|_| self.regions[id].state == State::Pending)
            .and_then(|optimized| self.attempt(|jit| jit.install_region(id, iseq, anchor, optimized)).ok()?.ok());
        if installed.is_none() {
            // It has no code, so nothing is written.
            self.drop_region(id);
        }
        count_time(started);
        true
    }

    fn install_region(
        &mut self,
        id: RegionId,
        iseq: Iseq,
        anchor: Anchor,
        Optimized { code, paths }: Optimized,
    ) -> io::Result<()> {
        self.make_room();
        self.space.reserve_stubs(code.graph.code.edge_count())?;
        let (start, routines) = (self.space.end, self.space.routines);
        let (assembled, exits) =
            machine::assemble_region(&code, start, &routines, &mut self.session(iseq, anchor.copy));
        fault::stage("tier2_assemble");
        self.space.append(start, &assembled.bytes, None)?;
        assembled.branches.into_iter().for_each(|(at, branch)| self.space.note_branch(at, branch));
        let (source, address) = (Source::Region(&code.graph), self.space.region.address(start));
        observe::compiled(&self.options, Compiled { iseq, pc: anchor.pc, source, address, bytes: &assembled.bytes });
        fault::stage("tier2_install");

        self.add_weight(self.unit(iseq), assembled.bytes.len() / BLOCK_BYTES);
        Counter::OptimizedRegions.add(1);
        Counter::RegionCodeSize.add(assembled.bytes.len() as u64);
        paths.into_iter().for_each(stats::count_path);
        self.regions.installed.push(id);
        let region = &mut self.regions[id];
        (region.state, region.exits, region.activations) = (State::Installed(start), exits, code.graph.activations);
        region.activations.shrink_to_fit();
        self.space.region.counter(region.counter).store(0, Relaxed);
        self.regions.add_exits(id);
        Ok(())
    }
}
