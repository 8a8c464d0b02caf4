//! The code that all blocks share: the way in from the VM, the ways back out, and slow paths.

use super::Condition::{Above, BelowOrEqual, Equal, NotEqual};
use super::Reg::{R14, R15, Rax, Rbp, Rcx, Rdi, Rdx, Rsi, Rsp};
use super::Size::Qword;
use super::*;
use crate::{Callbacks, Fixed, Location, SPARE_SLOTS, UNIT_START_CODE, UNIT_START_PC};
use ir::Place;
use vm::abi::*;
use vm::{Heap, PAYLOAD_ADDRESS};

/// What C expects a function to preserve, besides `rbp`.
const PRESERVED: [Reg; 5] = [STACK, EC, FRAME, R14, R15];
/// Where `rsp` is, from `rbp`, in the native frame that the VM entered.
const OUTERMOST_FRAME: i32 = SPILL_START - 16;
/// Bytes between a frame's deepest stack slot and its control frame that leave room to call a C method.
pub(super) const FRAME_MARGIN: i32 = SPARE_SLOTS as i32 * WORD + 2 * CFP_SIZE;

#[derive(Clone, Copy, Debug)]
pub struct Routines {
    /// The address of the code region.
    pub region: usize,
    /// `jit_entry` for every ISEQ: `fn(ec, cfp) -> VALUE`. It declines a frame that has been started before.
    pub enter: Fixed,
    /// The same for a frame at any pc. It also returns whether the value is a throw's.
    pub resume: Fixed,
    /// Every stub calls this, which saves the registers and goes where `Callbacks::stub_hit` says.
    pub stub_hit: Fixed,
    /// Has the interpreter finish the current frame, then returns to its caller.
    pub interpret: Fixed,
    /// Drops the native frames, and has the interpreter finish them all.
    pub unwind: Fixed,
    pub throw: Fixed,
    /// A region's exits call this, which saves the registers and goes where `Callbacks::deopt` says.
    pub(super) deopt: Fixed,
    /// Runs `ec->cfp`, which the VM has pushed.
    pub(super) dispatch: Fixed,
    /// These take `rax` and `rcx`, and preserve the value registers: the second of each pair, the float ones too.
    pub(super) write_barrier: [Fixed; 2],
    pub(super) remember_env: [Fixed; 2],
    pub(super) allocate: [Fixed; 2],
    pub(super) box_float: Fixed,
}

/// What `Routines::stub_hit` leaves on the machine stack.
#[repr(C)]
pub struct SavedRegisters {
    floats: [u64; FLOAT_REGISTERS],
    values: [u64; REGISTERS],
    /// Just past the stub's call.
    pub return_address: usize,
}

impl SavedRegisters {
    /// The bits of a value at a region's exit. Its spill slots follow the saved registers.
    pub fn locate(&self, location: Location, spill_slots: &[u64], constants: &[u64]) -> u64 {
        match location {
            Location::Register(index) => self.values[usize::from(index)],
            Location::FloatRegister(index) => self.floats[usize::from(index)],
            Location::Spill(index) => spill_slots[usize::from(index)],
            Location::Constant(index) => constants[usize::from(index)],
        }
    }

    /// The bits of the value at `place`.
    pub fn read(&self, place: Place, spill_area: &[u64; SPILL_SLOTS]) -> u64 {
        match place {
            Place::Register(index) => self.values[usize::from(index)],
            Place::FloatRegister(index) => self.floats[usize::from(index)],
            Place::Spill(index) => spill_area[SPILL_SLOTS - 1 - usize::from(index)],
            Place::Constant(value) => value.bits(),
        }
    }
}

impl Routines {
    pub fn generate(asm: &mut Assembler, callbacks: Callbacks, heap: Option<Heap>) -> Self {
        let (leave, throw, unwind) = asm.ways_out();
        let dispatch = asm.dispatch(unwind, callbacks.locate);
        let (enter, resume) = asm.ways_in(dispatch, leave);
        Self {
            region: asm.region,
            enter,
            resume,
            stub_hit: asm.stub_hit(callbacks.stub_hit),
            interpret: asm.interpret(unwind, callbacks.interpret),
            unwind,
            throw,
            dispatch,
            deopt: asm.deopt(callbacks.deopt),
            write_barrier: [false, true].map(|floats| asm.write_barrier(floats, callbacks.write_barrier, heap)),
            allocate: [false, true].map(|floats| asm.preserving(floats, callbacks.allocate)),
            remember_env: [false, true].map(|floats| asm.preserving(floats, callbacks.remember_env)),
            box_float: asm.box_rare_float(callbacks.box_float),
        }
    }

    pub fn address(&self, routine: Fixed) -> usize {
        self.region + routine.0.0 as usize
    }
}

impl Assembler {
    fn here(&self) -> Fixed {
        Fixed(self.position())
    }

    /// The whole of the way in from the VM.
    fn ways_in(&mut self, dispatch: Fixed, leave: Fixed) -> (Fixed, Fixed) {
        let decline = self.here();
        self.mov_immediate(Rax, QUNDEF as i64);
        self.mov_immediate(Rdx, 0);
        self.ret();

        let enter = self.here();
        self.alu_immediate(Alu::Cmp, Qword, Rsi.at(CFP_JIT_RETURN.offset), 0);
        self.jump_if(NotEqual, decline);

        // Native code keeps to the first half of the machine stack. How much of that is left?
        let resume = self.here();
        self.load(Qword, Rax, Rdi.at(EC_MACHINE_STACK_SIZE.offset));
        self.shift(Shift::Shr, Rax, 1);
        self.alu(Alu::Add, Rax, Rsp);
        self.alu(Alu::Sub, Rax, Rdi.at(EC_MACHINE_STACK_START.offset));
        self.jump_if(BelowOrEqual, decline);

        self.push(Rbp);
        self.mov(Rbp, Rsp);
        self.start_chain();
        PRESERVED.into_iter().for_each(|register| self.push(register));
        self.mov(EC, Rdi);
        self.mov(Rdx, Rbp);
        self.alu(Alu::Sub, Rdx, Rax);

        // A native call takes over 64 bytes of the VM's stack. So by reserving what exceeds the calls that the
        // machine's has room for, one check at each call guards both stacks.
        self.alu(Alu::Sub, Rsi, Rsi.at(CFP_SP.offset));
        self.shift(Shift::Shl, Rax, (64 / chain::call_size()).ilog2() as u8);
        self.mov_immediate(Rcx, 0);
        self.alu(Alu::Sub, Rsi, Rax);
        self.cmov(BelowOrEqual, Rsi, Rcx);
        self.push(Rsi);

        self.lea(Qword, Rsp, Rbp.at(OUTERMOST_FRAME + 8));
        self.store(Qword, MACHINE_STACK_LIMIT, Rdx);
        self.call(dispatch.0);
        self.mov_immediate(Rdx, 0);
        self.jump(leave);
        (enter, resume)
    }

    fn ways_out(&mut self) -> (Fixed, Fixed, Fixed) {
        let leave = self.here();
        self.lea(Qword, Rsp, Rbp.at(-8 * PRESERVED.len() as i32));
        PRESERVED.into_iter().rev().for_each(|register| self.pop(register));
        self.end_chain();
        self.pop(Rbp);
        self.ret();

        let throw = self.here();
        self.mov_immediate(Rdx, 1);
        self.jump(leave);

        let unwind = self.here();
        self.mov_immediate(Rax, QUNDEF as i64);
        self.mov_immediate(Rdx, 0);
        self.jump(leave);
        (leave, throw, unwind)
    }

    fn dispatch(&mut self, unwind: Fixed, locate: usize) -> Fixed {
        let (start, search) = (self.here(), self.near_label());
        self.load(Qword, FRAME, EC.at(EC_CFP.offset));
        self.load(Qword, STACK, FRAME.at(CFP_SP.offset));
        self.load(Qword, Rax, FRAME.at(CFP_ISEQ.offset));
        self.load(Qword, Rax, Rax.at(ISEQ_BODY.offset));

        self.load(Size::Dword, Rcx, Rax.at(BODY_STACK_MAX.offset));
        self.lea(Qword, Rcx, STACK.at(FRAME_MARGIN).indexed(Rcx, 8));
        self.alu(Alu::Add, Rcx, RESERVE);
        self.alu(Alu::Cmp, FRAME, Rcx);
        self.jump_if(!Above, unwind);

        self.load(Qword, Rax, Rax.at(BODY_PAYLOAD.offset));
        self.alu_immediate(Alu::And, Qword, Rax, PAYLOAD_ADDRESS as i32);
        self.jump_if(Equal, search);
        self.load(Qword, Rcx, FRAME.at(CFP_PC.offset));
        self.alu(Alu::Cmp, Rcx, Rax.at(UNIT_START_PC));
        self.jump_if(NotEqual, search);
        self.jump_through(Rax.at(UNIT_START_CODE));

        self.bind(search);
        self.mov(Rdi, EC);
        self.call_address(locate);
        self.mov(STACK, Rdx);
        self.jump_through(Rax);
        start
    }

    fn interpret(&mut self, unwind: Fixed, interpret: usize) -> Fixed {
        let start = self.here();
        self.lea(Qword, Rax, Rbp.at(OUTERMOST_FRAME));
        self.alu(Alu::Cmp, Rsp, Rax);
        self.jump_if(Equal, unwind);
        self.mov(Rdi, EC);
        self.call_address(interpret);
        self.alu_immediate(Alu::Cmp, Qword, Rax, QUNDEF as i32);
        self.jump_if(Equal, unwind);
        self.load(Qword, FRAME, EC.at(EC_CFP.offset));
        self.ret();
        start
    }

    /// Puts these registers on the machine stack, where the collector sees them. After a call, an odd number of them
    /// leaves the stack aligned.
    fn save(&mut self, registers: &[Reg], floats: bool) {
        assert!(registers.len() % 2 == 1 && FLOAT_REGISTERS.is_multiple_of(2));
        registers.iter().rev().for_each(|&register| self.push(register));
        if floats {
            self.alu_immediate(Alu::Sub, Qword, Rsp, 8 * FLOAT_REGISTERS as i32);
            (0..FLOAT_REGISTERS as u8)
                .for_each(|index| self.store_double(Rsp.at(8 * i32::from(index)), float_register(index)));
        }
    }

    fn saving(&mut self, registers: &[Reg], floats: bool, body: impl FnOnce(&mut Self)) {
        self.save(registers, floats);
        body(self);
        if floats {
            (0..FLOAT_REGISTERS as u8)
                .for_each(|index| self.sse(Sse::Load, float_register(index), Rsp.at(8 * i32::from(index))));
            self.alu_immediate(Alu::Add, Qword, Rsp, 8 * FLOAT_REGISTERS as i32);
        }
        registers.iter().for_each(|&register| self.pop(register));
    }

    fn stub_hit(&mut self, stub_hit: usize) -> Fixed {
        let start = self.here();
        self.saving(&VALUE_REGISTERS, true, |asm| {
            asm.mov(Rdi, EC);
            asm.mov(Rsi, STACK);
            asm.mov(Rdx, Rsp);
            asm.lea(Qword, Rcx, Rbp.at(SPILL_START));
            asm.call_address(stub_hit);
            asm.store(Qword, Rsp.at(std::mem::offset_of!(SavedRegisters, return_address) as i32), Rax);
        });
        self.ret();
        start
    }

    /// The callback returns a value and where to go with it, and replaces the return address with the new `rsp`.
    fn deopt(&mut self, deopt: usize) -> Fixed {
        let start = self.here();
        self.save(&VALUE_REGISTERS, true);
        for (to, from) in C_ARGUMENTS.into_iter().zip([EC, STACK, Rsp, FRAME]) {
            self.mov(to, from);
        }
        self.call_address(deopt);
        self.load(Qword, Rsp, Rsp.at(std::mem::offset_of!(SavedRegisters, return_address) as i32));
        self.jump_through(Rdx);
        start
    }

    /// Outside incremental marking, the collector cares only if the parent, in `rax`, is old and the child is not.
    fn write_barrier(&mut self, floats: bool, barrier: usize, heap: Option<Heap>) -> Fixed {
        let call = self.preserving(floats, barrier);
        let Some(heap) = heap else { return call };
        let (start, done) = (self.here(), self.near_label());
        self.push(Rax);
        self.mov_immediate(Rax, heap.flags as i64);
        self.test_immediate(Size::Dword, Rax.at(0), COLLECTOR_MARKING as i32);
        self.pop(Rax);
        self.jump_if(NotEqual, call);
        self.test_immediate(Size::Byte, Rax.at(OBJECT_FLAGS.offset), OLD_GENERATION as i32);
        self.jump_if(Equal, done);
        self.test_immediate(Size::Byte, Rcx.at(OBJECT_FLAGS.offset), OLD_GENERATION as i32);
        self.jump_if(Equal, call);
        self.bind(done);
        self.ret();
        start
    }

    /// A routine that calls `function(rax, rcx, stack, frame)`.
    fn preserving(&mut self, floats: bool, function: usize) -> Fixed {
        let start = self.here();
        self.saving(&VALUE_REGISTERS[..REGISTERS - PRESERVED_REGISTERS], floats, |asm| {
            for (to, from) in C_ARGUMENTS.into_iter().zip([Rax, Rcx, STACK, FRAME]) {
                asm.mov(to, from);
            }
            asm.call_address(function);
        });
        self.ret();
        start
    }

    /// Boxes the double whose bits are in `rax`, when the usual rotation does not apply.
    fn box_rare_float(&mut self, box_float: usize) -> Fixed {
        let allocate = self.preserving(true, box_float);
        let start = self.here();
        self.test(Rax, Rax);
        self.jump_if(NotEqual, allocate);
        self.mov_immediate(Rax, FLONUM_ZERO as i64);
        self.ret();
        start
    }
}
