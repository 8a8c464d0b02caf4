//! The sizes of the collector's slots. Only this file knows that each size class has twice the bytes of the last.

use super::{SIZE_CLASSES, SLOT_SIZE};

pub const LARGEST_SLOT: usize = slot_size(SIZE_CLASSES - 1);

#[inline(always)]
pub const fn slot_size(size_class: u8) -> usize {
    SLOT_SIZE << size_class
}

/// That of the smallest slot that has this many bytes. If none has, it is `SIZE_CLASSES` or more.
#[inline(always)]
pub const fn size_class_for(bytes: usize) -> u8 {
    (usize::BITS - (bytes.saturating_sub(1) / SLOT_SIZE).leading_zeros()) as u8
}

#[test]
fn each_size_takes_the_smallest_slot_that_holds_it() {
    for bytes in 0..=LARGEST_SLOT {
        assert_eq!(Some(size_class_for(bytes)), (0..SIZE_CLASSES).find(|&class| bytes <= slot_size(class)));
    }
    assert_eq!(size_class_for(LARGEST_SLOT + 1), SIZE_CLASSES);
}
