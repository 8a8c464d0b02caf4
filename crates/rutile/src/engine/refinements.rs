//! Keeping a site's cache from staying stale for longer than it would in the interpreter.
//!
//! When a refined method is redefined or overridden, the VM overlooks the sites that have cached it. Each goes on calling the
//! old method until a collection, or a call on another class, replaces its entry. A site whose code has met a refined
//! method is left to the VM, and so behaves alike. But the interpreter may also have met one, after an exit, at a site
//! whose native calls replace nothing.
//!
//! So the first such change *unsettles* the name. The caches that code has bypassed are emptied, as a collection might
//! have emptied them, and from then on code empties the cache at each call of that name.

use super::{Engine, Event, notify, write};
use vm::{Id, PostponedJob};

/// Each name costs a walk of the heap. One more than this unsettles them all.
const NAME_LIMIT: usize = 32;

#[derive(Default)]
pub struct UnsettledNames {
    names: Vec<Id>,
    /// How many of them the sites have been searched for.
    searched: usize,
}

impl UnsettledNames {
    pub(super) fn contains(&self, name: Id) -> bool {
        self.contains_from(0, name)
    }

    fn contains_from(&self, first: usize, name: Id) -> bool {
        self.names.len() > NAME_LIMIT || self.names[first..].contains(&name)
    }

    /// The VM is amid a change to its tables, so the heap is walked at the next safepoint.
    pub(super) fn add(&mut self, name: Id) {
        extern "C" fn run(_: usize) {
            write(Engine::evict_unsettled);
        }
        if !self.contains(name) {
            self.names.push(name);
            PostponedJob::register(run).inspect(PostponedJob::trigger);
        }
    }
}

impl Engine {
    fn evict_unsettled(&mut self) {
        // SAFETY: the walk takes no lock of ours, and does not panic.
        let Some(iseqs) = (unsafe { vm::unless_out_of_memory(vm::yjit::iseqs_with_payloads) }) else { return };
        let first = std::mem::replace(&mut self.unsettled.searched, self.unsettled.names.len());
        for iseq in iseqs {
            if self.units[iseq].evict_bypassed(iseq, |name| self.unsettled.contains_from(first, name)) {
                notify(Event::CallsOutdated(iseq));
            }
        }
    }
}
