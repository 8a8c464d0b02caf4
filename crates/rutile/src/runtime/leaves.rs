//! Core methods, for the arguments that need no Ruby code. Each changes nothing, and gives `undef` for any others.

use std::num::NonZeroU64;
use std::sync::LazyLock;

use vm::{Core, Id, Lookup, Method, MethodBody, Value, Visibility};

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

/// `find` gives the index at which a character must start for the part to count as found. Like the VM, this scans the
/// two Strings only if their encodings differ.
#[inline(always)]
fn search(string: Value, part: Value, find: impl FnOnce(&[u8], &[u8]) -> Option<usize>) -> Value {
    let answer = || {
        let (whole, wanted) = (string.as_bytes()?, part.as_bytes()?);
        if !string.has_encoding_of(part) && !wanted.all().is_empty() {
            string.as_text().and(part.as_text())?;
        }
        find(whole.all(), wanted.all()).map_or(Some(false), |index| whole.is_boundary(index).then_some(true))
    };
    answer().map_or(Value::UNDEF, Value::boolean)
}

pub extern "C" fn string_starts_with(string: Value, part: Value) -> Value {
    search(string, part, |whole, wanted| whole.starts_with(wanted).then_some(wanted.len()))
}

pub extern "C" fn string_ends_with(string: Value, part: Value) -> Value {
    search(string, part, |whole, wanted| whole.strip_suffix(wanted).map(<[u8]>::len))
}

/// The VM never finds a part that is broken.
pub extern "C" fn string_includes(string: Value, part: Value) -> Value {
    let find = |whole: &[u8], wanted: &[u8]| match *wanted {
        _ if wanted.len() > whole.len() => None,
        [byte] => memchr::memchr(byte, whole),
        _ => memchr::memmem::find(whole, wanted),
    };
    if part.as_text().is_some() { search(string, part, find) } else { Value::UNDEF }
}

pub extern "C" fn string_ord(string: Value) -> Value {
    let first = string.as_bytes().and_then(|bytes| bytes.all().first().copied()).filter(u8::is_ascii);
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
    let equals = |&other: &Value| {
        if other == item || (is_simple(item) && is_simple(other)) {
            Some(other == item)
        } else {
            other.is_plain_string().then(|| other.equals_string(item))?
        }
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
