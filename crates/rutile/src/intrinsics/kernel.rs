//! Kernel. `send` is a kind of method of its own, which `lower::call` looks through. `nil?` also has an instruction,
//! whose fast path for any receiver is in `runtime::shortcut`.

use std::sync::LazyLock;

use super::basic_object::same;
use crate::lower::intrinsic::*;
use crate::lower::{Builder, OrGeneral, Try, ivar, need, require};
use crate::runtime::helper::{self, Helper, helper};
use crate::runtime::replacements::regexps;
use ir::{Area, Comparison, IntOp, Op, Reason, Test, Type, Val, Width};
use vm::abi::*;
use vm::{BuiltinType, Core, Id, METHOD_HOOKS, Method, Resolved, Value, Visibility};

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
    inline("public_send", 2, send_to_number),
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
        ivar::reshape(b, x, shape, need(shape.frozen())?);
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
    fold(b)
        .or_general(|| descends(b, x, module))
        .or_general(|| Ok(b.call(helper::rb_obj_is_kind_of, [x, module])))
        .expect("neither way defers")
}

/// A region reads the list of superclasses itself. An immediate has none, so an object that is no instance stands in for it.
fn descends(b: &mut Builder, x: Val, wanted: Val) -> Try<Val> {
    let class = need(b.as_constant(wanted).filter(|it| b.can_inline() && it.is(BuiltinType::CLASS)))?;
    let class = need(class.as_module().filter(|&class| !Core::Object.class().inherits(class)))?;
    require(class.attached().is_none() && !b.type_of(x).may_be(Type::DOUBLE))?;
    let (is_object, stranger) = (b.is_test(x, Type::HEAP), b.constant(Value::main()));
    let own = b.select(is_object, x, stranger).at(OBJECT_CLASS.offset);
    let own_class = b.load(own.within(Area::Class), Type::WORD);
    let depth = b.emit(Op::Load(own_class.at(CLASS_DEPTH.offset).within(Area::Class), Width::Half), Type::WORD);
    let depth = b.int_with(IntOp::And, depth, u16::MAX.into(), Type::WORD);
    let list = b.load(own_class.at(CLASS_SUPERCLASSES.offset).within(Area::Class), Type::WORD);
    let [above, itself] = [list.at(i32::from(class.depth()) * WORD), own].map(|place| b.address_of(place));
    let is_deeper = b.compare_with(depth, Comparison::Greater, class.depth().into());
    let place = b.select(is_deeper, above, itself);
    let found = b.load(place.at(0), Type::WORD);
    let result = b.boolean(Test::compare(found, Comparison::Equal, wanted));

    let immediates = [Type::FIXNUM, Type::FLONUM, Type::STATIC_SYMBOL, Type::NIL, Type::TRUE, Type::FALSE];
    let instances = immediates.into_iter().filter(|kind| kind.class().is_some_and(|own| own.inherits(class)));
    Ok(instances.fold(result, |result, kind| {
        let (is_one, yes) = (b.is_test(x, kind), b.constant(Value::TRUE));
        b.select(is_one, yes, result)
    }))
}

/// An operator of a number needs no frame, and so neither does `public_send`.
fn send_to_number(b: &mut Builder, x: Val, arguments: &[Val]) -> Try<Val> {
    let class = b.class_of(x)?;
    require([Core::Integer, Core::Float].map(Core::class).contains(&class))?;
    b.insist(arguments[0], Type::STATIC_SYMBOL)?;
    let name = need(b.identity(arguments[0])?.as_id())?;
    let method = b.find_method(class, name)?;
    require(method.visibility() == Visibility::Public && method.owner() == Some(class))?;
    b.inline_intrinsic(method, x, &arguments[1..])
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
