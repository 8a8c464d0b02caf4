//! Calls that do not pass through their site's cache. In the interpreter each would replace what that holds, which
//! matters if it is stale: see `engine/refinements.rs`.

use crate::lower::builder::Builder;
use crate::lower::{Try, need, require};
use ir::{Base, Op, Type, Val, Width};
use vm::abi::CALL_DATA_CACHE;
use vm::{CallCache, CallData, Class, Method, MethodBody};

/// The receiver's class, for code that goes on to make the call by itself.
pub(super) fn take_over(b: &mut Builder, data: CallData, receiver: Val) -> Try<Class> {
    require(!b.oracle.leaves_to_vm(b.iseq, b.pc))?;
    let (class, name) = (b.class_of(receiver)?, need(data.info().name())?);
    // The cache may have gone stale before Rutile was enabled.
    data.evict_unless_for(class);
    if b.oracle.bypass_cache(b.iseq, b.pc, name) && !matches!(Method::find(class, name).body(), MethodBody::Refined) {
        evict(b, data);
    }
    Ok(class)
}

/// For code that has done without a call of a core method.
pub fn bypass(b: &mut Builder, data: CallData) {
    if data.info().name().is_some_and(|name| b.oracle.bypass_cache(b.iseq, b.pc, name)) {
        evict(b, data);
    }
}

fn evict(b: &mut Builder, data: CallData) {
    let (site, empty) = (b.pointer(data.address(), "site"), b.pointer(CallCache::empty().address(), "empty_cache"));
    b.append(Op::Store(Base::Value(site).at(CALL_DATA_CACHE.offset), Width::Word, empty), Type::NOTHING);
}
