//! How often tier 1's code takes each path.
//!
//! The path that a method or loop takes on its first run has no counters, and is taken to be a usual one. Each branch's arm
//! and each answer that turns up later counts down from zero. So code that always goes one way pays nothing.

use std::sync::atomic::Ordering::Relaxed;

use super::{Anchor, Engine, Unit, settings};
use crate::lower::Tallied;
use vm::{Iseq, Pc};

/// Fewer runs than this tell nothing, unless the user wants regions sooner.
const LEAST_RUNS: u32 = 200;

#[derive(Clone, Copy)]
pub struct Tally {
    pub place: (Pc, Tallied),
    counter: u32,
}

impl Engine {
    /// How often the innermost loop around `pc` has turned in tier 1, or else how often the ISEQ has been called there.
    fn runs_around(&self, unit: &Unit, pc: Pc) -> u32 {
        let start = if unit.flow.starts_loop(pc) { Some(pc) } else { unit.flow.loop_around(pc) };
        let is_around = |anchor: &&Anchor| start.map_or(!anchor.is_loop, |start| start == anchor.pc);
        let around = unit.anchors().iter().filter(is_around);
        around.fold(0, |runs, anchor| runs.saturating_add(self.counters.countdown(anchor).runs()))
    }

    /// Ractors would contend for the counters, so there are none once they are in use.
    pub fn counter_for_tally(&mut self, iseq: Iseq, pc: Pc, what: Tallied) -> Option<usize> {
        let unit = &self.units[iseq];
        let is_counted = what != Tallied::Arm || unit.flow.is_arm(pc);
        (is_counted && self.may_optimize_in(unit) && self.assumptions.is_single_ractor()).then_some(())?;
        let tally = unit.tally((pc, what)).or_else(|| {
            let unit = &self.units[iseq];
            let is_late = || !unit.profile().borrow().has_run(pc) && self.runs_around(unit, pc) > 1;
            (what != Tallied::Arm || is_late()).then_some(())?;
            let tally = Tally { place: (pc, what), counter: self.counters.take(1)? };
            self.units[iseq].add_tally(tally);
            Some(tally)
        })?;
        Some(self.counters.at(tally.counter).as_ptr() as usize)
    }

    pub fn frequency(&self, iseq: Iseq, pc: Pc, what: Tallied) -> Option<f32> {
        let unit = self.units.get(iseq)?;
        let count = self.counters.at(unit.tally((pc, what))?.counter).load(Relaxed).unsigned_abs();
        let least = LEAST_RUNS.min(settings().region_threshold().unsigned_abs());
        Some(self.runs_around(unit, pc)).filter(|&runs| runs >= least).map(|runs| count as f32 / runs as f32)
    }
}
