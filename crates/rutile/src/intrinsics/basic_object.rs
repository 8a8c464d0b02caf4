//! BasicObject. `__send__` is a kind of method of its own, which `lower::call` looks through. `!`, `==` and `!=` also
//! have instructions, whose fast paths for any receiver are in `lower::operator` and `runtime::shortcut`.

use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try};
use ir::Val;
use vm::{Id, Value};

pub const ROWS: &[Row] = &[
    inline("==", 1, |b, x, y| same(b, x, y[0])),
    inline("equal?", 1, |b, x, y| same(b, x, y[0])),
    inline("!=", 1, |b, x, y| equal(b, x, y[0]).map(|equal| not(b, equal))),
    inline("!", 0, |b, x, _| Ok(not(b, x))),
    inline("initialize", 0, |b, _, _| Ok(b.constant(Value::NIL))),
];

pub fn same(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    let test = b.identical(x, y);
    Ok(b.boolean(test))
}

fn not(b: &mut Builder, x: Val) -> Val {
    let test = !b.truthy(x);
    b.boolean(test)
}

/// Lowers `x == y`, if that method has an inline row.
fn equal(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    let class = b.class_of(x)?;
    let method = b.find_method(class, Id::named("=="))?;
    b.inline_intrinsic(method, x, &[y])
}
