//! What a call needs to know of a method, in half a cache line. The VM spreads that over five objects.

use super::{MethodBody, Visibility};
use crate::abi::*;
use crate::handles::{CallInfo, Captured, Id, Iseq, Method, Pc, Record};

/// A C method with more parameters is left to the VM.
const ARITY_LIMIT: i32 = 4;

/// Its fields are plain numbers, and not an `Action`, so that a copy stays in registers.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Target {
    /// Zero once the VM has reported a change to a lookup that found it.
    pub(super) name: u32,
    traits: u8,
    /// The count of arguments with which the last call started, if they needed no moving.
    pub(crate) plain_count: i8,
    /// The slots that its frame takes, with the receiver's.
    pub(crate) slots: u16,
    /// The entry that its frame names. For an alias, that is not the one that was found.
    pub(crate) method: Method,
    kind: TargetKind,
    /// What the action holds: an ISEQ, a block, a function, a name or an index.
    body: usize,
    /// The number of locals, or a C method's arity.
    count: u8,
    /// These are as in `LastStart`.
    pub(crate) pc: Pc,
    pub(crate) code: u32,
}

/// Which `Action` a target has. An enum would lend its spare numbers to `Option`, and copies would then stall on the odd
/// bytes around it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct TargetKind(u8);

impl TargetKind {
    const RUBY: Self = Self(0);
    const DEFINED: Self = Self(1);
    const C: Self = Self(2);
    const LEAF: Self = Self(3);
    const READER: Self = Self(4);
    const WRITER: Self = Self(5);
    const SEND: Self = Self(6);
    const OTHER: Self = Self(7);
    const MISSING: Self = Self(8);
    const UNSETTLED: Self = Self(9);
    const MEMBER: Self = Self(10);
}

const _: () = assert!(size_of::<Target>() == 32);

#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Action {
    Ruby(LastStart, Iseq),
    /// Made by `define_method`.
    Defined(LastStart, Captured),
    /// An arity and a function.
    C(i8, usize),
    /// Ruby code that is nothing but this primitive, which takes no arguments.
    Leaf(usize),
    Reader(Id),
    Writer(Id),
    /// The reader of that member of a Struct or a Data.
    Member(usize),
    Send,
    /// A method that only the VM calls.
    Other,
    Missing,
    /// The entry does not tell whether there is a method, as where a refinement has one.
    Unsettled,
}

/// Where the last call of Ruby code started.
#[derive(Clone, Copy)]
pub(crate) struct LastStart {
    pub locals: u8,
    pub pc: Pc,
    /// Where the native code for that pc is in the code space, or zero if none is known.
    pub code: u32,
}

/// The bits of `Target::traits`.
#[derive(Clone, Copy)]
pub(crate) enum Trait {
    NotPublic = 1,
    Alias = 2,
    /// Given a block, the VM warns or makes a Proc.
    MindsBlock = 4,
    /// At a site, the VM may run another body, or push no frame.
    HasShortcut = 8,
    /// One of Kernel's C methods, under its own name.
    Kernels = 16,
    /// It takes `...`.
    Forwards = 32,
}

fn leaf(iseq: Iseq) -> Option<Action> {
    use Instruction::{DelegateToBuiltin, DelegateToBuiltinAndLeave};
    match iseq.has_builtin_attribute(BUILTIN_SINGLE_LEAF).then(|| iseq.decode(Pc::START).instruction)? {
        DelegateToBuiltin(builtin, _) | DelegateToBuiltinAndLeave(builtin, _) => Some(Action::Leaf(builtin.function())),
        _ => None,
    }
}

impl Target {
    pub(crate) const NEVER_PLAIN: i8 = -1;

    /// This may allocate.
    pub(super) fn describe(found: Method, name: u32) -> Self {
        let (plain_count, kind, pc) = (Self::NEVER_PLAIN, TargetKind::OTHER, Pc::START);
        let mut target =
            Self { name, traits: 0, plain_count, slots: 0, method: found, kind, body: 0, count: 0, pc, code: 0 };
        target.note(Trait::NotPublic, found.visibility() != Visibility::Public);
        let action = match found.body() {
            MethodBody::Alias(original) => {
                target.note(Trait::Alias, true);
                target.method = original;
                if let MethodBody::Ruby(iseq) = original.body() { target.ruby(iseq) } else { Action::Other }
            }
            MethodBody::Ruby(iseq) => leaf(iseq).unwrap_or_else(|| target.ruby(iseq)),
            MethodBody::Proc(body) => {
                body.as_proc().and_then(|it| target.defined(it.literal()?)).unwrap_or(Action::Other)
            }
            MethodBody::C(function) if (VARIADIC_ARITY..=ARITY_LIMIT).contains(&function.arity) => {
                let is_kernels = found.is_basic() && found.owner() == Some(Core::Kernel.class());
                target.note(Trait::Kernels, is_kernels && found.original_name() == found.name());
                target.slots = 1 + ENV_WORDS as u16;
                Action::C(function.arity as i8, function.address)
            }
            MethodBody::Reader(variable) => Action::Reader(variable),
            MethodBody::Writer(variable) => Action::Writer(variable),
            MethodBody::StructReader(index) => Action::Member(index as usize),
            MethodBody::Send => Action::Send,
            MethodBody::Undefined => Action::Missing,
            MethodBody::Refined | MethodBody::Indirect => Action::Unsettled,
            _ => Action::Other,
        };
        (target.kind, target.count, target.body) = match action {
            Action::Ruby(start, iseq) => (TargetKind::RUBY, start.locals, iseq.address()),
            Action::Defined(start, block) => (TargetKind::DEFINED, start.locals, block.address()),
            Action::C(arity, function) => (TargetKind::C, arity as u8, function),
            Action::Leaf(function) => (TargetKind::LEAF, 0, function),
            Action::Reader(variable) => (TargetKind::READER, 0, variable.bits() as usize),
            Action::Writer(variable) => (TargetKind::WRITER, 0, variable.bits() as usize),
            Action::Member(index) => (TargetKind::MEMBER, 0, index),
            Action::Send => (TargetKind::SEND, 0, 0),
            Action::Other => (TargetKind::OTHER, 0, 0),
            Action::Missing => (TargetKind::MISSING, 0, 0),
            Action::Unsettled => (TargetKind::UNSETTLED, 0, 0),
        };
        target
    }

    #[inline(always)]
    pub(crate) fn action(&self) -> Action {
        let start = LastStart { locals: self.count, pc: self.pc, code: self.code };
        // SAFETY: `describe` took the body from an action of this kind.
        unsafe {
            match self.kind {
                TargetKind::RUBY => Action::Ruby(start, Iseq::at(self.body).unwrap_unchecked()),
                TargetKind::DEFINED => Action::Defined(start, Captured::at(self.body).unwrap_unchecked()),
                TargetKind::C => Action::C(self.count as i8, self.body),
                TargetKind::LEAF => Action::Leaf(self.body),
                TargetKind::READER => Action::Reader(Id::from_bits(self.body as u64).unwrap_unchecked()),
                TargetKind::WRITER => Action::Writer(Id::from_bits(self.body as u64).unwrap_unchecked()),
                TargetKind::MEMBER => Action::Member(self.body),
                TargetKind::SEND => Action::Send,
                TargetKind::OTHER => Action::Other,
                TargetKind::MISSING => Action::Missing,
                _ => Action::Unsettled,
            }
        }
    }

    fn note(&mut self, what: Trait, holds: bool) {
        self.traits |= if holds { what as u8 } else { 0 };
    }

    fn measure(&mut self, iseq: Iseq) -> Option<LastStart> {
        self.slots = (1 + iseq.local_count() + ENV_WORDS as usize + iseq.stack_max()).try_into().ok()?;
        iseq.end().and(iseq.local_count().try_into().ok()).map(|locals| LastStart { locals, pc: Pc::START, code: 0 })
    }

    fn ruby(&mut self, iseq: Iseq) -> Action {
        self.note(Trait::MindsBlock, !iseq.uses_block());
        self.note(Trait::Forwards, iseq.body().get(BODY_PARAM_FLAGS) & PARAM_FORWARDS != 0);
        let call = CallInfo::simple(self.method.name(), iseq.body().get(BODY_LEAD) as usize);
        let is_overloaded = call.is_none_or(|call| self.method.overload_for(call) != self.method);
        self.note(Trait::HasShortcut, is_overloaded || iseq.has_builtin_attribute(BUILTIN_SINGLE_LEAF));
        self.measure(iseq).map_or(Action::Other, |start| Action::Ruby(start, iseq))
    }

    fn defined(&mut self, block: Captured) -> Option<Action> {
        self.note(Trait::MindsBlock, block.iseq().body().get(BODY_PARAM_FLAGS) & PARAM_BLOCK != 0);
        self.measure(block.iseq()).map(|start| Action::Defined(start, block))
    }

    #[inline(always)]
    pub(crate) fn has(&self, what: Trait) -> bool {
        self.traits & what as u8 != 0
    }

    /// The entry that the lookup found. The VM can change its flags without a report, so they are read from there.
    #[inline(always)]
    pub fn found(&self) -> Option<Method> {
        (!self.has(Trait::Alias)).then_some(self.method)
    }

    #[inline(always)]
    pub fn is_missing(&self) -> bool {
        matches!(self.action(), Action::Missing)
    }

    #[inline(always)]
    pub fn is_settled(&self) -> bool {
        !matches!(self.action(), Action::Unsettled)
    }

    /// Whether it is sure to be a public method.
    #[inline(always)]
    pub fn is_public(&self) -> bool {
        self.answers(false) == Some(true)
    }

    /// Whether it is sure to be a method that the VM defined while booting, or none at all.
    #[inline(always)]
    pub fn is_basic_or_missing(&self) -> bool {
        self.is_missing() || (self.is_settled() && self.found().is_some_and(Method::is_basic))
    }

    /// Whether it is the C method that Kernel has under this name.
    #[inline(always)]
    pub fn is_kernels(&self) -> bool {
        self.has(Trait::Kernels)
    }

    /// The function of a C method.
    #[inline(always)]
    pub fn function(&self) -> Option<usize> {
        if let Action::C(_, function) = self.action() { Some(function) } else { None }
    }

    /// Whether it runs under a frame of bytecode, or under none.
    #[inline(always)]
    pub fn is_ruby_or_reader(&self) -> bool {
        matches!(self.action(), Action::Ruby(..) | Action::Defined(..) | Action::Reader(_) | Action::Member(_))
    }

    /// As `Method::answers`.
    #[inline(always)]
    pub fn answers(&self, even_privately: bool) -> Option<bool> {
        match self.action() {
            Action::Missing => Some(false),
            Action::Unsettled => None,
            _ => Some(even_privately || self.found()?.visibility() == Visibility::Public),
        }
    }
}
