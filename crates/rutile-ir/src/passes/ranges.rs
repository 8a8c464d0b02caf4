//! Finds the range of each machine word, and removes the overflow checks and comparisons that those settle.
//!
//! A fixnum's range is that of its tagged form.

use super::Remark;
use super::rewrite::{Edit, Rewriter, Scoped, settle_branch, test_on_entry};
use super::simplify::arguments;
use super::{Work, fold};
use crate::data::{Area, BlockId, Cfg, Comparison, End, FixnumOp, Graph, IntOp, Op, Predicate, Test, Type, Val, Width};

#[derive(Clone, Copy, PartialEq)]
struct Range {
    low: i64,
    high: i64,
}

impl Range {
    const FULL: Self = Self { low: i64::MIN, high: i64::MAX };
    /// An array's items fit in the address space.
    const LENGTH: Self = Self { low: 0, high: 1 << 60 };

    fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The range of an operation that is monotonic in each operand. `None` if it can overflow.
    fn combine(self, other: Self, op: impl Fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let corners = [
            op(self.low, other.low)?,
            op(self.low, other.high)?,
            op(self.high, other.low)?,
            op(self.high, other.high)?,
        ];
        Some(Self { low: *corners.iter().min()?, high: *corners.iter().max()? })
    }

    fn of_fixnum(op: FixnumOp, a: Self, b: Self) -> Option<Self> {
        a.combine(b, |a, b| fold::fixnum(op, a | 1, b | 1))
    }

    fn of_int(op: IntOp, a: Self, b: Self) -> Option<Self> {
        let is_count = b.low >= 0 && b.high < 63;
        let from_zero = |high| Some(Self { low: 0, high });
        match op {
            IntOp::Add => a.combine(b, i64::checked_add),
            IntOp::Sub => a.combine(b, i64::checked_sub),
            IntOp::And => {
                [a, b].into_iter().filter(|range| range.low >= 0).map(|range| range.high).min().and_then(from_zero)
            }
            IntOp::Or | IntOp::Xor if a.low >= 0 && b.low >= 0 => {
                from_zero(i64::MAX >> ((a.high | b.high | 1).leading_zeros() - 1))
            }
            IntOp::Or if b == (Self { low: 1, high: 1 }) => Some(Self { low: a.low, high: a.high | 1 }),
            IntOp::ShiftLeft if is_count => a.combine(b, |a, count| a.checked_mul(1 << count)),
            IntOp::ShiftRight if is_count => a.combine(b, |a, count| Some(a >> count)),
            IntOp::Divide => Some(a.union(Self { low: -1, high: 0 }))
                .map(|range| Self { low: if a.low < 0 { range.low } else { 0 }, ..range }),
            IntOp::Modulo => from_zero(b.high.max(1) - 1),
            _ => None,
        }
    }
}

struct KnownRanges<'a> {
    cfg: &'a Cfg,
    block: BlockId,
    ranges: Scoped<Val, Range>,
    /// Pairs of which the first is less.
    less: Scoped<(Val, Val), ()>,
}

impl KnownRanges<'_> {
    fn range_in(&self, graph: &Graph, block: BlockId, value: Val) -> Range {
        match graph.code.constant(value) {
            Some(constant) => Range { low: constant.bits(), high: constant.bits() },
            None => self.ranges.get(self.cfg, block, &value).unwrap_or(Range::FULL),
        }
    }

    fn range(&self, graph: &Graph, value: Val) -> Range {
        self.range_in(graph, self.block, value)
    }

    fn narrow(&mut self, graph: &Graph, value: Val, low: i64, high: i64) {
        let old = self.range(graph, value);
        let new = Range { low: old.low.max(low), high: old.high.min(high) };
        if new != old && new.low <= new.high {
            self.ranges.insert(self.block, value, new);
        }
    }

    /// The test as `a < b` or `a <= b`, with whether it is the first.
    fn as_order(test: Test) -> Option<(Val, Val, bool)> {
        let Predicate::Compare(comparison, a, b) = test.predicate else { return None };
        let (a, b, is_strict) = match comparison {
            Comparison::Less => (a, b, true),
            Comparison::LessOrEqual => (a, b, false),
            Comparison::Greater => (b, a, true),
            Comparison::GreaterOrEqual => (b, a, false),
            Comparison::Equal | Comparison::Below => return None,
        };
        Some(if test.expected { (a, b, is_strict) } else { (b, a, !is_strict) })
    }

    fn learn(&mut self, graph: &Graph, test: Test) {
        if let (Predicate::Compare(Comparison::Below, a, b), true) = (test.predicate, test.expected)
            && self.range(graph, b).low >= 0
        {
            self.narrow(graph, a, 0, i64::MAX);
            return self.learn(graph, Test::compare(a, Comparison::Less, b));
        }
        let Some((a, b, is_strict)) = Self::as_order(test) else { return };
        let are_tagged = [a, b].iter().all(|&value| graph.code[value].ty != Type::WORD);
        let gap = i64::from(is_strict) << u8::from(are_tagged);
        self.narrow(graph, a, i64::MIN, self.range(graph, b).high.saturating_sub(gap));
        self.narrow(graph, b, self.range(graph, a).low.saturating_add(gap), i64::MAX);
        if is_strict {
            self.less.insert(self.block, (a, b), ());
        }
    }

    fn passes(&self, graph: &Graph, test: Test) -> bool {
        let range = |value| self.range(graph, value);
        match (test.predicate, test.expected, Self::as_order(test)) {
            (.., Some((a, b, is_strict))) => {
                range(a).high < range(b).low
                    || (!is_strict && range(a).high == range(b).low)
                    || self.less.get(self.cfg, self.block, &(a, b)).is_some()
            }
            (Predicate::Compare(Comparison::Below, a, b), true, _) => {
                range(a).low >= 0 && self.passes(graph, Test::compare(a, Comparison::Less, b))
            }
            (Predicate::Compare(Comparison::Equal, a, b), false, _) => {
                range(a).high < range(b).low || range(b).high < range(a).low
            }
            (Predicate::Overflows(op, a, b), false, _) => Range::of_fixnum(op, range(a), range(b)).is_some(),
            _ => false,
        }
    }

    /// A counter that only goes one way never passes its first value the other way.
    fn range_of_param(&self, graph: &Graph, index: usize) -> Range {
        let (param, predecessors) = (graph[self.block].params[index], self.cfg.predecessors(self.block));
        let of_argument = |(&from, value): (&BlockId, Val)| match graph.code[value].op {
            _ if !self.cfg.is_back_edge(from, self.block) => Some(self.range_in(graph, from, value)),
            _ if value == param => None,
            Op::Fixnum(op @ (FixnumOp::Add | FixnumOp::Sub), from, step, _) if from == param => {
                Some(match graph.code.constant(step) {
                    Some(step) if (step.bits() > 0) == (op == FixnumOp::Add) => Range { low: i64::MAX, high: i64::MAX },
                    Some(_) => Range { low: i64::MIN, high: i64::MIN },
                    None => Range::FULL,
                })
            }
            _ => Some(Range::FULL),
        };
        let ranges = predecessors.iter().zip(arguments(graph, self.cfg, self.block, index)).filter_map(of_argument);
        ranges.reduce(Range::union).unwrap_or(Range::FULL)
    }

    fn visit(&mut self, graph: &mut Graph, value: Val, remarks: &mut Vec<Remark>) -> Edit {
        let of = |value| self.range(graph, value);
        let range = match graph.code[value].op {
            Op::Guard(test, _) if self.passes(graph, test) => {
                remarks.extend(
                    matches!(test.predicate, Predicate::Compare(Comparison::Below, ..))
                        .then_some(Remark::RemovedBoundsCheck),
                );
                return Edit::Remove;
            }
            Op::Guard(test, _) => {
                self.learn(graph, test);
                None
            }
            Op::Fixnum(op, a, b, exit) => {
                let (a_range, b_range) = (of(a), of(b));
                let range = Range::of_fixnum(op, a_range, b_range);
                if range.is_some() && exit.is_some() {
                    graph.code[value].op = Op::Fixnum(op, a, b, None);
                    remarks.push(Remark::RemovedOverflowCheck);
                }
                let is_natural = op != FixnumOp::Sub && a_range.low >= 0 && b_range.low >= 0;
                range.or(is_natural.then_some(Range { low: 0, high: i64::MAX }))
            }
            // This is how a left shift is checked for overflow.
            Op::Int(IntOp::ShiftRight, shifted, count)
                if let Op::Int(IntOp::ShiftLeft, original, same) = graph.code[shifted].op
                    && same == count
                    && Range::of_int(IntOp::ShiftLeft, of(original), of(count)).is_some() =>
            {
                return Edit::Replace(original);
            }
            Op::Int(op, a, b) => Range::of_int(op, of(a), of(b)),
            Op::Tag(word) => of(word).combine(of(word), |word, _| word.checked_mul(2).map(|doubled| doubled | 1)),
            Op::Select(_, a, b) => Some(of(a).union(of(b))),
            Op::ArrayLength(_) => Some(Range::LENGTH),
            Op::Load(address, _) if address.area == Area::Length => Some(Range::LENGTH),
            Op::Load(_, Width::Byte) => Some(Range { low: 0, high: 0xff }),
            _ => None,
        };
        range.into_iter().for_each(|range| self.narrow(graph, value, range.low, range.high));
        Edit::Keep
    }
}

pub fn run(Work { graph, cfg, remarks }: Work) {
    let mut rewriter = Rewriter::default();
    let mut known = KnownRanges { cfg, block: BlockId::ENTRY, ranges: Scoped::default(), less: Scoped::default() };
    let mut settled = Vec::new();
    for &block in &cfg.order {
        known.block = block;
        test_on_entry(graph, cfg, block).into_iter().for_each(|test| known.learn(graph, test));
        for (index, param) in graph[block].params.clone().into_iter().enumerate() {
            if graph.code[param].ty.is(Type::FIXNUM) {
                let range = known.range_of_param(graph, index);
                known.narrow(graph, param, range.low, range.high);
            }
        }
        rewriter.block(graph, block, |graph, value| known.visit(graph, value, remarks));
        if let End::If(test, _) = graph[block].end {
            settled.extend(
                [(test, true), (!test, false)]
                    .into_iter()
                    .find(|&(test, _)| known.passes(graph, test))
                    .map(|(_, passes)| (block, passes)),
            );
        }
    }
    settled.into_iter().for_each(|(block, passes)| settle_branch(graph, block, |_, _| Some(passes)));
}
