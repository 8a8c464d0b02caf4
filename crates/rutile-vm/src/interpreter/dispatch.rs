//! Calls whose target is found as they run. Each takes its operands off the frame's stack, and returns the result, or
//! `UNDEF` with the callee's frame pushed for native code to run. Above the bits of `UNDEF` may be the place of that code.

use std::sync::LazyLock;

use super::arguments::copy_values;
use super::invoke::read_attribute;
use super::send::DynamicCall;
use crate::abi::*;
use crate::calls::{Action, Passing, Resolved, Trait};
use crate::handles::{
    BlockHandler, CallData, CallInfo, Class, ControlFrame, Ec, Env, Id, Iseq, LexicalScope, Method, Value,
};
use crate::sys::{self, Symbol, symbol};

/// `...` that stands for more is left to the VM. Every native frame has this many slots to spare.
const FORWARD_LIMIT: usize = 16;

/// # Safety
/// `frame` must be current and native, with the call's operands on top of its stack. The same goes for the others here.
pub unsafe extern "C" fn start_send(ec: Ec, frame: ControlFrame, site: CallData, literal: Option<Iseq>) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        match take_block(frame, site.info().passing(), literal) {
            Some(block) => start_any(ec, frame, site, site.info(), block.unwrap_or(BlockHandler::NONE)),
            None => sys::rb_vm_send(ec, frame, site, literal),
        }
    }
}

pub unsafe extern "C" fn start_super(ec: Ec, frame: ControlFrame, site: CallData, literal: Option<Iseq>) -> Value {
    // SAFETY: the caller's promise. A call that is not started leaves a block argument where it was.
    unsafe {
        let (sp, info) = (frame.sp(), site.info());
        let attempt = || {
            let passing = info.passing();
            // That raises in a method that `define_method` has made.
            (!passing.has(CallFlags::BARE_SUPER) || frame.env().has(ENV_LOCAL)).then_some(())?;
            let (superclass, name) = next_method(frame)?;
            let block = take_block(frame, passing, literal)?.unwrap_or_else(|| frame.env().block_handler());
            DynamicCall { name, superclass: Some(superclass), passing, description: Some(info), block }
                .start(ec, frame, site)
        };
        attempt().unwrap_or_else(|| {
            frame.set_sp(sp);
            sys::rb_vm_invokesuper(ec, frame, site, literal)
        })
    }
}

/// Where `super` looks, and for what, unless the frame is not the method's own. A block's receiver may be of another class.
fn next_method(frame: ControlFrame) -> Option<(Class, Id)> {
    let method = frame.env().method()?;
    let suits_receiver = || sys::rb_obj_is_kind_of(frame.receiver(), method.defined_class()).is_truthy();
    (frame.env().has(ENV_LOCAL) || suits_receiver()).then_some(())?;
    Some((method.defined_class().next_ancestor()?, method.original_name()))
}

pub unsafe extern "C" fn start_forward(ec: Ec, frame: ControlFrame, site: CallData, literal: Option<Iseq>) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        let started =
            site.info().name().filter(|_| literal.is_none()).and_then(|name| forward(ec, frame, site, None, name));
        started.unwrap_or_else(|| sys::rb_vm_sendforward(ec, frame, site, literal))
    }
}

pub unsafe extern "C" fn start_super_forward(
    ec: Ec,
    frame: ControlFrame,
    site: CallData,
    literal: Option<Iseq>,
) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        let next = next_method(frame).filter(|_| literal.is_none());
        let started = next.and_then(|(superclass, name)| forward(ec, frame, site, Some(superclass), name));
        started.unwrap_or_else(|| sys::rb_vm_invokesuperforward(ec, frame, site, literal))
    }
}

/// Puts what `...` stands for in place of the call info that describes it, which is on top of the stack. With `None`, that
/// is back again.
unsafe fn forward(ec: Ec, frame: ControlFrame, site: CallData, superclass: Option<Class>, name: Id) -> Option<Value> {
    // SAFETY: the caller's promise. Such a method's arguments lie under its locals, and the stack has room for them.
    unsafe {
        let (env, top, own) = (frame.env(), frame.sp().sub(1), site.info().passing());
        let info = CallInfo::at(top.read().bits() as usize)?;
        let passed = info.passing();
        // Whatever one call does to a splat that was made for it, the next that is given `...` sees.
        let is_shared = passed.has(CallFlags::OWN_SPLAT) || passed.has(CallFlags::OWN_KEYWORD_SPLAT);
        let is_at_hand = env.has(ENV_LOCAL) && !env.has(ENV_ESCAPED) && passed.argc <= FORWARD_LIMIT;
        (is_at_hand && !is_shared && !own.has(CallFlags::SPLAT)).then_some(())?;
        let under_locals = frame.iseq().local_count() + ENV_WORDS as usize - 1;
        copy_values(top, (env.address() as *const Value).sub(under_locals + passed.argc), passed.argc);
        frame.set_sp(top.add(passed.argc));
        let [function, forwarding] = [CallFlags::FUNCTION, CallFlags::FORWARDING].map(|flag| u64::from(flag.0));
        let flags = passed.flags & !function | own.flags & (function | forwarding);
        let passing = Passing { flags, argc: own.argc + passed.argc, ..passed };
        let (description, block) = ((own.argc == 0).then_some(info), env.own_block_handler());
        DynamicCall { name, superclass, passing, description, block }.start(ec, frame, site).or_else(|| {
            frame.set_sp(top);
            frame.push(info.value());
            None
        })
    }
}

/// The block that a call names, if it names one, with a block argument taken off the stack. `None` if that needs `to_proc`.
#[inline(always)]
unsafe fn take_block(frame: ControlFrame, passing: Passing, literal: Option<Iseq>) -> Option<Option<BlockHandler>> {
    // SAFETY: the caller's promise.
    unsafe {
        if !passing.has(CallFlags::BLOCK_ARGUMENT) {
            return Some(literal.map(|literal| frame.capture(literal)));
        }
        let handler = match frame.peek(0) {
            Value::NIL => BlockHandler::NONE,
            proxy if proxy == Value::block_proxy() => frame.env().outermost().own_block_handler(),
            other => BlockHandler::of_proc(other).or_else(|| symbol_as_block(other))?,
        };
        frame.set_sp(frame.sp().sub(1));
        Some(Some(handler))
    }
}

/// `&:name` needs no Proc, unless `to_proc` has been redefined or refinements could apply.
fn symbol_as_block(symbol: Value) -> Option<BlockHandler> {
    static TO_PROC: LazyLock<Id> = LazyLock::new(|| Id::named("to_proc"));
    let is_plain = (symbol.is_static_symbol() || symbol.is(BuiltinType::SYMBOL))
        && Resolved::recall(Core::Symbol.class(), *TO_PROC)?.found()?.is_basic()
        && !LexicalScope::current().has_refinements();
    is_plain.then_some(BlockHandler(symbol.bits()))
}

/// Whether refinements are active in the code that has this environment.
pub extern "C" fn has_refinements(env: Env) -> Value {
    Value::boolean(env.scope().is_some_and(LexicalScope::has_refinements))
}

#[inline(never)]
unsafe extern "C" fn start_any(
    ec: Ec,
    frame: ControlFrame,
    site: CallData,
    info: CallInfo,
    block: BlockHandler,
) -> Value {
    let describe =
        |name| DynamicCall { name, superclass: None, passing: info.passing(), description: Some(info), block };
    let call = info.packed_name().or_else(|| info.name()).map(describe);
    // SAFETY: the caller's promise.
    unsafe { call.and_then(|call| call.start(ec, frame, site)).unwrap_or_else(|| site.dispatch(ec, frame, block)) }
}

/// The VM gives a leaf method a frame the first time that each kind of site calls it on a class, and hooks see that. So the
/// VM makes that call, and a mark says that it has. Once hooks have listened for calls, it makes them all.
#[inline(never)]
unsafe extern "C" fn start_leaf(
    ec: Ec,
    frame: ControlFrame,
    site: CallData,
    info: CallInfo,
    function: usize,
    marks: u8,
) -> Value {
    let mark = 1 << (u8::from(info.has(CallFlags::FUNCTION)) + u8::from(info.has(CallFlags::VARIABLE_LIKE)));
    // SAFETY: the caller's promise. Such a primitive takes the context and the receiver.
    unsafe {
        let receiver = frame.peek(0);
        if crate::events_ever_traced() & (EVENT_CALL_OR_RETURN | EVENT_C_CALL_OR_RETURN) == 0 {
            if marks & mark != 0 {
                site.bypass();
                return std::mem::transmute::<usize, extern "C" fn(Ec, Value) -> Value>(function)(ec, receiver);
            }
            receiver.class().zip(info.packed_name()).inspect(|&(class, name)| Resolved::add_marks(class, name, mark));
        }
        site.dispatch(ec, frame, BlockHandler::NONE)
    }
}

/// This is `start_send`, for a site that passes only positional arguments. Its call info saves a look at the site.
#[inline(never)]
pub unsafe extern "C" fn start_simple(ec: Ec, frame: ControlFrame, site: CallData, info: CallInfo) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(name) = info.packed_name()
            && let operands = frame.sp().sub(info.argc() + 1)
            && let Some(callee) = operands.read().class().and_then(|class| Resolved::known(class, name))
            && (!callee.has(Trait::NotPublic) || info.has(CallFlags::FUNCTION))
        {
            if callee.is_ready(ec, operands, info.argc()) && !callee.has(Trait::HasShortcut) {
                site.bypass();
                return callee.push(ec, operands, (operands.add(1), info.argc()), BlockHandler::NONE);
            }
            if let Action::Reader(variable) = callee.action()
                && callee.accepts(ec, operands, info.argc(), BlockHandler::NONE)
            {
                site.bypass();
                return read_attribute(operands.read(), variable);
            }
            if let Action::Member(index) = callee.action()
                && callee.accepts(ec, operands, info.argc(), BlockHandler::NONE)
            {
                site.bypass();
                return operands.read().member(index);
            }
            if let (Action::Leaf(function), 0, true) = (callee.action(), info.argc(), info.has(CallFlags::SIMPLE)) {
                return start_leaf(ec, frame, site, info, function, callee.marks());
            }
        }
        start_any(ec, frame, site, info, BlockHandler::NONE)
    }
}

/// This is `start_send`, for `send` with positional arguments and no block. They may be one splat.
pub unsafe extern "C" fn start_by_name(ec: Ec, frame: ControlFrame, site: CallData, info: CallInfo) -> Value {
    // SAFETY: the caller's promise. The arguments are copied before any Ruby code runs, to where a target that is ready has room.
    let attempt = || unsafe {
        let (operands, count) = (frame.sp().sub(info.argc() + 1), info.argc());
        let (class, first) = (operands.read().class()?, operands.add(1));
        let sender = Resolved::known(class, info.packed_name()?)?;
        (matches!(sender.action(), Action::Send) && !sender.has(Trait::NotPublic)).then_some(())?;
        let mut given = std::ptr::slice_from_raw_parts(first.cast_const(), count);
        if info.has(CallFlags::SPLAT) {
            given = first.read().as_array().filter(|_| count == 1)?.as_slice();
            (*given).last().filter(|last| !last.is_marked_as_keywords())?;
        }
        let (name, arguments) = (*given).split_first()?;
        let (callee, count) = (Resolved::known(class, name.as_id()?)?, arguments.len());
        (callee.is_ready(ec, operands, count) && !callee.has(Trait::HasShortcut)).then_some(())?;
        site.bypass();
        copy_values(first, given.cast::<Value>().add(1), count);
        Some(callee.push(ec, operands, (first, count), BlockHandler::NONE))
    };
    // SAFETY: the caller's promise.
    attempt().unwrap_or_else(|| unsafe { start_any(ec, frame, site, info, BlockHandler::NONE) })
}

/// Starts the call of a site without a block.
#[inline]
pub unsafe fn start_plain(ec: Ec, frame: ControlFrame, site: CallData) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        if crate::is_multi_ractor() {
            sys::rb_vm_send(ec, frame, site, None)
        } else {
            start_simple(ec, frame, site, site.info())
        }
    }
}

/// `[]` or `[]=`, whose key is a String literal that is not on the stack.
pub unsafe extern "C" fn start_with_key(ec: Ec, frame: ControlFrame, site: CallData, key: Value) -> Value {
    // SAFETY: the caller's promise. Every native frame has slots to spare.
    unsafe {
        let value = (site.info().argc() == 2).then(|| frame.peek(0));
        let receiver = frame.peek(value.is_some().into());
        let is_usual = receiver.class() == Some(Core::Hash.class())
            && receiver.as_hash().is_some_and(|hash| !hash.compares_by_identity());
        match value {
            None if is_usual
                && BasicOp::Index.is_intact(Core::Hash)
                && receiver.flags() & HASH_DEFAULT_IS_PROC == 0 =>
            {
                sys::rb_hash_aref(receiver, key)
            }
            Some(value) if is_usual && BasicOp::SetIndex.is_intact(Core::Hash) => {
                sys::rb_hash_aset(receiver, key, value)
            }
            _ => {
                let copy = sys::rb_str_resurrect(key);
                frame.set_sp(frame.sp().sub(value.is_some().into()));
                [copy].into_iter().chain(value).for_each(|operand| frame.push(operand));
                start_plain(ec, frame, site)
            }
        }
    }
}

pub unsafe extern "C" fn start_to_string(ec: Ec, frame: ControlFrame, site: CallData) -> Value {
    // SAFETY: the caller's promise.
    unsafe { text_without_call(site, frame.peek(0)).unwrap_or_else(|| start_plain(ec, frame, site)) }
}

/// What a value is interpolated as, where the interpreter pushes no frame for its `to_s`.
unsafe fn text_without_call(site: CallData, value: Value) -> Option<Value> {
    let method = || site.method_for(value);
    let call = |function: &Symbol| {
        let address = method()?.function().filter(|&address| address == function.bound_address())?;
        // SAFETY: each is a C method without arguments, which may raise as the caller has promised.
        Some(unsafe { std::mem::transmute::<usize, extern "C" fn(Value) -> Value>(address)(value) })
    };
    let has = |function: &Symbol| method().and_then(Method::function) == Some(function.bound_address());
    // SAFETY: each function is given the kind of value that it takes.
    unsafe {
        match value {
            _ if value.is(BuiltinType::STRING) => Some(value),
            _ if value.as_fixnum().is_some() => has(&symbol::rb_int_to_s).then(|| sys::rb_fix_to_s(value)),
            _ if value.is_static_symbol() || value.is(BuiltinType::SYMBOL) => {
                method()?.is_basic().then(|| sys::rb_sym2str(value))
            }
            _ if let Some(module) = value.as_module() => {
                let name = has(&symbol::rb_mod_to_s).then(|| sys::rb_mod_name(module))?;
                if name == Value::NIL { call(&symbol::rb_mod_to_s) } else { Some(name) }
            }
            Value::NIL => call(&symbol::rb_nil_to_s),
            Value::TRUE => call(&symbol::rb_true_to_s),
            Value::FALSE => call(&symbol::rb_false_to_s),
            _ => None,
        }
    }
}

/// Pushes the frame itself if the block takes the arguments as they are.
pub unsafe extern "C" fn start_yield(ec: Ec, frame: ControlFrame, site: CallData) -> Value {
    // SAFETY: only code in a method can yield.
    let (info, handler) = (site.info(), unsafe { frame.env().outermost().own_block_handler() });
    let procedure = || handler.as_object()?.as_proc().filter(|procedure| !procedure.is_lambda())?.literal();
    if info.has(CallFlags::SIMPLE)
        && let Some(block) = handler.as_literal().or_else(procedure)
        && let Some((arity, spreads)) = block.iseq().plain_arity()
        && info.argc() <= arity
        && !(spreads && info.argc() == 1)
        // SAFETY: those are the conditions under which it takes them as they are.
        && unsafe { ec.push_frame(block.new_frame(), info.argc()) }
    {
        return Value::UNDEF;
    }
    // SAFETY: the caller's promise.
    unsafe { sys::rb_vm_invokeblock(ec, frame, site) }
}
