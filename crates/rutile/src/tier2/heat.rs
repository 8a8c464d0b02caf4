//! When a region is worth making.

use std::time::Duration;

use super::Tier2;
use crate::engine::allowance::{self, Expense, milliseconds};
use crate::engine::code::{Destination, RegionState, VersionId};
use crate::engine::{Anchor, Heat, Lap, settings, waits};
use crate::observe::stats::Counter;
use vm::abi::BUILTIN_INLINE_BLOCK;
use vm::{ControlFrame, Iseq, IseqKind, Pc};

/// By default, code is hot if it does one part in this many of tier 1's work. Whatever runs at all in a server would reach any
/// plain count in the end. Work is reckoned from counts, since the same work takes longer in a process that mostly waits.
const SHARE_OF_WORK: u32 = 100;
/// It must also take one part in this many of the processor time, most of which may go elsewhere.
const SHARE_OF_TIME: u32 = 2400;
/// Both are measured over a *lap*, in which its own runs add up to this. A region costs about as much, so less would not repay one.
const LAP: Duration = Duration::from_millis(3);
/// Tier 2 may take one part in this many of the time, and this many microseconds at a stretch.
const TIME_SHARE: u64 = 10;
const SAVINGS: u64 = 10_000;
/// An anchor gets at most this many regions. Each waits longer than the last, and is dropped less readily.
const ATTEMPT_LIMIT: u8 = 16;
/// How far up the stack to look for the frame that a block is written in.
const FRAMES_SEARCHED: usize = 4;

impl Tier2<'_> {
    /// For a block whose counter has run out, in a frame that is complete and has this many values on its stack.
    pub fn on_hot(&mut self, frame: ControlFrame, block: VersionId, depth: u16) {
        let Destination { pc, copy, .. } = self.engine.code.block(block).destination;
        let unit = self.engine.prepare_unit(frame.iseq());
        let Some(anchor) = unit.anchor(pc, copy) else { return };
        allowance::pay_for_runs(self.runs_between_looks(anchor), &self.engine.units[frame.iseq()]);
        let wait = self.consider(frame, block, anchor, depth);
        self.engine.counters.countdown(&anchor).set(wait);
    }

    /// Takes the next step towards a region. Returns what the counter should be set to.
    fn consider(&mut self, frame: ControlFrame, block: VersionId, mut anchor: Anchor, depth: u16) -> i32 {
        let (iseq, soon) = (frame.iseq(), self.engine.spaced(settings().short_wait()));
        let is_busy = !self.finish_job();
        let mut region = anchor.region.filter(|&id| self.engine.code.regions[id].state != RegionState::Dropped);
        if region.is_none() {
            let is_declined = self.engine.units[iseq].is_declined;
            if !self.engine.may_optimize() || anchor.attempts == ATTEMPT_LIMIT || is_declined || self.engine.is_full() {
                return i32::MAX;
            }
            anchor.heat = anchor.heat.max(self.measure_heat(iseq, anchor));
            self.engine.units[iseq].put_anchor(anchor);
            if anchor.heat.is_none() || vm::c_calls_are_traced() {
                return self.engine.spaced(settings().region_threshold());
            }
            if is_busy || !self.can_afford_region() {
                return soon;
            }
            self.warm_surroundings(frame, anchor);
            region = self.start_region(iseq, anchor, depth);
            (anchor.region, anchor.attempts) = (region, anchor.attempts + 1);
            self.engine.units[iseq].put_anchor(anchor);
        }
        match region.map(|id| (id, self.engine.code.regions[id].state)) {
            Some((_, RegionState::Pending)) => soon,
            // Other versions of the block come here at once, and are led there too.
            Some((id, RegionState::Installed(_))) if self.engine.code.open_gate(block, id).is_ok() => 0,
            Some((id, _)) => self.engine.code.regions[id].rearm,
            None => i32::MAX,
        }
    }

    /// `None` unless a lap has just ended, of whose time the anchor's own runs are likely to have taken much.
    fn measure_heat(&self, iseq: Iseq, anchor: Anchor) -> Option<Heat> {
        if settings().opt_threshold.is_some() {
            return Some(Heat(u8::MAX));
        }
        let runs = self.engine.counters.runs_in_lap(&anchor);
        let taken = Some(allowance::time_of_run(&self.engine.units[iseq]) * runs).filter(|&taken| taken >= LAP)?;
        let Lap { work, elapsed } = self.engine.counters.begin_lap(&anchor);
        let rate = u128::from(runs) / elapsed.as_millis().max(1);
        let is_hot = taken * SHARE_OF_WORK >= work && taken * SHARE_OF_TIME >= elapsed;
        is_hot.then(|| Heat(rate.try_into().unwrap_or(u8::MAX)))
    }

    fn runs_between_looks(&self, anchor: Anchor) -> i32 {
        self.engine.spaced(if anchor.heat.is_some() { settings().short_wait() } else { settings().region_threshold() })
    }

    /// By default, tier 2 takes a bounded share of the time, so that it cannot spoil a warm-up. The hottest anchors ask
    /// most often, and so are served first.
    fn can_afford_region(&mut self) -> bool {
        let spent = (Counter::RegionTime.get() + Counter::OptimizeTime.get()) / 1000;
        let allowed = u64::from(milliseconds()) * 1000 / TIME_SHARE + SAVINGS;
        // Time that went unused is not saved up beyond that.
        self.worker.forfeited = self.worker.forfeited.max(allowed.saturating_sub(spent + SAVINGS));
        settings().opt_threshold.is_some()
            || (spent + self.worker.forfeited < allowed && Expense::Region.is_affordable(self.engine))
    }

    /// The code around a hot loop or block counts few turns of its own, but a region of it would inline them.
    fn warm_surroundings(&mut self, frame: ControlFrame, anchor: Anchor) {
        let iseq = frame.iseq();
        let callers = std::iter::successors(Some(frame), |frame| frame.ruby_caller()).skip(1);
        let around = match iseq.kind() {
            _ if iseq.has_builtin_attribute(BUILTIN_INLINE_BLOCK) => {
                frame.ruby_caller().and_then(|caller| Some((caller.iseq(), caller.pc()?)))
            }
            _ if anchor.is_loop => Some((iseq, anchor.pc)),
            IseqKind::Block => {
                let home = callers.take(FRAMES_SEARCHED).find(|caller| Some(caller.iseq()) == iseq.parent());
                home.and_then(|home| Some((home.iseq(), home.pc()?)))
            }
            _ => None,
        };
        // Code that has not run natively yet is brought forward, unless the user has said when to compile.
        let is_open =
            |&(iseq, _): &(Iseq, Pc)| settings().call_threshold.is_none() || self.engine.units.get(iseq).is_some();
        let Some((iseq, pc)) = around.filter(is_open) else { return };
        let unit = self.engine.prepare_unit(iseq);
        let Some(mut outer) = unit.anchor(unit.flow.loop_around(pc).unwrap_or(Pc::START), 0) else {
            unit.heat_within = unit.heat_within.max(anchor.heat);
            return waits::hasten(iseq);
        };
        outer.heat = outer.heat.max(anchor.heat);
        unit.put_anchor(outer);
        if outer.attempts == 0 {
            let countdown = self.engine.counters.countdown(&outer);
            countdown.set(countdown.left().min(settings().brief_wait()));
        }
    }
}
