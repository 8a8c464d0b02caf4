//! Hooks that YJIT lacks, on the functions that change an object's class or a class's allocator.

use crate::engine::{Event, notify};
use crate::lower::Dependency;
use vm::abi::NO_ALLOCATOR;
use vm::{BuiltinType, Class, Value, sys};

fn note_change(from: Option<Class>, to: Option<Class>) {
    if let Some(class) = from.filter(|_| from != to) {
        notify(Event::Ended(Dependency::NoSingleton(class)));
    }
}

/// `Marshal.load` asks this just before it gives `subclass` to an instance of `class`.
pub unsafe extern "C" fn marshal_inherits(subclass: Class, class: Class) -> Value {
    note_change(Some(class), Some(subclass));
    // SAFETY: these are the VM's own arguments.
    unsafe { sys::rb_class_inherited_p(subclass, class) }
}

/// It is meant for hidden objects, but extensions use it on others too.
pub unsafe extern "C" fn reveal(object: Value, class: Option<Class>) -> Value {
    if object.is_heap() {
        note_change(object.class(), class);
        // SAFETY: the caller's promise to the VM.
        unsafe { object.set_class(class) };
    }
    object
}

pub unsafe extern "C" fn define_allocator(class: Value, allocator: usize) {
    // SAFETY: nothing is owned, and the checks are those that the allocator needs.
    unsafe {
        sys::rb_check_type(class, BuiltinType::CLASS.0);
        let Some(class) = class.as_module().filter(|class| class.attached().is_none()) else {
            vm::raise_type_error(c"can't define an allocator for a singleton class", [Value::NIL; 4])
        };
        notify(Event::Ended(Dependency::Allocator(class)));
        class.set_allocator(allocator);
    }
}

pub unsafe extern "C" fn undefine_allocator(class: Value) {
    // SAFETY: the VM takes that for an allocator.
    unsafe { define_allocator(class, NO_ALLOCATOR) }
}
