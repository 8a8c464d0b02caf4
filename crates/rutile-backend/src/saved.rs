//! The values of code that has stopped at a stub or an exit, as every machine leaves them on its stack.

use ir::Place;

/// All the block versions under one entry share them, since they keep no value across a native call.
pub const SPILL_SLOTS: usize = 32;

/// The entry frame's spill slots, from the last.
#[repr(transparent)]
pub struct SpillArea([u64; SPILL_SLOTS]);

/// What the stub routine and the deoptimization routine save, on a machine with so many registers and a call of this
/// size. A region's spill slots follow it.
#[repr(C)]
pub struct Saved<const WORDS: usize, const DOUBLES: usize, const CALL_SIZE: usize> {
    floats: [u64; DOUBLES],
    values: [u64; WORDS],
    return_address: usize,
}

impl<const WORDS: usize, const DOUBLES: usize, const CALL_SIZE: usize> Saved<WORDS, DOUBLES, CALL_SIZE> {
    pub(crate) const RETURN_ADDRESS: i32 = std::mem::offset_of!(Self, return_address) as i32;

    /// The address of the stub, the invalidation point or the exit that called the routine.
    pub fn call_site(&self) -> usize {
        self.return_address - CALL_SIZE
    }

    /// Has the deoptimization routine drop a region's spill slots, which take this many bytes. `call_site` is lost.
    pub fn drop_frame(&mut self, frame_size: usize) {
        self.return_address = std::ptr::from_ref(self).addr() + size_of::<Self>() + frame_size;
    }

    pub(crate) fn word(&self, index: u8) -> u64 {
        self.values[usize::from(index)]
    }

    pub(crate) fn double(&self, index: u8) -> u64 {
        self.floats[usize::from(index)]
    }

    /// The bits of a block version's value at `place`.
    pub fn read(&self, place: Place, spill_area: &SpillArea) -> u64 {
        match place {
            Place::Register(index) => self.word(index),
            Place::FloatRegister(index) => self.double(index),
            Place::Spill(index) => spill_area.0[SPILL_SLOTS - 1 - usize::from(index)],
            Place::Constant(value) => value.bits(),
        }
    }
}
