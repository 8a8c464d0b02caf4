//! String's methods that match again and again. Until one is done it has changed nothing but `$~`, so it can still hand the
//! whole call to the VM.

use std::ops::Range;
use std::sync::LazyLock;

use arrayvec::ArrayVec;

use super::{kernel, substrings};
use crate::lower::intrinsic::*;
use crate::regexp::Verdict;
use crate::runtime::replacements::regexps::{self, original};
use vm::{Bytes, Draft, Id, MatchData, MatchRegisters, Method, Value, Variadic, sys};

pub const ROWS: &[Row] = &[
    framed("gsub", 2, Framed::Variadic(substitute::<EVERY>)).given(Blocks::Any),
    framed("sub", 2, Framed::Variadic(substitute::<{ !EVERY }>)).given(Blocks::Any),
    framed("gsub!", 2, Framed::Variadic(substitute_in_place::<EVERY>)).given(Blocks::Any),
    framed("sub!", 2, Framed::Variadic(substitute_in_place::<{ !EVERY }>)).given(Blocks::Any),
    framed("split", 1, Framed::Variadic(split)),
    framed("split", 2, Framed::Variadic(split)),
    framed("scan", 1, Framed::Unary(scan)),
];

const EVERY: bool = true;
const TEMPLATE_PARTS: usize = 8;

/// The matches of a Regexp in a String. The latest is `$~`.
struct Occurrences {
    regexp: Value,
    whole: Bytes,
    /// Where the next search starts, which may be past the end.
    origin: usize,
    latest: Option<MatchData>,
}

/// The VM must do it.
struct Undecided;

impl Occurrences {
    fn new(regexp: Value, whole: Bytes) -> Self {
        Self { regexp, whole, origin: 0, latest: None }
    }

    /// `subject` gives the String that `$~` is to be about.
    ///
    /// # Safety
    /// The replacement must be in place, and no Ruby code may have run since the last call. It may collect.
    #[inline]
    unsafe fn next(&mut self, subject: impl FnOnce(Bytes) -> Value) -> Result<Option<MatchRegisters>, Undecided> {
        // This keeps the object itself in the collector's sight, and so in place, while the caller has its registers.
        std::hint::black_box(self.latest);
        if self.origin > self.whole.length() {
            return Ok(None);
        }
        // SAFETY: the caller's promise.
        let captures = match unsafe { regexps::search(self.regexp, self.whole.value(), self.origin) } {
            // With `\K`, a match can start before the last has ended.
            Verdict::Match(captures) if captures.whole().start >= self.origin => captures,
            Verdict::Mismatch => {
                self.latest.is_none().then(vm::clear_last_match);
                return Ok(None);
            }
            _ => return Err(Undecided),
        };
        let Range { start, end } = captures.whole();
        let after_character = || (end + 1..).find(|&index| self.whole.is_boundary(index)).unwrap_or(end);
        self.origin = if start == end { after_character() } else { end };
        match self.latest {
            Some(data) => captures.copy_to(data.registers()),
            None => {
                // SAFETY: the caller's promise.
                let data = unsafe { regexps::publish(&captures, self.regexp, subject(self.whole), true, Value::NIL) };
                self.latest = Some(data);
            }
        }
        Ok(self.latest.map(MatchData::registers))
    }
}

#[inline]
fn span(registers: MatchRegisters, group: usize) -> Option<Range<usize>> {
    registers.group(group).map(|[start, end]| start as usize..end as usize)
}

#[derive(Clone)]
enum TemplatePart {
    Own(Range<usize>),
    Group(usize),
}

/// `None` for an escape other than a group's number or a backslash, or for many of those.
fn parse_template(template: &[u8], regexp: Value) -> Option<ArrayVec<TemplatePart, TEMPLATE_PARTS>> {
    let (mut parts, mut start) = (ArrayVec::new(), 0);
    while let Some(escape) = template[start..].iter().position(|&byte| byte == b'\\').map(|index| start + index) {
        // SAFETY: it only looks at the program. Numbers mean nothing where groups have names.
        let has_numbers =
            || regexp.regex().is_some_and(|it| unsafe { original::onig_noname_group_capture_is_active(it) } != 0);
        let part = match *template.get(escape + 1)? {
            b'0' | b'&' => TemplatePart::Group(0),
            digit @ b'1'..=b'9' if has_numbers() => TemplatePart::Group((digit - b'0').into()),
            b'\\' => TemplatePart::Own(escape..escape + 1),
            _ => return None,
        };
        parts.try_push(TemplatePart::Own(start..escape)).and_then(|()| parts.try_push(part)).ok()?;
        start = escape + 2;
    }
    parts.try_push(TemplatePart::Own(start..template.len())).ok().map(|()| parts)
}

/// Whether the VM takes this String without running Ruby code. It asks even a String for `to_hash` before it searches.
fn is_plain_replacement(with: Value) -> bool {
    static NAMES: LazyLock<[Id; 2]> = LazyLock::new(|| ["to_hash", "method_missing"].map(Id::named));
    let [to_hash, missing] = *NAMES;
    kernel::responds_to_any(with, to_hash.symbol(), Value::TRUE) == Value::FALSE
        && with.class().is_some_and(|class| Method::recall(class, missing).is_basic())
}

/// A new String, made from pieces of two others. The pieces wait on the machine's stack, so that a short result is made at
/// its full size.
struct Patchwork {
    /// The subject and the template. The template is ASCII, or valid in the subject's encoding.
    sources: [Bytes; 2],
    waiting: ArrayVec<(usize, Range<usize>), 64>,
    made: Option<Value>,
}

impl Patchwork {
    const SUBJECT: usize = 0;
    const TEMPLATE: usize = 1;

    #[inline]
    fn add(&mut self, source: usize, piece: Range<usize>) {
        if self.waiting.is_full() {
            self.finish();
        }
        self.waiting.extend((!piece.is_empty()).then_some((source, piece)));
    }

    fn finish(&mut self) -> Value {
        let [subject, template] = self.sources.map(Bytes::coding);
        let coding = if template.is_ascii() { subject.carried_to(subject) } else { subject.unscanned() };
        let mut draft = Draft::new(self.waiting.iter().map(|(_, piece)| piece.len()).sum(), coding);
        for (source, piece) in self.waiting.drain(..) {
            // SAFETY: they are copied at once.
            draft.push(&unsafe { self.sources[source].as_slice() }[piece]);
        }
        let last = draft.finish();
        // SAFETY: both are ours, and are valid in one encoding.
        *self.made.insert(self.made.map_or(last, |made| unsafe { sys::rb_str_buf_append(made, last) }))
    }
}

/// The String with its first match replaced, or every one. It is `None` if there is no match.
///
/// # Safety
/// There must be two arguments. It may collect.
#[inline]
unsafe fn substituted(
    string: Value,
    arguments: *const Value,
    is_every: bool,
    subject: fn(Bytes) -> Value,
) -> Result<Option<Value>, Undecided> {
    // SAFETY: the caller's promise. No Ruby code runs, and the template's bytes are done with once it is parsed.
    unsafe {
        let [regexp, with] = arguments.cast::<[Value; 2]>().read();
        let is_usual = regexp.regex().is_some() && regexps::is_in_place() && string.is_plain_string();
        let (whole, template) = string.as_bytes().filter(|_| is_usual).zip(with.as_bytes()).ok_or(Undecided)?;
        let coding = template.scanned();
        ((coding.is_ascii() || (coding.is_wider() && string.has_encoding_of(with))) && is_plain_replacement(with))
            .then_some(())
            .ok_or(Undecided)?;
        let parts = parse_template(template.as_slice(), regexp).ok_or(Undecided)?;
        let (mut matches, mut copied) = (Occurrences::new(regexp, whole), 0);
        let mut result = Patchwork { sources: [whole, template], waiting: ArrayVec::new(), made: None };
        while let Some(registers) = matches.next(subject)? {
            let found = span(registers, 0).ok_or(Undecided)?;
            result.add(Patchwork::SUBJECT, std::mem::replace(&mut copied, found.end)..found.start);
            for part in &parts {
                match part.clone() {
                    TemplatePart::Own(piece) => result.add(Patchwork::TEMPLATE, piece),
                    TemplatePart::Group(group) => {
                        result.add(Patchwork::SUBJECT, span(registers, group).unwrap_or(0..0))
                    }
                }
            }
            if !is_every {
                break;
            }
        }
        Ok(matches.latest.map(|_| {
            result.add(Patchwork::SUBJECT, copied..whole.length());
            result.finish()
        }))
    }
}

unsafe extern "C" fn substitute<const IS_EVERY: bool>(
    count: i32,
    arguments: *const Value,
    string: Value,
    original: Variadic,
) -> Value {
    // `sub` matches a copy. That shows only for a frozen String, which `$~` would otherwise have as it is.
    let subject = |whole: Bytes| {
        if IS_EVERY || whole.value().flags() & vm::abi::FROZEN == 0 { whole.value() } else { whole.copy() }
    };
    // SAFETY: these are the method's own arguments.
    unsafe {
        match (substituted(string, arguments, IS_EVERY, subject), string.as_bytes()) {
            (Ok(result), Some(whole)) => result.unwrap_or_else(|| whole.copy()),
            _ => original(count, arguments, string),
        }
    }
}

unsafe extern "C" fn substitute_in_place<const IS_EVERY: bool>(
    count: i32,
    arguments: *const Value,
    string: Value,
    original: Variadic,
) -> Value {
    // `sub!` moves only the rest of the String, which for a long one is less work than making another.
    let is_suited = string.as_buffer().is_some_and(|it| IS_EVERY || it.bytes().length() <= vm::LONGEST_EMBEDDED);
    // SAFETY: these are the method's own arguments. The String can be changed, and the result is ours.
    unsafe {
        match if is_suited { substituted(string, arguments, IS_EVERY, Bytes::value) } else { Err(Undecided) } {
            Ok(Some(result)) => {
                // `sub!` leaves the bytes where they are, and a `scan` around it would raise if they moved.
                let buffer = string.as_buffer().filter(|_| !IS_EVERY);
                if buffer.and_then(|buffer| buffer.try_overwrite(result.as_bytes()?)).is_none() {
                    original::rb_str_shared_replace(string, result);
                }
                string
            }
            Ok(None) => Value::NIL,
            Err(Undecided) => original(count, arguments, string),
        }
    }
}

unsafe extern "C" fn scan(string: Value, regexp: Value, original: Unary) -> Value {
    // SAFETY: no Ruby code runs, and the Arrays are ours.
    let all = |whole: Bytes| unsafe {
        let (mut matches, mut all) = (Occurrences::new(regexp, whole), None);
        while let Some(registers) = matches.next(Bytes::value)? {
            let text = |group| span(registers, group).map_or(Value::NIL, |piece| whole.part(piece));
            let item = match registers.count() {
                1 => text(0),
                count => {
                    (1..count).fold(sys::rb_ary_new_capa(count), |groups, group| sys::rb_ary_push(groups, text(group)))
                }
            };
            sys::rb_ary_push(*all.get_or_insert_with(|| sys::rb_ary_new_capa(0)), item);
        }
        Ok(all.unwrap_or_else(|| sys::rb_ary_new_capa(0)))
    };
    let whole = string.as_bytes().filter(|_| regexps::is_in_place()).ok_or(Undecided);
    whole.and_then(all).unwrap_or_else(|Undecided| original(string, regexp))
}

/// Takes a Regexp without groups, as long as no match is empty. Only a positive limit can leave a match in `$~`.
unsafe extern "C" fn split(count: i32, arguments: *const Value, string: Value, original: Variadic) -> Value {
    // SAFETY: these are the method's own arguments. No Ruby code runs.
    let all = || unsafe {
        let (regexp, whole) = (arguments.read(), string.as_bytes().filter(|whole| whole.length() > 0)?);
        let limit = if count == 2 { i32::try_from(arguments.add(1).read().as_fixnum()?).ok()? } else { 0 };
        // The VM takes a lone space for a String, and does not search at all for a limit of one.
        let is_usual = |regex: vm::Regex| regex.groups() == 0 && !matches!(regex.code(), [_, b' ', _]);
        (limit != 1 && regexps::is_in_place() && regexp.regex().is_some_and(is_usual)).then_some(())?;
        let (mut next, mut left, mut is_decided) = (Some(0), limit, true);
        let fields = std::iter::from_fn(|| {
            let start = next.take()?;
            left -= i32::from(left > 0);
            let end = match if left == 0 && limit > 0 { None } else { Some(regexps::search(regexp, string, start)) } {
                Some(Verdict::Match(captures)) if captures.whole().start >= start && !captures.whole().is_empty() => {
                    next = Some(captures.whole().end);
                    (left == 1).then(|| regexps::publish(&captures, regexp, string, true, Value::NIL));
                    captures.whole().start
                }
                Some(Verdict::Mismatch) => (vm::clear_last_match(), whole.length()).1,
                None => whole.length(),
                _ => return (is_decided = false, None).1,
            };
            Some(start..end)
        });
        let array = substrings::parts(whole, fields);
        let items = array.as_array().filter(|_| is_decided)?;
        let kept = items.as_slice().iter().rposition(|field| field.byte_count() != Some(0)).map_or(0, |last| last + 1);
        Some(if limit == 0 && kept < items.as_slice().len() { sys::rb_ary_resize(array, kept as i64) } else { array })
    };
    // SAFETY: likewise.
    all().unwrap_or_else(|| unsafe { original(count, arguments, string) })
}
