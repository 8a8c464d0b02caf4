//! The recording's file: an entry on each line, with tabs between its percent-encoded fields.
//!
//! Entries are added as they happen, so they outlast a crash or an `exit!`. The file is opened for each: a descriptor
//! that was kept could be closed by the program, and reused. `append` is safe in a signal handler.

use std::ffi::CString;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::per_process::PerProcess;

struct Journal {
    path: CString,
    size: AtomicUsize,
}

static JOURNAL: PerProcess<Journal> = PerProcess::empty();

/// Starts the file, unless another process has. A process that has called `exec` goes on with its own.
pub fn open(path: &Path) -> io::Result<bool> {
    let header = format!("start\t{}\n", std::process::id());
    match File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            let mut start = Vec::new();
            File::open(path)?.take(header.len() as u64).read_to_end(&mut start)?;
            if start != header.as_bytes() {
                return Ok(false);
            }
        }
        file => file?.write_all(header.as_bytes())?,
    }
    let path = CString::new(path.as_os_str().as_bytes())?;
    JOURNAL.set(Journal { path, size: AtomicUsize::new(0) });
    Ok(true)
}

pub fn close() {
    JOURNAL.take();
}

pub fn is_open() -> bool {
    JOURNAL.get().is_some()
}

/// Whether this process is recording, and has written fewer bytes than these.
pub fn is_under(limit: usize) -> bool {
    JOURNAL.get().is_some_and(|journal| journal.size.load(Relaxed) < limit)
}

/// Whole lines, in one write. If that fails, the program goes on.
pub fn append(lines: &str) {
    let Some(journal) = JOURNAL.get() else { return };
    journal.size.fetch_add(lines.len(), Relaxed);
    // SAFETY: the path is a C string, and the pointer and length are those of `lines`.
    unsafe {
        let file = libc::open(journal.path.as_ptr(), libc::O_WRONLY | libc::O_APPEND | libc::O_CLOEXEC);
        if file >= 0 {
            libc::write(file, lines.as_ptr().cast(), lines.len());
            libc::close(file);
        }
    }
}

/// Any text as a field. The VM's own strings show as one already.
pub fn field(text: impl Display) -> String {
    const SPECIAL: &AsciiSet = &CONTROLS.add(b'%');
    utf8_percent_encode(&text.to_string(), SPECIAL).to_string()
}

/// Adds a line of fields to some text.
macro_rules! entry {
    ($text:expr, $kind:literal $(, $field:expr)*) => {
        $crate::observe::record::journal::write_entry($text, $kind, &[$(&$field),*])
    };
}
pub(super) use entry;

/// If the text has no room, it is left without the line's end.
pub fn write_entry(text: &mut dyn std::fmt::Write, kind: &str, fields: &[&dyn Display]) {
    _ = text
        .write_str(kind)
        .and_then(|()| fields.iter().try_for_each(|field| write!(text, "\t{field}")))
        .and_then(|()| text.write_char('\n'));
}

/// An empty field for `None`.
pub fn optional(value: Option<impl Display>) -> impl Display {
    std::fmt::from_fn(move |f| value.as_ref().map_or(Ok(()), |value| value.fmt(f)))
}
