//! The seat that the VM keeps for YJIT: its switches and counts, and what it has left in ISEQs.

use std::ffi::c_void;

use crate::abi::YjitRecord;
use crate::frames::ProfiledStack;
use crate::handles::{Ec, Iseq, Value};
use crate::state::VmLock;
use crate::sys::{self, read_global, symbol};

/// How the mangled name of YJIT's options reads, whatever the version of Rust.
pub const RECORD_SYMBOL: &[u8] = b"4yjit7options7OPTIONS";

impl YjitRecord {
    /// `None` unless it is laid out as expected.
    ///
    /// # Safety
    /// That many bytes must be readable there, and YJIT's own functions must be in place.
    pub unsafe fn read(address: usize, size: usize) -> Option<Self> {
        // SAFETY: the caller's promise; any bits will do for these fields.
        let flags = (size == size_of::<Self>()).then(|| unsafe { (address as *const Self).read_unaligned() })?;
        let agrees = flags.disable == u8::from(sys::rb_yjit_option_disable())
            && flags.stats == u8::from(sys::rb_yjit_stats_enabled_p(Ec::current(), Value::NIL).is_truthy());
        (agrees && flags.memory != 0 && flags.memory.is_multiple_of(1 << 20)).then_some(flags)
    }
}

pub fn call_threshold() -> u64 {
    read_global(&symbol::rb_yjit_call_threshold)
}

pub fn traces_exits() -> bool {
    sys::rb_yjit_trace_exit_locations_enabled_p(Ec::current(), Value::NIL).is_truthy()
}

pub fn live_iseq_count() -> u64 {
    read_global(&symbol::rb_yjit_live_iseq_count)
}

pub fn iseq_alloc_count() -> u64 {
    read_global(&symbol::rb_yjit_iseq_alloc_count)
}

/// Visits every ISEQ that has a body. It finishes the collector's work first, so they are alive.
fn for_each_iseq<F: FnMut(Iseq)>(mut visit: F) {
    extern "C" fn call<F: FnMut(Iseq)>(iseq: Iseq, visit: *mut c_void) {
        if iseq.has_body() {
            // SAFETY: it is the closure below.
            unsafe { (*visit.cast::<F>())(iseq) }
        }
    }
    // SAFETY: `call` takes that closure, and neither of those here raises or makes an object.
    unsafe { sys::rb_jit_for_each_iseq(call::<F>, (&raw mut visit).cast()) }
}

pub fn iseqs_with_payloads() -> Vec<Iseq> {
    let mut all = Vec::new();
    for_each_iseq(|iseq| all.extend(Some(iseq).filter(|iseq| iseq.payload() != 0)));
    all
}

fn set_enabled(is_enabled: bool) {
    // SAFETY: the global is a `bool`, and each caller has stopped the other Ractors.
    unsafe { (symbol::rb_yjit_enabled_p.address() as *mut bool).write(is_enabled) }
}

/// Switches YJIT off. If it was on, its code is invalidated and its data forgotten, so that nothing leads to either.
///
/// # Safety
/// YJIT's own functions must still be in place.
pub unsafe fn vacate(_: &VmLock) {
    if read_global(&symbol::rb_yjit_enabled_p) {
        // SAFETY: the caller's promise.
        unsafe { sys::rb_yjit_tracing_invalidate_all() };
        for_each_iseq(Iseq::forget_jit);
    }
    set_enabled(false);
}

/// Has the VM call YJIT's hooks from now on, and ask for code whenever an ISEQ's count reaches one.
///
/// # Safety
/// The hooks must have been replaced.
pub unsafe fn occupy(_: &VmLock) {
    // SAFETY: the global is such a number, and the other Ractors are stopped.
    unsafe { (symbol::rb_yjit_call_threshold.address() as *mut u64).write(1) };
    set_enabled(true);
}

/// What `RubyVM::YJIT.exit_locations` is made from, given how often each stack was sampled.
pub fn exit_locations(stacks: impl IntoIterator<Item = (ProfiledStack, u64)>) -> Value {
    // The VM takes two flat lists. For each stack, they have its depth, its frames from the outermost or their lines,
    // the instruction, and the count.
    let (mut words, mut lines) = (Vec::new(), Vec::new());
    for (stack, count) in stacks {
        let (depth, outermost_first) = (stack.frames.len(), stack.frames.iter().rev());
        words.push(depth as u64);
        words.extend(outermost_first.clone().map(|(frame, _)| frame.bits()).chain([stack.opcode as u64, count]));
        lines.push(depth as i32);
        lines.extend(outermost_first.map(|&(_, line)| line).chain([0, count.try_into().unwrap_or(i32::MAX)]));
    }
    // SAFETY: the lists are as described and equally long.
    unsafe { sys::rb_yjit_exit_locations_dict(words.as_ptr(), lines.as_ptr(), words.len() as i32) }
}
