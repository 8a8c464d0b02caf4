//! What each instruction of a region asks of the registers.
//!
//! The emitter gets what it does from tier 1's allocator: operands in registers, constants and a call's arguments aside,
//! and a result that shares a register with nothing that the instruction still needs.

use std::ops::Range;

use crate::layout;
use crate::machine::{FLOAT_REGISTERS, PRESERVED_REGISTERS, REGISTERS};
use ir::{BlockId, Cfg, End, Graph, Op, Place, Type, Val};

/// A bit for each register. Those for doubles are numbered after those for words.
pub type RegisterSet = u64;

pub const ALL_REGISTERS: usize = REGISTERS + FLOAT_REGISTERS;
pub const WORDS: RegisterSet = (1 << REGISTERS) - 1;
pub const DOUBLES: RegisterSet = ((1 << FLOAT_REGISTERS) - 1) << REGISTERS;
/// Those that a call of C code keeps.
pub const PRESERVED: RegisterSet = ((1 << PRESERVED_REGISTERS) - 1) << (REGISTERS - PRESERVED_REGISTERS);

pub fn members(set: RegisterSet) -> impl Iterator<Item = usize> + Clone {
    let nonempty = |set: RegisterSet| (set != 0).then_some(set);
    std::iter::successors(nonempty(set), move |set| nonempty(set & (set - 1))).map(|set| set.trailing_zeros() as usize)
}

pub fn register_place(register: usize) -> Place {
    register.checked_sub(REGISTERS).map_or(Place::Register(register as u8), |number| Place::FloatRegister(number as u8))
}

/// The registers that can hold the value.
pub fn bank(graph: &Graph, value: Val) -> RegisterSet {
    if graph.code[value].ty == Type::DOUBLE { DOUBLES } else { WORDS }
}

/// Which of its operands' registers an instruction's result may take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    None,
    First,
    Any,
    /// Any, and the instruction is a call of C code.
    AfterC,
    /// Any, and the instruction is a call that keeps no register.
    AfterRuby,
}

impl Sharing {
    pub fn clobbers(self) -> RegisterSet {
        match self {
            Self::AfterC => WORDS & !PRESERVED | DOUBLES,
            Self::AfterRuby => WORDS | DOUBLES,
            _ => 0,
        }
    }
}

/// An instruction, or a block's end.
pub struct Demand {
    /// `None` for a block's end.
    pub value: Option<Val>,
    pub has_result: bool,
    pub sharing: Sharing,
    uses: Range<u32>,
    /// How many of the first uses must be in registers, and how many are better off there. The rest need only exist.
    pub required: u8,
    pub read: u8,
}

impl Demand {
    /// Where its uses are among the program's.
    pub fn uses(&self) -> Range<usize> {
        self.uses.start as usize..self.uses.end as usize
    }

    pub fn result(&self) -> Option<Val> {
        self.value.filter(|_| self.has_result)
    }
}

/// The region as one row of demands. What a block passes to another is not among them.
pub struct Demands {
    pub order: Vec<BlockId>,
    pub steps: Vec<Demand>,
    /// Constants have no place, and are left out.
    pub uses: Vec<Val>,
    spans: Vec<Range<u32>>,
}

impl Demands {
    pub fn of(graph: &Graph, cfg: &Cfg) -> Self {
        let (order, spans) = (layout::order(graph, cfg), vec![0..0; graph.block_count()]);
        let count = order.iter().map(|&block| graph[block].insts.len() + 1).sum();
        let mut all = Self { order: Vec::new(), steps: Vec::with_capacity(count), uses: Vec::new(), spans };
        for &block in &order {
            let first = all.steps.len() as u32;
            graph[block].insts.iter().for_each(|&value| all.add_instruction(graph, value));
            let uses = graph[block].end.uses(&graph.code);
            match graph[block].end {
                End::Goto(..) => all.add(graph, None, Sharing::None, [&[], &[], &[]]),
                End::If(..) | End::Switch(..) => all.add(graph, None, Sharing::None, [&uses, &[], &[]]),
                End::Leave(_) => all.add(graph, None, Sharing::None, [&[], &uses, &[]]),
                End::Deopt(_) => all.add(graph, None, Sharing::None, [&[], &[], &uses]),
            }
            all.spans[block.index()] = first..all.steps.len() as u32;
        }
        Self { order, ..all }
    }

    /// The numbers of a block's steps.
    pub fn span(&self, block: BlockId) -> Range<usize> {
        self.spans[block.index()].start as usize..self.spans[block.index()].end as usize
    }

    fn add_instruction(&mut self, graph: &Graph, value: Val) {
        let op = &graph.code[value].op;
        let sharing = match *op {
            Op::Call(..) => Sharing::AfterC,
            Op::CallRuby { .. } | Op::Recur(..) | Op::FinishCall(..) | Op::FinishLoop { .. } => Sharing::AfterRuby,
            Op::Int(_, a, _) | Op::Float(_, a, _) if graph.code.constant(a).is_none() => Sharing::First,
            Op::Load(..) | Op::AddressOf(_) | Op::Tag(_) | Op::Fixnum(.., None) | Op::SquareRoot(_) => Sharing::Any,
            _ => Sharing::None,
        };
        let (operands, kept) = (op.operands(), op.exit().map(|exit| graph.code.kept_by(exit)).unwrap_or_default());
        let uses: [&[Val]; 3] = match op {
            Op::Pin(_) => [&[], &[], &operands],
            _ if sharing.clobbers() != 0 => [&[], &operands, &kept],
            _ => [&operands, &[], &kept],
        };
        self.add(graph, Some(value), sharing, uses);
    }

    fn add(&mut self, graph: &Graph, value: Option<Val>, sharing: Sharing, uses: [&[Val]; 3]) {
        let start = self.uses.len();
        let [required, read, _] = uses.map(|values| {
            self.uses.extend(values.iter().filter(|&&value| graph.code.constant(value).is_none()));
            (self.uses.len() - start) as u8
        });
        let has_result = value.is_some_and(|value| graph.code[value].ty != Type::NOTHING);
        self.steps.push(Demand {
            value,
            has_result,
            sharing,
            uses: start as u32..self.uses.len() as u32,
            required,
            read,
        });
    }
}

/// The parameters of the block that this one jumps to, each with the value that it is passed.
pub fn passed(graph: &Graph, block: BlockId) -> impl Iterator<Item = (Val, Val)> {
    let (params, values): (&[Val], &[Val]) = match &graph[block].end {
        End::Goto(to, values) => (&graph[*to].params, values),
        _ => (&[], &[]),
    };
    params.iter().copied().zip(values.iter().copied())
}

/// A guess at how often a block runs.
pub fn frequency(graph: &Graph, cfg: &Cfg, block: BlockId) -> u32 {
    (if graph[block].is_cold { 1 } else { 64 }) << (3 * cfg.loop_depth(block).min(6))
}
