//! Parses a region. The objects and classes that it names are imagined ones, so this needs a process without a VM.
//!
//! Values and blocks keep their numbers. The region is not verified, so that the verifier can be tested on text.

mod cursor;
mod exit;
mod operand;

use std::str::FromStr;

use rustc_hash::FxHashSet;

use super::{EFFECTS, ROLES};
use crate::data::{
    Arguments, BlockId, Callee, End, Exit, FixnumOp, FloatOp, Graph, IntOp, Op, Place, Role, Safepoint, Terminator,
    Type, Val,
};
use cursor::{LineCursor, Parsed};
use vm::Pc;

const PARENTHESES: [&str; 2] = ["(", ")"];
const FIXNUM_OPS: [FixnumOp; 3] = [FixnumOp::Add, FixnumOp::Sub, FixnumOp::Mul];
const FLOAT_OPS: [FloatOp; 6] = [FloatOp::Add, FloatOp::Sub, FloatOp::Mul, FloatOp::Div, FloatOp::And, FloatOp::Xor];
const INT_OPS: [IntOp; 10] = {
    use IntOp::*;
    [Add, Sub, Mul, And, Or, Xor, ShiftLeft, ShiftRight, Divide, Modulo]
};
const SAFEPOINT: Safepoint = Safepoint { pc: Pc(0), stored: 0 };

type UnaryOp = fn(Val) -> Op;

const UNARY_OPS: [(UnaryOp, &str); 13] = [
    (Op::Tag, "tag"),
    (Op::SquareRoot, "square_root"),
    (Op::WordToDouble, "word_to_double"),
    (Op::DoubleToWord, "double_to_word"),
    (Op::UnboxFlonum, "unbox_flonum"),
    (|double| Op::BoxFloat(double, SAFEPOINT), "box_float"),
    (Op::ArrayLength, "array_length"),
    (Op::ArrayRoom, "array_room"),
    (Op::ArrayItems, "array_items"),
    (|value| Op::PrefetchNextSlots(value, Type::ANY), "prefetch_next_slots"),
    (Op::Pin, "pin"),
    (Op::EnvBarrier, "env_barrier"),
    (|started| Op::FinishCall(started, 0), "finish_call"),
];

impl FromStr for Graph {
    type Err = String;

    /// Blank lines, and those that start with a semicolon, are skipped. An error names its line.
    fn from_str(text: &str) -> Parsed<Self> {
        let mut parser = RegionParser::default();
        // Declaring comes first, since a line may name a value or a block of a later one.
        for step in [RegionParser::declare, RegionParser::line] {
            for (line, number) in text.lines().map(str::trim).zip(1..) {
                if !line.is_empty() && !line.starts_with(';') {
                    step(&mut parser, LineCursor(line)).map_err(|problem| format!("line {number}: {problem}"))?;
                }
            }
        }
        parser.expect_ended()?;
        if parser.blocks.contains(&BlockId::ENTRY) { Ok(parser.graph) } else { Err("there is no b0".into()) }
    }
}

#[derive(Default)]
struct RegionParser {
    graph: Graph,
    values: FxHashSet<Val>,
    blocks: FxHashSet<BlockId>,
    /// The block that has begun and not ended.
    open: Option<BlockId>,
    /// The names of callees, pointers, objects and classes. An index here stands in for an address.
    names: Vec<&'static str>,
}

impl RegionParser {
    /// Makes the block and the values that a line defines, with their types.
    fn declare(&mut self, mut line: LineCursor) -> Parsed<()> {
        if let Some(index) = line.numbered('b') {
            let block = BlockId::numbered(index.into());
            while self.graph.block_count() <= block.index() {
                self.graph.add_block();
            }
            if !self.blocks.insert(block) {
                return Err(format!("b{index} is defined twice"));
            }
            self.graph[block].params = line.list(PARENTHESES, |line| self.declare_value(line))?;
            self.graph[block].is_cold = line.eat("cold");
            line.finish()?;
        } else if { line }.numbered('v').is_some() {
            self.declare_value(&mut line)?;
        }
        Ok(())
    }

    fn declare_value(&mut self, line: &mut LineCursor) -> Parsed<Val> {
        let Some(index) = line.numbered('v') else { return line.expected("a value's name") };
        let value = Val::numbered(index.into());
        while self.graph.code.size() <= value.index() {
            self.graph.code.push(Op::Phi, Type::NOTHING);
        }
        line.expect(":")?;
        self.graph.code[value].ty = self.ty(line)?;
        if self.values.insert(value) { Ok(value) } else { Err(format!("v{index} is defined twice")) }
    }

    fn expect_ended(&self) -> Parsed<()> {
        self.open.map_or(Ok(()), |block| Err(format!("b{} has no end", block.index())))
    }

    fn line(&mut self, mut line: LineCursor) -> Parsed<()> {
        if let Some(index) = line.numbered('b') {
            self.expect_ended()?;
            self.open = Some(BlockId::numbered(index.into()));
            return Ok(());
        }
        let Some(block) = self.open else { return line.expected("a block") };
        if let Some(index) = line.numbered('v') {
            let value = Val::numbered(index.into());
            line.expect(":")?;
            let ty = self.ty(&mut line)?;
            line.expect("=")?;
            self.graph.code[value].op = self.op(&mut line, ty)?;
            self.graph[block].insts.push(value);
        } else if let Some(end) = self.end(&mut line)? {
            self.graph[block].end = end;
            self.open = None;
        } else {
            let op = self.op(&mut line, Type::NOTHING)?;
            self.graph.append(block, op, Type::NOTHING);
        }
        line.finish()
    }

    fn op(&mut self, line: &mut LineCursor, ty: Type) -> Parsed<Op> {
        if let Some(op) = line.one_of(&UNARY_OPS) {
            return self.value(line).map(op);
        }
        if let Some(op) = line.variant("", &INT_OPS) {
            return self.pair(line).map(|(a, b)| Op::Int(op, a, b));
        }
        if let Some(op) = line.variant("float_", &FLOAT_OPS) {
            return self.pair(line).map(|(a, b)| Op::Float(op, a, b));
        }
        if let Some(op) = line.variant("fixnum_", &FIXNUM_OPS) {
            let (a, b) = self.pair(line)?;
            return Ok(Op::Fixnum(op, a, b, line.sees("else").then(|| self.otherwise(line)).transpose()?));
        }
        let start = *line;
        Ok(match line.word() {
            "load" => self.address(line).map(|(address, width)| Op::Load(address, width))?,
            "address" => Op::AddressOf(self.address(line)?.0),
            "store" => {
                let (address, width) = self.address(line)?;
                Op::Store(address, width, self.value_after(",", line)?)
            }
            "box_flonum" => Op::BoxFlonum(self.value(line)?, self.otherwise(line)?),
            "new" => Op::New(operand::blank(line, ty)?, SAFEPOINT),
            "may_allocate" => Op::MayAllocate(SAFEPOINT),
            "tally" => Op::Tally(0),
            "reshape" => {
                Op::Reshape(self.value(line)?, operand::shape_after("from", line)?, operand::shape_after("to", line)?)
            }
            "if" => Op::Select(self.test(line)?, self.value_after("then", line)?, self.value_after("else", line)?),
            "guard" => Op::Guard(self.test(line)?, self.otherwise(line)?),
            "checkpoint" => Op::Checkpoint(self.exit(line)?),
            "loop_entry" => {
                let is_cautious = line.eat("cautious");
                Op::LoopEntry(self.exit(line)?, is_cautious)
            }
            "write_barrier" => self.pair(line).map(|(parent, child)| Op::WriteBarrier(parent, child, Type::ANY))?,
            "lengthen" => Op::Lengthen(self.value(line)?, line.expect("by").and_then(|()| line.number())?),
            "show_frame" => Op::ShowFrame(line.number()?),
            "call" => self.call(line)?,
            "call_ruby" => Op::CallRuby { depth: 0, base: 0, entry: self.edge(line)? },
            "param" => {
                line.expect("register")?;
                let numbers = line.list(PARENTHESES, LineCursor::number)?;
                let [number] = numbers[..] else { return start.expected("one register") };
                Op::Param(Place::Register(number))
            }
            "recur" => {
                let member = line.number()?;
                Op::Recur(self.arguments(line, "recur")?, member)
            }
            "returned" => Op::Returned(self.exit(line)?),
            "finish_loop" => Op::FinishLoop { started: self.value(line)?, depth: 0, entry: self.edge(line)?, step: 0 },
            _ => return start.expected("an operation"),
        })
    }

    fn otherwise(&mut self, line: &mut LineCursor) -> Parsed<Exit> {
        line.expect("else")?;
        self.exit(line)
    }

    fn arguments(&mut self, line: &mut LineCursor, name: &str) -> Parsed<Arguments> {
        let arguments = line.list(PARENTHESES, |line| self.value(line))?;
        Arguments::try_from(&arguments[..]).map_err(|_| format!("{name} has too many arguments"))
    }

    fn call(&mut self, line: &mut LineCursor) -> Parsed<Op> {
        let (address, name) = self.intern(line.take_while(|letter| letter != '('));
        let arguments = self.arguments(line, name)?;
        let Some(effect) = line.one_of(&EFFECTS) else { return line.expected("an effect") };
        Ok(Op::Call(Callee { name, address, effect, role: line.one_of(&ROLES).unwrap_or(Role::Opaque) }, arguments))
    }

    fn block(&self, line: &mut LineCursor) -> Parsed<BlockId> {
        let Some(index) = line.numbered('b') else { return line.expected("a block") };
        let block = BlockId::numbered(index.into());
        if self.blocks.contains(&block) { Ok(block) } else { Err(format!("b{index} is never defined")) }
    }

    /// `None` if the line does not end a block.
    fn end(&mut self, line: &mut LineCursor) -> Parsed<Option<End>> {
        let start = *line;
        Ok(Some(match line.word() {
            "goto" => End::Goto(self.block(line)?, line.list(PARENTHESES, |line| self.value(line))?),
            "if" => {
                let test = self.test(line)?;
                let mut target = |keyword| line.expect(keyword).and_then(|()| self.block(line));
                End::If(test, [target("then")?, target("else")?])
            }
            "switch" => self.switch(line)?,
            "deopt" => End::Deopt(self.snapshot(line)?),
            "return" => End::Leave(Terminator::Return(self.value(line)?)),
            "throw" => End::Leave(Terminator::Throw(self.value(line)?)),
            word => {
                *line = start;
                if !["join", "defer", "retry", "exit"].contains(&word) {
                    return Ok(None);
                }
                End::Leave(Terminator::Jump(self.edge(line)?))
            }
        }))
    }

    fn switch(&mut self, line: &mut LineCursor) -> Parsed<End> {
        let (value, mut cases, mut targets) = (self.value(line)?, Vec::new(), Vec::new());
        line.expect("to")?;
        while targets.is_empty() || line.eat(",") {
            targets.push(self.block(line)?);
            if line.sees("(") {
                let keys = line.list(PARENTHESES, |line| line.expect("#").and_then(|()| line.number::<i64>()))?;
                cases.extend(keys.into_iter().map(|key| (key, targets.len() - 1)));
            }
        }
        cases.sort_unstable();
        Ok(End::Switch(value, cases, targets))
    }
}
