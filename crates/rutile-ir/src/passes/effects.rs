//! Which reads of memory an instruction, or a whole loop, can spoil.

use super::rewrite::Meaning;
use crate::data::{Address, Area, Areas, Base, Function, Graph, Loop, Op, Predicate, Test, Val};
use vm::Shape;

#[derive(Default)]
pub struct Writes {
    areas: Areas,
    addresses: Vec<Address>,
    /// The shapes that objects leave.
    shapes: Vec<Shape>,
}

/// The `New` that this address is in.
fn new_object(code: &Function, address: Address) -> Option<Val> {
    let Base::Value(base) = address.base else { return None };
    match code[base].op {
        Op::New(..) => Some(base),
        Op::AddressOf(inner) => new_object(code, inner),
        _ => None,
    }
}

/// Values are numbered so that one comes after those that dominate it, and no older value can be a new object.
fn is_newer(code: &Function, address: Address, other: Address) -> bool {
    matches!((new_object(code, address), other.base), (Some(new), Base::Value(base)) if base < new && code.is_ordered(new))
}

impl Writes {
    pub fn of(op: &Op) -> Self {
        let mut writes = Self { areas: op.clobbers(), ..Self::default() };
        match *op {
            Op::Store(address, ..) if address.area != Area::Untracked => writes.addresses.push(address),
            Op::Reshape(_, from, _) => writes.shapes.push(from),
            _ => {}
        }
        writes
    }

    /// What a loop writes, as seen from values that are defined before it. None of those is an object that it makes.
    pub fn of_loop(graph: &Graph, body: &Loop) -> Self {
        let insts = || body.blocks.iter().flat_map(|&block| &graph[block].insts).copied();
        let made_here: rustc_hash::FxHashSet<Val> =
            insts().filter(|&value| matches!(graph.code[value].op, Op::New(..))).collect();
        let mut all = Self::default();
        for op in insts().map(|value| &graph.code[value].op) {
            all.areas = all.areas.or(op.clobbers());
            match *op {
                Op::Store(address, ..)
                    if new_object(&graph.code, address).is_some_and(|new| made_here.contains(&new)) => {}
                Op::Store(address, ..) if all.areas.has(address.area) => {}
                Op::Store(address, ..) if address.area == Area::Field || address.base == Base::Stack => {
                    // Which object has the field no longer matters.
                    let address =
                        if address.area == Area::Field { Address { base: Base::Ec, ..address } } else { address };
                    all.addresses.extend(Some(address).filter(|address| !all.addresses.contains(address)));
                }
                Op::Store(address, ..) => all.areas = all.areas.with(address.area),
                Op::Reshape(object, from, _) if !made_here.contains(&object) && !all.shapes.contains(&from) => {
                    all.shapes.push(from)
                }
                _ => {}
            }
        }
        all
    }

    pub fn is_empty(&self) -> bool {
        self.areas == Areas::NONE && self.addresses.is_empty() && self.shapes.is_empty()
    }

    /// Whether a read of this area can give another result afterwards.
    pub fn spoils(&self, code: &Function, read: &Meaning, area: Area) -> bool {
        let overwrites = |read: Address| {
            let is_apart = |written| is_newer(code, written, read) || is_newer(code, read, written);
            self.addresses.iter().any(|&written| written.may_be(read) && !is_apart(written))
        };
        let changes = |test: Test| match test.predicate {
            Predicate::HasShape(.., shape) => {
                !self.shapes.is_empty() && (!test.expected || self.shapes.contains(&shape))
            }
            Predicate::AnyBitAt(address, _) => overwrites(address),
            _ => false,
        };
        area == Area::Untracked
            || self.areas.has(area)
            || match *read {
                Meaning::Result(Op::Load(address, _)) => overwrites(address),
                Meaning::Passes(test) | Meaning::Result(Op::Select(test, ..)) => changes(test),
                _ => false,
            }
    }
}
