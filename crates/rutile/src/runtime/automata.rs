//! Which regexps have automata, and whether each earns its keep. Regexps with the same source share one.
//!
//! An automaton has an account, in units of about one character's reading. It gains whenever it spares the VM a match,
//! and pays for any work that the VM would not have done. While it is in debt, matches go straight to the VM.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::pattern::{self, Automaton, Flags, Verdict};
use crate::stats::{self, Path};
use crate::vm::{Core, Memo, Value};

/// Once the automata and their sources take this much, or are this many, no more are made.
const MEMORY_LIMIT: usize = 1 << 20;
const COUNT_LIMIT: usize = 2048;
/// Building one costs as much as a hundred matches or more. An old Regexp will probably go on being used.
const USES_AWAITED: u16 = 1000;
const USES_AWAITED_IF_OLD: u16 = 50;
/// At this use, a Regexp looks whether another of its source has been given one.
const USES_BEFORE_SHARING: u16 = 4;

/// What it costs the VM to start a match.
const GAIN: i32 = 64;
/// What it costs to ask in vain, besides the reading.
const FEE: i32 = 16;
const NEW_MOVE: i32 = 200;
/// An account starts with this much, and never has more.
const CREDIT_LIMIT: i32 = 20_000;
/// How much of a debt each match that goes to the VM forgives. It bounds the average cost of an automaton that loses.
const FORGIVEN: i32 = 3;

#[derive(Clone, Copy)]
pub struct AutomatonId(u16);

#[derive(Clone, Copy)]
enum Known {
    Used(u16),
    Unsuited,
    At(AutomatonId),
}

/// What spares the VM its match.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Answer,
    /// If there is a match, the VM still has to find where.
    Failure,
}

type Source = (Box<str>, Flags);

struct Automata {
    all: Vec<Automaton>,
    by_source: FxHashMap<Source, AutomatonId>,
    bytes: usize,
}

static KNOWN: Memo<Known> = Memo::empty();
/// Nothing waits for it, so neither a fork nor another Ractor can leave it stuck.
static AUTOMATA: Mutex<Automata> =
    Mutex::new(Automata { all: Vec::new(), by_source: FxHashMap::with_hasher(FxBuildHasher), bytes: 0 });
/// They are outside the lock, which would cost a match that goes to the VM more than all the rest.
static ACCOUNTS: [AtomicI32; COUNT_LIMIT] = [const { AtomicI32::new(0) }; COUNT_LIMIT];
static IS_EAGER: AtomicBool = AtomicBool::new(false);

/// Where methods are compiled at their first call, regexps wait for nothing either, and no account is kept.
pub fn follow_call_threshold(threshold: u32) {
    IS_EAGER.store(threshold <= 1, Relaxed);
}

/// How often to see something before taking trouble over it.
pub fn patience(usual: u16) -> u16 {
    if IS_EAGER.load(Relaxed) { 1 } else { usual }
}

fn source_of(regexp: Value) -> Option<Source> {
    let (source, options) = regexp.regexp_source()?;
    let [ignores_case, is_extended, dot_takes_newline] = [1, 2, 4].map(|option| options & option != 0);
    Some((source.into_boxed_str(), Flags { ignores_case, is_extended, dot_takes_newline }))
}

pub fn is_plain(regexp: Value) -> bool {
    source_of(regexp).is_some_and(|(source, flags)| pattern::is_plain(&source, flags))
}

impl Automata {
    fn build(&mut self, source: Source) -> Option<AutomatonId> {
        let index = self.all.len();
        (self.bytes < MEMORY_LIMIT && index < COUNT_LIMIT).then_some(())?;
        let automaton = Automaton::new(&source.0, source.1)?;
        stats::count_path(Path::Automaton);
        self.bytes += automaton.bytes() + source.0.len();
        ACCOUNTS[index].store(CREDIT_LIMIT, Relaxed);
        crate::insert(&mut self.all, index, automaton);
        self.by_source.insert(source, AutomatonId(index as u16));
        Some(AutomatonId(index as u16))
    }
}

#[cold]
fn shared_automaton(regexp: Value) -> Option<AutomatonId> {
    AUTOMATA.try_lock().ok()?.by_source.get(&source_of(regexp)?).copied()
}

#[cold]
pub fn automaton_for(regexp: Value) -> Option<AutomatonId> {
    let (mut automata, source) = (AUTOMATA.try_lock().ok()?, source_of(regexp)?);
    automata.by_source.get(&source).copied().or_else(|| automata.build(source))
}

pub fn note(regexp: Value, automaton: AutomatonId) {
    KNOWN.put([regexp.bits() as usize, 0], Known::At(automaton), &[regexp]);
}

/// Counts a use of a Regexp that has no automaton yet.
fn count_use(regexp: Value, before: u16) -> Option<AutomatonId> {
    let awaited = patience(if regexp.is_old() { USES_AWAITED_IF_OLD } else { USES_AWAITED });
    let now = match before + 1 {
        uses if uses > awaited => automaton_for(regexp).map_or(Known::Unsuited, Known::At),
        USES_BEFORE_SHARING => shared_automaton(regexp).map_or(Known::Used(USES_BEFORE_SHARING), Known::At),
        uses => Known::Used(uses),
    };
    KNOWN.put([regexp.bits() as usize, 0], now, &[regexp]);
    if let Known::At(automaton) = now { Some(automaton) } else { None }
}

fn profit(verdict: Verdict, wanted: Wanted, vm_could_skip: bool) -> i32 {
    let is_useful = verdict.matches.is_some_and(|matches| !matches || wanted == Wanted::Answer);
    let reading = if is_useful && !vm_could_skip { 0 } else { verdict.characters_read as i32 };
    (if is_useful { GAIN } else { -FEE }) - reading - verdict.new_moves as i32 * NEW_MOVE
}

/// Whether the Regexp matches, or `None` if that is left to the VM. It neither makes objects nor calls Ruby.
#[inline]
pub fn decide(regexp: Value, string: Value, wanted: Wanted) -> Option<bool> {
    (regexp.class() == Some(Core::Regexp.class())).then_some(())?;
    let AutomatonId(index) = match KNOWN.get([regexp.bits() as usize, 0]).unwrap_or(Known::Used(0)) {
        Known::At(automaton) => automaton,
        Known::Unsuited => return None,
        Known::Used(before) => count_use(regexp, before)?,
    };
    let account = &ACCOUNTS[usize::from(index)];
    let credit = account.load(Relaxed);
    if credit < 0 {
        account.store(credit + FORGIVEN, Relaxed);
        return None;
    }
    let (matches, profit) = run(index.into(), string, wanted).unwrap_or((None, -FEE));
    if !IS_EAGER.load(Relaxed) {
        account.store(CREDIT_LIMIT.min(credit + profit), Relaxed);
        if credit + profit < 0 {
            stats::count_path(Path::RestedAutomaton);
        }
    }
    matches
}

/// The answer, and what it was worth. The VM too scans the String before any match.
fn run(index: usize, string: Value, wanted: Wanted) -> Option<(Option<bool>, i32)> {
    let text = string.as_text().filter(|text| text.is_ascii())?;
    let automata = &mut *AUTOMATA.try_lock().ok()?;
    let automaton = &mut automata.all[index];
    let before = automaton.bytes();
    let verdict = automaton.run(text.bytes(), automata.bytes < 2 * MEMORY_LIMIT);
    automata.bytes += automaton.bytes() - before;
    Some((verdict.matches, profit(verdict, wanted, automaton.invites_skipping)))
}
