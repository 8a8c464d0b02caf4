//! Rutile's part of Ruby's crash report: a mark on the line that describes Ruby, and a section at the end.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fmt::{self, Write};

use crate::engine;
use vm::sys::Symbol;
use vm::{Ec, Sighting};

/// The variable from which a report describes Ruby. `RUBY_DESCRIPTION` does not follow it.
pub static DESCRIPTION: Symbol = Symbol::named("rb_dynamic_description");

unsafe extern "C" {
    safe fn rb_bug_reporter_add(report: extern "C" fn(Stream, *mut c_void), data: *mut c_void) -> c_int;
}

/// Called once, when Rutile has attached.
pub fn sign_reports() {
    rb_bug_reporter_add(add_section, std::ptr::null_mut());
    if DESCRIPTION.is_bound() {
        let variable = DESCRIPTION.address() as *mut *const c_char;
        // SAFETY: the variable always points to a C string, and the new one is never freed.
        unsafe {
            let marked = CString::new(marked(&CStr::from_ptr(*variable).to_string_lossy()));
            marked.into_iter().for_each(|marked| *variable = marked.into_raw());
        }
    }
}

/// The mark goes where YJIT's does, and in its place.
fn marked(description: &str) -> String {
    let description = description.replace(" +YJIT", "");
    let (version, rest) = description.split_at(description.find(") ").map_or(description.len(), |end| end + 1));
    format!("{version} +RUTILE{rest}")
}

/// Where the VM is writing its report.
#[repr(transparent)]
struct Stream(*mut libc::FILE);

impl Write for Stream {
    /// Each piece is flushed with all that came before, in case looking for the next one crashes too.
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // SAFETY: the stream is open, and the pointer and length are those of `text`.
        unsafe {
            libc::fwrite(text.as_ptr().cast(), 1, text.len(), self.0);
            libc::fflush(self.0);
        }
        Ok(())
    }
}

/// For the part of an option that stands between a shell's single quotes.
struct InQuotes<'a>(&'a mut Stream);

impl Write for InQuotes<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.split_inclusive('\'').try_for_each(|piece| match piece.strip_suffix('\'') {
            Some(before) => write!(self.0, "{before}%27"),
            None => self.0.write_str(piece),
        })
    }
}

/// This runs in a signal handler, on any thread. It allocates nothing, and waits for no lock of ours.
extern "C" fn add_section(mut out: Stream, _: *mut c_void) {
    _ = write_section(&mut out);
}

fn write_section(out: &mut Stream) -> fmt::Result {
    writeln!(out, "{:-<73}", "-- Rutile information ")?;
    writeln!(out, "Rutile {} was on. RUTILE_OPTS=--disable turns it off.", env!("CARGO_PKG_VERSION"))?;
    let frames = Ec::try_current().into_iter().flat_map(Ec::sightings);
    let mut methods = frames.filter_map(|frame| Some((frame, frame.iseq()?)));
    let innermost = engine::try_read(|engine| {
        methods.find(|&(_, iseq)| engine.units.get(iseq).is_some_and(|unit| unit.weight() > 0))
    });
    match innermost {
        None => writeln!(out, "It was compiling code, or throwing some away.")?,
        Some(None) => writeln!(out, "No method on this thread's stack has compiled code.")?,
        Some(Some((frame, iseq))) => write_method(out, frame, iseq.name())?,
    }
    writeln!(out)
}

fn write_method(out: &mut Stream, frame: Sighting, name: vm::Name) -> fmt::Result {
    writeln!(out, "The innermost method with compiled code, which includes what it has inlined:")?;
    let (nesting, base) = name.split_label();
    let [nesting, base, path] = [nesting, base, name.path.bytes()].map(readable);
    writeln!(out, "  {nesting}{}{base} at {path}:{}", frame.owner(), name.line)?;
    write!(out, "To leave it to the interpreter:\n  RUTILE_OPTS='--exclude=")?;
    write!(InQuotes(out), "{name}")?;
    writeln!(out, "'")
}

/// The user's bytes, as part of one line.
fn readable(bytes: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let characters = bytes
            .utf8_chunks()
            .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER)));
        characters.map(|it| if it.is_control() { '?' } else { it }).try_for_each(|it| f.write_char(it))
    })
}
