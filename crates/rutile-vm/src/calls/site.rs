//! Call sites, and the VM's own way of making a call.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::MethodBody;
use super::method::EMPTY_CACHE;
use crate::abi::*;
use crate::collector::{Heap, Memo};
use crate::handles::{BlockHandler, CallCache, CallData, CallInfo, Class, ControlFrame, Ec, Id, Method, Record, Value};
use crate::sys::{self, detoured};

/// What a call info says, read once.
#[derive(Clone, Copy)]
pub struct Passing {
    /// A whole word, so that a copy need not wait for a narrower store.
    pub flags: u64,
    pub argc: usize,
    /// The list of the keywords that it names, or zero.
    pub keywords: usize,
}

impl Passing {
    #[inline(always)]
    pub fn has(self, flag: CallFlags) -> bool {
        self.flags as u32 & flag.0 != 0
    }

    /// What the VM notes before it calls `method_missing` in place of this.
    #[inline]
    pub fn missing_reason(self) -> u8 {
        let reasons = [(CallFlags::FUNCTION, MISSING_FUNCTION), (CallFlags::VARIABLE_LIKE, MISSING_VARIABLE_LIKE)];
        reasons.into_iter().filter(|&(flag, _)| self.has(flag)).map(|(_, bit)| bit).sum()
    }
}

impl CallInfo {
    #[inline(always)]
    pub fn passing(self) -> Passing {
        match self.packed() {
            Some(bits) => Passing { flags: (bits >> PACKED_CALL_FLAGS_SHIFT).into(), argc: self.argc(), keywords: 0 },
            None => Passing {
                flags: sys::rb_vm_ci_flag(self).into(),
                argc: self.argc(),
                keywords: sys::rb_vm_ci_kwarg(self),
            },
        }
    }

    /// A call with only positional arguments. `None` if it cannot be packed.
    pub fn simple(name: Id, argc: usize) -> Option<Self> {
        let (name, count) = (u32::try_from(name.bits()).ok()?, u16::try_from(argc << 1 | 1).ok()?);
        let flags = (CallFlags::SIMPLE.0 as usize) << PACKED_CALL_FLAGS_SHIFT;
        // SAFETY: a packed one is never dereferenced.
        unsafe { Self::at((name as usize) << PACKED_CALL_NAME_SHIFT | flags | usize::from(count)) }
    }

    /// The name of the method, if this is packed into its pointer. One that names keywords is not.
    #[inline(always)]
    pub fn packed_name(self) -> Option<Id> {
        // SAFETY: those bits are a name, or zero.
        self.packed().and_then(|_| unsafe { Id::from_bits((self.address() >> PACKED_CALL_NAME_SHIFT) as u64) })
    }

    #[inline(always)]
    pub fn has(self, flag: CallFlags) -> bool {
        self.packed().map_or_else(|| sys::rb_vm_ci_flag(self), |bits| bits >> PACKED_CALL_FLAGS_SHIFT) & flag.0 != 0
    }

    /// How many stack slots the arguments take, the block aside.
    #[inline(always)]
    pub fn argc(self) -> usize {
        self.packed().map_or_else(|| sys::rb_vm_ci_argc(self), |bits| (bits % (1 << PACKED_CALL_FLAGS_SHIFT)) >> 1)
            as usize
    }

    /// How many stack slots the call takes, with its receiver.
    pub fn operands(self) -> usize {
        1 + self.argc() + usize::from(self.has(CallFlags::BLOCK_ARGUMENT) || self.has(CallFlags::FORWARDING))
    }

    /// The low half of a packed one.
    #[inline(always)]
    fn packed(self) -> Option<u32> {
        (self.address() & 1 != 0).then_some(self.address() as u32)
    }

    /// The name of the method. A `yield` has none, and nor has a `super` that has not run.
    pub fn name(self) -> Option<Id> {
        sys::rb_vm_ci_mid(self)
    }

    /// A method that takes `...` keeps its caller's call info in a local.
    pub fn value(self) -> Value {
        // SAFETY: it is a heap object, or packed with a fixnum's tag.
        unsafe { Value::from_bits(self.address() as u64) }
    }

    /// The symbols of the last arguments, if those are passed as `name: value`.
    pub fn keywords(self) -> Vec<Value> {
        match sys::rb_vm_ci_kwarg(self) {
            0 => Vec::new(),
            // SAFETY: the list exists, and the indices are within it.
            list => unsafe {
                (0..sys::rb_get_cikw_keyword_len(list))
                    .map(|index| sys::rb_get_cikw_keywords_idx(list, index))
                    .collect()
            },
        }
    }
}

impl Value {
    /// A fixnum reads as a packed one, if the VM has the name that it would hold.
    pub fn as_call_info(self) -> Option<CallInfo> {
        let is_one = self.as_fixnum().is_some() || self.is_internal(IMEMO_CALL_INFO);
        // SAFETY: a packed one is never dereferenced, and the other kind has been checked.
        let info = is_one.then(|| unsafe { CallInfo::at(self.bits() as usize) })??;
        info.name().is_none_or(|name| sys::rb_id2str(name).is_truthy()).then_some(info)
    }
}

/// How many calls of sites the table of targets has served. Only the checking build counts.
pub static TARGET_CALLS: AtomicU64 = AtomicU64::new(0);

/// Call caches, by the receiver's class and the call info.
static CACHES: Memo<CallCache> = Memo::empty();

impl CallCache {
    pub fn empty() -> Self {
        // SAFETY: the VM's empty cache is no object, and is always there.
        unsafe { Self::at(sys::rb_vm_empty_cc()) }.expect("it has an address")
    }

    fn value(self) -> Value {
        // SAFETY: a call cache is laid out as a heap object.
        unsafe { Value::from_bits(self.address() as u64) }
    }

    fn is_for(self, class: Option<Class>) -> bool {
        class.is_some_and(|class| class.value() == self.get(CALL_CACHE_CLASS))
            && !self.get(CALL_CACHE_METHOD).is_invalidated()
    }
}

impl CallData {
    #[inline(always)]
    pub fn info(self) -> CallInfo {
        self.get(CALL_DATA_INFO)
    }

    /// Starts this call as the interpreter does. Returns the result, or `UNDEF` with the callee's frame pushed.
    ///
    /// # Safety
    /// The receiver and arguments must be on top of `frame`'s stack, and any block argument just above. It may raise.
    pub unsafe fn dispatch(self, ec: Ec, frame: ControlFrame, block: BlockHandler) -> Value {
        let info = self.info();
        // SAFETY: the caller's promise.
        let receiver = unsafe { frame.peek(info.argc()) };
        let cache = Some(self.get(CALL_DATA_CACHE)).filter(|cache| cache.is_for(receiver.class()));
        let Some(cache) = cache.or_else(|| self.recall(frame, receiver)) else {
            // SAFETY: the caller's promise.
            return unsafe { self.miss(ec, frame, receiver, block) };
        };
        let mut calling = Calling {
            data: self,
            cache,
            block,
            receiver,
            argc: info.argc() as i32,
            keyword_splat: info.has(CallFlags::KEYWORD_SPLAT),
            heap_arguments: Value::FALSE,
        };
        type Handler = extern "C" fn(Ec, ControlFrame, *mut Calling) -> Value;
        // SAFETY: a call cache holds a handler of this type.
        unsafe { std::mem::transmute::<usize, Handler>(cache.get(CALL_CACHE_HANDLER))(ec, frame, &raw mut calling) }
    }

    /// For a call that is made without the site's cache. What a refined method does depends on whether that still holds
    /// it, and the interpreter would have put this call's method there.
    #[inline(always)]
    pub(crate) fn bypass(self) {
        if cfg!(debug_assertions) {
            TARGET_CALLS.fetch_add(1, Relaxed);
        }
        self.empty_cache();
    }

    /// This is `evict`, but it does nothing until a lookup has met a refinement.
    #[inline(always)]
    pub fn empty_cache(self) {
        // SAFETY: the VM's empty cache is no object, and is always there.
        if let Some(empty) = unsafe { CallCache::at(EMPTY_CACHE.load(Relaxed)) } {
            self.set(CALL_DATA_CACHE, empty);
        }
    }

    /// Has the VM look up the next call that it makes here.
    pub fn evict(self) {
        self.set(CALL_DATA_CACHE, CallCache::empty());
    }

    pub fn evict_unless_for(self, class: Class) {
        if !self.get(CALL_DATA_CACHE).is_for(Some(class)) {
            self.evict();
        }
    }

    /// Whether `warm` can be used.
    pub fn can_be_warmed() -> bool {
        detoured::rb_vm_exec.is_bound()
    }

    /// Leaves the VM's cache as a call on `receiver` would, without running any bytecode.
    ///
    /// # Safety
    /// The current frame must have room for another, and the call must be one of a leaf primitive without arguments.
    pub unsafe fn warm(self, ec: Ec, receiver: Value) {
        assert!(Self::can_be_warmed());
        let frame = ec.frame();
        let sp = frame.sp();
        // SAFETY: the caller's promise. Such a call either runs the primitive or pushes a frame, which is dropped.
        unsafe {
            frame.push(receiver);
            self.info().has(CallFlags::BLOCK_ARGUMENT).then(|| frame.push(Value::NIL));
            frame.hiding_callee(|| {
                sys::rb_vm_send(ec, frame, self, None);
                ec.set(EC_CFP, frame);
            });
            frame.set_sp(sp);
        }
    }

    /// The method that the interpreter would find in the site's cache, for an instruction that may do without a call.
    pub(crate) fn method_for(self, receiver: Value) -> Option<Method> {
        let cache = self.get(CALL_DATA_CACHE);
        if cache.is_for(receiver.class()) {
            return Some(cache.get(CALL_CACHE_METHOD));
        }
        let method = Method::recall(receiver.class()?, self.info().name()?);
        self.empty_cache();
        Some(method)
    }

    /// A site has room for one cache, so those of a site with many classes are kept, while there is one Ractor.
    fn recall(self, frame: ControlFrame, receiver: Value) -> Option<CallCache> {
        let class = receiver.class()?;
        let known = CACHES.get([class.address(), self.info().address()]).filter(|known| known.is_for(Some(class)))?;
        // What a refined or a leaf method does depends on what the site's own cache holds, so that is kept as it would be.
        self.set(CALL_DATA_CACHE, known);
        if !Heap::needs_no_barrier(known.value()) {
            frame.iseq().value().note_reference(known.value());
        }
        Some(known)
    }

    /// Has the VM start the call, since no function that only fills the cache is sure to survive the C compiler. The cache
    /// is then kept for `recall`.
    #[inline(never)]
    unsafe fn miss(self, ec: Ec, frame: ControlFrame, receiver: Value, block: BlockHandler) -> Value {
        let (info, class) = (self.info(), receiver.class());
        let has_argument = info.has(CallFlags::BLOCK_ARGUMENT);
        let literal = block.as_literal().filter(|_| !has_argument).map(|literal| literal.iseq());
        // No hook reports every change to what a refined method finds.
        let found = class.zip(info.name()).map(|(class, name)| Method::recall(class, name));
        let is_lasting = |method: &Method| {
            !matches!(method.body(), MethodBody::Refined | MethodBody::Indirect | MethodBody::Undefined)
        };
        let lasting = found.filter(is_lasting);
        // SAFETY: the caller's promise. A thread that has these handles holds the VM's lock, and the objects are listed.
        unsafe {
            frame.set_sp(frame.sp().add(has_argument.into()));
            let started = sys::rb_vm_send(ec, frame, self, literal);
            let fresh = self.get(CALL_DATA_CACHE);
            if let Some(class) = class.filter(|_| fresh.is_for(class) && lasting.is_some_and(|it| !it.is_invalidated()))
            {
                CACHES.put([class.address(), info.address()], fresh, &[class.value(), info.value(), fresh.value()]);
            }
            started
        }
    }
}
