//! Comparable, for fixnums, Floats and Strings.

use super::string;
use crate::lower::intrinsic::*;
use crate::lower::numbers::ranks;
use crate::lower::{Builder, Try};
use ir::{Comparison, Reason, Val};
use vm::{Core, Value};

pub const ROWS: &[Row] = &[
    inline("<", 1, |b, x, y| string::compare(b, x, Comparison::Less, y[0])),
    inline("<=", 1, |b, x, y| string::compare(b, x, Comparison::LessOrEqual, y[0])),
    inline(">", 1, |b, x, y| string::compare(b, x, Comparison::Greater, y[0])),
    inline(">=", 1, |b, x, y| string::compare(b, x, Comparison::GreaterOrEqual, y[0])),
    inline("between?", 2, |b, x, bounds| is_between(b, x, [bounds[0], bounds[1]])),
    inline("clamp", 2, |b, x, bounds| clamp(b, x, [bounds[0], bounds[1]])),
];

fn is_between(b: &mut Builder, x: Val, bounds: [Val; 2]) -> Try<Val> {
    if b.class_of(x)? == Core::String.class() {
        return string::is_between(b, x, bounds, Comparison::LessOrEqual);
    }
    is_number_between(b, x, bounds)
}

pub fn is_number_between(b: &mut Builder, x: Val, [least, most]: [Val; 2]) -> Try<Val> {
    let [x, least, most] = ranks(b, &[x, least, most])?[..] else { unreachable!() };
    let (is_low_enough, no) = (b.boolean(x.is(Comparison::LessOrEqual, most)), b.constant(Value::FALSE));
    Ok(b.select(x.is(Comparison::GreaterOrEqual, least), is_low_enough, no))
}

fn clamp(b: &mut Builder, x: Val, [least, most]: [Val; 2]) -> Try<Val> {
    let [own, floor, ceiling] = ranks(b, &[x, least, most])?[..] else { unreachable!() };
    b.bet(floor.is(Comparison::LessOrEqual, ceiling), Reason::Range)?;
    let [x, least, most] = [x, least, most].map(|number| b.boxed(number));
    let capped = b.select(own.is(Comparison::Greater, ceiling), most, x);
    Ok(b.select(own.is(Comparison::Less, floor), least, capped))
}
