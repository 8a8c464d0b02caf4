//! `Class#new` as a method, and not as `opt_new`: it makes an object, and calls `initialize` under its own frame.
//!
//! That frame has the object on its stack, and the pc of a template's. So the interpreter can return to it.

use super::frame::{FrameLink, NewFrame};
use super::plan::{Arity, Plan};
use super::site::{Block, CallSite};
use super::{method, ruby};
use crate::lower::builder::Builder;
use crate::lower::intrinsic::is_core;
use crate::lower::{Dependency, Stop, Try, literal, need, record, require};
use crate::observe::stats::Path;
use crate::runtime::{helper, iterators};
use ir::{Op, Slot, Type, Val, Width};
use vm::abi::*;
use vm::{Blank, Class, Core, Id, Iseq, Method, MethodBody, Pc, Shape, Value};

/// The steps of an inlined frame: calling `initialize`, and returning the object.
const INITIALIZE: Pc = Pc(3);
pub const RETURN: Pc = Pc(4);

/// Whether code may rest on the class's allocator.
pub fn keeps_allocator(b: &mut Builder, class: Class) -> bool {
    class.value().is(BuiltinType::CLASS)
        && class.allocator_sources().all(|source| b.oracle.depend(Dependency::Allocator(source)))
}

/// A new instance of a class that keeps its allocator, unless only that can make one.
pub fn instantiate(b: &mut Builder, class: Class) -> Option<Val> {
    if !class.makes_plain_objects() {
        return record::allocate(b, class);
    }
    b.count(Path::Allocation);
    let blank = Blank::object(class);
    let object = literal::blank(b, blank, Type::OTHER_HEAP);
    b.facts_mut(object).shape = Shape::from_bits(blank.shape);
    Some(object)
}

pub fn call(b: &mut Builder, site: &CallSite, new: Method) -> Try {
    let class = need(b.identity(site.receiver())?.as_module())?;
    let members = record::member_count(class);
    require(keeps_allocator(b, class) && (class.makes_plain_objects() || members.is_some()))?;
    let initialize = b.find_method(class, Id::named("initialize"))?;
    // `new` is given a copy of any splat.
    let mut inner = CallSite { written: None, operands: 0, splat: None, ..site.clone() };
    let code = match initialize.body() {
        MethodBody::Ruby(iseq) => Some((iseq, plan_call(&inner, iseq)?)),
        _ if is_core(initialize, Core::BasicObject, "initialize") && site.arguments.is_empty() => None,
        _ if is_core(initialize, Core::Struct, "initialize") && site.block == Block::None => {
            require(members == Some(site.arguments.len()) || !site.keywords.is_empty()).map(|()| None)?
        }
        _ => return Err(Stop::Decline),
    };
    b.bet_unwatched()?;
    let object = need(instantiate(b, class))?;
    inner.receiver = Some(object);
    let outer = NewFrame {
        iseq: None,
        receiver: site.receiver(),
        method: new.value(),
        link: FrameLink::Block(site.block),
        flags: FRAME_CFUNC | FRAME_C | ENV_LOCAL,
    };
    match code {
        None => {
            if members.is_some() {
                method::by_intrinsic(b, &inner, initialize)?;
            }
            b.replace(site.operands, object);
        }
        Some((iseq, plan)) if ruby::is_inlined(b, site, iseq, &plan) => {
            let params = ruby::inlined_params(b, &inner, &plan);
            b.discard(site.operands);
            b.inline(outer, 0, INITIALIZE, &[]);
            b.push(object);
            b.next = RETURN;
            b.inline(ruby::method_frame(&inner, initialize, iseq), 0, plan.entry, &params);
        }
        Some((iseq, plan)) => call_under(b, outer, site.operands, inner, (initialize, iseq), &plan),
    }
    b.count(Path::Construction);
    Ok(())
}

fn plan_call(site: &CallSite, iseq: Iseq) -> Try<Plan> {
    // The VM runs `initialize` under an interpreter loop of its own, which shows in the event of a `return` that is thrown.
    // And a `break` would come back to the native call with both frames gone.
    let breaks = matches!(site.block, Block::Literal(_, block) if block.may_be_left_by_throw());
    require(!iseq.may_be_left_by_throw() && !breaks && (site.block == Block::None || iseq.uses_block()))?;
    ruby::plan_call(site, iseq, Arity::Strict)
}

/// Writes the frame of `new` in place of the call's operands, and calls `initialize` from it.
fn call_under(
    b: &mut Builder,
    outer: NewFrame,
    operands: usize,
    mut inner: CallSite,
    (initialize, iseq): (Method, Iseq),
    plan: &Plan,
) {
    const OUTER_SLOTS: usize = ENV_WORDS as usize + 1;
    let (bottom, level) = (b.depth() - operands, b.frame.level());
    b.need_room(bottom + OUTER_SLOTS + (CFP_SIZE / WORD) as usize + ruby::slots_for(iseq, plan));
    inner.box_operands(b);
    b.discard(operands);
    let nil = b.constant(Value::NIL);
    [nil, nil, nil, inner.receiver()].into_iter().for_each(|value| b.push(value));
    let (first, params) = ruby::place_arguments(b, &mut inner, iseq, plan);

    let root = b.frame.current().base;
    let base = root + first + iseq.local_count() + ENV_WORDS as usize;
    outer.write_at(b, level + 1, root + bottom + ENV_WORDS as usize, iterators::continuation());
    let top = b.address_of(b.stack_slot(bottom + OUTER_SLOTS));
    b.append(Op::Store(b.frame_field(level + 1, CFP_SP.offset), Width::Word, top), Type::NOTHING);
    ruby::method_frame(&inner, initialize, iseq).write_at(b, level + 2, base, 0);
    let entry = ruby::entry_edge(b, (iseq, 0), plan, inner.receiver(), &params);
    b.discard(OUTER_SLOTS + inner.operands);
    b.emit(Op::CallRuby { depth: level + 1, base: base as i32, entry }, Type::ANY);

    let ec = b.ec();
    let object = b.passing_call(|b| b.call(helper::end_construction, [ec]));
    b.push(object);
    if matches!(inner.block, Block::Literal(..)) {
        b.forget_locals();
    }
}

/// The last step of an inlined frame.
pub fn return_object(b: &mut Builder) {
    let object = b.read(Slot::Stack(0));
    b.return_to(b.frame.level() - 1, object);
}
