//! Lays the results out as Markdown.

use super::catalog::SETS;
use super::collections::Collections;
use super::contest::{self, Outcome};
use super::engine::Engine;
use super::{cold, stats, warm};

const WARM_LEGEND: &str = "\
Times are medians ± the standard deviation. `a vs b` is b's time over a's: above 1, a is faster.
Collections are those of the measured turns, process by process.
";
const COLD_LEGEND: &str = "\
Times are medians of processor time ± the standard deviation. `a over b` is a's time over b's: above 1, a costs more.
";

/// One table for speed once warm, one for the first iterations and memory, and one for the collector.
pub fn warm(engines: &[Engine], outcomes: &[Outcome<warm::Run>]) -> String {
    let results = Results { engines, outcomes };
    let speed =
        [results.labels(), results.per_engine("ms", warm_time), results.ratios("vs", "", warm::Run::speedup_over)];
    let start = [
        results.labels(),
        results.ratios("vs", ", first iteration", warm::Run::first_speedup_over),
        results.ratios("vs", ", first five", warm::Run::early_speedup_over),
        results.per_engine("peak MiB", peak_rss),
    ];
    let collector = [
        vec![results.names()],
        results.per_engine("minor", |run| per_process(run, |all| all.minor as f64)),
        results.per_engine("major", |run| per_process(run, |all| all.major as f64)),
        results.per_engine("ms collecting", |run| per_process(run, |all| all.seconds * 1e3)),
    ];
    let tables = [speed.concat(), start.concat(), collector.concat()].map(|columns| markdown(&columns));
    format!("{}\n{WARM_LEGEND}{}", tables.join("\n"), results.warnings())
}

pub fn cold(engines: &[Engine], outcomes: &[Outcome<cold::Run>]) -> String {
    let results = Results { engines, outcomes };
    let times = results.per_engine("ms", |run| time(stats::median(&run.measured), &run.measured));
    let ratios = results.ratios("over", "", |run, baseline| Some(run.cost_over(baseline)));
    format!("{}\n{COLD_LEGEND}{}", markdown(&[results.labels(), times, ratios].concat()), results.warnings())
}

/// A heading, a cell for each benchmark, and perhaps a cell for each mean.
type Column = Vec<String>;

struct Results<'a, Run> {
    engines: &'a [Engine],
    outcomes: &'a [Outcome<Run>],
}

impl<Run> Results<'_, Run> {
    fn names(&self) -> Column {
        ["benchmark".to_owned()].into_iter().chain(self.outcomes.iter().map(|outcome| outcome.name.clone())).collect()
    }

    fn labels(&self) -> Vec<Column> {
        vec![self.names().into_iter().chain(self.groups().into_iter().map(|(label, _)| label)).collect()]
    }

    fn per_engine(&self, unit: &str, cell: fn(&Run) -> String) -> Vec<Column> {
        let engines = self.engines.iter().enumerate();
        engines
            .map(|(index, engine)| self.column(format!("{} ({unit})", engine.name), |runs| cell(&runs[index])))
            .collect()
    }

    fn ratios(&self, word: &str, suffix: &str, ratio: fn(&Run, &Run) -> Option<f64>) -> Vec<Column> {
        let cell = |ratio: Option<f64>| ratio.map(|ratio| format!("{ratio:.2}×")).unwrap_or_default();
        let column = |(engine, baseline): (usize, usize)| {
            let heading = format!("{} {word} {}{suffix}", self.engines[engine].name, self.engines[baseline].name);
            let ratio = |runs: &[Run]| ratio(&runs[engine], &runs[baseline]);
            let mut column = self.column(heading, |runs| cell(ratio(runs)));
            for (_, group) in self.groups() {
                let ratios: Option<Vec<_>> = group.into_iter().map(ratio).collect();
                column.push(cell(ratios.as_deref().map(stats::geometric_mean)));
            }
            column
        };
        contest::comparisons(self.engines.len()).into_iter().map(column).collect()
    }

    /// They follow the tables, so that whoever copies those sees them.
    fn warnings(&self) -> String {
        let lines = self.outcomes.iter().flat_map(|outcome| {
            outcome.warnings.iter().map(|warning| format!("\n- Warning for {}: {warning}.", outcome.name))
        });
        lines.collect()
    }

    fn column(&self, heading: String, cell: impl Fn(&[Run]) -> String) -> Column {
        let cells = self.outcomes.iter().map(|outcome| outcome.runs.as_deref().map_or("failed".to_owned(), &cell));
        [heading].into_iter().chain(cells).collect()
    }

    /// What to take geometric means over: each whole set that ran beside other benchmarks, then everything.
    fn groups(&self) -> Vec<(String, Vec<&[Run]>)> {
        let finished = |include: &dyn Fn(&str) -> bool| -> Vec<&[Run]> {
            self.outcomes.iter().filter(|o| include(&o.name)).filter_map(|o| o.runs.as_deref().ok()).collect()
        };
        let all = finished(&|_| true);
        if all.len() < 2 || self.engines.len() < 2 {
            return Vec::new();
        }
        let mut groups = Vec::new();
        for (set, members) in SETS {
            let group = finished(&|name| members.contains(&name));
            if group.len() == members.len() && group.len() < self.outcomes.len() {
                groups.push((format!("geometric mean, {set}"), group));
            }
        }
        let label = match self.outcomes.len() {
            total if total == all.len() => "geometric mean".to_owned(),
            total => format!("geometric mean, {} of {total}", all.len()),
        };
        groups.push((label, all));
        groups
    }
}

fn time(median: f64, samples: &[f64]) -> String {
    let deviation = stats::relative_deviation(samples).map(|fraction| format!(" ± {:.1}%", fraction * 100.0));
    format!("{:.1}{}", median * 1e3, deviation.unwrap_or_default())
}

fn warm_time(run: &warm::Run) -> String {
    time(run.seconds(), &run.0.iter().flat_map(|process| process.measured.clone()).collect::<Vec<_>>())
}

fn peak_rss(run: &warm::Run) -> String {
    let bytes = run.median(|process| Some(process.report.peak_rss()? as f64));
    bytes.map(|bytes| format!("{:.1}", bytes / f64::from(1 << 20))).unwrap_or_default()
}

fn per_process(run: &warm::Run, figure: fn(Collections) -> f64) -> String {
    run.0.iter().map(|process| format!("{:.0}", figure(process.collections))).collect::<Vec<_>>().join(", ")
}

/// The first column is the longest, and the only one aligned left.
fn markdown(columns: &[Column]) -> String {
    let mut lines = vec![String::from("|"); columns[0].len() + 1];
    for (index, column) in columns.iter().enumerate() {
        let mut cells: Vec<_> = column.iter().map(|cell| cell.replace('|', "\\|")).collect();
        cells.resize(columns[0].len(), String::new());
        let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
        cells.insert(1, if index == 0 { "-".repeat(width) } else { format!("{:->width$}", ":") });
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &if index == 0 { format!(" {cell:<width$} |") } else { format!(" {cell:>width$} |") };
        }
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::super::worker::Report;
    use super::*;

    fn engines() -> [Engine; 2] {
        ["old::ruby", "new::ruby"].map(|text| Engine::parse(text).unwrap())
    }

    /// The new engine takes twice as long over the first iteration, and is `speedup` times as fast after it.
    fn outcome(name: &str, speedup: f64) -> Outcome<warm::Run> {
        let process = |first, scale: f64, major| warm::Process {
            perturbation: 1,
            warmup: vec![first, 0.0],
            measured: [0.06, 0.08, 0.1].map(|seconds| seconds / scale).to_vec(),
            collections: Collections { minor: 9, major, seconds: 0.004 },
            report: Report { facts: serde_json::json!({ "peak_rss": 3 << 19 }), ..Report::default() },
        };
        let run = |first, scale| warm::Run(vec![process(first, scale, 0), process(first, scale, 1)]);
        Outcome::new(name, Ok(vec![run(1.0, 1.0), run(2.0, speedup)]), |_| Vec::new())
    }

    #[test]
    fn a_failed_benchmark_is_shown_and_left_out_of_the_mean() {
        let broken = Outcome::new("broken", Err(anyhow::anyhow!("crashed")), |_| Vec::new());
        let expected = "\
| benchmark              |     old (ms) |     new (ms) | new vs old |
| ---------------------- | -----------: | -----------: | ---------: |
| one                    | 80.0 ± 22.4% | 40.0 ± 22.4% |      2.00× |
| broken                 |       failed |       failed |     failed |
| two                    | 80.0 ± 22.4% | 10.0 ± 22.4% |      8.00× |
| geometric mean, 2 of 3 |              |              |      4.00× |

| benchmark              | new vs old, first iteration | new vs old, first five | old (peak MiB) | new (peak MiB) |
| ---------------------- | --------------------------: | ---------------------: | -------------: | -------------: |
| one                    |                       0.50× |                  0.58× |            1.5 |            1.5 |
| broken                 |                      failed |                 failed |         failed |         failed |
| two                    |                       0.50× |                  0.61× |            1.5 |            1.5 |
| geometric mean, 2 of 3 |                       0.50× |                  0.60× |                |                |

| benchmark | old (minor) | new (minor) | old (major) | new (major) | old (ms collecting) | new (ms collecting) |
| --------- | ----------: | ----------: | ----------: | ----------: | ------------------: | ------------------: |
| one       |        9, 9 |        9, 9 |        0, 1 |        0, 1 |                4, 4 |                4, 4 |
| broken    |      failed |      failed |      failed |      failed |              failed |              failed |
| two       |        9, 9 |        9, 9 |        0, 1 |        0, 1 |                4, 4 |                4, 4 |
";
        let outcomes = [outcome("one", 2.0), broken, outcome("two", 8.0)];
        assert_eq!(warm(&engines(), &outcomes), format!("{expected}\n{WARM_LEGEND}"));
    }

    #[test]
    fn a_cold_run_shows_its_cost_and_then_the_warnings() {
        let runs = [0.2, 0.3].map(|seconds| cold::Run { measured: vec![seconds], ..cold::Run::default() });
        let outcome = Outcome::new("cold/irb", Ok(runs.into()), |_| vec!["it is odd".into()]);
        let expected = "\
| benchmark | old (ms) | new (ms) | new over old |
| --------- | -------: | -------: | -----------: |
| cold/irb  |    200.0 |    300.0 |        1.50× |
";
        assert_eq!(
            cold(&engines(), &[outcome]),
            format!("{expected}\n{COLD_LEGEND}\n- Warning for cold/irb: it is odd.")
        );
    }

    #[test]
    fn a_whole_set_among_other_benchmarks_gets_its_own_mean() {
        let (_, cpu) = SETS[0];
        let outcomes: Vec<_> = cpu.iter().map(|name| outcome(name, 2.0)).chain([outcome("railsbench", 0.5)]).collect();
        let text = warm(&engines(), &outcomes);
        assert!(text.lines().any(|line| line.starts_with("| geometric mean, cpu") && line.ends_with(" 2.00× |")));
        assert!(!text.contains("geometric mean, web"));
    }
}
