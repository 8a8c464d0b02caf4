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

    /// The kind of frame that it was made for.
    #[inline]
    pub(crate) fn kind(self) -> u64 {
        self.get(ENV_FLAGS) & FRAME_KIND
    }

    /// It, and then those around it.
    #[inline]
    pub(crate) fn and_outer(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |env| env.parent())
    }

    #[inline]
    pub fn parent(self) -> Option<Self> {
        // SAFETY: an environment that is not a method's holds its parent here.
        (!self.has(ENV_LOCAL)).then(|| unsafe { Self::at((self.get(ENV_SPECIAL) & !POINTER_TAG_MASK) as usize) })?
    }

    /// The environment `level` blocks further out.
    pub fn outer(self, level: u32) -> Self {
        (0..level).fold(self, |env, _| env.parent().expect("bytecode names only environments that exist"))
    }

    /// The environment of the enclosing method.
    #[inline]
    pub fn outermost(self) -> Self {
        self.and_outer().last().unwrap_or(self)
    }

    /// # Safety
    /// `index` must be one that bytecode uses on this environment.
    pub unsafe fn local(self, index: u32) -> Value {
        // SAFETY: the caller's promise.
        unsafe { (self.address() as *const Value).sub(index as usize).read() }
    }

    /// The block given to the method that this environment belongs to. A class body or a script is given none.
    #[inline]
    pub fn block_handler(self) -> BlockHandler {
        let home = self.outermost();
        match home.kind() {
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

    /// Whether it is that of a block with no method or lexical scope of its own.
    pub fn is_of_plain_block(self) -> bool {
        self.get(ENV_METHOD) == Value::FALSE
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

    #[inline]
    pub fn as_literal(self) -> Option<Captured> {
        // SAFETY: the tag says what it points to.
        (self.0 & POINTER_TAG_MASK == POINTER_TAG).then(|| unsafe { Captured::at((self.0 - POINTER_TAG) as usize) })?
    }

    /// A block that is written in C, and has no Proc.
    #[inline]
    pub fn as_c_block(self) -> Option<Captured> {
        let is_tagged = self.0 & POINTER_TAG_MASK == POINTER_TAG_MASK;
        // SAFETY: the other tag of a captured block says that.
        is_tagged.then(|| unsafe { Captured::at((self.0 - POINTER_TAG_MASK) as usize) })?
    }

    #[inline]
    pub fn as_proc(self) -> Option<Proc> {
        let object = self.as_object().filter(|object| object.is_heap() && !object.is(BuiltinType::SYMBOL))?;
        // SAFETY: an object that is no Symbol is a Proc, whose data pointer leads to its data.
        unsafe { Proc::at(object.get(DATA_POINTER)) }
    }

    /// The Symbol or Proc.
    #[inline]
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

    #[inline]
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
    #[inline]
    pub fn literal(self) -> Option<Captured> {
        // SAFETY: such a Proc starts with its captured block.
        (self.get(PROC_BLOCK_TYPE) == BLOCK_TYPE_ISEQ).then(|| unsafe { Captured::at(self.address()) })?
    }

    /// The Symbol whose `to_proc` has made it.
    pub fn symbol(self) -> Option<Value> {
        (self.get(PROC_BLOCK_TYPE) == BLOCK_TYPE_SYMBOL).then(|| self.get(PROC_SYMBOL))
    }

    /// Whether it is made from a method, or is the body of one. It is then called as a lambda, whatever its own flag says.
    #[inline]
    pub fn is_from_method(self) -> bool {
        self.get(PROC_FLAGS) & PROC_IS_FROM_METHOD != 0
    }

    pub fn is_lambda(self) -> bool {
        self.get(PROC_FLAGS) & PROC_IS_LAMBDA != 0
    }
}
