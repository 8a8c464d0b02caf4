//! Matching regexps, with `pattern`'s automata tried first. Regexps with the same source share one.

use std::sync::{LazyLock, Mutex};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::leaves;
use crate::pattern::{Automaton, Flags};
use crate::stats::{self, Path};
use crate::vm::{BuiltinType, Core, Id, Memo, Method, Value, Variadic, sys};

/// Once the automata and their sources take this much, no more are made.
const MEMORY_LIMIT: usize = 1 << 20;
/// A regexp that is made for one use is not worth a look at its source.
const USES_AWAITED: u8 = 2;

#[derive(Clone, Copy)]
pub struct AutomatonId(u16);

#[derive(Clone, Copy)]
enum Known {
    Used(u8),
    Unsuited,
    At(AutomatonId),
}

struct Automata {
    all: Vec<Automaton>,
    by_source: FxHashMap<(Box<str>, Flags), AutomatonId>,
}

impl Automata {
    #[cold]
    fn find(&mut self, regexp: Value) -> Option<AutomatonId> {
        let (source, options) = regexp.regexp_source()?;
        let [ignores_case, is_extended, dot_takes_newline] = [1, 2, 4].map(|option| options & option != 0);
        let key = (source.into_boxed_str(), Flags { ignores_case, is_extended, dot_takes_newline });
        self.by_source.get(&key).copied().or_else(|| {
            let automaton = Automaton::new(&key.0, key.1)?;
            let sources = self.by_source.keys().chain([&key]).map(|(source, _)| source.len());
            (self.all.iter().map(Automaton::bytes).chain(sources).sum::<usize>() < MEMORY_LIMIT).then_some(())?;
            stats::count_path(Path::Automaton);
            let index = self.all.len();
            crate::insert(&mut self.all, index, automaton);
            self.by_source.insert(key, AutomatonId(index as u16));
            Some(AutomatonId(index as u16))
        })
    }
}

static KNOWN: Memo<Known> = Memo::empty();
/// Nothing waits for it, so neither a fork nor another Ractor can leave it stuck.
static AUTOMATA: Mutex<Automata> =
    Mutex::new(Automata { all: Vec::new(), by_source: FxHashMap::with_hasher(FxBuildHasher) });

pub fn automaton_for(regexp: Value) -> Option<AutomatonId> {
    AUTOMATA.try_lock().ok()?.find(regexp)
}

pub fn note_automaton(regexp: Value, automaton: AutomatonId) {
    KNOWN.put([regexp.bits() as usize, 0], Known::At(automaton), &[regexp]);
}

/// `None` if only the VM can tell. It neither makes objects nor calls Ruby.
fn decide(regexp: Value, string: Value) -> Option<bool> {
    (regexp.class() == Some(Core::Regexp.class())).then_some(())?;
    let question = [regexp.bits() as usize, 0];
    let known = KNOWN.get(question).unwrap_or(Known::Used(0));
    let text = string.as_text().filter(|text| text.is_ascii() && !matches!(known, Known::Unsuited))?;
    let mut automata = AUTOMATA.try_lock().ok()?;
    let now = match known {
        Known::At(AutomatonId(index)) => return automata.all[usize::from(index)].matches(text.bytes()),
        Known::Used(count) if count < USES_AWAITED && !regexp.is_old() => Known::Used(count + 1),
        _ => automata.find(regexp).map_or(Known::Unsuited, Known::At),
    };
    KNOWN.put(question, now, &[regexp]);
    if let Known::At(AutomatonId(index)) = now { automata.all[usize::from(index)].matches(text.bytes()) } else { None }
}

/// `match?`, or `undef`.
pub extern "C" fn is_match(regexp: Value, string: Value) -> Value {
    decide(regexp, string).map_or(Value::UNDEF, Value::boolean)
}

/// Clears `$~` if so.
fn fails(regexp: Value, string: Value) -> bool {
    let fails = decide(regexp, string) == Some(false);
    if fails {
        sys::rb_backref_set(Value::NIL);
    }
    fails
}

/// # Safety
/// It must be given a Regexp, and may raise.
pub unsafe extern "C" fn match_regexp(regexp: Value, string: Value) -> Value {
    // SAFETY: the caller's promise.
    if fails(regexp, string) { Value::NIL } else { unsafe { sys::rb_reg_match(regexp, string) } }
}

/// # Safety
/// Likewise.
pub unsafe extern "C" fn match_string(string: Value, regexp: Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe { match_regexp(regexp, string) }
}

// The rest stand in for C methods, under their frames. Each needs that method's arguments, and may raise.

pub unsafe extern "C" fn case_match(
    regexp: Value,
    string: Value,
    original: extern "C" fn(Value, Value) -> Value,
) -> Value {
    if fails(regexp, string) { Value::FALSE } else { original(regexp, string) }
}

/// `!~`, which calls `=~`.
pub unsafe extern "C" fn mismatch(
    string: Value,
    regexp: Value,
    original: extern "C" fn(Value, Value) -> Value,
) -> Value {
    static MATCH: LazyLock<Id> = LazyLock::new(|| Id::named("=~"));
    let is_basic = || string.is_plain_string() && Method::recall(Core::String.class(), *MATCH).is_basic();
    if is_basic() && fails(regexp, string) { Value::TRUE } else { original(string, regexp) }
}

pub unsafe extern "C" fn find_match(count: i32, arguments: *const Value, regexp: Value, original: Variadic) -> Value {
    // SAFETY: the caller's promise.
    unsafe { if fails(regexp, arguments.read()) { Value::NIL } else { original(count, arguments, regexp) } }
}

/// Whether `gsub` takes it without running Ruby code. It asks even a String for `to_hash`, before it searches.
fn is_plain_replacement(with: Value) -> bool {
    static NAMES: LazyLock<[Id; 2]> = LazyLock::new(|| ["to_hash", "method_missing"].map(Id::named));
    let [to_hash, missing] = *NAMES;
    with.is(BuiltinType::HASH)
        || (with.is(BuiltinType::STRING)
            && leaves::responds_to(with, to_hash.symbol(), Value::TRUE) == Value::FALSE
            && with.class().is_some_and(|class| Method::recall(class, missing).is_basic()))
}

unsafe fn has_nothing_to_replace(count: i32, arguments: *const Value, string: Value) -> bool {
    // SAFETY: the caller's promise.
    let arguments = unsafe { std::slice::from_raw_parts(arguments, count as usize) };
    arguments[1..].iter().all(|&with| is_plain_replacement(with)) && fails(arguments[0], string)
}

pub unsafe extern "C" fn substitute(count: i32, arguments: *const Value, string: Value, original: Variadic) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        if has_nothing_to_replace(count, arguments, string) {
            sys::rb_str_resurrect(string)
        } else {
            original(count, arguments, string)
        }
    }
}

pub unsafe extern "C" fn substitute_in_place(
    count: i32,
    arguments: *const Value,
    string: Value,
    original: Variadic,
) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        if string.takes_text() && has_nothing_to_replace(count, arguments, string) {
            Value::NIL
        } else {
            original(count, arguments, string)
        }
    }
}
