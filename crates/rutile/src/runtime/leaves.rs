//! Core methods, for the arguments that need no Ruby code. Each changes nothing, and gives `undef` for any others.

use std::num::NonZeroU64;
use std::sync::LazyLock;

use crate::vm::{Core, Id, Lookup, Method, MethodBody, Value, Visibility};

const SEARCH_LIMIT: usize = 64;

pub extern "C" fn hash_fetch(hash: Value, key: Value, known: Option<NonZeroU64>, missing: Value) -> Value {
    match hash.look_up_plainly(key, known.map(NonZeroU64::get)) {
        Lookup::Found(value) => value,
        Lookup::Missing => missing,
        Lookup::Unknown => Value::UNDEF,
    }
}

pub extern "C" fn hash_get(hash: Value, key: Value, known: Option<NonZeroU64>) -> Value {
    match hash.look_up_plainly(key, known.map(NonZeroU64::get)) {
        Lookup::Found(value) => value,
        Lookup::Missing => hash.default_value().unwrap_or(Value::UNDEF),
        Lookup::Unknown => Value::UNDEF,
    }
}

pub extern "C" fn hash_has_key(hash: Value, key: Value, known: Option<NonZeroU64>) -> Value {
    match hash.look_up_plainly(key, known.map(NonZeroU64::get)) {
        Lookup::Unknown => Value::UNDEF,
        lookup => Value::boolean(matches!(lookup, Lookup::Found(_))),
    }
}

pub extern "C" fn fixnum_power(base: Value, exponent: Value) -> Value {
    let power = || base.as_fixnum()?.checked_pow(exponent.as_fixnum()?.try_into().ok()?);
    power().filter(|power| Value::FIXNUM_RANGE.contains(power)).map_or(Value::UNDEF, Value::fixnum)
}

fn compare_texts(string: Value, part: Value, test: impl FnOnce(&[u8], &[u8]) -> bool) -> Value {
    let texts = string.as_text().zip(part.as_text());
    texts.map_or(Value::UNDEF, |(string, part)| Value::boolean(test(string.bytes(), part.bytes())))
}

pub extern "C" fn string_starts_with(string: Value, part: Value) -> Value {
    compare_texts(string, part, <[u8]>::starts_with)
}

pub extern "C" fn string_ends_with(string: Value, part: Value) -> Value {
    compare_texts(string, part, <[u8]>::ends_with)
}

pub extern "C" fn string_includes(string: Value, part: Value) -> Value {
    compare_texts(string, part, |string, part| memchr::memmem::find(string, part).is_some())
}

pub extern "C" fn string_ord(string: Value) -> Value {
    let first = string.as_text().and_then(|text| text.bytes().first().copied()).filter(u8::is_ascii);
    first.map_or(Value::UNDEF, |byte| Value::fixnum(byte.into()))
}

/// `true` if appending is sure to succeed.
pub extern "C" fn string_can_append(string: Value, other: Value) -> Value {
    if string.takes_text() && other.as_text().is_some() { Value::TRUE } else { Value::UNDEF }
}

/// For an item and elements that are all symbols, fixnums, nil, true or false, or all Strings.
pub extern "C" fn array_includes(array: Value, item: Value) -> Value {
    // A long search keeps its frame, so that a profile can name it.
    let Some(items) = array.items().filter(|items| items.len() <= SEARCH_LIMIT) else { return Value::UNDEF };
    let is_simple = |value: Value| !value.is_heap() && !value.is_flonum();
    let text = item.as_text();
    let equals = |&other: &Value| match text {
        _ if other == item || (is_simple(item) && is_simple(other)) => Some(other == item),
        Some(text) if other.is_plain_string() => other.as_text().map(|other| other.bytes() == text.bytes()),
        _ => None,
    };
    let decisive = items.iter().map(equals).find(|&equal| equal != Some(false));
    decisive.unwrap_or(Some(false)).map_or(Value::UNDEF, Value::boolean)
}

pub extern "C" fn array_has_truthy(array: Value) -> Value {
    Value::boolean(array.items().unwrap_or_default().iter().any(|item| item.is_truthy()))
}

/// `respond_to?`, for any receiver whose method of that name is the basic one.
pub extern "C" fn responds_to(object: Value, symbol: Value, even_privately: Value) -> Value {
    static NAMES: LazyLock<[Id; 2]> = LazyLock::new(|| ["respond_to?", "respond_to_missing?"].map(Id::named));
    let is_kernels = |method: Method, name: Id| {
        matches!(method.body(), MethodBody::C(_))
            && method.is_basic()
            && method.owner() == Some(Core::Kernel.class())
            && method.original_name() == name
    };
    let answer = || {
        let (class, [asking, missing]) = (object.class()?, *NAMES);
        let asked = Method::recall(class, asking);
        (is_kernels(asked, asking) && asked.visibility() == Visibility::Public).then_some(())?;
        let responds = Method::recall(class, symbol.as_id()?).answers(even_privately.is_truthy())?;
        (responds || is_kernels(Method::recall(class, missing), missing)).then_some(responds)
    };
    answer().map_or(Value::UNDEF, Value::boolean)
}
