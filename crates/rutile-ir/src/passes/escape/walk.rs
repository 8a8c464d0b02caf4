//! One walk over the region, in reverse postorder.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::EscapePlan;
use super::draft::{BodyPart, RegionDraft};
use super::joins::JoinForm;
use super::objects::{AllocationPoint, Made, ObjectContents, PathObjects, Tracked};
use super::reading::Outcome;
use crate::data::{BlockId, Cfg, End, Graph, Op, Terminator, Val};
use crate::passes::Remark;
use crate::passes::rewrite::Rewriter;

/// Where the walk first met an object.
pub struct Birth {
    pub home: BlockId,
    /// How many objects it had met before.
    pub number: usize,
    /// How many loops are around the `New` that it stands for, or the deepest of those.
    pub depth: usize,
    /// The objects that must stay as they are if this one does: those that it has held, or is the new name of.
    pub dependents: Vec<Val>,
}

pub struct Walk<'a> {
    pub graph: &'a mut Graph,
    pub cfg: &'a Cfg,
    pub plan: &'a mut EscapePlan,
    pub draft: RegionDraft,
    /// The values that have turned out to be others.
    pub known: Rewriter,
    pub births: FxHashMap<Val, Birth>,
    /// Each value that points into a virtual object, and how far.
    pub pointers: FxHashMap<Val, (Val, i32)>,
    pub headers: FxHashMap<BlockId, JoinForm>,
    /// For each block that is still to come, its predecessors that can be reached, and what they bring.
    pub arrivals: FxHashMap<BlockId, Vec<(BlockId, PathObjects)>>,
    /// The current block: what is known there, and what it has so far.
    pub path: PathObjects,
    pub body: Vec<BodyPart>,
}

impl<'a> Walk<'a> {
    pub fn new(graph: &'a mut Graph, cfg: &'a Cfg, plan: &'a mut EscapePlan) -> Self {
        let (draft, known, births, pointers, headers, arrivals, path, body) = Default::default();
        Self { graph, cfg, plan, draft, known, births, pointers, headers, arrivals, path, body }
    }

    pub fn run(mut self) -> RegionDraft {
        for &block in &self.cfg.order {
            match self.arrivals.remove(&block) {
                Some(arrivals) => self.join(block, arrivals),
                None if block == BlockId::ENTRY => {}
                None => continue,
            }
            for index in 0..self.graph[block].insts.len() {
                self.instruction(block, self.graph[block].insts[index]);
            }
            self.end(block);
            self.draft.bodies.push((block, std::mem::take(&mut self.body)));
        }
        self.draft
    }

    pub fn meet(&mut self, name: Val, home: BlockId, depth: usize) {
        self.births.insert(name, Birth { home, number: self.births.len(), depth, dependents: Vec::new() });
    }

    /// Has the next walk leave the object as it is.
    pub fn keep(&mut self, name: Val) {
        let mut pending = vec![name];
        while let Some(name) = pending.pop() {
            self.plan.has_changed = true;
            self.plan.kept.insert(name);
            self.path.set_made(name, Made::Yes(name));
            pending.extend(self.births.get_mut(&name).map(|it| std::mem::take(&mut it.dependents)).unwrap_or_default());
        }
    }

    /// Has `dependent` kept if `name` is.
    pub fn tie(&mut self, dependent: Val, name: Val) {
        match self.births.get_mut(&name) {
            _ if self.plan.kept.contains(&name) => self.keep(dependent),
            Some(birth) => birth.dependents.push(dependent),
            None => {}
        }
    }

    /// What a value is called here. An object that has not been made keeps its name.
    pub fn resolve(&mut self, value: Val) -> Val {
        let value = self.known.find(value);
        if !self.births.contains_key(&value) {
            return value;
        }
        match self.path.get(value).map(|object| object.made) {
            Some(Made::Yes(object)) => return object,
            Some(Made::No | Made::Perhaps(_)) => {}
            Some(Made::Renamed(param)) => self.keep(param),
            None => self.keep(value),
        }
        value
    }

    /// The object, if the value is or points into one that may not have been made.
    pub fn unmade(&self, value: Val) -> Option<Val> {
        let name = self.pointers.get(&value).map_or(value, |&(name, _)| name);
        let is_unmade = || self.path.get(name).is_some_and(|object| !object.is_made());
        (name != value || self.births.contains_key(&name) && is_unmade()).then_some(name)
    }

    fn instruction(&mut self, block: BlockId, value: Val) {
        match self.graph.code[value].op {
            Op::New(blank, _) if !self.plan.kept.contains(&value) => {
                let contents = Rc::new(ObjectContents { blank, ty: self.graph.code[value].ty, fields: Vec::new() });
                self.meet(value, block, self.cfg.loop_depth(block));
                self.path.add(value, Tracked { contents, made: Made::No });
                self.draft.remarks.push(Remark::RemovedAllocation);
            }
            Op::MayAllocate(safepoint) => {
                for name in self.plan.made_at.get(&value).cloned().unwrap_or_default() {
                    self.make(name, safepoint, &mut Vec::new());
                }
                self.path.opening = Some(AllocationPoint { value, block, objects: self.births.len() });
            }
            _ if self.births.is_empty() && self.known.is_empty() => self.body.push(BodyPart::Instruction(value)),
            _ => self.follow(value),
        }
    }

    fn follow(&mut self, value: Val) {
        let mut op = self.graph.code[value].op.clone();
        op.rename(&mut |operand| *operand = self.resolve(*operand));
        match self.outcome(value, &op) {
            Some(Outcome::Gone) => {}
            Some(Outcome::Is(known)) => self.known.replace(value, known),
            None => {
                let passed = op.edge().map(|_| self.graph.code.uses(value).collect::<Vec<_>>());
                for old in passed.unwrap_or_else(|| self.graph.code[value].op.operands().to_vec()) {
                    let new = self.as_real(old);
                    self.draft.renamed.extend((new != old).then_some((value, old, new)));
                }
                op.snapshot().into_iter().for_each(|id| self.describe(id));
                self.body.push(BodyPart::Instruction(value));
            }
        }
    }

    fn end(&mut self, block: BlockId) {
        let mut end = self.graph[block].end.clone();
        match &mut end {
            End::Goto(to, _) if self.cfg.is_back_edge(block, *to) => return self.close_loop(block, *to),
            End::Goto(..) => {}
            End::If(test, targets) => {
                test.rename(&mut |operand| *operand = self.resolve(*operand));
                match self.decide(*test) {
                    Some(passes) => end = End::Goto(targets[usize::from(!passes)], Vec::new()),
                    None => test.rename(&mut |operand| *operand = self.as_real(*operand)),
                }
            }
            End::Switch(value, ..) | End::Leave(Terminator::Return(value) | Terminator::Throw(value)) => {
                *value = self.as_real(*value);
            }
            End::Deopt(id) => self.describe(*id),
            End::Leave(_) => {}
        }
        let path = std::mem::take(&mut self.path);
        for (&to, path) in end.successors().iter().zip(std::iter::repeat_n(path, end.successors().len())) {
            self.arrivals.entry(to).or_default().push((block, path));
        }
        if end != self.graph[block].end {
            self.draft.ends.push((block, end));
        }
    }
}
