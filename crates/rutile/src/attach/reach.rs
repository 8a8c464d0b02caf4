//! What programs can reach in the compiler, and what this one has. A campaign of the fuzzer must reach all of it.

use crate::lower;
use crate::observe::stats::{self, Intrinsic, Path};
use crate::runtime::recipes::RECIPES;
use ir::Reason;

/// The names of all paths, intrinsics, and kinds of exit from either tier.
pub fn reachable() -> Vec<String> {
    let recipes = (0..RECIPES.len()).flat_map(|index| [Intrinsic::Recipe(index), Intrinsic::Template(index)]);
    let exits = Reason::ALL
        .iter()
        .flat_map(|&reason| kinds_of_exit(reason).iter().map(move |kind| format!("{kind}_{}", reason.name())));
    let intrinsics = lower::core_rows().chain(lower::stand_ins()).chain(recipes).map(name);
    Path::all().map(|(path, _)| path).chain(intrinsics).chain(exits).collect()
}

/// The names of those that have been reached, and of the other counters that have left zero.
pub fn reached() -> Vec<String> {
    let counted = Path::all().chain(stats::snapshot()).filter(|&(_, count)| count > 0).map(|(name, _)| name);
    counted.chain(stats::intrinsics().into_keys().map(name)).collect()
}

/// Where a region deoptimizes, tier 1 as a rule compiles another attempt at the instruction.
fn kinds_of_exit(reason: Reason) -> &'static [&'static str] {
    match reason {
        Reason::Tracing | Reason::StackLimit | Reason::Once => &["exit", "deopt"],
        Reason::MemoryLimit | Reason::TimeLimit | Reason::Declined => &["exit"],
        // Only the checking build can be made to fail.
        Reason::Fault if cfg!(debug_assertions) => &["exit"],
        Reason::Fault => &[],
        Reason::Class
        | Reason::Shape
        | Reason::Identity
        | Reason::Length
        | Reason::Overflow
        | Reason::Range
        | Reason::ReadOnly
        | Reason::Cache
        | Reason::Interrupt
        | Reason::Unreached
        | Reason::Float
        | Reason::Hoisted
        | Reason::Iterator
        | Reason::Frame
        | Reason::Invalidated
        | Reason::Injected => &["deopt"],
    }
}

fn name(intrinsic: Intrinsic) -> String {
    let recipe = |index: usize, way| {
        let recipe = &RECIPES[index];
        format!("{:?}#{}/{} ({way} over {:?})", recipe.owner, recipe.names[0], recipe.arguments, recipe.source)
    };
    match intrinsic {
        Intrinsic::Row(owner, name, argc) => format!("{owner:?}#{name}/{argc}"),
        Intrinsic::StandIn(owner, name) => format!("{owner:?}#{name} (stand-in)"),
        Intrinsic::Recipe(index) => recipe(index, "recipe"),
        Intrinsic::Template(index) => recipe(index, "template"),
    }
}
