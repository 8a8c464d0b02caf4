//! The macro assembler: the operations that every machine implements, each in a few instructions at most.

use crate::branch::Branch;
use crate::operand::{Arithmetic, Condition, FloatRegister, MachineOperand, Pointer, Register};
use crate::target::{CodeOffset, Fixed, JumpTarget, Label};
use ir::{Comparison, FloatOp, Width};

/// Makes machine code from operations that name no machine.
///
/// A comparison or a test leaves an *outcome*, which a [`Condition`] asks about. Moves, loads, stores, addresses and jumps
/// keep the outcome, and all else may change it. An operation changes no register but those that it names.
pub trait MacroAssembler: Sized {
    /// The bytes that one prefetch brings in.
    const CACHE_LINE: i32;
    /// How many `Value` registers, from the first, a C function need not preserve.
    const VOLATILE_VALUES: usize;
    /// Words of the entry frame that are free for the entry routine's own use.
    const ENTRY_WORDS: [Pointer; 2];
    /// The first of ten more, in a row.
    const ENTRY_RECORD: Pointer;
    /// The bytes before it that are free too. They have room for the C library's `jmp_buf`, if C has no shorter one.
    const ENTRY_RECORD_HEADROOM: i32;
    /// The stack pointer, from `EntryFrame`, as the native frame that the entry routine calls starts.
    const OUTERMOST_FRAME: i32;

    // The buffer.

    /// For code that will be at `origin` in the code space that starts at address `base`.
    fn new(base: usize, origin: CodeOffset) -> Self;
    /// A hint that about this many IR instructions are to come.
    fn reserve(&mut self, instructions: usize);
    fn position(&self) -> CodeOffset;
    fn finish(self) -> Vec<u8>;
    /// Fills at most a patch's worth of bytes with code that does nothing.
    fn pad(&mut self, bytes: usize);
    /// Pads to where a loop runs fastest, if that is cheap.
    fn align_loop(&mut self);

    // Moves.

    /// Emits nothing if the registers are the same.
    fn mov(&mut self, to: Register, from: Register);
    fn mov_immediate(&mut self, to: Register, immediate: i64);
    fn mov_if(&mut self, condition: Condition, to: Register, from: impl Into<MachineOperand>);
    /// Makes `(to, from)` moves as if all at once. It may change `T0`.
    fn mov_all(&mut self, moves: impl Iterator<Item = (Register, Register)>);
    /// A narrow load fills the rest of the register with zeros.
    fn load(&mut self, width: Width, to: Register, from: Pointer);
    /// Loads a half word before whatever is loaded later, as other threads see it.
    fn load_acquiring(&mut self, to: Register, from: Pointer);
    /// Storing a byte may change `T1`, so its address must not use that.
    fn store(&mut self, width: Width, to: Pointer, from: Register);
    fn store_immediate(&mut self, width: Width, to: Pointer, immediate: i32);
    /// Stores any word. It may change `scratch`, so its address must not use that.
    fn store_wide_immediate(&mut self, to: Pointer, immediate: i64, scratch: Register) {
        self.mov_immediate(scratch, immediate);
        self.store(Width::Word, to, scratch);
    }
    fn address_of(&mut self, to: Register, memory: Pointer);
    /// The label must be a far one.
    fn address_of_label(&mut self, to: Register, label: Label);
    fn prefetch(&mut self, memory: Pointer);

    // Arithmetic on words.

    /// `to = to op operand`. A shift or a rotation may change `T1`.
    fn compute(&mut self, op: Arithmetic, to: Register, operand: impl Into<MachineOperand>);
    /// `to = to op immediate`. Only a word can be shifted or rotated, and only in a register.
    fn compute_immediate(&mut self, op: Arithmetic, width: Width, to: impl Into<MachineOperand>, immediate: i32);
    /// Also leaves an outcome: `Sub` that of `compare`, `And` that of `test`, and `Add` and `Mul` only `Overflow`.
    fn compute_checked(&mut self, op: Arithmetic, to: Register, operand: impl Into<MachineOperand>);
    /// `compute_checked` with an immediate operand.
    fn compute_checked_immediate(&mut self, op: Arithmetic, to: Register, immediate: i32);
    /// Subtracts one if the outcome is `Below`.
    fn decrement_if_below(&mut self, register: Register);
    /// `to = T0 / T1`, rounded down. `T1` must be positive. It changes `T0`.
    fn divide(&mut self, to: Register);
    /// `to` is the remainder of what `divide` computes. It changes `T0`.
    fn modulo(&mut self, to: Register);

    // Comparisons and tests.

    fn compare(&mut self, a: Register, b: impl Into<MachineOperand>);
    /// A byte is compared only as unsigned.
    fn compare_immediate(&mut self, width: Width, a: impl Into<MachineOperand>, b: i32);
    fn compare_to_zero(&mut self, register: Register);
    /// The outcome is `Equal` if none of the mask's bits is set. Of memory, it reads only the first 32 bits.
    fn test(&mut self, operand: impl Into<MachineOperand>, mask: i64);
    /// `test` of the memory at any address.
    fn test_at(&mut self, address: usize, mask: u32);
    /// The outcome is `Equal` if the bits in `mask`, which are the lowest, are `tag`. It may change `T1`.
    fn test_low_bits(&mut self, register: Register, mask: u8, tag: u8);
    /// Takes one from the 32 bits at an address near the code, and compares the result to zero.
    fn count_down(&mut self, address: usize);

    // Doubles.

    /// Emits nothing if the registers are the same.
    fn mov_double(&mut self, to: FloatRegister, from: FloatRegister);
    fn load_double(&mut self, to: FloatRegister, from: Pointer);
    fn store_double(&mut self, to: Pointer, from: FloatRegister);
    fn bits_to_double(&mut self, to: FloatRegister, from: Register);
    fn double_to_bits(&mut self, to: Register, from: FloatRegister);
    fn word_to_double(&mut self, to: FloatRegister, from: Register);
    /// Rounds towards zero. NaN and what is out of range give the least word.
    fn double_to_word(&mut self, to: Register, from: FloatRegister);
    /// `to = to op operand`.
    fn compute_double(&mut self, op: FloatOp, to: FloatRegister, operand: FloatRegister);
    fn square_root(&mut self, register: FloatRegister);
    /// Returns the condition under which the comparison holds, which it never does for NaN. It may change `T0` and `F0`,
    /// so `b` must not be `F0`.
    fn compare_doubles(&mut self, comparison: Comparison, a: FloatRegister, b: FloatRegister) -> Condition;

    // Jumps and calls.

    /// A label that will be bound within one IR instruction's code of every jump that comes before it.
    fn near_label(&mut self) -> Label;
    fn far_label(&mut self) -> Label;
    fn bind(&mut self, label: Label);
    fn jump(&mut self, target: impl JumpTarget);
    fn jump_if(&mut self, condition: Condition, target: impl JumpTarget);
    /// `jump_if`, where nothing on either path asks about the outcome again. So the jump may take the place of its test.
    fn conclude_if(&mut self, condition: Condition, target: impl JumpTarget) {
        self.jump_if(condition, target);
    }
    /// Jumps, with the outcome `NotEqual`, if the register is zero or has any of the mask's bits.
    fn jump_unless_aligned_pointer(&mut self, register: Register, mask: u8, to: Label) {
        self.test(register, mask.into());
        self.jump_if(Condition::NotEqual, to);
        self.compare_immediate(Width::Word, register, 1);
        self.jump_if(Condition::Below, to);
    }
    /// Jumps to the address that the operand holds.
    fn jump_through(&mut self, pointer: impl Into<MachineOperand>);
    /// Jumps anywhere in the process. The code works at any address, and keeps a C function's arguments.
    fn jump_to_address(&mut self, address: usize);
    fn branch(&mut self, branch: Branch);
    /// Calls a shared routine, or the body of a frameless region. Within a patch's reach, the call is one.
    fn call(&mut self, routine: Fixed);
    /// Binds each label at a call of the routine, however far that is. They are a row of patches, whose start this returns.
    /// What comes before must not fall through.
    fn call_in_a_row(&mut self, routine: Fixed, labels: &[Label]) -> CodeOffset;
    /// Calls a shared routine from a function that C called, and that has made no frame.
    fn call_from_leaf(&mut self, routine: Fixed);
    /// Calls a C function anywhere in the process. It may change every register that C need not preserve.
    fn call_c(&mut self, address: usize);
    /// Returns from a routine or a C function that has made no frame, and no call but by `call_from_leaf`.
    fn ret(&mut self);

    // Frames on the machine's stack.

    /// Starts a function that C calls: saves what C expects to be preserved, and makes the entry frame, which has the spill
    /// slots of block versions. It keeps all arguments but the fourth.
    fn open_entry_frame(&mut self);
    /// Drops the entry frame and all the native frames above it, and returns `T0` and `SecondResult` to C.
    fn leave_entry_frame(&mut self);
    /// Calls a routine from the entry frame, and so makes the outermost native frame.
    fn call_outermost_frame(&mut self, routine: Fixed);
    /// Returns the condition under which the entry routine itself called the current native frame. It changes `T0`.
    fn is_outermost_frame(&mut self) -> Condition;
    /// Comes before a call that makes a native frame, and saves `Stack`. It may change `T0`.
    fn open_native_call(&mut self);
    /// Comes right after that call, and restores `Stack`. It may change `T1`.
    fn close_native_call(&mut self);
    /// Returns from the current native frame.
    fn leave_native_frame(&mut self);
    /// Starts the body of a frameless region, with this many bytes on the stack and its return address just past them.
    fn open_body_frame(&mut self, size: i32);
    /// Drops that frame, and returns.
    fn leave_body_frame(&mut self, size: i32);
    /// Drops the native frames above one whose stack pointer was this as it started. `EntryFrame` must be its entry
    /// frame. C's frames may be among those that are dropped. It changes `T1`.
    fn cut_back_to(&mut self, stack_pointer: Register);
    /// The bytes of the machine's stack that such a call takes: a power of two, and at most 64.
    fn native_call_size() -> u32;
    /// One of the entry frame's spill slots.
    fn shared_spill_slot(index: u8) -> Pointer;

    // The routines that save registers. The saved values are on the machine's stack, where a collector can see them.

    /// A routine that returns `function(T0, T1, Stack, Frame)`. It preserves the `Value` registers, and with `floats`
    /// those for doubles too.
    fn preserving_routine(&mut self, function: usize, floats: bool) -> Fixed;
    /// The routine that stubs call. It goes on, with all values in place, at the address that
    /// `function(Context, Stack, &SavedRegisters, &SpillArea)` returns.
    fn stub_routine(&mut self, function: usize) -> Fixed;
    /// The routine that a region's exits call. It calls `function(Context, Stack, &mut SavedRegisters, Frame)`, which must
    /// call `SavedRegisters::drop_frame`. That returns a value for `T0` and the address to go on at.
    fn deoptimization_routine(&mut self, function: usize) -> Fixed;
}
