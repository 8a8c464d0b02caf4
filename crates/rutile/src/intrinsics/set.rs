//! Set.

use super::hash::expect_plain_key;
use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try};
use crate::runtime::helper::{Helper, helper};
use ir::Val;
use vm::Value;

pub const ROWS: &[Row] = &[inline("include?", 1, |b, set, key| includes(b, set, key[0]))];

fn includes(b: &mut Builder, set: Val, key: Val) -> Try<Val> {
    let found = expect_plain_key(b, set, key).and_then(|()| b.try_leaf(INCLUDES, [set, key]))?;
    Ok(super::as_boolean(b, found))
}

const INCLUDES: Helper<2> = helper!(set_includes / 2, None, ANY);

/// # Safety
/// `set` must be a Set.
unsafe extern "C" fn set_includes(set: Value, key: Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe { set.set_includes(key) }.map_or(Value::UNDEF, Value::boolean)
}
