//! The running total of `Array#sum`: exact while it can be, then a Float with its error carried, then whatever `+`
//! gives.

use crate::abi::BuiltinType;
use crate::handles::{Id, Value};
use crate::sys;

#[derive(Clone, Copy)]
pub enum Sum {
    /// An Integer or a Rational.
    Exact(Value),
    Float {
        total: f64,
        error: f64,
    },
    Other(Value),
}

fn is_exact(value: Value) -> bool {
    value.as_fixnum().is_some() || value.is(BuiltinType::BIGNUM) || value.is(BuiltinType::RATIONAL)
}

fn add_floats(total: f64, error: f64, term: f64) -> Sum {
    let (total, lost) = match (total, term, total + term) {
        _ if total.is_nan() => (total, None),
        _ if term.is_infinite() && total == -term => (f64::NAN, None),
        _ if !term.is_finite() => (term, None),
        _ if total.is_infinite() => (total, None),
        (larger, smaller, sum) | (smaller, larger, sum) if larger.abs() >= smaller.abs() => {
            (sum, Some(larger - sum + smaller))
        }
        _ => unreachable!("one of two finite numbers is the larger"),
    };
    Sum::Float { total, error: lost.map_or(error, |lost| error + lost) }
}

impl Sum {
    /// # Safety
    /// The addition may call `+`, and raise.
    pub unsafe fn plus(self, term: Value) -> Self {
        // SAFETY: each function gets numbers of the kinds that it takes.
        unsafe {
            let total = match (self, term.as_float()) {
                (Self::Exact(total), _) if is_exact(term) => {
                    return Self::Exact(match [total, term].map(|number| number.is(BuiltinType::RATIONAL)) {
                        [true, _] => sys::rb_rational_plus(total, term),
                        [_, true] => sys::rb_rational_plus(term, total),
                        _ => sys::rb_int_plus(total, term),
                    });
                }
                (Self::Exact(total), Some(term)) => return add_floats(sys::rb_num2dbl(total), 0.0, term),
                (Self::Float { total, error }, float) if float.is_some() || is_exact(term) => {
                    let exact =
                        || if term.is(BuiltinType::BIGNUM) { sys::rb_big2dbl(term) } else { sys::rb_num2dbl(term) };
                    return add_floats(
                        total,
                        error,
                        float.or(term.as_fixnum().map(|n| n as f64)).unwrap_or_else(exact),
                    );
                }
                (Self::Float { total, .. }, _) => sys::rb_float_new(total),
                (Self::Exact(total) | Self::Other(total), _) => total,
            };
            Self::Other(sys::rb_funcallv(total, Id::named("+"), 1, &raw const term))
        }
    }

    pub fn value(self) -> Value {
        match self {
            Self::Exact(total) | Self::Other(total) => total,
            Self::Float { total, error } => sys::rb_float_new(total + error),
        }
    }
}
