//! Where the VM raises with the C library's `longjmp`, that is led to us, so that it can come to the tags of native code.

use std::ffi::c_int;
use std::io;

use super::image::Image;
use crate::host::pages::ImportSlot;
use backend::masm::{MacroAssembler, Masm};
use vm::TagLayout;

type Jump = unsafe extern "C" fn(usize, c_int) -> !;

/// What must fill the VM's buffers.
const SET_JUMP: &str = "_setjmp";

/// The library's function of this name, and ours in its place.
macro_rules! jump {
    ($original:ident) => {{
        unsafe extern "C" {
            fn $original(buffer: usize, value: c_int) -> !;
        }
        unsafe extern "C" fn ours(buffer: usize, value: c_int) -> ! {
            // SAFETY: the VM calls this as it would the original.
            unsafe { vm::jump(buffer, value, $original) }
        }
        (stringify!($original), ours)
    }};
}

const JUMPS: &[(&str, Jump)] = &[
    jump!(_longjmp),
    // What a fortified build makes of that.
    #[cfg(target_env = "gnu")]
    jump!(__longjmp_chk),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    JUMPS.iter().map(|&(name, _)| name).chain([SET_JUMP])
}

/// The words through which the VM jumps, each with our function.
pub struct JumpSlots(Vec<(ImportSlot, Jump)>);

impl JumpSlots {
    pub fn find(image: &Image) -> Self {
        let jumps = JUMPS.iter().filter(|_| image.import_slots(SET_JUMP).next().is_some());
        Self(jumps.flat_map(|&(name, ours)| image.import_slots(name).map(move |slot| (slot, ours))).collect())
    }

    /// By how much the tags of native code can be longer than those with the C compiler's buffer.
    pub fn most_excess(&self) -> i32 {
        if self.0.is_empty() { 0 } else { Masm::ENTRY_RECORD_HEADROOM }
    }

    /// Does nothing unless native code has tags with the library's buffer.
    ///
    /// # Safety
    /// Those must have been occupied.
    pub unsafe fn lead_to_us(self) -> io::Result<()> {
        let mut needed = self.0.into_iter().filter(|_| TagLayout::find().is_some_and(|tags| tags.excess > 0));
        // SAFETY: each function does what the original does, for any buffer but ours.
        needed.try_for_each(|(slot, ours)| unsafe { slot.lead_to(ours as usize) })
    }
}
