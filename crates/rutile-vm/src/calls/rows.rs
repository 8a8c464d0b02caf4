//! For each class, a small hash table from names to the numbers of targets.
//!
//! The calls on one object come together, and most find the processor's cache cold. So a class's slots lie side by side,
//! and each has only 32 bits. It holds part of its name, and whoever finds it compares the rest in the target.

/// A slot has a number at the bottom, then marks, and then the low bits of its name's serial number.
const NUMBER_BITS: u32 = 16;
const TAG_SHIFT: u32 = NUMBER_BITS + 3;
const MARKS: u32 = (1 << TAG_SHIFT) - (1 << NUMBER_BITS);
const EMPTY: u32 = u32::MAX;
pub const MOST_NUMBERS: usize = (1 << NUMBER_BITS) - 1;

/// What a row has for a class if it has never been used, and if its class has been removed.
const UNUSED: usize = 0;
const REMOVED: usize = 1;
const FEWEST_ROWS: usize = 64;
const FEWEST_SLOTS: usize = 8;
const MOST_SLOTS: usize = 1 << 16;
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy, Default)]
struct ClassRow {
    class: usize,
    first: u32,
    mask: u16,
    used: u16,
}

impl ClassRow {
    fn slots(self) -> std::ops::Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.mask) + 1
    }

    /// The places where a name may be, in order and without end.
    #[inline(always)]
    fn places(self, name: u32) -> impl Iterator<Item = usize> {
        (scatter(name as usize)..).map(move |index| self.first as usize + (index & usize::from(self.mask)))
    }
}

#[inline(always)]
fn scatter(key: usize) -> usize {
    ((key as u64).wrapping_mul(GOLDEN_RATIO) >> 40) as usize
}

#[inline(always)]
fn tag(name: u32) -> u32 {
    name >> 4 << TAG_SHIFT
}

fn number_in(slot: u32) -> usize {
    slot as usize % (1 << NUMBER_BITS)
}

/// What a search has found.
#[derive(Clone, Copy)]
pub struct RowEntry {
    pub number: usize,
    pub marks: u8,
    place: usize,
}

/// At most half of the rows are in use, and of each row's slots. A search goes on to the first that is not.
pub struct ClassRows {
    rows: Vec<ClassRow>,
    used: usize,
    slots: Vec<u32>,
    /// The places that have been marked, unless they have moved since.
    marked: Option<Vec<u32>>,
}

impl ClassRows {
    pub const NEW: Self = Self { rows: Vec::new(), used: 0, slots: Vec::new(), marked: Some(Vec::new()) };

    pub fn bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + size_of_val(&self.slots[..])
    }

    /// The index of the class's row, or of the unused one where that would be.
    #[inline(always)]
    fn index_of(&self, class: usize) -> Option<usize> {
        let (mask, mut index) = (self.rows.len().wrapping_sub(1), scatter(class));
        loop {
            match self.rows.get(index & mask)?.class {
                other if other == class || other == UNUSED => return Some(index & mask),
                _ => index += 1,
            }
        }
    }

    /// The first entry that may be for `name`, and that `take` makes something of.
    #[inline(always)]
    pub fn find<T>(&self, class: usize, name: u32, take: impl Fn(RowEntry) -> Option<T>) -> Option<T> {
        let row = *self.rows.get(self.index_of(class)?).filter(|row| row.class == class)?;
        for place in row.places(name) {
            let slot = *self.slots.get(place)?;
            // With another tag, or in an empty slot, this is too large to be a target's number.
            let number = (slot & !MARKS ^ tag(name)) as usize;
            match take(RowEntry { number, marks: ((slot & MARKS) >> NUMBER_BITS) as u8, place }) {
                None if slot != EMPTY => {}
                found => return found,
            }
        }
        None
    }

    pub fn add_marks(&mut self, entry: RowEntry, marks: u8) {
        self.slots[entry.place] |= u32::from(marks) << NUMBER_BITS & MARKS;
        self.marked.iter_mut().for_each(|marked| marked.push(entry.place as u32));
    }

    pub fn clear_marks(&mut self) {
        let clear = |slot: &mut u32| *slot &= if *slot == EMPTY { EMPTY } else { !MARKS };
        match self.marked.replace(Vec::new()) {
            Some(marked) => marked.into_iter().for_each(|place| clear(&mut self.slots[place as usize])),
            None => self.slots.iter_mut().for_each(clear),
        }
    }

    /// `name_of` gives each number's name, or zero if its slots can be dropped. Returns whether the class is new.
    pub fn insert(&mut self, class: usize, number: usize, name_of: impl Fn(usize) -> u32) -> bool {
        if self.used >= self.rows.len() / 2 {
            self.rehash();
        }
        let index = self.index_of(class).expect("there are rows");
        let (mut row, is_new) = (self.rows[index], self.rows[index].class == UNUSED);
        if is_new || row.used > row.mask / 2 {
            let is_live = |&slot: &u32| slot != EMPTY && name_of(number_in(slot)) != 0;
            let old = if is_new { &[][..] } else { &self.slots[row.slots()] };
            let kept: Vec<u32> = old.iter().copied().filter(is_live).take(MOST_SLOTS / 4).collect();
            row = self.new_row(class, (3 * kept.len()).next_power_of_two().max(FEWEST_SLOTS));
            kept.into_iter().for_each(|slot| self.place(&mut row, name_of(number_in(slot)), slot));
        }
        self.place(&mut row, name_of(number), tag(name_of(number)) | number as u32);
        self.rows[index] = row;
        self.used += usize::from(is_new);
        is_new
    }

    fn place(&mut self, row: &mut ClassRow, name: u32, slot: u32) {
        let place = row.places(name).find(|&place| self.slots[place] == EMPTY).expect("the places have no end");
        self.slots[place] = slot;
        if slot & MARKS != 0 {
            self.marked.iter_mut().for_each(|marked| marked.push(place as u32));
        }
        row.used += 1;
    }

    /// Rather than grow, the slots first give up those that no row has any more.
    fn new_row(&mut self, class: usize, size: usize) -> ClassRow {
        if self.slots.len() + size > self.slots.capacity() {
            let live: usize = self.rows.iter().filter(|row| row.class > REMOVED).map(|row| row.slots().len()).sum();
            let old = std::mem::replace(&mut self.slots, Vec::with_capacity(live + live / 2 + size + self.rows.len()));
            self.marked = None;
            for row in self.rows.iter_mut().filter(|row| row.class > REMOVED) {
                let first = self.slots.len() as u32;
                self.slots.extend_from_slice(&old[row.slots()]);
                row.first = first;
            }
        }
        let first = self.slots.len();
        self.slots.resize(first + size, EMPTY);
        ClassRow { class, first: first as u32, mask: (size - 1) as u16, used: 0 }
    }

    fn rehash(&mut self) {
        let mut kept = std::mem::take(&mut self.rows);
        kept.retain(|row| row.class > REMOVED);
        self.rows = vec![ClassRow::default(); (3 * kept.len()).next_power_of_two().max(FEWEST_ROWS)];
        self.used = kept.len();
        for row in kept {
            let index = self.index_of(row.class).expect("there are rows");
            self.rows[index] = row;
        }
    }

    pub fn remove(&mut self, class: usize) {
        if let Some(index) = self.index_of(class).filter(|&index| self.rows[index].class == class) {
            self.rows[index].class = REMOVED;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name_of(number: usize) -> u32 {
        (number as u32 + 1) << 4
    }

    fn has(rows: &ClassRows, class: usize, number: usize) -> bool {
        rows.find(class, name_of(number), |entry| (entry.number == number).then_some(())).is_some()
    }

    #[test]
    fn each_class_keeps_its_own_names_as_the_table_grows() {
        let (mut rows, classes) = (ClassRows::NEW, || (1..300).map(|index| index * 160));
        let pairs = || (0..100).flat_map(|number| classes().map(move |class| (class, number)));
        pairs().filter(|(class, number)| (class + number) % 3 > 0).for_each(|it| _ = rows.insert(it.0, it.1, name_of));
        assert!(pairs().all(|(class, number)| has(&rows, class, number) == ((class + number) % 3 > 0)));
    }

    #[test]
    fn classes_that_come_and_go_take_no_more_room() {
        let mut rows = ClassRows::NEW;
        rows.insert(8, 1, name_of);
        for class in (2..10_000).map(|index| index * 8) {
            assert!(rows.insert(class, 2, name_of));
            rows.remove(class);
            assert!(!has(&rows, class, 2));
        }
        assert!(has(&rows, 8, 1) && rows.bytes() < 4096);
    }
}
