//! The C primitives behind core methods that are written in Ruby.

use super::site::{Block, CallSite};
use crate::lower::builder::Builder;
use crate::lower::{Stop, Try, control, require};
use crate::observe::stats::Path;
use crate::runtime::helper;
use ir::{Callee, Effect, Slot, Type, Val};
use vm::abi::*;
use vm::{Builtin, CallData, Instruction, Iseq, Pc, Value};

/// How many arguments fit in registers beside the execution context and the receiver.
const REGISTER_ARGUMENTS: usize = 4;

fn callee(builtin: Builtin, effect: Effect) -> Callee {
    Callee::new("builtin", builtin.function(), effect)
}

/// Prepares to call a method that is nothing but a primitive without arguments, which neither raises nor calls Ruby.
///
/// The interpreter gives it a frame only while the call cache is cold, and hooks see the difference. So the cache is
/// kept as the interpreter would have it, and once hooks could look, the VM makes the call.
pub(super) fn prepare_leaf(b: &mut Builder, site: &CallSite, iseq: Iseq) -> Try {
    require(site.arguments.is_empty() && site.block == Block::None && b.stays_untraced(iseq))?;
    require(CallData::can_be_warmed())?;
    if let Some(data) = site.plain_data().filter(|_| b.has_samples() && !vm::allocations_are_traced()) {
        let receiver = match b.type_of(site.receiver()) {
            Type::FIXNUM => Value::fixnum(0),
            ty if ty.is(Type::FLOAT.or(Type::DOUBLE)) => Value::ZERO_FLOAT,
            _ => b.sample(site.receiver())?,
        };
        require(receiver.class() == Some(b.class_of(site.receiver())?))?;
        b.samples().warm(data, receiver);
    }
    Ok(())
}

pub(super) fn call_leaf(b: &mut Builder, iseq: Iseq, receiver: Val) -> Try<Val> {
    use Instruction::{DelegateToBuiltin, DelegateToBuiltinAndLeave};
    let (DelegateToBuiltin(builtin, _) | DelegateToBuiltinAndLeave(builtin, _)) = iseq.decode(Pc::START).instruction
    else {
        return Err(Stop::Decline);
    };
    b.bet_unwatched()?;
    let ec = b.ec();
    b.count(Path::InlinedMethod);
    Ok(b.call_function(callee(builtin, Effect::Allocates), &[ec, receiver], Type::ANY))
}

/// `argument` gives each argument in turn, and `argv` the address where they all are.
fn call(
    b: &mut Builder,
    builtin: Builtin,
    argument: impl Fn(&mut Builder, usize) -> Val,
    argv: impl FnOnce(&mut Builder) -> Val,
) -> Val {
    // A primitive can read its caller's locals.
    b.store_locals();
    let mut arguments = vec![b.ec(), b.read(Slot::Receiver)];
    let result = if builtin.arity() <= REGISTER_ARGUMENTS {
        arguments.extend((0..builtin.arity()).map(|index| argument(b, index)));
        let effect = if b.iseq.has_builtin_attribute(BUILTIN_LEAF) { Effect::Allocates } else { Effect::RunsRuby };
        b.call_function(callee(builtin, effect), &arguments, Type::ANY)
    } else {
        let arguments = [arguments[0], arguments[1], b.pointer(builtin.address(), "builtin"), argv(b)];
        b.call(helper::call_builtin, arguments)
    };
    // A primitive can write its caller's locals too.
    b.forget_locals();
    result
}

pub fn invoke(b: &mut Builder, builtin: Builtin) {
    let arity = builtin.arity();
    let result = call(b, builtin, |b, index| b.peek(arity - 1 - index), |b| b.top_address(arity));
    b.replace(arity, result);
}

/// The arguments are the locals from number `first` on.
pub fn delegate(b: &mut Builder, builtin: Builtin, first: u32) {
    let index = b.iseq.local_count() as u32 + ENV_WORDS as u32 - 1 - first;
    let argv = |b: &mut Builder| {
        let address = b.local_address(index, 0);
        b.address_of(address)
    };
    let result = call(b, builtin, |b, argument| b.local(index - argument as u32, 0), argv);
    b.push(result);
}

/// The `leave` that follows is skipped, and with it a `return` event that the primitive has just turned on.
///
/// The instruction still polls: in a loop of C code that calls the method, nothing else does.
pub fn delegate_and_leave(b: &mut Builder, builtin: Builtin, first: u32) {
    if b.iseq.decode(b.next).traced {
        return delegate(b, builtin, first);
    }
    let is_root = b.frame.level() == b.outermost_level();
    // Nothing can be retried once the primitive has run, so the bet on no interrupt comes first.
    let has_lost_bet = b.polls_by_calling();
    if is_root && !has_lost_bet {
        control::poll(b);
    }
    delegate(b, builtin, first);
    if is_root && has_lost_bet {
        let ec = b.ec();
        b.call(helper::check_interrupts, [ec]);
    }
    let result = b.pop();
    if is_root { control::return_from_root(b, result) } else { b.return_to(b.frame.level() - 1, result) }
}
