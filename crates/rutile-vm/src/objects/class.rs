//! Classes and modules.

use std::fmt;

use crate::abi::*;
use crate::handles::{Class, Id, Iseq, Record, Value};
use crate::sys;

impl Class {
    pub fn value(self) -> Value {
        Value(self.address() as u64)
    }

    /// The one object that a singleton class belongs to.
    pub fn attached(self) -> Option<Value> {
        let singleton = self.value().is(BuiltinType::CLASS) && self.value().flags() & SINGLETON_CLASS != 0;
        // SAFETY: it raises only for other classes.
        singleton.then(|| unsafe { sys::rb_class_attached_object(self) })
    }

    pub fn inherits(self, ancestor: Class) -> bool {
        // SAFETY: it raises only for an ancestor that is no class or module.
        unsafe { sys::rb_class_inherited_p(self, ancestor) == Value::TRUE }
    }

    /// Where `super` looks, from a method that this class defines. A refinement has no fixed answer.
    pub fn next_ancestor(self) -> Option<Class> {
        let module = if self.value().is(BuiltinType::INCLUDED) { self.value().get(OBJECT_CLASS)? } else { self };
        if module.value().is_refinement() { None } else { sys::rb_class_get_superclass(sys::rb_RCLASS_ORIGIN(self)) }
    }

    /// Its own constant of that name, unless that has yet to be loaded. This runs no Ruby code, and makes no symbol.
    pub fn own_constant(self, name: &str) -> Option<Value> {
        let name = Id::existing(name)?;
        // SAFETY: what the VM finds is null, or the record of a constant.
        unsafe {
            let record = Some(sys::rb_const_lookup(self, name)).filter(|&record| record != 0)?;
            Some(((record + CONSTANT_RECORD_VALUE) as *const Value).read()).filter(|&value| value != Value::UNDEF)
        }
    }

    /// How many superclasses a class has.
    pub fn depth(self) -> u16 {
        self.get(CLASS_DEPTH)
    }

    /// Sizes new instances for the instance variables that `initialize` sets, as `def` does.
    pub fn size_for(self, initialize: Iseq) {
        if self != Core::Object.class() && self.makes_plain_objects() {
            self.set(CLASS_FIELD_COUNT, sys::rb_estimate_iv_count(self, initialize));
        }
    }

    /// The option of that name that a Struct's class was made with, if any.
    pub fn keyword_init(self) -> Option<bool> {
        // SAFETY: reading a hidden variable of a class does not raise.
        let own = |class: Self| unsafe { sys::rb_attr_get(class.value(), Id::named("__keyword_init__")) };
        let ancestors = std::iter::successors(Some(self), |&class| sys::rb_class_get_superclass(class));
        let mut options = ancestors.filter(|class| class.value().is(BuiltinType::CLASS)).map(own);
        options.find(|&option| option != Value::NIL).map(Value::is_truthy)
    }

    /// Whether `new` makes a plain object of this class, and cannot fail to.
    pub fn makes_plain_objects(self) -> bool {
        self.allocator() == Some(sys::symbol::rb_class_allocate_instance.address())
    }

    /// The address of the function that makes its instances, unless it is a module, a singleton class or not yet initialized.
    pub(super) fn allocator(self) -> Option<usize> {
        let has_instances = self.value().is(BuiltinType::CLASS)
            && self.attached().is_none()
            && self.inherits(Core::BasicObject.class());
        // SAFETY: it is such a class.
        has_instances.then(|| unsafe { sys::rb_get_alloc_func(self.value()) })
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.attached().map(Value::as_module), sys::rb_mod_name(*self).text()) {
            (Some(Some(module)), _) => write!(f, "{module}.singleton"),
            (Some(None), _) => f.write_str("singleton"),
            (None, name) => f.write_str(name.as_deref().unwrap_or("anonymous")),
        }
    }
}
