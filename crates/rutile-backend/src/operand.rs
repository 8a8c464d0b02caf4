//! The operands of the macro assembler. Registers are named by their roles, and each machine chooses who plays them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    /// Scratch within one IR instruction. Every call returns its result here.
    T0,
    /// Scratch within one IR instruction.
    T1,
    /// This and the next two are pinned: they hold the IR's three bases, and C functions preserve them.
    Context,
    Frame,
    Stack,
    /// One that the allocators hand out, numbered as in `Place::Register`.
    Value(u8),
    /// A C function's argument. It may be the same as a `Value` register, the first as `T0`, and the fourth as `T1`.
    Argument(u8),
    /// The second word of a C function's result. It may be the same as a `Value` or an `Argument` register.
    SecondResult,
    /// The top of the machine's stack, which grows downwards.
    StackPointer,
    /// The entry frame, which all the native frames above it share.
    EntryFrame,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatRegister {
    /// Scratch within one IR instruction. It is also a C function's first double argument, and its result.
    F0,
    /// Scratch within one IR instruction. It is also a C function's second double argument.
    F1,
    /// One that the allocators hand out, numbered as in `Place::FloatRegister`.
    Value(u8),
}

/// The memory at `base + index * scale + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub base: Register,
    pub index: Option<(Register, u8)>,
    pub offset: i32,
}

impl Register {
    pub const fn at(self, offset: i32) -> Pointer {
        Pointer { base: self, index: None, offset }
    }
}

impl Pointer {
    /// The scale is 1, 2, 4 or 8.
    pub fn indexed(self, index: Register, scale: u8) -> Self {
        Self { index: Some((index, scale)), ..self }
    }
}

/// A register or memory. A machine whose arithmetic cannot reach memory keeps a register of its own to load it into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MachineOperand {
    Register(Register),
    Memory(Pointer),
}

impl From<Register> for MachineOperand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<Pointer> for MachineOperand {
    fn from(memory: Pointer) -> Self {
        Self::Memory(memory)
    }
}

/// An operation on words, which wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Sub,
    /// Its operand must be a register.
    Mul,
    And,
    Or,
    Xor,
    ShiftLeft,
    /// Keeps the sign.
    ShiftRight,
    ShiftRightUnsigned,
    RotateLeft,
    RotateRight,
}

/// A question about the latest comparison. `Below` and `Above` take its operands as unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Overflow,
    NoOverflow,
    Below,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    Above,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
}

impl Condition {
    /// Each is next to its opposite.
    #[rustfmt::skip]
    pub const ALL: [Self; 12] = [
        Self::Overflow, Self::NoOverflow, Self::Below, Self::AboveOrEqual, Self::Equal, Self::NotEqual,
        Self::BelowOrEqual, Self::Above, Self::Less, Self::GreaterOrEqual, Self::LessOrEqual, Self::Greater,
    ];
}

impl std::ops::Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }
}
