//! What a raise or a throw means for each frame that it comes to.

use super::FrameStart;
use crate::abi::*;
use crate::code::Clause;
use crate::handles::{ControlFrame, Ec, Env, Record, Value};
use crate::state::is_multi_ractor;

/// Something that is on its way out of the current frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Throw {
    Exception,
    /// This frame is to return.
    Return(ControlFrame),
    /// This frame's call is to end.
    Break(ControlFrame),
    /// A `throw` to a `catch`, or the end of a thread. Only `ensure` clauses notice it.
    Passing,
}

/// What stops a throw at some frame.
#[derive(Clone, Copy)]
pub enum Obstacle {
    Target,
    Clause(Clause),
    /// Only the VM knows what to do there.
    Unusual,
}

/// The object that carries a `return`, a `break` or the like.
#[derive(Clone, Copy)]
pub struct ThrowData(*mut usize);

impl ThrowData {
    /// # Safety
    /// The value must be on its way as a `return` or a `break`, or be one of the VM's internal objects in `ensure`.
    pub unsafe fn of(value: Value) -> Self {
        Self(value.bits() as *mut usize)
    }

    fn word(self, index: usize) -> usize {
        // SAFETY: each caller names one of its words.
        unsafe { self.0.add(index).read() }
    }

    fn set_word(self, index: usize, word: usize) {
        // SAFETY: likewise, and none of those is a reference.
        unsafe { self.0.add(index).write(word) }
    }

    pub fn value(self) -> Value {
        Value(self.word(THROW_VALUE_WORD) as u64)
    }

    /// Turns a `return` into a `break` to the caller, as the VM does at a frame that does not end its loop.
    pub fn pass_to_caller_of(self, frame: ControlFrame) {
        self.set_word(THROW_FRAME_WORD, frame.below().address());
        self.set_word(THROW_STATE_WORD, THROW_BREAK as usize);
    }

    /// Only the first method or block that a `break` leaves shows the value in its event.
    pub fn note_frame_left(self) {
        self.set_word(0, self.word(0) | THROW_CONSUMED as usize);
    }
}

impl Throw {
    /// The kind of throw that goes on with this, which `rb_vm_throw` has returned.
    #[inline]
    pub fn state_of(thrown: Value) -> u32 {
        match thrown {
            _ if thrown.as_fixnum().is_some() => THROW_FATAL,
            _ if thrown.is_static_symbol() || thrown.is(BuiltinType::SYMBOL) => THROW_TO_CATCH,
            // SAFETY: it is an internal object.
            _ if thrown.is(BuiltinType::INTERNAL) => unsafe { ThrowData::of(thrown) }.word(THROW_STATE_WORD) as u32,
            _ => THROW_EXCEPTION,
        }
    }

    /// `None` for `retry`, and for a jump out of a clause to a loop around it.
    ///
    /// # Safety
    /// `thrown` must be on its way, in this state.
    #[inline]
    pub unsafe fn of(state: u32, thrown: Value) -> Option<Self> {
        // SAFETY: the caller's promise. The target is on the stack.
        let target = || unsafe { ControlFrame::at(ThrowData::of(thrown).word(THROW_FRAME_WORD)) };
        match state {
            THROW_EXCEPTION => Some(Self::Exception),
            THROW_RETURN => target().map(Self::Return),
            THROW_BREAK => target().map(Self::Break),
            THROW_TO_CATCH | THROW_FATAL => Some(Self::Passing),
            _ => None,
        }
    }

    /// What the current frame's `throw` instruction starts, if it is a plain `return` or `break` that has a place to go.
    #[inline]
    pub fn started_by(ec: Ec, state: u32) -> Option<Self> {
        let (frame, env) = (ec.frame(), ec.frame().env());
        let owner_of = |env: Env| ec.frames_from(Some(frame)).find(|frame| frame.env() == env);
        match state {
            THROW_RETURN => {
                let home = env.and_outer().find(|env| env.has(FRAME_LAMBDA | ENV_LOCAL))?;
                (home.has(FRAME_LAMBDA) || home.kind() == FRAME_METHOD).then(|| owner_of(home))?.map(Self::Return)
            }
            THROW_BREAK if env.kind() == FRAME_BLOCK && env.has(FRAME_LAMBDA) => Some(Self::Return(frame)),
            THROW_BREAK if env.kind() == FRAME_BLOCK => {
                let home = owner_of(env.parent()?).filter(|home| !home.is_c())?;
                home.iseq().awaits_break(frame.iseq(), home.get(CFP_PC)).then_some(Self::Break(home))
            }
            _ => None,
        }
    }

    /// `None` if the frame is only dropped. `may_finish` says whether it may be one that ends a loop of the interpreter.
    #[inline(always)]
    pub fn obstacle_at(self, frame: ControlFrame, may_finish: bool) -> Option<Obstacle> {
        let env = frame.env();
        if (env.has(FRAME_FINISH) && !may_finish) || matches!(env.kind(), FRAME_CLASS | FRAME_DUMMY) {
            return Some(Obstacle::Unusual);
        }
        if env.has(FRAME_C) {
            return None;
        }
        if self == Self::Break(frame) {
            return Some(Obstacle::Target);
        }
        let clause = || frame.get(CFP_ISEQ).clause_at(frame.get(CFP_PC), self == Self::Exception);
        match if env.has(FRAME_LACKS_CLAUSES) { None } else { clause() } {
            Some(clause) if frame.has_room_for(clause) => Some(Obstacle::Clause(clause)),
            Some(_) => Some(Obstacle::Unusual),
            None => (self == Self::Return(frame)).then_some(Obstacle::Target),
        }
    }
}

impl ControlFrame {
    #[inline]
    fn has_room_for(self, Clause { iseq, depth, .. }: Clause) -> bool {
        let slots = || depth + iseq.local_count() + ENV_WORDS as usize + iseq.stack_max();
        iseq.has_body() && self.sp().wrapping_add(slots()) as usize + 3 * (CFP_SIZE as usize) < self.address()
    }

    /// Whether a throw that leaves it fires an event with a value.
    pub fn is_method_or_block(self) -> bool {
        matches!(self.env().kind(), FRAME_METHOD | FRAME_BLOCK)
    }
}

impl Ec {
    /// Whether frames can be dropped without the VM, which would also fire events, take interrupts, and get over a lack
    /// of memory or of stack.
    #[inline]
    pub fn may_unwind_quietly(self) -> bool {
        !(is_multi_ractor() || self.get(EC_RAISED) != 0 || self.is_interrupted() || self.hears_returns())
    }

    /// What is on its way, or nil.
    #[inline]
    pub fn thrown(self) -> Value {
        self.get(EC_ERROR)
    }

    /// # Safety
    /// It must be nil, or what the VM is about to be thrown.
    #[inline]
    pub unsafe fn set_thrown(self, thrown: Value) {
        self.set(EC_ERROR, thrown);
    }

    /// Drops the frames above this one.
    ///
    /// # Safety
    /// Nothing may go on with those.
    #[inline]
    pub unsafe fn drop_frames_above(self, frame: ControlFrame) {
        self.set(EC_CFP, frame);
    }

    /// Pushes the frame of one of the current frame's clauses.
    ///
    /// # Safety
    /// The clause must be the frame's obstacle to what is thrown.
    pub unsafe fn start_clause(self, clause: Clause, thrown: Value) {
        let frame = self.frame();
        let special = frame.env().address() as u64 | POINTER_TAG;
        let new = FrameStart {
            iseq: clause.iseq,
            receiver: frame.receiver(),
            owner: Value::FALSE,
            special,
            flags: FRAME_CLAUSE | clause.iseq.frame_flags(),
        };
        frame.set(CFP_PC, clause.resume);
        // SAFETY: the caller's promise. A clause's first local is what was thrown, and the stack has room for it all.
        unsafe {
            frame.set_sp(frame.base().add(clause.depth));
            frame.push(thrown);
            let is_pushed = self.push_frame(new, 1);
            debug_assert!(is_pushed);
        }
    }
}
