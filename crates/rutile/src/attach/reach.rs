//! What programs can reach in the compiler, and what this one has. A campaign of the fuzzer must reach all of it.

use std::collections::BTreeSet;

use crate::intrinsics;
use crate::lower::intrinsic::OwnedRow;
use crate::observe::stats::{self, Intrinsic, Path};
use crate::runtime::replacements::{self, Replacement};
use ir::Reason;

/// The names of all paths, intrinsics, replacements, and kinds of exit from either tier.
pub fn reachable() -> Vec<String> {
    let exits = Reason::ALL
        .iter()
        .flat_map(|&reason| kinds_of_exit(reason).iter().map(move |kind| format!("{kind}_{}", reason.name())));
    let intrinsics = intrinsics::rows().flat_map(OwnedRow::counters).collect::<BTreeSet<_>>().into_iter().map(name);
    // Only the checking build counts their calls.
    let replacements = replacements::ALL.iter().filter(|_| cfg!(debug_assertions)).map(title);
    Path::all().map(|(path, _)| path).chain(intrinsics).chain(replacements).chain(exits).collect()
}

/// The names of all those that this program has reached, and of the other counters that have left zero.
pub fn reached() -> Vec<String> {
    let counted = Path::all().chain(stats::snapshot()).filter(|&(_, count)| count > 0).map(|(name, _)| name);
    let replacements = replacements::ALL.iter().filter(|it| it.links().any(|link| link.taken() > 0)).map(title);
    counted.chain(stats::intrinsics().into_keys().map(name)).chain(replacements).collect()
}

fn title(replacement: &&Replacement) -> String {
    format!("{} (replacement)", replacement.name)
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
    match intrinsic {
        Intrinsic::Inline { owner, name, arguments, takes_more } => {
            format!("{owner}#{name}/{arguments}{}", if takes_more { "+" } else { "" })
        }
        Intrinsic::Framed { owner, name } => format!("{owner}#{name} (framed)"),
        Intrinsic::Loop { owner, name, arguments, source, is_inlined } => {
            format!("{owner}#{name}/{arguments} ({}loop over {source})", if is_inlined { "inlined " } else { "" })
        }
    }
}
