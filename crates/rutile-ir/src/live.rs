//! The IR in terms of a live VM, for those who build it and run it. Nothing else in this crate may use any of this.
#![expect(clippy::disallowed_methods)]

use crate::data::{Activation, ActivationId, Type};
use vm::{BuiltinType, Class, Core, Iseq, Opaque, Pc, Value};

impl Type {
    /// The kind of `value`, without its class.
    pub fn kind_of(value: Value) -> Self {
        match value.builtin_type() {
            BuiltinType::FLOAT => Self::HEAP_FLOAT,
            BuiltinType::ARRAY => Self::ARRAY,
            BuiltinType::STRING => Self::STRING,
            BuiltinType::HASH => Self::HASH,
            _ if value.is_heap() => Self::OTHER_HEAP,
            _ => Self::of_immediate(value),
        }
    }

    /// The narrowest type of `value` as it is now.
    pub fn of(value: Value) -> Self {
        let kind = Self::kind_of(value);
        if value.is_heap() && kind != Self::HEAP_FLOAT {
            kind.with_class(value.class().map(Opaque::from))
        } else {
            kind
        }
    }

    /// An instance of exactly this class, which has the layout `self`.
    pub fn instance_of(self, class: Class) -> Self {
        self.with_class(Some(class.into()))
    }

    /// An instance of exactly this core class, which has the layout `self`.
    pub fn exactly(self, core: Core) -> Self {
        self.instance_of(core.class())
    }

    /// The exact class of a heap object, which can change only while Ruby code runs.
    pub fn heap_class(self) -> Option<Class> {
        self.exact_class().map(Opaque::open)
    }

    /// The class that every value of this type has.
    pub fn class(self) -> Option<Class> {
        const FIXED: [(Type, Core); 6] = [
            (Type::FIXNUM, Core::Integer),
            (Type::FLOAT.or(Type::DOUBLE), Core::Float),
            (Type::STATIC_SYMBOL, Core::Symbol),
            (Type::NIL, Core::Nil),
            (Type::TRUE, Core::True),
            (Type::FALSE, Core::False),
        ];
        self.heap_class().or_else(|| FIXED.iter().find(|(ty, _)| self.is(*ty)).map(|(_, core)| core.class()))
    }
}

impl Activation {
    /// The activation's ISEQ. The C frame of an iterator has none.
    pub fn code(&self) -> Option<Iseq> {
        self.iseq.map(Opaque::open)
    }
}

/// An instruction, in one copy of its ISEQ's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub iseq: Iseq,
    pub copy: u16,
    pub pc: Pc,
}

/// The instruction at `pc` of an activation. For an iterator's C frame, that is the call of the iterator.
pub fn site_of(activations: &[Activation], id: ActivationId, pc: Pc) -> Site {
    let activation = &activations[id.index()];
    match activation.code() {
        Some(iseq) => Site { iseq, copy: activation.copy, pc },
        None => site_of(activations, activation.caller, activation.call),
    }
}
