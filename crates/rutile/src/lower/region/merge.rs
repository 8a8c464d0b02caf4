//! Joining paths: the form that each variable takes where they meet, and bringing each path to it.

use super::RegionMode;
use super::frequencies::Weight;
use super::paths::ParkedPath;
use crate::lower::builder::frames::{AbstractFrames, VariableCell};
use crate::lower::builder::{Builder, ValueFacts};
use ir::{BlockId, Comparison, End, Op, Predicate, Reason, Scope, Test, Type, Val, Variable};
use vm::abi::*;
use vm::{Shape, Value};

pub const UNBOXABLE: Type = Type::DOUBLE.or(Type::FLONUM);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinedValue {
    InFrame,
    /// Every path has this value.
    Same(Val),
    SameEither(Val, Val),
    /// The paths bring different values, so the variable becomes a parameter of the block.
    Varies,
}

/// What is known of a variable on one path, or on all that meet.
#[derive(Clone, Copy, Debug)]
pub struct VariableForm {
    pub holding: JoinedValue,
    /// The type includes `DOUBLE` if some path holds an unboxed Float.
    pub ty: Type,
    pub shape: Option<Shape>,
    pub class_is_old: bool,
    pub is_stored: bool,
}

/// How a variable that varies is passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Representation {
    Boxed,
    Double,
    Either,
}

/// The type that a value has in memory, where a double has been boxed.
pub fn boxed(ty: Type) -> Type {
    if ty.may_be(Type::DOUBLE) { ty.without(Type::DOUBLE).or(Type::FLOAT) } else { ty }
}

impl VariableForm {
    fn join(self, other: Self) -> Self {
        let is_stored = self.is_stored && other.is_stored;
        let holding = match (self.holding, other.holding) {
            (JoinedValue::InFrame, _) | (_, JoinedValue::InFrame) if is_stored => JoinedValue::InFrame,
            (mine, theirs) if mine == theirs => mine,
            _ => JoinedValue::Varies,
        };
        let shape = self.shape.filter(|_| self.shape == other.shape);
        let class_is_old = self.class_is_old || other.class_is_old;
        Self { holding, ty: self.ty.join(other.ty), shape, class_is_old, is_stored }
    }

    /// Only a flonum can be unboxed and boxed again unnoticed: any other Float is an object.
    pub fn passing(self, variable: Variable) -> Representation {
        match variable {
            _ if !self.ty.may_be(Type::DOUBLE) => Representation::Boxed,
            _ if self.ty.is(UNBOXABLE) => Representation::Double,
            Variable::Local(..) => Representation::Either,
            _ => Representation::Boxed,
        }
    }
}

/// The frames where paths meet.
pub struct JoinLayout {
    pub pushed: usize,
    pub forms: Vec<(Variable, VariableForm)>,
}

pub fn form_of(b: &mut Builder, variable: Variable) -> VariableForm {
    let (holding, facts) = match *b.frame.cell(variable) {
        VariableCell::InFrame(facts) => (JoinedValue::InFrame, ValueFacts { shape: None, ..facts }),
        VariableCell::Either(double, other) => {
            (JoinedValue::SameEither(double, other), ValueFacts::of(Type::ANY.or(Type::DOUBLE)))
        }
        VariableCell::Held(value) => match *b.definition(value) {
            Op::BoxFlonum(double, _) => (JoinedValue::Same(double), ValueFacts::of(Type::DOUBLE)),
            _ => (JoinedValue::Same(value), *b.facts(value)),
        },
    };
    let ValueFacts { ty, shape, class_is_old, .. } = facts;
    VariableForm { holding, ty, shape, class_is_old, is_stored: b.frame.is_stored(variable) }
}

/// Everything that can deoptimize, or change what is known, comes before the forms are fixed.
pub fn prepare_to_meet(b: &mut Builder, wanted: &[(Variable, VariableForm)], pushed: usize) {
    check_frames_unchanged(b, pushed);
    let may_recheck = b.failures(Reason::Hoisted) == 0;
    let doubles: Vec<Val> = (wanted.iter())
        .filter_map(
            |&(variable, _)| {
                if let VariableCell::Held(value) = *b.frame.cell(variable) { Some(value) } else { None }
            },
        )
        .filter(|&value| b.graph.code[value].ty == Type::DOUBLE)
        .collect();
    for &(variable, form) in wanted {
        let VariableCell::Held(value) = *b.frame.cell(variable) else { continue };
        let facts = *b.facts(value);
        // A call seldom changes a shape. Checking on its path keeps the knowledge for the others.
        if let Some(shape) =
            facts.old_shape.filter(|&shape| may_recheck && facts.shape.is_none() && form.shape == Some(shape))
        {
            b.exit_unless(Test::that(Predicate::HasShape(value, facts.ty, shape)), Reason::Hoisted);
        }
        // Two variables with one Float must have one object, if it needs an object.
        if form.holding == JoinedValue::Varies && doubles.iter().filter(|&&other| other == value).count() > 1 {
            let float = b.boxed(value);
            b.append(Op::Pin(float), Type::NOTHING);
        }
    }
}

/// Frames that become virtual again will be written anew, so they must be as they were first written.
fn check_frames_unchanged(b: &mut Builder, pushed: usize) {
    for depth in pushed as u8..b.frame.pushed as u8 {
        let activation = *b.activation_at(depth);
        let Some(iseq) = activation.iseq.filter(|_| u64::from(activation.flags) & ENV_LOCAL != 0) else { continue };
        let (env, method) = (b.scope_address(Scope::Frame(depth)), b.constant(activation.method.open()));
        let flags = iseq.open().params().block.then(|| (ENV_FLAGS.offset, b.word(activation.flags)));
        for (offset, expected) in [(ENV_METHOD.offset, method)].into_iter().chain(flags) {
            let word = b.load(env.plus(offset).within(ir::Area::Untracked), Type::WORD);
            b.exit_unless(Test::compare(word, Comparison::Equal, expected), Reason::Frame);
        }
    }
}

fn unboxed(b: &mut Builder, float: Val) -> Val {
    if b.type_of(float) == Type::DOUBLE {
        return float;
    }
    match *b.definition(float) {
        Op::BoxFlonum(double, _) => double,
        _ => b.double_of(float).expect("it is a flonum"),
    }
}

/// Brings this path to the layout, and returns the values for the block's parameters.
pub fn conform(b: &mut Builder, layout: &JoinLayout) -> Vec<Val> {
    let mut values = Vec::new();
    for &(variable, form) in layout.forms.iter().filter(|(_, form)| form.holding == JoinedValue::Varies) {
        if let VariableCell::Either(double, other) = *b.frame.cell(variable) {
            values.extend([double, other]);
            continue;
        }
        let is_double = form_of(b, variable).ty == Type::DOUBLE;
        let value = b.read_variable(variable);
        match form.passing(variable) {
            Representation::Boxed => values.push(b.boxed(value)),
            Representation::Double => values.push(unboxed(b, value)),
            Representation::Either if is_double => values.extend([unboxed(b, value), b.constant(Value::UNDEF)]),
            Representation::Either => values.extend([b.double(0.0), value]),
        }
    }
    if b.frame.pushed > layout.pushed {
        b.append(Op::ShowFrame(layout.pushed as u8 - 1), Type::NOTHING);
    }
    values
}

impl RegionMode {
    /// Runs `visit` on a parked path.
    fn visiting<T>(&self, b: &mut Builder, path: ParkedPath, visit: impl FnOnce(&mut Builder) -> T) -> (ParkedPath, T) {
        self.resume(b, path);
        let result = visit(b);
        (self.park(b), result)
    }

    fn survey(
        &self,
        b: &mut Builder,
        paths: Vec<ParkedPath>,
        variables: &[Variable],
        mut prepare: impl FnMut(&mut Builder),
    ) -> (Vec<ParkedPath>, Vec<Vec<VariableForm>>) {
        let look = |b: &mut Builder| variables.iter().map(|&variable| form_of(b, variable)).collect::<Vec<_>>();
        paths
            .into_iter()
            .map(|path| {
                self.visiting(b, path, |b| {
                    prepare(b);
                    look(b)
                })
            })
            .unzip()
    }

    /// Goes on from the meeting of the current path and these.
    pub(super) fn merge(&self, b: &mut Builder, mut paths: Vec<ParkedPath>) {
        let shows_frames = b.failures(Reason::Frame) > 0;
        paths.push(self.park(b));
        let mut variables = paths[0].frame.variables();
        for outside in
            paths.iter().filter(|path| !path.frame.outside.is_empty()).flat_map(|path| path.frame.variables())
        {
            if matches!(outside, Variable::Local(Scope::Outer(_) | Scope::Given(_), _)) && !variables.contains(&outside)
            {
                variables.push(outside);
            }
        }
        let join = |all: &[Vec<VariableForm>]| -> Vec<(Variable, VariableForm)> {
            let joined =
                |index: usize| all.iter().map(|forms| forms[index]).reduce(VariableForm::join).expect("paths meet");
            variables.iter().enumerate().map(|(index, &variable)| (variable, joined(index))).collect()
        };
        let calls = paths.iter().map(|path| path.state.calls).min().unwrap_or(0);
        let weight = paths.iter().map(|path| path.state.weight).reduce(Weight::plus).unwrap_or_default();
        let mut pushed = paths.iter().map(|path| path.frame.pushed).min().unwrap_or(1);
        if shows_frames {
            pushed = paths[0].frame.list.len();
        }

        let (paths, all) = self.survey(b, paths, &variables, |b| {
            if shows_frames {
                b.show_frames()
            }
        });
        let mut wanted = join(&all);
        for (index, (_, form)) in wanted.iter_mut().enumerate() {
            form.shape = all.iter().find_map(|forms| forms[index].shape);
        }
        let (paths, all) = self.survey(b, paths, &variables, |b| prepare_to_meet(b, &wanted, pushed));

        let (block, layout) = (b.graph.add_block(), JoinLayout { pushed, forms: join(&all) });
        for path in paths {
            self.resume(b, path);
            let values = conform(b, &layout);
            self.end_block(b, End::Goto(block, values));
        }
        self.state().path.calls = calls;
        self.state().path.weight = weight;
        self.open_block(b, block, &layout);
    }

    /// Gives the block its parameters, and goes on in it.
    pub(super) fn open_block(&self, b: &mut Builder, block: BlockId, layout: &JoinLayout) {
        self.block.set(Some(block));
        b.reset_facts(&[]);
        let AbstractFrames { pushed, published, .. } = &mut b.frame;
        (*pushed, *published) = (layout.pushed, (None, None));
        self.state().path.listed = None;
        for &(variable, form) in &layout.forms {
            let facts = ValueFacts { shape: form.shape, class_is_old: form.class_is_old, ..ValueFacts::of(form.ty) };
            let held = |b: &mut Builder, value, facts| {
                *b.facts_mut(value) = facts;
                VariableCell::Held(value)
            };
            *b.frame.cell(variable) = match (form.holding, form.passing(variable)) {
                (JoinedValue::InFrame, _) => {
                    VariableCell::InFrame(ValueFacts { ty: boxed(form.ty), shape: None, ..facts })
                }
                (JoinedValue::Same(value), _) => held(b, value, facts),
                (JoinedValue::SameEither(double, other), _) => VariableCell::Either(double, other),
                (JoinedValue::Varies, Representation::Double) => VariableCell::Held(b.append(Op::Phi, Type::DOUBLE)),
                (JoinedValue::Varies, Representation::Either) => {
                    VariableCell::Either(b.append(Op::Phi, Type::DOUBLE), b.append(Op::Phi, Type::ANY))
                }
                (JoinedValue::Varies, Representation::Boxed) => {
                    let value = b.append(Op::Phi, boxed(form.ty));
                    held(b, value, ValueFacts { ty: boxed(form.ty), ..facts })
                }
            };
            if !form.is_stored {
                b.frame.unstore(variable);
            }
        }
    }
}
