//! Parses snapshots and edges.

use super::cursor::{LineCursor, Parsed};
use super::{PARENTHESES, RegionParser, operand};
use crate::data::{
    ActivationId, Edge, EdgeId, EdgeKind, Exit, FrameState, Kept, Point, Reason, Rebuilt, Scope, Slot, SlotState,
    Snapshot, SnapshotId, Type, Val, Variable,
};
use vm::{Iseq, Opaque, Pc};

const BRACES: [&str; 2] = ["{", "}"];

impl RegionParser {
    pub(super) fn exit(&mut self, line: &mut LineCursor) -> Parsed<Exit> {
        if line.eat("deopt") { self.snapshot(line).map(Exit::Deopt) } else { self.edge(line).map(Exit::Edge) }
    }

    /// What follows `deopt`.
    pub(super) fn snapshot(&mut self, line: &mut LineCursor) -> Parsed<SnapshotId> {
        let (reason, pc) = (reason(line)?, pc(line)?);
        let point = Point { reason, activation: ActivationId::ROOT, pc, depth: 0, pushed: 1, after_c_method: false };
        let mut snapshot = Snapshot { point, values: Vec::new(), objects: Vec::new() };
        line.list(BRACES, |line| {
            if line.sees("%") {
                line.expect(&format!("%{}", snapshot.objects.len()))?;
                snapshot.objects.push(self.rebuilt(line)?);
            } else {
                snapshot.values.push((variable(line)?, self.kept(line)?));
            }
            Ok(())
        })?;
        let count = snapshot.objects.len();
        for kept in snapshot.slots() {
            if let Kept::Rebuilt(index) = *kept
                && usize::from(index) >= count
            {
                return Err(format!("%{index} is never defined"));
            }
        }
        Ok(self.graph.code.add_snapshot(snapshot))
    }

    fn kept(&mut self, line: &mut LineCursor) -> Parsed<Kept<Val>> {
        if line.eat("%") { line.number().map(Kept::Rebuilt) } else { self.value(line).map(Kept::Value) }
    }

    fn rebuilt(&mut self, line: &mut LineCursor) -> Parsed<Rebuilt<Val>> {
        let ty = if line.eat(":") { self.ty(line)? } else { Type::ANY };
        line.expect("=")?;
        if line.eat("new") {
            let blank = Box::new(operand::blank(line, ty)?);
            let fields = line.list(PARENTHESES, |line| self.kept(line))?;
            let existing = line.eat("unless").then(|| self.value(line)).transpose()?;
            return Ok(Rebuilt::Object { blank, fields, existing });
        }
        let start = *line;
        match (line.word(), &line.list(PARENTHESES, |line| self.value(line))?[..]) {
            ("float", &[double]) => Ok(Rebuilt::Float(double)),
            ("either", &[double, other]) => Ok(Rebuilt::Either(double, other)),
            _ => start.expected("an object to rebuild"),
        }
    }

    pub(super) fn edge(&mut self, line: &mut LineCursor) -> Parsed<EdgeId> {
        let start = *line;
        let kind = match line.word() {
            "join" => EdgeKind::Join,
            "defer" => EdgeKind::Defer,
            "retry" => EdgeKind::Retry(reason(line)?),
            "exit" => EdgeKind::Exit(reason(line)?),
            "entry" => EdgeKind::Call(Opaque::<Iseq>::imagined(0), 0),
            _ => return start.expected("an exit"),
        };
        let (pc, slots) = (pc(line)?, line.list(BRACES, |line| self.slot_state(line))?);
        Ok(self.graph.code.add_edge(Edge { kind, pc, state: FrameState { slots, ..FrameState::unknown(0) } }))
    }

    fn slot_state(&mut self, line: &mut LineCursor) -> Parsed<SlotState<Val>> {
        let start = *line;
        let slot = match variable(line)? {
            Variable::Receiver(0) => Slot::Receiver,
            Variable::Local(Scope::Frame(0), index) => Slot::Local(index),
            Variable::Stack(0, index) => Slot::Stack(index),
            _ => return start.expected("a slot of the frame"),
        };
        // A colon after a space starts a symbol.
        let ty = if line.0.starts_with(':') && line.eat(":") { self.ty(line)? } else { Type::ANY };
        let value = if line.sees(",") || line.sees("}") { None } else { Some(self.value(line)?) };
        Ok(SlotState { slot, ty, value })
    }
}

fn reason(line: &mut LineCursor) -> Parsed<Reason> {
    line.expect("(")?;
    let Some(&reason) = Reason::ALL.iter().find(|reason| line.eat(reason.name())) else {
        return line.expected("a reason");
    };
    line.expect(")").map(|()| reason)
}

fn pc(line: &mut LineCursor) -> Parsed<Pc> {
    line.expect("@")?;
    line.number().map(Pc)
}

fn variable(line: &mut LineCursor) -> Parsed<Variable> {
    let start = *line;
    let marks = |line: &mut LineCursor, mark| line.take_while(|letter| letter == mark).len() as u8;
    let (is_given, level) = (line.eat("&"), marks(line, '^'));
    let (name, depth) = (line.word(), marks(line, '\''));
    let index = |prefix| name.strip_prefix(prefix)?.parse::<u16>().ok();
    let local = |scope| Some(Variable::Local(scope, index('l')?.try_into().ok()?));
    let variable = match (name, is_given, level) {
        ("self", false, 0) => Some(Variable::Receiver(depth)),
        ("link", false, 0) => Some(Variable::Special(depth)),
        (_, false, 0) => index('s').map(|index| Variable::Stack(depth, index)).or(local(Scope::Frame(depth))),
        (_, false, _) => local(Scope::Outer(level)),
        (_, true, _) => level.checked_sub(1).map(Scope::Given).and_then(local),
    };
    variable.map_or_else(|| start.expected("a variable"), Ok)
}
