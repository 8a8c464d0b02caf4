//! Making a virtual object after all: in code where it escapes, and at an exit by a snapshot.

use rustc_hash::FxHashMap;

use super::draft::BodyPart;
use super::objects::{AllocationPoint, Made, ObjectContents, Tracked};
use super::walk::Walk;
use crate::data::{
    Area, Comparison, Kept, Op, Rebuilt, Safepoint, Snapshot, SnapshotId, Test, Type, UNMADE, Val, Width,
};
use crate::passes::Remark;
use crate::passes::fold::word;
use crate::passes::inject::is_planted;
use vm::BuiltinType;
use vm::abi::{OBJECT_FIELDS, WORD};

/// An object that escapes at more places than this is made where it was, which takes less code.
const PLACE_LIMIT: u8 = 3;
/// So is one that holds others deeper than this.
const NESTING_LIMIT: usize = 16;

/// Equal Floats are one object.
fn add(snapshot: &mut Snapshot<Val>, float: Rebuilt<Val>) -> Kept<Val> {
    let index = snapshot.objects.iter().position(|other| *other == float).unwrap_or(snapshot.objects.len());
    if index == snapshot.objects.len() {
        snapshot.objects.push(float);
    }
    Kept::Rebuilt(index as u16)
}

impl Walk<'_> {
    /// What a value is called here, for a use that needs it to exist.
    pub fn as_real(&mut self, value: Val) -> Val {
        let value = self.resolve(value);
        self.unmade(value).into_iter().for_each(|name| self.escape(name));
        value
    }

    /// Has the next walk make the object before it gets here.
    fn escape(&mut self, name: Val) {
        let Some(opening) = self.path.opening.filter(|&opening| self.is_worth_waiting(name, opening)) else {
            return self.keep(name);
        };
        self.plan.made_at.entry(opening.value).or_default().push(name);
        *self.plan.places.entry(name).or_default() += 1;
        self.plan.has_changed = true;
        let fields = self.path.get(name).map(|object| object.contents.fields.clone()).unwrap_or_default();
        self.path.set_made(name, Made::Yes(name));
        fields.into_iter().for_each(|field| _ = self.as_real(field));
    }

    /// Whether some path or turn of a loop gets by without the object, if it is made only there.
    fn is_worth_waiting(&self, name: Val, opening: AllocationPoint) -> bool {
        let (birth, depth) = (&self.births[&name], self.cfg.loop_depth(opening.block));
        let is_seldom = match self.path.get(name).map(|object| object.made) {
            Some(Made::No) => opening.block != birth.home && depth <= birth.depth,
            Some(Made::Perhaps(_)) => depth < birth.depth,
            _ => false,
        };
        let has_room = self.plan.places.get(&name).is_none_or(|&places| places < PLACE_LIMIT);
        is_seldom && has_room && birth.number < opening.objects && !self.plan.is_impatient
    }

    /// Makes the object here, after those that it holds. `holders` are waiting for it.
    pub fn make(&mut self, name: Val, safepoint: Safepoint, holders: &mut Vec<Val>) {
        let is_unmade = |object: &&Tracked| matches!(object.made, Made::No | Made::Perhaps(_));
        let Some(Tracked { contents, made }) = self.path.get(name).filter(is_unmade).cloned() else { return };
        if holders.contains(&name) || holders.len() > NESTING_LIMIT {
            return self.keep(name);
        }
        holders.push(name);
        contents.fields.iter().for_each(|&field| self.make(field, safepoint, holders));
        holders.pop();

        let insts = self.allocation(&contents, safepoint);
        let mut object = insts[0];
        if let Made::Perhaps(existing) = made {
            let test = Test::compare(existing, Comparison::Equal, word(self.graph, UNMADE, Type::WORD));
            let (values, ty) = ([object, existing], self.graph.code[name].ty.with_class(None));
            object = self.graph.code.push(Op::Phi, ty);
            self.body.push(BodyPart::Conditional { test, insts, values, param: object });
        } else {
            self.body.extend(insts.into_iter().map(BodyPart::Instruction));
        }
        self.path.set_made(name, Made::Yes(object));
        self.draft.remarks.push(Remark::DelayedAllocation);
    }

    /// A `New`, and the stores that fill it.
    fn allocation(&mut self, ObjectContents { blank, ty, fields }: &ObjectContents, safepoint: Safepoint) -> Vec<Val> {
        let area = match blank.builtin_type() {
            BuiltinType::ARRAY => Area::Item,
            BuiltinType::HASH | BuiltinType::STRING => Area::Untracked,
            _ => Area::Field,
        };
        let object = self.graph.code.push(Op::New(*blank, safepoint), *ty);
        let store = |(&field, index)| {
            let address = object.at(OBJECT_FIELDS.offset + index * WORD).within(area);
            let stored = if is_planted("making") { self.filler(field) } else { self.resolve(field) };
            self.graph.code.push(Op::Store(address, Width::Word, stored), Type::NOTHING)
        };
        std::iter::once(object).chain(fields.iter().zip(0..).map(store)).collect()
    }

    /// Has a snapshot make the objects that it names, and those that they hold.
    pub fn describe(&mut self, id: SnapshotId) {
        let is_affected = |value| self.births.contains_key(&value) || self.known.find(value) != value;
        if !self.graph.code[id].operands().any(is_affected) {
            return;
        }
        let (mut snapshot, mut described) = (self.graph.code[id].clone(), FxHashMap::default());
        snapshot.rename(&mut |value| *value = self.resolve(*value));
        for object in &snapshot.objects {
            if let Rebuilt::Either(_, other) = *object {
                self.unmade(other).into_iter().for_each(|name| self.keep(name));
            }
        }
        loop {
            let unmade = |kept: &mut Kept<Val>| if let Kept::Value(value) = *kept { self.unmade(value) } else { None };
            let Some(name) = snapshot.slots().find_map(unmade) else { break };
            let Some(Tracked { contents, made }) = self.path.get(name).cloned() else { break };
            let field = |&field: &Val| {
                let field = self.resolve(field);
                match self.graph.code[field].op {
                    Op::BoxFlonum(double, _) => add(&mut snapshot, Rebuilt::Float(self.known.find(double))),
                    _ => described.get(&field).copied().unwrap_or(Kept::Value(field)),
                }
            };
            let fields = contents.fields.iter().map(field).collect();
            let existing = if let Made::Perhaps(existing) = made { Some(existing) } else { None };
            snapshot.objects.push(Rebuilt::Object { blank: Box::new(contents.blank), fields, existing });
            let index = Kept::Rebuilt(snapshot.objects.len() as u16 - 1);
            described.insert(name, index);
            snapshot.slots().filter(|kept| **kept == Kept::Value(name)).for_each(|kept| *kept = index);
        }
        self.draft.snapshots.push((id, snapshot));
    }
}
