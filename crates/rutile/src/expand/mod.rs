//! Expands the IR operations that depend on Ruby's layouts into those of the portable macro assembler.
//!
//! Type tests, fixnums, flonums, inline allocation, barriers, calls and the shared routines are each written here once, for
//! every machine. The back end's emitter calls this in step with register allocation, so it costs no pass of its own.
//!
//! The pinned registers hold the execution context (`Context`), the control frame (`Frame`), and the first slot of that
//! frame's operand stack (`Stack`).
#![forbid(unsafe_code)]

mod calls;
mod entries;
mod frameless;
mod numbers;
mod objects;
mod routines;
mod types;

pub use routines::{Callbacks, Routines};

use backend::masm::Register::T0;
use backend::masm::{Condition, MacroAssembler, Masm};
use backend::{Emitter, Expander, Fixed};
use ir::{Frameless, Op, Predicate, Val};
use vm::Heap;

/// What the expansions need to know of this process.
#[derive(Clone, Copy)]
pub struct Expansion<'a> {
    pub routines: &'a Routines,
    /// `None` if code must leave allocation to the collector.
    pub heap: Option<Heap>,
}

impl Expander for Expansion<'_> {
    fn op(&self, emitter: &mut Emitter, result: Val, op: &Op) {
        let Self { routines, heap } = *self;
        match *op {
            Op::Tag(word) => numbers::tag(emitter, emitter.own(result), word),
            Op::Fixnum(op, a, b, overflow) => numbers::fixnum(emitter, op, emitter.own(result), a, b, overflow),
            Op::UnboxFlonum(a) => numbers::unbox_flonum(emitter, emitter.own_float(result), a),
            Op::BoxFlonum(a, exit) => numbers::box_flonum(emitter, emitter.own(result), a, exit),
            Op::BoxFloat(a, safepoint) => numbers::box_float(emitter, routines, emitter.own(result), a, safepoint),
            Op::New(blank, safepoint) => {
                objects::new_object(emitter, routines, heap, emitter.own(result), blank, safepoint)
            }
            Op::Reshape(object, _, shape) => objects::reshape(emitter, object, shape),
            Op::ArrayLength(array) => objects::array_length(emitter, emitter.own(result), array),
            Op::ArrayItems(array) => objects::array_items(emitter, emitter.own(result), array),
            Op::ArrayRoom(array) => objects::array_room(emitter, heap, emitter.own(result), array),
            Op::Lengthen(array, by) => objects::lengthen(emitter, array, by.into()),
            Op::PrefetchNextSlots(object, known) => objects::prefetch_next_slots(emitter, object, known),
            Op::WriteBarrier(parent, child, known) => objects::write_barrier(emitter, routines, parent, child, known),
            Op::EnvBarrier(env) => objects::env_barrier(emitter, routines, env),
            Op::ShowFrame(depth) => calls::show_frame(&mut emitter.masm, depth),
            Op::CallRuby { depth, base, entry } => calls::call_ruby(emitter, emitter.own(result), depth, base, entry),
            Op::FinishCall(started, depth) => {
                calls::finish_call(emitter, routines, emitter.own(result), started, depth)
            }
            Op::FinishLoop { started, depth, entry, step } => {
                calls::finish_loop(emitter, emitter.own(result), started, depth, entry, step)
            }
            _ => unreachable!("the back end emits {op:?} itself"),
        }
    }

    fn predicate(&self, emitter: &mut Emitter, predicate: Predicate) -> Condition {
        match predicate {
            Predicate::Is(value, known, wanted) => {
                let value = emitter.register(value, T0);
                types::test_type(&mut emitter.masm, value, known, wanted)
            }
            Predicate::HasShape(value, known, shape) => {
                let value = emitter.register(value, T0);
                types::test_shape(&mut emitter.masm, value, known, shape)
            }
            Predicate::HasRoom(_) if emitter.is_frameless() => frameless::has_room(&mut emitter.masm),
            Predicate::HasRoom(slots) => calls::has_room(emitter, slots),
            Predicate::Overflows(op, a, b) => {
                numbers::compute_checked(emitter, op, T0, a, b);
                Condition::Overflow
            }
            _ => unreachable!("the back end tests {predicate:?} itself"),
        }
    }

    fn return_value(&self, masm: &mut Masm) {
        calls::return_value(masm);
    }

    fn throw_value(&self, masm: &mut Masm) {
        masm.jump(self.routines.throw);
    }

    fn enter_frameless(&self, masm: &mut Masm, frameless: Frameless, body: Fixed, call_size: usize) {
        frameless::enter(masm, frameless, body, call_size);
    }

    fn deoptimization_routine(&self) -> Fixed {
        self.routines.deopt
    }
}
