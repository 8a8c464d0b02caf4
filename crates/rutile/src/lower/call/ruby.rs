//! Native calls to methods and blocks that are written in Ruby.

use super::frame::{FrameLink, NewFrame};
use super::plan::{self, Arity, ParameterSource, Plan};
use super::site::{Block, CallSite};
use crate::lower::builder::Builder;
use crate::lower::{Dependency, Try, ivar, literal, need, require};
use crate::observe::stats::Path;
use ir::{EdgeId, EdgeKind, FrameState, Op, Slot, SlotState, Type, Val};
use vm::abi::*;
use vm::{Instruction, Iseq, IseqKind, Method, Pc, Value};

/// How many parameters travel in registers, as well as in the frame.
const REGISTER_PARAMS: usize = 4;
const PARAM_LIMIT: usize = 20;

/// Whether a splat goes to a bare `*`, and only one of the call and the method has keywords.
fn has_lopsided_splat(site: &CallSite, params: &vm::Params) -> bool {
    site.splat.filter(|_| params.anonymous_rest).is_some_and(|(_, splat)| match site.keywords.is_empty() {
        true => !splat.had_keywords && params.minds_keywords(),
        false => !params.takes_keywords(),
    })
}

pub fn plan_call(site: &CallSite, iseq: Iseq, arity: Arity) -> Try<Plan> {
    let params = iseq.params();
    require(iseq.end().is_some() && params.size <= PARAM_LIMIT)?;
    // The VM does not copy a Hash for a bare `**`, even an empty one.
    let may_keep_splat = params.anonymous_keyword_rest || (params.anonymous_rest && !site.keywords.is_empty());
    require(!(site.has_spread_keywords && may_keep_splat))?;
    require(vm::abi::SHARES_SPLATS_ALIKE || !has_lopsided_splat(site, &params))?;
    if let Some(data) = site.plain_data().filter(|_| params.forwards) {
        return Ok(plan::forward(site.arguments.len(), data.info().value()));
    }
    let keywords: Option<Vec<_>> = site.keywords.iter().map(|keyword| keyword.as_id()).collect();
    let plan = need(plan::plan(&params, site.positional(), &need(keywords)?, arity))?;
    // A block cannot pass its `*` on, and its arguments may have been spread again.
    let splat = site.splat.filter(|_| iseq.kind() == IseqKind::Method);
    Ok(splat.into_iter().fold(plan, |plan, (_, splat)| plan.sharing(&params, splat)))
}

pub fn call_method(b: &mut Builder, site: CallSite, method: Method, iseq: Iseq) -> Try {
    // The VM decides whether to warn about a block that the method ignores.
    require(site.block == Block::None || iseq.uses_block() || site.is_super)?;
    let plan = plan_call(&site, iseq, Arity::Strict)?;
    if let Some(result) = inline_trivial(b, &site, iseq, &plan) {
        b.count(Path::InlinedMethod);
        b.replace(site.operands, result);
        return Ok(());
    }
    b.count(Path::RubyCall);
    if call_framelessly(b, &site, (method, iseq), &plan).is_ok() {
        return Ok(());
    }
    enter(b, site, iseq, plan, |_, site| method_frame(site, method, iseq));
    Ok(())
}

pub fn method_frame(site: &CallSite, method: Method, iseq: Iseq) -> NewFrame {
    NewFrame {
        iseq: Some(iseq),
        receiver: site.receiver(),
        method: method.value(),
        link: FrameLink::Block(site.block),
        flags: FRAME_METHOD | ENV_LOCAL | iseq.frame_flags(),
    }
}

fn call_framelessly(b: &mut Builder, site: &CallSite, (method, iseq): (Method, Iseq), plan: &Plan) -> Try {
    require(b.can_inline() && site.block == Block::None && plan.entry == Pc::START && site.keywords.is_empty())?;
    require(!b.wants_to_inline(iseq, Pc::START, false))?;
    b.call_framelessly((method, iseq), &[&[site.receiver()], &site.arguments[..]].concat(), site.operands)
}

/// The result of a method that is one instruction, and cannot raise. It needs no frame, unless it is being traced.
fn inline_trivial(b: &mut Builder, site: &CallSite, iseq: Iseq, plan: &Plan) -> Option<Val> {
    let first = iseq.decode(plan.entry);
    let second = (Some(first.next) != iseq.end()).then(|| iseq.decode(first.next))?;
    if !matches!(second.instruction, Instruction::Leave) || first.traced || second.traced {
        return None;
    }
    b.oracle.may_compile(iseq).then_some(())?;
    let result = match first.instruction {
        Instruction::PutNil => Some(b.constant(Value::NIL)),
        Instruction::PutZero => Some(b.constant(Value::fixnum(0))),
        Instruction::PutOne => Some(b.constant(Value::fixnum(1))),
        Instruction::PutObject(value) => Some(b.constant(value)),
        Instruction::PutSelf => site.receiver,
        Instruction::GetIvar(name, _) => ivar::read(b, site.receiver(), name).ok(),
        _ => None,
    };
    result.filter(|_| b.oracle.depend(Dependency::Code(iseq)))
}

/// Moves the arguments into place, pushes the frame that `describe` gives, and calls.
///
/// A method's receiver stays on the stack under its locals. A block's locals start where the call's operands did.
pub fn enter(
    b: &mut Builder,
    mut site: CallSite,
    iseq: Iseq,
    plan: Plan,
    describe: impl FnOnce(&mut Builder, &CallSite) -> NewFrame,
) {
    let describe = |b: &mut Builder, site: &CallSite| {
        let frame = describe(b, site);
        NewFrame { flags: frame.flags | iseq.frame_flags(), ..frame }
    };
    let copy = match site.block {
        Block::Literal(_, block) if iseq.has_builtin_attribute(BUILTIN_INLINE_BLOCK) => b.oracle.copy_for(iseq, block),
        _ => 0,
    };
    if is_inlined(b, &site, iseq, &plan) {
        let params = inlined_params(b, &site, &plan);
        let frame = describe(b, &site);
        b.discard(site.operands);
        return b.inline(frame, copy, plan.entry, &params);
    }
    b.need_room(b.depth() - site.operands + slots_for(iseq, &plan));
    let (first, params) = place_arguments(b, &mut site, iseq, &plan);
    let frame = describe(b, &site);
    let receiver = frame.receiver;
    let base = frame.write(b, first + iseq.local_count());
    let entry = entry_edge(b, (iseq, copy), &plan, receiver, &params);
    b.discard(site.operands);
    let result =
        b.emit(Op::CallRuby { depth: b.frame.level(), base: (b.frame.current().base + base) as i32, entry }, Type::ANY);
    b.push(result);
    if matches!(site.block, Block::Literal(..)) {
        b.forget_locals();
    }
}

/// How much of the stack a callee takes, with its receiver.
pub fn slots_for(iseq: Iseq, plan: &Plan) -> usize {
    1 + plan.forwarded + iseq.local_count() + ENV_WORDS as usize + iseq.stack_max()
}

/// Fills the callee's locals. Returns the index of the first one's slot, and the parameters.
pub fn place_arguments(b: &mut Builder, site: &mut CallSite, iseq: Iseq, plan: &Plan) -> (usize, Vec<Val>) {
    let first = site.commit(b) + plan.forwarded;
    let in_place = |index: usize| plan.params.get(index) == Some(&ParameterSource::Argument(index));
    let params: Vec<Val> = plan.params.iter().map(|source| evaluate(b, site, first, source)).collect();
    for (index, &value) in params.iter().enumerate().filter(|&(index, _)| !in_place(index)) {
        b.store(b.stack_slot(first + index), value);
    }
    let nil = b.constant(Value::NIL);
    (params.len()..iseq.local_count()).for_each(|index| b.store(b.stack_slot(first + index), nil));
    (first, params)
}

fn evaluate(b: &mut Builder, site: &CallSite, first: usize, source: &ParameterSource) -> Val {
    match source {
        ParameterSource::Argument(index) => site.arguments[*index],
        ParameterSource::Constant(value) => b.constant(*value),
        ParameterSource::Array(arguments) => {
            let start = b.address_of(b.stack_slot(first + arguments.start));
            literal::array_from(b, start, arguments.len())
        }
        ParameterSource::Splatted => site.splat.expect("the plan was made for a splat").0,
        ParameterSource::Hash(keywords) => site.keyword_hash(b, keywords.iter().copied()),
    }
}

pub fn is_inlined(b: &Builder, site: &CallSite, iseq: Iseq, plan: &Plan) -> bool {
    b.wants_to_inline(iseq, plan.entry, matches!(site.block, Block::Literal(..))) && fits_inline(plan)
}

pub fn fits_inline(plan: &Plan) -> bool {
    plan.params
        .iter()
        .all(|source| !matches!(source, ParameterSource::Array(items) if items.len() > literal::INLINE_ITEMS))
}

/// The arguments of an inlined call are not on the stack.
pub fn inlined_params(b: &mut Builder, site: &CallSite, plan: &Plan) -> Vec<Val> {
    let evaluate = |source: &ParameterSource| match source {
        ParameterSource::Array(items) => literal::new_array(b, &site.arguments[items.clone()]).expect("the plan fits"),
        _ => evaluate(b, site, 0, source),
    };
    plan.params.iter().map(evaluate).collect()
}

/// The way into a copy of the callee's code, with what that may know as it starts.
pub fn entry_edge(b: &mut Builder, (iseq, copy): (Iseq, u16), plan: &Plan, receiver: Val, params: &[Val]) -> EdgeId {
    let mut state = FrameState::unknown(0);
    state.slots.push(SlotState { slot: Slot::Receiver, ty: b.type_of(receiver), value: Some(receiver) });
    for (index, &value) in params.iter().enumerate().rev() {
        let from_last = iseq.local_count() - 1 - index;
        if from_last < Slot::TRACKED {
            // The classes of arguments vary too much to be worth a version each.
            let ty = b.type_of(value);
            let ty = if ty.is(Type::OTHER_HEAP) { Type::ANY } else { ty };
            state.slots.push(SlotState {
                slot: Slot::Local(from_last as u8),
                ty,
                value: (index < REGISTER_PARAMS).then_some(value),
            });
        }
    }
    state.prune();
    b.edge(EdgeKind::Call(iseq.into(), copy), plan.entry, state)
}
