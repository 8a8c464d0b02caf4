//! Runs a region, and records what could be seen of it from outside.
//!
//! It shares no arithmetic with the passes. It also checks what the IR claims: each value's type, the shape that an
//! object leaves, and that an operation without an exit does not overflow.

use fastrand::Rng;
use rutile_ir::{
    Address, Area, Base, BlockId, Callee, Comparison, Effect, End, FixnumOp, FloatOp, Graph, IntOp, Kept, Op,
    Predicate, Reason, Rebuilt, Snapshot, SnapshotId, Terminator, Test, Type, UNMADE, Val, Width,
};
use vm::abi::WORD;
use vm::{Pc, Value};

use crate::heap::{Checked, Heap, Kind, Seen, bits, tag, unbox};

/// No generated region enters this many blocks.
const BLOCK_LIMIT: usize = 10_000;

/// Each has the values that it is given, and then all visible memory.
#[derive(Debug, PartialEq)]
pub enum Event {
    Call(&'static str, Vec<Seen>),
    Deopt(Reason, Pc, Vec<Seen>),
    Return(Vec<Seen>),
}

#[derive(Debug, Default)]
pub struct Trace {
    /// The calls that have an effect, and then the way out.
    pub events: Vec<Event>,
    /// For each loop entry that was passed, the count of calls before it and the deoptimization that it stands for.
    pub loop_entries: Vec<(usize, Event)>,
}

/// `input` seeds the memory and what the calls do.
pub fn run(graph: &Graph, input: u64) -> Checked<Trace> {
    let mut rng = Rng::with_seed(input);
    let (heap, values) = (Heap::random(&mut rng), vec![0; graph.code.size()]);
    let mut interpreter = Interpreter { graph, heap, values, rng, is_invalidated: false, trace: Trace::default() };
    let last = interpreter.run()?;
    interpreter.trace.events.push(last);
    Ok(interpreter.trace)
}

struct Interpreter<'a> {
    graph: &'a Graph,
    heap: Heap,
    /// The bits of each value.
    values: Vec<i64>,
    rng: Rng,
    is_invalidated: bool,
    trace: Trace,
}

fn double(number: f64) -> i64 {
    // The sign and payload of a NaN depend on the machine.
    if number.is_nan() { f64::NAN } else { number }.to_bits() as i64
}

fn require(holds: bool, claim: &str) -> Checked<()> {
    if holds { Ok(()) } else { Err(format!("it is untrue that {claim}")) }
}

fn compare<T: PartialOrd>(comparison: Comparison, a: T, b: T) -> bool {
    match comparison {
        Comparison::Equal => a == b,
        Comparison::Less | Comparison::Below => a < b,
        Comparison::LessOrEqual => a <= b,
        Comparison::Greater => a > b,
        Comparison::GreaterOrEqual => a >= b,
    }
}

/// `None` if it overflows.
fn fixnum(op: FixnumOp, a: i64, b: i64) -> Checked<Option<i64>> {
    require(a & b & 1 == 1, "both operands are fixnums")?;
    let (a, b) = (i128::from(a >> 1), i128::from(b >> 1));
    let exact = match op {
        FixnumOp::Add => a + b,
        FixnumOp::Sub => a - b,
        FixnumOp::Mul => a * b,
    };
    Ok(i64::try_from(exact).ok().filter(|number| Value::FIXNUM_RANGE.contains(number)).map(tag))
}

fn int(op: IntOp, a: i64, b: i64) -> Checked<i64> {
    let count = || require((0..64).contains(&b), "the count is below 64").map(|()| b);
    let remainder = || require(b > 0, "the divisor is positive").map(|()| (a % b + b) % b);
    Ok(match op {
        IntOp::Add => a.wrapping_add(b),
        IntOp::Sub => a.wrapping_sub(b),
        IntOp::And => a & b,
        IntOp::Or => a | b,
        IntOp::Mul => a.wrapping_mul(b),
        IntOp::Xor => a ^ b,
        IntOp::ShiftLeft => a << count()?,
        IntOp::ShiftRight => a >> count()?,
        IntOp::Divide => (a - remainder()?) / b,
        IntOp::Modulo => remainder()?,
    })
}

/// Has the objects that a snapshot describes made, and describes its variables and all visible memory.
fn deoptimize(heap: &mut Heap, snapshot: &Snapshot<i64>) -> Checked<Event> {
    let make = |object: &Rebuilt<i64>| match *object {
        Rebuilt::Either(_, other) if other != bits(Value::UNDEF) => other,
        Rebuilt::Float(double) | Rebuilt::Either(double, _) => heap.box_float(f64::from_bits(double as u64)),
        Rebuilt::Object { existing: Some(object), .. } if object != UNMADE => object,
        Rebuilt::Object { ref blank, .. } => heap.allocate(**blank),
    };
    let made: Vec<i64> = snapshot.objects.iter().map(make).collect();
    let value = |kept: &Kept<i64>| match *kept {
        Kept::Value(value) => value,
        Kept::Rebuilt(index) => made[usize::from(index)],
    };
    for (object, &address) in snapshot.objects.iter().zip(&made) {
        if let Rebuilt::Object { fields, existing: None | Some(UNMADE), .. } = object {
            heap.fill(address, &fields.iter().map(value).collect::<Vec<_>>())?;
        }
    }
    let mut seen = Vec::new();
    for (variable, kept) in &snapshot.values {
        seen.extend([Seen::Variable(*variable), heap.see(value(kept))?]);
    }
    Ok(Event::Deopt(snapshot.point.reason, snapshot.point.pc, heap.describe(seen)?))
}

impl Interpreter<'_> {
    /// Returns the way out.
    fn run(&mut self) -> Checked<Event> {
        let (graph, mut block) = (self.graph, BlockId::ENTRY);
        for _ in 0..BLOCK_LIMIT {
            for &value in &graph[block].insts {
                let op = &graph.code[value].op;
                match self.op(op, graph.code[value].ty).map_err(|problem| format!("{op:?}: {problem}"))? {
                    Some(result) => self.define(value, result)?,
                    None => return self.leave(op.snapshot().ok_or_else(|| format!("{op:?} failed without an exit"))?),
                }
            }
            block = match graph[block].end {
                End::Goto(to, ref arguments) => {
                    let arguments: Vec<i64> = arguments.iter().map(|&value| self.get(value)).collect();
                    graph[to].params.iter().zip(arguments).try_for_each(|(&param, bits)| self.define(param, bits))?;
                    to
                }
                End::If(test, [then, otherwise]) => {
                    if self.passes(test)? {
                        then
                    } else {
                        otherwise
                    }
                }
                End::Switch(value, ref cases, ref targets) => {
                    targets
                        [cases.iter().find(|case| case.0 == self.get(value)).map_or(targets.len() - 1, |case| case.1)]
                }
                End::Deopt(snapshot) => return self.leave(snapshot),
                End::Leave(Terminator::Return(value)) => return self.describe(&[value]).map(Event::Return),
                ref end => return Err(format!("the interpreter lacks {end:?}")),
            };
        }
        Err("the region does not end".into())
    }

    fn get(&self, value: Val) -> i64 {
        self.graph.code.constant(value).map_or(self.values[value.index()], |constant| constant.bits())
    }

    fn double(&self, value: Val) -> f64 {
        f64::from_bits(self.get(value) as u64)
    }

    /// A class is not checked, since it can change.
    fn expect_kind(&mut self, value: Val, claimed: Type) -> Checked<()> {
        let actual = self.heap.type_of(self.get(value))?;
        let is_true = actual.is(claimed.with_class(None));
        if is_true { Ok(()) } else { Err(format!("v{} is {actual:?}, not {claimed:?}", value.index())) }
    }

    fn define(&mut self, value: Val, bits: i64) -> Checked<()> {
        self.values[value.index()] = bits;
        let ty = self.graph.code[value].ty;
        if ty.may_be(Type::ANY) && bits != UNMADE { self.expect_kind(value, ty) } else { Ok(()) }
    }

    fn snapshot(&self, snapshot: SnapshotId) -> Snapshot<i64> {
        self.graph.code[snapshot].map(|value| self.get(value))
    }

    fn leave(&mut self, snapshot: SnapshotId) -> Checked<Event> {
        let snapshot = self.snapshot(snapshot);
        deoptimize(&mut self.heap, &snapshot)
    }

    fn describe(&mut self, values: &[Val]) -> Checked<Vec<Seen>> {
        let see = |&value: &Val| match self.graph.code[value].ty {
            Type::DOUBLE => Ok(Seen::Float(self.get(value) as u64)),
            _ => self.heap.see(self.get(value)),
        };
        let seen = values.iter().map(see).collect::<Checked<_>>()?;
        self.heap.describe(seen)
    }

    /// The address's base, and how many bytes beyond that it is.
    fn split(&self, address: Address) -> Checked<(i64, i64)> {
        let Base::Value(base) = address.base else { return Err(format!("the interpreter lacks {address:?}")) };
        let index = address.index.map_or(0, |(index, scale)| self.get(index).wrapping_mul(scale.into()));
        Ok((self.get(base), index.wrapping_add(address.offset.into())))
    }

    fn slot(&mut self, address: Address) -> &mut i64 {
        &mut self.heap.stack[(address.offset / WORD) as usize]
    }

    fn passes(&mut self, test: Test) -> Checked<bool> {
        let truth = match test.predicate {
            Predicate::Compare(Comparison::Below, a, b) => (self.get(a) as u64) < self.get(b) as u64,
            Predicate::Compare(comparison, a, b) => compare(comparison, self.get(a), self.get(b)),
            Predicate::CompareDoubles(comparison, a, b) => compare(comparison, self.double(a), self.double(b)),
            Predicate::AnyBit(value, mask) => self.get(value) & i64::from(mask) != 0,
            Predicate::AnyBitAt(address @ Address { area: Area::Flags, .. }, mask) => {
                self.heap.object(self.split(address)?.0)?.flags & mask != 0
            }
            Predicate::Is(value, known, wanted) => {
                self.expect_kind(value, known)?;
                self.heap.type_of(self.get(value))?.is(wanted)
            }
            Predicate::HasShape(value, known, shape) => {
                self.expect_kind(value, known)?;
                self.heap.object(self.get(value)).is_ok_and(|object| object.shape == shape.bits())
            }
            Predicate::Overflows(op, a, b) => fixnum(op, self.get(a), self.get(b))?.is_none(),
            predicate => return Err(format!("the interpreter lacks {predicate:?}")),
        };
        Ok(truth == test.expected)
    }

    /// A call without an effect is a function of a double. Any other sees everything, and changes what it may.
    fn call(&mut self, callee: Callee, arguments: &[Val], ty: Type) -> Checked<i64> {
        if callee.effect == Effect::None {
            return Ok(double(self.double(arguments[0]).floor()));
        }
        let seen = self.describe(arguments)?;
        self.trace.events.push(Event::Call(callee.name, seen));
        if callee.effect >= Effect::Grows {
            self.heap.collect()?;
            self.heap.overwrite(callee.effect, 0.5, &mut self.rng);
        }
        self.is_invalidated |= callee.effect == Effect::RunsRuby && self.rng.u8(..16) == 0;
        Ok(self.heap.random_value(if ty == Type::FIXNUM { Kind::Fixnum } else { Kind::Any }, &mut self.rng))
    }

    /// The result's bits, or `None` if it takes its exit.
    fn op(&mut self, op: &Op, ty: Type) -> Checked<Option<i64>> {
        Ok(Some(match *op {
            Op::Fixnum(op, a, b, _) => return fixnum(op, self.get(a), self.get(b)),
            Op::BoxFlonum(number, _) => return Ok(Value::flonum(self.double(number)).map(bits)),
            Op::Guard(test, _) => return Ok(self.passes(test)?.then_some(0)),
            Op::Checkpoint(_) => return Ok((!self.is_invalidated).then_some(0)),
            Op::Int(op, a, b) => int(op, self.get(a), self.get(b))?,
            Op::Tag(word) => {
                require(Value::FIXNUM_RANGE.contains(&self.get(word)), "the word fits a fixnum")?;
                tag(self.get(word))
            }
            Op::Float(FloatOp::Add, a, b) => double(self.double(a) + self.double(b)),
            Op::Float(FloatOp::Sub, a, b) => double(self.double(a) - self.double(b)),
            Op::Float(FloatOp::Mul, a, b) => double(self.double(a) * self.double(b)),
            Op::Float(FloatOp::Div, a, b) => double(self.double(a) / self.double(b)),
            Op::Float(FloatOp::And, a, b) => self.get(a) & self.get(b),
            Op::Float(FloatOp::Xor, a, b) => self.get(a) ^ self.get(b),
            Op::SquareRoot(number) => double(self.double(number).sqrt()),
            Op::WordToDouble(word) => double(self.get(word) as f64),
            Op::UnboxFlonum(flonum) => double(unbox(self.get(flonum))?),
            Op::BoxFloat(number, _) => self.heap.collect().map(|()| self.heap.box_float(self.double(number)))?,
            Op::New(blank, _) => self.heap.collect().map(|()| self.heap.allocate(blank))?,
            Op::Select(test, a, b) => self.passes(test).map(|passes| self.get(if passes { a } else { b }))?,
            Op::Load(address @ Address { base: Base::Stack, .. }, Width::Word) => *self.slot(address),
            Op::Load(address, Width::Word) => {
                self.split(address).and_then(|(base, offset)| self.heap.load(base, offset, address.area))?
            }
            Op::AddressOf(address) => self.split(address).map(|(base, offset)| base + offset)?,
            Op::ArrayLength(array) => self.heap.array(self.get(array))?.length as i64,
            Op::ArrayItems(array) => self.heap.items(self.get(array))?,
            Op::Call(callee, ref arguments) => self.call(callee, arguments, ty)?,
            _ => self.perform(op).map(|()| 0)?,
        }))
    }

    /// For an operation that has no result, and always goes on.
    fn perform(&mut self, op: &Op) -> Checked<()> {
        match *op {
            Op::Store(address @ Address { base: Base::Stack, .. }, Width::Word, value) => {
                *self.slot(address) = self.get(value);
            }
            Op::Store(address, Width::Word, value) => {
                let (base, offset) = self.split(address)?;
                self.heap.store(base, offset, address.area, self.get(value))?;
            }
            Op::Reshape(object, from, to) => {
                let old = std::mem::replace(&mut self.heap.object(self.get(object))?.shape, to.bits());
                require(old == from.bits(), "the object has the shape that it leaves")?;
            }
            Op::WriteBarrier(parent, child, _) => self.heap.write_barrier(self.get(parent), self.get(child)),
            Op::MayAllocate(_) => self.heap.collect()?,
            Op::LoopEntry(..) => {
                let snapshot = self.snapshot(op.snapshot().ok_or("a loop's entry needs a snapshot")?);
                let exit = self.heap.peek(|heap| deoptimize(heap, &snapshot))?;
                self.trace.loop_entries.push((self.trace.events.len(), exit));
            }
            _ => return Err("the interpreter lacks it".into()),
        }
        Ok(())
    }
}
