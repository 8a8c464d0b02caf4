//! Checks an allocation by running it on the names of values. It shares no reasoning with the allocator.

use rustc_hash::FxHashSet;

use super::demands::{Sharing, members, passed, register_place};
use super::{Allocated, AllocatedStep};
use ir::{BlockId, Place, Val};

/// Which values each place is sure to hold.
type Contents = FxHashSet<(Place, Val)>;

/// Panics if an instruction could find a value missing from the place that it was told of.
pub fn check(region: &Allocated) {
    let graph = &region.graph;
    let mut at_start: Vec<Option<Contents>> = vec![None; graph.block_count()];
    let mut is_stale = vec![false; graph.block_count()];
    (at_start[BlockId::ENTRY.index()], is_stale[BlockId::ENTRY.index()]) = (Some(Contents::default()), true);
    while let Some(&block) = region.cfg.order.iter().find(|block| is_stale[block.index()]) {
        is_stale[block.index()] = false;
        let mut contents = at_start[block.index()].clone().expect("a way leads there");
        run(region, block, &mut contents);
        let renamed = |(param, given)| contents.iter().filter(move |it| it.1 == given).map(move |it| (it.0, param));
        let params: Vec<_> = passed(graph, block).flat_map(renamed).collect();
        contents.retain(|&(_, value)| passed(graph, block).all(|(param, _)| param != value));
        contents.extend(params);
        for to in graph[block].end.successors() {
            let before = at_start[to.index()].as_ref().map(Contents::len);
            let known = at_start[to.index()].get_or_insert_with(|| contents.clone());
            known.retain(|fact| contents.contains(fact));
            is_stale[to.index()] |= before != Some(known.len());
        }
    }
}

fn run(region: &Allocated, block: BlockId, contents: &mut Contents) {
    let write = |contents: &mut Contents, to: Place, values: Vec<Val>| {
        contents.retain(|&(place, _)| place != to);
        contents.extend(values.into_iter().map(|value| (to, value)));
    };
    let mut demands = region.demands.steps[region.demands.span(block)].iter();
    for step in region.steps(block) {
        match step {
            AllocatedStep::Set(to, constant) => write(contents, to, vec![constant]),
            AllocatedStep::Move(to, from) => {
                write(contents, to, contents.iter().filter(|it| it.0 == from).map(|it| it.1).collect())
            }
            AllocatedStep::Run(_, places) => {
                let demand = demands.next().expect("each step has one");
                let (uses, result) = places.split_at(demand.uses().len());
                for (index, &(value, place)) in uses.iter().enumerate() {
                    assert!(contents.contains(&(place, value)), "{value:?} is not at {place:?} in {block:?}");
                    assert!(index >= demand.required.into() || !matches!(place, Place::Spill(_)));
                    let may_share =
                        demand.sharing != Sharing::None && (demand.sharing != Sharing::First || value == uses[0].0);
                    assert!(may_share || result.iter().all(|it| it.1 != place), "{result:?} overwrites {value:?}");
                }
                members(demand.sharing.clobbers()).for_each(|it| write(contents, register_place(it), Vec::new()));
                for &(value, place) in result {
                    contents.retain(|it| it.1 != value);
                    write(contents, place, vec![value]);
                }
            }
        }
    }
}
