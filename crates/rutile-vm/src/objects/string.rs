//! The bytes of Strings, for the encodings in which they can be compared and joined as they are.

use crate::abi::*;
use crate::handles::{Record, Value};
use crate::sys;

const UTF_8: u32 = ENCODING_UTF_8 << STRING_ENCODING_SHIFT;

/// A String in binary, UTF-8 or US-ASCII, where any byte below 0x80 is a character. Nothing is known of the others.
#[derive(Clone, Copy)]
pub struct Bytes(Value);

/// A String that is all ASCII, in a built-in encoding, or else valid UTF-8.
#[derive(Clone, Copy)]
pub struct ValidText(Bytes);

impl Value {
    #[inline]
    pub fn as_bytes(self) -> Option<Bytes> {
        let is_built_in = self.flags() & STRING_ENCODING < ASCII_COMPATIBLE_ENCODINGS << STRING_ENCODING_SHIFT;
        (self.is(BuiltinType::STRING) && is_built_in).then_some(Bytes(self))
    }

    /// Whether two Strings have one encoding. The answer is no for one whose number is too large for the flags.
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
        self.as_bytes()?;
        let range = match self.flags() & STRING_CODE_RANGE {
            // SAFETY: it is a String, and its encoding needs no loading.
            0 => unsafe { sys::rb_enc_str_coderange(self) },
            known => known,
        };
        (range == STRING_ASCII || (range == STRING_VALID && self.is_utf_8())).then_some(ValidText(Bytes(self)))
    }

    fn is_utf_8(self) -> bool {
        self.flags() & STRING_ENCODING == UTF_8
    }

    /// Whether it is a String to which any `ValidText` can be appended without an error or a warning.
    pub fn takes_text(self) -> bool {
        self.is(BuiltinType::STRING) && self.flags() & STRING_NOT_WRITABLE == 0 && self.is_utf_8()
    }

    fn first_byte(self) -> *mut u8 {
        let inside = self.start() + STRING_BYTES.offset as usize;
        (if self.flags() & STRING_ON_HEAP == 0 { inside } else { self.get(STRING_BYTES) }) as *mut u8
    }

    /// # Safety
    /// The String must pass `takes_text`, and have room for this and a terminator.
    #[inline]
    unsafe fn append_in_place(self, text: ValidText) {
        let (length, added) = (self.get(STRING_LENGTH) as usize, text.bytes().length());
        // SAFETY: the caller's promise. Even a String's own bytes end where the new ones start.
        unsafe {
            self.first_byte().add(length).copy_from_nonoverlapping(text.0.0.first_byte(), added);
            self.first_byte().add(length + added).write(0);
        }
        self.set(STRING_LENGTH, (length + added) as i64);
    }

    /// # Safety
    /// The String must pass `takes_text`. This may allocate.
    pub unsafe fn append(self, text: ValidText) {
        let has_room = || self.get(STRING_LENGTH) + text.bytes().length() as i64 <= self.get(STRING_CAPACITY);
        let keeps_range = text.is_ascii() && self.flags() & STRING_CODE_RANGE != STRING_BROKEN;
        // SAFETY: the caller's promise.
        unsafe {
            if keeps_range && self.flags() & STRING_ON_HEAP != 0 && has_room() {
                self.append_in_place(text);
            } else {
                sys::rb_str_buf_append(self, text.0.0);
            }
        }
    }

    /// A new String of these, in one buffer of the right size. `None` unless all are text, and the first is in UTF-8.
    pub fn join(parts: &[Value]) -> Option<Value> {
        parts.first().filter(|first| first.is_utf_8())?;
        let measure = |(length, is_ascii), part: &Value| {
            part.as_text().map(|text| (length + text.bytes().length(), is_ascii && text.is_ascii()))
        };
        let (length, is_ascii) = parts.iter().try_fold((0, true), measure)?;
        let string = sys::rb_str_buf_new(length + 1);
        let flags = string.flags() & !(STRING_ENCODING | STRING_CODE_RANGE);
        string.set(OBJECT_FLAGS, flags | UTF_8 | if is_ascii { STRING_ASCII } else { STRING_VALID });
        // SAFETY: it is new, and was made large enough. No Ruby code has run since the parts were measured.
        parts.iter().for_each(|&part| unsafe { string.append_in_place(ValidText(Bytes(part))) });
        Some(string)
    }

    /// The source and the options of a Regexp that adapts to the encoding of what it is matched with.
    pub fn regexp_source(self) -> Option<(String, i32)> {
        (self.is(BuiltinType::REGEXP) && self.get(REGEXP_PROGRAM) != 0).then_some(())?;
        let source = self.get(REGEXP_SOURCE).text()?;
        // SAFETY: it raises only for one that has not been initialized.
        let options = unsafe { sys::rb_reg_options(self) };
        (options & REGEXP_FIXED_ENCODING == 0).then_some((source, options))
    }

    /// Whether the value's class is String itself.
    pub fn is_plain_string(self) -> bool {
        self.is(BuiltinType::STRING) && self.get(OBJECT_CLASS) == Some(Core::String.class())
    }
}

impl Bytes {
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

    #[inline]
    pub fn starts_with(self, part: Self) -> bool {
        // SAFETY: the comparison does not call the VM.
        unsafe { self.as_slice().starts_with(part.as_slice()) }
    }

    #[inline]
    pub fn ends_with(self, part: Self) -> bool {
        // SAFETY: the comparison does not call the VM.
        unsafe { self.as_slice().ends_with(part.as_slice()) }
    }

    /// The index at which `part` first occurs.
    #[inline]
    pub fn find(self, part: Self) -> Option<usize> {
        // SAFETY: the search does not call the VM.
        let (whole, wanted) = unsafe { (self.as_slice(), part.as_slice()) };
        match *wanted {
            _ if wanted.len() > whole.len() => None,
            [byte] => memchr::memchr(byte, whole),
            _ => memchr::memmem::find(whole, wanted),
        }
    }

    #[inline]
    pub fn equals(self, other: &[u8]) -> bool {
        // SAFETY: the comparison does not call the VM.
        unsafe { self.as_slice() == other }
    }

    pub fn copied(self) -> Box<[u8]> {
        // SAFETY: Rust's allocator does not call the VM.
        unsafe { self.as_slice() }.into()
    }
}

impl ValidText {
    pub fn bytes(self) -> Bytes {
        self.0
    }

    pub fn is_ascii(self) -> bool {
        self.0.0.flags() & STRING_CODE_RANGE == STRING_ASCII
    }
}
