//! Sets of bytes and of characters.

use std::ops::{BitAnd, BitOr, Not, RangeInclusive};
use std::rc::Rc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    pub const NONE: Self = Self([0; 4]);
    pub const ALL: Self = Self([u64::MAX; 4]);
    pub const ASCII: Self = Self([u64::MAX, u64::MAX, 0, 0]);
    /// The bytes of a character in UTF-8 after its first.
    pub const CONTINUING: Self = Self([0, 0, u64::MAX, 0]);
    /// Digits, letters and the underscore.
    pub const WORD: Self = Self([0x03ff << 48, 0x07ff_fffe_87ff_fffe, 0, 0]);

    pub fn of(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut set = Self::NONE;
        bytes.into_iter().for_each(|byte| set.0[usize::from(byte / 64)] |= 1 << (byte % 64));
        set
    }

    pub fn from_bits(bits: &[u8; 32]) -> Self {
        Self(std::array::from_fn(|index| u64::from_le_bytes(bits.as_chunks().0[index])))
    }

    #[inline(always)]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    pub fn is_within(self, other: Self) -> bool {
        self & other == self
    }

    pub fn count(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn members(self) -> impl Iterator<Item = u8> {
        (0..=u8::MAX).filter(move |&byte| self.contains(byte))
    }

    /// `None` if it is empty, or has a gap.
    pub fn as_range(self) -> Option<RangeInclusive<u8>> {
        let (low, high) = (self.0.iter().position(|&word| word != 0)?, self.0.iter().rposition(|&word| word != 0)?);
        let (first, last) = (64 * low as u32 + self.0[low].trailing_zeros(), 64 * high as u32 + self.0[high].ilog2());
        (last - first + 1 == self.count()).then_some(first as u8..=last as u8)
    }
}

impl BitOr for ByteSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl BitAnd for ByteSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

impl Not for ByteSet {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}

/// What may come next in the text: one of some bytes, or its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Upcoming {
    pub bytes: ByteSet,
    pub end: bool,
}

impl Upcoming {
    pub const NOTHING: Self = Self::byte_in(ByteSet::NONE);
    pub const ANYTHING: Self = Self { bytes: ByteSet::ALL, end: true };

    pub const fn byte_in(bytes: ByteSet) -> Self {
        Self { bytes, end: false }
    }

    pub fn is_within(self, other: Self) -> bool {
        self & other == self
    }
}

impl BitOr for Upcoming {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { bytes: self.bytes | other.bytes, end: self.end | other.end }
    }
}

impl BitAnd for Upcoming {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self { bytes: self.bytes & other.bytes, end: self.end & other.end }
    }
}

/// A set of characters of several bytes.
#[derive(Debug, PartialEq, Eq)]
pub enum CodeSet {
    /// The first and last code points of each range, in order.
    Ranges(Box<[[u32; 2]]>),
    Word,
}

/// Which characters of several bytes a class has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WideMembers {
    None,
    All,
    Some { codes: Rc<CodeSet>, is_negated: bool },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CharClass {
    /// Its characters of one byte.
    pub narrow: ByteSet,
    pub wide: WideMembers,
}

impl CharClass {
    /// The bytes that can be part of a member.
    pub fn bytes(&self) -> ByteSet {
        if self.wide == WideMembers::None { self.narrow } else { self.narrow | !ByteSet::ASCII }
    }
}

/// Texts whose case is folded. In each, one of the first two bytes is beyond ASCII.
#[derive(Debug, PartialEq, Eq)]
pub struct Foldings(pub Vec<Box<[u8]>>);

/// Large sets, which many regexps may have in common.
pub struct SharedSets<T>(Vec<Rc<T>>);

impl<T: PartialEq> SharedSets<T> {
    pub const NONE: Self = Self(Vec::new());

    pub fn share(&mut self, set: &Rc<T>) -> Rc<T> {
        self.0.iter().find(|known| *known == set).cloned().unwrap_or_else(|| {
            self.0.push(set.clone());
            set.clone()
        })
    }

    pub fn bytes(&self, size: impl Fn(&T) -> usize) -> usize {
        self.0.iter().map(|set| size_of::<T>() + size(set)).sum()
    }
}
