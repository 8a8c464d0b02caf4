//! The compilation of one block or one region, and the engine's answers to what lowering asks meanwhile.

use std::cell::RefCell;

use rustc_hash::FxHashSet;

use super::{Engine, Event, Unit, held, notify, referents, settings};
use crate::intrinsics;
use crate::lower::intrinsic::IntrinsicTable;
use crate::lower::profile::Profile;
use crate::lower::{Dependency, Oracle, Samples, Tallied};
use crate::observe::stats::Counter;
use crate::observe::{self, Compiled, Piece};
use backend::CodeOffset;
use ir::{Site, Slot};
use vm::{Class, Id, Iseq, Pc, Value, VirtualFrames};

pub struct Compilation<'a> {
    pub engine: &'a mut Engine,
    /// `None` for a region.
    pub samples: Option<&'a dyn Samples>,
    pub iseq: Iseq,
    pub copy: u16,
    /// False where code has been invalidated too often to assume anything again.
    pub is_stable: bool,
    /// Whether a profiler had taken a sample when this began.
    pub is_sampled: bool,
    pub dependencies: FxHashSet<Dependency>,
}

impl<'a> Compilation<'a> {
    pub fn new(engine: &'a mut Engine, iseq: Iseq, copy: u16) -> Self {
        engine.prepare_unit(iseq);
        Self {
            engine,
            samples: None,
            iseq,
            copy,
            is_stable: true,
            is_sampled: false,
            dependencies: FxHashSet::default(),
        }
    }

    fn unit(&self) -> &Unit {
        &self.engine.units[self.iseq]
    }

    /// Tells the observers of code for `pc` that has been assembled for `start`, and is not yet among the unit's versions.
    pub fn announce(&self, piece: Piece<'_>, pc: Pc, start: CodeOffset, bytes: &[u8]) {
        let (iseq, address) = (self.iseq, self.engine.code.space.pages.address(start));
        let seen = &|pc| self.unit().profile().borrow().seen(Site { iseq, copy: 0, pc });
        let is_first = self.unit().versions(pc, 0).is_empty();
        observe::compiled(Compiled { iseq, pc, piece, address, bytes, is_first, seen });
    }
}

impl Oracle for Compilation<'_> {
    fn intrinsics(&self) -> &'static IntrinsicTable {
        intrinsics::table()
    }

    fn samples(&self) -> Option<&dyn Samples> {
        self.samples
    }

    fn profile(&self, iseq: Iseq) -> Option<&RefCell<Profile>> {
        self.engine
            .units
            .get(iseq)
            .filter(|unit| self.engine.may_optimize_in(unit) && !unit.is_declined)
            .map(Unit::profile)
    }

    fn copy(&self) -> u16 {
        self.copy
    }

    fn may_compile(&self, iseq: Iseq) -> bool {
        settings().selection.admits(iseq)
    }

    fn hold(&mut self, sample: Value) {
        held::hold(sample);
    }

    fn keep(&mut self, object: Value) {
        if referents::is_mortal(object) {
            self.engine.units[self.iseq].keep(self.iseq, object);
            self.dependencies.insert(Dependency::on_life_of(object));
        }
    }

    fn may_specialise_for(&self, class: Class) -> bool {
        self.is_stable || !referents::is_mortal(class.value())
    }

    fn depend(&mut self, dependency: Dependency) -> bool {
        let holds = self.is_stable
            && !matches!(dependency, Dependency::NoSingleton(class) if self.engine.assumptions.may_have_singletons(class));
        if holds {
            self.dependencies.insert(dependency);
            dependency.key().into_iter().for_each(|object| self.keep(object));
        }
        holds
    }

    fn has_private_locals(&self, iseq: Iseq) -> bool {
        Unit::has_private_locals(iseq)
    }

    fn is_single_ractor(&self) -> bool {
        self.engine.assumptions.is_single_ractor()
    }

    fn leave_to_vm(&mut self, iseq: Iseq, pc: Pc) {
        if !self.leaves_to_vm(iseq, pc) {
            self.engine.prepare_unit(iseq).add_dynamic_site(pc);
            notify(Event::CallsOutdated(iseq));
        }
    }

    fn leaves_to_vm(&self, iseq: Iseq, pc: Pc) -> bool {
        self.engine.units.get(iseq).is_some_and(|unit| unit.is_dynamic_site(pc))
    }

    fn note_bypass(&mut self, iseq: Iseq, pc: Pc) {
        self.engine.prepare_unit(iseq).add_bypassed_site(pc);
    }

    fn is_unsettled(&self, name: Id) -> bool {
        self.engine.unsettled.contains(name)
    }

    /// A dump shows the code that users get, and in a region the checks would hinder the passes.
    fn checks_claims(&self) -> bool {
        cfg!(debug_assertions) && !observe::reports().dump_ir && self.samples.is_some()
    }

    fn instruction_counter(&self) -> Option<usize> {
        observe::reports().stats.map(|_| Counter::NativeInstructions.address())
    }

    fn is_sampled(&self) -> bool {
        self.is_sampled
    }

    fn store_list(&mut self, list: VirtualFrames) -> usize {
        self.engine.units[self.iseq].store_list(list)
    }

    fn is_join(&self, iseq: Iseq, pc: Pc) -> bool {
        self.engine.units.get(iseq).is_some_and(|unit| unit.flow.is_join(pc))
    }

    fn is_live(&self, iseq: Iseq, pc: Pc, slot: Slot) -> bool {
        self.engine.units.get(iseq).is_none_or(|unit| unit.flow.liveness(iseq, pc)(slot))
    }

    fn is_warm(&self, iseq: Iseq) -> bool {
        self.engine.units.get(iseq).is_some_and(|unit| self.engine.counters.is_warm(unit))
    }

    fn counter_for(&mut self, pc: Pc, what: Tallied) -> Option<usize> {
        (self.copy == 0).then(|| self.engine.counter_for_tally(self.iseq, pc, what))?
    }

    fn frequency(&self, iseq: Iseq, pc: Pc, what: Tallied) -> Option<f32> {
        self.engine.frequency(iseq, pc, what)
    }

    fn copy_for(&mut self, iterator: Iseq, block: Iseq) -> u16 {
        self.engine.prepare_unit(iterator).copy_for(block)
    }
}
