//! What `--stats` prints at exit.

use std::fmt::Write;

use super::Change;
use super::findings::{self, Cause, Finding, SlowCall};
use super::stats::{self, Counter};
use ir::Reason;

/// How many findings are shown under each heading.
const SHOWN: usize = 8;

/// `kinds` are the bytes of the largest tables.
pub fn summary(kinds: &[(&'static str, usize)]) -> String {
    let mut text = String::from("Rutile's counters:\n");
    let process = ("process_id".into(), std::process::id().into());
    [process]
        .into_iter()
        .chain(stats::snapshot())
        .for_each(|(name, count)| _ = writeln!(text, "{name:<24}{count:>14}"));

    let [locked, built, optimized] =
        [Counter::CompileTime, Counter::RegionTime, Counter::OptimizeTime].map(|time| time.get() as f64 / 1e6);
    let (all, regions) = (Counter::CodeRegionSize.get() >> 10, Counter::RegionCodeSize.get() >> 10);
    _ = writeln!(text, "Rutile's report:");
    _ = writeln!(text, "  Tier 1: {:.1} ms, {} KiB of code", locked - built, all - regions);
    _ = writeln!(
        text,
        "  Tier 2: {built:.1} ms under the VM's lock, {optimized:.1} ms optimizing, {regions} KiB of code"
    );
    let rest = crate::host::allocator::alloc_size().saturating_sub(kinds.iter().map(|(_, bytes)| bytes).sum());
    let kinds: Vec<String> = kinds
        .iter()
        .copied()
        .chain([("ISEQs and the rest", rest)])
        .map(|(kind, bytes)| format!("{kind} {}", bytes >> 10))
        .collect();
    _ = writeln!(text, "  Metadata in KiB: {}", kinds.join(", "));

    let findings = findings::all();
    let kinds = [
        Cause::Exit(Reason::Fault),
        Cause::Deopt(Reason::Fault),
        Cause::Invalidation(Change::Method),
        Cause::SlowCall(SlowCall::Other),
        Cause::Singleton,
    ];
    for heading in kinds.map(Cause::heading) {
        let mut top = findings.iter().filter(|finding| finding.cause.heading() == heading).take(SHOWN).peekable();
        top.peek().into_iter().for_each(|_| _ = writeln!(text, "  {heading}:"));
        top.for_each(|Finding { cause, place, count, .. }| {
            _ = writeln!(text, "  {count:>10}  {place}: {}", cause.explain())
        });
    }
    text
}
