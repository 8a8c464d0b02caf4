//! Method entries.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Resolved;
use crate::abi::*;
use crate::handles::{CallInfo, Class, Ec, Id, Iseq, Method, Record, Value};
use crate::sys;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Public,
    Private,
    Protected,
}

#[derive(Clone, Copy, Debug)]
pub enum MethodBody {
    Ruby(Iseq),
    C(CFunction),
    Reader(Id),
    Writer(Id),
    /// Made by `define_method` from this Proc.
    Proc(Value),
    Alias(Method),
    /// `send` and `__send__`.
    Send,
    /// `Proc#call` and its aliases.
    CallProc,
    /// `call` on a block parameter that has no Proc yet.
    CallBlock,
    StructReader(u32),
    StructWriter(u32),
    Undefined,
    /// Some refinement, active or not, has a method of this name here.
    Refined,
    /// Re-exported with another visibility, or otherwise resolved at each call.
    Indirect,
}

/// A C method that takes any number of arguments: their count, their address and the receiver.
pub type Variadic = unsafe extern "C" fn(i32, *const Value, Value) -> Value;

#[derive(Clone, Copy, Debug)]
pub struct CFunction {
    pub address: usize,
    /// A count, or `VARIADIC_ARITY`, or another negative number for `(self, array)`.
    pub arity: i32,
    /// Calls a function of any arity, given `(self, argc, argv, function)`.
    pub invoker: usize,
}

impl CFunction {
    /// Whether it is in a loaded file whose path ends with these components.
    pub fn lies_in(self, file: &str) -> bool {
        let mut found = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: on success, the linker has filled the record, whose path is a C string.
        unsafe {
            libc::dladdr(self.address as *const _, found.as_mut_ptr()) != 0
                && std::path::Path::new(&sys::c_text(found.assume_init().dli_fname)).ends_with(file)
        }
    }
}

impl Value {
    pub fn as_method(self) -> Option<Method> {
        // SAFETY: it is a method entry.
        self.is_internal(IMEMO_METHOD).then(|| unsafe { Method::at(self.bits() as usize) })?
    }
}

/// The VM's empty call cache, once a lookup has met a refinement. Until then no site needs it.
pub(super) static EMPTY_CACHE: AtomicUsize = AtomicUsize::new(0);

impl Method {
    /// Looks through the VM's caches, which is what makes it report a change to the answer.
    pub fn find(class: Class, name: Id) -> Self {
        sys::rb_callable_method_entry_or_negative(class, name)
    }

    /// This is `find` through the table of targets, for a lookup that is made at run time, again and again.
    #[inline]
    pub fn recall(class: Class, name: Id) -> Self {
        Resolved::recall(class, name).and_then(|callee| callee.found()).unwrap_or_else(|| Self::find(class, name))
    }

    /// Whether `respond_to?` says yes without asking `respond_to_missing?`. `None` if that takes more than this entry.
    pub fn answers(self, even_privately: bool) -> Option<bool> {
        match self.body() {
            MethodBody::Refined | MethodBody::Indirect => None,
            MethodBody::Undefined => Some(false),
            _ => Some(even_privately || self.visibility() == Visibility::Public),
        }
    }

    #[inline]
    pub fn value(self) -> Value {
        // SAFETY: a method entry is a heap object.
        unsafe { Value::from_bits(self.address() as u64) }
    }

    pub fn name(self) -> Id {
        self.get(METHOD_NAME)
    }

    /// The name that it was first defined under.
    pub fn original_name(self) -> Id {
        if sys::rb_get_cme_def_type(self) == METHOD_UNDEFINED {
            return self.name();
        }
        // SAFETY: a defined method has a definition.
        unsafe { sys::rb_get_def_original_id(self.get(METHOD_DEFINITION).address()) }
    }

    pub fn owner(self) -> Option<Class> {
        self.get(METHOD_OWNER).as_module()
    }

    /// Its place among the receiver's ancestors.
    pub fn defined_class(self) -> Class {
        self.get(METHOD_DEFINED_CLASS)
    }

    /// Whether the VM defined it while booting.
    #[inline]
    pub fn is_basic(self) -> bool {
        self.get(METHOD_FLAGS) & METHOD_BASIC != 0
    }

    pub fn is_invalidated(self) -> bool {
        self.get(METHOD_FLAGS) & METHOD_INVALIDATED != 0
    }

    #[inline]
    pub fn visibility(self) -> Visibility {
        match (self.get(METHOD_FLAGS) >> METHOD_VISIBILITY_SHIFT) & METHOD_VISIBILITY_MASK {
            VISIBILITY_PRIVATE => Visibility::Private,
            VISIBILITY_PROTECTED => Visibility::Protected,
            _ => Visibility::Public,
        }
    }

    /// The leaner body that some core methods have for calls with only the required arguments.
    pub fn overload_for(self, call: CallInfo) -> Self {
        if matches!(self.body(), MethodBody::Ruby(_)) {
            // SAFETY: a method written in Ruby has a definition.
            unsafe { sys::rb_check_overloaded_cme(self, call) }
        } else {
            self
        }
    }

    /// The address of its C function, if it is a C method.
    pub(crate) fn function(self) -> Option<usize> {
        if let Some(MethodBody::C(function)) = self.unless_alias() { Some(function.address) } else { None }
    }

    /// For an entry that the VM is reporting as changed. It overlooks the sites that have cached what a refined one resolves
    /// to, unless the change is to a refinement. Code in one may also define a singleton method of something else.
    pub fn may_leave_caches_stale(self) -> bool {
        let is_refining =
            || Ec::current().frame().receiver().class().is_some_and(|class| class.inherits(Core::Refinement.class()));
        matches!(self.unless_alias(), Some(MethodBody::Refined))
            && (!is_refining() || self.owner().is_some_and(|owner| owner.attached().is_some()))
    }

    /// Its body, unless finding that might allocate.
    pub fn unless_alias(self) -> Option<MethodBody> {
        (sys::rb_get_cme_def_type(self) != METHOD_ALIAS).then(|| self.body())
    }

    pub fn body(self) -> MethodBody {
        let definition = || self.get(METHOD_DEFINITION);
        // SAFETY: each accessor is used on the type of method that it is for.
        unsafe {
            match sys::rb_get_cme_def_type(self) {
                METHOD_RUBY => MethodBody::Ruby(sys::rb_get_def_iseq_ptr(definition().address())),
                METHOD_C => {
                    let function = sys::rb_get_cme_def_body_cfunc(self);
                    let (address, arity) = (sys::rb_get_mct_func(function), sys::rb_get_mct_argc(function));
                    MethodBody::C(CFunction { address, arity, invoker: definition().get(DEFINITION_INVOKER) })
                }
                METHOD_WRITER => MethodBody::Writer(sys::rb_get_cme_def_body_attr_id(self)),
                METHOD_READER => MethodBody::Reader(sys::rb_get_cme_def_body_attr_id(self)),
                METHOD_PROC => MethodBody::Proc(sys::rb_get_def_bmethod_proc(definition().address())),
                METHOD_ALIAS => MethodBody::Alias(sys::rb_aliased_callable_method_entry(self)),
                METHOD_UNDEFINED => MethodBody::Undefined,
                METHOD_OPTIMIZED => match sys::rb_get_cme_def_body_optimized_type(self) {
                    OPTIMIZED_SEND => MethodBody::Send,
                    OPTIMIZED_CALL_PROC => MethodBody::CallProc,
                    OPTIMIZED_CALL_BLOCK => MethodBody::CallBlock,
                    OPTIMIZED_STRUCT_READER => MethodBody::StructReader(sys::rb_get_cme_def_body_optimized_index(self)),
                    OPTIMIZED_STRUCT_WRITER => MethodBody::StructWriter(sys::rb_get_cme_def_body_optimized_index(self)),
                    _ => MethodBody::Indirect,
                },
                METHOD_REFINED => {
                    EMPTY_CACHE.store(sys::rb_vm_empty_cc(), Relaxed);
                    MethodBody::Refined
                }
                _ => MethodBody::Indirect,
            }
        }
    }
}
