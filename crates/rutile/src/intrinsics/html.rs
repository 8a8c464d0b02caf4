//! The escaping of HTML, by the extensions `cgi/escape` and `erb/escape`.

use super::text::{made, make};
use crate::lower::intrinsic::*;
use crate::runtime::helper::helper;
use vm::{Bytes, Draft, Id, Method, MethodBody, Value, sys};

/// Every version gives a copy of a String that has nothing to escape.
pub static CGI: Extension = Extension { title: "CGI::Escape", file: "cgi/escape.so", suits: |_| true };

pub const CGI_ROWS: &[Row] =
    &[inline("escapeHTML", 1, |b, _, text| make(b, helper!(escape_or_copy / 1, Allocates, ANY), [text[0]]))];

pub static ERB: Extension = Extension { title: "ERB::Escape", file: "erb/escape.so", suits: keeps_a_safe_string };

pub const ERB_ROWS: &[Row] =
    &[inline("html_escape", 1, |b, _, text| make(b, helper!(escape_or_keep / 1, Allocates, ANY), [text[0]]))];

/// The earliest versions gave a copy.
fn keeps_a_safe_string(method: Method) -> bool {
    let MethodBody::C(function) = method.body() else { return false };
    // SAFETY: the function takes a receiver, which it ignores, and for a String in ASCII it does no more than allocate.
    function.arity == 1
        && unsafe {
            let sample = sys::rb_id2str(Id::named("to_s"));
            std::mem::transmute::<usize, Unary>(function.address)(Value::NIL, sample) == sample
        }
}

/// The five characters, as three with a bit that does not matter: `&` is next to `'`, and `<` to `>`.
const SPECIAL: [(u8, u8); 3] = [(b'"', 0), (b'\'', 1), (b'>', 2)];

#[inline(always)]
fn is_special(byte: u8) -> bool {
    SPECIAL.iter().any(|&(special, ignored)| byte | ignored == special)
}

fn entity(special: u8) -> &'static [u8] {
    match special {
        b'"' => b"&quot;",
        b'&' => b"&amp;",
        b'\'' => b"&#39;",
        b'<' => b"&lt;",
        _ => b"&gt;",
    }
}

#[inline(never)]
fn escaped(text: Bytes) -> Value {
    let growth = |byte: u8| {
        let of = |is_it: bool, more: u8| u8::from(is_it) * more;
        usize::from(of(byte == b'"', 5) | of(byte | 1 == b'\'', 4) | of(byte | 2 == b'>', 3))
    };
    // SAFETY: the bytes are looked for again once the String has been made.
    let length = text.length() + unsafe { text.as_slice() }.iter().copied().map(growth).sum::<usize>();
    let coding = text.coding();
    let mut draft = Draft::new(length, coding.carried_to(coding));
    // SAFETY: copying does not call the VM.
    let mut rest = unsafe { text.as_slice() };
    while let Some(offset) = rest.iter().position(|&byte| is_special(byte)) {
        draft.push(&rest[..offset]);
        draft.push(entity(rest[offset]));
        rest = &rest[offset + 1..];
    }
    draft.push(rest);
    draft.finish()
}

extern "C" fn escape_or_copy(text: Value) -> Value {
    made(text, |bytes| {
        if bytes.has_any(SPECIAL) {
            return Some(escaped(bytes));
        }
        let copy = if text.is_plain_string() { bytes.try_copy() } else { None };
        // SAFETY: it copies any String without calling Ruby.
        copy.or_else(|| Some(unsafe { sys::rb_str_dup(text) }))
    })
}

extern "C" fn escape_or_keep(text: Value) -> Value {
    made(text, |bytes| Some(if bytes.has_any(SPECIAL) { escaped(bytes) } else { text }))
}
