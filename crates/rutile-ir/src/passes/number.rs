//! Value numbering for what reads no memory, and removal of the guards that earlier ones imply.

use super::Work;
use super::rewrite::{Edit, Meaning, Rewriter, Scoped, bare, settle_branch, test_on_entry};
use crate::data::{BlockId, Cfg, End, Graph, Op, Predicate, Test, Type, Val};

struct Numbering<'a> {
    cfg: &'a Cfg,
    block: BlockId,
    values: Scoped<Meaning, Val>,
    passed: Scoped<Test, ()>,
    /// The types that tests have narrowed, without classes, which can change.
    kinds: Scoped<Val, Type>,
}

impl Numbering<'_> {
    fn kind_of(&self, graph: &Graph, value: Val) -> Type {
        self.kinds.get(self.cfg, self.block, &value).unwrap_or(graph.code[value].ty.with_class(None))
    }

    fn decide(&self, graph: &Graph, test: Test) -> Option<bool> {
        let has_passed = |test| self.passed.get(self.cfg, self.block, &bare(test)).is_some();
        let by_kinds = test.decide(&graph.code, |value| self.kind_of(graph, value));
        by_kinds.or_else(|| has_passed(test).then_some(true)).or_else(|| has_passed(!test).then_some(false))
    }

    fn learn(&mut self, graph: &Graph, test: Test) {
        if test.reads().is_none() {
            self.passed.insert(self.block, bare(test), ());
        }
        if let Some((value, ty)) = test.narrows(|value| self.kind_of(graph, value)) {
            self.kinds.insert(self.block, value, ty.with_class(None));
        }
    }

    /// Code for a test is shorter if it need not rule out immediates.
    fn inform(&self, graph: &Graph, test: &mut Test) {
        if let Predicate::Is(value, known, _) | Predicate::HasShape(value, known, _) = &mut test.predicate {
            *known = known.with_class(None).and(self.kind_of(graph, *value));
        }
    }

    fn visit(&mut self, graph: &mut Graph, value: Val) -> Edit {
        match graph.code[value].op {
            Op::Guard(mut test, exit) => {
                if self.decide(graph, test) == Some(true) {
                    return Edit::Remove;
                }
                self.inform(graph, &mut test);
                graph.code[value].op = Op::Guard(test, exit);
                self.learn(graph, test);
                return Edit::Keep;
            }
            Op::Select(test, a, b) => {
                if let Some(passes) = self.decide(graph, test) {
                    return Edit::Replace(if passes { a } else { b });
                }
            }
            Op::WriteBarrier(_, child, _) if !self.kind_of(graph, child).may_be(Type::HEAP) => return Edit::Remove,
            _ => {}
        }
        // Equal results that are no flonums are still two objects.
        let has_identity = matches!(graph.code[value].op, Op::Float(..) | Op::SquareRoot(_) | Op::Call(..));
        if has_identity || graph.code.reads(value).is_some() {
            return Edit::Keep;
        }
        let meaning = Meaning::of(&graph.code[value].op);
        self.values.get(self.cfg, self.block, &meaning).map_or_else(
            || {
                self.values.insert(self.block, meaning, value);
                Edit::Keep
            },
            Edit::Replace,
        )
    }
}

pub fn run(Work { graph, cfg, .. }: Work) {
    let mut rewriter = Rewriter::default();
    let mut known = Numbering {
        cfg,
        block: BlockId::ENTRY,
        values: Scoped::default(),
        passed: Scoped::default(),
        kinds: Scoped::default(),
    };
    for &block in &cfg.order {
        known.block = block;
        test_on_entry(graph, cfg, block).into_iter().for_each(|test| known.learn(graph, test));
        rewriter.block(graph, block, |graph, value| known.visit(graph, value));
        settle_branch(graph, block, |graph, test| known.decide(graph, test));
        if let End::If(mut test, targets) = graph[block].end {
            known.inform(graph, &mut test);
            graph[block].end = End::If(test, targets);
        }
    }
}
