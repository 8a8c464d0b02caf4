//! Giving back the memory of code. A collection throws away all code and every table, and what is still hot is compiled again.

use std::time::Instant;

use rustc_hash::FxHashSet;

use super::{Engine, installed, referents, write};
use crate::host::pages::page_size;
use crate::observe::stats::Counter;
use vm::VmLock;

/// Throws away all code, but for the little that waiting frames will return to. The current frame must be complete.
pub fn collect_code() {
    write(Engine::collect);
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
        // SAFETY: the walk takes no lock of ours, and does not panic.
        let iseqs = unsafe { vm::unless_out_of_memory(vm::yjit::iseqs_with_payloads) };
        let Some(iseqs) = iseqs else { return self.budget.put_off() };
        self.code.drop_all_regions();
        (installed().abandon_job)();

        let mut idle: FxHashSet<usize> = iseqs.iter().map(|iseq| iseq.address()).collect();
        let mut roots = Vec::new();
        vm::scan_stacks(&VmLock::take(), |word| {
            idle.remove(&word);
            roots.extend(self.code.space.pages.find_return(word));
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
        vm::forget_code_of_targets();

        let freed = before - self.code.space.size();
        Counter::CodeCollections.add(1);
        Counter::FreedCodeSize.add(freed as u64);
        Counter::FreedPages.add((freed / page_size()) as u64);
        self.start_budget(started, self.code.remains_size());
    }
}
