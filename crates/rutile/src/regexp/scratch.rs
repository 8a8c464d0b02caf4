//! The memory that native code works in. A match never lets go of the VM's lock, so one copy serves all threads.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::sets::{ByteSet, CodeSet, Foldings, SharedSets};

pub const CELLS: usize = 512;
const TABLES: usize = 256;
const FIRST_STACK_WORDS: usize = 1 << 10;
const MOST_STACK_WORDS: usize = 1 << 16;

/// What native code returns in place of the end of a match. No text is at these addresses.
pub mod ending {
    pub const MISMATCH: usize = 0;
    pub const GAVE_UP: usize = 1;
    pub const OVERFLOWED: usize = 2;
}

/// Positions in the text are addresses.
#[repr(C)]
pub struct Scratch {
    pub start: usize,
    pub end: usize,
    /// Where the search began.
    pub origin: usize,
    /// Where the present attempt began.
    pub attempt: usize,
    /// Attempts begin before this.
    pub stop: usize,
    /// How many more steps the search may take.
    pub fuel: isize,
    /// The stack of open choices grows down from the base to the floor.
    pub base: usize,
    pub floor: usize,
    /// The end of a group that is unset is zero.
    pub cells: [usize; CELLS],
    /// Each table has eight sets of bytes, one in each bit. All regexps share them.
    pub tables: [[u8; 256]; TABLES],
}

impl Scratch {
    /// Makes the stack larger, unless it is at its limit. Only the pages that a match reaches are given memory.
    pub fn grow(&mut self, stack: &mut Vec<usize>) -> bool {
        let words = (4 * stack.capacity()).max(FIRST_STACK_WORDS);
        if words <= MOST_STACK_WORDS {
            *stack = Vec::with_capacity(words);
            self.floor = stack.as_mut_ptr().expose_provenance();
            self.base = self.floor + words * size_of::<usize>();
        }
        words <= MOST_STACK_WORDS
    }
}

/// The sets that all code refers to.
pub struct SetIndex {
    /// Which bit of the tables each set of bytes has.
    bits: FxHashMap<ByteSet, u16>,
    pub codes: SharedSets<CodeSet>,
    pub foldings: SharedSets<Foldings>,
}

impl SetIndex {
    pub const EMPTY: Self =
        Self { bits: FxHashMap::with_hasher(FxBuildHasher), codes: SharedSets::NONE, foldings: SharedSets::NONE };

    pub fn is_full(&self) -> bool {
        self.bits.len() == 8 * TABLES
    }

    /// How much of the scratch space is in use for tables.
    pub fn table_bytes(&self) -> usize {
        self.bits.len().div_ceil(8) * 256
    }

    pub fn shared_bytes(&self) -> usize {
        self.codes.bytes(|codes| if let CodeSet::Ranges(ranges) = codes { size_of_val(&**ranges) } else { 0 })
            + self.foldings.bytes(|foldings| foldings.0.iter().map(|text| size_of_val(text) + text.len()).sum())
    }

    /// The offset of the set's table in the scratch space, and its bit. `None` if there is no room.
    pub fn place(&mut self, set: ByteSet, scratch: &mut Scratch) -> Option<(i32, u8)> {
        let (fresh, known) = (self.bits.len(), self.bits.get(&set).map(|&index| usize::from(index)));
        let index = known.or((!self.is_full()).then_some(fresh))?;
        let bit = 1 << (index % 8);
        if known.is_none() {
            self.bits.insert(set, index as u16);
            for (byte, entry) in (0..=u8::MAX).zip(&mut scratch.tables[index / 8]) {
                *entry = if set.contains(byte) { *entry | bit } else { *entry & !bit };
            }
        }
        Some(((std::mem::offset_of!(Scratch, tables) + index / 8 * 256) as i32, bit))
    }
}
