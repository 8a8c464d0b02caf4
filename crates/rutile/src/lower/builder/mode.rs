//! The seam between the builder and the two kinds of code that it builds.
//!
//! A *mode* is everything in which a block version (`lower::version`) and a region (`lower::region`) differ. The builder
//! and the lowerings reach theirs only through the traits here, and never ask which one it is.
//!
//! A mode calls back into the builder, which may call the mode again. So its methods take `&self`, and it keeps its
//! state in cells.

use super::frames::LoadKey;
use super::{Builder, Doubts};
use crate::lower::Try;
use crate::lower::call::NewFrame;
use crate::lower::profile::Answer;
use crate::observe::stats::Path;
use ir::{Attempt, BlockId, Exit, Graph, Op, Reason, Terminator, Test, Type, Val};
use vm::{Iseq, Method, Pc, Value};

pub trait Mode: AnswerSource + Speculation + Branching + FrameSync {
    fn capabilities(&self) -> Capabilities;
    /// `None` if every call is made as a call.
    fn inliner(&self) -> Option<&dyn Inliner>;

    /// Adds an operation where the code is being built.
    fn append(&self, graph: &mut Graph, op: Op, ty: Type) -> Val;
    /// Counts a lowering, once it is sure to be part of the finished code.
    fn count(&self, path: Path);

    /// The value that the code has already read from or written to this place.
    fn recall(&self, key: LoadKey) -> Option<Val>;
    fn remember(&self, key: LoadKey, value: Val);
    fn forget_loads(&self, is_stale: &dyn Fn(LoadKey) -> bool);
}

/// What a mode's code can do, where a lowering has to choose by it.
#[derive(Clone, Copy)]
pub struct Capabilities {
    /// How many slots of the operand stack may be missing from memory. This bounds the values that are live at once.
    pub unstored_slots: usize,
    /// An assignment may leave memory stale until something could see it. Otherwise it is written through.
    pub defers_stores: bool,
    /// The locals of outer environments have cells too. Otherwise they are loaded and stored where they are used.
    pub tracks_outer_locals: bool,
    /// A pending interrupt leaves the code. Otherwise another attempt at the instruction calls the VM.
    pub exits_on_interrupt: bool,
    /// A pass removes the objects that do not escape, so it pays to build them in IR.
    pub removes_allocations: bool,
    /// The root only stands for a frame that is waiting, and the code returns from the one above it.
    pub is_frameless: bool,
}

/// Where the answers to a lowering's questions come from: live samples, or the profile.
pub trait AnswerSource {
    /// The answer to go by, or `None` if the lowering should look at the samples. Only an answer that `is_useful` is
    /// given, and two that `agree` lead to the same code.
    fn recorded_answer(
        &self,
        b: &mut Builder,
        about: Option<Val>,
        is_useful: &dyn Fn(Answer) -> bool,
        agree: &dyn Fn(Answer, Answer) -> bool,
    ) -> Option<Try<Answer>>;
    /// Records an answer that the samples gave, or that was known.
    fn note(&self, b: &mut Builder, about: Option<Val>, answer: Answer);
    /// The answers that were recorded earlier, and that this code should allow for.
    fn notes(&self, b: &Builder, about: Option<Val>) -> Vec<Answer>;
    /// How often code of this kind has been thrown away for leaving at this instruction.
    fn failures(&self, b: &Builder, reason: Reason) -> usize;
    /// Records a call that can run Ruby code, for later decisions about inlining.
    fn note_call(&self, b: &mut Builder, is_to_c: bool);
}

/// What a failed guard and a deferral become.
pub trait Speculation {
    /// An exit for a guard whose failure calls for another `attempt` at the instruction.
    fn retry_exit(&self, b: &mut Builder, reason: Reason, attempt: Attempt) -> Exit;
    /// An exit that leaves the instruction to the tier below.
    fn side_exit(&self, b: &mut Builder, reason: Reason) -> Exit;
    /// Guards on the last answer. Where the test fails, `attempt` gets another.
    fn guard_answer(&self, b: &mut Builder, test: Test, reason: Reason, attempt: Attempt);
    /// Guards on a bet. Where the test fails, `attempt` makes none.
    fn guard_bet(&self, b: &mut Builder, test: Test, reason: Reason, attempt: Attempt);
    /// Whether a bet here needs code for losing it, so that an operation cannot make it through an exit of its own.
    fn expects_to_lose(&self, b: &Builder, reason: Reason) -> bool;
    /// Has the instruction lowered again, with new samples, once the test fails.
    fn defer_unless(&self, b: &mut Builder, test: Test);
    /// Boxes a double without allocating, if the mode will bet that it is a flonum.
    fn bet_on_flonum(&self, b: &mut Builder, double: Val) -> Option<Val>;
}

/// What a branch and a return become.
pub trait Branching {
    /// Polls for interrupts if a jump to `to` closes a loop, unless the mode finds its loops by itself.
    fn poll_before_jump(&self, b: &mut Builder, to: Pc);
    /// Goes on at `to`.
    fn go(&self, b: &mut Builder, to: Pc);
    /// Goes to `to` if the test passes, and to the next instruction if not.
    fn fork(&self, b: &mut Builder, test: Test, to: Pc);
    /// Pops the condition that `test` is about, and forks. `taking` is a condition for which the test passes.
    fn branch(&self, b: &mut Builder, test: Test, taking: Value, to: Pc);
    /// The cases are in order of their keys.
    fn switch(&self, b: &mut Builder, value: Val, cases: &[(i64, Pc)], default: Pc);
    /// Ends the path by leaving this code.
    fn terminate(&self, b: &mut Builder, terminator: Terminator);
}

/// How the VM's frames are brought up to date before something can see them.
pub trait FrameSync {
    /// Pushes the frames that are virtual. The current one's operand stack stays as it is.
    fn show_frames(&self, b: &mut Builder);
    /// Completes the frames, but for the current one's operand stack.
    fn store_locals(&self, b: &mut Builder);
    /// Stores the locals that other code can reach.
    fn store_shared_locals(&self, b: &mut Builder);
    /// Stores the locals that outlive a NoMemoryError. `handler` is the depth of the innermost frame that could rescue it.
    fn store_surviving_locals(&self, b: &mut Builder, handler: Option<u8>);
    /// Makes sure that the current frame's stack can grow to this many slots.
    fn need_room(&self, b: &mut Builder, slots: usize);

    /// Runs just before a call of C or Ruby code is added.
    fn before_call(&self, b: &mut Builder);
    /// Makes sure that a hook on the next allocation would see the frames that it sees in the interpreter.
    fn prepare_for_hooks(&self, b: &mut Builder);
    /// Makes sure that a hook would see this new object made here, and not by an exit at another line.
    fn keep_for_hooks(&self, b: &mut Builder, object: Val);
    /// The objects that must stay alive and in place across an allocation, which is either inline or in a call.
    fn pinned_by_allocation(&self, b: &mut Builder, is_inline: bool) -> Vec<Val>;
    /// Forgets what a collection could have changed.
    fn after_allocation(&self, b: &mut Builder);
}

pub type QuickPath<'a> = dyn Fn(&mut Builder, &Doubts) -> Option<Val> + 'a;

/// How a call is inlined. A lowering asks `wants_to_inline` or `can_inline` before it uses the rest.
pub trait Inliner {
    /// `passes_block` is for a call whose block can be inlined only if the callee is.
    fn wants_to_inline(&self, b: &Builder, iseq: Iseq, entry: Pc, passes_block: bool) -> bool;
    /// Goes on at `entry` in a virtual frame. The call's operands have been taken off the stack.
    fn inline(&self, b: &mut Builder, new: NewFrame, copy: u16, entry: Pc, params: &[Val]);
    /// Makes a call of a method that is not inlined without writing a frame, or declines. It passes no block, and
    /// `arguments` are the receiver and then the parameters.
    fn call_framelessly(&self, b: &mut Builder, callee: (Method, Iseq), arguments: &[Val], operands: usize) -> Try;
    /// Turns a `break` or a `return` in a block into a jump. It declines unless the target is among the inlined frames.
    fn throw_directly(&self, b: &mut Builder, state: u32) -> Try;
    /// Has `then` finish the instruction where the test passes. Returns whether there is a path where it does not.
    fn aside(&self, b: &mut Builder, test: Test, then: Box<dyn FnOnce(&mut Builder) + '_>) -> bool;
    /// Emits a quick path and a slow one for where that gives up, and joins the two and their values. Neither may change a
    /// variable or push a frame.
    fn either(&self, b: &mut Builder, quick: &QuickPath, slow: &dyn Fn(&mut Builder) -> Option<Val>) -> Option<Val>;
    /// Goes on where the test passes, and returns the empty block for where it does not.
    fn branch_off(&self, b: &mut Builder, test: Test) -> BlockId;
    /// The block that a `yield` for the method `level` blocks out calls, if the code's entry has checked that.
    fn block_of_root(&self, b: &Builder, level: u32) -> Option<Iseq>;
    /// Reports the block that such a `yield` was seen to call, so that the entry can check for it instead.
    fn consider_block_of_root(&self, b: &Builder, level: u32, block: Iseq);
    /// Whether the inlined `sum` that is the current frame adds Floats. With `does`, it is known to from now on.
    fn sums_floats(&self, b: &Builder, does: bool) -> bool;
}

/// What lowerings may ask of the mode. The traits above describe the methods of the same names.
impl Builder<'_> {
    /// Whether a frame is waiting for this code, so that `sample` and `samples` have live values to give.
    pub fn has_samples(&self) -> bool {
        self.oracle.samples().is_some()
    }

    pub fn removes_allocations(&self) -> bool {
        self.capabilities.removes_allocations
    }

    /// Whether a poll here is a call of the VM, after which the instruction cannot start over.
    pub fn polls_by_calling(&self) -> bool {
        !self.capabilities.exits_on_interrupt && !self.may_bet()
    }

    /// Counts a lowering, so that a test can tell which one ran.
    pub fn count(&mut self, path: Path) {
        self.mode.count(path);
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        self.mode.terminate(self, terminator);
    }

    pub fn show_frames(&mut self) {
        if self.frame.is_virtual() {
            self.mode.show_frames(self);
        }
    }

    pub fn store_locals(&mut self) {
        self.mode.store_locals(self);
    }

    pub fn store_shared_locals(&mut self) {
        self.mode.store_shared_locals(self);
    }

    pub fn need_room(&mut self, slots: usize) {
        self.mode.need_room(self, slots);
    }
}
