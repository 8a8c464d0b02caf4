//! Comparable, for fixnums and Strings.

use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try};
use ir::{Comparison, Reason, Test, Type, Val};
use vm::{Core, Value};

pub const ROWS: &[Row] = &[
    inline("<", 1, |b, x, y| super::string::compare(b, x, Comparison::Less, y[0])),
    inline("<=", 1, |b, x, y| super::string::compare(b, x, Comparison::LessOrEqual, y[0])),
    inline(">", 1, |b, x, y| super::string::compare(b, x, Comparison::Greater, y[0])),
    inline(">=", 1, |b, x, y| super::string::compare(b, x, Comparison::GreaterOrEqual, y[0])),
    inline("between?", 2, |b, x, bounds| is_between(b, x, [bounds[0], bounds[1]])),
    inline("clamp", 2, |b, x, bounds| clamp(b, x, [bounds[0], bounds[1]])),
];

/// Declines unless `<=>` on these is that of machine words.
fn compare_plainly(b: &mut Builder, numbers: [Val; 3]) -> Try {
    numbers.into_iter().try_for_each(|number| b.insist(number, Type::FIXNUM))?;
    b.find_c_method(Core::Integer, "<=>").map(drop)
}

pub fn is_between(b: &mut Builder, x: Val, [least, most]: [Val; 2]) -> Try<Val> {
    compare_plainly(b, [x, least, most])?;
    let (is_low_enough, no) = (b.boolean(Test::compare(x, Comparison::LessOrEqual, most)), b.constant(Value::FALSE));
    Ok(b.select(Test::compare(x, Comparison::GreaterOrEqual, least), is_low_enough, no))
}

fn clamp(b: &mut Builder, x: Val, [least, most]: [Val; 2]) -> Try<Val> {
    compare_plainly(b, [x, least, most])?;
    b.bet(Test::compare(least, Comparison::LessOrEqual, most), Reason::Range)?;
    let capped = b.select(Test::compare(x, Comparison::Greater, most), most, x);
    Ok(b.select(Test::compare(x, Comparison::Less, least), least, capped))
}
