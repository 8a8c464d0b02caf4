//! The IR as text. It shows no addresses, so it is the same in every run.

use std::fmt::{self, Display, Formatter, from_fn};

use super::{
    Address, Base, Comparison, Constant, EdgeId, EdgeKind, Function, Op, Predicate, Slot, Terminator, Test, Type, Val,
    Width,
};

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut origins = self.origins.iter().peekable();
        let mut show_origins = |f: &mut Formatter<'_>, until: usize| {
            std::iter::from_fn(|| origins.next_if(|origin| origin.0 <= until))
                .try_for_each(|(_, pc, name)| writeln!(f, "  ; {:04} {name}", pc.0))
        };
        for (value, inst) in self.insts().filter(|(_, inst)| !matches!(inst.op, Op::Const(_))) {
            show_origins(f, value.index())?;
            match inst.ty {
                Type::NOTHING => writeln!(f, "  {}", self.op(&inst.op))?,
                ty => writeln!(f, "  {}:{ty:?} = {}", self.val(value), self.op(&inst.op))?,
            }
        }
        show_origins(f, usize::MAX)?;
        writeln!(f, "  {}", self.ending())
    }
}

fn joined<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn lower_case(name: impl fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

impl Function {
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
        let sign = |comparison| match comparison {
            Comparison::Equal => "==",
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
            Comparison::Greater => ">",
            Comparison::GreaterOrEqual => ">=",
            Comparison::Below => "below",
        };
        from_fn(move |f| {
            f.write_str(if test.expected { "" } else { "not " })?;
            match test.predicate {
                Predicate::Compare(comparison, a, b) | Predicate::CompareDoubles(comparison, a, b) => {
                    write!(f, "{} {} {}", self.val(a), sign(comparison), self.val(b))
                }
                Predicate::AnyBit(value, mask) => write!(f, "{} & {mask:#x}", self.val(value)),
                Predicate::AnyBitAt(address, mask) => write!(f, "{} & {mask:#x}", self.address(address, Width::Half)),
                Predicate::Is(value, _, ty) => write!(f, "{} is {ty:?}", self.val(value)),
                Predicate::HasShape(value, ..) => write!(f, "{} has its shape", self.val(value)),
                Predicate::HasRoom(slots) => write!(f, "room for {slots}"),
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
            Op::Fixnum(op, .., edge) => format!("fixnum_{} {operands} else {}", lower_case(op), self.edge(edge)),
            Op::Float(op, ..) => format!("float_{} {operands}", lower_case(op)),
            Op::SquareRoot(_) => format!("square_root {operands}"),
            Op::WordToDouble(_) => format!("word_to_double {operands}"),
            Op::DoubleToWord(_) => format!("double_to_word {operands}"),
            Op::UnboxFlonum(_) => format!("unbox_flonum {operands}"),
            Op::BoxFloat(..) => format!("box_float {operands}"),
            Op::ArrayLength(_) => format!("array_length {operands}"),
            Op::ArrayItems(_) => format!("array_items {operands}"),
            Op::Select(test, a, b) => format!("if {} then {} else {}", self.test(test), self.val(a), self.val(b)),
            Op::Guard(test, edge) => format!("guard {} else {}", self.test(test), self.edge(edge)),
            Op::WriteBarrier(..) => format!("write_barrier {operands}"),
            Op::PrefetchNextSlots(..) => format!("prefetch_next_slots {operands}"),
            Op::Pin(_) => format!("pin {operands}"),
            Op::EnvBarrier(_) => format!("env_barrier {operands}"),
            Op::SwitchFrame { to_callee } => if to_callee { "push_frame" } else { "pop_frame" }.into(),
            Op::Call(callee, _) => format!("call {}({operands})", callee.name),
            Op::CallRuby { entry, .. } => format!("call_ruby {}", self.edge(entry)),
            Op::FinishCall(_) => format!("finish_call {operands}"),
        }
    }

    fn ending(&self) -> String {
        match *self.terminator() {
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
