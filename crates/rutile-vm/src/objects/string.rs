//! The bytes of Strings, for the encodings in which they can be compared and joined as they are.

mod buffer;
mod characters;
mod coding;
mod draft;
mod join;
mod short;

pub use buffer::Writable;
pub use characters::Characters;
pub use coding::Coding;
pub use draft::{Draft, LONGEST_EMBEDDED};
pub use short::copy as copy_bytes;

use crate::abi::*;
use crate::collector::Memo;
use crate::handles::{Record, Value};
use crate::sys;

const UTF_8: u32 = ENCODING_UTF_8 << STRING_ENCODING_SHIFT;
const SHORT_SEARCH: usize = 128;

/// A String in binary, UTF-8 or US-ASCII, where any byte below 0x80 is a character. Nothing is known of the others.
#[derive(Clone, Copy)]
pub struct Bytes(Value);

/// A String that is all ASCII, in a built-in encoding, or else valid UTF-8.
#[derive(Clone, Copy)]
pub struct ValidText(Bytes);

impl Value {
    #[inline(always)]
    pub fn as_bytes(self) -> Option<Bytes> {
        let is_built_in = self.flags() & STRING_ENCODING < ASCII_COMPATIBLE_ENCODINGS << STRING_ENCODING_SHIFT;
        (self.is(BuiltinType::STRING) && is_built_in).then_some(Bytes(self))
    }

    /// Whether two Strings have one encoding. The answer is no for one whose number is too large for the flags.
    #[inline(always)]
    pub fn has_encoding_of(self, other: Self) -> bool {
        let encoding = self.flags() & STRING_ENCODING;
        encoding == other.flags() & STRING_ENCODING && encoding != STRING_ENCODING
    }

    /// Whether two Strings are equal, or `None` unless both are Strings.
    /// Their encodings matter only if their bytes are the same.
    #[inline]
    pub fn equals_string(self, other: Self) -> Option<bool> {
        let have_same_bytes = self.byte_count()? == other.byte_count()? && Bytes(self).starts_with(Bytes(other));
        // SAFETY: it compares two Strings without calling Ruby.
        Some(have_same_bytes && (self.has_encoding_of(other) || unsafe { sys::rb_str_equal(self, other) }.is_truthy()))
    }

    /// This may scan the whole String, so call it only where the VM would scan too.
    #[inline]
    pub fn as_text(self) -> Option<ValidText> {
        let bytes = self.as_bytes()?;
        let coding = bytes.scanned();
        (coding.is_ascii() || (coding.is_wider() && self.is_utf_8())).then_some(ValidText(bytes))
    }

    #[inline(always)]
    fn is_utf_8(self) -> bool {
        self.flags() & STRING_ENCODING == UTF_8
    }

    /// Where an embedded String has its bytes.
    #[inline(always)]
    fn inside(self) -> *mut u8 {
        (self.start() + STRING_BYTES.offset as usize) as *mut u8
    }

    #[inline(always)]
    pub(crate) fn first_byte(self) -> *mut u8 {
        if self.flags() & STRING_ON_HEAP == 0 { self.inside() } else { self.get(STRING_BYTES) as *mut u8 }
    }

    /// Whether the value's class is String itself.
    #[inline(always)]
    pub fn is_plain_string(self) -> bool {
        self.is(BuiltinType::STRING) && self.get(OBJECT_CLASS) == Some(Core::String.class())
    }
}

impl Bytes {
    #[inline(always)]
    pub fn value(self) -> Value {
        self.0
    }

    #[inline(always)]
    pub fn coding(self) -> Coding {
        Coding::in_flags(self.0.get(OBJECT_FLAGS))
    }

    #[inline(always)]
    fn set_coding(self, coding: Coding) {
        self.0.set(OBJECT_FLAGS, self.0.get(OBJECT_FLAGS) & !(STRING_ENCODING | STRING_CODE_RANGE) | coding.bits());
    }

    /// Its coding, with the code range. This may scan the whole String, so call it only where the VM would scan too.
    #[inline(always)]
    pub fn scanned(self) -> Coding {
        #[inline(never)]
        fn scan(string: Bytes) -> Coding {
            // SAFETY: the scan does not call the VM.
            let coding = string.coding().scan(unsafe { string.as_slice() });
            string.set_coding(coding);
            coding
        }
        if self.coding().range() == 0 { scan(self) } else { self.coding() }
    }

    /// Whether the two are compatible, in this one's encoding. It scans the other only if their encodings differ.
    #[inline(always)]
    pub fn decides_encoding_with(self, other: Self) -> bool {
        self.0.has_encoding_of(other.0) || other.scanned().is_ascii()
    }

    /// Whether it has neither instance variables nor an id.
    #[inline(always)]
    pub fn is_bare(self) -> bool {
        self.0.get(OBJECT_SHAPE) & !SHAPE_OF_FROZEN == 0
    }

    /// Whether any byte is one of these, each with the bits that do not matter. Zero must be none.
    #[inline(always)]
    pub fn has_any<const N: usize>(self, wanted: [(u8, u8); N]) -> bool {
        // SAFETY: the search does not call the VM.
        short::any(unsafe { self.as_slice() }, wanted)
    }

    /// # Safety
    /// The slice must not be used once the String has changed or the collector has run.
    #[inline]
    pub unsafe fn as_slice(&self) -> &[u8] {
        // SAFETY: a String holds that many bytes.
        unsafe { std::slice::from_raw_parts(self.0.first_byte(), self.0.get(STRING_LENGTH) as usize) }
    }

    #[inline]
    pub fn length(self) -> usize {
        self.0.get(STRING_LENGTH) as usize
    }

    #[inline]
    pub fn get(self, index: usize) -> Option<u8> {
        // SAFETY: the slice is done with at once.
        unsafe { self.as_slice() }.get(index).copied()
    }

    /// Whether a character is sure to start, or the String to end, at this index.
    #[inline]
    pub fn is_boundary(self, index: usize) -> bool {
        !self.0.is_utf_8() || self.get(index).is_none_or(|byte| byte & 0xc0 != 0x80)
    }

    #[inline(always)]
    pub fn starts_with(self, part: Self) -> bool {
        // SAFETY: the comparison does not call the VM.
        unsafe { self.as_slice().get(..part.length()).is_some_and(|start| short::same(start, part.as_slice())) }
    }

    #[inline]
    pub fn ends_with(self, part: Self) -> bool {
        // SAFETY: the comparison does not call the VM.
        let is_at = |offset| unsafe { short::same(&self.as_slice()[offset..], part.as_slice()) };
        self.length().checked_sub(part.length()).is_some_and(is_at)
    }

    /// The index at which `part` first occurs.
    #[inline]
    pub fn find(self, part: Self) -> Option<usize> {
        self.find_from(0, part)
    }

    /// The same, at `start` or later.
    #[inline]
    pub fn find_from(self, start: usize, part: Self) -> Option<usize> {
        // SAFETY: the search does not call the VM.
        let (whole, wanted) = unsafe { (self.as_slice().get(start..)?, part.as_slice()) };
        let found = match *wanted {
            _ if wanted.len() > whole.len() => None,
            [byte] => memchr::memchr(byte, whole),
            // Setting up a search costs more than trying each place of the first byte.
            [first, ..] if whole.len() <= SHORT_SEARCH => memchr::memchr_iter(first, whole)
                .find(|&offset| whole[offset..].get(..wanted.len()).is_some_and(|it| short::same(it, wanted))),
            _ => memchr::memmem::find(whole, wanted),
        };
        Some(start + found?)
    }

    #[inline]
    pub fn equals(self, other: &[u8]) -> bool {
        // SAFETY: the comparison does not call the VM.
        short::same(unsafe { self.as_slice() }, other)
    }

    pub fn copied(self) -> Box<[u8]> {
        // SAFETY: Rust's allocator does not call the VM.
        unsafe { self.as_slice() }.into()
    }
}

impl ValidText {
    #[inline(always)]
    pub fn bytes(self) -> Bytes {
        self.0
    }

    #[inline(always)]
    pub fn is_ascii(self) -> bool {
        self.0.coding().is_ascii()
    }

    /// What `to_sym` gives. A memo spares the names that recur the VM's hash function, and its table.
    pub fn symbol(self) -> Value {
        static SYMBOLS: Memo<(Value, Bytes)> = Memo::empty();
        let Self(text) = self;
        // SAFETY: the slice is done with at once.
        let [head, tail] = short::ends(unsafe { text.as_slice() });
        let question = [head as usize, tail as usize ^ text.length().rotate_right(8)];
        let known = SYMBOLS.get(question).filter(|&(_, name)| name.length() == text.length() && text.starts_with(name));
        // SAFETY: the VM raises for no valid text. This thread holds its lock, and the objects are listed.
        known.map(|(symbol, _)| symbol).unwrap_or_else(|| unsafe {
            let symbol = sys::rb_str_intern(text.0);
            let name = sys::rb_sym2str(symbol);
            SYMBOLS.put(question, (symbol, Bytes(name)), &[symbol, name]);
            symbol
        })
    }
}
