//! Tier 2: regions, optimized as a whole.
//!
//! Tier 1 counts calls and turns of loops. Where a counter runs out (`heat`), a region is built from tier 1's profile,
//! optimized on another thread (`job`), and installed. It is left by deoptimizing (`deopt`).

pub mod deopt;
mod heat;
mod job;
pub mod profilers;

pub use job::mark_job;

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::engine::code::{Region, RegionId, RegionState};
use crate::engine::{self, Anchor, BLOCK_BYTES, Compilation, Engine, Heat, allowance, settings};
use crate::host::fault;
use crate::lower::{self, RegionRequest};
use crate::observe::stats::{self, Counter, Path};
use crate::observe::{self, Piece};
use backend::{Allocated, Assembled, RegionExits};
use job::{Assignment, Job, Optimized, Task};
use vm::Iseq;

/// How many lost bets an anchor's first region puts up with.
const PATIENCE: usize = 16;
/// A region may inline until it has this many IR instructions for each run in a millisecond. More would take too long to repay.
const ROOM_BY_HEAT: usize = 100;
/// The passes and the register allocator take less than this for each IR instruction.
const MEMORY_PER_INSTRUCTION: usize = 1 << 10;

pub struct Tier2<'a> {
    pub engine: &'a mut Engine,
    worker: &'a mut Worker,
}

/// What tier 2 remembers from one hot anchor to the next.
struct Worker {
    job: Option<Job>,
    /// A thread could not be started.
    is_threadless: bool,
    /// Microseconds that tier 2 was allowed, and did not use in time.
    forfeited: u64,
}

/// The worker is locked only while the engine is being changed, so no one ever waits for it.
fn worker() -> MutexGuard<'static, Worker> {
    static WORKER: Mutex<Worker> = Mutex::new(Worker { job: None, is_threadless: false, forfeited: 0 });
    WORKER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits for the job and frees it. Its region must have been dropped.
pub fn abandon_job() {
    worker().job.take().map(Job::finish);
}

fn count_time(started: Instant) {
    let time = started.elapsed();
    [Counter::CompileTime, Counter::RegionTime].into_iter().for_each(|counter| counter.add(time.as_nanos() as u64));
    allowance::charge_for_region(time);
}

impl Tier2<'_> {
    /// Runs `work` under the VM's lock.
    pub fn with<R>(work: impl FnOnce(&mut Tier2<'_>) -> R) -> R {
        engine::write(|engine| work(&mut Tier2 { engine, worker: &mut worker() }))
    }

    /// Builds a region, and has it optimized. `None` if there can be none at this anchor.
    fn start_region(&mut self, iseq: Iseq, anchor: Anchor, depth: u16) -> Option<RegionId> {
        let (started, reports) = (Instant::now(), observe::reports());
        let heat = settings().max_regions.and_then(|_| self.engine.counters.take_wide());
        let entries = reports.stats.map(|_| Counter::OptimizedEntries.address());
        let counters: Vec<usize> = heat.map(|heat| heat.as_ptr() as usize).into_iter().chain(entries).collect();
        let room = anchor.heat.map_or(0, |Heat(heat)| usize::from(heat) * ROOM_BY_HEAT);
        let request = RegionRequest { iseq, pc: anchor.pc, depth, counters: &counters, room };
        let built = self.engine.attempt(|engine| {
            let mut compilation =
                Compilation { is_sampled: profilers::is_sampled(), ..Compilation::new(engine, iseq, anchor.copy) };
            let built = lower::lower_region(&mut compilation, request).inspect(|_| fault::stage("tier2_lower"));
            built.map(|built| (built, compilation.dependencies))
        });
        count_time(started);
        let ((graph, mut paths), dependencies) = built.ok()??;
        self.engine.can_finish(graph.code.size() * MEMORY_PER_INSTRUCTION).then_some(())?;
        paths.extend(self.engine.units[iseq].flow.starts_loop(anchor.pc).then_some(Path::LoopRegion));

        let rearm = (i64::from(settings().short_wait()) << anchor.attempts).try_into().unwrap_or(i32::MAX);
        let patience = PATIENCE.min(settings().region_threshold() as usize) << anchor.attempts;
        let region = Region::new(self.engine.counters.countdown(&anchor), rearm, heat, patience);
        let region = self.engine.code.regions.add(region, dependencies);

        let dump = reports.dump_ir.then(|| format!("{} @{:04}", iseq.describe(anchor.pc), anchor.pc.0));
        let failing = settings().fail_guards.map(|_| self.engine.counters.for_failing_guards().as_ptr() as usize);
        let assignment = Assignment { region, iseq, anchor };
        let at_once = settings().sync || reports.dump_ir || self.worker.is_threadless;
        self.worker.job = Job::start(assignment, Task { graph, paths, failing, dump }, at_once).ok();
        if self.worker.job.is_none() {
            self.worker.is_threadless = true;
            self.engine.code.drop_region(region);
        }
        self.finish_job();
        Some(region)
    }

    /// Installs the region that was being optimized, if it is ready. Returns whether another can be started.
    fn finish_job(&mut self) -> bool {
        let Some(job) = self.worker.job.take_if(|job| job.is_done()) else { return self.worker.job.is_none() };
        let (started, assignment, optimized) = (Instant::now(), job.assignment, job.finish());
        // If the region has been dropped meanwhile, even its ISEQ may be gone.
        if self.engine.code.regions[assignment.region].state == RegionState::Pending {
            let outcome =
                optimized.map(|optimized| self.engine.attempt(|engine| install(engine, assignment, optimized)));
            if !matches!(outcome, Some(Ok(Ok(())))) {
                self.engine.code.drop_region(assignment.region);
            }
        }
        count_time(started);
        true
    }
}

/// For the end of the code space.
fn assemble(compilation: &mut Compilation, code: &Allocated) -> io::Result<(Assembled, RegionExits)> {
    let space = &mut compilation.engine.code.space;
    space.reserve_stubs(code.graph.code.edge_count())?;
    let (buffer, expansion) = (space.buffer(space.end()), compilation.expansion());
    Ok(backend::assemble_region(code, buffer, &expansion, compilation))
}

fn install(engine: &mut Engine, assignment: Assignment, Optimized { code, paths }: Optimized) -> io::Result<()> {
    settings().max_regions.inspect(|&most| engine.code.make_room(most as usize));
    let mut compilation = Compilation::new(engine, assignment.iseq, assignment.anchor.copy);
    let (mut assembled, mut exits) = assemble(&mut compilation, &code)?;
    if !compilation.engine.code.space.has_room_for(assembled.bytes.len()) {
        compilation.engine.code.space.move_on(assembled.bytes.len())?;
        (assembled, exits) = assemble(&mut compilation, &code)?;
    }
    fault::stage("tier2_assemble");
    let space = &mut compilation.engine.code.space;
    let start = space.end();
    space.append(start, &assembled.bytes, None)?;
    assembled.branches.into_iter().for_each(|(at, branch)| space.note_branch(at, branch));
    compilation.announce(Piece::Region(&code.graph), assignment.anchor.pc, start, &assembled.bytes);
    fault::stage("tier2_install");

    engine.add_weight(assignment.iseq, assembled.bytes.len() / BLOCK_BYTES);
    Counter::OptimizedRegions.add(1);
    Counter::RegionCodeSize.add(assembled.bytes.len() as u64);
    paths.into_iter().for_each(stats::count_path);
    engine.code.regions.install(assignment.region, start, exits, code.graph.activations);
    Ok(())
}
