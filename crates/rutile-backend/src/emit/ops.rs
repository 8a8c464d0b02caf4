//! The IR's plain operations: those that mean the same whatever the layout of values and objects.

use super::Emitter;
use crate::interface::MacroAssembler;
use crate::operand::FloatRegister::{F0, F1};
use crate::operand::Register::{T0, T1};
use crate::operand::{Arithmetic, FloatRegister, Register};
use ir::Width::Word;
use ir::{Address, IntOp, Op, Place, Type, Val, Width};

impl Emitter<'_> {
    pub(super) fn op(&mut self, result: Val, op: &Op) {
        match *op {
            Op::Phi | Op::Const(_) | Op::LoopEntry(..) => unreachable!("{op:?} takes no code"),
            Op::Recur(ref arguments, member) => self.recur(arguments, member),
            Op::Returned(exit) => self.returned(result, exit),
            Op::Checkpoint(exit) => self.checkpoint(exit),
            Op::Load(address, width) => {
                let from = self.memory(address);
                match self.function[result].ty {
                    Type::DOUBLE => self.masm.load_double(self.own_float(result), from),
                    _ => self.masm.load(width, self.own(result), from),
                }
            }
            Op::Store(address, width, value) => self.store(address, width, value),
            Op::AddressOf(address) => {
                let address = self.memory(address);
                self.masm.address_of(self.own(result), address);
            }
            Op::Int(op, a, b) => self.int(op, self.own(result), a, b),
            Op::Float(op, a, b) => {
                let (to, b) = (self.own_float(result), self.float(b, F1));
                self.copy_float(to, a);
                self.masm.compute_double(op, to, b);
            }
            Op::SquareRoot(a) => {
                let to = self.own_float(result);
                self.copy_float(to, a);
                self.masm.square_root(to);
            }
            Op::WordToDouble(a) => {
                let a = self.register(a, T0);
                self.masm.word_to_double(self.own_float(result), a);
            }
            Op::DoubleToWord(a) => {
                let a = self.float(a, F0);
                self.masm.double_to_word(self.own(result), a);
            }
            Op::Select(test, a, b) => {
                let (to, condition) = (self.own(result), self.condition(test));
                self.copy(to, b);
                let a = self.register(a, T0);
                self.masm.mov_if(condition, to, a);
            }
            Op::Guard(test, edge) => {
                let condition = self.condition(test);
                self.leave_if(!condition, edge);
            }
            Op::Param(_) | Op::Pin(_) => {}
            Op::Tally(counter) => self.masm.count_down(counter),
            Op::Call(callee, ref arguments) => {
                self.call_c(callee.address, arguments);
                match self.function[result].ty {
                    Type::NOTHING => {}
                    Type::DOUBLE => self.masm.mov_double(self.own_float(result), F0),
                    _ => self.masm.mov(self.own(result), T0),
                }
            }
            Op::Tag(_)
            | Op::MayAllocate(_)
            | Op::Fixnum(..)
            | Op::UnboxFlonum(_)
            | Op::BoxFlonum(..)
            | Op::BoxFloat(..)
            | Op::New(..)
            | Op::Reshape(..)
            | Op::ArrayLength(_)
            | Op::ArrayItems(_)
            | Op::ArrayRoom(_)
            | Op::Lengthen(..)
            | Op::WriteBarrier(..)
            | Op::PrefetchNextSlots(..)
            | Op::EnvBarrier(_)
            | Op::ShowFrame(_)
            | Op::CallRuby { .. }
            | Op::FinishLoop { .. }
            | Op::FinishCall(..) => self.expander.op(self, result, op),
        }
    }

    pub(super) fn place_constant(&mut self, to: Place, constant: Val) {
        match (to, self.immediate(constant)) {
            (Place::Spill(index), Some(immediate)) => {
                self.masm.store_immediate(Word, self.spill_slot(index), immediate)
            }
            (Place::Spill(index), None) => {
                self.copy(T0, constant);
                self.masm.store(Word, self.spill_slot(index), T0);
            }
            (Place::FloatRegister(index), _) => self.copy_float(FloatRegister::Value(index), constant),
            (Place::Register(index), _) => self.copy(Register::Value(index), constant),
            (Place::Constant(_), _) => unreachable!("a constant is no destination"),
        }
    }

    fn store(&mut self, address: Address, width: Width, value: Val) {
        let mut to = self.memory(address);
        if let Some(immediate) = self.immediate(value) {
            return self.masm.store_immediate(width, to, immediate);
        }
        if matches!(to.index, Some((T1, _))) {
            self.masm.address_of(T0, to);
            to = T0.at(0);
        }
        if let Some(constant) = self.function.constant(value).filter(|_| width == Word) {
            return self.masm.store_wide_immediate(to, constant.bits(), T1);
        }
        let from = self.register(value, T1);
        self.masm.store(width, to, from);
    }

    fn int(&mut self, op: IntOp, to: Register, a: Val, b: Val) {
        let op = match op {
            IntOp::Add => Arithmetic::Add,
            IntOp::Sub => Arithmetic::Sub,
            IntOp::Mul => Arithmetic::Mul,
            IntOp::And => Arithmetic::And,
            IntOp::Or => Arithmetic::Or,
            IntOp::Xor => Arithmetic::Xor,
            IntOp::ShiftLeft => Arithmetic::ShiftLeft,
            IntOp::ShiftRight => Arithmetic::ShiftRight,
            IntOp::Divide | IntOp::Modulo => {
                self.copy(T0, a);
                self.copy(T1, b);
                return if op == IntOp::Divide { self.masm.divide(to) } else { self.masm.modulo(to) };
            }
        };
        self.copy(to, a);
        if let Some(immediate) = self.immediate(b).filter(|_| op != Arithmetic::Mul) {
            self.masm.compute_immediate(op, Word, to, immediate);
        } else {
            let b = self.register(b, T1);
            self.masm.compute(op, to, b);
        }
    }

    fn call_c(&mut self, address: usize, arguments: &[Val]) {
        let (doubles, words): (Vec<_>, Vec<_>) =
            arguments.iter().partition(|&&value| self.function[value].ty == Type::DOUBLE);
        assert!(doubles.len() <= 2, "only the scratch registers carry doubles");
        doubles.into_iter().zip([F0, F1]).for_each(|(value, to)| self.copy_float(to, value));
        self.fill(words.into_iter().zip((0..).map(Register::Argument)));
        self.masm.call_c(address);
    }
}
