//! Loop headers. One starts out assuming that the loop changes nothing, and learns better from its back edges.

use super::{RegionMode, merge, sync};
use rustc_hash::FxHashMap;

use super::PathKey;
use super::merge::{JoinLayout, JoinedValue, Representation, UNBOXABLE, VariableForm, boxed};
use crate::lower::builder::Builder;
use crate::lower::builder::frames::VariableCell;
use crate::lower::control;
use crate::observe::stats::Path;
use crate::runtime::recipes::State;
use ir::{BlockId, End, Op, Reason, Scope, Slot, Type, Variable};

/// What back edges have brought for one variable.
#[derive(Clone, Copy)]
struct LoopCarried {
    ty: Type,
    varies: bool,
    is_unstored: bool,
    loses_shape: bool,
}

impl Default for LoopCarried {
    fn default() -> Self {
        Self { ty: Type::NOTHING, varies: false, is_unstored: false, loses_shape: false }
    }
}

#[derive(Clone, Default)]
pub struct LoopPlan {
    carried: FxHashMap<Variable, LoopCarried>,
    /// Each turn calls Ruby code, so the frames are best completed once, before the loop.
    shows_frames: bool,
}

pub struct LoopHeader {
    block: BlockId,
    layout: JoinLayout,
    calls: u32,
}

/// Whether a back edge can be brought to the header's form.
fn accepts(variable: Variable, header: VariableForm, edge: VariableForm) -> bool {
    let has_type = match (header.holding, header.passing(variable)) {
        (JoinedValue::Varies, Representation::Double) => edge.ty.is(UNBOXABLE),
        (JoinedValue::Varies, Representation::Either) => true,
        (JoinedValue::InFrame, _) => boxed(edge.ty).is(boxed(header.ty)),
        _ => edge.ty.is(header.ty),
    };
    has_type
        && !changes(header, edge)
        && (edge.is_stored || !header.is_stored)
        && header.shape.is_none_or(|_| header.shape == edge.shape)
}

fn changes(header: VariableForm, edge: VariableForm) -> bool {
    match header.holding {
        JoinedValue::Varies => false,
        JoinedValue::InFrame => !edge.is_stored,
        same => edge.holding != same,
    }
}

/// Bets that a number which the loop reads and writes starts out as the kind that it ends up as.
fn guess_type(b: &mut Builder, variable: Variable, carried: LoopCarried) {
    let guess = match carried.ty {
        Type::FIXNUM => Type::FIXNUM,
        ty if ty.is(UNBOXABLE) && ty.may_be(Type::DOUBLE) => Type::FLONUM,
        _ => return,
    };
    let is_live = match variable {
        Variable::Local(Scope::Frame(depth), index) if depth == b.frame.level() => {
            b.oracle.is_live(b.iseq, b.pc, Slot::Local(index))
        }
        _ => true,
    };
    let known = merge::form_of(b, variable).ty;
    if carried.varies
        && is_live
        && known.may_be(guess)
        && !known.is(guess.or(Type::DOUBLE))
        && b.failures(Reason::Hoisted) == 0
    {
        let value = b.read_variable(variable);
        let test = b.is_test(value, guess);
        b.exit_unless(test, Reason::Hoisted);
    }
}

fn header_forms(b: &mut Builder, carried: impl Fn(Variable) -> LoopCarried) -> Vec<(Variable, VariableForm)> {
    // A stack is stored from the bottom up.
    let mut unstored_stack = None;
    let mut widen = |variable, entry: VariableForm| {
        let carried = carried(variable);
        let mut is_stored = entry.is_stored && !carried.is_unstored;
        if let Variable::Stack(depth, _) = variable {
            is_stored &= unstored_stack != Some(depth);
            unstored_stack = (!is_stored).then_some(depth);
        }
        let holding = match entry.holding {
            JoinedValue::InFrame if is_stored => JoinedValue::InFrame,
            JoinedValue::InFrame => JoinedValue::Varies,
            same if !carried.varies => same,
            _ if is_stored => JoinedValue::InFrame,
            _ => JoinedValue::Varies,
        };
        let keeps_value = matches!(holding, JoinedValue::Same(_) | JoinedValue::SameEither(..));
        // One value has one representation, but may lose its class.
        let ty = if keeps_value {
            entry.ty.with_class(entry.ty.join(carried.ty).exact_class())
        } else {
            entry.ty.join(carried.ty)
        };
        let shape = entry.shape.filter(|_| !carried.loses_shape && holding != JoinedValue::InFrame);
        VariableForm { holding, ty, shape, class_is_old: true, is_stored }
    };
    b.frame.variables().into_iter().map(|variable| (variable, widen(variable, merge::form_of(b, variable)))).collect()
}

impl RegionMode {
    pub(super) fn open_loop(&self, b: &mut Builder, key: PathKey) {
        if !self.state().plans.loops.contains_key(&key) {
            let plan = self.first_plan(b);
            self.state().plans.loops.insert(key.clone(), plan);
        }
        self.state().path.weight.enter_loop();
        let plan = self.state().plans.loops[&key].clone();
        if plan.shows_frames {
            b.store_locals();
            b.store_stack();
        }
        for &variable in plan.carried.keys() {
            if let Variable::Local(Scope::Outer(_) | Scope::Given(_), _) = variable {
                b.frame.cell(variable);
            }
        }
        let carried = |variable| plan.carried.get(&variable).copied().unwrap_or_default();
        b.frame.variables().into_iter().for_each(|variable| guess_type(b, variable, carried(variable)));
        let pushed = b.frame.pushed;
        let forms = header_forms(b, carried);
        merge::prepare_to_meet(b, &forms, pushed);
        let layout = JoinLayout { pushed, forms: header_forms(b, carried) };

        let (block, values) = (b.graph.add_block(), merge::conform(b, &layout));
        let exit = sync::deopt(b, Reason::Hoisted);
        if b.failures(Reason::Hoisted) < 2 {
            // After one failure, only the guards that every turn passes are moved.
            let is_cautious = b.failures(Reason::Hoisted) > 0;
            b.append(Op::LoopEntry(exit, is_cautious), Type::NOTHING);
        }
        self.end_block(b, End::Goto(block, values));
        self.open_block(b, block, &layout);
        let is_unboxed = |&(variable, form): &(Variable, VariableForm)| {
            form.holding == JoinedValue::Varies && form.passing(variable) == Representation::Double
        };
        if layout.forms.iter().any(is_unboxed) {
            b.count(Path::UnboxedLoopValue);
        }
        let calls = self.state().path.calls;
        self.state().headers.insert(key, LoopHeader { block, layout, calls });
    }

    /// The first guess at a loop is that only its counters vary. A counter that was taken for a constant would hide the way
    /// out of the loop, and so all that follows, from this build.
    fn first_plan(&self, b: &mut Builder) -> LoopPlan {
        let order = self.inlining_at(b, b.frame.level()).order.clone();
        let mut variables: Vec<Variable> =
            order.assigned_around(b.pc).filter_map(|index| b.local_variable(index, 0)).collect();
        variables.extend(b.is_in_template().then(|| b.frame.own(Slot::Stack(State::Position as u16))));
        variables.retain(|&variable| {
            let cell = *b.frame.cell(variable);
            matches!(cell, VariableCell::Held(value) if b.as_constant(value).is_some())
        });
        let carried =
            variables.into_iter().map(|variable| (variable, LoopCarried { varies: true, ..LoopCarried::default() }));
        LoopPlan { carried: carried.collect(), shows_frames: false }
    }

    pub(super) fn close_loop(&self, b: &mut Builder, key: &PathKey) {
        let header = self.state().headers.remove(key).expect("the loop is open");
        control::poll(b);
        merge::prepare_to_meet(b, &header.layout.forms, header.layout.pushed);

        let mut plan = self.state().plans.loops.remove(key).unwrap_or_default();
        let calls = self.state().path.calls;
        let must_show =
            calls > header.calls || (b.frame.pushed > header.layout.pushed && b.failures(Reason::Frame) > 0);
        let mut fits = plan.shows_frames || !must_show;
        plan.shows_frames |= must_show;
        let unknown = VariableForm {
            holding: JoinedValue::InFrame,
            ty: Type::ANY,
            shape: None,
            class_is_old: true,
            is_stored: true,
        };
        let expected: FxHashMap<Variable, VariableForm> = header.layout.forms.iter().copied().collect();
        header.layout.forms.iter().for_each(|&(variable, _)| _ = b.frame.cell(variable));
        for variable in b.frame.variables() {
            let (form, edge) = (expected.get(&variable).copied().unwrap_or(unknown), merge::form_of(b, variable));
            let carried = plan.carried.entry(variable).or_default();
            carried.ty = carried.ty.join(edge.ty);
            if !accepts(variable, form, edge) {
                fits = false;
                carried.varies |= changes(form, edge);
                carried.is_unstored |= !edge.is_stored;
                carried.loses_shape |= form.shape.is_some() && form.shape != edge.shape;
            }
        }

        if fits {
            let values = merge::conform(b, &header.layout);
            self.end_block(b, End::Goto(header.block, values));
        } else {
            self.state().is_unsettled = true;
            self.end_with_deopt(b, Reason::Unreached);
        }
        self.state().plans.loops.insert(key.clone(), plan);
        self.state().headers.insert(key.clone(), header);
    }
}
