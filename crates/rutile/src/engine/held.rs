//! Objects that Rust code has in hand: the compiler's samples, and what a deoptimization has just made. The VM may collect
//! or compact whenever it is called, so these are roots until they are released.

use std::sync::{Mutex, MutexGuard};

use vm::{Ec, Marker, Value};

/// Each is held by one thread. Another Ractor may compile or deoptimize while that waits for the collector.
type Holdings = Vec<(usize, Value)>;

static HELD: Mutex<Holdings> = Mutex::new(Vec::new());

fn held() -> MutexGuard<'static, Holdings> {
    HELD.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

pub fn hold(object: Value) {
    if object.is_heap() {
        held().push((Ec::current().address(), object));
    }
}

pub fn release() {
    let own = Ec::current().address();
    held().retain(|&(holder, _)| holder != own);
}

pub fn mark(marker: &Marker) {
    held().iter().for_each(|&(_, object)| marker.pin(object));
}
