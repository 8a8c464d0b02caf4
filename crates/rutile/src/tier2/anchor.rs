//! Where regions can start, and when one is worth making.

use std::sync::LazyLock;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::{RegionId, State};
use crate::stats::Counter;
use crate::tier1::allowance::{self, Expense};
use crate::tier1::{self, BlockId, Destination, Jit, Unit};
use crate::vm::layout::BUILTIN_INLINE_BLOCK;
use crate::vm::{self, ControlFrame, Iseq, IseqKind, Pc};

/// By default, code is hot if it runs this often within this many milliseconds. Whatever runs at all in a server would
/// reach any count in the end.
const THRESHOLD: u32 = 2000;
const WINDOW: u32 = 100;
/// It may take one part in this many of the time, and this many microseconds at a stretch.
const TIME_SHARE: u64 = 10;
const SAVINGS: u64 = 10_000;
/// An anchor gets at most this many regions. Each waits longer than the last, and is dropped less readily.
const ATTEMPT_LIMIT: u8 = 16;
/// How far up the stack to look for the frame that a block is written in.
const FRAMES_SEARCHED: usize = 4;

/// The start of a method, a block or a loop. Until it is hot, only its two counters change, so a fork shares the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Anchor {
    pub(super) pc: Pc,
    pub(super) copy: u16,
    /// The next one holds when this one was last set, above a bit for whether it has ever run out.
    pub(super) counter: u32,
    region: Option<RegionId>,
    pub(super) attempts: u8,
    /// It has been found hot, or something hot is inside it.
    is_hot: bool,
}

impl Anchor {
    pub fn place(&self) -> (Pc, u16) {
        (self.pc, self.copy)
    }
}

fn milliseconds() -> u32 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_millis() as u32
}

pub fn is_anchor(iseq: Iseq, unit: &Unit, pc: Pc) -> bool {
    unit.flow.starts_loop(pc) || (iseq.kind() != IseqKind::Script && iseq.is_entry(pc))
}

fn update(unit: &Unit, pc: Pc, copy: u16, change: impl FnOnce(&mut Anchor)) -> Option<Anchor> {
    let before = unit.find_anchor(|anchor| anchor.place() == (pc, copy))?;
    let mut anchor = before;
    change(&mut anchor);
    if anchor != before {
        unit.put_anchor(anchor);
    }
    Some(anchor)
}

/// For a block whose counter has run out, in a frame that is complete. Returns where to go on.
pub fn on_hot(frame: ControlFrame, block: BlockId, depth: u16) -> usize {
    let (start, Destination { pc, copy, .. }) =
        tier1::read(|jit| (jit.space.region.address(jit.block(block).start), jit.block(block).destination));
    tier1::write(|jit| {
        let Some(anchor) = update(jit.unit(frame.iseq()), pc, copy, |_| {}) else { return };
        jit.stamp(&anchor).fetch_or(1, Relaxed);
        allowance::pay_for_runs(if anchor.is_hot { jit.soon() } else { jit.threshold() }, jit.unit(frame.iseq()));
        let wait = jit.consider(frame, block, anchor, depth);
        jit.space.region.counter(anchor.counter).store(wait, Relaxed);
    });
    start
}

impl Jit {
    pub(super) fn threshold(&self) -> i32 {
        self.options.opt_threshold.unwrap_or(THRESHOLD) as i32
    }

    /// How long a hot anchor waits before it asks again.
    pub(super) fn soon(&self) -> i32 {
        (self.threshold() / 4).max(1)
    }

    /// How long the code around something hot runs before it asks, to gain a profile.
    fn brief_wait(&self) -> i32 {
        self.threshold() / 256 + 1
    }

    fn stamp(&self, anchor: &Anchor) -> &'static AtomicI32 {
        self.space.region.counter(anchor.counter + 1)
    }

    /// The address of the counter for a block that starts here, if it should count.
    pub(crate) fn counter_for(
        &mut self,
        iseq: Iseq,
        unit: &Unit,
        Destination { pc, copy, .. }: Destination,
    ) -> Option<usize> {
        (self.may_optimize_in(unit) && is_anchor(iseq, unit, pc)).then_some(())?;
        let anchor = update(unit, pc, copy, |_| {}).or_else(|| {
            let counter = self.regions.new_counter(2)?;
            let is_hot = unit.surrounds_hot_code.get();
            self.space
                .region
                .counter(counter)
                .store(if is_hot { self.brief_wait() } else { self.threshold() }, Relaxed);
            let anchor = Anchor { pc, copy, counter, region: None, attempts: 0, is_hot };
            self.stamp(&anchor).store((milliseconds() << 1) as i32, Relaxed);
            unit.put_anchor(anchor);
            Some(anchor)
        })?;
        Some(self.space.region.counter(anchor.counter).as_ptr() as usize)
    }

    pub(crate) fn is_warm(&self, unit: &Unit) -> bool {
        let runs = |anchor: &Anchor| self.threshold() - self.space.region.counter(anchor.counter).load(Relaxed);
        let has_run_out = |anchor: &Anchor| self.stamp(anchor).load(Relaxed) & 1 != 0;
        unit.find_anchor(|anchor| has_run_out(anchor) || runs(anchor) > self.threshold() / 8).is_some()
    }

    /// Takes the next step towards a region. Returns what the counter should be set to.
    fn consider(&mut self, frame: ControlFrame, block: BlockId, anchor: Anchor, depth: u16) -> i32 {
        let (iseq, threshold) = (frame.iseq(), self.threshold());
        let (unit, soon) = (self.unit(iseq), self.soon());
        let is_busy = !self.finish_job();
        let mut region = anchor.region.filter(|&id| self.regions[id].state != State::Dropped);
        if region.is_none() {
            if !self.may_optimize() || anchor.attempts == ATTEMPT_LIMIT || unit.is_declined.get() || self.is_full() {
                return i32::MAX;
            }
            let now = milliseconds() << 1 | 1;
            let elapsed = now.wrapping_sub(self.stamp(&anchor).swap(now as i32, Relaxed) as u32) >> 1;
            let is_hot = anchor.is_hot || self.options.opt_threshold.is_some() || elapsed <= WINDOW;
            update(unit, anchor.pc, anchor.copy, |anchor| anchor.is_hot = is_hot);
            if !is_hot || vm::c_calls_are_traced() {
                return threshold;
            }
            if is_busy || !self.can_afford_region() {
                return soon;
            }
            self.warm_surroundings(frame, anchor);
            region = self.start_region(iseq, anchor, depth);
            update(unit, anchor.pc, anchor.copy, |anchor| {
                (anchor.region, anchor.attempts) = (region, anchor.attempts + 1)
            });
        }
        match region.map(|id| (id, self.regions[id].state)) {
            Some((_, State::Pending)) => soon,
            // Other versions of the block come here at once, and are led there too.
            Some((id, State::Installed(_))) if self.open_gate(block, id).is_ok() => 0,
            Some((id, _)) => self.regions[id].rearm,
            None => i32::MAX,
        }
    }

    /// By default, tier 2 takes a bounded share of the time, so that it cannot spoil a warm-up. The hottest anchors ask
    /// most often, and so are served first.
    fn can_afford_region(&mut self) -> bool {
        let spent = (Counter::RegionTime.get() + Counter::OptimizeTime.get()) / 1000;
        let allowed = u64::from(milliseconds()) * 1000 / TIME_SHARE + SAVINGS;
        // Time that went unused is not saved up beyond that.
        self.regions.forfeited = self.regions.forfeited.max(allowed.saturating_sub(spent + SAVINGS));
        self.options.opt_threshold.is_some()
            || (spent + self.regions.forfeited < allowed && Expense::Region.is_affordable())
    }

    /// The code around a hot loop or block counts few turns of its own, but a region of it would inline them.
    fn warm_surroundings(&mut self, frame: ControlFrame, anchor: Anchor) {
        let iseq = frame.iseq();
        let callers = std::iter::successors(Some(frame), |frame| frame.ruby_caller()).skip(1);
        let is_loop = self.unit(iseq).flow.starts_loop(anchor.pc);
        let around = match iseq.kind() {
            _ if iseq.has_builtin_attribute(BUILTIN_INLINE_BLOCK) => {
                frame.ruby_caller().and_then(|caller| Some((caller.iseq(), caller.pc()?)))
            }
            _ if is_loop => Some((iseq, anchor.pc)),
            IseqKind::Block => {
                let home = callers.take(FRAMES_SEARCHED).find(|caller| Some(caller.iseq()) == iseq.parent());
                home.and_then(|home| Some((home.iseq(), home.pc()?)))
            }
            _ => None,
        };
        // Code that has not run natively yet is brought forward, unless the user has said when to compile.
        let is_open = |&(iseq, _): &(Iseq, Pc)| self.options.call_threshold.is_none() || Unit::of(iseq).is_some();
        let Some((iseq, pc)) = around.filter(is_open) else { return };
        let unit = self.unit(iseq);
        let start = unit.flow.loop_around(pc).unwrap_or(Pc::START);
        match update(unit, start, 0, |outer| outer.is_hot = true) {
            Some(outer) if outer.attempts == 0 => {
                self.space.region.counter(outer.counter).fetch_min(self.brief_wait(), Relaxed);
            }
            Some(_) => {}
            None => {
                unit.surrounds_hot_code.set(true);
                tier1::hasten(iseq);
            }
        }
    }
}
