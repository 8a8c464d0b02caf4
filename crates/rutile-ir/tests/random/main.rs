//! Runs seeded random regions before and after each pass, and after each step of the pipeline, and compares the runs.
//!
//! `IR_SEEDS=FIRST..END` tries other regions than the usual ones.

mod generate;
mod heap;
mod interpret;

use std::collections::BTreeMap;
use std::ops::Range;

use interpret::{Event, Trace};
use rutile_ir::passes::{self, Pass, Remark};
use rutile_ir::{Graph, Reason, verify_graph};

const SEEDS: Range<u64> = 0..200;
/// How many states of memory each region is run on.
const INPUTS: u64 = 3;
const PASSES: [Pass; 9] = {
    use passes::*;
    [SIMPLIFY, TYPES, FOLD, NUMBER, MEMORY, ESCAPE, HOIST, RANGES, DEAD]
};

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("IR_SEEDS") else { return SEEDS };
    let parsed = range.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    parsed.expect("IR_SEEDS is FIRST..END")
}

/// How a run of the optimized region agrees with that of the original.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Agreement {
    /// It makes the same calls and leaves in the same way, with the same values and visible memory at each.
    Exact,
    /// A hoisted guard fails. The original makes the same calls, and then passes that loop's entry in the same state,
    /// so tier 1 would go on from there as the original does.
    LeavesAtLoopEntry,
    /// The original leaves to box a Float, which a pass may do without. The same calls come first.
    GoesOnUnboxed,
}

fn agreement(original: &Trace, optimized: &Trace) -> Option<Agreement> {
    let (last, calls) = optimized.events.split_last()?;
    let (original_last, original_calls) = original.events.split_last()?;
    if optimized.events == original.events {
        return Some(Agreement::Exact);
    }
    let is_that_entry = |(count, exit): &(usize, Event)| *count == calls.len() && exit == last;
    if original_calls.starts_with(calls) && original.loop_entries.iter().any(is_that_entry) {
        return Some(Agreement::LeavesAtLoopEntry);
    }
    let is_boxing = matches!(original_last, Event::Deopt(Reason::Float, ..));
    (is_boxing && calls.starts_with(original_calls)).then_some(Agreement::GoesOnUnboxed)
}

/// A random region, and how it runs.
struct Original {
    seed: u64,
    graph: Graph,
    text: String,
    /// With the input of each.
    runs: Vec<(u64, Trace)>,
}

impl Original {
    fn generate(seed: u64) -> Self {
        // The test harness shows this if a pass panics.
        println!("seed {seed}");
        let source = generate::region(seed);
        let graph: Graph = source.parse().unwrap_or_else(|problem| panic!("{problem}\n{source}"));
        assert_eq!(verify_graph(&graph), Ok(()), "{source}");
        let run = |input| interpret::run(&graph, input).unwrap_or_else(|problem| panic!("{problem}\n{graph}"));
        let runs = (seed * INPUTS..(seed + 1) * INPUTS).map(|input| (input, run(input))).collect();
        Self { seed, text: graph.to_string(), graph, runs }
    }

    /// Panics unless `optimized` agrees on every input. `before` is the text that the pass was given.
    fn compare(&self, pass: &str, before: &str, optimized: &Graph) -> Vec<Agreement> {
        let fail = |problem: String| -> ! {
            panic!("\nbefore {pass}\n{before}\nafter {pass}\n{optimized}\nseed {}, {pass}: {problem}", self.seed)
        };
        let compare = |(input, expected): &(u64, Trace)| {
            let actual = interpret::run(optimized, *input).unwrap_or_else(|problem| fail(problem));
            agreement(expected, &actual).unwrap_or_else(|| {
                let mut pairs = expected.events.iter().zip(&actual.events);
                let (expected, actual) = pairs.find(|(a, b)| a != b).expect("each run ends with its way out");
                fail(format!("the runs part ways\nexpected {expected:?}\n  actual {actual:?}"))
            })
        };
        self.runs.iter().map(compare).collect()
    }
}

/// Counts of what happened, which show that the regions put the passes to the test.
#[derive(Debug, Default)]
struct Tally(BTreeMap<String, usize>);

impl Tally {
    fn add(&mut self, name: impl Into<String>) {
        *self.0.entry(name.into()).or_default() += 1;
    }

    /// Each count must reach this percentage of the number of regions. A few seeds that are run again need not reach everything.
    fn assert_at_least(&self, percent: usize, names: impl IntoIterator<Item = impl AsRef<str>>) {
        let least = if seeds().count() < SEEDS.count() { 0 } else { seeds().count() * percent / 100 };
        for name in names {
            assert!(self.0.get(name.as_ref()).unwrap_or(&0) >= &least, "{} is too rare: {self:#?}", name.as_ref());
        }
    }
}

#[test]
fn each_pass_keeps_what_a_region_does() {
    let mut changed = Tally::default();
    for original in seeds().map(Original::generate) {
        for pass in PASSES {
            let mut graph = original.graph.clone();
            pass.apply(&mut graph, &mut Vec::new()).expect("each loop has one way in");
            if graph.to_string() != original.text {
                original.compare(pass.name, &original.text, &graph);
                changed.add(pass.name);
            }
        }
    }
    println!("{changed:?}");
    changed.assert_at_least(15, PASSES.map(|pass| pass.name));
}

#[test]
fn each_step_of_the_pipeline_keeps_what_a_region_does() {
    let mut tally = Tally::default();
    for original in seeds().map(Original::generate) {
        let (mut graph, mut remarks, mut text) = (original.graph.clone(), Vec::new(), original.text.clone());
        let mut agreements = Vec::new();
        let mut compare = |pass: &str, graph: &Graph| {
            let before = std::mem::replace(&mut text, graph.to_string());
            if before != text {
                agreements = original.compare(pass, &before, graph);
                tally.add(pass);
            }
        };
        passes::optimize(&mut graph, &mut remarks, &mut compare).expect("each loop has one way in");
        agreements.iter().for_each(|agreement| tally.add(format!("{agreement:?}")));
        remarks.iter().for_each(|remark| tally.add(format!("{remark:?}")));
        for (_, trace) in &original.runs {
            tally.add(if let Some(Event::Deopt(reason, ..)) = trace.events.last() { reason.name() } else { "return" });
        }
    }
    println!("{tally:?}");
    let remarks = {
        use Remark::*;
        [Hoisted, ForwardedLoad, RemovedAllocation, RemovedOverflowCheck, RemovedBoundsCheck]
    };
    tally.assert_at_least(15, PASSES.map(|pass| pass.name));
    tally.assert_at_least(25, remarks.map(|remark| format!("{remark:?}")));
    tally.assert_at_least(10, ["DelayedAllocation", "JoinedObject"]);
    tally.assert_at_least(200, ["Exact"]);
    tally.assert_at_least(25, ["return", "unreached"]);
    tally.assert_at_least(1, ["LeavesAtLoopEntry", "overflow", "class", "range", "float", "invalidated"]);
}

/// A region that has been printed and parsed prints as before, and runs as before.
#[test]
fn text_loses_nothing_that_a_run_shows() {
    for Original { mut graph, seed, .. } in seeds().step_by(4).map(Original::generate) {
        // The passes make forms that the generator does not write.
        passes::optimize(&mut graph, &mut Vec::new(), &mut |_, _| {}).expect("each loop has one way in");
        let text = graph.to_string();
        let parsed: Graph = text.parse().unwrap_or_else(|problem| panic!("{problem}\n{text}"));
        assert_eq!(parsed.to_string(), text);
        let events = |graph| interpret::run(graph, seed).map(|trace| trace.events);
        assert_eq!(events(&parsed), events(&graph), "{text}");
    }
}
