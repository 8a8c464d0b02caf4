//! Computes what has constant operands, and undoes what was only just done. No rule adds an instruction, so it ends.

use super::Work;
use super::rewrite::{Edit, Rewriter, settle_branch};
use crate::data::{
    Address, Comparison, Constant, End, Exit, FixnumOp, FloatOp, Graph, IntOp, Op, Predicate, Test, Type, Val,
};
use vm::Value;

pub fn run(Work { graph, cfg, .. }: Work) {
    let mut rewriter = Rewriter::default();
    for &block in &cfg.order {
        let mut doomed = None;
        rewriter.block(graph, block, |graph, value| match graph.code[value].op {
            _ if doomed.is_some() => Edit::Keep,
            Op::Guard(test, exit) => match (fold_test(graph, test), exit) {
                (Ok(true), _) => Edit::Remove,
                (Ok(false), Exit::Deopt(snapshot)) => {
                    doomed = Some((value, snapshot));
                    Edit::Keep
                }
                (test, _) => {
                    graph.code[value].op = Op::Guard(test.expect_err("a region's guards deoptimize"), exit);
                    Edit::Keep
                }
            },
            _ => fold(graph, value),
        });
        if let Some((guard, snapshot)) = doomed {
            let length = graph[block].insts.iter().take_while(|&&value| value != guard).count();
            graph[block].insts.truncate(length);
            graph[block].end = End::Deopt(snapshot);
        }
        match graph[block].end {
            End::If(test, targets) => match fold_test(graph, test) {
                Ok(passes) => settle_branch(graph, block, |_, _| Some(passes)),
                Err(test) => graph[block].end = End::If(test, targets),
            },
            End::Switch(value, ref cases, ref targets) => {
                if let Some(key) = bits(graph, value) {
                    let index = cases.iter().find(|case| case.0 == key).map_or(targets.len() - 1, |case| case.1);
                    graph[block].end = End::Goto(targets[index], Vec::new());
                }
            }
            _ => {}
        }
    }
}

fn bits(graph: &Graph, value: Val) -> Option<i64> {
    graph.code.constant(value).map(Constant::bits)
}

fn double(graph: &Graph, value: Val) -> Option<f64> {
    bits(graph, value).map(|bits| f64::from_bits(bits as u64))
}

pub fn word(graph: &mut Graph, bits: i64, ty: Type) -> Val {
    if ty == Type::FIXNUM {
        graph.constant(Constant::Value(Value::fixnum(bits >> 1).into()), ty)
    } else {
        graph.constant(Constant::Word(bits), Type::WORD)
    }
}

/// The outcome, or else the simplest test that has it.
fn fold_test(graph: &mut Graph, test: Test) -> Result<bool, Test> {
    let decide = |graph: &Graph, test: Test| test.decide(&graph.code, |value| graph.code[value].ty);
    if let Some(passes) = decide(graph, test) {
        return Ok(passes);
    }
    let untagged = |graph: &mut Graph, value: Val| match graph.code[value].op {
        Op::Tag(word) => Some(word),
        Op::Const(Constant::Value(constant)) => {
            constant.immediate()?.as_fixnum().map(|number| word(graph, number, Type::WORD))
        }
        _ => None,
    };
    match test.predicate {
        Predicate::Is(value, known, wanted) => {
            let Op::Select(choice, a, b) = graph.code[value].op else { return Err(test) };
            match [a, b].map(|value| decide(graph, Test { predicate: Predicate::Is(value, known, wanted), ..test })) {
                [Some(a), Some(b)] if a != b && choice.reads().is_none() => {
                    fold_test(graph, if a { choice } else { !choice })
                }
                _ => Err(test),
            }
        }
        // The range of an index is known by its tagged form.
        Predicate::Compare(Comparison::Equal, a, b) => match untagged(graph, a).zip(untagged(graph, b)) {
            Some((a, b)) => Err(Test { predicate: Predicate::Compare(Comparison::Equal, a, b), ..test }),
            None => Err(test),
        },
        _ => Err(test),
    }
}

fn fold_address(graph: &Graph, address: Address) -> Address {
    let offset = address.index.and_then(|(index, scale)| {
        i32::try_from(bits(graph, index)?.checked_mul(scale.into())?).ok()?.checked_add(address.offset)
    });
    offset.map_or(address, |offset| Address { index: None, offset, ..address })
}

fn fold(graph: &mut Graph, value: Val) -> Edit {
    let ty = graph.code[value].ty;
    let change = |graph: &mut Graph, op| {
        graph.code[value].op = op;
        None
    };
    let float = |graph: &mut Graph, float: f64| graph.constant(Constant::Double(float), Type::DOUBLE);
    let replacement = match graph.code[value].op {
        Op::Load(address, width) => change(graph, Op::Load(fold_address(graph, address), width)),
        Op::Store(address, width, stored) => change(graph, Op::Store(fold_address(graph, address), width, stored)),
        Op::Select(test, a, b) => match fold_test(graph, test) {
            Ok(passes) => Some(if passes { a } else { b }),
            Err(_) if a == b => Some(a),
            Err(test) => change(graph, Op::Select(test, a, b)),
        },
        Op::Int(op, a, b) => match (&graph.code[a].op, bits(graph, a), bits(graph, b)) {
            (_, Some(a), Some(b)) => int(op, a, b).map(|bits| word(graph, bits, ty)),
            (&Op::Tag(word), _, Some(1)) if op == IntOp::ShiftRight => Some(word),
            _ => None,
        },
        Op::Tag(a) => match graph.code[a].op {
            Op::Const(number) => Some(word(graph, number.bits() << 1 | 1, ty)),
            _ => None,
        },
        Op::Fixnum(op, a, b, exit) => match (op, bits(graph, a), bits(graph, b)) {
            (_, Some(a), Some(b)) => fixnum(op, a, b).map(|bits| word(graph, bits, ty)),
            (FixnumOp::Add | FixnumOp::Sub, _, Some(1)) | (FixnumOp::Mul, _, Some(3)) => Some(a),
            (FixnumOp::Add | FixnumOp::Mul, Some(_), None) => change(graph, Op::Fixnum(op, b, a, exit)),
            _ => None,
        },
        Op::Float(op, a, b) => double(graph, a).zip(double(graph, b)).and_then(|(a, b)| {
            let result = match op {
                FloatOp::Add => a + b,
                FloatOp::Sub => a - b,
                FloatOp::Mul => a * b,
                FloatOp::Div => a / b,
                FloatOp::And => f64::from_bits(a.to_bits() & b.to_bits()),
                FloatOp::Xor => f64::from_bits(a.to_bits() ^ b.to_bits()),
            };
            // Equal constants are one value, which only a flonum may be.
            (1e-70..1e70).contains(&result.abs()).then(|| float(graph, result))
        }),
        Op::WordToDouble(a) => bits(graph, a).map(|number| float(graph, number as f64)),
        Op::UnboxFlonum(a) => match graph.code[a].op {
            Op::BoxFlonum(double, _) => Some(double),
            Op::Const(Constant::Value(flonum)) if flonum.immediate().is_some_and(Value::is_flonum) => {
                flonum.immediate().and_then(Value::as_float).map(|number| float(graph, number))
            }
            _ => None,
        },
        Op::BoxFlonum(a, _) => match graph.code[a].op {
            Op::UnboxFlonum(flonum) => Some(flonum),
            _ => None,
        },
        Op::WriteBarrier(_, child, _) if !graph.code[child].ty.may_be(Type::HEAP) => return Edit::Remove,
        _ => None,
    };
    replacement.map_or(Edit::Keep, Edit::Replace)
}

/// Computes the operation on words. `None` for operands that a guard before it rules out.
pub fn int(op: IntOp, a: i64, b: i64) -> Option<i64> {
    match op {
        IntOp::Add => Some(a.wrapping_add(b)),
        IntOp::Sub => Some(a.wrapping_sub(b)),
        IntOp::Mul => Some(a.wrapping_mul(b)),
        IntOp::And => Some(a & b),
        IntOp::Or => Some(a | b),
        IntOp::Xor => Some(a ^ b),
        IntOp::ShiftLeft => a.checked_shl(b.try_into().ok()?),
        IntOp::ShiftRight => a.checked_shr(b.try_into().ok()?),
        IntOp::Divide => (b > 0).then(|| a.div_euclid(b)),
        IntOp::Modulo => (b > 0).then(|| a.rem_euclid(b)),
    }
}

/// Computes the operation on tagged numbers. `None` if it overflows.
pub fn fixnum(op: FixnumOp, a: i64, b: i64) -> Option<i64> {
    let doubled = b & !1;
    match op {
        FixnumOp::Add => a.checked_add(doubled),
        FixnumOp::Sub => a.checked_sub(doubled),
        FixnumOp::Mul => (a >> 1).checked_mul(doubled).map(|product| product | 1),
    }
}
