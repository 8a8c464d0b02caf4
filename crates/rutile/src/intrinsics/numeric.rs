//! Numeric, for fixnums.

use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try, require};
use ir::{Comparison, Reason, Test, Type, Val};
use vm::{BasicOp, Core, Value};

pub const ROWS: &[Row] = &[
    inline("negative?", 0, |b, x, _| has_sign(b, x, "<", Comparison::Less)),
    inline("positive?", 0, |b, x, _| has_sign(b, x, ">", Comparison::Greater)),
    looping("step", 1, STEPPING, Sink::Each),
    looping("step", 2, STEPPING, Sink::Each),
];

const STEPPING: Source = Source::new("Stepping", Walk::Numbers, steps);

/// The C method calls the operator if that has been redefined.
fn has_sign(b: &mut Builder, x: Val, operator: &str, comparison: Comparison) -> Try<Val> {
    b.insist(x, Type::FIXNUM)?;
    b.find_c_method(Core::Integer, operator)?;
    let zero = b.constant(Value::fixnum(0));
    Ok(b.boolean(Test::compare(x, comparison, zero)))
}

fn steps(b: &mut Builder, first: Val, arguments: &[Val]) -> Try<Bounds> {
    let Bounds { position: zero, step: one, .. } = Bounds::from_zero(b);
    [first].iter().chain(arguments).try_for_each(|&value| b.insist(value, Type::FIXNUM))?;
    // The C method compares the step with zero, by calls if these have been redefined.
    require(b.is_intact(BasicOp::Equal, Core::Integer))?;
    b.find_c_method(Core::Integer, "<")?;
    let step = arguments.get(1).copied().unwrap_or(one);
    b.bet(!Test::compare(step, Comparison::Equal, zero), Reason::Range)?;
    Ok(Bounds { position: first, limit: arguments[0], step })
}
