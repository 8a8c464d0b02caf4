//! The recording that `rutile explain` makes its page from. `lib/rutile/explain/recording.rb` reads it.

mod backstop;
mod code;
mod journal;
mod sampler;

use journal::{entry, field};

use super::findings::{self, Finding};
use super::{Compiled, Piece, decoded_path};
use vm::{Value, sys};

/// In bytes. Past the first, only regions come with their IR and machine code. Past the second, only totals are added.
const LISTING_LIMIT: usize = 128 << 20;
const SIZE_LIMIT: usize = 512 << 20;

pub fn start(path: &str) {
    match decoded_path(path).and_then(|path| journal::open(&path)) {
        Ok(true) => {
            findings::start();
            sampler::start();
            sys::rb_set_end_proc(finish, Value::NIL);
        }
        Ok(false) => {}
        Err(error) => crate::host::report(format_args!("rutile: cannot record to {path}: {error}\n")),
    }
}

pub fn compiled(code: Compiled<'_>) {
    if journal::is_under(SIZE_LIMIT) {
        let is_listed = matches!(code.piece, Piece::Region(_)) || journal::is_under(LISTING_LIMIT);
        sampler::note_code(code.address, code.bytes.len());
        sampler::aside(|| journal::append(&code::describe(code, is_listed)));
    }
}

/// Ends the recording. This runs after the program's own `at_exit` blocks, while names can still be spelled.
extern "C" fn finish(_: Value) {
    let mut text = String::new();
    sampler::stop().for_each(|name| entry!(&mut text, "name", name.bits(), field(name)));
    for Finding { cause, method, line, count, .. } in findings::all() {
        let (kind, reason) = cause.names();
        entry!(&mut text, "finding", kind, reason, field(cause.explain()), method, line, count);
    }
    entry!(&mut text, "end", journal::is_under(SIZE_LIMIT));
    journal::append(&text);
}
