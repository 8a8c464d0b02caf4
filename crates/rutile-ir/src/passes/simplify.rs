//! Removes parameters that always get the same value, and joins blocks that always follow each other.

use super::Work;
use super::rewrite::{Edit, Rewriter};
use crate::data::{BlockId, Cfg, End, Graph, Val};

pub fn run(Work { graph, cfg, .. }: Work) {
    let mut rewriter = Rewriter::default();
    while cfg.order.iter().filter(|&&block| drop_trivial_params(graph, cfg, block, &mut rewriter)).count() > 0 {}
    cfg.order.iter().for_each(|&block| rewriter.block(graph, block, |_, _| Edit::Keep));

    let mut is_absorbed = vec![false; graph.block_count()];
    for &block in &cfg.order {
        while let End::Goto(next, _) = graph[block].end
            && !is_absorbed[block.index()]
            && cfg.predecessors(next).len() == 1
        {
            let (insts, end) = (std::mem::take(&mut graph[next].insts), graph[next].end.clone());
            graph[block].insts.extend(insts);
            graph[block].end = end;
            is_absorbed[next.index()] = true;
        }
    }
}

/// The values that a block's predecessors pass for its parameter number `index`.
pub fn arguments<'a>(graph: &'a Graph, cfg: &'a Cfg, block: BlockId, index: usize) -> impl Iterator<Item = Val> + 'a {
    cfg.predecessors(block).iter().map(move |&from| match &graph[from].end {
        End::Goto(_, values) => values[index],
        _ => unreachable!("a branch passes no values"),
    })
}

pub fn remove_param(graph: &mut Graph, cfg: &Cfg, block: BlockId, index: usize) {
    graph[block].params.remove(index);
    for &from in cfg.predecessors(block) {
        if let End::Goto(_, values) = &mut graph[from].end {
            values.remove(index);
        }
    }
}

fn drop_trivial_params(graph: &mut Graph, cfg: &Cfg, block: BlockId, rewriter: &mut Rewriter) -> bool {
    let before = graph[block].params.len();
    for index in (0..before).rev() {
        let param = graph[block].params[index];
        let mut others =
            arguments(graph, cfg, block, index).map(|value| rewriter.find(value)).filter(|&value| value != param);
        let only = others.next().filter(|&first| others.all(|other| other == first));
        drop(others);
        if let Some(only) = only {
            rewriter.replace(param, only);
            remove_param(graph, cfg, block, index);
        }
    }
    graph[block].params.len() < before
}
