//! What reading, writing and testing a virtual object come to.

use super::objects::ObjectContents;
use super::walk::Walk;
use crate::data::{Address, Base, Callee, Comparison, Op, Predicate, Role, Test, Type, Val, Width};
use crate::passes::fold::{int, word};
use crate::passes::inject::is_planted;
use vm::BuiltinType;
use vm::abi::{OBJECT_FIELDS, OBJECT_FLAGS, OBJECT_SHAPE, STRING_BYTES, WORD};

/// What becomes of an instruction that is not needed.
pub enum Outcome {
    Gone,
    Is(Val),
}

fn field_at(offset: i32) -> Option<usize> {
    usize::try_from(offset - OBJECT_FIELDS.offset).ok().map(|bytes| bytes / WORD as usize)
}

impl Walk<'_> {
    fn bits(&self, value: Val) -> Option<i64> {
        self.graph.code.constant(value).map(|constant| constant.bits())
    }

    fn is_word(&mut self, number: impl Into<i64>) -> Outcome {
        Outcome::Is(word(self.graph, number.into(), Type::WORD))
    }

    /// The virtual object that the address is in, and how far.
    fn locate(&self, address: Address) -> Option<(Val, i32, &ObjectContents)> {
        let Address { base: Base::Value(base), index: None, offset, .. } = address else { return None };
        let (name, start) = self.pointers.get(&base).copied().unwrap_or((base, 0));
        self.births.contains_key(&name).then_some(())?;
        Some((name, start + offset, self.path.if_virtual(name)?))
    }

    pub fn decide(&self, test: Test) -> Option<bool> {
        let contents = |name| self.path.if_virtual(name);
        let of_object = match test.predicate {
            Predicate::Is(name, _, wanted) => contents(name).map(|object| object.ty.is(wanted)),
            Predicate::HasShape(name, _, shape) => contents(name)
                .map(|it| it.blank.builtin_type() == BuiltinType::OBJECT && it.blank.shape == shape.bits()),
            Predicate::AnyBitAt(address, mask) => (self.locate(address))
                .and_then(|(_, offset, it)| (offset == OBJECT_FLAGS.offset).then_some(it.blank.flags & mask != 0)),
            Predicate::Compare(Comparison::Equal, a, b) => contents(a).or(contents(b)).map(|_| a == b),
            _ => None,
        };
        let by_types = || test.decide(&self.graph.code, |value| self.graph.code[value].ty);
        of_object.map(|truth| truth == test.expected).or_else(by_types)
    }

    /// `None` if the instruction stays. Its operands have been resolved.
    pub fn outcome(&mut self, value: Val, op: &Op) -> Option<Outcome> {
        let point_at = |this: &mut Self, place| {
            this.pointers.insert(value, place);
            Outcome::Gone
        };
        match *op {
            Op::AddressOf(address) => {
                let (name, offset, _) = self.locate(address)?;
                Some(point_at(self, (name, offset)))
            }
            Op::ArrayItems(array) => {
                self.path.if_virtual(array)?;
                Some(point_at(self, (array, OBJECT_FIELDS.offset)))
            }
            Op::ArrayLength(array) => {
                let length = self.path.if_virtual(array)?.blank.length();
                Some(self.is_word(length))
            }
            Op::Load(address, width) => self.load(address, width),
            Op::Store(address, Width::Word, stored) => self.store(address, stored),
            Op::Reshape(name, _, shape) => self.path.if_virtual_mut(name).map(|object| {
                object.blank = object.blank.with_shape(shape);
                Outcome::Gone
            }),
            Op::WriteBarrier(parent, ..) => self.path.if_virtual(parent).map(|_| Outcome::Gone),
            Op::Guard(test, _) => (self.decide(test) == Some(true)).then_some(Outcome::Gone),
            Op::Select(test, a, b) => self.decide(test).map(|passes| Outcome::Is(if passes { a } else { b })),
            // A Hash's flags are taken apart before they are tested.
            Op::Int(op, a, b) if self.graph.code[value].ty == Type::WORD => {
                int(op, self.bits(a)?, self.bits(b)?).map(|number| self.is_word(number))
            }
            Op::Call(Callee { role: Role::LooksUp, .. }, ref arguments) => {
                self.look_up(arguments[0], arguments[1], *arguments.last()?).map(Outcome::Is)
            }
            _ => None,
        }
    }

    fn load(&mut self, address: Address, width: Width) -> Option<Outcome> {
        let (_, offset, ObjectContents { blank, fields, .. }) = self.locate(address)?;
        let (blank, field) = (*blank, field_at(offset).and_then(|index| fields.get(index).copied()));
        match (width, blank.builtin_type()) {
            (Width::Half, _) if offset == OBJECT_FLAGS.offset => Some(self.is_word(blank.flags)),
            (Width::Half, _) if offset == OBJECT_SHAPE.offset => Some(self.is_word((blank.header() >> 32) as u32)),
            // What a table would have there is read too, and not used.
            (Width::Word, BuiltinType::HASH) if field.is_none() && field_at(offset).is_some() => Some(self.is_word(0)),
            (Width::Word, _) => field.map(Outcome::Is),
            // Only a String of one character is read by the byte.
            (Width::Byte, BuiltinType::STRING) if offset == STRING_BYTES.offset => field.map(Outcome::Is),
            _ => None,
        }
    }

    fn store(&mut self, address: Address, stored: Val) -> Option<Outcome> {
        let (name, offset, _) = self.locate(address)?;
        let (index, fields) = (field_at(offset)?, &mut self.path.if_virtual_mut(name)?.fields);
        // A word that is skipped is written before anything can read it.
        fields.resize(fields.len().max(index + 1), stored);
        fields[index] = stored;
        if self.births.contains_key(&stored) {
            self.tie(stored, name);
        }
        Some(Outcome::Gone)
    }

    /// The keys of a virtual Hash are constants. Of those, only Strings can be equal without being the same.
    fn look_up(&self, hash: Val, key: Val, missing: Val) -> Option<Val> {
        let pairs = self.path.if_virtual(hash)?.pairs();
        let is_string = |key: Val| self.graph.code[key].ty.may_be(Type::STRING);
        let found = pairs.iter().find(|&&[other, _]| other == key).filter(|_| !is_planted("lookup"));
        let is_sure = self.bits(key).is_some() && !pairs.iter().any(|&[other, _]| is_string(key) && is_string(other));
        found.map(|&[_, value]| value).or(is_sure.then_some(missing))
    }
}
