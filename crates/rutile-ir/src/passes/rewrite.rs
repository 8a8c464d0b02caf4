//! What passes share: replacing values, and facts that hold below the block that they were learned in.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::data::{BlockId, Cfg, End, Graph, Op, Predicate, Test, Type, Val};

pub enum Edit {
    Keep,
    Remove,
    /// Removes the instruction, and has its uses take this value.
    Replace(Val),
}

/// Replaces values for a pass that visits blocks in reverse postorder, and so meets a value before its uses.
#[derive(Default)]
pub struct Rewriter {
    replaced: Vec<Option<Val>>,
}

impl Rewriter {
    pub fn replace(&mut self, old: Val, new: Val) {
        self.replaced.resize(self.replaced.len().max(old.index() + 1), None);
        self.replaced[old.index()] = Some(new);
    }

    pub fn is_empty(&self) -> bool {
        self.replaced.is_empty()
    }

    pub fn find(&self, mut value: Val) -> Val {
        while let Some(&Some(new)) = self.replaced.get(value.index()) {
            value = new;
        }
        value
    }

    /// Shows `visit` each instruction, with its operands up to date.
    pub fn block(&mut self, graph: &mut Graph, block: BlockId, mut visit: impl FnMut(&mut Graph, Val) -> Edit) {
        let mut insts = std::mem::take(&mut graph[block].insts);
        insts.retain(|&value| {
            if !self.is_empty() {
                graph.code.rename(value, &mut |operand| *operand = self.find(*operand));
            }
            match visit(graph, value) {
                Edit::Keep => return true,
                Edit::Remove => {}
                Edit::Replace(new) => self.replace(value, new),
            }
            false
        });
        graph[block].insts = insts;
        graph.rename_end(block, &mut |operand| *operand = self.find(*operand));
    }
}

/// Has a block that ends in a test go one way only.
pub fn settle_branch(graph: &mut Graph, block: BlockId, decide: impl FnOnce(&Graph, Test) -> Option<bool>) {
    if let End::If(test, [then, otherwise]) = graph[block].end
        && let Some(passes) = decide(graph, test)
    {
        graph[block].end = End::Goto(if passes { then } else { otherwise }, Vec::new());
    }
}

/// The test that has passed when `block` is reached, if it is a branch's target.
pub fn test_on_entry(graph: &Graph, cfg: &Cfg, block: BlockId) -> Option<Test> {
    let End::If(test, [then, _]) = graph[*cfg.predecessors(block).first()?].end else { return None };
    Some(if block == then { test } else { !test })
}

/// The test without what it was told of its operand, which changes only its code.
pub fn bare(test: Test) -> Test {
    let predicate = match test.predicate {
        Predicate::Is(value, _, wanted) => Predicate::Is(value, Type::ANY, wanted),
        Predicate::HasShape(value, _, shape) => Predicate::HasShape(value, Type::ANY, shape),
        predicate => predicate,
    };
    Test { predicate, ..test }
}

/// A key that is equal for operations that give the same result from the same memory.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Meaning {
    Passes(Test),
    Overflowing(Op),
    Flonum(Val),
    Result(Op),
}

impl Meaning {
    pub fn of(op: &Op) -> Self {
        match *op {
            Op::Guard(test, _) => Self::Passes(bare(test)),
            Op::Fixnum(op, a, b, Some(_)) => Self::Overflowing(Op::Fixnum(op, a, b, None)),
            Op::BoxFlonum(double, _) => Self::Flonum(double),
            Op::Select(test, a, b) => Self::Result(Op::Select(bare(test), a, b)),
            _ => Self::Result(op.clone()),
        }
    }
}

/// A map whose entries hold in the blocks that their own block dominates.
pub struct Scoped<K, V> {
    entries: FxHashMap<K, Vec<(BlockId, V)>>,
}

impl<K, V> Default for Scoped<K, V> {
    fn default() -> Self {
        Self { entries: FxHashMap::default() }
    }
}

impl<K: Eq + Hash, V: Copy> Scoped<K, V> {
    /// A lookup tries this many of a key's latest entries, and its first, so that its time is bounded.
    const SEARCHED: usize = 16;

    pub fn insert(&mut self, block: BlockId, key: K, value: V) {
        self.entries.entry(key).or_default().push((block, value));
    }

    /// The latest entry that holds in `block`.
    pub fn get(&self, cfg: &Cfg, block: BlockId, key: &K) -> Option<V> {
        let entries = self.entries.get(key)?;
        let mut searched = entries.iter().rev().take(Self::SEARCHED).chain(entries.first());
        searched.find(|(home, _)| cfg.dominates(*home, block)).map(|&(_, value)| value)
    }
}
