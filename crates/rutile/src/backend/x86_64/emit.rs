//! Machine code for each IR operation. `conditions` has tests and branches, and `calls` has calls.

use super::Condition::{Equal, Overflow};
use super::Reg::{Rax, Rcx, Rdx};
use super::Size::{Byte, Dword, Qword};
use super::*;
use crate::backend::allocate::Allocator;
use crate::backend::{Assembled, Branch, CodeOffset, Linker};
use crate::ir::{Address, Base, EdgeId, FixnumOp, FloatOp, Function, IntOp, Op, Place, Safepoint, Type, Val, Width};
use crate::vm::layout::*;

/// Assembles `function` to run at `origin`. Code for `Terminator::Enter` ends without a jump.
pub fn assemble(function: &Function, origin: CodeOffset, routines: &Routines, linker: &mut dyn Linker) -> Assembled {
    let asm = Assembler::new(routines.region, origin);
    let mut emitter =
        Emitter { asm, function, places: Allocator::new(function), routines, linker, branches: Vec::new() };
    for (value, inst) in function.insts() {
        if emitter.places.is_emitted(value) {
            emitter.places.prepare(value);
            emitter.make_moves();
            emitter.op(value, &inst.op);
        }
    }
    emitter.places.prepare_terminator();
    emitter.make_moves();
    emitter.terminator(function.terminator());
    Assembled { bytes: emitter.asm.finish(), branches: emitter.branches }
}

pub(super) struct Emitter<'a> {
    pub asm: Assembler,
    pub function: &'a Function,
    pub places: Allocator<'a>,
    pub routines: &'a Routines,
    pub linker: &'a mut dyn Linker,
    pub branches: Vec<(CodeOffset, Branch)>,
}

impl Emitter<'_> {
    fn make_moves(&mut self) {
        for (to, from) in self.places.moves.drain(..) {
            match (to, from) {
                (Place::Register(to), Place::Register(from)) => self.asm.mov(value_register(to), value_register(from)),
                (Place::Register(to), Place::Spill(from)) => self.asm.load(Qword, value_register(to), spill_slot(from)),
                (Place::Spill(to), Place::Register(from)) => {
                    self.asm.store(Qword, spill_slot(to), value_register(from))
                }
                (Place::FloatRegister(to), Place::Spill(from)) => {
                    self.asm.sse(Sse::Load, float_register(to), spill_slot(from))
                }
                (Place::Spill(to), Place::FloatRegister(from)) => {
                    self.asm.store_double(spill_slot(to), float_register(from))
                }
                _ => unreachable!("no move from {from:?} to {to:?}"),
            }
        }
    }

    pub fn immediate(&self, value: Val) -> Option<i32> {
        self.function.constant(value)?.bits().try_into().ok()
    }

    /// The register that the allocator gave `value`.
    pub fn own(&self, value: Val) -> Reg {
        match self.places.place(value) {
            Some(Place::Register(index)) => value_register(index),
            place => unreachable!("{value:?} is at {place:?}"),
        }
    }

    fn own_float(&self, value: Val) -> Xmm {
        match self.places.place(value) {
            Some(Place::FloatRegister(index)) => float_register(index),
            place => unreachable!("{value:?} is at {place:?}"),
        }
    }

    /// A register that holds `value`: `scratch`, if it is a constant. Leaves the flags alone.
    pub fn register(&mut self, value: Val, scratch: Reg) -> Reg {
        match (self.function.constant(value), self.places.place(value)) {
            (Some(constant), _) => self.asm.mov_immediate(scratch, constant.bits()),
            (_, Some(Place::Spill(index))) => self.asm.load(Qword, scratch, spill_slot(index)),
            _ => return self.own(value),
        }
        scratch
    }

    pub fn copy(&mut self, to: Reg, value: Val) {
        let from = self.register(value, to);
        self.asm.mov(to, from);
    }

    /// Likewise for a double. A constant passes through `rax`.
    pub fn float(&mut self, value: Val, scratch: Xmm) -> Xmm {
        match (self.function.constant(value), self.places.place(value)) {
            (Some(constant), _) => {
                self.asm.mov_immediate(Rax, constant.bits());
                self.asm.bits_to_double(scratch, Rax);
            }
            (_, Some(Place::Spill(index))) => self.asm.sse(Sse::Load, scratch, spill_slot(index)),
            _ => return self.own_float(value),
        }
        scratch
    }

    pub fn copy_float(&mut self, to: Xmm, value: Val) {
        let from = self.float(value, to);
        self.asm.mov_double(to, from);
    }

    /// A constant base passes through `rax`, and a large constant index through `rcx`.
    pub fn memory(&mut self, address: Address) -> Mem {
        let base = match address.base {
            Base::Ec => EC,
            Base::Frame => FRAME,
            Base::Stack => STACK,
            Base::Value(value) => self.register(value, Rax),
        };
        let Some((index, scale)) = address.index else { return base.at(address.offset) };
        match self.immediate(index).and_then(|index| index.checked_mul(scale.into())?.checked_add(address.offset)) {
            Some(offset) => base.at(offset),
            None => base.at(address.offset).indexed(self.register(index, Rcx), scale),
        }
    }

    /// `to = to op operand`.
    pub fn alu(&mut self, op: Alu, to: Reg, operand: Val) {
        if let Some(immediate) = self.immediate(operand) {
            self.asm.alu_immediate(op, Qword, to, immediate);
        } else {
            let operand = self.register(operand, Rcx);
            self.asm.alu(op, to, operand);
        }
    }

    fn op(&mut self, result: Val, op: &Op) {
        match *op {
            Op::Param(_) | Op::Const(_) => unreachable!("takes no code"),
            Op::Load(address, width) => {
                let from = self.memory(address);
                match self.function[result].ty {
                    Type::DOUBLE => self.asm.sse(Sse::Load, self.own_float(result), from),
                    _ => self.asm.load(size(width), self.own(result), from),
                }
            }
            Op::Store(address, width, value) => self.store(address, size(width), value),
            Op::AddressOf(address) => {
                let address = self.memory(address);
                self.asm.lea(Qword, self.own(result), address);
            }
            Op::Int(op, a, b) => self.int(op, self.own(result), a, b),
            Op::Fixnum(op, a, b, overflow) => self.fixnum(op, self.own(result), a, b, overflow),
            Op::Float(op, a, b) => {
                let op = match op {
                    FloatOp::Add => Sse::Add,
                    FloatOp::Sub => Sse::Sub,
                    FloatOp::Mul => Sse::Mul,
                    FloatOp::Div => Sse::Div,
                };
                let (to, b) = (self.own_float(result), self.float(b, Xmm(1)));
                self.copy_float(to, a);
                self.asm.sse(op, to, b);
            }
            Op::SquareRoot(a) => {
                let to = self.own_float(result);
                self.copy_float(to, a);
                self.asm.sse(Sse::Sqrt, to, to);
            }
            Op::WordToDouble(a) => {
                // The conversion keeps the register's upper half, and so would wait for its last writer.
                let (to, a) = (self.own_float(result), self.register(a, Rax));
                self.asm.clear_double(to);
                self.asm.integer_to_double(to, a);
            }
            Op::DoubleToWord(a) => {
                let a = self.float(a, Xmm(0));
                self.asm.truncate_double(self.own(result), a);
            }
            Op::UnboxFlonum(a) => self.unbox_flonum(self.own_float(result), a),
            Op::BoxFloat(a, safepoint) => self.box_float(self.own(result), a, safepoint),
            Op::ArrayLength(array) => {
                let (to, array) = (self.own(result), self.register(array, Rax));
                self.asm.load(Dword, to, array.at(OBJECT_FLAGS.offset));
                self.asm.shift(Shift::Shr, to, ARRAY_EMBEDDED_LENGTH_SHIFT as u8);
                self.asm.alu_immediate(Alu::And, Dword, to, ARRAY_EMBEDDED_LENGTH_MASK as i32);
                self.test_bits(array.at(OBJECT_FLAGS.offset), ARRAY_EMBEDDED);
                self.asm.cmov(Equal, to, array.at(ARRAY_HEAP_LENGTH.offset));
            }
            Op::ArrayItems(array) => {
                let (to, array) = (self.own(result), self.register(array, Rax));
                self.asm.lea(Qword, to, array.at(ARRAY_EMBEDDED_ITEMS.offset));
                self.test_bits(array.at(OBJECT_FLAGS.offset), ARRAY_EMBEDDED);
                self.asm.cmov(Equal, to, array.at(ARRAY_HEAP_ITEMS.offset));
            }
            Op::Select(test, a, b) => {
                let (to, condition) = (self.own(result), self.condition(test));
                self.copy(to, b);
                let a = self.register(a, Rax);
                self.asm.cmov(condition, to, a);
            }
            Op::Guard(test, edge) => {
                let condition = self.condition(test);
                self.leave_if(!condition, edge);
            }
            Op::WriteBarrier(parent, child, known) => self.write_barrier(parent, child, known),
            Op::PrefetchNextSlots(object, known) => {
                let (done, object) = (self.asm.near_label(), self.register(object, Rax));
                self.skip_unless_heap(object, known, done);
                (1..=3).for_each(|line| self.asm.prefetch(object.at(-64 * line)));
                self.asm.bind(done);
            }
            Op::Pin(_) => {}
            Op::EnvBarrier(env) => self.env_barrier(env),
            Op::SwitchFrame { to_callee } => self.switch_frame(to_callee),
            Op::Call(callee, ref arguments) => {
                self.call_c(callee.address, arguments);
                match self.function[result].ty {
                    Type::NOTHING => {}
                    Type::DOUBLE => self.asm.mov_double(self.own_float(result), Xmm(0)),
                    _ => self.asm.mov(self.own(result), Rax),
                }
            }
            Op::CallRuby { base, entry } => self.call_ruby(self.own(result), base, entry),
            Op::FinishCall(started) => self.finish_call(self.own(result), started),
        }
    }

    fn store(&mut self, address: Address, size: Size, value: Val) {
        let mut to = self.memory(address);
        if let Some(immediate) = self.immediate(value) {
            return self.asm.store_immediate(size, to, immediate);
        }
        if matches!(to.index, Some((Rcx, _))) {
            self.asm.lea(Qword, Rax, to);
            to = Rax.at(0);
        }
        let from = self.register(value, Rcx);
        self.asm.store(size, to, from);
    }

    fn int(&mut self, op: IntOp, to: Reg, a: Val, b: Val) {
        let mut simple = |op| {
            self.copy(to, a);
            self.alu(op, to, b);
        };
        match op {
            IntOp::Add => simple(Alu::Add),
            IntOp::Sub => simple(Alu::Sub),
            IntOp::And => simple(Alu::And),
            IntOp::Or => simple(Alu::Or),
            IntOp::Xor => simple(Alu::Xor),
            IntOp::ShiftLeft | IntOp::ShiftRight => {
                let shift = if op == IntOp::ShiftLeft { Shift::Shl } else { Shift::Sar };
                self.copy(to, a);
                if let Some(count) = self.immediate(b) {
                    self.asm.shift(shift, to, count as u8);
                } else {
                    self.copy(Rcx, b);
                    self.asm.shift_by_cl(shift, to);
                }
            }
            IntOp::Divide | IntOp::Modulo => {
                self.copy(Rax, a);
                self.copy(Rcx, b);
                self.asm.mov(to, Rdx);
                self.asm.cqo();
                self.asm.idiv(Rcx);
                // The machine rounds towards zero. A negative remainder shows that this was up.
                if op == IntOp::Divide {
                    self.asm.bit_test(Rdx, 63);
                    self.asm.alu_immediate(Alu::Sbb, Qword, Rax, 0);
                } else {
                    self.asm.lea(Qword, Rax, Rdx.at(0).indexed(Rcx, 1));
                    self.asm.test(Rdx, Rdx);
                    self.asm.cmov(Condition::GreaterOrEqual, Rax, Rdx);
                }
                self.asm.mov(Rdx, to);
                self.asm.mov(to, Rax);
            }
        }
    }

    /// A fixnum is twice its number plus one, so the machine's overflow is the fixnum's.
    fn fixnum(&mut self, op: FixnumOp, to: Reg, a: Val, b: Val, overflow: EdgeId) {
        let alu = if op == FixnumOp::Add { Alu::Add } else { Alu::Sub };
        self.copy(to, a);
        if let (FixnumOp::Add | FixnumOp::Sub, Some(tagged)) = (op, self.immediate(b)) {
            self.asm.alu_immediate(alu, Qword, to, tagged - 1);
            return self.leave_if(Overflow, overflow);
        }
        let b = self.register(b, Rcx);
        self.asm.lea(Qword, Rcx, b.at(-1));
        if op == FixnumOp::Mul {
            self.asm.shift(Shift::Sar, to, 1);
            self.asm.imul(to, Rcx);
            self.leave_if(Overflow, overflow);
            self.asm.alu_immediate(Alu::Or, Qword, to, 1);
        } else {
            self.asm.alu(alu, to, Rcx);
            self.leave_if(Overflow, overflow);
        }
    }

    /// A flonum is a double rotated left by three, with the tag over two exponent bits that the third implies.
    fn unbox_flonum(&mut self, to: Xmm, flonum: Val) {
        const ZERO_DECODED: i64 = (FLONUM_ZERO - 1).rotate_right(3) as i64;
        self.copy(Rax, flonum);
        self.asm.bit_test(Rax, 63);
        self.asm.alu_immediate(Alu::Sbb, Qword, Rax, 0);
        self.asm.shift(Shift::Ror, Rax, 3);
        self.asm.mov_immediate(Rcx, ZERO_DECODED);
        self.asm.alu(Alu::Xor, Rcx, Rax);
        self.asm.cmov(Equal, Rax, Rcx);
        self.asm.bits_to_double(to, Rax);
    }

    /// A double is a flonum if its exponent starts with 011 or 100, but for the one pattern that stands for zero.
    fn box_float(&mut self, to: Reg, double: Val, safepoint: Safepoint) {
        let [rare, flonum, done] = [(); 3].map(|()| self.asm.near_label());
        let double = self.float(double, Xmm(0));
        self.asm.double_to_bits(to, double);
        self.asm.shift(Shift::Rol, to, 4);
        self.asm.alu_immediate(Alu::Sub, Qword, to, 0b011);
        self.asm.jump_if(Equal, rare);
        self.asm.test_immediate(Byte, to, 0b110);
        self.asm.jump_if(Equal, flonum);

        self.asm.bind(rare);
        self.asm.double_to_bits(Rax, double);
        self.asm.mov_immediate(Rcx, i64::from(safepoint.pc.0) << 16 | i64::from(safepoint.stored));
        self.asm.call(self.routines.box_float.0);
        self.asm.mov(to, Rax);
        self.asm.jump(done);

        self.asm.bind(flonum);
        self.asm.alu_immediate(Alu::Xor, Qword, to, 0b101);
        self.asm.shift(Shift::Ror, to, 1);
        self.asm.bind(done);
    }
}

fn size(width: Width) -> Size {
    match width {
        Width::Byte => Byte,
        Width::Half => Dword,
        Width::Word => Qword,
    }
}
