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

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::super::allocate;
    use super::super::walk::{Holder, Transfer};
    use super::*;
    use crate::machine::REGISTERS;

    /// A loop that passes this many values on to each other, and runs `middle` in each turn.
    fn rotation(count: usize, middle: &str) -> Allocated {
        let list = |item: &dyn Fn(usize) -> String, glue| (0..count).map(item).collect::<Vec<_>>().join(glue);
        let loads = list(&|n| format!("  v{n}:word = load [stack+{}]", 8 * n), "\n");
        let (loaded, params) = (list(&|n| format!("v{n}"), ", "), list(&|n| format!("v{}:word", count + n), ", "));
        let stores = list(&|n| format!("  store [stack+{}], v{}", 8 * n, count + n), "\n");
        let rotated = list(&|n| format!("v{}", count + (n + 1) % count), ", ");
        let text =
            format!("b0()\n{loads}\n  goto b1({loaded})\nb1({params})\n{middle}{stores}\n  goto b1({rotated})\n");
        allocate(text.parse().unwrap()).unwrap()
    }

    fn is_refused(region: &Allocated) -> bool {
        catch_unwind(AssertUnwindSafe(|| check(region))).is_err()
    }

    #[test]
    fn values_are_spilled_only_when_registers_run_out_or_a_call_takes_them() {
        assert_eq!(rotation(3, "").spill_slots(), 0);
        assert!(rotation(REGISTERS + 3, "").spill_slots() >= 3);
        assert!(rotation(REGISTERS - 1, "  call work() runs_ruby\n").spill_slots() > 0);
    }

    #[test]
    fn the_check_finds_any_missing_move() {
        let mut region = rotation(REGISTERS + 3, "  call work() runs_ruby\n");
        assert!(!is_refused(&region));
        let is_move = |transfer| matches!(transfer, Transfer::Move(Holder::Register(_), _));
        let moves: Vec<_> =
            (0..).zip(&region.decisions.transfers).filter(|it| is_move(it.1.1)).map(|it| it.0).collect();
        assert!(moves.len() > REGISTERS);
        for index in moves {
            let missing = region.decisions.transfers.remove(index);
            assert!(is_refused(&region), "move {index} can go");
            region.decisions.transfers.insert(index, missing);
        }
    }

    #[test]
    fn the_check_finds_values_that_share_a_slot() {
        let mut region = rotation(REGISTERS + 3, "");
        region.slots.fill(0);
        assert!(is_refused(&region));
    }
}
