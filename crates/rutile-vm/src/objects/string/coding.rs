//! What a String's flags say of its bytes.

use super::short;
use crate::abi::*;

/// Binary, UTF-8 or US-ASCII, with what is known of the code range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coding(u32);

impl Coding {
    pub const BINARY: Self = Self(ENCODING_BINARY << STRING_ENCODING_SHIFT);
    pub const UTF_8: Self = Self(ENCODING_UTF_8 << STRING_ENCODING_SHIFT);
    pub const US_ASCII: Self = Self(ENCODING_US_ASCII << STRING_ENCODING_SHIFT);

    /// The encoding that has this number, if it is one of the three.
    #[inline(always)]
    pub fn numbered(index: u32) -> Option<Self> {
        (index < ASCII_COMPATIBLE_ENCODINGS).then_some(Self(index << STRING_ENCODING_SHIFT))
    }

    /// The flags must name one of the three encodings.
    #[inline(always)]
    pub(crate) fn in_flags(flags: u32) -> Self {
        Self(flags & (STRING_ENCODING | STRING_CODE_RANGE))
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub fn number(self) -> u32 {
        self.0 >> STRING_ENCODING_SHIFT
    }

    #[inline(always)]
    pub(super) fn range(self) -> u32 {
        self.0 & STRING_CODE_RANGE
    }

    #[inline(always)]
    pub(super) fn with_range(self, range: u32) -> Self {
        Self(self.0 & STRING_ENCODING | range)
    }

    /// The encoding alone.
    #[inline(always)]
    pub fn unscanned(self) -> Self {
        self.with_range(0)
    }

    #[inline(always)]
    pub fn all_ascii(self) -> Self {
        self.with_range(STRING_ASCII)
    }

    #[inline(always)]
    pub fn is_ascii(self) -> bool {
        self.range() == STRING_ASCII
    }

    /// Whether the bytes are known to be valid, and not all ASCII.
    #[inline(always)]
    pub fn is_wider(self) -> bool {
        self.range() == STRING_VALID
    }

    #[inline(always)]
    pub fn is_broken(self) -> bool {
        self.range() == STRING_BROKEN
    }

    /// What holds for these bytes in this encoding.
    #[inline]
    pub(super) fn scan(self, bytes: &[u8]) -> Self {
        self.with_range(match self.unscanned() {
            _ if short::is_ascii(bytes) => STRING_ASCII,
            Self::BINARY => STRING_VALID,
            Self::UTF_8 if str::from_utf8(bytes).is_ok() => STRING_VALID,
            _ => STRING_BROKEN,
        })
    }

    /// What is still known of any part of the bytes, read in another encoding or this.
    #[inline(always)]
    pub fn carried_to(self, encoding: Self) -> Self {
        if self.is_ascii() { encoding.all_ascii() } else { encoding.unscanned() }
    }

    /// What is known once bytes that are in this encoding, or all ASCII, have been added.
    #[inline(always)]
    pub(super) fn followed_by(self, added: Self) -> Self {
        match (self.range(), added.range()) {
            (STRING_ASCII, _) => self.with_range(added.range()),
            (STRING_VALID, STRING_ASCII | STRING_VALID) => self,
            _ => self.unscanned(),
        }
    }
}
