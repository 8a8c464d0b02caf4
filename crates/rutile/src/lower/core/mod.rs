//! The table of core methods that need no frame.
//!
//! A row applies only to the method that the VM defined at boot, and only for the arguments that it accepts: anything
//! that could raise or call Ruby declines, and is called like any other method. So a method without a row may do
//! anything, and what a row claims (its result's type, its effect) is that of the IR that it emits. A
//! row that makes an object first bets that no hook is watching, since one would miss the method's frame.

pub mod array;
mod float;
pub mod hash;
mod integer;
mod object;
pub mod record;
pub mod string;

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::{Try, need, require};
use crate::observe::stats::{self, Intrinsic};
use ir::{Comparison, Type, Val};
use vm::{Class, Core, Id, Method, MethodBody};

/// From the receiver and the arguments to the result.
type Lowering = fn(&mut Builder, Val, &[Val]) -> Try<Val>;

/// A method's name, how many arguments it is given, and its meaning.
type Row = (&'static str, usize, Lowering);

const TABLE: &[(Core, &[Row])] = &[
    (Core::Integer, integer::ROWS),
    (Core::Float, float::ROWS),
    (Core::Math, float::MATH_ROWS),
    (Core::Array, array::ROWS),
    (Core::Hash, hash::ROWS),
    (Core::Thread, object::THREAD_ROWS),
    (Core::String, string::ROWS),
    (Core::Regexp, string::REGEXP_ROWS),
    (Core::Symbol, object::SYMBOL_ROWS),
    (Core::Nil, object::NIL_ROWS),
    (Core::True, object::BOOLEAN_ROWS),
    (Core::False, object::BOOLEAN_ROWS),
    (Core::Module, object::MODULE_ROWS),
    (Core::Kernel, object::KERNEL_ROWS),
    (Core::BasicObject, object::BASIC_ROWS),
];

pub fn intrinsics() -> impl Iterator<Item = Intrinsic> {
    TABLE.iter().flat_map(|&(owner, rows)| rows.iter().map(move |&(name, argc, _)| Intrinsic::Row(owner, name, argc)))
}

fn find(owner: Class, name: Id, argc: usize) -> Option<(Core, &'static Row)> {
    type Index = FxHashMap<(Class, Id, usize), (Core, &'static Row)>;
    static INDEX: OnceLock<Index> = OnceLock::new();
    let rows = || TABLE.iter().flat_map(|&(core, rows)| rows.iter().map(move |row| (core, row)));
    let index = INDEX
        .get_or_init(|| rows().map(|(core, row)| ((core.class(), Id::named(row.0), row.1), (core, row))).collect());
    index.get(&(owner, name, argc)).copied()
}

/// The class or module that defined a basic method. Those of `Math` and `Thread` themselves count as theirs.
fn home(method: Method) -> Option<Class> {
    let owner = method.owner().filter(|_| method.is_basic() && !matches!(method.body(), MethodBody::Refined))?;
    match owner.attached() {
        Some(module) => {
            module.as_module().filter(|&module| module == Core::Math.class() || module == Core::Thread.class())
        }
        None => Some(owner),
    }
}

/// Whether `method` is the one that the VM defined as `owner#name`.
pub fn is(method: Method, owner: Core, name: &str) -> bool {
    home(method) == Some(owner.class()) && method.original_name() == Id::named(name)
}

pub fn inline(b: &mut Builder, method: Method, receiver: Val, arguments: &[Val]) -> Try<Val> {
    let row = need(home(method).and_then(|owner| find(owner, method.original_name(), arguments.len())))?;
    // One written in Ruby fires `call` and `return` events, once hooks for those have been seen.
    if let MethodBody::Ruby(iseq) = method.body() {
        require(b.stays_untraced(iseq))?;
    }
    apply(b, row, receiver, arguments)
}

/// For an operator that is known to be intact.
pub fn inline_basic(b: &mut Builder, owner: Core, name: Id, receiver: Val, arguments: &[Val]) -> Try<Val> {
    apply(b, need(find(owner.class(), name, arguments.len()))?, receiver, arguments)
}

fn apply(b: &mut Builder, (owner, &(name, argc, lower)): (Core, &Row), receiver: Val, arguments: &[Val]) -> Try<Val> {
    // Under `super`, nothing has asked for the receiver's class yet.
    b.class_of(receiver)?;
    let result = lower(b, receiver, arguments)?;
    // It is boxed later, and then may be an object.
    if b.type_of(result) == Type::DOUBLE && result != receiver && !arguments.contains(&result) {
        b.bet_unwatched()?;
    }
    b.check_type(result);
    stats::count_intrinsic(Intrinsic::Row(owner, name, argc));
    Ok(result)
}

/// `empty?`, from a count as a word.
fn is_none(b: &mut Builder, count: Val) -> Val {
    let test = b.compare_with(count, Comparison::Equal, 0);
    b.boolean(test)
}

/// For what a helper gives, once it is known to be `true` or `false`.
fn as_boolean(b: &mut Builder, value: Val) -> Val {
    let test = b.truthy(value);
    b.boolean(test)
}
