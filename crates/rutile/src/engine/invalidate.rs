//! What happens when the VM reports that an assumption has ended.

use super::{Engine, is_busy, postpone, read, waits, write};
use crate::host::fault;
use crate::lower::Dependency;
use crate::observe::stats::Counter;
use crate::observe::{self, Change};
use vm::{Id, Iseq, Mark};

/// What a hook reports.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    Ended(Dependency),
    /// Something other than the ISEQ's own code can now reach the locals of one of its frames.
    LocalsEscaped(Iseq),
    /// Code that specialises one of its calls must go.
    CallsOutdated(Iseq),
    /// A method of this name has changed where a refinement has one too.
    RefinedMethodChanged(Id),
    /// Other instructions of it have their `trace_` form now.
    Retraced(Iseq),
    OperatorRedefined,
    /// A second Ractor is starting, or an object is about to be sent, which needs no second one.
    RactorsInUse,
    /// A hook has been added for C calls, for a new kind of event, or on one method.
    TracingEnabled,
}

impl Event {
    fn change(self) -> Change {
        match self {
            Self::Ended(Dependency::Method(_)) => Change::Method,
            Self::Ended(Dependency::Constant(_)) => Change::Constant,
            Self::Ended(Dependency::NoSingleton(_)) => Change::Singleton,
            Self::Ended(Dependency::Allocator(_)) => Change::Allocator,
            Self::Ended(Dependency::Code(_)) | Self::LocalsEscaped(_) => Change::Escape,
            Self::Ended(Dependency::Alive(_)) => Change::Referent,
            Self::CallsOutdated(_) | Self::RefinedMethodChanged(_) => Change::RefinedCall,
            Self::OperatorRedefined => Change::Operator,
            Self::RactorsInUse => Change::Ractor,
            Self::Retraced(_) | Self::TracingEnabled => Change::Tracing,
        }
    }
}

/// For an ISEQ that is about to run for the first time. The VM has no hook for a move to another Ractor, nor for a string
/// `eval`, which reaches its caller's locals without moving them.
pub fn notice(iseq: Iseq) {
    if iseq.sends_to_ractor() {
        notify(Event::RactorsInUse);
    }
    iseq.evaluated_in().into_iter().for_each(|caller| notify(Event::LocalsEscaped(caller)));
}

pub fn notify(event: Event) {
    match event {
        _ if fault::is_planted(event.change().name(), "invalidation") => {}
        Event::LocalsEscaped(iseq) if iseq.has_mark(Mark::Escaped) => {}
        // The mark spares an ISEQ that has no code yet from being compiled twice.
        Event::LocalsEscaped(iseq) if iseq.payload() == 0 => iseq.add_marks(&[Mark::Escaped]),
        _ if is_busy() => postpone(event),
        _ if read(|engine| engine.cares_about(event)) => write(|engine| engine.handle(event)),
        _ => {}
    }
}

impl Engine {
    /// Most events change nothing, and are dismissed without the lock.
    fn cares_about(&self, event: Event) -> bool {
        match event {
            Event::Ended(Dependency::NoSingleton(class)) => !self.assumptions.may_have_singletons(class),
            Event::Ended(ended) => self.assumptions.has_dependents(ended) || self.code.regions.depend_on(ended),
            Event::RefinedMethodChanged(name) => !self.unsettled.contains(name),
            Event::RactorsInUse => self.assumptions.is_single_ractor(),
            Event::LocalsEscaped(_) | Event::CallsOutdated(_) | Event::Retraced(_) => true,
            Event::OperatorRedefined | Event::TracingEnabled => true,
        }
    }

    pub(super) fn handle(&mut self, event: Event) {
        let before = Counter::Invalidations.get() + Counter::DroppedRegions.get();
        match event {
            Event::Ended(dependency) => {
                if let Dependency::NoSingleton(class) = dependency {
                    self.assumptions.singleton_owners.insert(class);
                }
                self.end([dependency])
            }
            Event::LocalsEscaped(iseq) => {
                iseq.add_marks(&[Mark::Escaped]);
                self.invalidate_unit(iseq)
            }
            Event::CallsOutdated(iseq) | Event::Retraced(iseq) => self.invalidate_unit(iseq),
            Event::RefinedMethodChanged(name) => self.unsettled.add(name),
            Event::RactorsInUse => {
                self.assumptions.single_ractor = false;
                self.invalidate_all()
            }
            Event::OperatorRedefined => self.invalidate_all(),
            Event::TracingEnabled => self.make_way_for_hook(),
        }
        let count = Counter::Invalidations.get() + Counter::DroppedRegions.get() - before;
        if count > 0 {
            observe::invalidated(event.change(), count);
        }
    }

    pub(super) fn end(&mut self, dependencies: impl IntoIterator<Item = Dependency>) {
        let mut blocks = Vec::new();
        for dependency in dependencies {
            self.code.drop_dependents(dependency);
            blocks.extend(self.assumptions.take_dependents(dependency));
        }
        blocks.sort_unstable();
        blocks.dedup();
        self.code.invalidate(blocks);
    }

    /// Its own code, and the code that has inlined it.
    fn invalidate_unit(&mut self, iseq: Iseq) {
        self.end([Dependency::Code(iseq)]);
        if self.units.get(iseq).is_some() {
            iseq.forget_start();
            let blocks = self.prepare_unit(iseq).clear();
            self.code.invalidate(blocks);
        }
    }

    /// The VM does not say which hook has been added.
    fn make_way_for_hook(&mut self) {
        let events = vm::events_ever_traced();
        let has_new_kind = std::mem::replace(&mut self.assumptions.traced_events, events) != events;
        let Some(targets) = vm::traced_targets().filter(|_| !has_new_kind) else { return self.invalidate_all() };
        for target in targets {
            self.invalidate_unit(target);
            waits::suspend(target);
        }
        // No bytecode has changed for a hook on C calls, so the code is good again once the hook is gone.
        if vm::c_calls_are_traced() {
            self.code.suspend();
        }
    }

    fn invalidate_all(&mut self) {
        self.assumptions.forget_dependents();
        self.code.invalidate_all();
    }
}
