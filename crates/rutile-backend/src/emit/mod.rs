//! The emitter: from IR whose values have places to macro assembler operations. It names no machine.
//!
//! This file finds each instruction's operands. `ops` has the plain operations, `branches` the tests and the ways out of a
//! block version, `region` what only a region has, and `frameless` the calls that one makes of itself.

mod branches;
mod frameless;
mod ops;
mod region;

use arrayvec::ArrayVec;
use region::RegionEmission;
pub use region::{RegionExits, assemble_region};

use crate::allocate::BlockAllocator;
use crate::branch::Branch;
use crate::interface::MacroAssembler;
use crate::machine::{Masm, REGISTERS};
use crate::operand::FloatRegister::F0;
use crate::operand::Register::{Context, Frame, Stack, StackPointer, T0, T1};
use crate::operand::{Condition, FloatRegister, Pointer, Register};
use crate::registers::SCRATCH;
use crate::target::{CodeOffset, Fixed, Label, Patchable, SideExit};
use ir::Width::Word;
use ir::{Address, Base, Edge, FrameState, Frameless, Function, Op, Place, Predicate, Reason, Val};

const SPILL_SLOT_SIZE: usize = size_of::<u64>();

/// Says where a function's edges lead.
pub trait Linker {
    /// For an edge to the interpreter.
    fn exit(&mut self, reason: Reason, edge: &Edge, state: FrameState<Place>) -> SideExit;
    /// For any other edge.
    fn link(&mut self, edge: &Edge, state: FrameState<Place>) -> Patchable;
    /// Whether to leave out the `guard` or the `deopt` for this reason, as a fault for the fuzzer to find.
    fn omits(&self, reason: Reason, kind: &str) -> bool;
}

/// Emits what depends on the layout of Ruby's values, objects and frames, in macro assembler operations.
pub trait Expander {
    fn op(&self, emitter: &mut Emitter, result: Val, op: &Op);
    /// Leaves an outcome, and returns the condition under which the predicate holds.
    fn predicate(&self, emitter: &mut Emitter, predicate: Predicate) -> Condition;
    /// Leaves the frame, and returns `T0`.
    fn return_value(&self, masm: &mut Masm);
    /// Throws what is on top of the stack, in the way that `T0` says.
    fn throw_value(&self, masm: &mut Masm);
    /// Calls the body of a frameless region for the current frame, and leaves that with the result. Each call of the body
    /// takes `call_size` bytes of the machine's stack.
    fn enter_frameless(&self, masm: &mut Masm, frameless: Frameless, body: Fixed, call_size: usize);
    /// The routine that a region's exits call.
    fn deoptimization_routine(&self) -> Fixed;
}

/// Machine code that is ready to be copied to where it was assembled for.
#[derive(Debug)]
pub struct Assembled {
    pub bytes: Vec<u8>,
    pub branches: Vec<(CodeOffset, Branch)>,
}

/// Assembles a block version. Code for `Terminator::Enter` ends without a jump.
pub fn assemble(function: &Function, masm: Masm, expander: &dyn Expander, linker: &mut dyn Linker) -> Assembled {
    let mut emitter = Emitter::new(function, Places::Block(BlockAllocator::new(function)), masm, expander, linker);
    emitter.masm.reserve(function.size());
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
enum Places<'a> {
    Block(BlockAllocator<'a>),
    Region(RegionEmission),
}

/// Emits one block version or one region. What is public is for an [`Expander`].
pub struct Emitter<'a> {
    pub masm: Masm,
    pub function: &'a Function,
    places: Places<'a>,
    expander: &'a dyn Expander,
    linker: &'a mut dyn Linker,
    branches: Vec<(CodeOffset, Branch)>,
}

impl<'a> Emitter<'a> {
    fn new(
        function: &'a Function,
        places: Places<'a>,
        masm: Masm,
        expander: &'a dyn Expander,
        linker: &'a mut dyn Linker,
    ) -> Self {
        Self { masm, function, places, expander, linker, branches: Vec::new() }
    }

    fn finish(self) -> Assembled {
        Assembled { bytes: self.masm.finish(), branches: self.branches }
    }

    fn allocator(&mut self) -> &mut BlockAllocator<'a> {
        let Places::Block(allocator) = &mut self.places else { unreachable!("this is a block version") };
        allocator
    }

    pub fn is_region(&self) -> bool {
        matches!(self.places, Places::Region(_))
    }

    /// `None` for a value that was dropped, or a constant that no frame can hold.
    fn place(&self, value: Val) -> Option<Place> {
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
    fn spill_slot(&self, index: u8) -> Pointer {
        if self.is_region() {
            StackPointer.at(SPILL_SLOT_SIZE as i32 * i32::from(index))
        } else {
            Masm::shared_spill_slot(index)
        }
    }

    /// A label that reaches wherever `slow_path` puts its code.
    pub fn slow_label(&mut self) -> Label {
        if self.is_region() { self.masm.far_label() } else { self.masm.near_label() }
    }

    /// Code at `label` that then goes on here. A region has it after all its blocks.
    pub fn slow_path(&mut self, label: Label, path: impl FnOnce(&mut Masm) + 'static) {
        let done = self.masm.near_label();
        if self.is_region() {
            self.region().slow_paths.push(Box::new(move |masm| {
                masm.bind(label);
                path(masm);
                masm.jump(done);
            }));
        } else {
            self.masm.jump(done);
            self.masm.bind(label);
            path(&mut self.masm);
        }
        self.masm.bind(done);
    }

    fn make_moves(&mut self) {
        for (to, from) in std::mem::take(&mut self.allocator().moves) {
            self.move_between(to, from);
        }
    }

    fn move_between(&mut self, to: Place, from: Place) {
        let word = |index| if Place::Register(index) == SCRATCH[0] { T0 } else { Register::Value(index) };
        let float = |index| if Place::FloatRegister(index) == SCRATCH[1] { F0 } else { FloatRegister::Value(index) };
        match (to, from) {
            (Place::Register(to), Place::Register(from)) => self.masm.mov(word(to), word(from)),
            (Place::Register(to), Place::Spill(from)) => self.masm.load(Word, word(to), self.spill_slot(from)),
            (Place::Spill(to), Place::Register(from)) => self.masm.store(Word, self.spill_slot(to), word(from)),
            (Place::FloatRegister(to), Place::FloatRegister(from)) => self.masm.mov_double(float(to), float(from)),
            (Place::FloatRegister(to), Place::Spill(from)) => self.masm.load_double(float(to), self.spill_slot(from)),
            (Place::Spill(to), Place::FloatRegister(from)) => self.masm.store_double(self.spill_slot(to), float(from)),
            (Place::Spill(to), Place::Spill(from)) => {
                self.masm.load(Word, T1, self.spill_slot(from));
                self.masm.store(Word, self.spill_slot(to), T1);
            }
            _ => unreachable!("no move from {from:?} to {to:?}"),
        }
    }

    /// `None` unless the value is a small constant.
    pub fn immediate(&self, value: Val) -> Option<i32> {
        self.function.constant(value)?.bits().try_into().ok()
    }

    /// The register that the allocator gave `value`.
    pub fn own(&self, value: Val) -> Register {
        match self.place(value) {
            Some(Place::Register(index)) => Register::Value(index),
            place => unreachable!("{value:?} is at {place:?}"),
        }
    }

    /// The register that the allocator gave a double.
    pub fn own_float(&self, value: Val) -> FloatRegister {
        match self.place(value) {
            Some(Place::FloatRegister(index)) => FloatRegister::Value(index),
            place => unreachable!("{value:?} is at {place:?}"),
        }
    }

    /// A register that holds `value`: `scratch`, if it is a constant or is spilled. Keeps the outcome.
    pub fn register(&mut self, value: Val, scratch: Register) -> Register {
        match (self.function.constant(value), self.place(value)) {
            (Some(constant), _) => self.masm.mov_immediate(scratch, constant.bits()),
            (_, Some(Place::Spill(index))) => self.masm.load(Word, scratch, self.spill_slot(index)),
            _ => return self.own(value),
        }
        scratch
    }

    pub fn copy(&mut self, to: Register, value: Val) {
        let from = self.register(value, to);
        self.masm.mov(to, from);
    }

    /// A register that holds a double: `scratch`, if it is a constant or is spilled. A constant passes through `T0`.
    pub fn float(&mut self, value: Val, scratch: FloatRegister) -> FloatRegister {
        match (self.function.constant(value), self.place(value)) {
            (Some(constant), _) => {
                self.masm.mov_immediate(T0, constant.bits());
                self.masm.bits_to_double(scratch, T0);
            }
            (_, Some(Place::Spill(index))) => self.masm.load_double(scratch, self.spill_slot(index)),
            _ => return self.own_float(value),
        }
        scratch
    }

    fn copy_float(&mut self, to: FloatRegister, value: Val) {
        let from = self.float(value, to);
        self.masm.mov_double(to, from);
    }

    /// The memory at an address. A constant base passes through `T0`, and a large constant index through `T1`.
    fn memory(&mut self, address: Address) -> Pointer {
        let base = match address.base {
            Base::Ec => Context,
            Base::Frame => Frame,
            Base::Stack => Stack,
            Base::Value(value) => self.register(value, T0),
        };
        let Some((index, scale)) = address.index else { return base.at(address.offset) };
        match self.immediate(index).and_then(|index| index.checked_mul(scale.into())?.checked_add(address.offset)) {
            Some(offset) => base.at(offset),
            None => base.at(address.offset).indexed(self.register(index, T1), scale),
        }
    }

    /// Puts the values in the registers, as if all at once.
    fn fill(&mut self, wanted: impl Iterator<Item = (Val, Register)>) {
        let (from_registers, from_elsewhere): (Vec<_>, Vec<_>) =
            wanted.partition(|&(value, _)| matches!(self.place(value), Some(Place::Register(_))));
        let moves: ArrayVec<_, REGISTERS> =
            from_registers.into_iter().map(|(value, to)| (to, self.own(value))).collect();
        self.masm.mov_all(moves.into_iter());
        from_elsewhere.into_iter().for_each(|(value, to)| self.copy(to, value));
    }

    /// Puts the values where the code that comes next expects them.
    fn enter(&mut self, moves: impl Iterator<Item = (Val, Place)>) {
        self.fill(moves.map(|(value, place)| match place {
            Place::Register(index) => (value, Register::Value(index)),
            _ => unreachable!("a shared block takes values only in registers"),
        }));
    }
}
