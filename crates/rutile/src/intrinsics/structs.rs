//! Struct. Its members' readers and writers are kinds of method of their own, in `lower::record`.

use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try, record, require};
use ir::Val;

pub const ROWS: &[Row] = &[inline("initialize", 0, initialize).or_more()];

/// Declines unless there is a value for each member.
fn initialize(b: &mut Builder, record: Val, values: &[Val]) -> Try<Val> {
    require(b.class_of(record)?.keyword_init() != Some(true))?;
    record::initialize(b, record, values)
}
