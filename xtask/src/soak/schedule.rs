//! What is done to the workers, and when. A run is cut into slices, each with one disturbance.

pub const SLICES: u32 = 40;
/// Speed and memory are measured from this slice on.
pub const HALF: u32 = SLICES / 2;
/// The last slice before the final workers compact their heaps, which they then share with the parent no more.
pub const UNCOMPACTED: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Plant {
    /// A redefinition that does not take effect
    Stale,
    /// A segmentation fault in each worker
    Crash,
    /// Memory that is never freed
    Leak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Disturbance {
    Redefine,
    Compact,
    Trace,
    Restart,
    Planted(Plant),
}

impl Disturbance {
    /// Except for a restart, the method of `Soak::Control` that does it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Redefine => "redefine",
            Self::Compact => "compact",
            Self::Trace => "trace",
            Self::Restart => "restart",
            Self::Planted(Plant::Stale) => "stale",
            Self::Planted(Plant::Crash) => "crash",
            Self::Planted(Plant::Leak) => "leak",
        }
    }
}

/// Restarts end well before the half, or they would hide a leak. Tracing ends before them, since YJIT never
/// recovers its speed in a process that has been traced.
pub fn disturbance(slice: u32, plant: Option<Plant>) -> Disturbance {
    match (slice, plant) {
        (1, Some(plant @ (Plant::Stale | Plant::Crash))) | (HALF.., Some(plant @ Plant::Leak)) => {
            Disturbance::Planted(plant)
        }
        (3 | 9 | 11, _) => Disturbance::Trace,
        (6 | 14, _) => Disturbance::Restart,
        (15..=UNCOMPACTED, _) => Disturbance::Redefine,
        _ if slice.is_multiple_of(2) => Disturbance::Redefine,
        _ => Disturbance::Compact,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_workers_that_are_measured_are_warm_and_were_never_traced() {
        let last = |kind| (0..SLICES).rfind(|&slice| disturbance(slice, None) == kind).unwrap();
        assert!(last(Disturbance::Trace) < last(Disturbance::Restart));
        assert!(last(Disturbance::Restart) + SLICES / 10 < HALF);
        assert!((last(Disturbance::Restart)..=UNCOMPACTED).all(|s| disturbance(s, None) != Disturbance::Compact));
        assert!(last(Disturbance::Redefine) > HALF && last(Disturbance::Compact) > HALF);
    }
}
