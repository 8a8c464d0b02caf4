//! Writes a random region, as text.
//!
//! It is a structured program over a few variables, so that operands repeat and objects alias. Like lowering, it guards
//! each operation, and numbers a value after those that dominate it. Most guards pass, so that most runs get far.

use fastrand::Rng;
use vm::Value;
use vm::abi::FROZEN;

use crate::heap::{ARRAYS, FIELDS, Kind, OBJECTS, STACK, float, number, tag};

const VARIABLES: [Kind; 10] = {
    use Kind::*;
    [Fixnum, Fixnum, Fixnum, Any, Any, Double, Object, Object, Array, Array]
};
const NESTING_LIMIT: usize = 3;

/// The value that each variable has.
type Variables = [String; VARIABLES.len()];

/// Appends a line to the current block.
macro_rules! emit {
    ($writer:ident, $($format:tt)*) => {{
        let line = format!($($format)*);
        $writer.blocks[$writer.block] += &format!("  {line}\n");
    }};
}

/// Appends an instruction that has a result of this type, and gives the result's name.
macro_rules! define {
    ($writer:ident, $ty:expr, $($format:tt)*) => {{
        let (op, value) = (format!($($format)*), $writer.new_value());
        emit!($writer, "{value}:{} = {op}", $ty);
        value
    }};
}

pub fn region(seed: u64) -> String {
    let mut writer = Writer { rng: Rng::with_seed(seed), blocks: vec!["b0()\n".into()], ..Writer::default() };
    writer.variables = VARIABLES.map(|kind| writer.constant(kind));
    for (index, kind) in VARIABLES.into_iter().enumerate() {
        if kind != Kind::Double && !writer.one_in(4) {
            writer.variables[index] = writer.load_slot(kind);
        }
    }
    writer.statements(10);
    writer.leave();
    writer.blocks.concat()
}

#[derive(Default)]
struct Writer {
    rng: Rng,
    blocks: Vec<String>,
    block: usize,
    variables: Variables,
    value_count: usize,
    exit_count: usize,
    nesting: usize,
}

/// Choices, and the parts of instructions.
impl Writer {
    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn index_of(&mut self, kinds: &[Kind], kind: Kind) -> usize {
        self.pick(&(0..kinds.len()).filter(|&index| kinds[index] == kind).collect::<Vec<_>>())
    }

    fn new_value(&mut self) -> String {
        self.value_count += 1;
        format!("v{}", self.value_count - 1)
    }

    fn constant(&mut self, kind: Kind) -> String {
        match kind {
            Kind::Fixnum => number(&mut self.rng).to_string(),
            Kind::Any => self.pick(&["nil", "true", "false", "1.5", "7"]).into(),
            Kind::Double => format!("#{:?}", float(&mut self.rng)),
            Kind::Object => format!("object{}", self.pick(&OBJECTS)),
            Kind::Array => format!("object{}", self.pick(&ARRAYS)),
        }
    }

    fn operand(&mut self, kind: Kind) -> String {
        if kind == Kind::Any && self.one_in(2) {
            let narrower = self.pick(&[Kind::Fixnum, Kind::Object, Kind::Object, Kind::Array]);
            self.operand(narrower)
        } else if self.one_in(if matches!(kind, Kind::Fixnum | Kind::Double) { 4 } else { 12 }) {
            self.constant(kind)
        } else {
            let index = self.index_of(&VARIABLES, kind);
            self.variables[index].clone()
        }
    }

    fn assign(&mut self, kind: Kind, value: String) {
        let index = self.index_of(&VARIABLES, kind);
        self.variables[index] = value;
    }

    /// A merge is often declared wider than it is, for the pass that narrows types.
    fn merged_type(&mut self, kind: Kind) -> String {
        match kind {
            Kind::Double => "double".into(),
            _ if self.one_in(2) => "Any".into(),
            _ => format!("{kind:?}"),
        }
    }

    /// A snapshot of about one variable in `rarity`, at a pc of its own.
    fn snapshot(&mut self, reason: &str, rarity: u8) -> String {
        let (mut values, mut objects) = (Vec::new(), Vec::new());
        for (index, kind) in VARIABLES.into_iter().enumerate() {
            match (self.one_in(rarity), kind) {
                (false, _) => {}
                (true, Kind::Double) => {
                    values.push(format!("l{index} %{}", objects.len()));
                    objects.push(format!("%{} = float({})", objects.len(), self.variables[index]));
                }
                (true, _) => values.push(format!("l{index} {}", self.variables[index])),
            }
        }
        self.exit_count += 1;
        format!("deopt({reason}) @{:04} {{{}}}", self.exit_count, [values, objects].concat().join(", "))
    }

    fn exit(&mut self, reason: &str) -> String {
        self.snapshot(reason, 4)
    }

    fn guard(&mut self, test: &str, reason: &str) {
        emit!(self, "guard {test} else {}", self.exit(reason));
    }

    fn test(&mut self) -> String {
        let (not, sign) = (self.pick(&["", "not "]), self.pick(&["==", "<", "<=", ">", ">="]));
        let (a, b) = (self.operand(Kind::Fixnum), self.operand(Kind::Fixnum));
        let (any, object) = (self.operand(Kind::Any), self.operand(Kind::Object));
        match self.rng.u8(..12) {
            0 => format!("{not}{} {sign} {}", self.operand(Kind::Double), self.operand(Kind::Double)),
            1 | 2 => format!("{not}{any} is {}", self.pick(&["Fixnum", "Falsy", "Heap", "Flonum", "=Class0"])),
            3 => format!("{not}{object} has shape {:#x}", self.rng.u8(1..=2)),
            4 => format!("{not}flags[{object}+0].half & {FROZEN:#x}"),
            5 => format!("{not}{object} == {}", self.operand(Kind::Object)),
            6 => format!("{not}{} {a}, {b} overflows", self.pick(&["add", "sub", "mul"])),
            7 => format!("{not}{a} {}", self.pick(&["& 0x2", "below 3"])),
            8 | 9 => format!("{not}{a} {sign} {}", self.rng.i8(-1..5)),
            _ => format!("{not}{a} {sign} {b}"),
        }
    }
}

/// Statements.
impl Writer {
    fn statements(&mut self, most: usize) {
        for _ in 0..self.rng.usize(most / 2..=most) {
            self.statement();
        }
    }

    fn statement(&mut self) {
        let simple: [fn(&mut Self); 18] = [
            Self::arithmetic,
            Self::arithmetic,
            Self::bitwise,
            Self::remainder,
            Self::floating,
            Self::select,
            Self::slot,
            Self::field,
            Self::field,
            Self::field,
            Self::item,
            Self::item,
            Self::alias,
            Self::allocate,
            Self::allocate,
            Self::overwrite,
            Self::call,
            Self::check,
        ];
        let compound: [fn(&mut Self); 7] =
            [Self::short_lived, Self::branch, Self::narrow, Self::reshape, Self::switch, Self::repeat, Self::repeat];
        if !self.one_in(4) {
            emit!(self, "may_allocate");
        }
        if self.nesting < NESTING_LIMIT && self.one_in(3 + self.nesting as u8) {
            self.nesting += 1;
            self.pick(&compound)(self);
            self.nesting -= 1;
        } else {
            self.pick(&simple)(self);
        }
    }

    fn arithmetic(&mut self) {
        let (op, a, b) =
            (self.pick(&["add", "add", "sub", "mul"]), self.operand(Kind::Fixnum), self.operand(Kind::Fixnum));
        let result = define!(self, "Fixnum", "fixnum_{op} {a}, {b} else {}", self.exit("overflow"));
        self.assign(Kind::Fixnum, result);
    }

    fn bitwise(&mut self) {
        let (a, b, count) = (self.operand(Kind::Fixnum), self.operand(Kind::Fixnum), self.rng.u8(1..4));
        let word = define!(self, "word", "shiftright {a}, #1");
        let result = match self.rng.u8(..5) {
            0 => define!(self, "Fixnum", "and {a}, {}", self.pick(&[1, 3, 255])),
            1 => define!(self, "Fixnum", "{} {a}, {b}", self.pick(&["and", "or"])),
            2 => {
                let shifted = define!(self, "word", "shiftleft {a}, #{count}");
                let back = define!(self, "word", "shiftright {shifted}, #{count}");
                self.guard(&format!("{back} == {a}"), "overflow");
                define!(self, "Fixnum", "or {shifted}, #1")
            }
            _ => {
                let op = self.pick(&["divide", "modulo", "shiftright", "xor"]);
                let result = define!(self, "word", "{op} {word}, #{count}");
                define!(self, "Fixnum", "tag {result}")
            }
        };
        let edge = self.rng.i8(0..4);
        self.probe(&result, edge, 1);
        self.assign(Kind::Fixnum, result);
    }

    /// A number that is often at an edge of its range.
    fn remainder(&mut self) {
        let word = define!(self, "word", "shiftright {}, #1", self.operand(Kind::Fixnum));
        let remainder = define!(self, "word", "modulo {word}, #3");
        let (result, edge) = (define!(self, "Fixnum", "tag {remainder}"), self.rng.i8(0..3));
        self.probe(&result, edge, 2);
        self.assign(Kind::Fixnum, result);
    }

    fn floating(&mut self) {
        let (a, b) = (self.operand(Kind::Double), self.operand(Kind::Double));
        let result = match self.rng.u8(..8) {
            0 => {
                let word = define!(self, "word", "shiftright {}, #1", self.operand(Kind::Fixnum));
                define!(self, "double", "word_to_double {word}")
            }
            1 => define!(self, "double", "call floor({a}) pure"),
            2 => define!(self, "double", "square_root {a}"),
            _ => define!(self, "double", "float_{} {a}, {b}", self.pick(&["add", "sub", "mul", "div"])),
        };
        let boxed = match self.rng.u8(..4) {
            0 => Some(define!(self, "Float", "box_float {result}")),
            1 => Some(define!(self, "Flonum", "box_flonum {result} else {}", self.exit("float"))),
            _ => None,
        };
        boxed.into_iter().for_each(|boxed| self.assign(Kind::Any, boxed));
        self.assign(Kind::Double, result);
    }

    fn select(&mut self) {
        let kind = self.pick(&[Kind::Fixnum, Kind::Any, Kind::Object]);
        let (test, a, b, ty) = (self.test(), self.operand(kind), self.operand(kind), self.merged_type(kind));
        let result = define!(self, ty, "if {test} then {a} else {b}");
        self.assign(kind, result);
    }

    fn expect(&mut self, value: &str, kind: Kind) {
        if kind != Kind::Any {
            self.guard(&format!("{value} is {kind:?}"), "class");
        }
    }

    fn load_slot(&mut self, kind: Kind) -> String {
        let value = define!(self, "Any", "load [stack+{}]", self.index_of(&STACK, kind) * 8);
        self.expect(&value, kind);
        value
    }

    fn slot(&mut self) {
        let kind = self.pick(&STACK);
        if self.one_in(2) {
            emit!(self, "store [stack+{}], {}", self.index_of(&STACK, kind) * 8, self.operand(kind));
        } else {
            let value = self.load_slot(kind);
            self.assign(kind, value);
        }
    }

    /// Loads from or stores to a part of an object, once or a few times.
    fn access(&mut self, object: &str, address: &str, kind: Kind) {
        for _ in 0..self.pick(&[1, 1, 1, 2, 3]) {
            if self.one_in(2) {
                let value = self.operand(kind);
                emit!(self, "store {address}, {value}");
                emit!(self, "write_barrier {object}, {value}");
            } else {
                let value = define!(self, "Any", "load {address}");
                self.expect(&value, kind);
                self.assign(kind, value);
            }
        }
    }

    fn field(&mut self) {
        let (object, (offset, kind)) = (self.operand(Kind::Object), self.pick(&[(16, Kind::Fixnum), (24, Kind::Any)]));
        self.access(&object, &format!("field[{object}+{offset}]"), kind);
    }

    fn length(&mut self, array: &str) -> String {
        let length = define!(self, "word", "array_length {array}");
        define!(self, "Fixnum", "tag {length}")
    }

    fn item(&mut self) {
        let array = self.operand(Kind::Array);
        let index = match self.rng.u8(..12) {
            0 => self.operand(Kind::Fixnum),
            1..6 => define!(self, "Fixnum", "and {}, 1", self.operand(Kind::Fixnum)),
            _ => self.rng.u8(..2).to_string(),
        };
        self.item_at(&array, &index);
    }

    fn check_index(&mut self, array: &str, index: &str) {
        let length = self.length(array);
        self.guard(&format!("{index} below {length}"), "range");
    }

    fn item_at(&mut self, array: &str, index: &str) {
        self.check_index(array, index);
        let items = define!(self, "word", "array_items {array}");
        self.access(array, &format!("item[{items}+{index}*4-4]"), Kind::Fixnum);
    }

    /// A store between two loads, to a place that may be the one that they read.
    fn alias(&mut self) {
        let kind = self.pick(&[Kind::Object, Kind::Array, Kind::Array]);
        let [(_, read), (owner, written)] = [(); 2].map(|()| {
            let (owner, index) = (self.operand(kind), self.rng.u8(..2));
            if kind == Kind::Object {
                return (owner.clone(), format!("field[{owner}+24]"));
            }
            self.check_index(&owner, &index.to_string());
            let items = define!(self, "word", "array_items {owner}");
            (owner, format!("item[{items}+{}]", index * 8))
        });
        let (before, value) = (define!(self, "Any", "load {read}"), self.operand(Kind::Fixnum));
        emit!(self, "store {written}, {value}");
        emit!(self, "write_barrier {owner}, {value}");
        let after = define!(self, "Any", "load {read}");
        emit!(self, "call log({before}, {after}) writes");
    }

    /// A store that only the exit before the next one can see.
    fn overwrite(&mut self) {
        let (object, first) = (self.operand(Kind::Object), self.constant(Kind::Fixnum));
        emit!(self, "store field[{object}+16], {first}");
        let number = self.operand(Kind::Fixnum);
        self.guard(&format!("not {number} == 1"), "range");
        emit!(self, "store field[{object}+16], {number}");
    }

    fn allocate(&mut self) {
        if self.one_in(3) {
            let array = define!(self, "Array=Class1", "new array length 2");
            let items = define!(self, "word", "address [{array}+16]");
            (0..2).for_each(|index| emit!(self, "store item[{items}+{}], {}", index * 8, self.operand(Kind::Fixnum)));
            self.assign(Kind::Array, array);
        } else {
            let object = define!(self, "=Class0", "new object shape 0x1");
            let fields: [Kind; FIELDS] = [Kind::Fixnum, Kind::Any];
            for (index, kind) in fields.into_iter().enumerate() {
                let value = self.operand(kind);
                emit!(self, "store field[{object}+{}], {value}", 16 + index * 8);
                emit!(self, "write_barrier {object}, {value}");
            }
            if self.one_in(2) {
                emit!(self, "reshape {object} from shape 0x1 to shape 0x2");
            }
            self.assign(Kind::Object, object);
        }
    }

    fn call(&mut self) {
        let (effect, kind) = (self.pick(&["writes", "allocates", "runs_ruby"]), self.pick(&[Kind::Fixnum, Kind::Any]));
        let given = self.pick(&VARIABLES);
        let result = define!(self, format!("{kind:?}"), "call helper({}) {effect}", self.operand(given));
        self.assign(kind, result);
        if effect == "runs_ruby" {
            emit!(self, "checkpoint {}", self.exit("invalidated"));
        }
    }

    fn check(&mut self) {
        let (object, number) = (self.operand(Kind::Object), self.operand(Kind::Fixnum));
        match self.rng.u8(..6) {
            0 => self.guard(&format!("{object} is =Class0"), "class"),
            1 => self.guard(&format!("not flags[{object}+0].half & {FROZEN:#x}"), "read_only"),
            2 => {
                let test = self.test();
                self.guard(&test, "range");
            }
            _ => {
                let bound = self.pick(&["> -2", ">= -2", "< 255", "<= 255"]);
                self.guard(&format!("{number} {bound}"), "range");
            }
        }
    }

    fn leave(&mut self) {
        emit!(self, "may_allocate");
        if self.one_in(3) {
            emit!(self, "return {}", self.operand(Kind::Any));
        } else {
            emit!(self, "{}", self.snapshot("unreached", 1));
        }
    }
}

/// Control flow.
impl Writer {
    fn new_block(&mut self) -> usize {
        let cold = if self.one_in(12) { " cold" } else { "" };
        self.blocks.push(format!("b{}(){cold}\n", self.blocks.len()));
        self.blocks.len() - 1
    }

    /// Starts a block that takes these variables as parameters, after any others.
    fn merge(&mut self, block: usize, mut params: Vec<String>, merged: &[usize]) {
        for &index in merged {
            self.variables[index] = self.new_value();
            let ty = self.merged_type(VARIABLES[index]);
            params.push(format!("{}:{ty}", self.variables[index]));
        }
        self.blocks[block] = format!("b{block}({})\n", params.join(", "));
        self.block = block;
    }

    fn goto(&mut self, block: usize, mut arguments: Vec<String>, merged: &[usize]) {
        arguments.extend(merged.iter().map(|&index| self.variables[index].clone()));
        emit!(self, "goto b{block}({})", arguments.join(", "));
    }

    /// Fills each of these blocks, starting with what `begin` writes for that arm's number, and joins them.
    fn arms(&mut self, targets: &[usize], mut begin: impl FnMut(&mut Self, usize)) {
        let (before, mut ends) = (self.variables.clone(), Vec::new());
        for (arm, &block) in targets.iter().enumerate() {
            (self.block, self.variables) = (block, before.clone());
            begin(self, arm);
            self.statements(2);
            if arm > 0 && self.one_in(12) { self.leave() } else { ends.push((self.block, self.variables.clone())) }
        }
        let differs = |index: usize| ends.iter().any(|(_, variables)| variables[index] != before[index]);
        let merged: Vec<usize> = (0..VARIABLES.len()).filter(|&index| differs(index) || self.one_in(10)).collect();
        let join = self.new_block();
        for end in ends {
            (self.block, self.variables) = end;
            self.goto(join, Vec::new(), &merged);
        }
        self.merge(join, Vec::new(), &merged);
    }

    fn fork(&mut self, test: &str) -> [usize; 2] {
        let [then, otherwise] = [self.new_block(), self.new_block()];
        emit!(self, "if {test} then b{then} else b{otherwise}");
        [then, otherwise]
    }

    fn branch(&mut self) {
        let test = self.test();
        let targets = self.fork(&test);
        self.arms(&targets, |_, _| {});
    }

    /// A new object that only some paths see.
    fn short_lived(&mut self) {
        self.allocate();
        let test = self.test();
        let targets = self.fork(&test);
        self.arms(&targets, |writer, arm| {
            for (index, kind) in VARIABLES.into_iter().enumerate() {
                match (arm, kind) {
                    (0, Kind::Object | Kind::Array) => {
                        emit!(writer, "may_allocate");
                        emit!(writer, "call log({}) writes", writer.variables[index]);
                    }
                    (_, Kind::Object | Kind::Array) if !writer.one_in(3) => {
                        writer.variables[index] = writer.constant(kind)
                    }
                    _ => {}
                }
            }
        });
    }

    /// Uses a value in a way that is safe only behind the branch that tests it.
    fn narrow(&mut self) {
        let index = self.index_of(&VARIABLES, Kind::Any);
        let (value, ty) =
            (self.variables[index].clone(), self.pick(&["Fixnum", "Object", "Array", "Flonum", "HeapFloat"]));
        let targets = self.fork(&format!("{value} is {ty}"));
        self.arms(&targets, |writer, arm| {
            let (kind, value) = match (arm, ty) {
                (1.., _) => return,
                (_, "Fixnum") => (Kind::Fixnum, value.clone()),
                (_, "Flonum") => (Kind::Double, define!(writer, "double", "unbox_flonum {value}")),
                (_, "HeapFloat") => (Kind::Double, define!(writer, "double", "load fixed[{value}+16]")),
                (_, "Array") => (Kind::Fixnum, writer.length(&value)),
                _ => {
                    writer.access(&value, &format!("field[{value}+24]"), Kind::Any);
                    (Kind::Object, value.clone())
                }
            };
            writer.assign(kind, value);
        });
    }

    /// Shows which side of `edge` a number is on, by nested branches that a wrong range would settle.
    fn probe(&mut self, number: &str, edge: i8, depth: u8) {
        let test = format!("{number} {} {edge}", self.pick(&["<", "<=", ">", ">=", "=="]));
        let (targets, join) = (self.fork(&test), self.new_block());
        for block in targets {
            self.block = block;
            if depth > 1 {
                self.probe(number, edge, depth - 1);
            }
            emit!(self, "call log({block}) writes");
            self.goto(join, Vec::new(), &[]);
        }
        self.block = join;
    }

    fn reshape(&mut self) {
        let (object, [from, to]) = (self.operand(Kind::Object), self.pick(&[[1, 2], [2, 1]]));
        let targets = self.fork(&format!("{object} has shape {from:#x}"));
        self.arms(&targets, |writer, arm| {
            let count = if arm == 0 { writer.pick(&[1, 1, 1, 2]) } else { 0 };
            for (from, to) in [(from, to), (to, from)].into_iter().take(count) {
                emit!(writer, "reshape {object} from shape {from:#x} to shape {to:#x}");
            }
        });
    }

    fn switch(&mut self) {
        let targets @ [first, second, default] = [(); 3].map(|()| self.new_block());
        let ([zero, one, three], key) = ([0, 1, 3].map(tag), self.operand(Kind::Fixnum));
        emit!(self, "switch {key} to b{first}(#{zero}, #{three}), b{second}(#{one}), b{default}");
        self.arms(&targets, |_, _| {});
    }

    /// A loop of a few turns. Its counter goes up or down, sometimes over an array and sometimes into overflow.
    fn repeat(&mut self) {
        let (array, most) = (self.operand(Kind::Array), Value::FIXNUM_RANGE.end - 1);
        let over_array = self.one_in(3);
        let limit = if over_array { self.length(&array) } else { self.rng.u8(..5).to_string() };
        let (start, sign, limit, op) = match self.rng.u8(..16) {
            _ if over_array => ("0".into(), "<", limit, "add"),
            0 => ((most - 2).to_string(), self.pick(&["<", "<="]), most.to_string(), "add"),
            1..6 => (limit, self.pick(&[">", ">="]), "0".into(), "sub"),
            _ => ("0".into(), self.pick(&["<", "<="]), limit, "add"),
        };
        if !self.one_in(8) {
            emit!(self, "loop_entry {}{}", self.pick(&["", "cautious "]), self.snapshot("hoisted", 2));
        }
        let carried: Vec<usize> = (0..VARIABLES.len()).filter(|_| self.one_in(3)).collect();
        let (header, counter) = (self.new_block(), self.new_value());
        self.goto(header, vec![start], &carried);
        self.merge(header, vec![format!("{counter}:Fixnum")], &carried);
        let ([body, done], at_header) = (self.fork(&format!("{counter} {sign} {limit}")), self.variables.clone());

        self.block = body;
        self.assign(Kind::Fixnum, counter.clone());
        if over_array {
            self.item_at(&array, &counter);
        }
        let turn = |writer: &mut Self| {
            writer.statements(4);
            let step = writer.pick(&[1, 1, 1, 2]);
            let next = define!(writer, "Fixnum", "fixnum_{op} {counter}, {step} else {}", writer.exit("overflow"));
            writer.goto(header, vec![next], &carried);
        };
        if self.one_in(4) {
            let test = self.test();
            let (targets, before) = (self.fork(&test), self.variables.clone());
            for block in targets {
                (self.block, self.variables) = (block, before.clone());
                turn(self);
            }
        } else {
            turn(self);
        }
        (self.block, self.variables) = (done, at_header);
    }
}
