//! Machine code for each IR operation. `conditions` has tests and branches, and `calls` has calls.

use super::Condition::{Equal, Overflow};
use super::Reg::{Rax, Rcx, Rdx};
use super::Size::{Byte, Dword, Qword};
use super::region::RegionState;
use super::*;
use crate::allocate::Allocator;
use crate::registers::SCRATCH;
use crate::{Assembled, Branch, CodeOffset, Label, Linker};
use ir::{Address, Base, Exit, FixnumOp, FloatOp, Function, IntOp, Op, Place, Type, Val, Width};
use vm::abi::*;

/// Assembles a block version to run at `origin`. Code for `Terminator::Enter` ends without a jump.
pub fn assemble(function: &Function, origin: CodeOffset, routines: &Routines, linker: &mut dyn Linker) -> Assembled {
    let mut emitter = Emitter::new(function, Places::Block(Allocator::new(function)), origin, routines, linker);
    emitter.asm.bytes.reserve(8 * function.size());
    for (value, inst) in function.insts() {
        if emitter.allocator().is_emitted(value) {
            emitter.allocator().prepare(value);
            emitter.make_moves();
            emitter.op(value, &inst.op);
        }
    }
    emitter.allocator().prepare_terminator();
    emitter.make_moves();
    emitter.terminator(function.terminator());
    emitter.finish()
}

/// What knows where the current instruction's values are.
pub(super) enum Places<'a> {
    Block(Allocator<'a>),
    Region(RegionState),
}

pub(super) struct Emitter<'a> {
    pub asm: Assembler,
    pub function: &'a Function,
    pub places: Places<'a>,
    pub routines: &'a Routines,
    pub linker: &'a mut dyn Linker,
    pub branches: Vec<(CodeOffset, Branch)>,
}

impl<'a> Emitter<'a> {
    pub fn new(
        function: &'a Function,
        places: Places<'a>,
        origin: CodeOffset,
        routines: &'a Routines,
        linker: &'a mut dyn Linker,
    ) -> Self {
        Self { asm: Assembler::new(routines.region, origin), function, places, routines, linker, branches: Vec::new() }
    }

    pub fn finish(self) -> Assembled {
        Assembled { bytes: self.asm.finish(), branches: self.branches }
    }

    fn allocator(&mut self) -> &mut Allocator<'a> {
        let Places::Block(allocator) = &mut self.places else { unreachable!("this is a block version") };
        allocator
    }

    pub fn is_region(&self) -> bool {
        matches!(self.places, Places::Region(_))
    }

    /// `None` for a value that was dropped, or a constant that is no Ruby value.
    pub fn place(&self, value: Val) -> Option<Place> {
        match &self.places {
            Places::Block(allocator) => allocator.place(value),
            Places::Region(state) => state.places.iter().find(|(other, _)| *other == value).map(|&(_, place)| place),
        }
    }

    /// Whether a call that is hidden inside the current instruction must preserve float registers.
    pub fn holds_doubles(&self) -> bool {
        !matches!(&self.places, Places::Block(allocator) if !allocator.holds_doubles())
    }

    /// Block versions share the entry routine's slots. A region has its own, since it keeps values across calls.
    fn spill_slot(&self, index: u8) -> Mem {
        if self.is_region() { Reg::Rsp.at(WORD * i32::from(index)) } else { spill_slot(index) }
    }

    /// For `slow_path`.
    pub fn slow_label(&mut self) -> Label {
        if self.is_region() { self.asm.far_label() } else { self.asm.near_label() }
    }

    /// Code at `label` that then goes on here. A region has it after all its blocks.
    pub fn slow_path(&mut self, label: Label, path: impl FnOnce(&mut Assembler) + 'static) {
        let done = self.asm.near_label();
        if self.is_region() {
            self.region().slow_paths.push(Box::new(move |asm| {
                asm.bind(label);
                path(asm);
                asm.jump(done);
            }));
        } else {
            self.asm.jump(done);
            self.asm.bind(label);
            path(&mut self.asm);
        }
        self.asm.bind(done);
    }

    fn make_moves(&mut self) {
        for (to, from) in std::mem::take(&mut self.allocator().moves) {
            self.move_between(to, from);
        }
    }

    pub fn move_between(&mut self, to: Place, from: Place) {
        let word = |index| if Place::Register(index) == SCRATCH[0] { Rax } else { value_register(index) };
        let float = |index| if Place::FloatRegister(index) == SCRATCH[1] { Xmm(0) } else { float_register(index) };
        match (to, from) {
            (Place::Register(to), Place::Register(from)) => self.asm.mov(word(to), word(from)),
            (Place::Register(to), Place::Spill(from)) => self.asm.load(Qword, word(to), self.spill_slot(from)),
            (Place::Spill(to), Place::Register(from)) => self.asm.store(Qword, self.spill_slot(to), word(from)),
            (Place::FloatRegister(to), Place::FloatRegister(from)) => self.asm.mov_double(float(to), float(from)),
            (Place::FloatRegister(to), Place::Spill(from)) => self.asm.sse(Sse::Load, float(to), self.spill_slot(from)),
            (Place::Spill(to), Place::FloatRegister(from)) => self.asm.store_double(self.spill_slot(to), float(from)),
            _ => unreachable!("no move from {from:?} to {to:?}"),
        }
    }

    pub fn immediate(&self, value: Val) -> Option<i32> {
        self.function.constant(value)?.bits().try_into().ok()
    }

    /// The register that the allocator gave `value`.
    pub fn own(&self, value: Val) -> Reg {
        match self.place(value) {
            Some(Place::Register(index)) => value_register(index),
            place => unreachable!("{value:?} is at {place:?}"),
        }
    }

    fn own_float(&self, value: Val) -> Xmm {
        match self.place(value) {
            Some(Place::FloatRegister(index)) => float_register(index),
            place => unreachable!("{value:?} is at {place:?}"),
        }
    }

    /// A register that holds `value`: `scratch`, if it is a constant. Leaves the flags alone.
    pub fn register(&mut self, value: Val, scratch: Reg) -> Reg {
        match (self.function.constant(value), self.place(value)) {
            (Some(constant), _) => self.asm.mov_immediate(scratch, constant.bits()),
            (_, Some(Place::Spill(index))) => self.asm.load(Qword, scratch, self.spill_slot(index)),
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
        match (self.function.constant(value), self.place(value)) {
            (Some(constant), _) => {
                self.asm.mov_immediate(Rax, constant.bits());
                self.asm.bits_to_double(scratch, Rax);
            }
            (_, Some(Place::Spill(index))) => self.asm.sse(Sse::Load, scratch, self.spill_slot(index)),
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

    pub fn op(&mut self, result: Val, op: &Op) {
        match *op {
            Op::Param(_) | Op::Phi | Op::Const(_) | Op::LoopEntry(..) => unreachable!("takes no code"),
            Op::Copy(constant) => self.place_constant(result, constant),
            Op::Tag(word) => {
                let word = self.register(word, Rax);
                self.asm.lea(Qword, self.own(result), word.at(1).indexed(word, 1));
            }
            Op::BoxFlonum(a, exit) => self.box_flonum(self.own(result), a, exit),
            Op::New(blank, safepoint) => self.new_object(self.own(result), blank, safepoint),
            Op::Reshape(object, _, shape) => {
                let object = self.register(object, Rax);
                self.asm.store_immediate(Dword, object.at(OBJECT_SHAPE.offset), shape.bits() as i32);
                if shape.is_frozen() {
                    self.asm.alu_immediate(Alu::Or, Dword, object.at(OBJECT_FLAGS.offset), FROZEN as i32);
                }
            }
            Op::Checkpoint(exit) => self.checkpoint(exit),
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
                let (to, b) = (self.own_float(result), self.float(b, Xmm(1)));
                self.copy_float(to, a);
                match op {
                    FloatOp::Add => self.asm.sse(Sse::Add, to, b),
                    FloatOp::Sub => self.asm.sse(Sse::Sub, to, b),
                    FloatOp::Mul => self.asm.sse(Sse::Mul, to, b),
                    FloatOp::Div => self.asm.sse(Sse::Div, to, b),
                    FloatOp::And | FloatOp::Xor => self.asm.mask_double(op == FloatOp::Xor, to, b),
                }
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
            Op::ShowFrame(depth) => self.show_frame(depth),
            Op::Call(callee, ref arguments) => {
                self.call_c(callee.address, arguments);
                match self.function[result].ty {
                    Type::NOTHING => {}
                    Type::DOUBLE => self.asm.mov_double(self.own_float(result), Xmm(0)),
                    _ => self.asm.mov(self.own(result), Rax),
                }
            }
            Op::CallRuby { depth, base, entry } => self.call_ruby(self.own(result), depth, base, entry),
            Op::FinishCall(started, depth) => self.finish_call(self.own(result), started, depth),
        }
    }

    fn place_constant(&mut self, result: Val, constant: Val) {
        match (self.place(result), self.immediate(constant)) {
            (Some(Place::Spill(index)), Some(immediate)) => {
                self.asm.store_immediate(Qword, self.spill_slot(index), immediate)
            }
            (Some(Place::Spill(index)), None) => {
                self.copy(Rax, constant);
                self.asm.store(Qword, self.spill_slot(index), Rax);
            }
            (Some(Place::FloatRegister(index)), _) => self.copy_float(float_register(index), constant),
            _ => self.copy(self.own(result), constant),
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
        let mut from = self.register(value, Rcx);
        if size == Byte {
            self.asm.mov(Rcx, from);
            from = Rcx;
        }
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
    fn fixnum(&mut self, op: FixnumOp, to: Reg, a: Val, b: Val, overflow: Option<Exit>) {
        let step = self
            .immediate(b)
            .and_then(|tagged| if op == FixnumOp::Add { Some(tagged - 1) } else { 1_i32.checked_sub(tagged) });
        match (op, overflow, step) {
            (FixnumOp::Add | FixnumOp::Sub, None, Some(step)) => {
                let a = self.register(a, Rax);
                self.asm.lea(Qword, to, a.at(step));
            }
            (FixnumOp::Add, None, None) => {
                let (a, b) = (self.register(a, Rax), self.register(b, Rcx));
                self.asm.lea(Qword, to, a.at(-1).indexed(b, 1));
            }
            _ => {
                self.flag_overflow(op, to, a, b);
                overflow.into_iter().for_each(|exit| self.leave_if(Overflow, exit));
                if op == FixnumOp::Mul {
                    self.asm.alu_immediate(Alu::Or, Qword, to, 1);
                }
            }
        }
    }

    /// Leaves a product without its tag. `to` may be either operand's register.
    pub fn flag_overflow(&mut self, op: FixnumOp, to: Reg, a: Val, b: Val) {
        let alu = if op == FixnumOp::Add { Alu::Add } else { Alu::Sub };
        if let (FixnumOp::Add | FixnumOp::Sub, Some(tagged)) = (op, self.immediate(b)) {
            self.copy(to, a);
            return self.asm.alu_immediate(alu, Qword, to, tagged - 1);
        }
        let b = self.register(b, Rcx);
        self.asm.lea(Qword, Rcx, b.at(-1));
        self.copy(to, a);
        if op == FixnumOp::Mul {
            self.asm.shift(Shift::Sar, to, 1);
            self.asm.imul(to, Rcx);
        } else {
            self.asm.alu(alu, to, Rcx);
        }
    }
}

fn size(width: Width) -> Size {
    match width {
        Width::Byte => Byte,
        Width::Half => Dword,
        Width::Word => Qword,
    }
}
