//! Integer, for fixnums. A fixnum is twice its number plus one, and most operators work on it as it is.
//! `step` is in `numeric`.

use super::float;
use crate::lower::intrinsic::*;
use crate::lower::{Builder, OrGeneral, Try, literal, require};
use crate::runtime::helper::{self, Helper, helper};
use ir::{Comparison, FixnumOp, FloatOp, IntOp, Op, Predicate, Reason, Role, Test, Type, Val};
use vm::{BasicOp, Core, Id, Value};

pub const ROWS: &[Row] = &[
    inline("+", 1, |b, x, y| arithmetic(b, x, y[0], FloatOp::Add, |b, x, y| checked(b, FixnumOp::Add, x, y))),
    inline("-", 1, |b, x, y| arithmetic(b, x, y[0], FloatOp::Sub, |b, x, y| checked(b, FixnumOp::Sub, x, y))),
    inline("*", 1, |b, x, y| arithmetic(b, x, y[0], FloatOp::Mul, |b, x, y| checked(b, FixnumOp::Mul, x, y))),
    inline("/", 1, |b, x, y| arithmetic(b, x, y[0], FloatOp::Div, |b, x, y| divide(b, IntOp::Divide, x, y))),
    inline("%", 1, |b, x, y| fixnums(b, x, y[0]).and_then(|()| divide(b, IntOp::Modulo, x, y[0]))),
    inline("divmod", 1, |b, x, y| divide_with_rest(b, x, y[0])),
    inline("**", 1, |b, x, y| fixnums(b, x, y[0]).and_then(|()| power(b, x, y[0]))),
    inline("succ", 0, |b, x, _| step(b, FixnumOp::Add, x)),
    inline("pred", 0, |b, x, _| step(b, FixnumOp::Sub, x)),
    inline("-@", 0, |b, x, _| negate(b, x)),
    inline("abs", 0, |b, x, _| absolute(b, x)),
    inline("==", 1, |b, x, y| equals(b, x, y[0])),
    inline("===", 1, |b, x, y| equals(b, x, y[0])),
    inline("<", 1, |b, x, y| compare(b, x, Comparison::Less, y[0])),
    inline("<=", 1, |b, x, y| compare(b, x, Comparison::LessOrEqual, y[0])),
    inline(">", 1, |b, x, y| compare(b, x, Comparison::Greater, y[0])),
    inline(">=", 1, |b, x, y| compare(b, x, Comparison::GreaterOrEqual, y[0])),
    inline("<=>", 1, |b, x, y| order(b, x, y[0])),
    inline("zero?", 0, |b, x, _| is_zero(b, x)),
    inline("odd?", 0, |b, x, _| parity(b, x, true)),
    inline("even?", 0, |b, x, _| parity(b, x, false)),
    inline("&", 1, |b, x, y| fixnums(b, x, y[0]).map(|()| b.int(IntOp::And, x, y[0], Type::FIXNUM))),
    inline("|", 1, |b, x, y| fixnums(b, x, y[0]).map(|()| b.int(IntOp::Or, x, y[0], Type::FIXNUM))),
    inline("^", 1, |b, x, y| fixnums(b, x, y[0]).map(|()| retagged(b, IntOp::Xor, x, y[0]))),
    inline("~", 0, |b, x, _| b.insist(x, Type::FIXNUM).map(|()| b.int_with(IntOp::Xor, x, !1, Type::FIXNUM))),
    inline("<<", 1, |b, x, y| shift_left(b, x, y[0])),
    inline(">>", 1, |b, x, y| shift_count(b, x, y[0]).map(|count| retagged(b, IntOp::ShiftRight, x, count))),
    inline("[]", 1, |b, x, y| bit(b, x, y[0])),
    inline("to_s", 0, |b, x, _| to_string(b, x)),
    interpolation(|b, x, _| interpolate(b, x)),
    inline("to_f", 0, |b, x, _| to_float(b, x)),
    shortcut("+", BasicOp::Plus, OperandKind::Fixnums, helper::rb_int_plus),
    shortcut("-", BasicOp::Minus, OperandKind::Fixnums, helper::rb_int_minus),
    shortcut("*", BasicOp::Times, OperandKind::Fixnums, helper::rb_int_mul),
    shortcut("succ", BasicOp::Successor, OperandKind::Fixnums, helper::rb_int_succ),
    looping("upto", 1, UP, Sink::Each),
    looping("downto", 1, DOWN, Sink::Each),
];

const UP: Source = Source::new("Up", Walk::Numbers, |b, first, last| count(b, first, last[0], 1));
const DOWN: Source = Source::new("Down", Walk::Numbers, |b, first, last| count(b, first, last[0], -1));

fn count(b: &mut Builder, position: Val, limit: Val, step: i64) -> Try<Bounds> {
    let step = b.constant(Value::fixnum(step));
    [position, limit].into_iter().try_for_each(|end| b.insist(end, Type::FIXNUM))?;
    Ok(Bounds { position, limit, step })
}

/// The argument is asked for its exact type, so that a site that first sees a bignum is not slow for ever.
fn fixnums(b: &mut Builder, x: Val, y: Val) -> Try {
    require(b.exact_type(x)? == Type::FIXNUM && b.exact_type(y)? == Type::FIXNUM)
}

fn has_float_argument(b: &mut Builder, x: Val, y: Val) -> Try<bool> {
    require(b.exact_type(x)? == Type::FIXNUM)?;
    Ok(b.exact_type(y)?.is(Type::FLOAT.or(Type::DOUBLE)))
}

fn arithmetic(
    b: &mut Builder,
    x: Val,
    y: Val,
    with_float: FloatOp,
    with_fixnum: fn(&mut Builder, Val, Val) -> Try<Val>,
) -> Try<Val> {
    if has_float_argument(b, x, y)? {
        return float::arithmetic(b, with_float, x, y);
    }
    fixnums(b, x, y)?;
    with_fixnum(b, x, y)
}

fn checked(b: &mut Builder, op: FixnumOp, x: Val, y: Val) -> Try<Val> {
    // The back end takes a constant best on the right.
    let (x, y) = if op != FixnumOp::Sub && b.as_constant(x).is_some() { (y, x) } else { (x, y) };
    let result = b.fixnum(op, x, y)?;

    // A sample of an index lets the block go on past the item that it picks.
    let [x, y] = [x, y].map(|operand| b.sample(operand).ok().and_then(Value::as_fixnum));
    let seen = x.zip(y).and_then(|(x, y)| match op {
        FixnumOp::Add => x.checked_add(y),
        FixnumOp::Sub => x.checked_sub(y),
        FixnumOp::Mul => x.checked_mul(y),
    });
    b.set_sample(result, seen.filter(|number| Value::FIXNUM_RANGE.contains(number)).map(Value::fixnum));
    Ok(result)
}

fn power(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    if b.as_constant(y) == Some(Value::fixnum(2)) {
        return checked(b, FixnumOp::Mul, x, x);
    }
    b.try_leaf(POWER, [x, y])
}

const POWER: Helper<2> = helper!(fixnum_power / 2, None, ANY);

extern "C" fn fixnum_power(base: Value, exponent: Value) -> Value {
    let power = || base.as_fixnum()?.checked_pow(exponent.as_fixnum()?.try_into().ok()?);
    power().filter(|power| Value::FIXNUM_RANGE.contains(power)).map_or(Value::UNDEF, Value::fixnum)
}

fn step(b: &mut Builder, op: FixnumOp, x: Val) -> Try<Val> {
    b.insist(x, Type::FIXNUM)?;
    let one = b.constant(Value::fixnum(1));
    checked(b, op, x, one)
}

fn negate(b: &mut Builder, x: Val) -> Try<Val> {
    b.insist(x, Type::FIXNUM)?;
    let zero = b.constant(Value::fixnum(0));
    checked(b, FixnumOp::Sub, zero, x)
}

fn absolute(b: &mut Builder, x: Val) -> Try<Val> {
    let negated = negate(b, x)?;
    let negative = b.compare_with(x, Comparison::Less, 0);
    Ok(b.select(negative, negated, x))
}

/// Performs an operation that loses the tag, and sets the tag again.
fn retagged(b: &mut Builder, op: IntOp, x: Val, y: Val) -> Val {
    let bits = b.int(op, x, y, Type::WORD);
    b.int_with(IntOp::Or, bits, 1, Type::FIXNUM)
}

fn divide(b: &mut Builder, op: IntOp, x: Val, y: Val) -> Try<Val> {
    let constant = b.as_constant(y).and_then(Value::as_fixnum);
    if let Some(divisor) = constant.filter(|&divisor| divisor > 0 && divisor.count_ones() == 1) {
        return Ok(if op == IntOp::Divide {
            let count = b.word(divisor.ilog2());
            retagged(b, IntOp::ShiftRight, x, count)
        } else {
            b.int_with(IntOp::And, x, 2 * divisor - 1, Type::FIXNUM)
        });
    }
    let (dividend, divisor) = (b.untag(x), b.untag(y));
    let positive = b.compare_with(divisor, Comparison::Greater, 0);
    b.bet(positive, Reason::Range)?;
    let result = b.int(op, dividend, divisor, Type::WORD);
    Ok(b.tag(result))
}

fn divide_with_rest(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    fixnums(b, x, y)?;
    b.bet_unwatched()?;
    let pair = [divide(b, IntOp::Divide, x, y)?, divide(b, IntOp::Modulo, x, y)?];
    literal::new_array(b, &pair).or_general(|| Ok(b.call(helper::rb_assoc_new, pair)))
}

/// The C method asks whatever is no number, and most such objects are equal only to themselves.
fn equals(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    require(b.exact_type(x)? == Type::FIXNUM)?;
    if b.exact_type(y)?.is(Type::FIXNUM.or(Type::FLOAT).or(Type::DOUBLE)) {
        return compare(b, x, Comparison::Equal, y);
    }
    let class = b.class_of(y)?;
    let method = b.find_method(class, Id::named("=="))?;
    require([Core::BasicObject, Core::Symbol].into_iter().any(|owner| is_core(method, owner, "==")))?;
    require(!class.inherits(Core::Numeric.class())).map(|()| b.constant(Value::FALSE))
}

fn compare(b: &mut Builder, x: Val, comparison: Comparison, y: Val) -> Try<Val> {
    if has_float_argument(b, x, y)? {
        return float::compare(b, x, comparison, y);
    }
    fixnums(b, x, y)?;
    Ok(b.boolean(Test::compare(x, comparison, y)))
}

fn order(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    fixnums(b, x, y)?;
    let [less, equal, greater] = [-1, 0, 1].map(|number| b.constant(Value::fixnum(number)));
    let not_less = b.select(Test::compare(x, Comparison::Greater, y), greater, equal);
    Ok(b.select(Test::compare(x, Comparison::Less, y), less, not_less))
}

fn to_float(b: &mut Builder, x: Val) -> Try<Val> {
    b.insist(x, Type::FIXNUM)?;
    let word = b.untag(x);
    Ok(b.emit(Op::WordToDouble(word), Type::DOUBLE))
}

fn is_zero(b: &mut Builder, x: Val) -> Try<Val> {
    let zero = b.constant(Value::fixnum(0));
    compare(b, x, Comparison::Equal, zero)
}

fn parity(b: &mut Builder, x: Val, odd: bool) -> Try<Val> {
    b.insist(x, Type::FIXNUM)?;
    Ok(b.boolean(Test { predicate: Predicate::AnyBit(x, 2), expected: odd }))
}

/// The count as a word, for a shift that keeps its direction and is shorter than a fixnum.
fn shift_count(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    fixnums(b, x, y)?;
    let count = b.untag(y);
    let short = b.compare_with(count, Comparison::Below, 63);
    b.bet(short, Reason::Range)?;
    Ok(count)
}

fn shift_left(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    let count = shift_count(b, x, y)?;
    let doubled = b.int_with(IntOp::Sub, x, 1, Type::WORD);
    let shifted = b.int(IntOp::ShiftLeft, doubled, count, Type::WORD);
    let back = b.int(IntOp::ShiftRight, shifted, count, Type::WORD);
    b.bet(Test::compare(back, Comparison::Equal, doubled), Reason::Overflow)?;
    Ok(b.int_with(IntOp::Or, shifted, 1, Type::FIXNUM))
}

fn bit(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    let count = shift_count(b, x, y)?;
    let shifted = retagged(b, IntOp::ShiftRight, x, count);
    Ok(b.int_with(IntOp::And, shifted, 3, Type::FIXNUM))
}

fn to_string(b: &mut Builder, x: Val) -> Try<Val> {
    b.insist(x, Type::FIXNUM)?;
    b.bet_unwatched()?;
    Ok(b.call(helper!(fixnum_to_string / 1, Allocates, STRING = String).in_role(Role::Spares), [x]))
}

extern "C" fn fixnum_to_string(x: Value) -> Value {
    Value::decimal(x.as_fixnum().unwrap_or(0))
}

fn interpolate(b: &mut Builder, x: Val) -> Try<Val> {
    require(b.exact_type(x)? == Type::FIXNUM)?;
    require(is_core(b.find_method(Core::Integer.class(), Id::named("to_s"))?, Core::Integer, "to_s"))?;
    Ok(b.call(helper!(fixnum_to_part / 1, Allocates, STRING = String).in_role(Role::Spares), [x]))
}

/// The VM keeps a String for each digit.
extern "C" fn fixnum_to_part(x: Value) -> Value {
    // SAFETY: it is a fixnum.
    if let Some(0..10) = x.as_fixnum() { unsafe { vm::sys::rb_fix_to_s(x) } } else { fixnum_to_string(x) }
}
