//! Tests, as code runs, what lowering has claimed about helpers and core methods. Only the checking build calls it.

use std::cell::Cell;

use crate::ir::{Effect, Type};
use crate::vm::{self, Class, ControlFrame, Value};

thread_local! {
    /// While a helper that claims not to run Ruby is running: how many objects had been allocated before it.
    static PENDING: Cell<Option<usize>> = const { Cell::new(None) };
}

pub extern "C" fn before_leaf(frame: ControlFrame) {
    assert!(
        PENDING.replace(Some(vm::allocated_objects())).is_none(),
        "a helper raised, or ran Ruby, against its claim"
    );
    frame.set_canary();
}

/// Anything that raises or runs Ruby pushes a frame.
pub extern "C" fn after_leaf(frame: ControlFrame, effect: Effect) {
    let at = || frame.iseq().describe(frame.pc().unwrap_or(vm::Pc::START));
    assert!(frame.has_canary(), "a helper ran Ruby against its claim, near {}", at());
    let allocated = PENDING.take() != Some(vm::allocated_objects());
    assert!(
        effect == Effect::Allocates || !allocated || vm::is_multi_ractor(),
        "a helper allocated against its claim, near {}",
        at()
    );
}

pub extern "C" fn check_type(value: Value, kinds: u16, class: Option<Class>) {
    let claimed = Type::from_bits(kinds, class);
    assert!(Type::of(value).is(claimed), "{value:?} was claimed to be {claimed:?}");
}
