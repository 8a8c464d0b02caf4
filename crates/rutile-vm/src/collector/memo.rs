//! Answers about objects, kept by address in tables that the collector does not see.
//!
//! So an answer holds only until the collector might free or move what it is about: the next collection, or for old
//! objects the next major one. Ending them all is changing a number, whatever the tables hold.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use super::Heap;
use crate::handles::Value;

/// The marks of answers that still hold: those about young objects, which are odd, and those about old ones.
static CURRENT: [AtomicU32; 2] = [AtomicU32::new(1), AtomicU32::new(2)];
/// Both marks, once Ractors could race for the tables. No answer has it.
const CLOSED: u32 = u32::MAX;
const GOLDEN_RATIO: usize = 0x9e37_79b9_7f4a_7c15;
const FIRST_SIZE: usize = 128;
/// How large each table may grow.
static BYTE_LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Keeps the tables to a small share of the memory that Rutile may use.
pub fn limit_memos(all_bytes: usize) {
    BYTE_LIMIT.store(all_bytes / 64, Relaxed);
}

pub fn memo_byte_limit() -> usize {
    BYTE_LIMIT.load(Relaxed)
}

/// Ends the answers that this collection may spoil. Call it whenever the collector marks or moves objects.
pub fn forget_memos() {
    let ended = if Heap::is_in_minor_collection() { &CURRENT[..1] } else { &CURRENT[..] };
    ended.iter().for_each(|mark| _ = mark.fetch_update(Relaxed, Relaxed, |mark| Some(mark.saturating_add(2))));
}

/// Ends all answers, and has no more kept. Call it before a second Ractor starts.
pub fn close_memos() {
    CURRENT.iter().for_each(|mark| mark.store(CLOSED, Relaxed));
}

#[derive(Clone, Copy)]
struct MemoSlot<A> {
    question: [usize; 2],
    mark: u32,
    answer: Option<A>,
}

impl<A> MemoSlot<A> {
    const EMPTY: Self = Self { question: [0; 2], mark: 0, answer: None };

    fn holds(&self) -> bool {
        self.mark == CURRENT[usize::from(self.mark & 1 == 0)].load(Relaxed)
    }
}

/// The slots that a question may have.
#[derive(Clone, Copy)]
struct MemoPair<A>([MemoSlot<A>; 2]);

struct MemoTable<A> {
    pairs: Vec<MemoPair<A>>,
    /// An odd number, which decides which questions compete for a pair.
    multiplier: usize,
    /// How many answers that still held have made room for others.
    evictions: usize,
}

impl<A: Copy> MemoTable<A> {
    fn index(&self, [a, b]: [usize; 2]) -> usize {
        (a ^ b.rotate_left(17)).wrapping_mul(self.multiplier) >> 40 & self.pairs.len().wrapping_sub(1)
    }

    fn insert(&mut self, new: MemoSlot<A>) {
        let index = self.index(new.question);
        let MemoPair(slots) = &mut self.pairs[index];
        let same = slots.iter().position(|slot| slot.question == new.question);
        let way = same.or_else(|| slots.iter().position(|slot| !slot.holds())).unwrap_or_else(|| {
            self.evictions += 1;
            self.evictions % 2
        });
        slots[way] = new;
    }

    /// Grows or rehashes a table whose answers keep pushing each other out. Unless it is crowded, that is only bad
    /// luck.
    #[cold]
    fn rearrange(&mut self) {
        // An answer about a young object may never be asked for again.
        let (size, lasting) = (self.pairs.len(), CURRENT[1].load(Relaxed));
        let is_crowded = self.pairs.iter().flat_map(|pair| &pair.0).filter(|it| it.mark == lasting).count() * 2 >= size;
        let may_grow = 2 * size_of_val(&self.pairs[..]) <= BYTE_LIMIT.load(Relaxed);
        if !is_crowded || may_grow {
            let size = if is_crowded { (size * 2).max(FIRST_SIZE) } else { size };
            let before = std::mem::replace(&mut self.pairs, vec![MemoPair([MemoSlot::EMPTY; 2]); size]);
            self.multiplier = self.multiplier.wrapping_mul(GOLDEN_RATIO);
            before.into_iter().flat_map(|pair| pair.0).filter(MemoSlot::holds).for_each(|slot| self.insert(slot));
        }
        self.evictions = 0;
    }
}

/// A table from two words to an answer, which may forget any answer at any time.
pub struct Memo<A>(UnsafeCell<MemoTable<A>>);

// SAFETY: only `put` writes, whose caller promises that the threads take turns. It does nothing once there are Ractors,
// and no reference outlasts a method.
unsafe impl<A: Send> Sync for Memo<A> {}

impl<A: Copy> Memo<A> {
    pub const fn empty() -> Self {
        Self(UnsafeCell::new(MemoTable { pairs: Vec::new(), multiplier: 1, evictions: 0 }))
    }

    #[inline]
    pub fn get(&self, question: [usize; 2]) -> Option<A> {
        // SAFETY: as above.
        let table = unsafe { &*self.0.get() };
        let MemoPair([first, second]) = table.pairs.get(table.index(question))?;
        Some(if first.question == question { first } else { second })
            .filter(|it| it.question == question && it.holds())?
            .answer
    }

    /// # Safety
    /// Only threads that hold the VM's lock may ever use this table. `objects` must be all those whose addresses are in
    /// the question or the answer.
    pub unsafe fn put(&self, question: [usize; 2], answer: A, objects: &[Value]) {
        let are_old = objects.iter().all(|object| !object.is_heap() || object.is_old());
        let mark = CURRENT[usize::from(are_old)].load(Relaxed);
        if mark == CLOSED {
            return;
        }
        // SAFETY: as above.
        let table = unsafe { &mut *self.0.get() };
        if table.evictions >= table.pairs.len() {
            table.rearrange();
        }
        table.insert(MemoSlot { question, mark, answer: Some(answer) });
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
                // SAFETY: no other thread has the table, and there are no objects.
                None => unsafe { memo.put(question, number, &[]) },
            }
        }
        memo.0.into_inner().pairs.len()
    }

    #[test]
    fn a_table_grows_with_its_answers_and_not_with_their_collisions() {
        assert_eq!(size_after_asking(50), FIRST_SIZE);
        assert!((512..=2048).contains(&size_after_asking(800)));
    }
}
