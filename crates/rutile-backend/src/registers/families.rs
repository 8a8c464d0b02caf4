//! A *family* is values that flow into each other through parameters, and are never live at once.
//!
//! They have one spill slot and like to have one register, so that passing one to a block takes no move.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::demands::{frequency, passed};
use super::liveness::Liveness;
use ir::Val;

/// Step `n` reads at position `2n`, and its result is live from the next.
type Stretch = Range<u32>;

pub struct Families {
    /// For each value, the one that stands for its family.
    heads: Vec<Val>,
    /// For each head, from the first position at which its slot may be written to the last at which that may be read.
    extents: Vec<Stretch>,
}

/// Visits the stretches in which each value is live, a block at a time and in order.
fn stretches(liveness: &Liveness, mut visit: impl FnMut(Val, Stretch)) {
    let demands = liveness.demands;
    let mut ends = vec![0; liveness.graph.code.size()];
    for &block in &demands.order {
        let span = demands.span(block);
        let steps = || (2 * span.start as u32..).step_by(2).zip(&demands.steps[span.clone()]);
        steps().for_each(|(at, step)| demands.uses[step.uses()].iter().for_each(|value| ends[value.index()] = at + 1));
        liveness.at_end(block, |value, _| ends[value.index()] = 2 * span.end as u32);
        let inherited = liveness.at_start(block).iter().map(|&(value, _)| (value, 2 * span.start as u32));
        for (value, start) in inherited.chain(steps().filter_map(|(at, step)| Some((step.result()?, at + 1)))) {
            visit(value, start..ends[value.index()].max(start + 1));
        }
    }
}

fn overlap(few: &[Stretch], many: &[Stretch]) -> bool {
    let next_after = |at| many.get(many.partition_point(|other| other.end <= at));
    few.iter().any(|stretch| next_after(stretch.start).is_some_and(|other| other.start < stretch.end))
}

fn hull(a: &Stretch, b: &Stretch) -> Stretch {
    if a.is_empty() { b.clone() } else { a.start.min(b.start)..a.end.max(b.end) }
}

impl Families {
    pub fn of(liveness: &Liveness) -> Self {
        let Liveness { graph, cfg, demands, .. } = *liveness;
        let count = graph.code.size();
        let mut all = Self { heads: (0..count).map(Val::numbered).collect(), extents: vec![0..0; count] };
        let mut flows = BinaryHeap::new();
        for &block in &demands.order {
            let end = 2 * demands.span(block).end as u32;
            for (param, given) in passed(graph, block) {
                all.extents[param.index()] = hull(&all.extents[param.index()], &(end - 1..end));
                flows
                    .extend(graph.code.constant(given).is_none().then(|| (frequency(graph, cfg, block), param, given)));
            }
        }
        let related = flows.iter().flat_map(|&(_, param, given)| [param, given]);
        let mut lives: FxHashMap<Val, Vec<Stretch>> = related.map(|value| (value, Vec::new())).collect();
        stretches(liveness, |value, stretch| {
            all.extents[value.index()] = hull(&all.extents[value.index()], &stretch);
            let Some(life) = lives.get_mut(&value) else { return };
            match life.last_mut() {
                Some(last) if last.end == stretch.start => last.end = stretch.end,
                _ => life.push(stretch),
            }
        });
        while let Some((_, param, given)) = flows.pop() {
            all.unite(&mut lives, [param, given].map(|value| all.find(value)));
        }
        (0..count).for_each(|index| all.heads[index] = all.find(Val::numbered(index)));
        all
    }

    fn find(&self, value: Val) -> Val {
        let parent = |&value: &Val| Some(self.head(value)).filter(|&head| head != value);
        std::iter::successors(Some(value), parent).last().unwrap_or(value)
    }

    fn unite(&mut self, lives: &mut FxHashMap<Val, Vec<Stretch>>, [a, b]: [Val; 2]) {
        let [minor, major] = if lives[&a].len() < lives[&b].len() { [a, b] } else { [b, a] };
        if minor == major || overlap(&lives[&minor], &lives[&major]) {
            return;
        }
        let (few, many) = (lives.remove(&minor).unwrap_or_default(), lives.entry(major).or_default());
        few.into_iter().for_each(|it| many.insert(many.partition_point(|other| other.start < it.start), it));
        self.heads[minor.index()] = major;
        self.extents[major.index()] = hull(&self.extents[major.index()], &self.extents[minor.index()]);
    }

    pub fn head(&self, value: Val) -> Val {
        self.heads[value.index()]
    }

    /// Gives a slot to each of these values' families. Returns each value's, and how many there are.
    pub fn assign_slots(&self, spilled: impl Iterator<Item = Val>) -> (Vec<u8>, usize) {
        let extent = |head: Val| &self.extents[head.index()];
        let mut waiting: BinaryHeap<_> =
            spilled.map(|value| self.head(value)).map(|head| Reverse((extent(head).start, head))).collect();
        let (mut slots, mut free_from, mut last) = (vec![0; self.heads.len()], Vec::new(), None);
        while let Some(Reverse((start, head))) = waiting.pop() {
            if last.replace(head) != Some(head) {
                let slot = free_from.iter().position(|&from| from <= start).unwrap_or(free_from.len());
                free_from.resize(free_from.len().max(slot + 1), 0);
                (free_from[slot], slots[head.index()]) = (extent(head).end, slot as u8);
            }
        }
        (self.heads.iter().map(|head| slots[head.index()]).collect(), free_from.len())
    }
}
