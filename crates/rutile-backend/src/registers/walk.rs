//! Gives out the registers, in one walk over the blocks.
//!
//! When none is free, the value that is next read latest gives its own up. A value is stored only on the paths where that
//! happens, unless storing it where it is made would cost less.

use super::demands::{ALL_REGISTERS, Demand, PRESERVED, RegisterSet, Sharing, bank, frequency, members};
use super::families::Families;
use super::liveness::{C_CALL, DETOUR, Distance, Liveness, Moment, NEVER, NextUses, distance};
use ir::{BlockId, Op, Place, Val};

/// Where a value is, before the slots have numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    Register(u8),
    /// That of the family with this head.
    Slot(Val),
    /// The register that is kept free to break a cycle of moves: that for doubles, or that for words.
    Scratch(bool),
    Constant(Val),
}

#[derive(Clone, Copy)]
pub enum Transfer {
    /// To the first from the second.
    Move(Holder, Holder),
    /// From a register to the value's own slot.
    Save(Val, u8),
}

/// What the registers hold at one point. Any other live value is in its slot.
#[derive(Clone, Copy)]
pub struct RegisterFile {
    values: [Val; ALL_REGISTERS],
    pub held: RegisterSet,
    /// The registers whose values are in their slots too.
    pub saved: RegisterSet,
}

impl RegisterFile {
    pub fn empty() -> Self {
        Self { values: [Val::numbered(0); _], held: 0, saved: 0 }
    }

    pub fn find(&self, value: Val) -> Option<usize> {
        members(self.held).find(|&register| self.values[register] == value)
    }

    pub fn is_in_slot(&self, value: Val) -> bool {
        self.find(value).is_none_or(|register| self.saved & 1 << register != 0)
    }

    pub fn put(&mut self, register: usize, value: Val, is_saved: bool) {
        self.values[register] = value;
        self.held |= 1 << register;
        self.saved = self.saved & !(1 << register) | RegisterSet::from(is_saved) << register;
    }

    /// The registers whose values pass the test.
    fn holding(&self, test: impl Fn(Val) -> bool) -> RegisterSet {
        members(self.held).filter(|&register| test(self.values[register])).map(|register| 1 << register).sum()
    }
}

/// What the walk has decided.
#[derive(Default)]
pub struct Decisions {
    /// For each use, its register, unless it is read from its slot.
    pub uses: Vec<Option<u8>>,
    /// For each value, the register that it is made in. Only a parameter can start in its slot.
    pub births: Vec<Option<u8>>,
    /// Each has the step that it comes before.
    pub transfers: Vec<(u32, Transfer)>,
    /// For each value, the frequencies of the transfers that save it, less that of its making.
    pub cost_of_saving: Vec<i64>,
}

pub struct RegisterWalk<'a> {
    pub liveness: &'a Liveness<'a>,
    pub families: &'a Families,
    pub decisions: Decisions,
    pub file: RegisterFile,
    /// The registers at the end of each block that has been walked, and at the start of each open loop, from the outermost.
    pub at_end: Vec<RegisterFile>,
    pub loops: Vec<(BlockId, RegisterFile)>,
    /// For each family's head, the register that it would like.
    pub wishes: Vec<Option<u8>>,
    next: NextUses,
    now: Moment,
    /// The step that transfers go before, and its frequency.
    step: u32,
    frequency: u32,
}

pub fn walk(liveness: &Liveness, families: &Families) -> Decisions {
    let Liveness { graph, demands, .. } = *liveness;
    let count = graph.code.size();
    let mut walk = RegisterWalk {
        liveness,
        families,
        decisions: Decisions { births: vec![None; count], cost_of_saving: vec![0; count], ..Decisions::default() },
        file: RegisterFile::empty(),
        at_end: vec![RegisterFile::empty(); graph.block_count()],
        loops: Vec::new(),
        wishes: vec![None; count],
        next: NextUses::new(graph),
        now: 0,
        step: 0,
        frequency: 0,
    };
    demands.order.iter().for_each(|&block| walk.block(block));
    walk.decisions
}

impl RegisterWalk<'_> {
    fn block(&mut self, block: BlockId) {
        let mut later = Vec::new();
        self.enter(block);
        self.liveness.rewind(block, &mut self.next, |moment| later.push(moment));
        self.file.held = self.file.holding(|value| self.next.of(value) != NEVER);
        self.now = 0;
        for step in self.liveness.demands.span(block) {
            self.stand_before(block, step);
            self.meet(&self.liveness.demands.steps[step], &mut || later.pop().expect("each use was noted"));
        }
        self.at_end[block.index()] = self.file;
        self.close_loop(block);
    }

    pub fn stand_before(&mut self, block: BlockId, step: usize) {
        (self.step, self.frequency) = (step as u32, frequency(self.liveness.graph, self.liveness.cfg, block));
    }

    pub fn transfer(&mut self, transfer: Transfer) {
        if let Transfer::Save(value, _) = transfer {
            self.decisions.cost_of_saving[value.index()] += i64::from(self.frequency);
        }
        self.decisions.transfers.push((self.step, transfer));
    }

    pub fn give_birth(&mut self, value: Val, register: usize) {
        self.decisions.births[value.index()] = Some(register as u8);
        self.decisions.cost_of_saving[value.index()] -= i64::from(self.frequency);
        self.wishes[self.families.head(value).index()].get_or_insert(register as u8);
    }

    fn meet(&mut self, demand: &Demand, later: &mut dyn FnMut() -> Moment) {
        let uses = &self.liveness.demands.uses[demand.uses()];
        let required = &uses[..demand.required.into()];
        for &value in required {
            if self.file.find(value).is_none() {
                let register = self.take(value, !self.file.held, 0, required);
                self.transfer(Transfer::Move(
                    Holder::Register(register as u8),
                    Holder::Slot(self.families.head(value)),
                ));
                self.file.put(register, value, true);
            }
        }
        uses.iter().for_each(|&value| self.next.set(value, later()));
        let result = demand.result().inspect(|&result| self.next.set(result, later()));
        self.now += demand.duration();

        let clobbers = demand.sharing.clobbers();
        self.rescue(clobbers, uses);
        let dying = self.file.holding(|value| self.next.of(value) == NEVER);
        let shared = match demand.sharing {
            Sharing::None => 0,
            Sharing::First => dying & self.file.holding(|value| value == uses[0]),
            _ => dying | clobbers,
        };
        let born = result.map(|result| match self.liveness.graph.code[result].op {
            Op::Param(Place::Register(register)) => (result, register.into()),
            _ => (result, self.take(result, !self.file.held | shared, shared, required)),
        });
        self.decisions.uses.extend(uses.iter().map(|&value| self.file.find(value).map(|register| register as u8)));
        self.file.held &= !(dying | clobbers);
        if let Some((result, register)) = born {
            self.give_birth(result, register);
            if self.next.of(result) != NEVER {
                self.file.put(register, result, false);
            }
        }
    }

    fn distance_of(&self, register: usize) -> Distance {
        distance(self.now, self.next.of(self.file.values[register]))
    }

    /// Saves what a call would destroy, or has the preserved registers keep those values that are read soonest.
    fn rescue(&mut self, clobbers: RegisterSet, uses: &[Val]) {
        let mut exposed = clobbers & self.file.holding(|value| self.next.of(value) != NEVER);
        while let Some(register) = members(exposed).min_by_key(|&register| self.distance_of(register)) {
            exposed &= !(1 << register);
            let (value, is_saved) = (self.file.values[register], self.file.saved & 1 << register != 0);
            let is_idle =
                |&other: &usize| self.distance_of(other) >= DETOUR && !uses.contains(&self.file.values[other]);
            let safe = PRESERVED & !clobbers & bank(self.liveness.graph, value);
            let refuge = members(safe & !self.file.held).chain(members(safe & self.file.held).filter(is_idle)).next();
            match refuge.filter(|_| self.distance_of(register) < DETOUR) {
                Some(refuge) => {
                    self.evict(refuge);
                    self.transfer(Transfer::Move(Holder::Register(refuge as u8), Holder::Register(register as u8)));
                    self.file.held &= !(1 << register);
                    self.file.put(refuge, value, is_saved);
                }
                None => self.save(register),
            }
        }
    }

    fn save(&mut self, register: usize) {
        if self.file.held & !self.file.saved & 1 << register != 0 {
            self.transfer(Transfer::Save(self.file.values[register], register as u8));
            self.file.saved |= 1 << register;
        }
    }

    fn evict(&mut self, register: usize) {
        self.save(register);
        self.file.held &= !(1 << register);
    }

    /// One of the `free` registers for a value, or else one that is taken from a value other than those `required`.
    fn take(&mut self, value: Val, free: RegisterSet, liked: RegisterSet, required: &[Val]) -> usize {
        let bank = bank(self.liveness.graph, value);
        let outlasts_call = (C_CALL..DETOUR).contains(&distance(self.now, self.next.of(value)));
        self.choose(value, free & bank, if outlasts_call { PRESERVED } else { liked }).unwrap_or_else(|| {
            let victims = members(bank & !self.file.holding(|other| required.contains(&other)));
            let victim = victims.max_by_key(|&it| (self.distance_of(it), self.file.saved >> it & 1));
            victim.inspect(|&victim| self.evict(victim)).expect("an instruction needs only a few registers")
        })
    }

    /// The best of these registers. Failing a wish, that is one which the loop's back edge will not want.
    pub fn choose(&self, value: Val, free: RegisterSet, liked: RegisterSet) -> Option<usize> {
        let wish = self.wishes[self.families.head(value).index()].map_or(0, |register| 1 << register);
        let unclaimed = !self.loops.last().map_or(0, |(_, file)| file.held);
        let choices = [wish, liked & unclaimed, liked, unclaimed & !PRESERVED, unclaimed, !0];
        choices.into_iter().find_map(|choice| members(free & choice).next())
    }
}
