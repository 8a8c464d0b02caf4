//! Tier 2's passes. They read nothing of the VM, so they can run on any thread.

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

pub use inject::{fail_guards, plant};

use crate::data::{Cfg, Graph};

/// Something that a pass has achieved. Remarks are counted, so that a test can show that a program met the pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remark {
    Hoisted,
    ForwardedLoad,
    RemovedAllocation,
    /// An object is made only where it escapes.
    DelayedAllocation,
    /// An object passes through a join without being made.
    JoinedObject,
    RemovedOverflowCheck,
    RemovedBoundsCheck,
}

/// What a pass works on.
pub struct Work<'a> {
    pub graph: &'a mut Graph,
    /// As of the start of the pass.
    pub cfg: &'a Cfg,
    pub remarks: &'a mut Vec<Remark>,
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
    pub fn apply(self, graph: &mut Graph, remarks: &mut Vec<Remark>) -> Option<()> {
        Cfg::of(graph).map(|cfg| self.apply_with(graph, &cfg, remarks))
    }

    fn apply_with(self, graph: &mut Graph, cfg: &Cfg, remarks: &mut Vec<Remark>) {
        (self.run)(Work { graph, cfg, remarks });
        if cfg!(debug_assertions) {
            crate::verify::verify_graph(graph).unwrap_or_else(|problem| panic!("after {}: {problem}", self.name));
        }
    }
}

/// `show` sees the region after each pass.
pub fn optimize(graph: &mut Graph, remarks: &mut Vec<Remark>, show: &mut dyn FnMut(&str, &Graph)) -> Option<()> {
    let mut cfg = Cfg::of(graph)?;
    let mut run = |graph: &mut Graph, remarks: &mut Vec<Remark>, passes: &[Pass]| {
        for pass in passes {
            if !cfg.is_current(graph) {
                cfg = Cfg::of(graph)?;
            }
            pass.apply_with(graph, &cfg, remarks);
            show(pass.name, graph);
        }
        Some(())
    };
    run(graph, remarks, &[SIMPLIFY, FOLD, NUMBER, MEMORY, TYPES, FOLD, NUMBER])?;
    if escape::has_work(graph) {
        run(graph, remarks, &[SIMPLIFY, ESCAPE, SIMPLIFY, TYPES, FOLD, NUMBER, FOLD])?;
    }
    run(graph, remarks, &[SIMPLIFY, HOIST, MEMORY, FOLD, NUMBER, RANGES, FOLD, SIMPLIFY, DEAD])
}
