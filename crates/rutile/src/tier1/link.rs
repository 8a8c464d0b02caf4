//! Tier 1's answers to the front end's questions, and to the back end's.

use std::cell::RefCell;

use rustc_hash::FxHashSet;

use super::context::Context;
use super::live::{self, LiveFrame};
use super::space::Stub;
use super::unit::Unit;
use super::version::{self, Choice};
use super::{Destination, Event, Jit, notify, referents};
use crate::backend::{Branch, CodeOffset, Linker, Patchable, SideExit};
use crate::ir::{Edge, EdgeKind, FrameState, Place, Reason, Slot};
use crate::lower::{Dependency, Oracle, Samples};
use crate::profile::Profile;
use crate::stats::Counter;
use crate::vm::{CallData, Class, Ec, Env, Heap, Iseq, Pc, Value, VirtualFrames};

/// The compilation of one block, or one region.
pub struct Session<'a> {
    pub jit: &'a mut Jit,
    /// `None` for a region.
    pub live: Option<&'a LiveFrame<'a>>,
    pub iseq: Iseq,
    pub unit: &'a Unit,
    pub copy: u16,
    /// False where code has been invalidated too often to assume anything again.
    pub is_stable: bool,
    /// Whether a profiler had taken a sample when this began.
    pub is_sampled: bool,
    pub dependencies: FxHashSet<Dependency>,
}

impl Samples for LiveFrame<'_> {
    fn sample(&self, slot: Slot) -> Option<Value> {
        self.value(slot).inspect(|&sample| live::hold(sample))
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

impl Oracle for Session<'_> {
    fn samples(&self) -> Option<&dyn Samples> {
        self.live.map(|live| live as &dyn Samples)
    }

    fn profile(&self, iseq: Iseq) -> Option<&RefCell<Profile>> {
        Unit::of(iseq).filter(|unit| self.jit.may_optimize_in(unit) && !unit.is_declined.get()).map(Unit::profile)
    }

    fn copy(&self) -> u16 {
        self.copy
    }

    fn hold(&mut self, sample: Value) {
        live::hold(sample);
    }

    fn keep(&mut self, object: Value) {
        if referents::is_mortal(object) {
            self.unit.keep(self.iseq, object);
            self.dependencies.insert(Dependency::on_life_of(object));
        }
    }

    fn may_specialise_for(&self, class: Class) -> bool {
        self.is_stable || !referents::is_mortal(class.value())
    }

    fn new_cache(&mut self) -> usize {
        self.unit.new_cache()
    }

    fn depend(&mut self, dependency: Dependency) -> bool {
        let holds = self.is_stable
            && !matches!(dependency, Dependency::NoSingleton(class) if self.jit.assumptions.may_have_singletons(class));
        if holds {
            self.dependencies.insert(dependency);
            dependency.key().into_iter().for_each(|object| self.keep(object));
        }
        holds
    }

    fn has_private_locals(&self, iseq: Iseq) -> bool {
        Unit::of(iseq).is_some_and(|unit| unit.has_private_locals.get())
    }

    fn is_single_ractor(&self) -> bool {
        self.jit.assumptions.is_single_ractor()
    }

    fn leave_to_vm(&mut self, iseq: Iseq, pc: Pc) {
        if !self.leaves_to_vm(iseq, pc) {
            self.jit.unit(iseq).add_dynamic_site(pc);
            notify(Event::SiteLeftToVm(iseq));
        }
    }

    fn leaves_to_vm(&self, iseq: Iseq, pc: Pc) -> bool {
        Unit::of(iseq).is_some_and(|unit| unit.is_dynamic_site(pc))
    }

    /// A dump shows the code that users get, and in a region the checks would hinder the passes.
    fn checks_claims(&self) -> bool {
        cfg!(debug_assertions) && !self.jit.options.dump_ir && self.live.is_some()
    }

    fn instruction_counter(&self) -> Option<usize> {
        self.jit.options.stats.then(|| Counter::NativeInstructions.address())
    }

    fn is_sampled(&self) -> bool {
        self.is_sampled
    }

    fn store_list(&mut self, list: VirtualFrames) -> usize {
        self.unit.store_list(list)
    }

    fn is_join(&self, iseq: Iseq, pc: Pc) -> bool {
        Unit::of(iseq).is_some_and(|unit| unit.flow.is_join(pc))
    }

    fn is_live(&self, iseq: Iseq, pc: Pc, slot: Slot) -> bool {
        Unit::of(iseq).is_none_or(|unit| unit.flow.liveness(iseq, pc)(slot))
    }

    fn is_warm(&self, iseq: Iseq) -> bool {
        Unit::of(iseq).is_some_and(|unit| self.jit.is_warm(unit))
    }

    fn copy_for(&mut self, iterator: Iseq, block: Iseq) -> u16 {
        self.jit.unit(iterator).copy_for(block)
    }
}

impl Session<'_> {
    fn destination(&mut self, pc: Pc, copy: u16, state: FrameState<Place>, shared: bool) -> Destination {
        Destination { pc, copy, context: self.jit.contexts.intern(&Context { state, shared }) }
    }

    /// Code that the edge can lead straight to.
    fn existing(&self, iseq: Iseq, pc: Pc, copy: u16, state: &FrameState<Place>) -> Option<CodeOffset> {
        let unit = Unit::of(iseq).filter(|unit| !unit.versions(pc, copy).is_empty())?;
        let mut state = state.clone();
        self.jit.refresh(unit, &mut state);
        match self.jit.choose(iseq, unit, pc, copy, &state) {
            Choice::Existing(id, version) if version::needs_no_glue(&version, &state) => Some(self.jit.block(id).start),
            _ => None,
        }
    }
}

impl Linker for Session<'_> {
    fn heap(&self) -> Option<Heap> {
        self.jit.heap.filter(|_| self.is_single_ractor())
    }

    /// An exit needs only the values that are not in the frame.
    fn exit(&mut self, reason: Reason, edge: &Edge, mut state: FrameState<Place>) -> SideExit {
        state.slots.retain(|slot| slot.slot >= Slot::Stack(state.stored));
        state.receiver_shape = None;
        let to = self.destination(edge.pc, 0, state, false);
        SideExit::new(self.jit.space.add_stub(Stub::Exit { to, reason }), reason)
    }

    fn link(&mut self, edge: &Edge, mut state: FrameState<Place>) -> Patchable {
        let (iseq, copy) =
            if let EdgeKind::Call(callee, copy) = edge.kind { (callee, copy) } else { (self.iseq, self.copy) };
        let shared = matches!(edge.kind, EdgeKind::Join | EdgeKind::Call(..));
        state.assumes_private_locals = !matches!(edge.kind, EdgeKind::Call(..)) && self.has_private_locals(self.iseq);
        if shared && let Some(code) = self.existing(iseq, edge.pc, copy, &state) {
            return Patchable(code);
        }
        let (to, unknown) = (self.destination(edge.pc, copy, state, shared), CodeOffset(0));
        Patchable(self.jit.space.add_stub(Stub::Lazy {
            to,
            at: unknown,
            branch: Branch::Call { to: Patchable(unknown) },
        }))
    }
}
