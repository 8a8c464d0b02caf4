//! Execution contexts, control frames, environments and blocks.

use super::abi::*;
use super::{Iseq, Method, Pc, Record, Value, handles, sys};

handles! {
    /// The execution context of a thread or fiber.
    Ec;
    Thread;
    Ractor;
    /// A frame on the VM's stack.
    ControlFrame;
    /// A frame's local variables, on the VM's stack or escaped to the heap.
    Env;
    /// A block written in Ruby, with the `self` and the environment that it closes over.
    Captured;
    /// The data of a Proc.
    Proc;
}

/// What a frame starts with.
#[derive(Clone, Copy)]
pub struct NewFrame {
    pub iseq: Iseq,
    pub receiver: Value,
    /// The method entry, the lexical scope, or `false`.
    pub owner: Value,
    /// The block handler, or the tagged parent environment.
    pub special: u64,
    pub flags: u64,
}

impl Ec {
    pub fn current() -> Self {
        // SAFETY: a thread that runs Ruby has one.
        unsafe { Self::try_current().unwrap_unchecked() }
    }

    /// `None` in a thread that is not Ruby's.
    pub fn try_current() -> Option<Self> {
        sys::rb_current_ec_noinline()
    }

    pub fn frame(self) -> ControlFrame {
        self.get(EC_CFP)
    }

    /// The nearest frame that runs bytecode.
    pub fn ruby_frame(self) -> Option<ControlFrame> {
        self.frame().ruby_from_here()
    }

    pub fn thread(self) -> usize {
        self.get(EC_THREAD).address()
    }

    pub(super) fn ractor(self) -> usize {
        self.get(EC_THREAD).get(THREAD_RACTOR).address()
    }

    /// Whether a hook of its Ractor listens for any of these kinds of event.
    pub fn listens_for(self, events: u32) -> bool {
        self.get(EC_THREAD).get(THREAD_RACTOR).get(RACTOR_EVENTS) & events != 0
    }

    /// Whether its Ractor has any hook, on all code or on one method.
    #[inline]
    pub fn has_hooks(self) -> bool {
        self.listens_for(u32::MAX) || self.get(EC_THREAD).get(THREAD_RACTOR).get(RACTOR_TARGETED_HOOKS) != 0
    }

    pub fn is_interrupted(self) -> bool {
        self.get(EC_INTERRUPT_FLAG) & !self.get(EC_INTERRUPT_MASK) != 0
    }

    pub fn machine_stack(self) -> std::ops::Range<usize> {
        let start = self.get(EC_MACHINE_STACK_START);
        start.wrapping_sub(self.get(EC_MACHINE_STACK_SIZE))..start
    }

    /// Whether this code is running in the half of the machine stack that native code may use.
    pub fn has_machine_stack_to_spare(self) -> bool {
        let (stack, here) = (self.machine_stack(), 0);
        &raw const here as usize > stack.start.midpoint(stack.end)
    }

    /// Makes the frame that was popped last the current one again.
    ///
    /// # Safety
    /// Nothing may have overwritten that frame.
    pub unsafe fn unpop_frame(self) {
        self.set(EC_CFP, self.frame().callee());
    }

    /// Pushes a frame whose locals are nil and start at `locals`, without a check of the stack. A C frame has no ISEQ.
    ///
    /// # Safety
    /// The stack must have room, and hold values up to `locals`. A frame with an ISEQ needs its pc set.
    pub unsafe fn push_bare_frame(
        self,
        iseq: Option<Iseq>,
        receiver: Value,
        env: [u64; 3],
        locals: *mut Value,
    ) -> ControlFrame {
        // SAFETY: the caller's promise.
        self.show(unsafe { self.write_bare_frame(iseq, receiver, env, locals) })
    }

    /// Makes a frame that is whole the current one. A signal handler may look at any moment.
    pub(super) fn show(self, frame: ControlFrame) -> ControlFrame {
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        self.set(EC_CFP, frame);
        frame
    }

    /// `push_bare_frame`, but for making it current.
    pub(super) unsafe fn write_bare_frame(
        self,
        iseq: Option<Iseq>,
        receiver: Value,
        env: [u64; 3],
        locals: *mut Value,
    ) -> ControlFrame {
        let (frame, count) = (self.frame().callee(), iseq.map_or(0, Iseq::local_count));
        // SAFETY: the caller's promise.
        unsafe {
            (0..count).for_each(|index| locals.add(index).write(Value::NIL));
            locals.add(count).cast::<[u64; 3]>().write(env);
            let base = locals.add(count + ENV_WORDS as usize) as usize;
            let words = [
                0,
                base,
                iseq.map_or(0, Iseq::address),
                receiver.bits() as usize,
                base - WORD as usize,
                0,
                super::INLINED,
            ];
            (frame.address() as *mut [usize; 7]).write(words);
        }
        frame
    }

    /// Pops a C frame as the VM does, firing its `c_return` event. One that a break leaves has no result.
    /// Whoever pops it again finds a frame that does not end the VM's loop.
    ///
    /// # Safety
    /// The current frame must be a C method's. A hook may raise.
    pub unsafe fn return_from_c(self, result: Option<Value>) {
        static PLAIN_FLAGS: u64 = FRAME_CFUNC | FRAME_C | ENV_LOCAL;
        let (frame, caller) = (self.frame(), self.frame().caller());
        if !self.listens_for(EVENT_C_CALL_OR_RETURN) {
            return self.set(EC_CFP, caller);
        }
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
    pub unsafe fn push_frame(self, new: NewFrame, argc: usize) -> bool {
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

/// These are for frames that run bytecode.
impl ControlFrame {
    fn callee(self) -> Self {
        // SAFETY: the VM keeps room for one more frame.
        unsafe { Self::at(self.address() - CFP_SIZE as usize).unwrap_unchecked() }
    }

    pub fn caller(self) -> Self {
        // SAFETY: a frame that runs any code has one below it.
        unsafe { Self::at(self.address() + CFP_SIZE as usize).unwrap_unchecked() }
    }

    /// The nearest frame below that runs bytecode.
    pub fn ruby_caller(self) -> Option<Self> {
        self.caller().ruby_from_here()
    }

    /// A thread's or a fiber's first frame is a dummy.
    fn ruby_from_here(self) -> Option<Self> {
        let frames = std::iter::successors(Some(self), |frame| Some(frame.caller()));
        frames.take_while(|frame| frame.env().get(ENV_FLAGS) & FRAME_KIND != FRAME_DUMMY).find(|frame| !frame.is_c())
    }

    /// The frame that is `depth` calls deeper.
    ///
    /// # Safety
    /// It must exist.
    pub unsafe fn inner(self, depth: u8) -> Self {
        (0..depth).fold(self, |frame, _| frame.callee())
    }

    pub fn is_c(self) -> bool {
        self.env().has(FRAME_C)
    }

    /// Whether a backtrace has a line for it. A block that is written in C has none.
    pub(super) fn is_listed(self) -> bool {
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
    /// It must be from `private_call`.
    pub unsafe fn set_private_pc(self, code: usize) {
        self.set(CFP_PC, code);
    }

    /// # Safety
    /// The frame's code must expect such a receiver.
    pub unsafe fn set_receiver(self, receiver: Value) {
        self.set(CFP_SELF, receiver);
    }

    pub fn iseq(self) -> Iseq {
        self.get(CFP_ISEQ)
    }

    pub fn receiver(self) -> Value {
        self.get(CFP_SELF)
    }

    pub fn env(self) -> Env {
        self.get(CFP_EP)
    }

    /// `None` in an ISEQ that is too long for us.
    pub fn pc(self) -> Option<Pc> {
        self.iseq().pc_at(self.get(CFP_PC))
    }

    /// The line and the opcode at the pc, in an ISEQ of any length.
    pub fn next_instruction(self) -> (u32, i32) {
        let (iseq, pc) = (self.iseq(), self.get(CFP_PC));
        let line = sys::rb_iseq_line_no(iseq, (pc - iseq.address_of(Pc::START)) / WORD as usize);
        // SAFETY: a frame's pc is at one of its instructions.
        (line, unsafe { sys::rb_iseq_opcode_at_pc(iseq, pc as *const u64) })
    }

    pub fn set_pc(self, pc: Pc) {
        self.set(CFP_PC, self.iseq().address_of(pc));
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
    pub fn base(self) -> *mut Value {
        sys::rb_vm_base_ptr(self) as *mut Value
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

    /// Marks the place of the next frame, so that `has_canary` can tell whether one has been pushed.
    pub fn set_canary(self) {
        self.callee().set(CFP_SELF, Value::UNDEF);
    }

    pub fn has_canary(self) -> bool {
        self.callee().receiver() == Value::UNDEF
    }

    /// The handler that passes `block`, a literal of this frame.
    pub fn capture(self, block: Iseq) -> BlockHandler {
        self.set(CFP_BLOCK_CODE, block.address());
        BlockHandler((self.address() + CFP_SELF.offset as usize) as u64 | POINTER_TAG)
    }
}

impl Env {
    pub fn has(self, flag: u64) -> bool {
        self.get(ENV_FLAGS) & flag != 0
    }

    pub fn add_flag(self, flag: u64) {
        self.set(ENV_FLAGS, self.get(ENV_FLAGS) | flag);
    }

    pub fn remove_flag(self, flag: u64) {
        self.set(ENV_FLAGS, self.get(ENV_FLAGS) & !flag);
    }

    pub fn parent(self) -> Option<Self> {
        // SAFETY: an environment that is not a method's holds its parent here.
        (!self.has(ENV_LOCAL)).then(|| unsafe { Self::at((self.get(ENV_SPECIAL) & !POINTER_TAG_MASK) as usize) })?
    }

    /// The environment `level` blocks further out.
    pub fn outer(self, level: u32) -> Self {
        (0..level).fold(self, |env, _| env.parent().expect("bytecode names only environments that exist"))
    }

    /// The environment of the enclosing method.
    pub fn outermost(self) -> Self {
        self.parent().map_or(self, Self::outermost)
    }

    /// # Safety
    /// `index` must be one that bytecode uses on this environment.
    pub unsafe fn local(self, index: u32) -> Value {
        // SAFETY: the caller's promise.
        unsafe { (self.address() as *const Value).sub(index as usize).read() }
    }

    /// The block given to the method that this environment belongs to.
    pub fn block_handler(self) -> BlockHandler {
        BlockHandler(self.get(ENV_SPECIAL))
    }

    /// The running method, unless `$~` or a lexical scope has taken its place.
    pub fn method(self) -> Option<Method> {
        self.get(ENV_METHOD).as_method()
    }

    /// Has the collector look at an escaped environment again, so that plain stores to it are safe.
    pub fn remember(self) {
        if self.has(ENV_NEEDS_BARRIER) {
            // SAFETY: only an escaped environment needs a barrier, and it has an object.
            unsafe { sys::rb_gc_writebarrier_remember(self.get(ENV_OBJECT)) };
            self.remove_flag(ENV_NEEDS_BARRIER);
        }
    }
}

/// How a block is passed: not at all, as a tagged pointer to a captured block, or as a Symbol or Proc.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct BlockHandler(u64);

impl BlockHandler {
    pub const NONE: Self = Self(0);

    pub fn bits(self) -> u64 {
        self.0
    }

    /// A Proc as a handler.
    pub fn of_proc(value: Value) -> Option<Self> {
        value.as_proc().map(|_| Self(value.bits()))
    }

    /// Whether it points at a block, written in Ruby or in C, that has no Proc.
    pub fn is_captured(self) -> bool {
        self.0 & POINTER_TAG != 0
    }

    pub fn as_literal(self) -> Option<Captured> {
        // SAFETY: the tag says what it points to.
        (self.0 & POINTER_TAG_MASK == POINTER_TAG).then(|| unsafe { Captured::at((self.0 - POINTER_TAG) as usize) })?
    }

    /// The Symbol or Proc.
    pub fn as_object(self) -> Option<Value> {
        // SAFETY: an untagged handler is a value.
        (self != Self::NONE && !self.is_captured()).then_some(unsafe { Value::from_bits(self.0) })
    }
}

impl Captured {
    pub fn env(self) -> Env {
        self.get(CAPTURED_EP)
    }

    pub fn iseq(self) -> Iseq {
        self.get(CAPTURED_CODE)
    }

    pub fn new_frame(self) -> NewFrame {
        let special = self.get(CAPTURED_EP).address() as u64 | POINTER_TAG;
        NewFrame {
            iseq: self.iseq(),
            receiver: self.get(CAPTURED_SELF),
            owner: Value::FALSE,
            special,
            flags: FRAME_BLOCK,
        }
    }
}

impl Value {
    pub fn as_proc(self) -> Option<Proc> {
        // SAFETY: a Proc's data pointer leads to its data.
        sys::rb_obj_is_proc(self).is_truthy().then(|| unsafe { Proc::at(self.data()) })?
    }
}

impl Proc {
    /// Its block, if that is written in Ruby.
    pub fn literal(self) -> Option<Captured> {
        // SAFETY: such a Proc starts with its captured block.
        (self.get(PROC_BLOCK_TYPE) == BLOCK_TYPE_ISEQ).then(|| unsafe { Captured::at(self.address()) })?
    }

    pub fn is_lambda(self) -> bool {
        self.get(PROC_FLAGS) & PROC_IS_LAMBDA != 0
    }
}
