//! The frame that is waiting for code: the source of samples, and what a side exit hands to the interpreter.

use crate::engine::held;
use crate::lower::Samples;
use backend::{SavedRegisters, SpillArea};
use ir::{FrameState, Place, Slot, Type};
use vm::abi::ENV_WORDS;
use vm::{CallData, ControlFrame, Ec, Env, Pc, Value, sys};

pub struct LiveFrame<'a> {
    pub frame: ControlFrame,
    base: *mut Value,
    state: &'a FrameState<Place>,
    /// `None` for a frame that the VM hands over, which has all its values in itself.
    machine: Option<(&'a SavedRegisters, &'a SpillArea)>,
}

impl<'a> LiveFrame<'a> {
    /// Also makes the frame fit for the collector to see.
    ///
    /// # Safety
    /// `state` must describe the frame, whose operand stack starts at `base`, as it stands at `pc`.
    pub unsafe fn new(
        frame: ControlFrame,
        base: *mut Value,
        pc: Pc,
        state: &'a FrameState<Place>,
        machine: Option<(&'a SavedRegisters, &'a SpillArea)>,
    ) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            frame.set_pc(pc);
            frame.set_sp(base.add(state.stored.into()));
        }
        Self { frame, base, state, machine }
    }

    fn at(&self, place: Place) -> Value {
        let (registers, spill_area) = self.machine.expect("values are in places only between blocks");
        let bits = registers.read(place, spill_area);
        match place {
            Place::FloatRegister(_) | Place::Spill(_) if self.is_double(place) => {
                sys::rb_float_new(f64::from_bits(bits))
            }
            // SAFETY: the state says that a value is there.
            _ => unsafe { Value::from_bits(bits) },
        }
    }

    fn is_double(&self, place: Place) -> bool {
        self.state.slots.iter().any(|state| state.value == Some(place) && state.ty == Type::DOUBLE)
    }

    /// `None` for a local that the ISEQ does not have. An unboxed Float is boxed anew.
    pub fn value(&self, slot: Slot) -> Option<Value> {
        Some(match slot {
            Slot::Receiver => self.frame.receiver(),
            Slot::Local(index) if usize::from(index) >= self.frame.iseq().local_count() => return None,
            // SAFETY: the ISEQ has that local.
            Slot::Local(index) => unsafe { self.frame.env().local(u32::from(index) + ENV_WORDS as u32) },
            // SAFETY: the slot is stored.
            Slot::Stack(index) if index < self.state.stored => unsafe { self.base.add(index.into()).read() },
            Slot::Stack(_) => self.at(self.state.get(slot)?.value?),
        })
    }

    /// Stores the rest of the stack, so that the interpreter can go on.
    pub fn complete(&self) {
        // SAFETY: as in `new`. A compilation that was cut short may have left more.
        unsafe { self.frame.set_sp(self.base.add(self.state.stored.into())) };
        for state in self.state.slots.iter().filter(|state| !self.state.is_stored(state.slot)) {
            // Slots that share an unboxed Float must share its box.
            let twin =
                self.state.slots.iter().find(|other| other.value == state.value && !self.state.is_stored(other.slot));
            let value = match twin.map(|twin| twin.slot) {
                // SAFETY: an earlier turn stored that slot.
                Some(slot @ Slot::Stack(index)) if slot < state.slot => unsafe { self.base.add(index.into()).read() },
                _ => self.at(state.value.expect("a slot that is not stored has a place")),
            };
            // SAFETY: the slot is within the frame's stack.
            unsafe { self.frame.push(value) };
        }
    }

    /// Panics unless `known`, which is at most what the frame's own state says, is true of the frame.
    pub fn check(&self, known: &FrameState<Place>) {
        for state in known.slots.iter().filter(|state| state.ty != Type::DOUBLE) {
            let value = self.value(state.slot).expect("a context describes slots that exist");
            assert!(value == Value::UNDEF || Type::of(value).is(state.ty), "{state:?} is false of {value:?}");
            assert!(state.value.is_none_or(|place| self.at(place) == value), "{state:?} does not hold {value:?}");
        }
        assert!(known.receiver_shape.is_none_or(|shape| self.frame.receiver().shape() == Some(shape)), "wrong shape");
    }
}

impl Samples for LiveFrame<'_> {
    fn sample(&self, slot: Slot) -> Option<Value> {
        self.value(slot).inspect(|&sample| held::hold(sample))
    }

    fn local(&self, index: u32, level: u32) -> Value {
        // SAFETY: lowering passes on the operands of this ISEQ's instructions.
        unsafe { self.env().outer(level).local(index) }
    }

    fn env(&self) -> Env {
        self.frame.env()
    }

    fn warm(&self, site: CallData, receiver: Value) {
        // SAFETY: every native frame has room for a small one, and lowering has checked the method.
        unsafe { site.warm(Ec::current(), receiver) }
    }
}
