//! VM-wide state: the current context, core classes, redefined operators, tracing and the VM's lock.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use crate::abi::*;
use crate::handles::{Class, Ec, Field, Iseq, Ractor, Record, Value};
use crate::sys::{self, read_global, symbol};
use crate::version::{self, TargetedHooks};

/// Where the checks have found a Ractor's running context.
pub(crate) static RUNNING_CONTEXT: AtomicI32 = AtomicI32::new(RACTOR_RUNNING_CONTEXT.offset);

impl Ec {
    pub fn current() -> Self {
        Self::try_current().expect("this thread runs Ruby")
    }

    /// The current context, found without a call, or `None` once Ractors are in use. The VM's lock must be held.
    #[inline(always)]
    pub fn of_sole_ractor() -> Option<Self> {
        /// Without a limit, the main thread's stack is said to reach over those of the others.
        const LARGEST_STACK: usize = 1 << 30;
        let named = read_global::<Option<Ractor>>(&symbol::ruby_single_main_ractor)?
            .get::<Option<Self>>(Field::at(RUNNING_CONTEXT.load(Relaxed)));
        // A thread that is starting names itself there without the lock. So the context must own the stack that we are on.
        let here = std::mem::MaybeUninit::<u8>::uninit();
        let owns_stack = |ec: &Self| {
            let depth = ec.get(EC_MACHINE_STACK_START).wrapping_sub(&raw const here as usize);
            depth < ec.get(EC_MACHINE_STACK_SIZE).min(LARGEST_STACK)
        };
        let ec = named.filter(owns_stack).unwrap_or_else(Self::current_by_call);
        debug_assert!(Self::try_current() == Some(ec));
        Some(ec)
    }

    #[cold]
    #[inline(never)]
    fn current_by_call() -> Self {
        Self::try_current().expect("this thread runs Ruby")
    }

    /// The current context, or `None` in a thread that is not Ruby's.
    pub fn try_current() -> Option<Self> {
        sys::rb_current_ec_noinline()
    }

    pub fn thread(self) -> usize {
        self.get(EC_THREAD).address()
    }

    #[inline(always)]
    fn ractor(self) -> Ractor {
        self.get(EC_THREAD).get(THREAD_RACTOR)
    }

    /// Whether a hook of its Ractor may be on a single method.
    #[inline(always)]
    fn has_targeted_hooks(self) -> bool {
        match version::targeted_hooks() {
            TargetedHooks::ByRactor(count) => self.ractor().get(count) != 0,
            // SAFETY: it is the address of such a number.
            TargetedHooks::Global(count) => unsafe { (count as *const u32).read() != 0 },
        }
    }

    /// Whether a hook of its Ractor listens for any of these kinds of event.
    pub fn listens_for(self, events: u32) -> bool {
        self.ractor().get(RACTOR_EVENTS) & events != 0
    }

    /// Whether a hook may listen for the end of a method or a block.
    #[inline]
    pub(crate) fn hears_returns(self) -> bool {
        self.listens_for(EVENT_CALL_OR_RETURN | EVENT_C_CALL_OR_RETURN | EVENT_BLOCK_CALL_OR_RETURN)
            || self.has_targeted_hooks()
    }

    /// Whether its Ractor has any hook, on all code or on one method.
    #[inline]
    pub fn has_hooks(self) -> bool {
        self.listens_for(u32::MAX) || self.has_targeted_hooks()
    }
}

impl Core {
    #[inline]
    pub fn class(self) -> Class {
        read_global(self.symbol())
    }

    /// Whether this version of Ruby has it.
    pub fn exists(self) -> bool {
        self.symbol().exists
    }

    #[inline(always)]
    fn symbol(self) -> &'static sys::Symbol {
        match self {
            Self::Array => &symbol::rb_cArray,
            Self::BasicObject => &symbol::rb_cBasicObject,
            Self::Class => &symbol::rb_cClass,
            Self::Comparable => &symbol::rb_mComparable,
            Self::Enumerable => &symbol::rb_mEnumerable,
            Self::False => &symbol::rb_cFalseClass,
            Self::Float => &symbol::rb_cFloat,
            Self::Hash => &symbol::rb_cHash,
            Self::Integer => &symbol::rb_cInteger,
            Self::Io => &symbol::rb_cIO,
            Self::Kernel => &symbol::rb_mKernel,
            Self::Math => &symbol::rb_mMath,
            Self::Module => &symbol::rb_cModule,
            Self::Nil => &symbol::rb_cNilClass,
            Self::Numeric => &symbol::rb_cNumeric,
            Self::Object => &symbol::rb_cObject,
            Self::Proc => &symbol::rb_cProc,
            Self::Range => &symbol::rb_cRange,
            Self::Refinement => &symbol::rb_cRefinement,
            Self::Regexp => &symbol::rb_cRegexp,
            Self::Set => &symbol::rb_cSet,
            Self::Thread => &symbol::rb_cThread,
            Self::String => &symbol::rb_cString,
            Self::Struct => &symbol::rb_cStruct,
            Self::Symbol => &symbol::rb_cSymbol,
            Self::True => &symbol::rb_cTrueClass,
        }
    }
}

impl Value {
    /// The receiver of the VM's own methods, such as `core#set_method_alias`.
    pub fn frozen_core() -> Self {
        read_global(&symbol::rb_mRubyVMFrozenCore)
    }

    /// What a block parameter reads as while no Proc has been made for it.
    pub fn block_proxy() -> Self {
        read_global(&symbol::rb_block_param_proxy)
    }

    /// `$,`, with which `join` joins unless it is told otherwise.
    #[inline]
    pub fn output_separator() -> Self {
        read_global(&symbol::rb_output_fs)
    }

    pub fn main() -> Self {
        sys::rb_vm_top_self()
    }
}

impl BasicOp {
    pub fn is_intact(self, class: Core) -> bool {
        // SAFETY: the VM has a record for each operator.
        unsafe { sys::rb_BASIC_OP_UNREDEFINED_P(self as u32, class.redefinition_flag()) }
    }
}

#[inline(always)]
pub fn is_multi_ractor() -> bool {
    read_global::<usize>(&symbol::ruby_single_main_ractor) == 0
}

/// Whether a hook in any Ractor listens for `c_call` or `c_return`. The VM's count of those can be off by one, after
/// a `TracePoint` has failed to find its target.
pub fn c_calls_are_traced() -> bool {
    let ec = Ec::current();
    ec.listens_for(EVENT_C_CALL_OR_RETURN) || (is_multi_ractor() && sys::rb_c_method_tracing_currently_enabled(ec))
}

/// The kinds of event that any hook has ever listened for. Each new one rewrites bytecode.
pub fn events_ever_traced() -> u32 {
    read_global(&symbol::ruby_vm_event_enabled_global_flags)
}

/// Whether `continuation` has been required.
#[inline]
pub fn continuations_are_loaded() -> bool {
    read_global::<Value>(&symbol::rb_cContinuation) != Value::FALSE
}

impl Iseq {
    pub fn has_own_hooks(self) -> bool {
        self.get(ISEQ_HOOKS) != 0
    }
}

/// For the tracing hook: the ISEQs that have just been given hooks of their own, and perhaps others that have some. `None` if
/// there is no telling.
pub fn traced_targets() -> Option<Vec<Iseq>> {
    version::traced_targets(Ec::current().ractor())
}

pub fn allocated_objects() -> usize {
    static KEY: std::sync::LazyLock<crate::Id> =
        std::sync::LazyLock::new(|| crate::Id::named("total_allocated_objects"));
    // SAFETY: the collector has that key.
    unsafe { sys::rb_gc_stat(KEY.symbol()) }
}

/// Whether `Warning[:performance]` is on.
pub fn warns_about_performance() -> bool {
    sys::rb_warning_category_enabled_p(WARNING_PERFORMANCE)
}

/// While this lives, every other Ractor is stopped. Taking it may run the collector.
pub struct VmLock(u32);

impl VmLock {
    pub fn take() -> Self {
        let mut level = 0;
        // SAFETY: `level` is writable, and `drop` releases the lock.
        unsafe { sys::rb_jit_vm_lock_then_barrier(&raw mut level, c"rutile".as_ptr(), 0) };
        Self(level)
    }
}

impl Drop for VmLock {
    fn drop(&mut self) {
        // SAFETY: this thread took the lock at this level.
        unsafe { sys::rb_jit_vm_unlock(&raw mut self.0, c"rutile".as_ptr(), 0) }
    }
}

/// A function that the VM runs at its next safepoint, each time it is asked to.
pub struct PostponedJob(u32);

impl PostponedJob {
    /// `None` if the VM's table of them is full.
    pub fn register(run: extern "C" fn(usize)) -> Option<Self> {
        Some(sys::rb_postponed_job_preregister(0, run, 0)).filter(|&job| job != NO_POSTPONED_JOB).map(Self)
    }

    /// A signal handler may call this.
    pub fn trigger(&self) {
        // SAFETY: the number is one that the VM gave.
        unsafe { sys::rb_postponed_job_trigger(self.0) }
    }
}
