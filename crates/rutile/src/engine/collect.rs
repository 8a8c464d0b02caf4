//! Giving back the memory of code. A collection throws away all code and every table, and what is still hot is compiled again.

use std::ffi::c_void;
use std::time::Instant;

use rustc_hash::FxHashSet;

use super::{Engine, referents, write};
use crate::host::pages::PAGE;
use crate::observe::stats::Counter;
use vm::{Iseq, VmLock, sys};

/// Throws away all code, but for the little that waiting frames will return to. The current frame must be complete.
pub fn collect_code() {
    write(Engine::collect);
}

/// Every ISEQ that has a unit. The VM finishes any collection first, so they are all alive.
fn iseqs_with_units() -> Vec<Iseq> {
    extern "C" fn add(iseq: Iseq, all: *mut c_void) {
        if iseq.has_body() && iseq.payload() != 0 {
            // SAFETY: it is the list below.
            unsafe { (*all.cast::<Vec<Iseq>>()).push(iseq) };
        }
    }
    let mut all: Vec<Iseq> = Vec::new();
    // SAFETY: `add` takes that list, and nothing raises.
    unsafe { sys::rb_jit_for_each_iseq(add, (&raw mut all).cast()) };
    all
}

impl Engine {
    pub fn collect_if_due(&mut self) {
        if self.is_collection_due() {
            self.collect();
        }
    }

    fn collect(&mut self) {
        let (started, before, generation) = (Instant::now(), self.code.space.size(), self.code.generation);
        if !self.code.space.can_be_written() {
            return self.budget.put_off();
        }
        let Some(iseqs) = vm::unless_out_of_memory(iseqs_with_units) else { return self.budget.put_off() };
        self.code.drop_all_regions();

        let mut idle: FxHashSet<usize> = iseqs.iter().map(|iseq| iseq.address()).collect();
        let mut roots = Vec::new();
        vm::scan_stacks(&VmLock::take(), |word| {
            idle.remove(&word);
            roots.extend(self.code.space.pages.find(word));
        });
        let remaining = self.code.start_over(roots);
        for iseq in iseqs {
            let is_waiting = !idle.contains(&iseq.address());
            // SAFETY: only the remains can run, in frames that are on a stack.
            unsafe { self.units.retire(iseq, generation, |code| is_waiting && remaining.contains(&code)) };
        }
        self.counters.start_over();
        self.assumptions.start_over();
        referents::start_over();

        let freed = before - self.code.space.size();
        Counter::CodeCollections.add(1);
        Counter::FreedCodeSize.add(freed as u64);
        Counter::FreedPages.add((freed / PAGE) as u64);
        self.start_budget(started, self.code.remains_size());
    }
}
