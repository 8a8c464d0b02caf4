//! Lexical scopes, which the VM calls `cref`s.

use crate::abi::*;
use crate::calls::MethodBody;
use crate::handles::{Env, LexicalScope, Method, Record, Value};
use crate::sys;

impl LexicalScope {
    /// The scope of the current frame.
    pub fn current() -> Self {
        sys::rb_vm_cref()
    }

    pub fn has_refinements(self) -> bool {
        self.get(SCOPE_REFINEMENTS) != Value::NIL
    }

    pub fn value(self) -> Value {
        // SAFETY: a scope is a heap object.
        unsafe { Value::from_bits(self.address() as u64) }
    }

    fn has(self, flag: u32) -> bool {
        self.value().flags() & flag != 0
    }

    fn add_flag(self, flag: u32) {
        self.value().set(OBJECT_FLAGS, self.value().flags() | flag);
    }

    /// The class that `def` adds to, or nil if there is none.
    ///
    /// # Safety
    /// It raises if the scope is that of an `instance_eval` on an object that can have no singleton class.
    pub unsafe fn class_for_definition(self) -> Value {
        let class = self.get(SCOPE_CLASS);
        // SAFETY: the caller's promise.
        if self.has(SCOPE_IS_SINGLETON) { unsafe { sys::rb_singleton_class(class) } } else { class }
    }

    /// The innermost one that a constant can be defined in.
    pub(crate) fn for_constants(self) -> Option<Self> {
        let outer = |scope: &Self| scope.get(SCOPE_OUTER);
        std::iter::successors(Some(self), outer).find(|scope| !scope.has(SCOPE_IS_EVALUATED))
    }

    /// The visibility that `def` gives, and whether it makes a module function. Inside a method they are reset.
    pub fn default_visibility(self, env: Env) -> (u32, bool) {
        let holds_scope = |env: Env| env.owner().is_internal(IMEMO_SCOPE);
        let applies = std::iter::successors(Some(env), |env| env.parent()).any(holds_scope);
        let bits = if applies { self.get(SCOPE_VISIBILITY) } else { VISIBILITY_PUBLIC };
        (bits & SCOPE_VISIBILITY_MASK, bits & SCOPE_MODULE_FUNCTION != 0)
    }

    /// The scope of a body of `class` that stands in this one. The two share refinements until one changes them.
    pub fn nested(self, class: Value) -> Self {
        let (inner, refinements) = (sys::rb_vm_cref_new_toplevel(), self.get(SCOPE_REFINEMENTS));
        inner.set(SCOPE_CLASS, class);
        inner.set(SCOPE_OUTER, Some(self));
        inner.set(SCOPE_VISIBILITY, VISIBILITY_PUBLIC);
        inner.set(SCOPE_REFINEMENTS, refinements);
        [class, self.value(), refinements].into_iter().for_each(|child| inner.value().note_reference(child));
        if refinements != Value::NIL {
            [self, inner].into_iter().for_each(|scope| scope.add_flag(SCOPE_SHARES_REFINEMENTS));
        }
        inner
    }
}

impl Method {
    /// The scope that it was defined in, if it was made by `def`. That never gains refinements.
    pub fn scope(self) -> Option<LexicalScope> {
        // SAFETY: the definition of such a method has its scope here.
        let scope = || unsafe { LexicalScope::at(self.get(METHOD_DEFINITION).get(DEFINITION_SCOPE)) };
        matches!(self.body(), MethodBody::Ruby(_)).then(scope)?
    }
}

impl Env {
    /// The innermost lexical scope, of its own or of an environment around it.
    pub(crate) fn scope(self) -> Option<LexicalScope> {
        self.and_outer().find_map(|env| match env.owner() {
            // SAFETY: it is one.
            scope if scope.is_internal(IMEMO_SCOPE) => unsafe { LexicalScope::at(scope.bits() as usize) },
            other => other.as_method()?.scope(),
        })
    }

    /// Its method or its lexical scope, if it has either.
    fn owner(self) -> Value {
        let entry = self.get(ENV_METHOD);
        if entry.is_internal(IMEMO_SPECIALS) { entry.get(SPECIALS_OWNER) } else { entry }
    }
}
