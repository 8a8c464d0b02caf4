//! A unit of IR.

use std::ops::Range;

use super::{Area, Arguments, Constant, Edge, EdgeId, Exit, Op, Place, Snapshot, SnapshotId, Test, Type};
use vm::Pc;

/// The result of an instruction, by the instruction's index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Val(u32);

impl Val {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn numbered(index: usize) -> Self {
        Self(index as u32)
    }
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    /// `NOTHING` if there is no result.
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Terminator {
    Jump(EdgeId),
    /// The first edge if the test passes, else the second.
    If(Test, EdgeId, EdgeId),
    /// The edge of the case that equals the value, else the last. The cases are in order.
    Switch(Val, Vec<(i64, EdgeId)>, EdgeId),
    /// Puts these values in these places, and goes on to the code that the compiler's caller names.
    Enter(Vec<(Val, Place)>),
    /// Pops the frame.
    Return(Val),
    /// Throws what is on top of the stack of the current frame, which is complete. The fixnum is the kind of throw.
    Throw(Val),
}

impl Terminator {
    pub fn operands(&self) -> Arguments {
        match *self {
            Self::Jump(_) | Self::Enter(_) => Arguments::new(),
            Self::If(test, ..) => test.operands(),
            Self::Switch(value, ..) | Self::Return(value) | Self::Throw(value) => [value].into_iter().collect(),
        }
    }

    pub fn edges(&self) -> Vec<EdgeId> {
        match self {
            Self::Jump(edge) => vec![*edge],
            Self::If(_, then, otherwise) => vec![*then, *otherwise],
            Self::Switch(_, cases, default) => cases.iter().map(|&(_, edge)| edge).chain([*default]).collect(),
            Self::Enter(_) | Self::Return(_) | Self::Throw(_) => Vec::new(),
        }
    }
}

/// Instructions, and what their exits need. In a block version they run in order, and then the terminator does. In a
/// region, a [`Graph`](super::Graph) gives the order.
#[derive(Clone, Debug, Default)]
pub struct Function {
    insts: Vec<Inst>,
    edges: Vec<Edge>,
    snapshots: Vec<Snapshot<Val>>,
    /// For dumps: before which instruction each bytecode instruction starts.
    origins: Vec<(usize, Pc, &'static str)>,
    /// The first value that a pass has put somewhere among the others.
    unordered: Option<Val>,
    pub terminator: Option<Terminator>,
}

impl Function {
    /// An empty function, with room for what most block versions have.
    pub fn for_block() -> Self {
        let (insts, edges, origins) = (Vec::with_capacity(64), Vec::with_capacity(8), Vec::with_capacity(16));
        Self { insts, edges, origins, ..Self::default() }
    }

    pub fn push(&mut self, op: Op, ty: Type) -> Val {
        let value = Val::numbered(self.insts.len());
        self.insts.push(Inst { op, ty });
        value
    }

    /// The values from now on may come before older ones.
    pub fn end_ordering(&mut self) {
        self.unordered.get_or_insert(Val::numbered(self.insts.len()));
    }

    /// Whether no value with a lower number is defined under this one.
    pub fn is_ordered(&self, value: Val) -> bool {
        self.unordered.is_none_or(|first| value < first)
    }

    pub fn add_edge(&mut self, edge: Edge) -> EdgeId {
        let id = EdgeId(self.edges.len().try_into().expect("blocks are cut short of this size"));
        self.edges.push(edge);
        id
    }

    pub fn add_snapshot(&mut self, snapshot: Snapshot<Val>) -> SnapshotId {
        self.snapshots.push(snapshot);
        SnapshotId(self.snapshots.len() as u32 - 1)
    }

    /// Visits every value that the instruction reads, or keeps for its exit.
    pub fn rename(&mut self, value: Val, rename: &mut impl FnMut(&mut Val)) {
        self[value].op.rename(rename);
        match self[value].op.exit() {
            Some(Exit::Deopt(snapshot)) => self[snapshot].rename(rename),
            Some(Exit::Edge(edge)) => {
                let slots = &mut self.edges[usize::from(edge.0)].state.slots;
                slots.iter_mut().filter_map(|state| state.value.as_mut()).for_each(rename);
            }
            None => {}
        }
    }

    /// The values that an exit keeps.
    pub fn kept_by(&self, exit: Exit) -> Vec<Val> {
        match exit {
            Exit::Deopt(snapshot) => {
                let mut kept = Vec::with_capacity(self[snapshot].values.len());
                self[snapshot].operands().for_each(|value| kept.push(value));
                kept
            }
            Exit::Edge(edge) => self[edge].state.slots.iter().filter_map(|state| state.value).collect(),
        }
    }

    /// Every value that the instruction reads, or keeps for its exit.
    pub fn uses(&self, value: Val) -> impl Iterator<Item = Val> {
        let op = &self[value].op;
        let in_snapshot = op.snapshot().into_iter().flat_map(|snapshot| self[snapshot].operands());
        let along_edge = op.edge().into_iter().flat_map(|edge| &self[edge].state.slots).filter_map(|state| state.value);
        op.operands().into_iter().chain(in_snapshot).chain(along_edge)
    }

    /// See [`Op::reads`].
    pub fn reads(&self, value: Val) -> Option<Area> {
        self[value].op.reads(|operand| self[operand].ty == Type::DOUBLE)
    }

    pub fn note_origin(&mut self, pc: Pc, name: &'static str) {
        self.origins.push((self.insts.len(), pc, name));
    }

    /// For a block version: each bytecode instruction's pc and name, and the indices of what it was lowered to.
    pub fn origins(&self) -> impl Iterator<Item = (Pc, &'static str, Range<usize>)> {
        let ends = self.origins.iter().skip(1).map(|origin| origin.0).chain([self.size()]);
        self.origins.iter().zip(ends).map(|(&(start, pc, name), end)| (pc, name, start..end))
    }

    pub fn size(&self) -> usize {
        self.insts.len()
    }

    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    pub fn insts(&self) -> impl DoubleEndedIterator<Item = (Val, &Inst)> {
        self.insts.iter().enumerate().map(|(index, inst)| (Val::numbered(index), inst))
    }

    pub fn terminator(&self) -> &Terminator {
        self.terminator.as_ref().expect("the function is finished")
    }

    pub fn constant(&self, value: Val) -> Option<Constant> {
        if let Op::Const(constant) = self[value].op { Some(constant) } else { None }
    }
}

impl std::ops::Index<Val> for Function {
    type Output = Inst;

    fn index(&self, value: Val) -> &Inst {
        &self.insts[value.index()]
    }
}

impl std::ops::Index<EdgeId> for Function {
    type Output = Edge;

    fn index(&self, edge: EdgeId) -> &Edge {
        &self.edges[usize::from(edge.0)]
    }
}

impl std::ops::IndexMut<Val> for Function {
    fn index_mut(&mut self, value: Val) -> &mut Inst {
        &mut self.insts[value.index()]
    }
}

impl std::ops::Index<SnapshotId> for Function {
    type Output = Snapshot<Val>;

    fn index(&self, snapshot: SnapshotId) -> &Snapshot<Val> {
        &self.snapshots[snapshot.0 as usize]
    }
}

impl std::ops::IndexMut<SnapshotId> for Function {
    fn index_mut(&mut self, snapshot: SnapshotId) -> &mut Snapshot<Val> {
        &mut self.snapshots[snapshot.0 as usize]
    }
}
