//! Making virtual frames real: by stores, before something could see them, or by a snapshot, on the way out.

use super::RegionMode;
use crate::lower::builder::frames::VariableCell;
use crate::lower::builder::mode::FrameSync;
use crate::lower::builder::{Builder, Phase};
use crate::lower::call::{Block, FrameLink, NewFrame};
use crate::runtime::iterators;
use ir::{
    Base, Exit, Kept, Op, Point, Reason, Rebuilt, Safepoint, Scope, Snapshot, SnapshotId, Special, Type, Val, Variable,
    Width,
};
use vm::abi::*;

/// An exit to the start of the current instruction.
pub fn deopt(b: &mut Builder, reason: Reason) -> Exit {
    Exit::Deopt(snapshot(b, reason))
}

/// Describes the frames as they wait for the result of the current instruction, whose operands have been taken.
pub fn waiting(b: &mut Builder) -> Exit {
    let now = (std::mem::replace(&mut b.pc, b.next), std::mem::replace(&mut b.phase, Phase::Asking));
    let exit = deopt(b, Reason::Frame);
    (b.pc, b.phase) = now;
    exit
}

/// Describes what memory lacks of the frames, as they are at the start of the current instruction.
pub fn snapshot(b: &mut Builder, reason: Reason) -> SnapshotId {
    assert!(b.is_asking(), "an instruction cannot start over once it has acted");
    let keeps_reason =
        matches!(reason, Reason::Float | Reason::Interrupt | Reason::Hoisted | Reason::Frame | Reason::Tracing);
    let point = Point {
        reason: if b.is_in_template() && !keeps_reason && reason != Reason::Invalidated {
            Reason::Iterator
        } else {
            reason
        },
        activation: b.frame.current().activation,
        pc: b.pc,
        depth: b.depth() as u16,
        pushed: b.frame.pushed as u8,
        after_c_method: b.frame.after_c_method,
    };
    let mut variables = b.frame.variables();
    variables.retain(|&variable| !b.frame.is_stored(variable));
    let mut snapshot = Snapshot { point, values: Vec::with_capacity(variables.len()), objects: Vec::new() };
    for variable in variables {
        let starts_as_nil = matches!(variable, Variable::Local(Scope::Frame(depth), _) if depth >= point.pushed);
        let object = match *b.frame.cell(variable) {
            VariableCell::InFrame(_) => unreachable!("{variable:?} is nowhere"),
            VariableCell::Either(double, other) => Rebuilt::Either(double, other),
            VariableCell::Held(value) => match (b.definition(value), b.type_of(value)) {
                (_, Type::NIL) if starts_as_nil => continue,
                (&Op::BoxFlonum(double, _), _) => Rebuilt::Float(double),
                (_, Type::DOUBLE) => Rebuilt::Float(value),
                _ => {
                    snapshot.values.push((variable, Kept::Value(value)));
                    continue;
                }
            },
        };
        let index = snapshot.objects.iter().position(|other| *other == object).unwrap_or_else(|| {
            snapshot.objects.push(object);
            snapshot.objects.len() - 1
        });
        snapshot.values.push((variable, Kept::Rebuilt(index as u16)));
    }
    b.graph.code.add_snapshot(snapshot)
}

/// Boxes and returns the `wanted` variables that memory lacks. Boxing may deoptimize or collect, so it precedes every store.
fn box_unstored(b: &mut Builder, wanted: impl Fn(&Builder, Variable) -> bool) -> Vec<Variable> {
    let mut variables = b.frame.variables();
    variables.retain(|&variable| !b.frame.is_stored(variable) && wanted(b, variable));
    for &variable in &variables {
        let value = b.read_variable(variable);
        b.boxed(value);
    }
    variables
}

fn write_frame(b: &mut Builder, depth: u8) {
    let activation = *b.activation_at(depth);
    let waiting = b.frame.list[usize::from(depth) - 1].base as u16 + activation.below;
    b.store_stack_of(depth - 1, activation.below.into());
    b.publish_at(depth - 1, Safepoint { pc: activation.resume, stored: waiting });
    b.forget_published();

    let receiver = b.read_variable(Variable::Receiver(depth));
    if activation.keeps_receiver_on_stack() {
        b.append(Op::Store(Base::Stack.at(i32::from(waiting) * WORD), Width::Word, receiver), Type::NOTHING);
    }
    for index in 0..b.frame.list[usize::from(depth)].locals.cells.len() {
        b.store_variable(Variable::Local(Scope::Frame(depth), index as u8));
    }
    let link = match activation.special {
        Special::Symbol(symbol) => FrameLink::Block(Block::Handler(b.constant(symbol.open()))),
        Special::NoBlock => FrameLink::Block(Block::None),
        Special::Literal(owner, iseq) => FrameLink::Block(Block::Literal(owner, iseq.open())),
        Special::Parent(parent) => FrameLink::Parent(parent),
        Special::Given | Special::Unknown => FrameLink::Environment(b.read_variable(Variable::Special(depth)), None),
    };
    let frame = NewFrame {
        iseq: activation.code(),
        receiver,
        method: activation.method.open(),
        link,
        flags: activation.flags.into(),
    };
    frame.write_at(b, depth, activation.base.into(), iterators::continuation());
}

fn expects_a_hook(b: &Builder) -> bool {
    vm::allocations_are_traced() || b.failures(Reason::Tracing) > 0
}

impl RegionMode {
    /// Lets a pass make an object here, between two instructions, unless something would have to be pinned for that.
    pub(super) fn allow_allocation(&self, b: &mut Builder) {
        if self.pinned_by_allocation(b, true).is_empty() {
            b.forget_published();
            b.append(Op::MayAllocate(b.safepoint()), Type::NOTHING);
        }
    }
}

impl FrameSync for RegionMode {
    fn show_frames(&self, b: &mut Builder) {
        let (first, level) = (b.frame.pushed as u8, b.frame.level());
        box_unstored(b, |_, variable| match variable {
            Variable::Receiver(_) => true,
            Variable::Stack(depth, _) => depth + 1 >= first && depth < level,
            Variable::Local(Scope::Frame(depth), _) => depth >= first,
            _ => false,
        });
        for depth in first..=level {
            self.note_writing(b, depth);
            write_frame(b, depth);
        }
        self.unlist_virtual_frames(b);
        b.frame.pushed = b.frame.list.len();
        b.append(Op::ShowFrame(level), Type::NOTHING);
    }

    fn store_locals(&self, b: &mut Builder) {
        let locals = box_unstored(b, |_, variable| matches!(variable, Variable::Local(..)));
        b.show_frames();
        for variable in locals {
            if !b.frame.is_stored(variable) {
                b.store_variable(variable);
            }
        }
    }

    fn store_shared_locals(&self, b: &mut Builder) {
        let shared = box_unstored(b, |b, variable| matches!(variable, Variable::Local(scope, _) if b.is_shared(scope)));
        shared.into_iter().for_each(|variable| b.store_variable(variable));
    }

    fn store_surviving_locals(&self, b: &mut Builder, handler: Option<u8>) {
        if handler.is_some() {
            self.unlist_virtual_frames(b);
        }
        let survives = |b: &Builder, scope| match (scope, handler) {
            (Scope::Frame(depth), Some(innermost)) if depth <= innermost => true,
            _ => b.is_shared(scope),
        };
        for variable in b.frame.variables() {
            if matches!(variable, Variable::Local(scope, _) if survives(b, scope)) && !b.frame.is_stored(variable) {
                b.store_variable(variable);
            }
        }
    }

    /// The region's entry checks once, for the deepest of its frames.
    fn need_room(&self, b: &mut Builder, slots: usize) {
        let frames = usize::from(b.frame.level()) * (CFP_SIZE / WORD) as usize;
        let mut state = self.state();
        state.room = state.room.max(b.frame.current().base + slots + frames);
    }

    /// A region keeps its values across calls, in a native frame of its own.
    fn before_call(&self, _: &mut Builder) {}

    /// The collector does without virtual frames, but a hook on allocations would miss them.
    fn prepare_for_hooks(&self, b: &mut Builder) {
        if b.is_unwatched {
            return;
        }
        if b.is_asking() && !expects_a_hook(b) { b.bet_on_unwatched_allocation() } else { b.show_frames() }
    }

    fn keep_for_hooks(&self, b: &mut Builder, object: Val) {
        if !b.is_unwatched && expects_a_hook(b) {
            b.append(Op::Pin(object), Type::NOTHING);
        }
    }

    /// These are the inlined Procs, whose environments nothing else is keeping alive.
    fn pinned_by_allocation(&self, b: &mut Builder, _: bool) -> Vec<Val> {
        (b.frame.pushed as u8..=b.frame.level()).filter_map(|depth| self.inlining_at(b, depth).owner).collect()
    }

    /// A region holds every object whose shape it knows, which keeps compaction from moving it.
    fn after_allocation(&self, _: &mut Builder) {}
}
