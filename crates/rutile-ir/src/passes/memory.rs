//! Removes the loads and guards whose outcome is still known, and the stores that change nothing or are never seen.

use rustc_hash::FxHashMap;

use super::Remark;
use super::Work;
use super::effects::Writes;
use super::fold::word;
use super::rewrite::{Edit, Meaning, Rewriter, bare, settle_branch, test_on_entry};
use crate::data::{Address, Area, Areas, Base, BlockId, Effect, Graph, Op, Predicate, Test, Type, Val, Width};
use vm::{Blank, BuiltinType, Shape};

/// The oldest facts make room for more, so that time stays linear.
const FACT_LIMIT: usize = 96;

#[derive(Clone, PartialEq)]
struct Fact {
    meaning: Meaning,
    area: Area,
    /// `None` for a test.
    value: Option<Val>,
}

#[derive(Clone, Default)]
struct Facts(Vec<Fact>);

/// The fact that the collector has not run since the object was made. While that holds, it needs no write barrier.
fn is_young(object: Val) -> Meaning {
    Meaning::Result(Op::Pin(object))
}

impl Facts {
    fn find(&self, meaning: &Meaning) -> Option<Option<Val>> {
        self.0.iter().rev().find(|fact| fact.meaning == *meaning).map(|fact| fact.value)
    }

    fn add(&mut self, meaning: Meaning, area: Area, value: Option<Val>) {
        if self.0.len() == FACT_LIMIT {
            self.0.remove(0);
        }
        self.0.extend((area != Area::Untracked).then_some(Fact { meaning, area, value }));
    }

    fn add_test(&mut self, test: Test) {
        test.reads().into_iter().for_each(|area| self.add(Meaning::Passes(bare(test)), area, None));
    }

    fn add_shape(&mut self, object: Val, shape: Shape) {
        self.add_test(Test::that(Predicate::HasShape(object, Type::ANY, shape)));
    }

    fn decide(&self, test: Test) -> Option<bool> {
        let has_passed = |test| self.find(&Meaning::Passes(bare(test))).is_some();
        has_passed(test).then_some(true).or_else(|| has_passed(!test).then_some(false))
    }

    fn forget(&mut self, graph: &Graph, writes: &Writes) {
        if !writes.is_empty() {
            self.0.retain(|fact| !writes.spoils(&graph.code, &fact.meaning, fact.area));
        }
    }

    fn add_object(&mut self, graph: &mut Graph, object: Val, blank: Blank) {
        self.add(is_young(object), Area::Storage, None);
        self.add_test(Test::that(Predicate::Is(object, Type::ANY, graph.code[object].ty)));
        match blank.builtin_type() {
            BuiltinType::OBJECT => {
                Shape::from_bits(blank.shape).into_iter().for_each(|shape| self.add_shape(object, shape))
            }
            BuiltinType::ARRAY => {
                let length = word(graph, blank.length().into(), Type::WORD);
                self.add(Meaning::Result(Op::ArrayLength(object)), Area::Length, Some(length));
            }
            _ => {}
        }
    }

    fn visit(&mut self, graph: &mut Graph, value: Val, remarks: &mut Vec<Remark>) -> Edit {
        let op = graph.code[value].op.clone();
        if let Some(area) = graph.code.reads(value).filter(|&area| area != Area::Untracked) {
            let meaning = Meaning::of(&op);
            match self.find(&meaning) {
                Some(None) => return Edit::Remove,
                Some(Some(known)) => {
                    remarks.extend(matches!(op, Op::Load(..)).then_some(Remark::ForwardedLoad));
                    return Edit::Replace(known);
                }
                None => self.add(meaning, area, (op.effect() == Effect::None).then_some(value)),
            }
        }
        match op {
            // A stack slot that code no longer holds can have been missed by the collector, so it is stored again.
            Op::Store(address, Width::Word, stored)
                if address.area != Area::Local
                    && self.find(&Meaning::Result(Op::Load(address, Width::Word))) == Some(Some(stored)) =>
            {
                return Edit::Remove;
            }
            Op::WriteBarrier(parent, ..) if self.find(&is_young(parent)).is_some() => return Edit::Remove,
            _ => self.forget(graph, &Writes::of(&op)),
        }
        match op {
            Op::Store(address, Width::Word, stored)
                if address.area != Area::Local || graph.code[stored].ty.is(Type::ANY) =>
            {
                self.add(Meaning::Result(Op::Load(address, Width::Word)), address.area, Some(stored));
            }
            Op::Reshape(object, _, shape) => {
                let is_old = |fact: &Fact| matches!(fact.meaning, Meaning::Passes(Test { predicate: Predicate::HasShape(other, ..), .. }) if other == object);
                self.0.retain(|fact| !is_old(fact));
                self.add_shape(object, shape);
            }
            Op::New(blank, _) => self.add_object(graph, value, blank),
            Op::AddressOf(address) => {
                if let Base::Value(array) = address.base
                    && matches!(graph.code[array].op, Op::New(blank, _) if blank.builtin_type() == BuiltinType::ARRAY)
                {
                    self.add(Meaning::Result(Op::ArrayItems(array)), Area::Storage, Some(value));
                }
            }
            _ => {}
        }
        Edit::Keep
    }
}

pub fn run(Work { graph, cfg, remarks }: Work) {
    let loops: FxHashMap<BlockId, Writes> =
        cfg.loops.iter().map(|body| (body.blocks[0], Writes::of_loop(graph, body))).collect();
    let (mut rewriter, mut at_end) = (Rewriter::default(), vec![Facts::default(); graph.block_count()]);
    let mut readers: Vec<usize> = vec![0; graph.block_count()];
    cfg.order.iter().for_each(|&block| readers[block.index()] = graph[block].end.successors().len());
    for &block in &cfg.order {
        let mut inherit = |from: BlockId| {
            readers[from.index()] -= 1;
            if readers[from.index()] == 0 {
                std::mem::take(&mut at_end[from.index()])
            } else {
                at_end[from.index()].clone()
            }
        };
        let forward = cfg.predecessors(block).iter().filter(|&&from| !cfg.is_back_edge(from, block));
        let common = |mut facts: Facts, other: Facts| {
            facts.0.retain(|fact| other.0.contains(fact));
            facts
        };
        let mut facts = forward.map(|&from| inherit(from)).reduce(common).unwrap_or_default();
        loops.get(&block).into_iter().for_each(|writes| facts.forget(graph, writes));
        test_on_entry(graph, cfg, block).into_iter().for_each(|test| facts.add_test(test));

        rewriter.block(graph, block, |graph, value| facts.visit(graph, value, remarks));
        settle_branch(graph, block, |_, test| facts.decide(test));
        drop_overwritten(graph, block);
        at_end[block.index()] = facts;
    }
}

/// Removes a store to an object, or a change of its shape, if another replaces it before anything could read it.
fn drop_overwritten(graph: &mut Graph, block: BlockId) {
    let (mut kept, mut later): (Vec<Val>, Vec<Val>) = (Vec::new(), Vec::new());
    for value in std::mem::take(&mut graph[block].insts).into_iter().rev() {
        let op = graph.code[value].op.clone();
        let replaces = |&later: &Val| match (&op, &graph.code[later].op) {
            (Op::Store(address, Width::Word, _), Op::Store(other, Width::Word, _)) => address == other,
            (Op::Reshape(object, ..), Op::Reshape(other, ..)) => object == other,
            _ => false,
        };
        if let Some(replacement) = later.iter().copied().find(replaces) {
            // Other passes need to know which shape the object leaves.
            if let (Op::Reshape(_, first, _), Op::Reshape(_, from, _)) = (op, &mut graph.code[replacement].op) {
                *from = first;
            }
            continue;
        }
        match op {
            Op::Store(Address { area: Area::Field | Area::Item, .. }, ..) | Op::Reshape(..)
                if later.len() < FACT_LIMIT =>
            {
                later.push(value)
            }
            Op::Store(..) | Op::Reshape(..) => {}
            _ if op.exit().is_some() || op.clobbers() != Areas::NONE || graph.code.reads(value).is_some() => {
                later.clear()
            }
            _ => {}
        }
        kept.push(value);
    }
    kept.reverse();
    graph[block].insts = kept;
}
