//! Tier 2's passes. They read nothing of the VM, so they can run on any thread.
#![forbid(unsafe_code)]

mod dead;
mod effects;
mod escape;
mod fold;
mod hoist;
mod inject;
mod memory;
mod number;
mod ranges;
mod rewrite;
mod simplify;
mod types;

pub use inject::fail_guards;

use crate::ir::{self, Cfg, Graph};
use crate::stats::Path;

/// What a pass works on.
pub struct Work<'a> {
    pub graph: &'a mut Graph,
    /// As of the start of the pass.
    pub cfg: &'a Cfg,
    /// What it achieved, for tests.
    pub paths: &'a mut Vec<Path>,
}

#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    run: fn(Work),
}

macro_rules! passes {
    ($($constant:ident $name:literal $run:path;)*) => {
        $(pub const $constant: Pass = Pass { name: $name, run: $run };)*
    };
}

passes! {
    SIMPLIFY "simplify" simplify::run;
    TYPES "types" types::run;
    FOLD "fold" fold::run;
    NUMBER "number" number::run;
    MEMORY "memory" memory::run;
    ESCAPE "escape" escape::run;
    HOIST "hoist" hoist::run;
    RANGES "ranges" ranges::run;
    DEAD "dead" dead::run;
}

impl Pass {
    /// `None` if a loop has two ways in, which no pass handles.
    pub fn apply(self, graph: &mut Graph, paths: &mut Vec<Path>) -> Option<()> {
        let cfg = Cfg::of(graph)?;
        (self.run)(Work { graph, cfg: &cfg, paths });
        if cfg!(debug_assertions) {
            ir::verify_graph(graph).unwrap_or_else(|problem| panic!("after {}: {problem}", self.name));
        }
        Some(())
    }
}

/// `show` sees the region after each pass.
pub fn optimize(graph: &mut Graph, paths: &mut Vec<Path>, show: &mut dyn FnMut(&str, &Graph)) -> Option<()> {
    let mut run = |graph: &mut Graph, paths: &mut Vec<Path>, passes: &[Pass]| {
        passes.iter().try_for_each(|pass| pass.apply(graph, paths).map(|()| show(pass.name, graph)))
    };
    run(graph, paths, &[SIMPLIFY, FOLD, NUMBER, MEMORY, TYPES, FOLD, NUMBER])?;
    if escape::has_work(graph) {
        run(graph, paths, &[SIMPLIFY, ESCAPE, FOLD, NUMBER, FOLD])?;
    }
    run(graph, paths, &[SIMPLIFY, HOIST, MEMORY, FOLD, NUMBER, RANGES, FOLD, SIMPLIFY, DEAD])
}
