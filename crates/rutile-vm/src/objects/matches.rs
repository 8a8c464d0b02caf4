//! A MatchData and its registers. These may be used only once `check::regexps` has passed.

use crate::abi::*;
use crate::handles::{MatchRegisters, Record, Value};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct MatchData(Value);

impl MatchData {
    /// The MatchData, if it can be used for another match.
    ///
    /// # Safety
    /// The value must be nil or a MatchData.
    #[inline]
    pub unsafe fn if_idle(value: Value) -> Option<Self> {
        (value != Value::NIL && value.flags() & MATCH_BUSY == 0).then_some(Self(value))
    }

    #[inline]
    pub fn value(self) -> Value {
        self.0
    }

    #[inline]
    pub fn registers(self) -> MatchRegisters {
        // SAFETY: they are within the object.
        unsafe { MatchRegisters::at(self.0.start() + MATCH_REGISTERS).unwrap_unchecked() }
    }

    /// # Safety
    /// It must be the frozen text that the registers are about.
    #[inline]
    pub unsafe fn set_string(self, string: Value) {
        self.0.set(MATCH_STRING, string);
        self.0.note_reference(string);
    }

    /// # Safety
    /// It must be the Regexp that matched.
    #[inline]
    pub unsafe fn set_regexp(self, regexp: Value) {
        self.0.set(MATCH_REGEXP, regexp);
        self.0.note_reference(regexp);
    }
}

impl MatchRegisters {
    #[inline(always)]
    pub fn capacity(self) -> usize {
        self.get(MATCH_CAPACITY) as usize
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        self.get(MATCH_COUNT) as usize
    }

    /// Where a group begins and ends, unless it took no part.
    #[inline(always)]
    pub fn group(self, index: usize) -> Option<[isize; 2]> {
        // SAFETY: there are that many of each.
        let bounds = || [MATCH_STARTS, MATCH_ENDS].map(|list| unsafe { self.get(list).add(index).read() });
        (index < self.count()).then(bounds).filter(|&[start, _]| start != -1)
    }

    /// Makes them those of `count` groups. It panics unless they have room.
    #[inline(always)]
    pub fn fill(self, count: usize, bounds_of: impl Fn(usize) -> [isize; 2]) {
        assert!(count <= self.capacity());
        let (starts, ends) = (self.get(MATCH_STARTS), self.get(MATCH_ENDS));
        self.set(MATCH_COUNT, count as u32);
        for index in 0..count {
            let [start, end] = bounds_of(index);
            // SAFETY: each list has room. The stores are volatile, since a loop that is made wide is slower for so few.
            unsafe {
                starts.add(index).write_volatile(start);
                ends.add(index).write_volatile(end);
            }
        }
    }

    #[inline(always)]
    fn exchange(self, spare: &mut SpareRegisters) {
        let own = SpareRegisters {
            capacity: self.get(MATCH_CAPACITY),
            starts: self.get(MATCH_STARTS),
            ends: self.get(MATCH_ENDS),
        };
        self.set(MATCH_CAPACITY, spare.capacity);
        self.set(MATCH_COUNT, 0);
        self.set(MATCH_STARTS, spare.starts);
        self.set(MATCH_ENDS, spare.ends);
        *spare = own;
    }
}

/// The buffers that a failed match would have freed, kept for the next.
pub struct SpareRegisters {
    capacity: u32,
    starts: *mut isize,
    ends: *mut isize,
}

impl SpareRegisters {
    pub const NONE: Self = Self { capacity: 0, starts: std::ptr::null_mut(), ends: std::ptr::null_mut() };

    /// Gives its buffers to registers that have none.
    #[inline(always)]
    pub fn lend(&mut self, registers: MatchRegisters) {
        if registers.capacity() == 0 && self.capacity != 0 {
            registers.exchange(self);
            *self = Self::NONE;
        }
    }

    /// Leaves the registers empty, unless both they and it have buffers. Returns whether it did.
    #[inline(always)]
    pub fn take(&mut self, registers: MatchRegisters) -> bool {
        let has_room = self.capacity == 0;
        if has_room {
            *self = Self::NONE;
            registers.exchange(self);
        }
        has_room || registers.capacity() == 0
    }
}
