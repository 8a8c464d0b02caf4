//! The results as a Markdown table, with a column for each engine.

use std::time::Duration;

use super::memory;
use super::trial::{Outcome, Worker};

type Cell = fn(&Outcome) -> Option<String>;

const ROWS: [(&str, Cell); 14] = [
    ("Right responses", |o| Some(o.tally.latencies.len().to_string())),
    ("Wrong responses", |o| Some(o.tally.wrong.to_string())),
    ("Lost requests", |o| Some(o.tally.lost.to_string())),
    ("Crashes", |o| Some(o.crashes.to_string())),
    ("Disturbances", |o| list(o.disturbances.iter().map(|(kind, count)| Some(format!("{count} {}", kind.name()))))),
    ("Blocks compiled by each worker", |o| each(o, |worker| Some(worker.blocks.to_string()))),
    ("Major collections of each worker", |o| each(o, |worker| Some(worker.major_collections.to_string()))),
    ("Before compacting: private (MiB)", |o| each(o, |worker| Some(format!("{:.1}", worker.uncompacted?.private)))),
    ("Last half: requests a second", |o| {
        let (latencies, time) = &o.measured;
        (!time.is_zero()).then(|| format!("{:.1}", latencies.len() as f64 / time.as_secs_f64()))
    }),
    ("Last half: median (ms)", |o| percentile(&o.measured.0, 50).map(milliseconds)),
    ("Last half: p99 (ms)", |o| percentile(&o.measured.0, 99).map(milliseconds)),
    ("Last half: growth of RSS", |o| each(o, |worker| Some(format!("{:+.1}%", memory::growth(&worker.memory)?)))),
    ("At the end: RSS (MiB)", |o| each(o, |worker| Some(format!("{:.1}", worker.memory.last()?.rss)))),
    ("At the end: private (MiB)", |o| each(o, |worker| Some(format!("{:.1}", worker.memory.last()?.private)))),
];

pub fn render(outcomes: &[Outcome]) -> String {
    let row = |name: &str, cell: Cell| {
        let cells: Vec<_> = outcomes.iter().map(|outcome| cell(outcome).unwrap_or_else(|| "-".into())).collect();
        format!("| {name} | {} |\n", cells.join(" | "))
    };
    let mut text = row("", |outcome| Some(outcome.engine.name().into())) + &row("---", |_| Some("---:".into()));
    text.extend(ROWS.map(|(name, cell)| row(name, cell)));
    for Outcome { engine, failures, .. } in outcomes {
        text.extend(failures.iter().map(|failure| format!("\n{}: {failure}\n", engine.name())));
    }
    text
}

fn list(items: impl Iterator<Item = Option<String>>) -> Option<String> {
    Some(items.collect::<Option<Vec<_>>>()?.join(", "))
}

fn each(outcome: &Outcome, figure: fn(&Worker) -> Option<String>) -> Option<String> {
    list(outcome.workers.iter().map(figure))
}

fn milliseconds(time: Duration) -> String {
    format!("{:.1}", time.as_secs_f64() * 1e3)
}

/// By nearest rank.
fn percentile(times: &[Duration], percent: usize) -> Option<Duration> {
    let index = (times.len() * percent).div_ceil(100).checked_sub(1)?;
    Some(*times.to_vec().select_nth_unstable(index).1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_the_time_that_so_many_stay_within() {
        let times: Vec<_> = (1..=200).rev().map(Duration::from_millis).collect();
        assert_eq!(percentile(&times, 99), Some(Duration::from_millis(198)));
        assert_eq!(percentile(&times[..1], 50), Some(Duration::from_millis(200)));
        assert_eq!(percentile(&[], 99), None);
    }
}
