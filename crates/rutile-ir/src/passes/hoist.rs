//! Moves what is the same in every turn of a loop to the way into it.
//!
//! A guard that is moved takes the exit of the loop's entry. An operation can rest on a guard without using its result,
//! so once a test of some object stays in the loop, so does everything after it that uses that object.

use rustc_hash::FxHashSet;

use super::Remark;
use super::Work;
use super::effects::Writes;
use super::rewrite::Meaning;
use crate::data::{Base, Cfg, Comparison, End, Exit, Graph, Loop, Op, Predicate, Test, Type, Val};

pub fn run(Work { graph, cfg, remarks }: Work) {
    for body in &cfg.loops {
        if hoist(graph, cfg, body) {
            remarks.push(Remark::Hoisted);
        }
    }
}

/// A longer chain of words is taken to be about everything.
const SUBJECT_LIMIT: usize = 24;

struct Hoister {
    varying: FxHashSet<Val>,
    /// The subjects of the tests that have stayed.
    blocked: FxHashSet<Val>,
    is_all_blocked: bool,
}

impl Hoister {
    /// These values, and those that they are a part, a length or another form of. `None` if there are too many.
    fn subjects(&self, graph: &Graph, operands: &[Val]) -> Option<Vec<Val>> {
        let (mut found, mut pending) = (Vec::new(), operands.to_vec());
        while let Some(value) = pending.pop() {
            let inst = &graph.code[value];
            // The constant in `x < 5` is not what the test is about.
            let is_subject =
                inst.ty.may_be(Type::HEAP) || graph.code.constant(value).is_none() || self.blocked.contains(&value);
            if is_subject && !found.contains(&value) {
                (found.len() < SUBJECT_LIMIT).then(|| found.push(value))?;
                pending.extend(
                    inst.op.operands().into_iter().filter(|_| inst.ty == Type::WORD || matches!(inst.op, Op::Tag(_))),
                );
            }
        }
        Some(found)
    }

    /// Comparing a number with one that varies tells nothing that lasts.
    fn leave_test(&mut self, graph: &Graph, test: Test) {
        let mut operands = test.operands();
        // A test of constants alone has yet to be folded. What rests on it, such as a load through nil, may never run.
        if !matches!(test.predicate, Predicate::AnyBitAt(..))
            && operands.iter().all(|&operand| graph.code.constant(operand).is_some())
        {
            self.blocked.extend(&operands);
        }
        let is_equality = matches!(test.predicate, Predicate::Compare(Comparison::Equal, ..));
        if is_equality || operands.iter().all(|operand| !self.varying.contains(operand)) {
            operands.retain(|operand| !self.varying.contains(operand));
            match self.subjects(graph, &operands) {
                Some(subjects) => self.blocked.extend(subjects),
                None => self.is_all_blocked = true,
            }
        }
    }

    fn can_move(&self, graph: &Graph, value: Val, writes: &Writes) -> bool {
        let (inst, operands) = (&graph.code[value], graph.code[value].op.operands());
        // Its type may come from a test of another load of that variable.
        let has_borrowed_type = matches!(inst.op, Op::Load(..)) && inst.ty.is(Type::ANY) && inst.ty != Type::ANY;
        !self.is_all_blocked
            && operands.iter().all(|operand| !self.varying.contains(operand))
            && !matches!(inst.op, Op::AddressOf(address) if !matches!(address.base, Base::Value(_)))
            && graph.code.reads(value).is_none_or(|area| !writes.spoils(&graph.code, &Meaning::of(&inst.op), area))
            && (self.blocked.is_empty()
                || !has_borrowed_type
                    && self
                        .subjects(graph, &operands)
                        .is_some_and(|subjects| subjects.iter().all(|subject| !self.blocked.contains(subject))))
    }
}

/// Returns whether anything was moved.
fn hoist(graph: &mut Graph, cfg: &Cfg, body: &Loop) -> bool {
    let marker = graph[body.entry].insts.last().and_then(|&last| match graph.code[last].op {
        Op::LoopEntry(Exit::Deopt(snapshot), is_cautious) => Some((snapshot, is_cautious)),
        _ => None,
    });
    let writes = Writes::of_loop(graph, body);
    let defined = body.blocks.iter().flat_map(|&block| graph[block].params.iter().chain(&graph[block].insts));
    let mut hoister =
        Hoister { varying: defined.copied().collect(), blocked: FxHashSet::default(), is_all_blocked: false };
    let latches = &cfg.predecessors(body.blocks[0])[1..];

    let mut moved = Vec::new();
    for &block in &body.blocks {
        let is_certain = latches.iter().all(|&latch| cfg.dominates(block, latch));
        let entry = marker.filter(|&(_, is_cautious)| is_certain || !is_cautious).map(|(snapshot, _)| snapshot);
        let mut insts = std::mem::take(&mut graph[block].insts);
        insts.retain(|&value| {
            let has_exit = graph.code[value].op.exit().is_some();
            if graph[block].is_cold || (has_exit && entry.is_none()) || !hoister.can_move(graph, value, &writes) {
                if let Op::Guard(test, _) = graph.code[value].op {
                    hoister.leave_test(graph, test);
                }
                return true;
            }
            if let Some(entry) = entry.filter(|_| has_exit) {
                let exit = Exit::Deopt(graph.code.add_snapshot(graph.code[entry].clone()));
                graph.code[value].op = graph.code[value].op.with_exit(exit);
            }
            hoister.varying.remove(&value);
            moved.push(value);
            false
        });
        graph[block].insts = insts;
        if let End::If(test, _) = graph[block].end {
            hoister.leave_test(graph, test);
        }
    }
    let end = graph[body.entry].insts.len() - usize::from(marker.is_some());
    graph[body.entry].insts.splice(end..end, moved.iter().copied());
    !moved.is_empty()
}
