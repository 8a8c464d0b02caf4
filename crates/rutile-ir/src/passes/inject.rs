//! For `--fail-guards`: gives each exit a second guard, which fails when a counter runs out.

use std::sync::OnceLock;

use crate::data::{Effect, Exit, Graph, Op, Predicate, Reason, SnapshotId, Test, Type};

/// A helper such as `delete`'s gives up before it changes anything. Once it has succeeded, its instruction cannot start over.
fn asks_whether_helper_acted(graph: &Graph, op: &Op) -> bool {
    let may_act = |op: &Op| matches!(op, Op::Call(..)) && (Effect::Writes..Effect::RunsRuby).contains(&op.effect());
    matches!(op, Op::Guard(test, _) if test.operands().iter().any(|&value| may_act(&graph.code[value].op)))
}

/// This runs after the other passes, so the snapshots are those of real code.
pub fn fail_guards(graph: &mut Graph, counter: usize) {
    for block in graph.reachable() {
        for value in std::mem::take(&mut graph[block].insts) {
            // The exit to a path that never ran is right only if that path is taken, and a call that has returned waits no more.
            let is_exit = |&id: &SnapshotId| {
                let (reason, op) = (graph.code[id].point.reason, &graph.code[value].op);
                reason != Reason::Unreached
                    && !matches!(op, Op::Returned(_))
                    && !(reason == Reason::Range && asks_whether_helper_acted(graph, op))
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
