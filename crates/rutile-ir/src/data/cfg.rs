//! A region's predecessors, dominators and loops.

use std::ops::Range;

use smallvec::SmallVec;

use super::{BlockId, Graph};

pub struct Cfg {
    /// The reachable blocks, in reverse postorder.
    pub order: Vec<BlockId>,
    /// Inner loops come before those around them.
    pub loops: Vec<Loop>,
    nodes: Vec<Node>,
    /// Each edge, in order of its source.
    edges: Vec<(BlockId, BlockId)>,
}

pub struct Loop {
    /// The loop's blocks in reverse postorder, so the header is the first.
    pub blocks: Vec<BlockId>,
    /// The one block outside that leads to the header.
    pub entry: BlockId,
}

type Few = SmallVec<[BlockId; 4]>;

#[derive(Clone, Default)]
struct Node {
    rank: usize,
    predecessors: Few,
    dominator: Option<BlockId>,
    children: Few,
    /// The blocks that this one dominates, as a span of the dominator tree's preorder.
    span: Range<usize>,
    loop_depth: usize,
}

fn edges(graph: &Graph, order: &[BlockId]) -> impl Iterator<Item = (BlockId, BlockId)> {
    order.iter().flat_map(move |&from| graph[from].end.successors().iter().map(move |&to| (from, to)))
}

impl Cfg {
    /// Whether the region has the same edges as when this was made.
    pub fn is_current(&self, graph: &Graph) -> bool {
        self.nodes.len() == graph.block_count() && edges(graph, &self.order).eq(self.edges.iter().copied())
    }

    /// `None` if a loop can be entered other than through its header.
    pub fn of(graph: &Graph) -> Option<Self> {
        let mut cfg = Self {
            order: graph.reachable(),
            loops: Vec::new(),
            nodes: vec![Node::default(); graph.block_count()],
            edges: Vec::new(),
        };
        cfg.edges = edges(graph, &cfg.order).collect();
        for (rank, &block) in cfg.order.iter().enumerate() {
            cfg.nodes[block.index()].rank = rank;
            graph[block].end.successors().iter().for_each(|to| cfg.nodes[to.index()].predecessors.push(block));
        }
        cfg.find_dominators();
        cfg.find_loops().map(|()| cfg)
    }

    fn node(&self, block: BlockId) -> &Node {
        &self.nodes[block.index()]
    }

    /// The block's predecessors in reverse postorder, so a loop's entry comes first.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.node(block).predecessors
    }

    /// The blocks that `block` dominates immediately, in reverse postorder.
    pub fn children(&self, block: BlockId) -> &[BlockId] {
        &self.node(block).children
    }

    pub fn dominator(&self, block: BlockId) -> Option<BlockId> {
        self.node(block).dominator
    }

    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.node(above).span.contains(&self.node(below).span.start)
    }

    pub fn is_back_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.node(to).rank <= self.node(from).rank
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.predecessors(block).last().is_some_and(|&from| self.is_back_edge(from, block))
    }

    pub fn loop_depth(&self, block: BlockId) -> usize {
        self.node(block).loop_depth
    }

    /// Back edges cannot change the answer, as long as each leads to a dominator. `find_loops` checks that.
    fn find_dominators(&mut self) {
        let meet = |cfg: &Self, mut a: BlockId, mut b: BlockId| {
            while a != b {
                let later = if cfg.node(a).rank > cfg.node(b).rank { &mut a } else { &mut b };
                *later = cfg.dominator(*later).expect("the entry dominates both");
            }
            a
        };
        for block in self.order.clone() {
            let forward = self.predecessors(block).iter().copied().filter(|&from| !self.is_back_edge(from, block));
            if let Some(dominator) = forward.reduce(|a, b| meet(self, a, b)) {
                self.nodes[block.index()].dominator = Some(dominator);
                self.nodes[dominator.index()].children.push(block);
            }
        }
        let mut sizes = vec![1; self.nodes.len()];
        for &block in self.order.iter().rev() {
            self.dominator(block).inspect(|dominator| sizes[dominator.index()] += sizes[block.index()]);
        }
        self.nodes[BlockId::ENTRY.index()].span = 0..self.order.len();
        for &block in &self.order {
            let mut start = self.node(block).span.start + 1;
            for child in self.node(block).children.clone() {
                self.nodes[child.index()].span = start..start + sizes[child.index()];
                start += sizes[child.index()];
            }
        }
    }

    fn find_loops(&mut self) -> Option<()> {
        let headers: Vec<BlockId> = self.order.iter().rev().copied().filter(|&block| self.is_header(block)).collect();
        let mut owners = vec![None; self.nodes.len()];
        for header in headers {
            let (&entry, latches) = self.predecessors(header).split_first()?;
            latches.iter().all(|&latch| self.dominates(header, latch)).then_some(())?;
            let (mut blocks, mut pending) = (vec![header], latches.to_vec());
            owners[header.index()] = Some(header);
            while let Some(block) = pending.pop() {
                if owners[block.index()].replace(header) != Some(header) {
                    blocks.push(block);
                    pending.extend(self.predecessors(block));
                }
            }
            blocks.sort_unstable_by_key(|&block| self.node(block).rank);
            blocks.iter().for_each(|block| self.nodes[block.index()].loop_depth += 1);
            self.loops.push(Loop { blocks, entry });
        }
        Some(())
    }
}
