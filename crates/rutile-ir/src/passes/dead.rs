//! Removes the instructions and parameters that nothing needs. It comes last, so it removes loop entries too.

use super::Work;
use super::simplify::{arguments, remove_param};
use crate::data::{BlockId, Effect, End, Op, Val};

pub fn run(Work { graph, cfg, .. }: Work) {
    let mut params: Vec<Option<(BlockId, usize)>> = vec![None; graph.code.size()];
    let mut pending: Vec<Val> = Vec::new();
    for &block in &cfg.order {
        graph[block].params.iter().enumerate().for_each(|(index, param)| params[param.index()] = Some((block, index)));
        let matters = |op: &Op| op.effect() > Effect::None && !matches!(op, Op::LoopEntry(..));
        pending.extend(graph[block].insts.iter().filter(|&&value| matters(&graph.code[value].op)));
        if !matches!(graph[block].end, End::Goto(..)) {
            pending.extend(graph[block].end.uses(&graph.code));
        }
    }

    let mut is_live = vec![false; graph.code.size()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_live[value.index()], true) {
            pending.extend(graph.code.uses(value));
            params[value.index()]
                .into_iter()
                .for_each(|(block, index)| pending.extend(arguments(graph, cfg, block, index)));
        }
    }

    for &block in &cfg.order {
        graph[block].insts.retain(|value| is_live[value.index()]);
        for index in (0..graph[block].params.len()).rev() {
            if !is_live[graph[block].params[index].index()] {
                remove_param(graph, cfg, block, index);
            }
        }
    }
}
