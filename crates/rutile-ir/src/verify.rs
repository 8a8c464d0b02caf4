//! Checks a function against the IR's rules. The checking build runs it on every block, and on a region after
//! each pass.

use crate::data::{
    Address, Base, BlockId, Cfg, EdgeId, EdgeKind, Effect, End, Function, Graph, Op, Predicate, Slot, Terminator, Test,
    Type, Val,
};

/// Anything that fits an integer register.
const BITS: Type = Type::ANY.or(Type::WORD);

/// Names the first rule that `function` breaks.
pub fn verify(function: &Function) -> Result<(), String> {
    let mut verifier = Verifier { function, types: Vec::new(), ran_ruby: false, lost: 0 };
    for (value, inst) in function.insts() {
        verifier.op(&inst.op).map_err(|problem| format!("v{}: {problem}", value.index()))?;
        verifier.types.push(inst.ty);
    }
    let terminator = function.terminator.as_ref().ok_or("no terminator")?;
    verifier.terminator(terminator).map_err(|problem| format!("terminator: {problem}"))
}

struct Verifier<'a> {
    function: &'a Function,
    /// The types of the values so far, narrowed by the guards so far.
    types: Vec<Type>,
    ran_ruby: bool,
    /// Values before this one did not survive a call to Ruby code, which keeps no register.
    lost: usize,
}

type Checked = Result<(), String>;

impl Verifier<'_> {
    fn expect(&self, value: Val, wanted: Type) -> Checked {
        let name = value.index();
        match self.types.get(name) {
            None => Err(format!("v{name} is used before it is defined")),
            Some(_) if self.function[value].ty == Type::NOTHING => Err(format!("v{name} is no value")),
            Some(_) if name < self.lost && self.function.constant(value).is_none() => {
                Err(format!("v{name} is used after a call to Ruby code"))
            }
            Some(ty) if !ty.is(wanted) => Err(format!("v{name} is {ty:?}, not {wanted:?}")),
            Some(_) => Ok(()),
        }
    }

    fn expect_all(&self, values: impl IntoIterator<Item = Val>, wanted: Type) -> Checked {
        values.into_iter().try_for_each(|value| self.expect(value, wanted))
    }

    fn address(&self, address: Address) -> Checked {
        if let Base::Value(base) = address.base {
            self.expect(base, Type::HEAP.or(Type::WORD))?;
        }
        self.expect_all(address.index.map(|(index, _)| index), Type::WORD.or(Type::FIXNUM))
    }

    fn test(&self, test: Test) -> Checked {
        match test.predicate {
            Predicate::CompareDoubles(..) => self.expect_all(test.operands(), Type::DOUBLE),
            Predicate::Is(value, known, _) | Predicate::HasShape(value, known, _) => {
                self.expect(value, known.with_class(None).and(Type::ANY))
            }
            Predicate::Overflows(..) => self.expect_all(test.operands(), Type::FIXNUM),
            Predicate::AnyBitAt(address, _) => self.address(address),
            Predicate::Compare(..) | Predicate::AnyBit(..) | Predicate::HasRoom(_) | Predicate::CountsDown(_) => {
                self.expect_all(test.operands(), BITS)
            }
        }
    }

    fn edge(&self, edge: EdgeId) -> Checked {
        let edge = &self.function[edge];
        if self.ran_ruby && matches!(edge.kind, EdgeKind::Retry(_) | EdgeKind::Exit(_)) {
            return Err("an instruction is retried after it ran Ruby code".into());
        }
        let named = |index| edge.state.get(Slot::Stack(index)).is_some_and(|state| state.value.is_some());
        if let Some(index) = (edge.state.stored..edge.state.depth).find(|&index| !named(index)) {
            return Err(format!("stack slot {index} is neither stored nor named"));
        }
        edge.state.slots.iter().try_for_each(|state| {
            let unboxed = if edge.state.is_stored(state.slot) { Type::NOTHING } else { Type::DOUBLE };
            self.expect_all(state.value, Type::ANY.or(unboxed))
        })
    }

    fn op(&mut self, op: &Op) -> Checked {
        let operands = op.operands();
        match *op {
            Op::Param(_) | Op::Const(_) | Op::New(..) | Op::ShowFrame(_) | Op::CallRuby { .. } => Ok(()),
            Op::Tally(_) => Ok(()),
            Op::MayAllocate(_) => Err("only a region has this operation".into()),
            Op::Phi | Op::BoxFlonum(..) | Op::Checkpoint(_) | Op::LoopEntry(..) | Op::Recur(..) | Op::Returned(_) => {
                Err("only a region has this operation".into())
            }
            Op::Reshape(..) => self.expect_all(operands, Type::HEAP),
            Op::Load(address, _) | Op::AddressOf(address) => self.address(address),
            Op::Store(address, _, value) => self.address(address).and(self.expect(value, BITS)),
            Op::Int(..) => self.expect_all(operands, BITS),
            Op::Fixnum(..) => self.expect_all(operands, Type::FIXNUM),
            Op::Float(..) | Op::SquareRoot(_) | Op::DoubleToWord(_) | Op::BoxFloat(..) => {
                self.expect_all(operands, Type::DOUBLE)
            }
            Op::Tag(_) | Op::WordToDouble(_) | Op::EnvBarrier(_) => self.expect_all(operands, Type::WORD),
            Op::UnboxFlonum(_) => self.expect_all(operands, Type::FLONUM),
            Op::ArrayLength(_) | Op::ArrayItems(_) | Op::ArrayRoom(_) | Op::Lengthen(..) => {
                self.expect_all(operands, Type::ARRAY)
            }
            Op::Select(test, a, b) => self.test(test).and(self.expect_all([a, b], BITS)),
            Op::Guard(test, _) => self.test(test),
            Op::WriteBarrier(parent, child, _) => self.expect(parent, Type::HEAP).and(self.expect(child, Type::ANY)),
            Op::Call(..) => self.expect_all(operands, BITS.or(Type::DOUBLE)),
            Op::FinishCall(..) | Op::FinishLoop { .. } | Op::Pin(_) | Op::PrefetchNextSlots(..) => {
                self.expect_all(operands, Type::ANY)
            }
        }?;
        op.edge().map_or(Ok(()), |edge| self.edge(edge))?;

        if let Op::Guard(test, _) = op
            && let Some((value, ty)) = test.narrows(|value| self.types[value.index()])
        {
            self.types[value.index()] = ty;
        }
        self.ran_ruby |= op.effect() == Effect::RunsRuby;
        if matches!(op, Op::CallRuby { .. } | Op::FinishCall(..) | Op::FinishLoop { .. }) {
            self.lost = self.types.len();
        }
        Ok(())
    }

    fn terminator(&self, terminator: &Terminator) -> Checked {
        match terminator {
            Terminator::Jump(_) => Ok(()),
            Terminator::If(test, ..) => self.test(*test),
            Terminator::Switch(_, cases, _) if !cases.is_sorted_by(|a, b| a.0 < b.0) => {
                Err("cases are out of order".into())
            }
            Terminator::Switch(value, ..) => self.expect(*value, BITS),
            Terminator::Enter(moves) => self.expect_all(moves.iter().map(|&(value, _)| value), Type::ANY),
            Terminator::Return(value) | Terminator::Throw(value) => self.expect(*value, Type::ANY),
        }?;
        terminator.edges().into_iter().try_for_each(|edge| self.edge(edge))
    }
}

/// Names the first rule that a region breaks. What guards tell of types is not followed through its branches, so only
/// representations are checked.
pub fn verify_graph(graph: &Graph) -> Checked {
    let (code, cfg) = (&graph.code, Cfg::of(graph).ok_or("a loop has two ways in")?);
    let is_double = |value: Val| code[value].ty == Type::DOUBLE;
    let mut homes: Vec<Option<BlockId>> = vec![None; code.size()];
    for &id in &cfg.order {
        let block = &graph[id];
        let available = |homes: &[Option<BlockId>], value: Val| match homes[value.index()] {
            _ if code.constant(value).is_some() => Ok(()),
            Some(home) if cfg.dominates(home, id) && code[value].ty != Type::NOTHING => Ok(()),
            _ => Err(format!("b{}: v{} is not defined on every path", id.index(), value.index())),
        };
        for &value in block.params.iter().chain(&block.insts) {
            code.uses(value).try_for_each(|operand| available(&homes, operand))?;
            let op = &code[value].op;
            let takes_doubles = match op {
                Op::Float(..) | Op::SquareRoot(_) | Op::DoubleToWord(_) | Op::BoxFloat(..) | Op::BoxFlonum(..) => true,
                Op::Guard(test, _) => matches!(test.predicate, Predicate::CompareDoubles(..)),
                _ => false,
            };
            let is_mixed = matches!(op, Op::Call(..) | Op::Select(..));
            if !is_mixed && op.operands().into_iter().any(|operand| is_double(operand) != takes_doubles) {
                return Err(format!("v{} has an operand of the wrong representation", value.index()));
            }
            if homes[value.index()].replace(id).is_some() || (*op == Op::Phi) != block.params.contains(&value) {
                return Err(format!("v{} is out of place", value.index()));
            }
        }
        let mut ops = block.insts.iter().map(|&value| &code[value].op);
        while let Some(op) = ops.find(|op| matches!(op, Op::Recur(..) | Op::Returned(_))) {
            if !matches!((op, ops.next()), (Op::Recur(..), Some(Op::Returned(_)))) {
                return Err(format!("b{} parts a recursive call from its result", id.index()));
            }
        }
        block.end.uses(code).into_iter().try_for_each(|operand| available(&homes, operand))?;
        let passed = if let End::Goto(_, values) = &block.end { &values[..] } else { &[] };
        for &to in block.end.successors() {
            if !graph[to].params.iter().copied().map(is_double).eq(passed.iter().copied().map(is_double)) {
                return Err(format!("b{} passes b{} the wrong values", id.index(), to.index()));
            }
            if !matches!(block.end, End::Goto(..)) && cfg.predecessors(to).len() > 1 {
                return Err(format!("b{} is both a branch's target and a join", to.index()));
            }
        }
    }
    Ok(())
}
