//! Makes an object only on the paths where something outside the region can reach it.
//!
//! A *walk* follows each new object through the region (`walk`), and keeps its words as values (`objects`). Where paths meet,
//! those become parameters (`joins`). Where the object escapes, it is made at the last place before that where code may
//! allocate (`making`). Snapshots say how to make the rest after all.
//!
//! A walk cannot look ahead, so it only drafts its changes (`draft`). If it meets something that it should have known
//! earlier, it notes that in the plan, and the next walk starts from there.

mod draft;
mod joins;
mod making;
mod objects;
mod reading;
mod walk;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Work;
use crate::data::{BlockId, Graph, Op, Val};
use objects::ObjectContents;
use walk::Walk;

/// After this many walks, an object that escapes anywhere is made where it was. After twice as many, all are.
const PATIENCE: usize = 5;

/// What one walk learns for the next. An object is named by its `New`, or by the parameter that it has passed through.
#[derive(Default)]
struct EscapePlan {
    /// The objects that stay as they are.
    kept: FxHashSet<Val>,
    /// Each `MayAllocate` that is to make an object, with that object.
    made_at: FxHashMap<Val, Vec<Val>>,
    /// At how many places each object is made.
    places: FxHashMap<Val, u8>,
    /// The headers of loops, with each older object that they write to.
    written: FxHashSet<(BlockId, Val)>,
    /// The parameters of loops that get a virtual object along some edges only, and what that is like.
    partial: FxHashMap<Val, Rc<ObjectContents>>,
    is_impatient: bool,
    has_changed: bool,
}

pub fn has_work(graph: &Graph) -> bool {
    let mut insts = graph.reachable().into_iter().flat_map(|block| &graph[block].insts);
    insts.any(|&value| matches!(graph.code[value].op, Op::New(..) | Op::MayAllocate(_)))
}

pub fn run(Work { graph, cfg, remarks }: Work) {
    let mut plan = EscapePlan::default();
    graph.code.end_ordering();
    for walks in 0..2 * PATIENCE {
        (plan.is_impatient, plan.has_changed) = (walks >= PATIENCE, false);
        let draft = Walk::new(graph, cfg, &mut plan).run();
        if !plan.has_changed {
            return draft.apply(graph, remarks);
        }
    }
}
