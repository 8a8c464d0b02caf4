//! Answers about objects, kept by address in tables that the collector does not see.
//!
//! So an answer holds only until the collector might free or move what it is about: the next collection, or for old
//! objects the next major one. Ending them all is changing a number, whatever the tables hold.

use std::cell::UnsafeCell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::{Heap, Value};

/// The marks of answers that still hold: those about young objects, which are odd, and those about old ones.
static CURRENT: [AtomicU32; 2] = [AtomicU32::new(1), AtomicU32::new(2)];
/// Both marks, once Ractors could race for the tables. No answer has it.
const CLOSED: u32 = u32::MAX;
const FIRST_SIZE: usize = 256;
const SIZE_LIMIT: usize = 1 << 14;

/// For whenever the collector marks or moves objects.
pub fn forget_memos() {
    let ended = if Heap::is_in_minor_collection() { &CURRENT[..1] } else { &CURRENT[..] };
    ended.iter().for_each(|mark| _ = mark.fetch_update(Relaxed, Relaxed, |mark| Some(mark.saturating_add(2))));
}

/// For before a second Ractor starts.
pub fn close_memos() {
    CURRENT.iter().for_each(|mark| mark.store(CLOSED, Relaxed));
}

#[derive(Clone, Copy)]
struct Slot<A> {
    question: [usize; 2],
    mark: u32,
    answer: Option<A>,
}

impl<A> Slot<A> {
    fn holds(&self) -> bool {
        self.mark == CURRENT[usize::from(self.mark & 1 == 0)].load(Relaxed)
    }
}

struct Table<A> {
    slots: Vec<Slot<A>>,
    /// How many answers that still held have made room for others.
    evictions: usize,
}

/// Each question has one slot. The table grows while answers keep pushing each other out.
pub struct Memo<A>(UnsafeCell<Table<A>>);

// SAFETY: it is written only while there is one Ractor, whose threads take turns, and no reference outlasts a method.
unsafe impl<A> Sync for Memo<A> {}

fn index([a, b]: [usize; 2], size: usize) -> usize {
    (a ^ b.rotate_left(17)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40 & size.wrapping_sub(1)
}

impl<A: Copy> Memo<A> {
    pub const fn empty() -> Self {
        Self(UnsafeCell::new(Table { slots: Vec::new(), evictions: 0 }))
    }

    #[inline]
    pub fn get(&self, question: [usize; 2]) -> Option<A> {
        // SAFETY: as above.
        let slots = unsafe { &(*self.0.get()).slots };
        slots.get(index(question, slots.len())).filter(|slot| slot.question == question && slot.holds())?.answer
    }

    /// `objects` are all those whose addresses are in the question or the answer.
    pub fn put(&self, question: [usize; 2], answer: A, objects: &[Value]) {
        let are_old = objects.iter().all(|object| !object.is_heap() || object.is_old());
        let mark = CURRENT[usize::from(are_old)].load(Relaxed);
        if mark == CLOSED {
            return;
        }
        // SAFETY: as above.
        let Table { slots, evictions } = unsafe { &mut *self.0.get() };
        if *evictions >= slots.len() && slots.len() < SIZE_LIMIT {
            let empty = Slot { question: [0; 2], mark: 0, answer: None };
            (*slots, *evictions) = (vec![empty; (slots.len() * 2).max(FIRST_SIZE)], 0);
        }
        let (size, new) = (slots.len(), Slot { question, mark, answer: Some(answer) });
        let old = std::mem::replace(&mut slots[index(question, size)], new);
        *evictions += usize::from(old.question != question && old.holds());
    }
}
