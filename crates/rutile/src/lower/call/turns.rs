//! The site of a loop intrinsic that is not inlined, but calls its block like any Ruby code: by a direct native call.

use super::frame::{FrameLink, NewFrame};
use super::iterator::Iteration;
use super::site::{Block, CallSite};
use crate::lower::builder::Builder;
use crate::observe::stats::Path;
use crate::runtime::turns::Course;
use ir::{Callee, EdgeKind, Effect, FrameState, Op, Type};
use vm::abi::*;
use vm::{Iseq, Method, Pc};

pub struct NativeTurns {
    block: Iseq,
    course: Course,
}

impl NativeTurns {
    /// `None` unless the block is a plain literal.
    pub fn of(b: &Builder, site: &CallSite, iteration: &Iteration) -> Option<Self> {
        let Block::Literal(_, block) = site.block else { return None };
        let plain = block.as_plain_block().filter(|_| block.end().is_some() && b.oracle.may_compile(block))?;
        Some(Self { block, course: Course::new(iteration.recipe, plain)? })
    }

    /// The method's frame takes the place of the call's operands, as a template's does. The loop's functions pop it, and
    /// fire its event.
    pub fn call(self, b: &mut Builder, mut site: CallSite, method: Method, iteration: &Iteration) {
        let Self { block, course } = self;
        b.need_room(b.depth() + Course::ROOM + block.local_count() + ENV_WORDS as usize + block.stack_max());
        b.count(Path::NativeTurns);
        let bottom = site.store_what_is_below(b);
        let plan = b.constant(course.value());
        let arguments = iteration.arguments(b, plan);

        let (receiver, flags) = (site.receiver(), FRAME_CFUNC | FRAME_C | ENV_LOCAL);
        NewFrame { iseq: None, receiver, method: method.value(), link: FrameLink::Block(site.block), flags }
            .write(b, bottom);
        b.discard(site.operands);
        b.show_everything();
        b.emit(Op::ShowFrame(b.frame.level() + 1), Type::NOTHING);
        let first = Callee::new("first_turn", course.first_turn(), Effect::RunsRuby);
        let started = b.call_function(first, &arguments, Type::ANY);

        let entry = b.edge(EdgeKind::Call(block.into(), 0), Pc::START, FrameState::unknown(0));
        let finish = Op::FinishLoop { started, depth: b.frame.level(), entry, step: course.next_turn() };
        let result = b.emit(finish, Type::ANY);
        b.push(result);
        b.forget_locals();
    }
}
