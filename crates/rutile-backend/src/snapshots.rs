//! A region's snapshots, kept small: there is one for each exit, and neighbours mostly list the same values.

use std::ops::Range;

use ir::{Kept, Point, Rebuilt, Snapshot, Variable};

/// How far back a list is looked for before it is stored again.
const SEARCHED: usize = 256;

/// Where a value is at a region's exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(u8),
    FloatRegister(u8),
    Spill(u8),
    /// By its index among the region's constants.
    Constant(u16),
}

struct PackedSnapshot {
    point: Point,
    values: Range<u32>,
    objects: Range<u32>,
}

#[derive(Default)]
pub struct Snapshots {
    all: Vec<PackedSnapshot>,
    values: Vec<(Variable, Kept<Location>)>,
    objects: Vec<Rebuilt<Location>>,
}

/// Where `pool` has `items`, once it does.
fn share<T: PartialEq>(pool: &mut Vec<T>, items: Vec<T>) -> Range<u32> {
    let (count, end) = (items.len(), pool.len());
    let start = (0..=end).rev().take(SEARCHED).find(|&start| pool[start..].starts_with(&items)).unwrap_or_else(|| {
        pool.extend(items);
        end
    });
    start as u32..(start + count) as u32
}

fn part<T: Clone>(pool: &[T], range: &Range<u32>) -> Vec<T> {
    pool[range.start as usize..range.end as usize].to_vec()
}

impl Snapshots {
    /// Returns its number, which is the last one's if they are the same.
    pub fn add(&mut self, snapshot: Snapshot<Location>) -> usize {
        if self.count().checked_sub(1).is_none_or(|last| self.get(last) != snapshot) {
            let Snapshot { point, values, objects } = snapshot;
            let (values, objects) = (share(&mut self.values, values), share(&mut self.objects, objects));
            self.all.push(PackedSnapshot { point, values, objects });
        }
        self.count() - 1
    }

    pub fn get(&self, number: usize) -> Snapshot<Location> {
        let PackedSnapshot { point, values, objects } = &self.all[number];
        Snapshot { point: *point, values: part(&self.values, values), objects: part(&self.objects, objects) }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn shrink_to_fit(&mut self) {
        self.all.shrink_to_fit();
        self.values.shrink_to_fit();
        self.objects.shrink_to_fit();
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.all[..]) + size_of_val(&self.values[..]) + size_of_val(&self.objects[..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_that_the_pool_has_is_not_stored_again() {
        let mut pool = Vec::new();
        let ranges = [vec![1, 2, 3], vec![], vec![2, 3], vec![3, 1], vec![1, 2]].map(|items| share(&mut pool, items));
        assert_eq!(ranges, [0..3, 3..3, 1..3, 3..5, 0..2]);
        assert_eq!(pool, [1, 2, 3, 3, 1]);
    }
}
