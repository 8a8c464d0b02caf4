//! Calls to methods that are written in C, under a frame of their own.

use super::frame::{FrameLink, NewFrame};
use super::site::{Block, CallSite};
use super::turns::NativeTurns;
use super::{iterator, template};
use crate::lower::builder::Builder;
use crate::lower::intrinsic::Strategy;
use crate::lower::{OrGeneral, Try, require};
use crate::observe::stats::Path;
use ir::{Callee, Effect, Op, Type, Val};
use vm::abi::*;
use vm::{CFunction, Method};

/// How many arguments fit in registers beside the receiver.
const REGISTER_ARGUMENTS: usize = 5;

/// Every native frame has room for a C frame, so there is no check of the stack.
pub fn call(b: &mut Builder, mut site: CallSite, method: Method, function: CFunction) -> Try {
    let has_keywords = !site.keywords.is_empty();
    let argc = site.positional() + usize::from(has_keywords);
    require(function.arity < 0 || function.arity as usize == argc)?;
    let iteration = iterator::recognise(b, &site, method).map(Some).or_general(|| Ok(None))?;
    if iteration.as_ref().is_some_and(|iteration| template::enter(b, &site, method, iteration).is_ok()) {
        return Ok(());
    }
    b.count(Path::CCall);
    if let Some((iteration, turns)) = iteration.as_ref().and_then(|it| Some((it, NativeTurns::of(b, &site, it)?))) {
        turns.call(b, site, method, iteration);
        return Ok(());
    }

    if has_keywords {
        let hash = site.keyword_hash(b, 0..site.keywords.len());
        site.arguments.splice(site.positional().., [hash]);
        site.keywords.clear();
    }
    let first = site.commit(b);
    let receiver = site.receiver();
    let (callee, arguments) = match iteration {
        Some(iteration) => iteration.as_call(b),
        None => {
            let framed = if has_keywords { None } else { find_framed(b, &site, method, function) };
            let (callee, mut arguments) = by_arity(b, &site, first, function);
            arguments.extend(framed.map(|_| b.pointer(function.address, "function")));
            (framed.unwrap_or(callee), arguments)
        }
    };

    let flags = FRAME_CFUNC | FRAME_C | ENV_LOCAL | if has_keywords { FRAME_C_KEYWORDS } else { 0 };
    NewFrame { iseq: None, receiver, method: method.value(), link: FrameLink::Block(site.block), flags }
        .write(b, first + argc);
    b.discard(site.operands);
    b.show_everything();
    b.emit(Op::ShowFrame(b.frame.level() + 1), Type::NOTHING);
    let result = b.call_function(callee, &arguments, Type::ANY);
    b.emit(Op::ShowFrame(b.frame.level()), Type::NOTHING);
    b.emit(Op::PrefetchNextSlots(result, Type::ANY), Type::NOTHING);
    b.push(result);
    b.frame.after_c_method = true;
    if matches!(site.block, Block::Literal(..)) {
        b.forget_locals();
    }
    Ok(())
}

/// The helper of the method's framed intrinsic, if it has one for this call.
fn find_framed(b: &mut Builder, site: &CallSite, method: Method, function: CFunction) -> Option<Callee> {
    let rows = b.oracle.intrinsics().find(b, method, site.arguments.len(), site.block);
    let (found, helper) = { rows }.find_map(|found| match found.row.strategy {
        Strategy::Framed(helper) => Some((found, helper)),
        _ => None,
    })?;
    let (name, address) = (found.row.name, helper.address_for(function.arity));
    debug_assert!(address.is_some(), "the helper of {name} does not suit an arity of {}", function.arity);
    found.count();
    let is_iterator = site.arguments.is_empty() && matches!(site.block, Block::Literal(..));
    b.count(if is_iterator { Path::Iterator } else { Path::StandIn });
    Some(Callee::new(name, address?, Effect::RunsRuby))
}

/// How to call `function` with the site's arguments, which are stored from slot `first` on.
fn by_arity(b: &mut Builder, site: &CallSite, first: usize, function: CFunction) -> (Callee, Vec<Val>) {
    let argc = site.arguments.len();
    let (receiver, count, argv) = (site.receiver(), b.word(argc), b.address_of(b.stack_slot(first)));
    let (address, arguments) = match function.arity {
        VARIADIC_ARITY => (function.address, vec![count, argv, receiver]),
        0.. if argc <= REGISTER_ARGUMENTS => (function.address, [&[receiver], &site.arguments[..]].concat()),
        _ => (function.invoker, vec![receiver, count, argv, b.pointer(function.address, "function")]),
    };
    (Callee::new("c_method", address, Effect::RunsRuby), arguments)
}
