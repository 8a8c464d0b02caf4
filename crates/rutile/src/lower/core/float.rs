//! Float and Math. Results stay unboxed until something needs a Ruby value.

use super::Row;
use crate::lower::builder::Builder;
use crate::lower::{Try, require};
use crate::runtime::helper::{self, Helper};
use ir::{Comparison, FloatOp, IntOp, Op, Predicate, Reason, Test, Type, Val};
use vm::{Core, Id, Value};

pub const ROWS: &[Row] = &[
    ("+", 1, |b, x, y| arithmetic(b, FloatOp::Add, x, y[0])),
    ("-", 1, |b, x, y| arithmetic(b, FloatOp::Sub, x, y[0])),
    ("*", 1, |b, x, y| arithmetic(b, FloatOp::Mul, x, y[0])),
    ("/", 1, |b, x, y| arithmetic(b, FloatOp::Div, x, y[0])),
    ("%", 1, |b, x, y| modulo(b, x, y[0])),
    ("**", 1, |b, x, y| power(b, x, y[0])),
    ("==", 1, |b, x, y| compare(b, x, Comparison::Equal, y[0])),
    ("===", 1, |b, x, y| compare(b, x, Comparison::Equal, y[0])),
    ("<", 1, |b, x, y| compare(b, x, Comparison::Less, y[0])),
    ("<=", 1, |b, x, y| compare(b, x, Comparison::LessOrEqual, y[0])),
    (">", 1, |b, x, y| compare(b, x, Comparison::Greater, y[0])),
    (">=", 1, |b, x, y| compare(b, x, Comparison::GreaterOrEqual, y[0])),
    ("to_i", 0, |b, x, _| b.double_of(x).and_then(|x| truncate(b, x))),
    ("truncate", 0, |b, x, _| b.double_of(x).and_then(|x| truncate(b, x))),
    ("floor", 0, |b, x, _| floor(b, x)),
    ("ceil", 0, |b, x, _| rounded(b, helper::ceil, x)),
    ("round", 0, |b, x, _| rounded(b, helper::round, x)),
    ("-@", 0, |b, x, _| masked(b, FloatOp::Xor, x, SIGN)),
    ("negative?", 0, |b, x, _| has_sign(b, x, Comparison::Less)),
    ("positive?", 0, |b, x, _| has_sign(b, x, Comparison::Greater)),
    ("zero?", 0, |b, x, _| has_sign(b, x, Comparison::Equal)),
    ("abs", 0, |b, x, _| masked(b, FloatOp::And, x, !SIGN)),
];

pub const MATH_ROWS: &[Row] = &[
    ("sqrt", 1, |b, _, x| square_root(b, x[0])),
    ("sin", 1, |b, _, x| total(b, helper::sin, x[0])),
    ("cos", 1, |b, _, x| total(b, helper::cos, x[0])),
    ("tan", 1, |b, _, x| total(b, helper::tan, x[0])),
    ("atan", 1, |b, _, x| total(b, helper::atan, x[0])),
    ("tanh", 1, |b, _, x| total(b, helper::tanh, x[0])),
    ("exp", 1, |b, _, x| total(b, helper::exp, x[0])),
    ("log", 1, |b, _, x| logarithm(b, helper::log, x[0])),
    ("log2", 1, |b, _, x| logarithm(b, helper::log2, x[0])),
    ("log10", 1, |b, _, x| logarithm(b, helper::log10, x[0])),
    ("hypot", 2, |b, _, sides| two_arguments(b, sides).map(|sides| call(b, helper::hypot, sides))),
    ("atan2", 2, |b, _, sides| angle(b, sides)),
];

const SIGN: u64 = 1 << 63;

fn test(x: Val, comparison: Comparison, y: Val) -> Test {
    Test::that(Predicate::CompareDoubles(comparison, x, y))
}

fn divisor(b: &mut Builder, number: Val) -> Try<Val> {
    let double = b.double_of(number)?;
    if b.as_constant(number).is_none_or(|number| number.as_float() == Some(0.0) || number.as_fixnum() == Some(0)) {
        let zero = b.double(0.0);
        b.bet(!test(double, Comparison::Equal, zero), Reason::Range)?;
    }
    Ok(double)
}

/// Ruby's `0.0 / 0` is a NaN of the other sign than the machine's.
pub fn arithmetic(b: &mut Builder, op: FloatOp, x: Val, y: Val) -> Try<Val> {
    let (x, y) = (b.double_of(x)?, if op == FloatOp::Div { divisor(b, y)? } else { b.double_of(y)? });
    Ok(b.emit(Op::Float(op, x, y), Type::DOUBLE))
}

fn modulo(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    let arguments = [b.double_of(x)?, divisor(b, y)?];
    Ok(call(b, helper::ruby_float_mod, arguments))
}

fn call<const N: usize>(b: &mut Builder, function: Helper<N>, doubles: [Val; N]) -> Val {
    b.emit(Op::Call(function.callee(), doubles.into_iter().collect()), Type::DOUBLE)
}

/// Ruby compares an Integer with a Float exactly, so the Integer must fit a double.
fn exact_double(b: &mut Builder, number: Val) -> Try<Val> {
    const EXACT: i64 = 1 << 53;
    let double = b.double_of(number)?;
    if b.type_of(number).is(Type::FIXNUM)
        && b.as_constant(number).and_then(Value::as_fixnum).is_none_or(|n| n.abs() >= EXACT)
    {
        let word = b.untag(number);
        bet_within(b, word, EXACT)?;
    }
    Ok(double)
}

/// Bets that `word` is in `-limit..limit`.
fn bet_within(b: &mut Builder, word: Val, limit: i64) -> Try {
    let shifted = b.int_with(IntOp::Add, word, limit, Type::WORD);
    let within = b.compare_with(shifted, Comparison::Below, limit.wrapping_mul(2));
    b.bet(within, Reason::Range)
}

pub fn compare(b: &mut Builder, x: Val, comparison: Comparison, y: Val) -> Try<Val> {
    let (x, y) = (exact_double(b, x)?, exact_double(b, y)?);
    Ok(b.boolean(test(x, comparison, y)))
}

fn truncate(b: &mut Builder, double: Val) -> Try<Val> {
    let word = b.emit(Op::DoubleToWord(double), Type::WORD);
    bet_within(b, word, Value::FIXNUM_RANGE.end)?;
    Ok(b.tag(word))
}

fn bet_on_sign(b: &mut Builder, x: Val, with_zero: Comparison) -> Try<Val> {
    let (x, zero) = (b.double_of(x)?, b.double(0.0));
    b.bet(test(x, with_zero, zero), Reason::Range)?;
    Ok(x)
}

/// A negative base can give a Complex.
fn power(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    if b.as_constant(y) == Some(Value::fixnum(2)) {
        return arithmetic(b, FloatOp::Mul, x, x);
    }
    require(b.class_of(y)? == Core::Float.class())?;
    let y = b.double_of(y)?;
    let x = bet_on_sign(b, x, Comparison::GreaterOrEqual)?;
    Ok(call(b, helper::pow, [x, y]))
}

fn has_sign(b: &mut Builder, x: Val, with_zero: Comparison) -> Try<Val> {
    let (x, zero) = (b.double_of(x)?, b.double(0.0));
    Ok(b.boolean(test(x, with_zero, zero)))
}

fn masked(b: &mut Builder, op: FloatOp, x: Val, mask: u64) -> Try<Val> {
    let (x, mask) = (b.double_of(x)?, b.double(f64::from_bits(mask)));
    Ok(b.emit(Op::Float(op, x, mask), Type::DOUBLE))
}

fn rounded(b: &mut Builder, function: Helper<1>, x: Val) -> Try<Val> {
    let x = b.double_of(x)?;
    let whole = call(b, function, [x]);
    truncate(b, whole)
}

/// Truncating has rounded up if the result is the greater.
fn floor(b: &mut Builder, x: Val) -> Try<Val> {
    let x = b.double_of(x)?;
    let word = b.emit(Op::DoubleToWord(x), Type::WORD);
    bet_within(b, word, Value::FIXNUM_RANGE.end / 2)?;
    let (whole, less) = (b.emit(Op::WordToDouble(word), Type::DOUBLE), b.int_with(IntOp::Sub, word, 1, Type::WORD));
    let word = b.select(test(whole, Comparison::Greater, x), less, word);
    Ok(b.tag(word))
}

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

/// For a function that takes any number.
fn total(b: &mut Builder, function: Helper<1>, x: Val) -> Try<Val> {
    float_argument(b, x).map(|x| call(b, function, [x]))
}

fn logarithm(b: &mut Builder, function: Helper<1>, x: Val) -> Try<Val> {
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
