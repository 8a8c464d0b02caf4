//! A region: basic blocks with parameters.
//!
//! Constants belong to no block. A branch passes no values, and its targets have no other predecessor.

use rustc_hash::FxHashMap;

use super::{Activation, Constant, Exit, Function, Op, SnapshotId, Terminator, Test, Type, Val};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(u32);

impl BlockId {
    pub const ENTRY: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn numbered(index: usize) -> Self {
        Self(index as u32)
    }
}

/// What the way into a *frameless* region needs to know. Such a region calls itself, and writes none of the VM's frames.
///
/// Its root only stands for the frame that is waiting. The method that it runs is at depth 1.
#[derive(Clone, Copy, Debug)]
pub struct Frameless {
    /// The address of the root's first instruction.
    pub start: usize,
    /// How many locals the root has, and how many of those are parameters.
    pub locals: u8,
    pub params: u8,
    /// The most of the VM's stack that the frames of one call would take, in slots.
    pub room: u32,
    /// Whether it runs several methods, its *members*, and so must be told which.
    pub has_members: bool,
}

impl Frameless {
    /// The most parameters that a member may have.
    pub const PARAMS: usize = 5;
    /// The register for the member's number. Those before it have the receiver and the arguments.
    pub const MEMBER: u8 = 1 + Self::PARAMS as u8;
}

#[derive(Clone, Debug)]
pub struct BasicBlock {
    pub params: Vec<Val>,
    pub insts: Vec<Val>,
    pub end: End,
    pub is_cold: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum End {
    Goto(BlockId, Vec<Val>),
    /// The first block if the test passes, else the second.
    If(Test, [BlockId; 2]),
    /// Each case, in order, has the index of its target. The last target is the default.
    Switch(Val, Vec<(i64, usize)>, Vec<BlockId>),
    Deopt(SnapshotId),
    /// Returns, throws, or jumps to tier 1 with everything in the frame.
    Leave(Terminator),
}

impl End {
    pub fn successors(&self) -> &[BlockId] {
        match self {
            Self::Goto(to, _) => std::slice::from_ref(to),
            Self::If(_, targets) => targets,
            Self::Switch(.., targets) => targets,
            Self::Deopt(_) | Self::Leave(_) => &[],
        }
    }

    pub fn uses(&self, code: &Function) -> Vec<Val> {
        match self {
            Self::Goto(_, values) => values.clone(),
            Self::If(test, _) => test.operands().to_vec(),
            Self::Switch(value, ..) => vec![*value],
            Self::Deopt(snapshot) => code.kept_by(Exit::Deopt(*snapshot)),
            Self::Leave(terminator) => terminator.operands().to_vec(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub code: Function,
    pub activations: Vec<Activation>,
    pub frameless: Option<Frameless>,
    blocks: Vec<BasicBlock>,
    constants: FxHashMap<Constant, Val>,
}

impl Graph {
    /// An empty block, which loops until it is given an end.
    pub fn add_block(&mut self) -> BlockId {
        let id = BlockId(self.blocks.len() as u32);
        self.blocks.push(BasicBlock {
            params: Vec::new(),
            insts: Vec::new(),
            end: End::Goto(id, Vec::new()),
            is_cold: false,
        });
        id
    }

    /// The count includes blocks that can no longer be reached.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Equal constants are one value.
    pub fn constant(&mut self, constant: Constant, ty: Type) -> Val {
        *self.constants.entry(constant).or_insert_with(|| self.code.push(Op::Const(constant), ty))
    }

    pub fn append(&mut self, block: BlockId, op: Op, ty: Type) -> Val {
        let is_param = op == Op::Phi;
        let value = self.code.push(op, ty);
        if is_param { &mut self[block].params } else { &mut self[block].insts }.push(value);
        value
    }

    /// The reachable blocks in reverse postorder, so a block comes after those that dominate it.
    pub fn reachable(&self) -> Vec<BlockId> {
        self.ordered_by(|_| 0)
    }

    /// A reverse postorder in which, of a block's successors, those with a greater `urgency` come sooner.
    pub fn ordered_by(&self, urgency: impl Fn(BlockId) -> usize) -> Vec<BlockId> {
        let (mut order, mut seen) = (Vec::new(), vec![false; self.blocks.len()]);
        let mut stack = vec![(BlockId::ENTRY, false)];
        while let Some((block, is_done)) = stack.pop() {
            if is_done {
                order.push(block);
            } else if !std::mem::replace(&mut seen[block.index()], true) {
                stack.push((block, true));
                let first = stack.len();
                stack.extend(self[block].end.successors().iter().map(|&to| (to, false)));
                stack[first..].sort_by_key(|&(to, _)| std::cmp::Reverse(urgency(to)));
            }
        }
        order.reverse();
        order
    }

    pub fn rename_end(&mut self, block: BlockId, rename: &mut impl FnMut(&mut Val)) {
        match &mut self.blocks[block.index()].end {
            End::Goto(_, values) => values.iter_mut().for_each(rename),
            End::If(test, _) => test.rename(rename),
            End::Switch(value, ..) | End::Leave(Terminator::Return(value) | Terminator::Throw(value)) => rename(value),
            End::Deopt(snapshot) => self.code[*snapshot].rename(rename),
            End::Leave(_) => {}
        }
    }
}

impl std::ops::Index<BlockId> for Graph {
    type Output = BasicBlock;

    fn index(&self, block: BlockId) -> &BasicBlock {
        &self.blocks[block.index()]
    }
}

impl std::ops::IndexMut<BlockId> for Graph {
    fn index_mut(&mut self, block: BlockId) -> &mut BasicBlock {
        &mut self.blocks[block.index()]
    }
}
