//! Thread.

use crate::lower::intrinsic::*;
use crate::runtime::helper;

pub const SINGLETON_ROWS: &[Row] = &[inline("current", 0, |b, _, _| Ok(b.call(helper::rb_thread_current, [])))];
