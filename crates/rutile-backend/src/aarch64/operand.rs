//! Operands of machine instructions. One that not every number fits is made only by a test that it does.

use crate::operand::Condition;

/// A general register. The zero register and the stack pointer share a number, so they are told apart here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(u8);

impl Reg {
    pub const ZERO: Self = Self(31);
    pub const SP: Self = Self(32);

    pub const fn x(number: u8) -> Self {
        assert!(number < 31);
        Self(number)
    }

    /// The register that these bits name, in a field where 31 is the zero register.
    pub fn decode(bits: u32) -> Self {
        Self(bits as u8 & 31)
    }

    /// Its number in such a field.
    pub fn or_zero(self) -> u32 {
        assert!(self != Self::SP, "this operand cannot be the stack pointer");
        self.0.into()
    }

    /// Its number in a field where 31 is the stack pointer.
    pub fn or_sp(self) -> u32 {
        assert!(self != Self::ZERO, "this operand cannot be the zero register");
        self.0.min(31).into()
    }
}

/// A register for doubles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vector(pub u8);

/// How much of its registers an operation takes: 32 bits or 64. A narrow result clears the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    W,
    X,
}

impl Size {
    pub fn bits(self) -> u8 {
        if self == Self::W { 32 } else { 64 }
    }
}

/// A condition, by the machine's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cond(pub u8);

impl From<Condition> for Cond {
    fn from(condition: Condition) -> Self {
        Self(match condition {
            Condition::Equal => 0,
            Condition::NotEqual => 1,
            Condition::AboveOrEqual => 2,
            Condition::Below => 3,
            Condition::Overflow => 6,
            Condition::NoOverflow => 7,
            Condition::Above => 8,
            Condition::BelowOrEqual => 9,
            Condition::GreaterOrEqual => 10,
            Condition::Less => 11,
            Condition::Greater => 12,
            Condition::LessOrEqual => 13,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Left,
    RightUnsigned,
    Right,
    RotateRight,
}

/// The second operand of arithmetic or logic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Second {
    /// Only for a sum or a difference.
    Addend(Addend),
    /// Only for logic.
    Mask(Bitmask),
    Shifted(Reg, Shift, u8),
}

impl From<Reg> for Second {
    fn from(register: Reg) -> Self {
        Self::Shifted(register, Shift::Left, 0)
    }
}

/// Twelve bits, perhaps shifted left by twelve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addend(u32);

impl Addend {
    pub const ZERO: Self = Self(0);

    pub fn new(value: u64) -> Option<Self> {
        (value & !0xfff == 0 || value & !0xfff_000 == 0).then_some(Self(value as u32))
    }

    pub fn field(self) -> u32 {
        if self.0 <= 0xfff { self.0 } else { 1 << 12 | self.0 >> 12 }
    }
}

/// A *logical immediate*: a run of ones, rotated within an element of 2 to 64 bits, which is repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bitmask {
    element: u8,
    ones: u8,
    rotation: u8,
}

impl Bitmask {
    pub fn new(size: Size, value: u64) -> Option<Self> {
        let value = if size == Size::W { u64::from(value as u32) * 0x1_0000_0001 } else { value };
        let run_starts = value & !value.rotate_left(1);
        // Each element has one run, so the runs say how long an element would be.
        let element = 64_u32.checked_div(run_starts.count_ones()).filter(|element| element.is_power_of_two())?;
        (value.rotate_left(element) == value).then(|| Self {
            element: element as u8,
            ones: (value.count_ones() / run_starts.count_ones()) as u8,
            rotation: ((element - run_starts.trailing_zeros()) % element) as u8,
        })
    }

    /// The number of its one bit, if it has no other.
    pub fn only_bit(self, size: Size) -> Option<u8> {
        let bits = size.bits();
        (self.ones == 1 && self.element == bits).then(|| (bits - self.rotation) % bits)
    }

    /// How many bits it has, if they are the lowest.
    pub fn low_bits(self, size: Size) -> Option<u8> {
        (self.rotation == 0 && self.element == size.bits()).then_some(self.ones)
    }

    pub fn field(self) -> u32 {
        let [element, ones, rotation] = [self.element, self.ones, self.rotation].map(u32::from);
        (element / 64) << 12 | rotation << 6 | (!(2 * element - 1) & 63) | (ones - 1)
    }
}

/// The register of a load or a store, and how much of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    Byte(Reg),
    /// 32 bits.
    Half(Reg),
    Word(Reg),
    Double(Vector),
    /// All 128 bits.
    Quad(Vector),
}

impl Data {
    pub fn bytes(self) -> i32 {
        match self {
            Self::Byte(_) => 1,
            Self::Half(_) => 4,
            Self::Word(_) | Self::Double(_) => 8,
            Self::Quad(_) => 16,
        }
    }

    /// Whether one access can have this offset: a multiple of its size, or else a small one.
    pub fn reaches(self, offset: i32) -> bool {
        self.scales(offset) || (-256..256).contains(&offset)
    }

    pub fn scales(self, offset: i32) -> bool {
        offset % self.bytes() == 0 && (0..4096).contains(&(offset / self.bytes()))
    }

    /// The same for an access to a pair.
    pub fn reaches_in_pair(self, offset: i32) -> bool {
        offset % self.bytes() == 0 && (-64..64).contains(&(offset / self.bytes()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mem {
    Offset(Reg, i32),
    /// A base and an index, which may be scaled by the size of the access.
    Indexed {
        base: Reg,
        index: Reg,
        is_scaled: bool,
    },
    /// The base moves by so much before the access.
    Before(Reg, i32),
    /// It moves after the access.
    After(Reg, i32),
}
