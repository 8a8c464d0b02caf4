//! Tests, as code runs, what lowering has claimed about helpers and core methods. Only the checking build calls it.

use std::cell::Cell;
use std::io;

use ir::{Effect, Type};
use vm::{Class, ControlFrame, Value, sys};

/// How things stood before a helper that claims not to run Ruby.
#[derive(Clone, Copy)]
struct Before {
    objects: usize,
    collections: usize,
}

impl Before {
    fn has_collected(self) -> bool {
        self.collections != sys::rb_gc_count()
    }
}

thread_local! {
    /// This is set while a helper that claims not to run Ruby is running.
    static PENDING: Cell<Option<Before>> = const { Cell::new(None) };
}

/// The VM collects before it raises a NoMemoryError, unless collecting is disabled.
fn may_have_lacked_memory(before: Before) -> bool {
    before.has_collected() || io::Error::last_os_error().kind() == io::ErrorKind::OutOfMemory
}

pub extern "C" fn before_leaf(frame: ControlFrame) {
    let unfinished =
        PENDING.replace(Some(Before { objects: vm::allocated_objects(), collections: sys::rb_gc_count() }));
    assert!(unfinished.is_none_or(may_have_lacked_memory), "a helper raised, or ran Ruby, against its claim");
    // SAFETY: generated code passes the current frame.
    unsafe { frame.set_canary() };
}

/// Anything that raises or runs Ruby pushes a frame.
pub extern "C" fn after_leaf(frame: ControlFrame, effect: Effect) {
    let at = || frame.iseq().describe(frame.pc().unwrap_or(vm::Pc::START));
    assert!(frame.has_canary(), "a helper ran Ruby against its claim, near {}", at());
    // A buffer's growth may compact the heap, and a collector may count each object that it moves as a new one.
    let is_innocent = |before: Before| {
        before.objects == vm::allocated_objects() || (effect == Effect::Grows && before.has_collected())
    };
    assert!(
        PENDING.take().is_some_and(is_innocent) || effect == Effect::Allocates || vm::is_multi_ractor(),
        "a helper allocated against its claim, near {}",
        at()
    );
}

pub extern "C" fn check_type(value: Value, kinds: u16, class: Option<Class>) {
    let claimed = Type::from_bits(kinds, class.map(Into::into));
    assert!(Type::of(value).is(claimed), "{value:?} was claimed to be {claimed:?}");
}
