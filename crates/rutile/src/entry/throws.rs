//! Raises and throws, which keep the native frames that survive them.
//!
//! A frame that native code has called records where its return address is on the machine's stack. So once it is known
//! which frame goes on, the machine's stack can be cut back to there. The search crosses entries, as long as no other tag
//! lies between them. Whatever is unusual is thrown on to the VM, which drops that entry's native frames.

use super::frames::TwoWords;
use crate::observe::stats::Path;
use crate::runtime::iterators;
use backend::masm::{MacroAssembler, Masm};
use vm::abi::FRAME_FINISH;
use vm::{Clause, ControlFrame, Ec, EntryTag, Obstacle, Throw, ThrowData, Value, sys};

/// A value to return from the native frame at this address, or `UNDEF` to go on with the current frame on top of that one.
type Arrival = TwoWords<Value, usize>;

/// A throw that stops above this many frames without native ones goes to the VM. Otherwise each later throw among them
/// would search them all again.
const LOST_FRAME_LIMIT: usize = 32;

/// A frame on a throw's way.
#[derive(Clone, Copy)]
struct Station {
    frame: ControlFrame,
    entry: EntryTag,
    /// The entry's native frames are intact from this address up.
    floor: usize,
}

impl Station {
    /// Where the frame's return address is, if native code is waiting there for its result.
    #[inline]
    fn native_frame(self) -> Option<usize> {
        let outermost = self.entry.entry_frame().wrapping_add_signed(Masm::OUTERMOST_FRAME as isize);
        if self.frame == self.entry.outermost() {
            return Some(outermost);
        }
        let address = self.frame.callers_stack_pointer()?.wrapping_sub(Masm::native_call_size() as usize);
        (self.floor..outermost).contains(&address).then_some(address)
    }

    #[inline]
    fn is_near_native_frame(mut self) -> bool {
        for _ in 0..LOST_FRAME_LIMIT {
            if self.native_frame().is_some() {
                return true;
            }
            if self.frame.is_dummy() {
                break;
            }
            self.frame = self.frame.caller();
        }
        false
    }

    /// Follows the throw to its first obstacle, or else to the outermost frame of the last entry before another tag.
    #[inline(always)]
    fn follow(mut self, throw: Throw, mut leave: impl FnMut(ControlFrame)) -> (Self, Option<Obstacle>) {
        loop {
            let is_outermost = self.frame.address() >= self.entry.outermost().address();
            if let Some(obstacle) = throw.obstacle_at(self.frame, is_outermost) {
                return (self, Some(if self.is_near_native_frame() { obstacle } else { Obstacle::Unusual }));
            }
            let mut is_left = true;
            if is_outermost {
                let Some(next) = self.entry.next() else { return (self, None) };
                // An entry that is not direct, and is within another, runs a frame of that other after a deoptimization.
                is_left = self.entry.is_direct();
                (self.entry, self.floor) = (next, self.entry.entry_frame());
            }
            if is_left {
                leave(self.frame);
                self.frame = self.frame.caller();
            }
        }
    }

    /// Drops all that is above the frame, and ends the throw.
    #[inline(always)]
    unsafe fn arrive(self, ec: Ec) {
        Path::KeptFrames.set(Path::KeptFrames.get() + 1);
        // SAFETY: the caller's promise.
        unsafe {
            ec.drop_frames_above(self.frame);
            ec.set_thrown(Value::NIL);
            self.entry.reinstate(ec);
        }
    }

    /// Ends a `return` or a `break` that has come from `origin` to this frame, its target.
    #[inline(always)]
    unsafe fn deliver(mut self, ec: Ec, throw: Throw, origin: ControlFrame, value: Value) -> Arrival {
        // SAFETY: the caller's promise. A frame has room for the result of its call.
        unsafe {
            // Either way, one frame's call gives the value.
            let callee = if throw == Throw::Return(self.frame) {
                let callee = self;
                self.frame = self.frame.caller();
                Some(callee)
            } else {
                // Native turns expect that their block may return with the loop's frames gone.
                let mut callees =
                    (1..).map_while(|depth| (self.frame.inner(depth - 1) != origin).then(|| self.frame.inner(depth)));
                let callee = callees.find(|frame| !frame.has_private_pc(iterators::continuation()));
                callee.map(|frame| Self { frame, ..self })
            };
            let waiting = callee.and_then(Self::native_frame);
            self.arrive(ec);
            waiting.map_or_else(
                || {
                    self.frame.push(value);
                    self.go_on()
                },
                |address| TwoWords(value, address),
            )
        }
    }

    /// Starts one of this frame's clauses, which is given what is thrown.
    #[inline(always)]
    unsafe fn start_clause(self, ec: Ec, throw: Throw, clause: Clause, thrown: Value) -> Arrival {
        // SAFETY: the caller's promise.
        unsafe {
            if throw == Throw::Return(self.frame) && !self.frame.env().has(FRAME_FINISH) {
                ThrowData::of(thrown).pass_to_caller_of(self.frame);
            }
            self.arrive(ec);
            ec.start_clause(clause, thrown);
        }
        self.go_on()
    }

    /// Finds the nearest frame whose caller is waiting natively. It and those above it go on in tier 1.
    fn go_on(mut self) -> Arrival {
        loop {
            if let Some(address) = self.native_frame() {
                self.frame.set_callers_stack_pointer(address + Masm::native_call_size() as usize);
                return TwoWords(Value::UNDEF, address);
            }
            // Its native frame is lost, and the place will be used again.
            if self.frame.callers_stack_pointer().is_some() {
                self.frame.mark_started();
            }
            self.frame = self.frame.caller();
        }
    }

    /// Leaves the rest of the throw to the VM, from this frame on.
    #[cold]
    unsafe fn give_up(self, ec: Ec, state: u32) -> Arrival {
        let outermost = Self { frame: self.entry.outermost(), ..self };
        // SAFETY: the caller's promise.
        unsafe {
            ec.drop_frames_above(self.frame);
            self.entry.withdraw(ec);
            if !self.entry.is_direct() {
                sys::rb_jump_tag(state);
            }
            let result = ec.throw_in_new_loop(state);
            self.entry.reinstate(ec);
            TwoWords(result, outermost.native_frame().unwrap_unchecked())
        }
    }
}

/// For the `throw` instruction, whose operand is on top of the current frame's stack.
///
/// # Safety
/// Only the routine for throws may call this. `floor` is its stack pointer.
pub unsafe extern "C" fn throw(ec: Ec, state: Value, floor: usize) -> Arrival {
    let frame = ec.frame();
    // SAFETY: the caller's promise. Nothing here is owned.
    unsafe {
        let (state, value) = (state.as_fixnum().unwrap_unchecked() as u32, frame.peek(0));
        frame.set_sp(frame.sp().sub(1));
        if let Some(entry) = ec.entry_tag()
            && ec.may_unwind_quietly()
            && let Some(throw) = Throw::started_by(ec, state)
        {
            match (Station { frame, entry, floor }).follow(throw, drop) {
                // A throw that meets nothing on its way needs no object to carry it.
                (stop, Some(Obstacle::Target)) => return stop.deliver(ec, throw, frame, value),
                (stop, Some(Obstacle::Clause(clause))) if matches!(throw, Throw::Return(_)) => {
                    return stop.start_clause(ec, throw, clause, sys::rb_vm_throw(ec, frame, state, value));
                }
                _ => {}
            }
        }
        // A clause passes on what it was given, in no state of its own.
        let thrown = if state == 0 { value } else { sys::rb_vm_throw(ec, frame, state, value) };
        ec.set_thrown(thrown);
        unwind(ec, Throw::state_of(thrown), floor)
    }
}

/// For a jump that has come to an entry's tag.
///
/// # Safety
/// Only the landing routine may call this. `floor` is its stack pointer.
pub unsafe extern "C" fn land(ec: Ec, floor: usize) -> Arrival {
    // SAFETY: the caller's promise.
    unsafe { unwind(ec, ec.entry_tag().unwrap_unchecked().state(), floor) }
}

#[inline(never)]
unsafe fn unwind(ec: Ec, state: u32, floor: usize) -> Arrival {
    let (frame, thrown) = (ec.frame(), ec.thrown());
    // SAFETY: the caller's promise. What is thrown is in that state.
    unsafe {
        let Some(entry) = ec.entry_tag() else {
            sys::rb_jump_tag(state);
            unreachable!("the jump does not return");
        };
        let start = Station { frame, entry, floor };
        let Some(throw) = Throw::of(state, thrown).filter(|_| ec.may_unwind_quietly()) else {
            return start.give_up(ec, state);
        };
        let leave = |frame: ControlFrame| {
            if matches!(throw, Throw::Break(_)) && frame.is_method_or_block() {
                ThrowData::of(thrown).note_frame_left();
            }
        };
        match start.follow(throw, leave) {
            (stop, Some(Obstacle::Target)) => stop.deliver(ec, throw, frame, ThrowData::of(thrown).value()),
            (stop, Some(Obstacle::Clause(clause))) => stop.start_clause(ec, throw, clause, thrown),
            (stop, None) if stop.entry.is_direct() => {
                leave(stop.frame);
                ec.drop_frames_above(stop.frame.caller());
                stop.entry.withdraw(ec);
                sys::rb_jump_tag(state);
                unreachable!("the jump does not return");
            }
            (stop, None | Some(Obstacle::Unusual)) => stop.give_up(ec, state),
        }
    }
}
