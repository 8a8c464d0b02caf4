//! Module. `Class#new` is an instruction of its own, in `lower::call`.

use super::kernel::kind_of;
use crate::lower::intrinsic::*;

pub const ROWS: &[Row] = &[inline("===", 1, |b, module, x| Ok(kind_of(b, x[0], module)))];
