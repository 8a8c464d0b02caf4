//! Where to run a regexp's code. Onigmo's hints are followed as it follows them, since a few make it miss a match.

use std::marker::PhantomData;

use memchr::memmem::Finder;

use super::analysis::RegexAnalysis;
use super::emit::{Advance, NativeSearch};
use super::inquiry::Inquiry;
use super::program::{Assertion, Step};
use super::scratch::{Scratch, ending};
use super::sets::{ByteSet, Upcoming};
use vm::abi::*;
use vm::{MatchRegisters, SearchHints};

/// Any match may take this many steps, and more for each byte and each choice. The VM takes about that many before it
/// starts to remember its failures.
const LEAST_FUEL: usize = 4096;
/// This is under a millisecond's worth, for which interrupts and timeouts can wait.
const MOST_FUEL: usize = 1 << 18;
/// In less text than this, the code's own loop finds a first byte sooner than a call does.
const SHORT: usize = 24;

/// Text that is valid in the regexp's encoding. Positions are addresses, and the origin is at a character.
#[derive(Clone, Copy)]
pub struct Haystack<'a> {
    start: usize,
    origin: usize,
    end: usize,
    bytes: PhantomData<&'a [u8]>,
}

impl<'a> Haystack<'a> {
    /// `None` if the origin is past the end.
    #[inline(always)]
    pub fn new(bytes: &'a [u8], origin: usize) -> Option<Self> {
        let start = bytes.as_ptr().expose_provenance();
        // An empty slice may have any address, and the smallest stand for endings.
        (origin <= bytes.len() && start > ending::OVERFLOWED).then(|| Self {
            start,
            origin: start + origin,
            end: start + bytes.len(),
            bytes: PhantomData,
        })
    }

    /// How many bytes there are from the origin on.
    #[inline(always)]
    pub(super) fn remaining(self) -> usize {
        self.end - self.origin
    }

    #[inline(always)]
    fn from(self, position: usize) -> &'a [u8] {
        assert!(position >= self.start);
        // SAFETY: it is part of the slice that the haystack was made from.
        unsafe { std::slice::from_raw_parts(position as *const u8, self.end.saturating_sub(position)) }
    }
}

/// Whether a match may start anywhere from the origin on, or only there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Onward,
    Here,
}

pub enum Verdict<'a> {
    Match(Captures<'a>),
    Mismatch,
    /// The VM must decide.
    Unknown,
}

/// A match, until the next one. Offsets are in bytes from the start of the haystack.
pub struct Captures<'a> {
    pub(super) scratch: &'a Scratch,
    pub(super) count: usize,
}

impl Captures<'_> {
    /// How many groups there are, the whole match being the first.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Where the attempt began, which `\K` does not change.
    #[inline(always)]
    pub fn attempt(&self) -> usize {
        self.scratch.attempt - self.scratch.start
    }

    #[inline(always)]
    pub fn whole(&self) -> std::ops::Range<usize> {
        self.scratch.cells[0] - self.scratch.start..self.scratch.cells[1] - self.scratch.start
    }

    /// The registers must have room.
    #[inline(always)]
    pub fn copy_to(&self, registers: MatchRegisters) {
        let groups = &self.scratch.cells.as_chunks::<2>().0[..self.count];
        registers.fill(self.count, |index| match groups[index] {
            [_, 0] => [-1; 2],
            bounds => bounds.map(|address| (address - self.scratch.start) as isize),
        });
    }
}

/// Something that every match has, within some distance of its start.
enum Landmark {
    Bytes([u8; 3]),
    Text(Box<Finder<'static>>),
    Set(ByteSet),
}

impl Landmark {
    fn of_set(set: ByteSet) -> Self {
        let mut members = set.members();
        match members.next().filter(|_| set.count() <= 3) {
            Some(first) => Self::Bytes([first, members.next().unwrap_or(first), members.next().unwrap_or(first)]),
            None => Self::Set(set),
        }
    }

    #[inline]
    fn find(&self, text: &[u8]) -> Option<usize> {
        match *self {
            Self::Bytes([a, b, _]) if a == b => memchr::memchr(a, text),
            Self::Bytes([a, b, c]) => memchr::memchr3(a, b, c, text),
            Self::Text(ref finder) => finder.find(text),
            Self::Set(ref set) => text.iter().position(|&byte| set.contains(byte)),
        }
    }
}

/// Which starts the anchors leave.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Starts {
    Any,
    Origin,
    TextStart,
    /// Onigmo tries one more than it needs to, for a regexp that starts with any text at all.
    FirstTwo,
    /// Those within this distance of the end, or with `before_newline` of a final newline.
    NearEnd {
        distance: u32,
        before_newline: bool,
    },
}

pub struct SearchPlan {
    starts: Starts,
    least_text: usize,
    landmark: Option<Landmark>,
    nearest: usize,
    farthest: usize,
}

impl SearchPlan {
    /// `None` for hints that are not understood.
    pub fn new(hints: SearchHints, analysis: &RegexAnalysis) -> Option<(Self, Advance)> {
        let SearchHints { anchors, seeks, mut nearest, mut farthest, .. } = hints;
        let has = |anchor| anchors & anchor != 0;
        let is_far = farthest == usize::MAX;
        let near_end = |before_newline| Starts::NearEnd { distance: hints.longest_to_end as u32, before_newline };
        let starts = match () {
            () if has(ONIG_AT_ORIGIN) => Starts::Origin,
            () if has(ONIG_AT_START) => Starts::TextStart,
            () if has(ONIG_AT_END | ONIG_AT_LAST_LINE_END) && hints.longest_to_end > u32::MAX as usize => Starts::Any,
            () if has(ONIG_AT_END | ONIG_AT_LAST_LINE_END) => near_end(!has(ONIG_AT_END)),
            () if has(ONIG_STARTS_WITH_ALL) => (!seeks || is_far).then_some(Starts::FirstTwo)?,
            () => Starts::Any,
        };
        let skips_lines =
            seeks && is_far && has(ONIG_STARTS_WITH_LINE) && !has(ONIG_STARTS_LOOKING_BEHIND | ONIG_ENDS_LOOKING_AHEAD);
        let starts_line = analysis.program.leader() == Some(&Step::Assert(Assertion::LineStart));
        let first = analysis.first[0];
        let landmark = match (hints.text, hints.map) {
            _ if matches!(starts, Starts::Origin | Starts::TextStart) => None,
            (Some(&[byte]), _) => Some(Landmark::Bytes([byte; 3])),
            (Some(text), _) => Some(Landmark::Text(Box::new(Finder::new(text).into_owned()))),
            (_, Some(map)) if is_far => {
                Some(Landmark::of_set(ByteSet::of((0..=u8::MAX).filter(|&byte| map[usize::from(byte)] != 0))))
            }
            // A first byte could lie beyond the two starts.
            _ if starts == Starts::FirstTwo => None,
            _ if !first.end && first.bytes.count() <= 3 && !skips_lines => {
                (nearest, farthest) = (0, 0);
                Some(Landmark::of_set(first.bytes))
            }
            _ => None,
        };
        let advance = if skips_lines || starts_line { Advance::Line } else { Advance::Character };
        Some((Self { starts, least_text: hints.least_text, landmark, nearest, farthest }, advance))
    }

    /// The bytes that it owns.
    pub fn size(&self) -> usize {
        if matches!(self.landmark, Some(Landmark::Text(_))) { size_of::<Finder>() } else { 0 }
    }

    pub fn is_anchored(&self) -> bool {
        matches!(self.starts, Starts::Origin | Starts::TextStart)
    }
}

/// A regexp's code. The fields that most matches read come first, in one cache line.
#[repr(C, align(64))]
pub struct Matcher {
    pub first: Upcoming,
    pub encoding: u8,
    pub is_anchored: bool,
    pub moves_start: bool,
    /// Whether it has run since the code was last weighed.
    pub has_run: bool,
    /// How many matches still go straight to the VM, and how many will after the next that the code gives up.
    pub rest: u16,
    pub penalty: u16,
    pub groups: u16,
    pub fuel_per_byte: u16,
    pub size: u32,
    pub code: NativeSearch,
    pub plan: SearchPlan,
    #[expect(clippy::vec_box, reason = "the code has their addresses")]
    pub inquiries: Vec<Box<Inquiry>>,
}

impl Matcher {
    /// Whether the byte at the origin rules a match out. That settles most of what a scanner tries.
    #[inline(always)]
    pub fn is_ruled_out(&self, text: Haystack, reach: Reach) -> bool {
        (reach == Reach::Here || self.is_anchored)
            && !text.from(text.origin).first().map_or(self.first.end, |&byte| self.first.bytes.contains(byte))
    }

    /// Gives the end of a match, or one of `ending`.
    #[inline(always)]
    pub fn run(&self, scratch: &mut Scratch, text: Haystack, reach: Reach) -> usize {
        (scratch.start, scratch.origin, scratch.end) = (text.start, text.origin, text.end);
        let fuel = text.remaining().saturating_mul(self.fuel_per_byte.into()).min(MOST_FUEL);
        scratch.fuel = (LEAST_FUEL + fuel) as isize;
        if reach == Reach::Here || self.is_anchored {
            let is_late = reach == Reach::Onward && self.plan.starts == Starts::TextStart && text.origin != text.start;
            if is_late { ending::MISMATCH } else { self.attempt(scratch, text.origin, text.origin + 1) }
        } else {
            self.search(scratch, text)
        }
    }

    /// Tries the starts from `from` up to `stop`, which must be later, and at most one past the end.
    #[inline(always)]
    fn attempt(&self, scratch: &mut Scratch, from: usize, stop: usize) -> usize {
        debug_assert!(scratch.start <= from && from < stop && stop <= scratch.end + 1);
        // SAFETY: the code reads only within the text whose bounds the scratch space has, and was made for that space.
        unsafe { (self.code)(scratch, from, scratch.end, stop) }
    }

    #[inline]
    fn search(&self, scratch: &mut Scratch, text: Haystack) -> usize {
        let SearchPlan { starts, least_text, ref landmark, nearest, farthest } = self.plan;
        let (mut from, mut stop) = (text.origin, text.end + 1);
        match starts {
            Starts::FirstTwo => stop = stop.min(from + 2),
            Starts::NearEnd { distance, before_newline } => {
                let newline = usize::from(before_newline && text.from(from).ends_with(b"\n"));
                from = from.max((text.end - newline).saturating_sub(distance as usize));
            }
            _ => {}
        }
        if text.end - from < least_text {
            return ending::MISMATCH;
        }
        let Some(landmark) = landmark.as_ref().filter(|_| farthest != 0 || text.end - from >= SHORT) else {
            return self.attempt(scratch, from, stop);
        };
        while from < stop {
            let Some(skipped) = landmark.find(text.from(from + nearest)) else { break };
            if farthest == usize::MAX {
                return self.attempt(scratch, from, stop);
            }
            // A stretch of starts is tried with it, so that landmarks that are dense do not cost a call each.
            let latest = from + skipped;
            let until = stop.min(latest + SHORT);
            from = from.max((latest + nearest).saturating_sub(farthest));
            match self.attempt(scratch, from, until) {
                ending::MISMATCH => from = until,
                other => return other,
            }
        }
        ending::MISMATCH
    }
}
