//! Does without the objects that nothing outside the region can reach. Snapshots say how to make them after all.
//!
//! An object qualifies if it is only read and tested, and written only in the block that makes it. So it has one state
//! at each point, and walking the region once finds them all.

use rustc_hash::FxHashMap;

use super::Remark;
use super::Work;
use super::fold::word;
use super::rewrite::{Edit, Rewriter};
use crate::data::{
    Address, Base, BlockId, End, Function, Graph, Kept, Op, Predicate, Rebuilt, Snapshot, SnapshotId, Test, Type, Val,
    Width,
};
use vm::Blank;
use vm::abi::{OBJECT_FIELDS, OBJECT_FLAGS, STRING_BYTES, WORD};

struct Object {
    blank: Blank,
    home: BlockId,
    /// The words after the header, so far.
    fields: Vec<Val>,
}

/// What becomes of an instruction that uses a removed object.
enum Outcome {
    Gone,
    Is(Val),
    IsWord(i64),
    /// The instruction needs a real object.
    Escapes,
}

#[derive(Default)]
struct Objects {
    objects: FxHashMap<Val, Object>,
    /// Each value that points into one of the objects, and how far.
    pointers: FxHashMap<Val, (Val, i32)>,
}

impl Objects {
    fn owner(&self, value: Val) -> Option<Val> {
        self.pointers.get(&value).map(|&(object, _)| object)
    }

    fn locate(&self, address: Address) -> Option<(Val, i32)> {
        let Address { base: Base::Value(base), index: None, offset, .. } = address else { return None };
        self.pointers.get(&base).map(|&(object, start)| (object, start + offset))
    }

    fn field(&mut self, address: Address) -> Option<(&mut Object, usize)> {
        let (object, offset) = self.locate(address)?;
        Some((self.objects.get_mut(&object)?, usize::try_from(offset - OBJECT_FIELDS.offset).ok()? / WORD as usize))
    }

    fn decide(&self, code: &Function, test: Test) -> Option<bool> {
        let blank = |object| self.objects.get(&object).map(|object| object.blank);
        let truth = match test.predicate {
            Predicate::Is(object, _, wanted) => blank(object).map(|_| code[object].ty.is(wanted))?,
            Predicate::HasShape(object, _, shape) => blank(object)?.shape == shape.bits(),
            Predicate::AnyBitAt(address, mask) => {
                let (object, _) = self.locate(address).filter(|&(_, offset)| offset == OBJECT_FLAGS.offset)?;
                blank(object)?.flags & mask != 0
            }
            _ => return None,
        };
        Some(truth == test.expected)
    }

    /// Follows one instruction. `None` if it has nothing to do with the objects.
    fn follow(&mut self, code: &Function, block: BlockId, value: Val, op: &Op) -> Option<Outcome> {
        // A Hash has a word that is no value, which a snapshot could not hold.
        if let Op::New(blank, _) = *op
            && blank.builtin_type() != vm::BuiltinType::HASH
        {
            self.objects.insert(value, Object { blank, home: block, fields: Vec::new() });
            self.pointers.insert(value, (value, 0));
            return Some(Outcome::Gone);
        }
        op.operands().into_iter().find_map(|operand| self.owner(operand))?;
        let point = |this: &mut Self, to: (Val, i32)| {
            this.pointers.insert(value, to);
            Outcome::Gone
        };
        let outcome = match *op {
            Op::AddressOf(address) => self.locate(address).map(|to| point(self, to)),
            Op::ArrayItems(array) => Some(point(self, (array, OBJECT_FIELDS.offset))),
            Op::ArrayLength(array) => {
                self.objects.get(&array).map(|array| Outcome::IsWord(array.blank.length().into()))
            }
            Op::Load(address, Width::Word) => {
                self.field(address).and_then(|(object, index)| object.fields.get(index).copied()).map(Outcome::Is)
            }
            // Only a String of one character is read by the byte.
            Op::Load(address, Width::Byte)
                if self.locate(address).is_some_and(|(_, offset)| offset == STRING_BYTES.offset) =>
            {
                self.field(address).and_then(|(object, index)| object.fields.get(index).copied()).map(Outcome::Is)
            }
            Op::Load(address, Width::Half) => {
                (self.locate(address).filter(|&(_, offset)| offset == OBJECT_FLAGS.offset))
                    .map(|(object, _)| Outcome::IsWord(self.objects[&object].blank.flags.into()))
            }
            Op::Store(address, Width::Word, stored) => {
                let target = self.field(address).filter(|(object, _)| object.home == block);
                target.map(|(object, index)| {
                    // A word that is skipped is written before anything can read it.
                    object.fields.resize(object.fields.len().max(index + 1), stored);
                    object.fields[index] = stored;
                    Outcome::Gone
                })
            }
            Op::Reshape(object, _, shape) => {
                self.objects.get_mut(&object).filter(|object| object.home == block).map(|object| {
                    object.blank = object.blank.with_shape(shape);
                    Outcome::Gone
                })
            }
            // If only the child is one of the objects, the store before has made it real.
            Op::WriteBarrier(..) => Some(Outcome::Gone),
            Op::Guard(test, _) => (self.decide(code, test) == Some(true)).then_some(Outcome::Gone),
            Op::Select(test, a, b) => self.decide(code, test).map(|passes| Outcome::Is(if passes { a } else { b })),
            _ => None,
        };
        Some(outcome.unwrap_or(Outcome::Escapes))
    }

    /// Has a snapshot make the objects that it names, and those that they hold.
    fn describe(&self, code: &mut Function, id: SnapshotId) {
        let mut described = FxHashMap::default();
        while let Some((value, object)) = code[id].operands().find_map(|value| Some((value, self.objects.get(&value)?)))
        {
            let mut snapshot = code[id].clone();
            let fields = object.fields.iter().map(|&field| match code[field].op {
                Op::BoxFlonum(double, _) => add(&mut snapshot, Rebuilt::Float(double)),
                _ => described.get(&field).copied().unwrap_or(Kept::Value(field)),
            });
            let rebuilt = Rebuilt::Object(Box::new(object.blank), fields.collect());
            snapshot.objects.push(rebuilt);
            let index = Kept::Rebuilt(snapshot.objects.len() as u16 - 1);
            described.insert(value, index);
            snapshot.slots().filter(|kept| **kept == Kept::Value(value)).for_each(|kept| *kept = index);
            code[id] = snapshot;
        }
    }
}

/// Equal Floats are one object.
fn add(snapshot: &mut Snapshot<Val>, float: Rebuilt<Val>) -> Kept<Val> {
    let index = snapshot.objects.iter().position(|other| *other == float).unwrap_or(snapshot.objects.len());
    if index == snapshot.objects.len() {
        snapshot.objects.push(float);
    }
    Kept::Rebuilt(index as u16)
}

pub fn has_work(graph: &Graph) -> bool {
    graph
        .reachable()
        .into_iter()
        .flat_map(|block| &graph[block].insts)
        .any(|&value| matches!(graph.code[value].op, Op::New(..)))
}

/// The objects that must be real, by value.
fn find_escaping(graph: &Graph, order: &[BlockId]) -> Vec<bool> {
    let (code, mut objects, mut loaded) = (&graph.code, Objects::default(), Rewriter::default());
    let alternatives = |snapshot: SnapshotId| {
        code[snapshot]
            .objects
            .iter()
            .filter_map(|object| if let Rebuilt::Either(_, other) = *object { Some(other) } else { None })
    };
    let (mut real, mut contents) = (Vec::new(), FxHashMap::<Val, Vec<Val>>::default());
    for &block in order {
        for &value in &graph[block].insts {
            let mut op = code[value].op.clone();
            op.rename(&mut |operand| *operand = loaded.find(*operand));
            match (objects.follow(code, block, value, &op), &op) {
                (Some(Outcome::Escapes), _) => real.extend(op.operands()),
                (Some(Outcome::Is(known)), _) => loaded.replace(value, known),
                (_, &Op::Store(address, _, stored)) => {
                    objects
                        .locate(address)
                        .into_iter()
                        .for_each(|(object, _)| contents.entry(object).or_default().push(stored));
                }
                _ => real.extend(op.edge().into_iter().flat_map(|_| code.uses(value))),
            }
            real.extend(op.snapshot().into_iter().flat_map(alternatives));
        }
        match graph[block].end {
            End::Deopt(snapshot) => real.extend(alternatives(snapshot)),
            ref end => real.extend(end.uses(code)),
        }
    }
    let mut escapes = vec![false; code.size()];
    while let Some(value) = real.pop() {
        if let Some(object) = objects.owner(loaded.find(value)) {
            escapes[object.index()] = true;
            real.extend(contents.remove(&object).unwrap_or_default());
        }
    }
    escapes
}

pub fn run(Work { graph, cfg, remarks }: Work) {
    let escapes = find_escaping(graph, &cfg.order);
    let (mut rewriter, mut objects) = (Rewriter::default(), Objects::default());
    for &block in &cfg.order {
        rewriter.block(graph, block, |graph, value| {
            let is_real = matches!(graph.code[value].op, Op::New(..)) && escapes[value.index()];
            match if is_real { None } else { objects.follow(&graph.code, block, value, &graph.code[value].op) } {
                Some(Outcome::Gone) => Edit::Remove,
                Some(Outcome::Is(known)) => Edit::Replace(known),
                Some(Outcome::IsWord(number)) => Edit::Replace(word(graph, number, Type::WORD)),
                Some(Outcome::Escapes) => unreachable!("no use of this object needs it"),
                None => {
                    graph.code[value].op.snapshot().into_iter().for_each(|id| objects.describe(&mut graph.code, id));
                    Edit::Keep
                }
            }
        });
        if let End::Deopt(id) = graph[block].end {
            objects.describe(&mut graph.code, id);
        }
    }
    remarks.extend(objects.objects.iter().map(|_| Remark::RemovedAllocation));
}
