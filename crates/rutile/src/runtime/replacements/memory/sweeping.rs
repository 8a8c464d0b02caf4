//! The objects that own nothing are freed in one tight loop, before the collector sweeps the rest of their page.

use crate::runtime::replacements::{Replacement, links};
use vm::Sweep;
use vm::check::sweep;

pub static SWEEPING: Replacement = Replacement::new("sweeping", LINKS, check).even_if_cloned();

links! {
    fn gc_sweep_page(space: usize, pool: usize, sweep: Sweep) = sweep_twice;
}

/// The collector's own function, unless the C compiler has inlined it.
pub fn sweep_page() -> Option<sweep::SweepPage> {
    let symbol = &link::gc_sweep_page.symbol;
    // SAFETY: a C function ignores the registers that it takes nothing from.
    symbol.is_bound().then(|| unsafe { std::mem::transmute::<usize, sweep::SweepPage>(symbol.address()) })
}

unsafe fn check() -> Result<(), String> {
    // SAFETY: a replacement's check runs with no collection.
    unsafe { sweep::check(sweep_page()) }
}

unsafe extern "C" fn sweep_twice(space: usize, pool: usize, sweep: Sweep) {
    // SAFETY: these are the collector's own arguments.
    unsafe {
        if sweep.free_plain_objects() {
            link::gc_sweep_page.count_taken();
        }
        original::gc_sweep_page(space, pool, sweep);
    }
}
