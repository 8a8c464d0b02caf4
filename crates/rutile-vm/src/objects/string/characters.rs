//! Counting and finding characters.

use super::{Bytes, Coding, short};

/// Stepping back over up to this many characters, or one for this many bytes, beats counting them all.
const NEAR_THE_END: usize = 32;

/// A String whose characters can be told apart without asking its encoding.
#[derive(Clone, Copy)]
pub struct Characters {
    bytes: Bytes,
    /// Whether it is valid UTF-8 that is not all ASCII. Otherwise each byte is a character.
    is_wide: bool,
}

impl Bytes {
    /// `None` for broken UTF-8. Like the VM, this scans only UTF-8.
    #[inline(always)]
    pub fn characters(self) -> Option<Characters> {
        if self.coding().unscanned() != Coding::UTF_8 {
            return Some(self.one_by_one());
        }
        let coding = self.scanned();
        (!coding.is_broken()).then_some(Characters { bytes: self, is_wide: coding.is_wider() })
    }

    /// Takes each byte for a character.
    #[inline(always)]
    pub fn one_by_one(self) -> Characters {
        Characters { bytes: self, is_wide: false }
    }
}

fn starts_character(byte: &u8) -> bool {
    byte & 0xc0 != 0x80
}

/// How many characters start in these bytes of UTF-8.
fn count_starts(bytes: &[u8]) -> usize {
    let count = |piece: &[u8]| piece.iter().map(|byte| u8::from(starts_character(byte))).sum::<u8>();
    let (pieces, rest) = bytes.as_chunks::<64>();
    pieces.iter().map(|piece| usize::from(count(piece))).sum::<usize>() + usize::from(count(rest))
}

/// Where the character after the first `count` starts, or the bytes end. `None` if they have fewer.
fn skip(bytes: &[u8], mut count: usize) -> Option<usize> {
    let mut offset = 0_usize;
    // No stretch has more characters than bytes.
    while count >= 16 {
        let stretch = bytes.get(offset..offset.checked_add(count)?)?;
        offset += count;
        count -= if short::is_ascii(stretch) { count } else { count_starts(stretch) };
    }
    (offset..=bytes.len()).filter(|&offset| bytes.get(offset).is_none_or(starts_character)).nth(count)
}

impl Characters {
    #[inline(always)]
    pub fn bytes(self) -> Bytes {
        self.bytes
    }

    #[inline(always)]
    pub fn are_bytes(self) -> bool {
        !self.is_wide
    }

    /// How many characters come before this byte.
    #[inline]
    pub fn count_before(self, offset: usize) -> usize {
        // SAFETY: counting does not call the VM.
        if self.is_wide { count_starts(&unsafe { self.bytes.as_slice() }[..offset]) } else { offset }
    }

    /// The offset that is `count` characters after another. `None` if that is beyond the end.
    #[inline]
    pub fn advance(self, offset: usize, count: usize) -> Option<usize> {
        if self.is_wide {
            // SAFETY: the search does not call the VM.
            return Some(offset + skip(&unsafe { self.bytes.as_slice() }[offset..], count)?);
        }
        offset.checked_add(count).filter(|&end| end <= self.bytes.length())
    }

    /// The offset of a character, or of the end. A negative index counts from the end. `None` if it is outside.
    #[inline]
    pub fn offset_of(self, index: i64) -> Option<usize> {
        let (length, distance) = (self.bytes.length(), index.unsigned_abs() as usize);
        if index >= 0 {
            self.advance(0, distance)
        } else if self.is_wide && distance <= NEAR_THE_END.max(length / NEAR_THE_END) {
            let is_start = |&offset: &usize| self.bytes.is_boundary(offset);
            (0..length).rev().filter(is_start).nth(distance - 1)
        } else {
            self.advance(0, self.count_before(length).checked_sub(distance)?)
        }
    }
}
