//! Objects that Rust code has in hand: the compiler's samples, and what a deoptimization has just made. The VM may collect
//! or compact whenever it is called, so these are roots until they are released.

use std::sync::{Mutex, MutexGuard};

use vm::{Marker, Value};

static HELD: Mutex<Vec<Value>> = Mutex::new(Vec::new());

fn held() -> MutexGuard<'static, Vec<Value>> {
    HELD.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

pub fn hold(object: Value) {
    if object.is_heap() {
        held().push(object);
    }
}

pub fn release() {
    held().clear();
}

pub fn mark(marker: &Marker) {
    held().iter().for_each(|&object| marker.pin(object));
}
