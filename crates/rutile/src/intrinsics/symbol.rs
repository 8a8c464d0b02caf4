//! Symbol. `&:name` is understood where a call is read, in `lower::call::site`.

use super::basic_object::same;
use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try, require};
use crate::runtime::helper::{self, Helper, helper};
use ir::{Role, Val};
use vm::abi::STRING_CHILLED_SYMBOL;
use vm::{Core, Id, Value, sys};

pub const ROWS: &[Row] = &[
    inline("==", 1, |b, x, y| same(b, x, y[0])),
    inline("===", 1, |b, x, y| same(b, x, y[0])),
    inline("name", 0, |b, x, _| Ok(b.call(helper::rb_sym2str, [x]))),
    inline("to_s", 0, |b, x, _| b.bet_unwatched().map(|()| b.call(TO_STRING, [x]))),
    interpolation(|b, symbol, _| interpolate(b, symbol)),
];

/// Like the VM, this takes any `to_s` that was defined at boot for Symbol's own.
fn interpolate(b: &mut Builder, symbol: Val) -> Try<Val> {
    require(b.find_method(Core::Symbol.class(), Id::named("to_s"))?.is_basic())?;
    Ok(b.call(helper::rb_sym2str, [symbol]))
}

const TO_STRING: Helper<1> = helper!(symbol_to_string / 1, Allocates, STRING = String).in_role(Role::Spares);

/// # Safety
/// It must be a Symbol.
unsafe extern "C" fn symbol_to_string(symbol: Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        let copy =
            sys::rb_sym2str(symbol).as_bytes().and_then(|name| name.copy_as(name.coding(), STRING_CHILLED_SYMBOL));
        copy.unwrap_or_else(|| sys::rb_sym_to_s(symbol))
    }
}
