//! Strings that are changed in place.

use std::ops::Range;

use super::draft::OVERHEAD;
use super::{Bytes, Coding, short};
use crate::abi::*;
use crate::handles::{Record, Value};
use crate::sys;

/// A String in one of the three encodings that can be changed without an error or a warning. Its bytes may be shared.
#[derive(Clone, Copy)]
pub struct Writable(Bytes);

impl Value {
    #[inline(always)]
    pub fn as_buffer(self) -> Option<Writable> {
        self.as_bytes().filter(|_| self.flags() & Writable::FORBIDDEN == 0).map(Writable)
    }
}

impl Writable {
    /// The flags of a String that is none.
    pub const FORBIDDEN: u32 = FROZEN | STRING_CHILLED_LITERAL | STRING_CHILLED_SYMBOL | STRING_LOCKED;

    #[inline(always)]
    pub fn bytes(self) -> Bytes {
        self.0
    }

    /// Whether the String has its own room for that many bytes.
    #[inline(always)]
    fn holds(self, total: usize) -> bool {
        let Bytes(string) = self.0;
        match string.flags() & (STRING_ON_HEAP | STRING_NOT_WRITABLE) {
            STRING_ON_HEAP => total <= string.get(STRING_CAPACITY) as usize,
            // Asking for a slot's size is two likely misses of the cache, and the length says how large it is at least.
            0 => {
                let least = slot_size(size_class_for(self.0.length() + OVERHEAD));
                // SAFETY: it is a heap object.
                total + OVERHEAD <= least || total + OVERHEAD <= unsafe { sys::rb_gc_obj_slot_size(string) }
            }
            _ => false,
        }
    }

    /// Gives the String room of its own for at least `total` bytes, by doubling as the VM does. This may collect.
    #[cold]
    #[inline(never)]
    fn grow(self, total: usize) {
        let (Bytes(string), coding) = (self.0, self.0.coding());
        // SAFETY: it is a String that can be changed.
        unsafe {
            let mut capacity = sys::rb_str_capacity(string);
            while capacity < total {
                capacity = 2 * capacity + 1;
            }
            sys::rb_str_modify_expand(string, capacity - self.0.length());
        }
        self.0.set_coding(coding);
    }

    /// # Safety
    /// The String must hold `count` more bytes, and there must be that many at `from`.
    #[inline(always)]
    unsafe fn extend(self, from: *const u8, count: usize) {
        let (Bytes(string), length) = (self.0, self.0.length());
        // SAFETY: the caller's promise.
        unsafe {
            let end = string.first_byte().add(length);
            short::copy(from, end, count);
            end.add(count).write(0);
        }
        string.set(STRING_LENGTH, (length + count) as i64);
    }

    /// Does what `<<` does, unless the other String is broken or would change the encoding. It may collect.
    #[inline(always)]
    pub fn try_append(self, other: Bytes) -> Option<()> {
        let (mine, added) = (self.0.coding(), other.scanned());
        (added.is_ascii() || added == mine.with_range(STRING_VALID)).then_some(())?;
        let total = self.0.length() + other.length();
        if !self.holds(total) {
            self.grow(total);
        }
        if mine.is_broken() || !added.is_ascii() {
            // The other String may be this one, whose range was unknown.
            self.0.set_coding(self.0.coding().followed_by(added));
        }
        // SAFETY: there is room now.
        unsafe { self.extend(other.0.first_byte(), other.length()) };
        Some(())
    }

    /// Appends bytes that are no String's, and forgets the code range. It may collect.
    #[inline]
    pub fn append_bytes(self, bytes: &[u8]) {
        let total = self.0.length() + bytes.len();
        if !self.holds(total) {
            self.grow(total);
        }
        self.0.set_coding(self.0.coding().unscanned());
        // SAFETY: there is room now.
        unsafe { self.extend(bytes.as_ptr(), bytes.len()) };
    }

    /// Appends bytes if there is room for them, and forgets the code range.
    ///
    /// # Safety
    /// There must be that many bytes at `from`, which may be in the String itself.
    #[inline(always)]
    pub unsafe fn try_append_raw(self, from: *const u8, count: usize) -> Option<()> {
        self.holds(self.0.length() + count).then(|| {
            self.0.set_coding(self.0.coding().unscanned());
            // SAFETY: the caller's promise, and there is room.
            unsafe { self.extend(from, count) };
        })
    }

    /// Appends bytes in an encoding, if there is room for them and they leave the String's own as it is.
    ///
    /// # Safety
    /// As for `try_append_raw`.
    #[inline(always)]
    pub unsafe fn try_append_encoded(self, from: *const u8, count: usize, encoding: Coding) -> Option<()> {
        let mine = if self.0.length() == 0 { self.0.coding().all_ascii() } else { self.0.coding() };
        self.holds(self.0.length() + count).then_some(())?;
        // SAFETY: the caller's promise, and there is room.
        unsafe {
            let added = if mine == encoding { mine } else { encoding.scan(std::slice::from_raw_parts(from, count)) };
            (added.is_ascii() || encoding == mine.unscanned()).then_some(())?;
            self.0.set_coding(mine.followed_by(added));
            self.extend(from, count);
        }
        Some(())
    }

    /// Puts another String in the place of some of the bytes, if both are ASCII and the result fits where this one is.
    #[inline]
    pub fn try_splice(self, range: Range<usize>, other: Bytes) -> Option<()> {
        let (Bytes(string), rest) = (self.0, self.0.length().checked_sub(range.end)?);
        let total = range.start + other.length() + rest;
        (range.start <= range.end && string != other.0 && self.holds(total)).then_some(())?;
        self.0.characters()?;
        (self.0.coding().is_ascii() && other.scanned().is_ascii()).then_some(())?;
        // SAFETY: the range is within the bytes, and there is room for the result.
        unsafe {
            let first = string.first_byte();
            if range.len() != other.length() {
                short::copy(first.add(range.end), first.add(total - rest), rest);
            }
            short::copy(other.0.first_byte(), first.add(range.start), other.length());
            first.add(total).write(0);
        }
        string.set(STRING_LENGTH, total as i64);
        Some(())
    }

    /// Takes another String's bytes and coding, if they fit where its own are.
    #[inline]
    pub fn try_overwrite(self, other: Bytes) -> Option<()> {
        let (Bytes(string), total) = (self.0, other.length());
        self.holds(total).then_some(())?;
        // SAFETY: there is room.
        unsafe {
            short::copy(other.0.first_byte(), string.first_byte(), total);
            string.first_byte().add(total).write(0);
        }
        string.set(STRING_LENGTH, total as i64);
        self.0.set_coding(other.coding());
        Some(())
    }

    /// Has the same bytes read in another encoding.
    #[inline(always)]
    pub fn reinterpret(self, encoding: Coding) {
        let coding = self.0.coding();
        if coding.unscanned() != encoding {
            self.0.set_coding(coding.carried_to(encoding));
        }
    }
}
