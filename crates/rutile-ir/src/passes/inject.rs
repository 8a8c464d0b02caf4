//! For `--fail-guards`: gives each exit a second guard, which fails when a counter runs out.

use std::sync::OnceLock;

use crate::data::{Exit, Graph, Op, Predicate, Reason, SnapshotId, Test, Type};

/// This runs after the other passes, so the snapshots are those of real code.
pub fn fail_guards(graph: &mut Graph, counter: usize) {
    for block in graph.reachable() {
        for value in std::mem::take(&mut graph[block].insts) {
            // The exit to a path that never ran is right only if that path is taken, and a call that has returned waits no more.
            let is_exit = |&id: &SnapshotId| {
                graph.code[id].point.reason != Reason::Unreached && !matches!(graph.code[value].op, Op::Returned(_))
            };
            let Some(snapshot) = graph.code[value].op.snapshot().filter(is_exit) else {
                graph[block].insts.push(value);
                continue;
            };
            let mut snapshot = graph.code[snapshot].clone();
            snapshot.point.reason = Reason::Injected;
            let exit = Exit::Deopt(graph.code.add_snapshot(snapshot));
            graph[block].insts.push(value);
            graph.append(block, Op::Guard(Test::that(Predicate::CountsDown(counter)), exit), Type::NOTHING);
        }
    }
}

static PLANTED: OnceLock<&str> = OnceLock::new();

/// Plants a bug in a pass of the checking build, for the fuzzer to find. `is_wanted` is asked about each by name.
pub fn plant(is_wanted: impl Fn(&str) -> bool) {
    ["join", "making", "lookup"].into_iter().filter(|&name| is_wanted(name)).for_each(|name| _ = PLANTED.set(name));
}

pub(super) fn is_planted(name: &str) -> bool {
    cfg!(debug_assertions) && PLANTED.get() == Some(&name)
}
