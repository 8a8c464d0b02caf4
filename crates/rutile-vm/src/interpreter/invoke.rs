//! Calls a target, for a site or for C code.
//!
//! `accepts` changes nothing, and rules out whatever would have the VM raise, warn or fire an event before the method
//! runs. So a call is either made here from start to end, or left to the VM as it was.

use std::mem::transmute;
use std::sync::OnceLock;

use super::arguments::{Binding, copy_values, fill_with_nil};
use super::keywords::{KeywordMatch, PassedKeywords};
use crate::abi::*;
use crate::calls::{Action, LastStart, Resolved, Target, Trait, Variadic};
use crate::code::Start;
use crate::handles::{BlockHandler, CallInfo, ControlFrame, Ec, Env, Id, Iseq, Pc, Record, Value};
use crate::sys;

/// Bytes between a frame's deepest slot and its control frame. Native code counts on them to call a C method.
pub const FRAME_MARGIN: i32 = SPARE_SLOTS * WORD + 2 * CFP_SIZE;
/// Slots past its `stack_max` that every native frame has room for, besides a C frame. Splats expand into them.
const SPARE_SLOTS: i32 = 20;
/// A helper that has pushed a frame may return the place of its native code, this far above the bits of `undef`.
pub const STARTED_CODE_SHIFT: u32 = 8;

/// Where the native code is, in the code space, for a new frame that starts at a pc. Zero means that there is none.
pub type CodeFinder = fn(Iseq, Pc) -> u32;
static FIND_CODE: OnceLock<CodeFinder> = OnceLock::new();

pub fn find_code_with(finder: CodeFinder) {
    FIND_CODE.get_or_init(|| finder);
}

impl Ec {
    #[inline(always)]
    fn traces_c_calls(self) -> bool {
        self.listens_for(EVENT_C_CALL_OR_RETURN)
    }

    /// Whether both stacks have room for a callee of the current frame, whose receiver is at `operands`.
    #[inline(always)]
    fn has_room(self, operands: *mut Value, slots: usize) -> bool {
        let end = operands.wrapping_add(slots) as usize + (FRAME_MARGIN + CFP_SIZE) as usize;
        end < self.frame().address() && self.has_machine_stack_to_spare()
    }

    #[inline(always)]
    unsafe fn poll(self) {
        if self.is_interrupted() {
            // SAFETY: the caller's promise is that an interrupt may raise.
            unsafe { sys::rb_threadptr_execute_interrupts(self.thread(), 0) };
        }
    }

    /// Writes the frame of a callee whose locals end at `end`, but for its pc.
    #[inline(always)]
    unsafe fn write_callee(self, code: usize, receiver: Value, end: *mut Value, env: [u64; 3]) -> ControlFrame {
        // SAFETY: the caller's promise is that the stack has room.
        unsafe {
            let (frame, base) = (self.frame().inner(1), end.add(env.len()));
            end.cast::<[u64; 3]>().write(env);
            frame.set(CFP_SP, base as usize);
            ((frame.address() + CFP_ISEQ.offset as usize) as *mut usize).write(code);
            frame.set(CFP_SELF, receiver);
            frame.set(CFP_EP, Env::at(base.sub(1) as usize).unwrap_unchecked());
            frame.set(CFP_BLOCK_CODE, 0);
            frame.set(CFP_JIT_RETURN, 0);
            frame
        }
    }
}

impl Target {
    /// Whether it is Ruby code that takes this many arguments where they are, as it last did, and whose native code
    /// need not be looked for.
    #[inline(always)]
    pub(super) fn is_ready(&self, ec: Ec, operands: *mut Value, count: usize) -> bool {
        let is_settled = match self.action() {
            Action::Ruby(start, iseq) => start.code != 0 || iseq.payload() == 0,
            Action::Defined(start, _) => start.code != 0,
            _ => false,
        };
        is_settled && self.plain_count as usize == count && ec.has_room(operands, self.slots.into())
    }

    /// Whether it can be called here, with its receiver at `operands` on the stack.
    #[inline(always)]
    pub(super) fn accepts(&self, ec: Ec, operands: *mut Value, count: usize, block: BlockHandler) -> bool {
        let fits = match self.action() {
            Action::Ruby(..) | Action::Defined(..) => {
                self.takes(block)
                    && (self.plain_count as usize == count || Binding::new(self.code().1, count, false).is_some())
            }
            Action::C(arity, _) => (arity < 0 || arity as usize == count) && !ec.traces_c_calls(),
            Action::Reader(_) | Action::Member(_) => count == 0 && !ec.traces_c_calls(),
            _ => false,
        };
        fits && ec.has_room(operands, count + usize::from(self.slots))
    }

    #[inline(always)]
    fn takes(&self, block: BlockHandler) -> bool {
        block == BlockHandler::NONE || !self.has(Trait::MindsBlock)
    }

    /// Whether it may keep the Array or the Hash that a caller splats.
    #[inline(always)]
    pub(super) fn may_keep_splat(&self) -> bool {
        matches!(self.action(), Action::Ruby(..) | Action::Defined(..)) && self.code().1.may_keep_splat()
    }

    #[inline(always)]
    fn code(&self) -> (LastStart, Iseq) {
        match self.action() {
            Action::Ruby(start, iseq) => (start, iseq),
            Action::Defined(start, block) => (start, block.iseq()),
            _ => unreachable!(),
        }
    }

    /// Writes the frame of Ruby code, but for its pc, and takes the operands off the caller's stack. Its first `filled`
    /// locals, from `locals` on, have their values.
    #[inline(always)]
    unsafe fn write_frame(
        &self,
        ec: Ec,
        operands: *mut Value,
        (locals, filled): (*mut Value, usize),
        block: BlockHandler,
        finish: u64,
    ) -> ControlFrame {
        let (special, flags) = match self.action() {
            Action::Defined(_, closure) => (closure.new_frame().special, FRAME_BLOCK | FRAME_BMETHOD | FRAME_LAMBDA),
            _ => (block.bits(), FRAME_METHOD | ENV_LOCAL),
        };
        let ((start, iseq), env) = (self.code(), [self.method.value().bits(), special, flags | finish]);
        // SAFETY: the caller's promise is that the target has accepted the call.
        unsafe {
            fill_with_nil(locals, filled..start.locals.into());
            ec.frame().set_sp(operands);
            ec.write_callee(iseq.address(), operands.read(), locals.add(start.locals.into()), env)
        }
    }

    /// Pushes the frame of Ruby code for a site, and says where its native code is.
    ///
    /// # Safety
    /// It must have accepted the call, and so many locals must be filled.
    #[inline(always)]
    pub(super) unsafe fn push(
        &self,
        ec: Ec,
        operands: *mut Value,
        filled: (*mut Value, usize),
        block: BlockHandler,
    ) -> Value {
        // SAFETY: the caller's promise. Native code sets its own pc, and what is returned goes straight to it.
        unsafe {
            let (frame, (start, iseq)) = (self.write_frame(ec, operands, filled, block, 0), self.code());
            if start.code == 0 {
                frame.set(CFP_PC, iseq.address_of(start.pc));
            } else {
                frame.mark_started();
            }
            ec.show(frame);
            Value::from_bits(u64::from(start.code) << STARTED_CODE_SHIFT | QUNDEF)
        }
    }

    /// Calls a C method under its frame, which starts at `end`.
    #[inline(always)]
    unsafe fn call_c(&self, ec: Ec, receiver: Value, arguments: CallArguments, end: *mut Value) -> Value {
        type V = Value;
        let Action::C(arity, function) = self.action() else { unreachable!() };
        let env = [self.method.value().bits(), arguments.block.bits(), FRAME_CFUNC | FRAME_C | ENV_LOCAL];
        // SAFETY: the caller's promise is that the target has accepted the call. So the arity is the count, or any.
        unsafe {
            let (caller, frame) = (ec.frame(), ec.write_callee(0, receiver, end, env));
            frame.set(CFP_PC, 0);
            ec.show(frame);
            let at = |index| arguments.first.add(index).read();
            let result = match arity {
                0 => transmute::<usize, extern "C" fn(V) -> V>(function)(receiver),
                1 => transmute::<usize, extern "C" fn(V, V) -> V>(function)(receiver, at(0)),
                2 => transmute::<usize, extern "C" fn(V, V, V) -> V>(function)(receiver, at(0), at(1)),
                3 => transmute::<usize, extern "C" fn(V, V, V, V) -> V>(function)(receiver, at(0), at(1), at(2)),
                4 => transmute::<usize, extern "C" fn(V, V, V, V, V) -> V>(function)(
                    receiver,
                    at(0),
                    at(1),
                    at(2),
                    at(3),
                ),
                _ => transmute::<usize, Variadic>(function)(arguments.count as i32, arguments.first, receiver),
            };
            if ec.is_interrupted() || ec.traces_c_calls() {
                return leave_c_slowly(ec, result);
            }
            ec.set(EC_CFP, caller);
            result
        }
    }
}

#[cold]
unsafe fn leave_c_slowly(ec: Ec, result: Value) -> Value {
    // SAFETY: the C method's frame is current.
    unsafe {
        ec.poll();
        ec.return_from_c(Some(result));
    }
    result
}

/// What a call passes, besides its receiver.
#[derive(Clone, Copy)]
pub struct CallArguments {
    pub first: *const Value,
    pub count: usize,
    pub block: BlockHandler,
}

#[inline(always)]
pub(super) unsafe fn read_attribute(object: Value, variable: Id) -> Value {
    // SAFETY: reading one raises only in a Ractor other than the main one.
    object.read_field(variable, Value::NIL).unwrap_or_else(|| unsafe { sys::rb_attr_get(object, variable) })
}

impl Resolved {
    /// Fills the first locals of Ruby code from arguments that it has accepted, and returns how many.
    #[inline(never)]
    unsafe fn bind(&mut self, locals: *mut Value, count: usize, keywords: (&[Value], Value)) -> usize {
        let binding = Binding::new(self.code().1, count, true).expect("the target has accepted the call");
        let plain_count = i8::try_from(count).ok().filter(|_| binding.is_plain()).unwrap_or(Target::NEVER_PLAIN);
        if (binding.entry(), plain_count) != (self.pc, self.plain_count) {
            (self.target.pc, self.target.code, self.target.plain_count) = (binding.entry(), 0, plain_count);
            self.store();
        }
        // SAFETY: the caller's promise.
        if binding.is_plain() { count } else { unsafe { binding.apply(locals, keywords) } }
    }

    /// `bind`, for a call without keywords.
    #[inline(always)]
    unsafe fn fill(&mut self, locals: *mut Value, count: usize) -> usize {
        // SAFETY: the caller's promise.
        if self.plain_count as usize == count { count } else { unsafe { self.bind(locals, count, (&[], Value::NIL)) } }
    }

    /// `accepts` and then `bind`, for a call with keywords. `settle` must leave the positional arguments after the receiver,
    /// on top of the stack. With `None`, nothing has changed.
    #[inline(never)]
    pub(super) unsafe fn fill_with_keywords(
        &mut self,
        ec: Ec,
        operands: *mut Value,
        (count, keywords, block): (usize, PassedKeywords, BlockHandler),
        settle: &dyn Fn(),
    ) -> Option<usize> {
        (matches!(self.action(), Action::Ruby(..) | Action::Defined(..)) && self.takes(block)).then_some(())?;
        let iseq = self.code().1;
        // SAFETY: the caller's promise. The keywords are read before the arguments move over them.
        unsafe {
            KeywordMatch::with(keywords, iseq, |found| {
                let count = count + usize::from(found.is_positional());
                Binding::new(iseq, count, true).filter(|_| ec.has_room(operands, count + usize::from(self.slots)))?;
                let hash = found.gather();
                settle();
                if found.is_positional() {
                    ec.frame().push(hash);
                    return Some(self.fill(operands.add(1), count));
                }
                Some(self.bind(operands.add(1), count, (&found.values, hash)))
            })
        }
    }

    /// Starts a site's call of a method that takes `...`. The arguments stay as they are, and `info` describes them.
    ///
    /// # Safety
    /// The receiver and the arguments must be on top of the current frame's stack.
    pub(super) unsafe fn start_forwarding(self, ec: Ec, info: CallInfo, block: BlockHandler) -> Option<Value> {
        // SAFETY: the caller's promise, and the stack has room.
        unsafe {
            let locals = ec.frame().sp();
            (self.takes(block) && ec.has_room(locals, self.slots.into())).then(|| {
                locals.write(info.value());
                self.enter(ec, locals.sub(info.argc() + 1), (locals, 1), block)
            })
        }
    }

    /// `push`, having looked for native code if none was known.
    #[inline(always)]
    pub(super) unsafe fn enter(
        mut self,
        ec: Ec,
        operands: *mut Value,
        filled: (*mut Value, usize),
        block: BlockHandler,
    ) -> Value {
        if self.code().0.code == 0 {
            self.find_code();
        }
        // SAFETY: the caller's promise.
        unsafe { self.push(ec, operands, filled, block) }
    }

    #[inline(never)]
    fn find_code(&mut self) {
        let iseq = self.code().1;
        if iseq.payload() != 0
            && let Some(code @ 1..) = FIND_CODE.get().map(|find| find(iseq, self.pc))
        {
            self.target.code = code;
            self.store();
        }
    }

    /// Starts a site's call, as `CallData::dispatch` does.
    ///
    /// # Safety
    /// It must have accepted the call, whose receiver and arguments are on top of the current frame's stack.
    #[inline(always)]
    pub(super) unsafe fn start(mut self, ec: Ec, operands: *mut Value, count: usize, block: BlockHandler) -> Value {
        // SAFETY: the caller's promise.
        unsafe {
            let (receiver, first) = (operands.read(), operands.add(1));
            match self.action() {
                Action::C(..) => {
                    ec.frame().set_sp(operands);
                    self.call_c(ec, receiver, CallArguments { first, count, block }, first.add(count))
                }
                Action::Reader(variable) => read_attribute(receiver, variable),
                Action::Member(index) => receiver.member(index),
                _ => {
                    let filled = self.fill(first, count);
                    self.enter(ec, operands, (first, filled), block)
                }
            }
        }
    }

    /// Makes a call for C code, whatever the method's visibility. With `None`, nothing has changed.
    ///
    /// # Safety
    /// The arguments must be values. It may raise.
    #[inline(always)]
    pub unsafe fn call(mut self, ec: Ec, receiver: Value, arguments: CallArguments) -> Option<Value> {
        let (CallArguments { first, count, block }, caller) = (arguments, ec.frame());
        let operands = caller.sp();
        let is_writer = matches!(self.action(), Action::Writer(_)) && count == 1 && !ec.traces_c_calls();
        if !self.accepts(ec, operands, count, block) && !is_writer {
            return None;
        }
        ec.set(EC_PASSED_BLOCK, BlockHandler::NONE);
        // SAFETY: the caller's promise, and the target has accepted the call.
        unsafe {
            let result = match self.action() {
                Action::C(..) => return Some(self.call_c(ec, receiver, arguments, operands)),
                Action::Reader(variable) => read_attribute(receiver, variable),
                Action::Member(index) => receiver.member(index),
                Action::Writer(variable) => sys::rb_ivar_set(receiver, variable, first.read()),
                _ => {
                    arguments.push_after(receiver, caller);
                    let filled = self.fill(operands.add(1), count);
                    return Some(self.run(ec, operands, filled, block));
                }
            };
            ec.poll();
            Some(result)
        }
    }

    /// This is `call`, for arguments whose last is a Hash of keywords.
    ///
    /// # Safety
    /// The contract is that of `call`.
    pub unsafe fn call_with_keywords(mut self, ec: Ec, receiver: Value, arguments: CallArguments) -> Option<Value> {
        let (count, caller) = (arguments.count.checked_sub(1)?, ec.frame());
        let (operands, positional) = (caller.sp(), CallArguments { count, ..arguments });
        // SAFETY: the caller's promise. The arguments are pushed only once there is known to be room.
        unsafe {
            let hash = arguments.first.add(count).read();
            (hash.as_hash()?.size() > 0 && !self.may_keep_splat()).then_some(())?;
            let passed = (count, PassedKeywords::Splatted(hash, false), arguments.block);
            let filled = self.fill_with_keywords(ec, operands, passed, &|| positional.push_after(receiver, caller))?;
            ec.set(EC_PASSED_BLOCK, BlockHandler::NONE);
            Some(self.run(ec, operands, filled, arguments.block))
        }
    }

    /// Pushes the frame of Ruby code for C, and runs it to its end.
    #[inline(always)]
    unsafe fn run(&self, ec: Ec, operands: *mut Value, filled: usize, block: BlockHandler) -> Value {
        // SAFETY: the caller's promise is that so many locals are filled. A direct entry takes a pc of zero for the first.
        unsafe {
            let frame = self.write_frame(ec, operands, (operands.add(1), filled), block, FRAME_FINISH);
            let (start, iseq) = self.code();
            let is_direct = iseq.start().is_some_and(|it| it.kind & Start::OPTIONAL == 0) && Ec::may_enter_directly();
            frame.set(CFP_PC, if is_direct { 0 } else { iseq.address_of(start.pc) });
            ec.show(frame);
            let result = if is_direct { ec.run_natively() } else { ec.run_pushed_frame() };
            if matches!(self.action(), Action::Defined(..)) {
                ec.poll();
            }
            result
        }
    }
}

impl CallArguments {
    /// # Safety
    /// The stack must have room.
    #[inline(always)]
    unsafe fn push_after(self, receiver: Value, frame: ControlFrame) {
        // SAFETY: the caller's promise.
        unsafe {
            let operands = frame.sp();
            operands.write(receiver);
            copy_values(operands.add(1), self.first, self.count);
            frame.set_sp(operands.add(1 + self.count));
        }
    }
}

impl Ec {
    /// The block that C code has set aside for the next method that it calls.
    #[inline(always)]
    pub fn passed_block(self) -> BlockHandler {
        self.get(EC_PASSED_BLOCK)
    }
}
