//! The word that the VM keeps in each ISEQ for a JIT. It holds the address of the JIT's data, if there is any. Its
//! low bits are marks, which most ISEQs have instead, since they are never compiled.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::abi::*;
use crate::handles::{Iseq, IseqBody, Record};
use crate::version;

#[derive(Clone, Copy)]
pub enum Mark {
    /// The environment of one of its frames has escaped.
    Escaped = 1,
    /// The ISEQ has been searched for throws, and `Throws` is the answer.
    Searched = 2,
    Throws = 4,
}

/// The bits of a payload that are its address.
pub const PAYLOAD_ADDRESS: usize = !7;

impl Iseq {
    #[inline]
    pub(super) fn jit_words(self) -> IseqBody {
        version::jit_words(self.body())
    }

    /// The address of the JIT's data, or zero.
    pub fn payload(self) -> usize {
        self.jit_words().get(BODY_PAYLOAD) & PAYLOAD_ADDRESS
    }

    /// # Safety
    /// The hooks and the entry routine must understand what is at `address`.
    pub unsafe fn set_payload(self, address: usize) {
        assert_eq!(address & !PAYLOAD_ADDRESS, 0);
        self.jit_words().set(BODY_PAYLOAD, self.jit_words().get(BODY_PAYLOAD) & !PAYLOAD_ADDRESS | address);
    }

    pub fn has_mark(self, mark: Mark) -> bool {
        self.jit_words().get(BODY_PAYLOAD) & mark as usize != 0
    }

    /// Sets these marks atomically, so the caller needs no lock.
    pub fn add_marks(self, marks: &[Mark]) {
        let word = (self.jit_words().address() + BODY_PAYLOAD.offset as usize) as *mut usize;
        // SAFETY: the body has that word, and its address changes only while other Ractors are stopped.
        unsafe { AtomicUsize::from_ptr(word) }.fetch_or(marks.iter().map(|&mark| mark as usize).sum(), Relaxed);
    }
}
