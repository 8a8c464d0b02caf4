//! Float. Results stay unboxed until something needs a Ruby value.

use crate::lower::intrinsic::*;
use crate::lower::numbers::{self, bet_within, exact_double};
use crate::lower::{Builder, Try, require};
use crate::runtime::helper::{self, Helper, helper};
use ir::{Comparison, FloatOp, IntOp, Op, Predicate, Reason, Test, Type, Val};
use vm::{BasicOp, Core, Value, sys};

pub const ROWS: &[Row] = &[
    inline("+", 1, |b, x, y| arithmetic(b, FloatOp::Add, x, y[0])),
    inline("-", 1, |b, x, y| arithmetic(b, FloatOp::Sub, x, y[0])),
    inline("*", 1, |b, x, y| arithmetic(b, FloatOp::Mul, x, y[0])),
    inline("/", 1, |b, x, y| arithmetic(b, FloatOp::Div, x, y[0])),
    inline("%", 1, |b, x, y| modulo(b, x, y[0])),
    inline("**", 1, |b, x, y| power(b, x, y[0])),
    inline("==", 1, |b, x, y| compare(b, x, Comparison::Equal, y[0])),
    inline("===", 1, |b, x, y| compare(b, x, Comparison::Equal, y[0])),
    inline("<", 1, |b, x, y| compare(b, x, Comparison::Less, y[0])),
    inline("<=", 1, |b, x, y| compare(b, x, Comparison::LessOrEqual, y[0])),
    inline(">", 1, |b, x, y| compare(b, x, Comparison::Greater, y[0])),
    inline(">=", 1, |b, x, y| compare(b, x, Comparison::GreaterOrEqual, y[0])),
    inline("<=>", 1, |b, x, y| order(b, x, y[0])),
    inline("to_i", 0, |b, x, _| b.double_of(x).and_then(|x| truncate(b, x))),
    inline("truncate", 0, |b, x, _| b.double_of(x).and_then(|x| truncate(b, x))),
    inline("floor", 0, |b, x, _| floor(b, x)),
    inline("ceil", 0, |b, x, _| rounded(b, helper::ceil, x)),
    inline("round", 0, |b, x, _| rounded(b, helper::round, x)),
    inline("-@", 0, |b, x, _| masked(b, FloatOp::Xor, x, SIGN)),
    inline("negative?", 0, |b, x, _| has_sign(b, x, Comparison::Less)),
    inline("positive?", 0, |b, x, _| has_sign(b, x, Comparison::Greater)),
    inline("zero?", 0, |b, x, _| has_sign(b, x, Comparison::Equal)),
    inline("abs", 0, |b, x, _| masked(b, FloatOp::And, x, !SIGN)),
    shortcut("+", BasicOp::Plus, OperandKind::LikeFloat, helper::rb_float_plus),
    shortcut("-", BasicOp::Minus, OperandKind::LikeFloat, helper::rb_float_minus),
    shortcut("*", BasicOp::Times, OperandKind::LikeFloat, helper::rb_float_mul),
    shortcut("/", BasicOp::Divide, OperandKind::LikeFloat, helper::rb_flo_div_flo),
    shortcut("%", BasicOp::Modulo, OperandKind::LikeFloat, MODULO),
];

const SIGN: u64 = 1 << 63;

pub fn test(x: Val, comparison: Comparison, y: Val) -> Test {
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

pub fn call<const N: usize>(b: &mut Builder, function: Helper<N, f64>, doubles: [Val; N]) -> Val {
    b.emit(Op::Call(function.callee(), doubles.into_iter().collect()), Type::DOUBLE)
}

pub fn compare(b: &mut Builder, x: Val, comparison: Comparison, y: Val) -> Try<Val> {
    let (x, y) = (exact_double(b, x)?, exact_double(b, y)?);
    Ok(b.boolean(test(x, comparison, y)))
}

fn order(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    let ranks = numbers::ranks(b, &[x, y])?;
    let [less, same, more] = [-1, 0, 1].map(|sign| b.constant(Value::fixnum(sign)));
    let unless_less = b.select(ranks[0].is(Comparison::Greater, ranks[1]), more, same);
    Ok(b.select(ranks[0].is(Comparison::Less, ranks[1]), less, unless_less))
}

fn truncate(b: &mut Builder, double: Val) -> Try<Val> {
    let word = b.emit(Op::DoubleToWord(double), Type::WORD);
    bet_within(b, word, Value::FIXNUM_RANGE.end)?;
    Ok(b.tag(word))
}

pub fn bet_on_sign(b: &mut Builder, x: Val, with_zero: Comparison) -> Try<Val> {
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

fn rounded(b: &mut Builder, function: Helper<1, f64>, x: Val) -> Try<Val> {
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

const MODULO: Helper<2> = helper!(float_modulo / 2, RunsRuby, FLOAT);

unsafe extern "C" fn float_modulo(x: Value, y: Value) -> Value {
    // SAFETY: the shortcut applies only to two Floats.
    sys::rb_float_new(unsafe { sys::ruby_float_mod(x.as_float().unwrap_unchecked(), y.as_float().unwrap_unchecked()) })
}
