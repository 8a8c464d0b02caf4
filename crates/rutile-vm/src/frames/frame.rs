//! Execution contexts and their control frames.

use crate::abi::*;
use crate::handles::{BlockHandler, ControlFrame, Ec, Env, Iseq, Pc, Record, Value};
use crate::sys;

/// What a frame starts with.
#[derive(Clone, Copy)]
pub struct FrameStart {
    pub iseq: Iseq,
    pub receiver: Value,
    /// The method entry, the lexical scope, or `false`.
    pub owner: Value,
    /// The block handler, or the tagged parent environment.
    pub special: u64,
    pub flags: u64,
}

/// The last words of an environment: its method entry or scope, its block handler or parent, and its flags.
type EnvWords = [u64; ENV_WORDS as usize];
const _: () = assert!(ENV_METHOD.offset == -2 * WORD && ENV_SPECIAL.offset == -WORD && ENV_FLAGS.offset == 0);

impl Ec {
    pub fn frame(self) -> ControlFrame {
        self.get(EC_CFP)
    }

    /// The nearest frame that runs bytecode.
    pub fn ruby_frame(self) -> Option<ControlFrame> {
        self.frame().ruby_from_here()
    }

    pub fn is_interrupted(self) -> bool {
        self.get(EC_INTERRUPT_FLAG) & !self.get(EC_INTERRUPT_MASK) != 0
    }

    #[inline]
    pub fn machine_stack(self) -> std::ops::Range<usize> {
        let start = self.get(EC_MACHINE_STACK_START);
        start.wrapping_sub(self.get(EC_MACHINE_STACK_SIZE))..start
    }

    /// Whether this code is running in the half of the machine stack that native code may use.
    #[inline]
    pub fn has_machine_stack_to_spare(self) -> bool {
        let (stack, here) = (self.machine_stack(), 0);
        &raw const here as usize > stack.start.midpoint(stack.end)
    }

    /// Pushes a frame whose locals are nil and start at `locals`, without a check of the stack. A C frame has no ISEQ.
    ///
    /// # Safety
    /// The stack must have room, and hold values up to `locals`. A frame with an ISEQ needs its pc set.
    #[inline]
    pub unsafe fn push_bare_frame(
        self,
        iseq: Option<Iseq>,
        receiver: Value,
        env: EnvWords,
        locals: *mut Value,
    ) -> ControlFrame {
        // SAFETY: the caller's promise.
        self.show(unsafe { self.write_bare_frame(iseq, receiver, env, locals) })
    }

    /// Makes a frame that is whole the current one. A signal handler may look at any moment.
    #[inline]
    pub(crate) fn show(self, frame: ControlFrame) -> ControlFrame {
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        self.set(EC_CFP, frame);
        frame
    }

    /// `push_bare_frame`, but for making it current.
    #[inline]
    pub(crate) unsafe fn write_bare_frame(
        self,
        iseq: Option<Iseq>,
        receiver: Value,
        env: EnvWords,
        locals: *mut Value,
    ) -> ControlFrame {
        let (frame, count) = (self.frame().callee(), iseq.map_or(0, Iseq::local_count));
        // SAFETY: the caller's promise.
        unsafe {
            (0..count).for_each(|index| locals.add(index).write(Value::NIL));
            locals.add(count).cast::<EnvWords>().write(env);
            let base = locals.add(count + ENV_WORDS as usize) as usize;
            (frame.address() as *mut u8).write_bytes(0, CFP_SIZE as usize);
            iseq.inspect(|&iseq| frame.set(CFP_ISEQ, iseq));
            frame.set(CFP_SP, base);
            frame.set(CFP_SELF, receiver);
            frame.set(CFP_EP, Env::at(base - WORD as usize).unwrap_unchecked());
            frame.set(CFP_JIT_RETURN, super::INLINED);
        }
        frame
    }

    /// Fires the `c_return` event of a C method that has turned on a hook for it.
    ///
    /// # Safety
    /// Nothing may have run since its frame was popped, and its result must be on top of the stack. The hook may raise.
    pub unsafe fn fire_owed_return(self) {
        let frame = self.frame();
        // SAFETY: the caller's promise. The VM puts the result back.
        unsafe {
            let result = frame.peek(0);
            frame.set_sp(frame.sp().sub(1));
            self.set(EC_CFP, frame.callee());
            sys::rb_full_cfunc_return(self, result);
        }
    }

    /// Pops a C frame as the VM does, firing its `c_return` event. One that a break leaves has no result.
    /// Whoever pops it again finds a frame that does not end the VM's loop.
    ///
    /// # Safety
    /// The current frame must be a C method's. A hook may raise.
    #[inline]
    pub unsafe fn return_from_c(self, result: Option<Value>) {
        if self.listens_for(EVENT_C_CALL_OR_RETURN) {
            // SAFETY: the caller's promise.
            unsafe { self.return_from_c_with_event(result) }
        } else {
            self.set(EC_CFP, self.frame().below());
        }
    }

    #[cold]
    unsafe fn return_from_c_with_event(self, result: Option<Value>) {
        static PLAIN_FLAGS: u64 = FRAME_CFUNC | FRAME_C | ENV_LOCAL;
        let (frame, caller) = (self.frame(), self.frame().below());
        frame.set(CFP_PC, 0);
        // SAFETY: the caller's promise. The VM pushes the result, which is taken back; the flags are only read.
        unsafe {
            if let Some(result) = result {
                sys::rb_full_cfunc_return(self, result);
                caller.set_sp(caller.sp().sub(1));
            } else {
                sys::rb_vm_pop_cfunc_frame();
            }
            frame.set(CFP_EP, Env::at(&raw const PLAIN_FLAGS as usize).unwrap_unchecked());
        }
    }

    /// Pushes a frame whose first `argc` locals are on top of the stack. False if the stack is full.
    ///
    /// # Safety
    /// The code must take those values as they are, as its first parameters.
    #[inline]
    pub unsafe fn push_frame(self, new: FrameStart, argc: usize) -> bool {
        let (caller, iseq) = (self.frame(), new.iseq);
        let (frame, locals) = (caller.callee(), caller.sp().wrapping_sub(argc));
        let base = locals.wrapping_add(iseq.local_count() + ENV_WORDS as usize);
        if base.wrapping_add(iseq.stack_max()) as usize + CFP_SIZE as usize >= frame.address() {
            return false;
        }
        // SAFETY: the stack has room for the locals, and the environment ends just below `base`.
        let env = unsafe {
            (argc..iseq.local_count()).for_each(|index| locals.add(index).write(Value::NIL));
            Env::at(base.sub(1) as usize).unwrap_unchecked()
        };
        env.set(ENV_METHOD, new.owner);
        env.set(ENV_SPECIAL, new.special);
        env.set(ENV_FLAGS, new.flags);
        caller.set(CFP_SP, locals as usize);
        frame.set(CFP_PC, iseq.address_of(Pc::START));
        frame.set(CFP_SP, base as usize);
        frame.set(CFP_ISEQ, iseq);
        frame.set(CFP_SELF, new.receiver);
        frame.set(CFP_EP, env);
        frame.set(CFP_BLOCK_CODE, 0);
        frame.set(CFP_JIT_RETURN, 0);
        self.show(frame);
        true
    }
}

impl ControlFrame {
    #[inline]
    pub(crate) fn callee(self) -> Self {
        // SAFETY: the VM keeps room for one more frame.
        unsafe { Self::at(self.address() - CFP_SIZE as usize).unwrap_unchecked() }
    }

    /// The next frame down. This panics for a dummy, which may be the last.
    #[inline]
    pub fn caller(self) -> Self {
        assert!(!self.is_dummy());
        self.below()
    }

    /// A thread or a fiber starts with such a frame, and `load` has one while it reads a file.
    #[inline]
    pub fn is_dummy(self) -> bool {
        self.env().kind() == FRAME_DUMMY
    }

    /// The place of its caller, which is past the end of the stack for the first frame.
    pub(super) fn below(self) -> Self {
        // SAFETY: each caller stops at the end of the stack, or has a frame that runs code.
        unsafe { Self::at(self.address() + CFP_SIZE as usize).unwrap_unchecked() }
    }

    /// The nearest frame below that runs bytecode.
    pub fn ruby_caller(self) -> Option<Self> {
        (!self.is_dummy()).then(|| self.below().ruby_from_here())?
    }

    /// The first frame that runs bytecode, from this one down to the dummy that a thread or a fiber starts with.
    fn ruby_from_here(self) -> Option<Self> {
        let frames = std::iter::successors(Some(self), |frame| Some(frame.below()));
        frames.take_while(|frame| !frame.is_dummy()).find(|frame| !frame.is_c())
    }

    /// The frame that is `depth` calls deeper.
    ///
    /// # Safety
    /// That frame must exist.
    #[inline]
    pub unsafe fn inner(self, depth: u8) -> Self {
        (0..depth).fold(self, |frame, _| frame.callee())
    }

    pub fn is_c(self) -> bool {
        self.env().has(FRAME_C)
    }

    /// Whether a backtrace has a line for it. A block that is written in C has none.
    pub(crate) fn is_listed(self) -> bool {
        self.get(CFP_PC) != 0 || self.env().get(ENV_FLAGS) & FRAME_KIND == FRAME_CFUNC
    }

    /// Whether a `return` may end this frame from a block or a `rescue`. If the frame also ends a loop of the
    /// interpreter, its return event then has no value. So it must end one only where the VM's would.
    pub fn may_be_left_by_throw(self) -> bool {
        (self.env().has(ENV_LOCAL) || self.env().has(FRAME_LAMBDA)) && self.iseq().may_be_left_by_throw()
    }

    /// Has the interpreter run this code if it returns to a C frame, or nothing if it is zero.
    ///
    /// # Safety
    /// The code must be from `private_call`.
    pub unsafe fn set_private_pc(self, code: usize) {
        self.set(CFP_PC, code);
    }

    /// Whether it is a C frame that has been given this code.
    #[inline]
    pub fn has_private_pc(self, code: usize) -> bool {
        self.get(CFP_PC) == code
    }

    /// `set_private_pc`, for a frame that native code has pushed for a plain call of a C method.
    ///
    /// # Safety
    /// As for that.
    #[inline]
    pub unsafe fn start_private_code(self, code: usize) {
        // A profiler reads this word of a C frame that has a pc.
        self.mark_started();
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        self.set(CFP_PC, code);
    }

    /// # Safety
    /// The frame's code must expect such a receiver.
    pub unsafe fn set_receiver(self, receiver: Value) {
        self.set(CFP_SELF, receiver);
    }

    /// The frame's code. This panics for a C frame, which has no ISEQ.
    #[inline]
    pub fn iseq(self) -> Iseq {
        assert!(!self.is_c());
        self.get(CFP_ISEQ)
    }

    pub fn receiver(self) -> Value {
        self.get(CFP_SELF)
    }

    pub fn env(self) -> Env {
        self.get(CFP_EP)
    }

    /// The next instruction, or `None` in an ISEQ that is too long for a `Pc`.
    pub fn pc(self) -> Option<Pc> {
        self.iseq().pc_at(self.get(CFP_PC))
    }

    /// The line and the opcode at the pc, in an ISEQ of any length.
    pub(super) fn next_instruction(self) -> (u32, i32) {
        let (iseq, pc) = (self.iseq(), self.get(CFP_PC));
        let line = iseq.line_number((pc - iseq.address_of(Pc::START)) / WORD as usize);
        // SAFETY: a frame's pc is at one of its instructions.
        (line, unsafe { sys::rb_iseq_opcode_at_pc(iseq, pc as *const u64) })
    }

    /// # Safety
    /// The frame must run bytecode, and `pc` must be the start or the end of one of its instructions.
    pub unsafe fn set_pc(self, pc: Pc) {
        self.set(CFP_PC, self.get(CFP_ISEQ).address_of(pc));
    }

    pub fn sp(self) -> *mut Value {
        self.get(CFP_SP) as *mut Value
    }

    /// # Safety
    /// Every slot below `sp` must hold a value.
    pub unsafe fn set_sp(self, sp: *mut Value) {
        self.set(CFP_SP, sp as usize);
    }

    /// The first slot of the operand stack.
    #[inline]
    pub fn base(self) -> *mut Value {
        let env = self.env();
        if env.has(ENV_ESCAPED | FRAME_C) {
            return sys::rb_vm_base_ptr(self) as *mut Value;
        }
        (env.address() + WORD as usize) as *mut Value
    }

    /// # Safety
    /// The stack must be more than `distance` deep.
    pub unsafe fn peek(self, distance: usize) -> Value {
        // SAFETY: the caller's promise.
        unsafe { self.sp().sub(distance + 1).read() }
    }

    /// # Safety
    /// The stack must have room.
    pub unsafe fn push(self, value: Value) {
        // SAFETY: the caller's promise; the new slot holds a value.
        unsafe {
            self.sp().write(value);
            self.set_sp(self.sp().add(1));
        }
    }

    /// Keeps the VM's next request for code from starting this frame over.
    pub fn mark_started(self) {
        self.set(CFP_JIT_RETURN, super::STARTED);
    }

    /// Whether native code has pushed it, or has handed it to the interpreter.
    pub fn is_started(self) -> bool {
        self.get(CFP_JIT_RETURN) != 0
    }

    /// The machine's stack pointer before the native call of this frame. It is `None` if there was no such call, or if a
    /// profiler's list has taken the word.
    #[inline]
    pub fn callers_stack_pointer(self) -> Option<usize> {
        let word = self.get(CFP_JIT_RETURN);
        (word != 0 && word.is_multiple_of(WORD as usize) && !self.is_c()).then_some(word)
    }

    #[inline]
    pub fn set_callers_stack_pointer(self, address: usize) {
        self.set(CFP_JIT_RETURN, address);
    }

    /// Marks the place of the next frame, so that `has_canary` can tell whether one has been pushed.
    ///
    /// # Safety
    /// The frame must be the current one.
    pub unsafe fn set_canary(self) {
        self.callee().set(CFP_SELF, Value::UNDEF);
    }

    pub fn has_canary(self) -> bool {
        self.callee().receiver() == Value::UNDEF
    }

    /// The handler that passes `block`, a literal of this frame.
    ///
    /// # Safety
    /// The block must be written in the frame's ISEQ.
    pub unsafe fn capture(self, block: Iseq) -> BlockHandler {
        self.set(CFP_BLOCK_CODE, block.address());
        BlockHandler((self.address() + CFP_SELF.offset as usize) as u64 | POINTER_TAG)
    }
}
