//! From the names that a user writes to the code that they stand for. This runs no Ruby code, and fills no cache.

use std::iter::successors;

use super::MethodBody;
use crate::abi::Core;
use crate::handles::{Class, Id, Iseq, Method};
use crate::sys::{self, Symbol};

/// It searches one class's own table. Without it, no method is found.
pub static METHOD_ENTRY_AT: Symbol = Symbol::named("rb_method_entry_at");

impl Class {
    /// The class or module at a path such as `Shop::Order`, unless that has yet to be loaded.
    pub fn at_path(path: &str) -> Option<Self> {
        path.split("::").try_fold(Core::Object.class(), |outer, name| outer.own_constant(name)?.as_module())
    }

    /// Its own method of that name, or else one that it inherits. A prepended module's is the last resort.
    pub fn definition(self, name: Id) -> Option<Method> {
        let ancestors = |first| successors(Some(first), |&class| sys::rb_class_get_superclass(class));
        let all = ancestors(sys::rb_RCLASS_ORIGIN(self)).chain(ancestors(self));
        let mut entries = all.filter_map(|class| class.own_entry(name));
        entries.find(|method| !matches!(method.unless_alias(), Some(MethodBody::Indirect)))
    }

    fn own_entry(self, name: Id) -> Option<Method> {
        type EntryAt = extern "C" fn(Class, Id) -> Option<Method>;
        // SAFETY: the symbol has this C signature, and live handles are all that it needs.
        let entry_at = || unsafe { std::mem::transmute::<usize, EntryAt>(METHOD_ENTRY_AT.address()) };
        METHOD_ENTRY_AT.is_bound().then(|| entry_at()(self, name))?
    }
}

impl Method {
    /// What its `def` or its `define_method` was given.
    pub fn written_code(self) -> Option<Iseq> {
        match self.unless_alias()? {
            MethodBody::Ruby(iseq) => Some(iseq),
            MethodBody::Proc(block) => Some(block.as_proc()?.literal()?.iseq()),
            _ => None,
        }
    }
}
