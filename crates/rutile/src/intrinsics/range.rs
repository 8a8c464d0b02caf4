//! Range, for two fixnums or two characters. The methods that it has from Enumerable are in `enumerable`.

use super::{comparable, string};
use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try, require};
use ir::{Area, Comparison, FixnumOp, Reason, Test, Type, Val};
use vm::abi::*;
use vm::{Core, Value};

pub const ROWS: &[Row] = &[
    inline("===", 1, |b, range, x| covers(b, range, x[0])),
    inline("cover?", 1, |b, range, x| covers(b, range, x[0])),
    inline("include?", 1, |b, range, number| covers_fixnum(b, range, number[0])).or_named(&["member?"]),
    looping("each", 0, SPAN, Sink::Each),
];

pub const SPAN: Source = Source::new("Span", Walk::Numbers, |b, range, _| span(b, range));

pub struct Ends {
    pub first: Val,
    pub last: Val,
    pub is_exclusive: Test,
}

/// Declines, or bets, unless both are fixnums.
pub fn ends(b: &mut Builder, range: Val) -> Try<Ends> {
    require(b.class_of(range)? == Core::Range.class())?;
    let [first, last, exclusive] =
        [0, 1, 2].map(|index| match b.as_frozen_constant(range).and_then(|frozen| frozen.members()?.nth(index)) {
            Some(member) => b.folded(member),
            None => b.load(range.at(STRUCT_EMBEDDED_ITEMS.offset + index as i32 * WORD).within(Area::Field), Type::ANY),
        });
    for end in [first, last] {
        let is_fixnum = b.is_test(end, Type::FIXNUM);
        b.bet(is_fixnum, Reason::Class)?;
    }
    Ok(Ends { first, last, is_exclusive: b.truthy(exclusive) })
}

fn span(b: &mut Builder, range: Val) -> Try<Bounds> {
    let Bounds { position: zero, step: one, .. } = Bounds::from_zero(b);
    let Ends { first, last, is_exclusive } = ends(b, range)?;
    let left_out = b.select(is_exclusive, one, zero);
    Ok(Bounds { position: first, limit: b.fixnum(FixnumOp::Sub, last, left_out)?, step: one })
}

fn covers(b: &mut Builder, range: Val, x: Val) -> Try<Val> {
    let is_fixed = |it: &Value| it.class() == Some(Core::Range.class()) && it.flags() & FROZEN != 0;
    let members = b.as_constant(range).filter(is_fixed).and_then(Value::members);
    match members.map(Vec::from_iter).as_deref() {
        Some(&[first, last, exclusive, ..]) if first.is_plain_string() => {
            let bounds = [first, last].map(|bound| b.constant(bound));
            string::is_between(
                b,
                x,
                bounds,
                if exclusive.is_truthy() { Comparison::Less } else { Comparison::LessOrEqual },
            )
        }
        _ => covers_fixnum(b, range, x),
    }
}

fn covers_fixnum(b: &mut Builder, range: Val, number: Val) -> Try<Val> {
    b.insist(number, Type::FIXNUM)?;
    let Bounds { position, limit, .. } = span(b, range)?;
    comparable::is_number_between(b, number, [position, limit])
}
