//! `yield`, `Proc#call` and methods made by `define_method`.

use super::frame::NewFrame;
use super::plan::{self, Arity};
use super::ruby;
use super::site::{Block, Site};
use crate::ir::{Address, IntOp, Predicate, Reason, Test, Type, Val};
use crate::lower::builder::Builder;
use crate::lower::{OrGeneral, Try, need, require};
use crate::runtime::helper;
use crate::stats::Path;
use crate::vm::layout::*;
use crate::vm::{BasicOp, CallData, Captured, Core, Iseq, Method, Value};

/// A block that is about to be called.
struct Callable {
    /// The address of its captured `self`, environment and code.
    captured: Val,
    iseq: Iseq,
    is_lambda: bool,
}

impl Callable {
    fn field(&self, offset: i32) -> Address {
        self.captured.at(offset)
    }

    /// Guards that the block at `captured` has the code of the one seen.
    fn expect(b: &mut Builder, captured: Val, seen: Captured, is_lambda: bool) -> Try<Self> {
        let (code, expected) = (b.load(captured.at(CAPTURED_CODE.offset), Type::ANY), b.constant(seen.iseq().value()));
        let same = b.identical(code, expected);
        b.expect(same, Reason::Identity)?;
        Ok(Self { captured, iseq: seen.iseq(), is_lambda })
    }

    fn of_proc(b: &mut Builder, value: Val) -> Try<Self> {
        let seen = need(b.sample(value)?.as_proc())?;
        let literal = need(seen.literal())?;
        b.class_of(value)?;
        let data = b.load(value.at(DATA_POINTER.offset), Type::WORD);
        let predicate = Predicate::AnyBitAt(data.at(PROC_FLAGS.offset), PROC_IS_LAMBDA);
        b.expect(Test { predicate, expected: seen.is_lambda() }, Reason::Identity)?;
        Self::expect(b, data, literal, seen.is_lambda())
    }

    /// The block given to the enclosing method.
    fn given(b: &mut Builder) -> Try<Self> {
        let (handler, seen) = b.block_handler()?;
        let Some(literal) = seen.as_literal() else {
            require(seen.as_object().is_some())?;
            return Self::of_proc(b, handler);
        };
        let tagged = b.is_test(handler, Type::FIXNUM);
        b.expect(tagged, Reason::Identity)?;
        let captured = b.int_with(IntOp::And, handler, !POINTER_TAG_MASK as i64, Type::WORD);
        Self::expect(b, captured, literal, false)
    }

    fn call(self, b: &mut Builder, mut site: Site) -> Try {
        require(site.block == Block::None)?;
        let (params, arity) = (self.iseq.params(), if self.is_lambda { Arity::Strict } else { Arity::Lenient });
        if !self.is_lambda {
            require(site.keywords.is_empty())?;
            if site.arguments.len() == 1 && plan::spreads_lone_argument(&params) {
                // With other kinds of parameter, whether and how the VM spreads has more conditions.
                require(self.iseq.plain_arity().is_some())?;
                site.spread(b, 0)?;
            }
        }
        let plan = ruby::plan_call(&site, self.iseq, arity)?;
        b.count(Path::BlockCall);
        site.receiver = None;
        ruby::enter(b, site, self.iseq, plan, |b, _| {
            let parent = b.load(self.field(CAPTURED_EP.offset), Type::WORD);
            NewFrame {
                iseq: Some(self.iseq),
                receiver: b.load(self.field(CAPTURED_SELF.offset), Type::ANY),
                method: Value::FALSE,
                special: b.int_with(IntOp::Or, parent, POINTER_TAG as i64, Type::WORD),
                flags: FRAME_BLOCK | if self.is_lambda { FRAME_LAMBDA } else { 0 },
            }
        });
        Ok(())
    }
}

pub fn yield_to_block(b: &mut Builder, data: CallData) -> Try {
    let specialise = |b: &mut Builder| {
        let block = Callable::given(b)?;
        let site = Site::read(b, data, None, None)?;
        block.call(b, site)
    };
    specialise(b).or_general(|| {
        let arguments = [b.ec(), b.control_frame(), b.pointer(data.address(), "site")];
        super::start_in_vm(b, helper::start_yield, arguments, data.info().operands() - 1);
        Ok(())
    })
}

pub fn call_proc(b: &mut Builder, site: Site) -> Try {
    let procedure = site.receiver();
    let block = Callable::of_proc(b, procedure)?;
    // The Proc leaves the stack, and its data must outlive any allocation for the parameters.
    let params = block.iseq.params();
    require(!params.rest && !params.keyword_rest && (site.keywords.is_empty() || params.keywords.is_some()))?;
    b.store_stack();
    block.call(b, site)
}

/// `block.call`, where `block` is a parameter that has no Proc.
pub fn call_proxy(b: &mut Builder, site: Site) -> Try {
    require(b.is_intact(BasicOp::Call, Core::Proc))?;
    Callable::given(b)?.call(b, site)
}

pub fn call_as_method(b: &mut Builder, site: Site, method: Method, body: Value) -> Try {
    let block = need(body.as_proc().and_then(|procedure| procedure.literal()))?;
    let iseq = block.iseq();
    // A block passed to such a method reaches only a block parameter, as a Proc.
    require(b.oracle.is_single_ractor() && (site.block == Block::None || !iseq.params().block))?;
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
            special: b.int_with(IntOp::Or, parent, POINTER_TAG as i64, Type::WORD),
            flags: FRAME_BLOCK | FRAME_BMETHOD | FRAME_LAMBDA,
        }
    });
    Ok(())
}
