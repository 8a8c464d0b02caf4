//! What is known about a value: a set of kinds, as bits, and perhaps its exact class.

use std::fmt;

use vm::{Class, Opaque, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    kinds: u16,
    /// Only heap objects are ever given a class.
    class: Option<Opaque<Class>>,
}

const fn kinds(kinds: u16) -> Type {
    Type { kinds, class: None }
}

impl Type {
    pub const NOTHING: Self = kinds(0);
    pub const FIXNUM: Self = kinds(1 << 0);
    pub const FLONUM: Self = kinds(1 << 1);
    pub const STATIC_SYMBOL: Self = kinds(1 << 2);
    pub const NIL: Self = kinds(1 << 3);
    pub const TRUE: Self = kinds(1 << 4);
    pub const FALSE: Self = kinds(1 << 5);
    pub const HEAP_FLOAT: Self = kinds(1 << 6);
    /// These three are layouts: an instance of a subclass has them too.
    pub const ARRAY: Self = kinds(1 << 7);
    pub const STRING: Self = kinds(1 << 8);
    pub const HASH: Self = kinds(1 << 9);
    pub const OTHER_HEAP: Self = kinds(1 << 10);
    /// An unboxed Float.
    pub const DOUBLE: Self = kinds(1 << 11);
    /// A machine word that is no Ruby value: a number or an address.
    pub const WORD: Self = kinds(1 << 12);

    pub const BOOLEAN: Self = Self::TRUE.or(Self::FALSE);
    pub const FALSY: Self = Self::NIL.or(Self::FALSE);
    pub const FLOAT: Self = Self::FLONUM.or(Self::HEAP_FLOAT);
    pub const IMMEDIATE: Self = Self::FIXNUM.or(Self::FLONUM).or(Self::STATIC_SYMBOL).or(Self::NIL).or(Self::BOOLEAN);
    pub const HEAP: Self = Self::HEAP_FLOAT.or(Self::ARRAY).or(Self::STRING).or(Self::HASH).or(Self::OTHER_HEAP);
    /// Any Ruby value.
    pub const ANY: Self = Self::IMMEDIATE.or(Self::HEAP);

    /// How many bits [`Self::bits`] uses.
    pub const BITS: u32 = 13;

    /// A union comes before its parts.
    pub(crate) const NAMES: [(Self, &str); 19] = [
        (Self::ANY, "Any"),
        (Self::HEAP, "Heap"),
        (Self::IMMEDIATE, "Immediate"),
        (Self::FLOAT, "Float"),
        (Self::BOOLEAN, "Boolean"),
        (Self::FALSY, "Falsy"),
        (Self::FIXNUM, "Fixnum"),
        (Self::FLONUM, "Flonum"),
        (Self::STATIC_SYMBOL, "Symbol"),
        (Self::NIL, "Nil"),
        (Self::TRUE, "True"),
        (Self::FALSE, "False"),
        (Self::HEAP_FLOAT, "HeapFloat"),
        (Self::ARRAY, "Array"),
        (Self::STRING, "String"),
        (Self::HASH, "Hash"),
        (Self::OTHER_HEAP, "Object"),
        (Self::DOUBLE, "double"),
        (Self::WORD, "word"),
    ];

    /// The kind of a value that is no heap object.
    pub fn of_immediate(value: Value) -> Self {
        match value {
            _ if value.as_fixnum().is_some() => Self::FIXNUM,
            _ if value.is_flonum() => Self::FLONUM,
            _ if value.is_static_symbol() => Self::STATIC_SYMBOL,
            Value::NIL => Self::NIL,
            Value::TRUE => Self::TRUE,
            Value::FALSE => Self::FALSE,
            _ => Self::ANY,
        }
    }

    pub fn from_bits(kinds: u16, class: Option<Opaque<Class>>) -> Self {
        Self { kinds, class }
    }

    pub fn bits(self) -> u16 {
        self.kinds
    }

    pub fn with_class(self, class: Option<Opaque<Class>>) -> Self {
        Self { class, ..self }
    }

    /// The exact class of a heap object, which can change only while Ruby code runs.
    pub fn exact_class(self) -> Option<Opaque<Class>> {
        self.class
    }

    /// The value, if this type has only one.
    pub fn only_value(self) -> Option<Value> {
        [Value::NIL, Value::TRUE, Value::FALSE].into_iter().find(|&value| self == Self::of_immediate(value))
    }

    /// Whether every value of this type is an `other`.
    pub fn is(self, other: Self) -> bool {
        self.kinds & !other.kinds == 0 && (other.class.is_none() || self.class == other.class || self.kinds == 0)
    }

    /// Whether some value is of both types.
    pub fn may_be(self, other: Self) -> bool {
        self.and(other) != Self::NOTHING
    }

    /// The union of the kinds, without a class.
    pub const fn or(self, other: Self) -> Self {
        kinds(self.kinds | other.kinds)
    }

    /// The union, which keeps the class if both types have it.
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::NOTHING, only) | (only, Self::NOTHING) => only,
            _ => self.or(other).with_class(self.class.filter(|_| self.class == other.class)),
        }
    }

    pub fn and(self, other: Self) -> Self {
        match (self.kinds & other.kinds, self.class, other.class) {
            (0, ..) => Self::NOTHING,
            (_, Some(mine), Some(theirs)) if mine != theirs => Self::NOTHING,
            (kinds, mine, theirs) => Self { kinds, class: mine.or(theirs) },
        }
    }

    /// What is left once a value is known not to be an `other`.
    pub fn without(self, other: Self) -> Self {
        if other.class.is_some() { self } else { self.and(kinds(!other.kinds)) }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(class) = self.class {
            let (layout, class) = (format!("{:?}", self.with_class(None)), format!("{class:?}"));
            let is_implied = self.kinds == Self::OTHER_HEAP.kinds || layout == class;
            return write!(f, "{}={class}", if is_implied { "" } else { &layout });
        }
        let mut left = *self;
        let mut names = Vec::new();
        for (ty, name) in Self::NAMES {
            if ty.is(left) {
                names.push(name);
                left = left.without(ty);
            }
        }
        f.write_str(&if names.is_empty() { "Nothing".into() } else { names.join("|") })
    }
}
