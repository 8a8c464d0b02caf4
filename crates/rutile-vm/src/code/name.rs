//! What the user calls an ISEQ. Reading it allocates nothing and takes no lock, so a signal handler may.

use std::fmt;

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

use crate::abi::BODY_SIZE;
use crate::handles::{Iseq, Pc, Record, Value};
use crate::sys;

/// A frozen String that names some code, or nothing. It shows as one word of ASCII: other bytes are percent-encoded.
#[derive(Clone, Copy)]
pub struct Text(pub(crate) Value);

/// The name of an ISEQ, which is the same in every run of a program. Blocks that start on one line can share one.
#[derive(Clone, Copy)]
pub struct Name {
    pub label: Text,
    /// The real path, if the code came from a file.
    pub path: Text,
    pub line: i64,
}

impl Text {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: a string holds that many bytes. A frozen one keeps them in place while it is itself.
        let read = |count| unsafe { std::slice::from_raw_parts(sys::rb_RSTRING_PTR(self.0), count) };
        self.0.byte_count().map_or(&[], read)
    }
}

impl Name {
    /// What the label has before the name of its method, such as `block (2 levels) in `, and that name.
    pub fn split_label(&self) -> (&[u8], &[u8]) {
        const JOINT: &[u8] = b" in ";
        let label = self.label.bytes();
        label.split_at(label.windows(JOINT.len()).rposition(|it| it == JOINT).map_or(0, |at| at + JOINT.len()))
    }

    /// Whether it is the user's own code, and not Ruby's or a gem's.
    pub fn is_users(&self) -> bool {
        let has = |part: &[u8]| self.path.bytes().windows(part.len()).any(|window| window == part);
        !(has(b"<internal:") || has(b"/gems/") || has(b"/lib/ruby/"))
    }
}

impl Iseq {
    pub fn name(self) -> Name {
        let real = Some(sys::rb_iseq_realpath(self)).filter(|path| path.is_truthy());
        Name {
            label: Text(sys::rb_iseq_label(self)),
            path: Text(real.unwrap_or_else(|| sys::rb_iseq_path(self))),
            line: sys::rb_iseq_first_lineno(self).as_fixnum().unwrap_or(0),
        }
    }

    /// The line of the instruction at `pc`. Under `eval` it can be negative.
    pub fn line_at(self, pc: Pc) -> i32 {
        self.line_number(pc.0.into()) as i32
    }

    /// This is `line_at`, for a position in words in an ISEQ of any length.
    pub(crate) fn line_number(self, position: usize) -> u32 {
        // SAFETY: the position is in the bytecode or at its end.
        unsafe { sys::rb_iseq_line_no(self, position.min(self.body().get(BODY_SIZE) as usize)) }
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SPECIAL: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'@').add(b'*');
        percent_encode(self.bytes(), SPECIAL).fmt(f)
    }
}

/// `label@path:line`, as `--exclude` takes it.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}:{}", self.label, self.path, self.line)
    }
}
