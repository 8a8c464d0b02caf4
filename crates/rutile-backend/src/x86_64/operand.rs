//! Operands of machine instructions.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Reg { Rax, Rcx, Rdx, Rbx, Rsp, Rbp, Rsi, Rdi, R8, R9, R10, R11, R12, R13, R14, R15 }

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Xmm(pub u8);

/// `base + index * scale + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mem {
    pub base: Reg,
    pub index: Option<(Reg, u8)>,
    pub offset: i32,
}

impl Reg {
    pub const fn at(self, offset: i32) -> Mem {
        Mem { base: self, index: None, offset }
    }
}

impl Mem {
    pub fn indexed(self, index: Reg, scale: u8) -> Self {
        assert!(index != Reg::Rsp && matches!(scale, 1 | 2 | 4 | 8));
        Self { index: Some((index, scale)), ..self }
    }
}

/// A register, by its number, or memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rm {
    Register(u8),
    Memory(Mem),
}

impl From<Reg> for Rm {
    fn from(register: Reg) -> Self {
        Self::Register(register as u8)
    }
}

impl From<Xmm> for Rm {
    fn from(register: Xmm) -> Self {
        Self::Register(register.0)
    }
}

impl From<Mem> for Rm {
    fn from(memory: Mem) -> Self {
        Self::Memory(memory)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Byte,
    Dword,
    Qword,
}
