//! What any Ruby value can be asked.

use std::fmt;

use crate::abi::*;
use crate::handles::{Class, Id, Record, Shape, Value};
use crate::sys;

impl Value {
    pub const FALSE: Self = Self(QFALSE);
    pub const NIL: Self = Self(QNIL);
    pub const TRUE: Self = Self(QTRUE);
    pub const UNDEF: Self = Self(QUNDEF);
    pub const ZERO_FLOAT: Self = Self(FLONUM_ZERO);
    pub const FIXNUM_RANGE: std::ops::Range<i64> = -(1 << 62)..1 << 62;

    /// # Safety
    /// `bits` must be an immediate or a live object.
    pub const unsafe fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    pub const fn bits(self) -> u64 {
        self.0
    }

    pub fn fixnum(number: i64) -> Self {
        debug_assert!(Self::FIXNUM_RANGE.contains(&number));
        Self((number << 1) as u64 | FIXNUM_FLAG)
    }

    /// `None` for a number that only a heap Float can hold.
    pub fn flonum(number: f64) -> Option<Self> {
        let encoded = Self(number.to_bits().rotate_left(3) & !FLONUM_MASK | FLONUM_FLAG);
        [encoded, Self::ZERO_FLOAT]
            .into_iter()
            .find(|value| value.as_float().map(f64::to_bits) == Some(number.to_bits()))
    }

    pub fn float(float: f64) -> Self {
        sys::rb_float_new(float)
    }

    pub const fn boolean(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }

    pub fn is_heap(self) -> bool {
        self.0 & IMMEDIATE_MASK == 0 && self != Self::FALSE
    }

    pub fn is_truthy(self) -> bool {
        self.0 & !QNIL != 0
    }

    pub fn is_flonum(self) -> bool {
        self.0 & FLONUM_MASK == FLONUM_FLAG
    }

    pub fn is_static_symbol(self) -> bool {
        self.0 & 0xff == SYMBOL_FLAG
    }

    pub fn as_fixnum(self) -> Option<i64> {
        (self.0 & FIXNUM_FLAG != 0).then_some(self.0 as i64 >> 1)
    }

    pub fn as_float(self) -> Option<f64> {
        if self.0 == FLONUM_ZERO {
            Some(0.0)
        } else if self.is_flonum() {
            Some(f64::from_bits((self.0 - (self.0 >> 63)).rotate_right(3)))
        } else {
            self.is(BuiltinType::FLOAT).then(|| self.get(FLOAT_VALUE))
        }
    }

    /// The flags of a heap object; none for an immediate.
    pub fn flags(self) -> u32 {
        if self.is_heap() { self.get(OBJECT_FLAGS) } else { 0 }
    }

    /// Whether it has outlived several collections.
    pub fn is_old(self) -> bool {
        self.flags() & OLD_GENERATION != 0
    }

    pub fn builtin_type(self) -> BuiltinType {
        BuiltinType(self.flags() & TYPE_MASK)
    }

    pub fn is(self, builtin: BuiltinType) -> bool {
        self.builtin_type() == builtin
    }

    pub(crate) fn is_internal(self, kind: u32) -> bool {
        self.is(BuiltinType::INTERNAL) && (self.flags() >> IMEMO_TYPE_SHIFT) & IMEMO_TYPE_MASK == kind
    }

    /// Where method lookup starts, a singleton class included. The VM's internal objects have none.
    #[inline]
    pub fn class(self) -> Option<Class> {
        let core = match self {
            _ if self.is(BuiltinType::INTERNAL) => return None,
            _ if self.is_heap() => return self.get(OBJECT_CLASS),
            _ if self.as_fixnum().is_some() => Core::Integer,
            _ if self.is_flonum() => Core::Float,
            _ if self.is_static_symbol() => Core::Symbol,
            Self::NIL => Core::Nil,
            Self::TRUE => Core::True,
            Self::FALSE => Core::False,
            _ => return None,
        };
        Some(core.class())
    }

    /// What `Kernel#class` gives. It panics for an object that is hidden or internal.
    pub fn real_class(self) -> Class {
        self.class().and_then(|class| sys::rb_class_real(class).as_module()).expect("Ruby code can see the object")
    }

    pub fn as_module(self) -> Option<Class> {
        // SAFETY: it is a class or a module.
        (self.is(BuiltinType::CLASS) || self.is(BuiltinType::MODULE)).then(|| unsafe { Class::at(self.start()) })?
    }

    /// The address of the C structure that an object wraps.
    #[inline]
    pub fn data(self) -> usize {
        assert!(self.is(BuiltinType::DATA));
        self.get(DATA_POINTER)
    }

    /// What tells apart the kinds of C structure that objects wrap.
    #[inline]
    pub fn data_type(self) -> Option<usize> {
        self.is(BuiltinType::DATA).then(|| self.get(DATA_TYPE))
    }

    pub fn is_refinement(self) -> bool {
        self.is(BuiltinType::MODULE) && self.flags() & REFINEMENT_MODULE != 0
    }

    /// The name that a symbol stands for, if any method or variable can have it.
    #[inline]
    pub fn as_id(self) -> Option<Id> {
        // SAFETY: it is a symbol.
        unsafe {
            if self.is_static_symbol() {
                return Id::from_bits(self.0 >> SYMBOL_NAME_SHIFT);
            }
            self.is(BuiltinType::SYMBOL).then(|| sys::rb_get_symbol_id(self))?
        }
    }

    /// Whether it is a small Hash whose copy could not be told from a new one with the same pairs.
    #[inline]
    pub fn is_plain_small_hash(self) -> bool {
        self.as_hash().is_some_and(|hash| hash.is_bare())
            && self.flags() & (HASH_HAS_TABLE | HASH_DEFAULT_IS_PROC) == 0
            && self.get(HASH_DEFAULT) == Self::NIL
    }

    /// Whether `**` passes nothing of it.
    #[inline]
    pub fn is_no_keywords(self) -> bool {
        self == Self::NIL || (self.is_plain_small_hash() && self.as_hash().is_some_and(|hash| hash.size() == 0))
    }

    /// Whether it is a Hash that `ruby2_keywords` has marked, which a splat passes as keywords.
    #[inline]
    pub fn is_marked_as_keywords(self) -> bool {
        self.is(BuiltinType::HASH) && self.flags() & HASH_IS_KEYWORDS != 0
    }

    /// The shape of a plain object that keeps its instance variables in slots.
    pub fn shape(self) -> Option<Shape> {
        self.is(BuiltinType::OBJECT).then(|| Shape::of_header(self.get(OBJECT_SHAPE)))?
    }

    /// The instance variable of a plain object, if the object has `shape` and so that variable.
    pub fn field(self, shape: Shape, name: Id) -> Option<Value> {
        (self.is(BuiltinType::OBJECT) && self.get(OBJECT_SHAPE) == shape.in_header()).then_some(())?;
        // SAFETY: the object's shape says that this slot is filled.
        shape.index_of(name).map(|index| unsafe { self.fields().add(index.into()).read() })
    }

    pub fn byte_count(self) -> Option<usize> {
        self.is(BuiltinType::STRING).then(|| self.get(STRING_LENGTH) as usize)
    }

    /// A string's text, with anything that is not UTF-8 replaced.
    pub fn text(self) -> Option<String> {
        self.is(BuiltinType::STRING).then(|| {
            // SAFETY: a string holds that many bytes, and they are copied at once.
            let bytes =
                unsafe { std::slice::from_raw_parts(sys::rb_RSTRING_PTR(self), self.get(STRING_LENGTH) as usize) };
            String::from_utf8_lossy(bytes).into_owned()
        })
    }

    /// Tells the collector that `self` now refers to `child`.
    #[inline]
    pub fn note_reference(self, child: Value) {
        if self.is_heap() && child.is_heap() && crate::collector::Heap::must_hear_of(self, child) {
            // SAFETY: both are heap objects.
            unsafe { sys::rb_gc_writebarrier(self, child) }
        }
    }
}

/// A value prints the same in every run: a heap object shows its class, not its address.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (*self, self.as_fixnum(), self.as_float()) {
            (Self::NIL, ..) => f.write_str("nil"),
            (Self::TRUE, ..) => f.write_str("true"),
            (Self::FALSE, ..) => f.write_str("false"),
            (Self::UNDEF, ..) => f.write_str("undef"),
            (_, Some(number), _) => write!(f, "{number}"),
            (_, _, Some(float)) => write!(f, "{float:?}"),
            _ if self.is_internal(IMEMO_ISEQ) => f.write_str("<iseq>"),
            _ if self.is_internal(IMEMO_METHOD) => f.write_str("<method>"),
            _ => match (self.as_id(), self.as_module(), self.class()) {
                (Some(id), ..) => write!(f, ":{id}"),
                (_, Some(module), _) => write!(f, "{module}"),
                (.., Some(class)) => write!(f, "<{class}>"),
                _ => f.write_str("<hidden>"),
            },
        }
    }
}
