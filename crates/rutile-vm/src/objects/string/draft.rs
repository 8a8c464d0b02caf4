//! New Strings, made with one allocation and with their flags set once.

use std::ops::Range;

use super::{Bytes, Coding, short};
use crate::abi::*;
use crate::collector::Heap;
use crate::handles::{Record, Value};
use crate::sys;

/// A slot holds a String's header and length, its bytes, and a terminator.
pub(super) const OVERHEAD: usize = STRING_BYTES.offset as usize + 1;
/// The longest String that fits in a slot.
pub const LONGEST_EMBEDDED: usize = LARGEST_SLOT - OVERHEAD;
/// Up to this length, copying bytes costs about what sharing them does, in time and in memory.
const NEVER_SHARED: usize = slot_size(1) - OVERHEAD;

/// A new String that is being filled. Its length is fixed in advance.
pub struct Draft {
    string: Value,
    next: *mut u8,
    end: *mut u8,
}

#[cold]
#[inline(never)]
fn slot_from_collector(flags: u32, shape: u32, size: usize) -> Value {
    // SAFETY: the header is that of an embedded String, in which the collector follows nothing.
    unsafe { crate::version::new_object(Core::String.class(), flags, shape, size) }
}

/// An embedded String whose bytes and terminator are yet to be written.
#[inline(always)]
fn embedded(length: usize, flags: u32, shape: u32) -> Value {
    debug_assert!(length <= LONGEST_EMBEDDED);
    let (flags, size) = (BuiltinType::STRING.0 | flags, length + OVERHEAD);
    // SAFETY: only a thread that holds the VM's lock makes Strings. The length is set at once.
    let string = unsafe { Heap::take_slot(Core::String.class().value(), flags, shape, size) }
        .unwrap_or_else(|| slot_from_collector(flags, shape, size.max(SLOT_SIZE)));
    string.set(STRING_LENGTH, length as i64);
    string
}

impl Draft {
    /// This may collect, so look for the bytes of other Strings afterwards.
    #[inline(always)]
    pub fn new(length: usize, coding: Coding) -> Self {
        let (string, next) = if length <= LONGEST_EMBEDDED {
            let string = embedded(length, coding.bits(), 0);
            (string, string.inside())
        } else {
            let string = sys::rb_str_buf_new(length);
            string.set(STRING_LENGTH, length as i64);
            Bytes(string).set_coding(coding);
            (string, string.first_byte())
        };
        Self { string, next, end: next.wrapping_add(length) }
    }

    /// Where the next `count` bytes go.
    #[inline(always)]
    fn advance(&mut self, count: usize) -> *mut u8 {
        assert!(count <= self.end.addr() - self.next.addr());
        let after = self.next.wrapping_add(count);
        std::mem::replace(&mut self.next, after)
    }

    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) {
        // SAFETY: the String has room.
        unsafe { short::copy(bytes.as_ptr(), self.advance(bytes.len()), bytes.len()) };
    }

    #[inline(always)]
    pub fn push_string(&mut self, string: Bytes) {
        // SAFETY: they are copied at once.
        self.push(unsafe { string.as_slice() });
    }

    #[inline(always)]
    pub fn push_each(&mut self, bytes: impl ExactSizeIterator<Item = u8>) {
        let count = bytes.len();
        let first = self.advance(count);
        // SAFETY: the String has room for that many.
        (0..count).zip(bytes).for_each(|(index, byte)| unsafe { first.add(index).write(byte) });
    }

    /// The next `count` bytes, to be written in any order.
    #[inline(always)]
    pub fn zeroed(&mut self, count: usize) -> &mut [u8] {
        let first = self.advance(count);
        // SAFETY: the String has room for that many, and only the draft leads to it.
        unsafe {
            first.write_bytes(0, count);
            std::slice::from_raw_parts_mut(first, count)
        }
    }

    #[inline(always)]
    pub fn finish(self) -> Value {
        debug_assert!(self.next == self.end);
        // SAFETY: every String has room for its terminator.
        unsafe { self.end.write(0) };
        self.string
    }
}

impl Value {
    /// A new String of bytes that the collector does not move.
    #[inline(always)]
    pub fn string(bytes: &[u8], coding: Coding) -> Self {
        let mut draft = Draft::new(bytes.len(), coding);
        draft.push(bytes);
        draft.finish()
    }

    /// An empty String with room for up to `LONGEST_EMBEDDED` bytes.
    #[inline(always)]
    pub fn string_with_room(room: usize, coding: Coding) -> Option<Self> {
        let string = embedded(Some(room).filter(|&room| room <= LONGEST_EMBEDDED)?, coding.bits(), 0);
        string.set(STRING_LENGTH, 0);
        // SAFETY: every String has room for its terminator.
        unsafe { string.inside().write(0) };
        Some(string)
    }

    /// What evaluating a String literal gives. One that is not bare knows where it was written, and a warning finds that
    /// through shared bytes, so it is left to the VM.
    #[inline(always)]
    pub fn copy_of_literal(self, is_chilled: bool) -> Option<Self> {
        let literal = self.as_bytes().filter(|literal| literal.is_bare())?;
        literal.copy_as(literal.coding(), if is_chilled { STRING_CHILLED_LITERAL } else { 0 })
    }

    /// A number's decimal digits.
    #[inline]
    pub fn decimal(number: i64) -> Self {
        Self::string(itoa::Buffer::new().format(number).as_bytes(), Coding::US_ASCII.all_ascii())
    }
}

impl Bytes {
    /// Whether a new String of the last `count` bytes should have its own. The VM's can share those of a String that is
    /// frozen or shared already, and of any other only by making a frozen copy.
    #[inline(always)]
    fn is_better_copied(self, count: usize) -> bool {
        count <= NEVER_SHARED || (count <= LONGEST_EMBEDDED && self.0.flags() & (FROZEN | STRING_SHARED) == 0)
    }

    #[inline(always)]
    fn embedded_copy(self, flags: u32, shape: u32) -> Value {
        const LEAST: usize = SLOT_SIZE - STRING_BYTES.offset as usize;
        let length = self.length();
        let copy = embedded(length, flags, shape);
        // SAFETY: the copy has room for the bytes and a terminator. Every slot has room for `LEAST`.
        unsafe {
            if length < LEAST && self.0.flags() & STRING_ON_HEAP == 0 {
                copy.inside().copy_from_nonoverlapping(self.0.inside(), LEAST);
            } else {
                short::copy(self.0.first_byte(), copy.inside(), length);
            }
            copy.inside().add(length).write(0);
        }
        copy
    }

    /// A plain String of the same bytes, with these flags. `None` if the VM would do better, by sharing them.
    #[inline(always)]
    pub fn copy_as(self, coding: Coding, flags: u32) -> Option<Value> {
        let is_cheap = self.0.flags() & STRING_ON_HEAP == 0 || self.is_better_copied(self.length());
        is_cheap.then(|| self.embedded_copy(coding.bits() | flags, 0))
    }

    #[inline(always)]
    pub fn try_copy(self) -> Option<Value> {
        self.copy_as(self.coding(), 0)
    }

    #[inline(always)]
    pub fn copy(self) -> Value {
        // SAFETY: it copies any String without calling Ruby.
        self.try_copy().unwrap_or_else(|| unsafe { sys::rb_str_resurrect(self.0) })
    }

    /// A frozen plain String of the same bytes, if they fit in a slot.
    #[inline(always)]
    pub fn frozen_copy(self) -> Option<Value> {
        (self.length() <= LONGEST_EMBEDDED).then(|| self.embedded_copy(self.coding().bits() | FROZEN, SHAPE_OF_FROZEN))
    }

    /// A plain String of some of the bytes, which is known to be ASCII if this one is. `None` for an end that the VM would
    /// do better to share.
    #[inline(always)]
    fn try_cut(self, range: Range<usize>) -> Option<Bytes> {
        let count = range.end - range.start;
        (range.end < self.length() || self.is_better_copied(count)).then_some(())?;
        let coding = self.coding();
        let mut draft = Draft::new(count, if count == 0 { coding.all_ascii() } else { coding.carried_to(coding) });
        // SAFETY: they are copied at once.
        draft.push(&unsafe { self.as_slice() }[range]);
        Some(Bytes(draft.finish()))
    }

    /// What `byteslice` gives.
    #[inline]
    pub fn cut(self, range: Range<usize>) -> Value {
        let [offset, count] = [range.start, range.len()].map(|number| Value::fixnum(number as i64));
        // SAFETY: it takes any two fixnums.
        self.try_cut(range).map_or_else(|| unsafe { sys::rb_str_byte_substr(self.0, offset, count) }, Self::value)
    }

    /// This is `try_cut` for whole characters, which are valid if this String's are.
    #[inline(always)]
    pub fn try_part(self, range: Range<usize>) -> Option<Value> {
        let part = self.try_cut(range)?;
        if self.coding().is_wider() {
            // SAFETY: the scan does not call the VM.
            let is_ascii = short::is_ascii(unsafe { part.as_slice() });
            part.set_coding(if is_ascii { self.coding().all_ascii() } else { self.coding() });
        }
        Some(part.0)
    }

    /// A plain String of the characters that these bytes spell.
    #[inline]
    pub fn part(self, range: Range<usize>) -> Value {
        assert!(range.start <= range.end && range.end <= self.length());
        // SAFETY: the String has these bytes.
        self.try_part(range.clone()).unwrap_or_else(|| unsafe { sys::rb_str_subseq(self.0, range.start, range.len()) })
    }
}
