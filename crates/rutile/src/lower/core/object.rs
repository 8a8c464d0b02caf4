//! BasicObject, Kernel, Module, Symbol, Thread, nil, true and false.

use super::Row;
use crate::lower::builder::Builder;
use crate::lower::{OrGeneral, Try, ivar, need, require};
use crate::runtime::helper;
use ir::{Reason, Type, Val};
use vm::{BuiltinType, Core, Id, Value};

pub const BASIC_ROWS: &[Row] = &[
    ("==", 1, |b, x, y| same(b, x, y[0])),
    ("equal?", 1, |b, x, y| same(b, x, y[0])),
    ("!=", 1, |b, x, y| equal(b, x, y[0]).map(|equal| not(b, equal))),
    ("!", 0, |b, x, _| Ok(not(b, x))),
    ("initialize", 0, |b, _, _| Ok(b.constant(Value::NIL))),
];

pub const KERNEL_ROWS: &[Row] = &[
    ("nil?", 0, |b, _, _| Ok(b.constant(Value::FALSE))),
    ("freeze", 0, |b, x, _| freeze(b, x)),
    ("itself", 0, |_, x, _| Ok(x)),
    ("eql?", 1, |b, x, y| same(b, x, y[0])),
    ("===", 1, |b, x, y| case_equal(b, x, y[0])),
    ("class", 0, |b, x, _| class(b, x)),
    ("is_a?", 1, |b, x, module| is_a(b, x, module[0])),
    ("kind_of?", 1, |b, x, module| is_a(b, x, module[0])),
    ("instance_of?", 1, |b, x, module| instance_of(b, x, module[0])),
    ("respond_to?", 1, |b, x, name| responds_to(b, x, name[0], None)),
    ("respond_to?", 2, |b, x, arguments| responds_to(b, x, arguments[0], Some(arguments[1]))),
    ("Array", 1, |b, _, x| b.insist(x[0], Type::ARRAY).map(|()| x[0])),
    ("block_given?", 0, |b, _, _| b.block_given().map(|test| b.boolean(test))),
];

pub const MODULE_ROWS: &[Row] = &[("===", 1, |b, module, x| Ok(kind_of(b, x[0], module)))];

pub const SYMBOL_ROWS: &[Row] = &[
    ("==", 1, |b, x, y| same(b, x, y[0])),
    ("===", 1, |b, x, y| same(b, x, y[0])),
    ("name", 0, |b, x, _| Ok(b.call(helper::rb_sym2str, [x]))),
    ("to_s", 0, |b, x, _| b.bet_unwatched().map(|()| b.call(helper::rb_sym_to_s, [x]))),
];

pub const THREAD_ROWS: &[Row] = &[("current", 0, |b, _, _| Ok(b.call(helper::rb_thread_current, [])))];

pub const NIL_ROWS: &[Row] =
    &[("nil?", 0, |b, _, _| Ok(b.constant(Value::TRUE))), ("===", 1, |b, x, y| case_equal(b, x, y[0]))];

pub const BOOLEAN_ROWS: &[Row] = &[("===", 1, |b, x, y| case_equal(b, x, y[0]))];

fn same(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    let test = b.identical(x, y);
    Ok(b.boolean(test))
}

fn not(b: &mut Builder, x: Val) -> Val {
    let test = !b.truthy(x);
    b.boolean(test)
}

/// `x == y`, if that has a row.
fn equal(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    let class = b.class_of(x)?;
    let method = b.find_method(class, Id::named("=="))?;
    super::inline(b, method, x, &[y])
}

/// Identity or `==`, which here is identity too.
fn case_equal(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    let class = b.class_of(x)?;
    require(super::is(b.find_method(class, Id::named("=="))?, Core::BasicObject, "=="))?;
    same(b, x, y)
}

/// A singleton class would have to be frozen too.
fn freeze(b: &mut Builder, x: Val) -> Try<Val> {
    require(b.class_of(x)?.attached().is_none())?;
    let shape = b.shape_of(x)?;
    if !shape.is_frozen() {
        ivar::reshape(b, x, shape, shape.frozen());
    }
    Ok(x)
}

fn class(b: &mut Builder, x: Val) -> Try<Val> {
    let class = b.class_of(x)?;
    require(class.attached().is_none())?;
    Ok(b.constant(class.value()))
}

fn is_a(b: &mut Builder, x: Val, module: Val) -> Try<Val> {
    let is_module = match b.as_constant(module) {
        Some(constant) => constant.as_module().is_some(),
        None => b.class_of(module)?.inherits(Core::Module.class()),
    };
    require(is_module)?;
    Ok(kind_of(b, x, module))
}

/// For a `module` that is known to be a class or a module.
fn kind_of(b: &mut Builder, x: Val, module: Val) -> Val {
    let fold = |b: &mut Builder| {
        let module = need(b.as_constant(module).and_then(Value::as_module))?;
        if module == Core::Nil.class() {
            let is_nil = b.is_test(x, Type::NIL);
            return Ok(b.boolean(is_nil));
        }
        let layouts = [(Core::Array, Type::ARRAY), (Core::Hash, Type::HASH), (Core::String, Type::STRING)];
        let layout = layouts.into_iter().find(|(core, _)| core.class() == module);
        if let Some((core, layout)) = layout.filter(|_| b.sure_type(x).class().is_none()) {
            // Only an object with the layout can be one, and nearly all of those are of the class itself.
            let [loosely, exactly] = [layout, layout.exactly(core)].map(|ty| {
                let test = b.is_test(x, ty);
                b.boolean(test)
            });
            let agree = b.identical(loosely, exactly);
            return b.bet(agree, Reason::Class).map(|()| exactly);
        }
        let inherits = need(b.sure_type(x).class())?.inherits(module);
        // A class can gain a module, but can neither lose one nor change its superclass.
        require(inherits || module.value().is(BuiltinType::CLASS))?;
        Ok(b.constant(Value::boolean(inherits)))
    };
    fold(b).or_general(|| Ok(b.call(helper::rb_obj_is_kind_of, [x, module]))).expect("neither way defers")
}

fn instance_of(b: &mut Builder, x: Val, module: Val) -> Try<Val> {
    require(b.as_constant(module).and_then(Value::as_module).is_some())?;
    let class = class(b, x)?;
    same(b, class, module)
}

fn responds_to(b: &mut Builder, x: Val, name: Val, even_privately: Option<Val>) -> Try<Val> {
    b.insist(name, Type::STATIC_SYMBOL)?;
    let even_privately = even_privately.map_or(Some(Value::FALSE), |flag| b.as_constant(flag));
    let (class, name) = (b.class_of(x)?, need(b.identity(name)?.as_id())?);
    let responds = need(b.find_method(class, name)?.answers(need(even_privately)?.is_truthy()))?;
    if !responds {
        require(super::is(
            b.find_method(class, Id::named("respond_to_missing?"))?,
            Core::Kernel,
            "respond_to_missing?",
        ))?;
    }
    Ok(b.constant(Value::boolean(responds)))
}
