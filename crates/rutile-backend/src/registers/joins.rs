//! Where blocks meet: which values have registers there, and the moves that bring each way in to that.

use super::demands::{DOUBLES, PRESERVED, RegisterSet, WORDS, bank};
use super::liveness::{C_CALL, DETOUR, Distance};
use super::walk::{Holder, RegisterFile, RegisterWalk, Transfer};
use crate::moves;
use ir::{BlockId, End, Val};

/// How many registers of each bank a loop starts with free.
const ELBOW_ROOM: u32 = 1;

/// The registers in which a value would last until it is read.
fn worth_having(distance: Distance) -> RegisterSet {
    match distance {
        ..C_CALL => !0,
        C_CALL..DETOUR => PRESERVED,
        _ => 0,
    }
}

impl RegisterWalk<'_> {
    /// Decides what the registers hold as a block starts.
    pub fn enter(&mut self, block: BlockId) {
        let (graph, cfg) = (self.liveness.graph, self.liveness.cfg);
        let ways: Vec<_> = cfg.predecessors(block).iter().copied().filter(|&it| !cfg.is_back_edge(it, block)).collect();
        self.file = match ways[..] {
            [] => RegisterFile::empty(),
            [from] if cfg.is_header(block) => self.start_of_loop(block, from),
            [from] if graph[block].params.is_empty() => return self.file = self.at_end[from.index()],
            _ => self.meeting(block, &ways),
        };
        ways.into_iter().for_each(|from| self.conform(from, block, self.file));
        self.stand_before(block, self.liveness.demands.span(block).start);
        for &param in &graph[block].params {
            self.file.find(param).inspect(|&register| self.give_birth(param, register));
        }
        if cfg.is_header(block) {
            self.loops.push((block, self.file));
            for &(value, _) in self.liveness.at_start(block) {
                let wish = &mut self.wishes[self.families.head(value).index()];
                *wish = self.file.find(value).map(|register| register as u8).or(*wish);
            }
        }
    }

    /// Makes the moves of a block's back edge, if it has one.
    pub fn close_loop(&mut self, block: BlockId) {
        let cfg = self.liveness.cfg;
        let End::Goto(to, _) = self.liveness.graph[block].end else { return };
        let Some(open) = self.loops.iter().rposition(|&(header, _)| header == to) else { return };
        self.conform(block, to, self.loops[open].1);
        let start = |&block: &BlockId| self.liveness.demands.span(block).start;
        if cfg.predecessors(to).iter().map(start).max() == Some(start(&block)) {
            self.loops.remove(open);
        }
    }

    /// The values that are live as a block starts, those that are read soonest first.
    fn by_urgency(&self, block: BlockId) -> Vec<(Distance, Val)> {
        let mut live: Vec<_> =
            self.liveness.at_start(block).iter().map(|&(value, distance)| (distance, value)).collect();
        live.sort_unstable();
        live
    }

    /// The register that a value of the next block has as `from` ends.
    fn arrives_in(&self, from: BlockId, value: Val) -> Option<usize> {
        self.at_end[from.index()].find(self.liveness.source(from, value))
    }

    /// Whether its own slot has it by then.
    fn arrives_saved(&self, from: BlockId, value: Val) -> bool {
        let source = self.liveness.source(from, value);
        self.families.head(source) == self.families.head(value) && self.at_end[from.index()].is_in_slot(source)
    }

    /// Gives each value one of the registers that come with it, and if possible the one that it has as `model` ends.
    fn seat(&self, model: BlockId, wanted: &[(Val, RegisterSet)], is_saved: impl Fn(Val) -> bool) -> RegisterFile {
        let mut file = RegisterFile::empty();
        for &(value, allowed) in wanted {
            let kept = self.arrives_in(model, value).filter(|register| allowed & !file.held & 1 << register != 0);
            kept.inspect(|&register| file.put(register, value, is_saved(value)));
        }
        for &(value, allowed) in wanted {
            let free = allowed & !file.held & bank(self.liveness.graph, value);
            let register = self.choose(value, free, 0).filter(|_| file.find(value).is_none());
            register.inspect(|&register| file.put(register, value, is_saved(value)));
        }
        file
    }

    /// Only what the loop reads gets a register. Its parameters come first, since they would have to be stored too.
    fn start_of_loop(&self, header: BlockId, entry: BlockId) -> RegisterFile {
        let graph = self.liveness.graph;
        let is_param = |value| graph[header].params.contains(&value);
        let (params, others): (Vec<_>, Vec<_>) = self.by_urgency(header).into_iter().partition(|it| is_param(it.1));
        let read = params.into_iter().chain(others).map(|(distance, value)| (value, worth_having(distance)));
        let of_bank = |registers: RegisterSet| {
            let own = read.clone().filter(move |&(value, allowed)| bank(graph, value) & allowed & registers != 0);
            own.take((registers.count_ones() - ELBOW_ROOM) as usize)
        };
        let wanted: Vec<_> = of_bank(WORDS).chain(of_bank(DOUBLES)).collect();
        self.seat(entry, &wanted, |value| !is_param(value) && self.arrives_saved(entry, value))
    }

    /// The warm way that has kept the most registers sets the pattern. Cold ones have no say.
    fn meeting(&self, block: BlockId, ways: &[BlockId]) -> RegisterFile {
        let graph = self.liveness.graph;
        let are_all_cold = ways.iter().all(|&from| graph[from].is_cold);
        let warm = || ways.iter().copied().filter(|&from| are_all_cold || !graph[from].is_cold);
        let model = warm().max_by_key(|from| self.at_end[from.index()].held.count_ones()).expect("there is a way");
        let allowed = |distance, value| {
            let is_loaded = |from| self.arrives_in(from, value).is_some() || !self.arrives_saved(from, value);
            match (is_loaded(model), warm().all(is_loaded)) {
                (_, true) => !0,
                (true, false) => worth_having(distance),
                (false, false) => 0,
            }
        };
        let wanted: Vec<_> =
            self.by_urgency(block).into_iter().map(|(distance, value)| (value, allowed(distance, value))).collect();
        self.seat(model, &wanted, |value| warm().all(|from| self.arrives_saved(from, value)))
    }

    /// Ends `from` with the moves that leave the registers and slots as the next block expects them.
    fn conform(&mut self, from: BlockId, to: BlockId, wanted: RegisterFile) {
        let (graph, given) = (self.liveness.graph, self.at_end[from.index()]);
        self.stand_before(from, self.liveness.demands.span(from).end - 1);
        let (mut words, mut doubles, mut constants) = (Vec::new(), Vec::new(), Vec::new());
        for &(value, _) in self.liveness.at_start(to) {
            let (source, slot) = (self.liveness.source(from, value), Holder::Slot(self.families.head(value)));
            let (origin, moves) = match (given.find(source), bank(graph, value)) {
                _ if graph.code.constant(source).is_some() => (Holder::Constant(source), &mut constants),
                (register, bank) => (
                    register
                        .map_or(Holder::Slot(self.families.head(source)), |register| Holder::Register(register as u8)),
                    if bank == WORDS { &mut words } else { &mut doubles },
                ),
            };
            moves.extend(wanted.find(value).map(|register| (Holder::Register(register as u8), origin)));
            match origin {
                _ if !wanted.is_in_slot(value) || self.arrives_saved(from, value) => {}
                Holder::Register(register) if self.families.head(source) == self.families.head(value) => {
                    self.transfer(Transfer::Save(source, register))
                }
                _ => moves.push((slot, origin)),
            }
        }
        for (moves, bank) in [(words, WORDS), (doubles, DOUBLES)] {
            let scratch = Holder::Scratch(bank == DOUBLES);
            moves::sequence(moves, scratch, |to, from| self.transfer(Transfer::Move(to, from)));
        }
        constants.into_iter().for_each(|(to, from)| self.transfer(Transfer::Move(to, from)));
    }
}
