//! An ISEQ's joins, loops and live locals. They only guide versioning: being wrong would cost speed, not exactness.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use ir::Slot;
use vm::abi::ENV_WORDS;
use vm::{Instruction, Iseq, Pc};

/// How far to look for a local's next use before supposing that it has one.
const LOOK_AHEAD: usize = 24;

/// The tracked locals, as bits.
type LocalSet = u32;

struct JumpPoint {
    pc: Pc,
    is_join: bool,
    live: LocalSet,
}

#[derive(Default)]
pub struct Flow {
    /// The targets of jumps, in order.
    labels: Box<[JumpPoint]>,
    loops: Box<[RangeInclusive<Pc>]>,
    /// Where the conditional branches forwards lead, either way, in order.
    arms: Box<[Pc]>,
    /// How deep the loops nest.
    pub nesting: u16,
}

/// The locals that an instruction reads, and those that it writes.
fn accesses(instruction: Instruction) -> (LocalSet, LocalSet) {
    let bit = |index: u32| 1_u32.checked_shl(index - ENV_WORDS as u32).unwrap_or(0);
    match instruction {
        Instruction::GetOwnLocal(index) | Instruction::GetLocal(index, 0) | Instruction::CheckKeyword(index, _) => {
            (bit(index), 0)
        }
        Instruction::SetOwnLocal(index) | Instruction::SetLocal(index, 0) => (0, bit(index)),
        _ => (0, 0),
    }
}

/// `loops` are in order of their ends. Those with one start are one loop.
fn nesting_of(loops: &[RangeInclusive<Pc>]) -> usize {
    let mut starts = BTreeSet::new();
    let depths = loops.iter().rev().map(|range| {
        while starts.last().is_some_and(|start| start > range.end()) {
            starts.pop_last();
        }
        starts.insert(*range.start());
        starts.len()
    });
    depths.max().unwrap_or(0)
}

impl Flow {
    /// `None` if loops nest deeper than the limit.
    pub fn of(code: &[(Pc, Instruction)], limit: usize) -> Option<Self> {
        let jumps = || code.iter().filter_map(|&(pc, instruction)| Some((pc, instruction.target()?)));
        let mut targets: Vec<Pc> = jumps().map(|(_, to)| to).collect();
        targets.sort_unstable();
        let label = |same: &[Pc]| {
            let before = code.partition_point(|&(pc, _)| pc < same[0]).checked_sub(1);
            JumpPoint {
                pc: same[0],
                is_join: same.len() > 1 || before.is_none_or(|index| code[index].1.falls_through()),
                live: 0,
            }
        };
        let labels = targets.chunk_by(Pc::eq).map(label).collect();
        let loops: Box<[_]> = jumps().filter(|(pc, to)| to <= pc).map(|(pc, to)| to..=pc).collect();
        let nesting = Some(nesting_of(&loops)).filter(|&nesting| nesting <= limit)? as u16;
        let arms_of = |pair: &[(Pc, Instruction)]| {
            let ((pc, branch), (next, _)) = (pair[0], pair[1]);
            branch.target().filter(|&to| to > pc && branch.falls_through()).map(|to| [to, next])
        };
        let arms: BTreeSet<Pc> = code.windows(2).filter_map(arms_of).flatten().collect();
        let mut flow = Self { labels, loops, arms: arms.into_iter().collect(), nesting };
        while flow.propagate_liveness(code) && !flow.loops.is_empty() {}
        Some(flow)
    }

    /// One pass backwards. Returns whether anything changed.
    fn propagate_liveness(&mut self, code: &[(Pc, Instruction)]) -> bool {
        let (mut live, mut changed) = (0, false);
        for &(pc, instruction) in code.iter().rev() {
            let (reads, writes) = accesses(instruction);
            let after = if instruction.falls_through() { live } else { 0 } | self.live_at_target(instruction);
            live = after & !writes | reads;
            if let Ok(index) = self.labels.binary_search_by_key(&pc, |label| label.pc) {
                changed |= std::mem::replace(&mut self.labels[index].live, live) != live;
            }
        }
        changed
    }

    fn label(&self, pc: Pc) -> Option<&JumpPoint> {
        self.labels.binary_search_by_key(&pc, |label| label.pc).ok().map(|index| &self.labels[index])
    }

    fn live_at_target(&self, instruction: Instruction) -> LocalSet {
        instruction.target().and_then(|to| self.label(to)).map_or(0, |label| label.live)
    }

    pub fn is_join(&self, pc: Pc) -> bool {
        self.label(pc).is_some_and(|label| label.is_join)
    }

    pub fn is_arm(&self, pc: Pc) -> bool {
        self.arms.binary_search(&pc).is_ok()
    }

    pub fn is_in_loop(&self, pc: Pc) -> bool {
        self.loops.iter().any(|range| range.contains(&pc))
    }

    /// Whether a backward jump leads to `pc`.
    pub fn starts_loop(&self, pc: Pc) -> bool {
        self.loops.iter().any(|range| *range.start() == pc)
    }

    /// The start of the innermost loop that has `pc` in it, other than at its start.
    pub fn loop_around(&self, pc: Pc) -> Option<Pc> {
        self.loops.iter().filter(|range| range.contains(&pc) && *range.start() != pc).map(|range| *range.start()).max()
    }

    /// Tells whether a slot may be read from `pc` on.
    pub fn liveness(&self, iseq: Iseq, mut pc: Pc) -> impl Fn(Slot) -> bool + use<> {
        let (mut live, mut undecided) = (0, LocalSet::MAX);
        for _ in 0..LOOK_AHEAD {
            if let Some(label) = self.label(pc) {
                undecided &= label.live;
                break;
            }
            let decoded = iseq.decode(pc);
            let (reads, writes) = accesses(decoded.instruction);
            live |= (reads | self.live_at_target(decoded.instruction)) & undecided;
            undecided &= !writes;
            pc = decoded.next;
            if !decoded.instruction.falls_through() || Some(pc) == iseq.end() {
                undecided = 0;
                break;
            }
        }
        move |slot| !matches!(slot, Slot::Local(index) if (live | undecided) >> index & 1 == 0)
    }
}
