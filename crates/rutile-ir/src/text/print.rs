//! Prints block versions and regions.

use std::fmt::{self, Display, Formatter, from_fn};

use super::{EFFECTS, NEW_OBJECT_FLAGS, ROLES, SIGNS, lower_case, new_array_flags};
use crate::data::{
    Address, Base, Callee, Constant, EdgeId, EdgeKind, End, Exit, Function, Graph, Kept, Op, Predicate, Rebuilt, Role,
    Scope, Slot, SnapshotId, Terminator, Test, Type, Val, Variable, Width,
};
use vm::Blank;

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut origins = self.origins().peekable();
        let mut show_origins = |f: &mut Formatter<'_>, until: usize| {
            std::iter::from_fn(|| origins.next_if(|origin| origin.2.start <= until))
                .try_for_each(|(pc, name, _)| writeln!(f, "  ; {:04} {name}", pc.0))
        };
        for (value, _) in self.insts().filter(|(_, inst)| !matches!(inst.op, Op::Const(_))) {
            show_origins(f, value.index())?;
            self.inst(f, value)?;
        }
        show_origins(f, usize::MAX)?;
        writeln!(f, "  {}", self.ending(self.terminator()))
    }
}

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let code = &self.code;
        for id in self.reachable() {
            let block = &self[id];
            let params = block.params.iter().map(|&value| format!("{}:{:?}", code.val(value), code[value].ty));
            writeln!(f, "b{}({}){}", id.index(), joined(params), if block.is_cold { " cold" } else { "" })?;
            block.insts.iter().try_for_each(|&value| code.inst(f, value))?;
            let end = match &block.end {
                End::Goto(to, values) => {
                    format!("goto b{}({})", to.index(), joined(values.iter().map(|&value| code.val(value))))
                }
                End::If(test, [then, otherwise]) => {
                    format!("if {} then b{} else b{}", code.test(*test), then.index(), otherwise.index())
                }
                End::Switch(value, cases, targets) => {
                    let targets = targets.iter().enumerate().map(|(index, to)| {
                        let keys =
                            joined(cases.iter().filter(|case| case.1 == index).map(|case| format!("#{}", case.0)));
                        if keys.is_empty() { format!("b{}", to.index()) } else { format!("b{}({keys})", to.index()) }
                    });
                    format!("switch {} to {}", code.val(*value), joined(targets))
                }
                End::Deopt(snapshot) => code.snapshot(*snapshot),
                End::Leave(terminator) => code.ending(terminator),
            };
            writeln!(f, "  {end}")?;
        }
        Ok(())
    }
}

/// A quote mark for each inlined call, and a caret for each level out.
impl Display for Variable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let marks = |mark: &str, count: u8| mark.repeat(count.into());
        match *self {
            Self::Receiver(depth) => write!(f, "self{}", marks("'", depth)),
            Self::Special(depth) => write!(f, "link{}", marks("'", depth)),
            Self::Stack(depth, index) => write!(f, "s{index}{}", marks("'", depth)),
            Self::Local(Scope::Frame(depth), index) => write!(f, "l{index}{}", marks("'", depth)),
            Self::Local(Scope::Outer(level), index) => write!(f, "{}l{index}", marks("^", level)),
            Self::Local(Scope::Given(level), index) => write!(f, "&{}l{index}", marks("^", level + 1)),
        }
    }
}

fn joined<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn spelling<T: PartialEq>(table: &[(T, &'static str)], item: T) -> &'static str {
    table.iter().find(|row| row.0 == item).expect("the table has every variant").1
}

fn new(blank: Blank) -> String {
    match blank.flags {
        NEW_OBJECT_FLAGS => format!("new object shape {:#x}", blank.shape),
        flags if flags == new_array_flags(blank.length()) => format!("new array length {}", blank.length()),
        flags => format!("new flags {flags:#x} shape {:#x}", blank.shape),
    }
}

fn given(known: Type) -> String {
    if known == Type::ANY { String::new() } else { format!(" given {known:?}") }
}

impl Function {
    fn inst(&self, f: &mut Formatter<'_>, value: Val) -> fmt::Result {
        match self[value].ty {
            Type::NOTHING => writeln!(f, "  {}", self.op(&self[value].op)),
            ty => writeln!(f, "  {}:{ty:?} = {}", self.val(value), self.op(&self[value].op)),
        }
    }

    fn snapshot(&self, snapshot: SnapshotId) -> String {
        let snapshot = &self[snapshot];
        let kept = |kept| match kept {
            Kept::Value(value) => self.val(value).to_string(),
            Kept::Rebuilt(index) => format!("%{index}"),
        };
        let values = snapshot.values.iter().map(|&(variable, value)| format!("{variable} {}", kept(value)));
        let objects = snapshot.objects.iter().enumerate().map(|(index, object)| match object {
            Rebuilt::Float(double) => format!("%{index} = float({})", self.val(*double)),
            Rebuilt::Either(double, other) => format!("%{index} = either({}, {})", self.val(*double), self.val(*other)),
            Rebuilt::Object { blank, fields, existing } => {
                let (class, fields) = (blank.class, joined(fields.iter().copied().map(kept)));
                let unless = existing.map(|existing| format!(" unless {}", self.val(existing))).unwrap_or_default();
                format!("%{index}:={class:?} = {} ({fields}){unless}", new(**blank))
            }
        });
        let point = snapshot.point;
        format!("deopt({}) @{:04} {{{}}}", point.reason.name(), point.pc.0, joined(values.chain(objects)))
    }

    fn exit(&self, exit: Exit) -> String {
        match exit {
            Exit::Edge(edge) => self.edge(edge).to_string(),
            Exit::Deopt(snapshot) => self.snapshot(snapshot),
        }
    }

    /// Constants are shown where they are used.
    fn val(&self, value: Val) -> impl Display {
        from_fn(move |f| match self.constant(value) {
            None => write!(f, "v{}", value.index()),
            Some(Constant::Value(value)) => write!(f, "{value:?}"),
            Some(Constant::Word(word)) => write!(f, "#{word}"),
            Some(Constant::Double(double)) => write!(f, "#{double:?}"),
            Some(Constant::Pointer(_, name)) => write!(f, "&{name}"),
            Some(Constant::Pc(_, pc)) => write!(f, "@{:04}", pc.0),
        })
    }

    fn address(&self, address: Address, width: Width) -> impl Display {
        from_fn(move |f| {
            if address.area != address.base.at(0).area {
                f.write_str(&lower_case(address.area))?;
            }
            match address.base {
                Base::Value(value) => write!(f, "[{}", self.val(value))?,
                base => write!(f, "[{}", lower_case(base))?,
            }
            if let Some((index, scale)) = address.index {
                write!(f, "+{}*{scale}", self.val(index))?;
            }
            write!(f, "{:+}]", address.offset)?;
            if width == Width::Word { Ok(()) } else { write!(f, ".{}", lower_case(width)) }
        })
    }

    fn test(&self, test: Test) -> impl Display {
        from_fn(move |f| {
            f.write_str(if test.expected { "" } else { "not " })?;
            match test.predicate {
                Predicate::Compare(comparison, a, b) | Predicate::CompareDoubles(comparison, a, b) => {
                    write!(f, "{} {} {}", self.val(a), spelling(&SIGNS, comparison), self.val(b))
                }
                Predicate::AnyBit(value, mask) => write!(f, "{} & {mask:#x}", self.val(value)),
                Predicate::AnyBitAt(address, mask) => write!(f, "{} & {mask:#x}", self.address(address, Width::Half)),
                Predicate::Is(value, known, ty) => write!(f, "{} is {ty:?}{}", self.val(value), given(known)),
                Predicate::HasShape(value, known, shape) => {
                    write!(f, "{} has shape {:#x}{}", self.val(value), shape.bits(), given(known))
                }
                Predicate::HasRoom(slots) => write!(f, "room for {slots}"),
                Predicate::Overflows(op, a, b) => {
                    write!(f, "{} {}, {} overflows", lower_case(op), self.val(a), self.val(b))
                }
                Predicate::CountsDown(_) => f.write_str("counts down"),
            }
        })
    }

    fn edge(&self, edge: EdgeId) -> impl Display {
        let edge = &self[edge];
        let kind = match edge.kind {
            EdgeKind::Retry(reason) => format!("retry({})", reason.name()),
            EdgeKind::Exit(reason) => format!("exit({})", reason.name()),
            EdgeKind::Call(..) => "entry".into(),
            kind => lower_case(kind),
        };
        let slots = edge.state.slots.iter().map(|state| {
            let name = match state.slot {
                Slot::Receiver => "self".into(),
                Slot::Local(index) => format!("l{index}"),
                Slot::Stack(index) => format!("s{index}"),
            };
            let ty = if state.ty == Type::ANY { String::new() } else { format!(":{:?}", state.ty) };
            format!("{name}{ty}{}", state.value.map(|value| format!(" {}", self.val(value))).unwrap_or_default())
        });
        format!("{kind} @{:04} {{{}}}", edge.pc.0, joined(slots))
    }

    fn op(&self, op: &Op) -> String {
        let operands = joined(op.operands().into_iter().map(|value| self.val(value)));
        match *op {
            Op::Param(place) => format!("param {}", lower_case(place)),
            Op::Const(constant) => format!("{constant:?}"),
            Op::Load(address, width) => format!("load {}", self.address(address, width)),
            Op::Store(address, width, value) => format!("store {}, {}", self.address(address, width), self.val(value)),
            Op::AddressOf(address) => format!("address {}", self.address(address, Width::Word)),
            Op::Int(op, ..) => format!("{} {operands}", lower_case(op)),
            Op::Phi => "phi".into(),
            Op::Tag(_) => format!("tag {operands}"),
            Op::Fixnum(op, .., None) => format!("fixnum_{} {operands}", lower_case(op)),
            Op::Fixnum(op, .., Some(exit)) => format!("fixnum_{} {operands} else {}", lower_case(op), self.exit(exit)),
            Op::BoxFlonum(_, exit) => format!("box_flonum {operands} else {}", self.exit(exit)),
            Op::New(blank, _) => new(blank),
            Op::Reshape(_, from, to) => {
                format!("reshape {operands} from shape {:#x} to shape {:#x}", from.bits(), to.bits())
            }
            Op::Checkpoint(exit) => format!("checkpoint {}", self.exit(exit)),
            Op::LoopEntry(exit, false) => format!("loop_entry {}", self.exit(exit)),
            Op::LoopEntry(exit, true) => format!("loop_entry cautious {}", self.exit(exit)),
            Op::Float(op, ..) => format!("float_{} {operands}", lower_case(op)),
            Op::SquareRoot(_) => format!("square_root {operands}"),
            Op::WordToDouble(_) => format!("word_to_double {operands}"),
            Op::DoubleToWord(_) => format!("double_to_word {operands}"),
            Op::UnboxFlonum(_) => format!("unbox_flonum {operands}"),
            Op::BoxFloat(..) => format!("box_float {operands}"),
            Op::ArrayLength(_) => format!("array_length {operands}"),
            Op::ArrayRoom(_) => format!("array_room {operands}"),
            Op::Lengthen(_, by) => format!("lengthen {operands} by {by}"),
            Op::ArrayItems(_) => format!("array_items {operands}"),
            Op::Select(test, a, b) => format!("if {} then {} else {}", self.test(test), self.val(a), self.val(b)),
            Op::Guard(test, exit) => format!("guard {} else {}", self.test(test), self.exit(exit)),
            Op::WriteBarrier(..) => format!("write_barrier {operands}"),
            Op::PrefetchNextSlots(..) => format!("prefetch_next_slots {operands}"),
            Op::MayAllocate(_) => "may_allocate".into(),
            Op::Tally(_) => "tally".into(),
            Op::Pin(_) => format!("pin {operands}"),
            Op::EnvBarrier(_) => format!("env_barrier {operands}"),
            Op::ShowFrame(depth) => format!("show_frame {depth}"),
            Op::Call(Callee { name, effect, role, .. }, _) => {
                let role = if role == Role::Opaque { String::new() } else { format!(" {}", spelling(&ROLES, role)) };
                format!("call {name}({operands}) {}{role}", spelling(&EFFECTS, effect))
            }
            Op::CallRuby { entry, .. } => format!("call_ruby {}", self.edge(entry)),
            Op::Recur(_, member) => format!("recur {member} ({operands})"),
            Op::Returned(exit) => format!("returned {}", self.exit(exit)),
            Op::FinishLoop { entry, .. } => format!("finish_loop {operands} {}", self.edge(entry)),
            Op::FinishCall(..) => format!("finish_call {operands}"),
        }
    }

    fn ending(&self, terminator: &Terminator) -> String {
        match *terminator {
            Terminator::Jump(edge) => self.edge(edge).to_string(),
            Terminator::If(test, then, otherwise) => {
                format!("if {} then {} else {}", self.test(test), self.edge(then), self.edge(otherwise))
            }
            Terminator::Switch(value, ref cases, default) => {
                let cases = joined(cases.iter().map(|&(_, edge)| format!("@{:04}", self[edge].pc.0)));
                format!("switch {} to {cases} else {}", self.val(value), self.edge(default))
            }
            Terminator::Enter(ref moves) => {
                let moves = moves.iter().map(|&(value, place)| format!("{} = {}", lower_case(place), self.val(value)));
                format!("enter {{{}}}", joined(moves))
            }
            Terminator::Return(value) => format!("return {}", self.val(value)),
            Terminator::Throw(value) => format!("throw {}", self.val(value)),
        }
    }
}
