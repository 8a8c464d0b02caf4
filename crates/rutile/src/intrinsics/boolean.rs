//! TrueClass and FalseClass.

use super::kernel::case_equal;
use crate::lower::intrinsic::*;

pub const ROWS: &[Row] = &[inline("===", 1, |b, x, y| case_equal(b, x, y[0]))];
