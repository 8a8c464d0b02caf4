//! Failures of Rutile's own, which the checking build makes on request and no program may notice.

use std::fmt;

use fastrand::Rng;

/// Each step that can fail, and about how often a program takes it.
const STEPS: &[(&str, u32)] = &[
    ("malloc", 100_000),
    ("malloc", 100_000),
    ("malloc", 20_000),
    ("malloc", 20_000),
    ("malloc", 5_000),
    ("mprotect", 200),
    ("thread", 2),
    ("tier1_analyze", 12),
    ("tier1_choose", 120),
    ("tier1_lower", 120),
    ("tier1_assemble", 120),
    ("tier1_link", 120),
    ("tier2_lower", 4),
    ("tier2_optimize", 4),
    ("tier2_allocate", 4),
    ("tier2_assemble", 4),
    ("tier2_install", 4),
];

/// A value of `RUTILE_FAULT`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mishap {
    step: &'static str,
    turn: u32,
    lasts: bool,
}

impl Mishap {
    pub fn for_seed(seed: u64) -> Self {
        // The program is drawn from the seed itself.
        let mut rng = Rng::with_seed(!seed);
        let (step, turns) = STEPS[rng.usize(..STEPS.len())];
        Self { step, turn: rng.u32(1..=turns), lasts: rng.bool() }
    }
}

impl fmt::Display for Mishap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}_{}{}", self.step, self.turn, if self.lasts { "+" } else { "" })
    }
}

/// Removes what Rutile says of a fault, which may be in the midst of a line. Returns whether it said anything.
pub fn remove_notices(output: &mut String) -> bool {
    let length = output.len();
    for notice in ["rutile: injected a fault in ", "rutile: not enabled: "] {
        if let Some(start) = output.find(notice) {
            let end = output[start..].find('\n').map_or(output.len(), |end| start + end + 1);
            output.replace_range(start..end, "");
        }
    }
    output.len() < length
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_notice_is_removed() {
        let mut output = "1\n2rutile: injected a fault in malloc\n3\n".to_owned();
        assert!(remove_notices(&mut output));
        assert_eq!(output, "1\n23\n");
        assert!(!remove_notices(&mut output));
    }
}
