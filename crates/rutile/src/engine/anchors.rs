//! Anchors: the places where a region can start, and the counters that tier 1's code winds down there.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use super::allowance::milliseconds;
use super::code::{Destination, RegionId};
use super::{Engine, Unit, settings};
use vm::{Iseq, IseqKind, Pc};

/// How deep an ISEQ's loops may nest. Each may have a region, and each region must settle all the loops inside it.
const NESTING_LIMIT: u16 = 16;

/// The start of a method, a block or a loop. Until it is hot, only its two counters change, so a fork shares the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Anchor {
    pub pc: Pc,
    pub copy: u16,
    counters: u32,
    pub region: Option<RegionId>,
    pub attempts: u8,
    /// The anchor has been found hot, or something hot is inside it.
    pub is_hot: bool,
}

impl Anchor {
    pub fn is_at(iseq: Iseq, unit: &Unit, pc: Pc) -> bool {
        unit.flow.starts_loop(pc) || (iseq.kind() != IseqKind::Script && iseq.is_entry(pc))
    }

    pub fn place(&self) -> (Pc, u16) {
        (self.pc, self.copy)
    }
}

/// Words that generated code can count in. They are given out in pairs, and the first pair is for `--fail-guards`.
pub struct Counters {
    all: &'static [AtomicI32],
    used: u32,
}

impl Counters {
    pub(super) fn new(all: &'static [AtomicI32]) -> Self {
        Self { all, used: 2 }
    }

    pub(super) fn start_over(&mut self) {
        *self = Self::new(self.all);
    }

    fn take_pair(&mut self) -> Option<u32> {
        let first = Some(self.used).filter(|&first| first as usize + 2 < self.all.len())?;
        self.used += 2;
        Some(first)
    }

    /// A new counter at zero, with room to count in 64 bits.
    pub fn take_wide(&mut self) -> Option<&'static AtomicI32> {
        let all = self.all;
        self.take_pair().map(|first| &all[first as usize]).inspect(|counter| counter.store(0, Relaxed))
    }

    pub fn for_failing_guards(&self) -> &'static AtomicI32 {
        &self.all[0]
    }

    /// How many more times the anchor is passed before tier 2 is asked.
    pub fn countdown(&self, anchor: &Anchor) -> &'static AtomicI32 {
        &self.all[anchor.counters as usize]
    }

    /// When its countdown was last set, above a bit for whether that has ever run out.
    pub fn stamp(&self, anchor: &Anchor) -> &'static AtomicI32 {
        &self.all[anchor.counters as usize + 1]
    }

    /// Whether some anchor of the unit has run often enough for the ISEQ to be worth inlining.
    pub(super) fn is_warm(&self, unit: &Unit) -> bool {
        let threshold = settings().region_threshold();
        let runs = |anchor: &Anchor| threshold - self.countdown(anchor).load(Relaxed);
        let has_run_out = |anchor: &Anchor| self.stamp(anchor).load(Relaxed) & 1 != 0;
        unit.find_anchor(|anchor| has_run_out(anchor) || runs(anchor) > threshold / 8).is_some()
    }
}

impl Engine {
    pub(super) fn may_optimize_in(&self, unit: &Unit) -> bool {
        self.may_optimize() && unit.flow.nesting <= NESTING_LIMIT
    }

    /// The address of the countdown for a block that starts here, if it should count.
    pub fn counter_for(&mut self, iseq: Iseq, Destination { pc, copy, .. }: Destination) -> Option<usize> {
        let unit = &self.units[iseq];
        (self.may_optimize_in(unit) && Anchor::is_at(iseq, unit, pc)).then_some(())?;
        let is_hot = unit.surrounds_hot_code;
        let anchor = unit.anchor(pc, copy).or_else(|| {
            let anchor = Anchor { pc, copy, counters: self.counters.take_pair()?, region: None, attempts: 0, is_hot };
            let wait = if is_hot { settings().brief_wait() } else { settings().region_threshold() };
            self.counters.countdown(&anchor).store(wait, Relaxed);
            self.counters.stamp(&anchor).store((milliseconds() << 1) as i32, Relaxed);
            self.units[iseq].put_anchor(anchor);
            Some(anchor)
        })?;
        Some(self.counters.countdown(&anchor).as_ptr() as usize)
    }
}
