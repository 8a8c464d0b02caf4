//! StringScanner, of the extension `strscan`.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try};
use crate::regexp::{Reach, Verdict};
use crate::runtime::helper::{Helper, helper};
use crate::runtime::replacements::regexps;
use ir::{Comparison, Reason, Test, Type, Val};
use vm::abi::{DATA_POINTER, DATA_TYPE};
use vm::{Bytes, Draft, MatchRegisters, Method, Value, sys};

pub static STRSCAN: Extension = Extension { title: "StringScanner", file: "strscan.so", suits: is_known };

pub const ROWS: &[Row] = &[
    framed("scan", 1, Framed::Unary(try_pattern::<HERE, ADVANCES, GIVES_TEXT>)),
    framed("skip", 1, Framed::Unary(try_pattern::<HERE, ADVANCES, { !GIVES_TEXT }>)),
    framed("check", 1, Framed::Unary(try_pattern::<HERE, { !ADVANCES }, GIVES_TEXT>)),
    framed("match?", 1, Framed::Unary(try_pattern::<HERE, { !ADVANCES }, { !GIVES_TEXT }>)),
    framed("scan_until", 1, Framed::Unary(try_pattern::<{ !HERE }, ADVANCES, GIVES_TEXT>)),
    framed("skip_until", 1, Framed::Unary(try_pattern::<{ !HERE }, ADVANCES, { !GIVES_TEXT }>)),
    inline("eos?", 0, |b, scanner, _| is_at_end(b, scanner)),
    inline("pos", 0, |b, scanner, _| open(b, scanner).map(|(state, _)| position(b, state)).map(|at| b.tag(at))),
    inline("pos=", 1, |b, scanner, to| set_position(b, scanner, to[0])),
    inline("string", 0, |b, scanner, _| open(b, scanner).map(|(_, string)| string)),
    inline("peek_byte", 0, |b, scanner, _| apply(b, helper!(peek_byte / 1, None, ANY), scanner)),
    inline("scan_byte", 0, |b, scanner, _| apply(b, helper!(scan_byte / 1, Grows, ANY), scanner)),
    inline("beginning_of_line?", 0, |b, scanner, _| apply(b, helper!(is_at_line_start / 1, None, ANY), scanner)),
    inline("[]", 1, |b, scanner, index| group_text(b, scanner, index[0])),
    inline("matched", 0, |b, scanner, _| {
        let whole = b.constant(Value::fixnum(0));
        group_text(b, scanner, whole)
    }),
];

const HERE: bool = true;
const ADVANCES: bool = true;
const GIVES_TEXT: bool = true;

/// The versions that have this structure, and whose methods do what the rows do.
const VERSIONS: &[Version] =
    &[Version { name: "3.1.6", forgets_regexp: true }, Version { name: "3.1.2", forgets_regexp: false }];
const MATCHED: usize = 1;

struct Version {
    name: &'static str,
    /// Whether each attempt starts by forgetting the last Regexp, whose names the groups have.
    forgets_regexp: bool,
}

#[repr(C)]
struct ScannerState {
    flags: usize,
    /// It is nil until the scanner is initialized.
    string: Value,
    /// Where the last match was tried. Unless the anchor is fixed, the registers count from there.
    previous: isize,
    /// It is past the end of a String that has shrunk.
    position: isize,
    registers: [usize; 3],
    regexp: Value,
    has_fixed_anchor: bool,
}

/// What `Value::data_type` gives for a scanner.
static SCANNER_TYPE: AtomicUsize = AtomicUsize::new(0);
static FORGETS_REGEXP: AtomicBool = AtomicBool::new(false);

fn is_known(method: Method) -> bool {
    let Some(class) = method.owner().filter(|_| regexps::is_in_place()) else { return false };
    let name = class.own_constant("Version").and_then(Value::text);
    let Some(version) = VERSIONS.iter().find(|version| Some(version.name) == name.as_deref()) else { return false };
    // SAFETY: a class with the extension's methods has its allocator, unless that has been taken away.
    unsafe {
        if SCANNER_TYPE.load(Relaxed) == 0
            && class.value().is(vm::BuiltinType::CLASS)
            && sys::rb_get_alloc_func(class.value()) != 0
        {
            let sample = sys::rb_obj_alloc(class.value());
            SCANNER_TYPE.store(sample.data_type().unwrap_or(0), Relaxed);
            FORGETS_REGEXP.store(version.forgets_regexp, Relaxed);
            sys::rb_obj_hide(sample);
        }
    }
    SCANNER_TYPE.load(Relaxed) != 0
}

/// Bets that it is an initialized scanner, and gives its state and its String.
fn open(b: &mut Builder, scanner: Val) -> Try<(Val, Val)> {
    let kind = b.load(scanner.at(DATA_TYPE.offset), Type::WORD);
    let wanted = b.pointer(SCANNER_TYPE.load(Relaxed), "scanner_type");
    b.bet(Test::compare(kind, Comparison::Equal, wanted), Reason::Range)?;
    let state = b.load(scanner.at(DATA_POINTER.offset), Type::WORD);
    let string = b.load(state.at(std::mem::offset_of!(ScannerState, string) as i32), Type::ANY);
    let is_initialized = b.is_test(string, Type::STRING);
    b.bet(is_initialized, Reason::Range).map(|()| (state, string))
}

const POSITION: i32 = std::mem::offset_of!(ScannerState, position) as i32;

fn position(b: &mut Builder, state: Val) -> Val {
    b.load(state.at(POSITION), Type::WORD)
}

fn length(b: &mut Builder, string: Val) -> Val {
    b.load(string.at(vm::abi::STRING_LENGTH.offset), Type::WORD)
}

fn is_at_end(b: &mut Builder, scanner: Val) -> Try<Val> {
    let (state, string) = open(b, scanner)?;
    let (position, length) = (position(b, state), length(b, string));
    Ok(b.boolean(Test::compare(position, Comparison::GreaterOrEqual, length)))
}

fn set_position(b: &mut Builder, scanner: Val, to: Val) -> Try<Val> {
    b.insist(to, Type::FIXNUM)?;
    let (state, string) = open(b, scanner)?;
    let (position, length) = (b.untag(to), length(b, string));
    // Some versions take only an `int`.
    let fits = b.compare_with(position, Comparison::Below, i32::MAX.into());
    b.bet(fits, Reason::Range)?;
    b.bet(!Test::compare(length, Comparison::Below, position), Reason::Range)?;
    b.store(state.at(POSITION), position);
    Ok(to)
}

fn apply(b: &mut Builder, helper: Helper<1>, scanner: Val) -> Try<Val> {
    open(b, scanner).map(|_| b.call(helper, [scanner]))
}

fn group_text(b: &mut Builder, scanner: Val, index: Val) -> Try<Val> {
    b.insist(index, Type::FIXNUM)?;
    b.bet_unwatched()?;
    open(b, scanner)?;
    b.try_leaf(helper!(text_of_group / 2, Allocates, ANY), [scanner, index])
}

impl ScannerState {
    /// # Safety
    /// It must be an initialized scanner, and the reference must not be used once Ruby code has run.
    #[inline(always)]
    unsafe fn of<'a>(scanner: Value) -> &'a mut Self {
        // SAFETY: the caller's promise.
        unsafe { &mut *(scanner.data() as *mut Self) }
    }

    #[inline(always)]
    fn registers(&mut self) -> MatchRegisters {
        // SAFETY: the field is such a structure.
        unsafe { MatchRegisters::at((&raw mut self.registers).expose_provenance()).unwrap_unchecked() }
    }

    #[inline(always)]
    fn byte_at(&self, index: isize) -> Option<u8> {
        let in_other_encoding = || {
            // SAFETY: a String has that many bytes.
            (self.string.byte_count()? > index as usize)
                .then(|| unsafe { sys::rb_RSTRING_PTR(self.string).offset(index).read() })
        };
        self.string.as_bytes().map_or_else(in_other_encoding, |bytes| bytes.get(index as usize))
    }

    /// What the registers count from.
    #[inline(always)]
    fn base(&self) -> isize {
        if self.has_fixed_anchor { 0 } else { self.previous }
    }
}

/// The scanner's Strings never share their bytes.
#[inline(always)]
fn copy_of(whole: Bytes, range: Range<usize>) -> Value {
    let mut draft = Draft::new(range.len(), whole.coding().carried_to(whole.coding()));
    // SAFETY: they are copied at once.
    draft.push(&unsafe { whole.as_slice() }[range]);
    draft.finish()
}

unsafe extern "C" fn try_pattern<const IS_HERE: bool, const ADVANCES: bool, const GIVES_TEXT: bool>(
    scanner: Value,
    pattern: Value,
    original: Unary,
) -> Value {
    if scanner.data_type() != Some(SCANNER_TYPE.load(Relaxed)) {
        return original(scanner, pattern);
    }
    // SAFETY: it is a scanner. One that is not initialized has no String, and so gets no verdict.
    unsafe {
        let state = ScannerState::of(scanner);
        let (origin, reach) = (state.position as usize, if IS_HERE { Reach::Here } else { Reach::Onward });
        let start = if state.has_fixed_anchor { 0 } else { origin };
        let verdict = regexps::decide(pattern, state.string, start, origin, reach);
        if matches!(verdict, Verdict::Unknown) {
            return original(scanner, pattern);
        }
        (state.flags, state.regexp) = (state.flags & !MATCHED, pattern);
        scanner.note_reference(pattern);
        let Verdict::Match(captures) = verdict else {
            regexps::release(state.registers());
            return Value::NIL;
        };
        regexps::record(&captures, state.registers());
        let end = start + captures.whole().end;
        (state.flags, state.previous) = (state.flags | MATCHED, origin as isize);
        state.position = if ADVANCES { end } else { origin } as isize;
        match state.string.as_bytes() {
            Some(whole) if GIVES_TEXT => copy_of(whole, origin..end),
            _ => Value::fixnum((end - origin) as i64),
        }
    }
}

unsafe extern "C" fn peek_byte(scanner: Value) -> Value {
    // SAFETY: lowering has tested it.
    let state = unsafe { ScannerState::of(scanner) };
    state.byte_at(state.position).map_or(Value::NIL, |byte| Value::fixnum(byte.into()))
}

unsafe extern "C" fn scan_byte(scanner: Value) -> Value {
    // SAFETY: lowering has tested it.
    let state = unsafe { ScannerState::of(scanner) };
    state.flags &= !MATCHED;
    if FORGETS_REGEXP.load(Relaxed) {
        state.regexp = Value::NIL;
    }
    let Some(byte) = state.byte_at(state.position) else { return Value::NIL };
    (state.flags, state.previous, state.position) = (state.flags | MATCHED, state.position, state.position + 1);
    // The extension cuts these to 32 bits.
    let whole = [state.previous, state.position].map(|offset| (offset - state.base()) as i32 as isize);
    // SAFETY: the rows apply only with the replacement in place.
    unsafe { regexps::record_only(whole, state.registers()) };
    // That may collect, and nothing else need hold the scanner, which owns the registers.
    std::hint::black_box(scanner);
    Value::fixnum(byte.into())
}

unsafe extern "C" fn is_at_line_start(scanner: Value) -> Value {
    // SAFETY: lowering has tested it.
    let state = unsafe { ScannerState::of(scanner) };
    match state.position {
        0 => Value::TRUE,
        position => state.byte_at(position - 1).map_or(Value::NIL, |byte| Value::boolean(byte == b'\n')),
    }
}

unsafe extern "C" fn text_of_group(scanner: Value, index: Value) -> Value {
    // SAFETY: lowering has tested it.
    let state = unsafe { ScannerState::of(scanner) };
    let mut text = || {
        let (whole, index) = (state.string.as_bytes()?, usize::try_from(index.as_fixnum()?).ok()?);
        let Some(bounds) = state.registers().group(index).filter(|_| state.flags & MATCHED != 0) else {
            return Some(Value::NIL);
        };
        let [start, end] = bounds.map(|offset| (state.base() + offset) as usize);
        (start <= end && end <= whole.length()).then(|| copy_of(whole, start..end))
    };
    text().unwrap_or(Value::UNDEF)
}
