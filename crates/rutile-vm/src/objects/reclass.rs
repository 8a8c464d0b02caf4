//! The ways in which an object can leave its class. Code remembers a class across Ruby code, so each of them is heard
//! of by a hook, or named by [`Class::can_be_left_unseen`], or harmless.
//!
//! | The VM sets a class | Because |
//! |---|---|
//! | for a new singleton class, in `Marshal.load`, in `rb_obj_reveal` | a hook hears of it |
//! | as it moves an object to a Ractor | once Ractors are in use, code remembers no class and no layout |
//! | in `IO#reopen` and `IO.popen`, `SystemCallError#initialize`, `Module#initialize_copy`, `Kernel#warn`, and as a class gets its own metaclass | code asks such an object again |
//! | of what it has just made: in `clone`, `Proc.new`, `encode`, `Process.detach`, `rb_obj_setup` and so on | no Ruby code has met the object |
//! | to hide a buffer, a literal or an unused MatchData, and to reveal it | no Ruby code can use the object meanwhile |

use crate::abi::*;
use crate::handles::{Class, Record, Value};
use crate::sys::read_global;
use crate::sys::{self, detoured, symbol};

impl Class {
    /// Whether an instance can get another class without a hook saying so. That drops any singleton class too.
    pub fn can_be_left_unseen(self) -> bool {
        if let Some(module) = self.attached().filter(|object| object.as_module().is_some()) {
            // Until a singleton class has a metaclass of its own, it borrows one.
            return module.is(BuiltinType::CLASS);
        }
        let inherits_any = |cores: &[Core]| cores.iter().any(|core| self.inherits(core.class()));
        let temporary = [&symbol::rb_eSystemCallError, &symbol::rb_cWarningBuffer].map(read_global::<Value>);
        let hears_marshal = detoured::rb_class_inherited_p.is_bound();
        temporary.contains(&sys::rb_class_real(self))
            || inherits_any(&[Core::Io, Core::Module])
            || (!hears_marshal && inherits_any(&[Core::Array, Core::Hash, Core::Regexp, Core::String]))
    }

    /// This class and its superclasses, as far as the one whose allocator it uses.
    pub fn allocator_sources(self) -> impl Iterator<Item = Class> {
        let inherited = |class: &Class| {
            let ancestors = std::iter::successors(Some(*class), |&class| sys::rb_class_get_superclass(class));
            let superclass = ancestors.skip(1).find(|class| class.value().is(BuiltinType::CLASS));
            superclass.filter(|_| class.own_allocator() == 0)
        };
        std::iter::successors(Some(self), inherited)
    }

    /// The address of the class's allocator, or zero if it inherits one.
    pub fn own_allocator(self) -> usize {
        self.get(CLASS_ALLOCATOR)
    }

    /// # Safety
    /// It must be a class that is no singleton, and the allocator one that `rb_define_alloc_func` takes.
    pub unsafe fn set_allocator(self, allocator: usize) {
        self.set(CLASS_ALLOCATOR, allocator);
    }
}

impl Value {
    /// [`Class::can_be_left_unseen`], for one object.
    pub fn can_leave_class_unseen(self) -> bool {
        let is_own_metaclass = |class: Class| self.as_module().is_some() && class.attached() == Some(self);
        self.class().is_none_or(|class| !is_own_metaclass(class) && class.can_be_left_unseen())
    }

    /// # Safety
    /// It must be a heap object that suits the class.
    pub unsafe fn set_class(self, class: Option<Class>) {
        self.set(OBJECT_CLASS, class);
        class.inspect(|class| self.note_reference(class.value()));
    }
}
