//! VM-wide state: core classes, redefined operators, tracing and the VM's lock.

use super::abi::*;
use super::sys::{self, Symbol, symbol};
use super::{Class, Ec, Iseq, Record, Value, handles};

handles! {
    /// A list of hooks.
    Hooks;
}

/// The classes, modules and objects that the VM creates when it boots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Core {
    Array,
    BasicObject,
    Class,
    Enumerable,
    False,
    Float,
    Hash,
    Integer,
    Io,
    Kernel,
    Math,
    Module,
    Nil,
    Numeric,
    Object,
    Proc,
    Range,
    Regexp,
    String,
    Struct,
    Symbol,
    Thread,
    True,
}

pub(super) fn read_global<T: Copy>(symbol: &Symbol) -> T {
    // SAFETY: each caller names a global of type `T`.
    unsafe { (symbol.address() as *const T).read() }
}

impl Core {
    pub fn class(self) -> Class {
        read_global(match self {
            Self::Array => &symbol::rb_cArray,
            Self::BasicObject => &symbol::rb_cBasicObject,
            Self::Class => &symbol::rb_cClass,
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
            Self::Regexp => &symbol::rb_cRegexp,
            Self::Thread => &symbol::rb_cThread,
            Self::String => &symbol::rb_cString,
            Self::Struct => &symbol::rb_cStruct,
            Self::Symbol => &symbol::rb_cSymbol,
            Self::True => &symbol::rb_cTrueClass,
        })
    }

    /// The class's bit in the VM's record of redefined operators.
    pub fn redefinition_flag(self) -> u32 {
        match self {
            Self::Integer => REDEFINED_IN_INTEGER,
            Self::Float => REDEFINED_IN_FLOAT,
            Self::String => REDEFINED_IN_STRING,
            Self::Array => REDEFINED_IN_ARRAY,
            Self::Hash => REDEFINED_IN_HASH,
            Self::Symbol => REDEFINED_IN_SYMBOL,
            Self::Regexp => REDEFINED_IN_REGEXP,
            Self::Nil => REDEFINED_IN_NIL,
            Self::True => REDEFINED_IN_TRUE,
            Self::False => REDEFINED_IN_FALSE,
            Self::Proc => REDEFINED_IN_PROC,
            _ => unreachable!("the VM does not watch the operators of {self:?}"),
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

    pub fn main() -> Self {
        sys::rb_vm_top_self()
    }
}

impl BasicOp {
    /// The classes on which the VM watches an operator that has an instruction of its own.
    pub fn classes(self) -> &'static [Core] {
        use Core::{Array, Float, Hash, Integer, Regexp, String, Symbol};
        match self {
            Self::Plus => &[Integer, Float, String, Array],
            Self::Minus | Self::Times | Self::Divide | Self::Modulo => &[Integer, Float],
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => &[Integer, Float],
            Self::Equal => &[Integer, Float, String, Symbol],
            Self::Append => &[String, Array],
            Self::Index => &[Array, Hash, Integer],
            Self::SetIndex => &[Array, Hash],
            Self::Length | Self::Size | Self::Empty => &[Array, String, Hash],
            Self::Successor => &[Integer, String],
            Self::Match => &[Regexp, String],
            Self::And | Self::Or => &[Integer],
            Self::CaseEqual
            | Self::Freeze
            | Self::Intern
            | Self::Max
            | Self::Min
            | Self::Call
            | Self::Compare
            | Self::Default => &[],
        }
    }

    pub fn is_intact(self, class: Core) -> bool {
        sys::rb_BASIC_OP_UNREDEFINED_P(self as u32, class.redefinition_flag())
    }
}

pub fn is_multi_ractor() -> bool {
    sys::rb_jit_multi_ractor_p()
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

/// The ISEQs on which this Ractor has hooks of their own.
pub fn traced_targets() -> Vec<Iseq> {
    unsafe extern "C" fn add(target: usize, hooks: usize, all: usize) -> std::ffi::c_int {
        // SAFETY: the table leads from an ISEQ or a method's definition to its hooks, and `all` is the list below.
        unsafe {
            let is_iseq = Hooks::at(hooks).is_some_and(|hooks| hooks.get(HOOKS_KIND) == HOOKS_ON_ISEQ);
            (*(all as *mut Vec<Iseq>)).extend(Iseq::at(target).filter(|_| is_iseq));
        }
        0
    }
    let mut all: Vec<Iseq> = Vec::new();
    // SAFETY: every Ractor has that table, and `add` takes that list.
    unsafe { sys::rb_st_foreach(sys::rb_ractor_targeted_hooks(Ec::current().ractor()), add, &raw mut all as usize) };
    all
}

pub fn allocated_objects() -> usize {
    static KEY: std::sync::LazyLock<super::Id> =
        std::sync::LazyLock::new(|| super::Id::named("total_allocated_objects"));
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
