//! NilClass.

use super::kernel::case_equal;
use crate::lower::intrinsic::*;
use vm::Value;

pub const ROWS: &[Row] =
    &[inline("nil?", 0, |b, _, _| Ok(b.constant(Value::TRUE))), inline("===", 1, |b, x, y| case_equal(b, x, y[0]))];
