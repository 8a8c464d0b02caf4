//! The engine's answers to the back end: where each edge of new code leads.

use super::code::{Choice, Context, Destination, Stub, needs_no_glue};
use super::{Compilation, Unit, routines};
use crate::expand::Expansion;
use crate::host::fault;
use backend::patch::{CONDITIONAL_REACH, REACH};
use backend::{Branch, CodeOffset, Linker, Patchable, SideExit};
use ir::{Edge, EdgeKind, FrameState, Place, Reason, Slot};
use vm::{Iseq, Pc};

impl Compilation<'_> {
    /// Code allocates inline only while there is one Ractor, whose free lists it can name.
    pub fn expansion(&self) -> Expansion<'static> {
        Expansion {
            routines: routines(),
            heap: self.engine.heap.filter(|_| self.engine.assumptions.is_single_ractor()),
        }
    }

    fn destination(&mut self, pc: Pc, copy: u16, state: FrameState<Place>, shared: bool) -> Destination {
        Destination { pc, copy, context: self.engine.code.contexts.intern(&Context { state, shared }) }
    }

    /// Code that the edge can lead straight to.
    fn existing(&self, iseq: Iseq, pc: Pc, copy: u16, state: &FrameState<Place>) -> Option<CodeOffset> {
        let unit = self.engine.units.get(iseq).filter(|unit| !unit.versions(pc, copy).is_empty())?;
        let mut state = state.clone();
        self.engine.assumptions.refresh(iseq, &mut state);
        match self.engine.code.choose(iseq, unit, pc, copy, &state) {
            Choice::Existing(id, version) if needs_no_glue(&version, &state) => Some(self.engine.code.block(id).start),
            _ => None,
        }
    }
}

impl Linker for Compilation<'_> {
    fn omits(&self, reason: Reason, kind: &str) -> bool {
        fault::is_planted(reason.name(), kind)
    }

    /// An exit needs only the values that are not in the frame.
    fn exit(&mut self, reason: Reason, edge: &Edge, mut state: FrameState<Place>) -> SideExit {
        state.slots.retain(|slot| slot.slot >= Slot::Stack(state.stored));
        state.receiver_shape = None;
        let to = self.destination(edge.pc, 0, state, false);
        SideExit::new(self.engine.code.space.add_stub(Stub::Exit { to, reason }), reason)
    }

    fn link(&mut self, edge: &Edge, mut state: FrameState<Place>) -> Patchable {
        let (iseq, copy) =
            if let EdgeKind::Call(callee, copy) = edge.kind { (callee.open(), copy) } else { (self.iseq, self.copy) };
        let shared = matches!(edge.kind, EdgeKind::Join | EdgeKind::Call(..));
        state.assumes_private_locals = !matches!(edge.kind, EdgeKind::Call(..)) && Unit::has_private_locals(self.iseq);
        let reach = if matches!(edge.kind, EdgeKind::Call(..)) { REACH } else { CONDITIONAL_REACH };
        if shared
            && let Some(code) = self.existing(iseq, edge.pc, copy, &state)
            && self.engine.code.space.is_within(reach, code)
        {
            return Patchable(code);
        }
        let (to, unknown) = (self.destination(edge.pc, copy, state, shared), CodeOffset(0));
        Patchable(self.engine.code.space.add_stub(Stub::Lazy {
            to,
            at: unknown,
            branch: Branch::Call { to: Patchable(unknown) },
        }))
    }
}
