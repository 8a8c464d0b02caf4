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
    pub fn evict_bypassed(&self, iseq: Iseq, wanted: impl Fn(Id) -> bool) -> bool {
        let bypassed = iseq.instructions().filter(|&(pc, _)| self.bypassed_sites & bit(pc) != 0);
        let sites = bypassed.filter_map(|(pc, it)| it.instruction.site().filter(|_| !self.is_dynamic_site(pc)));
        sites.filter(|site| site.info().name().is_some_and(&wanted)).map(|site| site.evict()).count() > 0
    }
}
