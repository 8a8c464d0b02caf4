//! The order in which an ISEQ's instructions are lowered, and where its loops start.

use crate::vm::{Iseq, Pc};

/// Reverse postorder: only a loop's back edge leads to an instruction of lower rank.
pub struct Order {
    entry: Pc,
    /// By pc, from the entry on.
    ranks: Vec<u32>,
    headers: Vec<Pc>,
    pub is_traced: bool,
}

const UNSEEN: u32 = u32::MAX;
const OPEN: u32 = u32::MAX - 1;

impl Order {
    /// For what can be reached from `entry` without going back before it.
    pub fn of(iseq: Iseq, entry: Pc) -> Self {
        let size = iseq.end().map_or(0, |end| end.0 - entry.0);
        let mut order =
            Self { entry, ranks: vec![UNSEEN; size.into()], headers: Vec::new(), is_traced: iseq.is_traced() };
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

    /// For a template, whose steps are in order and whose first is a loop's header.
    pub fn of_template() -> Self {
        Self { entry: Pc::START, ranks: vec![0, 1], headers: vec![Pc::START], is_traced: false }
    }

    pub fn rank(&self, pc: Pc) -> u32 {
        pc.0.checked_sub(self.entry.0).and_then(|index| self.ranks.get(usize::from(index))).copied().unwrap_or(UNSEEN)
    }

    pub fn is_header(&self, pc: Pc) -> bool {
        self.headers.binary_search(&pc).is_ok()
    }
}
