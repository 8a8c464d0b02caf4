//! Range, for two fixnums. The methods that it has from Enumerable are in `enumerable`.

use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try, require};
use ir::{Area, FixnumOp, Reason, Type, Val};
use vm::Core;
use vm::abi::*;

pub const ROWS: &[Row] = &[looping("each", 0, SPAN, Sink::Each)];

pub const SPAN: Source = Source::new("Span", Walk::Numbers, |b, range, _| span(b, range));

fn span(b: &mut Builder, range: Val) -> Try<Bounds> {
    let Bounds { position: zero, step: one, .. } = Bounds::from_zero(b);
    require(b.class_of(range)? == Core::Range.class())?;
    let [first, last, exclusive] = [0, 1, 2]
        .map(|index| b.load(range.at(STRUCT_EMBEDDED_ITEMS.offset + index * WORD).within(Area::Field), Type::ANY));
    for end in [first, last] {
        let is_fixnum = b.is_test(end, Type::FIXNUM);
        b.bet(is_fixnum, Reason::Class)?;
    }
    let is_exclusive = b.truthy(exclusive);
    let left_out = b.select(is_exclusive, one, zero);
    Ok(Bounds { position: first, limit: b.fixnum(FixnumOp::Sub, last, left_out)?, step: one })
}
