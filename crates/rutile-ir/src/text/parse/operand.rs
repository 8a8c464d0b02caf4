//! Parses values, types, addresses and tests.

use super::cursor::{LineCursor, Parsed};
use super::{FIXNUM_OPS, RegionParser};
use crate::data::{Address, Area, Base, Constant, Predicate, Test, Type, Val, Width};
use crate::text::{NEW_OBJECT_FLAGS, SIGNS, new_array_flags};
use vm::{Blank, Class, Opaque, Pc, Shape, Value};

/// Objects and classes that a live VM named are numbered from here, clear of a test's `object0` and `Class0`.
const FIRST_NAMED: u32 = 1000;

const SPECIAL_VALUES: [(Value, &str); 4] =
    [(Value::NIL, "nil"), (Value::TRUE, "true"), (Value::FALSE, "false"), (Value::UNDEF, "undef")];

impl RegionParser {
    /// A number that stands for this name, and a copy of the name that is never freed.
    pub(super) fn intern(&mut self, name: &str) -> (usize, &'static str) {
        let index = self.names.iter().position(|known| *known == name).unwrap_or_else(|| {
            self.names.push(name.to_owned().leak());
            self.names.len() - 1
        });
        (index, self.names[index])
    }

    /// The number of the imagined object or class with this name.
    fn imagine(&mut self, name: &str, prefix: &str) -> u32 {
        let number = name.strip_prefix(prefix).and_then(|digits| digits.parse().ok());
        number.unwrap_or_else(|| FIRST_NAMED + self.intern(name).0 as u32)
    }

    pub(super) fn ty(&mut self, line: &mut LineCursor) -> Parsed<Type> {
        let mut kinds = Type::NOTHING;
        while !line.sees("=") && kinds == Type::NOTHING || line.eat("|") {
            if line.eat("Nothing") {
                return Ok(kinds);
            }
            let Some(kind) = line.one_of(&Type::NAMES) else { return line.expected("a type") };
            kinds = kinds.or(kind);
        }
        // After a type, an equals sign with a space before it starts an instruction.
        if kinds != Type::NOTHING && !line.0.starts_with('=') {
            return Ok(kinds);
        }
        line.expect("=")?;
        let name = line.atom();
        if kinds == Type::NOTHING {
            let layouts = [(Type::ARRAY, "Array"), (Type::STRING, "String"), (Type::HASH, "Hash")];
            kinds = layouts.iter().find(|layout| layout.1 == name).map_or(Type::OTHER_HEAP, |layout| layout.0);
        }
        Ok(kinds.with_class(Some(Opaque::<Class>::imagined(self.imagine(name, "Class")))))
    }

    pub(super) fn value(&mut self, line: &mut LineCursor) -> Parsed<Val> {
        if let Some(index) = line.numbered('v') {
            let value = Val::numbered(index.into());
            return if self.values.contains(&value) { Ok(value) } else { Err(format!("v{index} is never defined")) };
        }
        let start = *line;
        let Some((constant, ty)) = self.constant(line.atom()) else { return start.expected("a value") };
        Ok(self.graph.constant(constant, ty))
    }

    pub(super) fn value_after(&mut self, token: &str, line: &mut LineCursor) -> Parsed<Val> {
        line.expect(token)?;
        self.value(line)
    }

    pub(super) fn pair(&mut self, line: &mut LineCursor) -> Parsed<(Val, Val)> {
        Ok((self.value(line)?, self.value_after(",", line)?))
    }

    /// The text does not give the class or the layout of a constant object.
    fn constant(&mut self, text: &str) -> Option<(Constant, Type)> {
        let immediate = |value: Value| (Constant::Value(value.into()), Type::of_immediate(value));
        if let Some(value) = LineCursor(text).one_of(&SPECIAL_VALUES) {
            return Some(immediate(value));
        }
        let mut object = |ty| (Constant::Value(Opaque::<Value>::imagined(self.imagine(text, "object"))), ty);
        Some(match (text.chars().next()?, text.get(1..).unwrap_or_default()) {
            (':', _) => object(Type::STATIC_SYMBOL.or(Type::OTHER_HEAP)),
            (first, _) if first.is_uppercase() || text.ends_with('>') || text.starts_with("object") => {
                object(Type::HEAP)
            }
            ('#', number) => match number.parse() {
                Ok(word) => (Constant::Word(word), Type::WORD),
                Err(_) => (Constant::Double(number.parse().ok()?), Type::DOUBLE),
            },
            ('&', name) => {
                let (address, name) = self.intern(name);
                (Constant::Pointer(address, name), Type::WORD)
            }
            ('@', pc) => pc.parse().ok().map(|pc: u16| (Constant::Pc(pc.into(), Pc(pc)), Type::WORD))?,
            _ => match text.parse() {
                Ok(number) => immediate(Value::FIXNUM_RANGE.contains(&number).then(|| Value::fixnum(number))?),
                Err(_) => Value::flonum(text.parse().ok()?).map_or_else(|| object(Type::HEAP_FLOAT), immediate),
            },
        })
    }

    pub(super) fn address(&mut self, line: &mut LineCursor) -> Parsed<(Address, Width)> {
        let area = line.variant("", &Area::ALL);
        line.expect("[")?;
        let (start, sum) = (*line, line.take_while(|letter| letter != ']'));
        let Some((terms, Ok(offset))) = sum.rfind(['+', '-']).map(|sign| (&sum[..sign], sum[sign..].parse())) else {
            return start.expected("a base and an offset");
        };
        let (base, index) = terms.split_once('+').map_or((terms, None), |(base, index)| (base, Some(index)));
        let mut base = LineCursor(base);
        let mut address = match base.variant("", &[Base::Ec, Base::Frame, Base::Stack]) {
            Some(base) => base.at(offset),
            None => self.value(&mut base)?.at(offset),
        };
        base.finish()?;
        if let Some(index) = index {
            let Some((index, scale)) = index.split_once('*') else { return start.expected("a scale") };
            address = address.indexed(self.value(&mut LineCursor(index))?, LineCursor(scale).number()?);
        }
        line.expect("]")?;
        let width = line.one_of(&[(Width::Byte, ".byte"), (Width::Half, ".half")]).unwrap_or(Width::Word);
        Ok((area.map_or(address, |area| address.within(area)), width))
    }

    pub(super) fn test(&mut self, line: &mut LineCursor) -> Parsed<Test> {
        let expected = !line.eat("not");
        Ok(Test { predicate: self.predicate(line)?, expected })
    }

    fn predicate(&mut self, line: &mut LineCursor) -> Parsed<Predicate> {
        if line.eat("room for") {
            return line.number().map(Predicate::HasRoom);
        }
        if line.eat("counts down") {
            return Ok(Predicate::CountsDown(0));
        }
        if let Some(op) = line.variant("", &FIXNUM_OPS) {
            let (a, b) = self.pair(line)?;
            return line.expect("overflows").map(|()| Predicate::Overflows(op, a, b));
        }
        let mut after_area = *line;
        after_area.word();
        if after_area.sees("[") {
            let (address, _) = self.address(line)?;
            line.expect("&")?;
            return Ok(Predicate::AnyBitAt(address, line.hexadecimal()?));
        }
        let value = self.value(line)?;
        if line.eat("&") {
            Ok(Predicate::AnyBit(value, line.hexadecimal()?))
        } else if line.eat("is") {
            let wanted = self.ty(line)?;
            Ok(Predicate::Is(value, self.given(line)?, wanted))
        } else if line.sees("has") {
            let shape = shape_after("has", line)?;
            Ok(Predicate::HasShape(value, self.given(line)?, shape))
        } else if let Some(comparison) = line.one_of(&SIGNS) {
            let is_double = self.graph.code[value].ty == Type::DOUBLE;
            let compare = if is_double { Predicate::CompareDoubles } else { Predicate::Compare };
            Ok(compare(comparison, value, self.value(line)?))
        } else {
            line.expected("a test")
        }
    }

    fn given(&mut self, line: &mut LineCursor) -> Parsed<Type> {
        if line.eat("given") { self.ty(line) } else { Ok(Type::ANY) }
    }
}

fn shape_bits(line: &mut LineCursor) -> Parsed<u32> {
    line.expect("shape")?;
    line.hexadecimal()
}

pub fn shape_after(token: &str, line: &mut LineCursor) -> Parsed<Shape> {
    line.expect(token)?;
    let bits = shape_bits(line)?;
    Shape::from_bits(bits).ok_or_else(|| format!("shape {bits:#x} has no slots"))
}

/// What follows `new`, for an object of this type.
pub fn blank(line: &mut LineCursor, ty: Type) -> Parsed<Blank> {
    let (flags, shape) = if line.eat("object") {
        (NEW_OBJECT_FLAGS, shape_bits(line)?)
    } else if line.eat("array length") {
        (new_array_flags(line.number::<u8>()?.into()), 0)
    } else {
        line.expect("flags")?;
        (line.hexadecimal()?, shape_bits(line)?)
    };
    Ok(Blank { class: ty.exact_class().ok_or("a new object's type names its class")?, flags, shape, size_class: 0 })
}
