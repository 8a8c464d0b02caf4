//! Which regexps have automata, and whether each earns its keep. Regexps with the same source share one.
//!
//! An automaton has an account, in units of about one character's reading. It gains whenever it spares the VM a match,
//! and pays for any work that the VM would not have done. While it is in debt, matches go straight to the VM.

use std::cell::UnsafeCell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::observe::stats::{self, Path};
use crate::regexp::{self, Automaton, Flags, Verdict};
use vm::{Core, Memo, Value};

/// Once the automata and their sources take this much, no more are made. At twice as much, they stop growing.
const MEMORY_LIMIT: usize = 1 << 20;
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

type PatternKey = (Box<str>, Flags);

struct Account {
    automaton: Automaton,
    credit: i32,
}

struct Automata {
    accounts: Vec<Account>,
    by_source: FxHashMap<PatternKey, AutomatonId>,
    bytes: usize,
}

/// A lock would cost more than most matches do.
struct Unlocked(UnsafeCell<Automata>);

// SAFETY: it is used only while there is one Ractor, whose threads take turns.
unsafe impl Sync for Unlocked {}

static KNOWN: Memo<Known> = Memo::empty();

fn remember(regexp: Value, known: Known) {
    // SAFETY: a thread that matches holds the VM's lock, and the Regexp is the only object.
    unsafe { KNOWN.put([regexp.bits() as usize, 0], known, &[regexp]) }
}
static AUTOMATA: Unlocked = Unlocked(UnsafeCell::new(Automata {
    accounts: Vec::new(),
    by_source: FxHashMap::with_hasher(FxBuildHasher),
    bytes: 0,
}));
static IS_EAGER: AtomicBool = AtomicBool::new(false);

/// Where methods are compiled at their first call, regexps wait for nothing either, and no account is kept.
pub fn follow_call_threshold(threshold: Option<u32>) {
    IS_EAGER.store(threshold == Some(1), Relaxed);
}

/// How often to see something before taking trouble over it.
pub fn patience(usual: u16) -> u16 {
    if IS_EAGER.load(Relaxed) { 1 } else { usual }
}

fn source_of(regexp: Value) -> Option<PatternKey> {
    let (source, options) = regexp.regexp_source()?;
    let [ignores_case, is_extended, dot_takes_newline] = [1, 2, 4].map(|option| options & option != 0);
    Some((source.into_boxed_str(), Flags { ignores_case, is_extended, dot_takes_newline }))
}

pub fn is_plain(regexp: Value) -> bool {
    source_of(regexp).is_some_and(|(source, flags)| regexp::is_plain(&source, flags))
}

impl Automata {
    fn build(&mut self, source: PatternKey) -> Option<AutomatonId> {
        (self.bytes < MEMORY_LIMIT).then_some(())?;
        let (automaton, index) = (Automaton::new(&source.0, source.1)?, self.accounts.len());
        stats::count_path(Path::Automaton);
        self.bytes += automaton.bytes() + source.0.len();
        crate::host::insert(&mut self.accounts, index, Account { automaton, credit: CREDIT_LIMIT });
        self.by_source.insert(source, AutomatonId(index as u16));
        Some(AutomatonId(index as u16))
    }

    #[inline]
    fn run(&mut self, AutomatonId(index): AutomatonId, string: Value, wanted: Wanted) -> Option<bool> {
        let Account { automaton, credit } = &mut self.accounts[usize::from(index)];
        if *credit < 0 {
            *credit += FORGIVEN;
            return None;
        }
        // The VM too scans the String before any match.
        let text = string.as_text().filter(|text| text.is_ascii())?;
        // SAFETY: an automaton does not call the VM.
        let Verdict { matches, characters_read, new_moves, new_bytes } =
            unsafe { automaton.run(text.bytes().as_slice(), self.bytes < 2 * MEMORY_LIMIT) };
        let is_useful = matches.is_some_and(|matches| !matches || wanted == Wanted::Answer);
        if is_useful && new_moves == 0 && characters_read <= GAIN as usize && *credit == CREDIT_LIMIT {
            return matches;
        }
        let reading = if is_useful && !automaton.invites_skipping { 0 } else { characters_read as i32 };
        let profit = (if is_useful { GAIN } else { -FEE }) - reading - new_moves as i32 * NEW_MOVE;
        self.bytes += new_bytes;
        if !IS_EAGER.load(Relaxed) {
            *credit = CREDIT_LIMIT.min(*credit + profit);
        }
        if *credit < 0 {
            stats::count_path(Path::RestedAutomaton);
        }
        matches
    }
}

#[cold]
fn with_source(regexp: Value, look: fn(&mut Automata, PatternKey) -> Option<AutomatonId>) -> Option<AutomatonId> {
    let source = source_of(regexp).filter(|_| !vm::is_multi_ractor())?;
    // SAFETY: there is one Ractor, and no other reference.
    look(unsafe { &mut *AUTOMATA.0.get() }, source)
}

fn shared_automaton(regexp: Value) -> Option<AutomatonId> {
    with_source(regexp, |automata, source| automata.by_source.get(&source).copied())
}

pub fn automaton_for(regexp: Value) -> Option<AutomatonId> {
    with_source(regexp, |automata, source| automata.by_source.get(&source).copied().or_else(|| automata.build(source)))
}

pub fn note(regexp: Value, automaton: AutomatonId) {
    remember(regexp, Known::At(automaton));
}

/// Counts a use of a Regexp that has no automaton yet.
#[inline(never)]
fn count_use(regexp: Value, before: u16) -> Option<AutomatonId> {
    let awaited = patience(if regexp.is_old() { USES_AWAITED_IF_OLD } else { USES_AWAITED });
    let now = match before + 1 {
        uses if uses > awaited => automaton_for(regexp).map_or(Known::Unsuited, Known::At),
        USES_BEFORE_SHARING => shared_automaton(regexp).map_or(Known::Used(USES_BEFORE_SHARING), Known::At),
        uses => Known::Used(uses),
    };
    remember(regexp, now);
    if let Known::At(automaton) = now { Some(automaton) } else { None }
}

/// Whether the Regexp matches, or `None` if that is left to the VM. It neither makes objects nor calls Ruby.
#[inline]
pub fn decide(regexp: Value, string: Value, wanted: Wanted) -> Option<bool> {
    (regexp.class() == Some(Core::Regexp.class())).then_some(())?;
    let automaton = match KNOWN.get([regexp.bits() as usize, 0]).unwrap_or(Known::Used(0)) {
        Known::At(automaton) => automaton,
        Known::Unsuited => return None,
        Known::Used(before) => count_use(regexp, before)?,
    };
    // SAFETY: a memo has answers, and `with_source` gives any, only while there is one Ractor.
    unsafe { &mut *AUTOMATA.0.get() }.run(automaton, string, wanted)
}
