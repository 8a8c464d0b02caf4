//! The questions that guards, branches and selections ask.

use super::{Address, Area, Arguments, Constant, FixnumOp, Function, Type, Val};
use vm::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// Less, taking both as unsigned.
    Below,
}

impl Comparison {
    pub fn holds<T: PartialOrd + Default>(self, a: T, b: T) -> bool {
        match self {
            Self::Equal => a == b,
            Self::Less => a < b,
            Self::LessOrEqual => a <= b,
            Self::Greater => a > b,
            Self::GreaterOrEqual => a >= b,
            Self::Below => (a < T::default(), a) < (b < T::default(), b),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    Compare(Comparison, Val, Val),
    /// False if either is NaN.
    CompareDoubles(Comparison, Val, Val),
    AnyBit(Val, u32),
    /// Whether any of these bits is set in the 32 at an address.
    AnyBitAt(Address, u32),
    /// Whether a value, already known to be of the first type, is of the second.
    Is(Val, Type, Type),
    /// Whether a value, already known to be of this type, has this shape.
    HasShape(Val, Type, Shape),
    /// Whether the operand stack may grow to this many slots with two more frames pushed. A frameless region asks for no
    /// number, since its way in has set a limit.
    HasRoom(u32),
    /// Whether the result would be no fixnum.
    Overflows(FixnumOp, Val, Val),
    /// Takes one from the 32 bits at this address, and tells whether any is left.
    CountsDown(usize),
}

/// Passes if the predicate's truth is `expected`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    pub predicate: Predicate,
    pub expected: bool,
}

impl Test {
    pub fn that(predicate: Predicate) -> Self {
        Self { predicate, expected: true }
    }

    pub fn compare(a: Val, comparison: Comparison, b: Val) -> Self {
        Self::that(Predicate::Compare(comparison, a, b))
    }

    pub fn rename(&mut self, rename: &mut impl FnMut(&mut Val)) {
        match &mut self.predicate {
            Predicate::Compare(_, a, b) | Predicate::CompareDoubles(_, a, b) | Predicate::Overflows(_, a, b) => {
                [a, b].into_iter().for_each(rename);
            }
            Predicate::AnyBit(a, _) | Predicate::Is(a, ..) | Predicate::HasShape(a, ..) => rename(a),
            Predicate::AnyBitAt(address, _) => address.rename(rename),
            Predicate::HasRoom(_) | Predicate::CountsDown(_) => {}
        }
    }

    pub fn operands(mut self) -> Arguments {
        let mut operands = Arguments::new();
        self.rename(&mut |value| operands.push(*value));
        operands
    }

    /// The memory that the outcome depends on. An object never changes its kind.
    pub fn reads(self) -> Option<Area> {
        match self.predicate {
            Predicate::Is(_, _, wanted) => wanted.exact_class().map(|_| Area::Class),
            Predicate::HasShape(..) => Some(Area::Shape),
            Predicate::AnyBitAt(address, _) => Some(address.area),
            Predicate::HasRoom(_) | Predicate::CountsDown(_) => Some(Area::Untracked),
            Predicate::Compare(..)
            | Predicate::CompareDoubles(..)
            | Predicate::AnyBit(..)
            | Predicate::Overflows(..) => None,
        }
    }

    /// Whether the test passes, if its operands' types and constants tell.
    pub fn decide(self, code: &Function, type_of: impl Fn(Val) -> Type) -> Option<bool> {
        let kinds = |value| type_of(value).with_class(None);
        let bits = |value| code.constant(value).map(Constant::bits);
        let truth = match self.predicate {
            Predicate::Is(value, _, wanted) if !kinds(value).may_be(wanted) => Some(false),
            Predicate::Is(value, _, wanted) => kinds(value).is(wanted).then_some(true),
            Predicate::Compare(comparison, a, b) => match (bits(a), bits(b)) {
                (Some(a), Some(b)) => Some(comparison.holds(a, b)),
                _ if a == b => Some(comparison.holds(0, 0)),
                _ => {
                    let (a, b) = (kinds(a), kinds(b));
                    (comparison == Comparison::Equal && a.or(b).is(Type::ANY) && !a.may_be(b)).then_some(false)
                }
            },
            Predicate::CompareDoubles(comparison, a, b) => {
                bits(a).zip(bits(b)).map(|(a, b)| comparison.holds(f64::from_bits(a as u64), f64::from_bits(b as u64)))
            }
            Predicate::AnyBit(value, mask) => bits(value).map(|bits| bits as u32 & mask != 0),
            _ => None,
        };
        truth.map(|truth| truth == self.expected)
    }

    /// The value that passing this test tells more about, and its type afterwards.
    pub fn narrows(self, type_of: impl Fn(Val) -> Type) -> Option<(Val, Type)> {
        match (self.predicate, self.expected) {
            (Predicate::Is(value, _, wanted), true) => Some((value, type_of(value).and(wanted))),
            (Predicate::Is(value, _, wanted), false) => Some((value, type_of(value).without(wanted))),
            (Predicate::HasShape(value, ..), true) => Some((value, type_of(value).and(Type::OTHER_HEAP))),
            (Predicate::Compare(Comparison::Equal, a, b), true) if type_of(a).or(type_of(b)).is(Type::ANY) => {
                Some((a, type_of(a).and(type_of(b))))
            }
            _ => None,
        }
    }
}

impl std::ops::Not for Test {
    type Output = Self;

    fn not(self) -> Self {
        Self { expected: !self.expected, ..self }
    }
}
