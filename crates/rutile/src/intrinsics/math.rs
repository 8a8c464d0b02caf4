//! Math. Results stay unboxed until something needs a Ruby value.

use super::float::{bet_on_sign, call, test};
use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try, require};
use crate::runtime::helper::{self, Helper};
use ir::{Comparison, FloatOp, Op, Reason, Type, Val};
use vm::{Core, Id};

pub const ROWS: &[Row] = &[
    inline("sqrt", 1, |b, _, x| square_root(b, x[0])),
    inline("sin", 1, |b, _, x| total(b, helper::sin, x[0])),
    inline("cos", 1, |b, _, x| total(b, helper::cos, x[0])),
    inline("tan", 1, |b, _, x| total(b, helper::tan, x[0])),
    inline("atan", 1, |b, _, x| total(b, helper::atan, x[0])),
    inline("tanh", 1, |b, _, x| total(b, helper::tanh, x[0])),
    inline("exp", 1, |b, _, x| total(b, helper::exp, x[0])),
    inline("log", 1, |b, _, x| logarithm(b, helper::log, x[0])),
    inline("log2", 1, |b, _, x| logarithm(b, helper::log2, x[0])),
    inline("log10", 1, |b, _, x| logarithm(b, helper::log10, x[0])),
    inline("hypot", 2, |b, _, sides| two_arguments(b, sides).map(|sides| call(b, helper::hypot, sides))),
    inline("atan2", 2, |b, _, sides| angle(b, sides)),
];

/// Math converts an Integer with `to_f`, which can be redefined.
fn float_argument(b: &mut Builder, x: Val) -> Try<Val> {
    let class = b.class_of(x)?;
    require(
        class == Core::Float.class()
            || (class == Core::Integer.class() && b.find_method(class, Id::named("to_f"))?.is_basic()),
    )?;
    b.double_of(x)
}

fn two_arguments(b: &mut Builder, arguments: &[Val]) -> Try<[Val; 2]> {
    Ok([float_argument(b, arguments[0])?, float_argument(b, arguments[1])?])
}

/// Calls a function that is defined for every number.
fn total(b: &mut Builder, function: Helper<1, f64>, x: Val) -> Try<Val> {
    float_argument(b, x).map(|x| call(b, function, [x]))
}

fn logarithm(b: &mut Builder, function: Helper<1, f64>, x: Val) -> Try<Val> {
    let x = float_argument(b, x)?;
    bet_on_sign(b, x, Comparison::Greater).map(|x| call(b, function, [x]))
}

/// Ruby has answers of its own for two zeros, and may for two infinities.
fn angle(b: &mut Builder, sides: &[Val]) -> Try<Val> {
    let [y, x] = two_arguments(b, sides)?;
    let ratio = b.emit(Op::Float(FloatOp::Div, y, x), Type::DOUBLE);
    b.bet(test(ratio, Comparison::GreaterOrEqual, ratio), Reason::Range)?;
    Ok(call(b, helper::atan2, [y, x]))
}

/// Ruby's root of -0.0 is 0.0, and of less raises.
fn square_root(b: &mut Builder, x: Val) -> Try<Val> {
    let x = float_argument(b, x)?;
    let x = bet_on_sign(b, x, Comparison::Greater)?;
    Ok(b.emit(Op::SquareRoot(x), Type::DOUBLE))
}
