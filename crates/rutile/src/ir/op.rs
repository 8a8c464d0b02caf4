//! Operations, and what each may do besides computing its result.

use arrayvec::ArrayVec;

use super::{EdgeId, Place, Type, Val};
use crate::vm::{Pc, Shape, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// A value that the previous block left in this place.
    Param(Place),
    Const(Constant),
    Load(Address, Width),
    Store(Address, Width, Val),
    AddressOf(Address),
    /// Arithmetic on machine words, which wraps.
    Int(IntOp, Val, Val),
    /// Takes the edge if the result is no fixnum.
    Fixnum(FixnumOp, Val, Val, EdgeId),
    Float(FloatOp, Val, Val),
    SquareRoot(Val),
    WordToDouble(Val),
    /// Rounds towards zero. NaN and what is out of range give the least word.
    DoubleToWord(Val),
    UnboxFlonum(Val),
    /// Allocates only for the rare Float that is no flonum, and only then needs its safepoint.
    BoxFloat(Val, Safepoint),
    ArrayLength(Val),
    /// The address of an array's first item. It lasts until the array changes or the collector runs.
    ArrayItems(Val),
    /// The first value if the test passes, else the second.
    Select(Test, Val, Val),
    /// Takes the edge unless the test passes.
    Guard(Test, EdgeId),
    /// Tells the collector that the first value now refers to the second, if that is a heap object.
    WriteBarrier(Val, Val, Type),
    /// A hint that the value, of this type, may be a new object. The next ones will come from the slots below it.
    PrefetchNextSlots(Val, Type),
    /// Keeps the value in a register or a spill slot until here, so that the collector cannot move it.
    Pin(Val),
    /// Makes plain stores to an environment safe, if it has escaped.
    EnvBarrier(Val),
    /// Makes the frame that has been written below the current one the VM's current frame, or goes back.
    SwitchFrame {
        to_callee: bool,
    },
    Call(Callee, Arguments),
    /// Runs the frame that has been written below the current one, whose operand stack starts at slot `base` of ours.
    CallRuby {
        base: i32,
        entry: EdgeId,
    },
    /// Takes what starting a call in the VM returned. If that is `undef`, runs the frame that the VM pushed.
    FinishCall(Val),
}

pub type Arguments = ArrayVec<Val, 6>;

/// In order: each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Effect {
    /// Dropped if its result is not used. It may read memory.
    None,
    /// Changes nothing, but is kept. It may leave through an edge.
    Checks,
    /// Changes memory that the program can see, but shows the frame to nobody.
    Writes,
    /// May run the collector or an allocation hook, which read the frame's pc and stack.
    Allocates,
    /// May raise, run any Ruby code or switch threads: the frame must be complete, and what can change is forgotten.
    RunsRuby,
}

impl Op {
    pub fn effect(&self) -> Effect {
        match self {
            Self::Param(_)
            | Self::Const(_)
            | Self::Load(..)
            | Self::AddressOf(_)
            | Self::Int(..)
            | Self::Float(..)
            | Self::SquareRoot(_)
            | Self::WordToDouble(_)
            | Self::DoubleToWord(_)
            | Self::UnboxFlonum(_)
            | Self::BoxFloat(..)
            | Self::ArrayLength(_)
            | Self::ArrayItems(_)
            | Self::Select(..) => Effect::None,
            Self::Fixnum(..) | Self::Guard(..) | Self::Pin(_) | Self::PrefetchNextSlots(..) => Effect::Checks,
            Self::Store(..) | Self::WriteBarrier(..) | Self::EnvBarrier(_) | Self::SwitchFrame { .. } => Effect::Writes,
            Self::Call(callee, _) => callee.effect,
            Self::CallRuby { .. } | Self::FinishCall(_) => Effect::RunsRuby,
        }
    }

    pub fn operands(&self) -> Arguments {
        let list = |values: &[Val]| values.iter().copied().collect();
        match *self {
            Self::Param(_) | Self::Const(_) | Self::SwitchFrame { .. } | Self::CallRuby { .. } => list(&[]),
            Self::Load(address, _) | Self::AddressOf(address) => address.operands().collect(),
            Self::Store(address, _, value) => address.operands().chain([value]).collect(),
            Self::Int(_, a, b) | Self::Fixnum(_, a, b, _) | Self::Float(_, a, b) | Self::WriteBarrier(a, b, _) => {
                list(&[a, b])
            }
            Self::SquareRoot(a)
            | Self::WordToDouble(a)
            | Self::DoubleToWord(a)
            | Self::UnboxFlonum(a)
            | Self::BoxFloat(a, _)
            | Self::ArrayLength(a)
            | Self::ArrayItems(a)
            | Self::EnvBarrier(a)
            | Self::Pin(a)
            | Self::PrefetchNextSlots(a, _)
            | Self::FinishCall(a) => list(&[a]),
            Self::Select(test, a, b) => test.operands().into_iter().chain([a, b]).collect(),
            Self::Guard(test, _) => test.operands(),
            Self::Call(_, ref arguments) => arguments.clone(),
        }
    }

    pub fn edge(&self) -> Option<EdgeId> {
        match *self {
            Self::Fixnum(.., edge) | Self::Guard(_, edge) | Self::CallRuby { entry: edge, .. } => Some(edge),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    Value(Value),
    Word(i64),
    Double(f64),
    /// An address, which is printed by what it points to.
    Pointer(usize, &'static str),
    Pc(usize, Pc),
}

impl Constant {
    pub fn bits(self) -> i64 {
        match self {
            Self::Value(value) => value.bits() as i64,
            Self::Word(word) => word,
            Self::Double(double) => double.to_bits() as i64,
            Self::Pointer(address, _) | Self::Pc(address, _) => address as i64,
        }
    }
}

/// `base + index * scale + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    pub index: Option<(Val, u8)>,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Ec,
    Frame,
    /// The first slot of the frame's operand stack.
    Stack,
    Value(Val),
}

impl Base {
    pub fn at(self, offset: i32) -> Address {
        Address { base: self, index: None, offset }
    }
}

impl Val {
    /// The address `offset` bytes into the object or structure that this value points to.
    pub fn at(self, offset: i32) -> Address {
        Base::Value(self).at(offset)
    }
}

impl Address {
    pub fn indexed(self, index: Val, scale: u8) -> Self {
        Self { index: Some((index, scale)), ..self }
    }

    fn operands(self) -> impl Iterator<Item = Val> {
        let base = if let Base::Value(value) = self.base { Some(value) } else { None };
        base.into_iter().chain(self.index.map(|(index, _)| index))
    }
}

/// Narrow loads fill the rest with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Byte,
    Half,
    Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntOp {
    Add,
    Sub,
    And,
    Or,
    Xor,
    /// The count of a shift must be below 64.
    ShiftLeft,
    ShiftRight,
    /// These two round down, and need a positive divisor.
    Divide,
    Modulo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixnumOp {
    Add,
    Sub,
    Mul,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
}

/// The pc to show, and how many slots of the operand stack hold values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Safepoint {
    pub pc: Pc,
    pub stored: u16,
}

/// A C function. It takes doubles and words in the order given, and returns what the instruction's type says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Callee {
    pub name: &'static str,
    pub address: usize,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    pub fn holds(self, a: i64, b: i64) -> bool {
        match self {
            Self::Equal => a == b,
            Self::Less => a < b,
            Self::LessOrEqual => a <= b,
            Self::Greater => a > b,
            Self::GreaterOrEqual => a >= b,
            Self::Below => (a as u64) < b as u64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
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
    /// Whether the operand stack may grow to this many slots with two more frames pushed.
    HasRoom(u32),
}

/// Passes if the predicate's truth is `expected`.
#[derive(Clone, Copy, Debug, PartialEq)]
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

    pub fn operands(self) -> Arguments {
        match self.predicate {
            Predicate::Compare(_, a, b) | Predicate::CompareDoubles(_, a, b) => [a, b].into_iter().collect(),
            Predicate::AnyBit(a, _) | Predicate::Is(a, ..) | Predicate::HasShape(a, ..) => [a].into_iter().collect(),
            Predicate::AnyBitAt(address, _) => address.operands().collect(),
            Predicate::HasRoom(_) => Arguments::new(),
        }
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
