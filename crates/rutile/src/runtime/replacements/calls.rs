//! C code calls a method, or asks whether there is one, through the table of targets.

use std::ffi::c_int;

use super::{Replacement, links};
use vm::abi::FRAME_C_KEYWORDS;
use vm::interpreter::CallArguments;
use vm::sys::symbol;
use vm::{BlockHandler, Class, Ec, Id, METHOD_HOOKS, Method, Resolved, Value};

pub static CALLS: Replacement = Replacement::new("calls", LINKS, check).even_without(&["rb_ec_obj_respond_to"]);

type MethodName = Option<Id>;
type Values = *const Value;

links! {
    fn rb_funcallv(receiver: Value, name: MethodName, count: c_int, first: Values) -> Value = call;
    fn rb_funcallv_kw(receiver: Value, name: MethodName, count: c_int, first: Values, keywords: c_int) -> Value = call_with_keywords;
    fn rb_funcallv_public(receiver: Value, name: MethodName, count: c_int, first: Values) -> Value = call_public;
    fn rb_vm_call_with_refinements(ec: Ec, receiver: Value, name: MethodName, count: c_int, first: Values, keywords: c_int) -> Value
        = call_with_refinements;
    fn rb_funcall_with_block_kw(receiver: Value, name: MethodName, count: c_int, first: Values, block: Value, keywords: c_int) -> Value
        = call_with_block;
    fn rb_iterate(run: unsafe extern "C" fn(&DeferredCall) -> Value, data: &DeferredCall, block: usize, memo: usize) -> Value;
    fn rb_block_call_kw(receiver: Value, name: MethodName, count: c_int, first: Values, block: usize, memo: usize, keywords: c_int)
        -> Value = call_with_c_block;
    fn rb_callable_method_entry(class: Class, name: MethodName) -> Option<Method> = method_entry;
    fn rb_check_funcall(receiver: Value, name: MethodName, count: c_int, first: Values) -> Value = call_if_defined;
    fn rb_f_public_send(count: c_int, first: Values, receiver: Value) -> Value = public_send;
    fn rb_obj_respond_to(object: Value, name: MethodName, even_privately: c_int) -> c_int = responds_to;
    fn rb_ec_obj_respond_to(ec: Ec, object: Value, name: MethodName, even_privately: c_int) -> c_int = responds_to_in;
    fn obj_respond_to(count: c_int, first: Values, object: Value) -> Value = kernel_responds_to;
    fn rb_method_basic_definition_p(class: Option<Class>, name: MethodName) -> c_int = is_basic;
    fn opt_equality_by_mid_slowpath(left: Value, right: Value, name: MethodName) -> Value = compare_by_identity;
}

/// The last of those is static, so the C compiler was free to change what it takes.
unsafe fn check() -> Result<(), String> {
    // SAFETY: it only looks the method up.
    let compare =
        |other| unsafe { original::opt_equality_by_mid_slowpath(Value::NIL, other, Some(Id::named("equal?"))) };
    let compares = [Value::NIL, Value::TRUE].map(compare) == [Value::TRUE, Value::FALSE];
    compares.then_some(()).ok_or("comparison by identity".into())
}

/// Calls what was found, with the block that has been set aside for it. With `None`, nothing has changed.
///
/// # Safety
/// There must be `count` values at `first`. It may raise.
#[inline(always)]
unsafe fn invoke(method: Resolved, receiver: Value, count: c_int, first: Values) -> Option<Value> {
    let ec = Ec::of_sole_ractor()?;
    // SAFETY: the caller's promise.
    unsafe {
        method.call(ec, receiver, CallArguments { first, count: count.try_into().ok()?, block: ec.passed_block() })
    }
}

#[inline(always)]
fn find(receiver: Value, name: MethodName) -> Option<Resolved> {
    Resolved::recall(receiver.class()?, name?)
}

unsafe extern "C" fn call(receiver: Value, name: MethodName, count: c_int, first: Values) -> Value {
    // SAFETY: these are the VM's own arguments. The same goes for the others here.
    unsafe {
        let result = find(receiver, name).and_then(|method| invoke(method, receiver, count, first));
        result.unwrap_or_else(|| call_through_vm(receiver, name, count, first))
    }
}

/// `rb_funcallv` does not check the machine's stack, and the VM seldom recovers from running off its end. Replacements
/// take more of it, so a recursion could get there that otherwise fills the VM's stack first. The `_kw` form checks.
#[inline(never)]
unsafe fn call_through_vm(receiver: Value, name: MethodName, count: c_int, first: Values) -> Value {
    // SAFETY: as in `call`.
    unsafe {
        if Ec::current().has_machine_stack_to_spare() {
            original::rb_funcallv(receiver, name, count, first)
        } else {
            original::rb_funcallv_kw(receiver, name, count, first, 0)
        }
    }
}

/// Calls what was found, for the rarer ways to call, which share this code. A block of `None` is the one set aside.
#[inline(never)]
unsafe fn invoke_with(
    method: &Resolved,
    receiver: Value,
    (count, first): (c_int, Values),
    block: Option<BlockHandler>,
    has_keywords: bool,
) -> Option<Value> {
    let ec = Ec::of_sole_ractor()?;
    let arguments = CallArguments { first, count: count.try_into().ok()?, block: block.unwrap_or(ec.passed_block()) };
    // SAFETY: as in `call`.
    unsafe {
        if has_keywords {
            method.call_with_keywords(ec, receiver, arguments)
        } else {
            method.call(ec, receiver, arguments)
        }
    }
}

#[inline(never)]
unsafe fn find_and_invoke(
    receiver: Value,
    name: MethodName,
    count: c_int,
    first: Values,
    keywords: c_int,
) -> Option<Value> {
    // SAFETY: as in `call`.
    unsafe { invoke_with(&find(receiver, name)?, receiver, (count, first), None, keywords != 0) }
}

unsafe extern "C" fn call_with_keywords(
    receiver: Value,
    name: MethodName,
    count: c_int,
    first: Values,
    keywords: c_int,
) -> Value {
    // SAFETY: as in `call`.
    unsafe {
        let result = find_and_invoke(receiver, name, count, first, keywords);
        result.unwrap_or_else(|| original::rb_funcallv_kw(receiver, name, count, first, keywords))
    }
}

unsafe extern "C" fn call_public(receiver: Value, name: MethodName, count: c_int, first: Values) -> Value {
    // SAFETY: as in `call`.
    unsafe {
        let method = find(receiver, name).filter(|method| method.is_public());
        let result = method.and_then(|method| invoke_with(&method, receiver, (count, first), None, false));
        result.unwrap_or_else(|| original::rb_funcallv_public(receiver, name, count, first))
    }
}

/// This is how C yields to `&:name`.
unsafe extern "C" fn call_with_block(
    receiver: Value,
    name: MethodName,
    count: c_int,
    first: Values,
    block: Value,
    keywords: c_int,
) -> Value {
    // SAFETY: as in `call`.
    unsafe {
        let attempt = || {
            let handler = if block == Value::NIL { None } else { Some(BlockHandler::of_proc(block)?) };
            let method = find(receiver, name).filter(|method| method.is_public())?;
            invoke_with(&method, receiver, (count, first), handler, keywords != 0)
        };
        attempt().unwrap_or_else(|| original::rb_funcall_with_block_kw(receiver, name, count, first, block, keywords))
    }
}

/// The arguments of `rb_funcallv_kw`.
#[repr(C)]
pub(crate) struct DeferredCall(Value, MethodName, c_int, Values, c_int);

/// This is how Enumerable calls `each`. `rb_iterate` sets the block aside, and catches its `break`.
unsafe extern "C" fn call_with_c_block(
    receiver: Value,
    name: MethodName,
    count: c_int,
    first: Values,
    block: usize,
    memo: usize,
    keywords: c_int,
) -> Value {
    unsafe extern "C" fn run(&DeferredCall(receiver, name, count, first, keywords): &DeferredCall) -> Value {
        // SAFETY: as in `call`.
        unsafe { call_with_keywords(receiver, name, count, first, keywords) }
    }
    // SAFETY: as in `call`.
    unsafe { original::rb_iterate(run, &DeferredCall(receiver, name, count, first, keywords), block, memo) }
}

unsafe extern "C" fn method_entry(class: Class, name: MethodName) -> Option<Method> {
    match name.and_then(|name| Resolved::recall(class, name)) {
        Some(method) if method.is_missing() => None,
        method => {
            // SAFETY: as in `call`.
            method.and_then(|it| it.found()).or_else(|| unsafe { original::rb_callable_method_entry(class, name) })
        }
    }
}

/// No target accepts a call if a refinement has a method of its name.
unsafe extern "C" fn call_with_refinements(
    ec: Ec,
    receiver: Value,
    name: MethodName,
    count: c_int,
    first: Values,
    keywords: c_int,
) -> Value {
    // SAFETY: as in `call`.
    unsafe {
        let result = find_and_invoke(receiver, name, count, first, keywords);
        result.unwrap_or_else(|| original::rb_vm_call_with_refinements(ec, receiver, name, count, first, keywords))
    }
}

#[inline(always)]
fn lacks_own(class: Class, hook: Id) -> bool {
    Resolved::recall(class, hook).is_some_and(|method| method.is_basic_or_missing())
}

/// Gives `undef` for an object that has no such method. That is how most conversions end.
unsafe extern "C" fn call_if_defined(receiver: Value, name: MethodName, count: c_int, first: Values) -> Value {
    let attempt = || {
        let (class, name) = (receiver.class()?, name?);
        let method = Resolved::recall(class, name)?;
        if method.is_absent(class, name) {
            return Some(Value::UNDEF);
        }
        let hooks = &*METHOD_HOOKS;
        lacks_own(class, hooks.respond_to).then_some(())?;
        if method.is_missing() {
            return (lacks_own(class, hooks.respond_to_missing) && lacks_own(class, hooks.method_missing))
                .then_some(Value::UNDEF);
        }
        // SAFETY: as in `call`. The lookup is made again, since a collection may have come between.
        unsafe { find_and_invoke(receiver, Some(name), count, first, 0) }
    };
    // SAFETY: as in `call`.
    attempt().unwrap_or_else(|| unsafe { original::rb_check_funcall(receiver, name, count, first) })
}

/// A C method is left to the VM, which marks the frame of `public_send` for those that look at their caller.
unsafe extern "C" fn public_send(count: c_int, first: Values, receiver: Value) -> Value {
    // SAFETY: these are the method's arguments, and its frame is current.
    let attempt = || unsafe {
        let ec = Ec::of_sole_ractor().filter(|_| count > 0)?;
        let (env, method) = (ec.frame().env(), find(receiver, first.read().as_id())?);
        (method.is_ruby_or_reader() && method.is_public()).then_some(())?;
        invoke_with(
            &method,
            receiver,
            (count - 1, first.add(1)),
            Some(env.own_block_handler()),
            env.has(FRAME_C_KEYWORDS),
        )
    };
    // SAFETY: likewise.
    attempt().unwrap_or_else(|| unsafe { original::rb_f_public_send(count, first, receiver) })
}

/// Asks an object's own `respond_to?` or `respond_to_missing?`, unless a block has been set aside for another call.
#[inline(never)]
unsafe fn ask(object: Value, hook: Id, arguments: &[Value]) -> Option<bool> {
    (Ec::of_sole_ractor()?.passed_block() == BlockHandler::NONE).then_some(())?;
    // SAFETY: the caller's promise is that it may raise.
    unsafe { find_and_invoke(object, Some(hook), arguments.len() as c_int, arguments.as_ptr(), 0) }
        .map(Value::is_truthy)
}

/// What Kernel's `respond_to?` says. With `None`, nothing has changed.
#[inline(always)]
unsafe fn has_method(object: Value, class: Class, name: Id, even_privately: bool) -> Option<bool> {
    let method = Resolved::recall(class, name)?;
    let answer = method.answers(even_privately)?;
    if answer || method.is_absent(class, name) {
        return Some(answer);
    }
    let hook = Resolved::recall(class, METHOD_HOOKS.respond_to_missing)?;
    if hook.is_basic_or_missing() {
        return Some(false);
    }
    // SAFETY: the caller's promise is that it may raise.
    hook.found().and_then(|_| unsafe {
        ask(object, METHOD_HOOKS.respond_to_missing, &[name.symbol(), Value::boolean(even_privately)])
    })
}

unsafe fn responds(object: Value, name: MethodName, even_privately: bool) -> Option<bool> {
    let (class, name) = (object.class()?, name?);
    let hook = Resolved::recall(class, METHOD_HOOKS.respond_to)?;
    // SAFETY: the caller's promise is that it may raise. A hook that takes only the name does not accept two arguments.
    unsafe {
        if hook.is_basic_or_missing() {
            return has_method(object, class, name, even_privately);
        }
        hook.found()?;
        ask(object, METHOD_HOOKS.respond_to, &[name.symbol(), Value::TRUE][..1 + usize::from(even_privately)])
    }
}

unsafe extern "C" fn responds_to(object: Value, name: MethodName, even_privately: c_int) -> c_int {
    // SAFETY: as in `call`.
    unsafe {
        let answer = responds(object, name, even_privately != 0);
        answer.map_or_else(|| original::rb_obj_respond_to(object, name, even_privately), c_int::from)
    }
}

unsafe extern "C" fn responds_to_in(ec: Ec, object: Value, name: MethodName, even_privately: c_int) -> c_int {
    // SAFETY: as in `call`.
    unsafe {
        let answer = responds(object, name, even_privately != 0);
        answer.map_or_else(|| original::rb_ec_obj_respond_to(ec, object, name, even_privately), c_int::from)
    }
}

unsafe extern "C" fn kernel_responds_to(count: c_int, first: Values, object: Value) -> Value {
    // SAFETY: these are the method's arguments.
    unsafe {
        let attempt = || {
            let name = matches!(count, 1 | 2).then(|| first.read().as_id())??;
            has_method(object, object.class()?, name, count == 2 && first.add(1).read().is_truthy())
        };
        attempt().map_or_else(|| original::obj_respond_to(count, first, object), Value::boolean)
    }
}

unsafe extern "C" fn is_basic(class: Option<Class>, name: MethodName) -> c_int {
    let method = class.zip(name).and_then(|(class, name)| Resolved::recall(class, name));
    let answer = method
        .and_then(|method| if method.is_missing() { Some(false) } else { method.found().map(|it| it.is_basic()) });
    // SAFETY: as in `call`.
    answer.map_or_else(|| unsafe { original::rb_method_basic_definition_p(class, name) }, c_int::from)
}

/// Gives `undef` unless the method of that name, `==` or `eql?`, is BasicObject's.
unsafe extern "C" fn compare_by_identity(left: Value, right: Value, name: MethodName) -> Value {
    match find(left, name) {
        Some(method) if method.function() == Some(symbol::rb_obj_equal.bound_address()) => {
            Value::boolean(left == right)
        }
        Some(_) => Value::UNDEF,
        // SAFETY: as in `call`.
        None => unsafe { original::opt_equality_by_mid_slowpath(left, right, name) },
    }
}
