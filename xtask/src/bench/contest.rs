//! The terms on which engines are compared, and what comes of it.

use std::time::Duration;

use anyhow::Result;

use super::engine::Engine;
use super::schedule::Schedule;
use crate::ruby::Ruby;

pub struct Contest<'a> {
    pub ruby: &'a Ruby,
    pub engines: &'a [Engine],
    pub schedule: &'a Schedule,
    pub timeout: Duration,
}

/// One benchmark's result, whose `Run` is warm or cold.
pub struct Outcome<Run> {
    pub name: String,
    /// One for each engine, in order.
    pub runs: Result<Vec<Run>>,
    /// Reasons to doubt the figures.
    pub warnings: Vec<String>,
}

impl<Run> Outcome<Run> {
    pub fn new(name: &str, runs: Result<Vec<Run>>, warnings: impl FnOnce(&[Run]) -> Vec<String>) -> Self {
        Self { name: name.to_owned(), warnings: runs.as_deref().map(warnings).unwrap_or_default(), runs }
    }

    /// The benchmark's name, if it failed.
    pub fn failure(&self) -> Option<&str> {
        self.runs.is_err().then_some(&self.name)
    }
}

/// The ratios worth reporting, as (engine, baseline): each engine against the first, and the last against each.
pub fn comparisons(engine_count: usize) -> Vec<(usize, usize)> {
    let last = engine_count - 1;
    (1..=last).map(|engine| (engine, 0)).chain((1..last).map(|baseline| (last, baseline))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_engine_is_compared_with_every_other() {
        assert_eq!(comparisons(1), []);
        assert_eq!(comparisons(2), [(1, 0)]);
        assert_eq!(comparisons(4), [(1, 0), (2, 0), (3, 0), (3, 1), (3, 2)]);
    }
}
