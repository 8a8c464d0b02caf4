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
const GOLDEN_RATIO: usize = 0x9e37_79b9_7f4a_7c15;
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
    /// Odd. It decides which questions compete for a slot.
    multiplier: usize,
    /// How many answers that still held have made room for others.
    evictions: usize,
}

impl<A: Copy> Table<A> {
    fn index(&self, [a, b]: [usize; 2]) -> usize {
        (a ^ b.rotate_left(17)).wrapping_mul(self.multiplier) >> 40 & self.slots.len().wrapping_sub(1)
    }

    /// For when answers keep pushing each other out. Unless the table is crowded, that is bad luck, not lack of room.
    #[cold]
    fn start_over(&mut self) {
        // An answer about a young object may never be asked for again.
        let (size, lasting) = (self.slots.len(), CURRENT[1].load(Relaxed));
        let held = self.slots.iter().filter(|slot| slot.mark == lasting).count();
        let size = if held * 4 >= size { (size * 2).clamp(FIRST_SIZE, SIZE_LIMIT) } else { size };
        self.slots.clear();
        self.slots.resize(size, Slot { question: [0; 2], mark: 0, answer: None });
        (self.multiplier, self.evictions) = (self.multiplier.wrapping_mul(GOLDEN_RATIO), 0);
    }
}

/// Each question has one slot.
pub struct Memo<A>(UnsafeCell<Table<A>>);

// SAFETY: it is written only while there is one Ractor, whose threads take turns, and no reference outlasts a method.
unsafe impl<A> Sync for Memo<A> {}

impl<A: Copy> Memo<A> {
    pub const fn empty() -> Self {
        Self(UnsafeCell::new(Table { slots: Vec::new(), multiplier: 1, evictions: 0 }))
    }

    #[inline]
    pub fn get(&self, question: [usize; 2]) -> Option<A> {
        // SAFETY: as above.
        let table = unsafe { &*self.0.get() };
        table.slots.get(table.index(question)).filter(|slot| slot.question == question && slot.holds())?.answer
    }

    /// `objects` are all those whose addresses are in the question or the answer.
    pub fn put(&self, question: [usize; 2], answer: A, objects: &[Value]) {
        let are_old = objects.iter().all(|object| !object.is_heap() || object.is_old());
        let mark = CURRENT[usize::from(are_old)].load(Relaxed);
        if mark == CLOSED {
            return;
        }
        // SAFETY: as above.
        let table = unsafe { &mut *self.0.get() };
        if table.evictions >= table.slots.len() {
            table.start_over();
        }
        let (index, new) = (table.index(question), Slot { question, mark, answer: Some(answer) });
        let old = std::mem::replace(&mut table.slots[index], new);
        table.evictions += usize::from(old.question != question && old.holds());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn size_after_asking(questions: usize) -> usize {
        let memo = Memo::empty();
        for number in (0..questions).cycle().take(questions * 500) {
            let question = [number * number * 40, 7];
            match memo.get(question) {
                Some(answer) => assert_eq!(answer, number),
                None => memo.put(question, number, &[]),
            }
        }
        memo.0.into_inner().slots.len()
    }

    #[test]
    fn a_table_grows_with_its_answers_and_not_with_their_collisions() {
        assert_eq!(size_after_asking(50), FIRST_SIZE);
        assert_eq!(size_after_asking(800), 4096);
    }
}
