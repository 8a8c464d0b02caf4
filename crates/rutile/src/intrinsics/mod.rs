//! The fast paths of core methods: one table, with a file for each class. A file holds its class's rows, the IR that
//! they emit and the helpers that they call. `lower::intrinsic` says what a row is, and `docs/extending.md` adds some.
//!
//! Ruby raises by `longjmp`, so no helper here owns anything while it calls something that can raise.

mod array;
mod basic_object;
mod boolean;
mod comparable;
mod enumerable;
mod float;
mod hash;
mod html;
mod integer;
mod kernel;
mod math;
mod module;
mod nil;
mod numeric;
mod pack;
mod procs;
mod range;
mod regexp;
mod scanner;
mod set;
mod slices;
mod string;
mod structs;
mod substitutions;
mod substrings;
mod symbol;
mod text;
mod thread;

use std::sync::LazyLock;

use crate::lower::Builder;
use crate::lower::intrinsic::{IntrinsicTable, MethodOwner, OwnedRow, Row};
use ir::{Comparison, Val};
use vm::Core;

const CLASSES: &[(MethodOwner, &[Row])] = &[
    (MethodOwner::Module(Core::Array), array::ROWS),
    (MethodOwner::Module(Core::Array), pack::ROWS),
    (MethodOwner::Module(Core::Array), text::ARRAY_ROWS),
    (MethodOwner::Module(Core::BasicObject), basic_object::ROWS),
    (MethodOwner::Module(Core::Comparable), comparable::ROWS),
    (MethodOwner::Module(Core::Enumerable), enumerable::ROWS),
    (MethodOwner::Module(Core::False), boolean::ROWS),
    (MethodOwner::Module(Core::Float), float::ROWS),
    (MethodOwner::Module(Core::Hash), hash::ROWS),
    (MethodOwner::Module(Core::Integer), integer::ROWS),
    (MethodOwner::Module(Core::Kernel), kernel::ROWS),
    (MethodOwner::Module(Core::Math), math::ROWS),
    (MethodOwner::Module(Core::Module), module::ROWS),
    (MethodOwner::Module(Core::Nil), nil::ROWS),
    (MethodOwner::Module(Core::Numeric), numeric::ROWS),
    (MethodOwner::Module(Core::Range), range::ROWS),
    (MethodOwner::Module(Core::Regexp), regexp::ROWS),
    (MethodOwner::Module(Core::Set), set::ROWS),
    (MethodOwner::Module(Core::String), string::ROWS),
    (MethodOwner::Module(Core::String), substitutions::ROWS),
    (MethodOwner::Module(Core::String), substrings::ROWS),
    (MethodOwner::Module(Core::String), text::STRING_ROWS),
    (MethodOwner::Module(Core::Struct), structs::ROWS),
    (MethodOwner::Module(Core::Symbol), symbol::ROWS),
    (MethodOwner::Module(Core::Thread), thread::ROWS),
    (MethodOwner::Module(Core::True), boolean::ROWS),
    (MethodOwner::SingletonOf(Core::Array), array::SINGLETON_ROWS),
    (MethodOwner::SingletonOf(Core::Math), math::ROWS),
    (MethodOwner::SingletonOf(Core::Thread), thread::SINGLETON_ROWS),
    (MethodOwner::Extension(&html::CGI), html::CGI_ROWS),
    (MethodOwner::Extension(&html::ERB), html::ERB_ROWS),
    (MethodOwner::Extension(&scanner::STRSCAN), scanner::ROWS),
];

pub fn rows() -> impl Iterator<Item = OwnedRow> {
    let all = CLASSES.iter().flat_map(|&(owner, rows)| rows.iter().map(move |row| OwnedRow { owner, row }));
    all.filter(|it| it.row.exists && !matches!(it.owner, MethodOwner::Module(core) if !core.exists()))
}

/// The table interns its names when it is first used, so Rutile must have attached by then.
pub fn table() -> &'static IntrinsicTable {
    static TABLE: LazyLock<IntrinsicTable> = LazyLock::new(|| IntrinsicTable::new(rows()));
    &TABLE
}

/// Gives the result of `empty?`, from a count as a word.
fn is_none(b: &mut Builder, count: Val) -> Val {
    let test = b.compare_with(count, Comparison::Equal, 0);
    b.boolean(test)
}

/// Narrows what a helper gave, once that is known to be `true` or `false`.
fn as_boolean(b: &mut Builder, value: Val) -> Val {
    let test = b.truthy(value);
    b.boolean(test)
}
