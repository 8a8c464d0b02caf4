//! The `opt_` instructions. On a core class whose operator is intact, the interpreter performs them with no lookup and
//! no frame, which shows in backtraces.

use super::builder::Builder;
use super::{OrGeneral, Stop, Try, call, core, need, require};
use crate::ir::{Comparison, Reason, Test, Type, Val};
use crate::runtime::helper;
use crate::runtime::shortcut::{self, Shortcut};
use crate::vm::{BasicOp, CallData, Core, MethodBody, Visibility};

pub fn send(b: &mut Builder, site: CallData, operator: BasicOp) -> Try {
    let argc = site.info().argc();
    let operands: Vec<Val> = (0..=argc).rev().map(|distance| b.peek(distance)).collect();
    specialise(b, site, operator, &operands).or_general(|| {
        let arguments = [b.ec(), b.control_frame(), b.pointer(site.address(), "site"), b.word(operator as u32)];
        call::start_in_vm(b, helper::start_operator, arguments, operands.len());
        Ok(())
    })
}

/// Declines only if it cannot tell whether the interpreter would take a shortcut.
fn specialise(b: &mut Builder, site: CallData, operator: BasicOp, operands: &[Val]) -> Try {
    let class = b.class_of(operands[0])?;
    let Some(&core) = operator.classes().iter().find(|core| core.class() == class && b.is_intact(operator, **core))
    else {
        return call::send(b, site, None);
    };
    let inline =
        need(site.info().name()).and_then(|name| core::inline_basic(b, core, name, operands[0], &operands[1..]));
    let result = match inline {
        Err(Stop::Decline) => match find_shortcut(b, operator, core, operands)? {
            Some(shortcut) => b.call_function(shortcut.callee(), operands, shortcut.result()),
            None => return call::send(b, site, None),
        },
        result => result?,
    };
    b.replace(operands.len(), result);
    Ok(())
}

fn find_shortcut(b: &mut Builder, operator: BasicOp, class: Core, operands: &[Val]) -> Try<Option<&'static Shortcut>> {
    for shortcut in shortcut::all_for(operator, class) {
        let (wanted, argument) = (need(shortcut.argument.ty())?, operands[1]);
        if wanted == Type::ANY || b.sure_type(argument).is(wanted) || b.exact_type(argument)?.is(wanted) {
            return Ok(Some(shortcut));
        }
    }
    Ok(None)
}

/// `!` on the result of a comparison needs no guard.
pub fn not(b: &mut Builder, site: CallData) -> Try {
    let value = b.peek(0);
    let on_boolean = |b: &mut Builder| {
        require(b.type_of(value) == Type::BOOLEAN)?;
        for class in [Core::True, Core::False] {
            let method = b.find_method(class.class(), need(site.info().name())?)?;
            require(core::is(method, Core::BasicObject, "!"))?;
        }
        let test = !b.truthy(value);
        let result = b.boolean(test);
        b.replace(1, result);
        Ok(())
    };
    leave_if_hidden(b, site, Core::BasicObject);
    on_boolean(b).or_general(|| call::send(b, site, None))
}

/// `!=` and `nil?`.
pub fn send_unless_hidden(b: &mut Builder, site: CallData, owner: Core) -> Try {
    leave_if_hidden(b, site, owner);
    call::send(b, site, None)
}

/// The interpreter performs the basic `!`, `!=` and `nil?` even if they have been made private, unlike any call.
fn leave_if_hidden(b: &mut Builder, site: CallData, owner: Core) {
    let method = need(site.info().name()).and_then(|name| b.find_method(owner.class(), name));
    if method.is_ok_and(|method| {
        !matches!(method.body(), MethodBody::Undefined) && method.visibility() != Visibility::Public
    }) {
        let zero = b.word(0);
        b.exit_unless(Test::compare(zero, Comparison::Less, zero), Reason::Declined);
    }
}
