//! Core methods, for the arguments that need no Ruby code. Each changes nothing, and gives `undef` for any others.

use crate::vm::{Lookup, Value};

pub extern "C" fn hash_fetch(hash: Value, key: Value, missing: Value) -> Value {
    match hash.look_up_plainly(key) {
        Lookup::Found(value) => value,
        Lookup::Missing => missing,
        Lookup::Unknown => Value::UNDEF,
    }
}

pub extern "C" fn hash_get(hash: Value, key: Value) -> Value {
    match hash.look_up_plainly(key) {
        Lookup::Found(value) => value,
        Lookup::Missing => hash.default_value().unwrap_or(Value::UNDEF),
        Lookup::Unknown => Value::UNDEF,
    }
}

pub extern "C" fn hash_has_key(hash: Value, key: Value) -> Value {
    match hash.look_up_plainly(key) {
        Lookup::Unknown => Value::UNDEF,
        lookup => Value::boolean(matches!(lookup, Lookup::Found(_))),
    }
}

pub extern "C" fn fixnum_power(base: Value, exponent: Value) -> Value {
    let power = || base.as_fixnum()?.checked_pow(exponent.as_fixnum()?.try_into().ok()?);
    power().filter(|power| Value::FIXNUM_RANGE.contains(power)).map_or(Value::UNDEF, Value::fixnum)
}
