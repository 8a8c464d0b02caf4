//! `yield`, `Proc#call` and methods made by `define_method`.

use super::frame::{FrameLink, NewFrame};
use super::plan::{self, Arity};
use super::site::{Block, CallSite};
use super::{ruby, symbolic, template};
use crate::lower::builder::Builder;
use crate::lower::profile::{Answer, HandlerKind};
use crate::lower::{OrGeneral, Stop, Try, need, require};
use crate::observe::findings::SlowCall;
use crate::observe::stats::Path;
use crate::runtime::helper;
use ir::{IntOp, Predicate, Reason, Test, Type, Val, Variable};
use vm::abi::*;
use vm::{BasicOp, CallData, Core, Iseq, Method, Value};

/// Where a block's `self` and environment are.
#[derive(Clone, Copy)]
enum Closure {
    /// Both are those of a region's frame.
    Frame(u8),
    /// In the block that a region's root was given.
    Given,
    /// At this address, and in this Proc if there is one.
    Captured(Val, Option<Val>),
}

/// A block that is about to be called.
struct Callable {
    closure: Closure,
    iseq: Iseq,
    is_lambda: bool,
}

fn as_code(answer: Answer) -> Option<(Iseq, bool)> {
    if let Answer::Code(iseq, is_lambda) = answer { Some((iseq, is_lambda)) } else { None }
}

/// Whether the captured block has this code.
pub fn has_code(b: &mut Builder, captured: Val, iseq: Iseq) -> Test {
    let (code, expected) = (b.load(captured.at(CAPTURED_CODE.offset), Type::ANY), b.constant(iseq.value()));
    b.identical(code, expected)
}

impl Callable {
    fn of_proc(b: &mut Builder, value: Val) -> Try<Self> {
        b.insist_on_proc(value)?;
        let look = |b: &mut Builder| {
            let seen = need(b.sample(value)?.as_proc())?;
            Ok(Answer::Code(need(seen.literal())?.iseq(), seen.is_lambda()))
        };
        let (iseq, is_lambda) = b.ask(Some(value), look, as_code)?;
        let data = b.load(value.at(DATA_POINTER.offset), Type::WORD);
        let same = has_code(b, data, iseq);
        b.expect(same, Reason::Identity)?;
        let predicate = Predicate::AnyBitAt(data.at(PROC_FLAGS.offset), PROC_IS_LAMBDA);
        b.expect(Test { predicate, expected: is_lambda }, Reason::Identity)?;
        Ok(Self { closure: Closure::Captured(data, Some(value)), iseq, is_lambda })
    }

    /// The block given to the enclosing method.
    fn given(b: &mut Builder) -> Try<Self> {
        let literal = |closure, iseq| Ok(Self { closure, iseq, is_lambda: false });
        let (handler, level) = match b.given_block()? {
            (Block::None, _) => return Err(Stop::Decline),
            (Block::Literal(depth, iseq), _) => return literal(Closure::Frame(depth), iseq),
            (Block::Handler(handler), level) => (handler, level),
        };
        if let Some(iseq) = b.block_of_root(level) {
            return literal(Closure::Given, iseq);
        }
        // A Proc's class is the guard for its kind.
        let look = |b: &mut Builder| match b.samples().env().outer(level).block_handler().as_literal() {
            Some(literal) => Ok(Answer::Literal(literal.iseq())),
            None => Ok(Answer::Handler(b.handler_seen(level))),
        };
        let take = |answer| match answer {
            Answer::Literal(iseq) => Some(Some(iseq)),
            Answer::Handler(HandlerKind::Proc) => Some(None),
            _ => None,
        };
        let Some(iseq) = b.ask(None, look, take)? else {
            let object = !b.is_test(handler, Type::FIXNUM);
            b.expect(object, Reason::Identity)?;
            return Self::of_proc(b, handler);
        };
        let tagged = b.is_test(handler, Type::FIXNUM);
        b.expect(tagged, Reason::Identity)?;
        let captured = b.int_with(IntOp::And, handler, !POINTER_TAG_MASK as i64, Type::WORD);
        let same = has_code(b, captured, iseq);
        b.expect(same, Reason::Identity)?;
        b.consider_block_of_root(level, iseq);
        literal(Closure::Captured(captured, None), iseq)
    }

    fn frame(&self, b: &mut Builder) -> NewFrame {
        let captured = |b: &mut Builder, captured: Val| {
            let parent = b.load(captured.at(CAPTURED_EP.offset), Type::WORD);
            (
                b.load(captured.at(CAPTURED_SELF.offset), Type::ANY),
                b.int_with(IntOp::Or, parent, POINTER_TAG as i64, Type::WORD),
            )
        };
        let (receiver, link) = match self.closure {
            Closure::Frame(depth) => (b.read_variable(Variable::Receiver(depth)), FrameLink::Parent(depth)),
            Closure::Given => {
                let (receiver, parent) = b.parts_of_given_block();
                (receiver, FrameLink::Given(b.int_with(IntOp::Or, parent, POINTER_TAG as i64, Type::WORD)))
            }
            Closure::Captured(address, owner) => {
                let (receiver, parent) = captured(b, address);
                (receiver, FrameLink::Environment(parent, owner))
            }
        };
        let flags = FRAME_BLOCK | if self.is_lambda { FRAME_LAMBDA } else { 0 };
        NewFrame { iseq: Some(self.iseq), receiver, method: Value::FALSE, link, flags }
    }

    fn call(self, b: &mut Builder, mut site: CallSite) -> Try {
        require(site.block == Block::None && !(self.is_lambda && template::must_leave_to_vm(b, self.iseq)))?;
        let (params, arity) = (self.iseq.params(), if self.is_lambda { Arity::Strict } else { Arity::Lenient });
        if !self.is_lambda {
            require(site.keywords.is_empty() && site.may_spread)?;
            if site.arguments.len() == 1 && plan::spreads_lone_argument(&params) {
                // With other kinds of parameter, whether and how the VM spreads has more conditions.
                require(self.iseq.plain_arity().is_some())?;
                site.spread(b, 0)?;
            }
        }
        let plan = ruby::plan_call(&site, self.iseq, arity)?;
        b.count(Path::BlockCall);
        site.receiver = None;
        ruby::enter(b, site, self.iseq, plan, |b, _| self.frame(b));
        Ok(())
    }
}

pub fn yield_to_block(b: &mut Builder, data: CallData) -> Try {
    let specialise = |b: &mut Builder| {
        let block = Callable::given(b)?;
        let site = CallSite::read(b, data, None, None)?;
        block.call(b, site)
    };
    let to_symbol = |b: &mut Builder| {
        require(!b.oracle.leaves_to_vm(b.iseq, b.pc))?;
        let name = symbolic::given(b)?;
        let site = CallSite::read(b, data, None, None)?;
        symbolic::call(b, site, name)
    };
    specialise(b).or_general(|| to_symbol(b)).or_general(|| {
        super::note_slow(b, SlowCall::Yield);
        let arguments = [b.ec(), b.control_frame(), b.pointer(data.address(), "site")];
        super::start_in_vm(b, helper::start_yield, arguments, data.info().operands() - 1);
        Ok(())
    })
}

pub fn call_proc(b: &mut Builder, site: CallSite) -> Try {
    let procedure = site.receiver();
    let block = match Callable::of_proc(b, procedure) {
        Err(Stop::Decline) => return symbolic::of_proc(b, procedure).and_then(|name| symbolic::call(b, site, name)),
        block => block?,
    };
    // The Proc leaves the stack, and its data must outlive any allocation for the parameters.
    let params = block.iseq.params();
    require(!params.rest && !params.keyword_rest && (site.keywords.is_empty() || params.keywords.is_some()))?;
    // Where frames are inlined, the Proc is pinned instead.
    if !b.can_inline() {
        b.store_stack();
    }
    block.call(b, site)
}

/// `block.call`, where `block` is a parameter that has no Proc.
pub fn call_proxy(b: &mut Builder, site: CallSite) -> Try {
    require(b.is_intact(BasicOp::Call, Core::Proc))?;
    match Callable::given(b) {
        Err(Stop::Decline) => symbolic::given(b).and_then(|name| symbolic::call(b, site, name)),
        block => block?.call(b, site),
    }
}

pub fn call_as_method(b: &mut Builder, site: CallSite, method: Method, body: Value) -> Try {
    let block = need(body.as_proc().and_then(|procedure| procedure.literal()))?;
    let iseq = block.iseq();
    // A block passed to such a method reaches only a block parameter, as a Proc.
    require(b.oracle.is_single_ractor() && (site.block == Block::None || !iseq.params().block))?;
    require(!template::must_leave_to_vm(b, iseq))?;
    let plan = ruby::plan_call(&site, iseq, Arity::Strict)?;
    b.oracle.keep(body);
    b.count(Path::DefinedMethod);
    ruby::enter(b, site, iseq, plan, |b, site| {
        // Making the Proc shareable gives it another environment.
        let captured = b.pointer(block.address(), "proc");
        let parent = b.load(captured.at(CAPTURED_EP.offset), Type::WORD);
        NewFrame {
            iseq: Some(iseq),
            receiver: site.receiver(),
            method: method.value(),
            link: FrameLink::Environment(b.int_with(IntOp::Or, parent, POINTER_TAG as i64, Type::WORD), None),
            flags: FRAME_BLOCK | FRAME_BMETHOD | FRAME_LAMBDA,
        }
    });
    Ok(())
}
