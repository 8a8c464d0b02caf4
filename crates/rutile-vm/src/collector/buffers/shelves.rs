//! Buffers that the sweep has freed, kept for the next objects that need one.
//!
//! mimalloc threads its free list through the blocks, so taking one waits for a read of memory that has long left the
//! cache. A shelf is an array of addresses instead. Nothing touches a dead buffer, and the next can be fetched early.

use std::cell::UnsafeCell;

use super::{Buffer, LARGEST};

/// Sizes are rounded up to this.
pub(super) const GRAIN: usize = 16;
/// All shelves together hold at most this many bytes.
const CAPACITY: usize = 512 << 10;
/// mimalloc has four sizes for each power of two.
const SHELVES: usize = 4 * LARGEST.ilog2() as usize;

struct Shelf {
    size: usize,
    buffers: Vec<Buffer>,
}

pub(super) struct Shelves {
    bytes: usize,
    /// The shelf for each number of grains.
    by_size: [u8; LARGEST / GRAIN + 1],
    shelves: [Shelf; SHELVES],
}

struct SharedShelves(UnsafeCell<Shelves>);

// SAFETY: `Shelves::get` asks for the VM's lock.
unsafe impl Sync for SharedShelves {}

static ALL: SharedShelves = SharedShelves(UnsafeCell::new(Shelves {
    bytes: 0,
    by_size: [0; _],
    shelves: [const { Shelf { size: 0, buffers: Vec::new() } }; _],
}));

impl Shelves {
    /// # Safety
    /// This thread must hold the lock of the only Ractor that runs, and let go of the result before it calls the VM.
    #[inline(always)]
    pub unsafe fn get() -> &'static mut Self {
        // SAFETY: the caller's promise.
        unsafe { &mut *ALL.0.get() }
    }

    /// Makes a shelf for each size of block that `rounded` gives.
    pub fn arrange(&mut self, rounded: impl Fn(usize) -> usize) {
        let mut last = 0;
        for (grains, number) in self.by_size.iter_mut().enumerate().skip(1) {
            let size = rounded(grains * GRAIN);
            last += usize::from(size != self.shelves[last].size);
            (self.shelves[last].size, *number) = (size, last as u8);
        }
    }

    #[inline(always)]
    fn shelf(&mut self, size: usize) -> Option<&mut Shelf> {
        self.shelves.get_mut(usize::from(*self.by_size.get(size.div_ceil(GRAIN))?))
    }

    /// A buffer of at least this size, and its true size.
    #[inline(always)]
    pub fn take(&mut self, size: usize) -> Option<(Buffer, usize)> {
        let Shelf { size, buffers } = self.shelf(size)?;
        let (buffer, size) = (buffers.pop()?, *size);
        if let [.., soon, _] = buffers[..] {
            branches::prefetch_write_data::<u8, 0>(soon.0.as_ptr());
        }
        self.bytes -= size;
        Some((buffer, size))
    }

    /// Keeps the buffer, or frees it if there is no room.
    ///
    /// # Safety
    /// Nothing may use it afterwards, and `size` must be its true size.
    #[inline(always)]
    pub unsafe fn put(&mut self, buffer: Buffer, size: usize) {
        let has_room = self.bytes + size <= CAPACITY;
        match self.shelf(size).filter(|shelf| has_room && shelf.size == size) {
            Some(shelf) => {
                shelf.buffers.push(buffer);
                self.bytes += size;
            }
            // SAFETY: the caller's promise.
            None => unsafe { buffer.free_uncounted() },
        }
    }

    pub fn clear(&mut self) {
        // SAFETY: a buffer on a shelf is no one's.
        self.shelves.iter_mut().flat_map(|shelf| shelf.buffers.drain(..)).for_each(|it| unsafe { it.free_uncounted() });
        self.bytes = 0;
    }
}
