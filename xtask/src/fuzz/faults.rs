//! Shows that the fuzzer has teeth: with a guard or an invalidation disabled, it must find a difference.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use anyhow::{Result, ensure};

use super::judge::{Engine, Fault, Setup};
use super::seeds::Seeds;
use super::{Options, generate};

/// The values of `RUTILE_FAULT` that the checking build honours.
pub const NAMES: &[&str] = &[
    "class_guard",
    "shape_guard",
    "overflow_guard",
    "range_guard",
    "read_only_guard",
    "length_guard",
    "identity_guard",
    "method_invalidation",
    "constant_invalidation",
    "operator_invalidation",
    "singleton_invalidation",
    "escape_invalidation",
    "tracing_invalidation",
    "join_pass",
    "making_pass",
    "lookup_pass",
];

/// No `names` means all of them.
pub fn hunt(setup: &Setup, options: &Options, seeds: &Seeds, names: &[String]) -> Result<()> {
    let mut missed = Vec::new();
    for &fault in NAMES.iter().filter(|&fault| names.is_empty() || names.iter().any(|name| name == fault)) {
        match find(setup, options, seeds, fault)? {
            Some(finding) => println!("{fault:<22} {finding}"),
            None => {
                println!("{fault:<22} not found in {} programs", options.count);
                missed.push(fault);
            }
        }
    }
    let hint = if options.build.no_build { " (only a checking build has faults; is the one in lib/ one?)" } else { "" };
    ensure!(missed.is_empty(), "planted faults went unnoticed: {}{hint}", missed.join(", "));
    Ok(())
}

fn find(setup: &Setup, options: &Options, seeds: &Seeds, fault: &str) -> Result<Option<String>> {
    let finding = OnceLock::new();
    seeds.each(setup, |judge, seed| {
        let program = generate::program(seed);
        for Engine { options, .. } in options.engines_for(seed) {
            let planted = Engine { options, fault: Some(Fault::Planted(fault)) };
            let Some(difference) = judge.compare(&program, planted)? else { continue };
            // A program that differs anyway says nothing about this fault.
            if judge.compare(&program, Engine { options, fault: None })?.is_none() {
                let summary: String = difference.to_string().chars().take_while(|&c| c != '\n').take(80).collect();
                finding.get_or_init(|| format!("found by seed {seed}: {summary}"));
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(finding.into_inner())
}
