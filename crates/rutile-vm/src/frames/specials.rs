//! A frame's special variables, by the VM's keys: 0 for `$_`, 1 for `$~`, and the rest for its flip-flops.

use crate::abi::*;
use crate::handles::{Ec, Env, Record, Value};
use crate::sys;

/// Sets `$~` to nil.
#[inline]
pub fn clear_last_match() {
    // SAFETY: `$~` may be nil.
    unsafe { LastMatch::find().set(Value::NIL) }
}

/// Where a C function's `$~` is, until a frame is pushed or popped.
#[derive(Clone, Copy)]
pub enum LastMatch {
    HeldBy(Value),
    /// The frame has no holder yet.
    Unset,
    /// Only the VM knows.
    Elsewhere,
}

impl LastMatch {
    #[inline(always)]
    pub fn find() -> Self {
        let holder = Ec::of_sole_ractor().and_then(Ec::specials_of_caller);
        holder.map_or(Self::Elsewhere, |holder| holder.map_or(Self::Unset, Self::HeldBy))
    }

    #[inline(always)]
    pub fn get(self) -> Value {
        match self {
            Self::HeldBy(holder) => holder.get(SPECIALS[1]),
            Self::Unset => Value::NIL,
            Self::Elsewhere => sys::rb_backref_get(),
        }
    }

    /// Unlike the VM, this makes no holder for nil.
    ///
    /// # Safety
    /// The value must be nil or a MatchData.
    #[inline(always)]
    pub unsafe fn set(self, value: Value) {
        match self {
            Self::HeldBy(holder) => {
                holder.set(SPECIALS[1], value);
                holder.note_reference(value);
            }
            Self::Unset if value == Value::NIL => {}
            // SAFETY: the caller's promise.
            _ => unsafe { sys::rb_backref_set(value) },
        }
    }
}

impl Ec {
    /// The object that holds the current frame's, once one has been set.
    fn specials(self) -> Option<Value> {
        self.specials_in(self.frame().env().outermost())
    }

    /// The holder of the nearest frame that runs bytecode, unless anything but C methods lies above that frame.
    #[inline]
    fn specials_of_caller(self) -> Option<Option<Value>> {
        let mut frame = self.frame();
        loop {
            match frame.env().get(ENV_FLAGS) & (FRAME_KIND | FRAME_C) {
                kind if kind == FRAME_CFUNC | FRAME_C => frame = frame.below(),
                kind if kind & FRAME_C != 0 || kind == FRAME_DUMMY || frame.get(CFP_PC) == 0 => return None,
                _ => return Some(self.specials_in(frame.env().outermost())),
            }
        }
    }

    #[inline]
    fn specials_in(self, env: Env) -> Option<Value> {
        let holder = if self.get(EC_ROOT_ENV) == Some(env) { self.get(EC_ROOT_SPECIALS) } else { env.get(ENV_METHOD) };
        holder.is_internal(IMEMO_SPECIALS).then_some(holder)
    }

    pub fn special(self, key: usize) -> Value {
        let Some(holder) = self.specials() else { return Value::NIL };
        let field = holder.get(SPECIALS[key.min(FIRST_FLIP_FLOP)]);
        let Some(index) = key.checked_sub(FIRST_FLIP_FLOP) else { return field };
        field.as_array().and_then(|states| states.get(index)).unwrap_or(Value::NIL)
    }

    /// # Safety
    /// The key and the value must be those of a `setspecial` instruction.
    pub unsafe fn set_special(self, key: usize, value: Value) {
        // SAFETY: `$~` is given the value that it has. That makes the holder, if need be.
        unsafe { sys::rb_backref_set(sys::rb_backref_get()) };
        let holder = self.specials().expect("`$~` has just been set");
        let field = SPECIALS[key.min(FIRST_FLIP_FLOP)];
        let store = |value| {
            holder.set(field, value);
            holder.note_reference(value);
        };
        let Some(index) = key.checked_sub(FIRST_FLIP_FLOP) else { return store(value) };
        // SAFETY: no items are read for the empty array, and nothing else can reach or freeze it.
        unsafe {
            if holder.get(field) == Value::NIL {
                store(sys::rb_ary_new_from_values(0, std::ptr::null()));
            }
            sys::rb_ary_store(holder.get(field), index as i64, value);
        }
    }
}
