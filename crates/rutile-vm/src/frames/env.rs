//! Environments and blocks.

use super::FrameStart;
use crate::abi::*;
use crate::handles::{BlockHandler, Captured, Env, Iseq, Method, Proc, Record, Value};
use crate::sys;

impl Env {
    pub fn has(self, flag: u64) -> bool {
        self.get(ENV_FLAGS) & flag != 0
    }

    pub(crate) fn add_flag(self, flag: u64) {
        self.set(ENV_FLAGS, self.get(ENV_FLAGS) | flag);
    }

    pub(crate) fn remove_flag(self, flag: u64) {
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

    /// The block given to the method that this environment belongs to. A class body or a script is given none.
    pub fn block_handler(self) -> BlockHandler {
        let home = self.outermost();
        match home.get(ENV_FLAGS) & FRAME_KIND {
            FRAME_METHOD | FRAME_CFUNC => BlockHandler(home.get(ENV_SPECIAL)),
            _ => BlockHandler::NONE,
        }
    }

    /// This is `block_handler` without a search or a test.
    ///
    /// # Safety
    /// It must be a method's own environment.
    pub unsafe fn own_block_handler(self) -> BlockHandler {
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

    pub fn new_frame(self) -> FrameStart {
        let special = self.get(CAPTURED_EP).address() as u64 | POINTER_TAG;
        FrameStart {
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
