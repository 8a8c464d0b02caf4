//! Finding an ISEQ's unit. The VM's own ISEQs are the table: each has the address of its unit as its payload.

use super::Unit;
use crate::engine::budget::note_dead;
use crate::engine::code::{Generation, VersionId};
use crate::observe::stats::Counter;
use vm::{Iseq, IseqKind, Mark, PAYLOAD_ADDRESS, sys};

/// The right to look at units. The engine has the only one, and frees the unit of a live ISEQ only through it. So no
/// reference to a unit outlasts that unit.
pub struct Units(());

impl Units {
    pub(in crate::engine) fn new() -> Self {
        Self(())
    }

    pub fn get(&self, iseq: Iseq) -> Option<&Unit> {
        // SAFETY: only `create` sets the address. The ISEQ is alive, and `retire` needs `self`.
        unsafe { (iseq.payload() as *const Unit).as_ref() }
    }

    /// Marking reads the unit meanwhile only if the VM is called, which none of its methods does in the midst of a change.
    pub fn get_mut(&mut self, iseq: Iseq) -> Option<&mut Unit> {
        // SAFETY: as in `get`, and no other reference can be had without `self`.
        unsafe { (iseq.payload() as *mut Unit).as_mut() }
    }

    pub(in crate::engine) fn create(&mut self, iseq: Iseq, epoch: VersionId) -> &mut Unit {
        // A script's locals may be shared from the start, with a binding.
        if iseq.kind() == IseqKind::Script {
            iseq.add_marks(&[Mark::Escaped]);
        }
        // SAFETY: it is a unit.
        unsafe { iseq.set_payload(Box::into_raw(Box::new(Unit::new(iseq, epoch))) as usize) };
        &mut self[iseq]
    }

    /// Forgets the code of a generation that has been collected. The ISEQ must get hot again, unless it is running.
    ///
    /// # Safety
    /// `may_run` must be true of each generation in whose code a frame of it is waiting.
    pub(in crate::engine) unsafe fn retire(
        &mut self,
        iseq: Iseq,
        generation: Generation,
        may_run: impl Fn(Generation) -> bool,
    ) {
        iseq.forget_start();
        let Some(unit) = self.get_mut(iseq) else { return };
        // Nothing will remember that code has made these calls.
        unit.evict_bypassed(iseq, |_| true);
        if unit.retire(generation, may_run) {
            unit.weight = 0;
            // SAFETY: it is alive. It has just begun to hold objects strongly.
            return unsafe { sys::rb_gc_writebarrier_remember(iseq.value()) };
        }
        let has_escaped = iseq.has_mark(Mark::Escaped);
        // SAFETY: the caller's promise.
        unsafe { Unit::free(iseq) };
        iseq.forget_jit();
        if has_escaped {
            iseq.add_marks(&[Mark::Escaped]);
        }
    }
}

impl std::ops::Index<Iseq> for Units {
    type Output = Unit;

    fn index(&self, iseq: Iseq) -> &Unit {
        self.get(iseq).expect("the unit has been prepared")
    }
}

impl std::ops::IndexMut<Iseq> for Units {
    fn index_mut(&mut self, iseq: Iseq) -> &mut Unit {
        self.get_mut(iseq).expect("the unit has been prepared")
    }
}

/// The collector's hooks, which may run while the engine is busy.
impl Unit {
    /// # Safety
    /// The collector must be marking the ISEQ that has this payload.
    pub unsafe fn mark_payload(payload: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            ((payload & PAYLOAD_ADDRESS) as *const Self).as_ref().inspect(|unit| unit.mark(&vm::Marker::in_hook()))
        };
    }

    /// # Safety
    /// None of its code may run again, and nothing may refer to the unit, as when the collector frees `iseq`.
    pub unsafe fn free(iseq: Iseq) {
        if iseq.payload() != 0 {
            // SAFETY: `create` made the box, and the caller promises that nothing uses it any more.
            let unit = unsafe {
                let unit = Box::from_raw(iseq.payload() as *mut Self);
                iseq.set_payload(0);
                unit
            };
            Counter::FreedIseqs.add(1);
            note_dead(unit.weight().into());
        }
    }
}
