//! Compares fixnums and Floats, for instructions and intrinsics alike.

use super::{Builder, Try, require};
use ir::{Comparison, IntOp, Predicate, Reason, Test, Type, Val};
use vm::{Core, Value};

/// A number in the form in which it is compared with those that it was ranked with.
#[derive(Clone, Copy)]
pub struct Rank {
    value: Val,
    is_double: bool,
}

impl Rank {
    pub fn is(self, comparison: Comparison, other: Self) -> Test {
        let compare = if self.is_double { Predicate::CompareDoubles } else { Predicate::Compare };
        Test::that(compare(comparison, self.value, other.value))
    }
}

/// Declines, or bets, unless these are numbers that the VM's own `<=>` puts in order.
pub fn ranks(b: &mut Builder, numbers: &[Val]) -> Try<Vec<Rank>> {
    let mut is_double = false;
    for &number in numbers {
        let is_fixnum = b.exact_type(number)? == Type::FIXNUM;
        require(is_fixnum || b.class_of(number)? == Core::Float.class())?;
        b.find_c_method(if is_fixnum { Core::Integer } else { Core::Float }, "<=>")?;
        is_double |= !is_fixnum;
    }
    let rank = |&number: &Val| {
        let rank = Rank { value: if is_double { exact_double(b, number)? } else { number }, is_double };
        if !b.type_of(number).is(Type::FIXNUM.or(Type::FLONUM)) {
            b.bet(rank.is(Comparison::GreaterOrEqual, rank), Reason::Range)?;
        }
        Ok(rank)
    };
    numbers.iter().map(rank).collect()
}

/// The first of the numbers than which none is `better`.
pub fn best(b: &mut Builder, numbers: &[Val], better: Comparison) -> Try<Val> {
    let ranks = ranks(b, numbers)?;
    let mut best = b.boxed(numbers[0]);
    for (index, &number) in numbers.iter().enumerate().skip(1) {
        let number = b.boxed(number);
        best =
            ranks[..index].iter().fold(number, |winner, &rival| b.select(ranks[index].is(better, rival), winner, best));
    }
    Ok(best)
}

/// Ruby compares an Integer with a Float exactly, so the Integer must fit a double.
pub fn exact_double(b: &mut Builder, number: Val) -> Try<Val> {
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
pub fn bet_within(b: &mut Builder, word: Val, limit: i64) -> Try {
    let shifted = b.int_with(IntOp::Add, word, limit, Type::WORD);
    let within = b.compare_with(shifted, Comparison::Below, limit.wrapping_mul(2));
    b.bet(within, Reason::Range)
}
