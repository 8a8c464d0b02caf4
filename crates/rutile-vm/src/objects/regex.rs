//! Regexps, and what Onigmo has compiled from them. Its programs may be read only once `check::regexps` has passed.

use std::slice::from_raw_parts;

use super::Bytes;
use crate::abi::*;
use crate::handles::{CharsetTable, Record, Regex, Value};
use crate::sys;

/// The encodings whose programs can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Charset {
    /// Binary or US-ASCII. A byte above 0x7f is a character without case or type.
    Bytes,
    Utf8,
}

/// What Onigmo has worked out about where a match can start.
#[derive(Clone, Copy, Hash)]
pub struct SearchHints<'a> {
    /// Flags such as `ONIG_AT_START`.
    pub anchors: u32,
    /// The most bytes in a match that is anchored at the end.
    pub longest_to_end: usize,
    /// A search of fewer bytes fails.
    pub least_text: usize,
    /// Whether something is sought before matching. If it is neither of the next two, it ignores case.
    pub seeks: bool,
    pub text: Option<&'a [u8]>,
    /// Nonzero for each byte that is sought.
    pub map: Option<&'a [u8]>,
    /// How far from the start of a match that is. The farthest may be `usize::MAX`.
    pub nearest: usize,
    pub farthest: usize,
}

impl Regex {
    /// A word that is ours to use. It is zero in a new program, and a copy has its original's.
    #[inline(always)]
    pub fn tag(self) -> u32 {
        self.get(REGEX_SPARE)
    }

    #[inline(always)]
    pub fn set_tag(self, tag: u32) {
        self.set(REGEX_SPARE, tag);
    }

    pub fn code(&self) -> &[u8] {
        // SAFETY: a program has that many bytes, and at least one.
        unsafe { from_raw_parts(self.get(REGEX_CODE), self.get(REGEX_CODE_LENGTH) as usize) }
    }

    /// How many groups capture, besides the whole match.
    #[inline]
    pub fn groups(self) -> usize {
        self.get(REGEX_GROUPS) as usize
    }

    pub fn repeats(&self) -> &[[u32; 2]] {
        match self.get(REGEX_REPEAT_COUNT) {
            0 => &[],
            // SAFETY: it has that many.
            count => unsafe { from_raw_parts(self.get(REGEX_REPEATS), count as usize) },
        }
    }

    #[inline(always)]
    pub fn charset_table(self) -> CharsetTable {
        self.get(REGEX_CHARSET)
    }

    /// The number of its encoding.
    #[inline(always)]
    pub fn encoding(self) -> u32 {
        self.charset_table().get(CHARSET_INDEX)
    }

    /// `None` also if it has an option that only an extension could have given it.
    pub fn charset(self) -> Option<Charset> {
        let index = self.encoding();
        (self.get(REGEX_OPTIONS) & !ONIG_USUAL_OPTIONS == 0 && index < ASCII_COMPATIBLE_ENCODINGS)
            .then_some(if index == ENCODING_UTF_8 { Charset::Utf8 } else { Charset::Bytes })
    }

    /// The flags for `CharsetTable::fold`.
    pub fn folding(self) -> u32 {
        self.get(REGEX_FOLDING)
    }

    pub fn hints(&self) -> SearchHints<'_> {
        let (sought, start) = (self.get(REGEX_SOUGHT), self.get(REGEX_SOUGHT_START));
        let map = (self.address() + REGEX_SOUGHT_MAP.offset as usize) as *const u8;
        let distance = |field| if sought == 0 { 0 } else { self.get(field) };
        SearchHints {
            anchors: self.get(REGEX_ANCHORS),
            longest_to_end: self.get(REGEX_LONGEST_TO_END),
            least_text: self.get(REGEX_LEAST_TEXT) as usize,
            seeks: sought != 0,
            // SAFETY: for these kinds, the two fields are the bounds of a buffer.
            text: matches!(sought, ONIG_SEEKS_BYTE | ONIG_SEEKS_TEXT)
                .then(|| unsafe { from_raw_parts(start as *const u8, self.get(REGEX_SOUGHT_END) - start) }),
            // SAFETY: for this kind, the map is filled.
            map: (sought == ONIG_SEEKS_MAP).then(|| unsafe { from_raw_parts(map, 256) }),
            nearest: distance(REGEX_NEAREST),
            farthest: distance(REGEX_FARTHEST),
        }
    }
}

impl CharsetTable {
    pub fn is_word(self, code: u32) -> bool {
        type HasType = extern "C" fn(u32, u32, CharsetTable) -> i32;
        // SAFETY: the function has that signature, and takes any number.
        let has_type = unsafe { std::mem::transmute::<usize, HasType>(self.get(CHARSET_HAS_TYPE)) };
        has_type(code, CHARSET_WORD_TYPE, self) != 0
    }

    /// Folds the case of one character, which must be valid and all of `character`.
    pub fn fold<'a>(self, flags: u32, character: &[u8], buffer: &'a mut [u8; 32]) -> &'a [u8] {
        type Fold = unsafe extern "C" fn(u32, &mut *const u8, *const u8, *mut u8, CharsetTable) -> i32;
        assert!(!character.is_empty());
        let std::ops::Range { mut start, end } = character.as_ptr_range();
        // SAFETY: the function has that signature. It reads up to the end, and writes at most three characters.
        let length = unsafe {
            let fold = std::mem::transmute::<usize, Fold>(self.get(CHARSET_FOLD));
            fold(flags, &mut start, end, buffer.as_mut_ptr(), self)
        };
        &buffer[..length as usize]
    }
}

impl Value {
    /// The program of a Regexp that has been initialized.
    #[inline(always)]
    pub fn regex(self) -> Option<Regex> {
        // SAFETY: the field is null or a program.
        self.is(BuiltinType::REGEXP).then(|| unsafe { Regex::at(self.get(REGEXP_PROGRAM)) })?
    }

    /// The source and the options of a Regexp that adapts to the encoding of what it is matched with.
    pub fn regexp_source(self) -> Option<(String, i32)> {
        (self.is(BuiltinType::REGEXP) && self.get(REGEXP_PROGRAM) != 0).then_some(())?;
        let source = self.get(REGEXP_SOURCE).text()?;
        // SAFETY: it raises only for one that has not been initialized.
        let options = unsafe { sys::rb_reg_options(self) };
        (options & REGEXP_FIXED_ENCODING == 0).then_some((source, options))
    }

    /// The program of this Regexp, if it `takes` the String.
    #[inline(always)]
    pub fn regex_for(self, string: Value) -> Option<Regex> {
        let (bytes, regex) = (string.as_bytes()?, self.regex()?);
        self.takes(regex.encoding(), bytes).then_some(regex)
    }

    /// Whether the VM would match this Regexp, whose program is for that encoding, with the String: as it is, and without an
    /// error or a warning. The String is then valid in that encoding. As the VM does, this scans it if need be.
    #[inline(always)]
    pub fn takes(self, encoding: u32, string: Bytes) -> bool {
        let coding = string.scanned();
        if coding.number() == encoding {
            return !coding.is_broken();
        }
        coding.is_ascii()
            && (encoding == ENCODING_US_ASCII
                || (encoding < ENCODING_US_ASCII && self.flags() & MATCH_FIXED_ENCODING != 0))
    }

    /// Runs a match that may let other threads in, which must not replace this Regexp's program meanwhile.
    #[inline(always)]
    pub fn using_regex<R>(self, matching: impl FnOnce() -> R) -> R {
        assert!(self.is(BuiltinType::REGEXP));
        self.set(MATCH_USERS, self.get(MATCH_USERS) + 1);
        let result = matching();
        self.set(MATCH_USERS, self.get(MATCH_USERS) - 1);
        result
    }
}
