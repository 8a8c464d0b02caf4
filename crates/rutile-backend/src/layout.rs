//! The order of a region's blocks: loops in one piece, and what seldom runs out of their way.

use ir::{BlockId, Cfg, Effect, End, Graph};

/// Marks the blocks that are expected to run seldom, or to cost so much that a jump does not matter.
pub fn mark_cold(graph: &mut Graph, cfg: &Cfg) {
    let is_slow = |graph: &Graph, block: BlockId| {
        matches!(graph[block].end, End::Deopt(_))
            || graph[block].insts.iter().any(|&value| graph.code[value].op.effect() == Effect::RunsRuby)
    };
    for &block in &cfg.order {
        let forward = cfg.predecessors(block).iter().filter(|&&from| !cfg.is_back_edge(from, block));
        let follows_cold = block != BlockId::ENTRY && forward.clone().all(|&from| graph[from].is_cold);
        // However seldom a turn leaves its loop, that is the way to all that follows.
        let leaves_loop = forward.clone().any(|&from| cfg.loop_depth(from) > cfg.loop_depth(block));
        graph[block].is_cold = (graph[block].is_cold || follows_cold) && !leaves_loop;
        graph[block].is_cold |= matches!(graph[block].end, End::Deopt(_)) && block != BlockId::ENTRY;
        if let End::If(_, [then, otherwise]) = graph[block].end {
            for (side, other) in [(then, otherwise), (otherwise, then)] {
                let rejoins =
                    matches!(graph[other].end, End::Goto(..)) && cfg.loop_depth(side) == cfg.loop_depth(other);
                graph[side].is_cold |=
                    rejoins && is_slow(graph, side) && !is_slow(graph, other) && !graph[other].is_cold;
            }
        }
    }
}

/// A reverse postorder in which each loop's blocks are together.
pub fn order(graph: &Graph, cfg: &Cfg) -> Vec<BlockId> {
    graph.ordered_by(|block| 2 * cfg.loop_depth(block) + usize::from(!graph[block].is_cold))
}
