//! The memory that the interpreter runs on: a few stack slots, and objects.
//!
//! It refuses what real memory would suffer in silence: an access outside an object or in the wrong area, a pointer to
//! items that the collector has moved since, and a store that lacks its write barrier.

use fastrand::Rng;
use rutile_ir::{Area, Effect, Type, Variable};
use vm::abi::{FROZEN, OBJECT_FIELDS, WORD};
use vm::{Blank, BuiltinType, Class, Opaque, Value};

/// What a region did that no correct one does.
pub type Checked<T> = Result<T, String>;

/// What a variable or a stack slot is meant to hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Fixnum,
    Any,
    Double,
    Object,
    Array,
}

pub const STACK: [Kind; 8] =
    [Kind::Fixnum, Kind::Fixnum, Kind::Any, Kind::Any, Kind::Object, Kind::Object, Kind::Array, Kind::Array];
/// A plain object has this many fields. The first usually holds a fixnum.
pub const FIELDS: usize = 2;
/// The objects that exist at the start, by number. A region can name them as constants.
pub const OBJECTS: [u32; 2] = [0, 1];
pub const ARRAYS: [u32; 3] = [2, 3, 4];

const ITEMS: usize = 4;
/// A pointer to items has the count of collections above these bits.
const ADDRESS_BITS: u32 = 32;
/// No value has these bits.
const UNWRITTEN: i64 = -8;

pub const fn bits(value: Value) -> i64 {
    value.bits() as i64
}

pub fn tag(number: i64) -> i64 {
    number << 1 | 1
}

/// Mostly small, and sometimes at the edge of overflow.
pub fn number(rng: &mut Rng) -> i64 {
    let (least, most) = (Value::FIXNUM_RANGE.start, Value::FIXNUM_RANGE.end - 1);
    if rng.u8(..16) > 0 { rng.i64(-2..6) } else { [least, least + 1, most - 1, most, 1 << 31, 255][rng.usize(..6)] }
}

/// Mostly one that fits a flonum.
pub fn float(rng: &mut Rng) -> f64 {
    if rng.u8(..8) > 0 { f64::from(rng.i8(-6..9)) / 2.0 } else { [-0.0, 1e60, 1e300, f64::NAN][rng.usize(..4)] }
}

/// The number in a flonum.
pub fn unbox(flonum: i64) -> Checked<f64> {
    let bits = flonum as u64;
    let number = f64::from_bits((bits - (bits >> 63)).rotate_right(3));
    let is_it = |&number: &f64| Value::flonum(number).map(Value::bits) == Some(bits);
    [number, 0.0].into_iter().find(is_it).ok_or_else(|| format!("{flonum:#x} is no flonum"))
}

/// One word of a description of what the program can see. It has no addresses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Seen {
    Variable(Variable),
    Immediate(i64),
    /// A Float is the same however it is boxed.
    Float(u64),
    /// Objects are numbered in the order that they first become visible.
    Object(usize),
    /// An object's contents follow.
    Header {
        object: usize,
        class: Option<Opaque<Class>>,
        flags: u32,
        shape: u32,
    },
}

pub struct Object {
    pub ty: Type,
    pub flags: u32,
    pub shape: u32,
    pub length: usize,
    capacity: usize,
    /// Where its words start among the heap's cells.
    first: usize,
    /// How many collections there had been when it was made.
    born: i64,
}

pub struct Heap {
    pub stack: [i64; STACK.len()],
    objects: Vec<Object>,
    cells: Vec<i64>,
    collections: i64,
    /// The addresses of the objects that code outside the region has been able to reach.
    visible: Vec<i64>,
    /// Each parent and child that still need a write barrier.
    unrecorded: Vec<(i64, i64)>,
}

/// Objects are where the parser imagines them.
fn address_of(number: u32) -> i64 {
    Opaque::<Value>::imagined(number).bits() as i64
}

impl Heap {
    pub fn random(rng: &mut Rng) -> Self {
        let stack = [UNWRITTEN; STACK.len()];
        let mut heap =
            Self { stack, objects: vec![], cells: vec![], collections: 0, visible: vec![], unrecorded: vec![] };
        let class = |number| Some(Opaque::<Class>::imagined(number));
        let objects = OBJECTS.map(|_| heap.add(Type::OTHER_HEAP.with_class(class(0)), rng.u32(1..=2), FIELDS));
        let arrays = ARRAYS.map(|_| heap.add(Type::ARRAY.with_class(class(1)), 0, ITEMS));
        heap.visible = [&objects[..], &arrays].concat();
        // The arrays share storage: each starts at the second item of the one before.
        for pair in ARRAYS.windows(2) {
            heap.objects[pair[1] as usize].first = heap.objects[pair[0] as usize].first + 1;
        }
        heap.overwrite(Effect::RunsRuby, 1.0, rng);
        heap.collections = 1;
        heap
    }

    fn add(&mut self, ty: Type, shape: u32, length: usize) -> i64 {
        let (first, born) = (self.cells.len(), self.collections);
        self.objects.push(Object { ty, flags: 0, shape, length, capacity: length, first, born });
        self.cells.resize(first + length, UNWRITTEN);
        address_of(self.objects.len() as u32 - 1)
    }

    pub fn allocate(&mut self, blank: Blank) -> i64 {
        let is_array = blank.builtin_type() == BuiltinType::ARRAY;
        let (kind, length) = if is_array { (Type::ARRAY, blank.length() as usize) } else { (Type::OTHER_HEAP, FIELDS) };
        self.add(kind.with_class(Some(blank.class)), blank.shape, length)
    }

    /// Writes an object's first words.
    pub fn fill(&mut self, object: i64, words: &[i64]) -> Checked<()> {
        let first = self.object(object)?.first;
        self.cells[first..first + words.len()].copy_from_slice(words);
        Ok(())
    }

    pub fn box_float(&mut self, number: f64) -> i64 {
        Value::flonum(number).map(bits).unwrap_or_else(|| {
            let float = self.add(Type::HEAP_FLOAT, 0, 1);
            self.fill(float, &[number.to_bits() as i64]).expect("it is an object");
            float
        })
    }

    pub fn object(&mut self, value: i64) -> Checked<&mut Object> {
        let spacing = address_of(0);
        let number = usize::try_from(value / spacing - 1).ok().filter(|_| value % spacing == 0);
        number.and_then(|number| self.objects.get_mut(number)).ok_or_else(|| format!("{value:#x} is no object"))
    }

    pub fn array(&mut self, value: i64) -> Checked<&mut Object> {
        Some(self.object(value)?).filter(|object| object.ty.is(Type::ARRAY)).ok_or_else(|| "it is no array".into())
    }

    pub fn type_of(&mut self, value: i64) -> Checked<Type> {
        const NIL: i64 = bits(Value::NIL);
        const TRUE: i64 = bits(Value::TRUE);
        const FALSE: i64 = bits(Value::FALSE);
        Ok(match value {
            _ if value & 1 == 1 => Type::FIXNUM,
            _ if value & 3 == 2 => Type::FLONUM,
            NIL => Type::NIL,
            TRUE => Type::TRUE,
            FALSE => Type::FALSE,
            _ => self.object(value)?.ty,
        })
    }

    /// A pointer that lasts until the next collection.
    pub fn items(&mut self, array: i64) -> Checked<i64> {
        self.array(array)?;
        Ok(self.collections << ADDRESS_BITS | (array + i64::from(OBJECT_FIELDS.offset)))
    }

    /// The object that `base` points into, and the cell that is `offset` bytes from `base`.
    fn locate(&mut self, base: i64, offset: i64, area: Area) -> Checked<(i64, usize)> {
        let (as_of, address) = (base >> ADDRESS_BITS, base & ((1 << ADDRESS_BITS) - 1));
        if as_of != 0 && as_of != self.collections {
            return Err("the collector has moved these items".into());
        }
        let owner = address - address % address_of(0);
        let object = self.object(owner)?;
        let layout = match area {
            Area::Field => Type::OTHER_HEAP,
            Area::Item => Type::ARRAY,
            _ => Type::HEAP_FLOAT,
        };
        let index = (address - owner + offset - i64::from(OBJECT_FIELDS.offset)) / i64::from(WORD);
        match usize::try_from(index) {
            Ok(index) if index < object.length && object.ty.is(layout) => Ok((owner, object.first + index)),
            _ => Err(format!("{:?} has no {area:?} at {index}", object.ty)),
        }
    }

    pub fn load(&mut self, base: i64, offset: i64, area: Area) -> Checked<i64> {
        self.locate(base, offset, area).map(|(_, cell)| self.cells[cell])
    }

    pub fn store(&mut self, base: i64, offset: i64, area: Area, value: i64) -> Checked<()> {
        let (parent, cell) = self.locate(base, offset, area)?;
        self.cells[cell] = value;
        if self.type_of(value)?.is(Type::HEAP) && self.object(parent)?.born != self.collections {
            self.unrecorded.push((parent, value));
        }
        Ok(())
    }

    pub fn write_barrier(&mut self, parent: i64, child: i64) {
        self.unrecorded.retain(|&pair| pair != (parent, child));
    }

    fn expect_barriers(&self) -> Checked<()> {
        if self.unrecorded.is_empty() { Ok(()) } else { Err("a store lacks its write barrier".into()) }
    }

    /// Here the collector runs whenever it may.
    pub fn collect(&mut self) -> Checked<()> {
        self.collections += 1;
        self.expect_barriers()
    }

    pub fn random_value(&mut self, kind: Kind, rng: &mut Rng) -> i64 {
        let mut one_of = |numbers: &[u32]| address_of(numbers[rng.usize(..numbers.len())]);
        match kind {
            Kind::Object => one_of(&OBJECTS),
            Kind::Array => one_of(&ARRAYS),
            Kind::Fixnum => tag(number(rng)),
            Kind::Double => float(rng).to_bits() as i64,
            Kind::Any => match rng.u8(..8) {
                0 => bits([Value::NIL, Value::TRUE, Value::FALSE][rng.usize(..3)]),
                1 | 2 => self.box_float(float(rng)),
                3 | 4 => self.random_value(Kind::Object, rng),
                5 => self.random_value(Kind::Array, rng),
                _ => self.random_value(Kind::Fixnum, rng),
            },
        }
    }

    /// Changes this share of what a call with this effect may change. Now and then it writes a value of another kind.
    ///
    /// The areas are listed here, not taken from `Op::clobbers`, so that a mistake there shows.
    pub fn overwrite(&mut self, effect: Effect, share: f32, rng: &mut Rng) {
        let runs_ruby = effect == Effect::RunsRuby;
        let pick = |heap: &mut Self, kind, rng: &mut Rng| {
            (rng.f32() < share).then(|| heap.random_value(if rng.u8(..64) == 0 { Kind::Any } else { kind }, rng))
        };
        for address in self.visible.clone() {
            let object = self.object(address).expect("only objects are visible");
            let (is_array, first, capacity) = (object.ty.is(Type::ARRAY), object.first, object.capacity);
            match rng.u8(..16) {
                0 => object.flags ^= FROZEN,
                1..4 if is_array => object.length = rng.usize(1..=capacity),
                4..8 if !is_array && runs_ruby => object.shape = rng.u32(1..=2),
                8 if runs_ruby => object.ty = object.ty.with_class(Some(Opaque::<Class>::imagined(2))),
                _ => {}
            }
            for index in (0..capacity).filter(|_| is_array || runs_ruby) {
                let kind = if is_array || index == 0 { Kind::Fixnum } else { Kind::Any };
                self.cells[first + index] = pick(self, kind, rng).unwrap_or(self.cells[first + index]);
            }
        }
        for (index, kind) in STACK.into_iter().enumerate().filter(|_| runs_ruby) {
            self.stack[index] = pick(self, kind, rng).unwrap_or(self.stack[index]);
        }
    }

    /// Describes a value, which becomes visible.
    pub fn see(&mut self, value: i64) -> Checked<Seen> {
        Ok(match self.type_of(value)? {
            Type::FLONUM => Seen::Float(unbox(value)?.to_bits()),
            Type::HEAP_FLOAT => Seen::Float(self.load(value, OBJECT_FIELDS.offset.into(), Area::Fixed)? as u64),
            ty if ty.is(Type::IMMEDIATE) => Seen::Immediate(value),
            _ => Seen::Object(self.visible.iter().position(|&known| known == value).unwrap_or_else(|| {
                self.visible.push(value);
                self.visible.len() - 1
            })),
        })
    }

    /// Adds the stack, and each object that is visible or can be reached from one that is.
    pub fn describe(&mut self, mut seen: Vec<Seen>) -> Checked<Vec<Seen>> {
        self.expect_barriers()?;
        for value in self.stack {
            seen.push(self.see(value)?);
        }
        let mut object = 0;
        while let Some(&address) = self.visible.get(object) {
            let Object { ty, flags, shape, length, first, .. } = *self.object(address)?;
            seen.push(Seen::Header { object, class: ty.exact_class(), flags, shape });
            for cell in first..first + length {
                seen.push(self.see(self.cells[cell])?);
            }
            object += 1;
        }
        Ok(seen)
    }

    /// Lets `look` see objects without their staying visible.
    pub fn peek<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        let count = self.visible.len();
        let result = look(self);
        self.visible.truncate(count);
        result
    }
}
