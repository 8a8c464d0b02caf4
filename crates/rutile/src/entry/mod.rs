//! The entries into Rust, from the interpreter and from generated code. This is where control passes between the
//! interpreter and the tiers, so it is the one place that knows both.

mod frames;
mod stubs;
mod throws;

use std::io;

use crate::engine::allowance::Expense;
use crate::engine::{self, Engine, Settings};
use crate::expand::Callbacks;
use crate::runtime::{iterators, slow_paths};
use crate::tier1::heat::{admit, is_barred};
use crate::tier2::{self, profilers};
use vm::sys::symbol;
use vm::{Ec, Iseq, TagLayout};

/// An engine whose shared routines lead here. Making it changes nothing in the VM.
pub fn new_engine(settings: &Settings) -> io::Result<Engine> {
    let callbacks = Callbacks {
        locate: frames::locate as *const () as usize,
        stub_hit: stubs::stub_hit as *const () as usize,
        throw: throws::throw as *const () as usize,
        land: throws::land as *const () as usize,
        finish_loop: iterators::resume as *const () as usize,
        deopt: stubs::deoptimize as *const () as usize,
        allocate: slow_paths::allocate as *const () as usize,
        interpret: slow_paths::interpret as *const () as usize,
        write_barrier: symbol::rb_gc_writebarrier.address(),
        remember_env: slow_paths::remember_env as *const () as usize,
        box_float: slow_paths::box_float as *const () as usize,
    };
    Engine::new(settings, callbacks)
}

pub fn install(engine: Engine, settings: Settings) {
    profilers::await_profilers();
    vm::interpreter::find_code_with(frames::existing_code);
    engine.install(settings, frames::resume as *const () as usize, tier2::abandon_job);
    let routines = engine::routines();
    if let Some(layout) = TagLayout::find() {
        // SAFETY: the routines were made for that layout.
        unsafe { layout.occupy(routines.address(routines.landing), routines.address(routines.run)) };
    }
}

/// The VM's request for what to call to run frames of `iseq`: from their start, or after a raise or a throw.
pub fn entry_for(ec: Ec, iseq: Iseq, resuming: bool) -> Option<usize> {
    let has_native_caller = !resuming && ec.frame().is_started();
    let expense = if has_native_caller { Expense::UrgentEntry } else { Expense::Entry };
    admit(iseq, expense).then(|| engine::entries()[usize::from(resuming)])
}

/// For the interpreter, at a loop's backward branch when the count has run out. It returns only if the frame stays there.
///
/// # Safety
/// The caller must own nothing, and have been called by the interpreter's loop.
pub unsafe fn enter_loop(ec: Ec) {
    let iseq = ec.frame().iseq();
    if is_barred(iseq) {
        iseq.stop_counting_turns();
        iseq.wait_anew(1);
    } else if admit(iseq, Expense::UrgentEntry) {
        // SAFETY: the caller's promise.
        unsafe { ec.resume_natively() };
    }
}
