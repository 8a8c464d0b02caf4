//! `Rutile::Native`, which `lib/rutile.rb` wraps. It uses only Ruby's public C API, so it loads into any version.

use std::ffi::{c_char, c_int, c_void};

use super::options::Options;
use super::{reach, replacements};
use crate::engine;
use crate::observe::{record, stats};
use vm::Value;
use vm::check::Witnesses;

unsafe extern "C" {
    pub fn rb_define_module(name: *const c_char) -> Value;
    fn rb_define_module_under(outer: Value, name: *const c_char) -> Value;
    fn rb_define_singleton_method(object: Value, name: *const c_char, function: *const c_void, arity: c_int);
    fn rb_string_value_cstr(string: *mut Value) -> *const c_char;
    fn rb_utf8_str_new(bytes: *const u8, length: i64) -> Value;
    safe fn rb_hash_new() -> Value;
    fn rb_hash_aset(hash: Value, key: Value, value: Value) -> Value;
    fn rb_str_intern(string: Value) -> Value;
    safe fn rb_ull2inum(number: u64) -> Value;
}

/// # Safety
/// Only Ruby may call this, as it loads the library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn Init_rutile_native() {
    let methods = [
        (c"check", check as *const c_void, 1),
        (c"attach", attach as *const c_void, 2),
        #[cfg(debug_assertions)]
        (c"check_rest", check_rest as *const c_void, 1),
        (c"help", help as *const c_void, 0),
        (c"stats", stats as *const c_void, 0),
        (c"report", report as *const c_void, 0),
        (c"open_window", open_window as *const c_void, 1),
        (c"close_window", close_window as *const c_void, 0),
        (c"replacements", describe_replacements as *const c_void, 0),
        (c"paths", paths as *const c_void, 0),
        (c"reachable", reachable as *const c_void, 0),
        (c"reached", reached as *const c_void, 0),
    ];
    // SAFETY: the names are C strings, and each function takes `self` and that many values.
    unsafe {
        let native = rb_define_module_under(rb_define_module(c"Rutile".as_ptr()), c"Native".as_ptr());
        methods
            .into_iter()
            .for_each(|(name, function, arity)| rb_define_singleton_method(native, name.as_ptr(), function, arity));
    }
}

pub fn string(text: &str) -> Value {
    // SAFETY: the pointer and length are those of `text`.
    unsafe { rb_utf8_str_new(text.as_ptr(), text.len() as i64) }
}

/// A Hash from symbols to integers.
pub fn counters(counts: Vec<(String, u64)>) -> Value {
    let hash = rb_hash_new();
    for (name, count) in counts {
        // SAFETY: a new Hash takes any symbol, and the names are valid text.
        unsafe { rb_hash_aset(hash, rb_str_intern(string(&name)), rb_ull2inum(count)) };
    }
    hash
}

fn text(mut string: Value) -> String {
    // SAFETY: it returns a C string or raises, before anything here is owned.
    unsafe { std::ffi::CStr::from_ptr(rb_string_value_cstr(&raw mut string)) }.to_string_lossy().into_owned()
}

/// `true`, which is the same value in every Ruby, or the problem as a String.
fn outcome<T>(result: Result<T, String>) -> Value {
    result.map_or_else(|problem| string(&problem), |_| Value::TRUE)
}

/// `words` has one on each line.
extern "C" fn check(_: Value, words: Value) -> Value {
    outcome(Options::parse_words(text(words).lines()))
}

extern "C" fn attach(_: Value, words: Value, witnesses: Value) -> Value {
    outcome(super::attach(&text(words), Witnesses(witnesses)))
}

/// For a test, once Rutile has attached.
#[cfg(debug_assertions)]
extern "C" fn check_rest(_: Value, laboratory: Value) -> Value {
    let parameters = super::Image::read(std::iter::empty(), None).and_then(|image| image.find(vm::pools::SYMBOL));
    // SAFETY: the test passes its laboratory.
    outcome(parameters.and_then(|found| unsafe {
        vm::check::rest::check(
            laboratory,
            super::ruby_api_version,
            found.address,
            crate::runtime::replacements::sweep_page(),
        )
    }))
}

extern "C" fn help(_: Value) -> Value {
    string(&Options::help())
}

extern "C" fn stats(_: Value) -> Value {
    counters(stats::snapshot())
}

/// Only once Rutile has attached.
extern "C" fn report(_: Value) -> Value {
    string(&super::summary())
}

/// Only once Rutile has attached. The path is percent-encoded.
extern "C" fn open_window(_: Value, path: Value) -> Value {
    outcome(record::open_window(&text(path), || engine::survey(record::surveyed)))
}

extern "C" fn close_window(_: Value) -> Value {
    record::close();
    Value::NIL
}

extern "C" fn paths(_: Value) -> Value {
    let by_table = ("target_call".into(), vm::TARGET_CALLS.load(std::sync::atomic::Ordering::Relaxed));
    counters(stats::paths().into_iter().chain(replacements::taken()).chain([by_table]).collect())
}

extern "C" fn describe_replacements(_: Value) -> Value {
    string(&replacements::describe())
}

/// One name on each line.
extern "C" fn reachable(_: Value) -> Value {
    string(&reach::reachable().join("\n"))
}

extern "C" fn reached(_: Value) -> Value {
    string(&reach::reached().join("\n"))
}
