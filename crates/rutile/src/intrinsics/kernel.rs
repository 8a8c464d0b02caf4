//! Kernel. `send` is a kind of method of its own, which `lower::call` looks through. `nil?` also has an instruction,
//! whose fast path for any receiver is in `runtime::shortcut`.

use std::sync::LazyLock;

use super::basic_object::same;
use crate::lower::intrinsic::*;
use crate::lower::{Builder, OrGeneral, Try, ivar, need, require};
use crate::runtime::helper::{self, Helper, helper};
use crate::runtime::replacements::regexps;
use ir::{Reason, Type, Val};
use vm::{BuiltinType, Core, Id, METHOD_HOOKS, Method, Resolved, Value};

pub const ROWS: &[Row] = &[
    inline("nil?", 0, |b, _, _| Ok(b.constant(Value::FALSE))),
    inline("freeze", 0, |b, x, _| freeze(b, x)),
    inline("dup", 0, |b, x, _| duplicate(b, x)),
    inline("itself", 0, |_, x, _| Ok(x)),
    inline("eql?", 1, |b, x, y| same(b, x, y[0])),
    inline("===", 1, |b, x, y| case_equal(b, x, y[0])),
    inline("class", 0, |b, x, _| class(b, x)),
    inline("is_a?", 1, |b, x, module| is_a(b, x, module[0])),
    inline("kind_of?", 1, |b, x, module| is_a(b, x, module[0])),
    inline("instance_of?", 1, |b, x, module| instance_of(b, x, module[0])),
    inline("respond_to?", 1, |b, x, name| responds_to(b, x, name[0], None)),
    inline("respond_to?", 2, |b, x, arguments| responds_to(b, x, arguments[0], Some(arguments[1]))),
    inline("Array", 1, |b, _, x| b.insist(x[0], Type::ARRAY).map(|()| x[0])),
    inline("block_given?", 0, |b, _, _| b.block_given().map(|test| b.boolean(test))),
    megamorphic("respond_to?", 1, |b, x, name| ask_anything(b, x, name[0], None)),
    megamorphic("respond_to?", 2, |b, x, arguments| ask_anything(b, x, arguments[0], Some(arguments[1]))),
    framed("!~", 1, Framed::Unary(mismatch)).given(Blocks::Any),
];

/// `===` is identity or else `==`. This declines unless `==` is identity too.
pub fn case_equal(b: &mut Builder, x: Val, y: Val) -> Try<Val> {
    let class = b.class_of(x)?;
    require(is_core(b.find_method(class, Id::named("=="))?, Core::BasicObject, "=="))?;
    same(b, x, y)
}

/// Declines for an object with a singleton class, which would have to be frozen too.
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

/// Lowers `x.is_a?(module)`, for a `module` that is known to be a class or a module.
pub fn kind_of(b: &mut Builder, x: Val, module: Val) -> Val {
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
        require(is_core(b.find_method(class, Id::named("respond_to_missing?"))?, Core::Kernel, "respond_to_missing?"))?;
    }
    Ok(b.constant(Value::boolean(responds)))
}

/// `respond_to?`, at a site that meets too many classes or names to have code for each.
fn ask_anything(b: &mut Builder, x: Val, name: Val, even_privately: Option<Val>) -> Try<Val> {
    let even_privately = even_privately.unwrap_or_else(|| b.constant(Value::FALSE));
    b.try_leaf(RESPONDS_TO, [x, name, even_privately])
}

const RESPONDS_TO: Helper<3> = helper!(responds_to_any / 3, Allocates, ANY);

/// Answers `respond_to?`, or gives `undef` unless the receiver's method of that name is Kernel's.
pub extern "C" fn responds_to_any(object: Value, symbol: Value, even_privately: Value) -> Value {
    let answer = || {
        let (class, name) = (object.class()?, symbol.as_id()?);
        let method = Resolved::recall(class, name)?;
        let responds = method.answers(even_privately.is_truthy())?;
        if method.is_absent(class, name) {
            return Some(false);
        }
        let hooks = &*METHOD_HOOKS;
        Resolved::recall(class, hooks.respond_to).filter(|asked| asked.is_kernels() && asked.is_public())?;
        (responds || Resolved::recall(class, hooks.respond_to_missing)?.is_kernels()).then_some(responds)
    };
    answer().map_or(Value::UNDEF, Value::boolean)
}

/// `!~`, which calls `=~`.
unsafe extern "C" fn mismatch(string: Value, regexp: Value, original: Unary) -> Value {
    static MATCH: LazyLock<Id> = LazyLock::new(|| Id::named("=~"));
    let is_basic = || string.is_plain_string() && Method::recall(Core::String.class(), *MATCH).is_basic();
    // SAFETY: this helper may collect and raise.
    let matches = is_basic().then(|| unsafe { regexps::match_and_publish(regexp, string) }).flatten();
    matches.map_or_else(|| original(string, regexp), |matches| Value::boolean(!matches))
}

fn duplicate(b: &mut Builder, object: Val) -> Try<Val> {
    if b.class_of(object)? == Core::Array.class() {
        super::array::duplicate(b, object)
    } else {
        super::hash::duplicate(b, object)
    }
}
