//! Lays the results out as Markdown: one table for speed once warm, one for the first iteration and memory.

use super::catalog::SETS;
use super::engine::Engine;
use super::stats;
use super::turns::{self, Outcome, Run};

const LEGEND: &str =
    "Times are medians ± the standard deviation. `a vs b` is b's time over a's: above 1, a is faster.\n";

pub fn render(engines: &[Engine], outcomes: &[Outcome]) -> String {
    let results = Results { engines, outcomes };
    let warm = [results.labels(), results.per_engine("ms", time), results.ratios("", Run::speedup_over)];
    let first = results.ratios(", first iteration", Run::first_speedup_over);
    let cold = [results.labels(), first, results.per_engine("peak MiB", peak_rss)];
    format!("{}\n{}\n{LEGEND}", markdown(&warm.concat()), markdown(&cold.concat()))
}

/// A heading, a cell for each benchmark, and perhaps a cell for each mean.
type Column = Vec<String>;

struct Results<'a> {
    engines: &'a [Engine],
    outcomes: &'a [Outcome],
}

impl Results<'_> {
    fn labels(&self) -> Vec<Column> {
        let names = self.outcomes.iter().map(|outcome| outcome.name.clone());
        let means = self.groups().into_iter().map(|(label, _)| label);
        vec![["benchmark".to_owned()].into_iter().chain(names).chain(means).collect()]
    }

    fn per_engine(&self, unit: &str, cell: fn(&Run) -> String) -> Vec<Column> {
        let engines = self.engines.iter().enumerate();
        engines
            .map(|(index, engine)| self.column(format!("{} ({unit})", engine.name), |runs| cell(&runs[index])))
            .collect()
    }

    fn ratios(&self, suffix: &str, ratio: fn(&Run, &Run) -> f64) -> Vec<Column> {
        let column = |(engine, baseline): (usize, usize)| {
            let heading = format!("{} vs {}{suffix}", self.engines[engine].name, self.engines[baseline].name);
            let ratio = |runs: &[Run]| ratio(&runs[engine], &runs[baseline]);
            let mut column = self.column(heading, |runs| format!("{:.2}×", ratio(runs)));
            for (_, group) in self.groups() {
                let ratios: Vec<_> = group.into_iter().map(ratio).collect();
                column.push(format!("{:.2}×", stats::geometric_mean(&ratios)));
            }
            column
        };
        turns::comparisons(self.engines.len()).into_iter().map(column).collect()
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

fn time(run: &Run) -> String {
    let deviation = stats::relative_deviation(&run.measured).map(|fraction| format!(" ± {:.1}%", fraction * 100.0));
    format!("{:.1}{}", stats::median(&run.measured) * 1e3, deviation.unwrap_or_default())
}

fn peak_rss(run: &Run) -> String {
    run.report.peak_rss().map(|bytes| format!("{:.1}", bytes as f64 / f64::from(1 << 20))).unwrap_or_default()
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
    fn outcome(name: &str, speedup: f64) -> Outcome {
        let run = |first, scale: f64| Run {
            warmup: vec![first],
            measured: [0.06, 0.08, 0.1].map(|seconds| seconds / scale).to_vec(),
            report: Report { facts: serde_json::json!({ "peak_rss": 3 << 19 }), ..Report::default() },
        };
        Outcome { name: name.into(), runs: Ok(vec![run(1.0, 1.0), run(2.0, speedup)]) }
    }

    #[test]
    fn a_failed_benchmark_is_shown_and_left_out_of_the_mean() {
        let broken = Outcome { name: "broken".into(), runs: Err(anyhow::anyhow!("crashed")) };
        let expected = "\
| benchmark              |     old (ms) |     new (ms) | new vs old |
| ---------------------- | -----------: | -----------: | ---------: |
| one                    | 80.0 ± 25.0% | 40.0 ± 25.0% |      2.00× |
| broken                 |       failed |       failed |     failed |
| two                    | 80.0 ± 25.0% | 10.0 ± 25.0% |      8.00× |
| geometric mean, 2 of 3 |              |              |      4.00× |

| benchmark              | new vs old, first iteration | old (peak MiB) | new (peak MiB) |
| ---------------------- | --------------------------: | -------------: | -------------: |
| one                    |                       0.50× |            1.5 |            1.5 |
| broken                 |                      failed |         failed |         failed |
| two                    |                       0.50× |            1.5 |            1.5 |
| geometric mean, 2 of 3 |                       0.50× |                |                |
";
        let outcomes = [outcome("one", 2.0), broken, outcome("two", 8.0)];
        assert_eq!(render(&engines(), &outcomes), format!("{expected}\n{LEGEND}"));
    }

    #[test]
    fn a_whole_set_among_other_benchmarks_gets_its_own_mean() {
        let (_, cpu) = SETS[0];
        let outcomes: Vec<_> = cpu.iter().map(|name| outcome(name, 2.0)).chain([outcome("railsbench", 0.5)]).collect();
        let text = render(&engines(), &outcomes);
        assert!(text.lines().any(|line| line.starts_with("| geometric mean, cpu") && line.ends_with(" 2.00× |")));
        assert!(!text.contains("geometric mean, web"));
    }
}
