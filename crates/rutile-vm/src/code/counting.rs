//! The interpreter's count of an ISEQ's calls and of the turns of its loops, and the way out of a loop that it is
//! running.
//!
//! The VM counts calls, and asks for code when a count reaches one. It does not count turns. So a loop's backward
//! branch is given its `trace_` form, which first calls `vm_trace`, and that call is led to us. The branch has no event
//! to fire.

use std::cell::Cell;
use std::sync::LazyLock;

use super::decode;
use crate::abi::*;
use crate::handles::{ControlFrame, Ec, Iseq, Pc, Record, Value};
use crate::sys::{self, detoured};

/// The addresses of the interpreter's code for one kind of branch, which bytecode holds in place of an opcode.
#[derive(Clone, Copy)]
struct BranchHandlers {
    plain: usize,
    traced: usize,
}

static BRANCHES: LazyLock<[BranchHandlers; 4]> = LazyLock::new(|| {
    ["jump", "branchif", "branchunless", "branchnil"]
        .map(|name| BranchHandlers { plain: decode::handler(name, false), traced: decode::handler(name, true) })
});

/// Where the interpreter's code for each traced branch starts.
pub fn traced_branches() -> [usize; 4] {
    BRANCHES.map(|branch| branch.traced)
}

/// The ISEQ has a loop, and this VM's calls of `vm_trace` are not ours.
pub struct Uncounted;

impl Iseq {
    pub fn has_entry(self) -> bool {
        self.body().get(BODY_JIT_ENTRY) != 0
    }

    /// Gives the VM what to call for a new frame, and for one that goes on after a raise or a throw. Zero is nothing.
    ///
    /// # Safety
    /// Each must be zero, or a function that runs a frame as the VM expects of a JIT.
    pub unsafe fn set_entries(self, [start, resume]: [usize; 2]) {
        self.body().set(BODY_JIT_ENTRY, start);
        self.body().set(BODY_JIT_EXCEPTION, resume);
    }

    /// Leaves its frames to the interpreter.
    pub fn clear_entries(self) {
        // SAFETY: both are zero.
        unsafe { self.set_entries([0; 2]) };
        self.forget_start();
    }

    /// Whether its count has been started.
    pub fn is_counted(self) -> bool {
        self.jit_words().get(BODY_ASKED) != 0
    }

    /// Makes the count run out after this many more calls and turns, or as many raises and throws.
    pub fn wait(self, runs: u32) {
        self.wait_anew(runs);
        self.jit_words().set(BODY_ASKED, 1);
    }

    /// This is `wait`, but afterwards it will be as if the count had not been started.
    pub fn wait_anew(self, runs: u32) {
        for counter in [BODY_ENTRY_CALLS, BODY_EXCEPTION_CALLS] {
            self.body().set(counter, 1_u64.wrapping_sub(runs.into()));
        }
        self.jit_words().set(BODY_ASKED, 0);
    }

    /// Returns whether the count has run out.
    #[inline]
    pub fn count_run(self) -> bool {
        let count = self.body().get(BODY_ENTRY_CALLS).wrapping_add(1);
        self.body().set(BODY_ENTRY_CALLS, count);
        count == 1
    }

    pub fn count_turns(self) -> Result<(), Uncounted> {
        if detoured::vm_trace.is_bound() {
            self.rewrite_back_edges(|branch| branch.traced);
        } else if self.back_edges().next().is_some() {
            return Err(Uncounted);
        }
        Ok(())
    }

    pub fn stop_counting_turns(self) {
        self.rewrite_back_edges(|branch| branch.plain);
    }

    fn words(&self) -> &[Cell<usize>] {
        let count = self.end().map_or(0, |end| end.0.into());
        // SAFETY: the bytecode is that long. It stays in place while the ISEQ lives.
        unsafe { std::slice::from_raw_parts(self.address_of(Pc::START) as *const Cell<usize>, count) }
    }

    /// The backward branches that have no event. Finding them needs no decoding: the only operand that is ever negative
    /// and not a literal is a branch's offset, and before a literal comes no operand that could be a code address.
    fn back_edges(&self) -> impl Iterator<Item = (Pc, BranchHandlers)> {
        let pairs = self.words().windows(2).zip((0..).map(Pc));
        pairs.filter(|(pair, _)| pair[1].get().cast_signed() < 0).filter_map(move |(pair, pc)| {
            let branch = BRANCHES.into_iter().find(|branch| [branch.plain, branch.traced].contains(&pair[0].get()))?;
            (self.events_at(pc) == 0).then_some((pc, branch))
        })
    }

    fn rewrite_back_edges(self, form: impl Fn(BranchHandlers) -> usize) {
        self.back_edges().for_each(|(pc, branch)| self.words()[usize::from(pc.0)].set(form(branch)));
    }
}

impl ControlFrame {
    /// Returns whether the count has run out.
    ///
    /// # Safety
    /// The frame's pc must be at a branch.
    #[inline]
    pub unsafe fn count_turn(self) -> bool {
        // SAFETY: a branch has one operand, its offset.
        let is_backward = unsafe { (self.get(CFP_PC) as *const isize).add(1).read() } < 0;
        is_backward && self.get(CFP_ISEQ).count_run()
    }
}

impl Ec {
    /// Has the VM hand the current frame to its ISEQ's entry for raises and throws, by a `break` to that very frame.
    /// The VM pushes a break's value, so that is the word taken off the top. It returns if the `break` would clear
    /// `$!`.
    ///
    /// # Safety
    /// The frame must be complete, and no Rust frame may own anything.
    pub unsafe fn resume_natively(self) {
        let frame = self.frame();
        if self.get(EC_ERROR) != Value::NIL {
            return;
        }
        // SAFETY: the caller's promise. Under an empty stack is the last word of an environment. The VM keeps room for
        // one more frame, and reads the throw's data from there before anything can collect.
        unsafe {
            let data = (frame.address() as *mut usize).sub(THROW_WORDS);
            data.add(THROW_VALUE_WORD).write(frame.peek(0).bits() as usize);
            data.add(THROW_FRAME_WORD).write(frame.address());
            frame.set_sp(frame.sp().sub(1));
            self.set(EC_ERROR, Value::from_bits(data as u64));
            sys::rb_jump_tag(THROW_BREAK);
        }
    }
}
