//! What we keep in a frame's `jit_return`, which the VM only clears: three flags, and the frames that a region has
//! inlined above it without pushing them. A native call puts the machine's stack pointer there, which also means `STARTED`.

use super::Sighting;
use crate::abi::*;
use crate::calls::MethodBody;
use crate::handles::{ControlFrame, Iseq, Method, Record, Value};
use crate::sys;

/// Native code has pushed the frame, or has handed it to the interpreter.
pub const STARTED: usize = 1;
/// A region pushed the frame, for a call that it had inlined.
pub const INLINED: usize = 2;
/// The rest of the word is the address of its `VirtualFrames`.
pub const VIRTUAL: usize = 4;

#[derive(PartialEq, Eq)]
pub struct VirtualFrames {
    /// The innermost comes first.
    pub frames: Box<[VirtualFrame]>,
    /// The line of the frame under them, unless that is a C method's.
    pub caller_line: Option<i32>,
}

#[derive(PartialEq, Eq)]
pub struct VirtualFrame {
    pub iseq: Option<Iseq>,
    pub home: Home,
    pub line: i32,
}

/// The method that a frame runs, or that its block is written in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Method(Method),
    /// The method of the frame this far below the VM's innermost.
    Frame(u8),
}

impl VirtualFrames {
    /// What `rb_profile_frames` would give for each, had they been pushed above `top`.
    pub fn as_profiled(&self, top: Sighting) -> impl Iterator<Item = (Value, i32)> {
        self.frames.iter().filter_map(move |&VirtualFrame { iseq, home, line }| {
            let method = match home {
                Home::Method(method) => Some(method),
                Home::Frame(distance) => {
                    sys::rb_vm_frame_method_entry((0..distance).fold(top.0, |frame, _| frame.below()))
                }
            };
            let fits = |method: &Method| match method.unless_alias() {
                Some(MethodBody::Ruby(_)) => iseq.is_some(),
                Some(MethodBody::C(_)) => iseq.is_none(),
                _ => false,
            };
            Some((method.filter(fits).map(Method::value).or(iseq.map(Iseq::value))?, line))
        })
    }
}

impl Sighting {
    /// Whether a region pushed the frame for a call that it had inlined. Native code does not set that word in a C
    /// method's frame, so there the answer may be true by accident.
    pub fn was_inlined(self) -> bool {
        self.0.get(CFP_JIT_RETURN) & INLINED != 0
    }

    pub fn virtual_frames(&self) -> Option<&VirtualFrames> {
        let word = self.0.get(CFP_JIT_RETURN);
        // Only a C frame that a region has pushed has a pc.
        let is_set = !self.0.is_c() || self.0.get(CFP_PC) != 0;
        // SAFETY: the region is running, so its lists are alive.
        (is_set && word & VIRTUAL != 0).then(|| unsafe { &*((word & !7) as *const VirtualFrames) })
    }

    /// Native code sets the pc only before it calls or allocates, and the VM's profiler passes over a frame without
    /// one.
    pub fn mend_pc(self) {
        if let Some(iseq) = self.iseq().filter(|_| self.0.is_started() && self.line().is_none()) {
            // SAFETY: every ISEQ has an instruction at its start.
            iseq.end().inspect(|_| unsafe { self.0.set_pc(crate::Pc::START) });
        }
    }
}

impl ControlFrame {
    /// Drops the list of virtual frames, as the frame's region is being left.
    pub fn forget_virtual_frames(self) {
        let word = self.get(CFP_JIT_RETURN);
        if word & VIRTUAL != 0 {
            self.set(CFP_JIT_RETURN, word & (STARTED | INLINED));
        }
    }
}
