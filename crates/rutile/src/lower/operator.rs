//! The `opt_` instructions. On a core class whose operator is intact, the interpreter performs them with no lookup and
//! no frame, which shows in backtraces.

use super::builder::Builder;
use super::instructions::masked;
use super::{OrGeneral, Stop, Try, call, intrinsic, need, require};
use crate::runtime::helper;
use crate::runtime::shortcut::{OperandKind, Question, Shortcut};
use ir::{Type, Val};
use vm::{BasicOp, CallData, Core, Visibility};

pub fn send(b: &mut Builder, site: CallData, operator: BasicOp) -> Try {
    let argc = site.info().argc();
    let operands: Vec<Val> = (0..=argc).rev().map(|distance| b.peek(distance)).collect();
    specialise(b, site, operator, &operands).or_general(|| {
        if operator == BasicOp::Equal {
            return test(b, site, Question::Equal);
        }
        let shortcuts = std::ptr::from_ref(b.oracle.intrinsics().shortcuts(site.info().name())) as usize;
        let arguments =
            [b.ec(), b.control_frame(), b.pointer(site.address(), "site"), b.pointer(shortcuts, "shortcuts")];
        call::start_in_vm(b, helper::start_operator, arguments, operands.len());
        Ok(())
    })
}

/// Declines only if it cannot tell whether the interpreter would take a shortcut.
fn specialise(b: &mut Builder, site: CallData, operator: BasicOp, operands: &[Val]) -> Try {
    let class = b.class_of(operands[0])?;
    let Some(&core) = operator.classes().iter().find(|core| core.class() == class && b.is_intact(operator, **core))
    else {
        return if operator == BasicOp::Equal { test(b, site, Question::Equal) } else { call::send(b, site, None) };
    };
    let inline = need(site.info().name()).and_then(|name| intrinsic::lower_operator(b, core, name, operands));
    if inline == Err(Stop::Decline) && core == Core::Integer {
        match masked::lower(b) {
            Err(Stop::Decline) => {}
            outcome => return outcome,
        }
    }
    let result = match inline {
        Err(Stop::Decline) => match find_shortcut(b, site, core, operands)? {
            Some(shortcut) => {
                let (callee, result) = shortcut.helper.for_call(operands.len());
                b.call_function(callee, operands, result)
            }
            None => return call::send(b, site, None),
        },
        result => result?,
    };
    if may_be_mixed(b, core, operands) {
        call::cache::bypass(b, site);
    }
    b.replace(operands.len(), result);
    Ok(())
}

/// The interpreter makes a call unless numbers or Symbols are all immediates of one kind.
fn may_be_mixed(b: &Builder, class: Core, operands: &[Val]) -> bool {
    let are_all = |kind| operands.iter().all(|&operand| b.type_of(operand).is(kind));
    matches!(class, Core::Integer | Core::Float | Core::Symbol)
        && ![Type::FIXNUM, Type::FLONUM, Type::STATIC_SYMBOL].into_iter().any(are_all)
}

fn find_shortcut(b: &mut Builder, site: CallData, class: Core, operands: &[Val]) -> Try<Option<&'static Shortcut>> {
    let (receiver, argument) = (operands[0], *operands.get(1).unwrap_or(&operands[0]));
    let is = |b: &mut Builder, value, wanted| Ok(b.sure_type(value).is(wanted) || b.exact_type(value)?.is(wanted));
    for shortcut in b.oracle.intrinsics().shortcuts(site.info().name()).of(class) {
        let applies = match shortcut.operand {
            OperandKind::Any => true,
            OperandKind::Of(_) | OperandKind::Exactly(..) => is(b, argument, shortcut.operand.ty())?,
            OperandKind::Fixnums => is(b, receiver, Type::FIXNUM)? && is(b, argument, Type::FIXNUM)?,
            OperandKind::LikeFloat => {
                b.class_of(argument)? == Core::Float.class() && are_like_floats(b, receiver, argument)?
            }
            // The VM's own test of the encodings has just failed.
            OperandKind::LikeString => false,
        };
        if applies {
            return Ok(Some(shortcut));
        }
    }
    Ok(None)
}

/// Whether both Floats are flonums, or neither is. This declines for an unboxed one, which may or may not be a flonum.
fn are_like_floats(b: &mut Builder, x: Val, y: Val) -> Try<bool> {
    let types = [b.exact_type(x)?, b.exact_type(y)?];
    require(!types.contains(&Type::DOUBLE)).map(|()| types[0].is(Type::FLONUM) == types[1].is(Type::FLONUM))
}

/// `!` on the result of a comparison needs no guard.
pub fn not(b: &mut Builder, site: CallData) -> Try {
    let value = b.peek(0);
    let on_boolean = |b: &mut Builder| {
        require(b.type_of(value) == Type::BOOLEAN)?;
        for class in [Core::True, Core::False] {
            let method = b.find_method(class.class(), need(site.info().name())?)?;
            require(intrinsic::is_core(method, Core::BasicObject, "!"))?;
        }
        call::cache::bypass(b, site);
        let test = !b.truthy(value);
        let result = b.boolean(test);
        b.replace(1, result);
        Ok(())
    };
    on_boolean(b).or_general(|| test(b, site, Question::Not))
}

/// `==`, `!=`, `!` and `nil?` are ordinary calls, unless the method is one that the interpreter performs even if it
/// has been made private.
pub fn test(b: &mut Builder, site: CallData, question: Question) -> Try {
    let ordinary = |b: &mut Builder| {
        let receiver = b.peek(site.info().argc());
        let class = b.class_of(receiver)?;
        let method = b.find_method(class, need(site.info().name())?)?;
        require(method.visibility() == Visibility::Public || !question.is_answered_without(method))?;
        call::send(b, site, None)
    };
    ordinary(b).or_general(|| {
        let arguments = [b.ec(), b.control_frame(), b.pointer(site.address(), "site"), b.word(question as u8)];
        call::start_in_vm(b, helper::start_test, arguments, site.info().operands());
        Ok(())
    })
}
