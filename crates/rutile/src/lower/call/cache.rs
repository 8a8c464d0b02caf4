//! Calls that do not pass through their site's cache. In the interpreter each would replace what that holds, which
//! matters if it is stale: see `engine/refinements.rs`.

use crate::lower::builder::Builder;
use crate::lower::{Stop, Try, require};
use ir::{Base, Op, Type, Width};
use vm::abi::CALL_DATA_CACHE;
use vm::{CallCache, CallData, Class, Id, Method, MethodBody, Pc};

/// Has `call` lower the call of what `name` finds in `class`, unless that must be left to the VM.
pub(super) fn take_over(
    b: &mut Builder,
    data: CallData,
    (class, name): (Class, Id),
    call: impl FnOnce(&mut Builder) -> Try,
) -> Try {
    let is_refined = || matches!(Method::find(class, name).body(), MethodBody::Refined);
    // The cache may have gone stale before Rutile was enabled.
    data.evict_unless_for(class);
    let evicts = must_evict(b, b.pc, name);
    let outcome = require(!(evicts && is_refined())).and_then(|()| {
        evicts.then(|| evict(b, data));
        call(b)
    });
    // A call that goes to the VM after all should find its cache full.
    if outcome == Err(Stop::Decline) && (evicts || is_refined()) {
        b.oracle.leave_to_vm(b.iseq, b.pc);
    }
    outcome
}

/// For code that has done without the call of a core method.
pub fn bypass(b: &mut Builder, data: CallData) {
    if data.info().name().is_some_and(|name| must_evict(b, b.pc, name)) {
        evict(b, data);
    }
}

/// Whether code that bypasses the cache at `pc` has to empty it. Once this has been asked, that code ends if the answer changes.
pub fn must_evict(b: &mut Builder, pc: Pc, name: Id) -> bool {
    b.oracle.note_bypass(b.iseq, pc);
    b.oracle.is_unsettled(name) || b.oracle.leaves_to_vm(b.iseq, pc)
}

fn evict(b: &mut Builder, data: CallData) {
    let (site, empty) = (b.pointer(data.address(), "site"), b.pointer(CallCache::empty().address(), "empty_cache"));
    b.append(Op::Store(Base::Value(site).at(CALL_DATA_CACHE.offset), Width::Word, empty), Type::NOTHING);
}
