//! The order in which an ISEQ's instructions are lowered, and where its loops start.

use vm::{Instruction, Iseq, Pc};

/// Reverse postorder: only a loop's back edge leads to an instruction of lower rank.
#[derive(Default)]
pub struct InstructionOrder {
    entry: u16,
    /// By pc, from the entry on.
    ranks: Vec<u32>,
    headers: Vec<Pc>,
    /// Each backward jump's target and source, and each assignment to one of the frame's own locals, in order.
    loops: Vec<(Pc, Pc)>,
    assignments: Vec<(Pc, u32)>,
    pub is_traced: bool,
}

const UNSEEN: u32 = u32::MAX;
const OPEN: u32 = u32::MAX - 1;

impl InstructionOrder {
    /// Orders the instructions that can be reached from `entry` without going back before it.
    pub fn of(iseq: Iseq, entry: Pc) -> Self {
        let size = iseq.end().map_or(0, |end| end.0 - entry.0);
        let mut order = Self { entry: entry.0, ranks: vec![UNSEEN; size.into()], ..Self::default() };
        for (pc, decoded) in iseq.instructions() {
            order.is_traced |= decoded.traced;
            order.loops.extend(decoded.instruction.target().filter(|&to| to <= pc).map(|to| (to, pc)));
            if let Instruction::SetOwnLocal(index) | Instruction::SetLocal(index, 0) = decoded.instruction {
                order.assignments.push((pc, index));
            }
        }
        let (mut rank, mut stack) = (u32::from(size), vec![(entry, false)]);
        while let Some((pc, is_done)) = stack.pop() {
            let Some(state) = pc.0.checked_sub(entry.0).and_then(|index| order.ranks.get_mut(usize::from(index)))
            else {
                continue;
            };
            match *state {
                _ if is_done => {
                    rank -= 1;
                    *state = rank;
                }
                OPEN => order.headers.push(pc),
                UNSEEN => {
                    *state = OPEN;
                    let decoded = iseq.decode(pc);
                    let mut next =
                        [decoded.instruction.target(), decoded.instruction.falls_through().then_some(decoded.next)];
                    // What is visited last comes first.
                    next.sort_unstable();
                    stack.push((pc, true));
                    stack.extend(next.into_iter().flatten().map(|to| (to, false)));
                }
                _ => {}
            }
        }
        order.headers.sort_unstable();
        order
    }

    /// Orders a template's steps: the three of a loop, of which the first is its header, and the two of `Class#new`.
    pub fn of_template() -> Self {
        Self { ranks: vec![0, 1, 2, 3, 4], headers: vec![Pc::START], ..Self::default() }
    }

    pub fn rank(&self, pc: Pc) -> u32 {
        pc.0.checked_sub(self.entry).and_then(|index| self.ranks.get(usize::from(index))).copied().unwrap_or(UNSEEN)
    }

    /// The first and the last instruction of the innermost loop around `pc`.
    pub fn loop_around(&self, pc: Pc) -> Option<(Pc, Pc)> {
        let later = &self.loops[self.loops.partition_point(|&(_, end)| end < pc)..];
        later.iter().copied().find(|&(start, _)| start <= pc)
    }

    /// The locals, by bytecode's index, that that loop assigns to.
    pub fn assigned_around(&self, pc: Pc) -> impl Iterator<Item = u32> {
        let (start, end) = self.loop_around(pc).unwrap_or((pc, pc));
        let from = self.assignments.partition_point(|&(at, _)| at < start);
        self.assignments[from..].iter().take_while(move |&&(at, _)| at < end).map(|&(_, index)| index)
    }

    pub fn is_header(&self, pc: Pc) -> bool {
        self.headers.binary_search(&pc).is_ok()
    }
}
