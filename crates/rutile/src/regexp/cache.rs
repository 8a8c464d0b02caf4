//! Which regexps have code, and when they get it.
//!
//! A `regex_t`'s tag holds its heat, and later the serial number of its matcher. So the link to the code dies with the
//! `regex_t`, and ends when that is compiled for another encoding. Regexps with the same program share a matcher, which
//! outlives them, since a program that was made once is often made again. When most code has gone unused, all of it
//! is dropped, and what is still hot is compiled again.

use std::cell::UnsafeCell;
use std::hash::{BuildHasher, RandomState};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::analysis::RegexAnalysis;
use super::emit::{NativeRegex, NativeSearch, Surroundings, emit};
use super::program::Step;
use super::scratch::{Scratch, SetIndex, ending};
use super::search::{Captures, Haystack, Matcher, Reach, SearchPlan, Verdict};
use super::{decode, inquiry};
use crate::host::pages::{CodePages, page_size};
use crate::host::{self, allocator, fault};
use crate::observe::{self, stats::Counter, stats::Path};
use backend::masm::{MacroAssembler, Masm};
use backend::{CodeOffset, Fixed};
use vm::{Ec, Regex};

/// A tag below this is heat, in units of about what the VM spends on a short match.
const DECLINED: u32 = 1 << 30;
const FIRST_SERIAL: u32 = 1 << 31;
/// A program is hot once this many regexps have had it. The VM's compiling them has then cost more than ours will.
const RECURRENCES_AWAITED: u16 = 24;
const RECURRENCES: usize = 512;
/// Compiling costs about this much, and one more for every two bytes of bytecode.
const HEAT_FOR_COMPILING: u32 = 300;
/// A program that is longer than this is mostly tables, which cost little.
const COSTLY_BYTES: usize = 3000;
const BYTES_PER_HEAT: usize = 16;
const MOST_HEAT_AT_ONCE: usize = 64;
/// Regexps may take one part in this many of `--mem-size`.
const MEMORY_SHARE: usize = 16;
/// How much they take before it is first asked how much of that is in use.
const FIRST_WEIGHING: usize = 256 << 10;
const LONGEST_REST: u16 = 1024;
/// An interrupt can wait for all the matches in this many bytes.
const UNINTERRUPTED_BYTES: usize = 256;
/// The bytes before the first matcher, which have the routine for inquiries.
const ROUTINE_ROOM: usize = 256;

static IS_EAGER: AtomicBool = AtomicBool::new(false);
static MEMORY_LIMIT: AtomicUsize = AtomicUsize::new(0);

/// Where methods are compiled at their first call, regexps are at their first match, and never rest.
pub fn configure(call_threshold: Option<u32>, memory_limit: usize) {
    IS_EAGER.store(call_threshold == Some(1), Relaxed);
    let room = allocator::address_space_limit().map_or(memory_limit, |limit| memory_limit.min(limit / 32));
    MEMORY_LIMIT.store(room / MEMORY_SHARE, Relaxed);
}

/// How often to see something before taking trouble over it.
pub fn patience(usual: u16) -> u16 {
    if IS_EAGER.load(Relaxed) { 1 } else { usual }
}

/// What is needed only for compiling.
struct Workshop {
    pages: CodePages,
    used: usize,
    tables: SetIndex,
    inquiring: Fixed,
    /// The tag for each program that has been hot, by a digest that is too long and too secret to collide.
    by_digest: FxHashMap<[u64; 2], u32>,
    digester: RandomState,
    /// All that the matchers take, and the amount at which they are next weighed.
    weight: usize,
    next_weighing: usize,
}

#[repr(C)]
pub struct Matchers {
    /// The serial number of the first, less `FIRST_SERIAL`. No number is used twice.
    dropped: u32,
    all: Vec<Matcher>,
    stack: Vec<usize>,
    /// Some bits of a program's hash, and how many regexps have had it.
    recurrences: [[u16; 2]; RECURRENCES],
    scratch: Scratch,
}

struct UnderVmLock<T>(UnsafeCell<T>);

// SAFETY: it is used only while there is one Ractor, whose threads take turns.
unsafe impl<T> Sync for UnderVmLock<T> {}

/// This has only zeros, so that it takes no room in the library's file.
static MATCHERS: UnderVmLock<std::mem::MaybeUninit<Matchers>> =
    UnderVmLock(UnsafeCell::new(std::mem::MaybeUninit::zeroed()));
static WORKSHOP: UnderVmLock<Option<Workshop>> = UnderVmLock(UnsafeCell::new(None));

impl Matchers {
    /// # Safety
    /// This must be called once, before `get`. The checks of Onigmo's layout must have passed.
    pub unsafe fn prepare() {
        let matchers = MATCHERS.0.get().cast::<Self>();
        // SAFETY: nothing else uses it yet, and zero suits every other field.
        unsafe {
            (&raw mut (*matchers).all).write(Vec::new());
            (&raw mut (*matchers).stack).write(Vec::new());
        }
    }

    /// `None` once Ractors are in use.
    ///
    /// # Safety
    /// The VM's lock must be held. The reference must not be used once Ruby code has run, or another has been taken.
    #[inline(always)]
    pub unsafe fn get<'a>() -> Option<&'a mut Self> {
        // SAFETY: the caller's promise.
        (!vm::is_multi_ractor()).then(|| unsafe { (*MATCHERS.0.get()).assume_init_mut() })
    }

    #[inline(always)]
    fn index_of(&self, tag: u32) -> usize {
        tag.wrapping_sub(FIRST_SERIAL + self.dropped) as usize
    }

    /// The number of the regexp's encoding, if it has code. That is nearer to hand here than in the regexp.
    #[inline(always)]
    pub fn encoding_of(&self, regex: Regex) -> Option<u32> {
        self.all.get(self.index_of(regex.tag())).map(|matcher| matcher.encoding.into())
    }

    /// It does not call the VM.
    #[inline(always)]
    pub fn decide(&mut self, regex: Regex, text: Haystack, reach: Reach) -> Verdict<'_> {
        let index = self.index_of(regex.tag());
        let Some(matcher) = self.all.get_mut(index) else { return Verdict::Unknown };
        matcher.has_run = true;
        if matcher.is_ruled_out(text, reach) { Verdict::Mismatch } else { self.run(index, text, reach) }
    }

    #[inline(never)]
    fn run(&mut self, index: usize, text: Haystack, reach: Reach) -> Verdict<'_> {
        let (matcher, scratch) = (&mut self.all[index], &mut self.scratch);
        if matcher.rest > 0 {
            matcher.rest -= 1;
            return Verdict::Unknown;
        }
        if is_overdue(text, reach) {
            return Verdict::Unknown;
        }
        let end = loop {
            match matcher.run(scratch, text, reach) {
                ending::OVERFLOWED if scratch.grow(&mut self.stack) => {}
                ending::OVERFLOWED | ending::GAVE_UP => return give_up(matcher),
                end => break end,
            }
        };
        matcher.penalty = matcher.penalty.saturating_sub(1);
        if end == ending::MISMATCH {
            return Verdict::Mismatch;
        }
        scratch.cells[0] = if matcher.moves_start { scratch.cells[0].min(end) } else { scratch.attempt };
        scratch.cells[1] = end;
        Verdict::Match(Captures { scratch, count: matcher.groups.into() })
    }

    /// Comes before a match that the VM may have to make. A program that keeps being compiled anew is hot from the start.
    #[inline]
    pub fn expect(&mut self, regex: Regex) {
        if IS_EAGER.load(Relaxed) || (regex.tag() == 0 && self.is_recurring(regex)) {
            self.insist_on(regex);
        }
    }

    #[inline(never)]
    fn is_recurring(&mut self, regex: Regex) -> bool {
        regex.set_tag(1);
        let hash = FxBuildHasher.hash_one(regex.code());
        let [known, count] = &mut self.recurrences[hash as usize % RECURRENCES];
        let mark = (hash >> 48) as u16;
        // Another program wears the count down before it takes the place.
        match *count {
            _ if *known == mark => *count = (*count + 1).min(2 * RECURRENCES_AWAITED),
            0 => (*known, *count) = (mark, 1),
            _ => *count -= 1,
        }
        *known == mark && *count >= RECURRENCES_AWAITED
    }

    /// Counts a match that the VM has made over this many bytes.
    #[inline]
    pub fn warm(&mut self, regex: Regex, bytes: usize) {
        let tag = regex.tag();
        if tag == DECLINED || self.index_of(tag) < self.all.len() {
            return;
        }
        let before = if tag < DECLINED { tag } else { 0 };
        let heat = before + 1 + (bytes / BYTES_PER_HEAT).min(MOST_HEAT_AT_ONCE) as u32;
        let is_hot = heat >= HEAT_FOR_COMPILING + regex.code().len().min(COSTLY_BYTES) as u32 / 2;
        regex.set_tag(if is_hot { self.find_tag(regex) } else { heat });
    }

    /// Gives a regexp its code now. Returns whether it has any.
    pub fn insist_on(&mut self, regex: Regex) -> bool {
        if regex.tag() != DECLINED && self.index_of(regex.tag()) >= self.all.len() {
            regex.set_tag(self.find_tag(regex));
        }
        self.index_of(regex.tag()) < self.all.len()
    }

    /// The tag for a regexp that is hot. While there is no room, it starts to gather heat again.
    #[cold]
    fn find_tag(&mut self, regex: Regex) -> u32 {
        // SAFETY: whoever has the matchers has this too.
        let workshop = unsafe { &mut *WORKSHOP.0.get() };
        if workshop.is_none() && !allocator::has_run_out() {
            *workshop = Workshop::new();
        }
        let Some(workshop) = workshop else { return DECLINED };
        let digest = [0, 1].map(|half: u8| {
            let program = (regex.code(), regex.repeats(), regex.groups(), regex.hints());
            workshop.digester.hash_one((half, program, regex.charset(), regex.charset_table(), regex.folding()))
        });
        if let Some(&known) = workshop.by_digest.get(&digest) {
            return known;
        }
        if !self.make_room(workshop) {
            return 1;
        }
        let attempt = catch_unwind(AssertUnwindSafe(|| self.compile(workshop, regex)));
        let tag = attempt.ok().flatten().unwrap_or(DECLINED);
        observe::stats::count_path(if tag == DECLINED { Path::DeclinedRegexp } else { Path::CompiledRegexp });
        workshop.by_digest.insert(digest, tag);
        workshop.weight += 2 * size_of::<([u64; 2], u32)>();
        Counter::RegexpCodeSize
            .set((workshop.used.next_multiple_of(page_size()) + workshop.tables.table_bytes()) as u64);
        tag
    }

    /// Drops all code if less than half of it has run since the last weighing. Returns whether there is room for more.
    fn make_room(&mut self, workshop: &mut Workshop) -> bool {
        let limit = MEMORY_LIMIT.load(Relaxed);
        let is_full = workshop.weight >= limit || workshop.tables.is_full();
        if workshop.weight >= workshop.next_weighing || is_full {
            let running =
                self.all.iter_mut().filter_map(|it| std::mem::take(&mut it.has_run).then_some(it.size as usize));
            if running.sum::<usize>() >= workshop.weight / 2 {
                workshop.next_weighing = workshop.weight + workshop.weight / 2;
                return !is_full;
            }
            observe::stats::count_path(Path::DroppedRegexps);
            self.dropped += std::mem::take(&mut self.all).len() as u32;
            workshop.clear();
        }
        self.dropped < DECLINED && !allocator::has_run_out()
    }

    fn compile(&mut self, workshop: &mut Workshop, regex: Regex) -> Option<u32> {
        fault::stage("regexp");
        let program = decode::decode(regex)?;
        let analysis = RegexAnalysis::of(&program)?;
        let (plan, advance) = SearchPlan::new(regex.hints(), &analysis)?;
        while self.scratch.base - self.scratch.floor < 2 * analysis.growth() {
            self.scratch.grow(&mut self.stack).then_some(())?;
        }
        let shared = workshop.tables.shared_bytes();
        let (at, scratch) = (CodeOffset(workshop.used as u32), &mut self.scratch);
        let around = Surroundings { regex, scratch, tables: &mut workshop.tables, inquiring: workshop.inquiring };
        let NativeRegex { code, inquiries } = emit(Masm::new(workshop.pages.start(), at), &analysis, advance, around)?;
        let address = workshop.add(&code)?;
        observe::compiled_regexp(address, code.len());

        let choices = program.steps.iter().filter(|step| matches!(step, Step::Choice(_) | Step::Run(_))).count();
        let size = code.len()
            + size_of::<Matcher>()
            + inquiries.len() * size_of::<inquiry::Inquiry>()
            + workshop.tables.shared_bytes()
            - shared
            + plan.size();
        let matcher = Matcher {
            first: analysis.first[0],
            is_anchored: plan.is_anchored(),
            moves_start: program.moves_start(),
            encoding: regex.encoding() as u8,
            has_run: true,
            rest: 0,
            penalty: 0,
            groups: program.groups as u16,
            fuel_per_byte: (4 * (choices + 2)) as u16,
            size: size as u32,
            // SAFETY: that is what `emit` makes, and it stays until the matcher is dropped.
            code: unsafe { std::mem::transmute::<usize, NativeSearch>(address) },
            plan,
            inquiries,
        };
        let index = self.all.len();
        workshop.weight += size;
        host::insert(&mut self.all, index, matcher);
        Some(FIRST_SERIAL + self.dropped + index as u32)
    }
}

/// Whether an interrupt should not wait for this search. `gsub` and its like search again and again, and take interrupts
/// only within Onigmo.
#[inline(always)]
fn is_overdue(text: Haystack, reach: Reach) -> bool {
    reach == Reach::Onward
        && text.remaining() > UNINTERRUPTED_BYTES
        && Ec::of_sole_ractor().unwrap_or_else(Ec::current).is_interrupted()
}

/// Each failure doubles the rest that follows, so a regexp that keeps failing costs hardly more than the VM alone. The
/// rest is at least one match, since the same match may come again through another of the VM's functions.
#[cold]
fn give_up(matcher: &mut Matcher) -> Verdict<'static> {
    observe::stats::count_path(Path::AbandonedMatch);
    matcher.rest = 1 + matcher.penalty / 4;
    matcher.penalty = patience((2 * matcher.penalty + 4).min(4 * LONGEST_REST));
    Verdict::Unknown
}

impl Workshop {
    fn new() -> Option<Self> {
        let answer = inquiry::answer as *const () as usize;
        // The last regexp may take it past the limit.
        let pages = CodePages::reserve_near(
            answer,
            (MEMORY_LIMIT.load(Relaxed) + FIRST_WEIGHING).next_multiple_of(page_size()),
        )
        .ok()?;
        let mut masm = Masm::new(pages.start(), CodeOffset(0));
        let inquiring = masm.preserving_routine(answer, false);
        let (by_digest, digester, tables) = (FxHashMap::default(), RandomState::new(), SetIndex::EMPTY);
        let mut workshop =
            Self { pages, used: 0, tables, inquiring, by_digest, digester, weight: 0, next_weighing: FIRST_WEIGHING };
        workshop.add(&masm.finish()).filter(|_| workshop.used <= ROUTINE_ROOM)?;
        workshop.used = ROUTINE_ROOM;
        Some(workshop)
    }

    /// Returns the code's address.
    fn add(&mut self, code: &[u8]) -> Option<usize> {
        let at = CodeOffset(self.used as u32);
        (self.used + code.len() <= self.pages.size()).then_some(())?;
        self.pages.write(&[(at, code)]).ok()?;
        self.used += code.len().next_multiple_of(16);
        Some(self.pages.address(at))
    }

    fn clear(&mut self) {
        self.pages.release(1..self.used.div_ceil(page_size()));
        (self.used, self.weight, self.next_weighing) = (ROUTINE_ROOM, 0, FIRST_WEIGHING);
        (self.tables, self.by_digest) = (SetIndex::EMPTY, FxHashMap::default());
    }
}
