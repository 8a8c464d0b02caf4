//! Which of an ISEQ's calls pass through the VM's caches.

use super::Unit;
use crate::host::insert;
use vm::{Id, Iseq, Pc};

/// A call takes at least two words.
fn bit(pc: Pc) -> u32 {
    1_u32.rotate_left((pc.0 / 2).into())
}

impl Unit {
    pub fn is_dynamic_site(&self, pc: Pc) -> bool {
        self.tables.dynamic_sites.contains(&pc)
    }

    pub fn add_dynamic_site(&mut self, pc: Pc) {
        insert(&mut self.tables.dynamic_sites, 0, pc);
    }

    pub fn add_bypassed_site(&mut self, pc: Pc) {
        self.bypassed_sites |= bit(pc);
    }

    /// Empties the caches that code may have bypassed in calls of the `wanted` names. Returns whether there were any.
    /// A `super` that the VM has not run may have any name.
    pub fn evict_bypassed(&self, iseq: Iseq, wanted: impl Fn(Id) -> bool) -> bool {
        if self.bypassed_sites == 0 {
            return false;
        }
        let is_bypassed = |pc| self.bypassed_sites & bit(pc) != 0 && !self.is_dynamic_site(pc);
        let sites = iseq.instructions().filter_map(|(pc, it)| it.instruction.site().filter(|_| is_bypassed(pc)));
        let mut has_evicted = false;
        for site in sites.filter(|site| site.info().name().is_none_or(&wanted)) {
            site.evict();
            has_evicted = true;
        }
        has_evicted
    }
}
