//! YARV's instructions, and how their operands are read.

use crate::handles::{Builtin, CallData, ConstantCache, Id, Iseq, Pc, Value};

/// An instruction with its operands. A `usize` is the address of an inline cache; a `Pc` is a jump's target.
#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    Nop,
    GetLocal(u32, u32),
    GetOwnLocal(u32),
    GetParentLocal(u32),
    SetLocal(u32, u32),
    SetOwnLocal(u32),
    SetParentLocal(u32),
    GetBlockParam(u32, u32),
    SetBlockParam(u32, u32),
    GetBlockParamProxy(u32, u32),
    GetSpecial(u32, u32),
    SetSpecial(u32),
    GetIvar(Id, usize),
    SetIvar(Id, usize),
    GetClassVariable(Id, usize),
    SetClassVariable(Id, usize),
    GetConstantPath(ConstantCache),
    GetConstant(Id),
    SetConstant(Id),
    GetGlobal(Id),
    SetGlobal(Id),
    PutNil,
    PutSelf,
    PutObject(Value),
    PutZero,
    PutOne,
    PutSpecialObject(u32),
    PutString(Value),
    PutChilledString(Value),
    ConcatStrings(u32),
    AnyToString,
    ToRegexp(u32, u32),
    Intern,
    NewArray(u32),
    PushKeywordsToArray,
    DupArray(Value),
    DupHash(Value),
    ExpandArray(u32, u32),
    ConcatArray,
    ConcatToArray,
    PushToArray(u32),
    SplatArray(Value),
    SplatKeywords,
    NewHash(u32),
    NewRange(u32),
    Pop,
    Dup,
    DupN(u32),
    Swap,
    Reverse(u32),
    TopN(u32),
    SetN(u32),
    AdjustStack(u32),
    Defined(u32, Value, Value),
    DefinedIvar(Id, usize, Value),
    CheckMatch(u32),
    CheckKeyword(u32, u32),
    CheckType(u32),
    DefineClass(Id, Iseq, u32),
    DefineMethod(Id, Iseq),
    DefineSingletonMethod(Id, Iseq),
    Send(CallData, Option<Iseq>),
    SendForward(CallData, Option<Iseq>),
    SendWithoutBlock(CallData),
    New(CallData, Pc),
    ObjectToString(CallData),
    FreezeArray(Value, CallData),
    FreezeHash(Value, CallData),
    FreezeString(Value, CallData),
    InternString(Value, CallData),
    IsNil(CallData),
    DupArraySend(Value, Id, u32),
    NewArraySend(u32, u32),
    Super(CallData, Option<Iseq>),
    SuperForward(CallData, Option<Iseq>),
    Yield(CallData),
    Leave,
    Throw(u32),
    Jump(Pc),
    BranchIf(Pc),
    BranchUnless(Pc),
    BranchNil(Pc),
    Once(Iseq, usize),
    CaseDispatch(Value, Pc),
    Plus(CallData),
    Minus(CallData),
    Times(CallData),
    Divide(CallData),
    Modulo(CallData),
    Equal(CallData),
    NotEqual(CallData, CallData),
    Less(CallData),
    LessOrEqual(CallData),
    Greater(CallData),
    GreaterOrEqual(CallData),
    Append(CallData),
    And(CallData),
    Or(CallData),
    Index(CallData),
    SetIndex(CallData),
    IndexWith(Value, CallData),
    SetIndexWith(Value, CallData),
    Length(CallData),
    Size(CallData),
    IsEmpty(CallData),
    Successor(CallData),
    Not(CallData),
    Match(CallData),
    InvokeBuiltin(Builtin),
    DelegateToBuiltin(Builtin, u32),
    DelegateToBuiltinAndLeave(Builtin, u32),
}

/// Something that one word of bytecode stands for.
pub trait OperandWord {
    /// # Safety
    /// The word must be an operand of this type, in an instruction that ends at `next`.
    unsafe fn read(word: u64, next: Pc) -> Self;
}

macro_rules! operands {
    ($($ty:ty = |$word:ident, $next:pat_param| $read:expr;)*) => {$(
        impl OperandWord for $ty {
            #[allow(unused_unsafe)]
            unsafe fn read($word: u64, $next: Pc) -> Self {
                // SAFETY: the caller's promise.
                unsafe { $read }
            }
        }
    )*};
}

operands! {
    u32 = |word, _| word as u32;
    usize = |word, _| word as usize;
    Pc = |word, next| next.offset(word as i64);
    Value = |word, _| Value::from_bits(word);
    Id = |word, _| Id::from_bits(word).expect("bytecode names nothing with zero");
    Option<Iseq> = |word, _| Iseq::at(word as usize);
    Iseq = |word, _| Iseq::at(word as usize).unwrap_unchecked();
    CallData = |word, _| CallData::at(word as usize).unwrap_unchecked();
    ConstantCache = |word, _| ConstantCache::at(word as usize).unwrap_unchecked();
    Builtin = |word, _| Builtin::at(word as usize).unwrap_unchecked();
}

/// A variant of [`Instruction`] as Rust names it: a value, or a function from its operands to one.
pub trait Constructor<Operands> {
    const OPERANDS: usize;

    /// # Safety
    /// Its operands must follow the word at `opcode`, in an instruction that ends at `next`.
    unsafe fn read(self, opcode: *const u64, next: Pc) -> Instruction;
}

impl Constructor<()> for Instruction {
    const OPERANDS: usize = 0;

    unsafe fn read(self, _: *const u64, _: Pc) -> Instruction {
        self
    }
}

macro_rules! constructors {
    ($($count:literal: $($operand:ident $index:literal),+;)*) => {$(
        impl<$($operand: OperandWord,)+ F: FnOnce($($operand),+) -> Instruction> Constructor<($($operand,)+)> for F {
            const OPERANDS: usize = $count;

            unsafe fn read(self, opcode: *const u64, next: Pc) -> Instruction {
                // SAFETY: the caller's promise.
                unsafe { self($($operand::read(opcode.add($index).read(), next)),+) }
            }
        }
    )*};
}

constructors! {
    1: A 1;
    2: A 1, B 2;
    3: A 1, B 2, C 3;
}

/// How one instruction is written in bytecode.
pub struct InstructionForm {
    pub name: &'static str,
    pub words: usize,
    /// [`Constructor::read`] for its variant.
    pub read: unsafe fn(*const u64, Pc) -> Instruction,
}

pub const fn words_of<Operands, C: Constructor<Operands>>(_: &C) -> usize {
    1 + C::OPERANDS
}

macro_rules! forms {
    ($($name:literal $variant:ident;)*) => {{
        use $crate::abi::instruction::{Constructor, Instruction, words_of};
        &[$(InstructionForm {
            name: $name,
            words: words_of(&Instruction::$variant),
            // SAFETY: whoever calls this has picked the form by the opcode, so these operands follow it.
            read: |opcode, next| unsafe { Constructor::read(Instruction::$variant, opcode, next) },
        },)*]
    }};
}
pub(super) use forms;
