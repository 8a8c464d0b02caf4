//! Tier 1's answers to the front end's questions, and to the back end's.

use super::context::Context;
use super::live::{self, LiveFrame};
use super::space::Stub;
use super::unit::Unit;
use super::version::{self, Choice};
use super::{Destination, Event, Jit, notify};
use crate::backend::{Branch, CodeOffset, Linker, Patchable, SideExit};
use crate::ir::{Edge, EdgeKind, FrameState, Place, Reason, Slot};
use crate::lower::{Dependency, Oracle};
use crate::stats::Counter;
use crate::vm::{CallData, Ec, Env, Iseq, Pc, Value};

/// The compilation of one block.
pub struct Session<'a> {
    pub jit: &'a mut Jit,
    pub live: &'a LiveFrame<'a>,
    pub iseq: Iseq,
    pub unit: &'a Unit,
    pub copy: u16,
    /// False where code has been invalidated too often to assume anything again.
    pub is_stable: bool,
    pub dependencies: Vec<Dependency>,
}

impl Oracle for Session<'_> {
    fn sample(&self, slot: Slot) -> Option<Value> {
        self.live.value(slot).inspect(|&sample| live::hold(sample))
    }

    fn local(&self, index: u32, level: u32) -> Value {
        // SAFETY: lowering passes on the operands of this ISEQ's instructions.
        unsafe { self.env().outer(level).local(index) }
    }

    fn env(&self) -> Env {
        self.live.frame.env()
    }

    fn hold(&mut self, sample: Value) {
        live::hold(sample);
    }

    fn keep(&mut self, object: Value) {
        self.unit.keep(self.iseq, object);
    }

    fn depend(&mut self, dependency: Dependency) -> bool {
        let holds = self.is_stable
            && !matches!(dependency, Dependency::NoSingleton(class) if self.jit.assumptions.may_have_singletons(class));
        if holds && !self.dependencies.contains(&dependency) {
            self.dependencies.push(dependency);
        }
        holds
    }

    fn has_private_locals(&self) -> bool {
        self.unit.has_private_locals.get()
    }

    fn is_single_ractor(&self) -> bool {
        self.jit.assumptions.is_single_ractor()
    }

    fn leave_to_vm(&mut self, pc: Pc) {
        if !self.leaves_to_vm(pc) {
            self.unit.add_dynamic_site(pc);
            notify(Event::SiteLeftToVm(self.iseq));
        }
    }

    fn leaves_to_vm(&self, pc: Pc) -> bool {
        self.unit.is_dynamic_site(pc)
    }

    fn warm(&mut self, site: CallData, receiver: Value) {
        // SAFETY: every native frame has room for a small one, and lowering has checked the method.
        unsafe { site.warm(Ec::current(), receiver) }
    }

    /// A dump shows the code that users get.
    fn checks_claims(&self) -> bool {
        cfg!(debug_assertions) && !self.jit.options.dump_ir
    }

    fn instruction_counter(&self) -> Option<usize> {
        self.jit.options.stats.then(|| Counter::NativeInstructions.address())
    }

    fn is_join(&self, pc: Pc) -> bool {
        self.unit.flow.is_join(pc)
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
        state.assumes_private_locals = !matches!(edge.kind, EdgeKind::Call(..)) && self.has_private_locals();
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
