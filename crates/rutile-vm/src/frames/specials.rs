//! A frame's special variables, by the VM's keys: 0 for `$_`, 1 for `$~`, and the rest for its flip-flops.

use crate::abi::*;
use crate::handles::{Ec, Record, Value};
use crate::sys;

/// Sets `$~` to nil.
pub fn clear_last_match() {
    // SAFETY: `$~` may be nil.
    unsafe { sys::rb_backref_set(Value::NIL) }
}

impl Ec {
    /// The object that holds the current frame's, once one has been set.
    fn specials(self) -> Option<Value> {
        let env = self.frame().env().outermost();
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
