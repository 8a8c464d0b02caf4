//! The recording that `rutile explain` makes its page from. `lib/rutile/explain/recording.rb` reads it.
//!
//! It covers a whole process, or a *window*. A window watches the code that the process has as it is, so that it neither
//! shows nor leaves behind a spell of compiling.

mod backstop;
mod code;
mod journal;
mod per_process;
mod sampler;
mod timers;

use journal::{entry, field};

use super::findings::{self, Finding};
use super::{Compiled, Piece, Survey, decoded_path};
use vm::{Value, sys};

/// In bytes. Past the first, only regions come with their IR and machine code. Past the second, only totals are added.
const LISTING_LIMIT: usize = 128 << 20;
const SIZE_LIMIT: usize = 512 << 20;

/// For `--record`, which lasts as long as the process.
pub fn start(path: &str) {
    /// This runs after the `at_exit` blocks that the program sets from now on, while names can still be spelled.
    extern "C" fn finish(_: Value) {
        close();
    }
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

/// Starts in the middle of a process. `survey` must pass the code that exists to `surveyed`.
pub fn open_window(path: &str, survey: impl FnOnce()) -> Result<(), String> {
    if journal::is_open() {
        return Err("this process is being recorded already".into());
    }
    match decoded_path(path).and_then(|path| journal::open(&path)) {
        Ok(true) => {
            survey();
            findings::start();
            sampler::start();
            Ok(())
        }
        Ok(false) => Err(format!("{path} is another process's recording")),
        Err(error) => Err(format!("cannot record to {path}: {error}")),
    }
}

pub fn surveyed(survey: Survey<'_>) {
    survey.blocks.iter().for_each(|block| sampler::note_code(block.addresses.start, block.addresses.len()));
    survey.regions.iter().for_each(|region| sampler::note_code(region.address, region.bytes.len()));
    journal::append(&code::describe_survey(&survey));
}

pub fn compiled(code: Compiled<'_>) {
    if journal::is_under(SIZE_LIMIT) {
        let is_listed = matches!(code.piece, Piece::Region(_)) || journal::is_under(LISTING_LIMIT);
        sampler::note_code(code.address, code.bytes.len());
        sampler::aside(|| journal::append(&code::describe(code, is_listed)));
    }
}

/// Ends the recording, if this process has one, and all that it costs.
pub fn close() {
    if !journal::is_open() {
        return;
    }
    let mut text = String::new();
    sampler::stop().for_each(|name| entry!(&mut text, "name", name.bits(), field(name)));
    for Finding { cause, method, line, count, earlier, .. } in findings::all() {
        let (kind, reason) = cause.names();
        if count > earlier {
            entry!(&mut text, "finding", kind, reason, field(cause.explain()), method, line, count - earlier);
        }
    }
    entry!(&mut text, "end", journal::is_under(SIZE_LIMIT));
    journal::append(&text);
    journal::close();
    super::reports().stats.is_none().then(findings::stop);
}
