//! Which values are live where, and how soon each is next read.
//!
//! Distances are in instructions, with more for whatever makes a register less worth keeping.

use super::demands::{Demand, Demands, Sharing, passed};
use ir::{BlockId, Cfg, Graph, Val};

pub type Distance = u32;

/// What a call of C code adds. Only a few registers outlast it.
pub const C_CALL: Distance = 1 << 10;
/// What leaving a loop adds, and so does taking a cold path.
pub const DETOUR: Distance = 1 << 16;
/// The distance of a value that is not read before a call of Ruby code, or is only kept for exits.
pub const FAR: Distance = 1 << 20;

/// A moment on the clock of one block, which starts at zero and runs by distances.
pub type Moment = u64;
pub const NEVER: Moment = Moment::MAX;

impl Demand {
    pub fn duration(&self) -> Moment {
        match self.sharing {
            Sharing::AfterC => C_CALL.into(),
            Sharing::AfterRuby => FAR.into(),
            _ => 1,
        }
    }
}

pub fn distance(from: Moment, to: Moment) -> Distance {
    to.saturating_sub(from).min(FAR.into()) as Distance
}

/// When each value is next read, at one point of one block.
pub struct NextUses {
    moments: Vec<Moment>,
    /// Those that may be live.
    touched: Vec<Val>,
}

impl NextUses {
    pub fn new(graph: &Graph) -> Self {
        Self { moments: vec![NEVER; graph.code.size()], touched: Vec::new() }
    }

    /// `NEVER` if the value is dead.
    pub fn of(&self, value: Val) -> Moment {
        self.moments[value.index()]
    }

    pub fn set(&mut self, value: Val, moment: Moment) {
        self.touched.extend((self.of(value) == NEVER).then_some(value));
        self.moments[value.index()] = moment;
    }

    fn hasten(&mut self, value: Val, moment: Moment) {
        self.set(value, moment.min(self.of(value)));
    }

    fn clear(&mut self) {
        self.touched.drain(..).for_each(|value| self.moments[value.index()] = NEVER);
    }

    fn list(&mut self) -> Box<[(Val, Distance)]> {
        self.touched.sort_unstable();
        self.touched.dedup();
        let live = self.touched.iter().filter(|&&value| self.of(value) != NEVER);
        live.map(|&value| (value, distance(0, self.of(value)))).collect()
    }
}

pub struct Liveness<'a> {
    pub graph: &'a Graph,
    pub cfg: &'a Cfg,
    pub demands: &'a Demands,
    /// For each block, the values that are live at its start, in order. Its own parameters are among them.
    at_start: Vec<Box<[(Val, Distance)]>>,
}

impl<'a> Liveness<'a> {
    pub fn of(graph: &'a Graph, cfg: &'a Cfg, demands: &'a Demands) -> Self {
        let mut all = Self { graph, cfg, demands, at_start: vec![Box::default(); graph.block_count()] };
        let (mut next, mut is_stale) = (NextUses::new(graph), vec![true; graph.block_count()]);
        while demands.order.iter().any(|block| is_stale[block.index()]) {
            for &block in demands.order.iter().rev() {
                if std::mem::take(&mut is_stale[block.index()]) {
                    all.rewind(block, &mut next, |_| {});
                    let live = next.list();
                    if live != all.at_start[block.index()] {
                        all.at_start[block.index()] = live;
                        cfg.predecessors(block).iter().for_each(|from| is_stale[from.index()] = true);
                    }
                }
            }
        }
        all
    }

    pub fn at_start(&self, block: BlockId) -> &[(Val, Distance)] {
        &self.at_start[block.index()]
    }

    /// Visits what each successor needs of this block, with its distance from the end.
    pub fn at_end(&self, block: BlockId, mut visit: impl FnMut(Val, Distance)) {
        let Self { graph, cfg, .. } = *self;
        for &to in graph[block].end.successors() {
            let is_detour = cfg.loop_depth(to) < cfg.loop_depth(block) || (graph[to].is_cold && !graph[block].is_cold);
            for &(value, distance) in self.at_start(to) {
                let source = self.source(block, value);
                if graph.code.constant(source).is_none() {
                    visit(source, distance + if is_detour { DETOUR } else { 0 });
                }
            }
        }
    }

    /// What a value that is live in this block's successor is called here.
    pub fn source(&self, block: BlockId, value: Val) -> Val {
        let is_param = self.graph.code[value].op == ir::Op::Phi;
        let given = is_param.then(|| passed(self.graph, block).find(|&(param, _)| param == value)).flatten();
        given.map_or(value, |(_, given)| given)
    }

    /// Walks a block backwards, and leaves `next` as it is at the start. For each step, `note` is told when its result is
    /// first read, and then when each of its uses is read again, from the last to the first.
    pub fn rewind(&self, block: BlockId, next: &mut NextUses, mut note: impl FnMut(Moment)) {
        let steps = &self.demands.steps[self.demands.span(block)];
        let mut now: Moment = steps.iter().map(Demand::duration).sum();
        next.clear();
        self.at_end(block, |value, distance| next.hasten(value, now + Moment::from(distance)));
        for step in steps.iter().rev() {
            now -= step.duration();
            if let Some(result) = step.result() {
                note(next.of(result));
                next.moments[result.index()] = NEVER;
            }
            let uses = &self.demands.uses[step.uses()];
            uses.iter().rev().for_each(|&value| note(next.of(value)));
            for (index, &value) in uses.iter().enumerate() {
                next.hasten(value, if index < step.read.into() { now } else { NEVER - 1 });
            }
        }
    }
}
