//! Anchors: the places where a region can start, and the counters that tier 1's code winds down there.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::allowance::{microseconds_of_work, milliseconds};
use super::code::{Destination, RegionId};
use super::{Engine, Unit, settings};
use vm::{Iseq, IseqKind, Pc};

/// How deep an ISEQ's loops may nest. Each may have a region, and each region must settle all the loops inside it.
const NESTING_LIMIT: u16 = 16;

/// The start of a method, a block or a loop. Until it is hot, only its counters change, so a fork shares the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Anchor {
    pub pc: Pc,
    pub copy: u16,
    pub is_loop: bool,
    counters: u32,
    pub region: Option<RegionId>,
    pub attempts: u8,
    /// Set once the anchor has been found hot, or something hot is inside it.
    pub heat: Option<Heat>,
}

/// How often something hot runs, in runs for each millisecond of processor time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Heat(pub u8);

/// What the whole process did while an anchor was being watched.
pub struct Lap {
    /// The processor time.
    pub elapsed: Duration,
    /// What the runs of all anchors are taken to have lasted.
    pub work: Duration,
}

impl Anchor {
    pub fn is_at(iseq: Iseq, unit: &Unit, pc: Pc) -> bool {
        unit.flow.starts_loop(pc) || (iseq.kind() != IseqKind::Script && iseq.is_entry(pc))
    }

    pub fn place(&self) -> (Pc, u16) {
        (self.pc, self.copy)
    }
}

/// How many more times an anchor is passed before tier 2 is asked.
#[derive(Clone, Copy)]
pub struct Countdown {
    left: &'static AtomicI32,
    /// What is left, plus the runs so far.
    wound: &'static AtomicI32,
}

impl Countdown {
    pub fn left(self) -> i32 {
        self.left.load(Relaxed)
    }

    pub fn set(self, runs: i32) {
        self.wound.fetch_add(runs.wrapping_sub(self.left.swap(runs, Relaxed)), Relaxed);
    }

    /// How often the anchor has been passed in tier 1.
    pub fn runs(self) -> u32 {
        self.wound.load(Relaxed).wrapping_sub(self.left()) as u32
    }
}

/// Words that generated code can count in. The first is for `--fail-guards`.
pub struct Counters {
    all: &'static [AtomicI32],
    used: u32,
}

impl Counters {
    pub(super) fn new(all: &'static [AtomicI32]) -> Self {
        Self { all, used: 1 }
    }

    pub(super) fn start_over(&mut self) {
        *self = Self::new(self.all);
    }

    /// The number of the first of that many new counters, which are zero.
    pub(super) fn take(&mut self, count: u32) -> Option<u32> {
        let new = self.all.get(self.used as usize..(self.used + count) as usize)?;
        new.iter().for_each(|counter| counter.store(0, Relaxed));
        self.used += count;
        Some(self.used - count)
    }

    pub(super) fn at(&self, number: u32) -> &'static AtomicI32 {
        &self.all[number as usize]
    }

    /// A new counter at zero, with room to count in 64 bits.
    pub fn take_wide(&mut self) -> Option<&'static AtomicI32> {
        self.used = self.used.next_multiple_of(2);
        self.take(2).map(|first| self.at(first))
    }

    pub fn for_failing_guards(&self) -> &'static AtomicI32 {
        self.at(0)
    }

    pub fn countdown(&self, anchor: &Anchor) -> Countdown {
        Countdown { left: self.at(anchor.counters), wound: self.at(anchor.counters + 1) }
    }

    /// How often the anchor has been passed since its last lap began.
    pub fn runs_in_lap(&self, anchor: &Anchor) -> u32 {
        self.countdown(anchor).runs().wrapping_sub(self.at(anchor.counters + 2).load(Relaxed) as u32)
    }

    /// Begins the next lap, and returns the last one.
    pub fn begin_lap(&self, anchor: &Anchor) -> Lap {
        let since = |index, now: u32| {
            now.wrapping_sub(self.at(anchor.counters + index).swap(now as i32, Relaxed) as u32).into()
        };
        since(2, self.countdown(anchor).runs());
        Lap {
            elapsed: Duration::from_millis(since(3, milliseconds())),
            work: Duration::from_micros(since(4, microseconds_of_work())),
        }
    }

    /// Whether some anchor of the unit has run often enough for the ISEQ to be worth inlining.
    pub(super) fn is_warm(&self, unit: &Unit) -> bool {
        let least = settings().region_threshold().unsigned_abs() / 8;
        unit.anchors().iter().any(|anchor| anchor.heat.is_some() || self.countdown(anchor).runs() > least)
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
        let (heat, is_loop) = (unit.heat_within, unit.flow.starts_loop(pc));
        let anchor = unit.anchor(pc, copy).or_else(|| {
            let anchor =
                Anchor { pc, copy, is_loop, counters: self.counters.take(5)?, region: None, attempts: 0, heat };
            let wait =
                if heat.is_some() { settings().brief_wait() } else { self.spaced(settings().region_threshold()) };
            self.counters.countdown(&anchor).set(wait);
            self.counters.begin_lap(&anchor);
            self.units[iseq].put_anchor(anchor);
            Some(anchor)
        })?;
        Some(self.counters.countdown(&anchor).left.as_ptr() as usize)
    }
}
