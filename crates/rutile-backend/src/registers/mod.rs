//! Tier 2's register allocation. It reads nothing of the VM, so it can run on any thread.
//!
//! `demands` lists what each instruction needs, `liveness` how soon each value is read, and `families` which values can
//! share a spill slot. `walk` then gives out the registers, and `joins` makes the paths agree. All of it takes some tens of
//! bytes for each instruction, so compiling does not set a small program's peak of memory.

mod check;
mod demands;
mod families;
mod joins;
mod liveness;
mod walk;

use super::layout;
use super::machine::{FLOAT_REGISTERS, REGISTERS};
use demands::{Demands, register_place};
use families::Families;
use ir::{BlockId, Cfg, Graph, Place, Val};
use liveness::Liveness;
use walk::{Decisions, Holder, Transfer};

/// Registers that the emitter keeps for itself, numbered past the others.
pub const SCRATCH: [Place; 2] = [Place::Register(REGISTERS as u8), Place::FloatRegister(FLOAT_REGISTERS as u8)];

/// A region whose values have places.
pub struct Allocated {
    pub graph: Graph,
    pub cfg: Cfg,
    demands: Demands,
    decisions: Decisions,
    /// For each value, the slot that it has if it needs one.
    slots: Vec<u8>,
    slot_count: usize,
}

/// One step of a block's code.
pub enum AllocatedStep {
    /// From the second place to the first.
    Move(Place, Place),
    /// Puts a constant there.
    Set(Place, Val),
    /// An instruction, or with `None` the block's end, and where its uses and then its result are.
    Run(Option<Val>, Vec<(Val, Place)>),
}

/// `None` if the region needs too many spill slots.
pub fn allocate(mut graph: Graph) -> Option<Allocated> {
    let cfg = Cfg::of(&graph)?;
    layout::mark_cold(&mut graph, &cfg);
    let demands = Demands::of(&graph, &cfg);
    let (mut decisions, families) = {
        let liveness = Liveness::of(&graph, &cfg, &demands);
        let families = Families::of(&liveness);
        (walk::walk(&liveness, &families), families)
    };
    decisions.transfers.sort_by_key(|&(step, _)| step);
    let (slots, slot_count) = families.assign_slots(decisions.transfers.iter().filter_map(|it| match it.1 {
        Transfer::Save(value, _) | Transfer::Move(Holder::Slot(value), _) => Some(value),
        Transfer::Move(..) => None,
    }));
    let region =
        (slot_count <= u8::MAX.into()).then_some(Allocated { graph, cfg, demands, decisions, slots, slot_count })?;
    if cfg!(debug_assertions) {
        check::check(&region);
    }
    Some(region)
}

impl Allocated {
    pub fn spill_slots(&self) -> usize {
        self.slot_count
    }

    /// The blocks in the order of their code, the cold ones last.
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> + Clone {
        let those = |are_cold| self.demands.order.iter().copied().filter(move |&it| self.graph[it].is_cold == are_cold);
        those(false).chain(those(true))
    }

    pub fn steps(&self, block: BlockId) -> Vec<AllocatedStep> {
        let (span, transfers) = (self.demands.span(block), &self.decisions.transfers);
        let mut transfers = transfers[transfers.partition_point(|it| (it.0 as usize) < span.start)..].iter().peekable();
        let mut steps: Vec<_> =
            self.graph[block].params.iter().filter_map(|&param| self.save_at_birth(param)).collect();
        for (number, demand) in (span.start as u32..).zip(&self.demands.steps[span]) {
            while let Some(&(_, transfer)) = transfers.next_if(|it| it.0 == number) {
                steps.extend(self.step_for(transfer));
            }
            let uses = demand.uses().map(|index| (self.demands.uses[index], self.decisions.uses[index]));
            let all = uses.chain(demand.result().map(|result| (result, self.decisions.births[result.index()])));
            let place = |(value, register): (Val, Option<u8>)| {
                (value, self.place(register.map_or(Holder::Slot(value), Holder::Register)))
            };
            steps.push(AllocatedStep::Run(demand.value, all.map(place).collect()));
            steps.extend(demand.result().and_then(|result| self.save_at_birth(result)));
        }
        steps
    }

    fn place(&self, home: Holder) -> Place {
        match home {
            Holder::Register(register) => register_place(register.into()),
            Holder::Slot(value) => Place::Spill(self.slots[value.index()]),
            Holder::Scratch(is_double) => SCRATCH[usize::from(is_double)],
            Holder::Constant(_) => unreachable!("a constant has no place"),
        }
    }

    /// The one store that takes the place of all that would save the value, if it costs less.
    fn save_at_birth(&self, value: Val) -> Option<AllocatedStep> {
        let register =
            self.decisions.births[value.index()].filter(|_| self.decisions.cost_of_saving[value.index()] > 0)?;
        Some(AllocatedStep::Move(self.place(Holder::Slot(value)), self.place(Holder::Register(register))))
    }

    fn step_for(&self, transfer: Transfer) -> Option<AllocatedStep> {
        let (to, from) = match transfer {
            Transfer::Save(value, _) if self.save_at_birth(value).is_some() => return None,
            Transfer::Save(value, register) => (Holder::Slot(value), Holder::Register(register)),
            Transfer::Move(to, Holder::Constant(constant)) => {
                return Some(AllocatedStep::Set(self.place(to), constant));
            }
            Transfer::Move(to, from) => (to, from),
        };
        Some(AllocatedStep::Move(self.place(to), self.place(from)))
    }
}
