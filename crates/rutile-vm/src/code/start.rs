//! Two spare halves of words in an ISEQ, which make one word that leads straight to the code for a new frame.
//!
//! An ISEQ's body and its unit are each a miss of the cache further away. So the word also has what a caller needs of the body.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::halves::Halves;
use crate::abi::*;
use crate::handles::{Field, Iseq, IseqBody, Pc, Record};

/// How the arguments of a block become its locals, if it has only leading parameters.
#[derive(Clone, Copy)]
pub struct PlainBlock {
    pub local_count: u8,
    pub arity: u8,
    /// These are bits of `Start::kind`.
    pub traits: u8,
}

impl PlainBlock {
    /// Whether a lone Array is spread over the parameters.
    #[inline(always)]
    pub fn spreads(self) -> bool {
        self.traits & Start::SPREADS != 0
    }

    /// What `Iseq::frame_flags` gives.
    #[inline(always)]
    pub(crate) fn frame_flags(self) -> u64 {
        u64::from(self.traits & Start::LACKS_CLAUSES) << 8
    }
}

/// What the word holds. The VM's loader may have left a number in the lower half, so nothing counts unless `code` is set.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Start {
    pub stack_max: u8,
    pub kind: u8,
    /// For `PLAIN`, the number of locals and of parameters. For `OPTIONAL`, the pc that the code is for.
    pub detail: [u8; 2],
    /// The code's offset in the code space.
    pub code: u32,
}

impl Start {
    const PLAIN: u8 = 1;
    const SPREADS: u8 = 2;
    /// A frame starts at one of several pcs, by the number of its arguments.
    pub const OPTIONAL: u8 = 4;
    const LACKS_CLAUSES: u8 = (FRAME_LACKS_CLAUSES >> 8) as u8;
    /// Where the first half is, if the two do not lie together.
    pub const APART: Option<Field<IseqBody, u32>> = if SPARE_IS_IN_BODY { Some(Field::at(SPARE_HALF)) } else { None };

    #[inline(always)]
    pub fn as_plain_block(self) -> Option<PlainBlock> {
        let [local_count, arity] = self.detail;
        (self.kind & Self::PLAIN != 0).then_some(PlainBlock { local_count, arity, traits: self.kind })
    }
}

impl Iseq {
    /// Another Ractor sees all of a store or none. The code that it names was written while that one was stopped.
    #[inline(always)]
    fn whole<'a>(self) -> &'a AtomicU64 {
        // SAFETY: it is aligned, and the VM has no use for it. It lasts as long as the handle may be used.
        unsafe { AtomicU64::from_ptr((self.address() + SPARE_HALF as usize) as *mut u64) }
    }

    #[inline(always)]
    fn halves<'a>(self, first: Field<IseqBody, u32>) -> Halves<'a, AtomicU32> {
        let places = [self.body().address() + first.offset as usize, self.address() + ISEQ_SPARE.offset as usize];
        // SAFETY: both are aligned, and the VM has no use for them. They last as long as the handle may be used.
        Halves(places.map(|place| unsafe { AtomicU32::from_ptr(place as *mut u32) }))
    }

    #[inline(always)]
    pub fn start(self) -> Option<Start> {
        let Some(half) = Start::APART else {
            // SAFETY: both are a word of plain bytes.
            let start = unsafe { std::mem::transmute::<u64, Start>(self.whole().load(Relaxed)) };
            return (start.code != 0).then_some(start);
        };
        let [first, code] = self.halves(half).read()?;
        let [stack_max, kind, detail @ ..] = first.to_ne_bytes();
        Some(Start { stack_max, kind, detail, code })
    }

    /// Does nothing if the ISEQ's stack is too deep for the word to tell.
    ///
    /// # Safety
    /// The code must run any new frame that is at `pc`, until `forget_start`.
    pub unsafe fn set_start(self, pc: Pc, code: u32) {
        let Ok(stack_max) = self.stack_max().try_into() else { return };
        let (kind, detail) = match self.as_plain_block() {
            Some(PlainBlock { local_count, arity, traits }) => (Start::PLAIN | traits, [local_count, arity]),
            None if self.body().get(BODY_PARAM_FLAGS) & PARAM_OPTIONAL != 0 => (Start::OPTIONAL, pc.0.to_le_bytes()),
            None => (0, [0; 2]),
        };
        let Some(half) = Start::APART else {
            // SAFETY: both are a word of plain bytes.
            let word = unsafe { std::mem::transmute::<Start, u64>(Start { stack_max, kind, detail, code }) };
            return self.whole().store(word, Relaxed);
        };
        // Only the pc ever changes in the first half, and another Ractor must not pair it with other code.
        if kind != Start::OPTIONAL || !crate::is_multi_ractor() {
            self.halves(half).publish([u32::from_ne_bytes([stack_max, kind, detail[0], detail[1]]), code]);
        }
    }

    /// An ISEQ that has none is left alone, so that a fork goes on sharing its page.
    pub fn forget_start(self) {
        if self.start().is_some() {
            self.set(ISEQ_SPARE, 0);
        }
    }

    pub fn as_plain_block(self) -> Option<PlainBlock> {
        let (arity, spreads) = self.plain_arity()?;
        let traits = if spreads { Start::SPREADS } else { 0 } | (self.frame_flags() >> 8) as u8;
        Some(PlainBlock { local_count: self.local_count().try_into().ok()?, arity: arity.try_into().ok()?, traits })
    }
}
