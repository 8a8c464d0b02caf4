//! Virtual objects where paths meet. Their words become parameters, and so does the fact of their having been made.
//!
//! A parameter that gets like objects is a virtual object itself. A loop's header goes by the plan, and learns better from its
//! back edges.

use std::rc::Rc;

use super::objects::{Made, ObjectContents, PathObjects, Tracked};
use super::walk::Walk;
use crate::data::{BlockId, Constant, End, Op, Type, UNMADE, Val};
use crate::passes::Remark;
use crate::passes::fold::word;
use crate::passes::inject::is_planted;
use vm::Value;

/// An object that goes through a join.
#[derive(Clone)]
struct Carried {
    name: Val,
    /// The number of the parameter that it is, unless it keeps its own name.
    param: Option<usize>,
    object: Tracked,
    /// Which of its words are parameters, and whether `object.made` has one.
    varying: Vec<bool>,
    made_varies: bool,
}

/// What a block takes: some of its old parameters, by number, and then the parts of objects.
#[derive(Clone, Default)]
pub struct JoinForm {
    ordinary: Vec<usize>,
    carried: Vec<Carried>,
}

type Inflow = (BlockId, PathObjects);

impl Walk<'_> {
    fn argument(&self, from: BlockId, index: usize) -> Val {
        let End::Goto(_, values) = &self.graph[from].end else { unreachable!("a branch passes no values") };
        self.known.find(values[index])
    }

    /// Something of the right kind for a word that does not count.
    pub fn filler(&mut self, like: Val) -> Val {
        match self.graph.code[like].ty {
            Type::WORD => word(self.graph, 0, Type::WORD),
            _ => self.graph.constant(Constant::Value(Value::NIL.into()), Type::NIL),
        }
    }

    /// Starts the block with what its predecessors bring.
    pub fn join(&mut self, block: BlockId, mut arrivals: Vec<Inflow>) {
        let is_header = self.cfg.is_header(block);
        if arrivals.len() == 1 && !is_header && self.graph[block].params.is_empty() {
            self.path = arrivals.swap_remove(0).1;
            return;
        }
        let (mut form, mut params) = (JoinForm::default(), Vec::new());
        let before = arrivals.clone();
        for index in 0..self.graph[block].params.len() {
            self.join_param(block, index, &mut arrivals, &mut form, &mut params);
        }
        let opening = arrivals[0].1.opening.filter(|&it| arrivals.iter().all(|(_, path)| path.opening == Some(it)));
        let mut joined = PathObjects { list: Vec::new(), opening: opening.filter(|_| !is_header) };
        for &(name, _) in &arrivals[0].1.list {
            let all: Option<Vec<&Tracked>> = arrivals.iter().map(|(_, path)| path.get(name)).collect();
            let Some(all) = all else { continue };
            let is_settled = all.iter().all(|object| *object == all[0]) && (!is_header || all[0].is_made());
            match all.iter().find(|object| matches!(object.made, Made::Renamed(_))) {
                Some(&renamed) => joined.add(name, renamed.clone()),
                None if is_settled => joined.add(name, all[0].clone()),
                None => {
                    let is_written = self.plan.written.contains(&(block, name));
                    let all: Vec<_> = all.into_iter().map(Some).collect();
                    form.carried.extend(self.carry(name, None, &all, is_written, &mut params));
                }
            }
        }
        form.carried.iter().for_each(|carried| joined.add(carried.name, carried.object.clone()));
        for (from, path) in before {
            self.path = path;
            self.conform(from, block, &form);
        }
        let ordinary = form.ordinary.iter().map(|&index| self.graph[block].params[index]);
        self.draft.params.push((block, ordinary.chain(params).collect()));
        self.headers.extend(is_header.then_some((block, form)));
        self.path = joined;
    }

    fn join_param(
        &mut self,
        block: BlockId,
        index: usize,
        arrivals: &mut [Inflow],
        form: &mut JoinForm,
        params: &mut Vec<Val>,
    ) {
        let (param, is_header) = (self.graph[block].params[index], self.cfg.is_header(block));
        let inputs: Vec<Val> = arrivals.iter().map(|&(from, _)| self.argument(from, index)).collect();
        let takes_same =
            |other: usize| arrivals.iter().zip(&inputs).all(|(it, &input)| self.argument(it.0, other) == input);
        let twin = form.carried.iter().find(|carried| carried.param.is_some_and(takes_same)).map(|twin| twin.name);
        if let Some(same) = twin.or(inputs.iter().all(|&input| input == inputs[0]).then(|| inputs[0]))
            && !is_header
        {
            return self.known.replace(param, same);
        }

        let planned = self.plan.partial.get(&param).map(|it| Tracked { contents: it.clone(), made: Made::No });
        let mut all: Vec<_> = arrivals.iter().zip(&inputs).map(|((_, path), &input)| path.get(input)).collect();
        all.extend(planned.iter().flat_map(|planned| [Some(planned), None]));
        let is_virtual = all.iter().flatten().any(|object| !object.is_made())
            && all.iter().flatten().all(|object| !matches!(object.made, Made::Renamed(_)))
            && !self.plan.kept.contains(&param);
        let Some(carried) = is_virtual.then(|| self.carry(param, Some(index), &all, is_header, params)).flatten()
        else {
            return form.ordinary.push(index);
        };
        let depths = inputs.iter().filter_map(|input| self.births.get(input)).map(|birth| birth.depth);
        self.meet(param, block, depths.fold(self.cfg.loop_depth(block), usize::max));
        for ((_, path), input) in arrivals.iter_mut().zip(inputs) {
            path.get_mut(input).filter(|it| !it.is_made()).into_iter().for_each(|it| it.made = Made::Renamed(param));
        }
        form.carried.push(carried);
        self.draft.remarks.push(Remark::JoinedObject);
    }

    /// The one object that stands for what each edge brings, unless they are unlike. An edge without an object brings an
    /// ordinary value. The new parameters are added to `params`.
    fn carry(
        &mut self,
        name: Val,
        param: Option<usize>,
        all: &[Option<&Tracked>],
        all_vary: bool,
        params: &mut Vec<Val>,
    ) -> Option<Carried> {
        let unmade: Vec<&Tracked> = all.iter().flatten().copied().filter(|object| !object.is_made()).collect();
        let first = unmade.first().copied().or(all[0])?;
        unmade.iter().all(|object| object.contents.is_like(&first.contents)).then_some(())?;
        // A parameter may bring ordinary values too, so what it is made into has its type, and not that of the contents.
        let made_type = self.graph.code[name].ty.with_class(None);
        let mut add_param = |ty| {
            params.push(self.graph.code.push(Op::Phi, ty));
            params[params.len() - 1]
        };
        let is_same = |index: usize, field| {
            let has_it = |object: &Tracked| object.contents.fields.get(index) == Some(field);
            all.iter().all(|object| object.is_some_and(has_it))
        };
        let varies = |(index, field)| {
            !unmade.is_empty() && !first.contents.is_key(index) && (all_vary || !is_same(index, field))
        };
        let varying: Vec<bool> = first.contents.fields.iter().enumerate().map(varies).collect();
        let made_varies = all.iter().any(|object| object.is_none_or(|object| object.made != first.made))
            || (all_vary && param.is_some() && first.made != Made::No);
        let made = match unmade[..] {
            _ if !made_varies => first.made,
            [] => Made::Yes(add_param(made_type)),
            _ => Made::Perhaps(add_param(Type::ANY)),
        };
        // What an object held before it was made may not be defined here.
        let mut fields = if unmade.is_empty() { Vec::new() } else { first.contents.fields.clone() };
        for (field, _) in fields.iter_mut().zip(&varying).filter(|&(_, &varies)| varies) {
            let ty = if self.graph.code[*field].ty == Type::WORD { Type::WORD } else { Type::ANY };
            *field = self.graph.code.push(Op::Phi, ty);
            params.push(*field);
        }
        let object = Tracked { contents: Rc::new(ObjectContents { fields, ..*first.contents }), made };
        Some(Carried { name, param, object, varying, made_varies })
    }

    pub fn close_loop(&mut self, latch: BlockId, header: BlockId) {
        let form = self.headers[&header].clone();
        self.conform(latch, header, &form);
    }

    /// Has the current path pass what the block takes.
    fn conform(&mut self, from: BlockId, block: BlockId, form: &JoinForm) {
        let (mut values, mut taken) = (Vec::new(), Vec::new());
        for &index in &form.ordinary {
            let (param, value) = (self.graph[block].params[index], self.resolve(self.argument(from, index)));
            let is_new = !self.plan.kept.contains(&param) && !self.plan.partial.contains_key(&param);
            match self.path.get(value).filter(|object| !object.is_made()) {
                Some(object) if is_new && self.cfg.is_back_edge(from, block) => {
                    self.plan.partial.insert(param, object.contents.clone());
                    self.plan.has_changed = true;
                }
                _ => self.keep_if_unmade(value),
            }
            values.push(value);
        }
        for carried in &form.carried {
            let input = self.resolve(carried.param.map_or(carried.name, |index| self.argument(from, index)));
            let object = self.path.get(input).filter(|object| !object.is_made()).cloned();
            if object.is_some() {
                // Two names for one object would part ways.
                if taken.contains(&input) {
                    self.keep(input);
                }
                taken.push(input);
                self.tie(input, carried.name);
            }
            self.pass(block, carried, object.ok_or(input), &mut values);
        }
        self.draft.ends.push((from, End::Goto(block, values)));
    }

    fn keep_if_unmade(&mut self, value: Val) {
        self.unmade(value).into_iter().for_each(|name| self.keep(name));
    }

    /// Adds the values for one object's parameters. The edge brings an object that may be virtual, or else an ordinary value.
    fn pass(&mut self, block: BlockId, carried: &Carried, brought: Result<Tracked, Val>, values: &mut Vec<Val>) {
        let Carried { name, object: Tracked { contents, made }, .. } = carried;
        match brought.as_ref().map_or_else(|&value| Made::Yes(value), |object| object.made) {
            Made::Yes(value) | Made::Perhaps(value) if carried.made_varies => values.push(value),
            Made::No if carried.made_varies => values.push(word(self.graph, UNMADE, Type::WORD)),
            same if same == *made => {}
            _ if carried.param.is_some() && self.plan.partial.insert(*name, contents.clone()).is_none() => {
                self.plan.has_changed = true;
            }
            _ => self.keep(*name),
        }
        let own = brought.ok().map(|object| object.contents);
        if own.as_ref().is_some_and(|own| !own.is_like(contents)) {
            return self.keep(*name);
        }
        for (index, (&field, &varies)) in contents.fields.iter().zip(&carried.varying).enumerate() {
            match own.as_ref().map(|own| own.fields[index]) {
                Some(word) if varies && !is_planted("join") => {
                    let word = self.resolve(word);
                    self.keep_if_unmade(word);
                    values.push(word);
                }
                _ if varies => values.push(self.filler(field)),
                Some(word) if word != field => {
                    self.plan.written.insert((block, *name));
                    self.plan.has_changed = true;
                }
                _ => {}
            }
        }
    }
}
