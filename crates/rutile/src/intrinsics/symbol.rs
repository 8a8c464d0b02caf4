//! Symbol. `&:name` is understood where a call is read, in `lower::call::site`.

use super::basic_object::same;
use crate::lower::intrinsic::*;
use crate::runtime::helper;

pub const ROWS: &[Row] = &[
    inline("==", 1, |b, x, y| same(b, x, y[0])),
    inline("===", 1, |b, x, y| same(b, x, y[0])),
    inline("name", 0, |b, x, _| Ok(b.call(helper::rb_sym2str, [x]))),
    inline("to_s", 0, |b, x, _| b.bet_unwatched().map(|()| b.call(helper::rb_sym_to_s, [x]))),
];
