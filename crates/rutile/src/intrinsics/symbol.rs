//! Symbol. `&:name` is understood where a call is read, in `lower::call::site`.

use super::basic_object::same;
use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try, require};
use crate::runtime::helper;
use ir::Val;
use vm::{Core, Id};

pub const ROWS: &[Row] = &[
    inline("==", 1, |b, x, y| same(b, x, y[0])),
    inline("===", 1, |b, x, y| same(b, x, y[0])),
    inline("name", 0, |b, x, _| Ok(b.call(helper::rb_sym2str, [x]))),
    inline("to_s", 0, |b, x, _| b.bet_unwatched().map(|()| b.call(helper::rb_sym_to_s, [x]))),
    interpolation(|b, symbol, _| interpolate(b, symbol)),
];

/// Like the VM, this takes any `to_s` that was defined at boot for Symbol's own.
fn interpolate(b: &mut Builder, symbol: Val) -> Try<Val> {
    require(b.find_method(Core::Symbol.class(), Id::named("to_s"))?.is_basic())?;
    Ok(b.call(helper::rb_sym2str, [symbol]))
}
